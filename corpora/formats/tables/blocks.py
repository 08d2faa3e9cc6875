"""Read a table's cells as the values of lines and certificates, a block of rows at a time."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date
from functools import partial
from itertools import batched, repeat
from operator import add, itemgetter
from typing import Any

from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats.source import Purpose, Table
from icdseq.corpora.formats.tables import cells, columns
from icdseq.corpora.records import Line
from icdseq.corpora.text import plain

Facts = tuple[Any, ...]
"""What a certificate has once: its sex, age, manner, pregnancy, injury, underlying, line_review and unread."""
NO_FACTS = (None, None, None, None, "", "", "", "")
_IRIS_MANNERS = {"1": "natural", "2": "accident", "3": "suicide", "4": "homicide", "7": "undetermined"}
_IRIS_MANNERS |= {"5": "other", "6": "other", "8": "pending"}
_SIM_MANNERS = {"1": "accident", "2": "suicide", "3": "homicide", "4": "other"}
_CLEF_UNITS = {"1": "minutes", "2": "hours", "3": "days", "4": "months", "5": "years"}


class Block:
    """A few hundred rows, read a column at a time, which is much quicker than a cell at a time."""

    def __init__(self, table: Table, roles: Mapping[str, int], rows: tuple[tuple[int, list[Any]], ...]) -> None:
        self.table, self.roles = table, roles
        self.numbers, self.rows = zip(*rows, strict=True)

    def column(self, at: int | None) -> list[str]:
        found = [""] * len(self.rows) if at is None else list(map(itemgetter(at), self.rows))
        return found if self.table.delimiter or at is None else list(map(cells.as_text, found))

    def read(self, role: str, read: Callable[[str], Any], default: Any = None, lenient: bool = False) -> list[Any]:
        """Each row's value. `default` stands for a missing column and, if `lenient`, for a cell that makes no sense."""
        if role not in self.roles:
            return [default] * len(self.rows)
        written = self.column(self.roles[role])
        values = dict.fromkeys(written, default)
        for cell in values:
            try:
                values[cell] = read(cell)
            except IcdseqError as error:
                if not lenient:
                    raise row_error(self.table.name, self.numbers[written.index(cell)], error) from None
        return list(map(values.__getitem__, written))

    def keys(self) -> list[str]:
        identifiers, years = self.column(self.roles.get("certificate")), self.column(self.roles.get("year"))
        return list(map(cells.certificate_key, identifiers, years, strict=True)) if any(identifiers) else identifiers

    def facts(self, purpose: Purpose) -> list[Facts]:
        """A cell that makes no sense is an error only where the purpose depends on it."""
        header, lenient = self.table.header, purpose not in ("selection", "causes")
        is_sim, is_iris = columns.is_sim(header), columns.column_named(header, "certificatekey") is not None
        sex_column = plain(header[self.roles["sex"]]) if "sex" in self.roles and not is_sim else ""
        manners = _SIM_MANNERS if is_sim else _IRIS_MANNERS if is_iris else {}
        read_manner = partial(cells.read_manner, numbered=manners)
        found = (
            self.read("sex", partial(cells.read_sex, column=sex_column)),
            self.read("age", cells.read_sim_age if is_sim else cells.read_age),
            self.read("manner", read_manner, None, lenient),
            self.read("pregnancy", cells.read_pregnancy, None, lenient),
            self.read("injury", cells.read_optional, ""),
            self.read("underlying", cells.read_cause, "", purpose != "causes"),
            self.read("review", cells.read_optional, ""),
            map(add, self._unread("manner", read_manner), self._unread("pregnancy", cells.read_pregnancy), strict=True),
        )
        return list(zip(*found, strict=True))

    def _unread(self, role: str, read: Callable[[str], Any]) -> list[str]:
        """The role's name for each cell that makes no sense."""
        return self.read(role, lambda cell: (read(cell), "")[1], f"{role} " * (role in self.roles), lenient=True)

    def lines(self, name: str, keys: list[str], numbers: list[Any], facts: list[Facts], lang: str | None) -> list[Line]:
        """A line for each row. `name` is like `Ia` in a table with a row a certificate, and otherwise empty."""
        texts, suffix = self.read(name or "text", cells.read_text, ""), f"_{name}" if name else ""
        intervals = self.read(f"interval{suffix}", cells.read_optional, "")
        if any(intervals) and (unit_at := columns.column_named(self.table.header, "inttype")) is not None:
            units = map(_CLEF_UNITS.get, self.column(unit_at))
            intervals = [f"{n} {unit}" if n and unit else n for n, unit in zip(intervals, units, strict=True)]
        spans: Any = repeat(())
        if "spans" in self.roles and not name:
            spans = map(self._spans, self.column(self.roles["spans"]), texts, self.numbers, strict=True)
        codes = self.read(f"codes{suffix}", cells.read_codes)
        if layout := columns.exchange_layout(self.table.header):
            texts = ["" if text == "NULL" else text for text in texts] if "NULL" in texts else texts
            empty = None if layout == "iris" and "predicted" not in self.roles else ()
            codes = [each or empty for each in codes] if "codes" in self.roles else codes
        langs = self.read("lang", lambda cell: cell.strip().lower() or lang, lang)
        sexes, ages = map(itemgetter(0), facts), map(itemgetter(1), facts)
        fields = zip(texts, codes, keys, numbers, langs, sexes, ages, spans, repeat(()), self.numbers, intervals)
        return list(map(tuple.__new__, repeat(Line), fields, strict=False))

    def _spans(self, cell: str, text: str, row: int) -> object:
        try:
            return cells.read_spans(cell, text)
        except IcdseqError as error:
            raise row_error(self.table.name, row, error) from None


def blocks(table: Table, roles: Mapping[str, int]) -> Iterator[Block]:
    return (Block(table, roles, rows) for rows in batched(table.rows, 500, strict=False))


def ident_roles(table: Table, by_year: bool) -> dict[str, int]:
    """The columns of an Ident table. `by_year` says whether the lines' keys hold the year."""
    named = {"text": "", "codes": "", "line": ""} | ({} if by_year else {"year": ""})
    return columns.find_columns(table.name, table.header, named, table.notes)


def read_ident(table: Table, by_year: bool, purpose: Purpose, notes: list[str]) -> dict[str, Facts]:
    """Each certificate's facts by its key, from the Ident table that CLEF and Iris keep beside their lines."""
    roles = ident_roles(table, by_year)
    notes += table.notes
    if "certificate" not in roles or (by_year and "year" not in roles):
        names = columns.columns_found(table.header)
        notes.append(f"{table.name}: left out, for want of the certificate's key. {names}")
        return {}
    dates_at = [columns.column_named(table.header, name) for name in ("datebirth", "datedeath")]
    found: dict[str, Facts] = {}
    shared: dict[Facts, Facts] = {}  # One object for equal facts.
    for block in blocks(table, roles):
        rows = zip(block.numbers, block.keys(), block.facts(purpose), *map(block.column, dates_at), strict=True)
        for row, key, facts, birth, death in rows:
            if facts[1] is None and birth:
                facts = (facts[0], _years_between(birth, death), *facts[2:])
            if found.setdefault(key, shared.setdefault(facts, facts))[:2] != facts[:2]:
                cause = "duplicate key: an earlier row gives the certificate another sex or age"
                raise row_error(table.name, row, cause)
    return found


def _years_between(birth: str, death: str) -> float | None:
    """Only ISO dates are read: 01/02/1950 is ambiguous."""
    try:
        born, died = (date.fromisoformat(cells.normalised(cell)[:10]) for cell in (birth, death))
    except ValueError:
        return None
    return round((died - born).days / 365.25, 2) if died >= born else None
