"""Columns are known by their headings' words and by their values, and none that holds diagnoses is lost."""

import codecs
import csv
import random
import shlex
import shutil
import subprocess
import zipfile

import openpyxl
import pandas
import pytest

from icdseq import IcdseqError
from icdseq.corpora.formats import ReadOptions, open_coded_frame, open_input, read_run
from icdseq.corpora.records import Manner, lines_of
from tests.formats.invented import certificates_of, code_file, fields, save

DIAGNOSES = {
    "en": "septic shock,lobar pneumonia,emphysema,renal failure,gout,asthma,heart failure",
    "fr": "choc septique,pneumonie,emphysème,insuffisance rénale,goutte,asthme,cirrhose",
    "it": "shock settico,polmonite,enfisema,insufficienza renale,gotta,asma,cirrosi epatica",
    "hu": "szeptikus sokk,tüdőgyulladás,tüdőtágulat,veseelégtelenség,köszvény,asztma,májzsugor",
    "es": "choque séptico,neumonía,enfisema,insuficiencia renal,gota,asma,cirrosis",
}


def scores(texts, lang):
    return [float(any(text in each.split(",") for each in DIAGNOSES.values())) for text in texts]


def read(tmp_path, content, lang="en", **columns):
    path = save(tmp_path / "in.csv", content) if isinstance(content, str) else content
    with open_input(path, ReadOptions(lang, columns=columns, diagnosis_scores=scores)) as source:
        return list(source.certificates), source.notes


def lines(tmp_path, content, names, lang="en", **columns):
    return fields(lines_of(read(tmp_path, content, lang, **columns)[0]), names)


@pytest.mark.parametrize(
    ("header", "numbers"),
    [
        ("Line a (immediate cause);Line b (due to);Part II (other significant conditions)", [1, 2, 6]),
        ("Immediate cause;Due to (or as a consequence of);Due to (or as a consequence of)", [1, 2, 3]),
        ("Cause of death;Contributing factors", [1, 6]),
        ("Immediate cause;Underlying cause;Other conditions not resulting in the cause given in Part I", [1, 2, 6]),
        ("I(a);I(b);I(d);II", [1, 2, 4, 6]),
        ("causea;causeb;OTHERCOND", [1, 2, 6]),
        ("dx1;dx2;dx3", [1, 2, 3]),
        ("1ère cause;2e cause;Causes associées", [1, 2, 6]),
        ("a) Maladie ayant directement provoqué le décès;b) due à;Partie 2", [1, 2, 6]),
        ("Causa iniziale;Complicanza;Causa finale;Concause", [3, 2, 1, 6]),
        ("a) Causa iniziale;b) Causa intermedia;c) Causa terminale", [3, 2, 1]),
        ("1a causa;2a causa;3a causa", [1, 2, 3]),
        ("A halál közvetlen oka;Közbenső ok;Alapbetegség;Kísérő betegségek", [1, 2, 3, 6]),
        ("I/a;I/b;II. rész", [1, 2, 6]),
        ("Causa directa;Debido a;Causa básica;Otros procesos", [1, 2, 3, 6]),
        ('"Cause\n(a)";"Cause\n(b)"', [1, 2]),
        ("Part I;;Part II\na;b;", [1, 2, 6]),
        ("Ia;Ib\nImmediate cause;Antecedent cause", [1, 2]),
    ],
)
def test_headings_give_each_cause_its_line(tmp_path, header, numbers):
    texts = DIAGNOSES["en"].split(",")[: len(numbers)]
    found = lines(tmp_path, f"{header}\n{';'.join(texts)}\n", "number text")
    assert found == sorted(zip(numbers, texts, strict=True))


def test_a_column_with_no_place_is_refused_with_options_that_work(tmp_path):
    content = "id;Cause of death;Town;History, if any\n1;gout;Bath;\n" + "2;gout;York;\n" * 600 + "3;gout;Ely;asthma\n"
    with pytest.raises(IcdseqError) as caught:
        read(tmp_path, content.replace("2;gout;York;\n", ";gout;York;\n"))
    assert "--column Ia='Cause of death' --column Ib='#4'; or do without by --column ignore='#4'" in str(caught.value)
    content = "id;Cause of death;Town;History, if any\n3;gout;Ely;asthma\n"
    assert lines(tmp_path, content, "text", Ia="Cause of death", Ib="#4") == ["gout", "asthma"]
    assert lines(tmp_path, content, "text", ignore="#4,Town") == ["gout"]
    summary, left_out = read(tmp_path, content, text="Cause of death")[1]
    assert summary.endswith("read certificate=id, text=Cause of death") and "'#4' holds diagnoses" in left_out


def test_details_that_are_no_causes_refuse_nothing(tmp_path):
    content = "Ia,Ib,interval Ia,seen_pregnant,pregnancy_bleeding\ngout,,asthma,no,no\ngout,,2 days,no,no\n"
    assert lines(tmp_path, content, "interval") == ["asthma", "2 days"]


def test_a_file_with_no_header_is_not_quoted(tmp_path):
    with pytest.raises(IcdseqError, match="no header row") as caught:
        read(tmp_path, "DOE Jane;F;gout\nROE Paul;M;asthma\n")
    assert "DOE" not in str(caught.value) and "gout" not in str(caught.value)


HEADINGS = [
    *["Ia", "Ib", "Ic", "Id", "II", "IIb", "text", "Cause", "Cause 2", "Cause 3", "Cause 7", "Underlying cause"],
    *["Line a (immediate cause)", "Due to", "Part I", "Part II", "Other conditions", "Diagnosis", "Description"],
    *["Cause initiale", "Libellé", "Autres états morbides", "Causa terminale", "Alapbetegség", "Halál oka"],
    *["Causa básica", "Notes", "History", "xyz", "", "Code", "Interval", "Numéro", "Year", "Age", "Manner", "Origin"],
]
OTHERS = {"Town": "York,Lyon,Szeged", "Sex": "M,F", "Weight": "70,81,55", "Autopsy": "yes,no", "id": ""}


def test_no_diagnosis_is_dropped_without_a_refusal(bundled, tmp_path):
    """With the real model, in five languages, under headings that are known, unknown or misleading."""
    rng, outcomes = random.Random(16), []
    for _ in range(150):
        lang, count = rng.choice(list(DIAGNOSES)), rng.randint(1, 6)
        table = [(name, rng.choices(DIAGNOSES[lang].split(","), k=count)) for name in rng.sample(HEADINGS, 4)]
        table = [(name, [rng.choice([cell, cell, ""]) for cell in cells]) for name, cells in table[: rng.randint(1, 4)]]
        wanted = sorted(cell for _, cells in table for cell in cells if cell)
        for name in rng.sample(list(OTHERS), rng.randint(1, 3)):
            table.append((name, rng.choices(OTHERS[name].split(","), k=count) if OTHERS[name] else range(count)))
        rng.shuffle(table)
        with (tmp_path / "in.csv").open("w", newline="") as file:
            csv.writer(file, delimiter=rng.choice(",;\t")).writerows(zip(*([n, *c] for n, c in table), strict=True))
        columns, found = {}, None
        for _ in "as it is", "with the options that the refusal gives":
            try:
                options = ReadOptions(lang, columns=columns, diagnosis_scores=bundled.diagnosis_scores)
                found = lines_of(certificates_of(tmp_path / "in.csv", options))
                break
            except IcdseqError as error:
                words = shlex.split(str(error).partition("as in --column")[2].partition("; or")[0])
                columns = dict(word.split("=", 1) for word in words if "=" in word)
        outcomes.append("refused" if found is None else "mended" if columns else "read")
        if found is not None:
            assert sorted(text for line in found for text in line.text.split("; ") if text in wanted) == wanted, table
    assert min(map(outcomes.count, ("read", "mended"))) > 20


def test_the_model_tells_diagnoses_from_other_words(bundled):
    others = {
        "name": ["Mary Parkinson", "John Smith", "Ann Lee", "Tom Hill", "Sue Green", "Joe Black"],
        "race": ["Black", "White"] * 3,
        "place": ["Hospice", "Unknown", "Home"] * 2,
        "town": ["Bath", "Reading", "Leeds"] * 2,
    }
    frame = pandas.DataFrame({"text": ["gout"] * 6, **others})
    assert bundled.code_frame(frame, "en")["predicted"].tolist() == ["M109"] * 6
    with pytest.raises(IcdseqError, match="'history' holds diagnoses"):
        bundled.code_frame(frame.assign(history=["none", "asthma", None] * 2), "en")


@pytest.mark.parametrize(
    ("header", "cells", "lang", "sexes"),
    [
        ("Sexe du défunt", "H,F", "fr", [1, 2]),
        ("sex", "F,N", "hu", [1, 2]),
        ("sex", "F,N", "en", [2, None]),
        ("Elhunyt neme", "M,F", "hu", [1, 2]),
        ("sexo", "H,M", "es", [1, 2]),
        ("sexo", "M,F", "es", [1, 2]),
        ("sesso", "U,D", "it", [1, 2]),
        ("Sex (0=male 1=female)", "0,1", "en", [1, 2]),
        ("Sex of spouse", "male,female", "en", [None, None]),
    ],
)
def test_the_values_tell_what_a_sex_means(tmp_path, header, cells, lang, sexes):
    content = f"text;{header}\n" + "".join(f"gout;{cell}\n" for cell in cells.split(","))
    assert lines(tmp_path, content, "sex", lang) == sexes


@pytest.mark.parametrize(
    ("header", "cells", "lang", "days"),
    [
        ("age;unité", "20;jours", "fr", 20),
        ("Edad;Tiempo edad", "48;HORAS", "es", 2),
        ("Életkor (nap)", "3", "hu", 3),
        ("age_days;age_years", "3;0", "en", 3),
        ("age", "0 years 2 weeks", "en", 14),
        ("Né(e) le;Décédé(e) le", "01/02/2020;03/02/2020", "fr", 2),
        ("age;DOB;DOD", "0;01/30/2020;02/03/2020", "en", 4),
        ("DOB;DOD", "01/02/2020;03/02/2020", "en", None),
        ("Születési dátum;Halál időpontja", "2020. 01. 02.;2020. január 5.", "hu", 3),
        ("Data di nascita;Data del decesso", "20200102;43835", "it", 3),
        ("Age of mother", "30", "en", None),
    ],
)
def test_ages(tmp_path, header, cells, lang, days):
    (age,) = lines(tmp_path, f"text;{header}\ngout;{cells}\n", "age", lang)
    assert (age and round(age * 365.25)) == days


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,sex\ngout,0\ngout,1\n", "'sex' holds 0 and 1, which is ambiguous"),
        ("text,sex\n" + "gout,1\n" * 500 + "gout,0\n", "row 502: from here on, the sexes above read otherwise"),
        ("text,age\ngout,adult\n", "'age' holds values that cannot be read"),
        ("text,age,age unit\ngout,3,4\n", "'age unit' holds values that cannot be read"),
        ("text,xy\ngout,male\n", "'xy' looks like the sex; give --column sex=xy"),
        ("text,kind\ngout,Natural\ngout,Suicide\n", "'kind' looks like the manner"),
    ],
    ids=range(6),
)
def test_what_looks_like_sex_age_or_manner_is_not_passed_over(tmp_path, content, message):
    with pytest.raises(IcdseqError, match=message):
        read(tmp_path, content)


def test_values_that_make_no_sense_are_counted(tmp_path):
    content = "text,age,Type of death,langue\ngout,70,accident,Français\ngout,old,x,Klingon\ngout,999,suicide,FRA\n"
    found, notes = read(tmp_path, content)
    assert [(each.manner, each.lines[0].lang) for each in found[::2]] == [
        (Manner.ACCIDENT, "fr"),
        (Manner.SUICIDE, "fr"),
    ]
    assert [note.split(": ")[1].split(",")[0] for note in notes[1:]] == [
        f"1 row(s) have no readable {role}" for role in ("age", "manner", "language")
    ]


@pytest.mark.parametrize(
    ("header", "labels"), [("line", "1a,1b,2,2"), ("line", "Ia,Ib,IIa,IIb"), ("part;line", "I;1,I;2,II;1,II;2")]
)
def test_part_ii_in_several_rows(tmp_path, header, labels):
    content = f"id;{header};text\n" + "".join(f"1;{label};HTA\n" for label in labels.split(","))
    assert lines(tmp_path, content, "number") == [1, 2, 6, 6]
    code_file(tmp_path / "in.csv", tmp_path / "out.csv", format="iris")
    assert (tmp_path / "out.csv").read_text().splitlines()[3:] == ['1;5;"HTA; HTA";I10 I10;;1']


def test_a_column_that_counts_rows_or_deaths_is_no_certificate(tmp_path):
    assert set(lines(tmp_path, "id,line,text\n1,1,a\n2,2,b\n3,1,c\n4,2,d\n", "certificate")) == {""}
    assert set(lines(tmp_path, "n,text\n1,a\n1,b\n", "certificate")) == {""}


def test_rows_and_cells_that_are_no_lines(tmp_path):
    content = "id;Ia;II\n1;gout;NA\nid;Ia;II\n2;Total gastrectomy;NULL\nTotal;2;\n\nSource: the registry\n(2 rows)\n"
    found, notes = read(tmp_path, content)
    assert fields(lines_of(found), "text") == ["gout", "Total gastrectomy"] and notes[-1].endswith("row 3, 5, 7, 8")


def test_stray_quotes_swallow_no_rows(tmp_path):
    assert lines(tmp_path, 'id\ttext\n9\t"gout\n10\tfall of 5"\n', "text") == ['"gout', 'fall of 5"']


def office_workbook(path):
    book = openpyxl.Workbook()
    book.active.title = "Codebook"
    book.active.append(["Variable", "Description"])
    book.active.append(["num", "Numéro du certificat"])
    sheet = book.create_sheet("Data")
    rows = [["N°", "Sexe", "Cause du décès"], [None, None, "Ligne", "Texte"], ["007", "F", "Ia", "diabète"]]
    for row in [*rows, [None, None, "II", "=1+1 HTA"], *([n, "M", "Ia", "IDM"] for n in range(10, 70))]:
        sheet.append(row)
    sheet["D4"].data_type, sheet["F64"] = "s", "à revoir"
    for cells in "A1:A2", "B1:B2", "C1:D1", "A3:A4", "B3:B4":
        sheet.merge_cells(cells)
    book.save(path)
    return path


OFFICE_LINES = [("007", 1, 2, "diabète"), ("007", 6, 2, "=1+1 HTA"), ("10", 1, 1, "IDM")]


def test_a_workbook_with_merged_cells_two_header_rows_and_a_stray_remark(tmp_path):
    path = office_workbook(tmp_path / "in.xlsx")
    assert lines(tmp_path, path, "certificate number sex text", "fr")[:3] == OFFICE_LINES
    code_file(path, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(codecs.BOM_UTF8)
    assert "à revoir" in (tmp_path / "out.csv").read_text()


def test_a_sheet_of_diagnoses_is_not_passed_over(tmp_path):
    book = openpyxl.load_workbook(office_workbook(tmp_path / "in.xlsx"))
    book["Codebook"]["B2"] = "goutte"
    book.save(tmp_path / "in.xlsx")
    with pytest.raises(IcdseqError, match="sheet 1 holds diagnoses"):
        read(tmp_path, tmp_path / "in.xlsx")


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_what_libreoffice_saves_reads_back(tmp_path):
    def saved(path, kind, *more):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", *more, "--convert-to", kind, "--outdir", tmp_path / "saved", path]
        subprocess.run(command, check=True, capture_output=True, timeout=120)
        return tmp_path / "saved" / f"{path.stem}.{kind.partition(':')[0]}"

    book = saved(office_workbook(tmp_path / "in.xlsx"), "xlsx")
    code_file(book, tmp_path / "out.csv")
    table = saved(tmp_path / "out.csv", "csv:Text - txt - csv (StarCalc):59,34,76", "--infilter=CSV:44,34,76,1,1/2")
    assert fields(read_run(table), "certificate number sex text")[:3] == OFFICE_LINES
    assert fields(read_run(table), "codes")[:3] == [("E149",), ("I10",), ("I219",)]


@pytest.mark.parametrize(("encoding", "has_mark"), [("utf-8", False), ("utf-8-sig", True), ("cp1252", True)])
def test_a_csv_file_from_excel_goes_back_with_a_byte_order_mark(tmp_path, encoding, has_mark):
    code_file(save(tmp_path / "in.csv", "texte\ndiabète\n", encoding), tmp_path / "out.csv", options=ReadOptions("fr"))
    assert (tmp_path / "out.csv").read_bytes().startswith(codecs.BOM_UTF8) == has_mark


@pytest.mark.parametrize("text", ["IDM", "IDM ?"])
def test_the_manuals_way_to_find_lines_for_review_holds_after_a_round_trip(tmp_path, text):
    code_file(save(tmp_path / "in.csv", f"id,line,text\n1,a,HTA\n2,a,{text}\n"), tmp_path / "out.csv")
    frame = pandas.read_csv(tmp_path / "out.csv", keep_default_na=False)
    assert (frame["review"] != "").tolist() == [False, "?" in text]
    with_gaps = open_coded_frame(pandas.read_csv(tmp_path / "out.csv"), ReadOptions())
    assert [bool(each.doubts) for each in with_gaps.certificates] == [False, "?" in text]


def test_a_word_processors_file_is_named_as_such(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.docx", "w") as archive:
        archive.writestr("word/document.xml", "")
    with pytest.raises(IcdseqError, match="a word-processor file"):
        read(tmp_path, tmp_path / "in.docx")


def test_a_name_that_contradicts_the_language_is_noted(tmp_path):
    assert "its name says fr" in read(tmp_path, save(tmp_path / "deaths_fr.csv", "text\ngout\n"), "it")[1][-1]
