"""Read whole columns of a table or a DataFrame, with each distinct cell held once, as counting millions needs."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count, repeat
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats.options import ReadOptions
from icdseq.corpora.formats.reading import all_certificates, frame_table, open_file, read_content
from icdseq.corpora.formats.source import CLEF_LAYOUTS, SAMPLE_ROWS, Source, Table
from icdseq.corpora.formats.streams import open_stream
from icdseq.corpora.formats.tables import cells, columns
from icdseq.corpora.formats.tables.blocks import blocks

if TYPE_CHECKING:
    import pandas

_RECORD_HEADER = ["certificate", "year", "sex", "age", "manner", "underlying", "codes"]
_PERSON_ROLES = ("sex", "age", "age_unit", "birth_date", "death_date")
_FRAME_ROWS = 50_000


class Column(NamedTuple):
    values: list[Any]
    places: NDArray[np.intc]
    """For each row, where its value is among `values`."""


@dataclass
class Columnar:
    """An open table. `load` reads it once, and the other methods give what was loaded."""

    table: Table
    files: list[Path] = field(default_factory=list)
    frame: pandas.DataFrame | None = None
    numbers: Sequence[int] = ()
    """Each row's place in its file, for messages."""
    keys: NDArray[np.int64] | None = None
    """A hash of each row's cell in the key column; 0 where it has none."""
    _loaded: dict[int, Column] = field(default_factory=dict)

    def load(self, wanted: Collection[int], key: int | None = None) -> None:
        """Keys are all different, so only their hashes are kept."""
        if self.frame is not None:
            self.numbers = range(1, len(self.frame) + 1)
            self._loaded = {at: _frame_column(self.frame.iloc[:, at]) for at in wanted}
            hashes = array("q", () if key is None else _hashes(_frame_cells(self.frame.iloc[:, key])))
        else:
            hashes = self._load_rows(wanted, key)
        if key is not None:
            self.keys = np.frombuffer(hashes, np.int64)
            self.keys[np.isin(self.keys, list(_hashes(["", *cells.MISSING])))] = 0

    def _load_rows(self, wanted: Collection[int], key: int | None) -> array[int]:
        known: dict[int, dict[str, int]] = {at: defaultdict(count().__next__) for at in wanted}
        places, self.numbers, hashes = {at: array("i") for at in wanted}, array("i"), array("q")
        for block in blocks(self.table, {}):
            self.numbers.extend(block.numbers)
            for at in known:
                places[at].fromlist(list(map(known[at].__getitem__, block.column(at))))
            if key is not None:
                hashes.fromlist(list(_hashes(block.column(key))))
        self._loaded = {at: Column(list(known[at]), np.frombuffer(places[at], np.intc)) for at in known}
        return hashes

    def column(self, at: int, read: Callable[[str], Any] = cells.read_optional) -> Column:
        """`read` sees each distinct cell once. Its error is given the first row that has the cell."""
        written, places = self._loaded[at]
        values: list[Any] = []
        try:
            values.extend(map(read, written))
        except IcdseqError as error:
            raise self.error(int(np.argmax(places == len(values))), error) from None
        return Column(values, places)

    def people(self, roles: dict[str, int]) -> Column:
        """Each row's sex and age. The columns that `person_columns` gives must be loaded."""
        import pandas

        used = person_columns(roles)
        places = np.zeros(len(self.numbers), np.intp)
        for at in used.values():
            places = pandas.factorize(places * len(self._loaded[at].values) + self._loaded[at].places)[0]
        samples = np.zeros(places.max(initial=-1) + 1, np.intp)
        samples[places] = np.arange(len(places))

        def rows() -> Iterator[tuple[int, list[Any]]]:
            for row in samples.tolist():
                found = [""] * len(self.table.header)
                for at in used.values():
                    found[at] = self._loaded[at].values[self._loaded[at].places[row]]
                yield self.numbers[row], found

        facts = (
            each for block in blocks(replace(self.table, rows=rows(), notes=[]), used) for each in block.facts("causes")
        )
        return Column(list(map(itemgetter(0, 1), facts)), places.astype(np.intc))

    def error(self, row: int, cause: object) -> IcdseqError:
        """`row` counts the loaded rows from 0."""
        return row_error(self.table.name, self.numbers[row], cause)


def person_columns(roles: dict[str, int]) -> dict[str, int]:
    return {role: at for role, at in roles.items() if role.partition("+")[0] in _PERSON_ROLES}


@contextmanager
def open_columnar(
    source: Path | pandas.DataFrame, options: ReadOptions, expected: Mapping[str, str] | None = None
) -> Iterator[Columnar]:
    """Any table. IJE, FHIR, Iris and CLEF files become one with a row a certificate.

    `expected` gives the likely names of some roles' columns, which help to find the header below a title.
    """
    if not isinstance(source, Path):
        yield Columnar(frame_table(source.head(SAMPLE_ROWS)), frame=source)
        return
    with open_stream(source) as stream:
        found = read_content(stream, replace(options, columns={**(expected or {}), **options.columns}))
        if isinstance(found, Table):
            has_causes = columns.last_predicted(found.header, "predicted_underlying") is not None
            if has_causes or not columns.exchange_layout(found.header):
                stream.will_not_restart()
                yield Columnar(found, [source])
                return
        elif found.layout == "lines":
            raise IcdseqError(f"{stream.name}: not a table with a header row")
        with open_file(source, options, "causes", stream.restarted()) as records:
            table = Table(records.name, records.layout, _RECORD_HEADER, _record_rows(records), records.notes)
            yield Columnar(table, records.files)


def _record_rows(source: Source) -> Iterator[tuple[int, list[Any]]]:
    has_years = source.layout in ("ije", "fhir") or "year" in source.columns  # Their keys then start with it.
    certificates = all_certificates(source) if source.layout in CLEF_LAYOUTS else source.certificates
    for place, each in enumerate(certificates, 1):
        if each.key:  # A void record has none.
            year = re.match(r"(19|20)\d\d(?!\d)", each.key) if has_years else None
            codes = " ".join(code for line in each.lines for code in line.codes or ())
            row = each.lines[0].row if each.lines else place
            yield row, [each.key, year and year[0], each.sex, each.age, each.manner, each.underlying, codes]


def _hashes(keys: Iterator[str] | list[str]) -> Iterator[int]:
    return map(hash, map(str.removesuffix, map(str.strip, keys), repeat(".0")))


def _frame_cells(series: pandas.Series) -> Iterator[str]:
    for start in range(0, len(series), _FRAME_ROWS):
        part = series.iloc[start : start + _FRAME_ROWS]
        if part.dtype == "str" or (part.dtype.kind == "i" and not part.hasnans):
            yield from part.astype(str).fillna("").tolist()
        else:
            yield from map(cells.as_text, part.astype(object).where(part.notna(), None).tolist())


def _frame_column(series: pandas.Series) -> Column:
    import pandas

    try:
        places, values = pandas.factorize(series, use_na_sentinel=False)
    except TypeError:  # Lists of codes have no hash.
        places, values = pandas.factorize(pandas.Series(list(_frame_cells(series))))
    return Column(list(_frame_cells(pandas.Series(values))), places.astype(np.intc))
