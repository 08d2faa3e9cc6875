"""The certificates to code, as a stream: one file's, or those of a folder's test part."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import folders
from icdseq.corpora.formats.options import DEFAULT_OPTIONS, ReadOptions, named_format
from icdseq.corpora.formats.reading import IdentOnly, open_file, open_whole
from icdseq.corpora.formats.source import CLEF_LAYOUTS, MissingColumn, Source, first_readings
from icdseq.corpora.records import Certificate

_SAMPLE = 1 << 22


@contextmanager
def open_input(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Source]:
    """Open a file or a folder for coding. The source's `files` are all those that the output must not replace.

    Lines come in the file's order. Code and select from `certificate.whole or certificate`, and hand the writer
    `coded.share_of(certificate)`.
    """
    notes: list[str] = []
    files, companions = _files_to_code(path, options, notes)
    if len(files) > 1:
        files = [file for file in files if _has_lines(file, options, notes)]
    if not files:
        raise IcdseqError("; ".join([f"{path}: holds no lines to code", *notes[:1]]))
    with open_whole(files[0], options, "coding") as source:
        source.notes[:0] = [*notes, f"coded {', '.join(map(str, files))}"] if path.is_dir() else []
        certificates = source.certificates if len(files) == 1 else _chained(source, files, options)
        yield replace(source, certificates=certificates, files=source.files + companions, file_count=len(files))


def count_lines(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> int | None:
    """About how many lines coding the file will give, for a progress bar. None if there is no cheap way to tell."""
    total = 0
    with suppress(OSError, IcdseqError):  # Reading the file will say what is wrong.
        for each in _files_to_code(path, options, [])[0]:
            format = named_format(each, options.format)
            if not each.is_file() or each.suffix == ".gz" or format in ("xlsx", "parquet", "ije", "fhir"):
                return None
            with each.open("rb") as file:
                sample = file.read(_SAMPLE)
            rows = sample.count(b"\n") + (bool(sample) and not sample.endswith((b"\n", b"\n\0")))
            total += max(rows * each.stat().st_size // max(len(sample), 1) - (format not in (None, "txt", "jsonl")), 0)
        return total
    return None


@contextmanager
def skipping_other_tables(notes: list[str]) -> Iterator[None]:
    """In a folder, pass over a table that has no lines, and say so unless it is an Ident table."""
    try:
        yield
    except MissingColumn as error:
        notes += [] if isinstance(error, IdentOnly) else [f"left out {error}"]


def _has_lines(file: Path, options: ReadOptions, notes: list[str]) -> bool:
    with skipping_other_tables(notes), open_file(file, options, "coding"):
        return True
    return False


def _files_to_code(path: Path, options: ReadOptions, notes: list[str]) -> tuple[list[Path], list[Path]]:
    """Aligned files where there are any, else raw ones, else every file. Then the files that belong with them."""
    if not path.is_dir():
        texts = folders.companion(path, folders.CALCULEES, folders.BRUTES) or path
        return [texts], [folders.companion(texts, folders.BRUTES, folders.CALCULEES) or path]
    listed = folders.part_files(path, options.lang, "test", notes)
    files = [file for file in listed if not folders.is_dictionary(file)]
    if len(languages := set(filter(None, map(folders.named_language, files)))) > 1:
        raise IcdseqError(f"{path}: holds several languages ({', '.join(sorted(languages))}); choose with --lang")
    aligned, raw = ([f for f in files if folders.name_has(f, word)] for word in (folders.ALIGNED, folders.BRUTES))
    if aligned and raw:
        notes.append("the raw files were not coded; give their folder for a raw submission")
    return aligned or raw or files, listed


def _chained(first: Source, files: list[Path], options: ReadOptions) -> Iterator[Certificate]:
    """The certificates of several files of one layout. A CLEF certificate that is in two of them is coded once."""
    seen: set[object] = set()
    width = len(first.header)
    for path in files:
        with open_whole(path, options, "coding") as source:
            # The task's reference is its input with more columns on the right.
            header = source.header[:width] if first.layout == "aligned" else source.header
            if header != first.header or _kind(source) != _kind(first):
                raise IcdseqError(f"{path}: its format or columns differ from {first.name}'s; code each on its own")
            found: Iterable[Certificate] = source.certificates
            if source.layout in CLEF_LAYOUTS:
                found = first_readings(source.name, found, seen, source.notes, by_key=True)
            if len(source.header) > width:
                found = (c._replace(original=[[row[:width] for row in rows] for rows in c.original]) for c in found)
            yield from found
            first.notes += [note for note in source.notes if note not in first.notes]


def _kind(source: Source) -> object:
    return source.layout, source.table and (source.table.format, source.table.types)
