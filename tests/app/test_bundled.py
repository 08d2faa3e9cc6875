import pandas
import pytest

from icdseq.corpora import icd
from icdseq.corpora.formats import read_lines
from icdseq.corpora.terminologies import lexicon
from icdseq.preprocessing.normalise import wording
from icdseq.seq2seq.model import folder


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


@pytest.mark.parametrize("lang", ["en", "fr", "hu", "it"])
def test_it_codes_lines_that_it_has_not_learnt(bundled, root, lang):
    learnt = {wording(line.text) for line in lexicon.terms(lang)}
    lines = [line for line in read_lines(root / f"benchmarks/fresh/{lang}.tsv") if wording(line.text) not in learnt]
    right = sum(set(line.codes) == set(each.codes) for line, each in zip(lines, bundled.code(lines, lang), strict=True))
    assert len(lines) > 80 and right > 0.9 * len(lines)


def test_it_is_small_and_holds_no_readable_text():
    content = b"".join((folder.BUNDLED / name).read_bytes() for name in folder.LINE_MODEL.files)
    assert len(content) < 25e6
    assert [word for word in (b"infarct", b"tumeur", b"unspecified") if word in content.lower()] == []


def test_a_data_frame_keeps_its_columns(bundled):
    frame = bundled.code_frame(pandas.DataFrame({"mine": ["HTA", None], "n": [1, 2]}), "fr", text="mine")
    assert (frame["predicted"].tolist(), frame["n"].tolist()) == (["I10", ""], [1, 2])
