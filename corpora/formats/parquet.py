"""Parquet tables, through the optional pyarrow."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import islice
from typing import Any, BinaryIO

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.cells import as_text
from icdseq.corpora.formats.columns import field_names
from icdseq.corpora.formats.options import check_unpacked
from icdseq.corpora.formats.source import Row, Table


def _require_pyarrow() -> None:
    if find_spec("pyarrow") is None:
        raise IcdseqError("Parquet files need pyarrow: pip install '.[tables]'")


@contextmanager
def _parsing(name: str) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except IcdseqError:
        raise
    except pa.ArrowException, OSError, ValueError, OverflowError:
        raise IcdseqError(f"{name}: not a Parquet file, or one that is damaged or cut short") from None


def read_parquet(file: BinaryIO, name: str) -> Table:
    _require_pyarrow()
    import pyarrow.parquet as pq

    with _parsing(name):
        parquet = pq.ParquetFile(file)
        # Not the sizes of the columns: asking for a damaged column's aborts the process.
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        check_unpacked(name, max((group.total_byte_size for group in groups), default=0), file.seek(0, io.SEEK_END))
        schema = parquet.schema_arrow
        return Table(name, "parquet", schema.names, _rows(parquet, name), types=dict(enumerate(schema.types)))


def _rows(parquet: Any, name: str) -> Iterator[Row]:
    row = 1
    with _parsing(name):
        # Small batches, because a long text that is stored once may be repeated in every row.
        for batch in parquet.iter_batches(batch_size=256, use_threads=False):
            yield from enumerate(map(list, zip(*(column.to_pylist() for column in batch.columns), strict=True)), row)
            row += batch.num_rows


def write_parquet(
    file: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[object]], types: Mapping[int, Any]
) -> None:
    """Columns that `types` leaves out are text, so that identifiers keep their leading zeros."""
    _require_pyarrow()
    import pyarrow as pa
    import pyarrow.parquet as pq

    def kind(index: int) -> Any:
        stated = types.get(index, pa.string())
        # A category's index may be too narrow for the values of several row groups together.
        return stated.value_type if isinstance(stated, pa.DictionaryType) else stated

    schema = pa.schema([(name, kind(index)) for index, name in enumerate(field_names(header))])
    rows = iter(rows)
    with pq.ParquetWriter(file, schema) as writer:
        while chunk := list(islice(rows, 20_000)):
            columns = [
                cells if index in types else [None if cell is None else as_text(cell) for cell in cells]
                for index, cells in enumerate(zip(*chunk, strict=True))
            ]
            arrays = [pa.array(cells, field.type) for cells, field in zip(columns, schema, strict=True)]
            writer.write_table(pa.Table.from_arrays(arrays, schema=schema))
