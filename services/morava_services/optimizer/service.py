"""The optimizer's parts, wired together."""

import asyncio
import logging
from contextlib import AsyncExitStack, suppress
from functools import partial

from nats.aio.subscription import Subscription
from prometheus_client import Gauge

from morava_api.v1 import optimizer_pb2 as api
from morava_services.fleet.subjects import ATTACHMENT, PULL
from morava_services.optimizer.archive import Archive
from morava_services.optimizer.attachments import Attachments
from morava_services.optimizer.calls import Calls
from morava_services.optimizer.lease import Lease
from morava_services.optimizer.term import Term
from morava_services.runtime.broker import OUTAGES
from morava_services.runtime.host import Host
from morava_services.runtime.metrics import BACKLOG

RUNS = Gauge("morava_fleet_runs", "Optimisation runs", ["state"])
WORKERS = Gauge("morava_fleet_workers", "Optimizer workers that the queue hears from")
SLOTS = Gauge("morava_fleet_slots", "Optimizer workers' slots", ["state"])

_TICK_SECONDS = 0.25

log = logging.getLogger(__name__)


async def build(host: Host) -> None:
    archive, attachments = Archive(host.broker), Attachments(host.blobs)
    calls, lease = Calls(host, archive, attachments), Lease(host.broker, archive)
    host.rpc.add(api.DESCRIPTOR.services_by_name["OptimizerService"], calls.methods())

    async def serve_term() -> None:
        """Until the lease is lost or the connection is: the broker may have come back with an older store."""
        broker = host.broker
        epoch, records = broker.epoch, await archive.records()
        for orphan in await archive.journals() - {record.id for record in records}:
            await archive.delete(orphan)
        await attachments.free_unused(records)
        async with AsyncExitStack() as stack:
            term, lost = Term(broker, archive, records), asyncio.create_task(lease.lost())
            stack.callback(term.close)
            stack.callback(lost.cancel)
            for subject, handler in ((PULL, term.hear), (ATTACHMENT, partial(attachments.serve, term.records))):
                stack.push_async_callback(_unsubscribe, await broker.client.subscribe(subject, cb=handler))
            calls.term = term
            stack.callback(setattr, calls, "term", None)
            log.info("holding the lease", extra={"runs": len(term.active)})
            while broker.client.is_connected and broker.epoch == epoch and not (lost.done() or host.stopping.is_set()):
                term.queue.tick(_TICK_SECONDS)
                await term.dispatch()
                _measure(term)
                await asyncio.sleep(_TICK_SECONDS)

    async def lead() -> None:
        while not host.stopping.is_set():
            if host.broker.client.is_connected and await host.broker.persist(lease.acquire):
                await serve_term()
            else:
                await host.pause(_TICK_SECONDS)

    host.preparations += [partial(host.broker.persist, archive.declare), lease.listen]
    host.duties.append(lead)


async def _unsubscribe(subscription: Subscription) -> None:
    with suppress(*OUTAGES):
        await subscription.unsubscribe()


def _measure(term: Term) -> None:
    """The backlog counts evaluations in hand too, and 1 for a run that waits for its first worker."""
    queue = term.queue
    BACKLOG.labels("evaluations").set(sum(queue.runs[run].backlog if run in queue.runs else 1 for run in term.active))
    for run in queue.runs.values():
        term.refresh(run.record)
    for name, state in api.RunState.items()[1:]:
        count = sum(record.state == state for record in term.records.values())
        RUNS.labels(name.removeprefix("RUN_STATE_").lower()).set(count)
    busy = sum(bool(seat.run) for seat in queue.seats.values())
    WORKERS.set(len({seat.worker for seat in queue.seats.values()}))
    SLOTS.labels("busy").set(busy)
    SLOTS.labels("idle").set(len(queue.seats) - busy)
