"""Which stretches of words are terms: by the encoder's probabilities, and by a user's dictionary."""

from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array, range_sums
from icdseq.preprocessing.tokens import Tokens, covered
from icdseq.seq2seq.inference.search import ranks
from icdseq.seq2seq.retrieval.matches import Matches

_LEAST_START = 0.05
_LEAST_END = 0.08


class Spans(NamedTuple):
    """Possible terms, in text order, from word `first` to word `last`."""

    first: Array
    last: Array
    presence: Array
    """The probability that those words are a term."""

    @property
    def start_probability(self) -> Array:
        """The probability that any term starts where each does."""
        total: Array = np.bincount(self.first, self.presence)[self.first]
        return total

    def nesting(self, count: int) -> Array:
        """For each of `count` words, the probability that a term which starts before it runs on into it."""
        inner = self.last - self.first
        words = np.arange(inner.sum()) + np.repeat(self.first + 1 - np.cumsum(inner) + inner, inner)
        nesting: Array = np.minimum(np.bincount(words, np.repeat(self.presence, inner), count), 1)
        return nesting


def find_spans(starts: Array, stops: Array) -> Spans:
    """From each word's probability of starting a term, and of ending one that reaches it.

    A start keeps its median end and every other likely one, which share its probability.
    """
    first = last = np.flatnonzero(starts > _LEAST_START)
    reaching = np.ones(len(first))
    found = [(first[:0], last[:0], reaching[:0])]
    while len(first):
        ending = reaching * stops[last]
        is_kept = (starts[first] * ending > _LEAST_END) | ((reaching > 0.5) & (reaching - ending <= 0.5))
        found.append((first[is_kept], last[is_kept], ending[is_kept]))
        reaching = reaching - ending
        goes_on = (reaching > 0.5) | (starts[first] * reaching > _LEAST_END)
        first, last, reaching = first[goes_on], last[goes_on] + 1, reaching[goes_on]
    first, last, ending = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(first, kind="stable")
    return Spans(first[order], last[order], (starts[first] * ending / np.bincount(first, ending)[first])[order])


def apply_dictionary(spans: Spans, entries: Matches, tokens: Tokens, is_unknown: Array) -> tuple[Spans, Matches]:
    """The spans that are left for the decoder, and the dictionary's matches that replace the others.

    A match counts if it holds whole terms or stands between punctuation, so that "no X" does not become X. One that
    is part of a longer term, as in "diabetes, type 2", counts only if the model knows none of its words.
    """
    count = len(tokens.word)
    is_likely = (spans.start_probability >= 0.5) & (ranks(spans.first, spans.presence) == 0)
    first, last = spans.first[is_likely], spans.last[is_likely]
    runs_on = covered(first, last - 1, count)
    is_cut = runs_on[entries.first - 1] | runs_on[entries.last]
    has_term = range_sums(np.bincount(first, minlength=count), entries.first, entries.last) > 0
    is_apart = tokens.are_apart(entries.first, entries.last)
    is_new = range_sums(~is_unknown, entries.first, entries.last) == 0
    entries = entries.where((~is_cut & (has_term | is_apart)) | (is_apart & is_new))
    taken = range_sums(covered(entries.first, entries.last, count), spans.first, spans.last)
    stays = (taken == 0) | (is_likely & (taken <= spans.last - spans.first))
    return Spans(*(column[stays] for column in spans)), entries
