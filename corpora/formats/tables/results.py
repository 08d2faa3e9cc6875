"""The table of results: every row and column of the input, and the columns that coding or selection adds."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, BinaryIO

from icdseq.corpora.doubts import Doubt, ReviewReason
from icdseq.corpora.formats.source import CLEF_LAYOUTS, Source
from icdseq.corpora.formats.tables import columns, delimited, json_lines, parquet, workbook
from icdseq.corpora.records import (
    LINE_NAMES,
    Certificate,
    CodedCertificate,
    CodedLine,
    Line,
    Selection,
    certificate_confidence,
)

if TYPE_CHECKING:
    import pandas

DELIMITERS = {"csv": ",", "tsv": "\t"}
RESULT = ("predicted", "confidence", "review")
CAUSE_RESULT = ("predicted_underlying", "underlying_confidence", "underlying_review", "underlying_reason")
LINE_HEADER = ("certificate", "line", "sex", "age", "text")
_FACTS = ("manner", "pregnancy", "injury", "underlying")

_NO_ANSWER = CodedLine("", (), (), (), 1.0, ())
_NO_SELECTION = Selection("", 0.0, "", doubts=(Doubt(ReviewReason.LINE_NOT_CODED),))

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


def with_causes(source: Source, coded: Iterable[CodedCertificate]) -> tuple[bool, Iterator[CodedCertificate]]:
    """Whether the results have underlying causes, which the first one tells, and all the results."""
    rest = iter(coded)
    first = list(islice(rest, 1))
    return source.has_certificates and all(each.selection for each in first), chain(first, rest)


def write_results(file: BinaryIO, format: str, source: Source, coded: Iterable[CodedCertificate]) -> None:
    has_causes, coded = with_causes(source, coded)
    own, added = _own_header(source), _added_header(source, format, has_causes)
    numbers = {at: "double" for at, name in enumerate(added, len(own)) if "confidence" in name}
    keeps_semicolons = format == "csv" and source.table and source.table.delimiter == ";"  # as a spreadsheet expects
    types, rows = {**(source.table.types if source.table else {}), **numbers}, _rows(source, coded, format, has_causes)
    if format == "csv" and is_from_excel(source):
        file.write(codecs.BOM_UTF8)
    write_rows(file, format, [*own, *added], rows, types, ";" if keeps_semicolons else "")


def is_from_excel(source: Source) -> bool:
    """Whether a CSV output is likely to be opened in Excel, which needs a byte-order mark to show its accents."""
    table = source.table
    if table is None or table.text is None:
        return table is not None and table.format == "xlsx"
    is_code_page = table.text.encoding not in ("ascii", "utf-8", "utf_8") and source.layout not in CLEF_LAYOUTS
    return is_code_page or bool(table.text.byte_order_mark) or table.preamble.lower().startswith("sep=")


def coded_frame(frame: pandas.DataFrame, source: Source, coded: Iterable[CodedCertificate]) -> pandas.DataFrame:
    """A copy of the frame, with its index and types, and the columns that a coded table gets."""
    has_causes, coded = with_causes(source, coded)
    rows, names = list(_rows(source, coded, "frame", has_causes)), _added_header(source, "frame", has_causes)
    return frame.assign(**{name: [row[at] for row in rows] for at, name in enumerate(names, len(source.header))})


def line_cells(line: Line) -> list[object]:
    return [line.certificate, line.number, line.sex, line.age and round(line.age, 4), line.text]


def _line_rows(certificate: Certificate) -> list[list[object]]:
    return [_line_row(certificate, line) for line in certificate.lines]


def _line_row(certificate: Certificate, line: Line) -> list[object]:
    facts = (str(getattr(certificate, name) or "") for name in _FACTS)
    return [*line_cells(line), " ".join(line.codes or ()), line.interval, *facts]


def _own_header(source: Source) -> list[str]:
    """Codes that a record already has are not called `codes`, where an empty cell would mean "no diagnosis"."""
    if source.table:
        return source.header
    return ["text"] if source.layout == "lines" else [*LINE_HEADER, "existing_codes", "interval", *_FACTS]


def _added_header(source: Source, format: str, has_causes: bool) -> list[str]:
    names, is_detailed = [], format == "jsonl"
    if source.purpose != "selection":
        names += [*RESULT, *(f"predicted_{name}" for name in LINE_NAMES if name in source.columns)]
        names += ["evidence", "alternatives", "changes"] if is_detailed else []
    if has_causes:
        names += [*CAUSE_RESULT, *(["underlying_alternatives", "main_injury"] if is_detailed else [])]
    return columns.unused_names(names, _own_header(source))


def _rounded(confidence: float) -> float:
    return round(float(confidence), 3)


def _rows(source: Source, coded: Iterable[CodedCertificate], format: str, has_causes: bool) -> Iterator[list[Any]]:
    shown: Callable[[float], object] = "{:.3f}".format if format in DELIMITERS else _rounded
    is_detailed = format == "jsonl"  # Only JSON can hold nested values.
    line_names = [name for name in LINE_NAMES if name in source.columns]
    cause: list[object] = []
    for certificate, answers, selection in coded:
        rows = certificate.original if source.table or source.layout == "lines" else _line_rows(certificate)
        if has_causes:
            selection = selection or _NO_SELECTION
            cause = [selection.cause, shown(selection.confidence), selection.review, selection.reason]
            if is_detailed:
                others = [{"cause": code, "confidence": _rounded(share)} for code, share in selection.alternatives]
                cause += [others, selection.main_injury]
            if not rows and certificate.key:  # A record with no lines still gets a row, unless it is void.
                blank = Line("", None, certificate.key, sex=certificate.sex, age=certificate.age)
                rows, answers = [_line_row(certificate, blank)], [_NO_ANSWER]
        if source.purpose == "selection":
            yield from ([*cells, *cause] for cells in rows)
        elif source.layout == "certificates":
            named = dict(zip([LINE_NAMES[(line.number or 0) - 1] for line in certificate.lines], answers, strict=True))
            yield [
                *rows[0],
                " ".join(code for answer in answers for code in answer.codes),
                shown(certificate_confidence(answers)),
                "; ".join(f"{name}: {answer.review}" for name, answer in named.items() if answer.doubts),
                *(" ".join(named[name].codes) if name in named else "" for name in line_names),
                *(_details([({"line": name}, answer) for name, answer in named.items()]) if is_detailed else ()),
                *cause,
            ]
        else:
            if source.layout == "aligned":  # A line has a row for each of its codes.
                answers = [answer for answer, repeats in zip(answers, rows, strict=True) for _ in repeats]
                rows = chain.from_iterable(rows)
            for cells, answer in zip(rows, answers):  # noqa: B905
                row = [*cells, " ".join(answer.codes), shown(answer.confidence), answer.review if answer.doubts else ""]
                yield [*row, *_details([({}, answer)]), *cause] if is_detailed else row + cause


def _details(answers: list[tuple[dict[str, str], CodedLine]]) -> tuple[object, object, object]:
    """The evidence, alternatives and changes of some lines, each marked with its place on the certificate."""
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
    changes = [{**place, **change._asdict()} for place, answer in answers for change in answer.changes]
    return evidence, alternatives, changes
