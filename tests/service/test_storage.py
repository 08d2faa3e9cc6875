import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from icdseq.corpora.errors import IcdseqError
from icdseq.service import worker
from icdseq.service.storage.database import Database
from tests.service.client import process, running, table
from tests.service.fake_coder import FakeCoder


def files_with(folder, text):
    return [path.name for path in folder.rglob("*") if path.is_file() and text in path.read_bytes()]


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def test_decisions_and_unfinished_batches_outlive_a_kill(tmp_path):
    with process(tmp_path / "db", "--hold") as (server, client):
        batch, unfinished = client.coded(), client.start("text\n" + "ictus\n" * 2000 + "wait\n")
        client.wait(unfinished, lambda batch: batch["lines"])
        assert client.decide(batch, 0, ["J180"], equal_lines=True).status_code == 201
        with pytest.raises(IcdseqError, match="another service is using"):
            Database(tmp_path / "db")
        server.kill()
    assert files_with(tmp_path / "db-scratch", b"ictus")
    with running(FakeCoder(), tmp_path / "db") as client:
        assert client.decided(batch) == {0: ["J180"], 3: ["J180"], 5: ["J180"]}
        assert [client.wait(unfinished)[name] for name in ("state", "lines", "pending")] == ["ready", 2001, 2001]
    assert not files_with(tmp_path / "db-scratch", b"ictus")


def test_a_deleted_batch_leaves_no_byte_behind(client, service_folder):
    kept = client.coded()
    batch = client.coded("text\n" + "".join(f"ictus ERASED {number}\n" for number in range(500)), "ERASED.tsv")
    client.decide(batch, 7, ["I639"])
    client.get(f"/api/batches/{batch}/file")
    assert files_with(service_folder, b"ERASED") == ["review.sqlite"]
    assert client.delete(f"/api/batches/{batch}").status_code == 204
    assert files_with(service_folder, b"ERASED") == []
    assert client.get(f"/api/batches/{batch}").status_code == client.decide(batch, 0, []).status_code == 404
    assert len(client.lines(kept)) == 6
    assert client.coded() > batch


def test_a_batch_can_be_deleted_while_it_is_coded(client, service_folder, gate, monkeypatch):
    monkeypatch.setattr(worker, "_STEP", 1)
    batch = client.start("text\nHALFWAY\nwait\nHALFWAY\n")
    client.wait(batch, lambda batch: batch["lines"])
    assert client.delete(f"/api/batches/{batch}").status_code == 204
    gate.set()
    client.coded()
    assert files_with(service_folder, b"HALFWAY") == []


def test_only_the_owner_can_read_it(tmp_path):
    path = tmp_path / "new" / "db"
    Database(path).close()
    assert [each for each in tmp_path.rglob("*") if each.stat().st_mode & 0o077] == []
    path.chmod(0o644)  # as after copying a backup
    Database(path).close()
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_version_1_database_opens_with_its_work(tmp_path):
    run_sql(tmp_path / "db", Path(__file__).with_name("version-1.sql").read_text(encoding="utf-8"))
    with running(FakeCoder(), tmp_path / "db") as client:
        assert client.decided(1) == {0: ["J180"], 3: ["J180"], 5: ["J180"], 4: []}
        corrections = table(client.get("/api/batches/1/corrections").content)
        assert [(row["codes"], row["scope"]) for row in corrections] == [("J180", "wording"), ("", "certificate")]
        (line,) = client.lines(1, "pending")
        assert (line["evidence"][1]["start"], line["alternatives"][0]["codes"]) == (7, ["I639", "E149"])
        assert client.decide(1, 1, ["I639"], line["revision"]).status_code == 201
        assert client.delete("/api/batches/1/decisions/3").status_code == 200
        rows = table(client.get("/api/batches/1/file").content)
        assert [row["predicted"] for row in rows] == ["J180", "I639", "I219", "J180", "", "J180"]
        assert client.coded() == 2


def test_an_upgrade_parts_lines_that_differ_in_a_sign(tmp_path):
    run_sql(tmp_path / "db", Path(__file__).with_name("version-1.sql").read_text(encoding="utf-8"))
    run_sql(tmp_path / "db", "UPDATE lines SET text = 'polmonite ?' WHERE position = 5")
    with running(FakeCoder(), tmp_path / "db") as client:
        assert [client.json("GET", f"batches/1/lines/{at}")["equal_lines"] for at in (0, 5)] == [1, 0]


def test_a_released_database_is_reviewed_by_certificate_and_gets_causes_in_a_copy(tmp_path):
    path = Path(shutil.copy(Path(__file__).parents[1] / "released/0.1.0/review.sqlite", tmp_path))
    with running(FakeCoder(), path) as client:
        listed = client.certificates(1)
        assert [(each["key"], each["state"]) for each in listed] == [
            *[("1", "pending"), ("2", "decided"), ("3", "decided"), ("4", "pending")]
        ]
        assert [line["position"] for line in client.certificate(1, listed[0]["number"])["lines"]] == [0, 1, 5]
        assert [each["key"] for each in client.certificates(1, q="R99")] == ["2", "3"]
        for batch in 1, 2, 3:
            old = client.json("GET", f"batches/{batch}")
            copy = client.wait(client.json("POST", f"batches/{batch}/recode", json=old["options"])["id"])
            assert (old["practice"], copy["practice"]) == (None, "who")
            assert client.decided(copy["id"]) == client.decided(batch) != {}
        assert client.causes(4)[2]["predicted_underlying"] == "R99"
        assert client.settle(1, listed[0]["number"]).status_code == 201


def test_an_upgrade_takes_quoted_cells_out_of_stored_errors(tmp_path):
    run_sql(tmp_path / "db", Path(__file__).with_name("version-1.sql").read_text(encoding="utf-8"))
    run_sql(tmp_path / "db", "UPDATE batches SET error = 'a.csv: no text column. Columns found: SECRET, F'")
    with running(FakeCoder(), tmp_path / "db") as client:
        assert client.json("GET", "batches/1")["error"] == "a.csv: no text column."


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("PRAGMA application_id = 1768121459; PRAGMA user_version = 99", "schema version 99.*upgrade icdseq"),
        ("CREATE TABLE accounts (name)", "another program's database"),
        (None, "not a database"),
    ],
)
def test_a_newer_or_foreign_file_is_refused_and_left_alone(tmp_path, script, cause):
    path = tmp_path / "db"
    run_sql(path, script) if script else path.write_text("text\tcodes\n" * 20)
    before = path.read_bytes(), path.stat().st_mode
    with pytest.raises(IcdseqError, match=cause):
        Database(path)
    assert (path.read_bytes(), path.stat().st_mode, list(tmp_path.iterdir())) == (*before, [path])


def test_a_folder_is_not_a_database(tmp_path):
    with pytest.raises(IcdseqError, match="cannot open the database"):
        Database(tmp_path)


def test_a_full_disk_is_named_and_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(Database, "_prepare", capped(Database._prepare))
    with running(FakeCoder(), tmp_path / "db") as client:
        batch = client.coded()
        response = client.post("/api/batches?name=large.txt", content="ictus\n" * 100_000)
        assert (response.status_code, "disk is full" in response.text) == (503, True)
        assert "disk is full" in client.wait(client.start("text\n" + "ictus\n" * 3000))["error"]
        assert client.decide(batch, 0, ["J180"]).status_code == 201


def capped(prepare):
    def prepare_small(database, version):
        prepare(database, version)
        database._connection.execute("PRAGMA max_page_count = 50")

    return prepare_small
