"""Find which words of a line carry each of its codes."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, islice, pairwise, permutations
from typing import NamedTuple

import numpy as np

from icdseq.corpora import icd
from icdseq.corpora.records import Line
from icdseq.preprocessing.normalise import stems
from icdseq.preprocessing.tokens import EDGE, SYMBOL, WHOLE_TEXT, tokenise

MOST_CODES = 6
"""The most codes that one term can make."""
# A line of one code is a term as it stands if it has few words or, as in scripts without spaces, few characters.
_SHORT_WORDS, _SHORT_CHARACTERS = 8, 32
_REACH = 5  # how far a word of a term may stand from its rarest word
_LEAST_LIKENESS = 0.4
_MOST_WORDINGS = 40
_FILLER_SAMPLE = 5000  # lines
_LEAST_FILLER_USES = 3

Stems = tuple[str, ...]
Place = tuple[int, int]  # from one word up to another


class Term(NamedTuple):
    """Characters `start` to `end` of a text make these codes."""

    start: int
    end: int
    codes: tuple[str, ...]


class Example(NamedTuple):
    line: Line
    terms: tuple[Term, ...]
    unaligned: int = 0
    """How many of the line's codes share a guessed stretch of text, or have none."""


class _Text(NamedTuple):
    stems: Stems
    starts: list[int]
    ends: list[int]
    gaps: list[int]

    @property
    def clauses(self) -> list[Stems]:
        """The stretches between punctuation; none if there is no punctuation."""
        cuts = [word + 1 for word, gap in enumerate(self.gaps[:-1]) if gap < SYMBOL]
        return [self.stems[a:b] for a, b in pairwise([0, *cuts, len(self.stems)])] if cuts else []

    @property
    def is_short(self) -> bool:
        return len(self.stems) <= _SHORT_WORDS or self.ends[-1] - self.starts[0] <= _SHORT_CHARACTERS


def whole(line: Line) -> Example:
    """The line as a single term."""
    return Example(line, (Term(0, len(line.text), line.codes[:MOST_CODES]),) if line.codes else ())


def as_marked(entry: Line) -> Example:
    """A dictionary's entry as the terms that its spans mark, or else as one term."""
    return Example(entry, _merge(entry.spans)) if entry.spans else whole(entry)


def mark_terms(dictionary: Sequence[Line]) -> list[Line]:
    """The entries, with spans in those that only string other entries together."""
    several = list({entry for entry in dictionary if len(entry.codes or ()) > 1 and not entry.spans})
    aligner = _Aligner(several, [entry for entry in dictionary if len(entry.codes or ()) == 1]) if several else None
    marked = {entry: entry._replace(spans=aligner.exact_spans(entry)) for entry in several if aligner}
    return [marked.get(entry, entry) for entry in dictionary]


def align(lines: Sequence[Line], dictionary: Sequence[Line] = ()) -> list[Example]:
    """Use the corpus's spans; else known wordings of each code, exact and then similar; else the order of codes."""
    open_lines = {(line.text, line.codes or ()) for line in lines if line.codes and not _has_spans(line)}
    aligner = _Aligner(lines, dictionary) if open_lines else None
    found = {key: aligner.terms(*key) for key in open_lines} if aligner else {}
    return [
        Example(line, _merge(line.spans)) if _has_spans(line) else Example(line, *found[line.text, line.codes or ()])
        for line in lines
    ]


def _has_spans(line: Line) -> bool:
    return {code for code, _, _ in line.spans} == set(line.codes or ())


def _merge(spans: Iterable[tuple[str, int, int]]) -> tuple[Term, ...]:
    """Spans that start together are one term with several codes."""
    terms = []
    for start, group in groupby(sorted(spans, key=lambda span: span[1]), lambda span: span[1]):
        codes, _, ends = zip(*group, strict=True)
        terms.append(Term(start, max(ends), tuple(dict.fromkeys(codes))[:MOST_CODES]))
    return tuple(terms)


def _read(texts: Iterable[str]) -> dict[str, _Text]:
    distinct = list(dict.fromkeys(texts))
    tokens = tokenise(distinct)
    stem = np.array(stems(tokens.words), object)[tokens.word].tolist()
    starts, ends, gaps = tokens.start.tolist(), tokens.end.tolist(), tokens.gap.tolist()
    bounds = np.searchsorted(tokens.text, np.arange(len(distinct) + 1)).tolist()
    return {
        text: _Text(tuple(stem[a:b]), starts[a:b], ends[a:b], gaps[a:b])
        for text, (a, b) in zip(distinct, pairwise(bounds), strict=True)
    }


class _Aligner:
    def __init__(self, lines: Sequence[Line], dictionary: Sequence[Line]) -> None:
        stated = [(entry.text, code) for entry in dictionary for code in entry.codes or ()]
        stated += [(line.text[start:end], code) for line in lines for code, start, end in line.spans]
        stated += [pair for line in lines for pair in zip(line.standard, line.codes or (), strict=False)]
        coded = Counter((line.text, line.codes or ()) for line in lines)
        titles = {icd.title(code) for _, codes in coded for code in codes}
        self.texts = _read([*(text for text, _ in stated), *(text for text, _ in coded), *titles])
        self.stated = {(self.texts[text].stems, code) for text, code in stated}

        self.wordings: dict[str, Counter[Stems]] = defaultdict(Counter)
        for text, code in stated:
            self.wordings[code][self.texts[text].stems] += 1
        for (text, codes), count in coded.items():
            if len(codes) == 1 and self.texts[text].is_short:
                self.wordings[codes[0]][self.texts[text].stems] += count
        for text, codes in coded:  # "stroke, no dementia" is no wording of stroke's code if "stroke" is one.
            read, known = self.texts[text], self.wordings[codes[0]] if len(codes) == 1 else Counter()
            if (read.stems, *codes) not in self.stated and any(clause in known for clause in read.clauses):
                del known[read.stems]
        self.lengths = {code: sorted({len(each) for each in known if each}) for code, known in self.wordings.items()}
        in_texts = Counter(stem for text in self.texts.values() for stem in set(text.stems))
        self.rarity = {stem: math.log((len(self.texts) + 1) / count) for stem, count in in_texts.items()}
        self.fillers = self._fillers(coded)
        self.models = self._models(coded)
        self.lines_with = Counter(code for _, codes in coded for code in codes)
        self.together = Counter(pair for _, codes in coded if len(codes) < 20 for pair in permutations(codes, 2))

    def _fillers(self, coded: Iterable[tuple[str, tuple[str, ...]]]) -> set[str]:
        """Words such as "and": those that are mostly left over in lines whose codes all have known wordings."""
        seen, left_over = Counter[str](), Counter[str]()
        for written, codes in islice((each for each in coded if len(each[1]) > 1), _FILLER_SAMPLE):
            text = self.texts[written]
            places = self._exact(text, codes, stated_only=False)
            if places.keys() == set(codes):
                taken = _taken(places)
                seen.update(text.stems)
                left_over.update(stem for word, stem in enumerate(text.stems) if word not in taken)
        return {stem for stem, count in left_over.items() if count >= _LEAST_FILLER_USES and 2 * count > seen[stem]}

    def _models(self, coded: Iterable[tuple[str, tuple[str, ...]]]) -> dict[str, list[tuple[set[str], float]]]:
        """What each code's term may look like, and how far to trust a likeness to it."""
        with_code: dict[str, list[set[str]]] = defaultdict(list)
        with_stem: Counter[str] = Counter()
        for text, codes in coded:
            present = set(self.texts[text].stems)
            with_stem.update(present)
            for code in codes:
                with_code[code].append(present)
        models = {}
        for code, texts in with_code.items():
            own = self.wordings[code].most_common(_MOST_WORDINGS)
            models[code] = [(set(wording), 1.0) for wording, _ in own]
            models[code].append((set(self.texts[icd.title(code)].stems), 0.8))
            for ancestor in sorted({code[:3], code[:4]} - {code}):
                models[code] += [(set(wording), 0.8) for wording, _ in self.wordings[ancestor].most_common(5)]
            # Words that come and go with the code stand in where no wording of it is known.
            counts = sorted(Counter(stem for present in texts for stem in present).items())
            dice = {stem: 2 * count / (len(texts) + with_stem[stem]) for stem, count in counts if count > 1}
            dice = {stem: value for stem, value in dice.items() if stem not in self.fillers}
            if telling := {stem: value for stem, value in dice.items() if value > _LEAST_LIKENESS}:
                models[code].append((set(telling), _LEAST_LIKENESS + max(telling.values()) / 3))
                models[code] += [({stem}, _LEAST_LIKENESS + value / 8) for stem, value in telling.items()]
        return models

    def terms(self, written: str, codes: tuple[str, ...]) -> tuple[tuple[Term, ...], int]:
        """The line's terms, and how many codes could not be aligned."""
        text, codes = self.texts[written], tuple(dict.fromkeys(codes))
        is_term = len(codes) == 1 and text.is_short
        places = self._exact(text, codes, stated_only=is_term)
        for code in codes:
            if code not in places and not is_term:
                place = self._similar(text, code, _taken(places))
                if place and not (places and self.fillers.issuperset(text.stems[slice(*place)])):
                    places[code] = [place]
        unaligned = self._place_implied(text, codes, places) + _place_by_order(text, codes, places, self.fillers)
        spans = [(code, text.starts[a], text.ends[b - 1]) for code in codes for a, b in places.get(code, ())]
        terms = _merge(spans)
        too_many = places.keys() - {code for term in terms for code in term.codes}
        return terms, min(unaligned + len(too_many), len(codes))

    def _place_implied(self, text: _Text, codes: Sequence[str], places: dict[str, list[Place]]) -> int:
        """With no word left for it, a code joins the term of its most constant companion. Return how many did."""
        taken, placed = _taken(places), list(places)
        if placed and self.fillers.issuperset(stem for word, stem in enumerate(text.stems) if word not in taken):
            for code in codes:
                shares = {other: self.together[code, other] / max(self.lines_with[other], 1) for other in placed}
                places.setdefault(code, places[max(placed, key=shares.__getitem__)][:1])
        return len(places) - len(placed)

    def exact_spans(self, line: Line) -> tuple[tuple[str, int, int], ...]:
        """A span for each code if each has words of its own; else none."""
        text, codes = self.texts[line.text], line.codes or ()
        places = sorted((*found[0], code) for code, found in self._exact(text, codes, stated_only=True).items())
        if len(places) < len(codes) or any(one[1] > other[0] for one, other in pairwise(places)):
            return ()
        return tuple((code, text.starts[a], text.ends[b - 1]) for a, b, code in places)

    def _exact(self, text: _Text, codes: Sequence[str], stated_only: bool) -> dict[str, list[Place]]:
        """With `stated_only`, a wording known only from other lines must stand between punctuation."""
        words = text.stems
        is_break = [gap < SYMBOL or gap == EDGE for gap in text.gaps]
        matches = [
            (a, b, code)
            for code in codes
            for length in self.lengths.get(code, ())
            for a, b in enumerate(range(length, len(words) + 1))
            if words[a:b] in self.wordings[code]
            if not stated_only
            or (words[a:b], code) in self.stated
            or (b - a < len(words) and is_break[a - 1] and is_break[b - 1])
        ]
        places: dict[str, list[Place]] = defaultdict(list)
        taken: set[int] = set()
        matches.sort(key=lambda match: match[0] - match[1])
        for a, b, code in matches:
            if taken.isdisjoint(range(a, b)):
                places[code].append((a, b))
                taken.update(range(a, b))
        for a, b, code in matches:  # A code found only within another's term shares its words.
            places.setdefault(code, [(a, b)])
        return dict(places)

    def _similar(self, text: _Text, code: str, taken: set[int]) -> Place | None:
        """The stretch that holds the most telling words of one of the code's wordings."""
        positions = defaultdict(list)
        for position, stem in enumerate(text.stems):
            positions[stem].append(position)
        best, best_likeness = None, _LEAST_LIKENESS
        for model, trust in self.models[code]:
            shared = model & positions.keys()
            if not shared:
                continue
            weights = {stem: self.rarity[stem] ** 2 for stem in model}
            for anchor in positions[max(sorted(shared), key=weights.__getitem__)]:
                around = (anchor + side * step for step in range(_REACH, -1, -1) for side in (1, -1))
                nearest = {
                    text.stems[at]: at for at in around if 0 <= at < len(text.stems) and text.stems[at] in shared
                }
                near = sorted(nearest.values())
                while len(near) > 1 and weights[text.stems[near[0]]] < weights[text.stems[anchor]] / 5:
                    del near[0]  # A term does not start with "of".
                found = sum(weights[text.stems[position]] * (0.6 if position in taken else 1) for position in near)
                likeness = trust * math.sqrt(found / math.fsum(weights.values()))
                if likeness > best_likeness and EDGE not in text.gaps[near[0] : near[-1]]:
                    best, best_likeness = (near[0], near[-1] + 1), likeness
        return best


def _taken(places: dict[str, list[Place]]) -> set[int]:
    return {word for found in places.values() for place in found for word in range(*place)}


def _place_by_order(text: _Text, codes: Sequence[str], places: dict[str, list[Place]], fillers: set[str]) -> int:
    """Give codes with no place the free words between their neighbours. Return how many that left in doubt."""
    unaligned = 0
    for is_placed, group in groupby(enumerate(codes), lambda item: item[1] in places):
        if is_placed:
            continue
        indices, run = zip(*group, strict=True)
        before = min(places[codes[indices[0] - 1]]) if indices[0] and codes[indices[0] - 1] in places else None
        after = max(places[codes[indices[-1] + 1]]) if indices[-1] + 1 < len(codes) else None
        start, end = before[1] if before else 0, after[0] if after else len(text.stems)
        cuts = [start, *(word + 1 for word in range(start, end - 1) if text.gaps[word] < SYMBOL), end]
        if not 0 < end - start <= WHOLE_TEXT or ((before or after) and fillers.issuperset(text.stems[start:end])):
            unaligned += len(run)
            if (neighbour := before or after) and len(text.stems) <= WHOLE_TEXT:
                places.update({code: [neighbour] for code in run})
        elif len(cuts) - 1 == len(run):
            places.update({code: [place] for code, place in zip(run, pairwise(cuts), strict=True)})
        else:
            unaligned += len(run) if len(codes) > 1 else 0
            places.update({code: [(start, end)] for code in run})
    return unaligned
