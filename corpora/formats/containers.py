"""Open a file by its first bytes and its name, before anything is known about its columns."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import delimited
from icdseq.corpora.formats.cells import plain
from icdseq.corpora.formats.columns import HEADER_ROWS
from icdseq.corpora.formats.decoding import Text
from icdseq.corpora.formats.options import MAX_TEXT, SUFFIXES, ReadOptions, known_format
from icdseq.corpora.formats.source import Record, Source, Table, too_long
from icdseq.corpora.formats.streams import input_name, reading
from icdseq.corpora.records import Line


def stated_format(path: Path, options: ReadOptions) -> str | None:
    return known_format(options.format) if options.format else SUFFIXES.get(path.suffix.lower())


@contextmanager
def open_container(path: Path, options: ReadOptions) -> Iterator[Table | Source]:
    """A table, or the records of a format that has no columns."""
    name, format = input_name(path), stated_format(path, options)
    with reading(path) as file:
        yield _text_container(Text(file, name, options.lang), format, options)


@contextmanager
def open_table(path: Path, options: ReadOptions) -> Iterator[Table]:
    with open_container(path, options) as opened:
        if not isinstance(opened, Table):
            raise IcdseqError(f"{opened.name}: not a table with a header row")
        yield opened


def _text_container(text: Text, format: str | None, options: ReadOptions) -> Table | Source:
    head = list(islice(text.lines, HEADER_ROWS))
    header = delimited.find_header(head, options.columns)
    if format in (None, "txt") and not options.columns and not _is_surely_header(header, head):
        return Source(text.name, "lines", _plain_records(text.name, chain(head, text.lines), options.lang))
    if format not in ("csv", "tsv"):
        format = "tsv" if header.delimiter in ("\t", delimited.ONE_COLUMN) else "csv"
    return delimited.read_delimited(text, head, header, format)


def _is_surely_header(header: delimited.Header, head: list[str]) -> bool:
    """A plain line may read "cause, unknown", and none may be lost as a header or a title."""
    names = set(map(plain, header.cells))
    if any(len(cell) > 40 for cell in header.cells) and header.delimiter != "\t":
        return False
    first = not any(map(str.strip, head[: header.place]))
    return header.known > 1 or (header.known == 1 and first and (header.delimiter != "," or "text" in names))


def _plain_records(name: str, lines: Iterator[str], lang: str | None) -> Iterator[Record]:
    for row, line in enumerate(lines, 1):
        text = line.rstrip("\r\n")
        if len(text) > MAX_TEXT:
            raise too_long(name, row)
        yield None, (Line(text, None, "", None, lang, row=row),)
