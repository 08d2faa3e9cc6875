"""Causes are selected from whole certificates, in every format, and written over nothing."""

import csv
import gzip
import io
import json
import sys
from pathlib import Path

import openpyxl
import pandas
import pytest

from icdseq import IcdseqError, Manner, Selector
from icdseq.corpora.formats import ReadOptions, open_coded, read_causes, read_corpus, read_selected
from icdseq.datasets import read_dataset
from tests.formats.invented import (
    ALIGNED,
    BRUTES,
    CALCULEES,
    IDENT,
    MEDCOD,
    bundle,
    code_file,
    fields,
    ije_record,
    observation,
    save,
)

APART = "id,line,codes,note\n1,a,J189,x\n2,a,I219,y\n1,b,C34.9,z\n2,II,I10X,\n"
SIM = "CONTADOR;IDADE;SEXO;LINHAA;LINHAB;LINHAC;LINHAD;LINHAII;CAUSABAS;CIRCOBITO;CODMUNRES\n"


@pytest.fixture(scope="module")
def selector():
    return Selector.load(threads=1)


def rows(path, names, delimiter=","):
    return [
        tuple(map(row.get, names.split())) for row in csv.DictReader(io.StringIO(path.read_text()), delimiter=delimiter)
    ]


def codes_of(path, options=None):
    with open_coded(path, options or ReadOptions()) as source:
        return [fields(certificate.lines, "number codes") for certificate in source.certificates]


def test_rows_that_are_apart_get_the_cause_of_the_whole_certificate(in_process, tmp_path):
    save(tmp_path / "in.csv", APART)
    done = in_process("select", "--input", "in.csv", "--output", "out.csv")
    header, *written = (tmp_path / "out.csv").read_text().splitlines()
    assert header.endswith("note,predicted_underlying,underlying_confidence,underlying_review,underlying_reason")
    assert [row.startswith(f"{own},") for row, own in zip(written, APART.splitlines()[1:], strict=True)] == [True] * 4
    assert rows(tmp_path / "out.csv", "predicted_underlying underlying_review") == [("C349", ""), ("I219", "")] * 2
    assert "for 2 certificates" in done.err and read_selected(tmp_path / "out.csv").causes == {"1": "C349", "2": "I219"}


def test_a_pipe_a_frame_and_fhir_gather_rows_too(selector, tmp_path, monkeypatch):
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Pipe(gzip.compress(APART.encode()))))
    selector.select_file("-", tmp_path / "out.ndjson", format="fhir")
    assert len((tmp_path / "out.ndjson").read_text().splitlines()) == 2
    assert read_selected(tmp_path / "out.ndjson").causes == {"1": "C349", "2": "I219"}
    frame = selector.select_frame(pandas.read_csv(io.StringIO(APART)).rename(columns={"id": "ref"}), certificate="ref")
    assert frame["predicted_underlying"].tolist() == ["C349", "I219"] * 2


def test_json_lines_have_alternatives_and_the_main_injury(selector, tmp_path):
    selector.select_file(save(tmp_path / "in.csv", "codes_Ia,codes_Ib\nS065,W19\n"), tmp_path / "out.jsonl")
    row = json.loads((tmp_path / "out.jsonl").read_text())
    assert (row["predicted_underlying"], row["main_injury"], type(row["underlying_alternatives"])) == (
        "W19",
        "S065",
        list,
    )
    assert read_selected(tmp_path / "out.jsonl").causes == {"#1": "W19"}


@pytest.mark.parametrize(
    "content",
    [
        "id,line,text\n1,1,IDM\n2,1,IDM\n3,1,IDM\n3,6,rien\n2,6,HTA ?\n",
        "id,Ia,II\n1,IDM,\n2,IDM,HTA ?\n3,IDM,rien\n",
    ],
)
def test_a_line_in_review_keeps_its_certificate_in_review(selector, tmp_path, content):
    code_file(save(tmp_path / "in.csv", content), tmp_path / "coded.csv")
    selector.select_file(tmp_path / "coded.csv", tmp_path / "out.csv")
    assert set(rows(tmp_path / "out.csv", "id predicted_underlying underlying_review")) == {
        *[("1", "I219", ""), ("2", "I219", "a line needs review"), ("3", "I219", "")]
    }


@pytest.mark.parametrize(
    "content", ["id,line,text,codes\n1,1,IDM,I219\n1,2,cancer,\n", "Ia,Ib,codes_Ia\nIDM,cancer,I219\n"]
)
def test_a_line_that_is_not_coded_keeps_its_certificate_in_review(selector, tmp_path, content):
    selector.select_file(save(tmp_path / "in.csv", content), tmp_path / "out.csv")
    assert set(rows(tmp_path / "out.csv", "underlying_review")) == {("a line has text but no codes",)}


@pytest.mark.parametrize(
    ("content", "format", "message"),
    [
        ("id,line,text\n1,1,secret\n", None, "no codes column"),
        ("id,codes\n1,I10\n", None, "no line column"),
        ("line,codes\n1,I10\n", None, "no certificate column"),
        ("id,Ia,Ib,codes\n1,secret,b,I10\n", None, "no codes_Ia column"),
        ("id,line,codes\n1,1,J189\n1,6,I10\n,2,C349\n", None, "row 4: the certificate or the line number is missing"),
        ("id,line,codes\n1,1,J189\nNA,2,C349\n", None, "row 3: give the certificate's key"),
        ("id,year,line,codes\n1,2020,1,J189\n1,,2,C349\n", None, "row 3: give the certificate's key, and its year"),
        ("id,line,codes\n1,7,I10\n", None, "row 2: selection needs a certificate and a line of 1 to 6"),
        ("id,line,lang,codes\n1,1,fr,I10\n1,1,it,I64\n", None, "row 3: duplicate key"),
        ("codes_Ia,manner\nT71,suicide\nT71,secret\n", None, "row 3: the manner is not one of"),
        ("codes_Ia,manner\nT71,2\n", None, "'manner' holds values that cannot be read"),
        (f"{CALCULEES}1;2012;5;1;;I10\n", None, "give --lang"),
        (f"{BRUTES}1;2012;1;secret;;\n", None, "has no codes"),
        (APART, "clef", "no place for the underlying cause"),
        (f"{MEDCOD}1;0;a;I10;;0;0\n", "iris", "causes go to the Ident table"),
    ],
)
def test_what_cannot_be_selected_from_whole_is_refused(selector, tmp_path, content, format, message):
    with pytest.raises(IcdseqError, match=message) as caught:
        selector.select_file(save(tmp_path / "in.csv", content), tmp_path / "out.csv", format=format)
    assert "secret" not in str(caught.value) and [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_a_lines_codes_may_stand_in_several_columns_or_rows(tmp_path):
    for content in "codes_Ia,codes_IIa,codes_IIb\nJ189,I10,C349\n", "Ia,II,II_2\nJ189,I10,C349\n":
        assert codes_of(save(tmp_path / "in.csv", content)) == [[(1, ("J189",)), (6, ("I10", "C349"))]]
    assert len(codes_of(save(tmp_path / "in.csv", "id,line,codes\n1,Ia,J189\n1,II,I10\n1,II,C349\n"))[0]) == 3


def test_clef_files(selector, tmp_path):
    codes = "1;2012;1;1;;I219\n2;2012;1;1;;C61\n1;2012;5;2;;I10\n1;2012;5;1;;E149\n"
    source = save(tmp_path / "in/CausesCalculees_FR_1.csv", CALCULEES + codes)
    save(tmp_path / "in/Ident_FR_1.csv", f"{IDENT}1;2012;1;I219;80;1\n2;2012;2;NULL;70;1\n")
    assert codes_of(source)[0] == [(1, ("I219",)), (6, ("E149", "I10"))]
    assert codes_of(source, ReadOptions("en"))[0][1][0] == 5
    for _ in "alone", "with its text":
        selector.select_file(source.parent, tmp_path / "out.csv")
        assert read_selected(tmp_path / "out.csv").causes == {"2012-1": "I219", "2012-2": "C61"}
        assert "impossible for the sex" in rows(tmp_path / "out.csv", "underlying_review")[-1][0]
        corpus = read_causes(source.parent)
        assert [(each.underlying, fields(each.lines, "number")) for each in corpus.certificates] == [("I219", [1, 6])]
        assert "1 certificate(s) have no underlying cause" in corpus.notes[-1]
        save(source.with_name("CausesBrutes_FR_1.csv"), f"{BRUTES}1;2012;1;a;;\n1;2012;5;b;;\n2;2012;1;c;;\n")


def test_a_coded_aligned_table_keeps_its_rows(selector, tmp_path):
    row = "1;2012;2;80;1;1;IDM, HTA;NULL;NULL;1-{};;{}\n".format
    code_file(save(tmp_path / "AlignedCauses.csv", ALIGNED + row(1, "I219") + row(2, "I10")), tmp_path / "coded.tsv")
    assert codes_of(tmp_path / "coded.tsv", ReadOptions(columns={"codes": ""})) == [[(1, ("I219", "I10"))]]
    selector.select_file(tmp_path / "coded.tsv", tmp_path / "out.csv")
    assert rows(tmp_path / "out.csv", "ICD10 predicted_underlying") == [("I219", "I219"), ("I10", "I219")]


def test_brazils_file_is_read_as_it_is(tmp_path):
    source = save(tmp_path / "DO.csv", f"{SIM}1;503;M;*I219*I10X;;;;*E149;I219;;31\n2;206;2;*T71X;*X700;;;;X700;2;31\n")
    assert codes_of(source) == [[(1, ("I219", "I10")), (6, ("E149",))], [(1, ("T71",)), (2, ("X700",))]]
    assert fields(read_causes(source).certificates, "sex age manner underlying") == [
        *[(1, 103, None, "I219"), (2, 6 / 365.25, Manner.SUICIDE, "X700")]
    ]


def test_sim_tells_of_a_pregnancy_in_two_columns(tmp_path):
    answers = {"1;3": "yes", "2;1": "yes", "2;2": "past year", "2;3": "no", "9;9": None, ";": None}
    rows = "".join(f"{key};430;2;*R571;;;;;R571;;31;{cells}\n" for key, cells in enumerate(answers))
    source = save(tmp_path / "DO.csv", f"{SIM.strip()};OBITOGRAV;OBITOPUERP\n{rows}")
    assert [each.pregnancy for each in read_causes(source).certificates] == list(answers.values())


def test_a_file_of_codes_and_causes_needs_no_text(tmp_path):
    content = "certificate\tyear\tcodes_Ia\tcodes_II\tunderlying\na\t2017\tJ189\tC349 I10\tC349\n"
    source = save(tmp_path / "train.tsv.gz", gzip.compress(content.encode()))
    assert fields(read_causes(source).certificates, "key underlying") == [("2017-a", "C349")]
    assert fields(read_corpus(source).lines, "text codes") == [("", ("J189",)), ("", ("C349", "I10"))]
    assert read_dataset(source, (), [], ReadOptions(), print).lines == []
    assert read_causes(save(tmp_path / "text.csv", "text,codes\nIDM,I219\n")).certificates == []
    with pytest.raises(IcdseqError, match="row 2: malformed"):
        read_causes(save(tmp_path / "bad.csv", "codes_Ia,underlying\nI10,none at all\n"))


def test_ije_gets_accepted_causes_in_us_practice_and_no_other_change(selector, tmp_path):
    def content(first):
        blank = {705: " " * 10, 876: " " * 100}
        records = [
            ije_record(1, "a", axis="11I489  61I10   62E119  ", more=blank | first),
            ije_record(2, "a", axis="11I219  ", more=blank | {705: "?    "}),
            ije_record(3, "a", "not coded", axis="11I219  ", more=blank),
            ije_record(4, void="1"),
        ]
        return "\n".join(records)

    written = selector.select_file(save(tmp_path / "in.ije", content({})), tmp_path / "out.ije")
    assert written.files[0].read_text() == content({710: "I48  ", 876: "I48  E119 I10  ".ljust(100)})
    assert rows(written.files[1], "certificate codes_Ia predicted_underlying") == [("2020MA000003", "I219", "I219")]
    selector.select_file(tmp_path / "in.ije", tmp_path / "out.csv", practice="who")
    assert read_selected(tmp_path / "out.csv").causes == {
        "2020MA000001": "I489",
        "2020MA000002": "I219",
        "2020MA000003": "I219",
    }


def test_fhir_gets_a_cause_unless_it_has_one(selector, tmp_path):
    axis = [observation("80356-9", icd=code, lineNumber=n, position=1) for n, code in ((1, "I21.9"), (6, "I10"))]
    bundles = [bundle(*axis, key="1"), bundle(*axis, observation("80359-3", icd="I25.1"), key="2")]
    selector.select_file(save(tmp_path / "in.ndjson", "\n".join(map(json.dumps, bundles))), tmp_path / "out.ndjson")
    found = [
        [
            tuple(entry["resource"][part]["coding"][0]["code"] for part in ("code", "valueCodeableConcept"))
            for entry in each
        ]
        for each in (json.loads(line)["entry"][2:] for line in (tmp_path / "out.ndjson").read_text().splitlines())
    ]
    assert found == [[("80358-5", "I21.9"), ("80357-7", "I21.9"), ("80357-7", "I10")], [("80359-3", "I25.1")]]


IRIS_LINES = f"{MEDCOD}1;0;a;S065;;0;1\n2;0;a;I219;;0;1\n3;0;a;I219;;0;1\n1;1;b;W19;;0;1\n"


def test_iris_gets_its_ident_table_back(selector, tmp_path):
    ident = '"CertificateKey";"Age";"UCCode";"Status"\r\n"1";85;"";"é"\r\n2;70;I25.?;Final\r\n9;60;;\r\n'
    save(tmp_path / "Ident.csv", ident, "cp1252")
    source = save(tmp_path / "MedCod.csv", IRIS_LINES)
    written = selector.select_file(source, tmp_path / "out/Ident.csv", ReadOptions("fr"))
    assert written.files[0].read_bytes().decode("cp1252").splitlines() == [
        *['"CertificateKey";"Age";"UCCode";"Status";MainInjury', '"1";85;"W19";"é";S065'],
        *["2;70;I25.?;Final;", "9;60;;;"],
    ]
    assert rows(written.files[1], "certificate underlying_review") == [("3", "the Ident table has no row for it")]
    with pytest.raises(IcdseqError, match="would replace an input"):
        selector.select_file(source, tmp_path / "Ident.csv", ReadOptions("fr"))


def test_an_iris_workbook_gets_its_causes(selector, tmp_path):
    book = openpyxl.Workbook()
    for title, table in ("Ident", "CertificateKey;UCCode\n2;\n"), ("MedCod", IRIS_LINES):
        sheet = book.create_sheet(title)
        for row in table.splitlines():
            sheet.append(row.split(";"))
    book.save(tmp_path / "in.xlsx")
    selector.select_file(tmp_path / "in.xlsx", tmp_path / "out.xlsx", format="iris")
    result = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert (list(result["Ident"].values)[1], result["MedCod"].max_row) == (("2", "I219", None), 5)


def test_the_selectors_own_files_are_not_replaced(selector, tmp_path, monkeypatch):
    save(tmp_path / "model/selector.json", "{}")
    monkeypatch.setattr(selector, "files", [tmp_path / "model"])
    with pytest.raises(IcdseqError, match="a model's file"):
        selector.select_file(save(tmp_path / "in.csv", APART), Path(tmp_path, "model/selector.json"), format="csv")
