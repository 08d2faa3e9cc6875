"""Which files of a folder, or of the shared task's tree, belong to one part and language."""

from pathlib import Path
from typing import NamedTuple

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import names
from icdseq.corpora.formats.options import SUFFIXES
from icdseq.corpora.records import language

_PART_FOLDERS = names.TRAINING_FOLDERS + names.TEST_FOLDERS


class Listing(NamedTuple):
    certificates: list[Path]
    dictionaries: list[Path]
    notes: list[str]


def data_files(folder: Path) -> list[Path]:
    """The files of a known format, without what editors and archivers leave behind."""
    found = []
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in path.relative_to(folder).parts)
        about = path.stem.lower().startswith(("readme", "licen")) or path.name.endswith(".review.csv")
        if path.suffix.lower() in (*SUFFIXES, ".dbf") and path.is_file() and not hidden and not about:
            found.append(path)
    return found


def list_folder(folder: Path, lang: str | None, part: str) -> Listing:
    if part not in ("training", "test"):
        raise IcdseqError(f"unknown part {part!r}; the parts are training and test")
    files = of_language(folder, data_files(folder), lang)
    if not files:
        raise IcdseqError(f"{folder}: holds no file of a known format ({' '.join(SUFFIXES)})")
    parts = {path: _part_folder(path.relative_to(folder)) for path in files}
    stems = {path: path.stem.lower() for path in files if path.stem.lower() in _PART_FOLDERS}
    if not any(parts.values()) and {stem in names.TEST_FOLDERS for stem in stems.values()} == {True, False}:
        parts |= stems  # train.tsv beside test.tsv, as `prepare` writes them
    notes = []
    if any(parts.values()):
        present = [name for name in names.TEST_FOLDERS if name in parts.values()]
        wanted = names.TRAINING_FOLDERS if part == "training" else present[:1]
        if not set(wanted) & set(parts.values()):
            raise IcdseqError(f"{folder}: has no {part} folder; give the folder or file to read")
        outside = [path for path in files if not parts[path] and not names.is_dictionary(path)]
        notes = [f"{path}: left out, because it is outside the {part} part" for path in outside]
        files = [path for path in files if parts[path] in wanted or (not parts[path] and names.is_dictionary(path))]
    dictionaries = [path for path in files if names.is_dictionary(path)]
    return Listing([path for path in files if path not in dictionaries], dictionaries, notes)


def of_language(folder: Path, files: list[Path], lang: str | None) -> list[Path]:
    """Where the folder has several languages, or a subfolder for each, the files of the one asked for."""
    languages = {path: names.clef_language(path) for path in files}
    found = set(filter(None, languages.values()))
    by_folder = any(names.folder_language(part) for path in files for part in path.relative_to(folder).parts[:-1])
    if not lang or not found or (len(found) == 1 and not by_folder):
        return files
    if language(lang) not in found:
        raise IcdseqError(f"{folder}: has no files for --lang {lang}, only for {', '.join(sorted(found))}")
    return [path for path in files if languages[path] in (None, language(lang))]


def _part_folder(relative: Path) -> str:
    return next((part.lower() for part in reversed(relative.parts[:-1]) if part.lower() in _PART_FOLDERS), "")
