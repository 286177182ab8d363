"""Progress, from the replica that works to the one that is watched. None of it is stored."""

import contextlib
from collections.abc import AsyncIterator

from morava_api.v1.progress_pb2 import WatchProgressRequest, WatchProgressResponse
from morava_services.runtime.blobs import token
from morava_services.runtime.broker import OUTAGES, Broker


async def publish_progress(broker: Broker, ticket: str, progress: bytes) -> None:
    if ticket:
        with contextlib.suppress(*OUTAGES):
            await broker.client.publish(_subject(ticket), progress)


async def watch_progress(broker: Broker, request: WatchProgressRequest) -> AsyncIterator[WatchProgressResponse]:
    subscription = await broker.client.subscribe(_subject(request.ticket))
    try:
        yield WatchProgressResponse()
        async for message in subscription.messages:
            yield WatchProgressResponse.FromString(message.data)
    finally:
        with contextlib.suppress(*OUTAGES):
            await subscription.unsubscribe()


def _subject(ticket: str) -> str:
    return f"morava.progress.{token(ticket)}"
