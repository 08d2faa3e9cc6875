"""The fixed-width IJE mortality record of the United States."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.cells import age_in_years, read_sex
from icdseq.corpora.formats.decoding import Text
from icdseq.corpora.formats.keys import with_unique_keys
from icdseq.corpora.formats.review import Review
from icdseq.corpora.formats.source import CodedRecord, Record, Source, blank_notes, row_error
from icdseq.corpora.icd import is_external_cause, parse_code
from icdseq.corpora.records import PART_II, CodedLine, Line

_LENGTH = 5000
_KEY, _VOID, _SEX, _AGE_UNIT, _AGE, _AXIS = slice(0, 12), 12, 188, 199, slice(200, 203), slice(714, 874)
_TEXTS = {
    1: slice(2541, 2661),
    2: slice(2681, 2801),
    3: slice(2821, 2941),
    4: slice(2961, 3081),
    PART_II: slice(3101, 3341),
}
_AGE_UNITS = {"1": "years", "2": "months", "4": "days", "5": "hours", "6": "minutes"}
_SLOT, _SLOTS, _CODE_WIDTH, _POSITIONS = 8, 20, 5, 9
_START = re.compile(r"[0-9]{4}[A-Z]{2}[0-9 ]{6}")


def looks_like_ije(line: str) -> bool:
    return bool(_START.match(line)) and _TEXTS[1].start <= len(line.rstrip("\r\n")) <= _LENGTH


def read_ije(text: Text, lines: Iterator[str], lang: str | None) -> Source:
    notes: list[str] = []
    records = with_unique_keys(text.name, _records(text, lines, lang, notes))
    return Source(text.name, "ije", records, notes, text=text)


def _in_columns(written: str) -> tuple[str, bool]:
    """The record with a character for each column. Some programs count a UTF-8 record's columns in bytes."""
    record = written.rstrip("\r\n")
    if len(record) < _LENGTH and len(record.encode()) == _LENGTH:
        return record.encode().decode("latin-1"), True
    return record, False


def _records(text: Text, lines: Iterator[str], lang: str | None, notes: list[str]) -> Iterator[Record]:
    void = blank = 0
    for row, written in enumerate(lines, 1):
        record, in_bytes = _in_columns(written)
        found: list[Line] = []
        try:
            if not record.strip(" \x1a"):
                pass
            elif not _START.match(record):
                raise IcdseqError("not an IJE record, which starts with a year, a state and a certificate number")
            elif record[_VOID : _VOID + 1] == "1":
                void += 1
            else:
                _check_length(record, ended=written.endswith(("\n", "\r")))
                found = _lines(record, in_bytes, lang, row)
                blank += not found
        except IcdseqError as error:
            raise row_error(text.name, row, error) from None
        yield written, found
    if void:
        notes.append(f"{text.name}: {void:,} void record(s) were passed over")
    notes += blank_notes(text.name, blank)


def _check_length(record: str, ended: bool) -> None:
    """Trailing blanks may be trimmed, but a file that stops inside its cause lines has lost text."""
    if len(record) < (_TEXTS[1].start if ended else _TEXTS[PART_II].stop):
        raise IcdseqError(f"the record is cut short at {len(record):,} characters of {_LENGTH:,}")
    if len(record.rstrip()) > _LENGTH:
        raise IcdseqError(f"the record has {len(record):,} characters, and IJE has {_LENGTH:,}")


def _slots(record: str) -> list[str]:
    axis = record[_AXIS]
    slots = [slot for start in range(0, len(axis), _SLOT) if (slot := axis[start : start + _SLOT]).strip()]
    if not all(re.fullmatch(r"[1-6][0-9].{5}[& 01]", slot) for slot in slots):
        raise IcdseqError("the entity axis is malformed; a slot is a line, a position, a code and & or a blank")
    return slots


def _lines(record: str, in_bytes: bool, lang: str | None, row: int) -> list[Line]:
    codes: dict[int, list[str]] = {}
    for slot in sorted(_slots(record), key=lambda slot: slot[:2]):
        codes.setdefault(int(slot[0]), []).append(parse_code(slot[2:7]))
    amount, unit = record[_AGE].strip(), _AGE_UNITS.get(record[_AGE_UNIT])
    age = age_in_years(int(amount), unit) if unit and amount.isdecimal() and amount != "999" else None
    sex, lines = read_sex(record[_SEX]), []
    for number in range(1, PART_II + 1):
        text = record[_TEXTS[number]] if number in _TEXTS else ""
        text = (text.encode("latin-1").decode(errors="replace") if in_bytes else text).strip()
        if text or number in codes:
            own = tuple(codes[number]) if number in codes else None
            lines.append(Line(text, own, record[_KEY].strip(), number, lang, sex, age, row=row))
    return lines


def write_ije(file: BinaryIO, source: Source, records: Iterable[CodedRecord], review: Review) -> None:
    """Hand the records back with their entity axis filled, and every other byte the same."""
    text = source.text
    assert text is not None
    for place, (written, lines, answers) in enumerate(records):
        record, in_bytes = _in_columns(written)
        if new := _new_slots(record, lines, answers, review):
            axis = "".join(sorted(_slots(record) + new, key=lambda slot: slot[:2])).ljust(_SLOT * _SLOTS)
            record = record[: _AXIS.start] + axis + record[_AXIS.stop :]
            line_end = written[len(written.rstrip("\r\n")) :]
            written = (record.encode("latin-1").decode() if in_bytes else record) + line_end
        file.write(f"{'' if place else text.byte_order_mark}{written}".encode(text.encoding))


def _new_slots(record: str, lines: Sequence[Line], answers: Sequence[CodedLine], review: Review) -> list[str]:
    """If the accepted codes do not all fit, none is written: any choice among them could change the cause."""
    pairs = list(zip(lines, answers, strict=True))
    wanted = sum(len(answer.codes) for line, answer in pairs if line.codes is None and not answer.review)
    overfull = bool(wanted) and len(_slots(record)) + wanted > _SLOTS
    slots = []
    for line, answer in pairs:
        obstacle = ""
        if overfull and answer.codes:
            obstacle = f"the certificate has more than the {_SLOTS} codes that IJE holds"
        elif len(answer.codes) > _POSITIONS:
            obstacle = f"the line has more than the {_POSITIONS} codes that IJE holds"
        elif any(len(code) > _CODE_WIDTH for code in answer.codes):
            obstacle = f"a code has more than the {_CODE_WIDTH} characters that IJE holds"
        if review.accepts(line, answer, obstacle):
            for position, code in enumerate(answer.codes, 1):
                slots.append(f"{line.number}{position}{code:<{_CODE_WIDTH}}{'&' if is_external_cause(code) else ' '}")
    return slots
