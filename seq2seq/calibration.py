"""From signs of doubt to true probabilities, and from a wanted accuracy to a threshold."""

from dataclasses import dataclass

import numpy as np

from icdseq.preprocessing.tokens import Array

_PRIOR_STRENGTH = 3.0
_CURVE_POINTS = 200


def sigmoid(logits: Array) -> Array:
    probability: Array = 1 / (1 + np.exp(-np.clip(logits, -30, 30).astype(np.float64)))
    return probability


def logit(probability: Array) -> Array:
    probability = np.clip(probability, 1e-4, 1 - 1e-4)
    logits: Array = np.log(probability / (1 - probability))
    return logits


def predict(signs: list[Array], weights: tuple[float, ...]) -> Array:
    """The first sign is a logit, which the weighted signs correct; with no weights it stands as it is."""
    logits = signs[0].copy()
    for sign, weight in zip(signs, weights, strict=bool(weights)):  # no matrix product: its rounding varies by batch
        logits += weight * sign
    return sigmoid(logits)


def fit(signs: list[Array], right: Array) -> tuple[float, ...]:
    """Logistic regression by damped Newton steps, drawn towards no correction so that a few lines do no harm."""
    inputs = np.column_stack(signs)
    weights = np.zeros(len(signs))
    for _ in range(40):
        probability = sigmoid(signs[0] + inputs @ weights)
        gradient = inputs.T @ (probability - right) + _PRIOR_STRENGTH * weights
        curvature = (inputs.T * (probability * (1 - probability))) @ inputs + _PRIOR_STRENGTH * np.eye(len(signs))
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

    def threshold(self, accuracy: float) -> float | None:
        """The least confidence to accept for that accuracy among accepted lines; None if it cannot be reached."""
        if self.curve is None:
            return accuracy  # Invented lines say nothing of the average on real ones, so each must be that sure itself.
        return min((threshold for threshold, reached in self.curve if reached >= accuracy), default=None)


def accuracy_curve(confidence: Array, right: Array) -> tuple[tuple[float, float], ...]:
    """One error more than was seen is counted, so that a handful of right lines proves little."""
    likely = confidence[confidence >= 0.5]  # A line that is probably wrong is not accepted, whatever the average.
    thresholds = np.quantile(likely, np.linspace(0, 1, _CURVE_POINTS), method="lower") if len(likely) else likely
    return tuple(
        (threshold, float(right[confidence >= threshold].sum() / ((confidence >= threshold).sum() + 1)))
        for threshold in np.unique(thresholds)[::-1].tolist()
    )
