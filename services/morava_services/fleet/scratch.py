"""The files through which an evaluator's process leaves its results, so that they outlive a crash."""

import os
import struct
from pathlib import Path

LOG_BYTES = 16 * 2**10

RECORD = struct.Struct("=dddI")
"""The monotonic time, value, violation, and length of the Note that follows. The first marks the batch's start."""


class Scratch:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.records, self.log = (
            os.open(folder / name, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600) for name in ("records", "log")
        )

    def attachment(self, sha256: str) -> Path:
        return self.folder / f"attachment-{sha256}"

    def take_log(self) -> str:
        """The end of what was printed since the last call."""
        if not (size := os.lseek(self.log, 0, os.SEEK_END)):
            return ""
        tail = os.pread(self.log, LOG_BYTES, max(size - LOG_BYTES, 0))
        os.ftruncate(self.log, 0)
        return tail.decode(errors="replace")

    def close(self) -> None:
        os.close(self.records)
        os.close(self.log)
