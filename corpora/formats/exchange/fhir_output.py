"""Write VRDR 3.0's cause-of-death coded-content bundles."""

import json
import uuid
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice
from typing import Any, BinaryIO

from icdseq.corpora.errors import row_error
from icdseq.corpora.formats.exchange import fhir
from icdseq.corpora.formats.exchange.fhir import Document, Json
from icdseq.corpora.formats.exchange.review import Review
from icdseq.corpora.formats.source import Source, joined, line_place
from icdseq.corpora.icd import dotted, is_external_cause
from icdseq.corpora.records import PART_II, Certificate, CodedCertificate

_VRDR, _LOINC = "http://hl7.org/fhir/us/vrdr", "http://loinc.org"
_PROFILES = {
    fhir.CAUSE_LINE: "cause-of-death-part1",
    fhir.OTHER_CONDITIONS: "cause-of-death-part2",
    fhir.ENTITY_AXIS: "entity-axis-cause-of-death",
    fhir.RECORD_AXIS: "record-axis-cause-of-death",
    fhir.MANUAL_CAUSE: "manual-underlying-cause-of-death",
    fhir.AUTOMATED_CAUSE: "automated-underlying-cause-of-death",
}
_PART_I_LINES, _IDENTIFIER_LENGTH = 4, 12


def write_fhir(
    file: BinaryIO, source: Source, coded: Iterable[CodedCertificate], review: Review, by_line: bool
) -> None:
    """One certificate gives its bundle, and several a collection of bundles or, `by_line`, a bundle a line."""
    bundles = _bundles(source, coded, review)
    first = list(islice(bundles, 2))
    if by_line or len(first) == 1:
        for bundle in chain(first, bundles):
            file.write(f"{json.dumps(bundle, ensure_ascii=False, indent=None if by_line else 2)}\n".encode())
    elif first:
        for place, bundle in enumerate(chain(first, bundles)):
            file.write(b",\n" if place else fhir.COLLECTION_START + b"\n")
            file.write(json.dumps(_entry(bundle), ensure_ascii=False, check_circular=False).encode())
        file.write(b"\n]}\n")
    else:
        file.write(b'{"resourceType": "Bundle", "type": "collection"}\n')


def _bundles(source: Source, coded: Iterable[CodedCertificate], review: Review) -> Iterator[Json]:
    """A bundle for each certificate, with its lines, their codes and its causes, and no patient."""
    for each in joined(coded):
        certificate, document = each.certificate, each.certificate.original
        numbers = {line_place(source.name, line, "FHIR") for line in certificate.lines}
        if source.layout != "fhir":
            if not certificate.lines and not (certificate.key and each.selection):
                continue
            if len(certificate.key) > _IDENTIFIER_LENGTH and certificate.lines:
                cause = f"a VRDR identifier has at most {_IDENTIFIER_LENGTH} characters; give shorter keys"
                raise row_error(source.name, certificate.lines[0].row, cause)
            document = Document({"value": certificate.key}, [], [])
        obstacle = f"FHIR holds {_PART_I_LINES} lines in Part I" if _PART_I_LINES + 1 in numbers else ""
        has_cause = bool(document.causes or certificate.underlying)
        entity_axis, cause, record_axis = review.axes(each, bool(document.entity_axis), has_cause, obstacle)
        resources = [] if obstacle else list(_lines(certificate))
        resources += [_observation(fhir.ENTITY_AXIS, *kept) for kept in document.entity_axis]
        for number, position, code in entity_axis:
            components = _components(lineNumber=number, position=position, eCodeIndicator=is_external_cause(code))
            resources.append(_observation(fhir.ENTITY_AXIS, _icd(code), components))
        resources += [_observation(*kept) for kept in document.causes]
        if certificate.underlying and not document.causes:
            resources.append(_observation(fhir.MANUAL_CAUSE, _icd(certificate.underlying), []))
        resources += [_observation(fhir.AUTOMATED_CAUSE, _icd(cause), [])] if cause else []
        for position, code in enumerate(record_axis, 1):
            resources.append(_observation(fhir.RECORD_AXIS, _icd(code), _components(position=position)))
        key = json.dumps(document.identifier, sort_keys=True)
        entries = [_entry({**resource, "id": _id(f"{key}/{place}")}) for place, resource in enumerate(resources)]
        head = {"resourceType": "Bundle", "id": _id(key), "meta": _profile("cause-of-death-coded-content-bundle")}
        yield head | {"identifier": document.identifier, "type": "collection"} | ({"entry": entries} if entries else {})


def _lines(certificate: Certificate) -> Iterator[Json]:
    """A line of Part I must have its interval, if only as unknown. Part II is one observation."""
    unknown = {"valueCodeableConcept": _concept("http://terminology.hl7.org/CodeSystem/v3-NullFlavor", "UNK")}
    for line in certificate.lines:
        if line.text.strip() and line.number != PART_II:
            interval = {"valueString": line.interval} if line.interval else unknown
            components = [*_components(lineNumber=line.number), {"code": _concept(_LOINC, fhir.INTERVAL), **interval}]
            yield _observation(fhir.CAUSE_LINE, {"text": line.text}, components)
    if texts := [line.text for line in certificate.lines if line.text.strip() and line.number == PART_II]:
        yield _observation(fhir.OTHER_CONDITIONS, {"text": "; ".join(texts)}, [])


def _observation(loinc: str, value: Json, components: Any) -> Json:
    return {
        "resourceType": "Observation",
        "meta": _profile(_PROFILES[loinc]),
        "status": "final",
        "code": _concept(_LOINC, loinc),
        "subject": {"display": "Decedent"},
        "valueCodeableConcept": value,
        **({"component": components} if components else {}),
    }


def _id(name: str) -> str:
    """Derived from the certificate's identifier, so that the same input gives the same output."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, name))


def _entry(resource: Json) -> Json:
    return {"fullUrl": f"urn:uuid:{resource['id']}", "resource": resource}


def _icd(code: str) -> Json:
    return _concept(fhir.ICD_10, dotted(code))


@cache
def _profile(name: str) -> Json:
    return {"profile": [f"{_VRDR}/StructureDefinition/vrdr-{name}"]}


@cache
def _concept(system: str, code: str) -> Json:
    return {"coding": [{"system": system, "code": code}]}


@cache
def _components(**values: int) -> list[Json]:
    system, kinds = f"{_VRDR}/CodeSystem/vrdr-component-cs", {bool: "valueBoolean", int: "valueInteger"}
    return [{"code": _concept(system, name), kinds[type(value)]: value} for name, value in values.items() if value]
