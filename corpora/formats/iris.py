"""Write a MedCod table for Iris, whose LineNb counts from 0."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from icdseq.corpora.formats.cells import as_text
from icdseq.corpora.formats.columns import column_named
from icdseq.corpora.formats.delimited import join_row
from icdseq.corpora.formats.review import Review
from icdseq.corpora.formats.source import CodedRecord, Source, Table, line_place
from icdseq.corpora.formats.workbook import rewrite_workbook
from icdseq.corpora.formats.writing import DELIMITERS, write_rows

_HEADER = ["CertificateKey", "LineNb", "TextLine", "CodeLine", "IntervalLine", "CodeOnly"]

Change = tuple[list[Any], int, dict[int, object]]
"""A row's cells, its place in the file, and its new values by column."""


def write_medcod(
    file: BinaryIO, container: str, source: Source, records: Iterable[CodedRecord], review: Review, separator: str
) -> None:
    """An Iris export that stays in its own container is handed back with only CodeLine and CodeOnly changed."""
    table = source.table
    if table is None or source.layout != "iris":
        _write_plainly(file, container, _HEADER, _new_rows(source, records, review, separator))
        return
    header = list(table.header)
    codes_at = source.columns["codes"] if "codes" in source.columns else _column(header, "CodeLine")
    changes = _changes(records, review, separator, codes_at, _column(header, "CodeOnly"))
    if container == table.format == "xlsx":
        cells = {(row, at + 1): value for _, row, new in changes for at, value in new.items()}
        names = {(table.header_row, at + 1): header[at] for at in range(len(table.header), len(header))}
        rewrite_workbook(file, table, cells | names)
    elif container == table.format and table.delimiter:
        _rewrite_delimited(file, table, header[len(table.header) :], changes)
    else:
        padding = [None] * (len(header) - len(table.header))
        rows = ([new.get(at, cell) for at, cell in enumerate([*cells, *padding])] for cells, _, new in changes)
        _write_plainly(file, container, header, rows)


def _column(header: list[str], name: str) -> int:
    """The column of that name, which is added if the export lacks it."""
    if (index := column_named(header, name.lower())) is not None:
        return index
    header.append(name)
    return len(header) - 1


def _changes(
    records: Iterable[CodedRecord], review: Review, separator: str, codes_at: int, only_at: int
) -> Iterator[Change]:
    for cells, (line,), (answer,) in records:
        accepted = review.accepts(line, answer)
        yield cells, line.row, {codes_at: separator.join(answer.codes), only_at: 1} if accepted else {}


def _new_rows(source: Source, records: Iterable[CodedRecord], review: Review, separator: str) -> Iterator[list[object]]:
    for _, lines, answers in records:
        for line, answer in zip(lines, answers, strict=True):
            number = line_place(source.name, line, "Iris")
            codes = answer.codes if review.accepts(line, answer) else line.codes or ()
            yield [line.certificate, number - 1, line.text, separator.join(codes), "", int(bool(codes))]


def _write_plainly(file: BinaryIO, container: str, header: list[str], rows: Iterable[list[Any]]) -> None:
    """Iris must get the text exactly, so a CSV file has no apostrophes against formulas."""
    if container not in DELIMITERS:
        write_rows(file, container, header, rows, {})
        return
    delimiter = "\t" if container == "tsv" else ";"
    file.write(f"{join_row(header, delimiter)}\r\n".encode())
    file.writelines(f"{join_row(map(as_text, cells), delimiter)}\r\n".encode() for cells in rows)


def _rewrite_delimited(file: BinaryIO, table: Table, added: list[str], changes: Iterable[Change]) -> None:
    """Keep the encoding, the line ends and the quotes, so that a comparison shows only the new codes."""
    text, delimiter = table.text, table.delimiter
    assert text is not None
    mark = re.escape(delimiter)
    field = re.compile(rf'( *"(?:[^"]|"")*"|[^{mark}]*){mark}')
    opening = table.opening.rstrip("\r\n")
    opening = delimiter.join([opening, *added]) + table.opening[len(opening) :]
    file.write(f"{text.byte_order_mark}{opening}".encode(text.encoding))
    for cells, _, new in changes:
        written: str = cells.written  # type: ignore[attr-defined]
        if new or added:
            body = written.rstrip("\r\n")
            fields = field.findall(body + delimiter)
            fields += [""] * (len(cells) + len(added) - len(fields))
            for at, value in new.items():
                quoted = fields[at].startswith('"')
                fields[at] = f'"{value}"' if quoted else join_row([str(value)], delimiter)
            written = delimiter.join(fields) + written[len(body) :]
        file.write(written.encode(text.encoding))
