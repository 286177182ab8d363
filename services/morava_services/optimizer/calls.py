"""The optimizer's gRPC methods."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import aclosing

from morava.errors import Refused
from morava.optimize.problem import Problem
from morava_api.v1 import optimizer_pb2 as api
from morava_api.v1.optimizer_worker_pb2 import Evaluations
from morava_services.optimizer.archive import FORMAT, Archive
from morava_services.optimizer.attachments import Attachments
from morava_services.optimizer.ledger import Ledger
from morava_services.optimizer.term import UNDER_WAY, Term
from morava_services.runtime.blobs import token
from morava_services.runtime.chunks import CHUNK_BYTES, joined
from morava_services.runtime.host import Host
from morava_services.runtime.rpc import Busy, Method, Unknown

MAX_ACTIVE_RUNS = 256
_WATCH_SECONDS = 0.2
_LEASE_WAIT_SECONDS = 5


class Calls:
    """`term` is set while this optimizer holds the lease."""

    def __init__(self, host: Host, archive: Archive, attachments: Attachments) -> None:
        self._host, self._archive, self._attachments = host, archive, attachments
        self.term: Term | None = None
        self._turn = asyncio.Lock()

    def methods(self) -> dict[str, Method]:
        return {
            "UploadAttachment": self.upload,
            "StartRun": self.start,
            "WatchRun": self.watch,
            "ListRuns": self.list_runs,
            "CancelRun": self.cancel,
            "ResumeRun": self.resume,
            "DeleteRun": self.delete,
            "GetHistory": self.history,
            "ListWorkers": self.list_workers,
        }

    async def upload(self, requests: AsyncIterator[api.UploadAttachmentRequest]) -> api.UploadAttachmentResponse:
        await self._current()
        data = await joined(request.chunk async for request in requests)
        return api.UploadAttachmentResponse(attachment=await self._attachments.put(data))

    async def start(self, request: api.StartRunRequest) -> api.StartRunResponse:
        problem = Problem.from_json(request.problem_json)
        record = api.Run(
            format=FORMAT,
            id=token(request.id or secrets.token_hex(4)),
            problem_json=problem.to_json(),
            objective=problem.objective,
            algorithm=problem.algorithm,
            attachment=request.attachment if request.attachment.size else None,
            started_seconds=time.time(),
            state=api.RUN_STATE_WAITING,
            budget=problem.evaluations,
        )
        async with self._turn:
            term = await self._current()
            if (found := term.records.get(record.id)) is not None:
                if (found.problem_json, found.attachment) != (record.problem_json, record.attachment):
                    raise Refused(f"there is already a run {record.id}, of another problem; choose another name")
                return api.StartRunResponse(run=_shown(term, found))
            if record.attachment.size:
                await self._attachments.get(record.attachment)
            await self._archive.delete(record.id)  # A late report may have outlived an earlier run of this id.
            await self._launch(term, record, inherited=False)
        return api.StartRunResponse(run=_shown(term, record))

    async def watch(self, request: api.WatchRunRequest) -> AsyncIterator[api.WatchRunResponse]:
        last = None
        while not self._host.stopping.is_set():
            term, record = await self._find(request.id)
            if (shown := _shown(term, record)) != last:
                yield api.WatchRunResponse(run=record if last is None else shown)
            if shown.state not in UNDER_WAY:
                return
            last = shown
            if task := term.tasks.get(record.id):
                await asyncio.wait([task], timeout=_WATCH_SECONDS)
            await asyncio.sleep(0)
        raise Busy("the optimizer is stopping")

    async def list_runs(self, request: api.ListRunsRequest) -> api.ListRunsResponse:
        term = await self._current()
        return api.ListRunsResponse(runs=[_shown(term, record) for record in term.records.values()])

    async def cancel(self, request: api.CancelRunRequest) -> api.CancelRunResponse:
        async with self._turn:
            term, record = await self._find(request.id)
            if record.state in UNDER_WAY:
                await asyncio.shield(term.end(record, api.RUN_STATE_CANCELLED, "cancelled"))
                self._check(term)
        return api.CancelRunResponse(run=_shown(term, record))

    async def resume(self, request: api.ResumeRunRequest) -> api.ResumeRunResponse:
        async with self._turn:
            term, record = await self._find(request.id)
            offered = {seat.objectives[record.objective] for seat in term.queue.offering(record.objective)}
            if (
                record.state != api.RUN_STATE_FINISHED
                and record.fingerprint
                and offered
                and record.fingerprint not in offered
            ):
                raise Refused(
                    f"the run is pinned to the fingerprint {record.fingerprint} of {record.objective!r}, and the"
                    f" workers have {', '.join(sorted(offered))}; start one with the earlier code, or a new run"
                )
            if record.state in (api.RUN_STATE_CANCELLED, api.RUN_STATE_FAILED):
                await self._launch(term, record, inherited=True)
        return api.ResumeRunResponse(run=_shown(term, record))

    async def delete(self, request: api.DeleteRunRequest) -> api.DeleteRunResponse:
        async with self._turn:
            term, record = await self._find(request.id)
            if record.state in UNDER_WAY:
                raise Refused(f"the run {record.id} has not ended; cancel it first")
            await self._archive.delete(record.id)
            del term.records[record.id]
            await self._attachments.free_unused(term.records.values(), {record.attachment.sha256})
        return api.DeleteRunResponse()

    async def history(self, request: api.GetHistoryRequest) -> AsyncIterator[api.GetHistoryResponse]:
        """From the journal alone, so that it does not depend on this build's algorithms."""
        _, record = await self._find(request.id)
        end = await self._archive.journal_end(record.id)
        if record.state == api.RUN_STATE_FINISHED:
            end = min(end, record.journal_end)
        yield api.GetHistoryResponse(run=record)
        ledger = Ledger(record.fingerprint, len(Problem.from_json(record.problem_json).space))
        part, size, sequence = Evaluations(), 0, 0
        async with aclosing(self._archive.follow(record.id)) as entries:
            while sequence < end:
                sequence, entry = await anext(entries)
                if report := ledger.read(entry, record.budget):
                    decided = ledger.judge(report)
                    for note in () if request.with_logs else decided.notes:
                        note.log = ""
                    part.MergeFrom(decided)
                    size += len(entry)
                if size > CHUNK_BYTES or sequence >= end:
                    yield api.GetHistoryResponse(evaluations=part)
                    part, size = Evaluations(), 0

    async def list_workers(self, request: api.ListWorkersRequest) -> api.ListWorkersResponse:
        workers: dict[str, api.Worker] = {}
        for seat in (await self._current()).queue.seats.values():
            worker = workers.setdefault(seat.worker, api.Worker(id=seat.worker, objectives=seat.objectives))
            worker.slots += 1
            worker.runs.extend(filter(None, [seat.run]))
        return api.ListWorkersResponse(workers=workers.values())

    async def _launch(self, term: Term, record: api.Run, inherited: bool) -> None:
        if len(term.active) >= MAX_ACTIVE_RUNS:
            raise Refused(f"{MAX_ACTIVE_RUNS} runs are under way, which is the limit; wait for one, or cancel one")
        if not inherited and await self._archive.is_nearly_full():
            raise Refused("the runs' journals are nearly full; delete old runs, or raise MORAVA_BLOB_LIMIT_MIB")
        self._check(term)
        term.launch(record, inherited)
        await asyncio.shield(self._archive.save(record))
        self._check(term)

    def _check(self, term: Term) -> None:
        if term is not self.term:
            raise Busy("the optimizer lost the broker or its lease meanwhile; ask again")

    async def _find(self, run_id: str) -> tuple[Term, api.Run]:
        term = await self._current()
        if run_id not in term.records:
            raise Unknown(f"there is no run {run_id[:100]!r}; `morava runs list` shows those there are")
        return term, term.records[run_id]

    async def _current(self) -> Term:
        give_up_at = time.monotonic() + _LEASE_WAIT_SECONDS
        while self.term is None:
            if time.monotonic() > give_up_at or self._host.stopping.is_set():
                raise Busy("this optimizer is waiting for the broker, or stands by while another holds the lease")
            await asyncio.sleep(0.02)
        return self.term


def _shown(term: Term, record: api.Run) -> api.Run:
    """Up to date, and without the problem."""
    term.refresh(record)
    shown = api.Run()
    shown.CopyFrom(record)
    shown.problem_json = ""
    return shown
