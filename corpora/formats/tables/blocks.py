"""Read a table's cells as the values of lines and certificates, a block of rows at a time."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from itertools import batched, pairwise, repeat
from operator import add, itemgetter
from typing import Any

from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats.decoding import code_page
from icdseq.corpora.formats.source import Purpose, Row, Table, count_note
from icdseq.corpora.formats.tables import cells, columns, dates
from icdseq.corpora.formats.tables.columns.headings import read_heading
from icdseq.corpora.records import PART_II, Line, Pregnancy
from icdseq.corpora.text import plain

Facts = tuple[Any, ...]
"""What a certificate has once: its sex, age, manner, pregnancy, injury, underlying, line_review and unread."""
NO_FACTS = (None, None, None, None, "", "", "", "")


class Block:
    """A few hundred rows, read a column at a time, which is much quicker than a cell at a time.

    A table's `first` block shows how it writes things, such as whether F is a woman.
    """

    def __init__(
        self, table: Table, roles: Mapping[str, int], rows: tuple[Row, ...], lang: str | None, before: Block | None
    ) -> None:
        self.table, self.roles, self.lang = table, roles, lang
        self.numbers, self.rows = zip(*rows, strict=True)
        self.first: Block = before.first if before else self
        self.unread: Counter[str] = before.unread if before else Counter()
        """By role, how many of the table's rows have a value that makes no sense."""
        self._key_before = before.keys()[-1] if before and self.first._continues_keys else ""

    def column(self, at: int | None) -> list[str]:
        found = [""] * len(self.rows) if at is None else list(map(itemgetter(at), self.rows))
        return found if self.table.delimiter or at is None else list(map(cells.as_text, found))

    def written(self, role: str) -> list[str]:
        """Each row's cell, with a legend's words for its numbers. Those of a role with several columns are joined."""
        if f"{role}+1" in self.roles:
            pieces = zip(*map(self.column, columns.with_pieces(self.roles, role)), strict=True)
            return ["; ".join(filter(cells.read_optional, row)) for row in pieces]
        found = self.column(at := self.roles.get(role))
        legend = columns.legend(self.table.header, at) if at is not None and role not in columns.TEXT_ROLES else {}
        return [cells.explained(cell, legend) for cell in found] if legend else found

    def read(self, role: str, read: Callable[[str], Any], default: Any = None, lenient: bool = False) -> list[Any]:
        """Each row's value. `default` stands for a missing column and, if `lenient`, for a cell that makes no sense."""
        if role not in self.roles:
            return [default] * len(self.rows)
        written = self.written(role)
        values = dict.fromkeys(written, default)
        for cell in values:
            try:
                values[cell] = read(cell)
            except IcdseqError as error:
                if not lenient:
                    raise row_error(self.table.name, self.numbers[written.index(cell)], error) from None
            if values[cell] is None and role in ("sex", "manner", "pregnancy") and not cells.is_unknown(cell):
                self.unread[role] += written.count(cell)
        return list(map(values.__getitem__, written))

    def keys(self) -> list[str]:
        identifiers, years = self.column(self.roles.get("certificate")), self.column(self.roles.get("year"))
        keys = list(map(cells.certificate_key, identifiers, years, strict=True)) if any(identifiers) else identifiers
        for at in range(len(keys)) if self.first._continues_keys else ():
            keys[at] = keys[at] or (keys[at - 1] if at else self._key_before)
        return keys

    @cached_property
    def _continues_keys(self) -> bool:
        """Whether only a certificate's first row has its key, as when merged cells are saved as CSV."""
        keys = list(map(str.strip, self.column(self.roles.get("certificate"))))
        if "line" not in self.roles or all(keys) or not keys[0] or any(a and a == b for a, b in pairwise(keys)):
            return False
        return all(key or (number or 0) > 1 for key, number in zip(keys, self.line_numbers(), strict=True))

    @cached_property
    def _is_lettered(self) -> bool:
        return cells.has_letters(set(self.written("line")))

    def line_numbers(self) -> list[int | None]:
        numbers = self.read("line", partial(cells.read_line_number, is_lettered=self.first._is_lettered))
        parts = self.read("part", partial(cells.read_line_number, is_lettered=True), lenient=True)
        return (
            [part if part == PART_II else n for part, n in zip(parts, numbers, strict=True)] if any(parts) else numbers
        )

    def facts(self, purpose: Purpose) -> list[Facts]:
        """A cell that makes no sense is an error only where the purpose depends on it."""
        lenient = purpose not in ("selection", "causes")
        found = (
            self._sexes(),
            self._ages(),
            self.read("manner", cells.read_manner, None, lenient),
            self._pregnancies(lenient),
            self.read("injury", cells.read_optional, ""),
            self.read("underlying", cells.read_cause, "", purpose != "causes"),
            self.read("review", cells.read_optional, ""),
            map(add, self._faults("manner", cells.read_manner), self._faults("pregnancy", cells.read_pregnancy)),  # noqa: B912
        )
        return list(zip(*found, strict=True))

    def _pregnancies(self, lenient: bool) -> list[Pregnancy | None]:
        if "pregnancy" in self.roles or not columns.is_sim(self.table.header):
            return self.read("pregnancy", cells.read_pregnancy, None, lenient)
        places = (columns.column_named(self.table.header, name) for name in ("obitograv", "obitopuerp"))
        return list(map(cells.read_sim_pregnancy, *map(self.column, places), strict=True))

    def _faults(self, role: str, read: Callable[[str], Any]) -> list[str]:
        """The role's name for each cell that makes no sense."""
        return self.read(role, lambda cell: (read(cell), "")[1], f"{role} " * (role in self.roles), lenient=True)

    @cached_property
    def _initials(self) -> frozenset[str]:
        return cells.sex_initials(set(self.written("sex")))

    def _sexes(self) -> list[int | None]:
        header, early = self.table.header, self.first._initials
        is_standard = columns.is_standard(header)
        name = plain(header[self.roles["sex"]]) if "sex" in self.roles and not is_standard else ""
        read, seen = partial(cells.read_sex, column=name, lang=self.lang), early | self._initials
        if seen != early and not is_standard:
            if cells.is_zero_or_one(seen) or any(read(each, seen=early) != read(each, seen=seen) for each in early):
                advice = "write the sexes as words, or as 1 for male and 2 for female"
                raise row_error(
                    self.table.name, self.numbers[0], f"from here on, the sexes above read otherwise; {advice}"
                )
            self.first._initials = seen
        return self.read("sex", partial(read, seen=seen))

    @cached_property
    def _date_orders(self) -> tuple[str, ...]:
        return dates.date_orders({*self.written("birth_date"), *self.written("death_date")}, self.lang)

    def _ages(self) -> list[float | None]:
        """From the column of the largest unit that gives more than 0, and failing those from the dates."""
        if columns.is_sim(self.table.header):
            return self.read("age", cells.read_sim_age)
        ages: list[float | None] = [None] * len(self.rows)
        sources = [self.column(at) for at in columns.with_pieces(self.roles, "age")]
        for at, written in zip(columns.with_pieces(self.roles, "age"), sources, strict=True):
            own = read_heading(self.table.header[at]).unit
            units = [unit or own for unit in self.written("age_unit")] if "age_unit" in self.roles else repeat(own)
            ages = _refined(ages, list(map(cells.read_age, written, units)))  # noqa: B912
        if not all(ages) and self.roles.keys() >= {"birth_date", "death_date"}:
            sources.append(births := self.written("birth_date"))
            between = partial(dates.years_between, orders=self.first._date_orders)
            ages = _refined(ages, list(map(between, births, self.written("death_date"), strict=True)))
        if sources and None in ages:
            blank = (written for age, *written in zip(ages, *sources, strict=True) if age is None)
            self.unread["age"] += sum(not all(map(cells.is_unknown, filter(None, written))) for written in blank)
        return ages

    def lines(self, name: str, keys: list[str], numbers: list[Any], facts: list[Facts]) -> list[Line]:
        """A line for each row. `name` is like `Ia` in a table with a row a certificate, and otherwise empty."""
        texts, suffix = self.read(name or "text", cells.read_text, ""), f"_{name}" if name else ""
        intervals = self.read(f"interval{suffix}", cells.read_optional, "")
        if any(intervals) and "interval_unit" in self.roles:
            units = self.read(
                "interval_unit", lambda cell: cell if cell.isalpha() and cells.read_optional(cell) else ""
            )
            intervals = [f"{n} {unit}" if n and unit else n for n, unit in zip(intervals, units, strict=True)]
        spans: Any = repeat(())
        if "spans" in self.roles and not name:
            spans = map(self._spans, self.column(self.roles["spans"]), texts, self.numbers, strict=True)
        layout = columns.exchange_layout(self.table.header)
        is_iris = layout == "iris" and "predicted" not in self.roles
        codes = self.read(f"codes{suffix}", _read_code_line if is_iris else cells.read_codes, lenient=is_iris)
        if layout and not is_iris and "codes" in self.roles:
            codes = [each or () for each in codes]
        if missing := (cells.MISSING if name else {"NULL"} if layout else set()).intersection(texts):
            texts = ["" if text in missing else text for text in texts]
        langs = self.read("lang", lambda cell: cells.read_language(cell) or self.lang, self.lang)
        if "lang" in self.roles and (unknown := {lang for lang in set(langs) if lang and not code_page(lang)}):
            self.unread["language"] += sum(
                lang in unknown and bool(text) for lang, text in zip(langs, texts, strict=True)
            )
        sexes, ages = map(itemgetter(0), facts), map(itemgetter(1), facts)
        fields = zip(texts, codes, keys, numbers, langs, sexes, ages, spans, repeat(()), self.numbers, intervals)
        return list(map(tuple.__new__, repeat(Line), fields, strict=False))

    def _spans(self, cell: str, text: str, row: int) -> object:
        try:
            return cells.read_spans(cell, text)
        except IcdseqError as error:
            raise row_error(self.table.name, row, error) from None


def _refined(ages: list[float | None], finer: list[float | None]) -> list[float | None]:
    if ages.count(None) == len(ages):
        return finer
    return [age if age or other is None else other for age, other in zip(ages, finer, strict=True)]


def _read_code_line(cell: str) -> tuple[str, ...] | None:
    """Iris's CodeLine may hold more than codes, as in `I219(2D)` or `C509/I10`."""
    return cells.read_codes(re.sub(r"\([^()]*\)|/", " ", cells.read_optional(cell))) or None


def blocks(table: Table, roles: Mapping[str, int], lang: str | None = None) -> Iterator[Block]:
    """At their end, the table's notes count the values that made no sense."""
    block = None
    for rows in batched(table.rows, 500, strict=False):
        yield (block := Block(table, roles, rows, lang, block))
    for role, count in block.unread.items() if block else ():
        table.notes += count_note(table.name, count, f"row(s) have no readable {role}, so it is taken as unknown")


def ident_roles(table: Table, by_year: bool) -> dict[str, int]:
    """The columns of an Ident table. `by_year` says whether the lines' keys hold the year."""
    named = {"text": "", "codes": "", "line": ""} | ({} if by_year else {"year": ""})
    return columns.find_columns(table.name, table.header, named, table.notes, table.sample())


class Ident[T](dict[str, T]):
    """What an Ident table has by key. A spreadsheet may have taken the leading zeros from its keys, or the lines'."""

    def find(self, key: str) -> T | None:
        return self[key] if key in self else self._without_zeros.get(_without_zeros(key))

    @cached_property
    def _without_zeros(self) -> dict[str, T]:
        counts = Counter(map(_without_zeros, self))
        return {short: value for key, value in self.items() if counts[short := _without_zeros(key)] == 1}


def _without_zeros(key: str) -> str:
    return re.sub(r"(?:^|(?<=-))0+(?=\d+$)", "", key)


def read_ident(table: Table, by_year: bool, purpose: Purpose, lang: str | None) -> Ident[Facts]:
    """Each certificate's facts, from the Ident table that CLEF and Iris keep beside their lines."""
    roles, found = ident_roles(table, by_year), Ident[Facts]()
    if "certificate" not in roles or (by_year and "year" not in roles):
        names = columns.columns_found(table.header)
        table.notes.append(f"{table.name}: left out, for want of the certificate's key. {names}")
        return found
    shared: dict[Facts, Facts] = {}  # One object for equal facts.
    for block in blocks(table, roles, lang):
        for row, key, facts in zip(block.numbers, block.keys(), block.facts(purpose), strict=True):
            if found.setdefault(key, shared.setdefault(facts, facts))[:2] != facts[:2]:
                cause = "duplicate key: an earlier row gives the certificate another sex or age"
                raise row_error(table.name, row, cause)
    return found
