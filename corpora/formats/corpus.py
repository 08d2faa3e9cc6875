"""A file or a folder, read whole, to train on or to score against."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import dictionaries, folders
from icdseq.corpora.formats.exchange import fairseq
from icdseq.corpora.formats.inputs import skipping_other_tables
from icdseq.corpora.formats.options import DEFAULT_OPTIONS, ReadOptions
from icdseq.corpora.formats.reading import all_certificates, open_file
from icdseq.corpora.formats.selection import for_selection
from icdseq.corpora.formats.source import CLEF_LAYOUTS, Layout, Purpose, Source, count_note, first_readings, merged
from icdseq.corpora.records import Certificate, Line, lines_of


@dataclass
class Corpus:
    certificates: list[Certificate] = field(default_factory=list)
    dictionary: list[Line] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    """Every file that was used."""
    notes: list[str] = field(default_factory=list)
    """What the user should know: each row or file left out, and why."""
    unit: Literal["line", "certificate"] = "line"
    """What to score by, unless the user says otherwise."""
    layout: Layout = "table"
    """That of the last file."""

    @cached_property
    def lines(self) -> list[Line]:
        return lines_of(self.certificates)


def read_lines(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> list[Line]:
    """The lines of a file in any format, with the codes that it gives them."""
    return lines_of(read_whole(Path(path), options, "reference")[1])


def read_run(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> list[Line]:
    """Like read_lines, with the codes of the `predicted` column where there is one. Text is optional."""
    if fairseq.is_generated(path):
        return [Line("", codes, row=row) for row, codes in enumerate(fairseq.read_hypotheses(path), 1)]
    return lines_of(read_whole(path, options, "run")[1])


def read_whole(path: Path, options: ReadOptions, purpose: Purpose) -> tuple[Source, list[Certificate]]:
    with open_file(path, options, purpose) as source:
        return source, all_certificates(source)


def read_dictionary(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Corpus:
    """The entries of a dictionary, or of a folder of them, in `Corpus.dictionary`."""
    files, corpus = folders.data_files(path, options.lang) if path.is_dir() else [path], Corpus()
    is_clef_tree = any(f.parent.name.lower() == "dictionaries" or folders.name_has(f, folders.BRUTES) for f in files)
    if path.is_dir() and is_clef_tree:
        files = list(filter(folders.is_dictionary, files))
    _add_dictionaries(corpus, files, options)
    if not corpus.files:
        raise IcdseqError(f"{path}: holds no dictionary entry, that is, a text with its code")
    return corpus


def read_corpus(path: Path, options: ReadOptions = DEFAULT_OPTIONS, part: str = "training") -> Corpus:
    """The lines and dictionaries of a file or folder. Of the task's tree, only one part: `training` or `test`."""
    if pair := fairseq.parallel_pair(path):
        return Corpus([Certificate([line]) for line in fairseq.read_parallel(*pair, options.lang)], files=list(pair))
    if not path.is_dir() and dictionaries.is_only_a_dictionary(path, options):
        return read_dictionary(path, options)
    corpus = Corpus()
    files = folders.part_files(path, options.lang, part, corpus.notes) if path.is_dir() else []
    lists = [file for file in files if folders.is_dictionary(file) or dictionaries.is_only_a_dictionary(file, options)]
    _add_certificates(corpus, path, [file for file in files if file not in lists], options, "reference")
    _add_dictionaries(corpus, lists, options.for_neighbour())
    if files and not corpus.certificates and not corpus.dictionary:
        raise IcdseqError("; ".join([f"{path}: holds no lines", *corpus.notes[:1]]))
    return corpus


def read_causes(path: Path, options: ReadOptions = DEFAULT_OPTIONS, part: str = "training") -> Corpus:
    """The certificates that have an official `underlying` cause, with their codes. There may be none."""
    corpus = Corpus(unit="certificate")
    files = folders.part_files(path, options.lang, part, corpus.notes) if path.is_dir() else []
    if not path.is_file() and not files:  # A pipe can be read only once, and that is for its lines.
        return corpus
    if fairseq.parallel_pair(path) or (not files and dictionaries.is_only_a_dictionary(path, options)):
        return corpus
    with skipping_other_tables(corpus.notes):
        _add_certificates(corpus, path, [file for file in files if not folders.is_dictionary(file)], options, "causes")
    kept = [certificate for certificate in corpus.certificates if certificate.underlying]
    without = len(corpus.certificates) - len(kept)
    corpus.notes += count_note(str(path), without, "certificate(s) have no underlying cause")
    return replace(corpus, certificates=kept)


def _add_certificates(corpus: Corpus, path: Path, files: list[Path], options: ReadOptions, purpose: Purpose) -> None:
    """Read a file, or a folder's `files`. Take each certificate once, from the file that says most about it."""
    read = [] if path.is_dir() else [read_whole(path, options, purpose)]
    for file in sorted(files, key=lambda file: not folders.name_has(file, folders.BRUTES)):
        if not any(file in source.files for source, _ in read):
            with skipping_other_tables(corpus.notes):
                read.append(read_whole(file, options, purpose))

    def priority(item: tuple[Source, list[Certificate]]) -> tuple[bool, ...]:
        lines = lines_of(item[1])
        return any(line.text for line in lines), any(line.codes for line in lines), item[0].layout == "aligned"

    seen: set[object] = set()
    for source, found in sorted(read, key=priority, reverse=True) if len(read) > 1 else read:
        is_clef = source.layout in CLEF_LAYOUTS
        kept = found if is_clef else list(_sorted_by_line(found))
        if purpose == "causes":
            kept = [for_selection(source, each) if each.underlying else each for each in kept if each.key]
        if len(read) > 1:
            kept = list(first_readings(source.name, kept, seen, corpus.notes, by_key=is_clef))
        corpus.notes += source.notes
        corpus.layout = source.layout
        corpus.certificates += kept
        corpus.files += source.files if kept or not found else []
        if source.layout in ("raw", "submission") and kept:
            corpus.unit = "certificate"


def _sorted_by_line(found: list[Certificate]) -> Iterator[Certificate]:
    """Merge and sort each certificate's lines. If any lacks a key or number, keep the order: runs match by position."""
    if not all(line.certificate and line.number is not None for line in lines_of(found)):
        return iter(found)
    return (each._replace(lines=sorted(each.lines, key=lambda line: line.number or 0)) for each in merged(found))


def _add_dictionaries(corpus: Corpus, files: list[Path], options: ReadOptions) -> None:
    """The task's tree holds the same dictionary under raw and aligned, so a file's entries count once."""
    for file in files:
        if (entries := dictionaries.read_entries(file, options, corpus.notes)) is not None:
            seen = {(entry.text, entry.codes, entry.lang) for entry in corpus.dictionary}
            corpus.dictionary += [entry for entry in entries if (entry.text, entry.codes, entry.lang) not in seen]
            corpus.files.append(file)
