"""The finished table: counts and rates with the small ones hidden, and what the reader should know about them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas

from icdseq.corpora.errors import IcdseqError
from icdseq.mortality.practice import is_known
from icdseq.mortality.statistics import ages
from icdseq.mortality.statistics.counting import COUNTS, RATES, Counts, Tally
from icdseq.mortality.statistics.deaths import UNKNOWN
from icdseq.mortality.statistics.lists import LISTS
from icdseq.mortality.statistics.suppression import hidden_cells

COLUMNS = ("cause", "title", "deaths", "in_review", *RATES, "unknown_age", "parent", "leaf")


@dataclass
class Tabulation:
    tally: Tally
    standard: str
    hide_below: int | None = None

    @cached_property
    def overall(self) -> Counts:
        """The table of all groups together."""
        return self._hidden(self.tally.count([]), None)

    @cached_property
    def by_group(self) -> Counts:
        by = list(self.tally.deaths.by.values())
        return self._hidden(self.tally.count(by), self.overall if self.hide_below else None) if by else self.overall

    def _hidden(self, counts: Counts, overall: Counts | None) -> Counts:
        """A hidden count takes the rest of its row with it. Rates are rounded, since their digits tell of ages."""
        if not self.hide_below:
            return counts
        parents, figures = [cause.parent for cause in self.tally.causes.causes], dict(counts.figures)
        keys = list(counts.groups)
        subtotals = [
            np.asarray(counts.groups.groupby([other for other in keys if other != key]).ngroup(), np.intp)
            for key in (keys if len(keys) > 1 else ())
        ]
        rows = np.zeros(figures["deaths"].shape, bool)
        for name in (name for name in COUNTS if name in figures and figures[name].any()):
            margin = None if overall is None else np.isnan(overall.figures[name][:, 0])
            values = figures[name].astype(np.intp)
            hidden = hidden_cells(values, parents, self.hide_below, margin=margin, also=rows, subtotals=subtotals)
            figures[name], rows = np.where(hidden, np.nan, values), hidden if name == "deaths" else rows
        figures |= {name: np.where(rows, np.nan, figures[name].round(1)) for name in RATES if name in figures}
        return replace(counts, figures=figures)

    def frame(self) -> pandas.DataFrame:
        """A row for each group and cause."""
        causes, counts, by = self.tally.causes.causes, self.by_group, self.tally.deaths.by
        if taken := sorted(by.keys() & COLUMNS):
            raise IcdseqError(f"the table has its own column {taken[0]}; rename yours to group by it")
        groups = len(counts.groups)
        described = pandas.DataFrame(
            [(each.id, each.title, causes[each.parent].id if each.depth else "", each.is_leaf) for each in causes],
            columns=["cause", "title", "parent", "leaf"],
        )
        frame = described.iloc[np.tile(np.arange(len(causes)), groups)].reset_index(drop=True)
        for name, key in by.items():
            frame[name] = _typed(counts.groups[key], is_age=key == "age").repeat(len(causes)).array
        for name, values in counts.figures.items():
            column = pandas.Series(values.T.ravel())
            frame[name] = column if name in RATES else column.astype("Int64" if self.hide_below else "int64")
        return frame[[name for name in (*COLUMNS[:2], *by, *COLUMNS[2:]) if name in frame]]

    def notes(self) -> list[str]:
        """Sentences that may be published with the table: where counts are hidden, they give none."""
        tally, frame = self.tally, self.tally.deaths.frame
        found = list(tally.population.notes) if tally.population else []

        def note(concerned: pandas.Series, remark: str) -> None:
            if count := int(concerned.sum()):
                found.append(remark.format("some deaths" if self.hide_below else f"{count:,} death{'s' * (count > 1)}"))

        causes = frame["cause"]
        note(frame["in_review"], "still in review, counted and also shown apart: {}")
        if not tally.mentions:
            note(causes.isna(), "with no underlying cause, counted in a row of their own: {}")
        unknown = [code for code in causes.cat.categories if not is_known(code)]
        note(causes.isin(unknown), "with a code that no edition of ICD-10 has, counted in the range around it: {}")
        since_2020 = frame["year"].isin([year for year in frame["year"].cat.categories if year >= "2020"])
        note((causes == "B342") & since_2020, "coded B34.2 since 2020, as Brazil codes COVID-19, and not recoded: {}")
        if tally.causes.title == LISTS["nchs130"]:
            note(frame["age"].astype(float) >= 1, "counted, though not infants, for whom this list is meant: {}")
        if "unknown_age" in self.by_group.figures:
            note(frame["age"].isna(), "of unknown age, in the counts and crude rates but in no standardised rate: {}")
        if tally.population:
            groups = self.by_group.groups
            is_unknown = (groups == UNKNOWN).any(axis=1).to_numpy()[self.by_group.group]
            note(pandas.Series(is_unknown), "in an unknown group, which has no rate unless it has a population: {}")
            found += self._standard_notes()
        return found

    def _standard_notes(self) -> list[str]:
        population, standard = self.tally.population, self.tally.standard
        assert population
        if len(population.bounds) < 2:
            return ["the population has no age bands, so there are no standardised rates"]
        if standard and len(standard.bounds) < len(ages.STANDARDS[self.standard]) and "age" not in self.by_group.groups:
            names = ages.band_names(standard.bounds, population.end)
            bands = ", ".join(names if len(names) < 9 else [*names[:3], "…", *names[-2:]])
            return [f"the population has fewer age bands than {self.standard}, so rates are standardised over {bands}"]
        return []


def _typed(labels: pandas.Series, is_age: bool) -> pandas.Series:
    """Age bands get a plain hyphen. Years and other whole numbers stay numbers, unless they have a leading zero."""
    labels = labels.astype(str)
    if is_age:
        return labels.str.replace("–", "-")
    return labels.astype("int64") if labels.str.fullmatch("0|[1-9][0-9]{0,14}").all() else labels
