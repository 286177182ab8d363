"""Bulk data on streamed calls. NATS takes 1 MiB a message, headers included, and gRPC 4 MiB."""

from collections.abc import AsyncIterable, Iterator

from morava.errors import Refused

CHUNK_BYTES = 512 * 2**10
MAX_BLOB_BYTES = 256 * 2**20


def chunks(data: bytes) -> Iterator[bytes]:
    return (data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES))


async def joined(parts: AsyncIterable[bytes], limit: int = MAX_BLOB_BYTES) -> bytes:
    received, size = [], 0
    async for part in parts:
        size += len(part)
        if size > limit:
            raise Refused(f"too large: the upload is past the limit of {limit >> 20} MiB")
        received.append(part)
    return b"".join(received)
