"""The fixed-width IJE mortality record of the United States."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO

from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats.decoding import Text
from icdseq.corpora.formats.exchange.review import Review
from icdseq.corpora.formats.source import Source, record_source
from icdseq.corpora.formats.tables import cells
from icdseq.corpora.icd import is_external_cause, parse_code
from icdseq.corpora.records import PART_II, Certificate, CodedCertificate, Line, Manner

_LENGTH, _SLOT, _CODE_WIDTH = 5000, 8, 5
# Where the fields stand, counted from 0.
_KEY, _VOID, _ALIAS, _AGE = slice(0, 12), slice(12, 13), slice(137, 138), slice(200, 203)
_SEX, _AGE_UNIT, _MANNER, _PREGNANCY = 188, 199, 700, 978
_MANUAL_CAUSE, _AUTOMATED_CAUSE, _AXIS, _INJURY = slice(704, 709), slice(709, 714), slice(714, 874), slice(2158, 2408)
_RECORD_AXIS = slice(875, 975)
_PART_I = {1: 2541, 2: 2681, 3: 2821, 4: 2961}
_TEXTS = {number: slice(at, at + 120) for number, at in _PART_I.items()} | {PART_II: slice(3101, 3341)}
_INTERVALS = {number: slice(at + 120, at + 140) for number, at in _PART_I.items()}
_AGE_UNITS = {"1": "years", "2": "months", "4": "days", "5": "hours", "6": "minutes"}
_MANNERS = dict(zip("NASHC", Manner, strict=False))
_START = re.compile(r"[0-9]{4}[A-Z]{2}[0-9 ]{6}")


def looks_like_ije(line: str) -> bool:
    return bool(_START.match(line)) and _TEXTS[1].start <= len(line.rstrip("\r\n")) <= _LENGTH


def read_ije(text: Text, lines: Iterator[str], lang: str | None) -> Source:
    """A certificate's original is its record as written. A void, alias or empty record has no key."""
    remarks = Counter[str]()

    def certificates() -> Iterator[Certificate]:
        for row, written in enumerate(lines, 1):
            try:
                certificate = _certificate(written, lang, row)
            except IcdseqError as error:
                raise row_error(text.name, row, error) from None
            remarks["void or alias record(s) were passed over"] += bool(_START.match(written)) and not certificate.key
            yield certificate

    source = record_source(text.name, "ije", certificates(), remarks)
    source.text = text
    return source


def _fixed_width(written: str) -> tuple[str, bool]:
    """The record with a character for each column. Some programs count a UTF-8 record's columns in bytes."""
    record = written.rstrip("\r\n")
    if len(record) < _LENGTH and len(record.encode()) == _LENGTH:
        return record.encode().decode("latin-1"), True
    return record, False


def _certificate(written: str, lang: str | None, row: int) -> Certificate:
    record, in_bytes = _fixed_width(written)
    is_record = _START.match(record)
    if not is_record and record.strip(" \x1a"):
        raise IcdseqError("not an IJE record, which starts with a year, a state and a certificate number")
    if not is_record or "1" in (record[_VOID], record[_ALIAS]):
        return Certificate(original=written)
    # Trailing blanks may be trimmed, but a file that stops inside its cause lines has lost text.
    if len(record) < (_TEXTS[1].start if written.endswith(("\n", "\r")) else _TEXTS[PART_II].stop):
        raise IcdseqError(f"the record is cut short at {len(record):,} characters of {_LENGTH:,}")
    if len(record) > _LENGTH and len(record.rstrip()) > _LENGTH:
        raise IcdseqError(f"the record has {len(record):,} characters, and IJE has {_LENGTH:,}")

    def field(place: slice | None) -> str:
        text = record[place] if place else ""
        return (text.encode("latin-1").decode(errors="replace") if in_bytes else text).strip()

    codes: dict[int, tuple[str, ...]] = {}
    for slot in sorted(_slots(record), key=lambda slot: slot[:2]):
        codes[int(slot[0])] = (*codes.get(int(slot[0]), ()), parse_code(slot[2:7]))
    amount, unit = field(_AGE), _AGE_UNITS.get(record[_AGE_UNIT])
    age = cells.age_in_years(int(amount), unit) if unit and amount.isdecimal() and amount != "999" else None
    key, sex, manner, cause = field(_KEY), cells.read_sex(record[_SEX]), _MANNERS.get(record[_MANNER].upper()), ""
    with suppress(IcdseqError):
        cause = cells.read_cause(field(_MANUAL_CAUSE) or field(_AUTOMATED_CAUSE))
    lines = [
        Line(text, codes.get(number), key, number, lang, sex, age, row=row, interval=field(_INTERVALS.get(number)))
        for number in range(1, PART_II + 1)
        if (text := field(_TEXTS.get(number))) or number in codes
    ]
    pregnancy = cells.US_PREGNANCIES.get(record[_PREGNANCY])
    return Certificate(lines, key, sex, age, manner, pregnancy, field(_INJURY), cause, original=written)


def _slots(record: str) -> list[str]:
    axis = record[_AXIS]
    slots = [slot for at in range(0, len(axis.rstrip()), _SLOT) if (slot := axis[at : at + _SLOT]).strip()]
    if not all(re.fullmatch(r"[1-6][0-9].{5}[& 01]", slot) for slot in slots):
        raise IcdseqError("the entity axis is malformed; a slot is a line, a position, a code and & or a blank")
    return slots


def write_ije(file: BinaryIO, source: Source, coded: Iterable[CodedCertificate], review: Review) -> None:
    """Hand the records back with their new codes and cause, and every other byte the same."""
    text = source.text
    assert text is not None
    for place, each in enumerate(coded):
        written = each.certificate.original
        record, in_bytes = _fixed_width(written)
        if each.certificate.key:
            has_cause = any(record[field].strip() for field in (_MANUAL_CAUSE, _AUTOMATED_CAUSE, _RECORD_AXIS))
            entity_axis, cause, record_axis = review.axes(each, bool(record[_AXIS].strip()), has_cause)
            slots = (f"{n}{at}{code:<{_CODE_WIDTH}}{' &'[is_external_cause(code)]}" for n, at, code in entity_axis)
            record = _filled(_filled(record, _AXIS, "".join(slots)), _AUTOMATED_CAUSE, cause)
            record = _filled(record, _RECORD_AXIS, "".join(code.ljust(_CODE_WIDTH) for code in record_axis))
        written = (record.encode("latin-1").decode() if in_bytes else record) + written[len(written.rstrip("\r\n")) :]
        file.write(f"{'' if place else text.byte_order_mark}{written}".encode(text.encoding))


def _filled(record: str, field: slice, value: str) -> str:
    return record[: field.start] + value.ljust(field.stop - field.start) + record[field.stop :] if value else record
