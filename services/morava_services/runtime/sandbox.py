"""Handlers run in a child process: a crash or hang costs one attempt, and never blocks the service's loop."""

import asyncio
import contextlib
import os
import socket
import sys
import time

from morava.errors import Refused
from morava_api.v1.blobs_pb2 import BlobRef
from morava_api.v1.jobs_pb2 import Job
from morava_services.runtime.blobs import Blobs, MissingBlob
from morava_services.runtime.broker import Broker
from morava_services.runtime.frames import HEADER, Kind
from morava_services.runtime.processes import ONE_THREAD, ending
from morava_services.runtime.progress import publish_progress
from morava_services.runtime.settings import Settings

_ENTRY = "import sys; from morava_services.runtime.handlers import main; main(*sys.argv[1:])"


class Fault(Exception):
    """The work went wrong in a way that another attempt might not."""


class Sandbox:
    """One call at a time to the HANDLERS of `module`."""

    def __init__(self, module: str, broker: Broker, settings: Settings) -> None:
        self._module, self._broker, self._blobs, self._settings = module, broker, Blobs(broker), settings
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()

    async def start(self) -> None:
        await self.stop()
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        # The sandbox decodes strangers' files, and needs none of the service's credentials.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("MORAVA_")}
        with theirs:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-c", _ENTRY, self._module, str(theirs.fileno())),
                str(self._settings.work_memory_mib),
                pass_fds=[theirs.fileno()],
                env=ONE_THREAD | environment,
                stdout=sys.stderr,
                start_new_session=True,
            )
        await self._receive()

    async def stop(self) -> None:
        if (process := self._process) is not None:
            self._process = None
            self._socket.close()
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def call(self, job: Job) -> bytes:
        """The response to the first step of the job's route. Raises Refused, Fault or MissingBlob."""
        async with self._turn:
            try:
                if self._process is None or self._process.returncode is not None:
                    await self.start()
                kind, data = await self._converse(job)
            except TimeoutError:
                await self.stop()
                raise Fault(f"the work passed its time limit of {self._settings.work_seconds:g} s") from None
            except ConnectionError:
                assert self._process is not None
                raise Fault(f"the worker crashed: {ending(await self._process.wait())}") from None
            except MissingBlob:
                raise
            except BaseException:
                await self.stop()
                raise
        if kind is Kind.DONE:
            return bytes(data)
        raise (Refused if kind is Kind.REFUSED else Fault)(data.decode(errors="replace"))

    async def _converse(self, job: Job) -> tuple[Kind, bytearray]:
        await self._send(Kind.CALL, job.SerializeToString())
        seconds_left = self._settings.work_seconds  # Waiting for the broker is not the work's doing.
        missing: MissingBlob | None = None
        while True:
            started = time.monotonic()
            async with asyncio.timeout(seconds_left):
                kind, data = await self._receive()
            seconds_left -= time.monotonic() - started
            if kind is Kind.GET:
                try:
                    blob = await self._blobs.get(BlobRef.FromString(bytes(data)))
                except MissingBlob as error:
                    # The handler ends on the wrong checksum, which spares starting a new process.
                    blob, missing = b"", error
                await self._send(Kind.DATA, blob)
            elif kind is Kind.PUT:
                await self._blobs.put(BlobRef.FromString(bytes(data)), bytes((await self._receive())[1]))
            elif kind is Kind.PROGRESS:
                await publish_progress(self._broker, job.ticket, bytes(data))
            elif missing:
                raise missing
            else:
                return kind, data

    async def _send(self, kind: Kind, data: bytes) -> None:
        for part in (HEADER.pack(kind, len(data)), data):
            await asyncio.get_running_loop().sock_sendall(self._socket, part)

    async def _receive(self) -> tuple[Kind, bytearray]:
        kind, size = HEADER.unpack(await self._read(HEADER.size))
        return Kind(kind), await self._read(size)

    async def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            received = await asyncio.get_running_loop().sock_recv_into(self._socket, rest)
            if not received:
                raise ConnectionResetError("the sandbox process ended")
            rest = rest[received:]
        return data
