import json
import random
from pathlib import Path

import jiwer
import pytest
from pytest import approx

from icdseq.corpora import icd
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import Line
from icdseq.eval.metrics import score
from icdseq.eval.pairing import pair

WORKED = [
    # language, certificate, line, reference, run
    ("fr", "1", 1, "I219 I10", "I10 I219"),  # right, in another order
    ("fr", "1", 2, "J189", "J180"),  # right category
    ("fr", "1", 6, "E119", ""),  # missed
    ("fr", "2", 1, "S720", "S720 W19"),  # W19 a line early
    ("fr", "2", 2, "W19", ""),
    ("it", "3", 1, "I10 I10", "I10 I10 I10"),  # repeats
    ("it", "3", 2, "I219", "I251"),  # right block
    ("it", "3", 6, "", "I10"),  # false by line, but the certificate has it
]


def paired(table):
    sides = ([Line("", tuple(row[side].split()), row[1], row[2], row[0]) for row in table] for side in (3, 4))
    return pair(*sides)


def test_by_line():
    scores = score(paired(WORKED))
    assert scores.units == {"line": (4, 8, 8), "certificate": (5, 8, 7)}
    assert (scores.precision, scores.recall, scores.f1) == (0.5, 0.5, 0.5)
    assert scores.languages == {
        "fr": {"line": (3, 6, 5), "certificate": (4, 6, 5)},
        "it": {"line": (1, 2, 3), "certificate": (1, 2, 2)},
    }
    # I219 and I10 are one chapter, so their line mentions it once.
    assert scores.levels == {"category": (5, 8, 8), "block": (6, 8, 8), "chapter": (5, 7, 7)}
    assert scores.external == (0, 1, 1)
    assert scores.exact_match == 2 / 8
    assert scores.sequence_error_rate == (2 + 1 + 1 + 1 + 1 + 0 + 1 + 1) / 8
    # Of eight codes, only I219, I10 and S720 have hits.
    assert scores.macro == approx(((1 + 2 / 3 + 1) / 8, (1 / 2 + 1 + 1) / 8, (2 / 3 + 4 / 5 + 1) / 8))


def test_by_certificate():
    scores = score(paired(WORKED), "certificate")
    assert (scores.precision, scores.recall, scores.f1) == approx((5 / 7, 5 / 8, 2 / 3))
    assert scores.levels == {"category": (6, 8, 7), "block": (7, 8, 7), "chapter": (5, 6, 5)}
    assert scores.external.f1 == 1
    assert scores.exact_match == 1 / 3
    assert scores.sequence_error_rate == (3 + 0 + 1) / 8


def test_the_table_and_the_json():
    scores = score(paired(WORKED), "certificate")
    rows = scores.rows()
    assert rows[0] == ("by certificate", "0.7143", "0.6250", "0.6667")
    assert [row[0].strip() for row in rows[1:]] == [
        *("fr", "it", "category", "block", "chapter", "external causes", "macro", "by line")
    ]
    assert {len(row) for row in rows} == {len(scores.header)}
    assert scores.notes[0] == "Lines: 8. Certificates: 3. Exact match: 0.3333. Sequence error rate: 0.5000."
    assert scores.notes[-1].startswith("unit:certificate|match:key|codes:full|repeats:once|")
    written = json.loads(json.dumps(scores.as_json()))
    assert list(written.items())[:3] == [("precision", 5 / 7), ("recall", 5 / 8), ("f1", 2 / 3)]
    assert written["languages"]["it"]["line"]["f1"] == 0.4


def test_missing_and_unknown_certificates_lower_the_score_and_are_said():
    reference = [Line("", ("I10",), "1", 1), Line("", ("J189", "R99"), "2", 1)]
    scores = score(pair(reference, [reference[0], Line("", ("R99",), "3", 1)]))
    assert (scores.precision, scores.recall) == (1 / 2, 1 / 3)
    assert (scores.as_json()["missing_certificates"], scores.as_json()["unknown_certificates"]) == (1, 1)
    assert len(scores.warnings) == 2 and set(scores.warnings) < set(scores.notes)


@pytest.mark.parametrize("unit", ["line", "certificate"])
@pytest.mark.parametrize(
    ("table", "exact", "errors"),
    [([], 0, 0), ([("fr", "1", 1, "", "")], 1, 0), ([("fr", "1", 1, "", "I10 R99")], 0, 2)],
)
def test_no_reference_codes(unit, table, exact, errors):
    scores = score(paired(table), unit)
    assert (scores.precision, scores.recall, scores.f1, *scores.macro) == (0,) * 6
    assert (scores.exact_match, scores.sequence_error_rate) == (exact, errors)
    assert scores.rows()[0][1:] == ("0.0000",) * 3
    assert "no codes" in json.dumps(scores.as_json(), allow_nan=False)


def test_a_national_code_matches_only_at_wider_levels():
    scores = score(paired([("en", "1", 1, "S72001A", "S720")]))
    assert (scores.f1, scores.levels["category"].f1, scores.levels["chapter"].f1) == (0, 1, 1)


def test_an_unknown_unit_is_refused():
    with pytest.raises(IcdseqError, match="line or certificate"):
        score(paired(WORKED), "document")


@pytest.mark.parametrize("unit", ["line", "certificate"])
@pytest.mark.parametrize("seed", range(15))
def test_against_the_definitions(unit, seed):
    rng = random.Random(seed)
    pool = ["I219", "I210", "I251", "I10", "J189", "J180", "W19", "X590", "U071", "C349"]
    table = [
        (lang, str(key), number, *(" ".join(rng.choices(pool, k=rng.randrange(4))) for _ in range(2)))
        for lang in ("fr", "hu")
        for key in range(rng.randint(5, 30))
        for number in range(1, rng.randint(2, 5))
    ]
    units = {}
    for row in table:
        sides = units.setdefault(row[:3] if unit == "line" else row[:2], ([], []))
        sides[0].extend(row[3].split())
        sides[1].extend(row[4].split())

    def counts(level=str, keep=lambda key, code: True):
        ours, theirs = (
            {(key, level(code)) for key, sides in units.items() for code in sides[side] if keep(key, code)}
            for side in (0, 1)
        )
        return len(ours & theirs), len(ours), len(theirs)

    scores = score(paired(table), unit)
    assert scores.units[unit] == counts()
    assert scores.languages["hu"][unit] == counts(keep=lambda key, code: key[0] == "hu")
    assert scores.external == counts(keep=lambda key, code: code[0] in "WX")
    assert scores.levels == {name: counts(getattr(icd, name)) for name in ("category", "block", "chapter")}
    assert scores.exact_match == sum(set(ours) == set(theirs) for ours, theirs in units.values()) / len(units)
    sentences = ([" ".join(dict.fromkeys(sides[side])) for sides in units.values()] for side in (0, 1))
    assert scores.sequence_error_rate == approx(jiwer.wer(*sentences))

    swapped = score(paired([(*row[:3], row[4], row[3]) for row in rng.sample(table, len(table))]), unit)
    assert (swapped.recall, swapped.precision, swapped.f1) == (scores.precision, scores.recall, scores.f1)
    assert swapped.macro == (scores.macro.recall, scores.macro.precision, scores.macro.f1)


def test_the_example_in_the_docs():
    page = (Path(__file__).parents[2] / "docs" / "evaluation.md").read_text(encoding="utf-8")
    names = {}
    exec(page.split("```python")[1].split("```")[0], names)
    assert names["scores"].recall == 1 / 3
