"""CSV and TSV, with the unescaped text of CLEF's files."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from types import SimpleNamespace
from typing import BinaryIO, NamedTuple

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import columns
from icdseq.corpora.formats.decoding import Text
from icdseq.corpora.formats.options import MAX_ROW
from icdseq.corpora.formats.source import CLEF_LAYOUTS, Row, Table, row_error, title_notes
from icdseq.corpora.text import plain

ONE_COLUMN = "\x1f"
"""The delimiter of a file with a single column, whose commas are text."""
_DELIMITERS = "\t;,|"
_FORMULA = re.compile(r"['\s]*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")
_MAY_BE_FORMULA = re.compile(r"[=+\-@](?<=['\s,;].)")
_FIXED_FIELD = re.compile(r"[\d-]*|NULL")


class Header(NamedTuple):
    place: int
    delimiter: str
    cells: list[str]
    known: int


class WrittenCells(list[str]):
    """A row that remembers how it was written, so that it can be handed back untouched."""

    written: str


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells of one line. Quotes that do not pair up are text."""
    try:
        return next(csv.reader([line], delimiter=delimiter, strict=True, skipinitialspace=True), [])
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
    titles = sum(not line.lstrip('"').lower().startswith("sep=") for line in above)
    splitter = _Splitter(text.name, chain(head[header.place + 1 :], text.lines), header, head[header.place])
    names = [_unguarded(cell) for cell in header.cells]
    table = Table(text.name, format, names, splitter.rows(), title_notes(text.name, titles), header.delimiter, text)
    table.opening = "".join(head[: header.place + 1])
    return table


class _Splitter:
    """Lines to rows. Most lines have no quotes and are simply split."""

    def __init__(self, name: str, lines: Iterator[str], header: Header, header_line: str) -> None:
        self.name, self.lines, self.delimiter = name, lines, header.delimiter
        self.first_row, self.width = header.place + 2, len(header.cells)
        self.padded = f"{header.delimiter} " in header_line
        layout = columns.exchange_layout(header.cells)
        self.exact = layout is not None and columns.last_predicted(header.cells) is None
        self.remember = layout == "iris"
        self.free_text: list[int] = []
        if self.exact and layout in CLEF_LAYOUTS and header.delimiter == ";":
            self.free_text = [i for i, cell in enumerate(header.cells) if plain(cell) in ("rawtext", "standardtext")]
        # Some programs leave out a row's last empty cells. A row that stops before its text is broken.
        self.fewest = self.width if layout in CLEF_LAYOUTS else columns.first_text_column(header.cells) + 1

    def rows(self) -> Iterator[Row]:
        delimiter, width, exact, remember = self.delimiter, self.width, self.exact, self.remember
        blank = f"{delimiter} \t\r\n\xa0\x1a"
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
        continued = 0
        for row, line in enumerate(self.lines, self.first_row):
            row += continued
            if '"' in line:
                taken = [line]
                cells = self._quoted(taken, row)
                line, continued = "".join(taken), continued + len(taken) - 1
                if width > 1 and not any(map(str.strip, cells)):
                    continue
            elif line.strip(blank):
                cells = line.rstrip("\r\n").split(delimiter)
            else:
                continue
            if len(cells) != width:
                cells = self._fitted(cells, row, line)
            if not exact and "'" in line:
                cells = [_unguarded(cell) for cell in cells]
            if remember:
                cells = WrittenCells(cells)
                cells.written = line
            yield row, cells

    def _quoted(self, taken: list[str], row: int) -> list[str]:
        """The cells of the row that starts with taken[0]. Further lines that it runs over are appended."""
        literal = taken[0].rstrip("\r\n").split(self.delimiter)
        whole = bool(self.free_text) and len(literal) >= self.width
        lines = taken if whole else self._following(taken, row)
        try:
            cells = next(csv.reader(lines, delimiter=self.delimiter, strict=True, skipinitialspace=self.padded))
        except csv.Error as error:
            if whole or (len(taken) == 1 and "expected after" in str(error) and len(literal) == self.width):
                return literal
            raise row_error(self.name, row, "a quotation mark is not closed properly; is the file cut short?") from None
        return literal if whole and len(cells) != self.width else cells

    def _following(self, taken: list[str], row: int) -> Iterator[str]:
        yield taken[0]
        length = 0
        for line in self.lines:
            length += len(line)
            if length > MAX_ROW:
                raise row_error(self.name, row, f"a quoted cell is longer than the limit of {MAX_ROW:,} characters")
            taken.append(line)
            yield line

    def _fitted(self, cells: list[str], row: int, line: str) -> list[str]:
        surplus = len(cells) - self.width
        if surplus > 0 and self.free_text:
            return self._rejoined(cells, surplus)
        if surplus > 0 and not any(map(str.strip, cells[self.width :])):
            return cells[: self.width]
        if surplus < 0 and len(cells) >= self.fewest and line.endswith(("\n", "\r")):
            return cells + [""] * -surplus
        hint = "put quotes around a cell that holds the delimiter" if surplus > 0 else "is the file cut short?"
        raise row_error(self.name, row, f"{len(cells)} cell(s) where the header has {self.width}; {hint}")

    def _rejoined(self, cells: list[str], surplus: int) -> list[str]:
        """CLEF's text is what lies between the fixed fields. An aligned row has two texts to share the surplus."""
        first, last = self.free_text[0], self.free_text[-1]
        shares = range(surplus, max(surplus - 100, -1), -1)
        share = next((n for n in shares if all(map(_FIXED_FIELD.fullmatch, cells[first + n + 1 : last + n]))), surplus)
        for column, extra in (first, share), (last, surplus - share):
            cells[column : column + extra + 1] = [";".join(cells[column : column + extra + 1])]
        return cells


def _guarded(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would take for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def join_row(cells: Iterable[str], delimiter: str) -> str:
    """One row with the quotes that it needs, and no line end."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\r\n").writerow(cells)
    return text.getvalue()[:-2]


def write_delimited(file: BinaryIO, rows: Iterable[Sequence[str]], delimiter: str) -> None:
    """Write formula-safe UTF-8."""
    rows = iter(rows)
    while chunk := list(islice(rows, 200)):
        # One search over many rows is much quicker than a look at each cell.
        text = "\n".join([*map(delimiter.join, chunk), ""])
        if _MAY_BE_FORMULA.search(f"\n{text}"):
            chunk = [list(map(_guarded, cells)) for cells in chunk]
            text = "\n".join([*map(delimiter.join, chunk), ""])
        marks = text.count(delimiter) + text.count("\n")
        if marks != sum(map(len, chunk)) or '"' in text or "\r" in text or len(chunk[0]) == 1:
            # With CR in its line end, csv quotes a cell that holds one.
            quoted: list[str] = []
            csv.writer(SimpleNamespace(write=quoted.append), delimiter=delimiter).writerows(chunk)
            text = "".join([f"{row[:-2]}\n" for row in quoted])
        file.write(text.encode())
