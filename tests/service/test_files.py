"""A file goes in, is decided on, and comes back in its own format."""

import csv
import gzip
import io
import json
import zipfile

import pytest

from icdseq.corpora import formats
from icdseq.corpora.formats import reading
from tests.service.client import table
from tests.service.fake_coder import CERTIFICATES

MEDCOD = """CertificateKey;LineNb;TextLine;CodeLine;IntervalLine;CodeOnly;LineCoded
A1;0;ictus;;;0;0
A1;1;ictus;I61.9;;0;1
A1;5;polmonite;;;0;0
"""
BRUTES = "DocID;YearCoded;LineID;RawText;IntType;IntValue\n1;2015;1;prostata;NULL;NULL\n"
IDENT = "DocID;YearCoded;Gender;PrimCauseCode;Age;LocationOfDeath\n1;2015;2;C61;70;1\n"


@pytest.mark.parametrize("format", formats.TABLE_FORMATS)
def test_a_table_comes_back_with_its_decisions(client, tmp_path, format):
    header, *rows = (line.split("\t") for line in CERTIFICATES.splitlines())
    formats.write_table(tmp_path / f"in.{format}", header, rows)
    batch = client.coded((tmp_path / f"in.{format}").read_bytes(), f"deaths.{format}")
    client.decide(batch, 0, ["J180", "I10"], equal_lines=True)
    client.decide(batch, 4, [])
    response = client.get(f"/api/batches/{batch}/file")
    assert response.headers["Content-Disposition"].endswith(f"''deaths-coded.{format}")
    assert "1 of its 6 lines await review" in response.headers["Icdseq-Notes"]
    (tmp_path / f"out.{format}").write_bytes(response.content)
    assert [(line.certificate, " ".join(line.codes)) for line in formats.read_run(tmp_path / f"out.{format}")] == [
        *[("007", "J180 I10"), ("007", "I64 E149"), ("007", "I219")],
        *[("008", "J180 I10"), ("008", ""), ("009", "J180 I10")],
    ]


def test_with_no_decisions_the_download_is_what_the_library_writes(client, fake_coder, tmp_path):
    source = tmp_path / "in.csv"
    source.write_bytes("id;Ia;Ib;II\n1;ictus;;diabete è\n2;=polmonite;infarto;\n".encode("cp1252"))
    fake_coder.code_file(source, tmp_path / "out.csv", formats.ReadOptions("it"))
    batch = client.coded(source.read_bytes(), source.name)
    assert client.get(f"/api/batches/{batch}/file").content == (tmp_path / "out.csv").read_bytes()


def test_a_decided_line_needs_no_review(client):
    batch = client.coded("ictus\npolmonite\n", "lines.txt")
    client.decide(batch, 0, ["I64"])
    rows = table(client.get(f"/api/batches/{batch}/file").content)
    assert [(float(row["confidence"]), row["review"]) for row in rows] == [(1, ""), (0.6, "low confidence")]


def test_corrections_are_training_data_and_a_dictionary(client, tmp_path):
    batch = client.coded('text\n=ictus\npolmonite\nPolmonite\n"non\nnota"\ndiabete\n', "lines.csv")
    assert client.get(f"/api/batches/{batch}/corrections").status_code == 409
    client.decide(batch, 0, ["I10"])
    client.decide(batch, 1, ["J180"], equal_lines=True)
    client.decide(batch, 3, [])
    client.decide(batch, 0, ["I639"], revision=1)
    client.undo(batch, client.decide(batch, 4, ["E119"]))
    path = tmp_path / "corrections.tsv"
    path.write_bytes(client.get(f"/api/batches/{batch}/corrections").content)
    expected = [("polmonite", ("J180",), "it"), ("non\nnota", (), "it"), ("=ictus", ("I639",), "it")]
    assert [(line.text, line.codes, line.lang) for line in formats.read_corpus(path).lines] == expected
    assert [(line.text, line.codes, line.lang) for line in formats.read_dictionary(path).dictionary] == expected[:1]
    assert [row["model_codes"] for row in table(path.read_bytes())] == ["J189", "", "I64"]


def test_a_decision_about_one_certificate_is_no_rule_for_its_wording(client, tmp_path):
    rows = ["prostata\t2\t70\tII", "ictus\t1\t80\tIa", "ictus\t2\t0.5\tIb", "polmonite\t\t\t", "infarto\t\t\t"]
    batch = client.coded("\n".join(["text\tsex\tage\tline", *rows, ""]))
    for position, codes, equal_lines in (0, ["C55"], True), (2, ["I639"], True), (3, ["J180"], False), (4, [], True):
        client.decide(batch, position, codes, equal_lines=equal_lines)
    response, path = client.get(f"/api/batches/{batch}/corrections"), tmp_path / "corrections.tsv"
    path.write_bytes(response.content)
    assert response.text.startswith("text\tcodes\tlang\tmodel_codes\tdecided_at\tsex\tage\tline\tscope\tcoder\n")
    assert "1 of the 4 corrections count" in response.headers["Icdseq-Notes"]
    corpus = formats.read_dictionary(path)
    assert [(line.text, line.codes) for line in corpus.dictionary] == [("ictus", ("I639",))]
    assert "3 row(s) that were decided for one certificate, not for a wording: row 2, 4, 5" in corpus.notes[0]
    assert [(line.codes, line.sex, line.age, line.number) for line in formats.read_corpus(path).lines] == [
        *[(("C55",), 2, 70, 6), (("I639",), 2, 0.5, 2)],
        *[(("J180",), None, None, None), ((), None, None, None)],
    ]


def test_a_zipped_upload_in_a_named_encoding(client):
    batch = client.coded(gzip.compress("id,text\n1,ictus è\n".encode("cp850")), "a.csv.gz", encoding="cp850")
    response = client.get(f"/api/batches/{batch}/file")
    assert response.headers["Content-Disposition"].endswith("a-coded.csv") and "1,ictus è,I64" in response.text


def test_an_ident_file_gives_sex_and_age_to_a_submission(client):
    batch = client.coded(BRUTES, "CausesBrutes_IT_1.csv", {"Ident_IT_1.csv": IDENT})
    (line,) = client.lines(batch)
    assert (line["sex"], line["age"], line["review"]) == (2, 70, "C61 is impossible for the sex")
    client.decide(batch, 0, ["C55"])
    (row,) = table(client.get(f"/api/batches/{batch}/file").content, ";")
    assert (row["DocID"], row["LineID"], row["ICD10"]) == ("1", "1", "C55")


def test_iris_gets_decided_lines_and_keeps_its_own_codes(client):
    batch = client.coded(MEDCOD, "MedCod.csv")
    assert [(line["codes"], line["is_given"]) for line in client.lines(batch)] == [
        (["I64"], False),
        (["I619"], True),
        (["J189"], False),
    ]
    assert client.decide(batch, 1, ["I10"]).status_code == 422
    assert client.decide(batch, 0, ["I639"], equal_lines=True).json()["lines"] == 1
    response = client.get(f"/api/batches/{batch}/file")
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        coded, review = map(archive.read, archive.namelist())
        assert archive.namelist()[0] == "MedCod-coded.csv"
    assert [(row["CodeLine"], row["CodeOnly"]) for row in table(coded, ";")] == [
        ("I639", "1"),
        ("I61.9", "0"),
        ("", "0"),
    ]
    assert b"polmonite" in review
    assert "scratch" not in response.headers["Icdseq-Notes"]


@pytest.mark.parametrize(
    ("name", "content", "beside", "cause"),
    [
        ("a.tsv", "text\n", None, "a.tsv: holds no lines"),
        ("a.csv", "sex,wording\n1,SECRET\n", None, "a.csv: no text column"),
        ("a.csv", "SECRET name;F;SECRET cause\nb;M;ictus\n", None, "a.csv: no text column"),
        ("a.xlsx", "SECRET", None, "a.xlsx"),
        ("a.tsv", "line\ttext\n1\tictus\nSECRET\tictus\n", None, "a.tsv, row 3"),
        ("a.tsv", CERTIFICATES, {"Ident.csv": IDENT}, "Ident.csv: is not the Ident file of a.tsv"),
    ],
)
def test_a_bad_file_fails_with_its_own_name_and_cause(client, name, content, beside, cause):
    batch = client.wait(client.start(content, name, beside))
    assert (batch["state"], batch["error"][: len(cause)], "SECRET" in batch["error"]) == ("failed", cause, False)


def test_the_readers_notes_are_kept(client):
    batch = client.wait(client.start("March 2026\ncertificate,text\n1,ictus\n", "a.csv"))
    assert batch["notes"] == [
        "a.csv: read certificate=certificate, text=text",
        "a.csv: 1 row(s) above the header were taken as a title",
    ]


@pytest.mark.parametrize("change", [lambda lines: lines[::-1], lambda lines: lines[:-1]])
def test_decisions_are_never_written_to_other_lines(client, monkeypatch, change):
    batch = client.coded()
    stored = client.json("GET", f"batches/{batch}/lines?view=all")["lines"]
    before = [(line["text"], " ".join(line["codes"])) for line in sorted(stored, key=lambda line: line["position"])]
    read = reading.rows.table_source

    def read_otherwise(*arguments):
        source = read(*arguments)
        source.certificates = iter(change(list(source.certificates)))
        return source

    monkeypatch.setattr(reading.rows, "table_source", read_otherwise)
    response = client.get(f"/api/batches/{batch}/file")
    assert "reads the file differently" in response.headers["Icdseq-Notes"]
    written = csv.DictReader(io.StringIO(response.text), delimiter="\t")
    assert [(row["text"], row["predicted"]) for row in written] == before


def test_an_ije_record_gets_its_entity_axis_once_it_is_decided(client):
    record = "2026XX0000010".ljust(2541) + "ictus".ljust(2459)
    batch = client.coded(record + "\n", "deaths.ije")
    client.decide(batch, 0, ["I639", "I10"])
    response = client.get(f"/api/batches/{batch}/file")
    assert response.headers["Content-Disposition"].endswith("deaths-coded.ije")
    assert (
        response.text
        == record[:709] + "I639 " + "11I639  12I10   " + record[730:875] + "I639 I10  " + record[885:] + "\n"
    )


@pytest.mark.parametrize(("suffix", "count"), [("json", 1), ("ndjson", 2)])
def test_fhir_comes_back_as_coded_content(client, suffix, count):
    cause = {"resourceType": "Observation", "code": {"coding": [{"system": "http://loinc.org", "code": "69441-4"}]}}
    entry = {"resource": {**cause, "valueCodeableConcept": {"text": "ictus"}}}
    bundles = [{"resourceType": "Bundle", "identifier": {"value": f"A{n}"}, "entry": [entry]} for n in range(count)]
    batch = client.coded("\n".join(map(json.dumps, bundles)), f"deaths.{suffix}")
    client.decide(batch, 0, ["I639"], equal_lines=True)
    response = client.get(f"/api/batches/{batch}/file")
    assert response.headers["Content-Disposition"].endswith(f"deaths-coded.{suffix}")
    documents = response.text.splitlines() if suffix == "ndjson" else [response.text]
    assert [(json.loads(each)["identifier"]["value"], "I63.9" in each) for each in documents] == [
        (f"A{n}", True) for n in range(count)
    ]
