"""A table's rows as certificates, whether it has a row a line or a row a certificate."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, count, groupby, islice, repeat
from operator import itemgetter
from typing import Any

from icdseq.corpora.errors import row_error
from icdseq.corpora.formats.options import MAX_CERTIFICATE, ReadOptions
from icdseq.corpora.formats.source import CLEF_LAYOUTS, Layout, Purpose, Source, Table, first_known, with_unique_keys
from icdseq.corpora.formats.tables import cells, columns
from icdseq.corpora.formats.tables.blocks import NO_FACTS, Block, blocks, read_ident
from icdseq.corpora.records import LINE_NAMES, PART_II, Certificate
from icdseq.corpora.text import plain

_NO_VALUE = re.compile("|".join([*map(re.escape, cells.MISSING), r"#[A-Z/0]+[!?]"]))  # or a spreadsheet's error


def table_source(table: Table, options: ReadOptions, purpose: Purpose) -> Source:
    exchange = columns.exchange_layout(table.header)
    roles = _roles(table, options, purpose, needs_codes=purpose != "coding" or exchange == "iris")
    lines = {name: at for name in LINE_NAMES if (at := roles.get(name, roles.get(f"codes_{name}"))) is not None}
    layout: Layout = "certificates" if lines and "text" not in roles else exchange or "table"
    if purpose == "causes" and layout == "table" and not {"certificate", "line"} <= roles.keys():
        layout = "certificates"  # A list of causes.
    _check_roles(table, roles, layout, purpose)
    if layout == "certificates":
        if names := ", ".join(table.header[at] for at in lines.values()):
            table.notes.append(f"{table.name}: read as a row a certificate, with its lines in {names}")
        if purpose in ("reference", "causes") and "codes" in roles and not columns.has_line_codes(roles):
            table.notes.append(f"{table.name}: codes for a whole certificate are not read; give codes_Ia and so on")
        certificates = _row_certificates(table, roles, list(lines), options.lang, purpose)
    else:
        rows = _line_rows(table, roles, layout, options.lang, purpose)
        certificates = _grouped_by_key(table.name, rows, is_limited=purpose in ("coding", "selection"))
    if layout not in ("aligned", "submission"):  # These have a row a code.
        certificates = with_unique_keys(table.name, certificates)
    return Source(table.name, layout, certificates, table.notes, table, roles, purpose=purpose)


def _roles(table: Table, options: ReadOptions, purpose: Purpose, needs_codes: bool) -> dict[str, int]:
    """The columns to read. Codes come from `codes` or from the predicted columns, and never from both."""
    # One set of names serves a reference and its run. Only the run must have `predicted`, and it needs no other.
    present = {"", *map(plain, table.header)}
    is_run = purpose == "run"
    named = {r: name for r, name in options.columns.items() if plain(name) in present or (r == "predicted") == is_run}
    notes = None if purpose in ("selection", "causes") else table.notes
    roles = columns.find_columns(table.name, table.header, ({} if needs_codes else {"codes": ""}) | named, notes)
    found = {f"codes_{name}": columns.last_predicted(table.header, f"predicted_{name}") for name in LINE_NAMES}
    found["codes"] = roles.pop("predicted", columns.last_predicted(table.header))
    first = next((at for at in reversed(found.values()) if at is not None), None)
    has_codes = columns.has_line_codes(roles) if roles.keys() & columns.LINE_ROLES else any("codes" in r for r in roles)
    if first is None or not (is_run or (purpose == "selection" and not has_codes)):
        return {role: at for role, at in roles.items() if needs_codes or not role.startswith(("codes", "spans"))}
    found |= {"predicted": first, "review": columns.last_predicted(table.header, "review"), "spans": None}
    return {role: at for role, at in {**roles, **found}.items() if at is not None}


def _check_roles(table: Table, roles: Mapping[str, int], layout: Layout, purpose: Purpose) -> None:
    has_text = bool(roles.keys() & columns.TEXT_ROLES)
    if purpose == "causes":
        needed = [] if table.ident else ["underlying"]
    elif purpose == "selection" and layout == "certificates":
        needed = [] if columns.has_line_codes(roles) else ["codes_Ia"]
    elif purpose == "selection":
        needed = [] if layout in CLEF_LAYOUTS else ["codes", "certificate", "line"]
    elif purpose == "run":
        needed = ["predicted"] if layout == "table" and "codes" not in roles else []
    else:
        has_causes = purpose == "reference" and "underlying" in roles and any("codes" in role for role in roles)
        needed = [] if has_text or has_causes or layout == "submission" else ["text"]
    for role in needed:
        if role not in roles:
            raise columns.missing_column(table.name, table.header, role)


def _row_certificates(
    table: Table, roles: Mapping[str, int], names: list[str], lang: str | None, purpose: Purpose
) -> Iterator[Certificate]:
    """A line for each filled cell. Without a key column, a certificate's key is its place among the rows."""
    places = count(1)
    for block in blocks(table, roles):
        keys = [key or f"#{place}" for key, place in zip(block.keys(), places, strict=False)]
        facts = block.facts(purpose)
        by_line = [block.lines(name, keys, [columns.LINE_ROLES[name]] * len(keys), facts, lang) for name in names]
        for key, known, row, *lines in zip(keys, facts, block.rows, *by_line, strict=True):
            lines = [line for line in lines if line.codes or line.text.strip()]
            yield Certificate._make((lines, key, *known, None, [row]))


def _line_rows(
    table: Table, roles: Mapping[str, int], layout: Layout, lang: str | None, purpose: Purpose
) -> Iterator[Iterator[Any]]:
    """For each block, each row's key (or its number, if it has none), line, facts and cells."""
    is_exchange = layout in (*CLEF_LAYOUTS, "iris")
    needs_keys = is_exchange or purpose in ("selection", "causes")
    ident = read_ident(table.ident, "year" in roles, purpose, table.notes) if table.ident and is_exchange else {}
    has_years = None
    for block in blocks(table, roles):
        keys, facts, numbers = block.keys(), block.facts(purpose), block.read("line", cells.read_line_number)
        if ident:
            own, facts = facts, list(map(ident.get, keys, repeat(NO_FACTS)))
            if own.count(NO_FACTS) < len(own):
                facts = list(map(first_known, zip(own, facts, strict=True)))
        if purpose == "selection":
            has_years = _check_keys(block, has_years)
        for key, number, row in zip(keys, numbers, block.numbers, strict=True) if needs_keys else ():
            if number is None or not key:
                raise row_error(table.name, row, "the certificate or the line number is missing")
            if layout == "iris" and number >= PART_II:
                raise row_error(table.name, row, "LineNb must be 0 to 4 for Part I, or 5 for Part II")
        lines = block.lines("", keys, [number + 1 for number in numbers] if layout == "iris" else numbers, facts, lang)
        groups = keys if all(keys) else [key or row for key, row in zip(keys, block.numbers, strict=True)]
        yield zip(groups, lines, facts, block.rows, strict=True)


def _check_keys(block: Block, has_years: bool | None) -> bool | None:
    """A row that has lost its identifier or its year would be missing from its certificate."""
    identifiers, years = block.column(block.roles.get("certificate")), block.column(block.roles.get("year"))
    for row, identifier, year in zip(block.numbers, identifiers, years, strict=True):
        has_year = bool(cells.read_year(year))
        has_years = has_year if has_years is None else has_years
        if has_year != has_years or _NO_VALUE.fullmatch(identifier):
            advice = "give the certificate's key, and its year if it has one, on every row"
            raise row_error(block.table.name, row, advice)
    return has_years


def _grouped_by_key(name: str, blocks: Iterator[Iterator[Any]], is_limited: bool) -> Iterator[Certificate]:
    most = MAX_CERTIFICATE + 1 if is_limited else None
    for _, group in groupby(chain.from_iterable(blocks), itemgetter(0)):
        _, lines, facts, own = zip(*islice(group, most))  # noqa: B905
        if len(lines) == most:
            advice = "if that column is not a certificate's key, give --column certificate="
            raise row_error(name, lines[-1].row, f"a certificate has more than {MAX_CERTIFICATE:,} lines; {advice}")
        yield tuple.__new__(Certificate, (lines, lines[0].certificate, *first_known(facts), None, own))
