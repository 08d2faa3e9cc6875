import pickle
import random

import pytest

from icdseq import Coder, Line
from icdseq.corpora.formats import read_lines, write_table
from icdseq.seq2seq.model.folder import BUNDLED


@pytest.fixture(scope="module")
def coder(toy_model):
    return Coder.load(toy_model)


def evidence(answer):
    return [answer.text[start:end] for start, end in answer.evidence]


def test_a_model_codes_fresh_lines(coder, toy_test_set):
    lines = list(read_lines(toy_test_set))
    assert sum(answer.codes == line.codes for answer, line in zip(coder.code(lines), lines, strict=True)) >= 294


def test_codes_come_in_text_order_with_their_words(coder):
    (answer,) = coder.code(["  Stroke due to ATRIAL  FIBRILLATION, no dementia"])
    assert (answer.codes, evidence(answer)) == (("I64", "I48"), ["Stroke", "ATRIAL  FIBRILLATION"])
    assert 0.5 < answer.confidence <= min(answer.confidences)


def test_a_code_that_is_only_in_the_dictionary_is_emitted_in_the_corpus_edition(coder):
    assert [each.codes for each in coder.code(["Marfan syndrome", "fibrillation of the atria"])] == [
        ("Q874",),
        ("I48",),
    ]


def test_every_line_gets_one_answer(coder):
    texts = ["", "   ", "?", "x" * 100_000, "\0\ud800", "stroke", "", "1 " * 500, "¶"]
    answers = coder.code(texts)
    assert [answer.text for answer in answers] == texts
    assert [bool(answer.review) for answer in answers] == [False, False, True, True, True, False, False, True, True]
    assert coder.code([]) == []


def test_a_long_text_is_coded_to_its_end(coder):
    (answer,) = coder.code(["pneumonia. " + "found at home. " * 7000 + "lung cancer"])
    assert answer.codes == ("J189", "C349") and answer.evidence[1][1] == len(answer.text)


def test_an_answer_does_not_depend_on_its_batch_or_threads(bundled, root):
    rng = random.Random(0)
    words = " ".join(line.text for path in sorted(root.glob("examples/*.tsv")) for line in read_lines(path)).split()
    texts = [" ".join(rng.choices(words, k=rng.choice((1, 2, 3, 5, 9, 70)))) for _ in range(400)]
    together = Coder.load(threads=3).code(texts)
    assert together == [bundled.code([text])[0] for text in texts] == bundled.code(texts[::-1])[::-1]


@pytest.mark.parametrize("text", ["xqzv blorf", "Herzinsuffizienz bei Lungenentzündung", "see above", "12345"])
def test_gibberish_and_other_languages_are_never_accepted(coder, text):
    assert coder.code([text])[0].review


def test_a_language_that_the_model_lacks_is_never_accepted(coder):
    assert [coder.code(["stroke"], lang)[0].review for lang in ("EN-gb", "de")] == ["", "unknown words"]


def test_an_impossible_code_is_flagged_on_that_line_alone(coder):
    man, woman = coder.code([Line("prostate cancer", sex=1), Line("prostate cancer", sex=2)])
    assert (man.review, woman.review, woman.codes) == ("", "C61 is impossible for the sex", ("C61",))


def test_alternatives_differ_from_the_answer_and_share_its_doubt(bundled):
    for answer in bundled.code(["cardiopathie", "insuffisance, trouble rénal", "tumeur bizarre"], "fr"):
        codings = [frozenset(answer.codes), *(frozenset(other.codes) for other in answer.alternatives)]
        confidences = [other.confidence for other in answer.alternatives]
        assert 1 < len(codings) == len(set(codings)) and confidences == sorted(confidences, reverse=True)
        assert answer.confidence + sum(confidences) <= 1 + 1e-6


def test_a_budget_refers_the_least_sure(bundled, root):
    answers = bundled.code(dict.fromkeys(line.text for line in read_lines(root / "examples/en.tsv")), "en", budget=0.25)
    referred = [answer.confidence for answer in answers if answer.review == "low confidence"]
    assert 0.15 <= sum(bool(answer.review) for answer in answers) / len(answers) <= 0.25
    assert max(referred) < min(answer.confidence for answer in answers if not answer.review)


def test_an_office_dictionary_wins_on_exact_matches(toy_model, tmp_path):
    entries = [("Stroke", "I639"), ("zorglub", "Q999 Q998"), ("diabetes", ""), ("cancer", "C80")]
    write_table(tmp_path / "own.csv", ["text", "codes"], entries)
    coder = Coder.load(toy_model, dictionary=tmp_path / "own.csv")
    texts = ["STROKE.", "dementia and stroke", "pneumonia, Zorglub", "lung cancer", "dementia, no stroke", "diabetes"]
    answers = coder.code(texts)
    expected = [("I639",), ("F03", "I639"), ("J189", "Q999", "Q998"), ("C349",), ("F03",), ("E149",)]
    assert [answer.codes for answer in answers] == expected
    assert (answers[0].confidence, answers[0].review, evidence(answers[1])) == (1.0, "", ["dementia", "stroke"])


def test_a_dictionary_neither_splits_a_longer_term_nor_loses_a_second_mention(tmp_path):
    write_table(
        tmp_path / "own.csv", ["text", "codes"], [("myocardial infarction", "I252"), ("diabetes mellitus", "E149")]
    )
    twice, longer = Coder.load(dictionary=tmp_path / "own.csv").code(
        ["heart attack, myocardial infarction", "diabetes mellitus, type 2"], "en"
    )
    assert (twice.codes, longer.codes, longer.review) == (("I219", "I252"), ("E119",), "low confidence")


def test_an_ensemble_is_less_sure_where_its_members_differ(toy_model):
    agreed, disputed = Coder.load([toy_model, BUNDLED]).code(["dementia, stroke", "atrial fibrillation"], "en")
    assert agreed.codes == ("F03", "I64") and agreed.confidence > 0.9
    assert len(disputed.codes) == 1 and disputed.confidence < 0.85 and disputed.review
    assert {*disputed.codes, *disputed.alternatives[0].codes} == {"I48", "I489"}


def test_tuning_on_an_offices_lines_stops_accepting_what_it_codes_otherwise(toy_model, toy_test_set, tmp_path):
    lines = list(read_lines(toy_test_set))
    write_table(
        tmp_path / "own.tsv",
        ["text", "codes"],
        [(line.text, " ".join(line.codes) if line.row % 3 else "R99") for line in lines],
    )
    before, after = (
        Coder.load(toy_model, tune=tune).code(["dementia, stroke"])[0] for tune in ((), tmp_path / "own.tsv")
    )
    assert (before.review, after.review) == ("", "low confidence") and 0.5 < after.confidence < 0.85


def test_a_coder_and_its_answers_can_be_sent_to_a_worker(coder):
    answers = coder.code(["stroke, diabetes"])
    assert (
        pickle.loads(pickle.dumps(coder)).code(["stroke, diabetes"]) == answers == pickle.loads(pickle.dumps(answers))
    )


def test_tuning_changes_confidences_and_never_codes(bundled, root, tmp_path):
    lines = [line for name in ("fr", "it") for line in read_lines(root / f"benchmarks/fresh/{name}.tsv")]
    rows = [(line.text, " ".join(line.codes) if line.row % 2 else "R99") for line in lines]
    write_table(tmp_path / "own.tsv", ["text", "codes"], rows)
    before, after = bundled.code(lines), Coder.load(tune=tmp_path / "own.tsv").code(lines)
    assert [answer[:3] for answer in before] == [answer[:3] for answer in after]
    assert sum(answer.confidence for answer in after) < 0.7 * sum(answer.confidence for answer in before)


def test_an_ensemble_accepts_nothing_unless_every_member_reached_the_accuracy(toy_model):
    def review(models):
        return Coder.load(models, accuracy=0.997).code(["stroke"], "en")[0].review

    assert (review(BUNDLED), review(toy_model), review([BUNDLED, toy_model])) == (
        "",
        "low confidence",
        "low confidence",
    )
