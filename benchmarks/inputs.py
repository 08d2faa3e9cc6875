"""The same certificates in every format."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from icdseq import Line
from icdseq.corpora.formats import TABLE_FORMATS, write_table
from icdseq.corpora.records import PART_II, certificates

_IJE_STARTS = (2541, 2681, 2821, 2961)


def repeated(lines: Sequence[Line], times: int) -> Iterable[Line]:
    """Each copy has certificate numbers of its own."""
    groups = list(certificates(lines))
    return (line._replace(certificate=str(number)) for number, group in enumerate(groups * times, 1) for line in group)


def write_lines(path: Path, lines: Iterable[Line]) -> Path:
    rows = ((line.certificate, line.number, line.sex, line.age, line.text, " ".join(line.codes)) for line in lines)
    write_table(path, ["certificate", "line", "sex", "age", "text", "codes"], rows)
    return path


def write_all(lines: list[Line], folder: Path) -> dict[str, Path]:
    """By format."""
    paths = {format: write_lines(folder / f"lines.{format}", lines) for format in TABLE_FORMATS}
    texts = {
        "txt": ("lines.txt", [line.text for line in lines]),
        "clef": (
            "CausesBrutes_ES.csv",
            [
                "DocID;YearCoded;LineID;RawText;IntType;IntValue",
                *(f"{line.certificate};2020;{line.number};{line.text};;" for line in lines),
            ],
        ),
        "ije": ("deaths.ije", map(_ije, certificates(lines))),
        "fhir": ("deaths.json", map(_fhir, certificates(lines))),
    }
    for format, (name, rows) in texts.items():
        paths[format] = folder / name
        paths[format].write_text("".join(f"{row}\n" for row in rows), "utf-8")
    paths["iris"] = folder / "MedCod.csv"
    rows = ((line.certificate, line.number - 1, line.text, "", 0) for line in lines)
    write_table(paths["iris"], ["CertificateKey", "LineNb", "TextLine", "CodeLine", "CodeOnly"], rows)
    return paths


def _ije(lines: list[Line]) -> str:
    record = f"2020MA{int(lines[0].certificate):06}0".ljust(5000)
    fields = [(_IJE_STARTS[line.number - 1], line.text[:120]) for line in lines if line.number <= len(_IJE_STARTS)]
    for start, text in [
        *fields,
        (3101, ", ".join(line.text for line in lines if line.number > len(_IJE_STARTS))[:240]),
    ]:
        record = record[:start] + text + record[start + len(text) :]
    return record


def _fhir(lines: list[Line]) -> str:
    observations = [
        {
            "resourceType": "Observation",
            "code": {
                "coding": [{"system": "http://loinc.org", "code": "69441-4" if line.number == PART_II else "69453-9"}]
            },
            "valueCodeableConcept": {"text": line.text},
        }
        for line in lines
    ]
    entries = [{"resource": each} for each in observations]
    return json.dumps(
        {"resourceType": "Bundle", "type": "document", "identifier": {"value": lines[0].certificate}, "entry": entries}
    )
