"""Researchers' files. Each upload has a scope of its own on the broker, which also takes all that is made of it."""

import secrets
from typing import Annotated

from fastapi import APIRouter, Request
from fastapi.responses import Response
from pydantic import Field

from morava_api.v1.blobs_pb2 import BlobRef
from morava_services.console.messages import answer
from morava_services.console.peers import Services
from morava_services.console.sessions import holder_of
from morava_services.console.transfers import TAKES_FILE, pass_on
from morava_services.runtime.blobs import SCRATCH

router = APIRouter(tags=["Files"], dependencies=[holder_of("researcher")])

File = Annotated[str, Field(pattern=r"^[0-9a-f]{24}-[0-9a-f]{64}-[0-9]{1,10}$")]
_OWN = f"{SCRATCH}-"


@router.post("/files", openapi_extra=TAKES_FILE)
async def upload_file(request: Request, services: Services, renews: File | None = None) -> dict[str, str]:
    """A table, or a file that a plaque case names. The `file` lasts an hour, and another from each renewal."""
    scope = blob_of(renews).scope if renews else _OWN + secrets.token_hex(12)
    return await pass_on(request, lambda data: {"file": name_of(services.tables.put(data, scope))})


@router.delete("/files/{file}")
def remove_file(file: File, services: Services) -> Response:
    """With it go the models and reports that were made of it."""
    return answer(services.tables.ask("Free", scope=blob_of(file).scope))


def name_of(blob: BlobRef) -> str:
    return f"{blob.scope.removeprefix(_OWN)}-{blob.sha256}-{blob.size}"


def blob_of(name: str) -> BlobRef:
    scope, sha256, size = name.split("-")
    return BlobRef(scope=_OWN + scope, sha256=sha256, size=int(size))
