"""The gateway's gRPC methods."""

import asyncio
import contextlib
import json
import math
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from functools import partial

from morava.errors import Refused
from morava.images.mammogram import Spacing
from morava.modelstore import MAX_MODEL_BYTES, StoredModel
from morava_api.v1 import gateway_pb2 as api
from morava_api.v1.jobs_pb2 import STATUS_REFUSED
from morava_api.v1.reading_pb2 import UploadImageRequest
from morava_api.v1.reliability_pb2 import AssessResponse
from morava_services.gateway import listing, retention
from morava_services.gateway.dispatcher import Dispatcher
from morava_services.gateway.intake import Intake
from morava_services.gateway.models import Models
from morava_services.gateway.reporter import Reporter
from morava_services.gateway.statuses import STATUS_CODES
from morava_services.gateway.store import Store
from morava_services.runtime.chunks import joined
from morava_services.runtime.rpc import Method, Unknown

_RECALL_SECONDS = 10


def threaded(blocking: Mapping[str, Callable[..., object]]) -> dict[str, Method]:
    """Whatever waits for the disk runs in a thread."""
    return {name: partial(asyncio.to_thread, method) for name, method in blocking.items()}


def given_spacing(request: api.DetectRequest | UploadImageRequest) -> Spacing | None:
    spacing_mm = (request.spacing.row_mm, request.spacing.column_mm) if request.HasField("spacing") else None
    if spacing_mm and not all(0 < step < math.inf for step in spacing_mm):
        raise Refused(f"the pixel spacing {spacing_mm} mm is not positive")
    return spacing_mm


@dataclass(frozen=True)
class Calls:
    """`changed` wakes every duty."""

    store: Store
    models: Models
    intake: Intake
    dispatcher: Dispatcher
    reporter: Reporter
    changed: Callable[[], None]

    def methods(self) -> dict[str, Method]:
        blocking: dict[str, Callable[..., object]] = {
            "GetModel": lambda request: api.GetModelResponse(digest=self.models.find(request.digest)),
            "ListJobs": partial(listing.list_jobs, self.store),
            "ListStudies": partial(listing.list_studies, self.store),
            "ReplayJobs": self._replay,
            "ResendStudies": self._resend,
            "MarkStudy": self._mark,
        }
        return threaded(blocking) | {
            "Detect": self._detect,
            "UploadModel": self._upload_model,
            "ErasePatient": self._erase,
        }

    async def _detect(self, requests: AsyncIterator[api.DetectRequest]) -> api.DetectResponse:
        requests = aiter(requests)
        first = await anext(requests, api.DetectRequest())
        model = self.models.find(first.model_digest)
        try:
            spacing_mm = given_spacing(first)
            data = first.chunk + await joined(request.chunk async for request in requests)
            job = await asyncio.to_thread(self.intake.upload, data, model, spacing_mm)
        except Refused as refusal:
            return api.DetectResponse(status=STATUS_REFUSED, reason=str(refusal))
        del data
        row = await self.dispatcher.outcome(job)
        analysis = AssessResponse.FromString(row["response"]).analysis if row["status"] == "ok" else None
        return api.DetectResponse(
            job_id=job, status=STATUS_CODES[row["status"]], reason=row["reason"], analysis=analysis
        )

    async def _upload_model(self, requests: AsyncIterator[api.UploadModelRequest]) -> api.UploadModelResponse:
        packed = await joined((request.chunk async for request in requests), MAX_MODEL_BYTES + 2**20)
        await asyncio.to_thread(self.intake.check_room)
        return api.UploadModelResponse(
            digest=await asyncio.to_thread(lambda: self.models.add(StoredModel.unpack(packed)))
        )

    def _replay(self, request: api.ReplayJobsRequest) -> api.ReplayJobsResponse:
        store = self.store
        with store.transaction():
            jobs = store.rows(
                """UPDATE jobs SET status = 'pending', reason = '' WHERE status = 'failed'
                AND (? OR id IN (SELECT value FROM json_each(?))) RETURNING id""",
                *(request.all_failed, json.dumps(list(request.job_ids))),
            )
            if unknown := set(request.job_ids) - {job for (job,) in jobs}:
                raise Unknown(f"{unknown.pop()[:64]!r} is no failed job; `morava jobs list` gives their ids")
            for (job,) in jobs:
                studies = store.rows(
                    """UPDATE studies SET is_open = 1, revision = revision + 1
                    WHERE id IN (SELECT study FROM images WHERE job = ?) RETURNING id""",
                    job,
                )
                for subject in [study for (study,) in studies] or [job]:
                    store.audit("replay", subject, request.actor)
        self.changed()
        return api.ReplayJobsResponse(replayed=len(jobs))

    def _resend(self, request: api.ResendStudiesRequest) -> api.ResendStudiesResponse:
        objects = sum(self.reporter.resend(study, request.actor) for study in request.study_ids)
        if request.all_parked:
            with self.store.transaction():
                objects += self.store.run(
                    "UPDATE deliveries SET state = 'pending', retry_at = 0 WHERE state = 'parked'"
                )
                self.store.audit("resend", "parked", request.actor)
            self.changed()
        return api.ResendStudiesResponse(objects=objects)

    def _mark(self, request: api.MarkStudyRequest) -> api.MarkStudyResponse:
        with self.store.transaction():
            study = self.store.study(request.study_id)["id"]
            self.store.run("UPDATE studies SET is_marked = ? WHERE id = ?", request.marked, study)
            self.store.audit("keep" if request.marked else "release", study)
        return api.MarkStudyResponse()

    async def _erase(self, request: api.ErasePatientRequest) -> api.ErasePatientResponse:
        def erase() -> tuple[int, dict[str, int]]:
            with self.reporter.building:
                return retention.erase(self.store, request)

        studies, runs = await asyncio.to_thread(erase)
        # With the broker away, nameless pixels stay on it until their jobs end, which frees them too.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.dispatcher.recall(runs), _RECALL_SECONDS)
        return api.ErasePatientResponse(studies=studies)
