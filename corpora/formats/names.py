"""What the names of CLEF and Iris files and folders say."""

import re
from pathlib import Path

from icdseq.corpora.formats.decoding import code_page
from icdseq.corpora.text import plain

BRUTES, CALCULEES, ALIGNED, IDENT, MEDCOD = "causesbrutes", "causescalculees", "alignedcauses", "ident", "medcod"
TRAINING_FOLDERS = ("training", "train")
TEST_FOLDERS = ("test", "dev")
_LANGUAGE_NAMES = {"english": "en", "french": "fr", "hungarian": "hu", "italian": "it"}


def is_called(path: Path, word: str) -> bool:
    return word in plain(path.stem)


def is_clef_dictionary(path: Path) -> bool:
    named = re.match(r"dictionnaire|americandictionary|dictionary_[a-z]{2}(?![a-z])", path.stem.lower())
    return path.suffix.lower() == ".csv" and (bool(named) or path.parent.name.lower() == "dictionaries")


def is_dictionary(path: Path) -> bool:
    words = ("dictionar", "dictionnaire", "dizionario", "szotar", "diccionario")
    in_folder = path.parent.name.lower() == "dictionaries"
    return in_folder or path.suffix.lower() == ".dbf" or any(is_called(path, word) for word in words)


def folder_language(name: str) -> str | None:
    return name.lower() if len(name) == 2 and code_page(name) else _LANGUAGE_NAMES.get(name.lower())


def clef_language(path: Path) -> str | None:
    """The language in a CLEF file's name, or in the folder above `training` or `test`."""
    stem = path.stem.lower()
    if found := re.match(r"(?:causes[^_]+|alignedcauses|ident|dictionary)_([a-z]{2})(?![a-z])", stem):
        return found[1]
    folders = path.absolute().parts[-5:-1]
    for above, below in zip(folders, folders[1:], strict=False):  # noqa: RUF007
        if below.lower() in TRAINING_FOLDERS + TEST_FOLDERS and (lang := folder_language(above)):
            return lang
    return "fr" if stem.startswith((ALIGNED, "dictionnaire")) else "en" if stem.startswith("american") else None


def beside(path: Path, own: str, other: str) -> Path | None:
    """The file in the same folder whose name has the word `other` in place of `own`, with or without "full"."""
    if not is_called(path, own) or not path.is_file():
        return None
    files = sorted(file for file in path.parent.iterdir() if file.suffix.lower() == path.suffix.lower())
    files = [file for file in files if not file.name.startswith((".", "~$"))]
    wanted = plain(path.stem).replace(own, other, 1)
    found = [file for file in files if plain(file.stem) == wanted]
    found = found or [file for file in files if plain(file.stem).removesuffix("full") == wanted.removesuffix("full")]
    if not found and other == IDENT and sum(is_called(file, own) for file in files) == 1:
        found = [file for file in files if re.match(r"ident(?![a-z])", file.stem.lower())]
    return found[0] if len(found) == 1 else None
