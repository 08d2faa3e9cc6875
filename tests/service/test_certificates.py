"""Reviewing by certificate, over HTTP."""

import random

import pytest

from icdseq import tabulate
from icdseq.corpora.formats import ReadOptions
from tests.service.client import table

WIDE = """id\tsex\tage\tmanner\tIa\tinterval_Ia\tIb\tII
A1\t1\t80\tnatural\tinfarto\t2 h\t\tpolmonite
A2\t2\t75\t\tinfarto\t\tsconosciuta\t
A3\t2\t70\t\tinfarto\t\t\t
A4\t1\t90\t\tematoma subdurale\t\tSconosciuta.\t
A5\t2\t60\t\t\t\t\t
"""
FOR_EQUALS = [{"position": 3, "codes": ["I251"], "equal_lines": True}]


def states(client, batch):
    return {each["key"]: (each["state"], *each["codes"]) for each in client.certificates(batch)}


def coded_rows(client, batch):
    return table(client.get(f"/api/batches/{batch}/file").content)


def extend(client, batch, number, edits):
    request = {"revision": client.certificate(batch, number)["revision"], "coder": "Ada", "lines": edits}
    return client.json("POST", f"batches/{batch}/certificates/{number}/decisions", json=request)


def undo(client, batch, made):
    return client.delete(f"/api/batches/{batch}/certificate-decisions/{made['id']}")


def test_doubtful_causes_come_first_and_a_certificate_is_whole(client):
    batch = client.coded(WIDE)
    pending = [(each["key"], each["is_cause_in_doubt"]) for each in client.certificates(batch, "pending")]
    assert (sorted(pending[:3]), pending[3:]) == ([("A2", True), ("A4", True), ("A5", True)], [("A1", False)])
    first = client.certificate(batch, 0)
    assert (first["manner"], first["lines"][0]["interval"]) == ("natural", "2 h")
    assert first["reading"]["selection"]["cause"] == "I219"
    counts = client.json("GET", f"batches/{batch}")["certificates"]
    assert counts == {"all": 5, "pending": 4, "query": 0, "decided": 0, "accepted": 1}


def test_an_edit_selects_again_and_other_lines_follow_their_context(client):
    batch = client.coded(WIDE)
    edits = {"lines": [{"position": 6, "codes": ["W19"]}]}
    reading = client.json("POST", f"batches/{batch}/certificates/3/reading", json=edits)
    assert (reading["selection"]["cause"], reading["lines"][0]["codes"]) == ("W19", ["S065"])
    assert client.decided(batch) == {}
    client.settle(batch, 3, {6: ["W19"]})
    row = coded_rows(client, batch)[3]
    assert (row["predicted"], row["predicted_underlying"], row["underlying_review"]) == ("S065 W19", "W19", "")


def test_a_change_by_context_goes_when_its_ground_does(client):
    batch = client.coded("id\tIa\tIb\n1\tematoma subdurale\tcaduta\n")
    assert client.lines(batch)[0]["codes"] == ["S065"]
    client.decide(batch, 1, ["I10"])
    assert states(client, batch)["1"][0] == "pending"
    client.settle(batch, 0)
    assert client.decided(batch) == {0: ["I620"], 1: ["I10"]}


def test_an_overruled_cause_holds_only_for_the_codes_that_the_coder_saw(client):
    batch = client.coded(WIDE)
    client.settle(batch, 0, cause="j18.9")
    row = client.causes(batch)[0]
    assert [row[name] for name in ("predicted_underlying", "underlying_review", "coder")] == ["J189", "", "Ada"]
    assert coded_rows(client, batch)[0]["underlying_reason"] == "chosen by Ada; the selector gave I219"
    later = client.decide(batch, 1, ["I10"], revision=1)
    assert states(client, batch)["A1"] == ("pending", "I219")
    assert client.causes(batch)[0]["underlying_review"] == "changed since a coder accepted it"
    client.undo(batch, later)
    assert states(client, batch)["A1"] == ("decided", "J189")


@pytest.mark.parametrize(("action", "review"), [("query", "ask the certifier"), ("review", "sent back to review")])
def test_a_certificate_that_is_held_back_never_passes_as_final(client, action, review):
    batch, lone = client.coded(WIDE), client.coded("infarto\n", "lines.txt")
    client.settle(batch, 2, action=action, note="=Which wall?")
    client.settle(lone, 0, action=action)
    assert coded_rows(client, batch)[2]["underlying_review"] == coded_rows(client, lone)[0]["review"] == review
    assert client.causes(batch)[2]["note"] == "'=Which wall?"


@pytest.mark.parametrize(
    ("number", "given", "status", "cause"),
    [
        (2, {"lines": {4: ["C61"]}}, 422, "C61 is impossible for the sex"),
        (2, {"cause": "R95"}, 422, "R95 is impossible for the age"),
        (2, {"cause": "S065"}, 422, "not valid as an underlying cause"),
        (2, {"cause": "SECRET"}, 422, "malformed"),
        (2, {"coder": " "}, 422, "coder"),
        (2, {"revision": 7}, 409, "changed elsewhere"),
        (2, {"lines": {0: []}}, 404, "no such line"),
        (4, {}, 422, "has no cause"),
    ],
)
def test_a_refused_decision_changes_nothing(client, number, given, status, cause):
    batch = client.coded(WIDE)
    before, response = states(client, batch), client.settle(batch, number, **given)
    assert (response.status_code, cause in response.text, "SECRET" in response.text) == (status, True, False)
    assert (states(client, batch), client.decided(batch)) == (before, {})


def test_a_chosen_cause_is_written_in_the_batchs_edition(client):
    batch = client.coded(WIDE, practice="us")
    client.settle(batch, 2, cause="I48.9")
    assert client.causes(batch)[2]["predicted_underlying"] == "I48"


def test_a_record_with_no_lines_takes_a_coders_cause(client):
    batch = client.coded(WIDE)
    client.settle(batch, 4, cause="R99")
    assert coded_rows(client, batch)[4]["predicted_underlying"] == "R99"


def test_equal_lines_select_their_own_causes_again_and_undo_spares_later_work(client):
    batch = client.coded(WIDE + "A6\t1\t70\t\tinfarto\t\tSCONOSCIUTA\t\n")
    before, made = states(client, batch), extend(client, batch, 1, FOR_EQUALS)
    assert (made["lines"], states(client, batch)["A6"][0]) == (3, "decided")
    assert "uncoded" not in client.causes(batch)[3]["underlying_review"]
    client.settle(batch, 5)
    assert undo(client, batch, made).json()["left_out"] == 1
    after = states(client, batch)
    assert (after | {"A6": before["A6"]}, after["A6"][0], client.decided(batch)) == (before, "decided", {8: ["I251"]})


def test_accepted_lines_are_changed_only_on_request(client):
    batch = client.coded(WIDE)
    edit = {"position": 0, "codes": ["I214"], "equal_lines": True}
    (wording,) = client.json("POST", f"batches/{batch}/equal-lines", json=edit)["wordings"]
    assert wording == {"text": "infarto", "codes": ["I219"], "is_accepted": True, "lines": 2}
    extend(client, batch, 0, [edit | {"accepted_lines": False}])
    assert sorted(client.decided(batch)) == [0, 1]
    client.settle(batch, 1, {3: []})
    extend(client, batch, 0, [edit | {"accepted_lines": True}])
    assert sorted(client.decided(batch)) == [0, 1, 3, 4]  # A coder has accepted the certificate of line 2.


def test_undoing_any_run_of_decisions_retraces_it(client):
    batch, rng, history = client.coded(WIDE), random.Random(3), []
    for _ in range(12):
        number, before = rng.randrange(4), (client.causes(batch), client.decided(batch))
        position = rng.choice(client.certificate(batch, number)["lines"])["position"]
        if rng.random() < 0.5:
            made = extend(client, batch, number, [{"position": position, "codes": ["I10"], "equal_lines": True}])
        else:
            action = rng.choice(["accept", "query", "review"])
            made = client.settle(batch, number, {position: ["J180"]}, action=action, cause="C349").json()
        history.append((made, before))
    for made, before in reversed(history):
        assert undo(client, batch, made).status_code == 200
        assert (client.causes(batch), client.decided(batch)) == before
    assert undo(client, batch, history[0][0]).status_code == 409


def test_the_table_by_cause_is_that_of_the_download(client, tmp_path):
    batch = client.coded(WIDE)
    client.settle(batch, 0, cause="J189")
    client.settle(batch, 2, action="query")
    rows = client.json("GET", f"batches/{batch}/table")["rows"]
    assert (rows[0]["deaths"], rows[0]["in_review"]) == (5, 4)
    for kind in "file", "causes":
        (tmp_path / "coded.tsv").write_bytes(client.get(f"/api/batches/{batch}/{kind}").content)
        frame = tabulate(tmp_path / "coded.tsv").query("deaths > 0")[["cause", "deaths", "in_review"]]
        assert frame.to_numpy().tolist() == [[row["cause"], row["deaths"], row["in_review"]] for row in rows]
    assert client.get(f"/api/batches/{batch}/table", params={"list": tmp_path / "coded.tsv"}).status_code == 422
    lone = client.coded("infarto\n", "lines.txt")
    assert [client.get(f"/api/batches/{lone}/{kind}").status_code for kind in ("table", "causes")] == [409, 409]


def test_certificates_are_found_by_text_code_and_id(client):
    batch = client.coded("id\tIa\tIb\n0012\tInfarto\tcovid +\n12\tictus\tfébbre\nX-7\t???\tcovid -\n")
    client.decide(batch, 2, ["G459"])
    queries = {"INFAR": ["0012"], "febb ict": ["12"], "12": ["12", "0012"], "x-7": ["X-7"], "I21.9": ["0012"]}
    queries |= {"g45": ["12"], "I64": [], "???": ["X-7"], "covid +": ["0012"], "%": [], "farto": []}
    assert {query: [each["key"] for each in client.certificates(batch, q=query)] for query in queries} == queries


def test_scattered_rows_are_one_certificate(client, fake_coder, tmp_path):
    (tmp_path / "in.tsv").write_text("id\tline\ttext\n1\t2\tcaduta\n2\t1\tictus\n1\t1\tematoma subdurale\n")
    fake_coder.code_file(tmp_path / "in.tsv", tmp_path / "out.tsv", ReadOptions("it"))
    batch = client.coded((tmp_path / "in.tsv").read_bytes())
    assert client.get(f"/api/batches/{batch}/file").content == (tmp_path / "out.tsv").read_bytes()
    assert [line["codes"] for line in client.certificate(batch, 0)["lines"]] == [["S065"], ["W19"]]
    assert [each["key"] for each in client.certificates(batch, q="ematoma caduta")] == ["1"]


def test_coding_again_keeps_the_batch_and_carries_over_what_still_holds(client):
    untouched = client.coded(WIDE)
    batch = client.wait(client.json("POST", f"batches/{untouched}/recode", json={"columns": {"sex": ""}})["id"])["id"]
    assert client.decide(untouched, 0, []).status_code == 404
    client.settle(batch, 0, cause="J189")
    client.settle(batch, 2, {4: ["C61"]})
    client.settle(batch, 3, action="query", note="Fall?")
    before = states(client, batch)
    same = client.wait(client.json("POST", f"batches/{batch}/recode", json={"columns": {"sex": ""}})["id"])["id"]
    assert (client.causes(same), client.decided(same)) == (client.causes(batch), client.decided(batch))
    copy = client.wait(client.json("POST", f"batches/{batch}/recode", json={})["id"])
    assert "on 1 of 2 line(s) and on 3 of 3 certificate(s)" in copy["notes"][0]
    assert [states(client, copy["id"])[key][0] for key in ("A1", "A3", "A4")] == ["pending", "pending", "query"]
    assert states(client, batch) == before


@pytest.mark.parametrize(
    ("name", "content", "roles", "first", "error"),
    [
        ("a.csv", "ref;sexe;cause\n1;F;œdème\n".encode("cp1252"), ["", "sex", "text"], ["1", "F", "œdème"], ""),
        ("a.csv", "sex,wording\n1,ictus\n", ["", ""], ["1", "ictus"], "a.csv: no text column"),
        ("a.txt", "ictus, diabete\n", ["text"], ["ictus, diabete"], ""),
        ("a.xlsx", "not a workbook", [], None, "a.xlsx: "),
    ],
)
def test_a_preview_shows_rows_and_roles(client, name, content, roles, first, error):
    batch = client.json("POST", "batches", params={"name": name}, content=content)["id"]
    shown = client.json("POST", f"batches/{batch}/preview", json={"lang": "fr"})
    assert (shown["roles"], next(iter(shown["rows"]), None)) == (roles, first)
    assert shown["error"].startswith(error) and bool(shown["error"]) == bool(error)
