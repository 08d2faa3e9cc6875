"""Dictionaries of terms: CLEF's, Iris's, Hungary's BNO list and any table of text and codes."""

import re
import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from icdseq.corpora import icd
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import delimited, names
from icdseq.corpora.formats.cells import MISSING, as_text, labelled_line, read_year
from icdseq.corpora.formats.columns import (
    HEADER_ROWS,
    column_named,
    find_columns,
    first_text_column,
    has_text_column,
    known_columns,
    missing_column,
)
from icdseq.corpora.formats.containers import open_container, open_table
from icdseq.corpora.formats.decoding import Text
from icdseq.corpora.formats.options import MAX_TEXT, ReadOptions
from icdseq.corpora.formats.rows import table_source
from icdseq.corpora.formats.source import Row, Table
from icdseq.corpora.formats.sources import with_language
from icdseq.corpora.formats.streams import reading
from icdseq.corpora.records import Line
from icdseq.corpora.text import plain


class _Columns(NamedTuple):
    width: int
    text: int
    code: int
    more_codes: tuple[int, ...] = ()
    year_end: int | None = None


def is_only_a_dictionary(path: Path, options: ReadOptions) -> bool:
    """Whether a file has a layout that only dictionaries have."""
    if path.suffix.lower() == ".dbf" or names.is_clef_dictionary(path):
        return True
    if not path.is_file():
        return False
    with open_container(path, with_language(path, options)) as opened:
        return isinstance(opened, Table) and _iris_columns(opened.header) is not None


def read_entries(path: Path, options: ReadOptions, notes: list[str]) -> list[Line]:
    """One file's entries. Rows that are left out are counted and named in `notes`."""
    if path.suffix.lower() == ".dbf":
        return _bno_entries(path, options.lang or "hu", notes)
    options = with_language(path, options)
    if path.suffix.lower() in (".csv", ".txt") and path.is_file():
        with reading(path) as file:
            lines = list(Text(file, str(path), options.lang).lines)
        if found := _loose_rows(lines, names.is_clef_dictionary(path) and not options.columns):
            return _entries(str(path), *found, options.lang, notes)
    with open_table(path, options) as table:
        notes += table.notes
        if columns := _iris_columns(table.header):
            rows = ((row, list(map(as_text, cells))) for row, cells in table.rows)
            return _entries(table.name, columns, rows, options.lang, notes)
        # The user's column names may be meant for the certificates alone. An entry belongs to no certificate.
        present = set(map(plain, table.header))
        named = {role: name for role, name in options.columns.items() if plain(name) in present}
        source = table_source(table, replace(options, columns=named | {"certificate": "", "line": ""}), "reference")
        if "codes" not in source.columns:
            raise missing_column(table.name, table.header, "codes")
        entries = [line for _, lines in source.records for line in lines]
    _note(notes, table.name, [line.row for line in entries if not _is_entry(line)], "have no text or no code")
    return list(filter(_is_entry, entries))


def _is_entry(line: Line) -> bool:
    return line.codes is not None and bool(line.text.strip())


def _iris_columns(header: list[str]) -> _Columns | None:
    code = column_named(header, "icd1")
    if code is None:
        return None
    text = column_named(header, "diagnosistext", "text")
    if text is None:
        text = first_text_column(header) if has_text_column(header, {}) else 0
        name = header[text]
        if labelled_line(name) and plain(name) != "texte":  # A row a certificate.
            return None
        if known_columns([name], {}) and not has_text_column([name], {}):  # An identifier, say.
            return None
    more: list[int] = []
    while (at := column_named(header, f"icd{len(more) + 2}")) is not None:
        more.append(at)
    return _Columns(len(header), text, code, tuple(more), column_named(header, "yearend"))


def _loose_rows(lines: list[str], is_clef: bool) -> tuple[_Columns, Iterator[Row]] | None:
    """The rows of a CLEF or Iris dictionary, of whatever width. None if the file is an ordinary table."""
    header = delimited.find_header(lines[:HEADER_ROWS], {})
    columns, start, delimiter = _iris_columns(header.cells), header.place + 1, header.delimiter
    if columns is None and is_clef and column_named(header.cells, "text", "icd1") is None:
        named = find_columns("the dictionary", header.cells, {}) if header.known > 1 else {}
        if "text" in named and "codes" in named:
            columns = _Columns(len(header.cells), named["text"], named["codes"])
        else:
            delimiter = max(";\t,", key=lambda mark: sum(mark in line for line in lines[:HEADER_ROWS]))
            sample = [_cells(line, delimiter) for line in lines[:HEADER_ROWS]]
            columns = _by_position(sample)
            if columns and header.known < 2:
                start = int(len(sample[0]) > columns.code and not any(map(_codes, sample[0])))
    if columns is None:
        return None
    return columns, ((row, _cells(line, delimiter)) for row, line in enumerate(lines[start:], start + 1))


def _by_position(sample: list[list[str]]) -> _Columns | None:
    """The text is first, and the code is in the first column that is full of codes."""
    hits = Counter(index for cells in sample for index, cell in enumerate(cells) if index and _codes(cell))
    if not hits:
        return None
    code = min(index for index, count in hits.items() if 2 * count >= max(hits.values()))
    width = Counter(map(len, sample)).most_common(1)[0][0]
    return _Columns(width, 0, code, (3,) if code == 1 and hits[3] else ())


def _cells(line: str, delimiter: str) -> list[str]:
    return delimited.split_line(line, delimiter) if '"' in line else line.rstrip("\r\n").split(delimiter)


def _codes(cell: str) -> tuple[str, ...]:
    try:
        return icd.parse_codes(cell)
    except IcdseqError:
        return ()


def _entries(name: str, columns: _Columns, rows: Iterable[Row], lang: str | None, notes: list[str]) -> list[Line]:
    dated, broken = [], []
    for row, cells in rows:
        if not any(map(str.strip, cells)):
            continue
        if entry := _entry(cells, columns):
            dated.append((Line(entry[0], entry[1], lang=lang, row=row), entry[2]))
        else:
            broken.append(row)
    # A dictionary whose every entry has ended is read as of its last year.
    year = min(date.today().year, max((end for _, end in dated), default=0))
    _note(notes, name, broken, "are broken or have no code")
    _note(notes, name, [line.row for line, end in dated if end < year], f"have a YearEnd before {year}")
    return [line for line, end in dated if end >= year]


def _entry(cells: list[str], columns: _Columns) -> tuple[str, tuple[str, ...], int] | None:
    """Text, codes and last year. Each unescaped semicolon in the text moves the later cells one to the right."""
    surplus = max(len(cells) - columns.width, 0) if columns.text < columns.code else 0
    shifts = [n for n in {surplus, 0} if columns.code + n < len(cells) and _codes(cells[columns.code + n])]
    if len(shifts) != 1:  # "vitamin;B12;E538" reads both ways.
        return None
    (shift,) = shifts
    text = ";".join(cells[columns.text : columns.text + shift + 1])
    *written, end = (
        cells[at + shift].strip() if at is not None and at + shift < len(cells) else ""
        for at in (columns.code, *columns.more_codes, columns.year_end)
    )
    codes = [_codes(cell) for cell in written if cell and cell not in MISSING]
    if not text.strip() or text == "NULL" or len(text) > MAX_TEXT or not all(codes):
        return None
    year = re.search(r"[1-9][0-9]{3}", read_year(end))
    return text, tuple(dict.fromkeys(chain(*codes))), int(year[0]) if year else date.max.year


def _bno_entries(path: Path, lang: str, notes: list[str]) -> list[Line]:
    from dbfread import DBF  # type: ignore[import-untyped,unused-ignore]

    with reading(path):
        try:
            table = DBF(str(path), encoding="cp852", ignore_missing_memofile=True)
            records = [(record["KOD10"].strip(), record["NEV"].strip()) for record in table]
            whole = path.stat().st_size >= table.header.headerlen + table.header.numrecords * table.header.recordlen
        except ValueError, KeyError, AttributeError, IndexError, struct.error:
            whole = False
    if not whole:
        raise IcdseqError(f"{path}: cut short, or not the BNO list, a dBase file with the fields KOD10 and NEV")
    known, terminal = set(icd.who_codes()), icd.terminal_codes()
    entries, national = {}, []
    for row, (written, text) in enumerate(records, 1):
        # A fourth character H marks an undivided category.
        code = written[:3] if written[3:4] == "H" or written[:3] in terminal else written[:4]
        if text and (code in known or (written[3:4] == "H" and _codes(code))):
            entries[text, code] = Line(text, (code,), lang=lang, row=row)
        else:
            national.append(row)
    _note(notes, str(path), national, "have a code that WHO's 2019 edition lacks")
    return list(entries.values())


def _note(notes: list[str], name: str, rows: list[int], cause: str) -> None:
    if rows:
        listed = ", ".join(map(str, rows[:20])) + (", …" if len(rows) > 20 else "")
        notes.append(f"{name}: left out {len(rows):,} row(s) that {cause}: row {listed}")
