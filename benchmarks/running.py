"""Run and time commands, and keep trained models between sections."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

WORK = Path("build/bench")
FAIRSEQ = Path(".fairseq/bin")
ICDSEQ = Path(sys.executable).with_name("icdseq")

# A child's peak memory starts from its parent's, so a small process stands in between.
_LAUNCHER = """import os, sys
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(status, usage.ru_maxrss, file=sys.stderr)"""

Table = list[Sequence[object]]
"""A header, then rows."""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run(*command: object) -> Cost:
    """The whole process's time and peak memory."""
    with tempfile.TemporaryFile() as sink:
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-Sc", _LAUNCHER, *map(str, command)],
            stdout=sink,
            stderr=subprocess.PIPE,
            text=True,
            check=True,
        )
    *_, status, kilobytes = done.stderr.split()
    if int(status):
        raise RuntimeError(done.stderr)
    return Cost(time.perf_counter() - start, int(kilobytes) / 1024)


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The best of several runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def trained(name: str, *arguments: object) -> tuple[Path, Cost]:
    """A model from `icdseq train`, which is kept until build/bench is removed."""
    model, record = WORK / "models" / name, WORK / "models" / f"{name}.json"
    if not record.exists():
        cost = run(ICDSEQ, "train", "--lang", "es", "--overwrite", "--out", model, *arguments)
        record.write_text(json.dumps(cost))
    return model, Cost(*json.loads(record.read_text()))
