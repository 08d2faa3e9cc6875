"""The lines of one file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from icdseq.corpora.formats import clef, names, parallel
from icdseq.corpora.formats.columns import missing_column
from icdseq.corpora.formats.options import ReadOptions
from icdseq.corpora.formats.source import CLEF_LAYOUTS, Purpose, Source
from icdseq.corpora.formats.sources import open_source
from icdseq.corpora.records import Line

DEFAULT_OPTIONS = ReadOptions()


class OpenLines(NamedTuple):
    source: Source
    lines: Iterator[Line]


def read_lines(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Line]:
    """The lines of a file in any format, with the codes that it gives them."""
    with open_lines(Path(path), options, "reference") as (_, lines):
        yield from lines


def read_run(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Line]:
    """Like read_lines, with the codes of the `predicted` column where there is one. Text is optional."""
    if parallel.is_generated(Path(path)):
        yield from (Line("", codes, row=row) for row, codes in enumerate(parallel.read_hypotheses(Path(path)), 1))
        return
    with open_lines(Path(path), options, "run") as (source, lines):
        if source.layout == "table" and source.table and "codes" not in source.columns:
            raise missing_column(source.name, source.table.header, "predicted")
        yield from lines


@contextmanager
def open_lines(path: Path, options: ReadOptions, purpose: Purpose) -> Iterator[OpenLines]:
    with open_source(path, options, purpose) as source:
        if source.layout in CLEF_LAYOUTS:
            yield OpenLines(source, _clef_lines(source, path, options))
        else:
            yield OpenLines(source, (line for _, lines in source.records for line in lines))


def _clef_lines(source: Source, path: Path, options: ReadOptions) -> Iterator[Line]:
    """Join a raw file with the other of its pair, which is added to the source's files."""
    pair = None
    if source.layout == "submission":
        pair = names.beside(path, names.CALCULEES, names.BRUTES)
    elif source.layout == "raw" and "codes" not in source.columns:
        pair = names.beside(path, names.BRUTES, names.CALCULEES)
    own = clef.gather(source)
    if pair is None:
        return clef.in_order(own)
    with open_source(pair, options.for_neighbour(), "reference") as other:
        theirs = clef.gather(other)
    source.files += other.files
    source.notes += other.notes
    return clef.joined(own, theirs) if source.layout == "raw" else clef.joined(theirs, own)
