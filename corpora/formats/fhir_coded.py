"""Write VRDR cause-of-death coded-content bundles. They hold the lines and their codes, and no patient."""

import json
import uuid
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import BinaryIO

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.fhir import ENTITY_AXIS_CODE, ICD_10, PART_I_CODE, PART_II_CODE, Document, Json
from icdseq.corpora.formats.review import Review
from icdseq.corpora.formats.source import CodedRecord, Source, line_place
from icdseq.corpora.icd import dotted, is_external_cause
from icdseq.corpora.records import PART_II, CodedLine, Line

_VRDR = "http://hl7.org/fhir/us/vrdr"
_SUBJECT = {"display": "Decedent"}

Certificate = tuple[Document, list[tuple[Line, CodedLine]]]


def write_fhir(file: BinaryIO, source: Source, records: Iterable[CodedRecord], review: Review, by_line: bool) -> None:
    """One certificate gives its bundle, and several a collection of bundles or, `by_line`, a bundle a line."""
    bundles = (_bundle(source.name, *certificate, review) for certificate in _certificates(source, records))
    first = list(islice(bundles, 2))
    if by_line or len(first) == 1:
        for bundle in chain(first, bundles):
            file.write(f"{json.dumps(bundle, ensure_ascii=False, indent=None if by_line else 2)}\n".encode())
        return
    file.write(b'{"resourceType": "Bundle", "type": "collection"')
    for place, bundle in enumerate(chain(first, bundles)):
        file.write(b",\n" if place else b', "entry": [\n')
        file.write(json.dumps(_entry(bundle), ensure_ascii=False).encode())
    file.write(b"\n]}\n" if first else b"}\n")


def _certificates(source: Source, records: Iterable[CodedRecord]) -> Iterator[Certificate]:
    if source.layout == "fhir":
        yield from ((document, list(zip(lines, answers, strict=True))) for document, lines, answers in records)
        return
    pairs = (pair for _, lines, answers in records for pair in zip(lines, answers, strict=True))
    seen = set()
    for key, group in groupby(pairs, lambda pair: pair[0].certificate):
        lines = list(group)
        if key in seen:
            raise IcdseqError(f"{source.name}, row {lines[0][0].row}: for FHIR, sort the rows by certificate")
        seen.add(key)
        yield Document({"value": key}, {}), lines


def _bundle(name: str, document: Document, lines: list[tuple[Line, CodedLine]], review: Review) -> Json:
    resources = []
    for line, answer in lines:
        number = line_place(name, line, "FHIR")
        if line.text:
            resources.append(_cause(line.text, number))
        codes = answer.codes if review.accepts(line, answer) else line.codes or ()
        if number in document.entity_axis:
            for kept in document.entity_axis[number]:
                resources.append(_axis_observation(kept["valueCodeableConcept"], kept["component"]))
        else:
            resources += [_entity_axis(code, number, position) for position, code in enumerate(codes, 1)]
    key = json.dumps(document.identifier, sort_keys=True)
    entries = [_entry({**resource, "id": _id(f"{key}/{place}")}) for place, resource in enumerate(resources)]
    return {
        "resourceType": "Bundle",
        "id": _id(key),
        "meta": _profile("cause-of-death-coded-bundle"),
        "identifier": document.identifier,
        "type": "collection",
        **({"entry": entries} if entries else {}),
    }


def _id(name: str) -> str:
    """Derived from the certificate's identifier, so that the same input gives the same output."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, name))


def _entry(resource: Json) -> Json:
    return {"fullUrl": f"urn:uuid:{resource['id']}", "resource": resource}


def _profile(name: str) -> Json:
    return {"profile": [f"{_VRDR}/StructureDefinition/vrdr-{name}"]}


def _concept(system: str, code: str) -> Json:
    return {"coding": [{"system": system, "code": code}]}


def _component(name: str, value: int) -> Json:
    kind = "valueBoolean" if isinstance(value, bool) else "valueInteger"
    return {"code": _concept(f"{_VRDR}/CodeSystem/vrdr-component-cs", name), kind: value}


def _observation(profile: str, loinc: str, value: Json, components: list[Json]) -> Json:
    return {
        "resourceType": "Observation",
        "meta": _profile(profile),
        "status": "final",
        "code": _concept("http://loinc.org", loinc),
        "subject": _SUBJECT,
        "valueCodeableConcept": value,
        **({"component": components} if components else {}),
    }


def _cause(text: str, number: int) -> Json:
    if number == PART_II:
        return _observation("cause-of-death-part2", PART_II_CODE, {"text": text}, [])
    return _observation("cause-of-death-part1", PART_I_CODE, {"text": text}, [_component("lineNumber", number)])


def _axis_observation(value: Json, components: list[Json]) -> Json:
    return _observation("entity-axis-cause-of-death", ENTITY_AXIS_CODE, value, components)


def _entity_axis(code: str, number: int, position: int) -> Json:
    components = [_component("lineNumber", number), _component("position", position)]
    if is_external_cause(code):
        components.append(_component("eCodeIndicator", True))
    return _axis_observation(_concept(ICD_10, dotted(code)), components)
