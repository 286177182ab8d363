"""The process in which objectives run."""

import functools
import io
import json
import math
import os
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from morava.errors import Refused
from morava_api.v1.optimizer_worker_pb2 import Batch, Note
from morava_services.fleet.batches import BATCH_SECONDS
from morava_services.fleet.scratch import LOG_BYTES, RECORD, Scratch
from morava_services.fleet.toolbox import Objectives, Toolbox
from morava_services.runtime.frames import HEADER, Kind

_NOTES_BYTES = 256 * 2**10


def main(descriptor: str, folder: str, toolbox: str) -> None:
    """Says READY with its fingerprints, and answers each CALL with DONE, or with READY if they have changed."""
    channel, scratch = socket.socket(fileno=int(descriptor)), Scratch(Path(folder))
    channel.set_inheritable(False)
    incoming = channel.makefile("rb")
    tempfile.tempdir = folder
    assert isinstance(sys.stdout, io.TextIOWrapper)
    sys.stdout.reconfigure(line_buffering=True)

    def send(kind: Kind, text: str = "") -> None:
        channel.sendall(HEADER.pack(kind, len(data := text.encode(errors="replace"))) + data)

    try:
        objectives = Objectives(Toolbox(**json.loads(toolbox)))
        runner = _Runner(objectives, scratch)
        send(Kind.READY, json.dumps([objectives.fingerprints(), objectives.warnings]))
        while header := incoming.read(HEADER.size):
            batch = Batch.FromString(incoming.read(HEADER.unpack(header)[1]))
            if objectives.fingerprint(batch.objective) == batch.fingerprint:
                runner.run(batch)
                send(Kind.DONE)
            else:
                send(Kind.READY, json.dumps([objectives.fingerprints(), []]))
    except Refused as refusal:
        send(Kind.REFUSED, str(refusal))


class _Runner:
    def __init__(self, objectives: Objectives, scratch: Scratch) -> None:
        self._objectives, self._scratch = objectives, scratch
        self._bound = functools.lru_cache(8)(self._bind)

    def run(self, batch: Batch) -> None:
        """A batch that turns out slow or wordy is left unfinished, and the rest goes back to the queue."""
        import numpy as np

        from morava.optimize.history import costs_of

        evaluate, maximise = self._bound(batch.problem_json, batch.attachment)
        scratch, best_cost, noted = self._scratch, batch.best_cost, 0
        points = np.array(batch.points[:]).reshape(len(batch.numbers), -1)
        scratch.take_log()
        started = time.monotonic()
        os.write(scratch.records, RECORD.pack(started, math.nan, 0, 0))
        for number, point in zip(batch.numbers, points, strict=True):
            value, violation, error, details, trace = evaluate(number, point)
            now = time.monotonic()
            sys.stdout.flush()
            log = scratch.take_log() + trace
            if log and not error:
                cost = costs_of(np.array([value]), np.array([violation]), maximise)[0]
                log, best_cost = (log, cost) if cost <= best_cost else ("", best_cost)
            note = b""
            if error or details or log:
                error, log = (text.encode(errors="replace").decode()[-LOG_BYTES:] for text in (error, log))
                note = Note(number=number, error=error, details_json=details, log=log).SerializeToString()
            os.write(scratch.records, RECORD.pack(now, value, violation, len(note)) + note)
            noted += len(note)
            if now - started > 3 * BATCH_SECONDS or noted > _NOTES_BYTES:
                return

    def _bind(self, problem_json: str, attachment: str) -> tuple[Callable[..., Any], bool]:
        # An idle worker has no need of numpy.
        from morava.optimize.objective import bind
        from morava.optimize.problem import Problem

        problem = Problem.from_json(problem_json)
        data = self._scratch.attachment(attachment).read_bytes() if attachment else b""
        return bind(self._objectives.function(problem.objective), problem, data), problem.maximise
