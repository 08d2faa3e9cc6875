"""Write a table in any of its formats."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.cells import as_text
from icdseq.corpora.formats.delimited import write_delimited
from icdseq.corpora.formats.json_values import write_json_lines
from icdseq.corpora.formats.options import SUFFIXES, TABLE_FORMATS, known_format
from icdseq.corpora.formats.parquet import write_parquet
from icdseq.corpora.formats.streams import writing
from icdseq.corpora.formats.workbook import write_workbook

DELIMITERS = {"csv": ",", "tsv": "\t"}


def named_format(output: Path | None, format: str | None) -> str | None:
    """The format that the user asked for, outright or by the file's name. A .txt file is tab-separated."""
    format = known_format(format) if format else SUFFIXES.get(output.suffix.lower()) if output else None
    if output and not format and output.suffix.lower() in (".xls", ".ods", ".gz", ".zip", ".pdf", ".html", ".xml"):
        raise IcdseqError(f"{output}: cannot write {output.suffix} files; the tables are {', '.join(TABLE_FORMATS)}")
    return "tsv" if format == "txt" else format


def write_table(
    output: Path | None, header: Sequence[str], rows: Iterable[Sequence[object]], format: str | None = None
) -> None:
    """Write atomically, with no text taken for a formula. None or "-" is standard output; the default is TSV."""
    output = Path(output) if output else None
    format = named_format(output, format) or "tsv"
    if format not in TABLE_FORMATS:
        raise IcdseqError(f"{output or 'standard output'}: a table is written as {', '.join(TABLE_FORMATS)}")
    with writing(output) as file:
        write_rows(file, format, header, rows, {})


def write_rows(
    file: BinaryIO, format: str, header: Sequence[str], rows: Iterable[Sequence[object]], types: Mapping[int, Any]
) -> None:
    """`types` gives the Parquet columns that are not text."""
    if format == "xlsx":
        write_workbook(file, header, rows)
    elif format == "parquet":
        write_parquet(file, header, rows, types)
    elif format == "jsonl":
        write_json_lines(file, header, rows)
    else:
        write_delimited(file, (list(map(as_text, cells)) for cells in chain([header], rows)), DELIMITERS[format])
