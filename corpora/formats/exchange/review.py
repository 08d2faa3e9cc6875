"""Iris, IJE and FHIR have no place for a doubt: they get the accepted lines and causes, and a table gets the rest."""

from collections import Counter
from typing import BinaryIO

from icdseq.corpora.formats.tables.delimited import write_delimited
from icdseq.corpora.formats.tables.results import CAUSE_RESULT, LINE_HEADER, RESULT, line_cells
from icdseq.corpora.records import LINE_NAMES, Certificate, CodedLine, Line, Selection

_CAUSES_HEADER = ("certificate", "sex", "age", *(f"codes_{name}" for name in LINE_NAMES), *CAUSE_RESULT)
_AXIS_CODES, _AXIS_CODE_WIDTH = 20, 4


class Review:
    """Decides which answers are written, and keeps count."""

    def __init__(self, file: BinaryIO | None, of_causes: bool) -> None:
        self._file, self._counts, self._has_rows = file, Counter[str](), False
        if file:
            write_delimited(file, [_CAUSES_HEADER if of_causes else [*LINE_HEADER, *RESULT]], ",")

    def accepts(self, line: Line, answer: CodedLine, obstacle: str = "") -> bool:
        """Whether to write the answer's codes. `obstacle` is why the format cannot hold them."""
        if line.codes is not None:
            self._counts["line(s) kept the codes that they had"] += 1
        elif line.text.strip() and (reason := answer.review or obstacle):
            self._counts["line(s) need review and were left uncoded"] += 1
            if not answer.doubts:
                self._counts[f"line(s) of these were accepted, but {obstacle}"] += 1
            self._add([*line_cells(line), " ".join(answer.codes), f"{answer.confidence:.3f}", reason])
        elif line.text.strip():
            outcome = "were coded" if answer.codes else "hold no diagnosis and were left as they are"
            self._counts[f"line(s) {outcome}"] += 1
            return bool(answer.codes)
        return False

    def accepts_cause(self, certificate: Certificate, selection: Selection, has_one: bool, obstacle: str = "") -> bool:
        """Whether to write the cause. `has_one` says that the file has a cause already, readable or not."""
        if has_one:
            self._counts["certificate(s) kept the cause that they had"] += 1
        elif reason := selection.review or obstacle:
            self._counts["certificate(s) need review and were left without a cause"] += 1
            codes = {line.number: " ".join(line.codes or ()) for line in certificate.lines}
            own = [certificate.key, certificate.sex, certificate.age, *map(codes.get, range(1, len(LINE_NAMES) + 1))]
            self._add([*own, selection.cause, f"{selection.confidence:.3f}", reason, selection.reason])
        else:
            self._counts["certificate(s) were given their cause"] += 1
            return True
        return False

    def record_axis(self, certificate: Certificate, selection: Selection, has_one: bool) -> list[str]:
        """The cause, then the certificate's other codes sorted, as IJE and FHIR list them. Empty unless accepted."""
        cause, codes = selection.cause, {code for line in certificate.lines for code in line.codes or ()}
        # The cause may be one of the codes in another edition, as I48 is I489.
        axis = [cause, *sorted(code for code in codes if not (code.startswith(cause) or cause.startswith(code)))]
        fits = len(axis) <= _AXIS_CODES and max(map(len, axis)) <= _AXIS_CODE_WIDTH
        obstacle = "" if fits else f"the record axis holds {_AXIS_CODES} codes of {_AXIS_CODE_WIDTH} characters"
        return axis if self.accepts_cause(certificate, selection, has_one, obstacle) else []

    def notes(self) -> list[str]:
        advice = ["give --output to get a table of what needs review"] if self._has_rows and not self._file else []
        return [*(f"{count:,} {outcome}" for outcome, count in self._counts.items()), *advice]

    def _add(self, cells: list[object]) -> None:
        self._has_rows = True
        if self._file:
            write_delimited(self._file, [cells], ",")
