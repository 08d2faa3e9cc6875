"""What the tables say of one code, gathered once so that selection only tests bits."""

from functools import cache, lru_cache

from icdseq.corpora.icd import category
from icdseq.mortality.linkages import linkage
from icdseq.mortality.practice import CACHED_CODES, Practice, in_2019, in_edition, is_known
from icdseq.mortality.ranges import Column, first_row, group, read_table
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
        "is_no_condition",
        "is_procedure",
        "is_trivial",
        "linkage",
        "substitute",
    )

    def __init__(self, code: str, practice: Practice) -> None:
        self.code = code
        self.in_2019 = nearest = in_2019(code)
        self.causation = causation(code, practice)
        self.linkage = linkage(code, practice)
        self.is_no_condition = nearest in group("circumstances") or not is_known(category(code))
        self.is_ill_defined = self.is_no_condition or is_ill_defined(code, practice)
        self.is_trivial = is_trivial(code)
        self.is_injury = nearest in group("injuries")
        self.is_external = nearest in group("external-causes")
        self.is_procedure = nearest in group("procedures")
        self.substitute = _substitute(nearest, practice)
        """The code to use where this one may not be the underlying cause."""


entry = lru_cache(maxsize=CACHED_CODES)(Entry)


def is_ill_defined(code: str, practice: Practice = Practice.WHO) -> bool:
    """Whether step SP7 sets the code aside."""
    return in_2019(code) in group(f"ill-defined-{practice}")


def is_trivial(code: str) -> bool:
    """Whether the code is among those that WHO calls unlikely to cause death, for step SP8."""
    return in_2019(code) in group("trivial")


def _substitute(code: str, practice: Practice) -> str:
    column, rows = _substitutes()
    found = column.rows(code)
    while found:
        _, substitute, only_in, _ = rows[first_row(found)]
        if only_in in ("", practice):
            return in_edition(code[:3] + substitute[1:] if substitute[0] == "." else substitute, practice)
        found &= found - 1
    return ""


@cache
def _substitutes() -> tuple[Column, list[list[str]]]:
    rows = read_table("never-underlying")
    return Column(row[0] for row in rows), rows
