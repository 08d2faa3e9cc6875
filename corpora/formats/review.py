"""Iris, IJE and FHIR have no place for a doubt: they get the accepted lines, and a table gets the rest."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from icdseq.corpora.formats.cells import as_text
from icdseq.corpora.formats.delimited import write_delimited
from icdseq.corpora.formats.predictions import LINE_HEADER, RESULT, line_cells
from icdseq.corpora.formats.streams import writing
from icdseq.corpora.records import CodedLine, Line


class Review:
    """Decides which answers are written, and keeps count."""

    def __init__(self, file: BinaryIO | None) -> None:
        self._file = file
        self._counts: Counter[str] = Counter()
        self._write([*LINE_HEADER, *RESULT])

    def accepts(self, line: Line, answer: CodedLine, obstacle: str = "") -> bool:
        """Whether to write the answer's codes. `obstacle` is why the format cannot hold them."""
        if line.codes is not None:
            self._counts["kept the codes that they had"] += 1
        elif not line.text.strip():
            pass
        elif reason := answer.review or obstacle:
            self._counts["need review and were left uncoded"] += 1
            if not answer.review:
                self._counts[f"of these were accepted, but {obstacle}"] += 1
            self._write([*map(as_text, line_cells(line)), " ".join(answer.codes), f"{answer.confidence:.3f}", reason])
        else:
            self._counts["were coded" if answer.codes else "hold no diagnosis and were left as they are"] += 1
            return bool(answer.codes)
        return False

    def notes(self) -> list[str]:
        notes = [f"{count:,} line(s) {outcome}" for outcome, count in self._counts.items()]
        if self._file is None and "need review and were left uncoded" in self._counts:
            notes.append("give --output to get a table of the lines that need review")
        return notes

    def _write(self, cells: list[str]) -> None:
        if self._file:
            write_delimited(self._file, [cells], ",")


def review_path(output: Path | None) -> Path | None:
    """None where nothing can stand beside the output: standard output, a device or a pipe."""
    if output is None or (output.exists() and not output.is_file()):
        return None
    return output.with_name(f"{output.stem}.review.csv")


@contextmanager
def reviewing(path: Path | None) -> Iterator[Review]:
    if path is None:
        yield Review(None)
        return
    with writing(path) as file:
        yield Review(file)
