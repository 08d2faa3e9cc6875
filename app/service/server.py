"""Run the service."""

import os
import re
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs
import uvicorn

from icdseq.corpora.errors import IcdseqError
from icdseq.service.application import create_app
from icdseq.service.guard import is_loopback
from icdseq.service.storage.database import Database

if TYPE_CHECKING:
    from icdseq.coder import Coder
    from icdseq.selector import Selector


def serve(
    coder: Coder,
    *,
    selector: Selector | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    database: Path | None = None,
    token: str | None = None,
    browser: bool = False,
) -> None:
    """Serve the API and the page until interrupted. Port 0 takes any free port; the address goes to standard error.

    A `token` guards every call. With none, one is made for the stored batches, and `browser` opens the page with it.
    """
    if not token and not is_loopback(host):
        raise IcdseqError(f"other machines could reach {host or 'every address'}; set ICDSEQ_TOKEN to serve there")
    if token and not re.fullmatch(r"[!-~]+", token):
        raise IcdseqError("the token travels in a header, so it must be printable ASCII with no spaces")
    path = database or platformdirs.user_data_path("icdseq", appauthor=False) / "review.sqlite"
    with _listen(host, port) as listener, closing(Database(path)) as store:
        key, guarded = (token, "/") if token else (secrets.token_urlsafe(32), "/api/batches")
        app = create_app(coder, store, selector=selector, token=key, guarded=guarded, is_local=is_loopback(host))
        # No access log: an address can hold words that a coder searched for.
        config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=5)
        # While a batch is coded, a request waits this long for the interpreter after each numpy call.
        sys.setswitchinterval(0.0005)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print(f"Serving on {address} (Ctrl-C stops it). Batches are kept in {store.path}", file=sys.stderr, flush=True)
        with nullcontext() if token else _handed_over(key, address, store, browser), suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


@contextmanager
def _handed_over(token: str, address: str, store: Database, browser: bool) -> Iterator[None]:
    """Give a made token to its owner. Other accounts can read a log or a command line, so it goes in neither."""
    link = f"{address}/#token={token}"
    redirect = f'<!doctype html><meta http-equiv="refresh" content="0; url={link}"><a href="{link}">Open icdseq</a>'
    with store.private_file("token", token) as kept, store.private_file("open.html", redirect) as page:
        opener = link if sys.stderr.isatty() else page.as_uri()
        print(f"Open the page with {opener}\nPrograms find the token in {kept}", file=sys.stderr, flush=True)
        # With no display, a text browser would take over the terminal.
        if browser and (sys.platform in ("win32", "darwin") or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}):
            threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise IcdseqError("a port is a number from 0 to 65535")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise IcdseqError(f"cannot listen on {host} port {port}: {str(error.strerror).partition(' (')[0]}") from None
    # asyncio leaves this off on a socket that it did not make, which holds each answer back by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
