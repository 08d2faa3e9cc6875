"""What release 0.1.0 stored: a model trained on examples/, and a review database. Never regenerate these files."""

import json
import shutil
from pathlib import Path

import pytest

from icdseq import Coder, Line
from icdseq.seq2seq.model import storage
from tests.service.client import running

STORED = Path(__file__).with_name("0.1.0")


def test_the_model_codes_as_it_did():
    stored = [json.loads(row) for row in (STORED / "answers.jsonl").read_text("utf-8").splitlines()]
    lines = [Line(**{field: row[field] for field in ("text", "lang", "sex", "age", "number")}) for row in stored]
    answers = Coder.load(STORED / "model").code(lines)
    assert [[list(each.codes), list(map(list, each.evidence)), each.review] for each in answers] == [
        [row["codes"], row["evidence"], row["review"]] for row in stored
    ]
    assert [each.confidence for each in answers] == pytest.approx([row["confidence"] for row in stored], abs=0.02)


def test_the_model_still_has_its_weights_for_training():
    trained = storage.load_trained(STORED / "model")
    assert trained.training["lines"] == 214 and trained.weights["decoder.gates.weight"].shape == (2, 128)


def test_the_database_opens_with_every_line_decision_and_file(bundled, tmp_path):
    stored = json.loads((STORED / "batches.json").read_text("utf-8"))
    with running(bundled, Path(shutil.copy(STORED / "review.sqlite", tmp_path))) as client:
        for batch, was in stored.items():
            lines = client.lines(batch)
            assert [{name: line[name] for name in was["lines"][0]} for line in lines] == was["lines"]
            assert client.get(f"/api/batches/{batch}/file").status_code == 200
        assert client.get("/api/batches/1/file").content.decode("utf-8") == stored["1"]["file"]
        assert client.get("/api/batches/3/file").content.decode("cp1252") == stored["3"]["file"]
        assert client.delete("/api/batches/1/decisions/2").json()["lines"] == 2
