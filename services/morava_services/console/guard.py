"""What every request passes first: the checks of its host, origin and size, and the headers of its answer."""

import logging
from collections.abc import Collection
from http import HTTPStatus

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from morava_services.console.settings import host_name
from morava_services.runtime.chunks import MAX_BLOB_BYTES
from morava_services.runtime.settings import is_loopback

MAX_JSON_BYTES = 2**20
UPLOAD_PATHS = ("/api/uploads", "/api/files")

# plotly styles its figures inline, and saves them through data and blob addresses.
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; object-src 'none';"
    " base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


class Guard:
    def __init__(self, app: ASGIApp, hosts: Collection[str]) -> None:
        self._app, self._hosts = app, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, is_api = Headers(scope=scope), scope["path"].startswith("/api/")
        limit, received = MAX_BLOB_BYTES if scope["path"] in UPLOAD_PATHS else MAX_JSON_BYTES, 0
        too_large = HTTPException(413, f"too large: the limit is {limit >> 20} MiB")

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        async def stamped(message: Message) -> None:
            if message["type"] == "http.response.start":
                answer = MutableHeaders(scope=message)
                for name, value in (_HEADERS | {"Cache-Control": "no-store" if is_api else "no-cache"}).items():
                    answer.setdefault(name, value)
            await send(message)

        refusal = too_large if int(headers.get("content-length", 0)) > limit else None
        if refusal := self._stranger(headers, is_api) or refusal:
            await JSONResponse({"detail": refusal.detail}, refusal.status_code)(scope, receive, stamped)
            return
        try:
            await self._app(scope, limited, stamped)
        except Exception:
            log.exception("a request went wrong")
            raise

    def _stranger(self, headers: Headers, is_api: bool) -> HTTPException | None:
        """A page elsewhere may link to ours, but not call the API, nor reach it through a name of its own."""
        host = headers.get("host", "").lower()
        if not is_loopback(name := host_name(host)) and name not in self._hosts:
            return HTTPException(HTTPStatus.MISDIRECTED_REQUEST, "this host name is not in MORAVA_CONSOLE_HOSTS")
        own_site = headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        own_origin = headers.get("origin") in (None, f"http://{host}", f"https://{host}")
        if is_api and not (own_site and own_origin):
            return HTTPException(HTTPStatus.FORBIDDEN, "a request from another site is refused")
        return None
