"""Iris, IJE and FHIR have no place for a doubt: they get the accepted lines, and a table gets the rest."""

from collections import Counter
from typing import BinaryIO

from icdseq.corpora.formats.tables.delimited import write_delimited
from icdseq.corpora.formats.tables.results import LINE_HEADER, RESULT, line_cells
from icdseq.corpora.records import CodedLine, Line


class Review:
    """Decides which answers are written, and keeps count."""

    def __init__(self, file: BinaryIO | None) -> None:
        self._file, self._counts, self._has_rows = file, Counter[str](), False
        if file:
            write_delimited(file, [[*LINE_HEADER, *RESULT]], ",")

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
            self._counts[
                f"line(s) {'were coded' if answer.codes else 'hold no diagnosis and were left as they are'}"
            ] += 1
            return bool(answer.codes)
        return False

    def notes(self) -> list[str]:
        advice = ["give --output to get a table of what needs review"] if self._has_rows and not self._file else []
        return [*(f"{count:,} {outcome}" for outcome, count in self._counts.items()), *advice]

    def _add(self, cells: list[object]) -> None:
        self._has_rows = True
        if self._file:
            write_delimited(self._file, [cells], ",")
