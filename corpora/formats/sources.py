"""Open any input as records, with the Ident table that goes with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import names
from icdseq.corpora.formats.columns import MissingColumn, column_named, columns_found, exchange_layout
from icdseq.corpora.formats.containers import open_container, open_table, stated_format
from icdseq.corpora.formats.ident import read_people
from icdseq.corpora.formats.options import ReadOptions
from icdseq.corpora.formats.rows import People, table_source
from icdseq.corpora.formats.source import CLEF_LAYOUTS, Purpose, Source, Table
from icdseq.corpora.formats.streams import is_standard


class IdentOnly(MissingColumn):
    """An Ident table was given in place of the table of lines."""


def with_language(path: Path, options: ReadOptions) -> ReadOptions:
    return options if options.lang else replace(options, lang=names.clef_language(path))


@contextmanager
def open_source(path: Path, options: ReadOptions, purpose: Purpose) -> Iterator[Source]:
    options = with_language(path, options)
    files = [] if is_standard(path) else [path]
    with open_container(path, options) as opened:
        if isinstance(opened, Table):
            _check_layout(opened, stated_format(path, options), path)
            opened = table_source(opened, options, purpose, _people(opened, path, options, files))
        opened.files = files
        yield opened


def _check_layout(table: Table, format: str | None, path: Path) -> None:
    layout = exchange_layout(table.header)
    if layout is None and column_named(table.header, "primcausecode", "uccode") is not None and not _has_lines(table):
        raise IdentOnly(f"{table.name}: an Ident table holds no text; give the CausesBrutes or MedCod file beside it")
    if format == "iris" and layout != "iris":
        raise IcdseqError(
            f"{table.name}: a MedCod table needs CertificateKey and LineNb. {columns_found(table.header)}"
        )
    called_clef = any(names.is_called(path, word) for word in (names.BRUTES, names.CALCULEES, names.ALIGNED))
    if layout not in CLEF_LAYOUTS and (
        format == "clef" or (called_clef and column_named(table.header, "text") is None)
    ):
        raise IcdseqError(
            f"{table.name}: a CLEF file needs DocID, LineID, and RawText or ICD10. {columns_found(table.header)}"
        )


def _has_lines(table: Table) -> bool:
    return column_named(table.header, "text", "textline", "rawtext", "ia") is not None


def _people(table: Table, path: Path, options: ReadOptions, files: list[Path]) -> People:
    """Read the Ident table beside a file, and add it to `files`."""
    layout = exchange_layout(table.header)
    by_year = column_named(table.header, "year", "yearcoded") is not None
    if layout not in ("raw", "iris"):
        return {}
    if table.ident:
        return read_people(table.ident, by_year, table.notes)
    ident = names.beside(path, names.MEDCOD if layout == "iris" else names.BRUTES, names.IDENT)
    if ident is None:
        return {}
    files.append(ident)
    with open_table(ident, options.for_neighbour()) as people:
        return read_people(people, by_year, table.notes)
