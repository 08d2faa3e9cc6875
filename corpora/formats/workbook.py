"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date, time
from decimal import Decimal
from itertools import chain, islice
from typing import Any, BinaryIO

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.cells import as_text
from icdseq.corpora.formats.columns import HEADER_ROWS, exchange_layout, find_header, has_text_column
from icdseq.corpora.formats.options import check_unpacked
from icdseq.corpora.formats.source import Row, Table, row_error, title_notes
from icdseq.corpora.text import plain

_MAX_ROWS, _MAX_COLUMNS, _MAX_CELL = 1_048_576, 16_384, 32_767
# Excel writes a control character as _x000D_, and so has to escape text that looks like that too.
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x(?:00[01][0-9A-F]|005F|FFF[EF])_)")


@contextmanager
def _parsing(name: str) -> Iterator[None]:
    """openpyxl has no error of its own for a damaged file, and its messages may quote a cell."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except IcdseqError:
        raise
    except Exception:
        raise IcdseqError(f"{name}: not an xlsx workbook, or one that is damaged or cut short") from None


def read_workbook(file: BinaryIO, name: str, named: Mapping[str, str]) -> Table:
    """The sheet of lines, with the Ident sheet if there is one."""
    from openpyxl import load_workbook

    with _parsing(name):
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
        check_unpacked(name, sum(part.file_size for part in members), sum(part.compress_size for part in members))
        sheets = load_workbook(file, read_only=True, keep_links=False).worksheets
    tables = [table for sheet in sheets if (table := _sheet_table(file, name, sheet, named))]
    ident = next((table for table in tables if plain(table.sheet).endswith("ident")), None)
    hidden = {sheet.title for sheet in sheets if sheet.sheet_state != "visible"}
    if wanted := named.get("sheet"):
        found = [table for table in tables if plain(table.sheet) == plain(wanted)]
    else:
        shown = [table for table in tables if table is not ident and table.sheet not in hidden] or tables
        found = [table for table in shown if exchange_layout(table.header) == "iris"]
        found = found or [table for table in shown if has_text_column(table.header, named)] or shown[:1]
    if not tables:
        raise IcdseqError(f"{name}: the workbook is empty; a table starts with its header")
    if len(found) != 1:
        titles = ", ".join(table.sheet for table in found or tables)
        raise IcdseqError(f"{name}: choose a sheet with --column sheet=NAME. Sheets found: {titles}")
    if len(tables) > 1:
        found[0].notes.append(f"{name}: read the sheet {found[0].sheet!r}")
    found[0].ident, found[0].file = ident, file
    return found[0]


def _sheet_table(file: BinaryIO, name: str, sheet: Any, named: Mapping[str, str]) -> Table | None:
    rows = _sheet_rows(file, name, sheet)
    head = list(islice(rows, HEADER_ROWS))
    if not head:
        return None
    place = find_header([list(map(as_text, cells)) for _, cells in head], named) or 0
    header = list(map(as_text, head[place][1]))
    header += [""] * (max(len(cells) for _, cells in head[place:]) - len(header))
    body = _as_wide_as(name, len(header), chain(head[place + 1 :], rows))
    return Table(name, "xlsx", header, body, title_notes(name, place), sheet=sheet.title, header_row=head[place][0])


def _as_wide_as(name: str, width: int, rows: Iterator[Row]) -> Iterator[Row]:
    for row, cells in rows:
        if len(cells) > width:
            raise row_error(name, row, f"a cell in column {len(cells)} has no header above it")
        yield row, cells + [None] * (width - len(cells))


def _sheet_rows(file: BinaryIO, name: str, sheet: Any) -> Iterator[Row]:
    """The rows that are not empty. A formula gives its saved result or, where it has none, its own text."""
    sheet.reset_dimensions()  # Some programs state them wrongly.
    rows, results = enumerate(sheet.iter_rows(), 1), _saved_results(file, sheet.title)
    while True:
        chunk = []
        with _parsing(name):
            for row, cells in rows:
                if row > _MAX_ROWS or len(cells) > _MAX_COLUMNS:
                    raise row_error(name, row, "lies outside an Excel sheet")
                if any(cell.data_type == "f" for cell in cells):
                    saved = next(result for number, result in results if number == row)
                    cells = [_formula_cell(own, result) for own, result in zip(cells, saved, strict=True)]
                values = list(map(_value, cells))
                while values and not as_text(values[-1]).strip():
                    values.pop()
                if values:
                    chunk.append((row, values))
                if len(chunk) == HEADER_ROWS:
                    break
        if not chunk:
            return
        yield from chunk


def _saved_results(file: BinaryIO, title: str) -> Iterator[tuple[int, Any]]:
    from openpyxl import load_workbook

    sheet: Any = load_workbook(file, read_only=True, data_only=True, keep_links=False)[title]
    sheet.reset_dimensions()
    yield from enumerate(sheet.iter_rows(), 1)


def _formula_cell(own: Any, result: Any) -> Any:
    """Text typed as "- sepsis" becomes a formula whose result is an error."""
    unusable = result.data_type == "e" or (result.value is None and result.data_type == "n")
    return own if unusable and isinstance(own.value, str) else result


def _value(cell: Any) -> object:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value) if "_x" in value else value
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))  # An identifier that is shown with its leading zeros.
    return value


def write_workbook(file: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def stored(value: object, row: int) -> object:
        if _is_native(value):
            return value
        text = _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", as_text(value))
        if len(text) > _MAX_CELL:
            raise IcdseqError(f"row {row}: an xlsx cell holds at most {_MAX_CELL:,} characters; write CSV or Parquet")
        if not text.startswith(("=", "+", "-", "@", "#")):
            return text or None
        cell = WriteOnlyCell(sheet, text)
        cell.data_type, cell.quotePrefix = "s", True
        return cell

    book = Workbook(write_only=True)
    sheet: Any = book.create_sheet("icdseq")
    try:
        for row, cells in enumerate(chain([header], rows), 1):
            if row > _MAX_ROWS:
                raise IcdseqError(f"an xlsx sheet holds at most {_MAX_ROWS:,} rows; write CSV or Parquet")
            sheet.append([stored(value, row) for value in cells])
        _save(book, file)
    except BaseException:
        # The rows so far lie in a temporary file.
        with suppress(Exception):
            sheet.close()
        with suppress(Exception):
            sheet._writer.cleanup()
        raise


def _save(book: Any, file: BinaryIO) -> None:
    """Through memory, because a ZipFile whose disk fills up prints a traceback when it is collected."""
    packed = io.BytesIO()
    book.save(packed)
    file.write(packed.getbuffer())


def _is_native(value: object) -> bool:
    """Whether Excel can hold a value as it is: it keeps 15 digits, and knows no time zone or early date."""
    if isinstance(value, int | float):
        return abs(value) < 1e15
    if isinstance(value, date | time):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1901) > 1900
    return value is None or (isinstance(value, Decimal) and value.is_finite() and len(str(value)) < 16)


def rewrite_workbook(file: BinaryIO, table: Table, changes: Mapping[tuple[int, int], object]) -> None:
    """Save the table's workbook, every sheet of it, with new values at (row, column), both counted from 1."""
    from openpyxl import load_workbook

    assert table.file is not None
    with _parsing(table.name):
        book = load_workbook(table.file, rich_text=True)
    for (row, column), value in changes.items():
        book[table.sheet].cell(row, column).value = value  # type: ignore[assignment,unused-ignore]
    _save(book, file)
