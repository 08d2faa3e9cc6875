"""The table of results: every row and column of the input, and the columns that coding adds."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, BinaryIO

from icdseq.corpora.formats.cells import as_text
from icdseq.corpora.formats.columns import LINE_ROLES, unused_names
from icdseq.corpora.formats.delimited import write_delimited
from icdseq.corpora.formats.source import CodedRecord, Source
from icdseq.corpora.formats.writing import DELIMITERS, write_rows
from icdseq.corpora.records import CodedLine, Line, certificate_confidence

RESULT = ("predicted", "confidence", "review")
LINE_HEADER = ("certificate", "line", "sex", "age", "text")
_ROLES = {number: role for role, number in LINE_ROLES.items()}


def line_cells(line: Line) -> list[object]:
    return [line.certificate, line.number, line.sex, line.age and round(line.age, 4), line.text]


def result_cells(answer: CodedLine) -> list[object]:
    return [" ".join(answer.codes), round(float(answer.confidence), 3), answer.review]


def own_header(source: Source) -> list[str]:
    """Codes that a record already has are not called `codes`, where an empty cell would mean "no diagnosis"."""
    if source.table:
        return source.table.header
    return ["text"] if source.layout == "lines" else [*LINE_HEADER, "existing_codes"]


def added_header(source: Source, detailed: bool) -> list[str]:
    lines = [f"predicted_{role}" for role in LINE_ROLES if role in source.columns]
    return unused_names([*RESULT, *lines, *(["evidence", "alternatives"] if detailed else [])], own_header(source))


def result_rows(source: Source, records: Iterable[CodedRecord], detailed: bool) -> Iterator[tuple[Any, list[object]]]:
    """Each row's own cells and the added ones. `detailed` adds the nested values that only JSON can hold."""
    added: list[object] = []
    for cells, lines, answers in records:
        if source.layout == "certificates":
            yield cells, _certificate_cells(source, lines, answers, detailed)
            continue
        if source.table and not lines:  # The row repeats the line before.
            yield cells, added
        for line, answer in zip(lines, answers, strict=True):
            added = [*result_cells(answer), *(_details(answer) if detailed else ())]
            if source.table:
                yield cells, added
            else:
                yield (
                    [line.text] if source.layout == "lines" else [*line_cells(line), " ".join(line.codes or ())],
                    added,
                )


def write_predictions(file: BinaryIO, format: str, source: Source, records: Iterable[CodedRecord]) -> None:
    own = own_header(source)
    header = [*own, *added_header(source, format == "jsonl")]
    delimiter = DELIMITERS.get(format)
    if delimiter is None:
        rows = result_rows(source, records, format == "jsonl")
        types = {**(source.table.types if source.table else {}), len(own) + RESULT.index("confidence"): "double"}
        write_rows(file, format, header, ([*cells, *added] for cells, added in rows), types)
        return
    if format == "csv" and source.table and source.table.delimiter == ";":
        delimiter = ";"  # The user's spreadsheet expects it.
    write_delimited(file, chain([header], _text_rows(source, records)), delimiter)


def _text_rows(source: Source, records: Iterable[CodedRecord]) -> Iterator[list[str]]:
    if source.layout in ("table", "raw", "iris") and source.table and source.table.delimiter:
        for cells, _, (answer,) in records:  # The usual case, and the one that runs to millions of rows.
            yield [*cells, " ".join(answer.codes), f"{answer.confidence:.3f}", answer.review]
        return
    for cells, (predicted, confidence, *rest) in result_rows(source, records, detailed=False):
        yield [*map(as_text, (*cells, predicted)), f"{confidence:.3f}", *map(as_text, rest)]


def _details(answer: CodedLine, **place: str) -> tuple[list[dict[str, object]], list[dict[str, object]]]:
    evidence: list[dict[str, object]] = [
        {**place, "code": code, "start": int(start), "end": int(end), "confidence": round(float(confidence), 3)}
        for code, (start, end), confidence in zip(answer.codes, answer.evidence, answer.confidences, strict=False)
    ]
    alternatives: list[dict[str, object]] = [
        {**place, "codes": list(other.codes), "confidence": round(float(other.confidence), 3)}
        for other in answer.alternatives
    ]
    return evidence, alternatives


def _certificate_cells(
    source: Source, lines: Sequence[Line], answers: Sequence[CodedLine], detailed: bool
) -> list[object]:
    """The whole certificate's result, whose confidence is that of all its lines being right, then each line's codes."""
    by_role = {_ROLES[line.number or 0]: answer for line, answer in zip(lines, answers, strict=True)}
    cells: list[object] = [
        " ".join(code for answer in answers for code in answer.codes),
        round(certificate_confidence(answers), 3),
        "; ".join(f"{role}: {answer.review}" for role, answer in by_role.items() if answer.review),
        *(" ".join(by_role[role].codes) if role in by_role else "" for role in LINE_ROLES if role in source.columns),
    ]
    if detailed:
        details = [_details(answer, line=role) for role, answer in by_role.items()]
        cells += [[item for detail in details for item in detail[kind]] for kind in (0, 1)]
    return cells
