"""Dictionaries of terms: CLEF's, Iris's, Hungary's BNO list and any table of text and codes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from icdseq.corpora import icd
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import folders
from icdseq.corpora.formats.decoding import Text
from icdseq.corpora.formats.options import MAX_TEXT, ReadOptions, named_format
from icdseq.corpora.formats.reading import open_table, read_content
from icdseq.corpora.formats.source import Row, Table, library_errors
from icdseq.corpora.formats.streams import open_stream
from icdseq.corpora.formats.tables import columns, delimited
from icdseq.corpora.formats.tables.cells import as_text, read_optional, read_year
from icdseq.corpora.formats.tables.columns.headings import read_heading
from icdseq.corpora.formats.tables.rows import table_source
from icdseq.corpora.records import Line
from icdseq.corpora.text import plain


class _Places(NamedTuple):
    """Where the cells of a CLEF or Iris dictionary stand."""

    width: int
    text: int
    code: int
    more_codes: tuple[int, ...] = ()
    year_end: int | None = None


def is_only_a_dictionary(path: Path, options: ReadOptions) -> bool:
    """Whether a file has a layout that only dictionaries have."""
    if path.suffix.lower() == ".dbf" or folders.is_clef_dictionary(path):
        return True
    if not path.is_file():
        return False
    with open_stream(path) as stream:
        table = read_content(stream, folders.with_language(path, options))
        return isinstance(table, Table) and _places_by_name(table.header) is not None


def read_entries(path: Path, options: ReadOptions, notes: list[str]) -> list[Line] | None:
    """One file's entries, or None if no row makes sense. Rows that are left out are counted and named in `notes`."""
    if path.suffix.lower() == ".dbf":
        return _bno_entries(path, options.lang or "hu", notes) or None
    options = folders.with_language(path, options)
    if named_format(path, None) in ("csv", "txt") and path.is_file():
        with open_stream(path) as stream:
            lines = list(Text(stream, options).lines)
        if found := _clef_rows(lines, folders.is_clef_dictionary(path) and not options.columns):
            return _entries(str(path), *found, options.lang, notes)
    with open_table(path, options) as table:
        notes += table.notes
        if places := _places_by_name(table.header):
            rows = ((row, list(map(as_text, cells))) for row, cells in table.rows)
            return _entries(table.name, places, rows, options.lang, notes)
        return _table_entries(table, options, notes)


def _table_entries(table: Table, options: ReadOptions, notes: list[str]) -> list[Line] | None:
    # The user's column names may be meant for the certificates alone. An entry belongs to no certificate.
    present = list(map(plain, table.header))
    named = {role: name for role, name in options.columns.items() if plain(name) in present}
    source = table_source(table, replace(options, columns=named | {"certificate": "", "line": ""}), "reference")
    if not source.columns.keys() & columns.TEXT_ROLES:
        raise columns.missing_column(table.name, table.header, "text")
    if not (columns.has_line_codes(source.columns) if source.layout == "certificates" else "codes" in source.columns):
        raise columns.missing_column(table.name, table.header, "codes")
    is_corrections = {"modelcodes", "decidedat"} <= set(present)
    entries, left_out = [], defaultdict(list)
    for certificate in source.certificates:
        scope = plain(as_text(certificate.original[0][present.index("scope")])) if "scope" in present else None
        for line in certificate.lines:
            if is_corrections and scope is None:
                left_out["are corrections with no scope; download them again"].append(line.row)
            elif scope == "certificate" or (is_corrections and scope != "wording"):
                left_out["were decided for one certificate, not for a wording"].append(line.row)
            elif line.codes and line.text.strip():
                entries.append(line)
            else:
                left_out["have no text or no code"].append(line.row)
    for cause, rows in left_out.items():
        _note(notes, table.name, rows, cause)
    return entries if entries or left_out else None


def _places_by_name(header: list[str]) -> _Places | None:
    """The columns of a header that has Icd1, else None. The text is in the first column if no name tells."""
    at = partial(columns.column_named, header)
    code, text = at("icd1"), at("diagnosistext", "text")
    if code is None:
        return None
    if text is None:
        text = columns.first_text_column(header) if columns.has_text_column(header, {}) else 0
        name = header[text]
        if read_heading(name).line or (columns.known_columns([name], {}) and not columns.has_text_column([name], {})):
            return None
    more: list[int] = []
    while (index := at(f"icd{len(more) + 2}")) is not None:
        more.append(index)
    return _Places(len(header), text, code, tuple(more), at("yearend"))


def _clef_rows(lines: list[str], is_clef: bool) -> tuple[_Places, Iterator[Row]] | None:
    """The rows of a CLEF or Iris dictionary, of whatever width. None if the file is an ordinary table."""
    head = lines[: columns.HEADER_ROWS]
    header = delimited.find_header(head, {})
    places, start, delimiter = _places_by_name(header.cells), header.place + 1, header.delimiter
    if places is None and is_clef and columns.column_named(header.cells, "text", "icd1") is None:
        named = columns.find_columns("the dictionary", header.cells, {}, []) if header.known > 1 else {}
        if "text" in named and "codes" in named:
            places = _Places(len(header.cells), named["text"], named["codes"])
        else:
            delimiter = max(";\t,", key=lambda mark: sum(mark in line for line in head))
            sample = [_cells(line, delimiter) for line in head]
            places = _places_by_position(sample)
            if places and header.known < 2:
                start = int(len(sample[0]) > places.code and not any(map(_codes, sample[0])))
    return places and (places, enumerate((_cells(line, delimiter) for line in lines[start:]), start + 1))


def _places_by_position(sample: list[list[str]]) -> _Places | None:
    """The text is first, and the code is in the first column that is full of codes."""
    hits = Counter(index for cells in sample for index, cell in enumerate(cells) if index and _codes(cell))
    if not hits:
        return None
    code = min(index for index, count in hits.items() if 2 * count >= max(hits.values()))
    return _Places(Counter(map(len, sample)).most_common(1)[0][0], 0, code, (3,) if code == 1 and hits[3] else ())


def _cells(line: str, delimiter: str) -> list[str]:
    return delimited.split_line(line, delimiter, padded='"' in line)


def _codes(cell: str) -> tuple[str, ...]:
    try:
        return icd.parse_codes(cell)
    except IcdseqError:
        return ()


def _entries(name: str, places: _Places, rows: Iterable[Row], lang: str | None, notes: list[str]) -> list[Line] | None:
    found = {row: _entry(cells, places) for row, cells in rows if any(map(str.strip, cells))}
    dated = [(Line(entry[0], entry[1], lang=lang, row=row), entry[2]) for row, entry in found.items() if entry]
    # A dictionary whose every entry has ended is read as of its last year.
    year = min(date.today().year, max((end for _, end in dated), default=0))
    _note(notes, name, [row for row, entry in found.items() if not entry], "are broken or have no code")
    _note(notes, name, [line.row for line, end in dated if end < year], f"have a YearEnd before {year}")
    return [line for line, end in dated if end >= year] or None


def _entry(cells: list[str], places: _Places) -> tuple[str, tuple[str, ...], int] | None:
    """Text, codes and last year. Each unescaped semicolon in the text moves the later cells one to the right."""
    surplus = max(len(cells) - places.width, 0) if places.text < places.code else 0
    shifts = [n for n in {surplus, 0} if places.code + n < len(cells) and _codes(cells[places.code + n])]
    if len(shifts) != 1:  # "vitamin;B12;E538" reads both ways.
        return None
    (shift,) = shifts
    text = ";".join(cells[places.text : places.text + shift + 1])
    *written, end = (
        cells[at + shift].strip() if at is not None and at + shift < len(cells) else ""
        for at in (places.code, *places.more_codes, places.year_end)
    )
    codes = [_codes(cell) for cell in written if read_optional(cell)]
    if not text.strip() or text == "NULL" or len(text) > MAX_TEXT or not all(codes):
        return None
    year = re.search(r"[1-9][0-9]{3}", read_year(end))
    return text, tuple(dict.fromkeys(chain(*codes))), int(year[0]) if year else date.max.year


def _bno_entries(path: Path, lang: str, notes: list[str]) -> list[Line]:
    from dbfread import DBF  # type: ignore[import-untyped,unused-ignore]

    with open_stream(path), library_errors(str(path), "the BNO list, a dBase file with the fields KOD10 and NEV"):
        table = DBF(str(path), encoding="cp852", ignore_missing_memofile=True)
        records = [(record["KOD10"].strip(), record["NEV"].strip()) for record in table]
        if path.stat().st_size < table.header.headerlen + table.header.numrecords * table.header.recordlen:
            raise IcdseqError(f"{path}: the file is cut short")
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
