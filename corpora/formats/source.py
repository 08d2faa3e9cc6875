"""An open input. A Table is bare cells; a Source knows which lines they hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Literal

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.decoding import Text
from icdseq.corpora.formats.options import MAX_TEXT
from icdseq.corpora.records import PART_II, CodedLine, Line

Purpose = Literal["reference", "run", "coding"]
"""Whether a table's codes come from `codes`, from `predicted`, or are not needed."""

Layout = Literal["lines", "table", "certificates", "raw", "aligned", "submission", "iris", "ije", "fhir"]
"""`table` has a row a line and `certificates` a row a certificate; `raw`, `aligned` and `submission` are CLEF's."""
CLEF_LAYOUTS = ("raw", "aligned", "submission")

Row = tuple[int, list[Any]]
"""A row's place in its file, counted from 1, and its cells."""

Record = tuple[Any, Sequence[Line]]
"""What the file holds (a row's cells, an IJE record, a FHIR bundle) and the lines in it."""

CodedRecord = tuple[Any, Sequence[Line], Sequence[CodedLine]]


@dataclass
class Table:
    name: str
    format: str
    header: list[str]
    rows: Iterator[Row]
    """As wide as the header, and none of them empty."""
    notes: list[str] = field(default_factory=list)
    delimiter: str = ""
    """Set for CSV and TSV, whose cells are all strings."""
    text: Text | None = None
    opening: str = ""
    """A delimited file's text up to the end of its header."""
    types: Mapping[int, Any] = field(default_factory=dict)
    """A Parquet file's column types."""
    sheet: str = ""
    """A workbook's sheet. The fields below are set with it."""
    header_row: int = 1
    file: BinaryIO | None = None
    ident: Table | None = None


@dataclass
class Source:
    name: str
    layout: Layout
    records: Iterator[Record]
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    table: Table | None = None
    columns: Mapping[str, int] = field(default_factory=dict)
    """The table's column for each role."""
    text: Text | None = None
    parts: int = 1
    """How many files the records come from."""


def row_error(name: str, row: int, cause: object) -> IcdseqError:
    return IcdseqError(f"{name}, row {row}: {cause}")


def too_long(name: str, row: int) -> IcdseqError:
    return row_error(name, row, f"the text is longer than the limit of {MAX_TEXT:,} characters")


def line_place(name: str, line: Line, format: str) -> int:
    """The line's number, for a format that cannot do without a certificate and a line of 1 to 6."""
    if not line.certificate or line.number is None or not 1 <= line.number <= PART_II:
        raise row_error(name, line.row, f"{format} needs a certificate and a line of 1 to {PART_II}; write a table")
    return line.number


def blank_notes(name: str, certificates: int) -> list[str]:
    return [f"{name}: {certificates:,} certificate(s) have no cause of death, and so no line"] if certificates else []


def title_notes(name: str, rows: int) -> list[str]:
    return [f"{name}: {rows} row(s) above the header were taken as a title"] if rows else []
