"""How far a score, or a difference between two, could be chance.

A certificate's lines are not independent, so whole certificates are resampled. Certificates with equal counts are
interchangeable, so a draw is a number for each kind of certificate: time and memory hardly grow with the corpus.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from icdseq.corpora.arrays import numbered
from icdseq.corpora.errors import IcdseqError
from icdseq.eval.counting import Integers, mentions
from icdseq.eval.pairing import Pairing

SAMPLES = 10_000
_CELLS = 1 << 20
"""The most numbers that are drawn at once."""


class Interval(NamedTuple):
    """A figure and its 95% percentile interval."""

    value: float
    low: float
    high: float


class Intervals(NamedTuple):
    precision: Interval
    recall: Interval
    f1: Interval


@dataclass(frozen=True)
class Comparison:
    """`difference` is run A's F1 less run B's. `p_value` is two-sided."""

    unit: str
    f1_a: float
    f1_b: float
    difference: float
    low: float
    high: float
    p_value: float
    certificates: int
    samples: int
    seed: int

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def summary(self) -> str:
        verdict = "unlikely to be chance" if self.p_value < 0.05 else "could be chance"
        return (
            f"F1 by {self.unit}: {self.f1_a:.4f} against {self.f1_b:.4f}. Difference {self.difference:+.4f} "
            f"(95% interval {self.low:+.4f} to {self.high:+.4f}), p = {self.p_value:.4f}: {verdict}."
        )


def intervals(pairing: Pairing, unit: str = "line", *, samples: int = SAMPLES, seed: int = 0) -> Intervals:
    """Bootstrap intervals of the micro scores."""
    return _intervals(_by_certificate(pairing, unit), samples, seed)


def language_intervals(
    pairing: Pairing, unit: str = "line", *, samples: int = SAMPLES, seed: int = 0
) -> dict[str, Intervals]:
    """The same for each language, resampling that language's certificates."""
    found = mentions(pairing, unit)
    langs, lang = numbered(pairing.lang)
    parts, part = np.unique(np.array(pairing.certificate, np.int64) * len(langs) + lang, return_inverse=True)
    counts = found.tally(part[found.line], len(parts))
    return {name: _intervals(counts[parts % len(langs) == langs.index(name)], samples, seed) for name in sorted(langs)}


def compare(
    pairing_a: Pairing, pairing_b: Pairing, unit: str = "line", *, samples: int = SAMPLES, seed: int = 0
) -> Comparison:
    """Test two runs of one reference against each other: a paired bootstrap interval and a permutation test."""
    names, place = numbered(pairing_a.names + pairing_b.names)
    counts = np.zeros((len(names), 6), np.int64)
    counts[place[: len(pairing_a.names)], :3] = _by_certificate(pairing_a, unit)
    counts[place[len(pairing_a.names) :], 3:] = _by_certificate(pairing_b, unit)
    if not np.array_equal(counts[:, 1], counts[:, 4]):
        raise IcdseqError("the two runs are not matched with the same reference lines, so they cannot be compared")

    sums = counts.sum(axis=0)
    rng = np.random.default_rng(seed)
    difference = _interval(_difference(sums), _difference(_bootstrap(counts, samples, rng)))
    # If the runs are equally good, it makes no odds which of them gave which answer for a certificate.
    changes, frequency = _kinds(np.roll(counts, 3, axis=1) - counts)
    swapped = sums + _sums(changes, samples, lambda size: rng.binomial(frequency, 0.5, (size, len(frequency))))
    as_large = int(np.sum(np.abs(_difference(swapped)) >= abs(difference.value) - 1e-12))
    f1_a, f1_b = float(_rates(sums[:3])[2]), float(_rates(sums[3:])[2])
    return Comparison(unit, f1_a, f1_b, *difference, (as_large + 1) / (samples + 1), len(names), samples, seed)


def _by_certificate(pairing: Pairing, unit: str) -> Integers:
    found = mentions(pairing, unit)
    return found.tally(np.array(pairing.certificate, np.int64)[found.line], len(pairing.names))


def _intervals(counts: Integers, samples: int, seed: int) -> Intervals:
    drawn = _rates(_bootstrap(counts, samples, np.random.default_rng(seed)))
    return Intervals(*map(_interval, _rates(counts.sum(axis=0)), drawn, strict=False))


def _interval(value: NDArray[np.float64], drawn: NDArray[np.float64]) -> Interval:
    return Interval(float(value), *np.quantile(drawn, [0.025, 0.975]).tolist())


def _rates(sums: Integers) -> NDArray[np.float64]:
    """[..., 3] counts to [3, ...] precision, recall and F1."""
    hits, reference, run = sums.T
    rates: NDArray[np.float64] = np.stack([hits, hits, 2 * hits]) / np.maximum([run, reference, reference + run], 1)
    return rates


def _difference(sums: Integers) -> NDArray[np.float64]:
    return np.asarray(_rates(sums[..., :3])[2] - _rates(sums[..., 3:])[2])


def _kinds(counts: Integers) -> tuple[Integers, Integers]:
    """The distinct rows, sorted so that the order of the files does not matter, and how often each occurs."""
    frequency = Counter(zip(*counts.T.tolist(), strict=True))
    kinds = sorted(frequency)
    rows = np.array(kinds, np.int64).reshape(-1, counts.shape[1])
    return rows, np.array([frequency[kind] for kind in kinds], np.int64)


def _bootstrap(counts: Integers, samples: int, rng: np.random.Generator) -> Integers:
    kinds, frequency = _kinds(counts)
    return _sums(kinds, samples, lambda size: rng.multinomial(len(counts), frequency / len(counts), size))


def _sums(kinds: Integers, samples: int, draw: Callable[[int], Integers]) -> Integers:
    """[samples, columns]: the summed counts of each draw, where `draw(n)` says n times how many of each kind."""
    if samples < 1:
        raise IcdseqError("the number of samples must be at least 1")
    if not len(kinds):
        return np.zeros((samples, kinds.shape[1]), np.int64)
    step = max(_CELLS // len(kinds), 1)
    return np.concatenate([draw(min(step, samples - done)) @ kinds for done in range(0, samples, step)])
