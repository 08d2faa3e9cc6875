"""Rows that hold no certificate: totals, footnotes, and the header again."""

import re
from collections.abc import Sequence
from typing import Any

from icdseq.corpora.formats.tables import columns
from icdseq.corpora.formats.tables.cells import as_text

_TOTAL = re.compile(
    r"\s*(?:(?:(?:grand |sub-?|sous-)?tota(?:l|le|li|les|ux)(?: g[ée]n[ée]rale?)?|(?:mind)?összesen)[\s:=\d]*"
    r"|\(\d+ [^\W\d][^()]*\)\s*)",  # as a database counts: (2 rows)
    re.IGNORECASE,
)
_NUMERIC = frozenset("0123456789")  # Most keys start so, and are spared the pattern.


class Remarks:
    """Tells such rows as they come. None of them has words in a column of causes."""

    def __init__(self, name: str, header: Sequence[str], notes: list[str]) -> None:
        self._name, self._header, self._notes = name, list(header), notes
        self._has_key_first = columns.first_text_column(header) > 0
        self._last, self._rows = 0, list[int]()

    def is_one(self, row: int, cells: list[Any]) -> bool:
        first = cells[0]
        if type(first) is str and (
            row > self._last + 1 or first == self._header[0] or (first[:1] not in _NUMERIC and _TOTAL.fullmatch(first))
        ):
            rest = [cell for cell in map(as_text, cells[1:]) if cell.strip()]
            is_total = _TOTAL.fullmatch(first) and not any(re.search(r"[^\W\d]", cell) for cell in rest)
            is_footnote = self._last and row > self._last + 1 and not rest and re.search(r"[^\W\d]\W* \W*\w", first)
            is_header = rest and cells[: len(self._header)] == self._header
            if is_header or (self._has_key_first and (is_total or is_footnote)):
                self._rows.append(row)
                return True
        self._last = row
        return False

    def close(self) -> None:
        if self._rows:
            listed = ", ".join(map(str, self._rows[:10])) + (", …" if len(self._rows) > 10 else "")
            self._notes.append(f"{self._name}: left out totals, footnotes or the header again: row {listed}")
