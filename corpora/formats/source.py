"""An open input. A Table is bare cells; a Source gives the certificates that they hold."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, Literal

from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats.decoding import Text
from icdseq.corpora.formats.options import DEFAULT_OPTIONS, ReadOptions
from icdseq.corpora.records import PART_II, Certificate, CodedCertificate, CodedLine, Line, lines_of

BATCH_LINES = 20_000
BATCH_CHARACTERS = 8_000_000
"""Long lines make smaller batches."""
SAMPLE_ROWS = 500

Purpose = Literal["coding", "reference", "run", "selection", "causes"]
"""Why a file is read, which decides the columns that it needs.

`coding` needs text, a `reference` its true codes, and a `run` its predicted ones. `selection` needs each line's codes,
true or predicted. `causes` needs the official underlying cause, to train on or to score against.
"""

Layout = Literal["lines", "table", "certificates", "raw", "aligned", "submission", "iris", "ije", "fhir"]
"""`table` has a row a line and `certificates` a row a certificate; `raw`, `aligned` and `submission` are CLEF's."""
CLEF_LAYOUTS = ("raw", "aligned", "submission")

Row = tuple[int, list[Any]]
"""A row's place in its file, counted from 1, and its cells."""


class MissingColumn(IcdseqError):
    """The table is not one of certificates, or the user must name a column."""


@dataclass
class Table:
    name: str
    format: str
    header: list[str]
    rows: Iterable[Row]
    """As wide as the header, and none of them empty."""
    notes: list[str] = field(default_factory=list)
    delimiter: str = ""
    """Set for CSV and TSV, whose cells are all strings."""
    text: Text | None = None
    preamble: str = ""
    """A delimited file's text up to the end of its header."""
    types: Mapping[int, Any] = field(default_factory=dict)
    """A Parquet file's column types."""
    sheet: tuple[BinaryIO, str, int] | None = None
    """In an xlsx workbook: the file, the sheet's path in it and the header's row."""
    ident: Table | None = None
    """The Ident sheet or file that goes with it."""
    other_sheets: Mapping[int, Table] = field(default_factory=dict)
    """By number, the sheets that were passed over without the user's word."""

    def sample(self) -> list[list[Any]]:
        """The cells of the first rows, which stay in `rows`."""
        if isinstance(self.rows, list):
            return [cells for _, cells in self.rows[:SAMPLE_ROWS]]
        first = list(islice(rest := iter(self.rows), SAMPLE_ROWS))
        self.rows = chain(first, rest)
        return [cells for _, cells in first]


@dataclass
class Source:
    name: str
    layout: Layout
    certificates: Iterator[Certificate]
    """In the file's order. From a table, each is a run of neighbouring rows, and has those as `original`."""
    notes: list[str] = field(default_factory=list)
    """What the user should know; complete once the certificates are read."""
    table: Table | None = None
    columns: Mapping[str, int] = field(default_factory=dict)
    """The table's column for each role."""
    text: Text | None = None
    """An IJE file's text, which knows the encoding to write it back in."""
    files: list[Path] = field(default_factory=list)
    """The input, then the files that belong with it."""
    options: ReadOptions = DEFAULT_OPTIONS
    file_count: int = 1
    """How many files the certificates come from."""
    purpose: Purpose = "coding"

    @property
    def has_certificates(self) -> bool:
        """Whether its lines belong to certificates, so that it can be given underlying causes."""
        return self.layout not in ("lines", "table") or "certificate" in self.columns

    def is_distinct(self, certificate: Certificate) -> bool:
        """False for later rows of a certificate that has come before, and for a void record."""
        whole = certificate.whole
        return bool(certificate.key) and (whole is None or _first_row(whole) == _first_row(certificate))

    @property
    def header(self) -> list[str]:
        return self.table.header if self.table else []

    def batches(self, size: int = BATCH_LINES) -> Iterator[list[Certificate]]:
        """Whole certificates, of about `size` lines together."""
        batch, lines, characters = [], 0, 0
        for certificate in self.certificates:
            batch.append(certificate)
            lines += len(certificate.lines) or 1
            for line in certificate.lines:
                characters += len(line.text)
            if lines >= size or characters >= BATCH_CHARACTERS:
                yield batch
                batch, lines, characters = [], 0, 0
        if batch:
            yield batch


def _first_row(certificate: Certificate) -> int:
    return min((line.row for line in certificate.lines), default=0)


def record_source(name: str, layout: Layout, certificates: Iterable[Certificate], remarks: Counter[str]) -> Source:
    """For IJE and FHIR. What the reader counts in `remarks` becomes the notes, once the last certificate is read."""

    def checked() -> Iterator[Certificate]:
        for certificate in with_unique_keys(name, certificates):
            if certificate.key and not certificate.lines:
                remarks["certificate(s) have no cause of death, and so no line"] += 1
            yield certificate
        for remark, count in remarks.items():
            source.notes += count_note(name, count, remark)

    source = Source(name, layout, checked())
    return source


def first_known(facts: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
    """For each field, the first value that the rows of one certificate give."""
    if facts.count(facts[0]) == len(facts):
        return facts[0]
    return tuple(next((v for v in values if v not in (None, "")), values[0]) for values in zip(*facts, strict=True))


def shared_facts(facts: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
    """Those of a certificate, from its rows'. They begin with sex, age, manner and pregnancy, and end in `unread`."""
    *known, unread = first_known(facts)
    differ = any(len(set(values) - {None}) > 1 for values in zip(*(each[:4] for each in facts), strict=True))
    return *known, unread + "rows " * (differ or any("rows" in each[-1] for each in facts))


def of_one_person(lines: Sequence[Line], facts: Sequence[Any]) -> list[Line]:
    """Give the certificate's sex and age to the lines whose rows left them blank."""
    sex, age = facts[:2]
    return [
        line
        if (line.sex, line.age) == (sex, age)
        else line._replace(sex=line.sex or sex, age=age if line.age is None else line.age)
        for line in lines
    ]


def merged(pieces: Iterable[Certificate]) -> Iterator[Certificate]:
    """One certificate for each key, wherever its rows stand in the file."""
    found: dict[object, list[Certificate]] = {}
    for place, piece in enumerate(pieces):
        found.setdefault(piece.key or place, []).append(piece)
    for group in found.values():
        if len(group) == 1:
            yield group[0]
        else:
            rows = [row for piece in group for row in piece.original or ()]
            key, facts = group[0].key, shared_facts([piece[2:-2] for piece in group])
            yield Certificate._make((of_one_person(lines_of(group), facts), key, *facts, None, rows))


def joined(coded: Iterable[CodedCertificate]) -> Iterator[CodedCertificate]:
    """Each certificate once. One whose rows are scattered waits for the last of them."""
    waiting: dict[str, list[CodedLine]] = {}
    for each in coded:
        own, whole = each.certificate, each.certificate.whole
        if whole is None or len(whole.lines) == len(own.lines):
            yield each
        elif own.lines:
            waiting.setdefault(whole.key, []).extend(each.lines)
            if max(line.row for line in own.lines) == max(line.row for line in whole.lines):
                yield CodedCertificate(whole, waiting.pop(whole.key), each.selection)


def first_readings(
    name: str, certificates: Iterable[Certificate], seen: set[object], notes: list[str], by_key: bool = False
) -> Iterator[Certificate]:
    """Drop the certificates that an earlier file had: those with the same key and, unless `by_key`, the same lines."""
    own, repeats = set(), 0
    for each in certificates:
        lines = () if by_key else tuple(line.text or line.codes for line in each.lines)
        identity = (each.key, each.lines[0].lang if each.lines else None, lines)
        if each.key and identity in seen:
            repeats += 1
        else:
            own.add(identity)
            yield each
    seen |= own
    notes += count_note(name, repeats, "certificate(s) were already read from another file")


def duplicate_key(name: str, row: int, earlier: int) -> IcdseqError:
    return row_error(name, row, f"duplicate key: row {earlier} has the same certificate and line")


def with_unique_keys(name: str, certificates: Iterable[Certificate], but: int | None = None) -> Iterator[Certificate]:
    """Refuse two rows with the same certificate and line, `but` that one. Hashes are compared now and then."""
    hashes, rows, next_check = array("q"), array("q"), 10_000
    for certificate in certificates:
        for line in certificate.lines if certificate.key else ():
            if line.number is not None and line.number != but:
                hashes.append(hash((line.lang, line.certificate, line.number)))
                rows.append(line.row)
        if len(hashes) >= next_check:
            _check_unique(name, hashes, rows)
            next_check *= 4
        yield certificate
    _check_unique(name, hashes, rows)


def repeated_hashes(hashes: array[int]) -> set[int]:
    import numpy as np

    ordered = np.sort(np.frombuffer(hashes, np.int64))
    return set(ordered[1:][ordered[1:] == ordered[:-1]].tolist())


def _check_unique(name: str, hashes: array[int], rows: array[int]) -> None:
    if repeated := repeated_hashes(hashes):
        place = next(at for at, key in enumerate(hashes) if key in repeated)
        raise duplicate_key(name, rows[hashes.index(hashes[place], place + 1)], rows[place])


def line_place(name: str, line: Line, format: str) -> int:
    """The line's number, for a format that cannot do without a certificate and a line of 1 to 6."""
    if not line.certificate or line.number is None or not 1 <= line.number <= PART_II:
        raise row_error(name, line.row, f"{format} needs a certificate and a line of 1 to {PART_II}")
    return line.number


@contextmanager
def library_errors(name: str, kind: str) -> Iterator[None]:
    """Turn a library's error on a damaged file into ours, because its message may quote a cell."""
    try:
        yield
    except IcdseqError:
        raise
    except Exception:
        raise IcdseqError(f"{name}: not {kind}, or one that is damaged or cut short") from None


def count_note(name: str, count: int, remark: str) -> list[str]:
    """A note on how many there are of something, if there are any."""
    return [f"{name}: {count:,} {remark}"] if count else []
