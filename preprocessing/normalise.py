"""Text to words: tokenise, lower-case and fold accents, in that order."""

import re
import unicodedata
from collections.abc import Sequence

import regex

SETTINGS = {"tokeniser": 1, "lower_case": True, "fold_accents": True}
"""What a model folder records, so that text is never prepared one way in training and another in coding."""

# Scripts written without spaces get a word for each character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\u02bc"
_LETTER = rf"[\p{{L}}--[{_UNSPACED}]]"
_INSIDE = rf"[[\p{{L}}\p{{M}}\u00ad\u200c\u200d]--[{_UNSPACED}]]"
_ACRONYM = rf"{_LETTER}\p{{M}}*(?:\.{_LETTER}\p{{M}}*(?!{_INSIDE}))+"
WORD = regex.compile(rf"([a-zA-Z]++(?=[ ,\n])|{_ACRONYM}|{_LETTER}{_INSIDE}*|\d+|[\p{{L}}--\u02bc]\p{{M}}*)", regex.V1)
"""A plain word (a short cut), a dotted acronym, a run of letters, a number, or one character of an unspaced script."""

# Accents of Latin, Greek and Cyrillic and the points of Hebrew and Arabic; other scripts' marks are vowels.
_DROPPED = [*range(0x300, 0x370), *range(0x591, 0x5C8), *range(0x64B, 0x660), 0xAD, 0x200C, 0x200D, ord(".")]
_FOLDS = dict.fromkeys(_DROPPED, "") | {
    ord(letter): plain for letter, plain in {"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ı": "i"}.items()
}
_SOUNDS = str.maketrans("yjkqzw", "iiccsv", "h")
_ENDING = re.compile(r"[aeio]?s?$")
_DOUBLED = re.compile(r"([a-z])(?=\1)")


def fold(word: str) -> str:
    """A token in lower case, without its accents or an acronym's dots."""
    if word.isascii():
        return word.lower().replace(".", "")
    return unicodedata.normalize("NFKD", word).casefold().translate(_FOLDS)


def words(text: str) -> list[str]:
    return [fold(word) for word in WORD.findall(text)]


def wording(text: str) -> str:
    """The form in which two texts are equal if they differ only in case, accents, spacing or punctuation."""
    return " ".join(words(text))


def tokenised(text: str) -> str:
    """The words and the punctuation between them, separated by spaces."""
    parts = WORD.split(text)
    parts[1::2] = map(fold, parts[1::2])
    return " ".join(" ".join(parts).split())


def plain_spellings(words: Sequence[str]) -> list[str]:
    """Words spelt as they sound, so that haemorrhagia, hémorragie and emorragia look alike."""
    joined = "\n".join(words).replace("ph", "f").replace("ae", "e").replace("oe", "e").translate(_SOUNDS)
    return _DOUBLED.sub("", joined).split("\n") if words else []


def stems(words: Sequence[str]) -> list[str]:
    """Long words without the endings of gender and number; short ones, which may be abbreviations, as they are."""
    spellings = zip(words, plain_spellings(words), strict=True)
    return [
        word if len(word) < 5 or len(plain) < 4 else plain[:4] + _ENDING.sub("", plain[4:]) for word, plain in spellings
    ]
