"""Read any file as certificates, and write them back with their results. docs/formats.md is the reference.

A file goes from bytes (`streams`) to text (`decoding`), to a Table of cells (`tables`), to a Source of certificates.
`reading` joins those steps: for coding in `inputs`, for selecting in `selection`, and for training and scoring in
`corpus`. `writing` is the way back, and `exchange` has the formats that other systems define.
"""

from icdseq.corpora.formats.cases import open_cases
from icdseq.corpora.formats.corpus import Corpus, read_causes, read_corpus, read_dictionary, read_lines, read_run
from icdseq.corpora.formats.inputs import count_lines, open_input
from icdseq.corpora.formats.options import FORMATS, TABLE_FORMATS, ReadOptions
from icdseq.corpora.formats.reading import open_fields, open_frame, open_texts
from icdseq.corpora.formats.selection import open_coded, open_coded_frame, read_selected
from icdseq.corpora.formats.source import MissingColumn, Source
from icdseq.corpora.formats.tables.columnar import Columnar, open_columnar
from icdseq.corpora.formats.tables.results import coded_frame
from icdseq.corpora.formats.writing import Written, write_coded, write_table

__all__ = [
    "FORMATS",
    "TABLE_FORMATS",
    "Columnar",
    "Corpus",
    "MissingColumn",
    "ReadOptions",
    "Source",
    "Written",
    "coded_frame",
    "count_lines",
    "open_cases",
    "open_coded",
    "open_coded_frame",
    "open_columnar",
    "open_fields",
    "open_frame",
    "open_input",
    "open_texts",
    "read_causes",
    "read_corpus",
    "read_dictionary",
    "read_lines",
    "read_run",
    "read_selected",
    "write_coded",
    "write_table",
]
