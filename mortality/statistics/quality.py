"""How well deaths were certified: causes that tell little, and how much a certificate says."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas

from icdseq.corpora.icd import Codes
from icdseq.mortality.practice import Practice, in_2019, is_valid_underlying
from icdseq.mortality.ranges import group
from icdseq.mortality.statistics.deaths import Deaths
from icdseq.mortality.statistics.lists import TABLES

KINDS = {
    "none": "No underlying cause",
    "ill-defined": "Ill-defined, such as old age or cardiac arrest",
    "invalid": "Not valid as an underlying cause",
    "intermediate": "Immediate or intermediate, such as sepsis",
    "unspecific": "Unspecific, such as cancer of unknown site",
}
"""Why a cause is unsuitable. A cause is of the first kind that fits."""
MOST_CONDITIONS = 8


class Quality(NamedTuple):
    kinds: dict[str, int]
    """The deaths of each kind in KINDS."""
    commonest: list[tuple[str, int]]
    """The unsuitable causes with their deaths, most first."""
    conditions: list[int]
    """How many certificates have 0, 1 … MOST_CONDITIONS or more different codes. Empty if no codes are given."""
    mean_conditions: float


def assess(deaths: Deaths) -> Quality:
    counts = deaths.frame["cause"].value_counts()
    kinds = pandas.Series([unsuitable_kind(str(code)) for code in counts.index], counts.index, dtype=object)
    totals = {kind: int(counts[kinds == kind].sum()) for kind in KINDS} | {
        "none": len(deaths.frame) - int(counts.sum())
    }
    commonest = sorted(((str(code), int(n)) for code, n in counts[kinds != ""].items()), key=lambda x: (-x[1], x[0]))
    if deaths.mentions is None or not deaths.mentions.nnz:
        return Quality(totals, commonest, [], 0.0)
    sizes = np.diff(deaths.mentions.indptr)
    conditions = np.bincount(np.minimum(sizes, MOST_CONDITIONS), minlength=MOST_CONDITIONS + 1)
    return Quality(totals, commonest, conditions.tolist(), float(sizes[sizes > 0].mean()))


def unsuitable_kind(code: str) -> str:
    """One of KINDS, or nothing for a cause that serves statistics."""
    nchs = _nchs_kinds()
    if in_2019(code) in group("ill-defined") or code in nchs["ill-defined"]:
        return "ill-defined"
    if not any(is_valid_underlying(code, practice) for practice in Practice):
        return "invalid"
    return next((kind for kind, codes in nchs.items() if code in codes or in_2019(code) in codes), "")


@cache
def _nchs_kinds() -> dict[str, Codes]:
    rows = (line.split("\t") for line in (TABLES / "unsuitable.tsv").read_text("utf-8").splitlines()[1:])
    return {kind: Codes(codes) for kind, codes in rows}
