"""What a handler sees besides its request: a way to blobs, and to say how far it has come."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from google.protobuf.message import Message

from morava_api.v1.blobs_pb2 import BlobRef


class Files(Protocol):
    """New blobs belong to the job in hand."""

    def get(self, ref: BlobRef) -> bytes: ...
    def put(self, data: bytes) -> BlobRef: ...
    def progress[T](self, items: Sequence[T], label: str, /) -> Iterable[T]: ...


Handler = Callable[[Any, Files], Message]
