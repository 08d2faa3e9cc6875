"""What the user can say about a file, and the limits on every file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from icdseq.corpora.errors import IcdseqError

TABLE_FORMATS = ("csv", "tsv", "xlsx", "parquet", "jsonl")
FORMATS = (*TABLE_FORMATS, "txt", "clef", "iris", "ije", "fhir")
_OTHER_SUFFIXES = {"tsv": "tab", "xlsx": "xlsm xls ods", "jsonl": "ndjson", "fhir": "json", "ije": "ije mor"}
SUFFIXES = {f".{name}": name for name in (*TABLE_FORMATS, "txt")} | {
    f".{suffix}": name for name, suffixes in _OTHER_SUFFIXES.items() for suffix in suffixes.split()
}

MAX_TEXT = 1_000_000
"""Characters in one line of a certificate."""
MAX_ROW = 16_000_000
"""Characters between two line ends of a file."""
MAX_CERTIFICATE = 100_000
"""Neighbouring lines with the same key."""
MAX_JSON = 64_000_000
"""Characters in one JSON value."""
MAX_NESTING = 100
MAX_UNPACKED = 1_000_000_000
"""Bytes in a workbook or in one row group of a Parquet file."""
MAX_PACKING = 200
"""Unpacked size over packed size, which counts once there are more than MAX_ROW bytes."""


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file, where its name and its header do not tell."""

    lang: str | None = None
    """The language of lines that do not state theirs. It also picks the code page of a file that is not Unicode."""
    format: str | None = None
    """The input's format."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The user's column name for a role. An empty name leaves the role without a column."""
    code_separator: str = " "
    """Written between the codes of an Iris CodeLine."""
    encoding: str | None = None
    """The encoding of a text file, where it is neither Unicode nor the language's code page."""
    diagnosis_scores: Callable[[list[str], str | None], list[float]] | None = None
    """How surely each of some texts in a language is a diagnosis. With it, a table that would lose any is refused."""

    def __post_init__(self) -> None:
        if not self.code_separator or any(mark.isalnum() or mark in '"\r\n.' for mark in self.code_separator):
            raise IcdseqError("the code separator must be a space, a comma or a like mark")

    def for_neighbour(self) -> ReadOptions:
        """The options for a file found beside the one that the user described."""
        return replace(self, format=None, columns={})


DEFAULT_OPTIONS = ReadOptions()


def unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def named_format(path: Path, asked: str | None) -> str | None:
    """The format that the user asked for, outright or by the file's name."""
    if asked and asked.strip().lower() not in FORMATS:
        raise IcdseqError(f"unknown format {asked!r}; the formats are {', '.join(FORMATS)}")
    return asked.strip().lower() if asked else SUFFIXES.get(unzipped(path).suffix.lower())


def check_unpacked(name: str, unpacked: int, packed: int) -> None:
    if unpacked > min(MAX_UNPACKED, max(MAX_ROW, MAX_PACKING * packed)):
        raise IcdseqError(
            f"{name}: unpacks to {unpacked // 10**6:,} MB, past the limit of {MAX_UNPACKED // 10**6:,} MB "
            f"and {MAX_PACKING} times the packed size; save it as CSV"
        )
