"""CLEF eHealth files: gather a line's rows, join a raw pair, and write a submission."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from operator import itemgetter
from typing import Any, BinaryIO

from icdseq.corpora.formats.cells import as_text
from icdseq.corpora.formats.columns import column_named
from icdseq.corpora.formats.delimited import join_row
from icdseq.corpora.formats.keys import duplicate_key
from icdseq.corpora.formats.source import CodedRecord, Record, Source
from icdseq.corpora.records import Line
from icdseq.corpora.text import plain

Certificates = dict[str, dict[int, Line]]
"""Lines by certificate and number."""

_RAW_HEADER = "DocID;YearCoded;LineID;Rank;StandardText;ICD10"
_ALIGNED_INPUT = "DocID;YearCoded;Gender;Age;LocationOfDeath;LineID;RawText;IntType;IntValue"
_NEEDS_QUOTES = re.compile(r'[;"\r\n]')
_MISREAD_UNQUOTED = re.compile(r'[\r\n]|^".*"$')


def gather(source: Source) -> Certificates:
    """One line for each key, with the codes of all its rows in rank order. Rows may come in any order."""
    header = source.table.header if source.table else []
    per_code = source.layout != "raw" and "codes" in source.columns and "predicted" not in source.columns
    rank_at, standard_at = column_named(header, "rank", "causerank"), column_named(header, "standardtext")
    found: Certificates = {}
    entries: dict[tuple[str, int], list[tuple[tuple[int, ...], str, str]]] = {}
    for cells, (line,) in source.records:
        number = line.number or 0
        first = found.setdefault(line.certificate, {}).setdefault(number, line)
        if first is not line and not _same_text(first, line):
            raise duplicate_key(source.name, line.row, first.row)
        if per_code and line.codes:
            rank = () if rank_at is None else _rank(as_text(cells[rank_at]))
            standard = "" if standard_at is None else as_text(cells[standard_at]).strip()
            for code in line.codes:
                entry = (rank, code, "" if standard == "NULL" else standard)
                entries.setdefault((line.certificate, number), []).append(entry)
    for (key, number), rows in entries.items():
        line = found[key][number]
        if len(rows) > 1 or rows[0][2] or not line.codes:
            standards = {(rank, code): standard for rank, code, standard in sorted(rows, key=itemgetter(0))}
            texts = tuple(standards.values())
            codes = tuple(code for _, code in standards)
            found[key][number] = line._replace(codes=codes, standard=texts if any(texts) else ())
    return found


def _same_text(one: Line, other: Line) -> bool:
    return one.text == other.text or plain(one.text) == plain(other.text)


@lru_cache(maxsize=1 << 10)
def _rank(cell: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", cell)))


def in_order(found: Certificates) -> Iterator[Line]:
    for lines in found.values():
        yield from map(lines.__getitem__, sorted(lines))


def joined(texts: Certificates, codes: Certificates) -> Iterator[Line]:
    """The lines of a raw pair as they stand: codes with no text keep their own number, and text may have no codes."""
    for key, lines in texts.items():
        coded = codes.pop(key, {})
        person = next(iter(lines.values()))
        for number in sorted(lines.keys() | coded.keys()):
            line, answer = lines.get(number), coded.get(number)
            if line is None:
                yield coded[number]._replace(lang=person.lang, sex=person.sex, age=person.age)
            elif answer is None:
                yield line._replace(codes=())
            else:
                yield Line(line.text, answer.codes, *line[2:8], answer.standard, line.row)
    yield from in_order(codes)


def once_each(source: Source, records: Iterator[Record]) -> Iterator[Record]:
    """An aligned file repeats a line for each of its codes. A row that repeats the one before gets no line."""
    last = Line("")
    for cells, (line,) in records:
        if (line.certificate, line.number) != (last.certificate, last.number):
            last = line
            yield cells, (line,)
        elif _same_text(last, line):
            yield cells, ()
        else:
            raise duplicate_key(source.name, line.row, last.row)


def write_submission(file: BinaryIO, source: Source, records: Iterable[CodedRecord]) -> None:
    rows = _aligned_rows(source, records) if source.layout == "aligned" else _raw_rows(source, records)
    while chunk := "".join(islice(rows, 2000)):
        file.write(chunk.encode())


def _field(cell: object) -> str:
    text = as_text(cell)
    return join_row([text], ";") if _NEEDS_QUOTES.search(text) else text


def _raw_rows(source: Source, records: Iterable[CodedRecord]) -> Iterator[str]:
    """A line with no code keeps one row, so that its certificate is not taken for missing."""
    interval_at = column_named(source.table.header, "intervaltext") if source.table else None
    key_at, year_at = source.columns.get("certificate"), source.columns.get("year")
    yield f"{_RAW_HEADER}{'' if interval_at is None else ';IntervalText'}\n"
    last_key, start, place, count = "", "", 0, 0
    for cells, lines, answers in records:
        end = "\n" if interval_at is None else f";{_field(cells[interval_at])}\n"
        for line, answer in zip(lines, answers, strict=True):
            count += 1
            if line.certificate != last_key or not last_key:
                last_key, place = line.certificate, 0
                if key_at is not None and year_at is not None and as_text(cells[key_at]).strip():
                    start = f"{_field(cells[key_at])};{_field(cells[year_at])}"
                else:
                    start = f"{_field(last_key or count)};"
            place += 1
            number = place if line.number is None else line.number
            for rank, code in enumerate(answer.codes, 1):
                yield f"{start};{number};{rank};;{code}{end}"
            if not answer.codes:
                yield f"{start};{number};;;{end}"


def _aligned_rows(source: Source, records: Iterable[CodedRecord]) -> Iterator[str]:
    header = source.table.header if source.table else []
    kept = [column_named(header, name.lower()) for name in _ALIGNED_INPUT.split(";")]
    yield f"{_ALIGNED_INPUT};CauseRank;StandardText;ICD10\n"
    for cells, lines, answers in records:
        for line, answer in zip(lines, answers, strict=True):
            start = ";".join(_aligned_fields(cells, kept, source.columns["text"]))
            ranked = [f"{line.number}-{rank};;{code}" for rank, code in enumerate(answer.codes, 1)]
            yield from (f"{start};{end}\n" for end in chain(ranked, [] if ranked else [";;"]))


def _aligned_fields(cells: list[Any], kept: list[int | None], text_at: int) -> Iterator[str]:
    """The text goes unquoted, as in the task's files, unless it would then be misread."""
    for index in kept:
        cell = "NULL" if index is None else as_text(cells[index])
        yield cell if index == text_at and not _MISREAD_UNQUOTED.search(cell) else _field(cell)
