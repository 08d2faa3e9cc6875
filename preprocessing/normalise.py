"""Text to words: tokenise, lower-case and fold accents, in that order."""

import html
import re
import unicodedata
from collections.abc import Sequence

import regex

TEXT_VERSION = 2
"""How new models read text. A model keeps the version that it was trained with.

Version 2 ends a term at a line break, reads HTML's escapes and a negative test's minus sign, and keys its memory by
word order and language, without Hungarian's case endings.
"""

# Scripts written without spaces get a word for each character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\u02bc"
_LETTER = rf"[\p{{L}}--[{_UNSPACED}]]"
_INSIDE = rf"[[\p{{L}}\p{{M}}\u00ad\u200c\u200d]--[{_UNSPACED}]]"
_ACRONYM = rf"{_LETTER}\p{{M}}*(?:\.{_LETTER}\p{{M}}*(?!{_INSIDE}))+"
WORD = regex.compile(rf"([a-zA-Z]++(?=[ ,\n])|{_ACRONYM}|{_LETTER}{_INSIDE}*|\d+|[\p{{L}}--\u02bc]\p{{M}}*)", regex.V1)
"""A plain word (a short cut), a dotted acronym, a run of letters, a number, or one character of an unspaced script."""

# A dash after any other word may be punctuation, or Hungarian's "máj-, tüdő- és csontáttét".
_TESTS = r"\b(?i:HIV|VIH|H[BC]V|VH[BC]|HBsAg|TBC?|PCR|COVID(?:[ -]?19)?|CoV[ -]?2)"
_MINUS = rf"[-−–](?:(?<=\( ?.)(?= ?\))|(?<={_TESTS} ?.)(?= *(?:[,;./)\r\n]|$)))"
_WORD_OR_MINUS = regex.compile(rf"{WORD.pattern[:-1]}|{_MINUS})", regex.V1)
_ESCAPE = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{2,5}|#x[0-9a-fA-F]{2,4});")

# Accents of Latin, Greek and Cyrillic and the points of Hebrew and Arabic; other scripts' marks are vowels.
_DROPPED = [*range(0x300, 0x370), *range(0x591, 0x5C8), *range(0x64B, 0x660), 0xAD, 0x200C, 0x200D, ord(".")]
_FOLDS = dict.fromkeys(_DROPPED, "") | {
    ord(letter): plain for letter, plain in {"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ı": "i"}.items()
}
_SOUNDS = str.maketrans("yjkqzw", "iiccsv", "h")
_ENDING = re.compile(r"[aeio]?s?$")
# Hungarian writes "in", "from", "to" and "with" as endings; that for "with" doubles a consonant before it.
_CASE_ENDING = re.compile(r"(?<=\w{6})(?:b[ae]n|bol|h[oe]z|(?<=[aeiou])v[ae]l|(?<=([^aeiou\W]))\1[ae]l)$", re.MULTILINE)
_DOUBLED = re.compile(r"([a-z])(?=\1)")


def settings(version: int) -> dict[str, object]:
    """What a model folder records, so that text is never prepared one way in training and another in coding."""
    return {"tokeniser": version, "lower_case": True, "fold_accents": True}


def split(text: str, version: int) -> list[str]:
    """Gap, word, gap, ..., gap. Together they are as long as the text."""
    parts: list[str] = WORD.split(text) if version < 2 else _WORD_OR_MINUS.split(_ESCAPE.sub(_unescaped, text))
    return parts


def _unescaped(escape: re.Match[str]) -> str:
    """Padded with soft hyphens, which neither words nor gaps notice, so that offsets hold."""
    return html.unescape(escape[0]).replace("\n", " ").ljust(len(escape[0]), "\u00ad")


def fold(word: str) -> str:
    """A token in lower case, without its accents or an acronym's dots."""
    if word in "-−–":
        return "neg"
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


def without_case_endings(words: Sequence[str]) -> list[str]:
    return _CASE_ENDING.sub("", "\n".join(words)).split("\n") if words else []


def stems(words: Sequence[str], shortest: int = 4) -> list[str]:
    """Long words without the endings of gender and number; short ones, which may be abbreviations, as they are."""
    spellings = zip(words, plain_spellings(words), strict=True)
    return [
        word if len(word) < 5 or len(plain) < shortest else plain[:4] + _ENDING.sub("", plain[4:])
        for word, plain in spellings
    ]
