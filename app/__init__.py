"""Code death-certificate text to ICD-10."""

from icdseq.coder import Coder
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import (
    Alternative,
    Certificate,
    Change,
    CodedCertificate,
    CodedLine,
    Line,
    Manner,
    Pregnancy,
    Selection,
    certificate_confidence,
)
from icdseq.scoring import score, score_causes
from icdseq.selector import Selector
from icdseq.tabulation import tabulate
from icdseq.trainer import train

__all__ = [
    "Alternative",
    "Certificate",
    "Change",
    "CodedCertificate",
    "CodedLine",
    "Coder",
    "IcdseqError",
    "Line",
    "Manner",
    "Pregnancy",
    "Selection",
    "Selector",
    "certificate_confidence",
    "score",
    "score_causes",
    "tabulate",
    "train",
]
