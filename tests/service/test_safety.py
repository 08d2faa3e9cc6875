import http.client
import signal
import socket

import pytest

from icdseq.corpora.errors import IcdseqError
from icdseq.service import guard
from icdseq.service.server import serve
from tests.service.client import process, running
from tests.service.fake_coder import FakeCoder


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost", 200),
        ("LOCALHOST:1", 200),
        ("127.0.0.1:1", 200),
        ("[::1]:1", 200),
        ("other.example", 400),
        ("localhost.other.example", 400),
        ("127.0.0.1.other.example:1", 400),
        ("localhost:1@other.example", 400),
        ("", 400),
    ],
)
def test_only_loopback_names_are_answered(client, host, status):
    assert [client.get(path, headers={"Host": host}).status_code for path in ("/", "/api/batches")] == [status] * 2


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_cannot_write(client, headers):
    before = client.json("GET", "batches")
    assert client.post("/api/batches?name=a.txt", content="infarto", headers=headers).status_code == 403
    assert client.delete("/api/batches/1", headers=headers).status_code == 403
    assert client.json("GET", "batches") == before


def test_the_page_may_write_and_loads_nothing_from_outside(client):
    response = client.post("/api/code", json={"lines": []}, headers={"Origin": str(client.base_url)})
    assert (response.json(), response.headers["Cache-Control"]) == (
        {"lines": [], "certificate_confidences": [], "certificates": []},
        "no-store",
    )
    assert client.get("/").headers["Content-Security-Policy"].startswith("default-src 'self';")


def test_a_token_guards_all_but_the_pages_own_files(tmp_path):
    with running(FakeCoder(), tmp_path / "db", token="sesame", is_local=False) as client:
        client.headers["Host"] = "coding.example"
        description = client.get("/openapi.json", headers={"Authorization": "bearer sesame"}).json()
        for path, methods in description["paths"].items():
            assert {client.request(method, path).status_code for method in methods} == {401}
        for wrong in b"Bearer", b"Bearer sesam", b"Basic sesame", b"Bearer s\xe9same":
            assert client.get("/api/health", headers={"Authorization": wrong}).status_code == 401
        assert client.get("/api/health", headers={"Authorization": "Bearer sesame"}).status_code == 200
        assert [client.get(path).status_code for path in ("/", "/page/main.js")] == [200, 200]


@pytest.mark.parametrize("token", [None, ""])
@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "coding.example"])
def test_it_will_not_bind_elsewhere_without_a_token(tmp_path, monkeypatch, host, token):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it tried to bind"))
    with pytest.raises(IcdseqError, match="ICDSEQ_TOKEN"):
        serve(FakeCoder(), host=host, port=0, database=tmp_path / "db", token=token)


def test_a_port_in_use_and_an_unusable_token_are_named(tmp_path, client):
    with pytest.raises(IcdseqError, match=r"cannot listen on .* in use$"):
        serve(FakeCoder(), port=client.base_url.port, database=tmp_path / "db")
    with pytest.raises(IcdseqError, match="printable ASCII"):
        serve(FakeCoder(), port=0, database=tmp_path / "db", token="sésame")


@pytest.mark.parametrize(("path", "limit"), [("/api/batches?name=a.csv", 100_000_000), ("/api/code", 10_000_000)])
def test_a_large_body_is_refused_before_it_is_sent(client, path, limit):
    connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=30)
    connection.request("POST", path, headers={"Content-Length": str(limit + 1)})
    assert connection.getresponse().status == 413
    connection.close()


@pytest.mark.parametrize("path", ["/api/batches?name=a.csv", "/api/code"])
def test_a_large_body_of_unstated_length_is_refused(client, monkeypatch, path):
    monkeypatch.setattr(guard, "LARGEST_UPLOAD", 100)
    monkeypatch.setattr(guard, "LARGEST_REQUEST", 100)
    assert client.post(path, content=iter([b"x" * 60] * 2)).status_code == 413


@pytest.mark.parametrize("name", ["../a.tsv", "/a.tsv", "a\\b.tsv", "..", "", "a\0.tsv", "é" * 101])
def test_a_files_name_is_never_a_path(client, name):
    assert client.post("/api/batches", params={"name": name}, content="infarto").status_code == 422


def test_no_text_is_logged_even_by_a_fault_and_ctrl_c_ends_quietly(tmp_path):
    with process(tmp_path / "db") as (server, client):
        response = client.post("/api/code", json={"lines": ["crash SECRET"]})
        failed = client.wait(client.start("text\ncrash SECRET\n"))
        client.get("/api/codes", params={"q": "SECRET", "limit": "SECRET"})
        server.send_signal(signal.SIGINT)
        log = server.communicate(timeout=30)[0]
    assert (response.status_code, failed["state"], server.returncode) == (500, "failed", 0)
    assert log.count("Internal error, KeyError") == 2
    assert "SECRET" not in log + response.text + failed["error"]
    assert "KeyboardInterrupt" not in log
