"""Read what the user points at as one set of coded lines, and say what was done to it."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from icdseq.corpora import formats
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.columns import MissingColumn
from icdseq.corpora.records import Line, certificates, language
from icdseq.preprocessing.repair import repair

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Say = Callable[[str], None]


class Dataset(NamedTuple):
    lines: list[Line]
    dictionary: list[Line]


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def say_nothing(_: str) -> None:
    pass


def read_dataset(
    data: Paths, dictionary: Paths, languages: Sequence[str], options: formats.ReadOptions, say: Say
) -> Dataset:
    """One language is that of every path. As many as there are paths go with them in order."""
    found = Dataset([], [])
    for read, paths in (formats.read_corpus, as_paths(data)), (formats.read_dictionary, as_paths(dictionary)):
        seen: set[Path] = set()
        for path, lang in _with_languages(paths, languages):
            corpus = _read(read, path, replace(options, lang=lang))
            files = {file.resolve() for file in corpus.files}
            if files and files <= seen:
                continue  # Both files of a raw pair were named.
            seen |= files
            for line in [*(f"read {file}" for file in corpus.files), *corpus.notes]:
                say(line)
            found.lines.extend(_new(_coded(corpus.lines, path, say), found.lines, path, say))
            found.dictionary.extend(map(_with_plain_language, corpus.dictionary))
    if found.lines:
        empty = sum(not line.codes for line in found.lines)
        say(f"{len(found.lines):,} coded lines, of which {empty / len(found.lines):.1%} have no diagnosis")
    if found.dictionary:
        say(f"{len(found.dictionary):,} dictionary entries")
    return found


def _read(
    read: Callable[[Path, formats.ReadOptions], formats.Corpus], path: Path, options: formats.ReadOptions
) -> formats.Corpus:
    """The user's column names describe a dictionary only where its own do not do."""
    if read is formats.read_dictionary:
        with suppress(MissingColumn):
            return read(path, options.for_neighbour())
    return read(path, options)


def _new(lines: list[Line], earlier: list[Line], path: Path, say: Say) -> list[Line]:
    """The certificates that no earlier path had. Another certificate with the same key gets the path before it."""
    texts = {(group[0].lang, group[0].certificate): [line.text for line in group] for group in certificates(earlier)}
    kept, repeats = [], 0
    for group in certificates(lines):
        known = texts.get((group[0].lang, group[0].certificate)) if group[0].certificate else None
        if known == [line.text for line in group]:
            repeats += 1
        else:
            kept += [line._replace(certificate=f"{path}:{line.certificate}") for line in group] if known else group
    if repeats:
        say(f"{path}: {repeats:,} certificates were already read from another path")
    return kept


def _with_languages(paths: list[Path], languages: Sequence[str]) -> list[tuple[Path, str | None]]:
    if len(languages) == len(paths):
        return list(zip(paths, languages, strict=True))
    if len(paths) == 1 and paths[0].is_dir() and languages:
        return [(paths[0], lang) for lang in languages]
    if len(languages) > 1 and len(paths) > 1:
        raise IcdseqError(f"{len(languages)} languages do not pair with {len(paths)} paths; give a --lang for each")
    return [(path, languages[0] if len(languages) == 1 else None) for path in paths]


def _coded(lines: list[Line], path: Path, say: Say) -> list[Line]:
    coded = [_with_plain_language(line) for line in lines if line.codes is not None]
    if lines and not coded:
        raise IcdseqError(f"{path}: no line has codes; they go in a `codes` column, or in a CausesCalculees file")
    if len(coded) < len(lines):
        say(f"{path}: {len(lines) - len(coded):,} lines are not coded yet and were left out")
    repaired = repair(coded)
    if lines:
        say(f"{path}: {repaired.moved:,} line numbers repaired; {repaired.textless:,} with codes and no text left out")
    return repaired.lines


def _with_plain_language(line: Line) -> Line:
    return line if line.lang == language(line.lang) else line._replace(lang=language(line.lang))
