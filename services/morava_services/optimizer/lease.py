"""One optimizer at a time holds the runs. The lease names it, and lasts for as long as it answers."""

import asyncio
import secrets

from nats.aio.msg import Msg
from nats.errors import NoRespondersError
from nats.js.api import Header

from morava_services.optimizer.archive import LEASE, RUNS, Archive
from morava_services.runtime.broker import OUTAGES, Broker

_HOLDER = "morava.optimizer"


class Lease:
    def __init__(self, broker: Broker, archive: Archive) -> None:
        self._broker, self._archive = broker, archive
        self._name = secrets.token_hex(8)

    async def listen(self) -> None:
        async def answer(message: Msg) -> None:
            await message.respond(b"")

        await self._broker.client.subscribe(f"{_HOLDER}.{self._name}", cb=answer)

    async def acquire(self) -> bool:
        holder, revision = await self._read()
        if holder == self._name:
            return True
        if holder and await self._answers(holder):
            return False
        unchanged = {Header.EXPECTED_LAST_SUBJECT_SEQUENCE.value: str(revision)}
        try:
            await self._broker.jetstream.publish(LEASE, self._name.encode(), headers=unchanged)
        except OUTAGES:
            return False
        return True

    async def lost(self) -> None:
        """Returns once another holds it."""
        while (await self._read())[0] == self._name:
            await asyncio.sleep(1)

    async def _read(self) -> tuple[str, int]:
        found = await self._archive.last(RUNS, LEASE)
        return ((found.data or b"").decode(), found.seq or 0) if found else ("", 0)

    async def _answers(self, holder: str) -> bool:
        """The broker knows at once of a holder whose connection has closed."""
        try:
            await self._broker.client.request(f"{_HOLDER}.{holder}", timeout=self._broker.settings.ack_seconds)
        except NoRespondersError, TimeoutError:
            return False
        return True
