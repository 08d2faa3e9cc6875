"""Split lines by certificate, so that no certificate is on both sides of a test."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from icdseq.corpora.records import Line


class Parts(NamedTuple):
    train: list[Line]
    tune: list[Line]
    test: list[Line]


def certificate_ranks(lines: Sequence[Line], seed: int) -> list[int]:
    """Number the certificates in a random order, and give each line its certificate's number."""
    keys = [(line.lang, line.certificate) if line.certificate else index for index, line in enumerate(lines)]
    distinct = list(dict.fromkeys(keys))
    random.Random(seed).shuffle(distinct)
    rank = {key: number for number, key in enumerate(distinct)}
    return [rank[key] for key in keys]


def split(lines: Sequence[Line], tune: float, test: float = 0.0, seed: int = 0) -> Parts:
    """Set aside those shares of the certificates. Lines keep their order."""
    ranks = certificate_ranks(lines, seed)
    count = max(ranks, default=-1) + 1
    test_end = round(count * test)
    tune_end = test_end + round(count * tune)
    parts = Parts([], [], [])
    for line, rank in zip(lines, ranks, strict=True):
        (parts.test if rank < test_end else parts.tune if rank < tune_end else parts.train).append(line)
    return parts


def hold_out(lines: Sequence[Line], seed: int = 0) -> Parts:
    """Set aside a tenth of the certificates for tuning, or about 5,000 lines if that is fewer."""
    return split(lines, min(0.1, 5000 / max(len(lines), 1)), seed=seed)
