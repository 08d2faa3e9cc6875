import random
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from icdseq.service import worker
from tests.service.client import table


def positions(lines):
    return [line["position"] for line in lines]


def test_lines_to_review_come_least_sure_first_with_their_certificate(client):
    batch = client.coded()
    counts = client.json("GET", f"batches/{batch}")
    assert [counts[name] for name in ("lines", "accepted", "decided", "pending")] == [6, 1, 0, 5]
    assert positions(client.lines(batch, "pending")) == [4, 1, 0, 3, 5]
    assert positions(client.lines(batch, "pending", offset=2, limit=2)) == [0, 3]
    found = client.json("GET", f"batches/{batch}/lines/3")
    assert [found["line"][name] for name in ("certificate", "line", "sex", "age", "row")] == ["008", 1, 2, 90, 5]
    assert (positions(found["certificate"]), found["equal_lines"]) == ([3, 4], 2)


def test_lines_with_no_key_stand_alone(client):
    batch = client.coded("ictus\ninfarto\n", "lines.txt")
    assert positions(client.json("GET", f"batches/{batch}/lines/1")["certificate"]) == [1]


def test_a_decision_keeps_its_time_and_the_models_answer(client):
    batch = client.coded()
    assert client.decide(batch, 1, ["e11.9", "I639", "E119"]).json()["lines"] == 1
    (line,) = client.lines(batch, "decided")
    assert (line["codes"], line["confidence"], line["decision"]["codes"]) == (["I64", "E149"], 0.4, ["E119", "I639"])
    assert datetime.fromisoformat(line["decision"]["made_at"]).tzinfo
    assert positions(client.lines(batch, "pending")) == [4, 0, 3, 5]


def test_equal_lines_follow_unless_they_were_decided_apart(client):
    batch, other = client.coded(), client.coded()
    client.decide(batch, 5, ["J690"])
    assert client.decide(batch, 0, ["J180"], equal_lines=True).json()["lines"] == 2
    second = client.decide(batch, 3, ["J159"], revision=1, equal_lines=True)
    assert client.decided(batch) == {0: ["J159"], 3: ["J159"], 5: ["J690"]}
    client.undo(batch, second)
    assert client.decided(batch) == {0: ["J180"], 3: ["J180"], 5: ["J690"]}
    assert client.decided(other) == {}


def test_equal_lines_share_a_language_and_can_have_the_code(client):
    batch = client.coded("text\tsex\tlang\nprostata\t1\tit\nprostata\t2\tit\nprostata\t1\thu\nProstata\t1\tit\n")
    outcome = client.decide(batch, 0, ["C61"], equal_lines=True).json()
    assert (outcome["lines"], outcome["left_out"], list(client.decided(batch))) == (2, 1, [0, 3])


def test_a_sign_makes_another_wording_and_no_rule_for_a_dictionary(client):
    texts = ["covid +", "covid -", "COVID+", "covid", "???", "", ".", "l'ictus post-op", "L’ictus post op."]
    batch = client.coded("id\ttext\n" + "".join(f"{number}\t{text}\n" for number, text in enumerate(texts)))
    covered = [client.decide(batch, at, ["U071"], equal_lines=True, accepted_lines=True) for at in (0, 4, 7)]
    assert (sorted(client.decided(batch)), [each.json()["lines"] for each in covered]) == ([0, 2, 4, 7, 8], [2, 1, 2])
    corrections = table(client.get(f"/api/batches/{batch}/corrections").content)
    assert [row["scope"] for row in corrections] == ["certificate", "certificate", "wording"]


def test_an_impossible_code_is_saved_with_a_warning(client):
    assert client.decide(client.coded(), 3, ["C61"]).json()["warnings"] == ["C61 is impossible for the sex"]


def test_of_several_tabs_one_wins_and_the_rest_are_told(client):
    batch, codes = client.coded(), [[f"J18{digit}"] for digit in "01289"]
    with ThreadPoolExecutor(5) as tabs:
        statuses = [each.status_code for each in tabs.map(lambda mine: client.decide(batch, 0, mine), codes)]
    assert sorted(statuses) == [201, 409, 409, 409, 409]
    assert client.decided(batch) == {0: codes[statuses.index(201)]}


def test_undo_never_takes_back_a_later_decision(client):
    batch = client.coded()
    first = client.decide(batch, 0, ["J180"], equal_lines=True)
    later = client.decide(batch, 3, [], revision=1)
    undone = client.undo(batch, first).json()
    assert (undone["lines"], undone["left_out"], client.decided(batch)) == (2, 1, {3: []})
    assert [client.undo(batch, made).status_code for made in (first, later, later)] == [409, 200, 409]
    assert client.decided(batch) == {}
    assert client.decide(batch, 0, [], revision=0).status_code == 409
    assert client.undo(client.coded(), first).status_code == 404


def test_undoing_any_run_of_decisions_retraces_it(client):
    batch, rng, history = client.coded(), random.Random(7), []
    for _ in range(15):
        line, before = rng.choice(client.lines(batch)), client.decided(batch)
        codes = rng.sample(["I10", "J180", "C61"], rng.randrange(3))
        made = client.decide(batch, line["position"], codes, line["revision"], equal_lines=rng.random() < 0.5)
        history.append((made, before))
    for made, before in reversed(history):
        assert client.undo(batch, made).status_code == 200
        assert client.decided(batch) == before


def test_bad_decisions_change_nothing(client):
    batch = client.coded()
    malformed = client.decide(batch, 0, ["J189", "SECRET"])
    assert (malformed.status_code, "SECRET" in malformed.text) == (422, False)
    assert [client.decide(batch, position, []).status_code for position in (6, -1, 10**30)] == [404, 422, 422]
    assert client.get(f"/api/batches/{batch}/lines/{2**63 - 1}").status_code == 404
    assert client.decided(batch) == {}


def test_a_batch_shows_its_progress_and_takes_decisions_only_when_ready(client, gate, monkeypatch):
    monkeypatch.setattr(worker, "_STEP", 1)
    batch = client.start("certificate\ttext\n1\tictus\n1\tinfarto\n2\twait\n")
    coding = client.wait(batch, lambda batch: batch["lines"])
    assert (coding["state"], coding["lines"], coding["expected"]) == ("coding", 2, 3)
    assert client.json("POST", "code", json={"lines": ["infarto"]})["lines"][0]["codes"] == ["I219"]
    assert client.decide(batch, 0, []).status_code == client.get(f"/api/batches/{batch}/file").status_code == 409
    gate.set()
    assert client.wait(batch)["lines"] == 3
    assert client.post(f"/api/batches/{batch}/start", json={}).status_code == 409


def test_a_batch_has_a_limit(client, monkeypatch):
    monkeypatch.setattr(worker, "MOST_BATCH_LINES", 5)
    monkeypatch.setattr(worker, "_STEP", 1)
    failed = client.wait(client.start())
    assert (failed["state"], failed["lines"], "at most 5 lines" in failed["error"]) == ("failed", 0, True)
    assert client.lines(failed["id"]) == []
