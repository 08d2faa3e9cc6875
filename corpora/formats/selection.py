"""Open coded certificates, each of them whole, so that their underlying causes can be selected."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import folders
from icdseq.corpora.formats.exchange import clef
from icdseq.corpora.formats.gathering import FRENCH_PART_II
from icdseq.corpora.formats.options import DEFAULT_OPTIONS, ReadOptions
from icdseq.corpora.formats.reading import all_certificates, open_frame, open_whole, read_content
from icdseq.corpora.formats.source import (
    CLEF_LAYOUTS,
    Source,
    Table,
    duplicate_key,
    line_place,
)
from icdseq.corpora.formats.streams import open_stream
from icdseq.corpora.formats.tables import cells, columns
from icdseq.corpora.formats.tables.blocks import blocks
from icdseq.corpora.records import PART_II, Certificate

if TYPE_CHECKING:
    import pandas


@contextmanager
def open_coded(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Source]:
    """A file's certificates as a stream. A table's keys are read first, to find rows that belong together."""
    if path.is_dir():
        listed = folders.part_files(path, options.lang, "test", [])
        files = [file for file in listed if folders.name_has(file, folders.CALCULEES)]
        if len(files) != 1:
            raise IcdseqError(f"{path}: give a file, or a folder with one CausesCalculees file")
        path = files[0]
    with open_whole(path, options, "selection") as source:
        if source.layout not in CLEF_LAYOUTS or columns.last_predicted(source.header) is not None:
            yield _ready_to_select(source)
            return
        found = all_certificates(source)
        if not any(line.codes for certificate in found for line in certificate.lines):
            raise IcdseqError(f"{source.name}: has no codes, and no CausesCalculees file beside it")
        source.table, source.certificates = None, (for_selection(source, each) for each in found)
        yield source


def open_coded_frame(frame: pandas.DataFrame, options: ReadOptions) -> Source:
    return _ready_to_select(open_frame(frame, options, "selection"))


def _ready_to_select(source: Source) -> Source:
    def ready(certificate: Certificate) -> Certificate:
        rows = certificate.original
        if source.layout in ("aligned", "submission"):
            (certificate,) = clef.merge_code_rows(source, [certificate], in_order=True)
        whole = certificate.whole and ready(certificate.whole)
        return Certificate._make((*for_selection(source, certificate)[:-2], whole, rows))

    if source.table:
        if source.table.ident:
            source.table.ident.rows = list(source.table.ident.rows)  # An Iris output needs them again.
        source.certificates = map(ready, source.certificates)
    return source


def for_selection(source: Source, certificate: Certificate) -> Certificate:
    """Number the lines as the form does. Text with no codes is not coded yet, unless icdseq found nothing in it."""
    lines = certificate.lines
    if source.layout in CLEF_LAYOUTS and any(line.number == FRENCH_PART_II for line in lines):
        if not lines[0].lang:
            raise IcdseqError(f"{source.name}: line 5 is Part II in French CLEF files and Ie in others; give --lang")
        lines = clef.with_french_part_ii(certificate).lines
    rows: dict[int, int] = {}
    for line in lines:
        number = line_place(source.name, line, "selection")
        if rows.setdefault(number, line.row) != line.row and number != PART_II:
            raise duplicate_key(source.name, line.row, rows[number])
    if "predicted" not in source.columns:
        lines = [line._replace(codes=None) if line.codes == () and line.text else line for line in lines]
    return Certificate(lines, *certificate[1:])


class Selected(NamedTuple):
    causes: dict[str, str]
    """By certificate key; none if the run has no cause."""
    has_lines: bool
    """False for what `icdseq select` wrote from given codes, which are no run to score."""


def read_selected(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Selected:
    """A run's `predicted_underlying` or, in a file with no predictions, its own causes."""
    with open_stream(path) as stream:
        table = read_content(stream, options)
        if not isinstance(table, Table):
            return Selected({each.key: each.underlying for each in table.certificates if each.underlying}, True)
        named = {role: name for role, name in options.columns.items() if role in ("certificate", "year")}
        roles = columns.find_columns(table.name, table.header, {"codes": ""} | named, [], table.sample())
        lines, at = (columns.last_predicted(table.header, name) for name in ("predicted", "predicted_underlying"))
        if at is None and (lines is not None or "underlying" not in roles):
            return Selected({}, True)
        roles |= {} if at is None else {"underlying": at}
        pairs = (zip(b.keys(), b.read("underlying", cells.read_cause), strict=True) for b in blocks(table, roles))
        numbered = enumerate(chain.from_iterable(pairs), 1)
        causes = {key or f"#{place}": cause for place, (key, cause) in numbered if cause}
        return Selected(causes, at is None or lines is not None)
