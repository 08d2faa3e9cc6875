"""An invented office that always takes the first code of Part II, which neither WHO nor the bundled selector does."""

import csv
import json
import random
import shutil

import pytest

import icdseq
from icdseq import Coder, IcdseqError, Selector
from icdseq.corpora import icd
from icdseq.corpora.formats import read_causes, write_table
from icdseq.mortality.practice import Practice, in_edition
from icdseq.seq2seq.model import folder
from icdseq.seq2seq.underlying.inference import conditions_of
from icdseq.seq2seq.underlying.invent import invent
from tests.underlying.certificates import certificate, random_certificates

CODES = ["I219", "I251", "J189", "C349", "E149", "I64", "G309", "K746", "J449", "X95"]
HEADER = ["certificate", "codes_Ia", "codes_Ib", "codes_II", "underlying"]


def write_office(path, count, seed):
    rng = random.Random(seed)
    drawn = (rng.sample(CODES, 3) for _ in range(count))
    write_table(path, HEADER, ([key, *codes, codes[2].replace("X95", "X959")] for key, codes in enumerate(drawn)))
    return path


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    path = tmp_path_factory.mktemp("office")
    icdseq.train(path / "model", data=write_office(path / "train.tsv", 500, 0), from_scratch=True, epochs=6)
    write_office(path / "test.tsv", 100, 1)
    return path


def accuracy(model, path):
    certificates = read_causes(path).certificates
    found = Selector.load(model).select(certificates)
    return sum(each.underlying == one.cause for each, one in zip(certificates, found, strict=True)) / len(found)


def test_a_selector_learns_an_offices_habit_and_spelling(office):
    assert accuracy(None, office / "test.tsv") < 0.4 and accuracy(office / "model", office / "test.tsv") > 0.97
    (found,) = Selector.load(office / "model").select([certificate("I219 / I251 // X95")])
    assert found.cause == "X959" and "overrules WHO's steps, which give I219" in found.reason
    assert found.confidence <= 51 / 52  # Fifty certificates were held out.


def test_fine_tuning_learns_the_habit_too(office, tmp_path):
    icdseq.train(tmp_path / "model", data=office / "train.tsv", epochs=8)
    assert accuracy(tmp_path / "model", office / "test.tsv") > 0.95


def test_a_few_certificates_leave_the_bundled_selector_nearly_as_it_was(tmp_path):
    write_table(tmp_path / "few.tsv", HEADER, [[1, "I219", "I251", "", "I219"], [2, "J189", "C349", "I10", "C349"]])
    icdseq.train(tmp_path / "model", data=tmp_path / "few.tsv")
    others = random_certificates(300, CODES)
    before, after = (Selector.load(model).select(others) for model in (None, tmp_path / "model"))
    assert sum(one.cause == other.cause for one, other in zip(before, after, strict=True)) > 285


def test_a_few_certificates_that_contradict_the_selector_stop_it_accepting(office, tmp_path):
    icdseq.train(tmp_path / "model", data=office / "test.tsv", epochs=1)
    assert all(each.review for each in Selector.load(tmp_path / "model").select(random_certificates(50, CODES)))


def test_the_bundled_model_stands_in_for_a_missing_part(office, toy_model):
    assert sorted(path.name for path in (office / "model").iterdir()) == sorted(folder.SELECTOR.files)
    assert Coder.load(office / "model").code(["IDM"], "fr")[0].codes == ("I219",)
    assert Selector.load(toy_model).select([certificate("I509 / I10")])[0].cause == "I110"


def test_text_and_causes_train_both_parts(in_process, tmp_path):
    rows = [
        (key, line, *entry, "I251")
        for key in range(20)
        for line, entry in [(1, ("stroke", "I64")), (2, ("CAD", "I251"))]
    ]
    write_table(tmp_path / "in.tsv", ["certificate", "line", "text", "codes", "underlying"], rows)
    said = in_process("train", "--data", "in.tsv", "--from-scratch", "--epochs", 2, "--out", "model").err
    assert sorted(path.name for path in (tmp_path / "model").iterdir()) == sorted(
        {*folder.FILES} - {*folder.SOURCES.files}
    )
    assert "20 certificates with an underlying cause" in said and "wrote the selector" in said
    facts = json.loads(in_process("info", "--model", "model", "--json").out)
    assert (facts["lines"], facts["selector_certificates"], facts["selector_practices"]) == (40, 20, ["who"])


def test_another_practice_changes_only_the_edition_of_an_offices_selector(office):
    given = [certificate("I219 / I251 // X95"), certificate("I219 / I251 // G309")]
    assert [each.cause for each in Selector.load(office / "model").select(given, "us")] == ["X95", "G309"]


def test_an_ensemble_is_less_sure_where_its_members_differ(office):
    agreed, disputed = Selector.load([office / "model", folder.BUNDLED]).select(
        [certificate("J189 / I64 // I64"), certificate("I219 / I251 // G309")]
    )
    assert agreed.cause == "I64" and disputed.confidence < 0.6 and disputed.review == "low confidence"
    assert {disputed.cause, disputed.alternatives[0].cause} == {"I219", "G309"}


@pytest.mark.parametrize("name", folder.SELECTOR.files)
def test_a_damaged_selector_is_refused(office, tmp_path, name):
    copy = shutil.copytree(office / "model", tmp_path / "copy")
    (copy / name).unlink()
    with pytest.raises(IcdseqError, match=f"is damaged: {name}"):
        Selector.load(copy)


@pytest.mark.parametrize("practice", Practice)
def test_invented_certificates_have_every_code_that_the_line_model_emits(practice):
    real = [conditions_of(certificate("J960 / J189 // I10", sex=1, age=70))]
    invented = list(invent(real, 30_000, practice, random.Random(0)))
    codes = {code for each in invented for line in each.lines for code in line}
    assert codes >= {in_edition(code, practice) for code in icd.terminal_codes()}
    assert any(each.pregnancy for each in invented)


def test_score_evaluate_and_audit_take_causes(in_process, tmp_path):
    rows = [
        [1, "I219", "I251", "", "I219"],
        [2, "C787", "C189", "", "C187"],
        [3, "J189", "C349", "", "I10"],
        [4, "R99", "", "", ""],
        [5, "X95", "", "", "X959"],
    ]
    write_table(tmp_path / "in.tsv", HEADER, rows)
    in_process("select", "--input", "in.tsv", "--output", "out.tsv")
    scored = json.loads(in_process("score", "in.tsv", "out.tsv", "--json").out)
    assert list(scored) == ["underlying"]
    scores = scored["underlying"]
    assert scores["accuracy"] == {"code": 0.25, "category": 0.75, "block": 0.75, "chapter": 0.75}
    assert (scores["count_error"], scores["causes"]["C349"]) == (0.75, {"hits": 0, "reference": 0, "run": 1})
    assert icdseq.score_causes(tmp_path / "in.tsv", tmp_path / "out.tsv").as_json() == scores
    evaluated = json.loads(in_process("evaluate", "--data", "in.tsv", "--json", "--report", "report.html").out)
    assert evaluated["underlying"].items() >= scores.items() and evaluated["underlying"]["accepted"] == 1
    assert "Causes by chapter" in (page := (tmp_path / "report.html").read_text()) and "C34.9" in page
    found = list(csv.DictReader(in_process("audit", "--input", "in.tsv").out.splitlines(), delimiter="\t"))
    assert {(row["row"], row["codes"], row["suggestion"]) for row in found} == {
        ("3", "Ia C787; Ib C189", "C189"),
        ("4", "Ia J189; Ib C349", "C349"),
    }


def test_audit_lists_an_invalid_cause_and_not_another_edition(in_process, tmp_path):
    write_table(tmp_path / "in.tsv", HEADER, [[1, "C798", "", "", "C798"], [2, "I489", "", "", "I48"]])
    found = csv.DictReader(in_process("audit", "--input", "in.tsv").out.splitlines(), delimiter="\t")
    assert [row["reason"] for row in found] == ["C798 is not valid as an underlying cause"]


def test_causes_that_cannot_be_read_are_named_and_the_lines_still_scored(in_process, tmp_path):
    (tmp_path / "in.csv").write_text("certificate,text,codes,underlying\n1,stroke,I64,I64\n")
    done = in_process("evaluate", "--lang", "en", "--data", "in.csv", "--json")
    assert "causes were left out" in done.err and "underlying" not in json.loads(done.out)


def test_a_reference_needs_only_keys_and_causes_and_a_run_with_no_cause_scores_nothing(in_process, tmp_path):
    (tmp_path / "official.csv").write_text("certificate,underlying\n1,I64\n")
    (tmp_path / "run.csv").write_text("certificate,line,codes,predicted_underlying\n1,1,I64,\n")
    assert json.loads(in_process("score", "official.csv", "run.csv", "--json").out)["underlying"]["missing"] == 1


def test_a_carried_official_cause_is_not_scored_as_a_prediction(in_process, tmp_path):
    (tmp_path / "in.csv").write_text("certificate,line,text,codes,underlying\n1,1,stroke,I64,I64\n")
    (tmp_path / "coded.csv").write_text("certificate,line,text,codes,underlying,predicted\n1,1,stroke,I64,I64,I64\n")
    scores = json.loads(in_process("score", "in.csv", "coded.csv", "--json").out)
    assert scores["f1"] == 1 and "underlying" not in scores
