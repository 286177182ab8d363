"""Attempts at a job, written down before the work starts, so that a crash counts too."""

import json
from dataclasses import asdict, dataclass

from nats.js.api import StreamConfig
from nats.js.errors import NotFoundError

from morava_services.runtime.blobs import token
from morava_services.runtime.broker import Broker

MAX_ATTEMPTS = 3

_STREAM = StreamConfig(
    name="MORAVA_ATTEMPTS",
    subjects=["morava.attempts.>"],
    max_msgs_per_subject=1,
    max_age=0,
    duplicate_window=1,
    allow_direct=True,
)


@dataclass(frozen=True)
class Tally:
    """`fault` is how the last attempt ended; until a worker says otherwise, it died."""

    count: int = 0
    fault: str = "the worker died"
    lacked_blob: bool = False


class Attempts:
    """A `message` names one message of the job, such as its queue and sequence number."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    async def declare(self) -> None:
        """Before any work: a cluster that loses a node as it creates a stream can leave it without a leader."""
        await self._broker.persist(lambda: self._broker.declare(_STREAM))

    async def read(self, job_id: str, message: str) -> Tally:
        async def read() -> Tally:
            await self._broker.declare(_STREAM)
            try:
                found = await self._broker.jetstream.get_msg(
                    str(_STREAM.name), subject=_subject(job_id, message), direct=True
                )
            except NotFoundError:
                return Tally()
            return Tally(**json.loads(found.data or b"{}"))

        return await self._broker.persist(read)

    async def write(self, job_id: str, message: str, tally: Tally) -> None:
        async def write() -> None:
            await self._broker.declare(_STREAM)
            await self._broker.jetstream.publish(_subject(job_id, message), json.dumps(asdict(tally)).encode())

        await self._broker.persist(write)

    async def forget(self, job_id: str, message: str = "*") -> None:
        async def purge() -> None:
            await self._broker.declare(_STREAM)
            await self._broker.jetstream.purge_stream(str(_STREAM.name), subject=_subject(job_id, message))

        await self._broker.persist(purge)


def _subject(job_id: str, message: str) -> str:
    return f"morava.attempts.{token(job_id)}.{message}"
