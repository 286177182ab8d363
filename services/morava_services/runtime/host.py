"""A service's life: start, announce, run until SIGTERM, drain."""

import asyncio
import contextlib
import json
import logging
import signal
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from morava.errors import Refused
from morava_services.runtime.blobs import Blobs
from morava_services.runtime.broker import OUTAGES, Broker
from morava_services.runtime.logs import start_logs
from morava_services.runtime.metrics import serve_metrics
from morava_services.runtime.rpc import RpcServer
from morava_services.runtime.settings import Settings, address

_HAND_BACK_SECONDS = 2

log = logging.getLogger(__name__)


class Host:
    """What a service's `build(host)` adds its parts to.

    `build` opens ports and adds gRPC methods, and must not wait for the broker. Once the broker
    answers, the `preparations` run, then the `duties`, each until it sees `stopping`.
    """

    def __init__(self, name: str, settings: Settings, cleanup: contextlib.AsyncExitStack) -> None:
        self.name, self.settings, self.cleanup = name, settings, cleanup
        self.broker = Broker(name, settings)
        self.blobs = Blobs(self.broker)
        self.rpc = RpcServer(settings)
        self.stopping = asyncio.Event()
        self.addresses: dict[str, str] = {}
        self.preparations: list[Callable[[], Awaitable[None]]] = [self.broker.connect, self.blobs.declare]
        self.duties: list[Callable[[], Coroutine[Any, Any, None]]] = [self._follow_broker]

    async def pause(self, seconds: float, wake: asyncio.Event | None = None) -> None:
        """Sleep until the time is up, the service is stopping, or `wake` is set, which is then cleared."""
        waits = [asyncio.create_task(event.wait()) for event in (self.stopping, wake) if event is not None]
        try:
            await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        if wake is not None:
            wake.clear()

    async def work(self) -> None:
        for prepare in self.preparations:
            await prepare()
        await self.rpc.set_serving(True)
        log.info("ready", extra=self.addresses)
        print(json.dumps(self.addresses), flush=True)
        duties = [asyncio.create_task(duty()) for duty in self.duties]
        try:
            await asyncio.gather(*duties)
        except asyncio.CancelledError:
            # That comes with the first duty to end, and the others still need the broker to hand their work back.
            await asyncio.wait(duties, timeout=_HAND_BACK_SECONDS)
            raise

    async def _follow_broker(self) -> None:
        while not self.stopping.is_set():
            if self.broker.client.is_closed:
                raise Refused("the broker closed the connection for good; check its log and the credentials")
            await self.rpc.set_serving(self.broker.client.is_connected)
            await self.pause(1)


def run_service(name: str, build: Callable[[Host], Awaitable[None]], settings: Settings) -> None:
    """Blocks until the service has stopped. Once it is ready, it prints its addresses as one line of JSON."""
    start_logs(name, settings.log_level, settings.log_file)
    asyncio.run(_run(name, build, settings))


async def _run(name: str, build: Callable[[Host], Awaitable[None]], settings: Settings) -> None:
    async with contextlib.AsyncExitStack() as cleanup:
        host = Host(name, settings, cleanup)
        for stop_signal in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(stop_signal, host.stopping.set)
        cleanup.push_async_callback(_disconnect, host.broker)
        await build(host)
        host.addresses["grpc"] = await host.rpc.start()
        cleanup.push_async_callback(host.rpc.stop, 0)
        host.addresses["metrics"] = address(settings.host, serve_metrics(settings).server_port)

        working, stopping = asyncio.create_task(host.work()), asyncio.create_task(host.stopping.wait())
        await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
        if host.stopping.is_set():
            log.info("draining")
            # Without the broker no work can be handed on, so there is nothing to wait for.
            grace = settings.drain_seconds if host.broker.client.is_connected else 0
            await asyncio.gather(host.rpc.stop(grace), asyncio.wait([working], timeout=grace))
            working.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await working
    log.info("stopped")


async def _disconnect(broker: Broker) -> None:
    if broker.client.is_connected:
        with contextlib.suppress(*OUTAGES):
            await broker.client.flush(1)
            await broker.client.close()
