# docker build --file deploy/Dockerfile --tag morava:0.1.0 .

FROM python:3.14-slim-bookworm AS build
WORKDIR /source
COPY constraints.txt ./
RUN pip install --no-cache-dir --constraint constraints.txt uv && python -m venv /opt/morava
COPY pyproject.toml README.md LICENSE ./
COPY libs libs
COPY protos protos
COPY services services
RUN uv pip install --no-cache --compile-bytecode --python /opt/morava/bin/python --constraint constraints.txt '.[vessels]'
RUN NUMBA_CACHE_DIR=/opt/morava/numba /opt/morava/bin/morava warm && chmod -R a+rX /opt/morava/numba

FROM python:3.14-slim-bookworm
COPY --from=build /opt/morava /opt/morava
# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 10001 --home-dir /tmp --no-create-home morava \
    && for folder in /data /credentials/services /credentials/workers /credentials/nats \
        /credentials/orthanc /credentials/prometheus /credentials/grafana; do install -d -o morava "$folder"; done
ENV PATH=/opt/morava/bin:/usr/local/bin:/usr/bin:/bin
ENV HOME=/tmp
ENV NUMBA_CACHE_DIR=/tmp/numba
ENV MORAVA_DATA=/data/morava
USER 10001:10001
WORKDIR /tmp
# numba uses only a cache that it can write to, and /tmp is all that a read-only container can.
ENTRYPOINT ["sh", "-c", "cp -R /opt/morava/numba /tmp/ && exec morava \"$@\"", "morava"]
CMD ["--help"]
