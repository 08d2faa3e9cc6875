"""Whether a confidence is true, how many lines it lets one accept, and how near the top the right coding stands."""

from collections.abc import Sequence
from itertools import compress
from math import fsum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import CodedLine, Line, Selection
from icdseq.eval.counting import ratio
from icdseq.eval.pairing import check_lengths


class Bin(NamedTuple):
    """The lines with low <= confidence < high; the last bin also takes 1."""

    low: float
    high: float
    lines: int
    confidence: float
    accuracy: float


class Acceptance(NamedTuple):
    """Accepting every line whose confidence is at least threshold[i] accepts share[i] of them, at accuracy[i]."""

    threshold: NDArray[np.float64]
    share: NDArray[np.float64]
    accuracy: NDArray[np.float64]

    def widest(self, accuracy: float) -> int | None:
        """The point that accepts the most lines at the accuracy, if any reaches it."""
        enough = np.flatnonzero(self.accuracy >= accuracy)
        return int(enough[-1]) if len(enough) else None


class Trust(NamedTuple):
    """For each line or certificate: its confidence, whether it was right, and whether it was accepted."""

    confidences: Sequence[float]
    right: Sequence[bool]
    accepted: Sequence[bool]

    @property
    def accepted_share(self) -> float:
        return ratio(sum(self.accepted), len(self.accepted))

    @property
    def accepted_accuracy(self) -> float:
        return ratio(sum(compress(self.right, self.accepted)), sum(self.accepted))

    @property
    def calibration_error(self) -> float:
        return calibration_error(self.confidences, self.right)

    def as_json(self) -> dict[str, float]:
        return {
            "accepted": self.accepted_share,
            "accepted_accuracy": self.accepted_accuracy,
            "calibration_error": self.calibration_error,
        }

    @property
    def summary(self) -> str:
        accepted = f"Accepted: {self.accepted_share:.1%}, of which right: {self.accepted_accuracy:.1%}."
        return f"{accepted} Calibration error: {self.calibration_error:.3f}."


def line_trust(reference: Sequence[Line], coded: Sequence[CodedLine]) -> Trust:
    return Trust(*outcomes(reference, coded), [not answer.doubts for _, answer in judged(reference, coded)])


def cause_trust(official: Sequence[str], selections: Sequence[Selection]) -> Trust:
    right = [cause == selection.cause for cause, selection in zip(official, selections, strict=True)]
    return Trust([each.confidence for each in selections], right, [not each.doubts for each in selections])


def judgeable(reference: Sequence[Line]) -> list[int]:
    """The positions of the lines whose answer can be called right or wrong: those that are coded and have text.

    Raw files may put a line's codes on another line that has no text. In such a certificate, text with no codes
    does not mean "no diagnosis", so it is left out too.
    """
    askew = {(line.lang, line.certificate) for line in reference if line.codes and not line.text.strip()}
    return [
        index
        for index, line in enumerate(reference)
        if line.text.strip()
        and line.codes is not None
        and (line.codes or not line.certificate or (line.lang, line.certificate) not in askew)
    ]


def judged(reference: Sequence[Line], coded: Sequence[CodedLine]) -> list[tuple[Line, CodedLine]]:
    """Each judgeable line with its answer."""
    check_lengths(reference, coded)
    return [(reference[index], coded[index]) for index in judgeable(reference)]


def outcomes(reference: Sequence[Line], coded: Sequence[CodedLine]) -> tuple[list[float], list[bool]]:
    """The confidence of each judgeable line, and whether its set of codes is the reference's."""
    pairs = judged(reference, coded)
    right = [set(answer.codes) == set(line.codes or ()) for line, answer in pairs]
    return [answer.confidence for _, answer in pairs], right


def reliability(confidences: ArrayLike, right: ArrayLike, bins: int = 10) -> list[Bin]:
    """Bins of equal width, without the empty ones."""
    if bins < 1:
        raise IcdseqError("the number of bins must be at least 1")
    confidence, hit = _arrays(confidences, right)
    place = np.searchsorted(np.arange(1, bins) / bins, confidence, side="right")
    lines, claimed, reached = (np.bincount(place, weights, bins).tolist() for weights in (None, confidence, hit))
    return [
        Bin(index / bins, (index + 1) / bins, int(count), claimed[index] / count, reached[index] / count)
        for index, count in enumerate(lines)
        if count
    ]


def calibration_error(confidences: ArrayLike, right: ArrayLike, bins: int = 10) -> float:
    """The gap between mean confidence and accuracy in each bin, averaged over lines."""
    found = reliability(confidences, right, bins)
    gaps = fsum(each.lines * abs(each.confidence - each.accuracy) for each in found)
    return ratio(gaps, sum(each.lines for each in found))


def acceptance(confidences: ArrayLike, right: ArrayLike) -> Acceptance:
    """One point for each distinct confidence, highest first, because no threshold can part equal confidences."""
    confidence, hit = _arrays(confidences, right)
    negated, place, lines = np.unique(-confidence, return_inverse=True, return_counts=True)
    accepted = np.cumsum(lines)
    return Acceptance(-negated, accepted / max(len(hit), 1), np.cumsum(np.bincount(place, hit)) / accepted)


def share_accepted_at(confidences: ArrayLike, right: ArrayLike, accuracy: float) -> float:
    """The largest share of lines that one threshold accepts at the accuracy, or zero if none reaches it."""
    curve = acceptance(confidences, right)
    point = curve.widest(accuracy)
    return 0.0 if point is None else float(curve.share[point])


def ranks(reference: Sequence[Line], coded: Sequence[CodedLine]) -> list[int | None]:
    """For each judgeable line, where the right coding stands among the answer (1) and its alternatives, if at all."""
    return [_rank(line, answer) for line, answer in judged(reference, coded)]


def recall_at(ranks: Sequence[int | None], k: int) -> float:
    """The share of lines whose right coding is among the first k."""
    return ratio(sum(rank is not None and rank <= k for rank in ranks), len(ranks))


def mean_reciprocal_rank(ranks: Sequence[int | None]) -> float:
    return ratio(fsum(1 / rank for rank in ranks if rank), len(ranks))


def _rank(line: Line, answer: CodedLine) -> int | None:
    wanted, first = frozenset(line.codes or ()), frozenset(answer.codes)
    if wanted == first:
        return 1  # Alternatives are computed on first use, so they are not touched without need.
    codings = list(dict.fromkeys([first, *(frozenset(other.codes) for other in answer.alternatives)]))
    return codings.index(wanted) + 1 if wanted in codings else None


def _arrays(confidences: ArrayLike, right: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    confidence, hit = np.asarray(confidences, np.float64), np.asarray(right, np.bool_)
    if confidence.ndim != 1 or confidence.shape != hit.shape:
        raise IcdseqError("give one confidence and one outcome for each line")
    if not np.all((confidence >= 0) & (confidence <= 1)):
        raise IcdseqError("a confidence must be a number from 0 to 1")
    return confidence, hit
