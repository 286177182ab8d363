"""The gRPC methods for readers."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial

from morava.errors import Refused
from morava_api.v1 import reading_pb2 as api
from morava_services.gateway import marks, worklist
from morava_services.gateway.calls import given_spacing, threaded
from morava_services.gateway.intake import Intake
from morava_services.gateway.site import Site
from morava_services.gateway.store import Store
from morava_services.runtime.chunks import chunks, joined
from morava_services.runtime.rpc import Method


def reading_methods(store: Store, site: Site, intake: Intake) -> dict[str, Method]:
    def file(first: api.UploadImageRequest, data: bytes) -> api.UploadImageResponse:
        if len(data) != first.size:
            raise Refused(f"the upload was cut short: {len(data)} of {first.size} bytes came")
        study, result = intake.file_upload(data, first.name[:256], given_spacing(first))
        with store.transaction():
            store.audit("upload", study, first.actor)
        return api.UploadImageResponse(study_id=study, result=result)

    async def upload(requests: AsyncIterator[api.UploadImageRequest]) -> api.UploadImageResponse:
        requests = aiter(requests)
        first = await anext(requests, api.UploadImageRequest())
        return await asyncio.to_thread(file, first, first.chunk + await joined(each.chunk async for each in requests))

    async def export(request: api.ExportMarksRequest) -> AsyncIterator[api.ExportMarksResponse]:
        parts = await asyncio.to_thread(marks.export_marks, store, request)
        while part := await asyncio.to_thread(next, parts, b""):
            for chunk in chunks(part):
                yield api.ExportMarksResponse(chunk=chunk)

    streams: dict[str, Method] = {"UploadImage": upload, "ExportMarks": export}
    return streams | threaded(
        {
            "SearchStudies": partial(worklist.search_studies, store, site.expected_views),
            "OpenStudy": partial(worklist.open_study, store, site.expected_views),
            "GetViewingCopy": partial(worklist.viewing_copy, store),
            "SaveMark": partial(marks.save_mark, store),
            "RemoveMark": partial(marks.remove_mark, store),
            "FinishReading": partial(marks.finish_reading, store),
        }
    )
