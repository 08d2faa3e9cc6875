"""Open a file by its first bytes and its name, before anything is known about its columns."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import delimited
from icdseq.corpora.formats.columns import HEADER_ROWS, has_text_column
from icdseq.corpora.formats.decoding import Text
from icdseq.corpora.formats.fhir import read_fhir
from icdseq.corpora.formats.ije import looks_like_ije, read_ije
from icdseq.corpora.formats.json_values import Values, json_table, read_values
from icdseq.corpora.formats.options import MAX_JSON, MAX_TEXT, SUFFIXES, ReadOptions, known_format
from icdseq.corpora.formats.parquet import read_parquet
from icdseq.corpora.formats.source import Record, Source, Table, too_long
from icdseq.corpora.formats.streams import input_name, reading, rewound
from icdseq.corpora.formats.workbook import read_workbook
from icdseq.corpora.records import Line
from icdseq.corpora.text import plain

_START = 256
"""Enough bytes to tell a format by."""


def stated_format(path: Path, options: ReadOptions) -> str | None:
    return known_format(options.format) if options.format else SUFFIXES.get(path.suffix.lower())


@contextmanager
def open_container(path: Path, options: ReadOptions) -> Iterator[Table | Source]:
    """A table, or the records of a format that has no columns."""
    name, format = input_name(path), stated_format(path, options)
    with reading(path) as file:
        start = file.read(_START)
        format = _format_by_content(name, start, format)
        if format not in ("xlsx", "parquet", "jsonl", "fhir"):
            lang = options.lang or ("en" if format == "ije" else None)
            yield _text_container(Text(file, name, lang, start), format, options)
            return
        with rewound(file, start) as whole:
            if format == "xlsx":
                yield read_workbook(whole, name, options.columns)
            elif format == "parquet":
                yield read_parquet(whole, name)
            else:
                yield _json_container(whole, name, options)


@contextmanager
def open_table(path: Path, options: ReadOptions) -> Iterator[Table]:
    with open_container(path, options) as opened:
        if not isinstance(opened, Table):
            raise IcdseqError(f"{opened.name}: not a table with a header row")
        yield opened


def _format_by_content(name: str, start: bytes, stated: str | None) -> str | None:
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise IcdseqError(f"{name}: an old or password-protected Excel file; save it as xlsx with no password")
    if start.startswith(b"PK\x03\x04"):
        return "xlsx"
    if start.startswith(b"PAR1\x15"):
        return "parquet"
    if stated in (None, "txt", "csv", "tsv") and re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"]*"\s*:', start):
        return "jsonl"
    if stated in (None, "txt", "csv", "tsv") and re.match(
        rb"(\xef\xbb\xbf)?\s*(<\?xml|<html|<!DOCTYPE|<Bundle|%PDF-)", start
    ):
        raise IcdseqError(f"{name}: XML, HTML and PDF are not read; save a table as CSV, and FHIR as JSON")
    return stated


def _json_container(file: BinaryIO, name: str, options: ReadOptions) -> Table | Source:
    def values() -> Values:
        file.seek(0)
        return read_values(Text(file, name, options.lang, limit=MAX_JSON))

    rest = values()
    first = list(islice(rest, 1))
    is_fhir = any(isinstance(value, dict) and "resourceType" in value for _, value in first)
    if is_fhir or (options.format and known_format(options.format) == "fhir"):
        return read_fhir(name, chain(first, rest), options.lang)
    return json_table(name, chain(first, rest), values)


def _text_container(text: Text, format: str | None, options: ReadOptions) -> Table | Source:
    head = list(islice(text.lines, HEADER_ROWS))
    if format == "ije" or (format in (None, "txt") and head and looks_like_ije(head[0])):
        return read_ije(text, chain(head, text.lines), options.lang)
    header = delimited.find_header(head, options.columns)
    if format in (None, "txt") and not any(options.columns.values()) and not _is_surely_header(header, head):
        return Source(text.name, "lines", _plain_records(text.name, chain(head, text.lines), options.lang))
    if format not in ("csv", "tsv"):
        format = "tsv" if header.delimiter in ("\t", delimited.ONE_COLUMN) else "csv"
    return delimited.read_delimited(text, head, header, format)


def _is_surely_header(header: delimited.Header, head: list[str]) -> bool:
    """A plain line may read "cause, unknown" or "hepatitis, a, b", and none may be lost as a header or a title."""
    if not header.known or (header.known == 1 and any(map(str.strip, head[: header.place]))):
        return False
    if len(header.cells) == 1:
        return has_text_column(header.cells, {}) or plain(header.cells[0]) in ("codes", "predicted")
    like_prose = f"{header.delimiter} " in head[header.place] and header.delimiter != "\t"
    return not like_prose or "text" in map(plain, header.cells) or header.known == len(header.cells)


def _plain_records(name: str, lines: Iterator[str], lang: str | None) -> Iterator[Record]:
    for row, line in enumerate(lines, 1):
        text = line.rstrip("\r\n")
        if len(text) > MAX_TEXT:
            raise too_long(name, row)
        yield None, (Line(text, None, "", None, lang, row=row),)
