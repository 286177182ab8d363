"""Bulk data in JetStream, in chunks, named by content.

The object store is not used: its reads are quadratic and never time out.
"""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable
from functools import partial

from nats.js.api import StreamConfig
from nats.js.errors import NotFoundError

from morava.errors import Refused
from morava_api.v1.blobs_pb2 import BlobRef
from morava_services.runtime.broker import Broker
from morava_services.runtime.chunks import CHUNK_BYTES, MAX_BLOB_BYTES

MODELS, SCRATCH = "models", "scratch"
"""How the scopes begin that belong to no job. Only those of SCRATCH, which serve direct calls, expire."""

SCRATCH_SECONDS = 3600
_CHUNKS_AT_ONCE = 8


class MissingBlob(Exception):
    pass


def blob_ref(scope: str, data: bytes) -> BlobRef:
    return BlobRef(scope=scope, sha256=hashlib.sha256(data).hexdigest(), size=len(data))


class Blobs:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    async def declare(self) -> None:
        for scope in ("job", MODELS, SCRATCH):
            await self._broker.persist(partial(self._shelf, scope))

    async def put(self, ref: BlobRef, data: bytes) -> None:
        """Waits while the store is full or away."""

        async def put_chunk(index: int) -> None:
            await self._shelf(ref.scope)
            chunk = data[index * CHUNK_BYTES : (index + 1) * CHUNK_BYTES]
            await self._broker.jetstream.publish(f"{_subject(ref)}.{index}", chunk)

        await self._each_chunk(ref, put_chunk)

    async def get(self, ref: BlobRef) -> bytes:
        async def get_chunk(index: int) -> bytes:
            stream = await self._shelf(ref.scope)
            try:
                chunk = await self._broker.jetstream.get_msg(stream, subject=f"{_subject(ref)}.{index}", direct=True)
            except NotFoundError:
                raise MissingBlob(f"the broker does not hold the blob {ref.sha256[:12]}") from None
            return chunk.data or b""

        return b"".join(await self._each_chunk(ref, get_chunk))

    async def names(self, scope: str) -> set[str]:
        """The hashes of a scope's blobs."""

        async def subjects() -> set[str]:
            info = await self._broker.jetstream.stream_info(await self._shelf(scope), f"{_prefix(scope)}.>")
            return {subject.split(".")[-2] for subject in info.state.subjects or {}}

        return await self._broker.persist(subjects)

    async def free(self, scope: str, sha256: str = "*") -> None:
        await self._purge(scope, f"{_prefix(scope)}.{sha256}.*")

    async def free_models(self) -> None:
        await self._purge(MODELS, f"morava.blobs.{MODELS}.>")

    async def _purge(self, scope: str, subject: str) -> None:
        async def purge() -> None:
            await self._broker.jetstream.purge_stream(await self._shelf(scope), subject=subject)

        await self._broker.persist(purge)

    async def _each_chunk[T](self, ref: BlobRef, move: Callable[[int], Awaitable[T]]) -> list[T]:
        if not re.fullmatch("[0-9a-f]{64}", ref.sha256) or ref.size > MAX_BLOB_BYTES:
            raise Refused("a blob reference is missing or malformed; pass on those that Morava gave out")
        chunks = range(-(-ref.size // CHUNK_BYTES))
        results: list[T] = []
        for start in chunks[::_CHUNKS_AT_ONCE]:
            batch = chunks[start : start + _CHUNKS_AT_ONCE]
            results += await asyncio.gather(*(self._broker.persist(partial(move, index)) for index in batch))
        return results

    async def _shelf(self, scope: str) -> str:
        """Long-lived blobs have their own streams, which keeps that of the jobs compact."""
        shelf, limit = _shelf_of(scope), self._broker.settings.blob_limit_mib * 2**20
        stream = StreamConfig(
            name=f"MORAVA_BLOBS_{shelf.upper()}",
            subjects=[f"morava.blobs.{shelf}.>"],
            max_msgs_per_subject=1,
            max_bytes=limit if shelf == "jobs" else limit // 4,
            max_age=SCRATCH_SECONDS if shelf == SCRATCH else 0,
            duplicate_window=1,
            allow_direct=True,
        )
        await self._broker.declare(stream)
        return str(stream.name)


def token(name: str) -> str:
    """`name`, once it is known to be one plain token of a subject."""
    if not re.fullmatch(r"[\w-]{1,100}", name, re.ASCII):
        raise Refused("a name is missing, or is not made of up to 100 letters, digits, - and _")
    return name


def _shelf_of(scope: str) -> str:
    return next((shelf for shelf in (MODELS, SCRATCH) if scope.startswith(shelf)), "jobs")


def _prefix(scope: str) -> str:
    return f"morava.blobs.{_shelf_of(scope)}.{token(scope)}"


def _subject(ref: BlobRef) -> str:
    return f"{_prefix(ref.scope)}.{ref.sha256}"
