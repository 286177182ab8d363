"""Logs as JSON lines, each with the id of the job in hand."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path

job_id: ContextVar[str | None] = ContextVar("job_id", default=None)

_PLAIN = {*vars(logging.makeLogRecord({})), "message"}


class _JsonLines(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "job": job_id.get(),
            "message": record.getMessage(),
        } | {name: value for name, value in vars(record).items() if name not in _PLAIN}
        if record.exc_info and record.exc_info[1]:
            line["error"] = describe(record.exc_info[1])
        return json.dumps(line, default=str)


def describe(error: BaseException) -> str:
    """An error's kind and place. Its text is left out, because it may quote a patient's details."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    return f"{type(error).__name__} at {places}" if places else type(error).__name__


def start_logs(service: str, level: str, file: Path | None) -> None:
    handler = RotatingFileHandler(file, maxBytes=20 * 2**20, backupCount=3) if file else logging.StreamHandler()
    handler.setFormatter(_JsonLines(service))
    logging.basicConfig(handlers=[handler], level=level, force=True)
    for quotes_headers in ("pydicom", "pynetdicom", "highdicom"):
        logging.getLogger(quotes_headers).setLevel(logging.CRITICAL + 1)
