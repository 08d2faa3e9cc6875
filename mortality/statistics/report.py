"""The report: one HTML page that loads nothing, runs nothing and holds no certificate text.

Where small counts are hidden, every figure by cause comes from the table itself, or is rounded. The figures by age,
sex and year then leave out the groups whose totals are hidden, so that they cannot give those away.
"""

import math
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas

from icdseq.corpora import icd
from icdseq.mortality.statistics import ages, plots, quality
from icdseq.mortality.statistics.counting import Counts
from icdseq.mortality.statistics.deaths import SEXES, UNKNOWN
from icdseq.mortality.statistics.rates import Floats
from icdseq.mortality.statistics.suppression import hidden_cells
from icdseq.mortality.statistics.tabulation import Tabulation

_LEADING = 10
_TRENDS = 6
_UNSUITABLE = 8
_MOST_GROUP_COLUMNS = 6
_MOST_GROUP_ROWS = 120

Section = dict[str, Any]


def render(tabulation: Tabulation) -> str:
    tally, overall, by_group = tabulation.tally, tabulation.overall, tabulation.by_group
    causes, deaths = tally.causes.causes, overall.figures["deaths"][:, 0]
    ranked = (place for place, cause in enumerate(causes) if cause.is_ranked and deaths[place] > 0)
    leading = sorted(ranked, key=lambda place: -deaths[place])[:_LEADING]
    is_shown = ~np.isnan(by_group.figures["deaths"][0])[by_group.group]
    groups = by_group.groups if len(by_group.groups.columns) else by_group.groups[:0]
    years = sorted(int(year) for year in tally.deaths.frame["year"].cat.categories if _is_year(year))
    with plots.drawing():
        sections = {
            "ranking": leading
            and plots.ranking(
                [causes[place].title for place in leading],
                deaths[leading].tolist(),
                overall.figures["in_review"][leading, 0].tolist(),
            ),
            "people": _people(tabulation, is_shown),
            "trend": len(years) > 1 and _trend(tabulation, is_shown, leading[:_TRENDS]),
            "quality": _quality(tabulation),
        }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"dotted": icd.dotted, "icd_title": icd.title, "ranges": _dotted_ranges}
    environment.tests["nan"] = lambda value: math.isnan(value)
    return environment.get_template("report.html").render(
        sections,
        tally=tally,
        causes=causes,
        overall=overall.figures,
        grouped=by_group.figures,
        by=list(tally.deaths.by),
        groups=groups.to_numpy().tolist() if len(groups) <= _MOST_GROUP_ROWS else [],
        has_group_columns=0 < len(groups) <= _MOST_GROUP_COLUMNS,
        leading=leading,
        years=years,
        is_partial=not is_shown.all(),
        hide_below=tabulation.hide_below,
        standard=ages.STANDARD_TITLES[tabulation.standard],
        notes=tabulation.notes(),
        version=version("icdseq"),
    )


def _is_year(label: str) -> bool:
    return len(label) == 4 and label.isascii() and label.isdecimal() and "1500" <= label <= "2200"


def _dotted_ranges(ranges: str) -> str:
    return ", ".join("–".join(map(icd.dotted, each.split("-"))) for each in ranges.split())


def _with_total(counts: np.ndarray, below: int | None) -> Floats:
    """A table of any classes by groups, under a row of totals, with NaN for the counts that must be hidden."""
    counts = np.vstack([counts.sum(0), counts])
    if not below:
        return np.column_stack([counts, counts.sum(1)]).astype(float)
    parents, totals = [-1] + [0] * (len(counts) - 1), counts.sum(1, keepdims=True)
    margin = hidden_cells(totals, parents, below)
    hidden = hidden_cells(counts, parents, below, margin=margin[:, 0]) if counts.shape[1] > 1 else margin
    return np.where(np.column_stack([hidden, margin]), np.nan, np.column_stack([counts, totals]))


def _people(tabulation: Tabulation, is_shown: np.ndarray) -> Section | None:
    """Deaths by age and sex. The table's first row and last column are totals."""
    age = tabulation.tally.age_groups()[is_shown]
    sex = pandas.Categorical(tabulation.tally.deaths.frame["sex"]).set_categories(list(SEXES.values()))[is_shown]
    if age.isna().all() and sex.isna().all():
        return None
    bands, sexes = [*age.categories, UNKNOWN], [*SEXES.values(), UNKNOWN]
    counts = np.zeros((len(bands), len(sexes)), np.intp)
    np.add.at(counts, (age.codes, sex.codes), 1)  # An unknown one is -1, and so the last.
    # A few deaths of unknown sex in each band would take the males or the females into hiding with them.
    below, is_by_age = tabulation.hide_below, "age" in tabulation.by_group.groups
    if omits_unknown := bool(below and not is_by_age and below <= counts[:, -1].sum() < counts[:, :-1].sum()):
        counts[:, -1] = 0
    rows = [
        place for place in range(len(bands)) if counts[place].any() or (counts[:-1].any() and place < len(bands) - 1)
    ]
    columns = [place for place in range(len(sexes)) if counts[:, place].any() or (counts[:, :-1].any() and place < 2)]
    table = _with_total(counts[rows][:, columns], below)
    if not is_shown.all():
        table[table == 0] = np.nan  # It may be a group that was left out, and then its band's total is too low.
        table[np.isnan(table[:, :2]).any(1), -1] = np.nan
    known = table[1 : len(bands)]
    series = {"male": known[:, 0], "female": known[:, 1]} if len(columns) > 1 else {"all": known[:, -1]}
    return {
        "plot": counts[:-1].any() and plots.pyramid(bands[:-1], series),
        "bands": ["All ages", *(bands[place] for place in rows)],
        "sexes": [*(sexes[place] for place in columns), "all"],
        "table": table,
        "omits_unknown": omits_unknown,
    }


def _trend(tabulation: Tabulation, is_shown: np.ndarray, leading: list[int]) -> Section:
    """The best measure that there is, by year. Where counts are hidden, only the deaths from all causes."""
    tally, year = tabulation.tally, tabulation.tally.deaths.frame["year"]
    if tabulation.hide_below:
        totals = year[is_shown].cat.add_categories("").fillna("").value_counts().sort_index()
        shown = _with_total(totals.to_numpy()[:, None], tabulation.hide_below)[1:, :1].T
        figures = {"deaths": np.where(shown > 0, shown, np.nan)}
        counts = Counts(pandas.DataFrame({"year": totals.index}), figures, np.zeros(0, np.intp))
    else:
        has_years = tally.population is not None and "year" in tally.population.frame
        counts = (tally if has_years else replace(tally, population=None)).count(["year"])
    labels = list(counts.groups["year"])
    places = sorted((place for place, label in enumerate(labels) if _is_year(label)), key=labels.__getitem__)
    years, figures = [int(labels[place]) for place in places], {k: v[:, places] for k, v in counts.figures.items()}
    measures = {"standardised_rate": "Standardised rate per 100,000", "rate": "Rate per 100,000", "deaths": "Deaths"}
    name = next(name for name in measures if name in figures)
    interval = None if name == "deaths" else (figures[f"{name}_low"][0], figures[f"{name}_high"][0])
    series = [(tally.causes.causes[at].title, figures[name][at]) for at in leading if not tabulation.hide_below]
    return {
        "all": plots.trend(years, figures[name][0], measures[name], interval),
        "leading": series and plots.trends(years, series, measures[name]),
        "is_rate": name != "deaths",
    }


def _quality(tabulation: Tabulation) -> Section | None:
    """Where counts are hidden, the kinds are rounded, and no code or rare number of conditions is shown."""
    deaths, below = tabulation.tally.deaths, tabulation.hide_below
    step = 2 * below if below else 1
    if len(deaths.frame) < 10 * step and below:
        return None
    found = quality.assess(deaths)
    kinds = {kind: round(count / step) * step for kind, count in found.kinds.items()}
    conditions = [round(count / step) * step for count in found.conditions]
    return {
        "total": round(len(deaths.frame) / step) * step,
        "step": step,
        "has_causes": found.kinds["none"] < len(deaths.frame),
        "kinds": kinds,
        "titles": quality.KINDS,
        "commonest": [] if below else found.commonest[:_UNSUITABLE],
        "mean": found.mean_conditions,
        "plot": any(conditions) and plots.conditions(conditions),
    }
