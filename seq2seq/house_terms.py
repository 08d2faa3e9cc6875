"""An office's own dictionary at coding time, which wins wherever it matches exactly."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from math import prod
from typing import NamedTuple

from icdseq.corpora.records import Alternative, CodedLine, Line, Span
from icdseq.preprocessing.normalise import wording
from icdseq.preprocessing.tokens import EDGE, SYMBOL, Tokens
from icdseq.seq2seq.review import NO_CODE


class _Item(NamedTuple):
    span: Span
    code: str
    confidence: float


class HouseTerms:
    def __init__(self, entries: Iterable[Line]) -> None:
        """Where entries disagree, the commonest coding stands, and among equals the last."""
        votes: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        for entry in reversed(list(entries)):
            if entry.codes is not None:
                votes[wording(entry.text)][tuple(dict.fromkeys(entry.codes))] += 1
        self._codes = {key: codings.most_common(1)[0][0] for key, codings in votes.items()}
        self._longest = max((key.count(" ") + 1 for key in self._codes), default=0)
        self.codes = frozenset(code for codes in self._codes.values() for code in codes)

    def apply(self, answers: list[CodedLine], tokens: Tokens) -> list[CodedLine]:
        words = [tokens.words[index] for index in tokens.word.tolist()]
        starts, ends = tokens.start.tolist(), tokens.end.tolist()
        breaks = ((tokens.gap < SYMBOL) | (tokens.gap == EDGE)).tolist()
        bounds = pairwise(tokens.text.searchsorted(range(len(answers) + 1)).tolist())
        return [
            self._overrule(answer, words[a:b], starts[a:b], ends[a:b], breaks[a:b]) if a < b else answer
            for answer, (a, b) in zip(answers, bounds, strict=True)
        ]

    def _overrule(
        self, answer: CodedLine, words: list[str], starts: list[int], ends: list[int], breaks: list[bool]
    ) -> CodedLine:
        """A match counts if it stands between punctuation or holds whole terms, so "no X" does not become X."""
        items = list(map(_Item, answer.evidence, answer.codes, answer.confidences))
        matched = 0
        for a, b, codes in self._matches(words):
            start, end = starts[a], ends[b - 1]
            within = [item for item in items if start <= item.span[0] and item.span[1] <= end]
            is_cut = any(item.span[0] < end and start < item.span[1] for item in items if item not in within)
            if (breaks[a - 1] and breaks[b - 1]) or (within and not is_cut):
                items = [item for item in items if item not in within] + [
                    _Item((start, end), code, 1.0) for code in codes
                ]
                matched += b - a
        if not matched:
            return answer
        is_whole = matched == len(words)
        surest = {item.code: item for item in sorted(items, key=lambda item: item.confidence)}
        kept = [item for item in items if surest[item.code] is item and (item.confidence == 1 or not is_whole)]
        kept.sort(key=lambda item: item.span[0])
        codes, confidences = tuple(item.code for item in kept), tuple(item.confidence for item in kept)
        confidence = 1.0 if is_whole else min(answer.confidence, prod(confidences))
        overruled = [Alternative(answer.codes, 0.0)] if is_whole else [Alternative(answer.codes, 1 - confidence)]
        alternatives = tuple(overruled) if codes != answer.codes else () if is_whole else answer.alternatives
        review = "" if is_whole else answer.review if codes else NO_CODE
        if codes and review == NO_CODE:
            review = "text with no code beside a dictionary term"
        return CodedLine(
            answer.text, codes, tuple(item.span for item in kept), confidences, confidence, alternatives, review
        )

    def _matches(self, words: list[str]) -> Iterator[tuple[int, int, tuple[str, ...]]]:
        """The longest entries, from left to right."""
        start = 0
        while start < len(words):
            for end in range(min(start + self._longest, len(words)), start, -1):
                if (codes := self._codes.get(" ".join(words[start:end]))) is not None:
                    yield start, end, codes
                    break
            start = end
