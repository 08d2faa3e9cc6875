"""Code death-certificate text to ICD-10."""

from icdseq.coder import Coder
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import Alternative, CodedLine, Line, certificate_confidence
from icdseq.scoring import score
from icdseq.trainer import train

__all__ = ["Alternative", "CodedLine", "Coder", "IcdseqError", "Line", "certificate_confidence", "score", "train"]
