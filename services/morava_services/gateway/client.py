"""Calling a gateway from Python. It imports nothing heavy, so a remote `detect` starts at once."""

import time

import grpc

from morava.errors import Refused
from morava.images.files import ImageFile, read_file
from morava.mammo.findings import Result, Status
from morava.modelstore import StoredModel
from morava_api.v1.gateway_pb2 import DESCRIPTOR
from morava_api.v1.mammogram_pb2 import Spacing
from morava_services.cases.analyses import analysis_from_message
from morava_services.gateway.statuses import STATUS_NAMES
from morava_services.runtime.callers import Remote
from morava_services.runtime.client import explain

_RESTART_SECONDS = 30
_UPLOAD_SECONDS = 300


class GatewayClient(Remote):
    def __init__(self, server: str) -> None:
        super().__init__(server, DESCRIPTOR)
        self._lost_at: float | None = None

    def use_model(self, model: StoredModel | None) -> str:
        """The digest to detect with, after an upload if need be. None stands for the gateway's own model."""
        try:
            return str(self.ask("GetModel", digest=model.digest if model else "").digest)
        except Refused:
            if model is None:
                raise
            return str(self.call("UploadModel", self.pieces("UploadModel", model.packed), _UPLOAD_SECONDS).digest)

    def detect(self, file: ImageFile, model_digest: str = "", seconds: float = 600) -> Result:
        """Every candidate; `analysis.above()` keeps the marks. Outlasts a restart of the gateway."""
        name = str(file.path)
        try:
            data = read_file(file.path)
        except Refused as refusal:
            return Result(name, Status.REFUSED, str(refusal))
        spacing = Spacing(row_mm=file.spacing_mm[0], column_mm=file.spacing_mm[1]) if file.spacing_mm else None
        while True:
            parts = self.pieces("Detect", data, model_digest=model_digest, spacing=spacing)
            try:
                response = self._invoke("Detect", parts, seconds)
                break
            except grpc.RpcError as error:
                if error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED) or self._given_up():
                    return Result(name, Status.FAILED, explain(error))
                time.sleep(0.25)
        self._lost_at = None
        analysis = analysis_from_message(response.analysis) if response.HasField("analysis") else None
        return Result(name, Status(STATUS_NAMES[response.status]), response.reason or None, analysis)

    def _given_up(self) -> bool:
        self._lost_at = lost_at = self._lost_at or time.monotonic()
        return time.monotonic() - lost_at > _RESTART_SECONDS
