"""Age bands: reading them, naming them, and the standard populations."""

import math
import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from icdseq.corpora.formats.tables import cells
from icdseq.corpora.text import plain

type Band = tuple[float, float]
"""The lowest age in the band and the lowest above it, in years."""

USUAL_BOUNDS = (0, 1, *range(5, 100, 5))
_TO_85 = USUAL_BOUNDS[:19]
# fmt: off
_WEIGHTS = {
    "esp2013": (5000, 5500, 5500, 5500, 6000, 6000, 6500, 7000, 7000, 7000, 7000, 6500, 6000, 5500, 5000, 4000, 2500,
                1500, 1000),
    "who2000": (17917, 70652, 86870, 85970, 84670, 82171, 79272, 76073, 71475, 65877, 60379, 53681, 45484, 37187,
                29590, 22092, 15195, 9097, 6348),
    "us2000": (3794901, 15191619, 19919840, 20056779, 19819518, 18257225, 17722067, 19511370, 22179956, 22479229,
               19805793, 17224359, 13307234, 10654272, 9409940, 8725574, 7414559, 4900234, 4259173),
}
# fmt: on
STANDARDS = {
    name: dict(zip(range(0, 95, 5) if name == "esp2013" else _TO_85, weights, strict=True))
    for name, weights in _WEIGHTS.items()
}
"""Each standard population's people, by the lower end of their band."""
STANDARD_TITLES = {
    "esp2013": "the European Standard Population of 2013",
    "who2000": "WHO's world standard population of 2000–2025",
    "us2000": "the United States' standard population of 2000",
}

_YEARS = "(?:y|yrs?|years?|ans?|ann[oi]|anos|ev|eves|jahre?)?"
_OVER = "(?:and|or|et|e|y|es)?(?:over|older|above|more|plus|oltre|piu|mas|mais|felett)"
_RANGE = re.compile(r"y?(\d{1,3}) ?(?:[-‐-―−]|to|à|a) ?(\d{1,3})(\D*)")


def read_band(cell: str) -> Band | None:
    """A band that is written with its upper end: `70-74`, `85+`, `85 and over`, `<1`, or Eurostat's `Y_GE85`."""
    cell = cells.normalised(cell).lower()
    if found := _RANGE.fullmatch(cell):
        low, high = int(found[1]), int(found[2]) + 1
        return (low, high) if low < high and re.fullmatch(_YEARS, plain(found[3])) else None
    words = plain(re.sub(r"\+", "plus", re.sub(r">=|≥", "yge", cell.replace("<=", "upto").replace("<", "under"))))
    if found := re.fullmatch(rf"yge(\d+){_YEARS}|(\d+){_YEARS}{_OVER}{_YEARS}", words):
        return int(found[1] or found[2]), math.inf
    found = re.fullmatch(rf"(?:under|lessthan|ylt|moinsde|menodi|menosde)(\d+){_YEARS}", words)
    return (0, int(found[1])) if found else None


def uncut(bounds: Collection[float], bands: Collection[Band]) -> list[float]:
    """The bounds that cut through none of the bands."""
    return sorted(bound for bound in bounds if not any(low < bound < high for low, high in bands))


def band_names(bounds: Sequence[float], end: float = math.inf) -> list[str]:
    return [
        f"{low:g}+" if high == math.inf else f"{low:g}" if high == low + 1 else f"{low:g}–{high - 1:g}"
        for low, high in pairwise([*bounds, end])
    ]
