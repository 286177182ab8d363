"""A gRPC call done through the queue, so that any replica may do it. The call itself owns the job.

The outcome comes straight back to the replica that holds the call, and work whose caller has gone is dropped.
"""

import asyncio
import contextlib

from nats.aio.msg import Msg
from nats.errors import NoRespondersError
from nats.js.errors import NotFoundError

from morava.errors import Refused
from morava_api.v1.jobs_pb2 import STATUS_OK, STATUS_REFUSED, Job, Outcome
from morava_services.runtime.blobs import SCRATCH, Blobs, blob_ref
from morava_services.runtime.broker import OUTAGES, Broker
from morava_services.runtime.chunks import CHUNK_BYTES
from morava_services.runtime.queues import Queue
from morava_services.runtime.sandbox import Fault

_ALIVE_SECONDS = 1


async def run_errand(broker: Broker, job: Job) -> bytes:
    """The response to a job of one step. Raises Refused or Fault."""
    job.caller = broker.client.new_inbox()
    queue, message = Queue(broker, job.route[0].service), job.SerializeToString()
    if len(message) > CHUNK_BYTES:
        raise Refused(f"the request is past the limit of {CHUNK_BYTES >> 10} KiB; bulk data belongs in a blob")
    answer: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()

    async def hear(note: Msg) -> None:
        if note.reply:
            await note.respond(b"")
        elif not answer.done():
            answer.set_result(Outcome.FromString(note.data))

    async def is_queued(sequence: int) -> bool:
        try:
            return (await broker.jetstream.get_msg(queue.stream, sequence)).data == message
        except NotFoundError:
            return False

    inbox = await broker.client.subscribe(job.caller, cb=hear)
    try:
        while not answer.done():
            sequence = await queue.send(message)
            # An outcome can be lost with a connection, and a job with the broker's store; the job is then sent again.
            while not (await asyncio.wait([answer], timeout=broker.settings.ack_seconds))[0]:
                if not await broker.persist(lambda: is_queued(sequence)):  # noqa: B023
                    break
    finally:
        with contextlib.suppress(*OUTAGES):
            await inbox.unsubscribe()
    outcome = answer.result()
    if outcome.HasField("whole"):
        blobs, whole = Blobs(broker), outcome.whole
        outcome = Outcome.FromString(await blobs.get(whole))
        await blobs.free(whole.scope, whole.sha256)
    if outcome.status != STATUS_OK:
        raise (Refused if outcome.status == STATUS_REFUSED else Fault)(outcome.reason)
    return outcome.payload


async def tell_caller(broker: Broker, job: Job, outcome: Outcome) -> None:
    outcome.job_id = job.caller  # No two calls may share a blob that each of them frees.
    data = outcome.SerializeToString()
    if len(data) > CHUNK_BYTES:
        whole = blob_ref(SCRATCH, data)
        await Blobs(broker).put(whole, data)
        data = Outcome(whole=whole).SerializeToString()
    await broker.persist(lambda: broker.client.publish(job.caller, data))


async def is_abandoned(broker: Broker, job: Job) -> bool:
    try:
        await broker.client.request(job.caller, timeout=_ALIVE_SECONDS)
    except OUTAGES as error:
        return isinstance(error, NoRespondersError)
    return False


async def abandonment(broker: Broker, job: Job) -> None:
    """Returns once the caller has gone. One miss may be only its reconnecting."""
    misses = 0
    while misses < 2:
        await asyncio.sleep(_ALIVE_SECONDS)
        misses = misses + 1 if await is_abandoned(broker, job) else 0
