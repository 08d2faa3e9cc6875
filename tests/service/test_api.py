import math
from pathlib import Path

import pytest

from icdseq import Certificate, Coder, Manner, Selector
from icdseq.corpora.doubts import parse_review, review_text
from icdseq.corpora.formats import read_lines
from icdseq.corpora.icd import terminal_codes
from icdseq.corpora.records import CodedLine, Line
from icdseq.service.explanations import explanation
from icdseq.service.search import CodeSearch
from tests.service.client import running

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_line_comes_back_with_titles_evidence_and_alternatives(client):
    (line,) = client.json("POST", "code", json={"lines": ["😀 ictus"], "lang": "it"})["lines"]
    assert line == {
        "text": "😀 ictus",
        "codes": ["I64"],
        "titles": ["Stroke, not specified as haemorrhage or infarction"],
        "evidence": [{"code": "I64", "start": 2, "end": 7, "confidence": 0.4}],
        "confidence": 0.4,
        "alternatives": [{"codes": ["I639"], "titles": ["Cerebral infarction, unspecified"], "confidence": 0.2}],
        "review": "low confidence",
        "explanation": "the model is not sure enough",
        "certificate": "",
        "line": None,
        "changes": [],
    }


def test_certificates_give_one_answer_a_line_and_carry_the_sex(client):
    certificates = [{"part1": ["", "infarto"], "part2": "diabete"}, {"part1": ["prostata"], "sex": 2, "age": 70}]
    answer = client.json("POST", "code", json={"certificates": certificates})
    lines = answer["lines"]
    confidences = [line["confidence"] for line in lines]
    assert answer["certificate_confidences"] == pytest.approx([math.prod(confidences[:3]), confidences[3]])
    assert [(line["certificate"], line["line"], line["codes"], line["review"]) for line in lines] == [
        ("0", 1, [], ""),
        ("0", 2, ["I219"], ""),
        ("0", 6, ["E149"], ""),
        ("1", 1, ["C61"], "C61 is impossible for the sex"),
    ]


def test_the_api_and_a_batch_equal_the_library(tmp_path):
    def plain(line):
        evidence = [((each["start"], each["end"]), each["confidence"]) for each in line["evidence"]]
        alternatives = [(tuple(each["codes"]), each["confidence"]) for each in line["alternatives"]]
        return line["text"], tuple(line["codes"]), evidence, line["confidence"], alternatives, line["review"]

    def expected(lines):
        return [
            (text, codes, list(zip(evidence, shares, strict=True)), confidence, list(alternatives), review_text(doubts))
            for text, codes, evidence, shares, confidence, alternatives, doubts, _ in coder.code(lines, "it")
        ]

    coder, lines = Coder.load(threads=1), list(read_lines(EXAMPLES / "it.tsv"))
    texts = [line.text for line in lines] + ["", "😀 qwzx", "carcinoma della prostata"]
    certificate = {"part1": texts[:2], "part2": texts[-1], "sex": 2, "age": 76}
    records = [
        Line(text, None, "0", n, sex=2, age=76) for text, n in zip([*texts[:2], texts[-1]], (1, 2, 6), strict=True)
    ]
    with running(coder, tmp_path / "db") as client:
        for request, asked in ({"lines": texts}, texts), ({"certificates": [certificate]}, records):
            answers = client.json("POST", "code", json={**request, "lang": "it"})["lines"]
            assert list(map(plain, answers)) == expected(asked)
        batch = client.coded((EXAMPLES / "it.tsv").read_bytes())
        assert list(map(plain, client.lines(batch, limit=1000))) == expected(lines)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"lines": "SECRET"}', "lines: must be a valid"),
        ('{"lines": ["a", {"SECRET": 1}]}', "line 2: must be a valid string"),
        ('{"lines": ["SECRET\\ud800"]}', "line 1"),
        ('{"lines": ["SECRET"', "JSON"),
        ('{"lines": [], "SECRET": 1}', "has a field"),
        ('{"lines": [], "lang": "SECRET text"}', "lang: "),
        ('{"lines": ["SECRET"], "certificates": []}', "either lines or certificates"),
        ("{}", "either lines or certificates"),
        ('{"certificates": [{"sex": "SECRET"}]}', "certificate 1, sex: must be 1 or 2"),
        ('{"certificates": [{"age": NaN}]}', "certificate 1, age"),
        ('{"certificates": [{}, {"age": 200}]}', "certificate 2, age: must be at most 150"),
        ('{"certificates": [{"part1": ["SECRET", "b", "c", "d", "e", "f"]}]}', "at most 5"),
        ('["SECRET"]', "the request: "),
    ],
)
def test_a_bad_request_names_its_fault_and_not_its_text(client, body, cause):
    response = client.post("/api/code", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 422
    assert cause in response.json()["detail"]
    assert "SECRET" not in response.text


@pytest.mark.parametrize("body", [b"[" * 100_000, b'{"lines": ["\xe9"]}'], ids=["nested", "latin-1"])
def test_json_that_cannot_be_parsed_is_the_senders_fault(client, body):
    assert client.post("/api/code", content=body, headers={"Content-Type": "application/json"}).status_code == 400


def test_a_body_that_is_not_declared_as_json_says_so(client):
    response = client.post("/api/code", content='{"lines": []}', headers={"Content-Type": "text/plain"})
    assert (response.status_code, "Content-Type" in response.text) == (415, True)


def test_ten_thousand_lines_are_the_most(client):
    assert len(client.json("POST", "code", json={"lines": [""] * 10_000})["lines"]) == 10_000
    for request in {"lines": ["crash"] * 10_001}, {"certificates": [{"part1": ["crash"] * 5}] * 2001}:
        response = client.post("/api/code", json=request)
        assert (response.status_code, "10,000 lines" in response.text) == (413, True)


@pytest.mark.parametrize(
    ("query", "lang", "first"),
    [
        ("i21.9", None, "I219"),
        ("I21", "it", "I219"),
        ("e11", "fr", "E119"),
        ("C78", "it", "C780"),
        ("cancer du poumon", "fr", "C349"),
        ("cancer de l'estomac", "fr", "C169"),
        ("cancro del rene", "it", "C64"),
        ("I489.1", "it", "I4891"),  # the model's own national code
        ("I10", "it", "I10"),
        ("pneumonitis food", "it", "J690"),
        ("infarctus du myocarde", "fr", "I219"),
        ("POLMONITE", "it-CH", "J189"),
        ("szivelegtelenseg", "hu", "I509"),
        ("neumonía", "es", "J189"),
        ("pneumonia", "en", "J189"),
        ("BPCO", None, "J449"),
        ("cholera unspec", "xx", "A009"),
    ],
)
def test_search_puts_the_expected_code_first(client, query, lang, first):
    found = client.json("GET", "codes", params={"q": query, "limit": 5, **({"lang": lang} if lang else {})})["codes"]
    assert found[0]["code"] == first
    assert len({each["code"] for each in found}) == len(found) <= 5


@pytest.mark.parametrize("query", ["", " ", "%", "qqqzzz", "(.*"])
def test_search_may_find_nothing(client, query):
    assert client.json("GET", "codes", params={"q": query, "lang": "it"}) == {"codes": []}


def test_the_models_answer_leads_the_search(bundled):
    search = CodeSearch(bundled)
    for query, lang, code in ("cancro del rene", "it", "C64"), ("infartto del miocardo", "it", "I219"):
        assert search.find(query, lang, 5)[0] == (code, "", True)
    assert search.find("qqqzzz", "it", 5) == search.find("I64.77", "fr", 5) == []


def test_titles_are_of_whos_codes_and_in_every_language(client):
    titles = {
        lang: client.json("GET", "titles", params={"lang": lang})["titles"] for lang in ("fr-CA", "it", "hu", "es")
    }
    assert titles["fr-CA"]["C61"] == "Cancer de la prostate"
    for own in titles.values():
        assert all(own.values()) and len(set(own.values())) == len(own) > 200 and own.keys() <= terminal_codes()
    assert [client.json("GET", "titles", params={"lang": lang})["titles"] for lang in ("en", "code")] == [{}, {}]


@pytest.mark.parametrize(
    ("text", "evidence", "said"),
    [
        ("???", [], "the line has only signs, and no words to code"),
        ("pas de diabète", [], "“pas de diabète” seems to be negated, and has no code"),
        ("HTA, cancer exclu", [(0, 3)], "“cancer exclu” seems to be negated, and has no code"),
        ("HTA et pastille", [(0, 3)], "a code may be missing for “et pastille”"),
        ("HTA", [(0, 3)], "a code may be missing"),
        ("voir plus haut", [], "the model found no diagnosis in these words"),
    ],
)
def test_text_with_no_code_is_explained_by_its_kind(text, evidence, said):
    answer = CodedLine(text, ("I10",) * len(evidence), evidence, (), 0.5, (), parse_review("text with no code"))
    assert explanation(answer, "fr") == said


def test_words_that_the_model_names_as_uncoded_are_quoted():
    answer = CodedLine("HTA et pastille", ("I10",), ((0, 3),), (), 0.5, (), parse_review("no code for: pastille"))
    assert explanation(answer, "fr") == "a code may be missing for “pastille”"


def test_causes_are_selected_as_by_the_library(client):
    fall = {"part1": [["S06.5"], ["W19"]], "part2": ["I489"], "sex": 2, "age": 88, "manner": "accident"}
    request = {"certificates": [fall, {"part1": [["I489"]]}, {}], "practice": "us"}
    first, second, empty = client.json("POST", "select", json=request)["certificates"]
    lines = [Line("", (code,), number=number) for code, number in (("S065", 1), ("W19", 2), ("I489", 6))]
    (expected,) = Selector.load().select([Certificate(lines, "", 2, 88, Manner.ACCIDENT)], "us")
    assert [first[name] for name in ("cause", "title", "main_injury")] == ["W19", "Unspecified fall", "S065"]
    assert (first["confidence"], first["reason"]) == (expected.confidence, expected.reason)
    assert (second["cause"], empty["cause"], empty["review"]) == ("I48", "", "the certificate has no code")


@pytest.mark.parametrize(
    ("certificates", "status"),
    [([{"part1": [["SECRET"]]}], 422), ([{"manner": "SECRET"}], 422), ([{"part1": [["I10"]] * 5}] * 2001, 413)],
)
def test_a_bad_request_to_select(client, certificates, status):
    response = client.post("/api/select", json={"certificates": certificates})
    assert (response.status_code, "SECRET" in response.text) == (status, False)


def test_health_and_the_description(client):
    health = client.json("GET", "health")
    assert (health["status"], health["languages"], health["codes"]) == ("ok", ["it", "fr"], 8)
    assert "post" in client.get("/openapi.json").json()["paths"]["/api/code"]
    assert client.get("/docs").status_code == 404
