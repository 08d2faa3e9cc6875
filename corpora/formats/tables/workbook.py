"""Workbooks. calamine reads xls and ods; xlsx needs openpyxl, which sees formulas and number formats."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from tempfile import NamedTemporaryFile
from threading import Lock
from typing import Any, BinaryIO

from icdseq.corpora.atomic import private_folder
from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats.options import check_unpacked
from icdseq.corpora.formats.source import Row, Table, count_note, library_errors
from icdseq.corpora.formats.tables import columns
from icdseq.corpora.formats.tables.cells import as_text
from icdseq.corpora.text import plain

_KIND = "an xlsx, xls or ods workbook with no password"
_MAX_ROWS, _MAX_COLUMNS, _MAX_CELL = 1_048_576, 16_384, 32_767
# Excel writes a control character as _x000D_, and so has to escape text that looks like that too.
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")
_SPOOLER, _SPOOLING = "openpyxl.worksheet._writer.NamedTemporaryFile", Lock()
_DATES = {datetime: "yyyy-mm-dd h:mm:ss", date: "yyyy-mm-dd", time: "h:mm:ss"}


def read_workbook(file: BinaryIO, name: str, named: Mapping[str, str]) -> Table:
    """The sheet of lines, with the Ident sheet if there is one. Messages number sheets, whose names may be data."""
    with library_errors(name, _KIND):
        is_xlsx = file.read(2) == b"PK" and "mimetype" not in _checked_members(file, name)
        sheets = dict(enumerate(_xlsx_sheets(file) if is_xlsx else _other_sheets(file), 1))
    tables = {
        number: table
        for number, (title, _, rows) in sheets.items()
        if (table := _table(name, _filled_rows(name, rows), named, (file, title) if is_xlsx else None))
    }
    if not tables:
        raise IcdseqError(f"{name}: the workbook is empty; a table starts with its header")
    ident = next((number for number in tables if plain(sheets[number][0]).endswith("ident")), 0)
    if wanted := plain(named.get("sheet", "")):
        found = [n for n in tables if plain(sheets[n][0]) == wanted] or [n for n in tables if str(n) == wanted]
    else:
        shown = [n for n in tables if n != ident and sheets[n][1]] or list(tables)
        found = [n for n in shown if columns.exchange_layout(tables[n].header) == "iris"]
        found = found or [n for n in shown if columns.has_text_column(tables[n].header, named)]
        found = found or [n for n in shown if columns.known_columns(tables[n].header, named) > 1] or shown[:1]
    if len(found) != 1:
        numbers = ", ".join(map(str, found or tables))
        raise IcdseqError(f"{name}: choose among the sheets {numbers} with --column sheet=NAME, or sheet=NUMBER")
    table = tables[found[0]]
    table.ident = tables.get(ident)
    table.notes += [f"{name}: read sheet {found[0]} of {len(sheets)}"] * (len(tables) > 1)
    return table


def _checked_members(file: BinaryIO, name: str) -> list[str]:
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        check_unpacked(name, sum(part.file_size for part in members), sum(part.compress_size for part in members))
        return archive.namelist()


def _table(
    name: str, rows: Iterator[Row], named: Mapping[str, str], sheet: tuple[BinaryIO, str] | None
) -> Table | None:
    head = list(islice(rows, columns.HEADER_ROWS))
    if not head:
        return None
    place = columns.find_header([list(map(as_text, cells)) for _, cells in head], named) or 0
    width = max(len(cells) for _, cells in head[place:])

    def padded(row: Row) -> Row:
        if len(row[1]) > width:
            raise row_error(name, row[0], f"a cell in column {len(row[1])} has no header above it")
        return row[0], row[1] + [None] * (width - len(row[1]))

    header, body = list(map(as_text, padded(head[place])[1])), map(padded, chain(head[place + 1 :], rows))
    notes = count_note(name, place, columns.TITLE_NOTE)
    return Table(name, "xlsx", header, body, notes, sheet=sheet and (*sheet, head[place][0]))


def _filled_rows(name: str, rows: Iterable[list[Any]]) -> Iterator[Row]:
    """The rows that are not empty, up to their last value."""
    with library_errors(name, _KIND):
        for row, cells in enumerate(rows, 1):
            if row > _MAX_ROWS or len(cells) > _MAX_COLUMNS:
                raise row_error(name, row, "lies outside an Excel sheet")
            while cells and not as_text(cells[-1]).strip():
                cells.pop()
            if cells:
                yield row, cells


def _other_sheets(file: BinaryIO) -> Iterator[tuple[str, bool, Iterable[list[Any]]]]:
    """Each sheet's title, whether it is visible, and its rows."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)
    for sheet in book.sheets_metadata:
        cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
        rows = cells.to_python(skip_empty_area=False, preserve_errors=True)
        yield sheet.name, sheet.visible == SheetVisibleEnum.Visible, rows


def _xlsx_sheets(file: BinaryIO, data_only: bool = False) -> Iterator[tuple[str, bool, Iterable[list[Any]]]]:
    from openpyxl import load_workbook

    warnings.filterwarnings("ignore", module="openpyxl")  # Some of its warnings quote a cell.
    sheets: list[Any] = load_workbook(file, read_only=True, data_only=data_only, keep_links=False).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs state them wrongly.
        yield sheet.title, sheet.sheet_state == "visible", sheet.iter_rows() if data_only else _values(file, sheet)


def _values(file: BinaryIO, sheet: Any) -> Iterator[list[Any]]:
    """A formula gives its saved result or, where it has none, its own text. "- sepsis" is typed as a formula."""
    saved = (row for title, _, rows in _xlsx_sheets(file, True) if title == sheet.title for row in enumerate(rows))
    for row, cells in enumerate(sheet.iter_rows()):
        if any(cell.data_type == "f" for cell in cells):
            results = next(results for number, results in saved if number == row)
            cells = list(map(_formula_cell, cells, results, strict=True))
        yield list(map(_value, cells))


def _formula_cell(own: Any, result: Any) -> Any:
    unusable = result.data_type == "e" or (result.value is None and result.data_type == "n")
    return own if unusable and isinstance(own.value, str) else result


def _value(cell: Any) -> object:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value) if "_x" in value else value
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))  # An identifier that is shown with its leading zeros.
    return value


def write_workbook(file: BinaryIO, rows: Iterable[Sequence[object]]) -> None:
    import xlsxwriter

    packed = io.BytesIO()  # A ZipFile whose disk fills up prints a traceback when it is collected.
    with private_folder() as spool:
        book = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": spool})
        sheet, quoted = book.add_worksheet("icdseq"), book.add_format({"quote_prefix": True})
        dates = {kind: book.add_format({"num_format": shown}) for kind, shown in _DATES.items()}
        for row, cells in enumerate(rows):
            if row == _MAX_ROWS:
                raise IcdseqError(f"an xlsx sheet holds at most {_MAX_ROWS:,} rows; write CSV or Parquet")
            for column, value in enumerate(cells):
                if not isinstance(value, str) and _is_native(value):
                    sheet.write(row, column, value, next((dates[k] for k in dates if isinstance(value, k)), None))
                elif len(text := as_text(value)) > _MAX_CELL:
                    raise IcdseqError(f"row {row + 1}: an xlsx cell holds at most {_MAX_CELL:,} characters; write CSV")
                elif text:
                    sheet.write_string(row, column, text, quoted if text[0] in "=+-@#" else None)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # the OSError
    file.write(packed.getbuffer())


def _is_native(value: object) -> bool:
    """Whether Excel can hold a value as it is: it keeps 15 digits, and knows no time zone or early date."""
    if isinstance(value, int | float):
        return abs(value) < 1e15
    if isinstance(value, date | time):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1901) > 1900
    return isinstance(value, Decimal) and value.is_finite() and len(str(value)) < 16


def rewrite_workbook(file: BinaryIO, table: Table, changes: Mapping[tuple[int, int], Any]) -> None:
    """Save the table's workbook, every sheet of it, with new values at (row, column), both counted from 1."""
    from unittest.mock import patch

    from openpyxl import load_workbook

    assert table.sheet is not None
    with library_errors(table.name, _KIND):
        book = load_workbook(table.sheet[0], rich_text=True)
    for (row, column), value in changes.items():
        book[table.sheet[1]].cell(row, column, value)
    packed = io.BytesIO()
    # openpyxl spools each sheet to the system's temporary folder, and has no setting for another.
    with _SPOOLING, private_folder() as spool, patch(_SPOOLER, partial(NamedTemporaryFile, dir=spool)):
        book.save(packed)
    file.write(packed.getbuffer())
