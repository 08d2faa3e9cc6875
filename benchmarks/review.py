"""Time what a coder waits for in a batch of 100,000 certificates. It needs no data, but Linux's /proc."""

import os
import random
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from time import sleep
from typing import Any
from urllib.parse import quote

import numpy as np

from benchmarks.running import Table
from benchmarks.service import Client, running_server
from icdseq.corpora.formats import write_table
from icdseq.corpora.terminologies import lexicon

CERTIFICATES, REQUESTS = 100_000, 30
_REPEATS = 20  # Neighbours that are equal are coded once, which shortens the run and changes nothing that is timed.

type Request = tuple[str, str, dict[str, Any] | None]


def review(_: Path) -> Table:
    terms = [term for term in lexicon.terms("fr") if term.codes and term.codes[0] in lexicon.magnitudes()]
    texts, rng = [term.text for term in terms], random.Random(0)
    with tempfile.TemporaryDirectory() as name, running_server(None, Path(name)) as (pid, connect), connect() as client:
        path = _coded(client, Path(name, "batch.tsv"), _rows(texts, rng))

        def finding(query: str) -> Request:
            return "GET", f"{path}/certificates?q={quote(query)}", None

        def editing(call: str, **more: object) -> Request:
            certificate = client.call("GET", f"{path}/certificates/{rng.randrange(CERTIFICATES)}")
            lines = [{"position": certificate["lines"][-1]["position"], "codes": rng.choice(terms).codes}]
            if more:
                more["revision"] = certificate["revision"]
            return "POST", f"{path}/certificates/{certificate['number']}/{call}", {"lines": lines, **more}

        requests: dict[str, Callable[[], Request]] = {
            "Find by words": lambda: finding(rng.choice(texts)),
            "Find by one letter": lambda: finding(rng.choice("acdip")),
            "Find by code": lambda: finding((rng.choice(terms).codes or ())[0]),
            "Find by id": lambda: finding(f"{rng.randrange(CERTIFICATES):06}"),
            "Search for a code": lambda: ("GET", f"codes?lang=fr&q={quote(rng.choice(texts))}", None),
            "A page of the queue": lambda: ("GET", f"{path}/certificates?offset={rng.randrange(10_000)}", None),
            "Select again after an edit": lambda: editing("reading"),
            "Accept a certificate": lambda: editing("decisions", coder="A", despite_warnings=True),
            "The table by cause": lambda: ("GET", f"{path}/table", None),
        }
        rows = [[work, *_timed(client, pid, [make() for _ in range(REQUESTS + 1)])] for work, make in requests.items()]
    return [["Request", "Median", "95th percentile", "The service's CPU time"], *rows]


def _rows(texts: list[str], rng: random.Random) -> Iterator[list[object]]:
    """Two to four lines of the lexicon's French wordings."""
    for first in range(0, CERTIFICATES, _REPEATS):
        lines = [*rng.choices(texts, k=rng.choice((2, 3, 4))), "", ""][:4]
        person = rng.choice((1, 2)), rng.randrange(40, 100)
        yield from ([f"{number:06}", *person, *lines] for number in range(first, first + _REPEATS))


def _coded(client: Client, file: Path, rows: Iterator[list[object]]) -> str:
    write_table(file, ["certificate", "sex", "age", "Ia", "Ib", "Ic", "II"], rows)
    path = f"batches/{client.call('POST', 'batches?name=batch.tsv', file.read_bytes())['id']}"
    client.call("POST", f"{path}/start", {"lang": "fr"})
    while (batch := client.call("GET", path))["state"] != "ready":
        if batch["error"]:
            raise RuntimeError(f"the batch was not coded: {batch['error']}")
        sleep(1)
    return path


def _timed(client: Client, pid: int, requests: list[Request]) -> list[str]:
    """The first request only warms the caches."""
    client.call(*requests[0])
    before = _cpu_seconds(pid)
    times = [client.timed(*request) for request in requests[1:]]
    cpu = 1000 * (_cpu_seconds(pid) - before) / len(times)
    return [f"{figure:.0f} ms" for figure in (np.median(times), np.percentile(times, 95), cpu)]


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
