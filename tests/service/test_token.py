"""The token that is made when none is set."""

import signal
import threading
import webbrowser
from pathlib import Path

import uvicorn

from icdseq.service.server import serve
from tests.service.client import process
from tests.service.fake_coder import FakeCoder


def test_only_stored_batches_need_it_and_only_its_owner_has_it(tmp_path):
    with process(tmp_path / "db") as (server, client):
        batch, token = client.coded(), client.headers.pop("Authorization").split()[1]
        assert client.json("POST", "code", json={"lines": ["ictus"]})["lines"][0]["codes"] == ["I64"]
        for path, methods in client.get("/openapi.json").json()["paths"].items():
            statuses = {client.request(method, path.replace("{batch}", str(batch))).status_code for method in methods}
            assert (statuses == {401}) == ("batch" in path), path
        holders = [path for path in tmp_path.rglob("*") if path.is_file() and token.encode() in path.read_bytes()]
        assert {path.name: path.stat().st_mode & 0o777 for path in holders} == {"token": 0o600, "open.html": 0o600}
        server.send_signal(signal.SIGINT)
        server.wait(30)
    assert not any(map(Path.exists, holders))


def test_the_browser_and_a_log_get_a_files_name_and_never_the_token(tmp_path, monkeypatch, capsys):
    opened, tokens, has_opened = [], [], threading.Event()

    def run(*_):
        assert has_opened.wait(30)
        has_opened.clear()
        tokens.append((tmp_path / "db-scratch/token").read_text())
        assert f"/#token={tokens[-1]}" in Path.from_uri(opened[-1]).read_text()

    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr(webbrowser, "open", lambda address: (opened.append(address), has_opened.set()))
    monkeypatch.setattr(uvicorn.Server, "run", run)
    for _ in range(2):
        serve(FakeCoder(), port=0, database=tmp_path / "db", browser=True)
    assert len(set(tokens)) == 2
    assert tokens[0] not in capsys.readouterr().err + opened[0]
