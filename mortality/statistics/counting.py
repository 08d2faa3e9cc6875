"""Count deaths by cause and group, with their rates."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas
from numpy.typing import NDArray
from scipy import sparse

from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.mortality.statistics import ages, rates
from icdseq.mortality.statistics.deaths import SEXES, UNKNOWN, Deaths
from icdseq.mortality.statistics.lists import CauseList
from icdseq.mortality.statistics.population import Population
from icdseq.mortality.statistics.rates import Floats

COUNTS = ("deaths", "in_review", "unknown_age")
RATES = tuple(f"{rate}{end}" for rate in ("rate", "standardised_rate") for end in ("", "_low", "_high"))
_MOST_CELLS = 2_000_000
_DEATHS_AT_ONCE = 200_000


@dataclass
class Counts:
    groups: pandas.DataFrame
    """A row a group. With no columns to group by, there is one."""
    figures: dict[str, Floats]
    """Causes by groups, under the names in COUNTS and RATES. What is hidden or cannot be known is NaN."""
    group: NDArray[np.intp] = field(repr=False)
    """Each death's group."""


@dataclass
class Tally:
    """What is to be counted."""

    deaths: Deaths
    causes: CauseList
    mentions: bool = False
    population: Population | None = None
    standard: rates.Standard | None = None

    def count(self, by: Sequence[str]) -> Counts:
        """`by` names columns of the deaths' frame."""
        frame = self.deaths.frame
        groups, group, population_group = self._groups(by)
        if len(groups) * len(self.causes.causes) > _MOST_CELLS:
            raise IcdseqError(f"{len(groups):,} groups make more than {_MOST_CELLS:,} rows; give fewer columns to --by")
        weights: dict[str, NDArray[np.generic] | None] = {"deaths": None, "in_review": frame["in_review"].to_numpy()}
        if self.population is None:
            return Counts(groups, self._sums(group, len(groups), weights), group)
        people = self._people(groups, group, population_group)
        if self.standard is None or "age" in by:
            figures = self._sums(group, len(groups), weights)
            found: tuple[Floats, ...] = ()
        else:
            weight, heaviest = self._weights(group, people)
            weights |= {"unknown_age": frame["age"].isna().to_numpy(), "rate": weight, "variance": weight**2}
            figures = self._sums(group, len(groups), weights)
            has_no_ages = (figures["deaths"] > 0) & (figures["unknown_age"] == figures["deaths"])
            rate = np.where(has_no_ages | np.isnan(heaviest), np.nan, figures.pop("rate"))
            found = rates.standardised(rate, figures.pop("variance"), heaviest)
        totals = people.sum(1)
        found = (*rates.crude(figures["deaths"], np.where(totals > 0, totals, np.nan)), *found)
        return Counts(groups, figures | dict(zip(RATES, found, strict=False)), group)

    def age_groups(self) -> pandas.Categorical[str]:
        """Each death's age band: the population's or, without one, the usual bands that the deaths' ages allow."""
        bounds, end = ages.uncut(ages.USUAL_BOUNDS, self.deaths.age_bands), np.inf
        if self.population and self.population.bounds:
            bounds, end = self.population.bounds, self.population.end
        elif self.deaths.age_bands:
            edges = {edge for band in self.deaths.age_bands for edge in band if edge < np.inf}
            bounds = ages.uncut({*bounds, *edges}, self.deaths.age_bands)
        return pandas.Categorical.from_codes(self._bands(bounds), pandas.Index(ages.band_names(bounds, end)))

    def _bands(self, bounds: Sequence[float]) -> NDArray[np.int16]:
        """Each death's band, or -1."""
        age = self.deaths.frame["age"].cat
        places = np.searchsorted(bounds, age.categories.to_numpy(float), "right") - 1
        return np.append(places, -1).astype(np.int16)[age.codes]

    def _groups(self, by: Sequence[str]) -> tuple[pandas.DataFrame, NDArray[np.intp], NDArray[np.intp]]:
        """The groups that have deaths or people, in order; each death's; and that of each row of the population."""
        count, people = len(self.deaths.frame), self.population.frame if self.population else pandas.DataFrame()
        group = np.zeros(count + len(people), np.intp)
        columns = {}
        for key in by:
            own = self.age_groups() if key == "age" else pandas.Categorical(self.deaths.frame[key])
            theirs = list([] if people.empty else own.categories[people["band"]] if key == "age" else people[key])
            names = list(dict.fromkeys([*own.categories, *theirs]))
            names = names if key == "age" else list(SEXES.values()) if key == "sex" else sorted(names, key=_natural)
            order = pandas.Index([*(name for name in names if name != UNKNOWN), UNKNOWN], dtype=object)
            places = order.get_indexer(pandas.Index([*own.categories, UNKNOWN])).astype(np.intc)[own.codes]
            columns[key] = order, np.concatenate([places, order.get_indexer(pandas.Index(theirs))], dtype=np.intc)
            group = pandas.factorize(group * len(order) + columns[key][1], sort=True)[0]
        samples = np.zeros(group.max() + 1, np.intp)
        samples[group] = np.arange(len(group))
        labels = {key: order[places[samples]] for key, (order, places) in columns.items()}
        return pandas.DataFrame(labels, index=range(len(samples))), group[:count], group[count:]

    def _people(self, groups: pandas.DataFrame, group: NDArray[np.intp], population_group: NDArray[np.intp]) -> Floats:
        """Groups by the population's bands. Deaths of unknown sex, say, are a group that has none."""
        assert self.population
        name, frame = self.population.name, self.population.frame
        people = np.zeros((len(groups), len(self.population.bounds) or 1))
        np.add.at(people, (population_group, frame["band"] if "band" in frame else 0), frame["people"])
        is_known = (groups != UNKNOWN).all(axis=1).to_numpy() | (people.sum(1) > 0)
        totals = people.sum(1)
        self._refuse((is_known & (totals == 0))[group], f"{name} has no population for this death's group")
        if self.population.bounds:
            band = self._bands(self.population.bounds)
            is_empty = (band >= 0) & (is_known[:, None] & (people == 0))[group, band]
            self._refuse(is_empty, f"{name} has nobody of this death's age and group; join that band with another")
        if "age" not in groups:  # Among the oldest, a year's deaths can outnumber the living.
            is_over = is_known & (np.bincount(group, minlength=len(groups)) > totals)
            self._refuse(is_over[group], f"this death's group has more deaths than {name} has people; is it in 1,000s?")
        return people

    def _refuse(self, is_wrong: NDArray[np.bool], cause: str) -> None:
        if is_wrong.any():
            raise row_error(self.deaths.name, int(self.deaths.frame["row"].iloc[int(is_wrong.argmax())]), cause)

    def _weights(self, group: NDArray[np.intp], people: Floats) -> tuple[Floats, Floats]:
        """What each death adds to its group's standardised rate, and the most that one can add in each group."""
        assert self.population and self.standard
        people = np.add.reduceat(people, np.searchsorted(self.population.bounds, self.standard.bounds), axis=1)
        weights = np.divide(self.standard.shares, people, out=np.zeros_like(people), where=people > 0)
        heaviest, band = weights.max(1), self._bands(self.standard.bounds)
        return np.where(band >= 0, weights[group, band], 0), np.where(heaviest > 0, heaviest, np.nan)

    def _sums(
        self, group: NDArray[np.intp], groups: int, weights: dict[str, NDArray[np.generic] | None]
    ) -> dict[str, Floats]:
        """For each weight, its sum over the deaths of each cause and group. A death counts once in a cause."""
        cause, size = self.deaths.frame["cause"].cat, len(self.causes.causes) * groups
        by_cause = self._holders([*cause.categories, ""])
        mentions = self.deaths.mentions if self.mentions else None
        by_code = self._holders([*self.deaths.codes, ""]) if self.mentions else None
        sums, places = {name: np.zeros(size) for name in weights}, cause.codes.to_numpy()
        for start in range(0, len(group), _DEATHS_AT_ONCE):
            part = slice(start, start + _DEATHS_AT_ONCE)
            held = by_cause[places[part]]
            if mentions is not None:
                is_counted = (places[part] >= 0) | (np.diff(mentions[part].indptr) == 0)
                held = sparse.diags_array(is_counted, dtype=bool) @ held + mentions[part] @ by_code
            death, cause_place = held.nonzero()
            cell = cause_place.astype(np.intp) * groups + group[part][death]
            for name, weight in weights.items():
                sums[name] += np.bincount(cell, None if weight is None else weight[part][death].astype(float), size)
        return {name: values.reshape(-1, groups) for name, values in sums.items()}

    def _holders(self, codes: Sequence[str]) -> sparse.csr_array:
        """Codes by causes."""
        places = list(map(self.causes.places, codes))
        held, starts = np.concatenate(places), np.cumsum([0, *map(len, places)])
        return sparse.csr_array((np.ones(len(held), bool), held, starts), (len(codes), len(self.causes.causes)))


def _natural(name: str) -> tuple[int, str]:
    """District 9 comes before district 10."""
    return (int(name) if name.isdecimal() and len(name) < 19 else 10**19), name.casefold()
