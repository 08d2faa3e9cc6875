"""A file or a folder as one set of lines to train on or to score against."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import dictionaries, folders, names, parallel
from icdseq.corpora.formats.columns import MissingColumn
from icdseq.corpora.formats.options import ReadOptions
from icdseq.corpora.formats.reading import DEFAULT_OPTIONS, open_lines
from icdseq.corpora.formats.source import CLEF_LAYOUTS, Source
from icdseq.corpora.formats.sources import IdentOnly
from icdseq.corpora.records import Line, certificates


@dataclass
class Corpus:
    lines: list[Line] = field(default_factory=list)
    dictionary: list[Line] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    """Every file that was used."""
    notes: list[str] = field(default_factory=list)
    """What the user should know: each row or file left out, and why."""
    unit: Literal["line", "certificate"] = "line"
    """What to score by, unless the user says otherwise."""


def read_dictionary(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Corpus:
    """The entries of a dictionary, or of a folder of them, in `Corpus.dictionary`."""
    path = Path(path)
    files = [path]
    if path.is_dir():
        files = folders.of_language(path, folders.data_files(path), options.lang)
        if any(file.parent.name.lower() == "dictionaries" or names.is_called(file, names.BRUTES) for file in files):
            files = [file for file in files if names.is_dictionary(file)]
    corpus = Corpus()
    _add_dictionaries(corpus, files, options)
    if not corpus.dictionary:
        raise IcdseqError(f"{path}: holds no dictionary entry, that is, a text with its code")
    return corpus


def read_corpus(path: Path, options: ReadOptions = DEFAULT_OPTIONS, part: str = "training") -> Corpus:
    """The lines and dictionaries of a file or folder. Of the task's tree, only one part: `training` or `test`."""
    path, corpus = Path(path), Corpus()
    if pair := parallel.parallel_pair(path):
        return Corpus(list(parallel.read_parallel(*pair, options.lang)), files=list(pair))
    if not path.is_dir():
        if dictionaries.is_only_a_dictionary(path, options):
            return read_dictionary(path, options)
        _add_certificates(corpus, [_read_file(path, options)])
        return corpus
    listing = folders.list_folder(path, options.lang, part)
    corpus.notes += listing.notes
    read: list[tuple[Source, list[Line]]] = []
    for file in sorted(listing.certificates, key=lambda file: not names.is_called(file, names.BRUTES)):
        if any(file in source.files for source, _ in read):
            continue
        try:
            if dictionaries.is_only_a_dictionary(file, options):
                listing.dictionaries.append(file)
            else:
                read.append(_read_file(file, options))
        except IdentOnly:
            continue
        except MissingColumn as error:
            corpus.notes.append(f"left out {error}")
    _add_certificates(corpus, read)
    _add_dictionaries(corpus, listing.dictionaries, options.for_neighbour())
    if not corpus.lines and not corpus.dictionary:
        raise IcdseqError("; ".join([f"{path}: holds no lines", *corpus.notes[:1]]))
    return corpus


def _read_file(path: Path, options: ReadOptions) -> tuple[Source, list[Line]]:
    with open_lines(path, options, "reference") as (source, stream):
        lines = list(stream)
    if source.layout not in CLEF_LAYOUTS and all(line.certificate and line.number is not None for line in lines):
        places: dict[str, int] = {}
        lines.sort(key=lambda line: (places.setdefault(line.certificate, len(places)), line.number))
    return source, lines


def _add_certificates(corpus: Corpus, read: list[tuple[Source, list[Line]]]) -> None:
    """Take each certificate once, from the file that says most about it."""

    def worth(item: tuple[Source, list[Line]]) -> tuple[bool, ...]:
        source, lines = item
        return any(line.text for line in lines), any(line.codes for line in lines), source.layout == "aligned"

    seen: set[object] = set()
    for source, lines in sorted(read, key=worth, reverse=True):
        kept, repeated = (lines, 0) if len(read) == 1 else _unseen(source, lines, seen)
        if repeated:
            corpus.notes.append(f"{source.name}: {repeated:,} certificate(s) were already read from another file")
        corpus.notes += source.notes
        corpus.lines += kept
        if kept or not repeated:
            corpus.files += source.files
        if source.layout in ("raw", "submission") and kept:
            corpus.unit = "certificate"


def _unseen(source: Source, lines: list[Line], seen: set[object]) -> tuple[list[Line], int]:
    """Two tables may well number their certificates alike, so outside CLEF the text must match too."""
    kept, keys, repeated = [], set(), 0
    for group in certificates(lines):
        texts = () if source.layout in CLEF_LAYOUTS else tuple(line.text for line in group)
        key = (group[0].lang, group[0].certificate, texts)
        if key in seen:
            repeated += 1
            continue
        kept += group
        if group[0].certificate:
            keys.add(key)
    seen |= keys
    return kept, repeated


def _add_dictionaries(corpus: Corpus, files: list[Path], options: ReadOptions) -> None:
    """The task's tree holds the same dictionary under raw and aligned, so a file's entries count once."""
    seen: set[Line] = set()
    for file in files:
        entries = dictionaries.read_entries(file, options, corpus.notes)
        if len(files) > 1:
            keys = [Line(entry.text, entry.codes, lang=entry.lang) for entry in entries]
            entries = [entry for entry, key in zip(entries, keys, strict=True) if key not in seen]
            seen.update(keys)
        corpus.dictionary += entries
        corpus.files.append(file)
