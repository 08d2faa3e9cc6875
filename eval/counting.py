"""Which codes each line or certificate has on either side. Every score is a sum over these mentions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from icdseq.corpora.arrays import numbered
from icdseq.corpora.errors import IcdseqError
from icdseq.eval.pairing import Codes, Pairing

UNITS = ("line", "certificate")

Integers = NDArray[np.int64]


def ratio(part: float, whole: float) -> float:
    """A share of nothing is zero, so that every score is defined."""
    return part / whole if whole else 0.0


class Counts(NamedTuple):
    """How many codes are on both sides, in the reference and in the run."""

    hits: int = 0
    reference: int = 0
    run: int = 0

    @property
    def precision(self) -> float:
        return ratio(self.hits, self.run)

    @property
    def recall(self) -> float:
        return ratio(self.hits, self.reference)

    @property
    def f1(self) -> float:
        return ratio(2 * self.hits, self.reference + self.run)

    def as_json(self) -> dict[str, float]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **self._asdict()}


def total(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts, strict=True)))


@dataclass(frozen=True)
class Mentions:
    """One entry for each distinct code of each unit, in parallel arrays."""

    codes: list[str]
    line: Integers
    """A line of the pairing that has the mention."""
    unit: Integers
    code: Integers
    """An index into `codes`."""
    in_reference: NDArray[np.bool_]
    in_run: NDArray[np.bool_]

    def widened(self, level: Callable[[str], str]) -> Mentions:
        """The mentions of categories, blocks or chapters, each once in a unit."""
        codes, wider = numbered([*map(level, self.codes)])
        return _distinct(codes, self.line, self.unit, wider[self.code], self.in_reference, self.in_run)

    def tally(self, groups: Integers, size: int = 0) -> Integers:
        """[groups, 3]: the fields of Counts, given the group of each mention."""
        size = max(size, int(groups.max(initial=-1)) + 1)
        sides = self.in_reference & self.in_run, self.in_reference, self.in_run
        return np.stack([np.bincount(groups[side], minlength=size) for side in sides], axis=1)

    def by_name(self, names: Sequence[str], groups: Integers) -> dict[str, Counts]:
        rows = self.tally(groups, len(names)).tolist()
        return {name: Counts(*row) for name, row in zip(names, rows, strict=True)}

    def by_code(self) -> dict[str, Counts]:
        return self.by_name(self.codes, self.code)


def units_of(pairing: Pairing, unit: str) -> Integers:
    """The index of each line's unit."""
    if unit not in UNITS:
        raise IcdseqError(f"the unit must be {' or '.join(UNITS)}")
    return np.arange(len(pairing.run)) if unit == "line" else np.array(pairing.certificate, np.int64)


def mentions(pairing: Pairing, unit: str) -> Mentions:
    units = units_of(pairing, unit)
    codes, code = numbered([*chain.from_iterable(pairing.reference + pairing.run)])
    ours, theirs = _lines_of_codes(pairing.reference), _lines_of_codes(pairing.run)
    line = np.concatenate([ours, theirs])
    in_reference = np.arange(len(line)) < len(ours)
    return _distinct(codes, line, units[line], code, in_reference, ~in_reference)


def _lines_of_codes(side: list[Codes]) -> Integers:
    return np.repeat(np.arange(len(side)), np.fromiter(map(len, side), np.int64, len(side)))


def _distinct(
    codes: list[str], line: Integers, unit: Integers, code: Integers, ours: NDArray[np.bool_], theirs: NDArray[np.bool_]
) -> Mentions:
    _, first, entry = np.unique(unit * len(codes) + code, return_index=True, return_inverse=True)
    in_reference, in_run = (np.bincount(entry[side], minlength=len(first)) > 0 for side in (ours, theirs))
    return Mentions(codes, line[first], unit[first], code[first], in_reference, in_run)
