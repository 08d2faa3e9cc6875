"""The shared task's files, its folder tree, and dictionaries."""

import struct

import pytest

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import ReadOptions, read_corpus, read_dictionary, read_lines, read_run
from icdseq.corpora.records import Line
from tests.formats.invented import ALIGNED, ALIGNED_INPUT, BRUTES, CALCULEES, IDENT, code, code_file, fields, save

ALIGNED_ROWS = (
    "1;2012;2;80;1;1;IDM; HTA;NULL;NULL;1-2;hta; essentielle;I10\n"
    "1;2012;2;80;1;1;IDM; HTA;NULL;NULL;1-1;idm;I219\n"
    "1;2012;2;80;1;1;IDM; HTA;NULL;NULL;1-1;idm;I219\n"
    '1;2012;2;80;1;5;"rien;3;2;NULL;NULL;\n'
)


@pytest.fixture
def raw(tmp_path):
    texts = '1;2012;5;diabète;NULL;NULL\n1;2013;1;"chute;3;2\n1;2012;1;IDM; HTA;NULL;NULL\n'
    codes = "1;2012;1;2;hta;I10\n1;2012;1;1;idm;I219\n1;2012;1;1;idm;I219\n1;2012;6;1;;E149\n9;2012;1;1;NULL;R99\n"
    save(tmp_path / "raw/CausesCalculees_FR_2012_full.csv", CALCULEES + codes)
    save(tmp_path / "raw/Ident_FR_2012.csv", IDENT + "1;2012;2;I219;80;1\n")
    return save(tmp_path / "raw/CausesBrutes_FR_2012.csv", BRUTES + texts)


@pytest.mark.parametrize("name", ["CausesBrutes_FR_2012.csv", "CausesCalculees_FR_2012_full.csv"])
def test_a_raw_pair_is_joined_with_part_ii_as_line_6(raw, name):
    assert [line._replace(row=0) for line in read_lines(raw.with_name(name))] == [
        Line("IDM; HTA", ("I219", "I10"), "2012-1", 1, "fr", 2, 80, standard=("idm", "hta")),
        Line("diabète", ("E149",), "2012-1", 6, "fr", 2, 80),
        Line('"chute', (), "2013-1", 1, "fr", interval="2 days"),
        Line("", ("R99",), "2012-9", 1, "fr"),
    ]


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ('"a; b"', "a; b"),
        ('"a ""b"""', 'a "b"'),
        ('"a\nb"', "a\nb"),
        ('"a" b; "c', '"a" b; "c'),
        ("'=a", "'=a"),
        ("NULL", ""),
    ],
)
def test_raw_text(tmp_path, written, text):
    path = save(tmp_path / "CausesBrutes_EN.csv", f"{BRUTES.upper()}1;2015;1;{written};NULL;NULL\n1;2015;2;z;1;1\n")
    assert fields(read_lines(path), "text codes lang") == [(text, None, "en"), ("z", None, "en")]


def test_aligned_rows_make_one_line(tmp_path):
    assert list(read_lines(save(tmp_path / "AlignedCauses_2012.csv", ALIGNED + ALIGNED_ROWS))) == [
        Line("IDM; HTA", ("I219", "I10"), "2012-1", 1, "fr", 2, 80, standard=("idm", "hta; essentielle"), row=2),
        Line('"rien', (), "2012-1", 6, "fr", 2, 80, row=5, interval="2 days"),
    ]


def test_a_raw_submission_and_a_table_have_the_same_keys(raw, tmp_path):
    code_file(raw, tmp_path / "run.csv", code, format="clef")
    rows = "1;2012;5;1;;E149\n1;2013;1;;;\n1;2012;1;1;;I219\n1;2012;1;2;;I10\n"
    assert (tmp_path / "run.csv").read_text() == CALCULEES + rows
    for name in "table.csv", "table.xlsx":
        code_file(raw, tmp_path / name, code)
    for name in "run.csv", "table.csv", "table.xlsx":
        assert fields(read_run(tmp_path / name), "certificate number codes") == [
            *[("2012-1", 1, ("I219", "I10")), ("2012-1", 5, ("E149",))],
            ("2013-1", 1, ()),
        ]


def test_an_aligned_submission_and_table(tmp_path):
    source = save(tmp_path / "AlignedCauses_2012.csv", ALIGNED + ALIGNED_ROWS)
    code_file(source, tmp_path / "run.csv", code, format="clef")
    assert (tmp_path / "run.csv").read_text().splitlines()[1:] == [
        "1;2012;2;80;1;1;IDM; HTA;NULL;NULL;1-1;;I219",
        "1;2012;2;80;1;1;IDM; HTA;NULL;NULL;1-2;;I10",
        '1;2012;2;80;1;5;"rien;3;2;;;',
    ]
    code_file(source, tmp_path / "run.tsv", code)
    assert len((tmp_path / "run.tsv").read_text().splitlines()) == 5
    for run in "run.csv", "run.tsv":
        assert fields(read_run(tmp_path / run), "number codes") == [(1, ("I219", "I10")), (5, ())]


def test_italian_files(tmp_path):
    content = "DocID;YearCoded;LineID;RawText;IntervalText\n1;2015;1;età; IDM;2 anni\n"
    source = save(tmp_path / "CausesBrutes_IT_1.csv", content, "latin-1")
    assert fields(read_lines(source), "text lang") == [("età; IDM", "it")]
    code_file(source, tmp_path / "out/CausesCalculees_IT_1.csv", code)
    expected = f"{CALCULEES[:-1]};IntervalText\n1;2015;1;1;;I219;2 anni\n"
    assert (tmp_path / "out/CausesCalculees_IT_1.csv").read_text() == expected


@pytest.mark.parametrize("name", ["Ident_FR_2012.csv", "CausesCalculees_FR_2012_full.csv"])
def test_a_file_beside_the_input_is_not_replaced(raw, name):
    with pytest.raises(IcdseqError, match="would replace an input"):
        code_file(raw, raw.with_name(name), code, format="clef")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BRUTES + "1;2012;1;a;1;1\n1;2012;1;b;1;1\n", "row 3: duplicate key: row 2"),
        (BRUTES + "1;2012;1;a;1;1\n1;2012;2;b\n", "row 3: 4 cell"),
        (BRUTES + ";2012;1;a;1;1\n", "row 2: the certificate or the line number is missing"),
        ("DocID;YearCoded;RawText\n1;2012;a\n", "needs DocID, LineID"),
        (IDENT + "1;2012;2;I219;80;1\n", "an Ident table holds no text"),
    ],
)
def test_faults(tmp_path, content, message):
    with pytest.raises(IcdseqError, match=message):
        list(read_lines(save(tmp_path / "CausesBrutes_FR.csv", content)))


@pytest.fixture
def tree(tmp_path):
    files = {
        "FR/training/raw/corpus/CausesBrutes_FR_2012.csv": BRUTES + "1;2012;1;raw;1;1\n2;2012;1;HTA;1;1\n",
        "FR/training/raw/corpus/CausesCalculees_FR_2012.csv": CALCULEES + "1;2012;1;1;;R99\n2;2012;1;1;;I10\n",
        "FR/training/aligned/corpus/AlignedCauses_2012.csv": ALIGNED + "1;2012;2;80;1;1;IDM;1;1;1-1;idm;I219\n",
        "FR/training/raw/dictionaries/Dictionnaire2012.csv": "DiagnosisText;Icd1\nidm;I219\n",
        "FR/training/aligned/dictionaries/Dictionnaire2012.csv": "DiagnosisText;Icd1\nidm;I219\n",
        "FR/test/aligned/corpus/AlignedCauses_2015.csv": ALIGNED_INPUT + "3;2015;1;70;1;1;chute;1;1\n",
        "FR/test/aligned/corpus/AlignedCauses_2015_full.csv": ALIGNED + "3;2015;1;70;1;1;chute;1;1;1-1;chute;W18\n",
        "IT/training/raw/corpus/CausesBrutes_IT_1.csv": BRUTES + "1;2012;1;ictus;1;1\n",
        "IT/test/raw/corpus/CausesBrutes_IT_2.csv": BRUTES + "4;2015;1;diabete;1;1\n",
        "README.txt": "About these files\n",
    }
    for name, content in files.items():
        save(tmp_path / "tree" / name, content)
    return tmp_path / "tree"


def test_training_takes_each_certificate_once_and_nothing_of_the_test_part(tree):
    corpus = read_corpus(tree, ReadOptions("fr"))
    assert fields(corpus.lines, "text codes") == [("IDM", ("I219",)), ("HTA", ("I10",))]
    assert fields(corpus.dictionary, "text codes lang") == [("idm", ("I219",), "fr")]
    assert len(corpus.files) == 5 and all("/FR/training/" in str(file) for file in corpus.files)
    assert "1 certificate(s) were already read" in corpus.notes[0]
    assert fields(read_corpus(tree).lines, "lang codes")[-1] == ("it", None)
    with pytest.raises(IcdseqError, match="only for fr, it"):
        read_corpus(tree, ReadOptions("hu"))


def test_the_test_part(tree, tmp_path):
    corpus = read_corpus(tree / "FR", part="test")
    assert (fields(corpus.lines, "codes"), corpus.unit) == ([("W18",)], "line")
    assert read_corpus(tree / "IT", part="test").unit == "certificate"
    code_file(tree, tmp_path / "fr.csv", code, ReadOptions("fr"), "clef")
    assert (tmp_path / "fr.csv").read_text() == ALIGNED + "3;2015;1;70;1;1;chute;1;1;1-1;;W19\n"
    code_file(tree, tmp_path / "it.csv", code, ReadOptions("it"), "clef")
    assert (tmp_path / "it.csv").read_text() == CALCULEES + "4;2015;1;1;;E149\n"
    with pytest.raises(IcdseqError, match="several languages"):
        code_file(tree, None, code)


def test_a_folder_of_split_files_keeps_its_test_file_out_of_training(tmp_path):
    for name in "train", "tune", "test":
        save(tmp_path / f"{name}.tsv", f"text\tcodes\n{name}\tR99\n")
    corpus = read_corpus(tmp_path)
    assert fields(corpus.lines, "text") == ["train"] and "tune.tsv: left out" in corpus.notes[0]
    assert fields(read_corpus(tmp_path, part="test").lines, "text") == ["test"]


def test_a_plain_folder(tmp_path):
    save(tmp_path / "a.csv", "id,line,text,codes\n1,2,HTA,I10\n2,1,rien,\n1,1,IDM,I219\n")
    save(tmp_path / "b.tsv", "id\tline\ttext\tcodes\n1\t1\tchute\tW19\n2\t1\trien\t\n")
    save(tmp_path / "c.csv", "foo,bar\n1,2\n")
    corpus = read_corpus(tmp_path)
    assert fields(corpus.lines, "text") == ["IDM", "HTA", "rien", "chute"]
    assert "c.csv: no text column" in corpus.notes[0]


@pytest.mark.parametrize(
    ("name", "content", "entries", "note"),
    [
        (
            "AmericanDictionary.csv",
            'DiagnosisText;Icd1;IcdC;Icd2;X\nfall;S7290;;W19;\nbroken\na; b;I10;;;\n"c; d";I10;;NULL;\n"e;I10;;;\n',
            [("fall", ("S7290", "W19")), ("a; b", ("I10",)), ("c; d", ("I10",)), ('"e', ("I10",))],
            "1 row(s) that are broken or have no code: row 3",
        ),
        ("Dictionnaire2014.csv", "idm;I219;;;1\nhta;I10;;;2\n", [("idm", ("I219",)), ("hta", ("I10",))], ""),
        ("dictionary_IT.csv", "Testo;Altro;Cod\nictus;x;I64\nvuoto;x;\n", [("ictus", ("I64",))], "row 3"),
        ("dictionary_IT.csv", "ictus;x;I64\n", [("ictus", ("I64",))], ""),
        (
            "export.tsv",
            "Id\tDiagnosisText\tIcd1\tIcd2\tYearEnd\n1\told\tR54\t\t2005\n2\tnew\tR54\t\t\n3\tzero\tR54\t\t0\n",
            [("new", ("R54",)), ("zero", ("R54",))],
            "have a YearEnd before",
        ),
        ("Dictionnaire.csv", "DiagnosisText;Icd1\nvitamine;B12;E538\nidm;I219\n", [("idm", ("I219",))], "row 2"),
        ("dictionary_IT.csv", "Id;Testo;Codice\n1;ictus;I64\nrotto\n", [("ictus", ("I64",))], "row 3"),
        ("dictionary_IT.csv", "Voce;Altro;Icd1\nictus;x;I64\n", [("ictus", ("I64",))], ""),
        ("terms.csv", "id,cause,ICD1\n1,idm,I219\n", [("idm", ("I219",))], ""),
        ("terms.csv", "text,ICD1,ICD2,ICD3\na b c,I219,I10,E149\n", [("a b c", ("I219", "I10", "E149"))], ""),
        ("terms.csv", "text,codes\nidm,I21.9\nrien,\n", [("idm", ("I219",))], "have no text or no code: row 3"),
        ("dictionaries/terms.csv", "Term;Code\nidm hta;I219 I10\n", [("idm hta", ("I219", "I10"))], ""),
    ],
)
def test_dictionaries(tmp_path, name, content, entries, note):
    for path in save(tmp_path / name, content), tmp_path:
        corpus = read_dictionary(path)
        assert fields(corpus.dictionary, "text codes") == entries
        assert note in "".join(corpus.notes) and bool(note) == bool(corpus.notes)


@pytest.mark.parametrize("header", ["id,wording,x,ICD1", "id,Ia,Ib,ICD1"])
def test_a_dictionary_takes_no_other_column_for_its_text(tmp_path, header):
    with pytest.raises(IcdseqError):
        read_dictionary(save(tmp_path / "terms.csv", f"{header}\n1,idm,hta,I219\n"))


def test_the_bno_list_is_cut_to_who_codes(tmp_path):
    rows = [("J1890", "Tüdőgyulladás"), ("I10H0", "Magas vérnyomás"), ("D6601", "Vérzés"), ("B6560", "Nemzeti")]
    content = struct.pack("<4BIHH20x", 3, 23, 1, 1, len(rows), 97, 26)
    content += struct.pack("<11sc4xB15x11sc4xB15xc", b"KOD10", b"C", 5, b"NEV", b"C", 20, b"\r")
    content += "".join(f" {code}{name:<20}" for code, name in rows).encode("cp852")
    corpus = read_dictionary(save(tmp_path / "BNOTORZS.DBF", content))
    assert fields(corpus.dictionary, "text codes lang") == [
        *[("Tüdőgyulladás", ("J189",), "hu"), ("Magas vérnyomás", ("I10",), "hu")],
        ("Vérzés", ("D66",), "hu"),
    ]
    assert "row 4" in corpus.notes[0]
    for end in 10, 60, -5:
        with pytest.raises(IcdseqError, match="cut short"):
            read_dictionary(save(tmp_path / "BNOTORZS.DBF", content[:end]))
