"""Workbooks. calamine reads xls and ods; xlsx needs openpyxl, which sees formulas and number formats."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple

from icdseq.corpora.atomic import private_folder
from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats.options import check_unpacked
from icdseq.corpora.formats.source import Row, Table, count_note, library_errors
from icdseq.corpora.formats.tables import columns, sheet_xml
from icdseq.corpora.formats.tables.cells import as_text
from icdseq.corpora.formats.tables.columns.headings import read_headings
from icdseq.corpora.formats.tables.remarks import Remarks
from icdseq.corpora.text import plain

WORD_PROCESSOR = "a word-processor file, which is not read; copy its table to a spreadsheet, or save its lines as text"
_KIND = "an xlsx, xls or ods workbook with no password"
_MAX_ROWS, _MAX_COLUMNS, _MAX_CELL = 1_048_576, 16_384, 32_767
# Excel writes a control character as _x000D_, and so has to escape text that looks like that too.
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")
_DATES = {datetime: "yyyy-mm-dd h:mm:ss", date: "yyyy-mm-dd", time: "h:mm:ss"}


class _Sheet(NamedTuple):
    title: str
    is_visible: bool
    rows: Iterable[list[Any]]
    width: int
    """Up to its last value, which may be a stray remark far down."""
    merged: list[tuple[tuple[int, int], tuple[int, int]]]
    """The first and last row and column of each merged range, counted from 0."""
    path: str = ""
    """In an xlsx file."""


def read_workbook(file: BinaryIO, name: str, named: Mapping[str, str]) -> Table:
    """The sheet of lines, with the Ident sheet if there is one. Messages number sheets, whose names may be data."""
    with library_errors(name, _KIND):
        is_xlsx = file.read(2) == b"PK" and "mimetype" not in _checked_members(file, name)
        sheets = dict(enumerate(_xlsx_sheets(file) if is_xlsx else _other_sheets(file), 1))
    tables = {number: table for number, sheet in sheets.items() if (table := _table(name, file, sheet, named))}
    if not tables:
        raise IcdseqError(f"{name}: the workbook is empty; a table starts with its header")
    ident = next((number for number in tables if plain(sheets[number].title).endswith("ident")), 0)
    shown = []
    if wanted := plain(named.get("sheet", "")):
        found = [n for n in tables if plain(sheets[n].title) == wanted] or [n for n in tables if str(n) == wanted]
    else:
        shown = [n for n in tables if n != ident and sheets[n].is_visible] or list(tables)
        found = [n for n in shown if columns.exchange_layout(tables[n].header) == "iris"]
        with_text = [n for n in shown if columns.has_text_column(tables[n].header, named)]
        found = found or [n for n in with_text if _names_causes(tables[n].header)] or with_text
        found = found or [n for n in shown if columns.known_columns(tables[n].header, named) > 1] or shown[:1]
    if len(found) != 1:
        numbers = ", ".join(map(str, found or tables))
        raise IcdseqError(f"{name}: choose among the sheets {numbers} with --column sheet=NAME, or sheet=NUMBER")
    table = tables[found[0]]
    table.ident, table.other_sheets = tables.get(ident), {n: tables[n] for n in shown if n != found[0]}
    table.notes += [f"{name}: read sheet {found[0]} of {len(sheets)}"] * (len(tables) > 1)
    return table


def _names_causes(header: list[str]) -> bool:
    """A codebook has a "Description" too."""
    return any(each.cause_rank and each.meanings != {"wording"} for each in read_headings(header))


def _checked_members(file: BinaryIO, name: str) -> list[str]:
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        check_unpacked(name, sum(part.file_size for part in members), sum(part.compress_size for part in members))
        if "word/document.xml" in archive.namelist() or (
            "mimetype" in archive.namelist() and b".text" in archive.read("mimetype")
        ):
            raise IcdseqError(f"{name}: {WORD_PROCESSOR}")
        return archive.namelist()


def _table(name: str, file: BinaryIO, sheet: _Sheet, named: Mapping[str, str]) -> Table | None:
    rows = _filled_rows(name, sheet)
    head = list(islice(rows, columns.HEADER_ROWS))
    if not head:
        return None
    first, last, header = columns.find_header([list(map(as_text, cells)) for _, cells in head], named)
    width = max(sheet.width, len(header), *(len(cells) for _, cells in head[first:]))
    header, notes = header + [""] * (width - len(header)), count_note(name, first, columns.TITLE_NOTE)

    def body() -> Iterator[Row]:
        remarks = Remarks(name, header, notes)
        for row, cells in chain(head[last + 1 :], rows):
            if len(cells) > width:
                raise row_error(name, row, f"a cell in column {len(cells)} has no header above it")
            if not remarks.is_one(row, cells):
                yield row, cells + [None] * (width - len(cells))
        remarks.close()

    return Table(name, "xlsx", header, body(), notes, sheet=(file, sheet.path, head[last][0]) if sheet.path else None)


def _filled_rows(name: str, sheet: _Sheet) -> Iterator[Row]:
    """The rows that are not empty, up to their last value. A cell that is merged over several rows stands in each."""
    starts: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in sheet.merged:
        starts.setdefault(top + 1, []).extend([(left, bottom + 1)] * (bottom > top))
    spanning: dict[int, tuple[int, Any]] = {}
    with library_errors(name, _KIND):
        for row, cells in enumerate(sheet.rows, 1):
            if row > _MAX_ROWS or len(cells) > _MAX_COLUMNS:
                raise row_error(name, row, "lies outside an Excel sheet")
            while cells and not as_text(cells[-1]).strip():
                cells.pop()
            if cells:
                for at, (bottom, value) in spanning.items():
                    if row <= bottom:
                        cells += [None] * (at + 1 - len(cells))
                        cells[at] = value
                spanning |= {at: (bottom, cells[at]) for at, bottom in starts.get(row, ()) if at < len(cells)}
                yield row, cells


def _other_sheets(file: BinaryIO) -> Iterator[_Sheet]:
    from python_calamine import CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)
    for sheet in book.sheets_metadata:
        try:
            cells = book.get_sheet_by_name(sheet.name, load_merged_cells=True)
            merged = cells.merged_cell_ranges
        except MergedCellsNotSupported:  # In ods they are blank, as in CSV.
            cells, merged = book.get_sheet_by_name(sheet.name, load_merged_cells=False), []
        rows, is_visible = cells.to_python(False, preserve_errors=True), sheet.visible == SheetVisibleEnum.Visible
        yield _Sheet(sheet.name, is_visible, rows, max(map(len, rows), default=0), merged)


def _worksheets(file: BinaryIO, data_only: bool) -> list[Any]:
    from openpyxl import load_workbook

    warnings.filterwarnings("ignore", module="openpyxl")  # Some of its warnings quote a cell.
    sheets: list[Any] = load_workbook(file, read_only=True, data_only=data_only, keep_links=False).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs state them wrongly.
    return sheets


def _xlsx_sheets(file: BinaryIO) -> Iterator[_Sheet]:
    for sheet in _worksheets(file, data_only=False):
        path, is_visible = sheet._worksheet_path, sheet.sheet_state == "visible"
        yield _Sheet(sheet.title, is_visible, _values(file, sheet), *sheet_xml.outline(file, path), path)


def _values(file: BinaryIO, sheet: Any) -> Iterator[list[Any]]:
    """A formula gives its saved result or, where it has none, its own text. "- sepsis" is typed as a formula."""

    def saved_rows() -> Iterator[tuple[int, Any]]:
        yield from enumerate(next(each for each in _worksheets(file, True) if each.title == sheet.title).iter_rows())

    saved = saved_rows()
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
