"""A column's type, as its values show it, and the features that its cells give."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from icdseq.corpora import icd
from icdseq.corpora.records import CodedLine
from icdseq.preprocessing.hashing import hashes
from icdseq.preprocessing.normalise import words

_NUMBER = re.compile(r"[<>≤≥=~ ]*([-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d{1,2})?) ?%?")
_CODES = re.compile(r"(?:[a-z]\d\d\.?\d{0,2}(?:[ ,;|]+|$))+")
_SEPARATOR = re.compile(r"[;|\n]|,(?!\d)")
_MOST_WORDS_IN_NUMBERS = 5  # distinct ones, such as "not done"
_CUTS = 10
_STEM = 5  # letters
_LEAST_CONFIDENCE = 0.5


class Kind(StrEnum):
    TEXT = "text"
    CATEGORY = "categories"
    NUMBER = "numbers"
    LIST = "lists"


class Feature(NamedTuple):
    key: str
    """Only its hash is stored."""
    value: float
    label: str
    """How a reason names it."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    cuts: Sequence[float] = ()
    """A number has a feature for each of these that it exceeds."""
    values: Sequence[int] | None = None
    """The hashes of all its categories or words among numbers, the usual one first. None if new ones keep coming."""

    def is_known(self, cell: str) -> bool:
        """Whether training had such a value."""
        if self.values is None or (self.kind == Kind.NUMBER and number(cell) is not None):
            return True
        return _hash(cell) in self.values

    def features(self, cell: str) -> list[Feature]:
        label = f"{self.name} = {cell}" if cell else f"no {self.name}"
        if self.kind == Kind.TEXT:
            return _word_features(cell, {})
        if self.kind == Kind.LIST:
            return [each for item in _items(cell) for each in self._item_features(item)]
        if self.kind == Kind.NUMBER and (amount := number(cell)) is not None:
            return [Feature(f"{self.name}>{at}", 0.4, label) for at, cut in enumerate(self.cuts) if amount > cut]
        is_usual = self.kind == Kind.CATEGORY and self.values and _hash(cell) == self.values[0]
        return [] if is_usual else [Feature(f"{self.name}={_plain(cell)}", 1.0, label)]

    def _item_features(self, item: str) -> list[Feature]:
        label = f"{self.name} has {item}"
        if _CODES.fullmatch(_plain(item)):
            return [Feature(f"{self.name}={each}", 0.6, label) for each in _levels(icd.parse_code(item))]
        return [Feature(f"{self.name}={_plain(item)}", 1.0, label)]


def column_of(name: str, cells: Sequence[str]) -> Column:
    counts = Counter(map(_plain, cells))
    filled = Counter({cell: count for cell, count in counts.items() if cell})
    numbers = [amount for cell in filled.elements() if (amount := number(cell)) is not None]
    others = Counter({cell: count for cell, count in counts.items() if number(cell) is None})
    has_few_words = len(others.keys() - {""}) <= _MOST_WORDS_IN_NUMBERS
    is_varied = len(set(numbers)) > _MOST_WORDS_IN_NUMBERS
    if numbers and ((has_few_words and is_varied) or len(numbers) >= filled.total() * (0.5 if has_few_words else 0.9)):
        return Column(name, Kind.NUMBER, _cuts(numbers), list(map(_hash, others)))
    items = Counter(item for cell in filled.elements() for item in _items(cell))
    if filled and all(map(_CODES.fullmatch, filled)):
        return Column(name, Kind.LIST)
    if items.total() > 1.1 * filled.total() and len(items) < len(filled) and _mean_words(items) < 4:
        return Column(name, Kind.LIST)
    if _mean_words(filled) >= 6 or (_mean_words(filled) > 1.2 and len(filled) > 20):
        return Column(name, Kind.TEXT)
    # The share of values seen once is the chance of meeting a new one.
    is_closed = list(counts.values()).count(1) <= max(0.01 * len(cells), 1)
    return Column(name, Kind.CATEGORY, (), [_hash(cell) for cell, _ in counts.most_common()] if is_closed else None)


def column_kinds(columns: Sequence[Column]) -> str:
    """Such as "2 column(s) of numbers, 1 of text"."""
    counts = Counter(column.kind for column in columns)
    return ", ".join(f"{count} of {kind}" for kind, count in counts.items()).replace(" of", " column(s) of", 1)


def text_features(answer: CodedLine) -> list[Feature]:
    """A text's words, and its findings: the line model's codes, which leave out what is negated."""
    found = sorted(zip(answer.confidences, answer.codes, answer.evidence, strict=True))
    findings, labels = dict[str, Feature](), dict[str, str]()
    for confidence, code, (start, end) in found:
        if confidence >= _LEAST_CONFIDENCE:
            label = f'{code} "{" ".join(answer.text[start:end].split())}"'
            findings |= {level: Feature(f"finding {level}", 0.4 * confidence, label) for level in _levels(code)}
            labels |= dict.fromkeys(words(answer.text[start:end]), label)  # A reason counts its words with it.
    return [*findings.values(), *_word_features(answer.text, labels)]


def number(cell: str) -> float | None:
    """A laboratory's `<0,5` is 0.5."""
    found = _NUMBER.fullmatch(_plain(cell)) if len(cell) < 40 else None
    return float(found[1].replace(",", ".")) if found else None


def _word_features(text: str, labels: Mapping[str, str]) -> list[Feature]:
    counts = Counter(words(text))
    scale = 2 / math.sqrt(len(counts) or 1)
    return [
        Feature(key, (1 + math.log(count)) * scale, labels.get(word, f'"{word}"'))
        for word, count in counts.items()
        for key in (f"word {word}", f"stem {word[:_STEM]}")
    ]


def _levels(code: str) -> Iterable[str]:
    return dict.fromkeys([code, icd.category(code), icd.block(code)])


def _items(cell: str) -> Iterator[str]:
    """Separated by commas, semicolons or bars, written as a JSON or Python list, or codes with spaces between."""
    if _CODES.fullmatch(_plain(cell)):
        parts = re.split(r"[\s,;|]+", cell)
    else:
        parts = [part.strip(" \t\r[]'\"") for part in _SEPARATOR.split(cell)]
    return iter(dict.fromkeys(filter(None, parts)))


def _cuts(numbers: Sequence[float]) -> list[float]:
    """The least value, which often means "none", and quantiles of the rest. Few values are each told apart."""
    distinct, values = np.unique(numbers), np.array(numbers)
    if len(distinct) <= _CUTS:
        return list(distinct[:-1].tolist())
    above = np.quantile(values[values > distinct[0]], np.linspace(0, 1, _CUTS + 1)[1:-1])
    return list(np.unique([distinct[0], *above]).tolist())


def _mean_words(counts: Counter[str]) -> float:
    return sum(len(words(cell)) * count for cell, count in counts.items()) / max(counts.total(), 1)


def _plain(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split())


def _hash(cell: str) -> int:
    return int(hashes([_plain(cell)])[0])
