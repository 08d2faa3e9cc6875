"""Sex and age from the Ident table that CLEF and Iris keep beside their lines."""

from collections.abc import Sequence
from datetime import date

from icdseq.corpora.formats.cells import as_text, certificate_key, read_age, read_sex
from icdseq.corpora.formats.columns import column_named, columns_found, find_columns
from icdseq.corpora.formats.rows import People
from icdseq.corpora.formats.source import Table, row_error


def read_people(table: Table, by_year: bool, notes: list[str]) -> People:
    """`by_year` says whether the year is part of the lines' keys."""
    columns = find_columns(table.name, table.header, {"text": "", "codes": "", "line": ""})
    key_at, year_at, sex_at, age_at = map(columns.get, ("certificate", "year", "sex", "age"))
    if key_at is None or (by_year and year_at is None):
        notes.append(f"{table.name}: left out, for want of the certificate's key. {columns_found(table.header)}")
        return {}
    dates_at = [at for name in ("datebirth", "datedeath") if (at := column_named(table.header, name)) is not None]
    people: dict[str, tuple[int | None, float | None]] = {}
    shared: dict[tuple[int | None, float | None], tuple[int | None, float | None]] = {}  # One object for equal pairs.
    for row, original in table.rows:
        cells = original if table.delimiter else list(map(as_text, original))
        key = certificate_key(cells[key_at], cells[year_at] if by_year and year_at is not None else "")
        age = None if age_at is None else read_age(cells[age_at])
        if age is None and len(dates_at) == 2:
            age = _years_between([cells[at] for at in dates_at])
        person = (None if sex_at is None else read_sex(cells[sex_at]), age)
        if people.setdefault(key, shared.setdefault(person, person)) != person:
            raise row_error(table.name, row, "duplicate key: an earlier row gives this certificate another sex or age")
    return people


def _years_between(cells: Sequence[str]) -> float | None:
    """Only ISO dates are read: 01/02/1950 is ambiguous."""
    try:
        birth, death = (date.fromisoformat(cell.strip()[:10]) for cell in cells)
    except ValueError:
        return None
    return round((death - birth).days / 365.25, 2) if birth <= death else None
