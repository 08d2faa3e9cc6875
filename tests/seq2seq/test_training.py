import os
import subprocess
import sys

import pytest

import icdseq
from icdseq import Coder, Line
from icdseq.corpora.formats import read_lines, write_table
from icdseq.seq2seq.model import folder, storage
from icdseq.seq2seq.training import loop
from icdseq.seq2seq.training.dataset import Dataset
from icdseq.seq2seq.training.schedule import Schedule


def accuracy(model, lines):
    lines = lines if isinstance(lines, list) else list(read_lines(lines))
    return sum(a.codes == line.codes for a, line in zip(Coder.load(model).code(lines), lines, strict=True)) / len(lines)


class Killed(Exception):
    pass


def test_a_killed_run_resumes_to_the_same_model_unless_settings_differ(root, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)

    def train(name, kill_at=None, seed=0):
        rounds = []

        def watch(schedule):
            rounds.append(schedule.rounds)
            if len(rounds) == kill_at:
                raise Killed

        try:
            data = root / "examples/en.tsv"
            icdseq.train(tmp_path / name, "en", data, from_scratch=True, epochs=50, seed=seed, watch=watch)
        except Killed:
            assert not (tmp_path / name).exists()
        return rounds[0]

    train("whole")
    assert [train("cut", 2, seed=1), train("cut", 3), train("cut")] == [0, 0, 2]
    assert (
        folder.LINE_MODEL.read_manifest(tmp_path / "cut")["sha256"]
        == folder.LINE_MODEL.read_manifest(tmp_path / "whole")["sha256"]
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut", "whole"]


def test_fifty_lines_are_enough_to_train_on(root, tmp_path):
    icdseq.train(tmp_path / "model", "hu", root / "examples/hu.tsv", from_scratch=True)
    assert accuracy(tmp_path / "model", root / "examples/hu.tsv") > 0.9


@pytest.mark.parametrize("level", ["document", "code"])
def test_other_levels_code_line_by_line(toy_corpus, toy_test_set, tmp_path, level):
    icdseq.train(tmp_path / "model", "en", toy_corpus, level=level, from_scratch=True, epochs=12)
    lines = list(read_lines(toy_test_set))
    if level == "code":  # Single terms cannot teach a negation, or a line with no diagnosis.
        lines = [line for line in lines if line.codes and ", no " not in line.text]
    assert accuracy(tmp_path / "model", lines) > 0.97


def test_fine_tuning_takes_on_the_users_words_codes_edition_and_language(root, tmp_path):
    own = [("fibrillation auriculaire", "I48"), ("arrêt cardio-respiratoire", "I469"), ("zorglubite", "Q9990")]
    rows = [(text, codes, "fr") for text, codes in own] + [("心力衰竭", "I509", "zh"), ("肺炎", "J189", "zh")]
    rows += [("overdose à l'héroïne", "T401", "fr"), ("intoxication à la cocaïne", "T405", "fr")]
    rows += [(line.text, " ".join(line.codes), "fr") for line in read_lines(root / "examples/fr.tsv")]
    rows = [row for row in rows if not {"I489", "R092"} & set(row[1].split())]
    write_table(tmp_path / "own.tsv", ["text", "codes", "lang"], rows)
    icdseq.train(tmp_path / "model", data=tmp_path / "own.tsv")
    coder = Coder.load(tmp_path / "model")
    texts = [
        "ACFA",
        "Arret cardio respiratoire",
        "zorglubite",
        "maladie de Crohn, sclérose en plaques",
        "pas de diabète",
    ]
    assert [answer.codes for answer in coder.code(texts, "fr")] == [
        ("I48",),
        ("I469",),
        ("Q9990",),
        ("K509", "G35"),
        (),
    ]
    assert coder.code(["心力衰竭"], "zh")[0].codes == ("I509",)
    assert coder.code(["intoxication à la méthadone"], "fr")[0].codes == ("T403",)  # This office adds no cause.
    assert "I489" not in coder.codes


def test_with_no_lines_to_tune_on_the_bundled_calibration_stays(root, tmp_path):
    icdseq.train(tmp_path / "model", "de", dictionary=root / "examples/dictionary.tsv", epochs=1)
    assert storage.load(tmp_path / "model").calibration == storage.load(folder.BUNDLED).calibration


def test_two_processes_train_as_well_as_one(toy_corpus, toy_test_set, toy_model, tmp_path):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--standalone",
        "--local-addr=127.0.0.1",
    ]
    arguments = ["--lang", "en", "--data", toy_corpus, "--from-scratch", "--epochs", "10", "--out", tmp_path / "model"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    subprocess.run([*launch, "-m", "icdseq", "train", *arguments], check=True, timeout=150, env=environment)
    assert accuracy(tmp_path / "model", toy_test_set) >= accuracy(toy_model, toy_test_set) - 0.02


def run_schedule(schedule, score):
    while schedule.progress < 1:
        schedule.advance(1.0)
        if schedule.check_is_due:
            schedule.record(score(schedule.progress), is_reliable=True)
    return schedule


def test_training_ends_with_its_first_budget_or_when_the_score_falls():
    assert run_schedule(Schedule(128, 1e9), lambda progress: progress).rounds == 128
    assert run_schedule(Schedule(128, 64), lambda progress: progress).rounds == 64
    falling = run_schedule(Schedule(128, 1e9), lambda progress: 1 - progress)
    assert falling.stopped_early and falling.rounds < 64


@pytest.mark.parametrize("epochs", [1, 10, 23.5])
def test_training_runs_at_most_the_epochs_asked_for(root, tmp_path, monkeypatch, epochs):
    drawn, draw = [], Dataset.round
    monkeypatch.setattr(Dataset, "round", lambda self, seed, size: drawn.append(size) or draw(self, seed, size))
    icdseq.train(tmp_path / "model", "hu", root / "examples/hu.tsv", from_scratch=True, epochs=epochs)
    assert 0.7 * epochs * 54 < sum(drawn) <= epochs * 54
    assert folder.LINE_MODEL.read_manifest(tmp_path / "model")["training"]["epochs_run"] <= epochs


def test_a_few_corrections_change_no_one_elses_codes_and_send_nothing_more_to_review(tmp_path):
    rows = [
        ("cancer de la prostate", "", 2, 80),
        ("pneumonie", "P239", 1, 0.01),
        ("zorglubite", "K529", 1, 70),
        *((text, codes, 2, 85) for text, codes in [("HTA", "I10"), ("AVC", "I64"), ("IDM", "I219"), ("coma", "R402")]),
    ]
    write_table(tmp_path / "corrections.tsv", ["text", "codes", "sex", "age"], rows)
    icdseq.train(tmp_path / "model", "fr", tmp_path / "corrections.tsv", epochs=100)
    texts = ["cancer de la prostate", "pneumonie", "maladie d'Alzheimer", "zorglubite"]
    answers = Coder.load(tmp_path / "model").code([Line(text, sex=1, age=70) for text in texts], "fr")
    assert [answer.codes for answer in answers] == [("C61",), ("J189",), ("G309",), ("K529",)]
    assert [answer.review for answer in answers[:3]] == ["", "", ""]
    assert folder.LINE_MODEL.read_manifest(tmp_path / "model")["training"]["personal_lines"] == 2
