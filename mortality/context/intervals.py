"""The time from onset to death, as doctors write it."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from icdseq.mortality.context.words import folded, kinds, pattern

DAY = 1 / 365.25
_UNITS = {"decade": 10, "year": 1, "month": 1 / 12, "week": 7 * DAY, "day": DAY, "hour": DAY / 24, "minute": DAY / 1440}
_TOKEN = re.compile(r"\d{1,6}(?:[.,/]\d{1,6})?|[^\W\d_]+|[<>]")
_RANGE = re.compile(r"(\d+)\s*(?:-|–|to|a|o|or|ou)\s*(\d+)")
_LONGEST = 80  # characters; anything longer is prose
_OLDEST = 130
_MANY = 60  # "hours" is no more than this many


class Interval(NamedTuple):
    """The least and the most that a wording can mean, in years."""

    least: float
    most: float


SINCE_BIRTH = Interval(0, math.nextafter(math.inf, 0))


def parse_interval(text: str, lang: str | None = None) -> Interval | None:
    """None if the text gives no length of time. English units, which CLEF's become, are read in any language."""
    return _parse(text, lang) if len(text) <= _LONGEST else None


@lru_cache(maxsize=1 << 12)
def _parse(text: str, lang: str | None) -> Interval | None:
    text = folded(text)
    tokens = _TOKEN.findall(text)
    if any(pattern("birth").fullmatch(token) for token in tokens):
        return SINCE_BIRTH
    for kind, unit in _UNITS.items():
        for place, token in enumerate(tokens):
            if not (pattern(kind, lang).fullmatch(token) or pattern(kind, "en").fullmatch(token)):
                continue
            before, after = tokens[:place], tokens[place + 1 :]
            # "a", "y" and "an" are also words, so they are units only after a figure and before no other unit.
            if (len(token) == 1 or token == "an") and not _is_abbreviation(token, before, after, text):
                continue
            if (found := _interval(before, after, text, unit)).least <= _OLDEST:
                return found
    return Interval(0, _UNITS["hour"]) if any(pattern("instant").fullmatch(token) for token in tokens) else None


def _is_abbreviation(token: str, before: list[str], after: list[str], text: str) -> bool:
    if not before or _number(before[-1]) is None:
        return token == "j" and bool(re.search(r"\bj ?\d", text))  # J10 is the tenth day.
    return token == "an" or not after or (token in "dhj" and after[0].isdigit()) or f"{before[-1]}{token}" in text


def _interval(before: list[str], after: list[str], text: str, unit: float) -> Interval:
    """The number stands before the unit or, as in Italian, after it."""
    before = before[:-1] if before[-1:] == ["a"] else before  # "half a year"
    number = next((n for token in (*before[-1:], *after[:1]) if (n := _number(token)) is not None), None)
    least, most = (1.0, _MANY) if number is None else (number, number + 1)
    if (span := _RANGE.search(text)) and before[-1:] == [span[2]]:
        least = min(least, float(span[1]))
    if "<" in before or any(pattern("under").fullmatch(token) for token in (*before, *after)):
        return Interval(0, (number or 1) * unit)
    if ">" in before or any(pattern("over").fullmatch(token) for token in before):
        most = math.inf
    return Interval(round(least * unit, 9), most * unit)


def _number(token: str) -> float | None:
    if token[0].isdecimal():
        top, _, bottom = token.replace(",", ".").partition("/")
        return float(top) / (float(bottom or 1) or 1)
    return next((float(kind) for kind in kinds() if kind[0].isdigit() and pattern(kind).fullmatch(token)), None)
