"""What names say about files: their kind, language and companions, and their part of the shared task's tree."""

import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from icdseq.corpora.atomic import REVIEW_SUFFIX
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.decoding import code_page
from icdseq.corpora.formats.options import SUFFIXES, ReadOptions, unzipped
from icdseq.corpora.records import language
from icdseq.corpora.text import plain

BRUTES, CALCULEES, ALIGNED, IDENT, MEDCOD = "causesbrutes", "causescalculees", "alignedcauses", "ident", "medcod"
_TRAINING, _TEST = ("training", "train"), ("test", "dev")
_LANGUAGE_NAMES = {"english": "en", "french": "fr", "hungarian": "hu", "italian": "it"}


def _stem(path: Path) -> str:
    return unzipped(path).stem.lower()


def name_has(path: Path, *words: str) -> bool:
    return any(word in plain(_stem(path)) for word in words)


def is_clef_dictionary(path: Path) -> bool:
    named = re.match(r"dictionnaire|americandictionary|dictionary_[a-z]{2}(?![a-z])", _stem(path))
    return unzipped(path).suffix.lower() == ".csv" and (bool(named) or path.parent.name.lower() == "dictionaries")


def is_dictionary(path: Path) -> bool:
    words = ("dictionar", "dictionnaire", "dizionario", "szotar", "diccionario")
    return path.parent.name.lower() == "dictionaries" or path.suffix.lower() == ".dbf" or name_has(path, *words)


def _folder_language(name: str) -> str | None:
    return name.lower() if len(name) == 2 and code_page(name) else _LANGUAGE_NAMES.get(name.lower())


def named_language(path: Path) -> str | None:
    """The language in a CLEF file's name, or in the folder above `training` or `test`."""
    stem = _stem(path)
    if found := re.match(r"(?:causes[^_]+|alignedcauses|ident|dictionary)_([a-z]{2})(?![a-z])", stem):
        return found[1]
    for above, below in pairwise(path.absolute().parts[-5:-1]):
        if below.lower() in _TRAINING + _TEST and (lang := _folder_language(above)):
            return lang
    return "fr" if stem.startswith((ALIGNED, "dictionnaire")) else "en" if stem.startswith("american") else None


def hinted_language(path: Path) -> str | None:
    """Also that at the end of any file's name, as in deaths_fr.csv. It is too weak a hint to read by."""
    found = re.search(r"(?:^|[-_. ])(en|es|fr|hu|it)$", _stem(path))
    return named_language(path) or (found[1] if found else None)


def with_language(path: Path, options: ReadOptions) -> ReadOptions:
    return options if options.lang else replace(options, lang=named_language(path))


def companion(path: Path, own: str, other: str) -> Path | None:
    """The file in the same folder whose name has the word `other` in place of `own`, with or without "full"."""
    if not name_has(path, own) or not path.is_file():
        return None
    files = sorted(f for f in path.parent.iterdir() if unzipped(f).suffix.lower() == unzipped(path).suffix.lower())
    stems = {file: plain(_stem(file)) for file in files if not file.name.startswith((".", "~$"))}
    wanted = plain(_stem(path)).replace(own, other, 1)
    found = [file for file, stem in stems.items() if stem == wanted]
    found = found or [file for file, stem in stems.items() if stem.removesuffix("full") == wanted.removesuffix("full")]
    if not found and other == IDENT and sum(own in stem for stem in stems.values()) == 1:
        found = [file for file in stems if re.match(r"ident(?![a-z])", _stem(file))]
    # A file wins over its own zipped copy.
    return min(found) if len(set(map(unzipped, found))) == 1 else None


def data_files(folder: Path, lang: str | None) -> list[Path]:
    """The files of a known format. Where there are several languages, or a subfolder for each, those of `lang`."""
    languages = {}
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in path.relative_to(folder).parts)
        about = _stem(path).startswith(("readme", "licen")) or path.name.endswith(REVIEW_SUFFIX)
        is_copy = unzipped(path) in languages
        if unzipped(path).suffix.lower() in (*SUFFIXES, ".dbf") and path.is_file() and not (hidden or about or is_copy):
            languages[path] = named_language(path)
    found = set(filter(None, languages.values()))
    by_folder = any(_folder_language(part) for path in languages for part in path.relative_to(folder).parts[:-1])
    if not lang or not found or (len(found) == 1 and not by_folder):
        return list(languages)
    if language(lang) not in found:
        raise IcdseqError(f"{folder}: has no files for --lang {lang}, only for {', '.join(sorted(found))}")
    return [path for path, own in languages.items() if own in (None, language(lang))]


def part_files(folder: Path, lang: str | None, part: str, notes: list[str]) -> list[Path]:
    """The files of the `training` or the `test` part, or all if the folder has no parts."""
    files = data_files(folder, lang)
    if not files:
        raise IcdseqError(f"{folder}: holds no file of a known format ({' '.join(SUFFIXES)})")
    above = {path: [name.lower() for name in reversed(path.relative_to(folder).parts[:-1])] for path in files}
    parts = {path: next((name for name in above[path] if name in _TRAINING + _TEST), "") for path in files}
    stems = {path: _stem(path) for path in files if _stem(path) in _TRAINING + _TEST}
    if not any(parts.values()):
        if {stem in _TEST for stem in stems.values()} != {True, False}:
            return files
        parts |= stems  # train.tsv beside test.tsv, as `prepare` writes them
    wanted = _TRAINING if part == "training" else [name for name in _TEST if name in parts.values()][:1]
    if not set(wanted) & set(parts.values()):
        raise IcdseqError(f"{folder}: has no {part} folder; give the folder or file to read")
    outside = [path for path in files if not parts[path] and not is_dictionary(path)]
    notes += [f"{path}: left out, because it is outside the {part} part" for path in outside]
    return [path for path in files if parts[path] in (*wanted, "") and path not in outside]
