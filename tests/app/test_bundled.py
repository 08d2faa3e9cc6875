import pandas
import pytest

from icdseq.corpora import icd, lexicon
from icdseq.seq2seq.model import storage


@pytest.mark.parametrize(
    ("lang", "text", "codes"),
    [
        ("fr", "IDM, HTA", "I219 I10"),
        ("fr", "Arrêt cardio-respiratoire", "R092"),
        ("fr", "cancer du poumon métastatique", "C349 C799"),
        ("fr", "pas de diabète", ""),
        ("it", "IMA in BPCO", "I219 J449"),
        ("it", "metastasi epatiche e polmonari", "C787 C780"),
        ("hu", "ISZB", "I259"),
        ("hu", "Bronchopneumonia, dementia", "J180 F03"),
        ("en", "CHF due to CAD for 3 years, no diabetes", "I500 I251"),
        ("en", "see above", ""),
        ("es", "choque séptico", "R572"),
    ],
)
def test_it_codes_as_doctors_write_with_or_without_a_language(bundled, lang, text, codes):
    assert [" ".join(bundled.code([text], each)[0].codes) for each in (lang, None)] == [codes, codes]


@pytest.mark.parametrize("text", ["qsdf ghjk", "Lungenentzündung", "инфаркт", "Rendez-vous demain à la gare", "12/03"])
def test_it_accepts_no_code_for_what_is_no_diagnosis(bundled, text):
    assert bundled.code([text], "fr")[0].review


def test_a_known_term_that_gets_no_code_sends_the_line_to_review(bundled):
    (answer,) = bundled.code(["HTA, pas de diabète"], "fr")
    assert (answer.codes, answer.review) == (("I10",), "text with no code")


def test_it_can_emit_every_terminal_code_and_no_other(bundled):
    assert set(bundled.codes) == icd.terminal_codes()


@pytest.mark.parametrize("lang", lexicon.FOLDERS)
def test_it_has_learnt_the_lexicon(bundled, lang):
    terms = lexicon.terms(lang)[::7]
    answers = bundled.code(terms)
    assert sum(set(term.codes) == set(answer.codes) for term, answer in zip(terms, answers, strict=True)) > 0.97 * len(
        terms
    )


def test_it_is_small_and_holds_no_readable_text():
    content = b"".join((storage.BUNDLED / name).read_bytes() for name in storage.FILES)
    assert len(content) < 25e6
    assert [word for word in (b"infarct", b"tumeur", b"unspecified") if word in content.lower()] == []


def test_a_data_frame_keeps_its_columns(bundled):
    frame = bundled.code_frame(pandas.DataFrame({"mine": ["HTA", None], "n": [1, 2]}), "fr", text="mine")
    assert (frame["predicted"].tolist(), frame["n"].tolist()) == (["I10", ""], [1, 2])
