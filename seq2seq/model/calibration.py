"""Logistic regression from predictors to calibrated probabilities, and the threshold for an accuracy."""

from dataclasses import dataclass

import numpy as np

from icdseq.corpora.arrays import Array

_PRIOR_STRENGTH = 3.0


def sigmoid(logits: Array) -> Array:
    probability: Array = 1 / (1 + np.exp(-np.clip(logits, -30, 30).astype(np.float64)))
    return probability


def logit(probability: Array) -> Array:
    probability = np.clip(probability, 1e-4, 1 - 1e-4)
    logits: Array = np.log(probability / (1 - probability))
    return logits


def predict(predictors: list[Array], weights: tuple[float, ...]) -> Array:
    """The first predictor is a logit, which the weighted predictors correct; with no weights it stands as it is."""
    logits = predictors[0].copy()
    # An older model has no weights for the last predictors. A matrix product's rounding would vary by batch.
    for predictor, weight in zip(predictors, weights, strict=False):
        logits += weight * predictor
    return sigmoid(logits)


def fit(predictors: list[Array], right: Array) -> tuple[float, ...]:
    """Logistic regression by damped Newton steps, drawn towards no correction so that a few lines do no harm."""
    inputs = np.column_stack(predictors)
    weights = np.zeros(len(predictors))
    for _ in range(40):
        probability = sigmoid(predictors[0] + inputs @ weights)
        gradient = inputs.T @ (probability - right) + _PRIOR_STRENGTH * weights
        curvature = (inputs.T * (probability * (1 - probability))) @ inputs + _PRIOR_STRENGTH * np.eye(len(predictors))
        step = np.linalg.solve(curvature, gradient)
        weights -= step / max(1.0, np.abs(inputs @ step).max(initial=0) / 3)
    return tuple(weights.tolist())


@dataclass(frozen=True)
class Calibration:
    code_weights: tuple[float, ...] = ()
    line_weights: tuple[float, ...] = ()
    abstains: bool = False
    """Whether enough real lines vouch for the confidence to withhold a code that is most probably wrong."""
    curve: tuple[tuple[float, float], ...] | None = None
    """Thresholds from high to low, each with the accuracy of the real tuning lines at or above it.

    None for a model that had no real lines to be tuned on.
    """
    tolerance: float = 1.0
    """Without a curve: how many times the error rate that is asked for an accepted line's own risk may be."""

    def threshold(self, accuracy: float) -> float | None:
        """The least confidence to accept for that accuracy among accepted lines; None if it cannot be reached."""
        if self.curve is None:
            # Other lines say nothing of the average on an office's, so each must be sure by itself.
            return max(accuracy - (self.tolerance - 1) * (1 - accuracy), min(accuracy, 0.5))
        return min((threshold for threshold, reached in self.curve if reached >= accuracy), default=None)
