import random

import pytest

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import CodedLine, Line
from icdseq.eval.pairing import pair, pair_coded


def line(certificate, number, codes, text="", lang=None, row=0):
    return Line(text, None if codes is None else tuple(codes.split()), certificate, number, lang, row=row)


def matched(pairing):
    return [(" ".join(ours), " ".join(theirs)) for ours, theirs in zip(pairing.reference, pairing.run, strict=True)]


def test_keys_match_in_any_order():
    reference = [line("1", 1, "I219"), line("2", 1, "J189"), line("1", 6, "I10")]
    run = [line("2", 1, "J180"), line("1", 6, "E119"), line("1", 1, "I219")]
    pairing = pair(reference, run)
    assert matched(pairing) == [("I219", "I219"), ("I10", "E119"), ("J189", "J180")]
    assert (pairing.certificate, pairing.matched_by, pairing.warnings()) == ([0, 0, 1], "key", [])


def test_missing_and_unknown_certificates_are_counted_and_said():
    pairing = pair([line("1", 1, "I219"), line("2", 1, "J189")], [line("1", 1, "I219"), line("3", 1, "R99")])
    assert matched(pairing) == [("I219", "I219"), ("J189", ""), ("", "R99")]
    assert pairing.warnings() == [
        "Certificates missing from the run, whose codes count as misses: 1.",
        "Certificates unknown to the reference, whose codes count as false: 1.",
    ]


def test_a_perfect_submission_of_a_raw_reference_lacks_nothing():
    reference = [line("1", 5, "", "HTA"), line("1", 6, "I10"), line("2", 1, "", "voir ci-dessus")]
    pairing = pair(reference, [line("1", 6, "I10")])
    assert matched(pairing) == [("", ""), ("I10", "I10"), ("", "")]
    assert pairing.warnings() == []


def test_an_uncoded_reference_line_takes_the_runs_codes_out_with_it():
    pairing = pair([line("1", 1, None), line("1", 2, "I10")], [line("1", 1, "R99"), line("1", 2, None)])
    assert matched(pairing) == [("I10", "")]
    assert (pairing.uncoded, pairing.unknown) == (1, 0)


def test_a_runs_extra_line_counts_only_if_it_has_codes():
    pairing = pair([line("1", 2, "I10")], [line("1", 1, "R99"), line("1", 3, "")])
    assert matched(pairing) == [("", "R99"), ("I10", "")]


def test_an_empty_side():
    lines = [line("1", 1, "I10", lang="fr"), line("1", 1, "R99", lang="it")]
    assert (pair(lines, []).missing, pair([], lines).unknown) == (2, 2)
    assert pair([], []).warnings() == ["The reference has no codes to score against."]


@pytest.mark.parametrize(("ours", "theirs"), [((1, 6), (None, None)), ((None, None), (1, 6)), ((None, None),) * 2])
def test_lines_with_no_number_match_in_order(ours, theirs):
    reference = [line("1", ours[0], "I219"), line("1", ours[1], "I10")]
    run = [line("1", theirs[0], "I219"), line("1", theirs[1], "E119")]
    assert matched(pair(reference, run)) == [("I219", "I219"), ("I10", "E119")]


def test_unnumbered_lines_never_shift_silently():
    reference = [line("1", None, "", "voir", row=2), line("1", None, "I10", "HTA", row=3)]
    with pytest.raises(IcdseqError, match="row 2 of the reference and row 7 of the run"):
        pair(reference, [line("1", None, "I10", "HTA", row=7)])
    assert pair(reference, [line("1", None, "I10")]).doubtful == 1


def test_equal_keys_with_other_texts_are_said():
    pairing = pair([line("1", 1, "I10", "HTA")], [line("1", 1, "I219", "IDM")])
    assert pairing.warnings() == ["Certificates whose lines differ in the run, in text or in number: 1."]


def test_lines_that_share_a_number_are_one_line_unless_texts_tell_them_apart():
    reference = [line("1", 6, "I10", "HTA"), line("1", 6, "E119", "DNID")]
    assert matched(pair(reference, [line("1", 6, "E119")])) == [("I10 E119", "E119")]
    assert matched(pair(reference, [line("1", 6, None), line("1", 6, "E119")])) == [("I10 E119", "E119")]
    assert matched(pair(reference, reference[::-1])) == [("I10", "I10"), ("E119", "E119")]


def test_one_key_in_two_languages():
    reference = [line("1", 1, "I10", lang="fr"), line("1", 1, "J189", lang="it")]
    pairing = pair(reference, [line("1", 1, "I10", lang="IT")])
    assert matched(pairing) == [("I10", ""), ("J189", "I10")]
    assert (pairing.lang, pairing.missing) == (["fr", "it"], 1)
    with pytest.raises(IcdseqError, match="several languages"):
        pair(reference, [line("1", 1, "I10")])


@pytest.mark.parametrize(("ours", "theirs", "lang"), [("fr", None, "fr"), (None, "fr", "fr"), (None, None, "und")])
def test_one_side_is_enough_to_give_the_language(ours, theirs, lang):
    pairing = pair([line("1", 1, "I10", lang=ours)], [line("1", 1, "I10", lang=theirs), line("1", 2, "R99")])
    assert matched(pairing) == [("I10", "I10"), ("", "R99")]
    assert pairing.lang == [lang, lang]


def test_position_keeps_the_references_certificates():
    reference = [line("1", 1, "I219"), line("1", 2, None), line("1", 6, "I10"), line("2", 1, "R99")]
    pairing = pair(reference, [Line("", (code,)) for code in ("I219", "A419", "E119", "R99")])
    assert matched(pairing) == [("I219", "I219"), ("I10", "E119"), ("R99", "R99")]
    assert (pairing.certificate, pairing.uncoded, pairing.matched_by) == ([0, 0, 1], 1, "position")


def test_keyless_lines_among_keyed_ones_match_by_position():
    reference = [line("", None, "R99"), line("1", 1, "I10"), line("", None, "A419")]
    run = [line("1", 1, "I10"), line("", None, "R99"), line("", None, "J189")]
    assert matched(pair(reference, run)) == [("I10", "I10"), ("R99", "R99"), ("A419", "J189")]
    with pytest.raises(IcdseqError, match="no certificate key"):
        pair(reference, run[:2])


def test_position_refuses_unequal_lengths():
    with pytest.raises(IcdseqError, match="the reference has 2, the run 1"):
        pair([Line("", ())] * 2, [Line("", ())])
    with pytest.raises(IcdseqError, match="the reference has 1, the run 0"):
        pair_coded([Line("", ())], [])


def test_position_refuses_other_texts_without_quoting_them():
    reference = [Line("sepsis", ("A419",), row=2), Line("stroke", ("I64",), row=3)]
    with pytest.raises(IcdseqError, match="row 2 of the reference and row 3 of the run") as error:
        pair(reference, reference[::-1])
    assert "sepsis" not in str(error.value) and "stroke" not in str(error.value)


@pytest.mark.parametrize("saved", ["-arrêt  cardiaque ", "'-arrêt cardiaque", "-ARRE\u0302T\r\nCARDIAQUE", ""])
def test_a_text_saved_by_another_program_is_the_same_text(saved):
    assert matched(pair([Line("-arrêt cardiaque", ("I469",))], [Line(saved, ("I469",))])) == [("I469", "I469")]


@pytest.mark.parametrize("seed", range(10))
def test_a_shuffled_submission_matches_as_the_answers_it_was_written_from(seed):
    rng = random.Random(seed)

    def codes():
        return tuple(rng.choices(["I10", "R99", "J189"], k=rng.randrange(3)))

    reference = [
        Line(f"text {number}", codes() if rng.random() < 0.9 else None, str(key), number, lang)
        for lang in ("fr", "it")
        for key in range(15)
        for number in rng.sample(range(1, 7), rng.randint(1, 4))
    ]
    coded = [CodedLine(each.text, codes(), (), (), 1.0, ()) for each in reference]
    run = [each._replace(text="", codes=answer.codes) for each, answer in zip(reference, coded, strict=True)]
    submission = [each for each in rng.sample(run, len(run)) if each.codes]
    direct, by_key = pair_coded(reference, coded), pair(reference, submission)
    for column in "reference", "run", "lang", "certificate", "names", "uncoded":
        assert getattr(by_key, column) == getattr(direct, column)
