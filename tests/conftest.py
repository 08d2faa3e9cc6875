import random
import subprocess
import sys
from pathlib import Path

import pytest

import icdseq
from icdseq import cli
from icdseq.corpora.formats import write_table

TERMS = {
    "heart failure": "I509",
    "myocardial infarction": "I219",
    "pneumonia": "J189",
    "lung cancer": "C349",
    "prostate cancer": "C61",
    "atrial fibrillation": "I48",
    "kidney failure": "N19",
    "septic shock": "R572",
    "dementia": "F03",
    "diabetes": "E149",
    "stroke": "I64",
    "broken hip": "S72001A",
}


def invent_rows(count, seed=0):
    """Certificates of three lines in a toy language, with lists, negations and lines that hold no diagnosis."""
    rng = random.Random(seed)
    for row in range(count):
        terms = rng.sample(sorted(TERMS), rng.choice((1, 1, 2, 3)))
        text, codes = rng.choice((", ", " and ", " due to ")).join(terms), [TERMS[term] for term in terms]
        if row % 10 == 3:
            text += f", no {rng.choice(sorted(TERMS.keys() - terms))}"
        if row % 20 == 7:
            text, codes = rng.choice(("see above", "found at home")), []
        yield row // 3, row % 3 + 1, text, " ".join(codes)


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("toy") / "toy.tsv"
    write_table(path, ["certificate", "line", "text", "codes"], invent_rows(2400))
    return path


@pytest.fixture(scope="session")
def toy_test_set(toy_corpus):
    path = toy_corpus.with_name("test.tsv")
    write_table(path, ["certificate", "line", "text", "codes"], invent_rows(300, seed=1))
    return path


@pytest.fixture(scope="session")
def toy_model(toy_corpus):
    dictionary = toy_corpus.with_name("dictionary.tsv")
    write_table(dictionary, ["text", "codes"], [("Marfan syndrome", "q87.4"), ("fibrillation of the atria", "I48.9")])
    out = toy_corpus.with_name("model")
    icdseq.train(out, "en", toy_corpus, dictionary, from_scratch=True, epochs=10)
    return out


@pytest.fixture(scope="session")
def bundled():
    return icdseq.Coder.load()


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture
def command(tmp_path):
    """Run the command line in a scratch folder, and check how it ended."""

    def run(*arguments, status=0, input=None):
        line = [sys.executable, "-m", "icdseq", *map(str, arguments)]
        done = subprocess.run(line, cwd=tmp_path, input=input, capture_output=True, encoding="utf-8", timeout=120)
        assert "Traceback" not in done.stderr
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def in_process(tmp_path, monkeypatch, capfd):
    """Like `command`, without the cost of starting Python. An error is raised, and what was printed is returned."""
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        cli._application(name)([name, *map(str, arguments)], standalone_mode=False)
        return capfd.readouterr()

    return run
