"""Running a table request, in this process or on a `tables` service: the same handler either way."""

from typing import Any

from morava.errors import Refused
from morava_api.v1.blobs_pb2 import BlobRef, DownloadRequest, UploadRequest
from morava_services.runtime.chunks import chunks
from morava_services.tables.handlers import HANDLERS, Progress

WORK_SECONDS = 2 * 3600.0
_TRANSFER_SECONDS = 600.0


class Local:
    def __init__(self, progress: Progress | None = None) -> None:
        self._blobs: list[bytes] = []
        self._progress = progress

    def put(self, data: bytes) -> BlobRef:
        self._blobs.append(data)
        return BlobRef(scope=str(len(self._blobs) - 1), size=len(data))

    def get(self, ref: BlobRef) -> bytes:
        return self._blobs[int(ref.scope)]

    def call(self, method: str, request: Any) -> Any:
        return HANDLERS[method](request, self, *([self._progress] if method in ("EvaluateTable", "TrainTable") else []))


class Remote:
    """Raises Refused with the server's reason."""

    def __init__(self, server: str) -> None:
        from morava_api.v1.blobs_pb2_grpc import BlobServiceStub
        from morava_api.v1.tables_pb2_grpc import TablesServiceStub
        from morava_services.runtime.client import Connection

        self._connection = Connection(server)
        self._blobs = BlobServiceStub(self._connection.channel)
        self._tables = TablesServiceStub(self._connection.channel)

    def put(self, data: bytes) -> BlobRef:
        return self._ask(self._blobs.Upload, (UploadRequest(chunk=chunk) for chunk in chunks(data))).blob

    def get(self, ref: BlobRef) -> bytes:
        def download(request: DownloadRequest, **options: Any) -> bytes:
            return b"".join(part.chunk for part in self._blobs.Download(request, **options))

        return self._ask(download, DownloadRequest(blob=ref))

    def call(self, method: str, request: Any) -> Any:
        return self._ask(getattr(self._tables, method), request, WORK_SECONDS)

    def _ask(self, method: Any, request: Any, seconds: float = _TRANSFER_SECONDS) -> Any:
        import grpc

        from morava_services.runtime.client import explain

        try:
            return method(request, **self._connection.options(seconds))
        except grpc.RpcError as error:
            raise Refused(f"{self._connection.server}: {explain(error)}") from error
