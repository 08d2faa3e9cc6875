"""Read a table as deaths. However many rows a certificate has, it is one death."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from numpy.typing import NDArray
from scipy import sparse

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import Columnar, ReadOptions, open_columnar
from icdseq.corpora.formats.tables import cells, columns
from icdseq.corpora.formats.tables.columnar import Column, person_columns
from icdseq.corpora.records import FEMALE, MALE
from icdseq.corpora.text import plain
from icdseq.mortality.statistics import ages

SEXES = {MALE: "male", FEMALE: "female"}
UNKNOWN = "unknown"
"""The group of the deaths whose cell is empty."""
_COUNT_NAMES = ("deaths", "count", "freq", "frequency")
_PREDICTED = "predicted_underlying"


@dataclass
class Deaths:
    name: str
    files: list[Path]
    notes: list[str]
    frame: pandas.DataFrame
    """A row a death: `cause`, `in_review`, `sex`, `age`, `year`, `row`, and each other column of groups."""
    by: dict[str, str]
    """For each column of groups, as the user calls it, its name in `frame`."""
    is_selected: bool
    """Whether icdseq selected the causes."""
    age_bands: set[ages.Band] = field(default_factory=set)
    """Where the file gives ages in bands."""
    codes: list[str] = field(default_factory=list)
    mentions: sparse.csr_array | None = None
    """Deaths by `codes`, true where the certificate's lines have the code."""


def read_deaths(
    source: Path | pandas.DataFrame, options: ReadOptions, by: Sequence[str], *, mentions: bool, with_codes: bool
) -> Deaths:
    """The lines' codes are read if `with_codes`. To count `mentions`, they are needed and a cause is not."""
    with open_columnar(source, options, {"underlying": "underlying", "predicted": _PREDICTED}) as read:
        name, header = read.table.name, read.table.header
        roles = _roles(read, options, mentions)
        groups = {each: _group_column(read, roles, each) for each in by}
        if len(set(groups.values())) < len(by):
            raise IcdseqError("--by names a column twice")
        code_columns = _code_columns(header, roles, options) if with_codes else []
        if mentions and not code_columns:
            raise columns.missing_column(name, header, "codes")
        others = [at for at in groups.values() if isinstance(at, int)]
        used = [roles[role] for role in ("underlying", "cause_review", "line_review", "year", "date") if role in roles]
        read.load({*used, *others, *code_columns, *person_columns(roles).values()}, roles.get("certificate"))
    if not read.numbers:
        raise IcdseqError(f"{name}: has a header and no deaths")

    def column(role: str, reader: Callable[[str], Any]) -> Column:
        return read.column(roles[role], reader) if role in roles else Column([""], np.zeros(len(read.numbers), np.intc))

    years = _categorical(column("year", cells.read_year))
    death, firsts = _death_of_each_row(read, roles, years)
    people, bands = read.people(roles), column("age", ages.read_band)
    by_row: dict[str, pandas.Categorical[Any]] = {
        "cause": _categorical(column("underlying", cells.read_cause)),
        "sex": _categorical(Column([SEXES.get(sex) for sex, _ in people.values], people.places)),
        "age": _ages(people, bands),
        "year": _categorical(column("date", _year_reader(header[roles["date"]]))) if "date" in roles else years,
        **{f"column {at + 1}": _categorical(read.column(at, _read_group)) for at in others},
    }
    frame = pandas.DataFrame({key: _once(read, key, values, death, firsts) for key, values in by_row.items()})
    in_review = np.zeros(len(firsts), bool)
    for role in "cause_review", "line_review":
        values, places = column(role, _is_in_review)
        in_review[death[np.array(values, bool)[places]]] = True
    frame = frame.assign(in_review=in_review, row=np.asarray(read.numbers, np.intc)[firsts])
    names = {each: at if isinstance(at, str) else f"column {at + 1}" for each, at in groups.items()}
    is_selected = "cause_review" in roles or "line_review" in roles
    deaths = Deaths(name, read.files, read.table.notes, frame, names, is_selected, set(filter(None, bands.values)))
    deaths.notes += _notes(read, roles, len(frame))
    if code_columns:
        deaths.codes, deaths.mentions = _mentions(read, code_columns, death, len(frame))
    return deaths


def _roles(read: Columnar, options: ReadOptions, mentions: bool) -> dict[str, int]:
    """The usual roles, with the cause to count as `underlying`, and `cause_review`, `line_review` and `date`."""
    name, header = read.table.name, read.table.header
    predicted = columns.last_predicted(header, _PREDICTED)
    named = ({} if predicted is None else {"underlying": header[predicted]}) | dict(options.columns)
    unused = dict.fromkeys(("manner", "pregnancy", "interval"), "")
    roles = columns.find_columns(name, header, unused | named, sample=read.table.sample())
    if "underlying" not in roles and not mentions:
        advice = "select the causes first, with icdseq code or icdseq select, or name their column with"
        raise IcdseqError(f"{name}: no underlying or {_PREDICTED} column; {advice} --column underlying=NAME")
    if "line" in roles and "certificate" not in roles:
        advice = "name the certificate's key with --column certificate=NAME; or, if each row is a death, --column line="
        raise IcdseqError(f"{name}: has a row a line, so deaths cannot be told apart; {advice}")
    if "certificate" not in roles and (at := columns.column_named(header, *_COUNT_NAMES)) is not None:
        advice = "give a row for each death or, if that column is something else, rename it"
        raise IcdseqError(f"{name}: its column {header[at]} suggests that a row is several deaths; {advice}")
    counted = plain(header[roles["underlying"]]) if "underlying" in roles else ""
    found = {"date": roles.get("death_date", columns.column_named(header, "deathdate", "dateofdeath", "dtobito"))}
    if predicted is None or counted.startswith(plain(_PREDICTED)):  # Official causes beside ours await no review.
        number = counted.removeprefix(plain(_PREDICTED)) if predicted is not None else ""
        found["cause_review"] = columns.column_named(header, f"underlyingreview{number}")
    if mentions and set(_code_columns(header, roles, options)).isdisjoint(roles.values()):
        found["line_review"] = columns.last_predicted(header, "review")
    if "year" in roles or options.columns.get("year") == "":
        del found["date"]
    return roles | {role: at for role, at in found.items() if at is not None}


def _code_columns(header: Sequence[str], roles: dict[str, int], options: ReadOptions) -> list[int]:
    """As with causes, predicted codes come before given ones, unless the user names a column."""
    given = [at for role, at in roles.items() if role.startswith("codes")]
    predicted = columns.last_predicted(header)
    is_named = any(plain(role).startswith("codes") and name for role, name in options.columns.items())
    return given if predicted is None or is_named else [predicted]


def _group_column(read: Columnar, roles: dict[str, int], wanted: str) -> str | int:
    """`sex`, `age` or `year`, under whatever heading, or else the place of the column."""
    header = read.table.header
    found = [at for at, name in enumerate(header) if name == wanted] or [
        at for at, name in enumerate(header) if plain(name) == plain(wanted) != ""
    ]
    sources = {"sex": ["sex"], "age": ["age", "birth_date"], "year": ["year", "date"]}
    for role, own in sources.items():
        if (plain(wanted) == role and roles.keys() & own) or (role in roles and found == [roles[role]]):
            return role
    if len(found) != 1:
        how_many = "several columns are" if found else "no column is"
        raise IcdseqError(f"{read.table.name}: {how_many} called {wanted!r}. {columns.columns_found(header)}")
    if found[0] in (at for role in ("injury", *columns.TEXT_ROLES) for at in columns.with_pieces(roles, role)):
        advice = "if it holds something else, give --column text="
        raise IcdseqError(f"{read.table.name}: {wanted!r} holds certificate text, which no table shows; {advice}")
    return found[0]


def _is_in_review(cell: str) -> bool:
    """Any reason counts, also in a column that someone has made a flag."""
    return cells.read_optional(cell).lower() not in ("", "false", "no", "0")


def _read_group(cell: str) -> str:
    """NA may be Naples or Namibia, so only an empty cell is unknown. pandas writes 12.0 in a column with a gap."""
    return re.sub(r"^(\d+)\.0$", r"\1", cell.strip())


def _year_reader(heading: str) -> Callable[[str], str]:
    """The year of a date, whatever the order of day and month. Brazil's SIM writes ddmmyyyy."""
    pattern = r"(\d{4})(?:\.0)?$" if plain(heading) == "dtobito" else r"(?<!\d)((?:19|20)\d\d)(?:\d{4})?(?!\d)"
    return lambda cell: found[1] if (found := re.search(pattern, cell.strip())) else ""


def _categorical(column: Column) -> pandas.Categorical:
    """An empty value is a missing one."""
    places, values = pandas.factorize(np.array([value or None for value in column.values], object))
    return pandas.Categorical.from_codes(places.astype(np.intc)[column.places], pandas.Index(values, dtype=object))


def _ages(people: Column, bands: Column) -> pandas.Categorical[Any]:
    """A band such as `<1`, which is no age by itself, gives its lower end."""
    years = np.array([age for _, age in people.values], float)
    band = np.zeros(len(years), np.intc)
    band[people.places] = bands.places
    lower_ends = np.array([each[0] if each else np.nan for each in bands.values])[band]
    return pandas.Categorical(np.where(np.isnan(years), lower_ends, years))[people.places]


def _death_of_each_row(
    read: Columnar, roles: dict[str, int], years: pandas.Categorical
) -> tuple[NDArray[np.intc], NDArray[np.intp]]:
    """Each row's death, counted from 0, and each death's first row. A certificate's rows need not be neighbours."""
    if read.keys is None or (np.diff(np.sort(read.keys)).all() and read.keys.all()):
        return np.arange(len(years), dtype=np.intc), np.arange(len(years))
    keyless, yearless = read.keys == 0, years.codes < 0
    lost = keyless & ("line" in roles)
    if yearless.any() and not yearless.all():
        lost |= yearless & ~keyless & np.isin(read.keys, read.keys[~yearless])
    if lost.any():
        raise read.error(int(lost.argmax()), "give the certificate's key, and its year if it has one, on every row")
    keys = read.keys + years.codes  # Offices start their numbers again each year.
    keys[keyless] = np.flatnonzero(keyless)
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    runs = pandas.factorize(keys[starts])[0].astype(np.intc)
    is_first = np.diff(np.maximum.accumulate(runs), prepend=-1) > 0
    return np.repeat(runs, np.diff(starts, append=len(keys))), starts[is_first]


def _once(
    read: Columnar, name: str, values: pandas.Categorical, death: NDArray[np.intc], firsts: NDArray[np.intp]
) -> pandas.Categorical:
    """Each death's value, which may stand on any of its rows."""
    if len(firsts) == len(death):
        return values
    own, is_given = np.full(len(firsts), -1, values.codes.dtype), values.codes >= 0
    own[death[is_given]] = values.codes[is_given]
    if (differs := is_given & (own[death] != values.codes)).any():
        advice = "if these are different deaths, name their key with --column certificate=NAME, or give none"
        raise read.error(int(differs.argmax()), f"a later row of this certificate has another {name}; {advice}")
    return pandas.Categorical.from_codes(own, dtype=values.dtype)


def _notes(read: Columnar, roles: dict[str, int], deaths: int) -> list[str]:
    name, header, rows = read.table.name, read.table.header, len(read.numbers)
    if "certificate" not in roles:
        return [f"{name}: has no certificate column, so each row is counted as a death"]
    if rows > deaths:
        return [f"{name}: its {rows:,} rows are {deaths:,} deaths, told apart by {header[roles['certificate']]}"]
    return []


def _mentions(
    read: Columnar, code_columns: list[int], death: NDArray[np.intc], deaths: int
) -> tuple[list[str], sparse.csr_array]:
    known: dict[str, int] = {}
    pairs = []
    for at in code_columns:
        values, places = read.column(at, lambda cell: cells.read_codes(cell) or ())
        codes = np.fromiter((known.setdefault(code, len(known)) for code in chain.from_iterable(values)), np.intc)
        starts = np.cumsum([0, *map(len, values)], dtype=np.intc)
        by_cell = sparse.csr_array((np.ones(len(codes), bool), codes, starts), (len(values), len(known) + 1))
        by_row = by_cell[places]
        pairs.append((np.repeat(death, np.diff(by_row.indptr)), by_row.indices))
    rows, codes = map(np.concatenate, zip(*pairs, strict=True))
    return list(known), sparse.csr_array((np.ones(len(rows), bool), (rows, codes)), (deaths, len(known) + 1))
