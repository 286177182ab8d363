"""Bulk data that a run's objective needs. Workers cannot reach the blobs, so they get it from here."""

from collections.abc import Iterable
from contextlib import suppress

from google.protobuf.message import DecodeError
from nats.aio.msg import Msg

from morava.errors import Refused
from morava_api.v1.blobs_pb2 import BlobRef
from morava_api.v1.optimizer_pb2 import Run
from morava_api.v1.optimizer_worker_pb2 import AttachmentChunk
from morava_services.runtime.blobs import Blobs, MissingBlob, blob_ref
from morava_services.runtime.broker import OUTAGES
from morava_services.runtime.chunks import CHUNK_BYTES

SCOPE = "attachments"


class Attachments:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._kept: dict[str, bytes] = {}

    async def put(self, data: bytes) -> BlobRef:
        """One that is there is left alone: other runs may need it, and a crash can lose what is written over."""
        ref = blob_ref(SCOPE, data)
        try:
            await self._blobs.get(ref)
        except MissingBlob:
            await self._blobs.put(ref, data)
        return ref

    async def get(self, ref: BlobRef) -> bytes:
        if ref.scope != SCOPE:
            raise Refused("the attachment is none that UploadAttachment gave out")
        data = self._kept.pop(ref.sha256, None) or await self._blobs.get(ref)
        self._kept = dict(list(self._kept.items())[-1:]) | {ref.sha256: data}
        return data

    async def serve(self, records: dict[str, Run], message: Msg) -> None:
        chunk = b""
        with suppress(DecodeError, KeyError, MissingBlob, Refused):
            wanted = AttachmentChunk.FromString(message.data)
            data = await self.get(records[wanted.run].attachment)
            chunk = data[wanted.index * CHUNK_BYTES : (wanted.index + 1) * CHUNK_BYTES]
        with suppress(*OUTAGES):
            await message.respond(chunk)

    async def free_unused(self, records: Iterable[Run], among: set[str] | None = None) -> None:
        stored = await self._blobs.names(SCOPE) if among is None else among
        for sha256 in stored - {"", *(record.attachment.sha256 for record in records)}:
            self._kept.pop(sha256, None)
            await self._blobs.free(SCOPE, sha256)
