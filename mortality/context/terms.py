"""A certificate as the rules of context work on it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import NamedTuple

from icdseq.corpora.records import Certificate, Change, Span
from icdseq.mortality.context.habits import Habits
from icdseq.mortality.context.intervals import Interval
from icdseq.mortality.context.words import TABLES, says
from icdseq.mortality.practice import CACHED_CODES, in_2019
from icdseq.mortality.ranges import Column, first_row, read_table

IN_PART_II = 1 << 20
"""The rank of Part II, which is below every line and the cause of none."""
_CLAUSE_END = re.compile(r"[,;.\n]")


@dataclass(slots=True, eq=False)
class Term:
    """One code of a line."""

    code: str
    """Empty once it has been removed."""
    line: int
    """Its line's index in the certificate."""
    place: int
    """Its index among the line's codes. An added code has that of the code that it follows from."""
    rank: int
    """How far down the sequence of Part I it stands, from 0, or IN_PART_II and more."""
    text: str
    """The whole line."""
    span: Span
    clause: Span
    """From the end of the term before to the start of the next."""
    interval: Interval | None = None

    @property
    def words(self) -> str:
        """Its own words, with the qualifiers on either side."""
        (start, end), (left, right) = self.span, self.clause
        before, after = _CLAUSE_END.split(self.text[left:start])[-1], _CLAUSE_END.split(self.text[end:right])[0]
        return before + self.text[start:end] + after

    @property
    def in_part_i(self) -> bool:
        return self.rank < IN_PART_II


@dataclass(slots=True)
class Case:
    certificate: Certificate
    terms: list[Term]
    described: tuple[str, ...]
    """The codes of the injury's description."""
    habits: Habits
    changes: list[tuple[int, Change]] = field(default_factory=list)
    """Each with its line's index."""

    def having(self, codes: str) -> list[Term]:
        """The terms whose codes are in a cell of ranges."""
        return [term for term in self.terms if is_in(term.code, codes)]

    def below(self, effect: Term) -> list[Term]:
        """What the certifier says that the term is due to."""
        if effect.in_part_i:
            return [term for term in self.terms if term.code and effect.rank < term.rank < IN_PART_II]
        return [term for term in self.terms if term.code and term.line == effect.line and term.rank > effect.rank]

    def recodable(self, rule: str) -> Iterator[tuple[Term, str]]:
        """The terms that have a row in the rule's table, each with the code that it would get."""
        for term in self.terms:
            for row in rows_for(rule, term.code):
                if all(says(kind, term.words) for kind in row.if_words) and not any(
                    says(kind, term.words) for kind in row.unless_words
                ):
                    yield term, row.gives
                    break

    def recode(self, term: Term, code: str, rule: str, reason: str) -> None:
        """An empty code removes the term."""
        if code != term.code and self._record(term.line, Change(term.code, code, rule, reason)):
            term.code = code

    def add(self, after: Term, code: str, rule: str, reason: str, as_cause: bool = False) -> None:
        """On the term's line, beside it or as its cause."""
        if self._record(after.line, Change("", code, rule, reason)):
            last = max(at for at, term in enumerate(self.terms) if (term.line, term.rank) == (after.line, after.rank))
            self.terms.insert(last + 1, replace(after, code=code, rank=after.rank + as_cause))

    def is_final(self, line: int) -> bool:
        """Codes that a line came with are never changed."""
        return bool(self.certificate.lines[line].codes)

    def _record(self, line: int, change: Change) -> bool:
        if is_allowed := self.habits.allow(change) and not self.is_final(line):
            self.changes.append((line, change))
        return is_allowed


class Row(NamedTuple):
    gives: str
    if_words: list[str]
    unless_words: list[str]


@lru_cache(maxsize=CACHED_CODES)
def is_in(code: str, cell: str) -> bool:
    """Whether the code, in any edition, is in a cell of ranges as mortality's tables write them."""
    return bool(code and _column(cell).rows(in_2019(code)))


@lru_cache(maxsize=CACHED_CODES)
def rows_for(rule: str, code: str) -> tuple[Row, ...]:
    return tuple(
        Row("" if gives == "none" else gives, if_words.split(), unless_words.split())
        for _, gives, if_words, unless_words, _ in table_rows(rule, code)
    )


def table_rows(name: str, code: str) -> Iterator[list[str]]:
    """The rows whose first column holds the code, in order."""
    column, rows = _table(name)
    found = column.rows(in_2019(code)) if code else 0
    while found:
        yield rows[first_row(found)]
        found &= found - 1


@cache
def _table(name: str) -> tuple[Column, list[list[str]]]:
    rows = read_table(name, TABLES)
    return Column(row[0] for row in rows), rows


@cache
def _column(cell: str) -> Column:
    return Column([cell])
