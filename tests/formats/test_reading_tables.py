"""Tables and plain lines, as people save them."""

import gzip
import io
import sys
import unicodedata
import zipfile
from pathlib import Path

import openpyxl
import pytest

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import ReadOptions, count_lines, decoding, read_corpus, read_lines, read_run, write_table
from icdseq.corpora.formats.options import MAX_ROW, MAX_TEXT
from icdseq.corpora.records import Line
from tests.formats.invented import fields, save

FRENCH = ReadOptions("fr")
CLEAN = "id,text,codes\n007,œdème aigu,J81\n008,NA,\n"


def read(tmp_path, content, name="in.csv", options=FRENCH, encoding="utf-8"):
    return list(read_lines(save(tmp_path / name, content, encoding), options))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_every_role(tmp_path):
    content = (
        "case\tyear\tline\tsex\tage\tlang\ttext\tcodes\tspans\n7\t2020\tII\tF\t6 months\tIT\tIDM\ti21.9\tI219:0-3\n"
    )
    assert read(tmp_path, content, "in.tsv") == [
        Line("IDM", ("I219",), "2020-7", 6, "it", 2, 0.5, (("I219", 0, 3),), row=2)
    ]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("cp1252"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"\ufeff{CLEAN}".encode("utf-16-be"),
        *(CLEAN.replace(",", mark) for mark in ";\t|"),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,\n", ",,\n")),
        CLEAN.rstrip("\n"),
        CLEAN.replace("NA,", "NA"),
        f"sep=;\n{CLEAN.replace(',', ';')}",
        f"Causes of death,,\nExported on Monday, by hand\n\n{CLEAN}",
        CLEAN.replace("id,text,codes", " ID ,Cause de décès, CIM-10"),
        '"id","text","codes"\n"007","œdème aigu","J81"\n"008","NA",""\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert fields(read(tmp_path, content), "certificate text codes") == [
        ("007", "œdème aigu", ("J81",)),
        ("008", "NA", ()),
    ]


@pytest.mark.parametrize(
    ("lang", "encoding", "text"),
    [
        ("hu", "cp1250", "tüdőgyulladás"),
        ("it", "latin-1", "età"),
        ("pt-BR", "cp1252", "coração"),
        ("ru", "cp1251", "инфаркт"),
        ("el", "cp1253", "έμφραγμα"),
        ("tr", "cp1254", "kalp yetmezliği"),
        ("ja", "cp932", "心筋梗塞"),
        ("hu", "utf-8", "ő"),
        ("fr", "utf-8", unicodedata.normalize("NFD", "l’arrêt\xa0é")),
    ],
)
def test_code_pages(tmp_path, lang, encoding, text):
    assert fields(read(tmp_path, f"{text}\n", "in.txt", ReadOptions(lang), encoding), "text lang") == [(text, lang)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_blocks_do_not_show(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(decoding, "_BLOCK", 64)
    texts = ["plain"] * 200 + ["arrêt " * (n % 9) for n in range(200)]
    assert fields(read(tmp_path, "\r\n".join(texts), "in.txt", encoding=encoding), "text") == texts


def test_quotes_and_line_breaks_in_cells(tmp_path):
    lines = read(tmp_path, 'text\tcodes\n"a\r\nb ""c"""\tI10\n"big" heart\tI517\n5" wound\tT141\n', "in.tsv")
    assert fields(lines, "text row") == [('a\r\nb "c"', 2), ('"big" heart', 4), ('5" wound', 5)]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("IDM, HTA\n\n'=1\n", ["IDM, HTA", "", "'=1"]),
        ("cause, unknown\nIDM\n", ["cause, unknown", "IDM"]),
        ("IDM\ndiagnosis\nHTA\n", ["IDM", "diagnosis", "HTA"]),
        ("IDM\nhepatitis, a, b\n", ["IDM", "hepatitis, a, b"]),
        ("età\nIDM\n", ["età", "IDM"]),
        ("text\nIDM, HTA\n", ["IDM, HTA"]),
        ("text\tcodes\nIDM\tI219\n", ["IDM"]),
        ("", []),
    ],
)
def test_a_txt_file_is_plain_lines_unless_its_header_is_known(tmp_path, content, texts):
    assert fields(read(tmp_path, content, "in.txt"), "text") == texts


@pytest.mark.parametrize("format", ["csv", "tsv", "xlsx", "parquet", "jsonl"])
def test_a_pipe_needs_no_format(tmp_path, monkeypatch, format):
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    write_table(tmp_path / "in", ["id", "text"], [["007", "arrêt"]], format)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Pipe((tmp_path / "in").read_bytes())))
    assert fields(read_lines(Path("-")), "certificate text codes") == [("007", "arrêt", None)]


@pytest.mark.parametrize(
    "header",
    [
        "id,Ia,Ib,Ic,Id,II",
        "Id,Line a,Line b,Line c,Line d,Part II",
        "certificat,1a,1b,1c,1d,Partie 2",
        "id,1a,1b,1c,1d,2",
        "id,cause_1a,cause_1b,cause_1c,cause_1d,cause_2",
        "id,cause a,cause b,cause c,cause d,Other significant conditions",
    ],
)
def test_a_row_a_certificate(tmp_path, header):
    lines = read(tmp_path, f"{header}\n01,choc,,,tabac,HTA\n02,IDM,,,,\n")
    assert fields(lines, "certificate number text") == [
        *[("01", 1, "choc"), ("01", 4, "tabac"), ("01", 6, "HTA")],
        ("02", 1, "IDM"),
    ]


@pytest.mark.parametrize("header", ["texte,code,linea", "Texte,CodeLine,partie", "testo,a,b"])
def test_ordinary_names_are_not_taken_for_lines(tmp_path, header):
    assert fields(read(tmp_path, f"{header}\nIDM,I219,1\n"), "text") == ["IDM"]


def test_a_row_a_certificate_with_codes_and_no_key(tmp_path):
    lines = read(tmp_path, "Ia,Ia codes,II,codes_II\nIDM,I21.9,HTA,I10\nrien,,,\n")
    assert fields(lines, "certificate number codes") == [("#1", 1, ("I219",)), ("#1", 6, ("I10",)), ("#2", 1, ())]


def test_the_codes_of_a_column_called_2(tmp_path):
    lines = read(tmp_path, "1a,codes 1a,2,codes 2\nIDM,I219,HTA,I10\n")
    assert fields(lines, "number codes") == [(1, ("I219",)), (6, ("I10",))]


@pytest.mark.parametrize("header", ["Ia,Ib,IIa,IIb", "cause 1a,cause 1b,cause 2a,cause 2b", "Ia,Ib,II,II_2"])
def test_part_ii_in_pieces_is_joined(tmp_path, header):
    assert fields(read(tmp_path, f"{header}\nchoc,IDM,HTA,tabac\n"), "number text")[2:] == [(6, "HTA; tabac")]


def test_a_title_may_read_like_a_column_name(tmp_path):
    for title in "Causes de décès", "Causes de décès;":
        assert fields(read(tmp_path, f"{title}\nN°;Libellé\n1;IDM\n2;HTA\n"), "text") == ["IDM", "HTA"]
    path = workbook(tmp_path / "in.xlsx", Data=[["Causes of death"], ["No", "Wording"], [1, "IDM"]])
    assert fields(read_lines(path, ReadOptions(columns={"text": "Wording"})), "text") == ["IDM"]
    assert fields(read(tmp_path, "cause\nchute, âge\nIDM, HTA\n"), "text") == ["chute, âge", "IDM, HTA"]


@pytest.mark.parametrize(
    ("name", "content"), [("in.txt", "IDM\nhepatitis A,B,C\n"), ("in.tsv", "id\ttext\n1\tIDM\n2\thepatitis A,B,C\n")]
)
def test_letters_in_a_text_are_no_header(tmp_path, name, content):
    assert fields(read(tmp_path, content, name), "text") == ["IDM", "hepatitis A,B,C"]


def test_a_reference_and_its_run_share_the_named_columns(tmp_path):
    options = ReadOptions(columns={"codes": "gold", "predicted": "auto"})
    assert fields(read(tmp_path, "text,gold\nIDM,I219\n", options=options), "codes") == [("I219",)]
    assert fields(read_run(save(tmp_path / "run.csv", "text,auto\nIDM,I10\n"), options), "codes") == [("I10",)]
    with pytest.raises(IcdseqError, match="no column is called 'auto'"):
        list(read_run(tmp_path / "in.csv", options))


def test_an_option_names_a_column_or_switches_one_off(tmp_path):
    options = ReadOptions(columns={"text": "Wording", "line": ""})
    assert fields(read(tmp_path, "text,wording,line\na,b,x\n", options=options), "text number") == [("b", None)]


@pytest.mark.parametrize(
    ("column", "cell", "sex"),
    [
        ("sex", "1.0", 1),
        ("sexe", "Femme", 2),
        ("nem", "F", 1),
        ("nem", "nő", 2),
        ("sexo", "M", None),
        ("sex", "9", None),
    ],
)
def test_sex(tmp_path, column, cell, sex):
    assert fields(read(tmp_path, f"text;{column}\na;{cell}\n"), "sex") == [sex]


@pytest.mark.parametrize(
    ("cell", "age"),
    [("0,5", 0.5), ("7.8e1", 78), ("79 ans", 79), ("70-74", 70), ("85+", 85), ("999", None), ("NULL", None)],
)
def test_age(tmp_path, cell, age):
    assert fields(read(tmp_path, f"text;age\na;{cell}\n"), "age") == [age]


@pytest.mark.parametrize("cells", ["12;2020", "12.0;2020.0", " 12 ;2\xa0020", "12;2,020", "12;2.02E+03", "12;２０２０"])
def test_a_key_survives_a_spreadsheet(tmp_path, cells):
    assert fields(read(tmp_path, f"id;year;text\n{cells};a\n"), "certificate") == ["2020-12"]


def test_a_run_takes_the_last_predictions_and_needs_no_text(tmp_path):
    path = save(tmp_path / "run.csv", "id,codes,predicted,predicted_2\n1,A00,B01,I10 J81\n2,A00,B01,\n")
    assert fields(read_run(path), "certificate codes") == [("1", ("I10", "J81")), ("2", ())]
    assert fields(read_run(save(tmp_path / "run.csv", "codes\nI10\n")), "codes") == [("I10",)]
    with pytest.raises(IcdseqError, match="no predicted column"):
        list(read_run(save(tmp_path / "run.csv", "text\nIDM\n")))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("Sex,bar\n1,secret\n", "no text column; name it with --column text=NAME. Known names .* 2 column.*: Sex$"),
        ("Secret name;F;secret cause;other\nSecret;M;IDM;HTA\n", "no header row"),
        ("secret,age,sex\n", "no text column"),
        ("1,secret cause\n2,other\n", "no header row"),
        ("cause,diagnosis\nsecret,other\n", "'cause' and 'diagnosis' could each be the text column"),
        ("text,codes\nIDM,I219\nIDM,secret\n", "row 3: malformed ICD-10 code"),
        ("text,codes\nsecret, HTA,I10\n", "row 2: 3 cell"),
        ("id,text,codes\n1,a,I10\n2,secr", "row 3: 2 cell.*cut short"),
        ('id,text\n1,"secret\n2,b\n', "row 2: a quotation mark"),
        ("id,line,text\n1,1,secret\n2,1,b\n1,1,c\n", "row 4: duplicate key: row 2"),
        ("id,Ia,II\n1,secret,\n1,b,\n", "row 3: duplicate key: row 2"),
        ("line,text\nsecret,a\n", "row 2: the line is not a number"),
        ("text,spans\nsecret,I10:0-9\n", "row 2: a span"),
        ("text\narrêt\n".encode() + "secret é\n".encode("cp1252"), "row 3: not valid utf-8"),
        (b"\x1f\x8b\x08\x00\x00", "gzip file that is damaged"),
        (b"\x7fELF\x00\x00", "binary"),
        (b"\x89PNG\x00\x00", "a picture"),
        (b"\xff\xd8\xff\xe0", "a picture"),
        (b"{\\rtf1 secret}", "a word-processor file"),
        ("id,text,comment\n1,secret, HTA,\n", "row 2: 4 cell"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "workbook with no password"),
        (b"PK\x03\x04secret", "not an xlsx, xls or ods workbook"),
        (b"PAR1\x15secret", "not a Parquet file"),
        ('{"text": "a"}\n{"text": "secret', "row 2: not valid JSON"),
        ('{"text": "a"}\n"secret"\n', "row 2: not a JSON object"),
        ('{"text": "\\ud800"}\n', "half a Unicode character"),
        ('{"text": ' + "[" * 101 + "]" * 101 + "}", "nested deeper"),
        ('{"text": ' + "[" * 100_000, "nested deeper"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_faults_are_named_without_the_text(tmp_path, content, message):
    with pytest.raises(IcdseqError, match=message) as caught:
        read(tmp_path, content)
    assert "secr" not in str(caught.value) and "\n" not in str(caught.value)


def test_a_file_that_is_not_unicode_asks_for_its_language(tmp_path):
    with pytest.raises(IcdseqError, match="--lang"):
        read(tmp_path, CLEAN, options=ReadOptions(), encoding="cp1252")


@pytest.mark.parametrize("block", [64, 1 << 20])
@pytest.mark.parametrize(
    ("before", "after", "row"),
    [("diabète\n", "\n", "103"), ("", "\ndiabète\n", "102|103"), ("", " diabète\n", "102")],
)
def test_a_stray_byte_never_garbles_utf_8(tmp_path, monkeypatch, block, before, after, row):
    monkeypatch.setattr(decoding, "_BLOCK", block)
    content = f"text\n{before}{'plain text\n' * 100}".encode() + b"arr\xeat" + after.encode()
    with pytest.raises(IcdseqError, match=f"row ({row}): not valid"):
        read(tmp_path, content)


def test_utf_8_long_after_a_stray_byte_is_not_garbled(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "_BLOCK", 64)
    with pytest.raises(IcdseqError, match=r"row 103: .*mixes encodings"):
        read(tmp_path, b"text\narr\xeat\n" + b"plain text\n" * 100 + "diabète\n".encode())


def test_an_encoding_can_be_named(tmp_path):
    for encoding in "cp850", "utf-16-be":
        assert read(tmp_path, "arrêt", "in.txt", ReadOptions("fr", encoding=encoding), encoding)[0].text == "arrêt"
    with pytest.raises(IcdseqError, match="unknown encoding"):
        read(tmp_path, CLEAN, options=ReadOptions(encoding="hex"))


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet", "jsonl"])
def test_a_zipped_file_is_read_unless_it_is_cut_short(tmp_path, format):
    write_table(tmp_path / "in", ["id", "text"], [[n, f"arrêt, {n * n}"] for n in range(300)], format)
    packed = gzip.compress((tmp_path / "in").read_bytes())
    assert fields(read(tmp_path, packed, f"in.{format}.gz"), "text")[::299] == ["arrêt, 0", "arrêt, 89401"]
    with pytest.raises(IcdseqError, match="cut short"):
        read(tmp_path, packed[:-20], f"in.{format}.gz")


def test_text_that_is_called_xls(tmp_path):
    assert fields(read(tmp_path, "id\ttext\n1\tIDM\n", "in.xls"), "text") == ["IDM"]


def test_an_open_document_sheet(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    number = '<table:table-cell office:value-type="float" office:value="7"/>'
    rows = [cell("id") + cell("text"), number + cell("arrêt")]
    sheet = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "in.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<office:spreadsheet><table:table table:name="A">{sheet}</table:table></office:spreadsheet>'
        )
    assert fields(read_lines(tmp_path / "in.ods"), "certificate text row") == [("7", "arrêt", 2)]


def test_limits_on_length(tmp_path):
    assert len(read(tmp_path, f'id,text\n1,"{"a" * MAX_TEXT}"\n')[0].text) == MAX_TEXT
    for length in MAX_TEXT + 1, MAX_ROW + 1:
        with pytest.raises(IcdseqError, match=r"row 2: .*longer than the limit"):
            read(tmp_path, f"IDM\n{'a' * length}", "in.txt")


def test_a_workbook_that_unpacks_too_far_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(MAX_ROW + 1))
    with pytest.raises(IcdseqError, match="unpacks to"):
        list(read_lines(tmp_path / "in.xlsx"))


def test_a_workbook_as_people_keep_it(tmp_path):
    rows = [["Deaths"], [], ["ID", "Line", "Text"], [7, 1.0, "NA"], [], [8, "Ib", "=sepsis"]]
    path = workbook(tmp_path / "in.xlsx", About=[["Made on Monday"]], Data=rows)
    book = openpyxl.load_workbook(path)
    book["Data"]["A4"].number_format = "000"
    book.save(path)
    assert fields(read_lines(path), "certificate number text row") == [("007", 1, "NA", 4), ("8", 2, "=sepsis", 6)]


def test_two_sheets_of_lines_need_a_choice(tmp_path):
    path = workbook(tmp_path / "in.xlsx", May=[["text"], ["a"]], June=[["text"], ["b"]])
    with pytest.raises(IcdseqError, match="among the sheets 1, 2 with"):
        list(read_lines(path))
    assert fields(read_lines(path, ReadOptions(columns={"sheet": "june"})), "text") == ["b"]
    corpus = read_corpus(path, ReadOptions(columns={"sheet": "2"}))
    assert (fields(corpus.lines, "text"), corpus.notes) == (["b"], [f"{path}: read sheet 2 of 2"])


@pytest.mark.parametrize(
    "content",
    ['{"text": "a"}\n\n{"codes": ["I10"], "text": "b"}', '[\n{"text": "a"},\n{"text": "b", "codes": "I10"}\n]'],
)
def test_json_rows_may_differ_in_their_keys(tmp_path, content):
    assert fields(read(tmp_path, content, "in.json"), "text codes") == [("a", ()), ("b", ("I10",))]


def test_counting(tmp_path):
    assert count_lines(save(tmp_path / "in.csv", CLEAN)) == 2
    assert count_lines(save(tmp_path / "in.txt", "a\nb\nc")) == 3
    assert count_lines(Path("-")) is None and count_lines(tmp_path / "absent.csv") is None
