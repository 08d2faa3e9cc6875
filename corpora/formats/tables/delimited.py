"""CSV and TSV, with the unescaped text of CLEF's files."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched, chain
from types import SimpleNamespace
from typing import Any, BinaryIO, NamedTuple

from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats.decoding import Text
from icdseq.corpora.formats.options import MAX_ROW
from icdseq.corpora.formats.source import CLEF_LAYOUTS, Row, Table, count_note
from icdseq.corpora.formats.tables import columns
from icdseq.corpora.formats.tables.cells import as_text
from icdseq.corpora.formats.tables.remarks import Remarks
from icdseq.corpora.text import plain

ONE_COLUMN = "\x1f"
"""The delimiter of a file with a single column, whose commas are text."""
_DELIMITERS = "\t;,|"
_FORMULA = re.compile(r"['\s]*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")
_HAS_FORMULA = re.compile(f"\0{_FORMULA.pattern}")
_FIXED_FIELD = re.compile(r"[\d-]*|NULL")


class Header(NamedTuple):
    place: int
    delimiter: str
    cells: list[str]
    known: int
    """How many of its cells are column names that icdseq knows."""
    titles: int
    """How many rows above it are not empty."""


class WrittenCells(list[str]):
    """A row that remembers how it was written, so that it can be handed back untouched."""

    written: str


def split_line(line: str, delimiter: str, padded: bool = True) -> list[str]:
    """The cells of one line. Quotes that do not pair up are text."""
    try:
        return next(csv.reader([line], delimiter=delimiter, strict=True, skipinitialspace=padded), [])
    except csv.Error:
        return line.rstrip("\r\n").split(delimiter)


def find_header(head: Sequence[str], named: Mapping[str, str]) -> Header:
    """The header among a file's first lines. If no name is known, the first line that is not empty."""
    declared = re.fullmatch(r'"?sep=(.)"?[\s,;]*', head[0], re.IGNORECASE) if head else None
    candidates = []
    for delimiter in declared[1] if declared and declared[1] in _DELIMITERS else _DELIMITERS:
        rows = list(_head_rows([line[:100_000] for line in head], delimiter))
        if declared:
            rows[0] = []
        first, last, cells = columns.find_header(rows, named)
        titles = sum(any(cell.strip(f'{_DELIMITERS}" ') for cell in row) for row in rows[:first])
        candidates.append(Header(last, delimiter, cells, columns.known_columns(cells, named), titles))
    best = max(candidates, key=lambda header: (header.known, len(header.cells)))
    return best if len(best.cells) > 1 else best._replace(delimiter=ONE_COLUMN)


def _head_rows(lines: list[str], delimiter: str) -> Iterator[list[str]]:
    """Cells for each line. A row with line breaks in quotes, as wrapped headings have, stands at its last line."""
    at = 0
    while at < len(lines):
        reader = csv.reader(lines[at : at + 20], delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            cells, count = next(reader), reader.line_num
        except csv.Error:
            cells, count = split_line(lines[at], delimiter), 1
        yield from [*[[]] * (count - 1), cells]
        at += count


def read_delimited(text: Text, head: list[str], header: Header, format: str) -> Table:
    """`head` holds the lines already taken from the text."""
    if not any(map(str.strip, header.cells)):
        raise IcdseqError(f"{text.name}: the file is empty; a table starts with its header")
    notes = count_note(text.name, header.titles, columns.TITLE_NOTE)
    rows = _rows(text.name, chain(head[header.place :], text.lines), header, notes)
    preamble = "".join(head[: header.place + 1])
    return Table(text.name, format, list(map(_unescaped, header.cells)), rows, notes, header.delimiter, text, preamble)


def _rows(name: str, lines: Iterator[str], header: Header, notes: list[str]) -> Iterator[Row]:
    """`lines` starts at the header."""
    delimiter, width, layout = header.delimiter, len(header.cells), columns.exchange_layout(header.cells)
    is_exact = layout is not None and columns.last_predicted(header.cells) is None
    has_free_text = is_exact and layout in CLEF_LAYOUTS and delimiter == ";"
    texts = [i for i, cell in enumerate(header.cells) if has_free_text and plain(cell) in ("rawtext", "standardtext")]
    # Some programs leave out a row's last empty cells. A row that stops before its text is broken.
    after_text = columns.first_text_column(header.cells) + 1
    fewest, remarks = width if layout in CLEF_LAYOUTS else after_text, Remarks(name, header.cells, notes)
    is_iris = columns.column_named(header.cells, "certificatekey") is not None
    blank = f"{delimiter} \t\r\n\xa0\x1a"
    for row, cells, written in _parsed(name, lines, header, bool(texts)):
        if not written.strip(blank) or ('"' in written and width > 1 and not any(map(str.strip, cells))):
            continue
        if remarks.is_one(row, cells):
            continue
        if surplus := len(cells) - width:
            if surplus > 0 and texts:
                _rejoin(cells, surplus, texts[0], texts[-1])
            elif any(map(str.strip, cells[width:])) or (surplus > 0 and _is_spilt(cells, after_text)):
                advice = "put quotes around a cell that holds the delimiter"
                raise row_error(name, row, f"{len(cells)} cell(s) where the header has {width}; {advice}")
            elif len(cells) < (fewest if written.endswith(("\n", "\r")) else width):
                raise row_error(name, row, f"{len(cells)} cell(s) where the header has {width}; is the file cut short?")
            cells = (cells + [""] * width)[:width]
        if not is_exact and "'" in written:
            cells = list(map(_unescaped, cells))
        if is_iris:
            cells = WrittenCells(cells)
            cells.written = written
        yield row, cells
    remarks.close()


def _is_spilt(cells: list[str], after_text: int) -> bool:
    """Whether the cell after the text starts with a space, as the second half of "IDM, HTA" does."""
    return bool(re.match(r" \w", cells[after_text])) and not cells[after_text - 1].startswith(" ")


def _parsed(name: str, lines: Iterator[str], header: Header, is_clef: bool) -> Iterator[tuple[int, list[str], str]]:
    """Each row's number, cells and written form. Where quotes do not pair up but the cells fit, the quotes are text."""
    delimiter, width, padded = header.delimiter, len(header.cells), f"{header.delimiter} " in next(lines)
    taken: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            if is_clef and '"' in line and len(taken) == 1 and line.count(";") + 1 >= width:
                cells = split_line(line, ";", padded)  # A stray quote must not swallow the next lines.
                line = join_row(cells if len(cells) == width else line.rstrip("\r\n").split(";"), ";")
            yield line

    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    reader = csv.reader(remembered(), delimiter=delimiter, strict=True, skipinitialspace=padded)
    row = header.place + 2
    while True:
        try:
            for cells in reader:
                if len(taken) > 1 and _are_rows(taken, delimiter, width):
                    yield from ((at, split_line(line, delimiter), line) for at, line in enumerate(taken, row))
                else:
                    yield row, cells, "".join(taken)
                row += len(taken)
                taken.clear()
            return
        except csv.Error as error:
            cells = split_line(taken[0], delimiter, padded)
            if len(taken) > 1 or "expected after" not in str(error) or len(cells) != width:
                raise row_error(name, row, "a quotation mark is not closed properly; is the file cut short?") from None
            yield row, cells, taken.pop()
            row += 1


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether two stray quotes made one cell of several rows: each has all its cells, and a number in the same one."""
    rows = [line.split(delimiter) for line in lines]
    if any(len(cells) != width or '"' in map(str.strip, cells) for cells in rows) or width == 1:
        return False
    shapes = ({re.sub(r"\d+", "0", cell.strip()) for cell in column} for column in zip(*rows, strict=True))
    has_numbers = any(len(shape) == 1 and "0" in min(shape) for shape in shapes)
    return has_numbers or (delimiter == "\t" and len(rows) > 2 and all(cells[0].strip() for cells in rows))


def _rejoin(cells: list[str], surplus: int, first: int, last: int) -> None:
    """Mend a CLEF row that semicolons in its text split into `surplus` cells too many. Aligned rows have two texts."""
    shares = range(surplus, max(surplus - 100, -1), -1)
    share = next((n for n in shares if all(map(_FIXED_FIELD.fullmatch, cells[first + n + 1 : last + n]))), surplus)
    for column, extra in (first, share), (last, surplus - share):
        cells[column : column + extra + 1] = [";".join(cells[column : column + extra + 1])]


def is_formula(cell: str) -> bool:
    """Whether a spreadsheet might take it for one."""
    return bool(_FORMULA.match(cell)) and not _NEGATIVE_NUMBER.fullmatch(cell)


def _escaped(cell: str) -> str:
    return f"'{cell}" if is_formula(cell) else cell


def _unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def join_row(cells: Iterable[str], delimiter: str) -> str:
    """One row with the quotes that it needs, and no line end."""
    return str(csv.writer(SimpleNamespace(write=str), delimiter=delimiter).writerow(cells))[:-2]


def write_delimited(file: BinaryIO, rows: Iterable[Sequence[Any]], delimiter: str) -> None:
    """Write formula-safe UTF-8."""
    # With CR in its line end, csv quotes a cell that holds one.
    writer = csv.writer(SimpleNamespace(write=lambda row: row[:-2]), delimiter=delimiter)
    for chunk in batched(rows, 200, strict=False):
        try:  # One search over many rows is much quicker than a look at each cell.
            text = "\0".join(["", *map("\0".join, chunk)])
        except TypeError:
            text = None
        if text is None or _HAS_FORMULA.search(text):
            lines = [writer.writerow([_escaped(as_text(cell)) for cell in cells]) for cells in chunk]
        else:
            needs_quotes = len(chunk[0]) == 1 or any(mark in text for mark in f'{delimiter}"\r\n')
            lines = list(map(writer.writerow if needs_quotes else delimiter.join, chunk))
        file.write("\n".join([*lines, ""]).encode())
