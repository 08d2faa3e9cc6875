"""Put codes back beside their text, where a raw corpus's two files disagree on line numbers."""

from collections.abc import Iterable
from typing import NamedTuple

from icdseq.corpora.records import Line, certificates


class Repaired(NamedTuple):
    lines: list[Line]
    moved: int
    """Lines of codes that were given to a line of text with another number."""
    textless: int
    """Lines of codes left out, because their certificate has no text for them."""


def repair(lines: Iterable[Line]) -> Repaired:
    """Give codes with no text to the nearest line of their certificate that has text and no codes.

    Failing that they join the line just before, which is where French files write all of Part II.
    """
    kept: list[Line] = []
    moved = textless = 0
    for certificate in certificates(lines):
        written = [line for line in certificate if line.text.strip()]
        for orphan in certificate:
            if orphan.text.strip() or not orphan.codes:
                continue
            home = _home(orphan, written)
            if home is None:
                textless += 1
                continue
            line = written[home]
            written[home] = line._replace(
                codes=(*(line.codes or ()), *orphan.codes), standard=(*line.standard, *orphan.standard)
            )
            moved += 1
        kept += written
    return Repaired(kept, moved, textless)


def _home(orphan: Line, written: list[Line]) -> int | None:
    if orphan.number is None:
        return None
    distances = {index: orphan.number - line.number for index, line in enumerate(written) if line.number is not None}
    if bare := [index for index in distances if written[index].codes == ()]:
        return min(bare, key=lambda index: (abs(distances[index]), index))
    return next((index for index, distance in distances.items() if distance == 1 and index == len(written) - 1), None)
