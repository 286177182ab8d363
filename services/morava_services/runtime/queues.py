"""Work queues. A full one refuses new messages; none ever expires a message."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

from nats.aio.msg import Msg
from nats.js.api import AckPolicy, ConsumerConfig, RetentionPolicy, StreamConfig

from morava_services.runtime.blobs import token
from morava_services.runtime.broker import OUTAGES, Broker

CONSUMER = "workers"
_POLL_SECONDS = 0.5


class Queue:
    """One stream and one durable consumer, which all replicas of its reader share."""

    def __init__(self, broker: Broker, name: str) -> None:
        self._broker = broker
        self.name = token(name)
        self.stream = f"MORAVA_QUEUE_{name.upper()}"
        self.subject = f"morava.queue.{name}"

    async def declare(self) -> None:
        settings = self._broker.settings
        await self._broker.declare(
            StreamConfig(
                name=self.stream,
                subjects=[self.subject],
                retention=RetentionPolicy.WORK_QUEUE,
                max_msgs=settings.queue_limit,
                max_age=0,
                duplicate_window=1,
            ),
            # Deliveries are unlimited: JetStream would drop a message silently, so workers count attempts.
            ConsumerConfig(
                durable_name=CONSUMER,
                ack_policy=AckPolicy.EXPLICIT,
                ack_wait=settings.ack_seconds,
                max_deliver=-1,
                max_ack_pending=-1,
            ),
        )

    async def backlog(self) -> int:
        """Messages that wait or are in hand. In a cluster the stream's leader answers; a follower might say none."""
        await self.declare()
        return (await self._broker.jetstream.stream_info(self.stream)).state.messages

    async def purge(self) -> None:
        async def purge() -> None:
            await self.declare()
            # Without a subject the broker swaps the stream's folder, and a crash meanwhile loses its numbering.
            await self._broker.jetstream.purge_stream(self.stream, subject=self.subject)

        await self._broker.persist(purge)

    async def offer(self, data: bytes) -> int:
        """The message's sequence number. Raises one of OUTAGES if the queue is full or the broker away."""
        await self.declare()
        return (await self._broker.jetstream.publish(self.subject, data)).seq

    async def send(self, data: bytes) -> int:
        """Waits for room, and for the broker."""
        return await self._broker.persist(lambda: self.offer(data))

    async def consume(self, handle: Callable[[Msg], Awaitable[float | None]], stopping: asyncio.Event) -> None:
        """Handle one message at a time until `stopping`. `handle` gives None, or seconds until a retry."""
        subscription = await self._broker.jetstream.pull_subscribe_bind(CONSUMER, self.stream)

        async def fetch() -> list[Msg]:
            if stopping.is_set():
                return []
            await self.declare()
            try:
                return await subscription.fetch(1, timeout=_POLL_SECONDS)
            except TimeoutError:
                return []

        while not stopping.is_set():
            for message in await self._broker.persist(fetch):
                async with self._held(message):
                    retry_seconds = await handle(message)
                # An answer that is lost only means one more delivery.
                with contextlib.suppress(*OUTAGES):
                    await (message.ack() if retry_seconds is None else message.nak(retry_seconds))

    @contextlib.asynccontextmanager
    async def _held(self, message: Msg) -> AsyncIterator[None]:
        """Keep a message from other replicas, and hand it back at once if the work is cut short."""

        async def report_progress() -> None:
            while True:
                await asyncio.sleep(self._broker.settings.ack_seconds / 3)
                with contextlib.suppress(*OUTAGES):
                    await message.in_progress()

        reporting = asyncio.create_task(report_progress())
        try:
            yield
        except asyncio.CancelledError:
            with contextlib.suppress(*OUTAGES):
                await message.nak()
            raise
        finally:
            reporting.cancel()
