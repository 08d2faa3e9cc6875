"""From text to the underlying cause: what holds a cause back, and that every way in gives the same."""

import csv
import json
import pickle
from pathlib import Path

import pandas
import pytest

from icdseq import Certificate, Coder, IcdseqError, Line, Manner, Pregnancy, Selector
from icdseq.corpora.doubts import parse_review
from icdseq.draft import Draft
from icdseq.habits import load_habits, office_habits, pack_habits
from icdseq.mortality.context.habits import Habits
from icdseq.mortality.practice import Practice
from icdseq.selector import load_pipeline
from icdseq.seq2seq.model import folder
from icdseq.uncertainty import judged_causes
from tests.context.marked import DAYS, certificate, coded
from tests.service.client import running

RELEASED = Path(__file__).parents[1] / "released/0.1.0/model"
LOW, NO_CODE = parse_review("low confidence"), parse_review("text with no code")
TABLE = """id,line,age,manner,injury,interval,text,underlying
1,1,2 days,,,,Respiratory failure,P239
2,1,70,suicide,jumped from a bridge,,Fall from height,X80
1,2,2 days,,,,Pneumonia,P239
3,1,80,,,10 years,Stroke,I694
4,1,80,,,,Pneumonia,J189
"""


@pytest.fixture(scope="module")
def judge():
    selector = load_pipeline((), 1)

    def judged(written, last=None, description=None, **facts):
        """`last` replaces the last line's answer."""
        given, answers = certificate(written, **facts)
        draft = Draft(given, [*answers[:-1], last or answers[-1]], description, Practice.WHO, Habits())
        return judged_causes([draft], selector, Practice.WHO, 0.95)[0]

    return judged


def test_a_doubt_holds_back_only_a_cause_that_it_could_change(judge):
    assert judge("C349 // E669", coded("E669", 0.5, {"E785": 0.4}, LOW)).review == ""
    assert judge("C349 // x", coded("qwzx", 0.5, doubts=NO_CODE)).review == ""
    assert judge("J189 // x", coded("qwzx", 0.9, doubts=NO_CODE)).review == "uncoded text on II could change the cause"
    assert "uncoded text on Ib" in judge("C349 / x", coded("qwzx", 0.99, doubts=NO_CODE)).review
    assert judge("C349 / x", coded("None", 0.2, doubts=NO_CODE)).review == ""
    doubted = judge("J969 / C349", coded("C349", 0.6, {"J449": 0.4}, LOW))
    assert (doubted.cause, doubted.review, doubted.alternatives[0].cause) == ("C349", "low confidence", "J449")
    assert 0.55 < doubted.confidence < 0.75


@pytest.mark.parametrize(
    ("written", "facts", "cause", "review"),
    [
        ("I269", {"sex": 2, "age": 30, "pregnancy": Pregnancy.YES}, "O882", "possible maternal death"),
        ("C509", {"sex": 2, "age": 80, "pregnancy": Pregnancy.YES}, "C509", ""),
        ("T71 W76", {}, "W76", "the intent is not stated"),
        ("S019 W34", {"manner": Manner.HOMICIDE}, "X95", ""),
        ("T71 X70", {"manner": Manner.ACCIDENT}, "X70", "X70 is at odds with the manner of death"),
        ("C349", {"manner": Manner.SUICIDE}, "C349", "C349 is at odds with the manner of death"),
        ("S720 / W19", {"manner": Manner.NATURAL}, "W19", "W19 is at odds with the manner of death"),
        ("J189", {"age": 0}, "J189", "the cause may be P239, if the age of 0 is under 28 days"),
        ("I64 @ 03/2015", {}, "I64", "the cause may be I694, as an interval was not understood"),
        ("T404 X42", {"unread": "manner "}, "X42", "the cause may be X62, as the manner was not understood"),
        ("C349 @ 2015", {"unread": "manner "}, "C349", ""),
        (
            "T07",
            {"description": coded("qwzx")},
            "X599",
            "uncoded text on how the injury occurred could change the cause",
        ),
    ],
)
def test_flags(judge, written, facts, cause, review):
    found = judge(written, **facts)
    assert (found.cause, found.review.removesuffix("low confidence").rstrip("; ")) == (cause, review)


def test_a_cause_against_whos_steps_is_not_accepted(judge):
    found = [judge(f"{effect} / {diabetes}") for effect in ("I219", "J189", "I64") for diabetes in ("E119", "E149")]
    overruled = [each for each in found if "overrules" in each.reason]
    assert overruled and all(each.review.startswith("WHO's steps give E1") for each in overruled)


def test_the_reason_names_the_certificates_lines_and_what_context_did(judge):
    assert judge("[I620 a] due to [W11 b]").reason == (
        "W11: W11 on Ia.2 can cause Ia.1 (SP3); on Ia, I620 becomes S065 (due to an injury)"
    )
    assert judge("R54").reason.endswith("the cause is ill-defined")


@pytest.mark.parametrize(
    ("lang", "texts", "facts", "cause"),
    [
        ("en", ["Liver cancer, due to carcinoma of colon"], {}, "C189"),
        ("fr", ["Hémorragie méningée", "Chute dans les escaliers"], {}, "W10"),
        ("it", ["Impiccamento"], {"manner": "suicide"}, "X70"),
        ("hu", ["Tüdőembólia"], {"sex": 2, "age": 30, "pregnancy": "yes"}, "O882"),
        ("es", ["Insuficiencia respiratoria", "Sepsis"], {"age": DAYS}, "P369"),
    ],
)
def test_each_language_goes_from_text_to_its_cause(bundled, lang, texts, facts, cause):
    (found,) = bundled.code_certificates([Certificate([Line(text) for text in texts], **facts)], lang)
    assert found.selection.cause == cause


def test_a_lone_line_has_no_context(bundled):
    text = "Liver cancer due to colon cancer"
    lone, keyed = bundled.code([Line(text, lang="en"), Line(text, ("I10",), "1", lang="en")])
    assert (lone.codes, keyed.codes) == (("C229", "C189"), ("C787", "C189"))
    assert pickle.loads(pickle.dumps(keyed)) == keyed
    assert keyed.alternatives and ("C229", "C189") not in [other.codes for other in keyed.alternatives]
    assert keyed.titles[1] == "Malignant neoplasm: Colon, unspecified"


def test_a_report_has_no_context_and_no_accepted_cause(bundled):
    report, empty = bundled.code_certificates([Certificate([Line("Fall")] * 5000), Certificate()], "en")
    assert {line.codes for line in report.lines} == {("W19",)} and "place" in report.selection.review
    assert bundled.code_batch([Certificate()], "us", selects=False)[0].lines == []  # as a void IJE record is
    assert (empty.lines, empty.selection.review) == ([], "the certificate has no code")


def test_a_dictionarys_entry_is_subject_to_context(tmp_path):
    (tmp_path / "ours.tsv").write_text("text\tcodes\nqwzx\tA419\n")
    coder = pickle.loads(pickle.dumps(Coder.load(dictionary=tmp_path / "ours.tsv")))
    assert [line.codes for line in coder.code([Line("qwzx", age=DAYS), Line("qwzx", age=50)])] == [("P369",), ("A419",)]


def test_a_file_a_frame_the_api_and_a_batch_agree(bundled, tmp_path, in_process):
    source = tmp_path / "in.csv"
    source.write_text(TABLE)
    in_process("code", "--lang", "en", "--input", source, "--output", "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [row["predicted"] for row in rows] == ["P285", "X80", "P239", "I694", "J189"]
    assert [row["predicted_underlying"] for row in rows] == [row["underlying"] for row in rows]
    frame = pandas.read_csv(source, dtype=str)
    whole, alone = bundled.code_frame(frame, "en"), bundled.code_frame(frame.iloc[[1]], "en")
    assert whole["underlying_reason"].tolist() == [row["underlying_reason"] for row in rows]
    assert whole.iloc[[1]].equals(alone)

    with running(bundled, tmp_path / "db") as client:
        asked = [
            {"part1": ["Fall from height"], "age": 70, "manner": "suicide", "injury": "jumped from a bridge"},
            {"part1": ["Stroke"], "intervals": ["10 years"], "age": 80},
        ]
        answer = client.json("POST", "code", json={"certificates": asked, "lang": "en"})
        assert [each["reason"] for each in answer["certificates"]] == [rows[at]["underlying_reason"] for at in (1, 3)]
        assert [answer["lines"][1]["changes"][0][name] for name in ("was", "code")] == ["I64", "I694"]
        batch = client.coded(TABLE, "in.csv", lang="en")
        assert [" ".join(line["codes"]) for line in client.lines(batch)] == [row["predicted"] for row in rows]
        # A newborn's pneumonia is not an adult's, and its code is no rule for the wording.
        decision = {"position": 2, "revision": 0, "codes": ["P239"], "equal_lines": True}
        assert client.json("POST", f"batches/{batch}/decisions", json=decision)["lines"] == 1
        assert client.get(f"/api/batches/{batch}/corrections").text.rstrip().endswith("certificate")


def test_causes_are_scored_from_text_where_lines_have_no_codes(tmp_path, in_process):
    (tmp_path / "in.csv").write_text(TABLE.replace("J189", "J180"))
    in_process("code", "--lang", "en", "--input", "in.csv", "--output", "out.csv")
    for arguments in ("evaluate", "--lang", "en", "--data", "in.csv"), ("score", "in.csv", "out.csv"):
        scores = json.loads(in_process(*arguments, "--json").out)
        assert (list(scores), scores["underlying"]["accuracy"]["code"]) == (["underlying"], 0.75)


def test_a_manner_that_makes_no_sense_holds_back_an_external_cause(bundled):
    frame = pandas.DataFrame({"id": [1, 2], "text": ["Fall from height"] * 2, "manner": ["17", "accident"]})
    held, accepted = bundled.code_frame(frame, "en")["underlying_review"]
    assert "X80, as the manner was not understood" in held and "manner" not in accepted


def test_typed_lines_make_one_certificate(in_process):
    shown = in_process("code", "--lang", "en", "--certificate", "Sepsis", "II: Anemia", "Age: 2 days").out
    assert "context: A419 becomes P369 (in a newborn)\nII: Anemia" in shown and "Underlying cause\n  P369" in shown
    assert "Underlying cause\n  I219" in in_process("code", "--lang", "fr", "--certificate", "IDM").out
    for texts in ["a"] * 6, ["age: 3"], ["a", "Ia: b"], ["a", "manner: odd"], ["a", "age: old"]:
        with pytest.raises(IcdseqError):
            in_process("code", "--certificate", *texts)


def test_an_offices_habits_are_found_and_stored(tmp_path):
    def office(text, code, **facts):
        return Certificate([Line(text, (code,), "1", 1, "en", interval=facts.pop("interval", ""))], "1", **facts)

    followed = [office("Stroke", "I694", interval="5 years")] * 3 + [office("Stroke", "I64", interval="5 years")]
    habits = office_habits([*followed, office("Sepsis", "A419", age=DAYS)], Practice.WHO)
    assert habits == Habits(frozenset({"perinatal"}))
    folder.write(tmp_path / "model", pack_habits(habits), False)
    for file in RELEASED.iterdir():
        (tmp_path / "model" / file.name).symlink_to(file)
    assert load_habits([tmp_path / "model"]) == habits


def test_training_records_the_habits(toy_model):
    assert "missing-cause" in load_habits([toy_model]).exceptions


def test_an_offices_older_model_keeps_its_codes_and_refers_the_cause():
    newborn = Certificate([Line("pneumopathie")], age=DAYS)
    (found,) = Coder.load(RELEASED).code_certificates([newborn], "fr")
    assert found.lines[0].codes == ("J189",)
    assert "the cause may be P239, by a rule" in found.selection.review


def test_an_illegible_line_holds_the_cause_back_and_a_dash_does_not():
    certificates = [Certificate([Line(text, number=1), Line("HTA", number=6)]) for text in ("???", "-")]
    illegible, blank = (each.selection for each in Coder.load().code_certificates(certificates, "fr"))
    assert "Ia" in illegible.review and "Ia" not in blank.review


@pytest.mark.parametrize("order", [[0, 1, 2], [0, 2, 1]])
def test_rows_that_disagree_on_the_person_hold_the_cause_back(order):
    rows = {"certificate": [1, 1, 2], "line": [1, 2, 1], "sex": ["M", "F", "F"], "age": [70, None, 70]}
    frame = pandas.DataFrame(rows | {"text": ["pneumonia", "lung cancer", "stroke"], "codes": ["J189", "C349", "I64"]})
    for found in Coder.load().code_frame(frame.iloc[order], "en"), Selector.load().select_frame(frame.iloc[order]):
        assert found.underlying_review.sort_index().str.contains("rows disagree").tolist() == [True, True, False]
