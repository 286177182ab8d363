"""The sandbox process: it calls a module's handlers, `method(request, files) -> response`, under a memory limit."""

import hashlib
import importlib
import resource
import socket
import sys
from collections.abc import Iterator, Sequence
from typing import get_type_hints

from google.protobuf.message import DecodeError

from morava.errors import Refused
from morava_api.v1.blobs_pb2 import BlobRef
from morava_api.v1.jobs_pb2 import Job
from morava_api.v1.progress_pb2 import WatchProgressResponse
from morava_services.runtime.files import Files, Handler
from morava_services.runtime.frames import HEADER, Kind
from morava_services.runtime.logs import describe
from morava_services.runtime.processes import die_with_parent


class _Line:
    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._reader = self._socket.makefile("rb")

    def send(self, kind: Kind, data: bytes = b"") -> None:
        self._socket.sendall(HEADER.pack(kind, len(data)))
        self._socket.sendall(data)

    def receive(self) -> bytes:
        header = self._reader.read(HEADER.size)
        if len(header) < HEADER.size:
            sys.exit()
        return self._reader.read(HEADER.unpack(header)[1])


class _Files:
    def __init__(self, line: _Line, scope: str) -> None:
        self._line, self._scope = line, scope

    def get(self, ref: BlobRef) -> bytes:
        self._line.send(Kind.GET, ref.SerializeToString())
        data = self._line.receive()
        if hashlib.sha256(data).hexdigest() != ref.sha256:
            raise OSError("a blob does not match its checksum")
        return data

    def put(self, data: bytes) -> BlobRef:
        ref = BlobRef(scope=self._scope, sha256=hashlib.sha256(data).hexdigest(), size=len(data))
        self._line.send(Kind.PUT, ref.SerializeToString())
        self._line.send(Kind.DATA, data)
        return ref

    def progress[T](self, items: Sequence[T], label: str, /) -> Iterator[T]:
        for done in range(len(items) + 1):
            self._line.send(
                Kind.PROGRESS, WatchProgressResponse(label=label, done=done, total=len(items)).SerializeToString()
            )
            yield from items[done : done + 1]


def _call(handlers: dict[str, Handler], job: Job, files: Files) -> tuple[Kind, bytes]:
    try:
        if (handler := handlers.get(job.route[0].method)) is None:
            raise Refused(f"there is no such method; this service has {', '.join(handlers)}")
        request = get_type_hints(handler)["request"].FromString(job.payload)
        return Kind.DONE, handler(request, files).SerializeToString()
    except (Refused, DecodeError) as error:
        return Kind.REFUSED, str(error).encode()[:2000]
    except MemoryError:
        return Kind.FAULT, b"the work passed its memory limit"
    except Exception as error:
        return Kind.FAULT, describe(error).encode()


def main(module: str, descriptor: str, memory_mib: str) -> None:
    die_with_parent()
    line = _Line(int(descriptor))
    handlers = importlib.import_module(module).HANDLERS
    resource.setrlimit(resource.RLIMIT_DATA, (int(memory_mib) << 20,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold the patient's image.
    line.send(Kind.READY)
    while True:
        job = Job.FromString(line.receive())
        line.send(*_call(handlers, job, _Files(line, job.id)))
