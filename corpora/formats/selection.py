"""Open coded certificates, each of them whole, so that their underlying causes can be selected."""

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats import folders
from icdseq.corpora.formats.exchange import clef
from icdseq.corpora.formats.options import DEFAULT_OPTIONS, ReadOptions
from icdseq.corpora.formats.reading import all_certificates, open_file, open_frame, read_content
from icdseq.corpora.formats.source import (
    CLEF_LAYOUTS,
    Source,
    Table,
    duplicate_key,
    line_place,
    merged,
    repeated_hashes,
)
from icdseq.corpora.formats.streams import open_stream
from icdseq.corpora.formats.tables import cells, columns
from icdseq.corpora.formats.tables.blocks import blocks
from icdseq.corpora.records import PART_II, Certificate, Line, language

if TYPE_CHECKING:
    import pandas

_FRENCH_PART_II = 5
_NO_VALUE = re.compile("|".join([*map(re.escape, cells.MISSING), r"#[A-Z/0]+[!?]"]))  # or a spreadsheet's error


@contextmanager
def open_coded(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Source]:
    """A file's certificates as a stream. A table's keys are read first, to find rows that belong together."""
    if path.is_dir():
        listed = folders.part_files(path, options.lang, "test", [])
        files = [file for file in listed if folders.name_has(file, folders.CALCULEES)]
        if len(files) != 1:
            raise IcdseqError(f"{path}: give a file, or a folder with one CausesCalculees file")
        path = files[0]
    with (
        open_stream(path) as stream,
        _open_whole(lambda: open_file(path, options, "selection", stream)) as source,
    ):
        yield source


def open_coded_frame(frame: pandas.DataFrame, options: ReadOptions) -> Source:
    with _open_whole(lambda: nullcontext(open_frame(frame, options, "selection"))) as source:
        return source


@contextmanager
def _open_whole(reopen: Callable[[], AbstractContextManager[Source]]) -> Iterator[Source]:
    """Read a table up to three times: for its keys, for certificates whose rows are scattered, and as a stream."""
    with reopen() as source:
        if source.layout in CLEF_LAYOUTS and source.files and columns.last_predicted(source.header) is None:
            found = all_certificates(source)
            if not any(line.codes for certificate in found for line in certificate.lines):
                raise IcdseqError(f"{source.name}: has no codes, and no CausesCalculees file beside it")
            source.table, source.certificates = None, (for_selection(source, each) for each in found)
        if source.table is None or "certificate" not in source.columns:
            yield source if source.table is None else _ready_to_select(source, {})
            return
        keys = _checked_keys(source, source.table)
        runs = keys if source.layout == "certificates" else (key for key, _ in groupby(keys))
        repeated = repeated_hashes(array("q", map(hash, filter(None, runs))))
    scattered = {}
    if repeated:
        with reopen() as source:
            pieces = (piece for piece in source.certificates if hash(piece.key) in repeated)
            scattered = {each.key: each for each in merged(pieces)}
    with reopen() as source:
        yield _ready_to_select(source, scattered)


def _checked_keys(source: Source, table: Table) -> Iterator[str]:
    """Each row's key. A row that has lost its identifier or its year would be missing from its certificate."""
    has_years = None
    for block in blocks(table, source.columns):
        identifiers, years = block.column(source.columns["certificate"]), block.column(source.columns.get("year"))
        for row, identifier, year in zip(block.numbers, identifiers, years, strict=True):
            has_year = bool(cells.read_year(year))
            has_years = has_year if has_years is None else has_years
            if source.layout != "certificates" and (has_year != has_years or _NO_VALUE.fullmatch(identifier)):
                advice = "give the certificate's key, and its year if it has one, on every row"
                raise row_error(source.name, row, advice)
        yield from block.keys()


def _ready_to_select(source: Source, scattered: dict[str, Certificate]) -> Source:
    """Give each group of rows its whole certificate, from `scattered` if the rest of its rows are elsewhere."""

    def completed(piece: Certificate) -> Certificate:
        if piece.key in scattered:
            source.first_rows.setdefault(piece.key, piece.original)
        whole = scattered.get(piece.key, piece)
        if source.layout in ("aligned", "submission"):
            (whole,) = clef.merge_code_rows(source, [whole], in_order=True)
        return Certificate._make((*for_selection(source, whole)[:-1], piece.original))

    if source.table and source.table.ident:
        source.table.ident.rows = list(source.table.ident.rows)  # An Iris output needs them again.
    source.certificates = map(completed, source.certificates)
    return source


def for_selection(source: Source, certificate: Certificate) -> Certificate:
    """Number the lines as the form does. Text with no codes is not coded yet, unless icdseq found nothing in it."""
    lines = certificate.lines
    if source.layout in CLEF_LAYOUTS and any(line.number == _FRENCH_PART_II for line in lines):
        if not lines[0].lang:
            raise IcdseqError(f"{source.name}: line 5 is Part II in French CLEF files and Ie in others; give --lang")
        if language(lines[0].lang) == "fr":
            lines = _with_french_part_ii(lines)
    rows: dict[int, int] = {}
    for line in lines:
        if rows.setdefault(number := line_place(source.name, line, "selection"), line.row) != line.row:
            raise duplicate_key(source.name, line.row, rows[number])
    if "predicted" not in source.columns:
        lines = [line._replace(codes=None) if line.codes == () and line.text else line for line in lines]
    return Certificate(lines, *certificate[1:])


def _with_french_part_ii(lines: Sequence[Line]) -> list[Line]:
    """Make one Part II of French CLEF's lines 5 and 6: the text is on line 5, and the codes on either."""
    parts = [line for line in lines if line.number in (_FRENCH_PART_II, PART_II)]
    text, codes = "; ".join(line.text for line in parts if line.text), [c for line in parts for c in line.codes or ()]
    return [
        *(line for line in lines if line not in parts),
        parts[0]._replace(text=text, codes=tuple(codes), number=PART_II),
    ]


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
        roles = columns.find_columns(table.name, table.header, {"codes": ""} | named, [])
        lines, at = (columns.last_predicted(table.header, name) for name in ("predicted", "predicted_underlying"))
        if at is None and (lines is not None or "underlying" not in roles):
            return Selected({}, True)
        roles |= {} if at is None else {"underlying": at}
        pairs = (zip(b.keys(), b.read("underlying", cells.read_cause), strict=True) for b in blocks(table, roles))
        numbered = enumerate(chain.from_iterable(pairs), 1)
        causes = {key or f"#{place}": cause for place, (key, cause) in numbered if cause}
        return Selected(causes, at is None or lines is not None)
