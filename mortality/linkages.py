"""Steps M1 and M2 for a pair of codes: linkage, and the more specific term."""

from functools import cache, lru_cache

from icdseq.mortality.practice import CACHED_CODES, Practice, in_2019, in_edition
from icdseq.mortality.ranges import bits, first_row, group
from icdseq.mortality.sequences import pair_table

WITH, CAUSING, DUE_TO = "with", "causing", "due to"


class Linkage:
    """The rows of linkages.tsv that hold one code."""

    __slots__ = ("_code", "_practice", "as_other", "as_tentative", "specifies", "unspecified")

    def __init__(self, code: str, practice: Practice) -> None:
        self._code, self._practice = code, practice
        code = in_2019(code)
        self.as_tentative, self.as_other = pair_table("linkages").find(code, practice)
        # Within most categories of diseases, the subdivision .9 yields to any other.
        is_graded = len(code) > 3 and code in group("graded-categories")
        self.unspecified = code[:3] if is_graded and code[3] == "9" else ""
        self.specifies = code[:3] if is_graded and code[3] != "9" else None

    def link(self, other: Linkage, relation: str) -> tuple[str, str, str]:
        """The code that this tentative cause gives with the other, the rule, and the relation that the rule needs.

        All are empty if the two do not link.
        """
        rows = self.as_tentative & other.as_other & _rows_for(relation)
        if not rows:
            return (other._code, "M2", WITH) if self.unspecified == other.specifies else ("", "", "")
        _, _, needed, gives, rule, _, _ = pair_table("linkages").rows[first_row(rows)]
        source, dot, fourth = gives.partition(".")
        code = {"tentative": self._code, "other": other._code}.get(source, source)
        if dot:
            code = code[:3] + fourth
        code = in_edition(_with_earlier_complication(self._code, code), self._practice)
        return ("", "", "") if code == self._code else (code, rule, needed)


linkage = lru_cache(maxsize=CACHED_CODES)(Linkage)


def linked(tentative: str, other: str, is_its_effect: bool, practice: Practice) -> str:
    """The code that M1 or M2 gives for the pair, or "" if the tentative cause stands."""
    return linkage(tentative, practice).link(linkage(other, practice), CAUSING if is_its_effect else WITH)[0]


def _with_earlier_complication(tentative: str, code: str) -> str:
    """Diabetes or HIV disease that already has a complication takes the code for several, not that of the second."""
    if code != tentative and tentative in group("complicated") and code in group("complicated"):
        if code[:3] == tentative[:3]:
            return code[:3] + "7"
        if code[0] == tentative[0] == "B":
            return "B227"
    return code


@cache
def _rows_for(relation: str) -> int:
    return bits(row[2] in (WITH, relation) for row in pair_table("linkages").rows)
