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
        rows = [split_line(line[:100_000], delimiter) for line in head]
        if declared:
            rows[0] = []
        index = columns.find_header(rows, named)
        if index is None:
            index = next((i for i, cells in enumerate(rows) if any(map(str.strip, cells))), 0)
        cells = rows[index] if rows else []
        candidates.append(Header(index, delimiter, cells, columns.known_columns(cells, named)))
    best = max(candidates, key=lambda header: (header.known, len(header.cells)))
    return best if len(best.cells) > 1 else best._replace(delimiter=ONE_COLUMN)


def read_delimited(text: Text, head: list[str], header: Header, format: str) -> Table:
    """`head` holds the lines already taken from the text."""
    if not any(map(str.strip, header.cells)):
        raise IcdseqError(f"{text.name}: the file is empty; a table starts with its header")
    above = [line for line in head[: header.place] if line.strip(f'{_DELIMITERS}" \r\n')]
    notes = count_note(text.name, sum("sep=" not in line[:5].lower() for line in above), columns.TITLE_NOTE)
    rows = _rows(text.name, chain(head[header.place :], text.lines), header)
    preamble = "".join(head[: header.place + 1])
    return Table(text.name, format, list(map(_unescaped, header.cells)), rows, notes, header.delimiter, text, preamble)


def _rows(name: str, lines: Iterator[str], header: Header) -> Iterator[Row]:
    """`lines` starts at the header."""
    delimiter, width, layout = header.delimiter, len(header.cells), columns.exchange_layout(header.cells)
    is_exact = layout is not None and columns.last_predicted(header.cells) is None
    has_free_text = is_exact and layout in CLEF_LAYOUTS and delimiter == ";"
    texts = [i for i, cell in enumerate(header.cells) if has_free_text and plain(cell) in ("rawtext", "standardtext")]
    # Some programs leave out a row's last empty cells. A row that stops before its text is broken.
    fewest = width if layout in CLEF_LAYOUTS else columns.first_text_column(header.cells) + 1
    is_iris = columns.column_named(header.cells, "certificatekey") is not None
    blank = f"{delimiter} \t\r\n\xa0\x1a"
    for row, cells, written in _parsed(name, lines, header, bool(texts)):
        if not written.strip(blank) or ('"' in written and width > 1 and not any(map(str.strip, cells))):
            continue
        if surplus := len(cells) - width:
            if surplus > 0 and texts:
                _rejoin(cells, surplus, texts[0], texts[-1])
            elif any(map(str.strip, cells[width:])):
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


def _rejoin(cells: list[str], surplus: int, first: int, last: int) -> None:
    """Mend a CLEF row that semicolons in its text split into `surplus` cells too many. Aligned rows have two texts."""
    shares = range(surplus, max(surplus - 100, -1), -1)
    share = next((n for n in shares if all(map(_FIXED_FIELD.fullmatch, cells[first + n + 1 : last + n]))), surplus)
    for column, extra in (first, share), (last, surplus - share):
        cells[column : column + extra + 1] = [";".join(cells[column : column + extra + 1])]


def _escaped(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would take for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell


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
