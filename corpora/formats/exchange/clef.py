"""CLEF eHealth files: gather a line's rows, join a raw pair, and write a submission."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import batched, groupby
from operator import itemgetter
from typing import Any, BinaryIO

from icdseq.corpora.formats.gathering import FRENCH_PART_II
from icdseq.corpora.formats.source import Source, duplicate_key, merged
from icdseq.corpora.formats.tables.cells import as_text, read_line_number, read_optional
from icdseq.corpora.formats.tables.columns import column_named
from icdseq.corpora.formats.tables.delimited import join_row
from icdseq.corpora.records import PART_II, Certificate, CodedCertificate, Line, language
from icdseq.corpora.text import plain

_RAW_HEADER = "DocID;YearCoded;LineID;Rank;StandardText;ICD10"
_ALIGNED_INPUT = "DocID;YearCoded;Gender;Age;LocationOfDeath;LineID;RawText;IntType;IntValue"
_NEEDS_QUOTES = re.compile(r'[;"\r\n]')
_MISREAD_UNQUOTED = re.compile(r'[\r\n]|^".*"$')


def merge_code_rows(source: Source, certificates: Iterable[Certificate], in_order: bool) -> Iterator[Certificate]:
    """Make one line of the rows that repeat it for each code. Its codes go by rank, and its original is those rows."""
    has_ranks = source.layout != "raw" and "codes" in source.columns and "predicted" not in source.columns
    rank_at, text_at = column_named(source.header, "rank", "causerank"), column_named(source.header, "standardtext")
    for certificate in certificates:
        numbers = [line.number or 0 for line in certificate.lines]
        if numbers == sorted(set(numbers)) and not (text_at and any(map(itemgetter(text_at), certificate.original))):
            yield Certificate._make((*certificate[:-1], list(zip(certificate.original, strict=True))))  # Usual, quick.
            continue
        lines, originals = [], []
        rows = zip(certificate.lines, certificate.original, strict=True)
        for _, group in groupby(sorted(rows, key=_number) if in_order else rows, _number):
            repeats, cells = zip(*group, strict=True)
            line = repeats[0]
            for other in repeats[1:]:
                if other.text != line.text and plain(other.text) != plain(line.text):
                    raise duplicate_key(source.name, other.row, line.row)
            if has_ranks and (len(repeats) > 1 or _cell(cells[0], text_at)):
                ranked = sorted(zip(repeats, cells, strict=True), key=lambda row: _rank(_cell(row[1], rank_at)))
                found = {(_cell(row, rank_at), c): _cell(row, text_at) for each, row in ranked for c in each.codes}
                standard = tuple(found.values()) if any(found.values()) else ()
                line = line._replace(codes=tuple(code for _, code in found), standard=standard)
            lines.append(line)
            originals.append(cells)
        yield Certificate._make((lines, *certificate[1:-1], originals))


def _number(row: tuple[Line, Any]) -> int:
    return row[0].number or 0


def _cell(cells: list[Any], at: int | None) -> str:
    return "" if at is None else read_optional(as_text(cells[at]))


@lru_cache(maxsize=1 << 10)
def _rank(cell: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", cell)))


def read_all(source: Source) -> Iterator[Certificate]:
    """The file's certificates, whose rows may come in any order."""
    return merge_code_rows(source, merged(source.certificates), in_order=True)


def join_pair(texts: Iterable[Certificate], codes: Iterable[Certificate]) -> Iterator[Certificate]:
    """Give CausesBrutes' lines the codes of CausesCalculees. A line that only one of them has is kept too."""
    coded, absent = {certificate.key: certificate for certificate in codes}, Certificate()
    for certificate in texts:
        answers = {line.number: line for line in coded.pop(certificate.key, absent).lines}
        lines, person = [], certificate.lines[0]
        for line in certificate.lines:
            answer = answers.pop(line.number, None) or Line("", ())
            lines.append(tuple.__new__(Line, (line.text, answer.codes, *line[2:8], answer.standard, *line[9:])))
        if answers:
            lines += [line._replace(lang=person.lang, sex=person.sex, age=person.age) for line in answers.values()]
            lines.sort(key=lambda line: line.number or 0)
        yield Certificate(lines, *certificate[1:-1])
    yield from coded.values()


def with_french_part_ii(certificate: Certificate) -> Certificate:
    """Make one Part II of a French certificate's lines 5 and 6: the text is on line 5, and the codes on either."""
    parts = [line for line in certificate.lines if line.number in (FRENCH_PART_II, PART_II)]
    if not parts or language(parts[0].lang) != "fr":
        return certificate
    coded = [line for line in parts if line.codes]
    whole = parts[0]._replace(
        text="; ".join(line.text for line in parts if line.text),
        codes=tuple(code for line in coded for code in line.codes or ()) or parts[0].codes,
        standard=tuple(text for line in coded for text in line.standard) if all(c.standard for c in coded) else (),
        number=PART_II,
    )
    return certificate._replace(lines=[*(line for line in certificate.lines if line not in parts), whole])


def write_submission(file: BinaryIO, source: Source, coded: Iterable[CodedCertificate]) -> None:
    rows = _aligned_rows(source, coded) if source.layout == "aligned" else _raw_rows(source, coded)
    file.writelines("".join(chunk).encode() for chunk in batched(rows, 2000, strict=False))


def _field(cell: object) -> str:
    text = as_text(cell)
    return join_row([text], ";") if not text.isalnum() and _NEEDS_QUOTES.search(text) else text


def _line_id(source: Source, cells: list[Any]) -> int:
    """A submission has the file's own numbers, and not the form's."""
    return read_line_number(as_text(cells[source.columns["line"]])) or 0


def _raw_rows(source: Source, coded: Iterable[CodedCertificate]) -> Iterator[str]:
    """A line with no code keeps one row, so that its certificate is not taken for missing."""
    interval_at = column_named(source.header, "intervaltext")
    key_at, year_at = source.columns.get("certificate"), source.columns.get("year")
    yield f"{_RAW_HEADER}{'' if interval_at is None else ';IntervalText'}\n"
    written = 0
    for certificate, answers, _ in coded:
        rows = certificate.original
        if key_at is not None and year_at is not None and as_text(rows[0][key_at]).strip():
            start = f"{_field(rows[0][key_at])};{_field(rows[0][year_at])}"
        else:
            start = f"{_field(certificate.key or written + 1)};"
        written += len(answers)
        for place, line in enumerate(certificate.lines):
            number, codes = place + 1 if line.number is None else line.number, answers[place].codes
            if source.layout == "raw":
                number = _line_id(source, rows[place])
            end = "\n" if interval_at is None else f";{_field(rows[place % len(rows)][interval_at])}\n"
            for rank, code in enumerate(codes, 1):
                yield f"{start};{number};{rank};;{code}{end}"
            if not codes:
                yield f"{start};{number};;;{end}"


def _aligned_rows(source: Source, coded: Iterable[CodedCertificate]) -> Iterator[str]:
    """The text goes unquoted, as in the task's files, unless it would then be misread."""
    kept = [column_named(source.header, name.lower()) for name in _ALIGNED_INPUT.split(";")]
    yield f"{_ALIGNED_INPUT};CauseRank;StandardText;ICD10\n"
    for certificate, answers, _ in coded:
        for (cells, *_), answer in zip(certificate.original, answers, strict=True):
            fields = [(at, "NULL" if at is None else as_text(cells[at])) for at in kept]
            start = ";".join(
                cell if at == source.columns["text"] and not _MISREAD_UNQUOTED.search(cell) else _field(cell)
                for at, cell in fields
            )
            ranked = [f"{_line_id(source, cells)}-{rank};;{code}" for rank, code in enumerate(answer.codes, 1)]
            yield from (f"{start};{end}\n" for end in ranked or [";;"])
