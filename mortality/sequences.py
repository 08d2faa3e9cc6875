"""Which condition can cause which, and which obviously does."""

from functools import cache, lru_cache

from icdseq.corpora.icd import Codes
from icdseq.mortality.practice import CACHED_CODES, Practice, in_2019
from icdseq.mortality.ranges import Column, bits, code_table, first_row, read_table

NO, MAYBE, YES = 0, 1, 2
_ANSWERS = {"no": NO, "maybe": MAYBE, "yes": YES}


class PairTable:
    """A table whose first two columns are ranges, and whose last two are the practice and a note."""

    def __init__(self, name: str) -> None:
        self.rows = read_table(name)
        self._columns = Column(row[0] for row in self.rows), Column(row[1] for row in self.rows)
        self._in_force = {practice: bits(row[-2] in ("", practice) for row in self.rows) for practice in Practice}

    def find(self, code: str, practice: Practice) -> tuple[int, int]:
        """The practice's rows that hold a code of 2019 in the first column, and those that hold it in the second."""
        first, second = self._columns
        return first.rows(code) & self._in_force[practice], second.rows(code)


pair_table = cache(PairTable)


class Causation:
    """What the tables say of one code as a cause and as an effect."""

    __slots__ = ("_as_cause", "_as_effect", "_causes", "_code", "_possible_causes", "obvious_cause", "obvious_effect")

    def __init__(self, code: str, practice: Practice) -> None:
        self._code = code = in_2019(code)
        self._causes, self._possible_causes = _causes(first_row(code_table("sequences")[0].rows(code)))
        self._as_effect, self._as_cause = pair_table("sequence-rules").find(code, practice)
        self.obvious_effect, self.obvious_cause = pair_table("obvious-causes").find(code, practice)

    def can_be_due_to(self, cause: Causation) -> int:
        if cause._code == self._code:
            return YES
        if rows := self._as_effect & cause._as_cause:
            return _ANSWERS[pair_table("sequence-rules").rows[first_row(rows)][2]]
        return YES if cause._code in self._causes else MAYBE if cause._code in self._possible_causes else NO


causation = lru_cache(maxsize=CACHED_CODES)(Causation)


def can_cause(cause: str, effect: str, practice: Practice = Practice.WHO) -> int:
    """NO, YES, or MAYBE where it depends on wording that the codes do not hold."""
    return causation(effect, practice).can_be_due_to(causation(cause, practice))


def is_obvious_cause(cause: str, effect: str, practice: Practice = Practice.WHO) -> bool:
    """Whether step SP6 takes the effect to come from the cause even if the certifier did not say so."""
    return cause != effect and bool(
        causation(effect, practice).obvious_effect & causation(cause, practice).obvious_cause
    )


@cache
def _causes(row: int) -> tuple[Codes, Codes]:
    """A row's causes and possible causes. Few rows are ever needed, so each is parsed on first use."""
    _, causes, possible_causes = code_table("sequences")[1][row] if row >= 0 else ("", "", "")
    return Codes(causes), Codes(possible_causes)
