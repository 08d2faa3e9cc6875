"""Code death-certificate text to ICD-10."""

from icdseq.coder import Coder
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import Alternative, CodedLine, Line
from icdseq.scoring import score
from icdseq.trainer import train

__all__ = ["Alternative", "CodedLine", "Coder", "IcdseqError", "Line", "score", "train"]
