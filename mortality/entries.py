"""What the tables say of one code, gathered once so that selection only tests bits."""

from functools import lru_cache

from icdseq.corpora.icd import category
from icdseq.mortality.linkages import linkage
from icdseq.mortality.practice import CACHED_CODES, Practice, in_2019, in_edition, is_known
from icdseq.mortality.ranges import code_table, first_row, group
from icdseq.mortality.sequences import causation


class Entry:
    """A code on a certificate, under one practice."""

    __slots__ = (
        "causation",
        "code",
        "in_2019",
        "is_external",
        "is_ill_defined",
        "is_injury",
        "is_named_primary",
        "is_obstetric",
        "is_passed_over",
        "is_treatment",
        "is_trivial",
        "linkage",
        "substitute",
        "yields",
    )

    def __init__(self, code: str, practice: Practice) -> None:
        self.code = code
        self.in_2019 = nearest = in_2019(code)
        self.causation = causation(code, practice)
        self.linkage = linkage(code, practice)
        self.is_passed_over = nearest in group(f"passed-over-{practice}") or not (
            is_known(code) or is_known(category(code))
        )
        self.is_ill_defined = self.is_passed_over or is_ill_defined(code)
        self.is_trivial = is_trivial(code)
        self.is_injury = nearest in group("injuries") or nearest in group("intoxication")
        self.is_external = nearest in group("external-causes")
        self.is_treatment = nearest in group("treatment") or nearest in group("complications")
        self.is_named_primary = nearest in group("named-primaries")
        self.is_obstetric = code.startswith("O")
        self.yields = nearest in group("yielding")
        self.substitute = _substitute(nearest, practice)
        """The code to use where this one may not be the underlying cause."""


entry = lru_cache(maxsize=CACHED_CODES)(Entry)


def is_ill_defined(code: str) -> bool:
    """Whether step SP7 sets the code aside."""
    return in_2019(code) in group("ill-defined")


def is_trivial(code: str) -> bool:
    """Whether the code is among those that WHO calls unlikely to cause death, for step SP8."""
    return in_2019(code) in group("trivial")


def _substitute(code: str, practice: Practice) -> str:
    column, rows = code_table("never-underlying")
    found = column.rows(code)
    while found:
        _, substitute, only_in, _ = rows[first_row(found)]
        if only_in in ("", practice):
            return in_edition(code[:3] + substitute[1:] if substitute[0] == "." else substitute, practice)
        found &= found - 1
    return ""
