"""Seeded properties: any bytes give records or a clear error, and any text reads back as it was written."""

import json
import random

import pytest

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import TABLE_FORMATS, ReadOptions, read_corpus, read_lines, read_run, write_table
from icdseq.corpora.records import Line
from tests.formats.invented import (
    ALIGNED,
    BRUTES,
    MEDCOD,
    bundle,
    code,
    code_file,
    fields,
    ije_record,
    observation,
    save,
)

DOCUMENT = bundle(
    observation("69453-9", "IDM", "I21.9", lineNumber=1),
    observation("69441-4", "HTA"),
    observation("80356-9", icd="I10", lineNumber=2, position=1),
    {**observation("39016-1"), "valueQuantity": {"value": 70, "code": "a"}},
    {"resourceType": "Patient", "gender": "male", "extension": [{"url": "NVSS-SexAtDeath"}]},
)
SAMPLES = {
    "in.txt": "IDM, HTA\narrêt\n",
    "in.csv": 'id,line,sex,age,text,codes,spans\n1,1,F,70,"IDM, HTA",I219 I10,I219:0-3\n1,II,F,70,arrêt,,\n',
    "wide.tsv": "id\tIa\tcodes_Ia\tII\n1\tIDM\tI219\tHTA\n",
    "in.jsonl": '{"id": 1, "text": "IDM", "codes": ["I219"]}\n{"text": "arrêt", "age": 1.5}\n',
    "CausesBrutes_FR.csv": BRUTES + '1;2012;1;IDM; "HTA;NULL;NULL\n1;2012;2;arrêt;1;1\n',
    "AlignedCauses.csv": ALIGNED
    + "1;2012;1;70;1;1;IDM; HTA;1;1;1-1;idm;I219\n1;2012;1;70;1;1;IDM; HTA;1;1;1-2;a;I10\n",
    "Dictionnaire.csv": "DiagnosisText;Icd1;IcdC;Icd2;YearEnd\nidm;I219;;;\nchute;S729;;W19;2005\n",
    "MedCod.csv": MEDCOD + '1;0;"IDM; HTA";;;0;0\n1;5;HTA;I10;;0;1\n',
    "in.ije": ije_record(a="IDM", part_ii="HTA", axis="61I10   ") + "\n",
    "in.json": json.dumps(DOCUMENT, indent=1),
    "in.xlsx": None,
    "in.parquet": None,
}
PIECES = [*(bytes([byte]) for byte in b"\"';,\t\n\r\0{[-9 "), b"\xff\xfe", b"\xc3", "é²".encode(), b"NULL", b"sep="]


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 1, 1, 5, 40, len(content)])
        content[start:end] = rng.choice([b"", rng.choice(PIECES), rng.choice(PIECES), rng.randbytes(rng.randint(1, 9))])
    return bytes(content)


def is_read(path):
    """Whether a file gives lines. If it does not, it must say why on one line."""
    try:
        corpus = read_corpus(path, ReadOptions("fr"))
        assert all(isinstance(line, Line) and isinstance(line.text, str) for line in corpus.lines + corpus.dictionary)
        if corpus.lines:
            code_file(path, path.with_name("out"), code, ReadOptions("fr"))
    except IcdseqError as error:
        assert str(path) in str(error) and "\n" not in str(error)
        return False
    return True


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)


@pytest.mark.parametrize("name", SAMPLES)
def test_any_bytes_give_lines_or_a_clear_error(tmp_path, name):
    path, rng = tmp_path / name, random.Random(name)
    if SAMPLES[name]:
        save(path, SAMPLES[name])
    else:
        write_table(path, ["id", "text"], [["1", "IDM"]])
    assert is_read(path)
    content = path.read_bytes()
    assert not all([is_read(save(path, damaged(content, rng))) for _ in range(80)])  # noqa: C419


def test_fhir_of_any_shape_gives_lines_or_a_clear_error(tmp_path):
    rng = random.Random(0)

    def changed(value):
        if rng.random() < 0.03:
            return rng.choice([None, "x", -1, 1e99, True, [], {}, [[]], [value], {"code": {}}])
        if isinstance(value, dict):
            return {key: changed(item) for key, item in value.items()}
        return list(map(changed, value)) if isinstance(value, list) else value

    assert {is_read(save(tmp_path / "in.json", json.dumps(changed(DOCUMENT)))) for _ in range(150)} == {True, False}


def random_texts(count):
    rng = random.Random(0)
    pieces = [*"\"';,\t\n\r=+-@ a1é心\x0b", "NA", "_x000D_", "<r>", "</r>", "\r\n"]
    return ["".join(rng.choices(pieces, k=rng.randint(0, 5))) for _ in range(count)]


@pytest.mark.parametrize("format", TABLE_FORMATS)
def test_any_text_reads_back_from_a_table(tmp_path, format):
    texts = [text for text in random_texts(1500) if format != "xlsx" or text.strip()]
    write_table(tmp_path / f"in.{format}", ["id", "text"], enumerate(texts))
    code_file(tmp_path / f"in.{format}", tmp_path / f"out.{format}", code)
    assert fields(read_lines(tmp_path / f"out.{format}"), "text") == texts


@pytest.mark.parametrize("format", ["clef", "iris"])
def test_exchange_formats_keep_any_text_exactly(tmp_path, format):
    texts = random_texts(1500)
    rows = ([number, 2012, 1, 70, 1, 1, text, 1, 1] for number, text in enumerate(texts))
    write_table(tmp_path / "in.jsonl", ALIGNED.split(";")[:9], rows)
    code_file(tmp_path / "in.jsonl", tmp_path / "out.csv", code, format=format)
    found = fields(read_run(tmp_path / "out.csv"), "text")
    if format == "iris":  # Only a space is added, against formulas.
        assert not any(text.startswith(tuple("=+@")) for text in found)
        found = [new if new == old else new.removeprefix(" ") for new, old in zip(found, texts, strict=True)]
    assert found == texts
