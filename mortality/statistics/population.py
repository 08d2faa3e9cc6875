"""Read a population, and fit it to the deaths: the same years, groups and age bands."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas

from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats import Columnar, ReadOptions, open_columnar
from icdseq.corpora.formats.tables import cells, columns
from icdseq.corpora.text import plain
from icdseq.mortality.statistics import ages
from icdseq.mortality.statistics.deaths import SEXES, UNKNOWN, Deaths

_PEOPLE = ("population", "pop", "personyears", "popolazione", "poblacion", "populacao", "nepesseg", "bevolkerung")
_AGE = ("age", "agegroup", "ageband", "agefrom", "ageclass", "ages")
_TOTAL = re.compile("total.*|all(ages|sexes|years|regions)?|both(sexes)?|persons|ensemble|osszesen")
_NO_TOTALS = "is a total, which would count people twice; remove such rows"
_MOST_BANDS = 30


@dataclass
class Population:
    name: str
    files: list[Path]
    frame: pandas.DataFrame
    """`people`, `band` (a place in `bounds`), `year` if it has one, and the deaths' columns of groups."""
    bounds: list[float]
    """The lower end of each age band. Empty if it has no ages."""
    end: float
    notes: list[str]


def read_population(source: Path | pandas.DataFrame, options: ReadOptions, deaths: Deaths) -> Population:
    with open_columnar(source, options, {"text": "population"}) as read:
        name, header = read.table.name, read.table.header
        read.load(range(len(header)))
    if (people_at := columns.column_named(header, *_PEOPLE)) is None or not read.numbers:
        raise IcdseqError(f"{name}: a population needs the columns age and population, and a row for each age band")
    roles = columns.find_columns(name, header, dict.fromkeys(("text", "codes", "certificate", "line"), ""))
    places: dict[str, int] = {role: roles[role] for role in ("sex", "age", "year") if role in roles}
    age_names = set(_AGE).difference(plain(own) for own, key in deaths.by.items() if key != "age")
    if "age" not in places and (at := columns.column_named(header, *age_names)) is not None:
        places["age"] = at
    for own, key in deaths.by.items():
        if key not in places and (at := columns.column_named(header, plain(own))) is not None:
            places[key] = at
        if key not in places and (key != "year" or deaths.frame["year"].nunique() > 1):
            raise IcdseqError(f"{name}: has no column {own}, so it gives no population for each {own}")

    def column(at: int, reader: Callable[[str], Any]) -> pandas.Series:
        values, rows = read.column(at, reader)
        return pandas.Series([values[row] for row in rows], dtype=object)

    readers: dict[str, Callable[[str], Any]] = {"age": _read_age, "year": cells.read_year}
    readers["sex"] = _sex_reader(header[places.get("sex", 0)])
    frame = pandas.DataFrame(index=range(len(read.numbers)))
    for key, at in places.items():
        frame[key] = column(at, readers.get(key) or _group_reader(list(deaths.frame[key].cat.categories)))
    keys = [key for key in frame if key != "age"]
    frame["people"] = column(people_at, _number_reader(read.column(people_at).values, read)).astype(float)
    notes = list(read.table.notes)
    others = {at: column(at, _group_reader([])) for at in range(len(header)) if at not in (people_at, *places.values())}
    _check_repeats(read, frame, others, notes)
    population = Population(name, read.files, frame, [], math.inf, notes)
    if "age" in frame:
        _check_bands(read, population, [str(key) for key in keys])
        _fit_bands(population, deaths)
    _fit_years(population, deaths)
    _check_groups(population, deaths)
    _note_thin_years(population, deaths)
    return population


def _sex_reader(heading: str) -> Callable[[str], str]:
    def read(cell: str) -> str:
        if (sex := cells.read_sex(re.sub("(?i)(?<=male)s$", "", cell.strip()), plain(heading))) is None:
            raise IcdseqError("the sex is neither male nor female; remove totals, which would count people twice")
        return SEXES[sex]

    return read


def _read_age(cell: str) -> tuple[float, float | None]:
    """A band, or its lower end alone."""
    if band := ages.read_band(cell):
        return band
    if found := re.fullmatch(
        r"(?i)y?(\d{1,3})(?:[.,]0+)?(?:e\+?0+)? ?(?:years?|ans?|ann[oi])?", cells.normalised(cell)
    ):
        return int(found[1]), None
    if _TOTAL.fullmatch(plain(cell)):
        raise IcdseqError(_NO_TOTALS)
    raise IcdseqError("the age is not a band such as 5-9 or 85+, or its lower end; did a spreadsheet make it a date?")


def _group_reader(groups: Sequence[str]) -> Callable[[str], str]:
    """The deaths' spelling of a group, which may differ in case, accents or leading zeros."""

    def loose(value: str) -> str:
        return plain(value.removesuffix(".0")).lstrip("0")

    spellings, exact = {loose(group): group for group in groups}, set(groups)

    def read(cell: str) -> str:
        value = cell.strip() or UNKNOWN
        value = value if value in exact else spellings.get(loose(value), value)
        if value not in exact and _TOTAL.fullmatch(plain(value)):
            raise IcdseqError(_NO_TOTALS)
        return value

    return read


def _number_reader(written: Sequence[str], read: Columnar) -> Callable[[str], float]:
    """Whether a comma or a point marks thousands is settled for the whole column."""

    def bare(cell: str) -> str:
        return re.sub(r"[\s'’]", "", cells.normalised(cell))

    numbers = list(map(bare, written))
    thousands = ""
    for mark, decimal in ",.", ".,":
        grouped = re.compile(rf"(0|[1-9]\d{{0,2}}(\{mark}\d{{3}})*)(\{decimal}\d+)?")
        if any(mark in each for each in numbers) and all(map(grouped.fullmatch, numbers)):
            thousands = thousands or mark
    # 12.345 is thousands where commas mark decimals, as between semicolons. In a typed cell it is a fraction.
    has_commas = read.table.delimiter == ";" or any(each.count(".") > 1 or "," in each for each in numbers)
    is_sure = thousands != "." or has_commas

    def number(cell: str) -> float:
        if not is_sure and "." in cell and read.table.delimiter:
            raise IcdseqError("the population's point could mark thousands or decimals; write it without a separator")
        text = bare(cell).replace(thousands if is_sure else "", "").replace(",", ".")
        if not re.fullmatch(r"\d{1,15}(\.\d*)?([eE][-+]?\d\d?)?", text):
            raise IcdseqError("the population is not a number of 0 or more")
        return float(text)

    return number


def _check_repeats(read: Columnar, frame: pandas.DataFrame, others: dict[int, pandas.Series], notes: list[str]) -> None:
    """Rows that another column tells apart are added up, unless one of them is the sum of the rest."""
    keys = frame.drop(columns="people").assign(all=0)
    if not keys.duplicated().any():
        return
    is_repeated = keys.assign(**{str(at): values for at, values in others.items()}).duplicated()
    if is_repeated.any():
        raise read.error(int(is_repeated.argmax()), "an earlier row has the same age and group")
    for at, values in others.items():
        sums = frame["people"].groupby(values).sum()
        if len(sums) > 2 and math.isclose(2 * sums.max(), sums.sum(), rel_tol=1e-5):
            raise read.error(int((values == sums.idxmax()).argmax()), _NO_TOTALS)
        if 1 < len(sums) <= len(frame) / 2 or len(others) == 1:
            notes.append(f"the population is summed over the {len(sums):,} values of {read.table.header[at]}")


def _check_bands(read: Columnar, population: Population, keys: list[str]) -> None:
    """The bands must follow each other without a gap, alike in every group."""
    frame = population.frame
    population.bounds = sorted({low for low, _ in frame["age"]})
    following = dict(pairwise(population.bounds))
    for row, (low, high) in enumerate(frame["age"]):
        if high is not None and following.setdefault(low, high) != high:
            raise read.error(row, f"the age band must end where the next begins, at {following[low]:g}")
    population.end = following.get(population.bounds[-1], math.inf)
    frame["age"] = [low for low, _ in frame["age"]]
    is_short = frame.assign(all=0).groupby([*keys, "all"])["age"].transform("nunique") < len(population.bounds)
    if is_short.any():
        raise read.error(int(is_short.argmax()), "this row's group lacks an age band that other groups have")


def _fit_bands(population: Population, deaths: Deaths) -> None:
    """Single years are joined in the usual bands, and so are bands that the deaths' own bands do not tell apart."""
    first, age = population.bounds[0], deaths.frame["age"].astype(float)
    is_outside = (age < first) | (age >= population.end)
    if is_outside.any():
        covered = ages.band_names([first], population.end)[0]
        cause = f"the age is outside the ages of {population.name}, {covered}; an open band is written like 85+"
        raise row_error(deaths.name, int(deaths.frame["row"][is_outside].iloc[0]), cause)
    bounds = set(population.bounds)
    if len(bounds) > _MOST_BANDS:
        bounds &= {first, *ages.USUAL_BOUNDS}
    population.bounds = sorted({first, *ages.uncut(bounds, deaths.age_bands)})
    if len(population.bounds) < len(bounds):
        names = ", ".join(ages.band_names(population.bounds, population.end))
        population.notes.append(f"the deaths' age bands differ from the population's, so both are joined into {names}")
    population.frame["band"] = np.searchsorted(population.bounds, population.frame.pop("age"), "right") - 1


def _fit_years(population: Population, deaths: Deaths) -> None:
    """Rates are by the year, so several years' deaths need the sum of those years' populations."""
    frame, years = population.frame, sorted(deaths.frame["year"].cat.categories)
    if "year" not in frame:
        if len(years) > 1:
            advice = "give it a year column or, if it is the person-years of them all, give --column year="
            raise IcdseqError(f"{population.name}: the deaths are of {len(years)} years, but it has none; {advice}")
        frame["year"] = years[0] if years else UNKNOWN
    elif not years and frame["year"].nunique() > 1:
        raise IcdseqError(f"{population.name}: has several years, but the deaths have none; keep only theirs")
    elif years and (unused := set(frame["year"]).difference(years)):
        population.frame = frame[~frame["year"].isin(unused)]
        population.notes.append(f"the population of {len(unused)} year(s) with no deaths is left out")


def _check_groups(population: Population, deaths: Deaths) -> None:
    """Every death must have its people, also by sex and year where the table does not show those."""
    keys = [str(key) for key in population.frame if key not in ("people", "band")]
    names = {key: name for name, key in deaths.by.items()}
    firsts = deaths.frame.groupby(keys, observed=True, dropna=False)["row"].min().reset_index().astype(object)
    firsts = firsts.where(firsts != UNKNOWN).sort_values("row")
    for together in [*([key] for key in keys), keys]:
        given = set(population.frame[together].itertuples(index=False, name=None))
        for *labels, row in firsts[[*together, "row"]].dropna().itertuples(index=False, name=None):
            if tuple(labels) not in given:
                group = " and ".join(names.get(key, key) for key in together)
                raise row_error(deaths.name, row, f"{population.name} has no population for this death's {group}")
    if "sex" in keys and deaths.frame["sex"].nunique() == 1 < population.frame["sex"].nunique():
        population.notes.append("the deaths are all of one sex, but the population is of both")


def _note_thin_years(population: Population, deaths: Deaths) -> None:
    """A few deaths that were registered late would bring in a whole year's population."""
    counts = deaths.frame["year"].value_counts().rename(index=str)
    rates = (counts / population.frame.groupby("year")["people"].sum()).dropna()
    if thin := sorted(rates.index[rates < rates.max() / 4]):
        remark = "if records are missing there, rates over all years together are too low"
        population.notes.append(
            f"the death rate of {', '.join(thin)} is under a quarter of the highest year's; {remark}"
        )
