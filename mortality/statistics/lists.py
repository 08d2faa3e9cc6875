"""Lists of causes: trees of code ranges, in which every code has exactly one leaf."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import ReadOptions, open_columnar
from icdseq.corpora.formats.tables import cells, columns
from icdseq.corpora.icd import parse_code
from icdseq.mortality.practice import in_2019, known_codes
from icdseq.mortality.ranges import Column

if TYPE_CHECKING:
    import pandas

TABLES = Path(__file__).with_name("tables")
LISTS = {
    "eurostat": "Eurostat's European shortlist of 2012",
    "nchs113": "NCHS's list of 113 causes",
    "nchs130": "NCHS's list of 130 causes of infant death",
    "who1": "WHO's mortality tabulation list 1",
    "leading": "the UK Office for National Statistics' list of leading causes",
    "chapters": "the chapters of WHO's ICD-10",
}
TOTAL, UNLISTED, NO_CAUSE = "total", "unlisted", "none"
_REST = "rest of "
_MOST_CAUSES = 3000
_COLUMN_NAMES = {
    "ranges": ("ranges", "range", "codes", "icd10", "icd", "icd10codes", "code"),
    "cause": ("id", "cause", "number"),
    "title": ("title", "name", "label", "description"),
    "ranked": ("ranked", "rankable"),
}


class Cause(NamedTuple):
    id: str
    title: str
    ranges: str
    """Like "A15-A19 B90". Empty for what the parent holds and its other children do not."""
    is_ranked: bool = False
    """Whether it competes for the leading causes."""
    parent: int = -1
    """The parent's place in the list; -1 for the total."""
    depth: int = 0
    is_leaf: bool = True


class CauseList:
    """The total comes first, and each cause is followed by those within it."""

    def __init__(self, title: str, given: Sequence[Cause], may_overlap: bool = False) -> None:
        """`given` has ranges or "rest of ID". Which cause lies within which follows from the ranges."""
        self.title, self.files, self._may_overlap = title, list[Path](), may_overlap
        ends = {end for cause in given if not _is_rest(cause) for end in re.split("[ -]", cause.ranges)}
        self._divided = {end[:length] for end in ends for length in range(3, len(end))}
        ranged = [cause for cause in given if not _is_rest(cause)]
        column = Column(cause.ranges for cause in ranged)
        held = {column.rows(code): code for code in map(self._precise, sorted({*known_codes(), *ends})[::-1])}
        self.causes = _in_order(_children(given, ranged, held, may_overlap))
        self._column = Column(cause.ranges for cause in self.causes)
        self._children = defaultdict[int, list[int]](list)
        for place, cause in enumerate(self.causes[:-1]):
            self._children[cause.parent].append(place)

    def places(self, code: str) -> list[int]:
        """The causes that hold a code, from the total down to its leaf. An empty code is a death with no cause."""
        if not code:
            return [0, len(self.causes) - 1]
        held, found = self._column.rows(self._precise(code)), [0]
        for parent in found:
            children = self._children.get(parent, [])
            holders = [child for child in children if held >> child & 1]
            holders = holders or [child for child in children if not self.causes[child].ranges]
            if children and not holders:  # No edition has the code, and it lies between two ranges.
                return [0, len(self.causes) - 2]
            found += holders if self._may_overlap else holders[:1]
        return found

    def _precise(self, code: str) -> str:
        """Where the list divides a code, such as I25, the undivided code counts as its unspecified form."""
        while code in self._divided:
            nearest = in_2019(code)
            code = nearest if nearest.startswith(code) and nearest != code else f"{code}9"
        return code


def _is_rest(cause: Cause) -> bool:
    return cause.ranges.startswith(_REST)


def _children(
    given: Sequence[Cause], ranged: list[Cause], held: dict[int, str], may_overlap: bool
) -> dict[str, list[Cause]]:
    """Each cause's children by its id. `held` has a code for each set of ranged causes, as bits, that share one."""
    codes = {
        cause.id: frozenset(code for rows, code in held.items() if rows >> row & 1) for row, cause in enumerate(ranged)
    }
    parents = {cause.id: cause.ranges.removeprefix(_REST) for cause in given if _is_rest(cause)}
    narrowest: dict[str, str] = {}
    placed: list[str] = []
    for name in sorted(codes, key=lambda name: -len(codes[name])):
        parents[name] = next((other for other in reversed(placed) if codes[name] <= codes[other]), TOTAL)
        shared = sorted(code for code in codes[name] if narrowest.get(code, TOTAL) != parents[name])
        if shared and not may_overlap:
            both = f"{narrowest[shared[0]]} and {name} both hold {shared[0]}, and neither lies within the other"
            raise IcdseqError(f"{both}; a death has one cause, so ranges may overlap only with --mentions")
        narrowest |= dict.fromkeys(codes[name], name)
        placed.append(name)
    children = defaultdict[str, list[Cause]](list)
    for cause in given:
        siblings = children[parents[cause.id]]
        if _is_rest(cause) and (parents[cause.id] not in codes or not all(each.ranges for each in siblings)):
            raise IcdseqError(f"{cause.id} must be the only rest of a cause that has ranges")
        siblings.append(cause._replace(ranges="") if _is_rest(cause) else cause)
    for cause in ranged:
        within = children.get(cause.id)
        if (
            within
            and all(each.ranges for each in within)
            and codes[cause.id].difference(*(codes[c.id] for c in within))
        ):
            within.append(Cause(f"{cause.id}.rest", f"Rest of: {cause.title}", ""))
    children[TOTAL] += [Cause(UNLISTED, "Codes that the list leaves out", ""), Cause(NO_CAUSE, "No cause", "")]
    return children


def _in_order(children: dict[str, list[Cause]]) -> list[Cause]:
    found: list[Cause] = []
    waiting = [Cause(TOTAL, "All causes", "")]
    while waiting:
        cause = waiting.pop()
        within = children.get(cause.id, [])
        waiting += [each._replace(parent=len(found), depth=cause.depth + 1) for each in reversed(within)]
        found.append(cause._replace(is_leaf=not within))
    return found


def load_list(source: str | Path | pandas.DataFrame, options: ReadOptions, may_overlap: bool = False) -> CauseList:
    """A list of ours by its name, or the user's own."""
    if isinstance(source, str):
        if source.lower() in LISTS:
            return _built_in(source.lower())
        if not Path(source).exists():
            raise IcdseqError(f"the list is one of {', '.join(LISTS)}, or a file; there is no file {source}")
        source = Path(source)
    title = f"the list {source.name}" if isinstance(source, Path) else "the user's own list"
    return _read_list(source, title, options, may_overlap)


@cache
def _built_in(name: str) -> CauseList:
    found = _read_list(TABLES / f"{name}.tsv", LISTS[name], ReadOptions(), may_overlap=False)
    found.files = []
    return found


def _read_list(source: Path | pandas.DataFrame, title: str, options: ReadOptions, may_overlap: bool) -> CauseList:
    with open_columnar(source, options, {"text": "ranges", "codes": "title"}) as read:
        name, header = read.table.name, read.table.header
        found = {
            role: next((at for each in names if (at := columns.column_named(header, each)) is not None), None)
            for role, names in _COLUMN_NAMES.items()
        }
        if found["ranges"] is None:
            raise IcdseqError(f"{name}: a list needs a column called ranges, with cells such as C00-C14 C32")
        read.load([at for at in found.values() if at is not None])

    def column(role: str) -> Iterator[str]:
        if (at := found[role]) is None:
            return iter([""] * len(read.numbers))
        values, places = read.column(at, read_ranges if role == "ranges" else cells.read_optional)
        return map(values.__getitem__, places)

    if not 0 < len(read.numbers) <= _MOST_CAUSES:
        raise IcdseqError(f"{name}: a list has 1 to {_MOST_CAUSES:,} causes")
    given: dict[str, Cause] = {}
    for row, (ranges, key, own_title, ranked) in enumerate(zip(*map(column, _COLUMN_NAMES), strict=True)):
        key = key or own_title or ranges
        if key in given or key in (TOTAL, UNLISTED, NO_CAUSE) or key.endswith(".rest"):
            raise read.error(row, "an earlier row, or one that icdseq adds, has the same id; give it another")
        given[key] = Cause(key, own_title or key, ranges, ranked.lower() in ("yes", "1", "true"))
    try:
        causes = CauseList(title, list(given.values()), may_overlap)
    except IcdseqError as error:
        raise IcdseqError(f"{name}: {error}") from None
    if found["ranked"] is None:
        causes.causes = [each._replace(is_ranked=each.is_leaf and bool(each.ranges)) for each in causes.causes]
    causes.files = read.files
    return causes


def read_ranges(cell: str) -> str:
    """Ranges as people write them, such as "C00–C14, I21.0 - I21.4", in the form "C00-C14 I210-I214"."""
    cell = cells.normalised(cell)
    if cell.startswith(_REST):
        return cell
    cell = re.sub(r"(?<=\d\d)\.-(?!\w)", "", cell)  # I21.- is all of I21.
    found = []
    for written in re.split(r"[\s,;]+", re.sub(r"\s*[-‐-―−]\s*", "-", cell).strip(",; ")):
        try:
            ends = list(map(parse_code, written.split("-", 1)))
        except IcdseqError:
            raise IcdseqError("a range is missing or malformed; write ranges like C00-C14 I21 X42.0") from None
        if ends[0] > f"{ends[-1]}~":
            raise IcdseqError(f"the range {'-'.join(ends)} runs backwards")
        found.append("-".join(ends))
    return " ".join(found)
