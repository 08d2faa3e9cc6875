"""Time the service on loopback, in a process of its own. Memory is read from /proc, so this needs Linux."""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection, HTTPException
from itertools import cycle, islice
from pathlib import Path
from time import perf_counter, sleep
from typing import Any

import numpy as np

from icdseq.corpora.formats import write_table

SINGLE_LINES, CLIENTS, BATCH_LINES, PAGES = 1000, 16, 100_000, 50
_LONGEST_BATCH = 300  # seconds
_KEYSTROKE = 0.02  # seconds between requests, which is faster than anyone types
_HEADERS = {"Content-Type": "application/json", "Authorization": "Bearer benchmark"}
_SERVE = """
import sys
from pathlib import Path
from icdseq.coder import Coder
from icdseq.service.server import serve
serve(Coder.load(sys.argv[2] or None), port=0, database=Path(sys.argv[1]), token="benchmark")
"""


class Client(HTTPConnection):
    """The standard library's client, which takes least from the cores that it shares with the server."""

    def call(self, method: str, path: str, body: bytes | dict[str, Any] | None = None) -> Any:
        content = json.dumps(body).encode() if isinstance(body, dict) else body
        self.request(method, f"/api/{path}", content, _HEADERS)
        response = self.getresponse()
        answer = response.read()
        if response.status >= 400:
            raise HTTPException(f"{method} {path} gave {response.status}")
        return json.loads(answer)

    def timed(self, method: str, path: str, body: dict[str, Any] | None = None) -> float:
        start = perf_counter()
        self.call(method, path, body)
        return 1000 * (perf_counter() - start)


Connect = Callable[[], "closing[Client]"]


def time_requests(model: Path, texts: Sequence[str]) -> float:
    """The seconds that a warm server takes to code the texts, in requests as large as it allows."""
    bodies = [{"lines": texts[start : start + 10_000]} for start in range(0, len(texts), 10_000)]
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server(model, Path(folder)) as (_, connect),
        connect() as client,
    ):
        client.call("POST", "code", {"lines": texts[:1]})
        return sum(client.timed("POST", "code", body) for body in bodies) / 1000


def measure(model: Path | None, texts: Sequence[str], seconds: float = 60) -> dict[str, float]:
    """Each name ends in its unit, unless it is a count."""
    with tempfile.TemporaryDirectory() as folder, running_server(model, Path(folder)) as (pid, connect):
        with connect() as client:
            times = [client.timed("POST", "code", {"lines": [text]}) for text in islice(cycle(texts), SINGLE_LINES)]
        _load(connect, texts, min(seconds / 6, 5))  # Threads and caches are made on first use.
        before = _memory(pid)
        counts = _load(connect, texts, seconds)
        figures = {
            **_spread("line", times),
            "load_requests": counts["answered"] + counts["errors"],
            "load_errors": counts["errors"],
            "load_requests_per_s": counts["answered"] / seconds,
            "memory_start_mb": before,
            "memory_end_mb": _memory(pid),
        }
        with connect() as client:
            return figures | _batch(client, texts, Path(folder))


@contextmanager
def running_server(model: Path | None, folder: Path) -> Iterator[tuple[int, Connect]]:
    log = folder / "log"
    command = [sys.executable, "-c", _SERVE, str(folder / "review.sqlite"), str(model or "")]
    with log.open("wb") as output, subprocess.Popen(command, stderr=output) as server:
        try:
            deadline = perf_counter() + 60
            while not (address := re.search(r"Serving on http://(\S+) ", log.read_text())):
                if server.poll() is not None or perf_counter() > deadline:
                    raise RuntimeError(f"the service did not start:\n{log.read_text()}")
                sleep(0.05)
            yield server.pid, lambda: closing(Client(address[1], timeout=30))
        finally:
            server.kill()


def _load(connect: Connect, texts: Sequence[str], seconds: float) -> Counter[str]:
    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(partial(_keep_asking, connect, texts, perf_counter() + seconds), range(CLIENTS)), Counter())


def _keep_asking(connect: Connect, texts: Sequence[str], deadline: float, index: int) -> Counter[str]:
    """An answer to another client's line counts as an error."""
    counts: Counter[str] = Counter()
    with connect() as client:
        while perf_counter() < deadline:
            text, index = texts[index % len(texts)], index + CLIENTS
            try:
                is_right = client.call("POST", "code", {"lines": [text]})["lines"][0]["text"] == text
            except OSError, HTTPException:
                is_right = False
                client.close()  # The next call connects again.
            counts["answered" if is_right else "errors"] += 1
    return counts


def _batch(client: Client, texts: Sequence[str], folder: Path) -> dict[str, float]:
    rows = ((index // 4, index % 4 + 1, texts[index % len(texts)]) for index in range(BATCH_LINES))
    write_table(folder / "batch.tsv", ["certificate", "line", "text"], rows)
    start, typed, typing = perf_counter(), cycle(texts), []
    path = f"batches/{client.call('POST', 'batches?name=batch.tsv', (folder / 'batch.tsv').read_bytes())['id']}"
    batch = client.call("POST", f"{path}/start", {})
    while batch["state"] != "ready":
        if batch["state"] == "failed" or perf_counter() > start + _LONGEST_BATCH:
            raise RuntimeError(f"the batch was not coded: {batch['error'] or 'it took too long'}")
        for _ in range(5):
            certificate = {"part1": [*islice(typed, 3), "", ""], "part2": next(typed)}  # as the page sends it
            typing.append(client.timed("POST", "code", {"certificates": [certificate]}))
            sleep(_KEYSTROKE)
        batch = client.call("GET", path)
    coding = perf_counter() - start
    pages = [
        client.timed("GET", f"{path}/lines?view={view}&offset={batch[count] * page // PAGES}")
        for view, count in (("pending", "pending"), ("all", "lines"))
        for page in range(PAGES)
    ]
    return {
        "batch_lines": batch["lines"],
        "batch_coding_s": coding,
        **_spread("typing", typing),
        **_spread("page", pages),
    }


def _spread(name: str, times: list[float]) -> dict[str, float]:
    return {f"{name}_median_ms": float(np.median(times)), f"{name}_p95_ms": float(np.percentile(times, 95))}


def _memory(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0]) * 1024 / 1e6
