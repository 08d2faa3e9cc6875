"""The records to code: one file's, or those of a folder's test part."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import clef, folders, names
from icdseq.corpora.formats.columns import MissingColumn
from icdseq.corpora.formats.containers import stated_format
from icdseq.corpora.formats.options import ReadOptions
from icdseq.corpora.formats.reading import DEFAULT_OPTIONS
from icdseq.corpora.formats.source import CLEF_LAYOUTS, Record, Source
from icdseq.corpora.formats.sources import IdentOnly, open_source
from icdseq.corpora.formats.streams import is_standard

_SAMPLE = 1 << 22


@contextmanager
def open_input(path: Path, options: ReadOptions) -> Iterator[Source]:
    """The source's `files` are all those that the output must not replace."""
    if is_standard(path) or not path.is_dir():
        with _open_file(names.beside(path, names.CALCULEES, names.BRUTES) or path, options) as source:
            yield source
        return
    files, notes, protected = _files_to_code(path, options)
    with _open_file(files[0], options) as first:
        records = first.records if len(files) == 1 else _chained(first, files[1:], options, notes)
        yield replace(first, records=records, files=protected, notes=notes, parts=len(files))
        notes += first.notes


def count_lines(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> int | None:
    """About how many lines coding the file will give, for a progress bar. None if there is no cheap way to tell."""
    path = Path(path)
    try:
        if path.is_dir():
            counts = [count_lines(file, options) for file in _candidates(path, options)[0]]
            return None if None in counts else sum(filter(None, counts))
        path = names.beside(path, names.CALCULEES, names.BRUTES) or path
        format = stated_format(path, options)
        if is_standard(path) or not path.is_file() or format in ("xlsx", "parquet", "ije", "fhir"):
            return None
        with path.open("rb") as file:
            sample = file.read(_SAMPLE)
        rows = sample.count(b"\n") + (bool(sample) and not sample.endswith((b"\n", b"\n\0")))
        return max(rows * path.stat().st_size // max(len(sample), 1) - (format not in (None, "txt", "jsonl")), 0)
    except OSError, IcdseqError:
        return None  # Reading the file will say what is wrong.


@contextmanager
def _open_file(path: Path, options: ReadOptions) -> Iterator[Source]:
    with open_source(path, options, "coding") as source:
        if source.layout == "submission":
            raise MissingColumn(f"{source.name}: holds codes but no text; give the CausesBrutes file")
        if source.layout == "aligned":
            source.records = clef.once_each(source, source.records)
        if reference := names.beside(path, names.BRUTES, names.CALCULEES):
            source.files.append(reference)
        yield source


def _candidates(folder: Path, options: ReadOptions) -> tuple[list[Path], folders.Listing]:
    """Aligned files where there are any, else raw ones, else every file."""
    listing = folders.list_folder(folder, options.lang, "test")
    for word in names.ALIGNED, names.BRUTES:
        if files := [file for file in listing.certificates if names.is_called(file, word)]:
            return files, listing
    return listing.certificates, listing


def _files_to_code(folder: Path, options: ReadOptions) -> tuple[list[Path], list[str], list[Path]]:
    candidates, listing = _candidates(folder, options)
    languages = sorted(set(filter(None, map(names.clef_language, listing.certificates))))
    if len(languages) > 1:
        raise IcdseqError(f"{folder}: holds several languages ({', '.join(languages)}); choose with --lang")
    files, notes = [], listing.notes
    for file in candidates:
        try:
            if len(candidates) > 1:
                with _open_file(file, options):
                    pass
            files.append(file)
        except IdentOnly:
            continue
        except MissingColumn as error:
            notes.append(f"left out {error}")
    if not files:
        raise IcdseqError("; ".join([f"{folder}: holds no lines to code", *notes[:1]]))
    notes.append(f"coded {', '.join(map(str, files))}")
    if names.is_called(files[0], names.ALIGNED) and any(names.is_called(f, names.BRUTES) for f in listing.certificates):
        notes.append("the raw files were not coded; give their folder for a raw submission")
    return files, notes, listing.certificates + listing.dictionaries


def _chained(first: Source, others: list[Path], options: ReadOptions, notes: list[str]) -> Iterator[Record]:
    """The records of several files of one layout. A CLEF certificate that is in two of them is coded once."""
    seen: set[str] = set()
    yield from _unseen(first, seen, notes)
    for path in others:
        with _open_file(path, options) as source:
            header, wanted = (each.table.header if each.table else [] for each in (source, first))
            # The task's reference is its input with more columns on the right.
            fits = header[: len(wanted)] == wanted if first.layout == "aligned" else header == wanted
            if source.layout != first.layout or not fits or _container(source) != _container(first):
                raise IcdseqError(f"{path}: its format or columns differ from {first.name}'s; code each on its own")
            for cells, lines in _unseen(source, seen, notes):
                yield (cells[: len(wanted)] if len(header) > len(wanted) else cells), lines
            notes += source.notes


def _container(source: Source) -> object:
    return source.table and (source.table.format, source.table.types)


def _unseen(source: Source, seen: set[str], notes: list[str]) -> Iterator[Record]:
    own, repeated, key = set(), set(), ""
    for record in source.records:
        if source.layout in CLEF_LAYOUTS:
            key = record[1][0].certificate if record[1] else key
            if key in seen:
                repeated.add(key)
                continue
            own.add(key)
        yield record
    seen |= own
    if repeated:
        notes.append(f"{source.name}: {len(repeated):,} certificate(s) were already coded from another file")
