"""Calling a worker's handlers, in this process or on its service: the same handler either way."""

import contextlib
import secrets
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.message_factory import GetMessageClass

from morava.errors import Refused
from morava.progress import Progress, quietly
from morava_api.v1.blobs_pb2 import BlobRef, DownloadRequest, UploadRequest
from morava_services.runtime.chunks import chunks
from morava_services.runtime.files import Handler, T

WORK_SECONDS = 2 * 3600.0
_TRANSFER_SECONDS = 600.0

Watcher = Callable[[str, int, int], None]
"""Takes a label, the steps done and the steps in all."""


class Local:
    def __init__(self, handlers: Mapping[str, Handler], progress: Progress = quietly) -> None:
        self._handlers, self._progress = handlers, progress
        self._blobs: list[bytes] = []

    def put(self, data: bytes) -> BlobRef:
        self._blobs.append(data)
        return BlobRef(scope=str(len(self._blobs) - 1), size=len(data))

    def get(self, ref: BlobRef) -> bytes:
        return self._blobs[int(ref.scope)]

    def progress(self, items: Sequence[T], label: str, /) -> Iterable[T]:
        return self._progress(items, label)

    def call(self, method: str, request: Any) -> Any:
        return self._handlers[method](request, self)


class Unanswered(Refused):
    """The call came to nothing, and not because of what was asked."""


class Remote:
    """Threads may share one. Raises Refused with the server's reason."""

    def __init__(self, server: str, contract: FileDescriptor) -> None:
        from morava_api.v1.blobs_pb2_grpc import BlobServiceStub
        from morava_services.runtime.client import Connection

        self._connection = Connection(server)
        self._blobs = BlobServiceStub(self._connection.channel)
        (service,) = contract.services_by_name.values()
        self._methods = {
            method.name: self._connection.channel.unary_unary(
                f"/{service.full_name}/{method.name}",
                request_serializer=GetMessageClass(method.input_type).SerializeToString,
                response_deserializer=GetMessageClass(method.output_type).FromString,
            )
            for method in service.methods
        }

    def put(self, data: bytes) -> BlobRef:
        return self._ask(self._blobs.Upload, (UploadRequest(chunk=chunk) for chunk in chunks(data))).blob

    def get(self, ref: BlobRef) -> bytes:
        def download(request: DownloadRequest, **options: Any) -> bytes:
            return b"".join(part.chunk for part in self._blobs.Download(request, **options))

        return self._ask(download, DownloadRequest(blob=ref))

    def call(self, method: str, request: Any, seconds: float = WORK_SECONDS, watcher: Watcher | None = None) -> Any:
        with self._watched(watcher, seconds) if watcher else contextlib.nullcontext("") as ticket:
            return self._ask(self._methods[method], request, seconds, ticket)

    def close(self) -> None:
        """Cancels the calls in flight, and with them their work."""
        self._connection.channel.close()

    @contextlib.contextmanager
    def _watched(self, watcher: Watcher, seconds: float) -> Iterator[str]:
        import grpc

        from morava_api.v1.progress_pb2 import WatchProgressRequest
        from morava_api.v1.progress_pb2_grpc import ProgressServiceStub

        ticket = secrets.token_hex(12)
        watch: Any = ProgressServiceStub(self._connection.channel).WatchProgress(
            WatchProgressRequest(ticket=ticket), **self._connection.options(seconds)
        )

        def follow() -> None:
            with contextlib.suppress(grpc.RpcError):
                for step in watch:
                    watcher(step.label, step.done, step.total)

        with contextlib.suppress(grpc.RpcError):  # The call itself will say what is wrong.
            next(watch)
        following = threading.Thread(target=follow, daemon=True)
        following.start()
        try:
            yield ticket
        finally:
            watch.cancel()
            following.join()

    def _ask(self, method: Any, request: Any, seconds: float = _TRANSFER_SECONDS, ticket: str = "") -> Any:
        import grpc

        from morava_services.runtime.client import explain

        try:
            return method(request, **self._connection.options(seconds, ticket))
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.INVALID_ARGUMENT:
                raise Refused(explain(error)) from error
            raise Unanswered(f"{self._connection.server}: {explain(error)}") from error
