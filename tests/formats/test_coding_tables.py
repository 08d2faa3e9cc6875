"""Coding into a table keeps everything, and a failure leaves nothing."""

import csv
import errno
import io
import json
import sys
import tracemalloc
from pathlib import Path

import openpyxl
import pandas
import pytest

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import (
    TABLE_FORMATS,
    ReadOptions,
    coded_frame,
    open_frame,
    open_input,
    read_lines,
    read_run,
    write_table,
)
from icdseq.corpora.formats.tables import parquet, rows
from icdseq.corpora.records import lines_of
from tests.formats.invented import code, code_file, coded, fields, save

FORMULAS = ["=1+1", "+a", "-2+3", "@SUM(A1)", " =1", "'=1", "#N/A"]


def test_a_table_keeps_its_rows_and_columns(tmp_path):
    source = save(tmp_path / "in.tsv", "id\ttext\tcodes\tother\n007\tIDM, HTA\tnot a code\t-5\n008\tchute ?\t\tNA\n")
    written = code_file(source, tmp_path / "out.csv", code)
    assert written.files == [tmp_path / "out.csv"]
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "id,text,codes,other,predicted,confidence,review",
        '007,"IDM, HTA",not a code,-5,I219 I10,0.988,',
        "008,chute ?,,NA,W19,0.500,low confidence",
    ]


def test_plain_lines_go_to_standard_output_one_for_one(tmp_path, capfd):
    assert code_file(save(tmp_path / "in.txt", "IDM\n\n"), Path("-"), code).files == []
    assert capfd.readouterr().out == "text\tpredicted\tconfidence\treview\nIDM\tI219\t0.988\t\n\t\t0.988\t\n"


@pytest.mark.parametrize("first", TABLE_FORMATS)
@pytest.mark.parametrize("second", TABLE_FORMATS)
def test_any_table_to_any_other(tmp_path, first, second):
    source, output = tmp_path / f"in.{first}", tmp_path / f"out.{second}"
    write_table(source, ["certificate", "line", "text", "predicted"], [["007", 1, "IDM", "A00"], ["007", 6, "", "A00"]])
    code_file(source, output, code)
    assert fields(read_run(output), "certificate number text codes") == [
        ("007", 1, "IDM", ("I219",)),
        ("007", 6, "", ()),
    ]


def test_a_column_of_the_same_name_is_kept(tmp_path):
    code_file(save(tmp_path / "in.csv", "text;Review\nIDM;mine\n"), tmp_path / "out.csv", code)
    assert (tmp_path / "out.csv").read_text() == "text;Review;predicted;confidence;review_2\nIDM;mine;I219;0.988;\n"


def test_json_lines_have_evidence_and_alternatives(tmp_path):
    code_file(save(tmp_path / "in.jsonl", '{"text": "une HTA", "more": {"n": [1]}}'), tmp_path / "out.jsonl", code)
    assert json.loads((tmp_path / "out.jsonl").read_text()) == {
        **{"text": "une HTA", "more": {"n": [1]}, "predicted": "I10", "confidence": 0.988, "review": ""},
        "evidence": [{"code": "I10", "start": 4, "end": 7, "confidence": 0.75}],
        "alternatives": [{"codes": ["R99"], "confidence": 0.062}],
        "changes": [],
    }


def test_a_row_a_certificate_stays_one_row(tmp_path):
    code_file(save(tmp_path / "in.csv", "id,Ia,Ib,II\n1,IDM,,HTA ?\n2,,,\n"), tmp_path / "out.csv", code)
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "id,Ia,Ib,II,predicted,confidence,review,predicted_Ia,predicted_Ib,predicted_II",
        "1,IDM,,HTA ?,I219 I10,0.494,II: low confidence,I219,,I10",
        "2,,,,,1.000,,,,",
    ]
    assert fields(read_run(tmp_path / "out.csv"), "number codes") == [(1, ("I219",)), (6, ("I10",))]


def test_no_text_becomes_a_formula(tmp_path):
    for format in "csv", "tsv", "xlsx":
        write_table(tmp_path / f"out.{format}", ["text"], [[text] for text in FORMULAS])
        assert fields(read_lines(tmp_path / f"out.{format}"), "text") == FORMULAS
    saved = [row[0] for row in csv.reader(io.StringIO((tmp_path / "out.csv").read_text()))]
    assert saved == ["text", "'=1+1", "'+a", "'-2+3", "'@SUM(A1)", "' =1", "''=1", "#N/A"]
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]} == {"s"}


def test_xlsx_refuses_a_text_that_it_would_cut(tmp_path):
    with pytest.raises(IcdseqError, match="row 2: an xlsx cell holds at most 32,767"):
        write_table(tmp_path / "out.xlsx", ["text"], [["a" * 32_768]])
    assert not list(tmp_path.iterdir())


def test_frames_and_parquet_keep_their_types(tmp_path):
    frame = pandas.DataFrame({"Texte": ["IDM", None], "age": [70, 3], "seen": pandas.to_datetime(["2020-01-02", None])})
    frame.to_parquet(tmp_path / "in.parquet")
    code_file(tmp_path / "in.parquet", tmp_path / "out.parquet", code)
    expected = frame.assign(predicted=["I219", ""], confidence=0.988, review="")
    pandas.testing.assert_frame_equal(pandas.read_parquet(tmp_path / "out.parquet"), expected)
    source = open_frame(indexed := frame.set_axis([5, 5]), ReadOptions())
    pandas.testing.assert_frame_equal(coded_frame(indexed, source, coded(source)), expected.set_axis([5, 5]))
    assert list(frame.columns) == ["Texte", "age", "seen"]


def test_parquet_names_the_missing_extra(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "find_spec", lambda _: None)
    with pytest.raises(IcdseqError, match=r"\.\[tables\]"):
        write_table(tmp_path / "out.parquet", ["text"], [])


def test_batches_never_cut_a_certificate(tmp_path, monkeypatch):
    source = save(tmp_path / "in.csv", "id,text\n" + "".join(f"{n // 3},IDM\n" for n in range(15)))
    with open_input(source) as opened:
        keys = ["".join(fields(lines_of(batch), "certificate")) for batch in opened.batches(4)]
    assert keys == ["000111", "222333", "444"]
    monkeypatch.setattr(rows, "MAX_CERTIFICATE", 2)
    with pytest.raises(IcdseqError, match="--column certificate="):
        code_file(source, tmp_path / "out.csv", code)
    code_file(source, tmp_path / "out.csv", code, ReadOptions(columns={"certificate": ""}))


def test_memory_grows_by_little_more_than_the_keys(tmp_path, monkeypatch):
    monkeypatch.setattr("icdseq.corpora.formats.decoding._BLOCK", 4096)
    peaks = []
    for count in 100, 2000, 12_000:
        source = save(tmp_path / "in.csv", "id,line,text\n" + "".join(f"{n},1,{'a' * 50}\n" for n in range(count)))
        tracemalloc.start()
        code_file(source, tmp_path / "out.csv", code)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 40 * 10_000


@pytest.mark.parametrize("format", TABLE_FORMATS)
@pytest.mark.parametrize(
    ("fault", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), IcdseqError)]
)
def test_a_failure_leaves_the_old_output(tmp_path, format, fault, raised):
    def failing():
        yield from [["IDM"]] * 300
        raise fault

    output = save(tmp_path / f"out.{format}", "old")
    with pytest.raises(raised):
        write_table(output, ["text"], failing())
    assert list(tmp_path.iterdir()) == [output] and output.read_text() == "old"


def test_a_closed_pipe_is_left_to_the_caller(tmp_path, monkeypatch):
    class Closed(io.BytesIO):
        def write(self, _):
            raise BrokenPipeError

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(Closed()))
    with pytest.raises(BrokenPipeError):
        code_file(save(tmp_path / "in.txt", "IDM\n"), None, code)


@pytest.mark.parametrize(
    ("output", "format", "message"),
    [
        ("in.csv", None, "would replace an input"),
        ("link.csv", None, "would replace an input"),
        ("folder", None, "cannot be written"),
        ("out.json", None, r"\.jsonl"),
        ("out.xls", None, "cannot write .xls"),
        ("out.ije", None, "only IJE records"),
        ("out.csv", "iris", "row 2: Iris needs a certificate"),
        ("out.csv", "word", "unknown format"),
    ],
)
def test_outputs_that_are_refused(tmp_path, output, format, message):
    source = save(tmp_path / "in.csv", "text\nIDM\n")
    (tmp_path / "link.csv").symlink_to(source)
    (tmp_path / "folder").mkdir()
    with pytest.raises(IcdseqError, match=message):
        code_file(source, tmp_path / output, code, format=format)
    assert source.read_text() == "text\nIDM\n" and len(list(tmp_path.iterdir())) == 3
