"""Near matches: the known term that shares the most telling words with a stretch of text. Only hashes are kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array, find, spread
from icdseq.preprocessing.align import Example
from icdseq.preprocessing.hashing import hashes
from icdseq.preprocessing.normalise import stems
from icdseq.preprocessing.tokens import Tokens, tokenise
from icdseq.seq2seq.retrieval.memory import place_terms

_ROOT = 7  # letters of a stem that count
_MOST_CANDIDATES = 400


class Neighbours(NamedTuple):
    """A row for each stretch of words and each code near it."""

    stretch: Array
    code: Array
    similarity: Array
    """The cosine between TF-IDF vectors, to the code's nearest term."""


@dataclass(frozen=True)
class TermIndex:
    """An inverted index: word i is in the terms `terms[bounds[i]:bounds[i + 1]]`, which are sorted."""

    words: Array
    bounds: Array
    terms: Array
    codes: Array
    norms: Array
    """These two have a row for each term."""

    @classmethod
    def of(cls, examples: Sequence[Example], numbers: Mapping[str, int]) -> TermIndex:
        """The examples' terms of one code."""
        tokens = tokenise([example.line.text for example in examples])
        first, last, codings = place_terms(examples, tokens)
        code = np.array([numbers[codes[0]] if len(codes) == 1 else -1 for codes in codings], np.int64)
        keys = tokens.stem_sums[last + 1] - tokens.stem_sums[first] + code.astype(np.uint64)
        kept = np.unique(keys, return_index=True)[1]
        kept = kept[code[kept] >= 0]
        term, word = _bags(tokens, first[kept], last[kept])
        order = np.argsort(word, kind="stable")
        words, counts = np.unique(word, return_counts=True)
        norms = np.sqrt(np.bincount(term[order], np.repeat(_weights(counts, len(kept)), counts), len(kept)))
        bounds = np.concatenate([[0], np.cumsum(counts)])
        return cls(
            words,
            bounds.astype(np.int32),
            term[order].astype(np.int32),
            code[kept].astype(np.int32),
            norms.astype(np.float16),
        )

    def search(self, tokens: Tokens, first: Array, last: Array) -> Neighbours:
        """Candidates are the terms that hold one of a stretch's rarest words."""
        stretch, key = _bags(tokens, first, last)
        word = find(self.words, key)
        counts = np.where(word < 0, 0, self.bounds[word + 1] - self.bounds[word]).astype(np.int64)
        order = np.lexsort((counts, stretch))
        stretch, word, counts = stretch[order], word[order], counts[order]
        weights = _weights(counts, len(self.codes))
        starts, sizes = np.searchsorted(stretch, np.arange(len(first))), np.bincount(stretch, minlength=len(first))
        running = np.cumsum(counts)
        taken = counts * (running - (running - counts)[starts[stretch]] <= _MOST_CANDIDATES)
        taker, posting = spread(self.bounds[word], taken)
        pairs = np.unique((stretch[taker] << 32) + self.terms[posting])
        owner, term = pairs >> 32, pairs & 0xFFFFFFFF
        pair, row = spread(starts[owner], sizes[owner])
        is_shared = find(self._postings, (word[row] << 32) + term[pair]) >= 0
        lengths = np.sqrt(np.bincount(stretch, weights, len(first)))
        similarity = np.bincount(pair, weights[row] * is_shared, len(pairs)) / (lengths[owner] * self.norms[term])
        nearest = np.argsort(-similarity, kind="stable")
        best = nearest[np.unique(((owner << 32) + self.codes[term])[nearest], return_index=True)[1]]
        return Neighbours(owner[best], self.codes[term[best]].astype(np.int64), similarity[best])

    @cached_property
    def _postings(self) -> Array:
        postings: Array = np.repeat(np.arange(len(self.words)) << 32, np.diff(self.bounds)) + self.terms
        return postings


def _weights(counts: Array, terms: int) -> Array:
    """The squared inverse document frequency."""
    weights: Array = np.log((terms + 2) / (counts + 1)) ** 2
    return weights


def _bags(tokens: Tokens, first: Array, last: Array) -> tuple[Array, Array]:
    """The distinct words of each stretch, in the stretches' order: its number, and the word's hash."""
    stretch, places = spread(first, last - first + 1)
    distinct, word = np.unique(tokens.word[places], return_inverse=True)
    keys = hashes([stem[:_ROOT] for stem in stems([tokens.words[each] for each in distinct.tolist()])])
    pairs = np.unique((stretch << 32) + keys[word])
    return pairs >> 32, (pairs & 0xFFFFFFFF).astype(np.uint32)
