"""The records that every reader gives and every writer takes."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

MALE, FEMALE = 1, 2
PART_II = 6

Span = tuple[int, int]
"""Start and end in the original text, in characters, as in a slice."""


class Line(NamedTuple):
    """One line of a certificate, or one entry of a dictionary."""

    text: str
    codes: tuple[str, ...] | None = None
    """Dotless, in text order. Empty means "no diagnosis here"; None means "not coded"."""
    certificate: str = ""
    """The certificate's key; empty for a line that stands alone."""
    number: int | None = None
    """1 to 5 in Part I and 6 in Part II, whatever the file's own numbering."""
    lang: str | None = None
    sex: int | None = None
    """MALE or FEMALE."""
    age: float | None = None
    """In years."""
    spans: tuple[tuple[str, int, int], ...] = ()
    """(code, start, end) wherever the corpus says which words carry a code."""
    standard: tuple[str, ...] = ()
    """The coder's standard text for each code, where the corpus has it."""
    row: int = 0
    """Where the line stands in its file, counted from 1, for messages."""


class Alternative(NamedTuple):
    """Another way to code a whole line."""

    codes: tuple[str, ...]
    confidence: float


class CodedLine(NamedTuple):
    """The answer for one line. `evidence` and `confidences` run parallel to `codes`."""

    text: str
    codes: tuple[str, ...]
    evidence: tuple[Span, ...]
    confidences: tuple[float, ...]
    confidence: float
    """The probability that the line's codes are exactly right."""
    alternatives: Sequence[Alternative]
    """The next best codings, best first."""
    review: str
    """Why a person should look at the line; empty when it is accepted."""


def certificates(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """Group neighbouring lines of the same certificate. A line with no key is a certificate of its own."""
    for key, group in groupby(lines, lambda line: line.certificate):
        if key:
            yield list(group)
        else:
            yield from ([line] for line in group)


@lru_cache(maxsize=256)
def language(tag: str | None) -> str | None:
    """The language of a tag, whatever its case and region: "fr" for FR, fr-CA and fr_FR.UTF-8."""
    return re.split(r"[-_.]", tag.strip().lower())[0] or None if tag else None


def certificate_confidence(answers: Iterable[CodedLine]) -> float:
    """The probability that all of a certificate's lines are right, taking their errors to be independent."""
    return math.prod((answer.confidence for answer in answers), start=1.0)
