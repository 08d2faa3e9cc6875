"""A line's next best codings, worked out only when someone looks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, overload

import numpy as np

from icdseq.corpora.records import Alternative
from icdseq.preprocessing.tokens import Array
from icdseq.seq2seq.search import Choices

_MOST = 4


class Options(NamedTuple):
    """What the alternatives of a chunk of lines are made from. The arrays from `line` on have a row per candidate."""

    names: Sequence[str]
    choices: Choices
    line_confidence: Array
    line: Array
    code: Array
    term: Array
    presence: Array
    kept: Array

    def of_line(self, line: int) -> tuple[Alternative, ...]:
        """Change one term at a time: another coding for it, leaving it out, or putting it in."""
        rows = range(*np.searchsorted(self.line, [line, line + 1]))
        given: dict[int, list[int]] = {int(self.term[row]): [] for row in rows}
        for row in rows:
            given[int(self.term[row])] += [int(self.code[row])] * bool(self.kept[row])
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
        return tuple(dict.fromkeys(self.names[code] for codes in terms.values() for code in codes if code >= 0))


class Alternatives(Sequence[Alternative]):
    """Behaves as a tuple. Most lines' alternatives are never read, and making them would double the coding time."""

    __slots__ = ("_line", "_options")

    def __init__(self, options: Options, line: int) -> None:
        self._options, self._line = options, line

    def __iter__(self) -> Iterator[Alternative]:
        return iter(self._options.of_line(self._line))

    @overload
    def __getitem__(self, index: int) -> Alternative: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Alternative]: ...
    def __getitem__(self, index: int | slice) -> Alternative | Sequence[Alternative]:
        return self._options.of_line(self._line)[index]

    def __len__(self) -> int:
        return len(self._options.of_line(self._line))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and [*iter(self)] == [*iter(other)]

    def __hash__(self) -> int:
        return hash(self._options.of_line(self._line))

    def __repr__(self) -> str:
        return repr(self._options.of_line(self._line))

    def __reduce__(self) -> tuple[type, tuple[tuple[Alternative, ...]]]:
        return tuple, (self._options.of_line(self._line),)
