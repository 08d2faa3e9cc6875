"""Code a file in one pass: read a batch, hand it to the coder, write it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import clef, names
from icdseq.corpora.formats.fhir_coded import write_fhir
from icdseq.corpora.formats.ije import write_ije
from icdseq.corpora.formats.inputs import open_input
from icdseq.corpora.formats.iris import write_medcod
from icdseq.corpora.formats.options import MAX_CERTIFICATE, TABLE_FORMATS, ReadOptions
from icdseq.corpora.formats.predictions import write_predictions
from icdseq.corpora.formats.reading import DEFAULT_OPTIONS
from icdseq.corpora.formats.review import review_path, reviewing
from icdseq.corpora.formats.source import CLEF_LAYOUTS, CodedRecord, Record, Source, row_error
from icdseq.corpora.formats.streams import is_standard, refuse_input, writing
from icdseq.corpora.formats.writing import named_format
from icdseq.corpora.records import CodedLine, Line

Code = Callable[[list[Line]], Sequence[CodedLine]]

_EXCHANGE = ("iris", "ije", "fhir")
BATCH_LINES = 20_000
BATCH_CHARACTERS = 8_000_000
"""Long lines make smaller batches."""


@dataclass(frozen=True)
class Written:
    files: list[Path]
    """The output, then its review table if it has one. Empty for standard output."""
    notes: list[str]


def code_file(
    source: Path, output: Path | None, code: Code, options: ReadOptions = DEFAULT_OPTIONS, format: str | None = None
) -> Written:
    """Code a file, or a folder's test part, into `output`. None or "-" is standard output."""
    output = None if output is None or is_standard(output) else Path(output)
    with open_input(Path(source), options) as opened:
        format = _output_format(opened, output, format)
        beside = review_path(output) if format in _EXCHANGE else None
        files = [path for path in (output, beside) if path]
        for path in files:
            refuse_input(path, opened.files)
        records, notes = coded_records(opened, code), []
        with writing(output) as file:
            if format in TABLE_FORMATS:
                write_predictions(file, format, opened, records)
            elif format == "clef":
                clef.write_submission(file, opened, records)
            else:
                with reviewing(beside) as review:
                    container = named_format(output, None)
                    if format == "ije":
                        write_ije(file, opened, records, review)
                    elif format == "fhir":
                        write_fhir(file, opened, records, review, by_line=container == "jsonl")
                    else:
                        container = container if container in TABLE_FORMATS else _container(opened, "csv")
                        write_medcod(file, container, opened, records, review, options.code_separator)
                    file.flush()  # A full disk must show before the review table takes its place.
                notes = review.notes()
    if opened.layout == "iris" and format in TABLE_FORMATS:
        notes.append("this is a table of results; give --format iris for a MedCod table that Iris can take back")
    return Written(files, opened.notes + notes)


def batches_to_code(source: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[list[Line]]:
    """The batches that code_file hands to its coder, with nothing written."""
    with open_input(Path(source), options) as opened:
        yield from (lines for _, lines in _batches(opened) if lines)


def coded_records(source: Source, code: Code) -> Iterator[CodedRecord]:
    for records, lines in _batches(source):
        answers = code(lines) if lines else ()
        if len(answers) != len(lines):
            raise ValueError(f"the coder gave {len(answers)} answers for {len(lines)} lines")
        start = 0
        for cells, own in records:
            end = start + len(own)
            yield cells, own, answers[start:end]
            start = end


def _batches(source: Source) -> Iterator[tuple[list[Record], list[Line]]]:
    """A batch ends only where the certificate changes."""
    records: list[Record] = []
    lines: list[Line] = []
    characters, last_key, run_start = 0, "", 0
    for record in source.records:
        own = record[1]
        key = own[0].certificate if own else last_key if source.layout == "aligned" else ""
        if key != last_key or not key:
            if len(lines) >= BATCH_LINES or len(records) >= BATCH_LINES or characters >= BATCH_CHARACTERS:
                yield records, lines
                records, lines, characters = [], [], 0
            last_key, run_start = key, len(records)
        elif len(records) - run_start >= MAX_CERTIFICATE:
            raise row_error(
                source.name,
                lines[-1].row,
                f"a certificate has more than the limit of {MAX_CERTIFICATE:,} lines; "
                "if that column is not a certificate's key, give --column certificate=",
            )
        records.append(record)
        for line in own:
            lines.append(line)
            characters += len(line.text)
    if records:
        yield records, lines


def _container(source: Source, default: str) -> str:
    return source.table.format if source.table else default


def _output_format(source: Source, output: Path | None, asked: str | None) -> str:
    format = named_format(output, asked)
    if output and not asked:
        if format == "csv" and names.is_called(output, names.CALCULEES):
            format = "clef"
        elif source.layout == "iris" and format in TABLE_FORMATS and names.is_called(output, names.MEDCOD):
            format = "iris"
        elif source.layout == "fhir" and output.suffix.lower() == ".ndjson":
            format = "fhir"
        elif source.layout != "fhir" and format == "fhir":
            raise IcdseqError(f"{output}: name it .jsonl for a table in JSON, or give --format fhir")
    if format is None:
        exchange = "clef" if source.layout in CLEF_LAYOUTS else source.layout
        format = exchange if exchange in ("clef", *_EXCHANGE) else _container(source, "tsv")
    if format == "ije" and source.layout != "ije":
        raise IcdseqError(f"{source.name}: only IJE records can be written as IJE; write a table")
    if format == source.layout and format in ("ije", "iris") and source.parts > 1:
        raise IcdseqError(f"{source.name}: Iris and IJE files are written back one at a time; give one file")
    return format
