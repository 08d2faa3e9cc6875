import csv
import json
import shutil
import signal
import subprocess
import sys

import pytest

from icdseq import Coder, IcdseqError
from icdseq.corpora.formats import read_lines
from icdseq.seq2seq.model import folder
from tests.formats.invented import MEDCOD, save


def rows(path, delimiter="\t"):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def test_code_prints_codes_with_titles(command):
    printed = command("code", "--lang", "fr", "IDM, HTA").stdout
    assert "I219" in printed and "Essential (primary) hypertension" in printed and "review" not in printed


def test_lines_and_pipes_give_json_with_evidence(command):
    given = command("code", "--lang", "it", "--format", "jsonl", "=BPCO e IMA").stdout
    assert given == command("code", "--lang", "it", "--format", "jsonl", "--input", "-", input="=BPCO e IMA\n").stdout
    spans = [(each["code"], each["start"], each["end"]) for each in json.loads(given)["evidence"]]
    assert spans == [("J449", 1, 5), ("I219", 8, 11)]


def test_a_table_is_coded_and_scored_by_its_predictions(command, toy_model, tmp_path):
    (tmp_path / "in.tsv").write_text("note\ttext\tcodes\n007\tstroke\tI64\nNA\tdementia\tG309\n")
    command("code", "--model", toy_model, "--input", "in.tsv", "--output", "out.tsv")
    assert [(row["note"], row["predicted"]) for row in rows(tmp_path / "out.tsv")] == [("007", "I64"), ("NA", "F03")]
    scores = json.loads(command("score", "in.tsv", "out.tsv", "--against", "in.tsv", "--json").stdout)
    assert (scores["f1"], scores["comparison"]["difference"]) == (0.5, -0.5)


def test_the_model_gives_a_files_language_and_columns_reach_the_dictionary(command, toy_model, tmp_path):
    (tmp_path / "in.csv").write_bytes("mine;n\nstroke;1\nMénière;2\n".encode("cp1252"))
    (tmp_path / "own.csv").write_bytes("mine;codes\nMénière;H810\n".encode("cp1252"))
    command(
        "code",
        "--model",
        toy_model,
        "--input",
        "in.csv",
        "--output",
        "out.tsv",
        "--dictionary",
        "own.csv",
        "--column",
        "text=mine",
    )
    assert [(row["mine"], row["predicted"]) for row in rows(tmp_path / "out.tsv")] == [
        ("stroke", "I64"),
        ("Ménière", "H810"),
    ]


def test_a_certificate_in_two_paths_counts_once_and_a_shared_key_twice(command, tmp_path):
    (tmp_path / "a.csv").write_text("certificate,line,text,codes\n1,1,stroke,I64\n2,1,gout,M109\n")
    (tmp_path / "b.csv").write_text("certificate,line,text,codes\n1,1,stroke,I64\n2,1,fall,W19\n")
    command("prepare", "--data", "a.csv", "--data", "b.csv", "--out", "parts")
    assert [line.text for line in read_lines(tmp_path / "parts/train.tsv")] == ["stroke", "gout", "fall"]


def test_a_budget_sends_that_share_of_a_file_to_review(command, root, tmp_path):
    command("code", "--input", root / "examples/it.tsv", "--output", "out.tsv", "--budget", 0.2)
    assert 8 <= sum(bool(row["review"]) for row in rows(tmp_path / "out.tsv")) <= 10


def test_an_accuracy_out_of_reach_is_said(command, toy_model):
    done = command("code", "--model", toy_model, "--accuracy", 0.9999, "stroke")
    assert "did not reach" in done.stderr and "I64" in done.stdout and "review: low confidence" in done.stdout


@pytest.mark.parametrize(("level", "count"), [("line", 40), ("document", 11), ("code", 46)])
def test_prepare_writes_a_level_that_reads_back(command, root, tmp_path, level, count):
    said = command("prepare", "--data", root / "examples/clef", "--level", level, "--out", "parts").stderr
    parts = [list(read_lines(tmp_path / f"parts/{name}.tsv")) for name in ("train", "tune", "test")]
    assert [len({line.certificate for line in part}) for part in parts] == [9, 1, 1]
    assert sum(map(len, parts)) == count
    assert "CausesBrutes_FR_train.csv" in said and "FR_test" not in said and "could not be aligned" in said


def test_audit_puts_a_wrong_code_first(command, toy_model, tmp_path):
    (tmp_path / "in.csv").write_text("text,codes\nstroke,I64\ndiabetes,C61\nDiabetes,E149\npneumonia,J189\n")
    command("audit", "--model", toy_model, "--input", "in.csv", "--output", "audit.tsv")
    assert [(row["row"], row["suggestion"]) for row in rows(tmp_path / "audit.tsv")] == [("3", "E149")]
    assert {row["codes"] for row in rows(tmp_path / "audit.conflicts.tsv")} == {"C61", "E149"}


def test_a_report_quotes_text_only_when_asked(in_process, toy_model, toy_test_set, tmp_path):
    data = tmp_path / "test.tsv"
    data.write_text(f"{toy_test_set.read_text()}x\t1\tSecret stroke\tJ189\n")  # A mistake, which a report shows.
    arguments = ["evaluate", "--model", toy_model, "--data", data, "--report", "report.html", "--json"]
    assert json.loads(in_process(*arguments).out)["f1"] > 0.98
    assert "Secret" not in (tmp_path / "report.html").read_text()
    in_process(*arguments, "--show-text")
    assert "Secret stroke" in (tmp_path / "report.html").read_text()


WRITERS = [
    "code --input MedCod.csv --output out/MedCod.csv",
    "code --input folder --output out/coded.xlsx",
    "audit --input folder/a.csv --output out/audit.csv",
    "evaluate --data folder --report out/report.html",
    "prepare --data folder --out out",
    "fairseq export --data folder --out out/text",
]


@pytest.mark.parametrize("line", WRITERS)
def test_what_a_command_writes_is_as_private_as_its_input(in_process, root, tmp_path, line):
    save(tmp_path / "MedCod.csv", f"{MEDCOD}1;0;stroke;;;0;0\n").chmod(0o600)
    save(tmp_path / "folder/a.csv", (root / "examples/en.tsv").read_bytes()).parent.chmod(0o700)
    in_process(*line.split())
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "out").rglob("*") if path.is_file()} == {0o600}


@pytest.mark.parametrize(
    "line",
    [
        "code stroke --format csv --output",
        "code --input a.csv --format csv --output",
        "audit --input a.csv --format csv --output",
        "evaluate --data a.csv --report",
    ],
)
def test_no_command_replaces_a_file_of_its_model(in_process, root, tmp_path, line):
    save(tmp_path / "a.csv", "text,codes\nstroke,I64\n")
    shutil.copytree(root / "tests/released/0.1.0/model", tmp_path / "model")
    with pytest.raises(IcdseqError, match="a model's file"):
        in_process(*line.split(), "model/model.json", "--model", "model")


def test_the_bundled_model_is_not_replaced_from_python(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "BUNDLED", shutil.copytree(folder.BUNDLED, tmp_path / "bundled"))
    with pytest.raises(IcdseqError, match="a model's file"):
        Coder.load().code_file(save(tmp_path / "a.txt", "stroke"), tmp_path / "bundled/encoder.onnx")


def test_corrections_with_no_scope_and_empty_entries_change_no_code(in_process, tmp_path):
    save(tmp_path / "old.tsv", "text\tcodes\tlang\tmodel_codes\tdecided_at\nIDM\tC55\tfr\tI219\t2026-03-01\n")
    save(tmp_path / "blank.tsv", "text\tcodes\nHTA\t\n")
    done = in_process("code", "--lang", "fr", "--dictionary", "old.tsv", "--dictionary", "blank.tsv", "IDM", "HTA")
    assert "I219" in done.out and "I10" in done.out
    assert "download them again: row 2" in done.err and "have no text or no code: row 2" in done.err


def test_info(command, toy_model):
    facts = json.loads(command("info", "--model", toy_model, "--json").stdout)
    assert (facts["languages"], facts["codes"], facts["lines"], facts["format"]) == (["en"], 13, 2400, 1)


def test_fairseq_files_go_out_and_come_back(command, root, tmp_path):
    test = root / "examples/clef/FR/test"
    command("fairseq", "export", "--data", root / "examples/clef", "--input", test, "--out", "text")
    assert (tmp_path / "text/sentencepiece.model").exists()
    assert "R57 .0\n" in (tmp_path / "text/train.codes").read_text()
    command("prepare", "--data", "text/train.text", "--out", "again")
    again = [line for name in ("train", "tune", "test") for line in read_lines(tmp_path / f"again/{name}.tsv")]
    assert ("choc cardiogenique", ("R570",)) in {(line.text, line.codes) for line in again}

    def generate(codings):
        blocks = [f"S-{n}\t▁x\nH-{n}\t-0.1\t{codes}\nH-{n}\t-2\tA00 .0\n" for n, codes in enumerate(codings)]
        (tmp_path / "generated.txt").write_text("2027 | INFO | loading\n" + "".join(reversed(blocks)))

    generate((tmp_path / "text/test.codes").read_text().splitlines())
    assert json.loads(command("score", "text/test.text", "generated.txt", "--json").stdout)["f1"] == 1
    assert "lines, but" in command("fairseq", "code", "--input", test, "--generated", "generated.txt", status=1).stderr
    generate([".9 I21 .9 I10", *[""] * (len((tmp_path / "text/input.text").read_text().splitlines()) - 1)])
    command("fairseq", "code", "--input", test, "--generated", "generated.txt", "--output", "CausesCalculees.csv")
    assert [row["ICD10"] for row in rows(tmp_path / "CausesCalculees.csv", ";")][:3] == ["I219", "I10", ""]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["code"], "give either lines"),
        (["code", "--input", "absent.csv"], "absent.csv: cannot be read"),
        (["code", "--input", "bad.csv", "--output", "bad.csv"], "would replace an input"),
        (["code", "--model", ".", "stroke"], "not a model folder"),
        (["code", "--accuracy", "95", "stroke"], "such as 0.95"),
        (["train", "--lang", "en", "--data", "bad.csv", "--out", "model"], "bad.csv, row 3"),
        (["train", "--lang", "xx", "--out", "model"], "no titles or lexicon for xx"),
        (["train", "--lang", "en", "--data", "plain.txt", "--out", "model"], "no line has codes"),
        (["train", "--data", "good.csv", "--dev", "good.csv", "--out", "model"], "also in --data"),
        (["code", "stroke", "--dictionary", "good.csv", "--output", "good.csv"], "would replace an input"),
        (["score", "plain.txt", "plain.txt"], "no line has codes"),
    ],
)
def test_bad_input_gets_one_line(command, tmp_path, arguments, cause):
    (tmp_path / "bad.csv").write_text("text,codes\nstroke,I64\nsecret,I6\n")
    (tmp_path / "good.csv").write_text("text,codes\nsecret,I64\n")
    (tmp_path / "plain.txt").write_text("secret\n")
    said = command(*arguments, status=1).stderr.splitlines()[-1]
    assert said.startswith("icdseq: ") and cause in said and "secret" not in said
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.csv", "good.csv", "plain.txt"]


def start_coding(model, *arguments):
    line = [sys.executable, "-m", "icdseq", "code", "--model", model, "--input", "-", *arguments]
    return subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def test_ctrl_c_leaves_the_old_output(toy_model, tmp_path):
    (tmp_path / "out.tsv").write_text("old")
    with start_coding(toy_model, "--output", tmp_path / "out.tsv") as process:
        process.stdin.write(b"stroke\n" * 400_000)  # It returns once the process has read nearly all of it.
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=30)[1], process.returncode) == (b"icdseq: interrupted\n", 130)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.tsv", "old")]


def test_a_closed_pipe_gets_one_line(toy_model):
    with start_coding(toy_model) as process:
        process.stdout.close()
        process.stdin.write(b"stroke\n" * 1000)
        process.stdin.close()
        assert (process.wait(30), process.stderr.read()) == (141, b"icdseq: the reader of the output closed the pipe\n")


@pytest.mark.skipif(not shutil.which("make") or sys.platform != "linux", reason="needs make on Linux")
def test_make_takes_lang_from_its_command_line_and_gives_the_locale_back(root):
    def planned(*arguments):
        line = [
            "env",
            "-u",
            "MAKEFLAGS",
            "LANG=it_IT.UTF-8",
            "make",
            "-n",
            "-o",
            ".venv/has-train",
            "train",
            *arguments,
        ]
        return subprocess.run(line, cwd=root, capture_output=True, text=True, check=False)

    assert "give LANG" in planned().stderr
    plan = planned("LANG=fr", "DATA=my $data's").stdout
    assert "env 'LANG=it_IT.UTF-8'" in plan and "--lang 'fr' --out 'models/fr'" in plan and "'my $data'\\''s'" in plan
