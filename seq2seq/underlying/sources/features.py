"""Cases as sparse features, source by source."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array, numbered, spread
from icdseq.corpora.doubts import Doubt, ReviewReason
from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.records import PERSON, Cases, CodedLine
from icdseq.preprocessing.hashing import hashes
from icdseq.seq2seq.underlying.sources.columns import Column, Feature, Kind, number, text_features

type Find = Callable[[Sequence[str]], Sequence[CodedLine]]
"""Codes texts with the line model."""


class CaseSource(NamedTuple):
    """The columns that are known or unknown together, such as a laboratory's results."""

    name: str
    columns: Sequence[Column]


class Entries(NamedTuple):
    """One entry for each feature of each case, in the order of the cases."""

    case: Array
    source: Array
    key: Array
    value: Array
    label: Array

    def where(self, chosen: Array) -> Entries:
        return Entries._make(each[chosen] for each in self)


class Encoded(NamedTuple):
    entries: Entries
    present: Array
    """[case, source]: whether any of the source's cells is filled."""
    labels: Sequence[str]
    doubts: Sequence[tuple[Doubt, ...]]
    """For each case."""

    def only(self, kept: Array) -> Encoded:
        """As if the sources were missing that `kept`, [source] or [case, source], leaves out."""
        present = self.present & kept
        entries = self.entries.where(present[self.entries.case, self.entries.source])
        return self._replace(entries=entries, present=present)

    def of(self, cases: Array) -> Encoded:
        """Those cases, in that order."""
        bounds = np.searchsorted(self.entries.case, np.arange(len(self.present) + 1))
        owner, places = spread(bounds[cases], np.diff(bounds)[cases])
        entries = self.entries.where(places)._replace(case=owner)
        return Encoded(entries, self.present[cases], self.labels, [self.doubts[case] for case in cases.tolist()])


def encode(cases: Cases, sources: Sequence[CaseSource], find: Find | None) -> Encoded:
    count = len(cases.certificates)
    present, doubts = np.zeros((count, len(sources)), bool), [tuple[Doubt, ...]()] * count
    parts: list[Entries] = []
    labels: dict[str, int] = {}

    def add(source: int, features: Sequence[Sequence[Feature]], cell_of: Array) -> None:
        """`features` has those of each distinct cell."""
        flat, sizes = list(chain.from_iterable(features)), np.array(list(map(len, features)), int)
        case, at = spread((sizes.cumsum() - sizes)[cell_of], sizes[cell_of] * present[:, source])
        keys = hashes([f"{source} {each.key}" for each in flat])
        values = np.array([each.value for each in flat], np.float32)
        named = np.array([labels.setdefault(each.label, len(labels)) for each in flat], np.int32)
        parts.append(Entries(case, np.full(len(at), source, np.int16), keys[at], values[at], named[at]))

    for source, (name, columns) in enumerate(sources):
        cells = [(column, *numbered(_cells(cases, name, columns, column))) for column in columns]
        for _, distinct, cell_of in cells:
            present[:, source] |= np.array(list(map(bool, distinct)), bool)[cell_of]
        add(source, [[Feature("present", 1.0, "")]], np.zeros(count, int))
        for column, distinct, cell_of in cells:
            for case in _unknown(cases, column, distinct, cell_of, present[:, source]):
                doubts[case] += (Doubt(ReviewReason.NEW_VALUE, column.name),)
            if find and column.kind == Kind.TEXT:
                add(source, list(map(text_features, find(distinct))), cell_of)
            else:
                add(source, list(map(column.features, distinct)), cell_of)
    entries = Entries._make(map(np.concatenate, zip(*parts, strict=True)))
    return Encoded(entries.where(np.argsort(entries.case, kind="stable")), present, list(labels), doubts)


def _cells(cases: Cases, source: str, columns: Sequence[Column], column: Column) -> Sequence[str]:
    """A source is there whole or not at all: one column gone was probably renamed."""
    if column.name in cases.columns:
        return cases.columns[column.name]
    if any(other.name in cases.columns and other.name not in PERSON for other in columns):
        raise IcdseqError(f"{cases.name}: has columns of the source {source}, but not its column {column.name!r}")
    return [""] * len(cases.certificates)


def _unknown(cases: Cases, column: Column, distinct: Sequence[str], cell_of: Array, present: Array) -> list[int]:
    """The cases with a value that training did not have. A column of another type is refused."""
    if column.name in PERSON:
        return []
    is_filled = np.array(list(map(bool, distinct)), bool)[cell_of]
    if column.values is None:
        is_wrong = np.array([number(cell) is not None for cell in distinct], bool)[cell_of]
        is_new, is_refused = (
            np.zeros_like(present),
            column.kind == Kind.TEXT and is_wrong.sum() > max(is_filled.sum() / 2, 4),
        )
    else:
        is_new = ~np.array(list(map(column.is_known, distinct)), bool)[cell_of] & present
        is_wrong = is_new & is_filled
        is_refused = is_wrong.sum() > (0 if column.kind == Kind.NUMBER else max(is_filled.sum() / 2, 4))
    if is_refused:
        cause = f"the column {column.name!r} held {column.kind} in training, and this value is not one of them"
        raise row_error(cases.name, cases.certificates[int(is_wrong.argmax())].lines[0].row, cause)
    return list(np.flatnonzero(is_new).tolist())
