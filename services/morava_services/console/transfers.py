"""Bulk data in and out: uploads, downloads, and the lines of a long call."""

import asyncio
import contextlib
import csv
import io
import json
import threading
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import Response, StreamingResponse
from starlette.requests import ClientDisconnect

from morava.spreadsheets import inert
from morava_services.console.messages import plain
from morava_services.console.peers import Peer

TAKES_FILE = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}
GIVES_LINES: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "Lines of JSON: any number with `progress`, then one with `result`, or `status` and `detail`.",
        "content": {"application/x-ndjson": {}},
    }
}

_SILENCE_SECONDS = 30
_HEARTBEAT_SECONDS = 5
_uploads = asyncio.Semaphore(2)
_long_calls = asyncio.Semaphore(64)


async def pass_on[T](request: Request, send: Callable[[bytes], T]) -> T:
    """An upload is held in memory, so only two are read at a time, and one that stalls is dropped."""
    async with _uploads:
        received, parts = io.BytesIO(), request.stream()
        try:
            while part := await asyncio.wait_for(anext(parts), _SILENCE_SECONDS):
                received.write(part)
        except TimeoutError, ClientDisconnect:
            raise HTTPException(HTTPStatus.REQUEST_TIMEOUT, "the upload broke off") from None
        return await run_in_threadpool(send, received.getvalue())


def saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def sheet(name: str, rows: Iterable[Sequence[object]]) -> Response:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerows([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return Response(text.getvalue().encode("utf-8-sig"), headers=saved_as(name), media_type="text/csv")


def with_progress(peer: Peer, method: str, fields: Mapping[str, Any], result: Callable[[Any], Any] = plain) -> Response:
    """A long call, which stops when the browser goes away. A line every few seconds keeps proxies from giving up."""
    request = peer.request(method, **fields)

    async def lines() -> AsyncIterator[str]:
        loop, said = asyncio.get_running_loop(), asyncio.Queue[dict[str, Any]]()

        def say(**line: Any) -> None:
            loop.call_soon_threadsafe(said.put_nowait, line)

        def run(own: Peer) -> None:
            last: dict[str, Any] = {"status": HTTPStatus.INTERNAL_SERVER_ERROR, "detail": "the console failed"}
            try:
                # A channel that was closed between two calls raises ValueError.
                with contextlib.suppress(ValueError):
                    last = {"result": result(own.call(method, request, watcher=lambda *step: say(progress=step)))}
            except HTTPException as error:
                last = {"status": error.status_code, "detail": error.detail}
            finally:
                say(**last)

        async with _long_calls:
            with contextlib.closing(peer.apart()) as own:
                threading.Thread(target=run, args=[own], daemon=True).start()
                line: dict[str, Any] = {"progress": None}
                while "progress" in line:
                    yield json.dumps(line) + "\n"
                    with contextlib.suppress(TimeoutError):
                        line = await asyncio.wait_for(said.get(), _HEARTBEAT_SECONDS)
                yield json.dumps(line) + "\n"

    return StreamingResponse(lines(), headers={"X-Accel-Buffering": "no"}, media_type="application/x-ndjson")
