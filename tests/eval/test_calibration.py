import random

import pytest
from pytest import approx

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import Alternative, CodedLine, Line
from icdseq.eval import calibration
from icdseq.eval.calibration import acceptance, calibration_error, reliability, share_accepted_at


def answer(codes, *others, confidence=0.5):
    alternatives = [Alternative(tuple(other.split()), 0.1) for other in others]
    return CodedLine("text", tuple(codes.split()), (), (), confidence, alternatives)


def test_bins_and_their_error():
    confidences, right = [1.0, 0.9, 0.95, 0.95, 0.3, 0.0], [1, 1, 1, 0, 1, 0]
    assert reliability(confidences, right) == [
        (0, 0.1, 1, 0, 0),
        (0.3, 0.4, 1, 0.3, 1),
        approx((0.9, 1, 4, 0.95, 0.75)),
    ]
    assert calibration_error(confidences, right) == approx((0.7 + 4 * 0.2) / 6)
    assert calibration_error(confidences, right, bins=1) == approx(0.1 / 6)


def test_a_true_confidence_has_almost_no_error():
    rng = random.Random(0)
    confidences = [rng.random() for _ in range(50_000)]
    right = [rng.random() < confidence for confidence in confidences]
    assert calibration_error(confidences, right) < 0.01
    # The mean of x - x² is a sixth.
    assert calibration_error([confidence**2 for confidence in confidences], right) == approx(1 / 6, abs=0.01)


def test_equal_confidences_are_accepted_together():
    confidences, right = [0.8, 0.9, 0.8, 0.8, 0.2], [1, 1, 1, 0, 0]
    assert [column.tolist() for column in acceptance(confidences, right)] == [
        [0.9, 0.8, 0.2],
        [0.2, 0.8, 1],
        [1, 0.75, 0.6],
    ]
    assert [share_accepted_at(confidences, right, wanted) for wanted in (0.95, 0.75, 0.5)] == [0.2, 0.8, 1]


def test_an_early_mistake_does_not_end_the_search():
    confidences, right = [1 - index / 100 for index in range(21)], [0] + [1] * 19 + [0]
    assert share_accepted_at(confidences, right, 0.95) == 20 / 21
    assert share_accepted_at(confidences, right, 0.96) == 0


@pytest.mark.parametrize("seed", range(20))
def test_the_share_against_every_threshold(seed):
    rng = random.Random(seed)
    confidences = [rng.randrange(11) / 10 for _ in range(rng.randint(1, 40))]
    right = [rng.random() < confidence for confidence in confidences]
    choices = [[hit for each, hit in zip(confidences, right, strict=True) if each >= least] for least in confidences]
    best = max((len(hits) for hits in choices if sum(hits) / len(hits) >= 0.8), default=0)
    assert share_accepted_at(confidences, right, 0.8) == best / len(right)


def test_ranks():
    reference = [Line("text", codes) for codes in [("I10", "R99"), ("I10",), ("I10",), ("I10",), None]]
    coded = [
        answer("R99 I10 I10")._replace(alternatives=None),  # A right answer's alternatives are never computed.
        answer("R99", "I10"),
        answer("R99 J189", "J189 R99", "", "I10 R99", "I10"),  # Another order is not another coding.
        answer("R99", "J189"),
        answer("R99"),
    ]
    ranks = calibration.ranks(reference, coded)
    assert ranks == [1, 2, 4, None]
    assert [calibration.recall_at(ranks, k) for k in (1, 2, 3, 5)] == [0.25, 0.5, 0.5, 0.75]
    assert calibration.mean_reciprocal_rank(ranks) == (1 + 1 / 2 + 1 / 4) / 4
    assert calibration.outcomes(reference, coded) == ([0.5] * 4, [True, False, False, False])


def test_lines_whose_codes_stand_elsewhere_are_not_judged():
    reference = [
        Line("IDM", ("I219",), "1", 1),
        Line("HTA", (), "1", 5),
        Line("", ("I10",), "1", 6),
        Line("voir ci-dessus", (), "2", 1),
        Line(" ", (), "2", 2),
        Line("", ("I10",)),
        Line("rien", ()),
    ]
    assert calibration.judgeable(reference) == [0, 3, 6]


def test_empty_input():
    assert (calibration_error([], []), share_accepted_at([], [], 0.95), reliability([], [])) == (0, 0, [])
    assert (calibration.recall_at([], 1), calibration.mean_reciprocal_rank([])) == (0, 0)


@pytest.mark.parametrize("arguments", [([0.5], []), ([1.5], [1]), ([-0.1], [1]), ([float("nan")], [1]), ([1], [1], 0)])
def test_bad_input_is_refused(arguments):
    with pytest.raises(IcdseqError):
        calibration_error(*arguments)
