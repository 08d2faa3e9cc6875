"""HL7 FHIR, by the Vital Records Death Reporting (VRDR) guide: read its bundles, and write coded-content ones."""

import json
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, count, islice
from typing import Any, BinaryIO, NamedTuple

from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats.exchange.review import Review
from icdseq.corpora.formats.source import Source, line_place, record_source
from icdseq.corpora.formats.tables import cells
from icdseq.corpora.formats.tables.cells import as_text
from icdseq.corpora.icd import dotted, is_external_cause, parse_code
from icdseq.corpora.records import PART_II, Certificate, CodedCertificate, Line, Manner

# LOINC codes
_PART_I, _PART_II, _INTERVAL, _ENTITY_AXIS, _AGES = "69453-9", "69441-4", "69440-6", "80356-9", ("39016-1", "30525-0")
_MANNER, _PREGNANCY, _INJURY, _MANUAL_CAUSE, _AUTOMATED_CAUSE = "69449-7", "69442-2", "11374-6", "80359-3", "80358-5"
_RECORD_AXIS = "80357-7"
_CAUSES = {_MANUAL_CAUSE: "manual-underlying", _AUTOMATED_CAUSE: "automated-underlying", _RECORD_AXIS: "record-axis"}
_MANNERS = dict(zip(("38605008", "7878000", "44301001", "27935005", "65037004"), Manner, strict=False))  # SNOMED CT
_UNKNOWN = {"", "u", "unk", "unknown", "asku", "nask", "185973002"}  # The last is "pending investigation".
_ICD_10, _VRDR = "http://hl7.org/fhir/sid/icd-10", "http://hl7.org/fhir/us/vrdr"

Json = dict[str, Any]
Observations = defaultdict[str, list[Json]]
"""A bundle's observations by LOINC code."""


class Document(NamedTuple):
    """A certificate's original: what the coded-content bundle takes over from it."""

    identifier: Json
    entity_axis: dict[int, list[Json]]
    """The observations that already code each line, in order."""
    causes: list[tuple[str, Json]]
    """The underlying causes and the record axis that are there, each with its LOINC code."""


def read_fhir(name: str, values: Iterable[tuple[int, Any]], lang: str | None) -> Source:
    """The certificates in JSON values. A line's `row` is its certificate's place in the file."""
    places, remarks = count(1), Counter[str]()

    def certificates() -> Iterator[Certificate]:
        for row, value in values:
            if _object(value).get("resourceType") != "Bundle":
                raise row_error(name, row, "not a FHIR Bundle")
            if not (documents := list(_documents(value))):
                raise row_error(name, row, "the bundle holds no death certificate")
            for document, place in zip(documents, places, strict=False):
                try:
                    yield _certificate(*document, lang, place, remarks)
                except IcdseqError as error:
                    raise IcdseqError(f"{name}, certificate {place}: {error}") from None

    return record_source(name, "fhir", certificates(), remarks)


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[Json]:
    """The items of an array, or the lone object that stands in its place."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _codes(concept: Any) -> list[str]:
    return [as_text(coding.get("code")) for coding in _objects(_object(concept).get("coding"))]


def _documents(bundle: Json) -> Iterator[tuple[Json, Observations, list[Json]]]:
    """The bundles that are certificates, however they are wrapped, each with its observations and patients."""
    resources = [_object(entry.get("resource")) for entry in _objects(bundle.get("entry"))]
    found: Observations = defaultdict(list)
    for resource in resources:
        for code in set(_codes(resource.get("code"))) if resource.get("resourceType") == "Observation" else ():
            found[code].append(resource)
    is_coded = "coded-bundle" in as_text(_object(bundle.get("meta")).get("profile"))
    if found.keys() & {_PART_I, _PART_II, _ENTITY_AXIS} or bundle.get("type") == "document" or is_coded:
        yield bundle, found, [resource for resource in resources if resource.get("resourceType") == "Patient"]
    for resource in resources:
        if resource.get("resourceType") == "Bundle":
            yield from _documents(resource)


def _certificate(
    bundle: Json, found: Observations, patients: list[Json], lang: str | None, place: int, remarks: Counter[str]
) -> Certificate:
    subjects = (as_text(_object(each.get("subject")).get("reference")) for each in found[_PART_I] + found[_PART_II])
    if len(patients) > 1 and len(set(subjects) - {""}) > 1:
        raise IcdseqError("the bundle holds the causes of several people; give each a bundle")
    axis: dict[int, list[Json]] = {}
    for observation in sorted(found[_ENTITY_AXIS], key=lambda each: _number(each, "position") or 0):
        number = _number(observation, "lineNumber")
        if number is None or not 1 <= number <= PART_II or not _icd_codes(observation):
            raise IcdseqError(f"an entity-axis observation needs an ICD-10 code and a lineNumber of 1 to {PART_II}")
        axis.setdefault(number, []).append(observation)
    written = _part_i(found[_PART_I]) | {PART_II: found[_PART_II]}
    identifier = _object(bundle.get("identifier"))
    key = cells.normalised(as_text(identifier.get("value"))) or as_text(bundle.get("id")) or f"#{place}"
    sex, age, manner = _sex_age_manner(patients[0] if patients else {}, found, remarks)
    lines = []
    for number in sorted(written.keys() | axis.keys()):
        parts = written.get(number, [])
        text = cells.read_text("; ".join(filter(None, dict.fromkeys(map(_text, parts)))))
        # Without an entity axis, a line is coded only if all of it is.
        coded = axis.get(number) or (parts if all(map(_icd_codes, parts)) else [])
        codes = tuple(code for observation in coded for code in _icd_codes(observation))
        if text or codes:
            interval = _words(_component(parts[0], _INTERVAL)) if parts else ""
            lines.append(Line(text, codes or None, key, number, lang, sex, age, row=place, interval=interval))
    pregnancy = _coded_as(found[_PREGNANCY], cells.US_PREGNANCIES)
    injury, cause = "; ".join(filter(None, (_words(_value(each)) for each in found[_INJURY]))), ""
    with suppress(IcdseqError):
        cause = next((code for each in found[_MANUAL_CAUSE] + found[_AUTOMATED_CAUSE] for code in _icd_codes(each)), "")
    causes = [(loinc, each) for loinc in _CAUSES for each in found[loinc] if _codes(_value(each))]
    document = Document(identifier or {"value": key}, axis, causes)
    return Certificate(lines, key, sex, age, manner, pregnancy, injury, cause, original=document)


def _part_i(observations: list[Json]) -> dict[int, list[Json]]:
    """Lines with no lineNumber take the free numbers in the order of the bundle."""
    stated = [_number(observation, "lineNumber") for observation in observations]
    free = (number for number in count(1) if number not in stated)
    lines: dict[int, list[Json]] = {}
    for number, observation in zip(stated, observations, strict=True):
        number = next(free) if number is None else number
        if not 1 <= number < PART_II:
            raise IcdseqError(f"Part I has lines 1 to {PART_II - 1} only")
        if number in lines and _text(lines[number][0]) != _text(observation):
            raise IcdseqError(f"duplicate key: two Part I observations have lineNumber {number}")
        lines[number] = [observation]
    return lines


def _value(element: Json) -> Any:
    return next((value for key, value in element.items() if key.startswith("value")), "")


def _component(observation: Json, name: str) -> Any:
    components = _objects(observation.get("component"))
    return next((_value(each) for each in components if name in _codes(each.get("code"))), None)


def _number(observation: Json, name: str) -> int | None:
    if (value := _component(observation, name)) is None:
        return None
    if not (digits := as_text(value).strip()).isdecimal() or len(digits) > 9:
        raise IcdseqError(f"a {name} component is not a whole number")
    return int(digits)


def _words(value: Any) -> str:
    """A string, the text of a concept, or a quantity with its unit."""
    parts = [value.get(key) for key in ("text", "value", "unit")] if isinstance(value, dict) else [value]
    return " ".join(filter(None, map(as_text, parts)))


def _text(observation: Json) -> str:
    text = _object(observation.get("valueCodeableConcept")).get("text") or observation.get("valueString") or ""
    if not isinstance(text, str):
        raise IcdseqError("the text of a cause is not a string")
    return text


def _coded_as[T](observations: list[Json], meanings: dict[str, T]) -> T | None:
    return next((meanings[code] for each in observations for code in _codes(_value(each)) if code in meanings), None)


def _icd_codes(observation: Json) -> list[str]:
    codings = _objects(_object(observation.get("valueCodeableConcept")).get("coding"))
    return [parse_code(as_text(c["code"])) for c in codings if c.get("code") and c.get("system", _ICD_10) == _ICD_10]


def _sex_age_manner(
    patient: Json, found: Observations, remarks: Counter[str]
) -> tuple[int | None, float | None, Manner | None]:
    """A value that cannot be read is None. `remarks` counts it, unless the bundle itself calls it unknown."""
    at_death = (e for e in _objects(patient.get("extension")) if as_text(e.get("url")).endswith("NVSS-SexAtDeath"))
    written_sex = _code_or_words(next(map(_value, at_death), patient.get("gender")))
    quantities = (_object(each.get("valueQuantity")) for code in _AGES for each in found[code])
    ages = [
        (amount, as_text(quantity.get("code") or quantity.get("unit")).lower() or "years")
        for quantity in quantities
        if (amount := cells.normalised(as_text(quantity.get("value"))))
    ]
    age = next((cells.age_in_years(float(n), unit) for n, unit in ages if n.replace(".", "", 1).isdecimal()), None)
    sex, manner = cells.read_sex(written_sex), _coded_as(found[_MANNER], _MANNERS)
    for what, value, written in (
        ("a sex", sex, [written_sex]),
        ("an age or age unit", age, (unit for _, unit in ages)),
        ("a manner of death", manner, (_code_or_words(_value(each)) for each in found[_MANNER])),
    ):
        if value is None and not _UNKNOWN.issuperset(map(str.lower, written)):
            remarks[f"certificate(s) have {what} that cannot be read, and is taken as unknown"] += 1
    return sex, age, manner


def _code_or_words(value: Any) -> str:
    return next(iter(_codes(value)), "") or _words(value)


def write_fhir(
    file: BinaryIO, source: Source, coded: Iterable[CodedCertificate], review: Review, by_line: bool
) -> None:
    """One certificate gives its bundle, and several a collection of bundles or, `by_line`, a bundle a line."""
    bundles = _bundles(source, coded, review)
    first = list(islice(bundles, 2))
    if by_line or len(first) == 1:
        for bundle in chain(first, bundles):
            file.write(f"{json.dumps(bundle, ensure_ascii=False, indent=None if by_line else 2)}\n".encode())
        return
    file.write(b'{"resourceType": "Bundle", "type": "collection"')
    for place, bundle in enumerate(chain(first, bundles)):
        file.write(b",\n" if place else b', "entry": [\n')
        file.write(json.dumps(_entry(bundle), ensure_ascii=False, check_circular=False).encode())
    file.write(b"\n]}\n" if first else b"}\n")


def _bundles(source: Source, coded: Iterable[CodedCertificate], review: Review) -> Iterator[Json]:
    """A bundle for each certificate, with its lines, their codes and its causes, and no patient."""
    for each in _joined(coded):
        certificate, document = each.certificate, each.certificate.original
        if source.layout != "fhir":
            if not certificate.lines and not (certificate.key and each.selection):
                continue
            document = Document({"value": certificate.key}, {}, [])
        resources = []
        for line in certificate.lines:
            if (number := line_place(source.name, line, "FHIR")) == PART_II and line.text:
                resources.append(_observation("cause-of-death-part2", _PART_II, {"text": line.text}, []))
            elif line.text:
                components = _components(lineNumber=number)
                resources.append(_observation("cause-of-death-part1", _PART_I, {"text": line.text}, components))
        has_cause = bool(document.causes or certificate.underlying)
        entity_axis, cause, record_axis = review.axes(each, bool(document.entity_axis), has_cause)
        for kept in chain.from_iterable(document.entity_axis.values()):
            resources.append(_coded(_ENTITY_AXIS, kept["valueCodeableConcept"], kept["component"]))
        for number, position, code in entity_axis:
            components = _components(lineNumber=number, position=position, eCodeIndicator=is_external_cause(code))
            resources.append(_coded(_ENTITY_AXIS, _icd(code), components))
        resources += [_coded(loinc, _value(kept), kept.get("component")) for loinc, kept in document.causes]
        if certificate.underlying and not document.causes:
            resources.append(_coded(_MANUAL_CAUSE, _icd(certificate.underlying), []))
        resources += [_coded(_AUTOMATED_CAUSE, _icd(cause), [])] if cause else []
        resources += [_coded(_RECORD_AXIS, _icd(c), _components(position=at)) for at, c in enumerate(record_axis, 1)]
        key = json.dumps(document.identifier, sort_keys=True)
        entries = [_entry({**resource, "id": _id(f"{key}/{place}")}) for place, resource in enumerate(resources)]
        head = {"resourceType": "Bundle", "id": _id(key), "meta": _profile("cause-of-death-coded-bundle")}
        yield head | {"identifier": document.identifier, "type": "collection"} | ({"entry": entries} if entries else {})


def _joined(coded: Iterable[CodedCertificate]) -> Iterator[CodedCertificate]:
    """Each certificate once. One whose rows are scattered waits for the last of them."""
    waiting: dict[str, list[CodedCertificate]] = {}
    for each in coded:
        if (whole := each.certificate.whole) is None:
            yield each
            continue
        pieces = waiting.setdefault(whole.key, [])
        pieces.append(each)
        if _last_row(each.certificate) == _last_row(whole):
            yield CodedCertificate(whole, [a for piece in waiting.pop(whole.key) for a in piece.lines], each.selection)


def _last_row(certificate: Certificate) -> int:
    return max((line.row for line in certificate.lines), default=0)


def _coded(loinc: str, value: Json, components: Any) -> Json:
    profile = "entity-axis" if loinc == _ENTITY_AXIS else _CAUSES[loinc]
    return _observation(f"{profile}-cause-of-death", loinc, value, components)


def _icd(code: str) -> Json:
    return _concept(_ICD_10, dotted(code))


def _id(name: str) -> str:
    """Derived from the certificate's identifier, so that the same input gives the same output."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, name))


def _entry(resource: Json) -> Json:
    return {"fullUrl": f"urn:uuid:{resource['id']}", "resource": resource}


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


def _observation(profile: str, loinc: str, value: Json, components: list[Json]) -> Json:
    return {
        "resourceType": "Observation",
        "meta": _profile(profile),
        "status": "final",
        "code": _concept("http://loinc.org", loinc),
        "subject": {"display": "Decedent"},
        "valueCodeableConcept": value,
        **({"component": components} if components else {}),
    }
