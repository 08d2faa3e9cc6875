"""An output is as private as its input, replaces nothing of value, and leaves no text behind when it is killed."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from icdseq.corpora.atomic import atomic_path, private_folder
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import write_table
from tests.formats.invented import MEDCOD, code_file, save


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def source(tmp_path):
    return save(tmp_path / "in/MedCod.csv", f"{MEDCOD}1;0;IDM ?;;;0;0\n")


def modes(*paths):
    return [path.stat().st_mode & 0o777 for path in paths]


@pytest.mark.parametrize(
    ("file", "folder", "expected"),
    [(0o600, 0o755, 0o600), (0o640, 0o755, 0o640), (0o644, 0o700, 0o600), (0o444, 0o755, 0o644), (0o666, 0o777, 0o644)],
)
def test_an_output_and_its_review_table_are_no_more_readable_than_the_input(source, tmp_path, file, folder, expected):
    source.chmod(file)
    source.parent.chmod(folder)
    assert modes(*code_file(source, tmp_path / "MedCod.csv").files) == [expected] * 2


def test_an_ident_file_is_an_input_too(source, tmp_path):
    save(source.with_name("Ident.csv"), "CertificateKey;Sex\n1;1\n").chmod(0o600)
    assert modes(*code_file(source, tmp_path / "out.csv").files) == [0o600]


@pytest.mark.parametrize(("own", "old"), [(0o600, 0o644), (0o644, 0o600)])
def test_a_replaced_output_takes_the_stricter_permissions(source, tmp_path, own, old):
    source.chmod(own)
    save(tmp_path / "out.csv", "old").chmod(old)
    assert modes(*code_file(source, tmp_path / "out.csv").files) == [0o600]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to any group")
def test_only_the_inputs_own_group_may_read_the_output(source, tmp_path, monkeypatch):
    os.chown(source, -1, 4321)
    source.chmod(0o640)
    (output,) = code_file(source, tmp_path / "a.csv").files
    assert (output.stat().st_gid, modes(output)) == (4321, [0o640])
    monkeypatch.setattr(os, "chown", lambda *_: None)  # as for a user who is not of that group
    assert modes(*code_file(source, tmp_path / "b.csv").files) == [0o600]


def test_a_redirected_input_is_protected_like_a_named_one(source, tmp_path, monkeypatch):
    source.chmod(0o640)
    with source.open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        with pytest.raises(IcdseqError, match="would replace an input"):
            code_file(Path("-"), source)
        file.seek(0)
        assert modes(*code_file(Path("-"), tmp_path / "out.csv").files) == [0o640]


def test_a_folder_is_as_private_as_its_inputs(source, tmp_path):
    source.chmod(0o600)
    for content in "old", "new":
        with atomic_path(tmp_path / "model", [source.parent]) as draft:
            save(draft / "part", content)
    assert modes(tmp_path / "model", tmp_path / "model/part") == [0o700, 0o600]
    assert (tmp_path / "model/part").read_text() == "new" and len(list(tmp_path.iterdir())) == 2


def test_a_read_only_file_is_not_replaced(source, tmp_path):
    save(output := tmp_path / "model/out.csv", "old").chmod(0o444)
    with pytest.raises(IcdseqError, match="read-only"):
        code_file(source, output)
    with pytest.raises(IcdseqError, match="read-only"), atomic_path(output.parent) as draft:
        draft.mkdir()
    assert output.read_text() == "old"


def test_a_review_table_is_replaced_until_someone_edits_it(source, tmp_path):
    code_file(source, tmp_path / "MedCod.csv")
    output, review = code_file(save(source, f"{MEDCOD}2;0;HTA ?;;;0;0\n"), tmp_path / "MedCod.csv").files
    edited = save(review, review.read_text().replace("I10", "I11")).read_text()
    for target in output, review:
        with pytest.raises(IcdseqError, match=r"MedCod\.review\.csv: may have been edited"):
            code_file(source, target)
    assert review.read_text() == edited and "HTA ?,I11" in edited


KILLED = """
import os, pathlib, signal, sys
from icdseq.corpora.atomic import atomic_path
from icdseq.corpora.formats import write_table

def rows():
    yield from [["SECRET"]] * 5000
    with atomic_path(pathlib.Path("report.html")) as draft:
        draft.write_text("SECRET")
        os.kill(os.getpid(), signal.SIGKILL)

def after_a_workbook():
    yield from [["SECRET"]] * 5000
    write_table(pathlib.Path("out.xlsx"), ["text"], rows())

write_table(pathlib.Path("out.csv"), ["text"], after_a_workbook())
"""


def test_the_next_run_clears_what_a_killed_one_left_and_spares_a_live_one(tmp_path, monkeypatch):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    killed = subprocess.run([sys.executable, "-c", KILLED], cwd=tmp_path, env=os.environ | {"TMPDIR": str(temporary)})
    left = [path for path in tmp_path.rglob("*") if path.is_file() and b"SECRET" in path.read_bytes()]
    assert (killed.returncode, len(left)) == (-signal.SIGKILL, 2)  # The report's draft and the workbook's rows.
    with private_folder(tmp_path) as live:
        save(live / "draft", "mine")
        write_table(tmp_path / "other.xlsx", ["text"], [])
        assert (live / "draft").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["other.xlsx", "tmp"]
