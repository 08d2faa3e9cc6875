"""Read HL7 FHIR bundles that follow the Vital Records Death Reporting (VRDR) guide."""

from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.cells import age_in_years, as_text, read_sex
from icdseq.corpora.formats.json_values import Values
from icdseq.corpora.formats.keys import with_unique_keys
from icdseq.corpora.formats.options import MAX_TEXT
from icdseq.corpora.formats.source import Record, Source, blank_notes, row_error, too_long
from icdseq.corpora.icd import parse_code
from icdseq.corpora.records import PART_II, Line

PART_I_CODE, PART_II_CODE, ENTITY_AXIS_CODE = "69453-9", "69441-4", "80356-9"
ICD_10 = "http://hl7.org/fhir/sid/icd-10"
_AGE_CODES = ("39016-1", "30525-0")

Json = dict[str, Any]


class Document(NamedTuple):
    """What the coded-content bundle takes over from a certificate."""

    identifier: Json
    entity_axis: dict[int, list[Json]]
    """The observations that already code each line, in order."""


def read_fhir(name: str, values: Values, lang: str | None) -> Source:
    notes: list[str] = []
    return Source(name, "fhir", with_unique_keys(name, _records(name, values, lang, notes)), notes)


def _records(name: str, values: Values, lang: str | None, notes: list[str]) -> Iterator[Record]:
    """A line's `row` is its certificate's place in the file."""
    place = blank = 0
    for row, value in values:
        if _object(value).get("resourceType") != "Bundle":
            raise row_error(name, row, "not a FHIR Bundle")
        before = place
        for bundle, resources in _certificates(value):
            place += 1
            try:
                record = _record(bundle, resources, lang, place)
            except IcdseqError as error:
                raise IcdseqError(f"{name}, certificate {place}: {error}") from None
            if any(len(line.text) > MAX_TEXT for line in record[1]):
                raise too_long(name, row)
            blank += not record[1]
            yield record
        if place == before:
            raise row_error(name, row, "the bundle holds no death certificate")
    notes += blank_notes(name, blank)


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[Json]:
    """The items of an array, or the lone object that stands in its place."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _codes(concept: Any) -> list[str]:
    return [as_text(coding.get("code")) for coding in _objects(_object(concept).get("coding"))]


def _certificates(bundle: Json) -> Iterator[tuple[Json, list[Json]]]:
    """The bundles that are certificates, however they are wrapped in messages and collections."""
    resources = [_object(entry.get("resource")) for entry in _objects(bundle.get("entry"))]
    if _observations(resources, PART_I_CODE, PART_II_CODE, ENTITY_AXIS_CODE) or (
        bundle.get("type") == "document" or "coded-bundle" in as_text(_object(bundle.get("meta")).get("profile"))
    ):
        yield bundle, resources
    for resource in resources:
        if resource.get("resourceType") == "Bundle":
            yield from _certificates(resource)


def _observations(resources: list[Json], *codes: str) -> list[Json]:
    return [r for r in resources if r.get("resourceType") == "Observation" and set(_codes(r.get("code"))) & set(codes)]


def _record(bundle: Json, resources: list[Json], lang: str | None, place: int) -> Record:
    patients = [resource for resource in resources if resource.get("resourceType") == "Patient"]
    causes = _observations(resources, PART_I_CODE, PART_II_CODE)
    if len({as_text(_object(cause.get("subject")).get("reference")) for cause in causes} - {""}) > 1 < len(patients):
        raise IcdseqError("the bundle holds the causes of several people; give each a bundle")
    axis: dict[int, list[Json]] = {}
    for observation in sorted(_observations(resources, ENTITY_AXIS_CODE), key=lambda o: _number(o, "position") or 0):
        number = _number(observation, "lineNumber")
        if number is None or not 1 <= number <= PART_II or not _icd_codes(observation):
            raise IcdseqError(f"an entity-axis observation needs an ICD-10 code and a lineNumber of 1 to {PART_II}")
        axis.setdefault(number, []).append(observation)
    written = _part_i(_observations(resources, PART_I_CODE)) | {PART_II: _observations(resources, PART_II_CODE)}
    identifier = _object(bundle.get("identifier"))
    key = as_text(identifier.get("value")).strip() or as_text(bundle.get("id")) or f"#{place}"
    sex, age = _sex(patients[0]) if patients else None, _age(resources)
    lines = []
    for number in sorted(written.keys() | axis.keys()):
        parts = written.get(number, [])
        text = "; ".join(filter(None, dict.fromkeys(map(_text, parts))))
        # Without an entity axis, a line is coded only if all of it is.
        coded = axis.get(number) or (parts if all(map(_icd_codes, parts)) else [])
        codes = tuple(code for observation in coded for code in _icd_codes(observation))
        if text or codes:
            lines.append(Line(text, codes or None, key, number, lang, sex, age, row=place))
    return Document(identifier or {"value": key}, axis), lines


def _part_i(observations: list[Json]) -> dict[int, list[Json]]:
    """Lines with no lineNumber take the free numbers in the order of the bundle."""
    stated = [_number(observation, "lineNumber") for observation in observations]
    taken = set(stated)
    free = (number for number in count(1) if number not in taken)
    lines: dict[int, list[Json]] = {}
    for number, observation in zip(stated, observations, strict=True):
        number = next(free) if number is None else number
        if not 1 <= number < PART_II:
            raise IcdseqError(f"Part I has lines 1 to {PART_II - 1}, not {number}")
        if number in lines and _text(lines[number][0]) != _text(observation):
            raise IcdseqError(f"duplicate key: two Part I observations have lineNumber {number}")
        lines[number] = [observation]
    return lines


def _number(observation: Json, name: str) -> int | None:
    for component in _objects(observation.get("component")):
        if name in _codes(component.get("code")):
            value = as_text(next((value for key, value in component.items() if key.startswith("value")), None)).strip()
            if not value.isdecimal() or len(value) > 9:
                raise IcdseqError(f"a {name} component is not a whole number")
            return int(value)
    return None


def _text(observation: Json) -> str:
    text = _object(observation.get("valueCodeableConcept")).get("text") or observation.get("valueString") or ""
    if not isinstance(text, str):
        raise IcdseqError("the text of a cause is not a string")
    return text


def _icd_codes(observation: Json) -> list[str]:
    codings = _objects(_object(observation.get("valueCodeableConcept")).get("coding"))
    return [parse_code(as_text(c["code"])) for c in codings if c.get("code") and c.get("system", ICD_10) == ICD_10]


def _sex(patient: Json) -> int | None:
    for extension in _objects(patient.get("extension")):
        if as_text(extension.get("url")).endswith("NVSS-SexAtDeath"):
            return read_sex("".join(_codes(extension.get("valueCodeableConcept"))[:1]))
    return read_sex(as_text(patient.get("gender")))


def _age(resources: list[Json]) -> float | None:
    for observation in _observations(resources, *_AGE_CODES):
        quantity = _object(observation.get("valueQuantity"))
        amount = as_text(quantity.get("value"))
        if amount.replace(".", "", 1).isdecimal():
            return age_in_years(float(amount), as_text(quantity.get("code") or quantity.get("unit")).lower())
    return None
