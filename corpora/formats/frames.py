"""Code a pandas DataFrame."""

from typing import TYPE_CHECKING

from icdseq.corpora.formats import clef
from icdseq.corpora.formats.coding import Code, coded_records
from icdseq.corpora.formats.options import ReadOptions
from icdseq.corpora.formats.predictions import added_header, result_rows
from icdseq.corpora.formats.reading import DEFAULT_OPTIONS
from icdseq.corpora.formats.rows import table_source
from icdseq.corpora.formats.source import Table

if TYPE_CHECKING:
    import pandas


def code_frame(frame: pandas.DataFrame, code: Code, options: ReadOptions = DEFAULT_OPTIONS) -> pandas.DataFrame:
    """A copy of the frame, with its index and types, and the columns that a coded table gets."""
    values = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    table = Table("DataFrame", "frame", [str(name) for name in frame.columns], enumerate(values, 1))
    source = table_source(table, options, "coding")
    if source.layout == "aligned":
        source.records = clef.once_each(source, source.records)
    rows = [added for _, added in result_rows(source, coded_records(source, code), detailed=False)]
    result = frame.copy()
    for index, name in enumerate(added_header(source, detailed=False)):
        result[name] = [added[index] for added in rows]  # type: ignore[assignment,unused-ignore]
    return result
