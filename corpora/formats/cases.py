"""A table with a row a death and any columns, for a selector that reads several sources."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.options import ReadOptions
from icdseq.corpora.formats.reading import frame_table, open_table
from icdseq.corpora.formats.source import Purpose, Source, Table, with_unique_keys
from icdseq.corpora.formats.tables import cells, columns
from icdseq.corpora.formats.tables.blocks import blocks
from icdseq.corpora.formats.tables.columnar import person_columns
from icdseq.corpora.records import PERSON, Cases, Certificate, Line
from icdseq.corpora.text import plain

if TYPE_CHECKING:
    import pandas

_ROLES = ("certificate", "year", "underlying")


@contextmanager
def open_cases(origin: Path | pandas.DataFrame, options: ReadOptions, purpose: Purpose) -> Iterator[Source]:
    """Each certificate has the row's key, sex, age and cause, and the row itself as `original`."""
    if isinstance(origin, Path):
        with open_table(origin, options) as table:
            yield _source(table, options, purpose, [origin])
    else:
        yield _source(frame_table(origin), options, purpose, [])


def _source(table: Table, options: ReadOptions, purpose: Purpose, files: list[Path]) -> Source:
    found = columns.find_columns(table.name, table.header, {"text": "", "codes": "", "line": "", **options.columns}, [])
    roles = {role: found[role] for role in _ROLES if role in found} | person_columns(found)
    if purpose == "causes" and "underlying" not in roles:
        raise IcdseqError(f"{table.name}: has no `underlying` column; name it with --column underlying=NAME")

    def certificates() -> Iterator[Certificate]:
        for block in blocks(table, roles):
            for row, own, key, facts in zip(block.numbers, block.rows, block.keys(), block.facts(purpose), strict=True):
                yield Certificate([Line("", (), key, 1, row=row)], key, *facts)._replace(original=[own])

    unique = with_unique_keys(table.name, certificates())
    return Source(table.name, "certificates", unique, table.notes, table, roles, None, files, options, 1, purpose)


def column_names(source: Source, known: Collection[str]) -> list[str]:
    """The header, with sex and age so called, and known names as they were spelt, whatever their case and marks."""
    spelt = {plain(name): name for name in known if name not in source.header}
    roles = {source.columns[role]: role for role in PERSON if role in source.columns}
    return [
        roles.get(at) or (name if name in known else spelt.get(plain(name), name))
        for at, name in enumerate(source.header)
    ]


def cases_of(source: Source, certificates: Sequence[Certificate], wanted: Collection[str]) -> Cases:
    """Those of the wanted columns that the table has. Sex and age are as the reader understood them."""
    rows, found = [each.original[0] for each in certificates], {}
    for at, name in enumerate(column_names(source, wanted)):
        if name in wanted and name not in PERSON:
            if name in found:
                raise IcdseqError(f"{source.name}: two columns are called {name!r}")
            written = list(map(_as_text, map(itemgetter(at), rows)))
            read = {cell: cells.read_optional(cell) for cell in set(written)}
            found[name] = list(map(read.__getitem__, written))
    for role in PERSON:
        found[role] = [cells.as_text(getattr(each, role)) for each in certificates]
    return Cases(source.name, certificates, found)


def _as_text(cell: object) -> str:
    """A list's items may hold spaces."""
    return "; ".join(map(cells.as_text, cell)) if isinstance(cell, list | tuple | np.ndarray) else cells.as_text(cell)
