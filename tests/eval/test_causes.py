import random
from collections import Counter

import pytest

from icdseq import Certificate, Line, Selection
from icdseq.corpora.records import AlternativeCause
from icdseq.eval.causes import audit_causes, cause_scores


def test_a_missing_cause_is_wrong_at_every_level():
    scores = cause_scores([("I219", "I219"), ("I219", "I214"), ("I219", "I64"), ("C61", "")])
    assert scores.accuracy == {"code": 0.25, "category": 0.5, "block": 0.5, "chapter": 0.75}
    assert (scores.missing, scores.count_error) == (1, 0.75)
    assert cause_scores([]).accuracy["code"] == 0


@pytest.mark.parametrize("seed", range(5))
def test_the_count_error_is_what_no_shuffling_of_the_run_could_mend(seed):
    rng = random.Random(seed)
    official, run = (rng.choices(["I219", "C61", "J189", "X95"], k=50) for _ in range(2))
    scores = cause_scores(list(zip(official, run, strict=True)))
    assert scores.count_error == pytest.approx(1 - (Counter(official) & Counter(run)).total() / 50)
    assert scores.count_error <= 1 - scores.accuracy["code"]


def test_the_audit_ranks_the_impossible_then_the_surely_disputed():
    def case(key, official, cause, confidence, *alternatives):
        found = Selection(cause, confidence, "why", tuple(AlternativeCause(*each) for each in alternatives))
        return Certificate([Line("", (cause,), number=1)], key, sex=2, underlying=official), found

    cases = [
        case("close", "I251", "I219", 0.6, ("I251", 0.4)),
        case("agreed", "I219", "I219", 0.9),
        case("sure", "I10", "C349", 0.99),
        case("impossible", "C61", "C61", 0.99),
    ]
    suspects = audit_causes(*zip(*cases, strict=True))
    assert [(each.certificate, each.suspicion) for each in suspects] == [
        ("impossible", 1),
        ("sure", 0.99),
        ("close", 0.36),
    ]
