"""Write coded certificates, or any table, in the format that the user asked for."""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from icdseq.corpora.atomic import REVIEW_SUFFIX, STANDARD, check_output
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import folders
from icdseq.corpora.formats.exchange import clef, fhir_output, ije, iris
from icdseq.corpora.formats.exchange.review import Review
from icdseq.corpora.formats.options import TABLE_FORMATS, named_format
from icdseq.corpora.formats.source import CLEF_LAYOUTS, Source
from icdseq.corpora.formats.streams import open_output
from icdseq.corpora.formats.tables.results import Rows, is_from_excel, with_causes, write_results, write_rows
from icdseq.corpora.records import CodedCertificate

_WITH_REVIEW_TABLE = ("iris", "ije", "fhir")


class Written(NamedTuple):
    files: list[Path]
    """The output, then its review table if it has one. Empty for standard output."""
    notes: list[str]


def write_coded(
    source: Source,
    coded: Iterable[CodedCertificate],
    output: Path | None,
    format: str | None = None,
    protected: Sequence[Path] = (),
) -> Written:
    """Write a source's certificates as they come. None or "-" is standard output. No `protected` file is replaced."""
    output = output or STANDARD
    format = _output_format(source, output, format)
    files = [] if output == STANDARD else [output]
    if files and format in _WITH_REVIEW_TABLE and (output.is_file() or not output.exists()):
        files.append(_review_table(output))
    for path in files or [output]:
        check_output(path, [*source.files, *protected])
    with (
        open_output(output, source.files) as file,
        open_output(files[1], source.files) if files[1:] else nullcontext() as table,
    ):
        has_causes, coded = with_causes(source, coded)
        if table and is_from_excel(source):
            table.write(codecs.BOM_UTF8)
        review = Review(table, of_lines=source.purpose != "selection", of_causes=has_causes and format != "iris")
        if format in TABLE_FORMATS:
            write_results(file, format, source, coded)
        elif format == "clef":
            clef.write_submission(file, source, coded)
        elif format == "ije":
            ije.write_ije(file, source, coded, review)
        elif format == "fhir":
            fhir_output.write_fhir(file, source, coded, review, by_line=named_format(output, None) == "jsonl")
        else:
            container, own = _named_format(output, None), source.table.format if source.table else "csv"
            write = iris.write_ident if source.purpose == "selection" else iris.write_medcod
            write(file, container if container in TABLE_FORMATS else own, source, coded, review)
        file.flush()  # A full disk must show before the review table takes its place.
    if source.layout == "iris" and format in TABLE_FORMATS:
        source.notes.append("this is a table of results; give --format iris for a table that Iris can take back")
    return Written(files, source.notes + review.notes())


def write_table(
    output: Path | None,
    header: Sequence[str],
    rows: Rows,
    format: str | None = None,
    inputs: Sequence[Path] = (),
    types: Mapping[int, str] | None = None,
) -> None:
    """Write atomically, for no reader that `inputs` do not have. None or "-" is standard output; the default is TSV."""
    output = output or STANDARD
    format = _named_format(output, format) or "tsv"
    if format not in TABLE_FORMATS:
        raise IcdseqError(f"{output}: a table is written as {', '.join(TABLE_FORMATS)}")
    with open_output(output, inputs) as file:
        write_rows(file, format, header, rows, types or {})


def _review_table(output: Path) -> Path:
    """Outputs that differ only in their suffix would share one, and the later would replace the earlier's."""
    table = output.with_name(output.stem + REVIEW_SUFFIX)
    if table.exists() and not output.exists() and any(path.stem == output.stem for path in output.parent.iterdir()):
        raise IcdseqError(f"{table}: belongs to another output, so it is not replaced; choose another name")
    return table


def _named_format(output: Path, asked: str | None) -> str | None:
    """A .txt file is tab-separated."""
    if not asked and output.suffix.lower() in (".xls", ".ods", ".gz", ".zip", ".pdf", ".html", ".xml"):
        raise IcdseqError(f"{output}: cannot write {output.suffix} files; the tables are {', '.join(TABLE_FORMATS)}")
    return "tsv" if (format := named_format(output, asked)) == "txt" else format


def _output_format(source: Source, output: Path, asked: str | None) -> str:
    format, has_causes = _named_format(output, asked), source.purpose == "selection"
    iris_name = folders.IDENT if has_causes else folders.MEDCOD
    if not asked:
        if format == "csv" and folders.name_has(output, folders.CALCULEES):
            format = "clef"
        elif source.layout == "iris" and format in TABLE_FORMATS and folders.name_has(output, iris_name):
            format = "iris"
        elif source.layout == "fhir" and output.suffix.lower() == ".ndjson":
            format = "fhir"
        elif source.layout != "fhir" and format == "fhir":
            raise IcdseqError(f"{output}: name it .jsonl for a table in JSON, or give --format fhir")
    if format is None:
        own = "clef" if source.layout in CLEF_LAYOUTS and not has_causes else source.layout
        format = own if own in ("clef", *_WITH_REVIEW_TABLE) else source.table.format if source.table else "tsv"
    if format == "clef" and has_causes:
        raise IcdseqError(f"{source.name}: a CLEF submission has no place for the underlying cause; write a table")
    if format == "ije" and source.layout != "ije":
        raise IcdseqError(f"{source.name}: only IJE records can be written as IJE; write a table")
    if format == source.layout and format in ("ije", "iris") and source.file_count > 1:
        raise IcdseqError(f"{source.name}: Iris and IJE files are written back one at a time; give one file")
    return format
