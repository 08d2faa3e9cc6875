"""Parquet tables, through the optional pyarrow."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from itertools import batched
from typing import Any, BinaryIO

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.options import check_unpacked
from icdseq.corpora.formats.source import Row, Table, library_errors
from icdseq.corpora.formats.tables.cells import as_text


def _pyarrow() -> Any:
    if find_spec("pyarrow") is None:
        raise IcdseqError("Parquet files need pyarrow: pip install '.[tables]'")
    import pyarrow.parquet

    return pyarrow


def read_parquet(file: BinaryIO, name: str) -> Table:
    with library_errors(name, "a Parquet file"):
        parquet = _pyarrow().parquet.ParquetFile(file)
        # Not the sizes of the columns: asking for a damaged column's aborts the process.
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        check_unpacked(name, max((group.total_byte_size for group in groups), default=0), file.seek(0, io.SEEK_END))
        schema = parquet.schema_arrow
        return Table(name, "parquet", schema.names, _rows(parquet, name), types=dict(enumerate(schema.types)))


def _rows(parquet: Any, name: str) -> Iterator[Row]:
    with library_errors(name, "a Parquet file"):
        # Small batches, because a long text that is stored once may be repeated in every row.
        batches = parquet.iter_batches(batch_size=256, use_threads=False)
        rows = (row for batch in batches for row in zip(*(each.to_pylist() for each in batch.columns), strict=True))
        yield from enumerate(map(list, rows), 1)


def write_parquet(
    file: BinaryIO, names: Sequence[str], rows: Iterable[Sequence[Any]], types: Mapping[int, Any]
) -> None:
    """Columns that `types` leaves out are text, so that identifiers keep their leading zeros."""
    pa = _pyarrow()
    # A category's index may be too narrow for the values of several row groups together.
    kinds = {at: kind.value_type if isinstance(kind, pa.DictionaryType) else kind for at, kind in types.items()}
    schema = pa.schema([(name, kinds.get(at, pa.string())) for at, name in enumerate(names)])
    with pa.parquet.ParquetWriter(file, schema) as writer:
        for chunk in batched(rows, 20_000, strict=False):
            columns = [
                cells if at in types else [None if cell is None else as_text(cell) for cell in cells]
                for at, cells in enumerate(zip(*chunk, strict=True))
            ]
            arrays = list(map(pa.array, columns, schema.types, strict=True))
            writer.write_table(pa.Table.from_arrays(arrays, schema=schema))
