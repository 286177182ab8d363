"""DICOMweb in: STOW-RS (PS3.18 10.5), streamed to disk."""

import asyncio
import contextlib
from http import HTTPStatus
from pathlib import Path
from typing import Any, BinaryIO

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from morava.errors import Refused
from morava.images.dicom import damage_refused, parse_dicom
from morava_services.gateway.intake import CANNOT_UNDERSTAND, OUT_OF_RESOURCES, SUCCESS, Intake
from morava_services.gateway.site import Site
from morava_services.gateway.store import Store
from morava_services.runtime.access import is_authorised
from morava_services.runtime.host import Host
from morava_services.runtime.rpc import Busy
from morava_services.runtime.settings import is_loopback
from morava_services.runtime.web import serve_http

SENDER = "STOW-RS"
"""Stands for the calling AE title in routes."""

_MAX_PARTS = 1000


class WebServer:
    """Shares the gRPC port's address, token and certificate."""

    def __init__(self, host: Host, site: Site, store: Store, intake: Intake) -> None:
        self._site, self._settings, self._store, self._intake = site, host.settings, store, intake
        paths = [f"{root}/studies{study}" for root in ("/dicom-web", "") for study in ("", "/{study}")]
        app = Starlette(routes=[Route(path, self._stow, methods=["POST"]) for path in paths])
        self.address = serve_http(host, app, site.dicomweb_port, site.limits.associations)

    async def _stow(self, request: Request) -> Response:
        if not is_authorised(request.headers.get("authorization", ""), self._settings):
            return PlainTextResponse("the bearer token is missing or wrong", HTTPStatus.UNAUTHORIZED)
        # Without a token, a web page could reach this port through a name that resolves to loopback.
        if not self._settings.token and not is_loopback(request.url.hostname or ""):
            return PlainTextResponse("the Host header does not name loopback", HTTPStatus.FORBIDDEN)
        kind, options = parse_options_header(request.headers.get("content-type"))
        holds = options.get(b"type", b"application/dicom").lower()
        if kind.lower() != b"multipart/related" or holds != b"application/dicom" or not options.get(b"boundary"):
            return PlainTextResponse(
                'send multipart/related; type="application/dicom"', HTTPStatus.UNSUPPORTED_MEDIA_TYPE
            )
        try:
            await asyncio.to_thread(self._intake.check_room)
            results = await self._receive(request, options[b"boundary"])
        except (Busy, OSError) as error:
            return PlainTextResponse(str(error), HTTPStatus.SERVICE_UNAVAILABLE, {"Retry-After": "60"})
        except _TooLarge as error:
            return PlainTextResponse(str(error), HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        except FormParserError, ClientDisconnect:
            return PlainTextResponse("the multipart body is malformed or cut short", HTTPStatus.BAD_REQUEST)
        return _answer(results)

    async def _receive(self, request: Request, boundary: bytes) -> list[tuple[str, str, int]]:
        results = []
        with contextlib.ExitStack() as cleanup:
            parts = _Parts(boundary, self._store, cleanup, self._site.limits.object_mib)
            async for chunk in request.stream():
                parts.parser.write(chunk)
                while parts.whole:
                    results.append(
                        await asyncio.to_thread(self._file, parts.whole.pop(0), request.path_params.get("study"))
                    )
            if not parts.ended or not results:
                raise FormParserError
        return results

    def _file(self, draft: Path, study_uid: str | None) -> tuple[str, str, int]:
        """Gives the object's class and instance UIDs, and its status."""
        try:
            with draft.open("rb") as file, damage_refused():
                header = parse_dicom(file, pixels=False)
                names = str(header.SOPClassUID), str(header.SOPInstanceUID)
                belongs = study_uid in (None, header.StudyInstanceUID)
            return *names, self._intake.receive(draft, SENDER)[0] if belongs else CANNOT_UNDERSTAND
        except Refused:
            return "", "", CANNOT_UNDERSTAND
        finally:
            draft.unlink(missing_ok=True)


class _TooLarge(Exception):
    pass


class _Parts:
    """Writes each part to a draft of its own, and lists it in `whole` once it has ended."""

    def __init__(self, boundary: bytes, store: Store, cleanup: contextlib.ExitStack, limit_mib: int) -> None:
        self._store, self._cleanup, self._limit_mib = store, cleanup, limit_mib
        self._count = 0
        self.whole: list[Path] = []
        self.ended = False
        self.parser = MultipartParser(
            boundary,
            {
                "on_part_begin": self._begin,
                "on_part_data": self._write,
                "on_part_end": self._end,
                "on_end": lambda: setattr(self, "ended", True),
            },
        )

    def _begin(self) -> None:
        self._count += 1
        if self._count > _MAX_PARTS:
            raise _TooLarge(f"a request may hold up to {_MAX_PARTS} objects")
        self._draft = self._cleanup.enter_context(self._store.draft())
        self._file: BinaryIO = self._cleanup.enter_context(self._draft.open("wb"))

    def _write(self, data: bytes, start: int, end: int) -> None:
        self._file.write(memoryview(data)[start:end])
        if self._file.tell() > self._limit_mib * 2**20:
            raise _TooLarge(f"an object may have up to {self._limit_mib} MiB")

    def _end(self) -> None:
        self._file.close()
        self.whole.append(self._draft)


def _answer(results: list[tuple[str, str, int]]) -> Response:
    """The Referenced and the Failed SOP Sequence, in DICOM's JSON."""
    body: dict[str, Any] = {}
    for class_uid, instance_uid, status in results:
        entry = {
            "00081150": {"vr": "UI", "Value": [class_uid]},
            "00081155": {"vr": "UI", "Value": [instance_uid]},
        }
        failure = {} if status == SUCCESS else {"00081197": {"vr": "US", "Value": [status]}}
        body.setdefault("00081198" if failure else "00081199", {"vr": "SQ", "Value": []})["Value"].append(
            entry | failure
        )
    statuses = {status for *_, status in results}
    if SUCCESS in statuses:
        code = HTTPStatus.OK if len(statuses) == 1 else HTTPStatus.ACCEPTED
    else:
        code = HTTPStatus.SERVICE_UNAVAILABLE if OUT_OF_RESOURCES in statuses else HTTPStatus.CONFLICT
    return JSONResponse(body, code, media_type="application/dicom+json")
