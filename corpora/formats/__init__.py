"""Read and write every file format over the same records. docs/formats.md is the reference."""

from icdseq.corpora.formats.coding import Written, batches_to_code, code_file
from icdseq.corpora.formats.corpus import Corpus, read_corpus, read_dictionary
from icdseq.corpora.formats.frames import code_frame
from icdseq.corpora.formats.inputs import count_lines
from icdseq.corpora.formats.options import FORMATS, TABLE_FORMATS, ReadOptions
from icdseq.corpora.formats.reading import read_lines, read_run
from icdseq.corpora.formats.writing import write_table

__all__ = [
    "FORMATS",
    "TABLE_FORMATS",
    "Corpus",
    "ReadOptions",
    "Written",
    "batches_to_code",
    "code_file",
    "code_frame",
    "count_lines",
    "read_corpus",
    "read_dictionary",
    "read_lines",
    "read_run",
    "write_table",
]
