"""Refuse a table in which a column of diagnoses would be left out."""

from collections.abc import Iterator, Mapping
from itertools import batched
from operator import itemgetter

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.options import ReadOptions
from icdseq.corpora.formats.source import MissingColumn, Row, Table
from icdseq.corpora.formats.tables import cells
from icdseq.corpora.formats.tables.columns import roles as naming
from icdseq.corpora.formats.tables.columns import values
from icdseq.corpora.formats.tables.columns.causes import TEXT_ROLES
from icdseq.corpora.formats.tables.columns.header import known_columns
from icdseq.corpora.formats.tables.columns.headings import read_heading

_ENOUGH = 100
"""How many different wordings of a column are judged."""
_LONGEST = 300
_POSSIBLE, _LIKELY, _SURE = 0.5, 0.8, 0.95
_ACCOUNTED_FOR = TEXT_ROLES | {"ignore", "injury", "manner", "pregnancy", "sex", "line", "lang", "age", "age_unit"}


def inspect(table: Table, roles: Mapping[str, int], options: ReadOptions) -> None:
    """Check the first rows now, and the rest as they are read."""
    inspection = _Inspection(table, roles, options)
    inspection.check()
    table.rows = inspection.watched(iter(table.rows))
    for number, sheet in table.other_sheets.items():
        if _Inspection(sheet, {}, options).diagnosis_columns():
            advice = "choose the sheet to code with --column sheet=NAME, or sheet=NUMBER"
            raise IcdseqError(f"{table.name}: sheet {number} holds diagnoses, and would be left out; {advice}")


class _Inspection:
    """Collects the wordings of the columns that are not coded, and asks the model about them."""

    def __init__(self, table: Table, roles: Mapping[str, int], options: ReadOptions) -> None:
        self._table, self._roles, self._options = table, roles, options
        accounted = {at for role, at in roles.items() if role.partition("+")[0] in _ACCOUNTED_FOR}
        others = (at for at, name in enumerate(table.header) if not naming.RESULT_COLUMN.fullmatch(name))
        self._wordings: dict[int, dict[str, None]] = {at: {} for at in others if at not in accounted}
        self._judged = dict.fromkeys(self._wordings, 0)
        self._add(table.sample())

    def watched(self, rows: Iterator[Row]) -> Iterator[Row]:
        """The same rows. A column may be empty until the last of them, so it is judged again then."""
        for block in batched(rows, 500, strict=False):
            self._add([cells for _, cells in block])
            yield from block
        self.check()

    def check(self) -> None:
        table, found = self._table, self.diagnosis_columns()
        if not found:
            return
        if not self._roles.keys() & TEXT_ROLES:
            raise self._no_text_column(found)
        error = naming.unclear_place(table.name, table.header, self._roles, found)
        if not self._options.columns.get("text"):
            raise error
        table.notes.append(str(error))  # The user has said which one column to code.
        self._wordings = {at: wordings for at, wordings in self._wordings.items() if at not in found}

    def diagnosis_columns(self) -> list[int]:
        """Among those that have gained wordings. A few towns and surnames pass for diagnoses, but seldom surely."""
        found = []
        for at, wordings in self._wordings.items():
            if len(wordings) > self._judged[at]:
                self._judged[at], scores = len(wordings), self._scores(list(wordings))
                likely, sure = (sum(score > least for score in scores) for least in (_LIKELY, _SURE))
                heading = read_heading(self._table.header[at])
                is_suspect = max(scores) > _POSSIBLE and ("cause" in heading.meanings or heading.line or heading.stage)
                is_interval = "interval" in heading.meanings  # "Since the stroke" is one.
                if 2 * likely > len(scores) or (not is_interval and (is_suspect or 5 * sure >= len(scores))):
                    found.append(at)
        return found

    def _scores(self, texts: list[str]) -> list[float]:
        assert self._options.diagnosis_scores
        return self._options.diagnosis_scores(texts, self._options.lang)

    def _add(self, rows: list[list[object]]) -> None:
        for at, wordings in self._wordings.items():
            if len(wordings) < _ENOUGH:
                column = map(itemgetter(at), rows)
                distinct = dict.fromkeys(column if self._table.delimiter else map(cells.as_text, column))
                if values.has_words("\n".join(distinct)):
                    new = (cells.read_optional(cell)[:_LONGEST] for cell in distinct if cell not in wordings)
                    wordings |= dict.fromkeys(values.words_among(list(new))[:_ENOUGH])

    def _no_text_column(self, found: list[int]) -> IcdseqError:
        name, header = self._table.name, self._table.header
        if not known_columns(header, self._options.columns):  # Its first row may be a person's.
            if max(self._scores([header[at] for at in found])) > _LIKELY:
                return MissingColumn(f"{name}: no text column, and no header row, it seems; add one")
            header = [""] * len(header)
        return MissingColumn(str(naming.unclear_place(name, header, {}, found)).replace(": ", ": no text column; ", 1))
