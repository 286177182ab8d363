"""Researchers' files. The broker keeps each for an hour, under a name made of its hash and size."""

from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import Field

from morava_api.v1.blobs_pb2 import BlobRef
from morava_services.console.peers import Services
from morava_services.console.sessions import holder_of
from morava_services.console.transfers import TAKES_FILE, pass_on
from morava_services.runtime.blobs import SCRATCH

router = APIRouter(tags=["Files"], dependencies=[holder_of("researcher")])

File = Annotated[str, Field(pattern=r"^[0-9a-f]{64}-[0-9]{1,10}$")]


@router.post("/files", openapi_extra=TAKES_FILE)
async def upload_file(request: Request, services: Services) -> dict[str, str]:
    """A table, or a file that a plaque case names. Gives the name of the `file`."""
    return await pass_on(request, lambda data: {"file": name_of(services.tables.put(data))})


def name_of(blob: BlobRef) -> str:
    return f"{blob.sha256}-{blob.size}"


def blob_of(name: str) -> BlobRef:
    sha256, size = name.split("-")
    return BlobRef(scope=SCRATCH, sha256=sha256, size=int(size))
