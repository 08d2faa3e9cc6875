import random

import pytest
from pytest import approx

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import Alternative, CodedLine, Line
from icdseq.eval.audit import audit


def audited(*cases, lang=lambda row: None):
    """Each case is (text, given codes, the model's codes, its confidence, *alternatives)."""
    lines, coded = [], []
    for row, (text, given, codes, confidence, *others) in enumerate(cases, 2):
        lines.append(Line(text, None if given is None else tuple(given.split()), f"c{row}", 1, lang(row), row=row))
        answer = tuple(codes.split())
        alternatives = [Alternative(tuple(other.split()), chance) for other, chance in others]
        coded.append(CodedLine(text, answer, ((0, 6),) * len(answer), (), confidence, alternatives))
    return audit(lines, coded, lambda text: text.lower().strip("?!"))


def test_a_sure_model_outranks_a_torn_one_and_an_ignorant_one():
    found = audited(
        ("ignorant", "I10", "R99", 0.1),
        ("torn", "I10", "R99", 0.5, ("I10", 0.4)),
        ("agreed", "I10 R99", "R99 I10", 0.2),
        ("sure", "I10", "R99", 0.9, ("I10", 0.05)),
    )
    assert [(each.line.text, each.position) for each in found.findings] == [("sure", 3), ("torn", 1), ("ignorant", 0)]
    assert [each.suspicion for each in found.findings] == approx([0.9 * 0.95, 0.5 * 0.6, 0.1])


def test_the_table():
    found = audited(("Sepsis, severe", "A418", "A419", 0.9), ("sepsis, severe", "A419", "A419", 0.9))
    assert dict(zip(found.header, found.rows()[0], strict=True)) == {
        **{"row": "2", "certificate": "c2", "line": "1", "text": "Sepsis, severe", "codes": "A418"},
        "suggestion": "A419",
        "suspicion": "0.933",  # 2/3 × 0.9 + 1/3 × 1
        "evidence": 'A419 from "Sepsis"; model 0.90 for the suggestion, 0.00 for the given codes; '
        "equal texts 1 for the suggestion, 0 for the given codes",
    }
    assert found.summary == "Lines checked: 2. Disputed: 1. Texts coded in several ways: 1."


@pytest.mark.parametrize("model", ["R99", "N19"])
def test_equal_texts_expose_a_slip_that_the_model_cannot_see(model):
    found = audited(*[("IRA", "N179", model, 0.1)] * 8, ("ira", "N19", model, 0.1))
    first, *rest = found.findings
    assert (first.position, first.suggestion) == (8, ("N179",))
    assert first.suspicion > 0.75 and all(each.suspicion < 0.05 for each in rest)


def test_a_habit_ranks_under_a_slip_but_is_still_listed():
    found = audited(*[("stroke", "I639", "I64", 0.9)] * 50, ("sepsis", "I639", "A419", 0.9))
    assert [each.suspicion for each in found.findings] == approx([0.9] + [0.2 * 0.9 * 0.2] * 50)


def test_conflicts():
    texts = [
        ("AVC", "I64"),
        ("avc", "I639"),
        ("HTA", "I110"),
        *[("hta", "I10")] * 3,
        ("Hta", ""),
        ("?", ""),
        ("!", "R99"),
    ]
    found = audited(*[(text, given, given, 0.9) for text, given in [*texts, ("x", "I10 R99"), ("X", "R99 I10")]])
    assert found.conflict_header == ("text", "codes", "lines", "of", "first_row")
    assert found.conflict_rows() == [
        ("hta", "I10", "3", "5", "5"),
        ("hta", "I110", "1", "5", "4"),
        ("hta", "", "1", "5", "8"),
        ("AVC", "I64", "1", "2", "2"),
        ("AVC", "I639", "1", "2", "3"),
    ]


def test_texts_of_two_languages_are_not_equal():
    found = audited(("IRA", "N179", "N179", 0.9), ("IRA", "J960", "J960", 0.9), lang={2: "it", 3: "es"}.get)
    assert (found.findings, found.conflicts) == ([], [])


def test_no_diagnosis_is_audited_and_uncoded_lines_are_counted():
    found = audited(("sepsis", "", "A419", 0.9), ("none", "R99", "", 0.8), ("HTA", None, "I10", 1), ("", "I10", "", 1))
    assert [each.suggestion for each in found.findings] == [("A419",), ()]
    assert (found.checked, found.skipped) == (2, 2)
    assert found.summary.endswith("left out for lack of text or codes: 2.")


def test_alternatives_of_undisputed_lines_are_not_computed():
    found = audit([Line("HTA", ("I10",))] * 2, [CodedLine("HTA", ("I10",), (), (), 0.9, None)] * 2, str)
    assert (found.checked, found.rows()) == (2, [])


def test_empty_and_unequal_input():
    assert audited().rows() == audited().conflict_rows() == []
    with pytest.raises(IcdseqError):
        audit([Line("HTA", ("I10",))], [], str)


@pytest.mark.parametrize("seed", range(5))
def test_swapped_labels_rise_above_the_models_own_mistakes(seed):
    rng = random.Random(seed)
    terms = []
    for number in range(600):
        confidence = rng.betavariate(2, 1)
        terms.append((f"term {number}", "I10", "I10" if rng.random() < confidence else "R99", confidence))
    cases = rng.choices(terms, k=1000)
    cases[:50] = [(text, f"C{rng.randrange(10, 90)}", *model) for text, _, *model in cases[:50]]
    findings = audited(*cases).findings
    assert sum(each.position < 50 for each in findings[:50]) >= 25  # Half; chance gives a twentieth.
    assert all(0 <= each.suspicion <= 1 and set(each.suggestion) != set(each.line.codes) for each in findings)
