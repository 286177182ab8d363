"""How much work each queue holds, for Prometheus and for KEDA."""

import asyncio
import contextlib
from collections.abc import Iterable

from morava_services.runtime.broker import OUTAGES
from morava_services.runtime.host import Host
from morava_services.runtime.metrics import BACKLOG
from morava_services.runtime.queues import Queue

_EVERY_SECONDS = 2


def watch_backlogs(host: Host, names: Iterable[str]) -> None:
    """The queues and their consumers exist once this service is ready, whether or not a worker does."""
    queues = [Queue(host.broker, name) for name in names]

    async def measure() -> None:
        for queue, backlog in zip(queues, await asyncio.gather(*(q.backlog() for q in queues)), strict=True):
            BACKLOG.labels(queue.name).set(backlog)

    async def watch() -> None:
        while not host.stopping.is_set():
            await host.pause(_EVERY_SECONDS)
            with contextlib.suppress(*OUTAGES):
                await measure()

    host.preparations.append(lambda: host.broker.persist(measure))
    host.duties.append(watch)
