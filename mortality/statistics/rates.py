"""Crude and directly standardised death rates, with 95% intervals from the gamma distribution."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv

from icdseq.corpora.errors import IcdseqError
from icdseq.mortality.statistics import ages

type Floats = NDArray[np.float64]

PER = 100_000
_TAIL = 0.025


class Standard(NamedTuple):
    """A standard population in the bands that it shares with a real one."""

    bounds: list[float]
    shares: Floats
    """They add up to 1."""


def fitted_standard(name: str, bounds: Sequence[float], end: float) -> Standard:
    """Bands are joined until they share their ends with the standard's. One such as 0–17 is refused."""
    people = ages.STANDARDS[name]
    shared = [bound for bound in bounds if bound in people]
    edges = [*bounds, end]
    for low, high, band in zip(edges, edges[1:], ages.band_names(bounds, end), strict=False):
        is_whole = (low in people or low == 1) and (high in people or high > max(people))
        is_within = not any(low < bound < high for bound in people)
        if not (is_whole or is_within) or (low == bounds[0] and low not in people):
            advice = "give bands of one, five or ten years, or --by age for rates by age alone"
            raise IcdseqError(f"the age band {band} does not fit the bands of {name}; {advice}")
    spans = zip(shared, [*shared[1:], end], strict=True)
    weights = np.array([sum(count for age, count in people.items() if low <= age < high) for low, high in spans], float)
    return Standard(shared, weights / weights.sum())


def crude(deaths: Floats, people: Floats) -> tuple[Floats, Floats, Floats]:
    """The rate, and the ends of its exact Poisson interval."""
    counts, places = np.unique(deaths, return_inverse=True)
    low, high = _quantile(_TAIL, counts, counts), _quantile(1 - _TAIL, counts + 1, counts + 1)
    return deaths * PER / people, low[places] * PER / people, high[places] * PER / people


def standardised(rate: Floats, variance: Floats, heaviest: Floats) -> tuple[Floats, Floats, Floats]:
    """The rate, and the ends of Fay and Feuer's interval (1997).

    A death weighs its band's share of the standard over its band's population. `rate` is the sum of the deaths'
    weights, `variance` that of their squares, and `heaviest` the most that one death can weigh.
    """
    low, high = _quantile(_TAIL, rate, variance), _quantile(1 - _TAIL, rate + heaviest, variance + heaviest**2)
    return rate * PER, low * PER, high * PER


def _quantile(share: float, mean: Floats, variance: Floats) -> Floats:
    """Of the gamma distribution with this mean and variance."""
    with np.errstate(invalid="ignore"):
        quantile: Floats = gammaincinv(mean**2 / variance, share) * variance / mean
    return np.where(mean == 0, 0.0, quantile)
