"""An office's own dictionary at coding time, which wins wherever it matches exactly."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from icdseq.corpora.records import Alternative, CodedLine, Line
from icdseq.preprocessing.normalise import wording
from icdseq.preprocessing.tokens import EDGE, LONGEST_WINDOW, SYMBOL
from icdseq.seq2seq.decision import Decision
from icdseq.seq2seq.review import LOW_CONFIDENCE, NO_CODE


class _Item(NamedTuple):
    """A code at words `start` up to `end` of a chunk."""

    start: int
    end: int
    code: str
    confidence: float


class _Words(NamedTuple):
    """A chunk's words, as lists."""

    text: list[str]
    start: list[int]
    end: list[int]
    has_break: list[bool]
    """Whether punctuation or the end of a line follows."""
    is_unknown: list[bool]


class HouseTerms:
    def __init__(self, entries: Iterable[Line]) -> None:
        """Where entries disagree, the commonest coding stands, and among equals the last."""
        votes: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        for entry in reversed(list(entries)):
            if entry.codes is not None:
                votes[wording(entry.text)][tuple(dict.fromkeys(entry.codes))] += 1
        self._codes = {key: codings.most_common(1)[0][0] for key, codings in votes.items()}
        self._longest: Counter[str] = Counter()  # by first word
        for key in self._codes:
            first, *rest = key.split(" ")
            self._longest[first] = max(self._longest[first], 1 + len(rest))
        self.codes = frozenset(code for codes in self._codes.values() for code in codes)

    def apply(self, answers: list[CodedLine], decision: Decision, names: Sequence[str]) -> list[CodedLine]:
        tokens = decision.tokens
        words = _Words(
            [tokens.words[index] for index in tokens.word.tolist()],
            tokens.start.tolist(),
            tokens.end.tolist(),
            ((tokens.gap < SYMBOL) | (tokens.gap == EDGE)).tolist(),
            decision.unknown_words.tolist(),
        )
        items = _occurrences(decision, names)
        bounds = pairwise(tokens.text.searchsorted(range(len(answers) + 1)).tolist())
        return [
            self._overrule(answer, words, line, items[_from(items, line.start) : _from(items, line.stop)])
            for answer, line in zip(answers, (range(*each) for each in bounds), strict=True)
        ]

    def _overrule(self, answer: CodedLine, words: _Words, line: range, items: list[_Item]) -> CodedLine:
        """A match counts if it holds whole terms or stands between punctuation, so "no X" does not become X.

        One that is part of a longer term, as in "diabetes, type 2", changes no code but leaves the line in doubt.
        """
        overruled, added, matched, is_doubtful = set[_Item](), list[_Item](), 0, False
        for start, end, codes in self._matches(words.text, line):
            near = items[_from(items, start - LONGEST_WINDOW) : _from(items, end)]
            within = {item for item in near if start <= item.start and item.end <= end}
            is_cut = any(start < item.end and item not in within for item in near)
            stands_apart = words.has_break[start - 1] and words.has_break[end - 1]
            if (not is_cut and (within or stands_apart)) or (stands_apart and all(words.is_unknown[start:end])):
                overruled |= within
                added += [_Item(start, end, code, 1.0) for code in codes]
                matched += end - start
            elif stands_apart and not set(codes) <= set(answer.codes):
                is_doubtful = True
        if not matched:
            return answer._replace(doubts=answer.doubts or LOW_CONFIDENCE) if is_doubtful else answer
        is_whole = matched == len(line)
        remaining = [*added, *(item for item in items if item not in overruled and not is_whole)]
        kept: dict[str, _Item] = {}
        for item in sorted(remaining, key=lambda item: item.start):
            kept.setdefault(item.code, item)
        confidence = 1.0 if is_whole else min([answer.confidence, *(item.confidence for item in kept.values())])
        review = () if is_whole else LOW_CONFIDENCE if is_doubtful or answer.doubts == NO_CODE else answer.doubts
        return CodedLine(
            answer.text,
            tuple(kept),
            tuple((words.start[item.start], words.end[item.end - 1]) for item in kept.values()),
            tuple(item.confidence for item in kept.values()),
            confidence,
            () if set(kept) == set(answer.codes) else (Alternative(answer.codes, 1 - confidence),),
            review if kept or is_whole else NO_CODE,
        )

    def _matches(self, words: list[str], line: range) -> Iterator[tuple[int, int, tuple[str, ...]]]:
        """The longest entries, from left to right."""
        free = line.start
        for start in line:
            ends = range(min(start + self._longest[words[start]], line.stop), start, -1) if start >= free else ()
            for end in ends:
                if (codes := self._codes.get(" ".join(words[start:end]))) is not None:
                    yield start, end, codes
                    free = end
                    break


def _from(items: list[_Item], word: int) -> int:
    return bisect_left(items, word, key=lambda item: item.start)


def _occurrences(decision: Decision, names: Sequence[str]) -> list[_Item]:
    """Each emitted code at every likely term that has it: overruling one term must not lose another's code."""
    proposals, found, kept = decision.proposals, decision.candidates, decision.kept
    emitted = zip(found.line[kept].tolist(), found.code[kept].tolist(), strict=True)
    confidences = dict(zip(emitted, decision.code_confidence[kept].tolist(), strict=True))
    terms = np.union1d(found.term[kept], np.flatnonzero(proposals.presence >= 0.5))
    first = proposals.first[terms]
    columns = decision.tokens.text[first], first, proposals.last[terms] + 1, proposals.choices.codes[terms, 0]
    return [
        _Item(start, end, names[code], confidences[line, code])
        for line, start, end, codes in zip(*(column.tolist() for column in columns), strict=True)
        for code in codes
        if (line, code) in confidences
    ]
