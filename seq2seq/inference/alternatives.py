"""A line's next best codings, worked out only when someone looks."""

from collections.abc import Iterator, Sequence
from typing import Protocol, overload

import numpy as np

from icdseq.corpora.records import Alternative
from icdseq.seq2seq.inference.ensemble import Prediction
from icdseq.seq2seq.inference.implied import completed

_MOST = 4


class Codings:
    """The part of a batch's prediction that alternatives are made from."""

    def __init__(self, prediction: Prediction, names: Sequence[str], implied: frozenset[str]) -> None:
        self.implied = implied
        found = prediction.codes.candidates
        self.names, self.choices, self.line_confidence = names, prediction.terms.choices, prediction.lines.confidence
        # These have a row for each candidate.
        self.line, self.code, self.term, self.emitted = found.line, found.code, found.term, prediction.codes.emitted
        self.presence = prediction.terms.spans.presence[found.term]

    def of_line(self, line: int) -> tuple[Alternative, ...]:
        """Change one term at a time: another coding for it, leaving it out, or putting it in."""
        rows = range(*np.searchsorted(self.line, [line, line + 1]))
        given: dict[int, list[int]] = {int(self.term[row]): [] for row in rows}
        for row in rows:
            given[int(self.term[row])] += [int(self.code[row])] * bool(self.emitted[row])
        presences = {int(self.term[row]): float(self.presence[row]) for row in rows}
        changes, unchanged = [], 1.0
        for term, presence in presences.items():
            chances = (presence * self.choices.probability[term]).tolist()
            own = max(chances[0] if given[term] else 1 - presence, 1e-6)
            unchanged *= own
            codings: list[list[int]] = [*self.choices.codes[term].tolist(), []]
            changes += [
                (chance / own, term, codes) for chance, codes in zip([*chances, 1 - presence], codings, strict=True)
            ]
        # The alternatives share what confidence the answer lacks.
        scale = unchanged * (1 - float(self.line_confidence[line])) / max(1 - unchanged, 1e-6)
        answer = self._codes(given)
        found: dict[frozenset[str], Alternative] = {frozenset(answer): Alternative(answer, 0.0)}
        for odds, term, codes in sorted(changes, reverse=True)[: 3 * _MOST]:
            changed = self._codes(given | {term: codes})
            if odds:
                found.setdefault(frozenset(changed), Alternative(changed, min(odds * scale, 1.0)))
        return tuple(found.values())[1 : _MOST + 1]

    def _codes(self, terms: dict[int, list[int]]) -> tuple[str, ...]:
        names = dict.fromkeys(self.names[code] for codes in terms.values() for code in codes if code >= 0)
        return tuple(completed(tuple(names), self.implied))


class Source(Protocol):
    def of_line(self, line: int, /) -> tuple[Alternative, ...]: ...


class Alternatives(Sequence[Alternative]):
    """Behaves as a tuple. Most lines' alternatives are never read, and making them would double the coding time."""

    __slots__ = ("_codings", "_line")

    def __init__(self, codings: Source, line: int) -> None:
        self._codings, self._line = codings, line

    def __iter__(self) -> Iterator[Alternative]:
        return iter(self._codings.of_line(self._line))

    @overload
    def __getitem__(self, index: int) -> Alternative: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Alternative]: ...
    def __getitem__(self, index: int | slice) -> Alternative | Sequence[Alternative]:
        return self._codings.of_line(self._line)[index]

    def __len__(self) -> int:
        return len(self._codings.of_line(self._line))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and [*iter(self)] == [*iter(other)]

    def __hash__(self) -> int:
        return hash(self._codings.of_line(self._line))

    def __repr__(self) -> str:
        return repr(self._codings.of_line(self._line))

    def __reduce__(self) -> tuple[type, tuple[tuple[Alternative, ...]]]:
        return tuple, (self._codings.of_line(self._line),)
