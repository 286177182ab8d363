"""What `morava up` does: start the broker and the services, restart what dies, and stop them all."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from morava.errors import Refused
from morava_services.cli.catalogue import BROKER_PORT, CONSOLE, CONSOLE_CALLS, INVITATION, SERVICES, WORKER
from morava_services.cli.local_broker import LocalBroker
from morava_services.cli.terminal import warn
from morava_services.runtime.access import claim_folder
from morava_services.runtime.processes import die_with_parent, ending

_MORAVA = [sys.executable, "-P", "-m", "morava_services.cli"]
_TICK_SECONDS = 0.05
_START_SECONDS = 120
_STOP_SECONDS = 25
_LONGEST_BACKOFF_SECONDS = 30


@dataclass
class _Child:
    """`addresses` are those that it announced, which it keeps through restarts."""

    name: str
    replica: int = 0
    process: subprocess.Popen[bytes] | None = None
    addresses: dict[str, str] = field(default_factory=dict)
    ready: bool = False
    start_at: float = 0.0
    backoff_seconds: float = 0.0

    @property
    def log_name(self) -> str:
        return f"{self.name}-{self.replica + 1}.log" if self.replica else f"{self.name}.log"

    def port(self, kind: str) -> str:
        return self.addresses[kind].rpartition(":")[2]


class Supervisor:
    """`environments` holds further variables for some services."""

    def __init__(
        self,
        data: Path,
        any_ports: bool,
        environments: Mapping[str, Mapping[str, str]],
        as_json: bool,
        workers: int,
        fleet_host: str | None,
    ) -> None:
        self._data, self._any_ports, self._environments, self._as_json = (
            data,
            any_ports,
            environments,
            as_json,
        )
        self._local_broker = LocalBroker(data, fleet_host)
        self._broker = _Child("nats")
        self._services = [
            _Child(name, replica) for name in SERVICES for replica in range(workers if name == WORKER else 1)
        ]
        self._endpoints = data / "endpoints.json"
        self._started = self._stopping = False
        self._linking: subprocess.Popen[bytes] | None = None

    def run(self) -> None:
        for stop_signal in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(stop_signal) is not signal.SIG_IGN or stop_signal is not signal.SIGHUP:
                signal.signal(stop_signal, lambda *_: setattr(self, "_stopping", True))
        with claim_folder(self._data, "up"):
            self._endpoints.unlink(missing_ok=True)
            (self._data / "logs").mkdir(exist_ok=True)
            give_up_at = time.monotonic() + _START_SECONDS
            try:
                while not self._stopping:
                    for child in [self._broker, *(self._services if self._broker.addresses else [])]:
                        self._tend(child)
                    if not self._started and time.monotonic() > give_up_at:
                        raise Refused(f"not ready after {_START_SECONDS} s; see the logs in {self._data / 'logs'}")
                    time.sleep(_TICK_SECONDS)
            finally:
                self._endpoints.unlink(missing_ok=True)
                _stop(self._services)
                _stop([self._broker])

    def _tend(self, child: _Child) -> None:
        now = time.monotonic()
        if child.process is None:
            # The console needs its peers' ports. The rest wait with it, so that it does not start alone, at the end.
            is_first = child is self._broker or child.name in CONSOLE_CALLS
            if now >= child.start_at and (is_first or len(self._console_peers()) == len(CONSOLE_CALLS)):
                child.process, child.start_at = self._spawn(child), now
                if child.name == CONSOLE and not self._started:
                    self._linking = self._ask_for_link()
        elif (code := child.process.poll()) is not None:
            log = self._data / "logs" / child.log_name
            if not self._started:
                last = log.read_text().splitlines()[-1:] if child is self._broker and log.exists() else []
                raise Refused(
                    f"{child.name} did not start ({ending(code)}). {''.join(last) or f'See above, and {log}.'}"
                )
            steady = child.ready and now - child.start_at > 2
            child.backoff_seconds = 0 if steady else min(2 * child.backoff_seconds + 0.25, _LONGEST_BACKOFF_SECONDS)
            warn(f"{child.name} died ({ending(code)}); restarting it")
            child.process, child.ready, child.start_at = None, False, now + child.backoff_seconds
        elif not child.ready and (addresses := self._announced(child)):
            child.addresses, child.ready = addresses, True
            if self._started or all(service.ready for service in self._services):
                self._publish()

    def _spawn(self, child: _Child) -> subprocess.Popen[bytes]:
        environment = dict(os.environ)
        if child is self._broker:
            usual = 0 if self._any_ports else BROKER_PORT
            command = self._local_broker.command(int(child.port("nats")) if child.addresses else usual)
        else:
            command = [*_MORAVA, "serve", child.name]
            command += ["--any-ports"] * self._any_ports
            for own in ("MORAVA_GRPC_PORT", "MORAVA_METRICS_PORT"):
                environment.pop(own, None)
            environment |= self._broker_environment() | dict(self._environments.get(child.name, {}))
            if child.name == WORKER:
                environment |= self._local_broker.worker_environment(int(self._broker.port("nats")))
            if child.name == CONSOLE:
                environment |= {f"MORAVA_{name.upper()}": at for name, at in self._console_peers().items()}
            environment |= {f"MORAVA_{kind.upper()}_PORT": child.port(kind) for kind in child.addresses}
            environment["MORAVA_DATA"] = str(self._data)
            environment["MORAVA_LOG_FILE"] = str(self._data / "logs" / child.log_name)
        # In its own session, so that Ctrl-C reaches only this process, which stops things in order.
        return subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=die_with_parent,
        )

    def _announced(self, child: _Child) -> dict[str, str] | None:
        if child is self._broker:
            port = self._local_broker.port()
            return {"nats": f"127.0.0.1:{port}"} if port else None
        assert child.process and child.process.stdout
        line = child.process.stdout.readline() if select.select([child.process.stdout], [], [], 0)[0] else b""
        return json.loads(line) if line else None

    def _console_peers(self) -> dict[str, str]:
        """Those that have announced their ports. The console starts once all have."""
        peers = (child for child in self._services if child.name in CONSOLE_CALLS and child.addresses)
        return {child.name: _reachable(child.addresses["grpc"]) for child in peers}

    def _ask_for_link(self) -> subprocess.Popen[bytes]:
        """In a process of its own, since this one forks and gRPC's threads do not bear that."""
        command = [*_MORAVA, "accounts", "link", "--server", self._console_peers()["gateway"], "--url", "", "--json"]
        return subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True, preexec_fn=die_with_parent)

    def _way_in(self, http: str, stream: TextIO) -> str:
        """The link is a secret, so it stays out of systemd's journal."""
        scheme = "https" if os.environ.get("MORAVA_TLS_CERT") else "http"
        url = (os.environ.get("MORAVA_CONSOLE_URL") or f"{scheme}://{_reachable(http)}").rstrip("/")
        status, answer = os.fstat(stream.fileno()), self._linking.communicate()[0] if self._linking else b""
        if answer and os.environ.get("JOURNAL_STREAM") != f"{status.st_dev}:{status.st_ino}":
            return f"Sign in once as admin: {url}{json.loads(answer)['link']}"
        gateway = self._console_peers()["gateway"]
        return f"To sign in to the console, run: morava accounts link --server {gateway} --url {url}"

    def _broker_environment(self) -> dict[str, str]:
        return self._local_broker.environment(int(self._broker.port("nats")))

    def _publish(self) -> None:
        def pids(child: _Child) -> list[int]:
            return [child.process.pid] if child.process else []

        services: dict[str, dict[str, Any]] = {}
        for child in self._services:
            own = {kind: child.addresses[kind] for kind in ("grpc", "metrics")}
            service = services.setdefault(child.name, own | {"pids": []})
            service["pids"] += pids(child)
            if child.name == WORKER:
                service.setdefault("replicas", []).append(own)
        others = {
            kind: at
            for child in self._services
            for kind, at in child.addresses.items()
            if kind not in ("grpc", "metrics")
        }
        endpoints = others | self._broker.addresses | {"nats_pids": pids(self._broker), "services": services}
        (self._data / "broker.env").write_text(
            "".join(f"{k}={v}\n" for k, v in self._broker_environment().items() if v)
        )
        self._local_broker.invitation(int(self._broker.port("nats"))).write(self._data / INVITATION)
        # Before anyone can know that we are up, since this link would replace one that they had asked for.
        private = sys.stderr if self._as_json else sys.stdout
        way_in = "" if self._started else self._way_in(others["http"], private)
        draft = self._endpoints.with_suffix(".draft")
        draft.write_text(json.dumps(endpoints, indent=1) + "\n")
        draft.replace(self._endpoints)
        if not self._started:
            self._started = True
            ready = f"Morava is up: DICOM on {others['dicom']}, gRPC on {services['gateway']['grpc']}."
            print(json.dumps(endpoints) if self._as_json else f"{ready} See {self._endpoints}.", flush=True)
            print(way_in, file=private, flush=True)


def _reachable(address: str) -> str:
    """Loopback, for a port that listens on every address."""
    host, _, port = address.rpartition(":")
    return {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(host, host) + f":{port}"


def _stop(children: Sequence[_Child]) -> None:
    processes = [child.process for child in children if child.process]
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + _STOP_SECONDS
    for process in processes:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(max(deadline - time.monotonic(), 0))
        process.kill()
        process.wait()
