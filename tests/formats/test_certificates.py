"""Every reader gives all that its file says about a certificate."""

import json

import pytest

from icdseq.corpora.formats import open_input
from icdseq.corpora.records import Manner, Pregnancy
from tests.formats.invented import (
    BRUTES,
    IDENT,
    MEDCOD,
    bundle,
    certificates_of,
    fields,
    ije_record,
    observation,
    save,
)

DETAILS = "key manner pregnancy injury underlying"


@pytest.mark.parametrize(
    "content",
    [
        "id,line,text,interval,manner,pregnancy,injury,underlying\n1,a,choc,2 h,,,,\n"
        "1,b,chute,,Accident,oui,échelle,w11\n",
        "id,Ia,interval Ia,Ib,manner,pregnancy,injury,underlying\n1,choc,2 h,chute,baleset,yes,échelle,W11\n",
    ],
    ids=["a row a line", "a row a certificate"],
)
def test_a_table(tmp_path, content):
    (found,) = certificates_of(save(tmp_path / "in.csv", content))
    assert fields([found], DETAILS) == [("1", Manner.ACCIDENT, Pregnancy.YES, "échelle", "W11")]
    assert fields(found.lines, "text interval") == [("choc", "2 h"), ("chute", "")]


@pytest.mark.parametrize(
    ("manner", "words"),
    [
        (Manner.NATURAL, "Natural,mort naturelle,naturale,természetes halál,muerte natural"),
        (Manner.ACCIDENT, "accident,accidentelle,incidente,baleset,accidente"),
        (Manner.SUICIDE, "suicide,suicidio,öngyilkosság"),
        (Manner.HOMICIDE, "homicide,omicidio,emberölés,homicidio"),
        (Manner.UNDETERMINED, "Could not be determined,indéterminée,indeterminato,meghatározatlan,indeterminada"),
        (Manner.OTHER, "other,autre,altro,egyéb,otro"),
        (None, "unknown,NA,Pending investigation,inconnue"),
    ],
)
def test_the_manner_in_our_languages(tmp_path, manner, words):
    path = save(tmp_path / "in.csv", "text,manner\n" + "".join(f"a,{word}\n" for word in words.split(",")))
    assert set(fields(certificates_of(path), "manner")) == {manner}


def test_no_detail_stops_coding(tmp_path):
    content = "text,manner,pregnancy,underlying,interval,Interval\ninjury,7,pregnancy,a long illness,1,2\n"
    with open_input(save(tmp_path / "in.csv", content)) as source:
        assert fields(source.certificates, DETAILS) == [("", None, None, "", "")]
    assert "could each be the interval column" in "".join(source.notes)


def test_clef(tmp_path):
    save(tmp_path / "Ident_FR.csv", f"{IDENT}1;2012;2;I21.9;80;1\n")
    (found,) = certificates_of(
        save(tmp_path / "CausesBrutes_FR.csv", f"{BRUTES}1;2012;1;a;2;5\n1;2012;2;b;NULL;NULL\n")
    )
    assert (found.underlying, found.sex, fields(found.lines, "interval")) == ("I219", 2, ["5 hours", ""])


def test_iris(tmp_path):
    save(tmp_path / "Ident.csv", "CertificateKey;UCCode;MannerOfDeath\n1;X70;3\n")
    (found,) = certificates_of(save(tmp_path / "MedCod.csv", f"{MEDCOD}1;0;a;;2 j;0;0\n"))
    assert (found.underlying, found.manner, found.lines[0].interval) == ("X70", Manner.SUICIDE, "2 j")


def test_ije(tmp_path):
    record = ije_record(
        a="a", more={701: "H", 705: "     X95  ", 979: "4", 2159: "Shot".ljust(250), 2662: "1 h".ljust(20)}
    )
    (found,) = certificates_of(save(tmp_path / "in.ije", record))
    assert fields([found], DETAILS) == [("2020MA000001", Manner.HOMICIDE, Pregnancy.PAST_YEAR, "Shot", "X95")]
    assert found.lines[0].interval == "1 h"


def test_fhir(tmp_path):
    cause = observation("69453-9", "a")
    cause["component"] = [{"code": {"coding": [{"code": "69440-6"}]}, "valueString": "4 hours"}]
    details = [("69449-7", None, "44301001"), ("69442-2", None, "1"), ("11374-6", "Rope"), ("80359-3", None, "X70")]
    document = bundle(cause, observation("80358-5", icd="X84"), *(observation(*each) for each in details), key="1")
    (found,) = certificates_of(save(tmp_path / "in.json", json.dumps(document)))
    assert fields([found], DETAILS) == [("1", Manner.SUICIDE, Pregnancy.NO, "Rope", "X70")]
    assert found.lines[0].interval == "4 hours"


def full_width(text):
    return "".join(mark if mark in ",\n " else chr(ord(mark) + 0xFEE0) for mark in text)


def test_full_width_digits_are_read_and_text_is_left_alone(tmp_path):
    rows = "12,2,1,0.5,a\n" + full_width("12,1.0,1.0,0.5,b2\n13,1,2,70-74,c\n")
    first, second = certificates_of(save(tmp_path / "in.csv", f"id,line,sex,age,text\n{rows}"))
    assert fields([*first.lines, *second.lines], "certificate number sex age text") == [
        ("12", 2, 1, 0.5, "a"),
        ("12", 1, 1, 0.5, full_width("b2")),
        ("13", 1, 2, 70, full_width("c")),
    ]


def test_full_width_digits_in_an_ident_table(tmp_path):
    row = full_width("1,3,1950-01-01,2020-01-01\n")
    save(tmp_path / "Ident.csv", f"CertificateKey,MannerOfDeath,DateBirth,DateDeath\n{row}")
    (found,) = certificates_of(save(tmp_path / "MedCod.csv", f"{MEDCOD}1;0;a;;;0;0\n"))
    assert (found.manner, found.age) == (Manner.SUICIDE, 70)


@pytest.mark.parametrize(
    ("sex", "unit", "manner", "read", "counted"),
    [
        ("female", "a", "7878000", (2, 79, Manner.ACCIDENT), []),
        ("unknown", "UNK", "185973002", (None, None, None), []),
        ("x", "moons", "123", (None, None, None), ["a sex", "an age or age unit", "a manner of death"]),
    ],
)
def test_what_fhir_cannot_read_is_counted(tmp_path, sex, unit, manner, read, counted):
    age = observation("39016-1") | {"valueQuantity": {"value": 79, "code": unit}}
    patient = {"resourceType": "Patient", "gender": sex}
    resources = observation("69453-9", "a"), patient, age, observation("69449-7", icd=manner)
    path = save(tmp_path / "in.json", json.dumps([bundle(*resources, key=key) for key in "12"]))
    with open_input(path) as source:
        assert fields(source.certificates, "sex age manner") == [read, read]
    remark = "that cannot be read, and is taken as unknown"
    assert source.notes == [f"{path}: 2 certificate(s) have {what} {remark}" for what in counted]
