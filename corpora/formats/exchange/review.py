"""Iris, IJE and FHIR have no place for a doubt: they get the accepted lines and causes, and a table gets the rest."""

from collections import Counter
from typing import BinaryIO, NamedTuple

from icdseq.corpora.formats.tables.delimited import write_delimited
from icdseq.corpora.formats.tables.results import CAUSE_RESULT, LINE_HEADER, RESULT, line_cells
from icdseq.corpora.records import LINE_NAMES, PART_II, Certificate, CodedCertificate, CodedLine, Line, Selection

_CAUSES_HEADER = ("certificate", "sex", "age", *(f"codes_{name}" for name in LINE_NAMES), *CAUSE_RESULT)
# What IJE and FHIR hold
_AXIS_CODES, _POSITIONS, _ENTITY_CODE_WIDTH, _RECORD_CODE_WIDTH = 20, 8, 5, 4
_OTHER_LINE = "another line of the certificate needs review"

EntityAxis = list[tuple[int, int, str]]
"""Each code with its line and its position on that."""


class Axes(NamedTuple):
    """What to add to an IJE record or a FHIR bundle. What is empty is not written."""

    entity_axis: EntityAxis
    cause: str
    record_axis: list[str]


class Review:
    """Decides which answers are written, and keeps count. Its table has a row a line if `of_lines`."""

    def __init__(self, file: BinaryIO | None, of_lines: bool, of_causes: bool) -> None:
        self._file, self._of_lines, self._counts, self._has_rows = file, of_lines, Counter[str](), False
        self._of_causes = of_causes
        if file:
            header = [*LINE_HEADER, *RESULT, *(CAUSE_RESULT if of_causes else ())] if of_lines else _CAUSES_HEADER
            write_delimited(file, [header], ",")

    def accepts(self, line: Line, answer: CodedLine, obstacle: str = "") -> bool:
        """Whether to write the answer's codes, in a format that takes each line by itself."""
        if reason := self._line_review(line, answer, obstacle):
            self._add([_line_row(line, answer, reason)])
        return not reason and line.codes is None and bool(answer.codes)

    def accepts_cause(self, certificate: Certificate, selection: Selection, has_one: bool, obstacle: str = "") -> bool:
        """Whether to write the cause. `has_one` says that the file has a cause already, readable or not."""
        if reason := self._cause_review(selection, has_one, obstacle):
            axis = _entity_axis(certificate)
            codes = [" ".join(code for n, _, code in axis if n == number) for number in range(1, PART_II + 1)]
            self._add([[certificate.key, certificate.sex, certificate.age, *codes, *_cause_cells(selection, reason)]])
        return not reason and not has_one

    def axes(self, coded: CodedCertificate, has_axis: bool, has_cause: bool, obstacle: str = "") -> Axes:
        """An entity axis is written whole or not at all, because a part of one would pass for the certificate.

        One that is there stays as it is, and a cause is never written without one.
        `obstacle` is why the format cannot hold this certificate.
        """
        certificate, answers, selection = coded
        pairs = list(zip(certificate.lines, answers, strict=False))
        lines = [line._replace(codes=answer.codes) if line.codes is None else line for line, answer in pairs]
        axis = _entity_axis(certificate._replace(lines=lines) if pairs else certificate)
        is_final = not any(answer.doubts for line, answer in pairs if line.codes is None and line.text.strip())
        is_final &= bool(pairs) or not certificate.doubts
        limit = obstacle or _entity_axis_limit(axis)
        if limit and not pairs and not has_axis:
            self._counts[f"certificate(s) have no entity axis, because {limit}"] += 1
        if has_axis:
            self._counts["certificate(s) kept the entity axis that they had"] += bool(pairs)
            own = _entity_axis(certificate)
            if {code for *_, code in axis} - {code for *_, code in own}:
                obstacle = "the entity axis that is there lacks a line's codes"
            axis, is_final, limit, reasons = own, True, "", [""] * len(pairs)
        else:
            reasons = [self._line_review(*pair, limit or ("" if is_final else _OTHER_LINE)) for pair in pairs]
        entity_axis = axis if is_final and not has_axis and not limit else []
        cause, record_axis, cause_review = "", [], ""
        if selection:
            record_axis = _record_axis(selection.cause, axis)
            if len(record_axis) > _AXIS_CODES or max(map(len, record_axis)) > _RECORD_CODE_WIDTH:
                obstacle = f"the record axis holds {_AXIS_CODES} codes of {_RECORD_CODE_WIDTH} characters"
            if limit or not is_final:
                obstacle = obstacle or limit or "the entity axis needs review"
            if self._of_lines:
                cause_review = self._cause_review(selection, has_cause, obstacle)
                cause = "" if has_cause or cause_review else selection.cause
            elif self.accepts_cause(certificate, selection, has_cause, obstacle):
                cause = selection.cause
        if cause_review or any(reasons):
            added = _cause_cells(selection, cause_review) if selection and self._of_causes else []
            rows = [_line_row(*pair, reason) for pair, reason in zip(pairs, reasons, strict=True)]
            rows = rows or [[certificate.key, None, certificate.sex, certificate.age, "", "", "", ""]]
            self._add([[*row, *added] for row in rows])
        return Axes(entity_axis, cause, record_axis if cause else [])

    def notes(self) -> list[str]:
        advice = ["give --output to get a table of what needs review"] if self._has_rows and not self._file else []
        return [*(f"{count:,} {outcome}" for outcome, count in self._counts.items() if count), *advice]

    def _line_review(self, line: Line, answer: CodedLine, obstacle: str) -> str:
        """Count a line's outcome, and say why it is left uncoded, if it is."""
        if line.codes is not None:
            self._counts["line(s) kept the codes that they had"] += 1
        elif line.text.strip() and (reason := answer.review or obstacle):
            self._counts["line(s) need review and were left uncoded"] += 1
            if not answer.doubts:
                self._counts[f"line(s) of these were accepted, but {obstacle}"] += 1
            return reason
        elif line.text.strip():
            outcome = "were coded" if answer.codes else "hold no diagnosis and were left as they are"
            self._counts[f"line(s) {outcome}"] += 1
        return ""

    def _cause_review(self, selection: Selection, has_one: bool, obstacle: str) -> str:
        reason = "" if has_one else selection.review or obstacle
        outcome = "need review and were left without a cause" if reason else "were given their cause"
        self._counts[f"certificate(s) {'kept the cause that they had' if has_one else outcome}"] += 1
        return reason

    def _add(self, rows: list[list[object]]) -> None:
        self._has_rows = True
        if self._file:
            write_delimited(self._file, rows, ",")


def _line_row(line: Line, answer: CodedLine, reason: str) -> list[object]:
    codes = answer.codes if line.codes is None else line.codes
    return [*line_cells(line), " ".join(codes), f"{answer.confidence:.3f}", reason]


def _cause_cells(selection: Selection, reason: str) -> list[object]:
    return [selection.cause, f"{selection.confidence:.3f}", reason, selection.reason]


def _entity_axis(certificate: Certificate) -> EntityAxis:
    codes: dict[int, list[str]] = {}
    for line in certificate.lines:
        codes.setdefault(line.number or 1, []).extend(line.codes or ())
    return [(number, at, code) for number in sorted(codes) for at, code in enumerate(codes[number], 1)]


def _entity_axis_limit(axis: EntityAxis) -> str:
    if len(axis) > _AXIS_CODES:
        return f"the certificate has more than the {_AXIS_CODES} codes that an entity axis holds"
    if any(position > _POSITIONS for _, position, _ in axis):
        return f"a line has more than the {_POSITIONS} codes that an entity axis holds"
    if any(len(code) > _ENTITY_CODE_WIDTH for *_, code in axis):
        return f"a code has more than the {_ENTITY_CODE_WIDTH} characters that an entity axis holds"
    return ""


def _record_axis(cause: str, axis: EntityAxis) -> list[str]:
    """The cause, then the other codes sorted. The cause may be one of them in another edition, as I48 is I489."""
    return [cause, *sorted({code for *_, code in axis if not (code.startswith(cause) or cause.startswith(code))})]
