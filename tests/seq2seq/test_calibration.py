import numpy as np
import pytest

from icdseq.seq2seq.inference.review import budget_threshold
from icdseq.seq2seq.model.calibration import Calibration, fit, predict, sigmoid
from icdseq.seq2seq.training.tuning import accuracy_curve


def test_fitting_corrects_an_overconfident_model():
    rng = np.random.default_rng(0)
    claimed, doubt = rng.normal(2, 4, 20_000), rng.random(20_000)
    true = sigmoid(claimed / 2 - 2 * doubt)
    predictors = [claimed, np.ones(20_000), doubt]
    assert np.abs(predict(predictors, ()) - true).mean() > 0.15
    assert np.abs(predict(predictors, fit(predictors, rng.random(20_000) < true)) - true).mean() < 0.01


def test_the_threshold_is_the_lowest_that_reaches_the_accuracy():
    confidence = np.repeat([0.99, 0.8, 0.6, 0.3], 100)
    right = np.concatenate([np.arange(100) < count for count in (100, 93, 60, 100)])
    calibration = Calibration(curve=accuracy_curve(confidence, right))
    assert [calibration.threshold(accuracy) for accuracy in (0.999, 0.98, 0.95, 0.5)] == [None, 0.99, 0.8, 0.6]


def test_a_few_right_lines_prove_nothing():
    assert Calibration(curve=accuracy_curve(np.full(5, 0.99), np.ones(5, bool))).threshold(0.95) is None


@pytest.mark.parametrize(("budget", "referred"), [(0, 1), (0.2, 1), (0.4, 2), (0.6, 2), (0.8, 4), (1, 5)])
def test_a_budget_is_never_overspent_on_ties(budget, referred):
    confidences, anyway = np.array([0.9, 0.2, 0.5, 0.5, 0.7]), np.array([True, False, False, False, False])
    assert (anyway | (confidences < budget_threshold(confidences, anyway, budget))).sum() == referred


def test_very_sure_tuning_lines_do_not_set_the_threshold_above_their_accuracy():
    curve = accuracy_curve(np.full(99, 0.9999), np.ones(99, bool))
    assert Calibration(curve=curve).threshold(0.95) == pytest.approx(0.99)


def test_a_tolerance_multiplies_the_risk_that_a_line_may_have():
    thresholds = [Calibration(tolerance=2).threshold(accuracy) for accuracy in (0.99, 0.95, 0.6)]
    assert thresholds == pytest.approx([0.98, 0.9, 0.5]) and Calibration().threshold(0.95) == 0.95
