"""Give each certificate of a table whole and numbered as WHO's form is, wherever its rows stand in the file."""

from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from itertools import chain, groupby, islice

from icdseq.corpora.formats.source import CLEF_LAYOUTS, SAMPLE_ROWS, Source, merged, repeated_hashes
from icdseq.corpora.formats.tables.blocks import blocks
from icdseq.corpora.formats.tables.cells import MISSING
from icdseq.corpora.records import NO_PLACE, PART_II, Certificate, Line, language

FRENCH_PART_II = 5
_MOST_LINES = 50
"""A key with more scattered lines is no certificate's, and to repeat them for each would take quadratic time."""
_HELD_ROWS = {"xlsx": 200_000}
"""A table with fewer rows is not parsed twice. Workbooks are slow to parse."""

Reopen = Callable[[], AbstractContextManager[Source]]


@contextmanager
def gathered(source: Source, reopen: Reopen) -> Iterator[Source]:
    """The same certificates in the file's order, with `whole` set where a certificate's rows are scattered.

    `source` is read for its keys. Only if some are scattered are their certificates read and held in memory.
    """
    table = source.table
    if not table or "certificate" not in source.columns:
        yield source
        return
    rows = iter(table.rows)
    held = list(islice(rows, _HELD_ROWS.get(table.format, SAMPLE_ROWS)))
    is_held = len(held) < _HELD_ROWS.get(table.format, SAMPLE_ROWS)
    first_pass = blocks(replace(table, rows=chain(held, rows)), source.columns)
    keys = chain.from_iterable(block.keys() for block in first_pass)
    partial: set[str] = set()
    runs = keys if source.layout == "certificates" else _runs(keys, source.columns, partial)
    scattered = {}
    if repeated := repeated_hashes(array("q", map(hash, filter(None, runs)))):
        with reopen() as again:
            scattered = {each.key: each for each in merged(c for c in again.certificates if hash(c.key) in repeated)}
    table.rows = held if is_held else ()
    with nullcontext(source) if is_held else reopen() as source:
        source.certificates = _with_wholes(source, source.certificates, scattered, partial)
        yield source


def _runs(keys: Iterator[str], roles: Mapping[str, int], partial: set[str]) -> Iterator[str]:
    """The key of each run of rows. A row that has lost its key or its year may be a neighbour's, who is `partial`."""
    before, was, has_lines, has_years = "", None, "line" in roles, "year" in roles
    for key, _ in groupby(keys):
        form = (has_lines and (not key or key in MISSING), has_lines and has_years and key[4:5] == "-")
        if was not in (None, form):
            partial |= {before, key}
        before, was = key, form
        yield key


def _with_wholes(
    source: Source, pieces: Iterator[Certificate], scattered: dict[str, Certificate], partial: set[str]
) -> Iterator[Certificate]:
    is_clef = source.layout in CLEF_LAYOUTS and source.purpose == "coding"
    has_numbers = "line" in source.columns or source.layout == "certificates"
    for piece in pieces:
        whole = scattered.get(piece.key)
        if is_clef:
            piece, whole = clef_numbered(piece), whole and clef_numbered(whole)
        lines = (whole or piece).lines
        if source.purpose == "coding":  # Selection refuses what coding has to take.
            if whole and len(lines) > _MOST_LINES:
                whole = _without_places(piece)
            elif (
                piece.key in partial or (has_numbers and not piece.key) or not _has_places(lines, has_numbers, is_clef)
            ):
                whole = _without_places(whole or piece)
        yield piece._replace(whole=whole) if whole else piece


def _has_places(lines: Sequence[Line], has_numbers: bool, is_clef: bool) -> bool:
    """Rows with no numbers are Ia, Ib and so on, as far as Part I goes, unless they are several people's."""
    numbers = [line.number for line in lines]
    if is_clef and FRENCH_PART_II in numbers and not lines[0].lang:
        return False
    if len(lines) < 2 or None not in numbers:
        return True
    return not has_numbers and len(lines) < PART_II and len({(line.sex, line.age) for line in lines}) == 1


def _without_places(certificate: Certificate) -> Certificate:
    return certificate._replace(lines=[line._replace(number=NO_PLACE) for line in certificate.lines])


def clef_numbered(certificate: Certificate) -> Certificate:
    lines = certificate.lines
    if FRENCH_PART_II not in [line.number for line in lines] or language(lines[0].lang) != "fr":
        return certificate
    lines = [line._replace(number=PART_II) if line.number == FRENCH_PART_II else line for line in lines]
    return certificate._replace(lines=lines)
