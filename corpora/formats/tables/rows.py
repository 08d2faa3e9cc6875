"""A table's rows as certificates, whether it has a row a line or a row a certificate."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date
from functools import partial
from itertools import batched, chain, count, groupby, islice, repeat
from operator import itemgetter
from typing import Any

from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats.options import MAX_CERTIFICATE, ReadOptions
from icdseq.corpora.formats.source import CLEF_LAYOUTS, Layout, Purpose, Source, Table, first_known, with_unique_keys
from icdseq.corpora.formats.tables import cells, columns
from icdseq.corpora.records import PART_II, Certificate, Line
from icdseq.corpora.text import plain

Facts = tuple[Any, ...]
"""Sex, age, manner, pregnancy, injury and underlying cause, as in a Certificate."""
UNKNOWN = (None, None, None, None, "", "")
_IRIS_MANNERS = {"1": "natural", "2": "accident", "3": "suicide", "4": "homicide", "7": "undetermined"}
_CLEF_UNITS = {"1": "minutes", "2": "hours", "3": "days", "4": "months", "5": "years"}


class _Block:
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

    def facts(self) -> list[Facts]:
        header = self.table.header
        sex_column = plain(header[self.roles["sex"]]) if "sex" in self.roles else ""
        manners = _IRIS_MANNERS if columns.column_named(header, "certificatekey") is not None else {}
        found = (
            self.read("sex", partial(cells.read_sex, column=sex_column)),
            self.read("age", cells.read_age),
            self.read("manner", lambda cell: cells.read_manner(manners.get(cell.strip(), cell)), lenient=True),
            self.read("pregnancy", cells.read_pregnancy, lenient=True),
            self.read("injury", cells.read_optional, ""),
            self.read("underlying", cells.read_cause, "", lenient=True),
        )
        return list(zip(*found, strict=True))

    def lines(
        self, suffix: str, keys: list[str], numbers: list[Any], facts: list[Facts], lang: str | None
    ) -> list[Line]:
        """A line for each row. `suffix` is empty, or like `_Ia` in a table with a row a certificate."""
        texts = self.read(suffix[1:] or "text", cells.read_text, "")
        intervals = self.read(f"interval{suffix}", cells.read_optional, "")
        if any(intervals) and (unit_at := columns.column_named(self.table.header, "inttype")) is not None:
            units = map(_CLEF_UNITS.get, self.column(unit_at))
            intervals = [f"{n} {unit}" if n and unit else n for n, unit in zip(intervals, units, strict=True)]
        spans: Any = repeat(())
        if "spans" in self.roles and not suffix:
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


def _blocks(table: Table, roles: Mapping[str, int]) -> Iterator[_Block]:
    return (_Block(table, roles, rows) for rows in batched(table.rows, 500, strict=False))


def table_source(table: Table, options: ReadOptions, purpose: Purpose) -> Source:
    exchange = columns.exchange_layout(table.header)
    # One set of names serves a reference and its run. Only the run must have `predicted`, and it needs no other.
    present = {"", *map(plain, table.header)}
    named = {
        r: n for r, n in options.columns.items() if plain(n) in present or (r == "predicted") == (purpose == "run")
    }
    needs_codes = purpose != "coding" or exchange == "iris"
    roles = columns.find_columns(table.name, table.header, ({} if needs_codes else {"codes": ""}) | named, table.notes)
    layout: Layout = "certificates" if roles.keys() & columns.LINE_ROLES else exchange or "table"
    if purpose == "run":
        _take_predictions(table, roles)
    else:
        unread = ("predicted",) if needs_codes else ("predicted", "codes", "spans")
        roles = {role: index for role, index in roles.items() if not role.startswith(unread)}
    if layout == "certificates":
        texts = ", ".join(table.header[roles[role]] for role in columns.LINE_ROLES if role in roles)
        table.notes.append(f"{table.name}: read as a row a certificate, with its lines in {texts}")
        if purpose == "reference" and "codes" in roles and not any(role.startswith("codes_") for role in roles):
            table.notes.append(f"{table.name}: codes for a whole certificate are not read; give codes_Ia and so on")
        certificates = _row_certificates(table, roles, options.lang)
    elif "text" in roles or layout == "submission" or (purpose == "run" and "codes" in roles):
        if purpose == "run" and layout == "table" and "codes" not in roles:
            raise columns.missing_column(table.name, table.header, "predicted")
        certificates = _grouped(table.name, _line_rows(table, roles, layout, options.lang), purpose == "coding")
    else:
        raise columns.missing_column(table.name, table.header, "predicted" if purpose == "run" else "text")
    if layout not in ("aligned", "submission"):  # These have a row a code.
        certificates = with_unique_keys(table.name, certificates)
    return Source(table.name, layout, certificates, table.notes, table, roles, table.text)


def _take_predictions(table: Table, roles: dict[str, int]) -> None:
    """Read codes from the predicted columns, and never from the ones carried along beside them."""
    if (predicted := roles.get("predicted", columns.last_predicted(table.header))) is not None:
        roles.pop("spans", None)
        roles["codes"] = roles["predicted"] = predicted
        for role in columns.LINE_ROLES:
            roles.pop(f"codes_{role}", None)
            if (index := columns.last_predicted(table.header, f"predicted_{role}")) is not None:
                roles[f"codes_{role}"] = index


def _row_certificates(table: Table, roles: Mapping[str, int], lang: str | None) -> Iterator[Certificate]:
    """A line for each filled cell. Without a key column, a certificate's key is its place among the rows."""
    places = count(1)
    for block in _blocks(table, roles):
        keys, facts = [key or f"#{place}" for key, place in zip(block.keys(), places, strict=False)], block.facts()
        parts = [(role, [number] * len(keys)) for role, number in columns.LINE_ROLES.items() if role in roles]
        by_part = [block.lines(f"_{role}", keys, numbers, facts, lang) for role, numbers in parts]
        for key, known, row, *lines in zip(keys, facts, block.rows, *by_part, strict=True):
            yield Certificate._make(([line for line in lines if line.codes or line.text.strip()], key, *known, [row]))


def _line_rows(table: Table, roles: Mapping[str, int], layout: Layout, lang: str | None) -> Iterator[Iterator[Any]]:
    """For each block, each row's key (or its number, if it has none), line, facts and cells."""
    is_exchange = layout in (*CLEF_LAYOUTS, "iris")
    ident = _read_ident(table.ident, "year" in roles, table.notes) if table.ident and layout in ("raw", "iris") else {}
    for block in _blocks(table, roles):
        keys, facts, numbers = block.keys(), block.facts(), block.read("line", cells.read_line_number)
        if ident:
            own, facts = facts, list(map(ident.get, keys, repeat(UNKNOWN)))
            if own.count(UNKNOWN) < len(own):
                facts = list(map(first_known, zip(own, facts, strict=True)))
        for key, number, row in zip(keys, numbers, block.numbers, strict=True) if is_exchange else ():
            if number is None or not key:
                raise row_error(table.name, row, "the certificate or the line number is missing")
            if layout == "iris" and number >= PART_II:
                raise row_error(table.name, row, "LineNb must be 0 to 4 for Part I, or 5 for Part II")
        lines = block.lines("", keys, [number + 1 for number in numbers] if layout == "iris" else numbers, facts, lang)
        groups = keys if all(keys) else [key or row for key, row in zip(keys, block.numbers, strict=True)]
        yield zip(groups, lines, facts, block.rows, strict=True)


def _grouped(name: str, blocks: Iterator[Iterator[Any]], is_limited: bool) -> Iterator[Certificate]:
    most = MAX_CERTIFICATE + 1 if is_limited else None
    for _, group in groupby(chain.from_iterable(blocks), itemgetter(0)):
        _, lines, facts, own = zip(*islice(group, most))  # noqa: B905
        if len(lines) == most:
            advice = "if that column is not a certificate's key, give --column certificate="
            raise row_error(name, lines[-1].row, f"a certificate has more than {MAX_CERTIFICATE:,} lines; {advice}")
        yield tuple.__new__(Certificate, (lines, lines[0].certificate, *first_known(facts), own))


def _read_ident(table: Table, by_year: bool, notes: list[str]) -> dict[str, Facts]:
    """The table that CLEF and Iris keep beside their lines. `by_year` says whether the lines' keys hold the year."""
    named = {"text": "", "codes": "", "line": ""} | ({} if by_year else {"year": ""})
    roles = columns.find_columns(table.name, table.header, named, notes)
    if "certificate" not in roles or (by_year and "year" not in roles):
        notes.append(
            f"{table.name}: left out, for want of the certificate's key. {columns.columns_found(table.header)}"
        )
        return {}
    dates_at = [columns.column_named(table.header, name) for name in ("datebirth", "datedeath")]
    found: dict[str, Facts] = {}
    shared: dict[Facts, Facts] = {}  # One object for equal facts.
    for block in _blocks(table, roles):
        dates = zip(*map(block.column, dates_at), strict=True)
        for key, facts, row, (birth, death) in zip(block.keys(), block.facts(), block.numbers, dates, strict=True):
            if facts[1] is None and birth:
                facts = (facts[0], _years_between(birth, death), *facts[2:])
            if found.setdefault(key, shared.setdefault(facts, facts))[:2] != facts[:2]:
                raise row_error(
                    table.name, row, "duplicate key: an earlier row gives the certificate another sex or age"
                )
    return found


def _years_between(birth: str, death: str) -> float | None:
    """Only ISO dates are read: 01/02/1950 is ambiguous."""
    try:
        days = (date.fromisoformat(death.strip()[:10]) - date.fromisoformat(birth.strip()[:10])).days
    except ValueError:
        return None
    return round(days / 365.25, 2) if days >= 0 else None
