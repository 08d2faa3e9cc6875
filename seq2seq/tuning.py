"""Try models on held-out lines: their score, and the calibration that makes their confidence true."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icdseq.corpora.records import Line
from icdseq.preprocessing.tokens import Array
from icdseq.seq2seq.calibration import Calibration, accuracy_curve, fit
from icdseq.seq2seq.decision import Decision, Panel
from icdseq.seq2seq.model import Model

_RELIABLE_CODES = 200


def are_enough(lines: Sequence[Line]) -> bool:
    """Fewer tuning codes are too noisy to stop by or to withhold codes by."""
    return sum(len(line.codes or ()) for line in lines) >= _RELIABLE_CODES


def tuning_f1(model: Model, lines: Sequence[Line]) -> float:
    decision, right, _ = _mark([model], model.calibration, lines)
    wanted = sum(len(set(line.codes or ())) for line in lines)
    return float(2 * (right & decision.kept).sum() / max(decision.kept.sum() + wanted, 1))


def calibrate(models: Sequence[Model], lines: Sequence[Line], are_real: bool = True) -> Calibration:
    """One calibration for the models together. Each stage is fitted on what the stages before it decide."""
    decision, right, _ = _mark(models, Calibration(), lines)
    calibration = Calibration(fit(decision.code_signs, right), abstains=are_real and are_enough(lines))
    decision, _, exact = _mark(models, calibration, lines)
    calibration = replace(calibration, line_weights=fit(decision.line_signs, exact))
    if not are_real:
        return calibration
    decision, _, exact = _mark(models, calibration, lines)
    eligible = decision.has_codes & ~decision.is_foreign
    return replace(calibration, curve=accuracy_curve(decision.line_confidence[eligible], exact[eligible]))


def with_calibration(models: Sequence[Model], calibration: Calibration) -> list[Model]:
    return [replace(model, calibration=calibration) for model in models]


def _mark(models: Sequence[Model], calibration: Calibration, lines: Sequence[Line]) -> tuple[Decision, Array, Array]:
    """The decision, which of its candidates are right, and which lines it has exactly right."""
    panel = Panel(with_calibration(models, calibration))
    decision = panel.decide(lines)
    found, kept = decision.candidates, decision.kept
    pairs = zip(found.line.tolist(), found.code.tolist(), strict=True)
    right = np.array([panel.codes[code] in (lines[line].codes or ()) for line, code in pairs], bool)
    wanted = np.array([len(set(line.codes or ())) for line in lines])
    hit, emitted = (np.bincount(found.line[rows], minlength=len(lines)) for rows in (kept & right, kept))
    return decision, right, (hit == wanted) & (emitted == wanted)
