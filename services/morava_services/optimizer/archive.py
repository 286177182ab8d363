"""Runs in JetStream: a record of each, and a journal of its workers' reports."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import partial

from nats.js.api import AckPolicy, ConsumerConfig, DeliverPolicy, RawStreamMsg, StreamConfig
from nats.js.errors import NotFoundError

from morava.errors import check_format
from morava_api.v1.optimizer_pb2 import Run
from morava_services.fleet.subjects import JOURNAL
from morava_services.runtime.broker import OUTAGES, Broker

FORMAT = 1
RUNS, JOURNALS = "MORAVA_RUNS", "MORAVA_JOURNALS"
LEASE, _RECORD = "morava.runs.lease", "morava.runs.record"

_QUIET_SECONDS = 5
_AT_ONCE = 32
_FULL = 0.9


class Archive:
    def __init__(self, broker: Broker) -> None:
        self._broker, self._jetstream = broker, broker.jetstream
        self._limit = broker.settings.blob_limit_mib * 2**20

    async def declare(self) -> None:
        # A record's few versions are all kept: told to keep one, a 2.9 broker can drop the newest after a crash.
        await self._broker.declare(
            StreamConfig(name=RUNS, subjects=["morava.runs.>"], max_msgs_per_subject=-1, max_age=0, duplicate_window=1)
        )
        await self._broker.declare(
            StreamConfig(name=JOURNALS, subjects=[f"{JOURNAL}.*"], max_bytes=self._limit, max_age=0, duplicate_window=1)
        )

    async def records(self) -> list[Run]:
        """Oldest first."""
        runs = []
        for subject in await self._subjects(RUNS, _RECORD):
            if found := await self.last(RUNS, subject):
                runs.append(run := Run.FromString(found.data or b""))
                check_format(f"the run {run.id}", run.format, FORMAT)
        return sorted(runs, key=lambda run: run.started_seconds)

    async def save(self, run: Run) -> None:
        await self._broker.persist(lambda: self._jetstream.publish(f"{_RECORD}.{run.id}", run.SerializeToString()))

    async def delete(self, run_id: str) -> None:
        """The record goes first; a journal without one is deleted at the next start."""
        for stream, prefix in ((RUNS, _RECORD), (JOURNALS, JOURNAL)):
            await self._broker.persist(partial(self._jetstream.purge_stream, stream, subject=f"{prefix}.{run_id}"))

    async def journals(self) -> set[str]:
        """The ids of the runs that have one."""
        return {subject.rpartition(".")[2] for subject in await self._subjects(JOURNALS, JOURNAL)}

    async def is_nearly_full(self) -> bool:
        info = await self._broker.persist(partial(self._jetstream.stream_info, JOURNALS))
        return info.state.bytes > _FULL * self._limit

    async def journal_end(self, run_id: str) -> int:
        found = await self.last(JOURNALS, f"{JOURNAL}.{run_id}")
        return int(found.seq or 0) if found else 0

    async def last(self, stream: str, subject: str) -> RawStreamMsg | None:
        async def last() -> RawStreamMsg | None:
            await self.declare()
            try:
                return await self._jetstream.get_last_msg(stream, subject)
            except NotFoundError:
                return None

        return await self._broker.persist(last)

    async def follow(self, run_id: str) -> AsyncGenerator[tuple[int, bytes]]:
        """Every entry of a run's journal with its sequence number, in order and without end."""
        sequence = 0
        while True:
            # After any trouble or long silence, a new consumer goes on from the last entry.
            async with aclosing(self._read(run_id, sequence + 1)) as entries:
                async for sequence, data in entries:
                    yield sequence, data

    async def _read(self, run_id: str, first: int) -> AsyncGenerator[tuple[int, bytes]]:
        config = ConsumerConfig(
            filter_subject=f"{JOURNAL}.{run_id}",
            deliver_policy=DeliverPolicy.BY_START_SEQUENCE,
            opt_start_seq=first,
            ack_policy=AckPolicy.NONE,
            inactive_threshold=_QUIET_SECONDS,
            mem_storage=True,
            num_replicas=1,
        )
        consumer = await self._broker.persist(partial(self._jetstream.add_consumer, JOURNALS, config))
        subscription = await self._jetstream.pull_subscribe_bind(consumer.name, JOURNALS)
        delivered, pending = 0, consumer.num_pending or 0
        try:
            with suppress(*OUTAGES):
                while True:
                    for message in await subscription.fetch(min(max(pending, 1), _AT_ONCE), timeout=_QUIET_SECONDS):
                        metadata, delivered = message.metadata, delivered + 1
                        if metadata.sequence.consumer != delivered:
                            return
                        pending = metadata.num_pending
                        yield metadata.sequence.stream, message.data
        finally:
            with suppress(*OUTAGES):
                await subscription.unsubscribe()

    async def _subjects(self, stream: str, prefix: str) -> list[str]:
        info = await self._broker.persist(partial(self._jetstream.stream_info, stream, f"{prefix}.*"))
        return list(info.state.subjects or {})
