"""Find a table's header, and tell the layouts that other systems define by theirs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, zip_longest
from typing import NamedTuple

from icdseq.corpora.formats.source import Layout
from icdseq.corpora.formats.tables.columns.headings import LOOSE, PLAIN, ROLES, Heading, read_heading, read_headings
from icdseq.corpora.text import plain

HEADER_ROWS = 50
"""How far down a header is looked for."""
TITLE_NOTE = "row(s) above the header were taken as a title"

# The worst rank at which a role tells where the header is. Other roles never do: "injury" is a diagnosis too.
_TELLING = {"text": LOOSE - 1, "codes": PLAIN + 1, "certificate": PLAIN + 1}
_TELLING |= dict.fromkeys(("year", "line", "sex", "age", "lang", "spans"), PLAIN)
_LEGENDS = {
    "mannerofdeath": "1=natural 2=accident 3=suicide 4=homicide 5=other 6=other 7=undetermined 8=pending",  # Iris
    "circobito": "1=accident 2=suicide 3=homicide 4=other",  # SIM
    "inttype": "1=minutes 2=hours 3=days 4=months 5=years",  # CLEF
}


class Header(NamedTuple):
    first: int
    last: int
    """Its rows: one, or two."""
    cells: list[str]


def is_known(heading: Heading) -> bool:
    """Whether it is surely a heading, and no row's value."""
    if heading.line and not (heading.meanings and not heading.has_other_words):
        return False
    is_telling = any(heading.rank(role) in range(worst + 1) for role, worst in _TELLING.items())
    return is_telling or heading.name == "predicted" or bool(heading.line)


def known_columns(cells: Sequence[str], named: Mapping[str, str]) -> int:
    """How many of a row's cells are names that mean something here."""
    headings, given = read_headings(cells), set(map(plain, named.values())) - {""}
    lines = {heading.line for heading in headings} - {None}
    has_lines = len(lines) > 1 and 1 in lines  # Without a line a, they are text, as in "hepatitis A, B, C".
    return len({each.name for each in headings if is_known(each) or each.name in given or (has_lines and each.line)})


def find_header(rows: Sequence[Sequence[str]], named: Mapping[str, str]) -> Header:
    """The first row with the most known names, or else the first of the widest. It may go on in a second row."""
    filled = [at for at, cells in enumerate(rows) if any(map(str.strip, cells))]
    best, most, widest = None, 0, 0
    for at in filled:
        known, width = known_columns(rows[at], named), _width(rows[at])
        if best is not None and 1 < _width(rows[best]) >= width and _has_text(rows[best], named):
            continue  # A value may happen to read like a heading.
        if known > most and (known > 1 or width > widest or width == widest == 1):
            best, most = at, known
        elif known == most == widest == 1 < width and _is_below_title(rows, at, named):
            best = at
        widest = max(widest, width)
    if best is None:
        return Header(at := next(iter(filled), 0), at, list(rows[at]) if rows else [])
    place = filled.index(best)
    for first, last in zip(filled[max(place - 1, 0) : place + 1], filled[max(place, 1) :], strict=False):
        if not exchange_layout(rows[best]) and (cells := _joined(rows[first], rows[last], named, best == first)):
            return Header(first, last, cells)
    return Header(best, best, list(rows[best]))


def _width(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _has_text(cells: Sequence[str], named: Mapping[str, str]) -> bool:
    return any(read_heading(cell).rank("text") in range(LOOSE) or cell in named.values() for cell in cells if cell)


def _is_below_title(rows: Sequence[Sequence[str]], at: int, named: Mapping[str, str]) -> bool:
    """A title such as "Causes of death" is a column's name too, but the rows under it are wider."""
    below = [cells for cells in rows[at + 1 :] if any(map(str.strip, cells))]
    if any(plain(cell) == "text" for cells in rows[:at] for cell in cells):
        return False
    return _has_text(rows[at], named) and 2 * sum(len(cells) > 1 for cells in below) > len(below)


def _joined(upper: Sequence[str], lower: Sequence[str], named: Mapping[str, str], is_upper_best: bool) -> list[str]:
    """Two rows as one header, or nothing if they are not one. An upper heading spans the blanks on its right."""
    pairs = [(above.strip(), below.strip()) for above, below in zip_longest(upper, lower, fillvalue="")]
    cells, group = [], ""
    for above, below in pairs:
        group = above or (group if below else "")
        cells.append(below if below == group else f"{group} {below}".strip())
    ours, theirs = known_columns(cells, named), known_columns(lower, named)
    if not is_upper_best:
        is_title = _width(upper) == 1 and pairs[0][0]
        fills_blank = any(not below and read_heading(above).meanings for above, below in pairs[: len(lower)])
        return cells if not is_title and ours + fills_blank > theirs else []
    headings = [read_heading(below) for _, below in pairs if below]
    are_words = all(each.meanings or each.line or each.number for each in headings)
    spans = are_words and any(below and not above for above, below in pairs) and ours > known_columns(upper, named)
    explains = sum(map(is_known, headings)) > max(1, len(headings) / 2) and ours >= theirs
    return cells if spans or explains else []


def exchange_layout(header: Sequence[str]) -> Layout | None:
    """The CLEF or Iris file that a header belongs to."""
    names = set(map(plain, header))
    if {"certificatekey", "linenb"} <= names:
        return "iris"
    if not {"docid", "lineid"} <= names:
        return None
    if "rawtext" not in names:
        has_text = any(read_heading(cell).rank("text") in range(LOOSE) for cell in header)
        return "submission" if "icd10" in names and not has_text else None
    return "aligned" if names & {"icd10", "causerank", "locationofdeath"} else "raw"


def is_sim(header: Sequence[str]) -> bool:
    """Whether it is Brazil's public file of deaths."""
    return {"linhaa", "linhab"} <= {name.strip().lower() for name in header}


def is_standard(header: Sequence[str]) -> bool:
    """Whether another system defines its columns and their values."""
    is_ident = column_named(header, "certificatekey", "primcausecode") is not None
    return is_ident or is_sim(header) or exchange_layout(header) is not None


def legend(header: Sequence[str], at: int) -> dict[str, str]:
    """What a column's numbers stand for, by its format or by a heading such as `Sex (0=male, 1=female)`."""
    name = plain(header[at])
    is_own = name in _LEGENDS and (name != "mannerofdeath" or column_named(header, "certificatekey") is not None)
    return dict(re.findall(r"(\d+) ?[=:] ?([^\W\d]+)", _LEGENDS[name] if is_own else header[at]))


def column_named(header: Sequence[str], *names: str) -> int | None:
    return next((index for index, name in enumerate(header) if plain(name) in names), None)


def first_text_column(header: Sequence[str]) -> int:
    """Where the text probably starts; the last column if no name tells."""
    if (own := column_named(header, *ROLES["text"].own.split())) is not None:
        return own
    return next((at for at, each in enumerate(read_headings(header)) if each.cause_rank), len(header) - 1)


def last_predicted(header: Sequence[str], stem: str = "predicted") -> int | None:
    """The column that was added last, under its own name or as `predicted_2`, `predicted_3` and so on."""
    pattern = re.compile(re.escape(plain(stem)) + r"(\d{0,6})")
    found = [(int(match[1] or 1), i) for i, name in enumerate(header) if (match := pattern.fullmatch(plain(name)))]
    return max(found)[1] if found else None


def unused_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, each numbered where it would repeat an earlier or a taken one."""
    used, result = {name.strip().casefold() for name in taken}, []
    for name in names:
        numbered = (f"{name}_{number}" if number > 1 else name for number in count(1))
        result.append(next(free for free in numbered if free.strip().casefold() not in used))
        used.add(result[-1].strip().casefold())
    return result
