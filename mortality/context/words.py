"""The few words that context reads, in each language."""

import re
import unicodedata
from functools import cache
from pathlib import Path

from icdseq.corpora.records import language
from icdseq.mortality.ranges import read_table

TABLES = Path(__file__).parent / "tables"
_ACCENTS = re.compile("[\u0300-\u036f]")
_WORD = re.compile(r"[^\W_]+")


def folded(text: str) -> str:
    """Without case or accents."""
    return text.lower() if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()


def words_of(text: str) -> str:
    """Folded, with one space between words and no punctuation."""
    return " ".join(_WORD.findall(folded(text)))


def pattern(kind: str, lang: str | None = None) -> re.Pattern[str]:
    """Finds the words of a kind in what `words_of` gives. With no language, it finds those of any."""
    lang = language(lang)
    return _pattern(kind, lang if lang in _languages() else None)


def says(kind: str, text: str) -> bool:
    return bool(pattern(kind).search(words_of(text)))


@cache
def kinds() -> tuple[str, ...]:
    return tuple(dict.fromkeys(kind for kind, _, _ in _rows()))


@cache
def _pattern(kind: str, lang: str | None) -> re.Pattern[str]:
    cells = [words for own, tag, words in _rows() if own == kind and (not lang or tag in ("", lang))]
    phrases = sorted("|".join(cells).split("|"), key=len, reverse=True)
    return re.compile(rf"\b(?:{'|'.join(phrases).replace('*', r'\w*')})\b" if cells else "(?!)")


@cache
def _languages() -> frozenset[str]:
    return frozenset(tag for _, tag, _ in _rows() if tag)


@cache
def _rows() -> list[list[str]]:
    return read_table("words", TABLES)
