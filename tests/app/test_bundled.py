import pandas
import pytest

from icdseq import Coder
from icdseq.corpora import icd
from icdseq.corpora.formats import write_table
from icdseq.corpora.terminologies.open_sets import read_labelled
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
        ("en", "Combined drug (fentanyl, heroin and xylazine) toxicity", "T404 T401 T427 X44"),
        ("en", "fractures of humerus, femur and pelvis", "S423 S729 S328"),
        ("en", "lung cancer metastatic to brain", "C349 C793"),
        ("en", "Accidental heroin overdose", "T401 X42"),
        ("en", "Gunshot wound of chest, homicide", "X95 S219"),
        ("en", "Hypertension\nPulmonary embolism", "I10 I269"),
        ("en", "Cancer\nLiver failure", "C809 K729"),
        ("en", "DM &amp; HTN", "E149 I10"),
        ("en", "HIV-", ""),
        ("en", "pneumonia, COVID-19 (-)", "J189"),
        ("fr", "cardiopathie ischémique, hypertensive et valvulaire", "I259 I119 I38"),
        ("fr", "carcinose péritonéale d'origine ovarienne", "C786 C56"),
        ("fr", "ATCD IDM en 2009", "I252"),
        ("fr", "IMV aux benzodiazépines et alcool", "T424 T519 X61"),
        ("fr", "sepsis, embolie pulmonaire non retenue", "A419"),
        ("it", "overdose da eroina e cocaina", "T401 T405 X42"),
        ("it", "scompenso cardiaco, polmonite: no", "I509"),
        ("hu", "emlőrák áttét nélkül", "C509"),
        ("hu", "tüdőrák máj- és csontáttétekkel", "C349 C787 C795"),
        ("en", "gunshot wounds of head and neck", "W34 S019 S119"),
        ("en", "Hypertension, Diabetes Mellitus, and Obesity", "I10 E149 E669"),
        ("en", "Dementia\nCardiogenic shock", "F03 R570"),
        ("en", "COPD &amp; CHF", "J449 I500"),
        ("en", "asthma &amp; gout", "J459 M109"),
        ("en", "HIV", "B24"),
        ("en", "COVID-19 (-)", ""),
        ("en", "Combined drug (ketamine, Valium and kratom) toxicity", "T412 T424 T404 X44"),
        ("en", "fractures of sternum, clavicle and tibia", "S222 S420 S822"),
        ("en", "kidney cancer metastatic to bone and lung", "C64 C795 C780"),
        ("en", "Stab wound of neck, suicide", "X78 S119"),
        ("fr", "insuffisance cardiaque, ni diabète ni BPCO", "I509"),
        ("fr", "carcinose péritonéale d'origine gastrique", "C786 C169"),
        ("fr", "HTA, ATCD AVC en 2013", "I10 I694"),
        ("it", "fratture di tibia, clavicola e sterno", "S822 S420 S222"),
        ("hu", "gyomorrák áttét nélkül, cukorbetegség", "C169 E149"),
        ("es", "insufciencia respiratoria agudda", "J960"),
        ("es", "cáncer de mama con metástasis óseas y hepáticas", "C509 C795 C787"),
    ],
)
def test_it_codes_as_doctors_write_with_or_without_a_language(bundled, lang, text, codes):
    assert [" ".join(bundled.code([text], each)[0].codes) for each in (lang, None)] == [codes, codes]


@pytest.mark.parametrize("text", ["qsdf ghjk", "Lungenentzündung", "инфаркт", "Rendez-vous demain à la gare", "12/03"])
def test_it_accepts_no_code_for_what_is_no_diagnosis(bundled, text):
    assert bundled.code([text], "fr")[0].review


@pytest.mark.parametrize("text", ["HTA, pas de diabète", "HTA, ni diabète ni BPCO", "HTA depuis 10 ans"])
def test_a_line_whose_uncoded_words_are_negated_or_filler_is_accepted(bundled, text):
    (answer,) = bundled.code([text], "fr")
    assert (answer.codes, answer.review) == (("I10",), "")


def test_the_reason_names_the_words_that_got_no_code(bundled):
    (answer,) = bundled.code(["insuffisance cardiaque, HTA et xqzwv"], "fr")
    assert (answer.codes, answer.review) == (("I509", "I10"), "no code for: xqzwv")


def test_an_asterisk_code_is_not_accepted_alone(bundled):
    (answer,) = bundled.code([icd.title("N083")], "en")
    assert answer.review.startswith("N083 needs the code of its underlying disease")


def test_an_implied_code_has_the_evidence_of_its_injury_unless_the_dictionary_says_otherwise(bundled, tmp_path):
    (answer,) = bundled.code(["HTN, heroin toxicity"], "en")
    assert answer.codes == ("I10", "T401", "X42") and answer.evidence[1] == answer.evidence[2]
    write_table(tmp_path / "own.tsv", ["text", "codes"], [("HTN", "I119"), ("heroin toxicity", "T401")])
    answers = Coder.load(dictionary=tmp_path / "own.tsv").code(["heroin toxicity", "HTN, cocaine toxicity"], "en")
    assert [each.codes for each in answers] == [("T401",), ("I119", "T405", "X42")]


def test_it_can_emit_every_terminal_code_and_no_other(bundled):
    assert set(bundled.codes) == icd.terminal_codes()


@pytest.mark.parametrize("lang", ["fr", "hu", "it"])
def test_it_codes_hard_lines_that_it_has_not_learnt(bundled, root, lang):
    labelled = read_labelled(root / f"benchmarks/fresh/{lang}.tsv", lang)
    answers = bundled.code([each.line for each in labelled])
    assert sum(each.allows(answer.codes) for each, answer in zip(labelled, answers, strict=True)) > 0.75 * len(answers)


def test_it_is_small_and_holds_no_readable_text():
    content = b"".join((folder.BUNDLED / name).read_bytes() for name in folder.LINE_MODEL.files)
    assert len(content) < 45e6
    assert [word for word in (b"infarct", b"tumeur", b"unspecified") if word in content.lower()] == []


def test_a_data_frame_keeps_its_columns(bundled):
    frame = bundled.code_frame(pandas.DataFrame({"mine": ["HTA", None], "n": [1, 2]}), "fr", text="mine")
    assert (frame["predicted"].tolist(), frame["n"].tolist()) == (["I10", ""], [1, 2])
