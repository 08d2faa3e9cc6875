import pickle
import re
import subprocess
import sys

import numpy as np
import pytest

from icdseq import Certificate, IcdseqError, Line, Manner, Pregnancy, Selector
from icdseq.corpora import icd
from icdseq.corpora.plausibility import objection
from icdseq.mortality.practice import Practice, in_2019, is_valid_underlying
from icdseq.mortality.selection import select
from icdseq.seq2seq.model import folder
from icdseq.seq2seq.underlying import model
from icdseq.seq2seq.underlying.inference import conditions_of
from icdseq.seq2seq.underlying.ranking import _by_cause
from tests.underlying.certificates import certificate, random_certificates

COMMON = [
    "I219",
    "I251",
    "I10",
    "I509",
    "J189",
    "J449",
    "A419",
    "C349",
    "C787",
    "E149",
    "N189",
    "F03",
    "I64",
    "R092",
    "S720",
    "W19",
    "C61",
    "P369",
    "F102",
    "K746",
    "I489",
]


@pytest.fixture(scope="module")
def selector():
    return Selector.load(threads=1)


@pytest.fixture(scope="module")
def hard():
    return [*random_certificates(600, COMMON), *random_certificates(600, sorted(icd.terminal_codes()))]


@pytest.mark.parametrize(
    ("written", "who", "us"),
    [
        ("R570 / I219 / I251 // E785", "I219", "I219"),
        ("J969 / C787 / C189", "C189", "C189"),
        ("I509 / I10", "I110", "I110"),
        ("K729 / K746 / F102", "K703", "K703"),
        ("J80 / J189 / U071 // E119 I10", "U071", "U071"),
        ("J960 / U072", "U072", "U071"),
        ("I639 / I489", "I489", "I48"),
        ("R64 / C809", "C809", "C80"),
        ("R572", "A419", "A419"),
        ("J960 / G122", "G122", "G122"),
        ("J189 / E752", "E752", "E752"),
    ],
)
def test_the_cause_follows_the_practice(selector, written, who, us):
    given = certificate(written, sex=2, age=70)
    assert [selector.select([given], practice)[0].cause for practice in ("who", "us")] == [who, us]


def test_a_created_code_is_of_the_2019_edition():
    assert set(model.load(folder.BUNDLED).created) <= icd.terminal_codes()


def test_a_plain_certificate_is_accepted_with_its_steps(selector):
    (found,) = selector.select([certificate("R570 / I219 / I251", sex=1, age=70)])
    assert (found.cause, found.review) == ("I219", "")
    assert found.reason == "I219: I251 on Ic can cause all above it (SP3); I251 with I219 gives I219 (M1)"


def test_an_external_cause_comes_with_its_main_injury(selector):
    (found,) = selector.select([certificate("S069 / S019 / X95", sex=1, age=30, manner=Manner.HOMICIDE)])
    assert (found.cause, found.main_injury) == ("X95", "S069")


@pytest.mark.parametrize(
    ("written", "manner", "fits"),
    [
        ("T401 / X42", "suicide", False),
        ("T71 / X70", "accident", False),
        ("I219", "homicide", False),
        ("T71 / X70", "suicide", True),
    ],
)
def test_a_cause_at_odds_with_the_manner_goes_to_review(selector, written, manner, fits):
    (found,) = selector.select([certificate(written, manner=Manner(manner))])
    assert ("at odds with the manner" not in found.review) == fits


@pytest.mark.parametrize(("written", "cause"), [("I109", "I10"), ("C619", "C61"), ("I4891", "I489"), ("W199", "W199")])
def test_a_national_code_is_published_as_whos(selector, written, cause):
    assert selector.select([certificate(written)])[0].cause == cause


def test_sex_and_age_may_be_on_the_lines_or_unknown_but_not_words(selector):
    on_line = Certificate([Line("", ("C61",), sex=2, age=70)])
    assert [each.review for each in selector.select([on_line, certificate("C61", sex=9, age=float("nan"))])] == [
        "C61 is impossible for the sex",
        "",
    ]
    for facts in {"sex": "F"}, {"manner": "Suicide"}, {"pregnancy": True}:
        with pytest.raises(IcdseqError, match="sex is 1 or 2"):
            selector.select([certificate("C61", **facts)])


def test_pregnancy_makes_a_death_maternal(selector):
    woman = certificate("I269 / I802", sex=2, age=30)
    plain, pregnant = selector.select([woman, woman._replace(pregnancy=Pregnancy.YES)])
    assert (plain.cause, pregnant.cause[0]) == ("I802", "O")


def test_the_reason_names_both_answers_when_the_network_overrules(selector, hard):
    overruled = 0
    for given, found in zip(hard, selector.select(hard), strict=True):
        steps = select(conditions_of(given), Practice.WHO)
        assert found.reason.startswith(found.cause) and found.reason.endswith(steps.reason())
        assert ("overrules" in found.reason) == (in_2019(found.cause) != in_2019(steps.cause))
        overruled += found.cause != steps.cause
    assert 0 < overruled < len(hard) / 3


@pytest.mark.parametrize("practice", Practice)
def test_only_a_sure_valid_and_possible_cause_is_accepted(hard, practice):
    found = Selector.load(accuracy=0.6).select(hard, practice)
    expected = [
        each.confidence >= 0.6
        and is_valid_underlying(each.cause, practice)
        and not objection(each.cause, one.sex, one.age)
        for one, each in zip(hard, found, strict=True)
    ]
    assert [not each.review for each in found] == expected
    assert {"low confidence", "C61 is impossible for the sex"} <= {each.review for each in found}


def test_alternatives_differ_and_share_the_doubt(selector, hard):
    found = selector.select(hard)
    assert sum(bool(each.alternatives) for each in found) > len(found) / 2
    for each in found:
        causes, confidences = zip((each.cause, each.confidence), *each.alternatives, strict=True)
        assert len(set(causes)) == len(causes) and sum(confidences) <= 1.001
        assert list(confidences) == sorted(confidences, reverse=True)


def test_an_answer_does_not_depend_on_its_batch_or_threads(selector, hard, monkeypatch):
    monkeypatch.setattr("icdseq.seq2seq.underlying.inference._CHUNK", 250)
    together = Selector.load(threads=3).select(hard)
    assert together == selector.select(hard[::-1])[::-1]
    assert together[::6] == [selector.select([each])[0] for each in hard[::6]]


@pytest.mark.parametrize(
    ("written", "cause", "review"),
    [
        ("", "", "the certificate has no code"),
        ("// C349", "C349", ""),
        ("I219 / A29", "I219", "A29 is not an ICD-10 code.*"),
        ("C34", "C349", ""),
        (" ".join(["I219"] * 100), "I219", "more than 20 codes.*"),
        (" ".join(["I219"] * 100_000), "", "more than 200 codes"),
    ],
    ids=lambda value: value[:20],
)
def test_every_certificate_gets_an_answer_or_a_reason(selector, written, cause, review):
    first, found = selector.select([certificate("C509"), certificate(written)])
    assert (first.cause, found.cause) == ("C509", cause) and re.fullmatch(review, found.review)
    assert selector.select([certificate(written)]) == [found]


def test_codes_may_be_dotted_and_lines_unnumbered(selector):
    given = Certificate([Line("", ("i50.9",)), Line("", ("I10",))])
    assert selector.select([given]) == selector.select([certificate("I509 / I10")])
    assert selector.select([]) == []
    with pytest.raises(IcdseqError, match="malformed"):
        selector.select([Certificate([Line("", ("heart attack",))])])
    with pytest.raises(IcdseqError, match="who or us"):
        selector.select([given], "uk")


def test_probabilities_of_one_cause_are_added_up_in_one_place():
    rng = np.random.default_rng(0)
    cause, probability = rng.integers(0, 6, (300, 4)), rng.dirichlet(np.ones(7), 300)
    slots = np.column_stack([cause, np.tile(np.arange(3), (300, 1))])
    for own, before, after in zip(slots, probability, _by_cause(probability.copy(), cause), strict=True):
        assert np.bincount(own, after) == pytest.approx(np.bincount(own, before))
        assert np.bincount(own, after > 0).max() == 1


def test_a_selector_can_be_sent_to_a_worker(selector, hard):
    assert pickle.loads(pickle.dumps(selector)).select(hard[:20]) == selector.select(hard[:20])


def test_the_bundled_selector_is_small_and_needs_no_torch():
    assert sum((folder.BUNDLED / name).stat().st_size for name in folder.SELECTOR.files) < 5e6
    script = """
import sys, icdseq
(found,) = icdseq.Selector.load().select([icdseq.Certificate([icdseq.Line("", ("C349",))])])
print(found.cause, "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "C349 False\n"
