"""Feeding jobs from the spool to the five stages, and recording what comes back.

The spool is the truth and the broker only a conveyor: whatever is unfinished at a start, a reconnect or a loss
is submitted again, as a new run. Only a window of jobs is on the broker at once, so its streams cannot fill.
"""

import asyncio
import contextlib
import json
import logging
import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from sqlite3 import Row

from google.protobuf.message import DecodeError
from nats.aio.msg import Msg

from morava.errors import Refused
from morava.images.dicom import anonymous_copy
from morava.images.reading import is_dicom
from morava.mammo.findings import Analysis
from morava_api.v1.blobs_pb2 import BlobRef
from morava_api.v1.jobs_pb2 import STATUS_FAILED, STATUS_OK, Job, Outcome, Step
from morava_api.v1.mammogram_pb2 import Case, Spacing
from morava_api.v1.preprocessing_pb2 import PreprocessRequest
from morava_api.v1.reliability_pb2 import AssessResponse
from morava_services.cases.analyses import analysis_from_message
from morava_services.gateway.metrics import measure_image
from morava_services.gateway.models import Models
from morava_services.gateway.site import Site
from morava_services.gateway.statuses import STATUS_NAMES
from morava_services.gateway.store import Store
from morava_services.runtime.attempts import MAX_ATTEMPTS, Attempts
from morava_services.runtime.blobs import MODELS, MissingBlob, blob_ref
from morava_services.runtime.broker import OUTAGES
from morava_services.runtime.host import Host
from morava_services.runtime.queues import Queue

ROUTE = [
    Step(service="preprocessing", method="Preprocess"),
    Step(service="segmentation", method="Segment"),
    Step(service="features", method="Describe"),
    Step(service="classifier", method="Classify"),
    Step(service="reliability", method="Assess"),
]

_NEXT_JOBS = """SELECT id, model, row_mm, column_mm, wants_view, is_prior, runs, at, name, size FROM jobs
    JOIN files ON name = coalesce(jobs.file, (SELECT file FROM images WHERE job = jobs.id AND file NOT NULL))
    WHERE status = 'pending' ORDER BY is_prior, jobs.rowid LIMIT ?"""

log = logging.getLogger(__name__)


class Dispatcher:
    """`settled` is called whenever a job has its outcome."""

    def __init__(self, host: Host, store: Store, site: Site, models: Models, settled: Callable[[], None]) -> None:
        self._host, self._store, self._models, self._settled = host, store, models, settled
        self._window = site.limits.jobs_in_flight
        self._in_flight: dict[str, Row] = {}
        self._epoch: int | None = None
        self._models_scope = MODELS
        self._shelved: dict[str, BlobRef] = {}
        self._waiting: defaultdict[str, list[asyncio.Event]] = defaultdict(list)
        self._losses: Counter[str] = Counter()
        self._queues = [Queue(host.broker, name) for name in (*(step.service for step in ROUTE), host.name)]
        self._counted_at = time.monotonic()
        self._submitting = asyncio.Lock()
        self.wake = asyncio.Event()

    async def submit_pending(self) -> None:
        while not self._host.stopping.is_set():
            if self._epoch != self._host.broker.epoch or await self._has_lost_a_job():
                await self._start_afresh()
            async with self._submitting:
                job = await asyncio.to_thread(self._next_job, dict(self._in_flight))
                if job is not None:
                    await self._submit(job)
            if job is None:
                await self._host.pause(1, self.wake)

    async def take_outcomes(self) -> None:
        await self._queues[-1].consume(self._take, self._host.stopping)

    async def outcome(self, job: str) -> Row:
        """Waits until the job is no longer pending."""
        done = asyncio.Event()
        self._waiting[job].append(done)
        try:
            while True:
                row = await asyncio.to_thread(self._store.row, "SELECT * FROM jobs WHERE id = ?", job)
                assert row is not None
                if row["status"] != "pending":
                    return row
                await done.wait()
                done.clear()
        finally:
            self._waiting[job].remove(done)
            if not self._waiting[job]:
                del self._waiting[job]

    async def recall(self, runs: dict[str, int]) -> None:
        """Take the pixels of deleted jobs off the broker. `runs` is how often each was submitted."""
        async with self._submitting:
            for job, count in runs.items():
                self._in_flight.pop(job, None)
                for run in (count, count + 1):
                    await self._free(job, run)

    async def _start_afresh(self) -> None:
        """Every unfinished job is about to be submitted again, and its earlier run would only be in the way."""
        self._epoch = self._host.broker.epoch
        self._in_flight.clear()
        self._shelved.clear()
        # After a crash, a 2.9 broker can drop whatever is written over a subject that it had, so each name is new.
        self._models_scope = f"{MODELS}-{secrets.token_hex(6)}"
        await asyncio.gather(self._host.blobs.free_models(), *(queue.purge() for queue in self._queues[:-1]))

    async def _has_lost_a_job(self) -> bool:
        """After a rollback, say, a worker's late ack can bear the number of another job's message, and delete it.

        A job enters each queue before it leaves the last, so a count along the route misses none.
        """
        is_due = time.monotonic() > self._counted_at + self._host.settings.ack_seconds
        if not (is_due and self._in_flight and self._host.broker.client.is_connected):
            return False
        self._counted_at = time.monotonic()
        try:
            queued = sum([await queue.backlog() for queue in self._queues])
        except OUTAGES:
            return False
        if is_lost := queued < len(self._in_flight):
            log.warning("the broker lost a job; submitting all that are unfinished again")
        return is_lost

    def _next_job(self, in_flight: dict[str, Row]) -> Row | None:
        job = next(
            (job for job in self._store.rows(_NEXT_JOBS, len(in_flight) + 1) if job["id"] not in in_flight),
            None,
        )
        if job is None or not in_flight:
            return job
        # Priors get a narrow window, so that a new study never finds a long line of them ahead.
        window = max(self._window // 16, 1) if job["is_prior"] else self._window
        size = job["size"] + sum(other["size"] + 2**22 for other in in_flight.values())
        return job if len(in_flight) < window and size < self._host.settings.blob_limit_mib * 2**20 / 2 else None

    async def _submit(self, job: Row) -> None:
        run = job["runs"] + 1
        name = f"{job['id']}-{run}"
        try:
            data, image = await asyncio.to_thread(self._begin_run, job, name)
        except Refused as refusal:
            await self._settle(job["id"], "refused", str(refusal))
            return
        except OSError:
            # Unless a correction or an erasure has just taken the file away.
            if await asyncio.to_thread(self._store.value, "SELECT 1 FROM files WHERE name = ?", job["name"]):
                await self._settle(job["id"], "failed", "the spooled file is unreadable")
            return
        self._in_flight[job["id"]] = job
        await self._free(job["id"], run - 1)
        case = Case(image=image, model=await self._shelve(job["model"]), wants_view=job["wants_view"])
        if job["row_mm"] is not None:
            case.spacing.CopyFrom(Spacing(row_mm=job["row_mm"], column_mm=job["column_mm"]))
        await self._host.blobs.put(image, data)
        message = Job(
            id=name,
            owner=self._host.name,
            route=ROUTE,
            payload=PreprocessRequest(case=case).SerializeToString(),
        )
        await self._queues[0].send(message.SerializeToString())
        log.info("submitted", extra={"job": name})

    def _begin_run(self, job: Row, name: str) -> tuple[bytes, BlobRef]:
        """A study's image leaves its identifiers here: the broker's files cannot be scrubbed."""
        data = (self._store.files / job["name"]).read_bytes()
        data = anonymous_copy(data) if job["wants_view"] and is_dicom(data) else data
        with self._store.transaction():
            self._store.run("UPDATE jobs SET runs = runs + 1 WHERE id = ?", job["id"])
        return data, blob_ref(name, data)

    async def _shelve(self, digest: str) -> BlobRef:
        if digest not in self._shelved:
            needed = {self._models.own, *(job["model"] for job in self._in_flight.values())}
            for stale in self._shelved.keys() - needed:
                del self._shelved[stale]
                await self._host.blobs.free(self._models_scope, stale)
            packed = await asyncio.to_thread(self._models.packed, digest)
            ref = BlobRef(scope=self._models_scope, sha256=digest, size=len(packed))
            await self._host.blobs.put(ref, packed)
            self._shelved[digest] = ref
        return self._shelved[digest]

    async def _take(self, message: Msg) -> None:
        try:
            outcome = Outcome.FromString(message.data)
            job, run = outcome.job_id.split("-")
            status, number = STATUS_NAMES[outcome.status], int(run)
        except DecodeError, KeyError, ValueError:
            log.error("dropped a message that is no outcome of a job from here")
            return
        runs = await asyncio.to_thread(
            self._store.value, "SELECT runs FROM jobs WHERE id = ? AND status = 'pending'", job
        )
        if runs is None:  # It was settled, erased or corrected meanwhile.
            self._in_flight.pop(job, None)
        elif outcome.lacked_blob and self._losses[job] < MAX_ATTEMPTS:
            # The broker can lose a blob in a crash. That is no fault of the image, which the spool still has.
            if job in self._in_flight and self._in_flight[job]["runs"] + 1 == number:
                self._losses[job] += 1
                self._epoch = None
                self.wake.set()
        # An earlier run may well have failed only because its blobs were freed for this one.
        elif outcome.status != STATUS_FAILED or number == runs:
            try:
                view = AssessResponse.FromString(outcome.payload).view.png
                png = await self._host.blobs.get(view) if outcome.status == STATUS_OK and view.size else None
            except MissingBlob:
                if number == runs:
                    self._in_flight.pop(job, None)
            else:
                await self._settle(job, status, outcome.reason, outcome.payload, png)
                if number != runs:
                    await self._free(job, runs)
        await self._free(job, number)

    async def _settle(
        self, job: str, status: str, reason: str, response: bytes = b"", png: bytes | None = None
    ) -> None:
        analysis = analysis_from_message(AssessResponse.FromString(response).analysis)

        def record(store: Store) -> None:
            with store.draft(png) if png else contextlib.nullcontext() as draft, store.transaction():
                sql = """UPDATE jobs SET status = ?, reason = ?, response = ?, top_score = ?, mark_counts = ?,
                    warning = ? WHERE id = ? AND status = 'pending'"""
                # A failed upload keeps its file, for a replay.
                if store.run(sql, status, reason, response, *_gist(analysis), job) and status != "failed":
                    store.run("UPDATE jobs SET file = ? WHERE id = ?", store.keep(draft) if draft else None, job)

        await asyncio.to_thread(record, self._store)
        self._losses.pop(job, None)
        log.info("finished", extra={"job": job, "status": status, "reason": reason})
        if (row := self._in_flight.pop(job, None)) is not None and row["wants_view"]:
            measure_image(status, analysis, self._store.now() - row["at"])
        for event in (self.wake, *self._waiting.get(job, ())):
            event.set()
        self._settled()

    async def _free(self, job: str, run: int) -> None:
        if run:
            await asyncio.gather(
                self._host.blobs.free(f"{job}-{run}"), Attempts(self._host.broker).forget(f"{job}-{run}")
            )


def _gist(analysis: Analysis) -> tuple[float, str, str]:
    """A job's `top_score`, `mark_counts` and `warning`."""
    counts = {point: len(analysis.at(point).above().findings) for point in analysis.operating_points}
    return analysis.top_score, json.dumps(counts), "; ".join(analysis.warnings)
