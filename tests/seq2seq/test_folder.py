import json
import shutil
import subprocess
import sys

import pytest

import icdseq
from icdseq import Coder, IcdseqError
from icdseq.seq2seq.model import folder, storage


@pytest.fixture
def copy(toy_model, tmp_path):
    return shutil.copytree(toy_model, tmp_path / "copy")


def test_a_folder_is_private_and_holds_no_training_text(toy_model):
    assert toy_model.stat().st_mode & 0o077 == 0
    content = b"".join(path.read_bytes() for path in toy_model.iterdir()).lower()
    assert [word for word in (b"infarction", b"marfan", b"prostate", b"toy.tsv", b".py") if word in content] == []


def test_coding_loads_no_torch(copy):
    script = (
        f"import sys, icdseq; print(icdseq.Coder.load({str(copy)!r}).code(['stroke'])[0].codes, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "('I64',) False\n"


@pytest.mark.parametrize("name", folder.LINE_MODEL.files)
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data.replace(b"1", b"0", 5)])
def test_a_damaged_folder_is_refused(copy, name, damage):
    (copy / name).write_bytes(damage((copy / name).read_bytes()))
    with pytest.raises(IcdseqError, match=f"is damaged: {name}"):
        storage.load_trained(copy)


def test_a_newer_folder_is_refused(copy):
    (copy / "model.json").write_text(json.dumps({"format": folder.LINE_MODEL.format + 1}))
    with pytest.raises(IcdseqError, match="newer icdseq"):
        Coder.load(copy)


def test_training_replaces_only_a_model_and_only_when_told(copy, toy_corpus):
    with pytest.raises(IcdseqError, match="--overwrite"):
        icdseq.train(copy, "en", toy_corpus)
    (copy / "notes.txt").write_text("mine")
    with pytest.raises(IcdseqError, match="not a model"):
        icdseq.train(copy, "en", toy_corpus, overwrite=True)


def test_a_folder_of_format_1_still_codes_as_it_did(root):
    answers = Coder.load(root / "tests/seq2seq/format-1").code(["Stroke due to atrial fibrillation", "diabetis"])
    assert [(answer.codes, answer.evidence) for answer in answers] == [
        (("I64", "I48"), ((0, 6), (14, 33))),
        (("E149",), ((0, 8),)),
    ]
