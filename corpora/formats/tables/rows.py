"""A table's rows as certificates, whether it has a row a line or a row a certificate."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, count, groupby, islice
from operator import itemgetter
from typing import Any

from icdseq.corpora.errors import row_error
from icdseq.corpora.formats.options import MAX_CERTIFICATE, ReadOptions
from icdseq.corpora.formats.source import (
    CLEF_LAYOUTS,
    Layout,
    Purpose,
    Source,
    Table,
    count_note,
    first_known,
    of_one_person,
    shared_facts,
    with_unique_keys,
)
from icdseq.corpora.formats.tables import cells, columns
from icdseq.corpora.formats.tables.blocks import NO_FACTS, Block, blocks, read_ident
from icdseq.corpora.formats.tables.columns import checks
from icdseq.corpora.formats.tables.columns.headings import read_heading
from icdseq.corpora.formats.tables.columns.roles import shown
from icdseq.corpora.records import LINE_NAMES, PART_II, Certificate, language
from icdseq.corpora.text import plain

_NO_VALUE = re.compile("|".join([*map(re.escape, cells.MISSING), r"#[A-Z/0]+[!?]"]))  # or a spreadsheet's error


def table_source(table: Table, options: ReadOptions, purpose: Purpose) -> Source:
    exchange = columns.exchange_layout(table.header)
    roles = _roles(table, options, purpose, needs_codes=purpose != "coding" or exchange == "iris")
    lines = [name for name in LINE_NAMES if name in roles or f"codes_{name}" in roles]
    layout: Layout = "certificates" if lines and "text" not in roles else exchange or "table"
    if purpose == "causes" and layout == "table" and not {"certificate", "line"} <= roles.keys():
        layout = "certificates"  # A list of causes.
    if options.diagnosis_scores and purpose == "coding" and not columns.is_standard(table.header):
        checks.inspect(table, roles, options)
    _check_roles(table, roles, layout, purpose)
    if purpose in ("coding", "selection") or (layout == "certificates" and lines):
        table.notes.insert(0, _summary(table, roles, options.lang))
    if layout == "certificates":
        if purpose in ("reference", "causes") and "codes" in roles and not columns.has_line_codes(roles):
            table.notes.append(f"{table.name}: codes for a whole certificate are not read; give codes_Ia and so on")
        certificates = _row_certificates(table, roles, lines, options.lang, purpose)
    else:
        rows = _line_rows(table, roles, layout, options.lang, purpose)
        certificates = _grouped_by_key(table.name, rows, is_limited=purpose in ("coding", "selection"))
    if layout not in ("aligned", "submission"):  # These have a row a code, and a table may have a row a Part II term.
        certificates = with_unique_keys(table.name, certificates, but=PART_II if layout == "table" else None)
    return Source(table.name, layout, certificates, table.notes, table, roles, purpose=purpose)


def _summary(table: Table, roles: Mapping[str, int], lang: str | None) -> str:
    """Which columns play which role, in the table's order."""
    named = sorted((at, role.partition("+")[0]) for role, at in roles.items() if role != "predicted")
    summary = f"{table.name}: read {', '.join(f'{role}={shown(table.header, at)}' for at, role in named)}"
    first = read_heading(table.header[roles["Ia"]]) if "Ia" in roles else None
    if language(lang) == "it" and ("line" in roles or (first and not first.stage and (first.line or first.number))):
        summary += "; the first line is taken as the immediate cause, which Italy's own form has last"
    return summary


def _roles(table: Table, options: ReadOptions, purpose: Purpose, needs_codes: bool) -> dict[str, int]:
    """The columns to read. Codes come from `codes` or from the predicted columns, and never from both."""
    # One set of names serves a reference and its run. Only the run must have `predicted`, and it needs no other.
    present = {"", *map(plain, table.header)}
    is_run = purpose == "run"
    named = {r: name for r, name in options.columns.items() if plain(name) in present or (r == "predicted") == is_run}
    found = {f"codes_{name}": columns.last_predicted(table.header, f"predicted_{name}") for name in LINE_NAMES}
    was_wide = purpose in ("run", "selection") and any(at is not None for at in found.values())
    named = ({} if needs_codes else {"codes": ""}) | ({"text": ""} if was_wide else {}) | named
    is_strict = purpose in ("selection", "causes") or (purpose == "coding" and options.diagnosis_scores)
    roles = columns.find_columns(table.name, table.header, named, None if is_strict else table.notes, table.sample())
    found["codes"] = roles.pop("predicted", columns.last_predicted(table.header))
    first = next((at for at in reversed(found.values()) if at is not None), None)
    has_codes = columns.has_line_codes(roles) if roles.keys() & columns.LINE_ROLES else any("codes" in r for r in roles)
    if first is None or not (is_run or (purpose == "selection" and not has_codes)):
        return {role: at for role, at in roles.items() if needs_codes or not role.startswith(("codes", "spans"))}
    found |= {"predicted": first, "review": columns.last_predicted(table.header, "review")}
    roles = {role: at for role, at in roles.items() if not role.startswith(("codes", "spans"))}
    return roles | {role: at for role, at in found.items() if at is not None}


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
    for block in blocks(table, roles, lang):
        keys = [key or f"#{place}" for key, place in zip(block.keys(), places, strict=False)]
        facts = block.facts(purpose)
        by_line = [block.lines(name, keys, [columns.LINE_ROLES[name]] * len(keys), facts) for name in names]
        for key, known, row, *lines in zip(keys, facts, block.rows, *by_line, strict=True):
            lines = [line for line in lines if line.codes or line.text.strip()]
            yield Certificate._make((lines, key, *known, None, [row]))


def _line_rows(
    table: Table, roles: Mapping[str, int], layout: Layout, lang: str | None, purpose: Purpose
) -> Iterator[Iterator[Any]]:
    """For each block, each row's key (or its number, if it has none), line, facts and cells."""
    is_exchange = layout in (*CLEF_LAYOUTS, "iris")
    needs_keys = is_exchange or purpose in ("selection", "causes")
    ident = read_ident(table.ident, "year" in roles, purpose, lang) if table.ident and is_exchange else None
    table.notes += table.ident.notes if table.ident and is_exchange else []
    has_years, rows, unmatched = None, 0, 0
    for block in blocks(table, roles, lang):
        keys, facts, numbers = block.keys(), block.facts(purpose), block.line_numbers()
        if ident is not None:
            found = list(map(ident.find, keys))
            rows, unmatched = rows + len(found), unmatched + found.count(None)
            own, facts = facts, [each or NO_FACTS for each in found]
            if own.count(NO_FACTS) < len(own):
                facts = list(map(first_known, zip(own, facts, strict=True)))
        if purpose == "selection":
            has_years = _check_keys(block, has_years)
        for key, number, row in zip(keys, numbers, block.numbers, strict=True) if needs_keys else ():
            if number is None or not key:
                raise row_error(table.name, row, "the certificate or the line number is missing")
            if layout == "iris" and number >= PART_II:
                raise row_error(table.name, row, "LineNb must be 0 to 4 for Part I, or 5 for Part II")
        lines = block.lines("", keys, [(number or 0) + 1 for number in numbers] if layout == "iris" else numbers, facts)
        groups = keys if all(keys) else [key or row for key, row in zip(keys, block.numbers, strict=True)]
        yield zip(groups, lines, facts, block.rows, strict=True)
    if table.ident:
        remark = f"of the {rows:,} line(s) match no certificate in it, and so have no sex or age from it"
        table.notes += count_note(table.ident.name, unmatched, remark)


def _check_keys(block: Block, has_years: bool | None) -> bool | None:
    """A row that has lost its identifier or its year would be missing from its certificate."""
    identifiers, years = block.column(block.roles.get("certificate")), block.column(block.roles.get("year"))
    for row, identifier, year in zip(block.numbers, identifiers, years, strict=True):
        if not identifier.strip():
            continue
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
        known = facts[0]
        if facts.count(known) < len(facts):
            lines = tuple(of_one_person(lines, known := shared_facts(facts)))
        yield tuple.__new__(Certificate, (lines, lines[0].certificate, *known, None, own))
