from icdseq import Line
from icdseq.corpora import icd
from icdseq.corpora.terminologies.open_sets import Labelled, is_kept_out
from icdseq.seq2seq.training import bundled


def test_a_real_line_teaches_every_substance_even_misspelt_and_no_wordless_code():
    line = Line("Mixed drug (Fentnyl, heroin and fentanyl) toxicity", ("T404", "T401", "X42"), lang="en")
    (example,) = bundled._aligned([line], [], icd.terminal_codes())
    terms = [(line.text[start:end], *codes) for start, end, codes in example.terms]
    assert terms == [("Fentnyl", "T404"), ("heroin", "T401"), ("fentanyl", "T404")]


def test_a_terminology_gives_nothing_that_is_kept_out_taken_or_abbreviated():
    lines = [Line(f"Invented disease {number}", ("Q878",)) for number in range(200)]
    others = [Line("IRA", ("Q878",)), Line("Taken wording", ("Q878",))]
    learnt = list(bundled._new_terms([*lines, *others], {"taken wording"}))
    assert learnt == [line for line in lines if not is_kept_out(line)] and 160 < len(learnt) < 195


def test_a_real_line_teaches_a_term_whose_code_is_optional_but_keeps_its_labellers_choice():
    labels = [
        ("Heroin and mirtazapine toxicity", "T401 X42", "T401 T430? X42|X44"),
        ("Asthma, history of stroke", "J459 I694", "J459 I694|I64"),
    ]
    labelled = [Labelled(Line(text, tuple(codes.split()), lang="en"), allowed) for text, codes, allowed in labels]
    assert [line.codes for line in bundled.in_our_conventions(labelled)] == [("T401", "T430", "X44"), ("J459", "I694")]
