"""Reading the tables, and finding the rows whose ranges hold a code."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import accumulate
from operator import xor
from pathlib import Path

from icdseq.corpora.icd import Codes


def read_table(name: str, folder: Path = Path(__file__).parent / "tables") -> list[list[str]]:
    """The rows of a file in tables/ without its header, each as long as the header."""
    text = (folder / f"{name}.tsv").read_text(encoding="utf-8")
    header, *rows = (line.split("\t") for line in text.splitlines())
    return [row + [""] * (len(header) - len(row)) for row in rows]


@cache
def group(name: str) -> Codes:
    """The codes of a row of groups.tsv."""
    assert "!" not in _expanded(name), "a group has no exceptions"
    return Codes(_expanded(name))


class Column:
    """A table's column of code ranges.

    A cell holds ranges ("A00-B99 I21"), groups by name ("wasting") and exceptions ("!A33").
    """

    def __init__(self, cells: Iterable[str]) -> None:
        # A row's bit flips wherever one of its ranges starts or ends, so that one bisection finds all rows.
        flips: defaultdict[str, int] = defaultdict(int)
        for row, cell in enumerate(cells):
            for bound in _bounds(cell):
                flips[bound] ^= 1 << row
        self._bounds = sorted(flips)
        self._rows = list(accumulate(map(flips.__getitem__, self._bounds), xor, initial=0))

    def rows(self, code: str) -> int:
        """The rows that hold the code, as bits; the first row is the lowest bit."""
        return self._rows[bisect_right(self._bounds, code)]


@cache
def code_table(name: str) -> tuple[Column, list[list[str]]]:
    """The rows of a table, with its first column ready for look-up."""
    rows = read_table(name)
    return Column(row[0] for row in rows), rows


def bits(chosen: Iterable[bool]) -> int:
    """The chosen rows as bits."""
    return sum(1 << row for row, is_chosen in enumerate(chosen) if is_chosen)


def first_row(rows: int) -> int:
    """The number of the first of these rows, or -1 if there is none."""
    return (rows & -rows).bit_length() - 1


@cache
def _groups() -> dict[str, str]:
    return {name: codes for name, codes, _ in read_table("groups")}


def _expanded(cell: str) -> str:
    return " ".join(_expanded(_groups()[word]) if word.islower() else word for word in cell.split())


@cache
def _bounds(cell: str) -> tuple[str, ...]:
    return tuple(_crossings(cell))


def _crossings(cell: str) -> Iterator[str]:
    """The points, in code order, at which codes begin or cease to be in the cell."""
    events = []
    for word in cell.split():
        is_exception = word.startswith("!")
        for each in _expanded(word.removeprefix("!")).split():
            events += [(each.partition("-")[0], is_exception, 1), (f"{each.rpartition('-')[2]}~", is_exception, -1)]
    depth, inside = [0, 0], False
    for bound, is_exception, change in sorted(events):
        depth[is_exception] += change
        if inside != (depth[0] > 0 and depth[1] == 0):
            inside = not inside
            yield bound
