"""The table of results: every row and column of the input, and the columns that coding or selection adds."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, BinaryIO

from icdseq.corpora.formats.source import Source
from icdseq.corpora.formats.tables import columns, delimited, json_lines, parquet, workbook
from icdseq.corpora.records import LINE_NAMES, Certificate, CodedCertificate, CodedLine, Line, certificate_confidence

if TYPE_CHECKING:
    import pandas

DELIMITERS = {"csv": ",", "tsv": "\t"}
RESULT = ("predicted", "confidence", "review")
CAUSE_RESULT = ("predicted_underlying", "underlying_confidence", "underlying_review", "underlying_reason")
LINE_HEADER = ("certificate", "line", "sex", "age", "text")

Rows = Iterable[Sequence[Any]]


def write_rows(
    file: BinaryIO, format: str, header: Sequence[str], rows: Rows, types: Mapping[int, Any], delimiter: str = ""
) -> None:
    """`types` gives the Parquet columns that are not text."""
    names = [name or f"column_{number}" for number, name in enumerate(header, 1)]
    names = names if len(set(names)) == len(names) else columns.unused_names(names)
    if format == "parquet":
        parquet.write_parquet(file, names, rows, types)
    elif format == "jsonl":
        json_lines.write_json_lines(file, names, rows)
    elif format == "xlsx":
        workbook.write_workbook(file, chain([header], rows))
    else:
        delimited.write_delimited(file, chain([header], rows), delimiter or DELIMITERS[format])


def write_results(file: BinaryIO, format: str, source: Source, coded: Iterable[CodedCertificate]) -> None:
    own = _own_header(source)
    types = {**(source.table.types if source.table else {}), len(own) + RESULT.index("confidence"): "double"}
    keeps_semicolons = format == "csv" and source.table and source.table.delimiter == ";"  # as a spreadsheet expects
    header = [*own, *_added_header(source, format)]
    write_rows(file, format, header, _rows(source, coded, format), types, ";" if keeps_semicolons else "")


def coded_frame(frame: pandas.DataFrame, source: Source, coded: Iterable[CodedCertificate]) -> pandas.DataFrame:
    """A copy of the frame, with its index and types, and the columns that a coded table gets."""
    rows, names = list(_rows(source, coded, "frame")), _added_header(source, "frame")
    return frame.assign(**{name: [row[at] for row in rows] for at, name in enumerate(names, len(source.header))})


def line_cells(line: Line) -> list[object]:
    return [line.certificate, line.number, line.sex, line.age and round(line.age, 4), line.text]


def _line_rows(certificate: Certificate) -> list[list[object]]:
    return [[*line_cells(line), " ".join(line.codes or ())] for line in certificate.lines]


def _own_header(source: Source) -> list[str]:
    """Codes that a record already has are not called `codes`, where an empty cell would mean "no diagnosis"."""
    return source.header if source.table else ["text"] if source.layout == "lines" else [*LINE_HEADER, "existing_codes"]


def _added_header(source: Source, format: str) -> list[str]:
    if source.purpose == "selection":
        details = ["underlying_alternatives", "main_injury"] if format == "jsonl" else []
        return columns.unused_names([*CAUSE_RESULT, *details], _own_header(source))
    lines = [f"predicted_{name}" for name in LINE_NAMES if name in source.columns]
    details = ["evidence", "alternatives"] if format == "jsonl" else []
    return columns.unused_names([*RESULT, *lines, *details], _own_header(source))


def _rounded(confidence: float) -> float:
    return round(float(confidence), 3)


def _rows(source: Source, coded: Iterable[CodedCertificate], format: str) -> Iterator[list[Any]]:
    shown: Callable[[float], object] = "{:.3f}".format if format in DELIMITERS else _rounded
    is_detailed = format == "jsonl"  # Only JSON can hold nested values.
    line_names = [name for name in LINE_NAMES if name in source.columns]
    for certificate, answers, selection in coded:
        rows = certificate.original if source.table or source.layout == "lines" else _line_rows(certificate)
        if selection:
            added = [selection.cause, shown(selection.confidence), selection.review, selection.reason]
            if is_detailed:
                others = [{"cause": cause, "confidence": _rounded(share)} for cause, share in selection.alternatives]
                added += [others, selection.main_injury]
            # A record with no lines still gets a row, unless it is void.
            blank = [[certificate.key, None, certificate.sex, certificate.age, "", ""]] if certificate.key else []
            yield from ([*cells, *added] for cells in rows or blank)
            continue
        if source.layout == "certificates":
            named = dict(zip([LINE_NAMES[(line.number or 0) - 1] for line in certificate.lines], answers, strict=True))
            yield [
                *rows[0],
                " ".join(code for answer in answers for code in answer.codes),
                shown(certificate_confidence(answers)),
                "; ".join(f"{name}: {answer.review}" for name, answer in named.items() if answer.doubts),
                *(" ".join(named[name].codes) if name in named else "" for name in line_names),
                *(_details([({"line": name}, answer) for name, answer in named.items()]) if is_detailed else ()),
            ]
            continue
        if source.layout == "aligned":  # A line has a row for each of its codes.
            answers = [answer for answer, repeats in zip(answers, rows, strict=True) for _ in repeats]
            rows = chain.from_iterable(rows)
        for cells, answer in zip(rows, answers):  # noqa: B905
            row = [*cells, " ".join(answer.codes), shown(answer.confidence), answer.review if answer.doubts else ""]
            yield [*row, *_details([({}, answer)])] if is_detailed else row


def _details(answers: list[tuple[dict[str, str], CodedLine]]) -> tuple[object, object]:
    """The evidence and the alternatives of some lines, each marked with its place on the certificate."""
    evidence = [
        {**place, "code": code, "start": int(start), "end": int(end), "confidence": _rounded(confidence)}
        for place, answer in answers
        for code, (start, end), confidence in zip(answer.codes, answer.evidence, answer.confidences, strict=False)
    ]
    alternatives = [
        {**place, "codes": list(other.codes), "confidence": _rounded(other.confidence)}
        for place, answer in answers
        for other in answer.alternatives
    ]
    return evidence, alternatives
