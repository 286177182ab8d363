"""The connection to NATS JetStream, and the streams on it."""

import asyncio
import logging
import re
import ssl
from collections.abc import Awaitable, Callable
from dataclasses import replace

from nats.aio.client import Client
from nats.errors import Error as NatsError
from nats.js.api import ConsumerConfig, DiscardPolicy, StorageType, StreamConfig
from nats.js.errors import NotFoundError

from morava.errors import Refused, check_format
from morava_services.runtime.metrics import BROKER_CONNECTED
from morava_services.runtime.settings import Settings

FORMAT = 1
OUTAGES = (NatsError, TimeoutError, ConnectionError)

log = logging.getLogger(__name__)


class Broker:
    """Reconnects without end. `epoch` counts connections: a new one may have met an older store."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.settings = settings
        self.client = Client()
        self.jetstream = self.client.jetstream(timeout=5)
        self.epoch = 0
        self._name = name
        self._declared: set[str] = set()
        self._last_problem = ""
        BROKER_CONNECTED.set_function(lambda: self.client.is_connected)

    async def connect(self) -> None:
        """Waits for a broker that is absent; refuses one that cannot be used as it is set up."""
        settings = self.settings
        wants_tls = any(url.startswith("tls://") for url in settings.nats_urls)
        rejected = asyncio.get_running_loop().create_future()

        async def on_error(error: Exception) -> None:
            lasting = isinstance(error, ssl.SSLError) or re.search("authorization|secure", str(error), re.IGNORECASE)
            if lasting and not self.epoch and not rejected.done():
                rejected.set_result(error)
            self._report(error)

        connecting = asyncio.create_task(
            self.client.connect(
                settings.nats_urls,
                name=f"morava-{self._name}",
                user=settings.nats_user,
                password=settings.nats_password.get_secret_value() if settings.nats_password else None,
                token=settings.nats_token.get_secret_value() if settings.nats_token else None,
                tls=ssl.create_default_context(cafile=settings.nats_ca) if wants_tls else None,
                max_reconnect_attempts=-1,
                reconnect_time_wait=0.25,  # type: ignore[arg-type]
                ping_interval=10,
                error_cb=on_error,
                reconnected_cb=self._on_connect,
            )
        )
        try:
            await asyncio.wait([connecting, rejected], return_when=asyncio.FIRST_COMPLETED)
        finally:
            connecting.cancel()
        if rejected.done():
            raise Refused(f"the broker cannot be used: {rejected.result()}; check the MORAVA_NATS_ settings")
        connecting.result()
        await self._on_connect()

    async def persist[T](self, operation: Callable[[], Awaitable[T]]) -> T:
        """Repeat an idempotent operation through outages and full streams, until it succeeds."""
        delay = 0.05
        while True:
            try:
                return await operation()
            except OUTAGES as error:
                self._report(error)
                self._declared.clear()
                await asyncio.sleep(delay)
                delay = min(2 * delay, 1)

    async def declare(self, stream: StreamConfig, consumer: ConsumerConfig | None = None) -> None:
        """Create a stream and its consumer, or bring them to these settings; once for each connection."""
        name = str(stream.name)
        if name in self._declared:
            return
        stream = replace(
            stream,
            description=f"morava format {FORMAT}",
            storage=StorageType.FILE,
            discard=DiscardPolicy.NEW,
            num_replicas=self.settings.nats_replicas,
        )
        try:
            found = (await self.jetstream.stream_info(name)).config
        except NotFoundError:
            await self.jetstream.add_stream(stream)
        else:
            stated = re.fullmatch(r"morava format (\d+)", found.description or "")
            check_format(f"the broker's stream {name}", int(stated[1]) if stated else FORMAT, FORMAT)
            if _differs(found, stream):
                await self.jetstream.update_stream(stream)
        if consumer is not None:
            await self._declare_consumer(name, consumer)
        self._declared.add(name)

    async def _declare_consumer(self, stream: str, consumer: ConsumerConfig) -> None:
        try:
            found = await self.jetstream.consumer_info(stream, str(consumer.durable_name))
        except NotFoundError:
            found = await self.jetstream.add_consumer(stream, consumer)
        # A crash can leave a stream behind its consumer, which would pass over new messages without a word.
        if found.delivered and found.delivered.stream_seq > (await self.jetstream.stream_info(stream)).state.last_seq:
            log.warning("renewing a consumer that is ahead of its stream", extra={"stream": stream})
            await self.jetstream.delete_consumer(stream, found.name)
            await self.jetstream.add_consumer(stream, consumer)
        elif _differs(found.config, consumer):
            await self.jetstream.add_consumer(stream, consumer)

    async def _on_connect(self) -> None:
        self.epoch += 1
        self._declared.clear()
        self._last_problem = ""
        log.info("connected to the broker")

    def _report(self, error: Exception) -> None:
        if (problem := str(error) or type(error).__name__) != self._last_problem:
            self._last_problem = problem
            log.warning("waiting for the broker", extra={"problem": problem})


def _differs(found: object, wanted: object) -> bool:
    return any(getattr(found, key) != value for key, value in vars(wanted).items() if value is not None)
