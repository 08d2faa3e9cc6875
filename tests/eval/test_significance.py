import json
import random
from itertools import product

import pytest
from pytest import approx

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import Line
from icdseq.eval import significance
from icdseq.eval.metrics import score
from icdseq.eval.pairing import pair
from icdseq.eval.significance import compare, intervals, language_intervals


def outcome(rights, lines=1, langs=("fr",)):
    """A run in which every line of a certificate is right, or every line wrong."""
    places = [(key, number) for key in range(len(rights)) for number in range(1, lines + 1)]
    reference = [Line("", ("I10",), str(key), number, langs[key % len(langs)]) for key, number in places]
    return pair(
        reference, [line if rights[int(line.certificate)] else line._replace(codes=("R99",)) for line in reference]
    )


def test_the_interval_of_a_proportion():
    # 0.8 ± 1.96 × sqrt(0.8 × 0.2 / 400)
    assert intervals(outcome([1] * 320 + [0] * 80)).f1 == approx((0.8, 0.7608, 0.8392), abs=0.004)


def test_copies_of_a_line_in_its_certificate_do_not_narrow_the_interval():
    rights = [1] * 70 + [0] * 30
    assert intervals(outcome(rights, lines=5)) == intervals(outcome(rights))


def test_each_language_is_resampled_alone():
    found = language_intervals(outcome([1, 1, 1, 0] * 50, langs=("it", "fr")))
    assert list(found) == ["fr", "it"]
    assert found["it"].f1 == (1, 1, 1)
    assert found["fr"] == intervals(outcome([1, 0] * 50))


def test_the_seed_alone_decides_the_draws(monkeypatch):
    pairing = outcome([1] * 700 + [0] * 300)
    first = intervals(pairing, samples=50)
    assert first == intervals(outcome([0] * 300 + [1] * 700), samples=50)
    assert first != intervals(pairing, samples=50, seed=1)
    monkeypatch.setattr(significance, "_CELLS", 14)
    assert first == intervals(pairing, samples=50)


def test_the_paired_test_is_the_sign_test_when_certificates_are_right_or_wrong():
    # Seven wins to one: 2 × (1 + 8) / 2^8. The 92 ties say nothing.
    a, b = outcome([1] * 7 + [0] + [1, 0] * 46), outcome([0] * 7 + [1] + [1, 0] * 46)
    found = compare(a, b, "line")
    assert (found.f1_a, found.f1_b, found.difference) == approx((0.53, 0.47, 0.06))
    assert found.p_value == approx(18 / 256, abs=0.01)
    assert (found.low, found.high) == approx((0.01, 0.12), abs=0.011)
    assert found.summary.endswith("could be chance.")
    assert json.loads(json.dumps(found.as_json()))["certificates"] == 100


def test_a_clear_gain_and_none():
    better, worse = outcome([1] * 40), outcome([1, 0] * 20)
    assert compare(worse, better).high < 0
    assert compare(worse, better).summary.endswith("p = 0.0001: unlikely to be chance.")
    same = compare(worse, worse)
    assert (same.difference, same.low, same.high, same.p_value) == (0, 0, 0, 1)


def test_empty_input():
    empty = pair([], [])
    assert intervals(empty).f1 == (0, 0, 0)
    assert language_intervals(empty) == {}
    assert compare(empty, empty).p_value == 1


def test_other_references_and_no_samples_are_refused():
    with pytest.raises(IcdseqError, match="same reference"):
        compare(outcome([1] * 3), outcome([1] * 4))
    with pytest.raises(IcdseqError, match="at least 1"):
        intervals(outcome([1]), samples=0)


@pytest.mark.parametrize("unit", ["line", "certificate"])
@pytest.mark.parametrize("seed", range(4))
def test_the_p_value_against_every_swap(unit, seed):
    rng = random.Random(seed)

    def certificate(key, absent):
        lines = [Line("", tuple(rng.sample(["I10", "R99", "J189"], rng.randint(1, 2))), key, n) for n in (1, 2)]
        return [] if rng.random() < absent else lines

    # Each run lacks some certificates, and may have one that the reference lacks.
    reference = [line for key in "abcd" for line in certificate(key, 0)]
    answers = [(certificate(key, 0.2), certificate(key, 0.2)) for key in "abcde"]

    def pairings(swaps):
        runs = (
            [line for both, swap in zip(answers, swaps, strict=True) for line in both[side ^ swap]] for side in (0, 1)
        )
        return [pair(reference, run) for run in runs]

    gaps = [score(a, unit).f1 - score(b, unit).f1 for a, b in map(pairings, product((0, 1), repeat=5))]
    found = compare(*pairings([0] * 5), unit)
    assert found.difference == approx(gaps[0])
    assert found.p_value == approx(sum(abs(gap) >= abs(gaps[0]) - 1e-9 for gap in gaps) / len(gaps), abs=0.02)
