"""Every writer takes lines and a cause together, and the cause comes from the whole certificate."""

import csv
import io
import json
import sys
from pathlib import Path

import pandas
import pytest

from icdseq.corpora.formats import ReadOptions, coded_frame, open_frame, read_run, read_selected
from tests.formats.invented import (
    BRUTES,
    CALCULEES,
    bundle,
    certificates_of,
    code_file,
    fields,
    ije_record,
    observation,
    save,
    select_file,
    with_causes,
)

CAUSE = "predicted_underlying,underlying_confidence,underlying_review,underlying_reason"
APART = "id,line,text\n1,1,IDM\n2,1,HTA\n1,2,chute\n2,6,diabete\n"


def column(path, name):
    return [row[name] for row in csv.DictReader(io.StringIO(path.read_text()))]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("text\nIDM\n", ["text,predicted,confidence,review", "IDM,I219,0.988,"]),
        ("id,text\n1,IDM\n", [f"id,text,predicted,confidence,review,{CAUSE}", "1,IDM,I219,0.988,,I219,0.900,,SP3"]),
        ("id,text\n", [f"id,text,predicted,confidence,review,{CAUSE}"]),
        (
            "Ia,Ib\nIDM,HTA\n",
            [
                f"Ia,Ib,predicted,confidence,review,predicted_Ia,predicted_Ib,{CAUSE}",
                "IDM,HTA,I219 I10,0.975,,I219,I10,I10,0.900,,SP3",
            ],
        ),
    ],
)
def test_a_table_gains_the_cause_if_it_has_certificates(tmp_path, content, expected):
    select_file(save(tmp_path / "in.csv", content), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == expected


def test_scattered_rows_keep_their_order_and_get_the_whole_certificates_cause(tmp_path, monkeypatch):
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Pipe(APART.encode())))
    select_file(Path("-"), tmp_path / "out.parquet")
    source = open_frame(frame := pandas.read_csv(io.StringIO(APART)), ReadOptions())
    for result in pandas.read_parquet(tmp_path / "out.parquet"), coded_frame(frame, source, with_causes(source)):
        assert result["predicted"].tolist() == ["I219", "I10", "W19", "E149"]
        assert result["predicted_underlying"].tolist() == ["W19", "I10"] * 2
        assert result["underlying_confidence"].tolist() == [0.9] * 4


@pytest.mark.parametrize("write", [code_file, select_file])
def test_scattered_rows_make_one_bundle(tmp_path, write):
    write(save(tmp_path / "in.csv", APART), tmp_path / "out.json", format="fhir")
    assert fields(read_run(tmp_path / "out.json"), "certificate number codes") == [
        *[("1", 1, ("I219",)), ("1", 2, ("W19",)), ("2", 1, ("I10",)), ("2", 6, ("E149",))]
    ]
    assert read_selected(tmp_path / "out.json").causes == ({"1": "W19", "2": "I10"} if write is select_file else {})


@pytest.mark.parametrize(
    "content",
    [
        "id,line,text\n1,1,IDM\n1,7,HTA\n",
        "id,line,text\n1,1,IDM\n1,,HTA\n",
        "id,line,text\n,2,IDM\n",
        "id,line,text\n1,1,IDM\n1,2,IDM\nNA,3,HTA\n",
        "id,year,line,text\n1,2020,1,IDM\n1,,2,HTA\n",
        "id,text\n" + "1,IDM\n" * 6,
        "id,text\n" + "1,IDM\n2,IDM\n" * 60,
        f"{BRUTES}1;2012;5;HTA;;\n".replace(";", ","),
    ],
    ids=range(8),
)
def test_no_cause_is_accepted_from_lines_with_no_place(tmp_path, content):
    select_file(save(tmp_path / "in.csv", content), tmp_path / "out.csv")
    assert set(column(tmp_path / "out.csv", "underlying_review")) == {"a line's place on the certificate is unknown"}


def test_french_clef_has_part_ii_on_line_5(tmp_path):
    source = save(tmp_path / "CausesBrutes_FR.csv", f"{BRUTES}1;2012;5;HTA;;\n2;2012;1;IDM;;\n1;2012;1;IDM;;\n")
    assert fields(certificates_of(source)[2].whole.lines, "number text") == [(6, "HTA"), (1, "IDM")]
    select_file(source, tmp_path / "run.csv", format="clef")
    assert (tmp_path / "run.csv").read_text().startswith(f"{CALCULEES}1;2012;5;1;;I10\n")
    select_file(source, tmp_path / "iris.csv", format="iris")
    assert (tmp_path / "iris.csv").read_text().splitlines()[2].startswith("2012-1;5;HTA;I10;")


def test_ije_gets_its_axes_and_its_cause_over_nothing(tmp_path):
    def content(*added):
        records = [
            ("IDM", "HTA", "diabete", {}),
            ("IDM", "", "diabete ?", {}),
            ("IDM ?", "", "HTA", {}),
            ("IDM", "", "", {705: "I251 "}),
            ("IDM", "HTA", "", {715: "11I210  ".ljust(160)}),
        ]
        blank = {705: " " * 10, 876: " " * 100}
        pairs = enumerate(zip(records, added or [{}] * 5, strict=True), 1)
        return "\n".join(ije_record(n, *texts, more=blank | own | new) for n, ((*texts, own), new) in pairs)

    written = select_file(save(tmp_path / "in.ije", content()), tmp_path / "out.ije")
    first = {710: "I10", 715: "11I219  21I10   61E149".ljust(160), 876: "I10  E149 I219".ljust(100)}
    assert written.files[0].read_text() == content(first, {}, {}, {715: "11I219".ljust(160)}, {})
    assert column(written.files[1], "underlying_review")[::2] == [
        *["the entity axis needs review", "low confidence", "the entity axis that is there lacks a line's codes"]
    ]


def test_fhir_gets_its_axes_and_its_cause(tmp_path):
    select_file(save(tmp_path / "in.json", json.dumps(bundle(observation("69453-9", "IDM")))), tmp_path / "out.json")
    entries = json.loads((tmp_path / "out.json").read_text())["entry"]
    assert [each["resource"]["code"]["coding"][0]["code"] for each in entries] == [
        *["69453-9", "80356-9", "80358-5", "80357-7"]
    ]
