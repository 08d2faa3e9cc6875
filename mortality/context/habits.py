"""Which rules of context an office's own coding contradicts."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from icdseq.corpora.records import Change


class Habits(NamedTuple):
    exceptions: frozenset[str] = frozenset()
    """What is not applied: a whole rule ("perinatal"), or a rule for one code ("perinatal J189")."""
    are_known: bool = True
    """False for a model that learnt an office's lines before habits were recorded. No rule changes its codes."""

    def allow(self, change: Change) -> bool:
        return self.are_known and (not self.exceptions or self.exceptions.isdisjoint(_names(change)))


def learn_habits(borne_out: Iterable[Change], contradicted: Iterable[Change]) -> Habits:
    """From the changes that an office's coders made too, and those that they did not, by simple majority."""
    agreeing, contrary = (Counter(name for each in side for name in _names(each)) for side in (borne_out, contradicted))
    names = {name for name, count in contrary.items() if count > agreeing[name]}
    return Habits(frozenset(name for name in names if " " not in name or name.partition(" ")[0] not in names))


def _names(change: Change) -> tuple[str, str]:
    return change.rule, f"{change.rule} {change.was or change.code}"
