"""Write for Iris: codes to its MedCod table, whose LineNb counts from 0, and causes to its Ident table."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, BinaryIO

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.exchange.review import Review
from icdseq.corpora.formats.source import Source, Table, joined, line_place
from icdseq.corpora.formats.tables import sheet_xml
from icdseq.corpora.formats.tables.blocks import Ident, blocks, ident_roles
from icdseq.corpora.formats.tables.cells import as_text, read_optional
from icdseq.corpora.formats.tables.columns import column_named
from icdseq.corpora.formats.tables.delimited import is_formula, join_row
from icdseq.corpora.formats.tables.results import DELIMITERS, write_rows
from icdseq.corpora.records import CodedCertificate, CodedLine, Line

_MEDCOD = ["CertificateKey", "LineNb", "TextLine", "CodeLine", "IntervalLine", "CodeOnly"]

Change = tuple[int, list[Any], Mapping[int, object]]
"""A row's place in the file, its cells, and its new values by column."""


def write_medcod(
    file: BinaryIO, container: str, source: Source, coded: Iterable[CodedCertificate], review: Review
) -> None:
    """An Iris export is handed back with only CodeLine and CodeOnly changed."""
    if source.table is None or source.layout != "iris":
        _write_exactly(file, container, _MEDCOD, _new_rows(source, coded, review))
        return
    header, join = list(source.header), source.options.code_separator.join
    codes_at = source.columns["codes"] if "codes" in source.columns else _column(header, "CodeLine")
    only_at = _column(header, "CodeOnly")

    def change(line: Line, cells: list[Any], answer: CodedLine) -> Change:
        if line.codes is None and codes_at < len(cells) and read_optional(as_text(cells[codes_at])):
            line = line._replace(codes=())  # What cannot be parsed is Iris's to read.
        return line.row, cells, {codes_at: join(answer.codes), only_at: 1} if review.accepts(line, answer) else {}

    changes = (
        change(*each) for own, answers, _ in coded for each in zip(own.lines, own.original, answers, strict=True)
    )
    _write_changed(file, container, source.table, header, changes)


def write_ident(
    file: BinaryIO, container: str, source: Source, coded: Iterable[CodedCertificate], review: Review
) -> None:
    """The Ident table is handed back with only its empty UCCode and MainInjury cells filled."""
    table = source.table.ident if source.table and source.layout == "iris" else None
    if table is None:
        advice = "add one, or write a table"
        raise IcdseqError(f"{source.name}: causes go to the Ident table beside a MedCod table; {advice}")
    header = list(table.header)
    cause_at, injury_at = _column(header, "UCCode"), _column(header, "MainInjury")
    roles = ident_roles(table, "year" in source.columns)
    keys = list(chain.from_iterable(block.keys() for block in blocks(table, roles)))
    rows = list(zip(keys, table.rows, strict=True))
    present = [at for at in (cause_at, injury_at) if at < len(table.header)]
    filled = {(key, at) for key, (_, cells) in rows for at in present if read_optional(as_text(cells[at]))}
    new: dict[str, dict[int, object]] = {key: {} for key in keys}
    own_keys = Ident({key: key for key in keys})
    for certificate, _, selection in coded:
        if selection and source.is_distinct(certificate):
            key, values = (
                own_keys.find(certificate.key) or "",
                {cause_at: selection.cause, injury_at: selection.main_injury},
            )
            obstacle = "" if key else "the Ident table has no row for it"
            if review.accepts_cause(certificate.whole or certificate, selection, (key, cause_at) in filled, obstacle):
                new[key] = {at: code for at, code in values.items() if code and (key, at) not in filled}
    _write_changed(file, container, table, header, ((*row, new[key]) for key, row in rows))


def _column(header: list[str], name: str) -> int:
    """The column of that name, which is added if the export lacks it."""
    if (index := column_named(header, name.lower())) is None:
        header.append(name)
    return len(header) - 1 if index is None else index


def _new_rows(source: Source, coded: Iterable[CodedCertificate], review: Review) -> Iterator[list[object]]:
    """Iris has one row a line, so Part II's rows are joined, and coded only if all of them are."""
    for certificate, answers, _ in joined(coded):
        parts: dict[int, list[tuple[Line, CodedLine]]] = {}
        for line, answer in zip(certificate.lines, answers, strict=True):
            parts.setdefault(line_place(source.name, line, "Iris"), []).append((line, answer))
        for number, pairs in parts.items():
            is_final = not any(answer.doubts and line.codes is None and line.text.strip() for line, answer in pairs)
            obstacle = "" if is_final else "another part of the line needs review"
            found = [
                answer.codes if review.accepts(line, answer, obstacle) else line.codes or () for line, answer in pairs
            ]
            codes = source.options.code_separator.join(chain(*found))
            text = "; ".join(line.text for line, _ in pairs if line.text)
            yield [certificate.key, number - 1, text, codes, pairs[0][0].interval, int(bool(codes) and is_final)]


def _write_changed(file: BinaryIO, container: str, table: Table, header: list[str], changes: Iterable[Change]) -> None:
    added = dict(enumerate(header[len(table.header) :], len(table.header)))
    if container == table.format and table.sheet:
        rows = chain([(table.sheet[2], table.header, added)], changes)
        sheet_xml.rewrite(file, *table.sheet[:2], {row: new for row, _, new in rows if new})
    elif container == table.format and table.delimiter:
        _rewrite_delimited(file, table, list(added.values()), changes)
    else:
        padded = (([*cells, *[None] * len(added)], new) for _, cells, new in changes)
        _write_exactly(file, container, header, ([new.get(*each) for each in enumerate(row)] for row, new in padded))


def _write_exactly(file: BinaryIO, container: str, header: list[str], rows: Iterable[list[Any]]) -> None:
    """In CSV, a space keeps a spreadsheet from running a text as a formula. Iris would read an apostrophe as text."""
    if container in DELIMITERS:
        delimiter = "\t" if container == "tsv" else ";"
        for cells in chain([header], rows):
            texts = (f" {text}" if text[:1] != " " and is_formula(text) else text for text in map(as_text, cells))
            file.write(f"{join_row(texts, delimiter)}\r\n".encode())
    else:
        write_rows(file, container, header, rows, {})


def _rewrite_delimited(file: BinaryIO, table: Table, added: list[str], changes: Iterable[Change]) -> None:
    """Keep the encoding, the line ends and the quotes, so that a comparison shows only the new codes."""
    text, delimiter, mark = table.text, table.delimiter, re.escape(table.delimiter)
    assert text is not None
    field = re.compile(rf'( *"(?:[^"]|"")*"|[^{mark}]*){mark}')
    preamble = table.preamble.rstrip("\r\n")
    preamble = delimiter.join([preamble, *added]) + table.preamble[len(preamble) :]
    file.write(f"{text.byte_order_mark}{preamble}".encode(text.encoding))
    for _, cells, new in changes:
        written: str = cells.written  # type: ignore[attr-defined]
        if new or added:
            body = written.rstrip("\r\n")
            fields = field.findall(body + delimiter)
            fields += [""] * (len(cells) + len(added) - len(fields))
            for at, value in new.items():
                fields[at] = f'"{value}"' if fields[at].startswith('"') else join_row([str(value)], delimiter)
            written = delimiter.join(fields) + written[len(body) :]
        file.write(written.encode(text.encoding))
