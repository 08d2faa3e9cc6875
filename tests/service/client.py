"""Real servers on free loopback ports, and a client with the steps that most tests share."""

import csv
import io
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import uvicorn

from icdseq.service.application import create_app
from icdseq.service.storage.database import Database
from tests.service import fake_coder


class Client(httpx.Client):
    def __init__(self, address):
        super().__init__(base_url=address, trust_env=False, verify=False, timeout=60)

    def json(self, method, path, **options):
        response = self.request(method, f"/api/{path}", **options)
        assert response.is_success, response.text
        return response.json()

    def start(self, content=fake_coder.CERTIFICATES, name="deaths.tsv", beside=None, **options):
        batch = self.json("POST", "batches", params={"name": name}, content=content)["id"]
        for other, other_content in (beside or {}).items():
            self.json("POST", f"batches/{batch}/files", params={"name": other}, content=other_content)
        self.json("POST", f"batches/{batch}/start", json={"lang": "it", **options})
        return batch

    def wait(self, batch, until=lambda batch: batch["state"] in ("ready", "failed")):
        for _ in range(6000):
            if until(found := self.json("GET", f"batches/{batch}")):
                return found
            time.sleep(0.01)
        raise AssertionError(found)

    def coded(self, *arguments, **options):
        batch = self.wait(self.start(*arguments, **options))
        assert batch["state"] == "ready", batch["error"]
        return batch["id"]

    def lines(self, batch, view="all", **query):
        return self.json("GET", f"batches/{batch}/lines", params={"view": view, **query})["lines"]

    def decided(self, batch):
        return {line["position"]: line["decision"]["codes"] for line in self.lines(batch, "decided")}

    def decide(self, batch, position, codes, revision=0, **more):
        request = {"position": position, "codes": codes, "revision": revision, **more}
        return self.post(f"/api/batches/{batch}/decisions", json=request)

    def certificates(self, batch, view="all", **query):
        return self.json("GET", f"batches/{batch}/certificates", params={"view": view, **query})["certificates"]

    def certificate(self, batch, number):
        return self.json("GET", f"batches/{batch}/certificates/{number}")

    def settle(self, batch, number, lines=None, **more):
        """Decide a certificate as it stands. `lines` has new codes by position."""
        edits = [{"position": position, "codes": codes} for position, codes in (lines or {}).items()]
        request = {"revision": self.certificate(batch, number)["revision"], "coder": "Ada", "lines": edits, **more}
        return self.post(f"/api/batches/{batch}/certificates/{number}/decisions", json=request)

    def causes(self, batch):
        return table(self.get(f"/api/batches/{batch}/causes").content)

    def undo(self, batch, made):
        return self.delete(f"/api/batches/{batch}/decisions/{made.json()['id']}")


def table(content, delimiter="\t"):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig")), delimiter=delimiter))


@contextmanager
def running(coder, path, **options):
    listener = socket.socket(proto=socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    with listener, closing(Database(path)) as database:
        server = uvicorn.Server(uvicorn.Config(create_app(coder, database, **options), log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with Client(f"http://127.0.0.1:{listener.getsockname()[1]}") as client:
                client.get("/")
                yield client
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def process(path, *options):
    """`serve` itself, with the fake coder."""
    command = [sys.executable, fake_coder.__file__, path, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            with Client(re.search(r"http://\S+", server.stdout.readline())[0]) as client:
                server.stdout.readline()
                token = Path(server.stdout.readline().partition(" token in ")[2].strip()).read_text()
                client.headers["Authorization"] = f"Bearer {token}"
                yield server, client
        finally:
            server.kill()
