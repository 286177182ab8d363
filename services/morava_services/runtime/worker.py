"""A stateless service: each handler served twice, as a gRPC method and from the service's work queue."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from functools import partial

from google.protobuf.descriptor import FileDescriptor, MethodDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from nats.aio.msg import Msg

from morava.errors import Refused
from morava_api.v1 import blobs_pb2, progress_pb2
from morava_api.v1.jobs_pb2 import STATUS_FAILED, STATUS_OK, STATUS_REFUSED, Job, Outcome, Step
from morava_services.runtime.attempts import MAX_ATTEMPTS, Attempts, Tally
from morava_services.runtime.backlogs import watch_backlogs
from morava_services.runtime.blobs import SCRATCH, MissingBlob, blob_ref, token
from morava_services.runtime.chunks import CHUNK_BYTES, chunks, joined
from morava_services.runtime.errands import abandonment, is_abandoned, run_errand, tell_caller
from morava_services.runtime.host import Host
from morava_services.runtime.logs import job_id
from morava_services.runtime.metrics import CALL_SECONDS, CALLS, FAILED_JOBS
from morava_services.runtime.progress import watch_progress
from morava_services.runtime.queues import Queue
from morava_services.runtime.rpc import ticket
from morava_services.runtime.sandbox import Fault, Sandbox

RETRY_SECONDS = 0.5

log = logging.getLogger(__name__)


def worker(
    contracts: FileDescriptor | Sequence[FileDescriptor],
    handlers: str,
    at_once: Collection[str] | None = None,
    **limits: int,
) -> Callable[[Host], Awaitable[None]]:
    """The `build` of a service. Only its sandboxes import the module `handlers`.

    With `at_once`, only gRPC calls to those methods are done by the replica that was called, in a sandbox of
    their own; the others wait their turn on the queue, for any replica.
    `limits` are the service's own defaults for `work_seconds` and `work_memory_mib`.
    """

    async def build(host: Host) -> None:
        own = {name: value for name, value in limits.items() if name not in host.settings.model_fields_set}
        settings = host.settings.model_copy(update=own)
        # One for calls, and one for each slot on the queue. Unless it is set apart, the first slot's serves both.
        apart = int(at_once is not None)
        sandboxes = [Sandbox(handlers, host.broker, settings) for _ in range(apart + settings.work_slots)]
        for sandbox in sandboxes:
            host.cleanup.push_async_callback(sandbox.stop)
        await sandboxes[0].start()
        slots = [_Worker(host, sandboxes[0], sandbox) for sandbox in sandboxes[apart:]]
        serving = slots[0]
        for contract in contracts if isinstance(contracts, Sequence) else [contracts]:
            (service,) = contract.services_by_name.values()
            answers = {
                method.name: partial(serving.answer, method, at_once is None or method.name in at_once)
                for method in service.methods
            }
            host.rpc.add(service, answers)
        host.rpc.add(
            blobs_pb2.DESCRIPTOR.services_by_name["BlobService"],
            {"Upload": serving.upload, "Download": serving.download, "Free": serving.free},
        )
        host.rpc.add(
            progress_pb2.DESCRIPTOR.services_by_name["ProgressService"],
            {"WatchProgress": partial(watch_progress, host.broker)},
        )
        host.preparations.append(Attempts(host.broker).declare)
        watch_backlogs(host, [host.name])
        FAILED_JOBS.labels(host.name)  # Prometheus sees no increase in a series that is born at 1.
        host.duties += [partial(Queue(host.broker, host.name).consume, slot.take, host.stopping) for slot in slots]

    return build


def _own_scope(scope: str) -> str:
    if not token(scope).startswith(f"{SCRATCH}-"):
        raise Refused(f"the scope {scope!r} is not a caller's own; such a one begins with {SCRATCH}-")
    return scope


def _scope_of(request: Message) -> str:
    """What is made of a blob joins its scope, and is freed with it."""
    scopes = (value.scope for _, value in request.ListFields() if isinstance(value, blobs_pb2.BlobRef))
    return token(next((scope for scope in scopes if scope.startswith(SCRATCH)), SCRATCH))


class _Worker:
    def __init__(self, host: Host, for_calls: Sandbox, for_queue: Sandbox) -> None:
        self._name, self._broker, self._blobs = host.name, host.broker, host.blobs
        self._sandboxes = {"grpc": for_calls, "queue": for_queue}
        self._attempts = Attempts(host.broker)

    async def answer(self, method: MethodDescriptor, here: bool, request: Message) -> Message:
        job = Job(
            id=_scope_of(request),
            route=[Step(service=self._name, method=method.name)],
            payload=request.SerializeToString(),
            ticket=ticket.get() and token(ticket.get()),
        )
        response = await (self._call(job, via="grpc") if here else run_errand(self._broker, job))
        return GetMessageClass(method.output_type).FromString(response)

    async def upload(self, requests: AsyncIterator[blobs_pb2.UploadRequest]) -> blobs_pb2.UploadResponse:
        requests = aiter(requests)
        first = await anext(requests, blobs_pb2.UploadRequest())
        scope = _own_scope(first.scope) if first.scope else SCRATCH
        data = first.chunk + await joined(request.chunk async for request in requests)
        ref = blob_ref(scope, data)
        await self._blobs.put(ref, data)
        return blobs_pb2.UploadResponse(blob=ref)

    async def download(self, request: blobs_pb2.DownloadRequest) -> AsyncIterator[blobs_pb2.DownloadResponse]:
        for chunk in chunks(await self._blobs.get(request.blob)):
            yield blobs_pb2.DownloadResponse(chunk=chunk)

    async def free(self, request: blobs_pb2.FreeRequest) -> blobs_pb2.FreeResponse:
        await self._blobs.free(_own_scope(request.scope))
        return blobs_pb2.FreeResponse()

    async def take(self, message: Msg) -> float | None:
        try:
            job = Job.FromString(message.data)
            addressee = job.caller.removeprefix("_INBOX.") or job.owner
            for name in (job.id, addressee, job.route[0].method, *(step.service for step in job.route)):
                token(name)
        except DecodeError, Refused, IndexError:
            log.error("dropped a message that is no job, and has no owner to tell")
            return None
        job_id.set(job.id)
        try:
            attempt = self._attempt_for_caller if job.caller else self._attempt
            return await attempt(job, f"{self._name}-{message.metadata.sequence.stream}")
        finally:
            job_id.set(None)

    async def _attempt_for_caller(self, job: Job, message: str) -> float | None:
        retry_seconds = None
        if not await is_abandoned(self._broker, job):
            work = asyncio.create_task(self._attempt(job, message))
            tasks = [work, asyncio.create_task(abandonment(self._broker, job))]
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                retry_seconds = work.result() if work.done() else None
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)
        if retry_seconds is None:
            await self._attempts.forget(job.id, message)
        return retry_seconds

    async def _attempt(self, job: Job, message: str) -> float | None:
        tally = await self._attempts.read(job.id, message)
        if tally.count < MAX_ATTEMPTS:
            count = tally.count + 1
            await self._attempts.write(job.id, message, Tally(count))
            try:
                await self._hand_on(job, await self._call(job, via="queue"))
                return None
            except Refused as refusal:
                await self._report(job, Outcome(status=STATUS_REFUSED, reason=str(refusal)))
                return None
            except (Fault, MissingBlob) as fault:
                tally = Tally(count, str(fault), isinstance(fault, MissingBlob))
                await self._attempts.write(job.id, message, tally)
            except asyncio.CancelledError:
                # Being scaled in is no fault of the job's, however often it happens.
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._attempts.write(job.id, message, tally), 1)
                raise
            if count < MAX_ATTEMPTS:
                return RETRY_SECONDS * count
        reason = f"{self._name} gave up after {MAX_ATTEMPTS} attempts: {tally.fault}"
        log.error(reason)
        FAILED_JOBS.labels(self._name).inc()
        await self._report(job, Outcome(status=STATUS_FAILED, reason=reason, lacked_blob=tally.lacked_blob))
        return None

    async def _hand_on(self, job: Job, response: bytes) -> None:
        if len(response) > CHUNK_BYTES and not job.caller:
            raise Fault(f"the response has {len(response)} bytes, too many for a message; it belongs in a blob")
        if rest := job.route[1:]:
            onward = Job(id=job.id, owner=job.owner, route=rest, payload=response)
            await Queue(self._broker, rest[0].service).send(onward.SerializeToString())
        else:
            await self._report(job, Outcome(status=STATUS_OK, payload=response))

    async def _report(self, job: Job, outcome: Outcome) -> None:
        if job.caller:
            await tell_caller(self._broker, job, outcome)
        else:
            outcome.job_id = job.id
            await Queue(self._broker, job.owner).send(outcome.SerializeToString())

    async def _call(self, job: Job, via: str) -> bytes:
        method, started = job.route[0].method, time.monotonic()
        outcome, reason = "cancelled", None
        try:
            response = await self._sandboxes[via].call(job)
            outcome = "ok"
            return response
        except (Refused, Fault, MissingBlob) as error:
            outcome, reason = "refused" if isinstance(error, Refused) else "fault", str(error)
            raise
        finally:
            seconds = time.monotonic() - started
            CALLS.labels(self._name, method, via, outcome).inc()
            CALL_SECONDS.labels(self._name, method).observe(seconds)
            details = {
                "method": method,
                "via": via,
                "outcome": outcome,
                "reason": reason,
                "seconds": round(seconds, 4),
            }
            log.log(logging.WARNING if outcome == "fault" else logging.INFO, "handled", extra=details)
