"""Objectives run in a process group of their own, where a hang or a crash costs one evaluation."""

import asyncio
import contextlib
import json
import logging
import math
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from pathlib import Path

from morava.errors import Refused
from morava_api.v1.optimizer_worker_pb2 import Batch, Evaluations, Note
from morava_services.fleet.batches import BATCH_SECONDS
from morava_services.fleet.scratch import RECORD, Scratch
from morava_services.fleet.toolbox import Toolbox
from morava_services.runtime.frames import HEADER, Kind
from morava_services.runtime.processes import ONE_THREAD, ending

_ENTRY = "import sys; from morava_services.fleet.child import main; main(*sys.argv[1:])"
# Its input closes when the evaluator's owner dies, however that happens.
_WATCHDOG = 'trap "" HUP INT TERM; read _; rm -rf "$0"; kill -s KILL 0'
_ATTACHMENTS_KEPT = 8
_GLANCE_SECONDS = 2

log = logging.getLogger(__name__)

Deliver = Callable[[Evaluations, float], Awaitable[None]]
"""Takes finished evaluations, and the seconds that they took."""


class Evaluator:
    """One batch at a time. `objectives` are fingerprints by name, as the process last gave them."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        self._process: subprocess.Popen[bytes] | None = None
        self.objectives: dict[str, str] = {}

    async def start(self) -> None:
        """Raises Refused if an objective cannot be loaded."""
        self.stop()
        self._scratch = scratch = Scratch(Path(tempfile.mkdtemp(prefix="morava-objective-")))
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, scratch.folder],
            stdin=subprocess.PIPE,
            stdout=scratch.log,
            stderr=scratch.log,
            process_group=0,
        )
        ours, theirs = socket.socketpair()
        self._reader, self._writer = await asyncio.open_connection(sock=ours)
        with theirs:
            arguments = str(theirs.fileno()), str(scratch.folder), json.dumps(asdict(self._toolbox))
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _ENTRY, *arguments],
                # Users' code needs none of the worker's credentials.
                env=ONE_THREAD | {name: value for name, value in os.environ.items() if not name.startswith("MORAVA_")},
                stdin=subprocess.DEVNULL,
                stdout=scratch.log,
                stderr=scratch.log,
                pass_fds=[theirs.fileno()],
                process_group=self._watchdog.pid,
            )
        try:
            if not await self._answered():
                raise Refused(f"the objectives crashed as they loaded: {self._kill()}. {scratch.take_log()[-500:]}")
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        if self._process is not None:
            self._kill()
            self._process = None
            self._writer.close()
            self._scratch.close()
            shutil.rmtree(self._scratch.folder, ignore_errors=True)

    async def refresh(self) -> None:
        """Take the fingerprints again, since a command's files may have been edited."""
        if self._process is None:
            await self.start()
        elif self._toolbox.commands:
            self._send(Batch(fingerprint="matches nothing"))
            if not await self._answered():
                await self.start()

    async def evaluate(self, batch: Batch, attachment: bytes, deliver: Deliver) -> None:
        """Delivers results as they come. Whatever it has not delivered by the end was not finished."""
        if self._process is None or self._process.poll() is not None:
            await self.start()
        if attachment and not (file := self._scratch.attachment(batch.attachment)).exists():
            kept = sorted(self._scratch.folder.glob("attachment-*"), key=lambda file: -file.stat().st_mtime)
            for old in kept[_ATTACHMENTS_KEPT:]:
                old.unlink()
            file.write_bytes(attachment)
        os.ftruncate(self._scratch.records, 0)
        self._send(batch)
        answer = asyncio.create_task(self._answered())
        try:
            if not await self._follow(_Progress(batch, self._scratch), answer, deliver):
                self.stop()
        except BaseException:
            self.stop()
            raise
        finally:
            answer.cancel()

    async def _follow(self, progress: _Progress, answer: asyncio.Task[bool], deliver: Deliver) -> bool:
        """Whether the process came through."""
        assert self._process
        limit = progress.batch.timeout_seconds or math.inf
        while True:
            # A batch's last result comes with the answer, so there is no need to look for it.
            pause = BATCH_SECONDS if len(progress.batch.numbers) - progress.finished > 1 else _GLANCE_SECONDS
            await asyncio.wait([answer], timeout=min(pause, max(limit - progress.seconds_in_hand(), 0)))
            ended = answer.done() or self._process.poll() is not None
            progress.read()
            if ended and answer.done() and answer.result():
                await progress.flush(deliver)
                return True
            if ended or progress.seconds_in_hand() >= limit:
                break
            await progress.flush(deliver)
        overdue = progress.finished
        if ended:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
        cause = self._kill()
        progress.read()
        if ended:
            progress.fail(Note(error=f"the objective crashed its process: {cause}", crashed=True))
        elif progress.finished == overdue:
            progress.fail(Note(error=f"the objective passed its timeout of {limit:g} s"))
        await progress.flush(deliver)
        return False

    def _send(self, batch: Batch) -> None:
        self._writer.write(HEADER.pack(Kind.CALL, len(data := batch.SerializeToString())) + data)

    async def _answered(self) -> bool:
        try:
            kind, size = HEADER.unpack(await self._reader.readexactly(HEADER.size))
            text = (await self._reader.readexactly(size)).decode()
        except asyncio.IncompleteReadError, ConnectionError:
            return False
        if kind == Kind.REFUSED:
            raise Refused(text)
        if kind == Kind.READY:
            self.objectives, warnings = json.loads(text)
            for warning in warnings:
                log.warning(warning)
        return True

    def _kill(self) -> str:
        """Ends the whole group, and says how the process ended."""
        assert self._process and self._watchdog.stdin
        if self._watchdog.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._watchdog.pid, signal.SIGKILL)
            self._watchdog.wait()
            self._watchdog.stdin.close()
        self._process.kill()
        return ending(self._process.wait())


class _Progress:
    """How far the process is with a batch."""

    def __init__(self, batch: Batch, scratch: Scratch) -> None:
        self.batch, self._scratch = batch, scratch
        self.finished = self._delivered = self._offset = 0
        self._since: float | None = None
        self._seconds, self._new = 0.0, Evaluations()

    def seconds_in_hand(self) -> float:
        """For which the present evaluation has run."""
        running = self._since is not None and self.finished < len(self.batch.numbers)
        return time.monotonic() - (self._since or 0) if running else 0

    def read(self) -> None:
        records = self._scratch.records
        data, at = os.pread(records, os.fstat(records).st_size - self._offset, self._offset), 0
        values, violations = [], []
        while at + RECORD.size <= len(data):
            clock, value, violation, length = RECORD.unpack_from(data, at)
            if (end := at + RECORD.size + length) > len(data):
                break
            if self._since is not None:
                self._seconds += clock - self._since
                values.append(value)
                violations.append(violation)
            if length:
                self._new.notes.add().ParseFromString(data[end - length : end])
            self._since, at = clock, end
        self._offset, self.finished = self._offset + at, self.finished + len(values)
        self._new.values.extend(values)
        self._new.violations.extend(violations)

    def fail(self, note: Note) -> None:
        """The present evaluation, if one has begun."""
        if self.seconds_in_hand():
            note.number, note.log = self.batch.numbers[self.finished], self._scratch.take_log()
            self._new.MergeFrom(Evaluations(values=[math.nan], violations=[0], notes=[note]))
            self.finished += 1

    async def flush(self, deliver: Deliver) -> None:
        first, last, width = self._delivered, self.finished, len(self.batch.points) // len(self.batch.numbers)
        if last > first:
            new, seconds = self._new, self._seconds
            new.numbers.extend(self.batch.numbers[first:last])
            new.points.extend(self.batch.points[first * width : last * width])
            self._delivered, self._seconds, self._new = last, 0.0, Evaluations()
            await deliver(new, seconds)
