"""An office's own dictionary, given at coding time."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from icdseq.corpora.arrays import numbered
from icdseq.corpora.records import Line
from icdseq.preprocessing.normalise import words
from icdseq.preprocessing.tokens import Tokens
from icdseq.seq2seq.retrieval.matches import Matches, Retriever
from icdseq.seq2seq.retrieval.memory import LISTED


class Dictionary(Retriever):
    def __init__(self, entries: Iterable[Line]) -> None:
        """Where entries disagree, the commonest coding stands, and among equals the last."""
        votes: dict[tuple[str, ...], Counter[tuple[str, ...]]] = defaultdict(Counter)
        for entry in reversed(list(entries)):
            if entry.codes and (wording := tuple(words(entry.text))):
                votes[wording][tuple(dict.fromkeys(entry.codes))] += 1
        codings = [counts.most_common(1)[0][0] for counts in votes.values()]
        self.codes, numbers = numbered([code for coding in codings for code in coding])
        lengths = np.array(list(map(len, codings)), np.int64)
        self._codings = np.full((len(codings), lengths.max(initial=1)), -1)
        self._codings[np.arange(self._codings.shape[1]) < lengths[:, None]] = numbers
        self._rows = {wording: row for row, wording in enumerate(votes)}
        self._longest = {wording[0]: len(wording) for wording in sorted(votes, key=len)}  # by first word

    def retrieve(self, tokens: Tokens) -> Matches:
        """The longest entries of each line, from left to right, so that none overlaps another."""
        text = [tokens.words[index] for index in tokens.word.tolist()]
        longest = np.array([self._longest.get(word, 0) for word in tokens.words], np.int64)[tokens.word]
        starts = np.flatnonzero(longest)
        stops = np.minimum(starts + longest[starts], np.searchsorted(tokens.text, tokens.text[starts], "right"))
        found, free = [], 0
        for start, furthest in zip(starts.tolist(), stops.tolist(), strict=True):
            for stop in range(furthest, start, -1) if start >= free else ():
                if (row := self._rows.get(tuple(text[start:stop]))) is not None:
                    found.append((start, stop - 1, row))
                    free = stop
                    break
        first, last, rows = np.array(found, np.int64).reshape(-1, 3).T
        return Matches(first, last, self._codings[rows], np.full(len(rows), LISTED))
