import json
import pickle
import random
import re
import subprocess
import sys

import numpy as np
import pandas
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

import icdseq
from icdseq import Certificate, Coder, Selector
from icdseq.corpora.errors import IcdseqError
from icdseq.seq2seq.underlying.sources.columns import Kind, column_of, number
from icdseq.service.coding_routes import coding_routes

SOURCES = {"lab": ["lab_*"], "drugs": ["drugs"], "story": ["story"]}
# Each cause with its glucose, its troponin test, its drug and how relatives tell it.
CAUSES = {
    "E149": (20, "negative", "metformin", "diabetes"),
    "I219": (6, "positive", "clopidogrel", "myocardial infarction"),
    "J189": (6, "negative", "amoxicillin", "pneumonia"),
}
DRUGS = [drug for _, _, drug, _ in CAUSES.values()]


def invent(count, seed):
    """Each source points to the true cause about three times in four, independently of the others."""
    rng, rows = random.Random(seed), []
    for key in range(count):
        cause = rng.choice(sorted(CAUSES))
        lab, drugs, story = (CAUSES[cause if rng.random() < 0.65 else rng.choice(sorted(CAUSES))] for _ in range(3))
        rows.append(
            {
                "certificate": key + 1,
                "Sexe": rng.choice("MF"),
                "age": rng.randrange(40, 95),
                "lab_glucose": round(rng.gauss(lab[0], 2), 1),
                "lab_troponin": lab[1],
                "drugs": "; ".join([drugs[2], *rng.sample(["paracetamol", "omeprazole", "folic acid"], 2)]),
                "story": f"Zebulon was ill for {rng.randrange(9)} days. The doctor said: {story[3]}.",
                "town": "Szeged",
                "underlying": cause,
            }
        )
    return pandas.DataFrame(rows)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    invent(900, 0).to_csv(folder / "train.csv", index=False)
    icdseq.train(folder / "model", "en", folder / "train.csv", sources=SOURCES, epochs=4)
    return folder / "model"


@pytest.fixture(scope="module")
def selector(model):
    return Selector.load(model)


@pytest.fixture
def cases():
    return invent(300, 1)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["5,2", "<0.5", "7", "", "not done", "1e2"], Kind.NUMBER),
        (["0", "1", "1", "0"], Kind.NUMBER),
        (["Yes", "No", "No", "Don't know", "1"], Kind.CATEGORY),
        (["<30 minutes", ">24 hr", "0.5-24 hours"] * 9, Kind.CATEGORY),
        (["Yes, always", "No, never"] * 9, Kind.CATEGORY),
        (["a; b", "b", "a; c", "c; b", "a", "a; b; c"], Kind.LIST),
        (['["a", "b"]', '["b"]', '["a", "c"]', '["c", "b"]', "[]"], Kind.LIST),
        (["I10 E11.9", "J189", ""], Kind.LIST),
        (["she had a fever, and then she coughed for a week", "he fell from a roof and never woke up"], Kind.TEXT),
        ([f"failure of organ {letter}" for letter in "abcdefghijklmnopqrstuvwxyz"], Kind.TEXT),
    ],
)
def test_a_columns_type_is_found_from_its_values(cells, kind):
    assert column_of("column", cells).kind == kind


def test_numbers_are_read_however_they_are_written():
    rng = random.Random(0)
    for value in (round(rng.uniform(-500, 500), rng.randrange(4)) for _ in range(200)):
        assert {number(each) for each in (f"{value}", f" <{value}", f"{value}".replace(".", ","), f"{value:e}")} == {
            value
        }
    assert {number(each) for each in ("", "nan", "inf", "1.2.3", "5 mg")} == {None}


def test_the_expert_beats_each_source_and_its_confidence_is_true_in_every_tier(model, in_process, tmp_path):
    invent(3000, 1).to_csv(tmp_path / "dev.csv", index=False)
    run = in_process(
        "evaluate", "--model", model, "--data", tmp_path / "dev.csv", "--json", "--report", tmp_path / "r.html"
    )
    tiers = json.loads(run.out)["sources"]
    assert list(tiers) == ["lab alone", "drugs alone", "story alone", "lab", "+ drugs", "+ story"]
    alone = [tiers[f"{name} alone"]["accuracy"] for name in SOURCES]
    assert min(alone) > 0.68 and tiers["+ story"]["accuracy"] > max(alone) + 0.05
    assert max(each["calibration_error"] for each in tiers.values()) < 0.08
    assert "J18.9" in (tmp_path / "r.html").read_text()


def test_select_keeps_every_column_and_can_be_scored(model, cases, in_process, tmp_path):
    cases.to_csv(dev := tmp_path / "dev.csv", index=False)
    in_process("select", "--model", model, "--input", dev, "--output", out := tmp_path / "out.csv")
    written = pandas.read_csv(out)
    assert written[list(cases)].equals(cases)
    scores = json.loads(in_process("score", dev, out, "--json").out)["underlying"]
    assert scores["accuracy"]["code"] == (written.predicted_underlying == cases.underlying).mean() > 0.8


def test_the_reason_names_sources_and_findings_but_no_negated_one(selector, cases):
    case = cases[:1].assign(lab_glucose=6, lab_troponin="positive", drugs="clopidogrel", story="myocardial infarction")
    negated = case.assign(certificate=2, story="No myocardial infarction.")
    reasons = selector.select_frame(pandas.concat([case, negated])).underlying_reason.tolist()
    for part in (
        "I219: from",
        "lab (lab_troponin = positive",
        "drugs (drugs has clopidogrel",
        'I219 "myocardial infarction"',
    ):
        assert part in reasons[0]
    assert 'I219 "' not in reasons[1]


def test_a_source_may_be_missing_for_a_case_or_a_file(selector, cases):
    blank = selector.select_frame(cases.assign(lab_glucose=None, lab_troponin="NA"))
    gone = selector.select_frame(cases.drop(columns=["lab_glucose", "lab_troponin"]))
    results = ["predicted_underlying", "underlying_confidence", "underlying_reason"]
    assert blank[results].equals(gone[results]) and gone.underlying_reason.str.endswith("; missing: lab").all()
    assert gone.underlying_confidence.mean() < selector.select_frame(cases).underlying_confidence.mean() - 0.03


def test_an_answer_is_the_same_in_any_batch_and_process(selector, cases):
    whole = selector.select_frame(cases[:12])
    apart = pandas.concat(pickle.loads(pickle.dumps(selector)).select_frame(cases[at : at + 4]) for at in (0, 4, 8))
    assert whole.equals(apart)


def test_cases_may_be_mappings_with_lists_and_get_alternatives(selector, cases):
    rows = cases[:20].to_dict("records")
    found = selector.select_cases(row | {"drugs": row["drugs"].split("; ")} for row in rows)
    assert [each.reason for each in found] == selector.select_frame(cases[:20]).underlying_reason.tolist()
    for each in found:
        assert {each.cause, *dict(each.alternatives)} == set(CAUSES)
        assert each.confidence + sum(dict(each.alternatives).values()) <= 1 + 1e-9
    assert selector.select_cases([]) == []


def test_headings_may_change_their_case_and_marks(selector, cases):
    renamed = cases.rename(columns=lambda name: name.upper().replace("_", " "))
    assert selector.select_frame(renamed).underlying_reason.equals(selector.select_frame(cases).underlying_reason)


def test_cases_are_selected_over_http(selector, cases):
    rows = cases[:3].to_dict("records")
    app = FastAPI()
    app.include_router(coding_routes(Coder.load(), selector))
    answers = TestClient(app).post("/select/cases", json={"cases": rows}).json()["certificates"]
    assert [(each["cause"], each["confidence"]) for each in answers] == [
        each[:2] for each in selector.select_cases(rows)
    ]


def test_a_new_category_sends_its_case_to_review(model, cases):
    cases.loc[3, "lab_troponin"] = "borderline"
    reviews = Selector.load(model, accuracy=0.01).select_frame(cases).underlying_review
    assert reviews[reviews != ""].to_dict() == {3: "lab_troponin has a value that training did not have"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda cases: cases.astype(str).assign(lab_glucose=np.where(cases.index == 4, "secret", "5")),
            "row 5: .*held numbers",
        ),
        (lambda cases: cases.assign(lab_troponin=1), "row 1: the column 'lab_troponin' held categories"),
        (lambda cases: cases.assign(story=3), "row 1: the column 'story' held text"),
        (
            lambda cases: cases.rename(columns={"lab_glucose": "glucose"}),
            "source lab, but not its column 'lab_glucose'",
        ),
        (lambda cases: cases[["certificate", "age", "town"]], "has no column of the model's sources"),
        (lambda cases: cases.assign(certificate=7), "row 2: duplicate key"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(selector, cases, change, message):
    with pytest.raises(IcdseqError, match=message) as error:
        selector.select_frame(change(cases))
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        (["lab=labs_*"], "the source lab asks for 'labs_*'"),
        (["cheat=underlying"], "the source cheat asks for 'underlying'"),
        (["a=story", "b=st*"], "'story' is in both a and b"),
        (["story"], "--source takes NAME=COLUMNS"),
    ],
)
def test_wrong_sources_are_refused(model, in_process, tmp_path, sources, message):
    given = [f"--source={each}" for each in sources]
    with pytest.raises(IcdseqError, match=re.escape(message)):
        in_process("train", "--data", model.parent / "train.csv", "--out", tmp_path / "out", *given)
    assert not (tmp_path / "out").exists()


def test_the_model_is_not_mistaken_for_one_of_certificates(model, selector):
    with pytest.raises(IcdseqError, match="selects from several sources"):
        Coder.load(model)
    with pytest.raises(IcdseqError, match="give it cases"):
        selector.select([Certificate()])


def test_the_model_holds_no_text_and_runs_without_torch(model):
    stored = b"".join(path.read_bytes() for path in model.iterdir()).lower()
    assert not [word for word in ("zebulon", "doctor", "negative", *DRUGS) if word.encode() in stored]
    script = (
        "import sys; sys.modules['torch'] = None; import icdseq; icdseq.Selector.load('model').select_file('train.csv')"
    )
    run = subprocess.run([sys.executable, "-c", script], cwd=model.parent, capture_output=True, check=True)
    assert len(run.stdout.splitlines()) == 901
