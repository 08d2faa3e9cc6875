"""Iris, IJE and FHIR files are read and written as their standards say."""

import json
import zipfile

import openpyxl
import pytest
import xlsxwriter

from icdseq import IcdseqError, score
from icdseq.corpora.formats import open_input, read_lines, read_run, read_selected
from icdseq.corpora.formats.tables import json_lines
from tests.formats.invented import (
    BRUTES,
    CALCULEES,
    MEDCOD,
    bundle,
    certificates_of,
    code_file,
    fields,
    ije_record,
    observation,
    save,
    select_file,
)

PART_I = "69453-9"


@pytest.mark.parametrize(("name", "format"), [("run.csv", "clef"), ("run.csv", "iris"), ("run.tsv", None)])
def test_a_perfect_run_on_french_clef_scores_1_by_line(tmp_path, name, format):
    source = save(tmp_path / "in/CausesBrutes_FR.csv", f"{BRUTES}1;2012;1;IDM;;\n1;2012;5;HTA;;\n")
    save(tmp_path / "in/CausesCalculees_FR.csv", f"{CALCULEES}1;2012;1;1;;I219\n1;2012;6;1;;I10\n")
    code_file(source, tmp_path / name, format=format)
    assert score(source, tmp_path / name, "line").f1 == 1


def test_iris_code_lines_that_hold_more_than_codes_pass_through(tmp_path):
    rows = "1;0;IDM;I219(2D);;0;1\n1;1;IDM;C509/I10;;0;1\n1;2;IDM;see note;;0;1\n1;5;HTA;;;0;0\n"
    source = save(tmp_path / "in.csv", MEDCOD + rows)
    assert fields(read_lines(source), "codes") == [("I219",), ("C509", "I10"), None, None]
    code_file(source, tmp_path / "MedCod.csv")
    assert (tmp_path / "MedCod.csv").read_text() == MEDCOD + rows.replace("HTA;;;0", "HTA;I10;;1")


def test_an_iris_workbook_keeps_its_formulas_and_their_values(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["CertificateKey", "LineNb", "TextLine"])
        sheet.write_formula(1, 0, '="K"&1', value="K1")
        sheet.write_number(1, 1, 0)
        sheet.write_string(1, 2, "=1+1 IDM")
    code_file(tmp_path / "in.xlsx", tmp_path / "MedCod.xlsx")
    formulas, values = (openpyxl.load_workbook(tmp_path / "MedCod.xlsx", data_only=each).active for each in (0, 1))
    assert (formulas["A2"].value, formulas["C2"].data_type, formulas["E1"].value) == ('="K"&1', "s", "CodeOnly")
    assert list(values.values)[1] == ("K1", 0, "=1+1 IDM", "I219", 1)
    with zipfile.ZipFile(tmp_path / "in.xlsx") as old, zipfile.ZipFile(tmp_path / "MedCod.xlsx") as new:
        assert [name for name in old.namelist() if old.read(name) != new.read(name)] == ["xl/worksheets/sheet1.xml"]


def test_ident_keys_match_without_their_zeros_and_the_rest_are_counted(tmp_path):
    save(tmp_path / "Ident.csv", "CertificateKey;Sex\n12;2\n")
    with open_input(save(tmp_path / "MedCod.csv", f"{MEDCOD}0012;0;a;;;0;0\n13;0;a;;;0;0\n")) as source:
        assert fields(source.certificates, "sex") == [2, None]
    assert "1 of the 2 line(s) match no certificate" in source.notes[-1]


def test_an_ije_alias_passes_through(tmp_path):
    alias = ije_record(1, "IDM", more={138: "1"})
    code_file(save(tmp_path / "in.ije", f"{ije_record(1, 'IDM')}\n{alias}\n"), tmp_path / "out.ije")
    assert (tmp_path / "out.ije").read_text().splitlines() == [ije_record(1, "IDM", axis="11I219"), alias]


def message(event, resource, timestamp=None):
    header = {"resourceType": "MessageHeader", "eventUri": f"http://nchs.cdc.gov/vrdr_submission{event}"}
    return bundle(header, resource, type="message") | ({"timestamp": timestamp} if timestamp else {})


def submitted(event, number, text, timestamp=None):
    return message(event, bundle(observation(PART_I, text), key=f"2020NY{number:06}"), timestamp)


def test_the_last_update_wins_and_what_is_void_or_withdrawn_is_not_read(tmp_path):
    void = {"cert_no": 2, "block_count": 2, "jurisdiction_id": "NY", "death_year": 2020}
    parameters = [{"name": name, "valueString": value} for name, value in void.items()]
    messages = [
        submitted("_update", 1, "last", "2020-01-02T23:00:00-05:00"),
        submitted("_update", 1, "earlier", "2020-01-03T01:00:00Z"),
        *(submitted("", number, "first") for number in range(1, 5)),
        message("_void", {"resourceType": "Parameters", "parameter": parameters}),
        bundle(observation(PART_I, "wrong") | {"status": "entered-in-error"}, observation(PART_I, "right"), key="5"),
    ]
    found = certificates_of(save(tmp_path / "in.ndjson", "\n".join(map(json.dumps, messages))))
    assert [(each.key[-1], *fields(each.lines, "text")) for each in found] == [
        ("1", "last"),
        ("4", "first"),
        ("5", "right"),
    ]


def test_fhir_output_is_valid_and_has_the_profile_and_the_intervals(tmp_path):
    from fhir.resources.R4B.bundle import Bundle

    content = "id,line,text,interval\n1,a,IDM,2 days\n1,b,chute,\n1,II,HTA,\n1,II,diabete,\n2,a,IDM ?,\n"
    select_file(save(tmp_path / "in.csv", content), tmp_path / "out.json", format="fhir")
    first, second = (entry.resource for entry in Bundle.model_validate_json((tmp_path / "out.json").read_text()).entry)
    assert first.meta.profile[0].endswith("/vrdr-cause-of-death-coded-content-bundle") and len(second.entry) == 1
    line_a, line_b, part_ii, *codes = (entry.resource for entry in first.entry)
    assert [line.component[1].code.coding[0].code for line in (line_a, line_b)] == ["69440-6"] * 2
    assert (line_a.component[1].valueString, line_b.component[1].valueCodeableConcept.coding[0].code) == (
        "2 days",
        "UNK",
    )
    assert (part_ii.valueCodeableConcept.text, len(codes)) == ("HTA; diabete", 4 + 1 + 4)


def test_what_vrdr_cannot_hold_is_not_written(tmp_path):
    content = f"id,line,text\n1,a,IDM\n1,e,HTA\n2,a,{'IDM ' * 7}\n2,b,{'HTA ' * 7}\n2,c,{'IDM ' * 7}\n"
    output, review = code_file(save(tmp_path / "in.csv", content), tmp_path / "out.json", format="fhir").files
    assert fields(read_run(output), "certificate codes") == [("2", None)] * 3
    assert [review.read_text().count(limit) for limit in ("4 lines in Part I", "the 20 codes")] == [2, 3]
    with pytest.raises(IcdseqError, match="row 2: a VRDR identifier has at most 12"):
        code_file(save(tmp_path / "in.csv", "id,line,text\n1234567890123,a,IDM\n"), None, format="fhir")


def test_our_own_collection_is_read_at_any_size_unless_it_is_cut_short(tmp_path, monkeypatch):
    content = "id,line,text\n" + "".join(f"{key},a,IDM\n" for key in range(20))
    output = select_file(save(tmp_path / "in.csv", content), tmp_path / "out.json", format="fhir").files[0]
    monkeypatch.setattr(json_lines, "MAX_JSON", 10_000)
    assert output.stat().st_size > 10_000 and len(read_selected(output).causes) == 20
    with pytest.raises(IcdseqError, match="cut short"):
        read_run(save(output, output.read_text().removesuffix("]}\n")))
