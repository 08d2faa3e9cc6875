"""Place a table's columns of causes on the lines of the certificate, with their codes and intervals."""

from collections.abc import Collection, Iterable, Mapping
from itertools import groupby

from icdseq.corpora.formats.tables.columns.headings import PLAIN, STAGES, Heading
from icdseq.corpora.records import LINE_NAMES, PART_II

LINE_ROLES = {name: number for number, name in enumerate(LINE_NAMES, 1)}
"""The text columns of a table with a row a certificate. `codes_Ia`, `interval_Ia` and the like go with them."""
TEXT_ROLES = frozenset({"text", *LINE_NAMES})

Headings = Mapping[int, Heading]
"""By column."""


class Unclear(Exception):
    """These columns hold causes, and their order on the certificate is not known."""

    def __init__(self, columns: Iterable[int]) -> None:
        self.columns = sorted(columns)


def as_pieces(role: str, columns: Iterable[int]) -> dict[str, int]:
    """A role that several columns share: `II`, `II+1`, `II+2`."""
    return {f"{role}+{place}" if place else role: at for place, at in enumerate(columns)}


def with_pieces(roles: Mapping[str, int], role: str) -> list[int]:
    return [at for name, at in roles.items() if name.partition("+")[0] == role]


def has_line_codes(roles: Iterable[str]) -> bool:
    return any(role.startswith("codes_") for role in roles)


def is_placed(heading: Heading) -> bool:
    return bool(heading.line or heading.stage or heading.number)


def best(causes: Headings) -> list[int]:
    """The columns with the surest heading."""
    ranks = {at: heading.cause_rank or 0 for at, heading in causes.items()}
    return [at for at in ranks if ranks[at] == min(ranks.values())]


def line_columns(causes: Headings, by_label_only: bool) -> dict[str, int]:
    """The text column of each line. A column that has no place here is left for `checks`."""
    part_ii = [at for at, h in causes.items() if h.line == PART_II or (h.stage == "contributing" and not h.line)]
    part_i = {at: heading for at, heading in causes.items() if at not in part_ii}
    if any(heading.line == 1 and heading.stage == "originating" for heading in part_i.values()):  # as in Italy
        part_i = {at: h._replace(line=None, number=h.line or h.number) for at, h in part_i.items()}
    placed = {at: heading for at, heading in part_i.items() if is_placed(heading)}
    if not by_label_only and not any(_stage(heading) == 0 for heading in placed.values()):
        # "Cause" is the first line beside "Cause 2", but "Description" may be anything.
        for at in best({at: heading for at, heading in part_i.items() if at not in placed}):
            is_alike = any(heading.meanings == part_i[at].meanings for heading in placed.values())
            if is_alike or part_i[at].cause_rank in (PLAIN, PLAIN + 1) or not any(map(is_placed, placed.values())):
                placed[at] = part_i[at]
    if by_label_only or any((heading.line or 0) > 1 for heading in placed.values()):
        lines = {at: heading.line or (not by_label_only and _stage(heading) == 0) for at, heading in placed.items()}
        found = {n: _only({at: placed[at] for at in lines if lines[at] == n}) for n in set(lines.values()) if n}
    else:
        found = dict(enumerate(_in_order(placed), 1))
        if len(found) == PART_II and not part_ii and placed[found[PART_II]].number == PART_II:
            part_ii = [found.pop(PART_II)]
        if len(found) >= PART_II:
            raise Unclear([*found.values(), *part_ii])
    return {LINE_NAMES[number - 1]: found[number] for number in sorted(found)} | as_pieces("II", part_ii)


def _stage(heading: Heading) -> int:
    """0 for the immediate cause, 2 for the originating one and 1 between them."""
    if (heading.line or 0) > 1:
        return 1
    return STAGES.index(heading.stage) if heading.stage in STAGES else int((heading.number or 1) > 1)


def _in_order(causes: Headings) -> list[int]:
    """From the immediate cause down. A form that starts with the originating cause is read backwards."""
    is_backwards = bool(causes) and _stage(first := causes[min(causes)]) == 2
    way = -1 if is_backwards and (first.number or not any(each.number for each in causes.values())) else 1
    places = {
        at: (_stage(heading), way * (heading.number or 0), way * at * (_stage(heading) == 1 and not heading.number))
        for at, heading in causes.items()
    }
    groups = groupby(sorted(places, key=places.__getitem__), places.__getitem__)
    return [_only({at: causes[at] for at in group}) for _, group in groups]


def _only(causes: Headings) -> int:
    if len(found := best(causes)) > 1:
        raise Unclear(found)
    return found[0]


def detail_columns(kind: str, details: Headings, texts: Mapping[str, int], headings: Headings) -> dict[str, int]:
    """The `codes` or `interval` of each line: headed like its text, labelled, or else next after its text."""
    unplaced = [at for at, heading in details.items() if not is_placed(heading)]
    found: dict[str, list[int]] = {}
    for at, heading in details.items():
        if is_placed(heading):
            names: Collection[str] = [role for role, own in texts.items() if _place(headings[own]) == _place(heading)]
            line = heading.line or (PART_II if heading.stage == "contributing" else 0)
            names = names or LINE_NAMES[line - 1 : line]
        else:
            before = sorted((role for role in texts if texts[role] < at), key=texts.__getitem__)
            names = before[-1:] if len(unplaced) > 1 else ()
        for name in list(names)[:1]:
            found.setdefault(f"{kind}_{name.partition('+')[0]}", []).append(at)
    return {name: at for role, columns in found.items() for name, at in as_pieces(role, columns).items()}


def _place(heading: Heading) -> object:
    return heading.line or (heading.stage, heading.number)
