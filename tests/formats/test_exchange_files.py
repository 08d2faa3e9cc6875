"""Iris, IJE and FHIR get the accepted lines, keep what they had, and agree on Part II."""

import json

import openpyxl
import pytest

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import ReadOptions, read_lines, read_run
from tests.formats.invented import MEDCOD, bundle, code, code_file, fields, ije_record, observation, save

PART_I, PART_II, AXIS = "69453-9", "69441-4", "80356-9"
IRIS_ROWS = '"01";0;"IDM; HTA";"";;0;0\n01;1;HTA;I11.9,I50;2 j;0;1\n01;5;=diabète ?;;;0;0\n02;0;rien;;;0;0\n'


def review_rows(written):
    return written.files[1].read_text().splitlines()[1:]


def test_iris_lines(tmp_path):
    save(
        tmp_path / "2020Ident.csv",
        "CertificateKey;DateBirth;DateDeath;Age;Sex\n01;1940-01-01;2020-01-01;;2\n02;;;7;9\n",
    )
    assert fields(read_lines(save(tmp_path / "2020MedCod.csv", MEDCOD + IRIS_ROWS)), "number codes sex age") == [
        *[(1, None, 2, 80), (2, ("I119", "I50"), 2, 80), (6, None, 2, 80)],
        (1, None, None, 7),
    ]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_iris_is_handed_back_with_only_the_new_codes_changed(tmp_path, encoding):
    content = (MEDCOD + IRIS_ROWS).replace("\n", "\r\n")
    source = save(tmp_path / "in.csv", content, encoding)
    written = code_file(source, tmp_path / "out.csv", code, ReadOptions("fr", code_separator=","), "iris")
    assert written.files[0].read_bytes() == content.replace('"";;0;0', '"I219,I10";;1;0').encode(encoding)
    assert review_rows(written) == ["01,6,,,'=diabète ?,,0.500,low confidence"]
    assert "1 line(s) were coded" in written.notes and "1 line(s) kept the codes that they had" in written.notes


def test_iris_gains_the_columns_that_it_lacks(tmp_path):
    source = save(tmp_path / "in.csv", "CertificateKey,LineNb,TextLine\n1,0,IDM\n1,1,rien\n")
    code_file(source, tmp_path / "MedCod.csv", code)
    expected = "CertificateKey,LineNb,TextLine,CodeLine,CodeOnly\n1,0,IDM,I219,1\n1,1,rien,,\n"
    assert (tmp_path / "MedCod.csv").read_text() == expected


def test_an_iris_workbook_keeps_its_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Ident"
    ident = [("CertificateKey", "Sex", "Age", "Status"), ("01", 1, 60, "Rejected")]
    medcod = [tuple(MEDCOD.strip().split(";")), ("01", 5, "HTA", None, None, 0, 0)]
    for sheet, rows in (book.active, ident), (book.create_sheet("MedCod"), medcod):
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "in.xlsx")
    code_file(tmp_path / "in.xlsx", tmp_path / "out.xlsx", code, format="iris")
    result = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert list(result["Ident"].values) == ident
    assert list(result["MedCod"].values) == [medcod[0], ("01", 5, "HTA", "I10", None, 1, 0)]
    assert fields(read_lines(tmp_path / "out.xlsx"), "number sex age") == [(6, 1, 60)]


def test_ije_gets_its_entity_axis_and_no_other_change(tmp_path):
    def content(axis):
        records = [
            ije_record(1, "IDM chute", "HTA", axis=axis),
            ije_record(2, "IDM", void="1"),
            ije_record(3, "IDM", "HTA", axis="21I119  "),
            ije_record(4, "IDM", part_ii="diabete ?"),
            ije_record(5, "rien", sex="U", age="2006")[:4479],
        ]
        return "\r\n".join(records)

    source = save(tmp_path / "in.MOR", content(""))
    assert fields(read_lines(source), "certificate number codes sex age")[2::2] == [
        *[("2020MA000003", 1, None, 2, 79), ("2020MA000004", 1, None, 2, 79), ("2020MA000005", 1, None, None, 0.5)]
    ]
    written = code_file(source, tmp_path / "out.ije", code)
    assert written.files[0].read_bytes() == content("11I219  12W19  &21I10   ").encode()
    assert review_rows(written) == [
        "2020MA000004,1,2,79,IDM,I219,0.988,another line of the certificate needs review",
        "2020MA000004,6,2,79,diabete ?,E149,0.500,low confidence",
    ]
    assert "1 certificate(s) kept the entity axis that they had" in written.notes


@pytest.mark.parametrize(
    "encode", [lambda r: r.encode("cp1252"), str.encode, lambda r: r.replace("diabète ", "diabète").encode()]
)
def test_ije_columns_hold_with_accents(tmp_path, encode):
    source = save(tmp_path / "in.ije", encode(ije_record(a="diabète", b="HTA")))
    assert fields(read_lines(source), "text") == ["diabète", "HTA"]
    code_file(source, tmp_path / "out.ije", code)
    assert (tmp_path / "out.ije").read_bytes() == encode(ije_record(a="diabète", b="HTA", axis="11E149  21I10   "))


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        ({"a": "IDM " * 7, "b": "HTA " * 7, "part_ii": "HTA " * 7}, "more than the 20 codes"),
        ({"a": "IDM " * 9}, "more than the 8 codes"),
        ({"a": "national"}, "more than the 5 characters"),
    ],
)
def test_what_ije_cannot_hold_is_reported_and_not_cut(tmp_path, texts, reason):
    source = save(tmp_path / "in.ije", ije_record(**texts))
    written = code_file(source, tmp_path / "out.ije", code)
    assert written.files[0].read_bytes() == source.read_bytes()
    assert [reason in row for row in review_rows(written)] == [True] * len(texts)
    assert any(reason in note for note in written.notes)


def test_fhir_as_it_really_comes(tmp_path):
    sex = {"url": "http://example.org/NVSS-SexAtDeath", "valueCodeableConcept": {"coding": [{"code": "male"}]}}
    document = bundle(
        observation(PART_II, "HTA"),
        observation(PART_II, "diabete"),
        observation(PART_I, "IDM", "I21.0"),
        observation(PART_I, "chute"),
        {"resourceType": "Patient", "gender": "female", "extension": [sex]},
        {**observation("30525-0"), "valueQuantity": {"value": 18, "code": "mo"}},
    )
    source = save(tmp_path / "in.json", json.dumps(bundle(document, key="message", type="message"), indent=2))
    assert fields(read_lines(source), "certificate number text codes sex age") == [
        ("2020NY000001", 1, "IDM", ("I210",), 1, 1.5),
        ("2020NY000001", 2, "chute", None, 1, 1.5),
        ("2020NY000001", 6, "HTA; diabete", None, 1, 1.5),
    ]


def test_the_coded_content_bundle(tmp_path):
    document = bundle(
        {"resourceType": "Patient", "name": [{"family": "Invented"}]},
        observation(PART_I, "IDM chute", lineNumber=1),
        observation(PART_I, "HTA", "I11.9", lineNumber=2),
    )
    written = code_file(save(tmp_path / "in.json", json.dumps(document)), tmp_path / "out.json", code)
    result = json.loads(written.files[0].read_text())
    assert (result["type"], result["identifier"]) == ("collection", {"value": "2020NY000001"})
    assert "Invented" not in json.dumps(result)
    axis = [entry["resource"] for entry in result["entry"] if entry["resource"]["code"]["coding"][0]["code"] == AXIS]
    assert [
        (o["valueCodeableConcept"]["coding"][0]["code"], *(c.get("valueInteger", "e") for c in o["component"]))
        for o in axis
    ] == [("I21.9", 1, 1), ("W19", 1, 2, "e"), ("I11.9", 2, 1)]
    assert review_rows(written) == []


@pytest.mark.parametrize(
    ("name", "format"),
    [("out.ije", None), ("out.csv", "iris"), ("out.json", "fhir"), ("out.ndjson", "fhir"), ("out.csv", "clef")],
)
def test_part_ii_and_keys_survive_every_format(tmp_path, name, format):
    source = save(tmp_path / "in.ije", f"{ije_record(1, 'IDM', part_ii='HTA')}\n{ije_record(2, b='chute')}\n")
    code_file(source, tmp_path / name, code, format=format)
    assert fields(read_run(tmp_path / name), "certificate number codes") == [
        *[("2020MA000001", 1, ("I219",)), ("2020MA000001", 6, ("I10",))],
        ("2020MA000002", 2, ("W19",)),
    ]


def test_a_table_from_iris_keeps_its_numbering(tmp_path):
    written = code_file(save(tmp_path / "in.csv", MEDCOD + IRIS_ROWS), tmp_path / "out.tsv", code)
    assert "--format iris" in written.notes[-1]
    assert fields(read_run(tmp_path / "out.tsv"), "number text codes")[2:] == [(6, "=diabète ?", ()), (1, "rien", ())]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.csv", MEDCOD + "1;6;a;;;0;0\n", "row 2: LineNb must be"),
        ("in.csv", MEDCOD + "1;0;a;;;0;0\n1;0;b;;;0;0\n", "row 3: duplicate key"),
        ("in.ije", "text\nIDM\n", "row 1: not an IJE record"),
        ("in.ije", f"{ije_record(1)}\n{ije_record(2)[:2600]}", "row 2: the record is cut short"),
        ("in.ije", ije_record(1) + ije_record(2), "row 1: the record has 10,000"),
        ("in.ije", ije_record(axis="I219"), "row 1: the entity axis is malformed"),
        ("in.ije", f"{ije_record(a='a')}\n{ije_record(a='b')}\n", "row 2: duplicate key"),
        ("in.json", '{"resourceType": "Patient"}', "not a FHIR Bundle"),
        ("in.json", json.dumps(bundle(type="message")), "holds no death certificate"),
        ("in.json", json.dumps(bundle(), indent=1)[:-9], "not valid JSON, or cut short"),
        ("in.json", json.dumps(bundle(*(observation(PART_I, t, lineNumber=1) for t in "ab"))), "duplicate key"),
        ("in.json", json.dumps(bundle(observation(PART_I, "a", lineNumber=6))), "certificate 1: Part I has lines"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_leave_no_output(tmp_path, name, content, message):
    source = save(tmp_path / name, content)
    with pytest.raises(IcdseqError, match=message):
        code_file(source, tmp_path / "out", code)
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    ("name", "content"), [("in.ije", ije_record()), ("in.json", json.dumps(bundle()))], ids=["ije", "fhir"]
)
def test_a_certificate_with_no_cause_is_counted(tmp_path, name, content):
    written = code_file(save(tmp_path / name, content), tmp_path / "out.jsonl", code)
    assert "1 certificate(s) have no cause of death" in written.notes[0]
    assert not list(read_run(tmp_path / "out.jsonl"))
