"""What every request passes before it is read: host, origin, token and size."""

import hmac
import ipaddress
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from icdseq.service.errors import INTERNAL, log_fault

LARGEST_UPLOAD = 100_000_000
LARGEST_REQUEST = 10_000_000
_UPLOAD = re.compile(r"/api/batches(/\d+/files)?|/api/tabulate")
_HOST = re.compile(r"(?:\[([0-9a-f:]+)]|([\w.-]+))(?::\d+)?")
_NO_TOKEN = "send the token as Authorization: Bearer; it is ICDSEQ_TOKEN, or in the file that icdseq serve names"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    """Names other than localhost are not looked up: what they point to is in other hands."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, *, token: str | None, guarded: str, is_local: bool) -> None:
        """Paths that start with `guarded` need the token, except for the page's own files."""
        self._app, self._token, self._guarded, self._is_local = app, token, guarded, is_local

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit = LARGEST_UPLOAD if _UPLOAD.fullmatch(scope["path"]) else LARGEST_REQUEST
        received, has_answered = 0, False

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received, limit)
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal has_answered
            if message["type"] == "http.response.start":
                has_answered = True
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            self._check(scope, limit)
            return await self._app(scope, receive_within_limit, send_with_headers)
        except HTTPException as refusal:
            answer = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        except Exception as fault:
            log_fault(fault)
            answer = JSONResponse({"detail": INTERNAL}, 500)
        if not has_answered:
            await answer(scope, receive, send_with_headers)

    def _check(self, scope: Scope, limit: int) -> None:
        headers = Headers(scope=scope)
        host = _HOST.fullmatch(headers.get("host", "").lower())
        # A web site can point its own name at 127.0.0.1. Off loopback, the token is what stops it.
        if self._is_local and not (host and is_loopback(host[1] or host[2])):
            raise HTTPException(400, "this service answers only to localhost and loopback addresses")
        if scope["method"] not in ("GET", "HEAD") and _is_cross_site(headers):
            raise HTTPException(403, "a page of another site may not write to this service")
        is_page = scope["path"] == "/" or scope["path"].startswith("/page/")
        if self._token and scope["path"].startswith(self._guarded) and not is_page:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(), self._token.encode()):
                raise HTTPException(401, _NO_TOKEN, {"WWW-Authenticate": "Bearer"})
        _check_size(int(headers.get("content-length", 0)), limit)


def _is_cross_site(headers: Headers) -> bool:
    """Browsers say where a write comes from, in one header or the other. Other clients send neither."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise HTTPException(413, f"the request is larger than {limit / 1e6:g} MB; split it into parts")
