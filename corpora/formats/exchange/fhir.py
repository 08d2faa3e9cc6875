"""HL7 FHIR, by the Vital Records Death Reporting (VRDR) guide: read its bundles and messages."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from typing import Any, NamedTuple

from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats.source import Source, record_source
from icdseq.corpora.formats.tables import cells
from icdseq.corpora.formats.tables.cells import as_text
from icdseq.corpora.formats.tables.json_lines import Values
from icdseq.corpora.icd import parse_code
from icdseq.corpora.records import PART_II, Certificate, Line, Manner

# LOINC codes
CAUSE_LINE, OTHER_CONDITIONS, INTERVAL = "69453-9", "69441-4", "69440-6"
ENTITY_AXIS, RECORD_AXIS, MANUAL_CAUSE, AUTOMATED_CAUSE = "80356-9", "80357-7", "80359-3", "80358-5"
_MANNER, _PREGNANCY, _INJURY, _AGES = "69449-7", "69442-2", "11374-6", ("39016-1", "30525-0")
_MANNERS = dict(zip(("38605008", "7878000", "44301001", "27935005", "65037004"), Manner, strict=False))  # SNOMED CT
_UNKNOWN = {"", "u", "unk", "unknown", "asku", "nask", "185973002"}  # The last is "pending investigation".
_WITHDRAWN = ("entered-in-error", "cancelled")
ICD_10 = "http://hl7.org/fhir/sid/icd-10"
COLLECTION_START = b'{"resourceType": "Bundle", "type": "collection", "entry": ['
"""The first line of icdseq's own collections. They have an entry a line, and so can be read at any size."""

Json = dict[str, Any]
Observations = defaultdict[str, list[Json]]
"""A bundle's observations by LOINC code."""


class Document(NamedTuple):
    """A certificate's original: what the coded-content bundle takes over from it."""

    identifier: Json
    entity_axis: list[tuple[Json, Any]]
    """The value and the components of each observation that is there."""
    causes: list[tuple[str, Json, Any]]
    """Likewise the underlying causes and the record axis, each after its LOINC code."""


class _Found(NamedTuple):
    """A certificate's bundle or, with no bundle, a message that voids it."""

    key: str
    bundle: Json | None
    precedence: tuple[bool, str]
    """An update or a void goes before a submission, and a later one before an earlier one."""


def read_fhir(name: str, values: Values, again: Callable[[], Values] | None, lang: str | None) -> Source:
    """The certificates in JSON values. A line's `row` is its certificate's place in the file.

    A file of messages must be given `again`: it is first read for the messages that later ones supersede.
    """
    remarks = Counter[str]()

    def certificates() -> Iterator[Certificate]:
        last: dict[str, tuple[tuple[bool, str], int]] = {}
        for place, each in enumerate(_all_found(name, values) if again else (), 1):
            if each.key and each.precedence[0]:
                last[each.key] = max(last.get(each.key, (each.precedence, place)), (each.precedence, place))
        for place, (key, bundle, _) in enumerate(_all_found(name, again() if again else values), 1):
            if bundle and key in last and last[key][1] != place:
                remarks["certificate(s) were passed over, because another message updates or voids them"] += 1
            elif bundle:
                try:
                    yield _certificate(bundle, key or f"#{place}", lang, place, remarks)
                except IcdseqError as error:
                    raise IcdseqError(f"{name}, certificate {place}: {error}") from None

    return record_source(name, "fhir", certificates(), remarks)


def _all_found(name: str, values: Values) -> Iterator[_Found]:
    for row, value in values:
        if _object(value).get("resourceType") != "Bundle":
            raise row_error(name, row, "not a FHIR Bundle")
        if not (found := list(_found_in(value, (False, "")))) and not _resources(value, "MessageHeader"):
            raise row_error(name, row, "the bundle holds no death certificate")
        yield from found


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[Json]:
    """The items of an array, or the lone object that stands in its place."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _codes(concept: Any) -> list[str]:
    return [as_text(coding.get("code")) for coding in _objects(_object(concept).get("coding"))]


def _resources(bundle: Json, kind: str) -> list[Json]:
    resources = (_object(entry.get("resource")) for entry in _objects(bundle.get("entry")))
    return [resource for resource in resources if resource.get("resourceType") == kind]


def _found_in(bundle: Json, precedence: tuple[bool, str]) -> Iterator[_Found]:
    """The bundles that are certificates, however they are wrapped, and the voids among them."""
    for event in (as_text(header.get("eventUri")) for header in _resources(bundle, "MessageHeader")):
        precedence = event.endswith(("_update", "_void")), _in_utc(as_text(bundle.get("timestamp")))
        if event.endswith("_void"):
            yield from (_Found(key, None, precedence) for key in _voided_keys(bundle))
            return
    codes = (code for each in _resources(bundle, "Observation") for code in _codes(each.get("code")))
    is_coded = re.search("coded-(content-)?bundle", as_text(_object(bundle.get("meta")).get("profile")))
    if (
        is_coded
        or bundle.get("type") == "document"
        or not {CAUSE_LINE, OTHER_CONDITIONS, ENTITY_AXIS}.isdisjoint(codes)
    ):
        key = cells.normalised(as_text(_object(bundle.get("identifier")).get("value"))) or as_text(bundle.get("id"))
        yield _Found(key, bundle, precedence)
    for inner in _resources(bundle, "Bundle"):
        yield from _found_in(inner, precedence)


def _in_utc(instant: str) -> str:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(instant).astimezone(UTC).isoformat(timespec="microseconds")
    return ""


def _voided_keys(message: Json) -> list[str]:
    """A void names its year, state and number, and may cover a block of numbers."""
    parameters = (each for found in _resources(message, "Parameters") for each in _objects(found.get("parameter")))
    given = {as_text(each.get("name")): as_text(_value(each)) for each in parameters}
    first, size = (
        int(n) if re.fullmatch(r"\d{1,6}", n := given.get(name, "")) else 0 for name in ("cert_no", "block_count")
    )
    start = given.get("death_year", "") + given.get("jurisdiction_id", "")
    return [f"{start}{number:06}" for number in range(first, first + max(size, 1))]


def _certificate(bundle: Json, key: str, lang: str | None, place: int, remarks: Counter[str]) -> Certificate:
    found: Observations = defaultdict(list)
    is_withdrawn = any(each.get("status") in _WITHDRAWN for each in _resources(bundle, "Composition"))
    for observation in _resources(bundle, "Observation"):
        if is_withdrawn or observation.get("status") in _WITHDRAWN:
            remarks["withdrawn observation(s) were passed over"] += 1
        else:
            for code in set(_codes(observation.get("code"))):
                found[code].append(observation)
    patients = _resources(bundle, "Patient")
    subjects = (
        as_text(_object(each.get("subject")).get("reference")) for each in found[CAUSE_LINE] + found[OTHER_CONDITIONS]
    )
    if len(patients) > 1 and len(set(subjects) - {""}) > 1:
        raise IcdseqError("the bundle holds the causes of several people; give each a bundle")
    axis: dict[int, list[Json]] = {}
    for observation in sorted(found[ENTITY_AXIS], key=lambda each: _number(each, "position") or 0):
        number = _number(observation, "lineNumber")
        if number is None or not 1 <= number <= PART_II or not _icd_codes(observation):
            raise IcdseqError(f"an entity-axis observation needs an ICD-10 code and a lineNumber of 1 to {PART_II}")
        axis.setdefault(number, []).append(observation)
    written = _part_i(found[CAUSE_LINE]) | {PART_II: found[OTHER_CONDITIONS]}
    sex, age, manner = _sex_age_manner(patients[0] if patients else {}, found, remarks)
    lines = []
    for number in sorted(written.keys() | axis.keys()):
        parts = written.get(number, [])
        text = cells.read_text("; ".join(filter(None, dict.fromkeys(map(_text, parts)))))
        # Without an entity axis, a line is coded only if all of it is.
        coded = axis.get(number) or (parts if all(map(_icd_codes, parts)) else [])
        codes = tuple(code for observation in coded for code in _icd_codes(observation))
        if text or codes:
            interval = _words(_component(parts[0], INTERVAL)) if parts else ""
            lines.append(Line(text, codes or None, key, number, lang, sex, age, row=place, interval=interval))
    pregnancy = _coded_as(found[_PREGNANCY], cells.US_PREGNANCIES)
    injury, cause = "; ".join(filter(None, (_words(_value(each)) for each in found[_INJURY]))), ""
    with suppress(IcdseqError):
        cause = next((code for each in found[MANUAL_CAUSE] + found[AUTOMATED_CAUSE] for code in _icd_codes(each)), "")
    kept = ((loinc, each) for loinc in (MANUAL_CAUSE, AUTOMATED_CAUSE, RECORD_AXIS) for each in found[loinc])
    document = Document(
        _object(bundle.get("identifier")) or {"value": key},
        [(_value(each), each["component"]) for number in sorted(axis) for each in axis[number]],
        [(loinc, _value(each), each.get("component")) for loinc, each in kept if _codes(_value(each))],
    )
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
    return [parse_code(as_text(c["code"])) for c in codings if c.get("code") and c.get("system", ICD_10) == ICD_10]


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
