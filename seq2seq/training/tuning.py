"""Try models on held-out lines: their score, and the calibration that makes their confidence true."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array
from icdseq.corpora.records import Line
from icdseq.eval.calibration import acceptance
from icdseq.eval.counting import Counts
from icdseq.preprocessing.plan import Allows
from icdseq.seq2seq.inference.ensemble import Ensemble, Prediction
from icdseq.seq2seq.inference.implied import completed
from icdseq.seq2seq.model.calibration import Calibration, fit
from icdseq.seq2seq.model.line_model import Model

_RELIABLE_CODES = 200
_CURVE_POINTS = 200


class _Trial(NamedTuple):
    prediction: Prediction
    right_codes: Array
    """For each candidate."""
    right_lines: Array
    counts: Counts
    answers: list[tuple[str, ...]]


def are_enough(lines: Sequence[Line]) -> bool:
    """Fewer tuning codes are too noisy to stop by, to withhold codes by, or to replace a calibration."""
    return sum(len(line.codes or ()) for line in lines) >= _RELIABLE_CODES


def tuning_f1(model: Model, lines: Sequence[Line]) -> float:
    return _try(Ensemble([model]), lines).counts.f1


def calibrate(model: Model, lines: Sequence[Line], are_real: bool, allows: Allows | None = None) -> Calibration:
    """A new model's own calibration, which also chooses its codes."""
    if allows:
        answers = _try(Ensemble([model]), lines).answers
        lines = [
            line._replace(codes=own) if allows(line, own) else line for line, own in zip(lines, answers, strict=True)
        ]
    abstains = are_real and are_enough(lines)
    return _fit(lambda calibration: Ensemble([replace(model, calibration=calibration)]), lines, are_real, abstains)


def tune(ensemble: Ensemble, lines: Sequence[Line]) -> Ensemble:
    """The ensemble with its confidence and threshold fitted afresh, and its codes as they were."""
    tuned = _fit(lambda calibration: Ensemble(ensemble.models, tuned=calibration), lines, True, False)
    return replace(ensemble, tuned=tuned)


def accuracy_curve(confidence: Array, right: Array) -> tuple[tuple[float, float], ...]:
    """Thresholds from high to low, each with the accuracy of the lines that it accepts.

    One error more than was seen is counted, so that a handful of right lines proves little.
    """
    likely = confidence >= 0.5  # A line that is probably wrong is not accepted, whatever the average.
    curve = acceptance(confidence[likely], right[likely])
    accepted = curve.share * likely.sum()
    points = np.unique(np.searchsorted(curve.share, np.linspace(0, 1, _CURVE_POINTS if likely.any() else 0)))
    accuracy = curve.accuracy * accepted / (accepted + 1)
    found = list(zip(curve.threshold[points].tolist(), accuracy[points].tolist(), strict=True))
    if found and found[-1][0] > found[-1][1]:  # Where all were very sure, a line need not be as sure as they were.
        found.append((found[-1][1], found[-1][1]))
    return tuple(found)


def _fit(
    using: Callable[[Calibration], Ensemble], lines: Sequence[Line], are_real: bool, abstains: bool
) -> Calibration:
    """Each stage is fitted on what the stages before it decide."""
    trial = _try(using(Calibration()), lines)
    calibration = Calibration(fit(trial.prediction.codes.predictors, trial.right_codes), abstains=abstains)
    trial = _try(using(calibration), lines)
    calibration = replace(calibration, line_weights=fit(trial.prediction.lines.predictors, trial.right_lines))
    if not are_real:
        return calibration
    trial = _try(using(calibration), lines)
    scores = trial.prediction.lines
    eligible = scores.has_codes & ~scores.is_foreign
    return replace(calibration, curve=accuracy_curve(scores.confidence[eligible], trial.right_lines[eligible]))


def _try(ensemble: Ensemble, lines: Sequence[Line]) -> _Trial:
    prediction = ensemble.predict(lines)
    found, emitted, *_ = prediction.codes
    pairs = [(line, ensemble.codes[code]) for line, code in zip(found.line.tolist(), found.code.tolist(), strict=True)]
    given: list[list[str]] = [[] for _ in lines]
    for line, code in compress(pairs, emitted.tolist()):
        given[line].append(code)
    answers = [tuple(completed(tuple(codes), ensemble.implied)) for codes in given]
    wanted = [set(line.codes or ()) for line in lines]
    right_lines = np.array([set(answer) == codes for answer, codes in zip(answers, wanted, strict=True)], bool)
    right = np.array([code in wanted[line] for line, code in pairs], bool)
    right |= emitted & right_lines[found.line]  # such as an intent that became part of another code
    hits = sum(len(codes.intersection(answer)) for answer, codes in zip(answers, wanted, strict=True))
    return _Trial(prediction, right, right_lines, Counts(hits, sum(map(len, wanted)), sum(map(len, answers))), answers)
