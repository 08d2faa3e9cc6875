"""Invent training lines from real ones and from a dictionary: joined terms and typing errors."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from icdseq.corpora.records import Line
from icdseq.corpora.terminologies.lexicon import OLD_EVENTS, Phrases
from icdseq.preprocessing.align import Example, Term, as_marked

PUNCTUATION = Phrases(
    connective=("{}, {}", "{}, {}", "{}, {}", "{}; {}", "{} {}", "{} - {}", "{} + {}", "{}. {}", "{} / {}")
)
"""How terms are joined in any language."""
_REPEAT_POWER = 0.7  # a text written n times is shown n ** 0.7 times as often as one written once
_LONGEST_USUAL_TERM = 40  # characters
_TYPO_SHARE = 0.2
_SECOND_TYPO = 0.3
# Letters that are written for others of the same sound.
_ALIKE = [
    pair
    for one, other in map(str.split, ("b v", "ce se", "ci si", "ge je", "gi ji", "m n", "x s", "ti ci", "sz s", "d t"))
    for pair in ((one, other), (other, one))
]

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
        pieces = self._qualified(entry, phrases, rng)
        joining = self.data.joining / (1 if len(entry.text) <= _LONGEST_USUAL_TERM else 4)
        while rng.random() < joining and len(pieces) < 40:
            other = self._terms[entry.lang].draw(rng)
            if phrases.negation and not other.spans and rng.random() < 0.08:
                both = [pieces, self._negated(other, phrases, rng)]
                join = rng.choice(("{} {}", "{}, {}", "{}, {}", "{}; {}"))
                pieces = _fill(join, *(both if join == "{} {}" or rng.random() < 0.7 else both[::-1]))
                continue
            # A language's commonest connectives are its shortest.
            joins = rng.choices(phrases.connective if rng.random() < 0.6 else PUNCTUATION.connective, k=3)
            both = [pieces, self._qualified(other, phrases, rng)]
            pieces = _fill(min(joins, key=len) if rng.random() < 0.4 else joins[0], *rng.sample(both, 2))
        return _assemble(entry, pieces, rng, _TYPO_SHARE)

    def _qualified(self, entry: Line, phrases: Phrases, rng: random.Random) -> list[Piece]:
        chance = rng.random()
        if chance < 0.025 and phrases.negation and not entry.spans and len(entry.text) <= _LONGEST_USUAL_TERM:
            return self._negated(entry, phrases, rng)
        if chance > 0.985 and phrases.no_diagnosis:
            return [(rng.choice(phrases.no_diagnosis), ())]
        pieces = _pieces(as_marked(entry))
        # An old infarction has another code, and the lexicon's lists teach that.
        is_event = any(code[:3] in OLD_EVENTS for code in entry.codes or ())
        times = () if is_event else ((phrases.duration, 0.04), (phrases.history, 0.025))
        for kind, share in (phrases.qualifier, 0.2), *times:
            if kind and rng.random() < share:
                pieces = _fill(rng.choice(kind), pieces)
        return pieces

    def _negated(self, entry: Line, phrases: Phrases, rng: random.Random) -> list[Piece]:
        phrase = min(rng.choices(phrases.negation, k=rng.choice((1, 1, 3))), key=len).replace("{}", entry.text, 1)
        second = self._terms[entry.lang].draw(rng)  # as in "neither A nor B"
        return [(phrase.replace("{}", (entry if second.spans else second).text), ())]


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
            piece = mistype(mistype(piece, rng) if rng.random() < _SECOND_TYPO else piece, rng)
        if codes:
            terms.append(Term(len(text), len(text) + len(piece), codes))
        text += piece
    all_codes = tuple(dict.fromkeys(code for term in terms for code in term.codes))
    return Example(Line(text, all_codes, "", line.number, line.lang, line.sex, line.age), tuple(terms))


def mistype(text: str, rng: random.Random) -> str:
    """A slip in a long word, its end cut, or the space before it lost. In a short one it would make an abbreviation."""
    words = text.split(" ")
    index = rng.randrange(len(words))
    word = words[index]
    if len(word) < (5 if len(words) > 1 else 6) or not word.isalpha():
        return text
    if index and rng.random() < 0.06:
        return " ".join([*words[: index - 1], words[index - 1] + word, *words[index + 1 :]])
    at = rng.randrange(1, len(word) - 1)
    sounds = [(written, heard) for written, heard in _ALIKE if written in word.lower()] or [(word[0], "")]
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    words[index] = rng.choice(
        (
            head + tail,
            head + tail,
            head + tail[0] + letter + tail[1:],
            head + rng.choice(text.replace(" ", "")) + tail,
            head + rng.choice(word) + letter + tail,
            head + rng.choice("aeiou" if letter.lower() in "aeiou" else "lmnrst") + tail,
            f"{head} {letter}{tail}" if rng.random() < 0.3 else head + tail,
            word.lower().replace(*rng.choice(sounds), 1),
            word[: max(at, 5)] + rng.choice(("", ".")) if len(words) > 1 else word[:-1],
            f"{word[: max(at, 4)]}." if len(words) > 1 else word[1:],
        )
    )
    return " ".join(words)
