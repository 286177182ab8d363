"""An HTTP port within a service."""

import asyncio
import contextlib
import socket
from collections.abc import Iterator

import uvicorn
from starlette.types import ASGIApp

from morava.errors import Refused
from morava_services.runtime.host import Host
from morava_services.runtime.settings import address


class _Embedded(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


def serve_http(host: Host, app: ASGIApp, port: int, connections: int) -> str:
    """On the gRPC port's address and with its certificate, until the service stops. Gives the address."""
    settings = host.settings
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        listener = socket.create_server((settings.host, port), family=family)
    except OSError as error:
        raise Refused(f"cannot serve HTTP on {address(settings.host, port)}: {error}") from None
    # Connections inherit this. Without it, a body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Its logs are off because a URL may hold a study's UID.
    server = _Embedded(
        uvicorn.Config(
            app,
            log_config=None,
            log_level="critical",
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            limit_concurrency=connections + 1,
            timeout_graceful_shutdown=5,
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
        )
    )
    serving = asyncio.create_task(server.serve([listener]))

    async def stop() -> None:
        server.should_exit = True
        await serving

    host.cleanup.push_async_callback(stop)
    return address(settings.host, listener.getsockname()[1])
