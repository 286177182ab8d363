"""Calling a worker's handlers, in this process or on its service: the same handler either way."""

import contextlib
import secrets
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.message_factory import GetMessageClass

from morava.errors import Refused
from morava.progress import Progress, quietly
from morava_api.v1 import blobs_pb2, progress_pb2
from morava_api.v1.blobs_pb2 import BlobRef
from morava_services.runtime.chunks import chunks
from morava_services.runtime.client import CALL_SECONDS, Connection, explain
from morava_services.runtime.files import Handler

if TYPE_CHECKING:
    import grpc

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

    def progress[T](self, items: Sequence[T], label: str, /) -> Iterable[T]:
        return self._progress(items, label)

    def call(self, method: str, request: Any) -> Any:
        return self._handlers[method](request, self)


class Unanswered(Refused):
    """The call came to nothing, and not because of what was asked."""


class Remote:
    """A service's methods by name, with those for blobs and progress. Threads may share one.

    It raises Refused with the server's reason.
    """

    def __init__(self, server: str, contract: FileDescriptor) -> None:
        self._connection = Connection(server)
        self._methods = {
            method.name: method
            for file in (blobs_pb2.DESCRIPTOR, progress_pb2.DESCRIPTOR, contract)
            for service in file.services_by_name.values()
            for method in service.methods
        }

    def request(self, method: str, /, **fields: Any) -> Any:
        return GetMessageClass(self._methods[method].input_type)(**fields)

    def pieces(self, method: str, data: bytes, /, **fields: Any) -> Iterator[Any]:
        """The requests of a method that takes bulk data: first one with the fields, and then its chunks."""
        return chain([self.request(method, **fields)], (self.request(method, chunk=chunk) for chunk in chunks(data)))

    def ask(self, method: str, seconds: float = CALL_SECONDS, /, **fields: Any) -> Any:
        return self.call(method, self.request(method, **fields), seconds)

    def call(self, method: str, request: Any, seconds: float = WORK_SECONDS, watcher: Watcher | None = None) -> Any:
        """`request` is an iterator of them, for a method that takes a stream."""
        watched = self._watched(watcher, seconds) if watcher else contextlib.nullcontext("")
        with watched as ticket, self._explained():
            return self._invoke(method, request, seconds, ticket)

    def follow(self, method: str, seconds: float = WORK_SECONDS, /, **fields: Any) -> Iterator[Any]:
        """The responses of a method that gives a stream."""
        responses = self._invoke(method, self.request(method, **fields), seconds)
        try:
            with self._explained():
                yield from responses
        finally:
            responses.cancel()

    def put(self, data: bytes, scope: str = "") -> BlobRef:
        return self.call("Upload", self.pieces("Upload", data, scope=scope), _TRANSFER_SECONDS).blob

    def get(self, ref: BlobRef) -> bytes:
        return b"".join(part.chunk for part in self.follow("Download", _TRANSFER_SECONDS, blob=ref))

    def close(self) -> None:
        """Cancels the calls in flight, and with them their work."""
        self._connection.channel.close()

    def _invoke(self, name: str, request: Any, seconds: float, ticket: str = "") -> Any:
        """gRPC's own answer, or its own error."""
        method = self._methods[name]
        sides = ("stream" if on else "unary" for on in (method.client_streaming, method.server_streaming))
        stub = getattr(self._connection.channel, "_".join(sides))(
            f"/{method.containing_service.full_name}/{name}",
            request_serializer=GetMessageClass(method.input_type).SerializeToString,
            response_deserializer=GetMessageClass(method.output_type).FromString,
        )
        return stub(request, **self._connection.options(seconds, ticket))

    def _failure(self, error: grpc.RpcError) -> Exception:
        if error.code().name == "INVALID_ARGUMENT":
            return Refused(explain(error))
        return Unanswered(f"{self._connection.server}: {explain(error)}")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        import grpc

        try:
            yield
        except grpc.RpcError as error:
            raise self._failure(error) from error

    @contextlib.contextmanager
    def _watched(self, watcher: Watcher, seconds: float) -> Iterator[str]:
        import grpc

        ticket = secrets.token_hex(12)
        watch = self._invoke("WatchProgress", progress_pb2.WatchProgressRequest(ticket=ticket), seconds)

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
