"""Invent training lines from real ones and from a dictionary: joined terms and typing errors."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from icdseq.corpora.records import Line
from icdseq.corpora.terminologies.lexicon import Phrases
from icdseq.preprocessing.align import Example, Term, as_marked

PUNCTUATION = Phrases(
    connective=("{}, {}", "{}, {}", "{}, {}", "{}; {}", "{} {}", "{} - {}", "{} + {}", "{}. {}", "{} / {}")
)
"""How terms are joined in any language."""
_REPEAT_POWER = 0.7  # a text written n times is shown n ** 0.7 times as often as one written once
_LONGEST_USUAL_TERM = 40  # characters
_TYPO_SHARE = 0.15

type Piece = tuple[str, tuple[str, ...]]  # some text, and its codes if it is a term


@dataclass
class TrainingData:
    """All that a model learns from. A weight of 1 is as much as one real line."""

    examples: Sequence[Example] = ()
    dictionary: Sequence[Line] = ()
    weights: Sequence[float] = ()
    """One for each entry of the dictionary."""
    phrases: Mapping[str, Phrases] = field(default_factory=dict)
    """By language: how to make lines of the dictionary's entries."""
    joining: float = 0.0
    """The chance that such a line takes on another term."""
    memorable: int | None = None
    """How many of the weightiest entries go into the model's memory, if not all."""


class _Sampler:
    """Lines to draw by weight."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.cumulative: list[float] = []

    def add(self, line: Line, weight: float) -> None:
        self.lines.append(line)
        self.cumulative.append(weight + (self.cumulative[-1] if self.cumulative else 0))

    def draw(self, rng: random.Random) -> Line:
        return rng.choices(self.lines, cum_weights=self.cumulative)[0]


class Augmenter:
    def __init__(self, data: TrainingData, emphasis: Sequence[float] | None = None) -> None:
        """`emphasis` multiplies the weight of each example, and then of each entry."""
        self.data = data
        repeats = Counter(example.line.text.casefold() for example in data.examples)
        weights = [repeats[example.line.text.casefold()] ** (_REPEAT_POWER - 1) for example in data.examples]
        weights += data.weights
        self.size = sum(weights)
        """How many draws make an epoch."""
        if emphasis:
            weights = [weight * factor for weight, factor in zip(weights, emphasis, strict=True)]
        self._cumulative = list(accumulate(weights))
        self._terms: dict[str | None, _Sampler] = defaultdict(_Sampler)
        for entry, weight in zip(data.dictionary, data.weights, strict=True):
            # The terms within a line are shorter and commoner than a dictionary's.
            self._terms[entry.lang].add(entry, weight**1.5 * min(1, 25 / max(len(entry.text), 1)) ** 3)

    def draw(self, count: int, rng: random.Random) -> Iterator[tuple[Example, int | None]]:
        """Examples, each with the index of the real one that it comes from, if any."""
        real = self.data.examples
        for index in rng.choices(range(len(self._cumulative)), cum_weights=self._cumulative, k=count):
            if index < len(real):
                yield _with_typos(real[index], rng), index
            else:
                yield self.compose(self.data.dictionary[index - len(real)], rng), None

    def compose(self, entry: Line, rng: random.Random) -> Example:
        """A line around a dictionary's entry."""
        phrases = self.data.phrases.get(entry.lang or "", PUNCTUATION)
        pieces = _qualified(entry, phrases, rng)
        joining = self.data.joining / (1 if len(entry.text) <= _LONGEST_USUAL_TERM else 4)
        while rng.random() < joining and len(pieces) < 40:
            other = self._terms[entry.lang].draw(rng)
            if phrases.negation and rng.random() < 0.06:
                pieces = _fill(rng.choice(("{} {}", "{}, {}")), pieces, _negated(other, phrases, rng))
                continue
            # A language's commonest connectives are its shortest.
            joins = rng.choices(phrases.connective if rng.random() < 0.6 else PUNCTUATION.connective, k=3)
            both = [pieces, _qualified(other, phrases, rng)]
            pieces = _fill(min(joins, key=len) if rng.random() < 0.4 else joins[0], *rng.sample(both, 2))
        return _assemble(entry, pieces, rng, _TYPO_SHARE)


def _with_typos(example: Example, rng: random.Random) -> Example:
    if rng.random() > _TYPO_SHARE or any(one.end > other.start for one, other in pairwise(example.terms)):
        return example
    return _assemble(example.line, _pieces(example), rng, 1.0)


def _pieces(example: Example) -> list[Piece]:
    text, pieces, position = example.line.text, list[Piece](), 0
    for start, end, codes in example.terms:
        pieces += [(text[position:start], ()), (text[start:end], codes)]
        position = end
    return [piece for piece in (*pieces, (text[position:], ())) if piece[0]]


def _qualified(entry: Line, phrases: Phrases, rng: random.Random) -> list[Piece]:
    chance = rng.random()
    if chance < 0.025 and phrases.negation and len(entry.text) <= _LONGEST_USUAL_TERM:
        return _negated(entry, phrases, rng)
    if chance > 0.985 and phrases.no_diagnosis:
        return [(rng.choice(phrases.no_diagnosis), ())]
    pieces = _pieces(as_marked(entry))
    for kind, share in (phrases.qualifier, 0.15), (phrases.duration, 0.04):
        if kind and rng.random() < share:
            pieces = _fill(rng.choice(kind), pieces)
    return pieces


def _negated(entry: Line, phrases: Phrases, rng: random.Random) -> list[Piece]:
    return [(min(rng.choices(phrases.negation, k=rng.choice((1, 3))), key=len).replace("{}", entry.text), ())]


def _fill(template: str, *fillings: list[Piece]) -> list[Piece]:
    first, *gaps = template.split("{}")
    pieces: list[Piece] = [(first, ())]
    for filling, gap in zip(fillings, gaps, strict=True):
        pieces += [*filling, (gap, ())]
    return pieces


def _assemble(line: Line, pieces: list[Piece], rng: random.Random, typo_share: float) -> Example:
    text, terms = "", []
    for piece, codes in pieces:
        if len(piece) > 4 and rng.random() < typo_share:
            piece = mistype(piece, rng)
        if codes:
            terms.append(Term(len(text), len(text) + len(piece), codes))
        text += piece
    all_codes = tuple(dict.fromkeys(code for term in terms for code in term.codes))
    return Example(Line(text, all_codes, "", line.number, line.lang, line.sex, line.age), tuple(terms))


def mistype(text: str, rng: random.Random) -> str:
    """One slip in a long word, or the word cut short. Short words stay: a slip would make another abbreviation."""
    words = text.split(" ")
    index = rng.randrange(len(words))
    word = words[index]
    if len(word) < 6 or not word.isalpha():
        return text
    at = rng.randrange(1, len(word) - 1)
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    words[index] = rng.choice(
        (
            head + tail,
            head + tail,
            head + tail[0] + letter + tail[1:],
            head + rng.choice(text.replace(" ", "")) + tail,
            head + rng.choice(word) + letter + tail,
            word[: max(at, 5)] if len(words) > 1 else word[:-1],
        )
    )
    return " ".join(words)
