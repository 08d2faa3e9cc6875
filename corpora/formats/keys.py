"""Refuse a file in which two lines have the same certificate and number."""

from array import array
from collections.abc import Iterator

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.source import Record, row_error


def duplicate_key(name: str, row: int, earlier: int) -> IcdseqError:
    return row_error(name, row, f"duplicate key: row {earlier} has the same certificate and line")


def with_unique_keys(name: str, records: Iterator[Record]) -> Iterator[Record]:
    """Keep 16 bytes a line, and compare them whenever their number has grown fourfold and at the end."""
    hashes, rows = array("q"), array("q")
    next_check = 10_000
    for record in records:
        for line in record[1]:
            if line.certificate and line.number is not None:
                hashes.append(hash((line.lang, line.certificate, line.number)))
                rows.append(line.row)
        if len(hashes) >= next_check:
            _check(name, hashes, rows)
            next_check *= 4
        yield record
    if hashes:
        _check(name, hashes, rows)


def _check(name: str, hashes: array[int], rows: array[int]) -> None:
    import numpy as np

    ordered = np.sort(np.frombuffer(hashes, np.int64))
    repeated = set(ordered[1:][ordered[1:] == ordered[:-1]].tolist())
    first_row: dict[int, int] = {}
    for key, row in zip(hashes, rows, strict=True) if repeated else ():
        if key in first_row:
            raise duplicate_key(name, row, first_row[key])
        if key in repeated:
            first_row[key] = row
