"""Running a stored network."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from morava.arrays import Array
from morava.errors import Refused


@dataclass(frozen=True)
class StoredNetwork:
    """An ONNX file, opened at its first use: three of the five stages never run it."""

    onnx: bytes = field(repr=False)

    def __call__(self, pixels: Array) -> Array:
        return self._session.run(None, {"pixels": pixels})[0]

    @cached_property
    def _session(self) -> Any:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # Services scale by processes, and on one thread no result depends on the machine's cores.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every size of breast.
        options.log_severity_level = 4
        try:
            return onnxruntime.InferenceSession(self.onnx, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors share no narrower base.
            raise Refused(f"the model's network is damaged: {error}") from error
