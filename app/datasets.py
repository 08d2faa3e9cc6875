"""Read what the user points at as one set of coded lines, and say what was done to it."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from icdseq.corpora import formats
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.source import first_readings
from icdseq.corpora.records import Certificate, Line, certificates, language, lines_of
from icdseq.preprocessing.repair import repair
from icdseq.seq2seq.underlying.inference import conditions_of, is_selectable

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Say = Callable[[str], None]


class Dataset(NamedTuple):
    lines: list[Line]
    dictionary: list[Line]
    files: list[Path]
    """Every file that was read, for `atomic_path`."""
    certificates: list[Certificate]
    """The same lines, with what else is known of each death."""


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def say_nothing(_: str) -> None:
    pass


def read_dataset(
    data: Paths, dictionary: Paths, languages: Sequence[str], options: formats.ReadOptions, say: Say
) -> Dataset:
    """One language is that of every path. As many as there are paths go with them in order."""
    found = Dataset([], [], [], [])
    seen: set[object] = set()
    for read, paths in (formats.read_corpus, as_paths(data)), (_read_dictionary, as_paths(dictionary)):
        used: set[Path] = set()
        for path, lang in _with_languages(paths, languages):
            corpus = read(path, replace(options, lang=lang))
            files = {file.resolve() for file in corpus.files}
            if files <= used:
                continue  # Both files of a raw pair were named.
            used |= files
            new = lines_of(first_readings(str(path), corpus.certificates, seen, corpus.notes))
            for line in [*(f"read {file}" for file in corpus.files), *corpus.notes]:
                say(line)
            coded, known = _coded(new, path, say), {each.key: each for each in corpus.certificates if each.key}
            found.certificates.extend(
                known.get(own[0].certificate, Certificate(sex=own[0].sex, age=own[0].age))._replace(lines=own)
                for own in certificates(coded)
            )
            found.lines.extend(_with_own_keys(coded, found.lines, path))
            found.dictionary.extend(map(_with_plain_language, corpus.dictionary))
            found.files.extend(corpus.files)
    if found.lines:
        empty = sum(not line.codes for line in found.lines)
        say(f"{len(found.lines):,} coded lines, of which {empty / len(found.lines):.1%} have no diagnosis")
    if found.dictionary:
        say(f"{len(found.dictionary):,} dictionary entries")
    return found


def has_text(corpus: formats.Corpus) -> bool:
    return any(line.text.strip() for line in corpus.lines)


def read_official_causes(
    data: Paths, languages: Sequence[str], options: formats.ReadOptions, say: Say
) -> formats.Corpus:
    """The certificates that have codes and an underlying cause."""
    found = formats.Corpus()
    used: set[Path] = set()
    for path, lang in _with_languages(as_paths(data), languages):
        try:
            corpus = formats.read_causes(path, replace(options, lang=lang))
        except IcdseqError as error:
            if not has_text(formats.read_corpus(path, replace(options, lang=lang))):
                raise
            say(f"the underlying causes were left out: {error}")  # The lines can still be learnt.
            continue
        files = {file.resolve() for file in corpus.files}
        usable = [each for each in corpus.certificates if is_selectable(conditions_of(each))]
        if usable and not files <= used:
            used |= files
            found.certificates += usable
            found.layout = corpus.layout
            for note in corpus.notes:
                say(note)
            left_out = len(corpus.certificates) - len(usable)
            say(
                f"{path}: {len(usable):,} certificates with an underlying cause"
                + f"; {left_out:,} more have no code or too many" * bool(left_out)
            )
    return found


def _read_dictionary(path: Path, options: formats.ReadOptions) -> formats.Corpus:
    """The user's column names describe a dictionary only where its own do not do."""
    with suppress(formats.MissingColumn):
        return formats.read_dictionary(path, options.for_neighbour())
    return formats.read_dictionary(path, options)


def _with_own_keys(lines: list[Line], earlier: list[Line], path: Path) -> list[Line]:
    """A certificate with the key of another that was read before gets its path before the key."""
    taken = {(line.lang, line.certificate) for line in earlier if line.certificate}
    return [
        line._replace(certificate=f"{path}:{line.certificate}") if (line.lang, line.certificate) in taken else line
        for line in lines
    ]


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
