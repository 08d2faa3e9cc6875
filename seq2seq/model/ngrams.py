"""A word as the sum of the vectors of its character n-grams, as in fastText. Only their hashes are kept."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array, find
from icdseq.preprocessing.hashing import MIXER, hashes
from icdseq.preprocessing.normalise import plain_spellings

_GRAM_SIZES = (3, 4, 5)
_LONGEST_WORD = 48


class Bags(NamedTuple):
    """The known n-grams of some words: word i has the table rows `rows[bounds[i]:bounds[i + 1]]`."""

    rows: Array
    bounds: Array
    scale: Array
    """What each word's sum is multiplied by, so that long and short words weigh alike."""


def ngrams(words: Sequence[str]) -> tuple[Array, Array]:
    """The hashes of each word and of its 3- to 5-grams, and the word that each belongs to, in the words' order."""
    spellings = [f"<{spelling[:_LONGEST_WORD]}>" for spelling in plain_spellings(words)]
    sizes = np.fromiter(map(len, spellings), np.int64, len(words))
    letters = np.frombuffer(("".join(spellings) + " " * 4).encode("utf-32-le"), np.uint32).astype(np.uint64)
    owner = np.repeat(np.arange(len(words)), sizes)
    room = np.cumsum(sizes)[owner] - np.arange(len(owner))
    grams = np.empty((len(owner), len(_GRAM_SIZES) + 1), np.uint32)
    rolling = np.zeros(len(owner), np.uint64)
    for size in range(1, _GRAM_SIZES[-1] + 1):
        rolling = (rolling + letters[size - 1 : size - 1 + len(owner)]) * MIXER
        if size in _GRAM_SIZES:
            grams[:, _GRAM_SIZES.index(size)] = rolling >> np.uint64(32)
    grams[room == 1, -1] = hashes(words)
    fits = np.column_stack([*(room >= size for size in _GRAM_SIZES), room == 1])
    return grams[fits], np.repeat(owner, fits.sum(1))


def choose_ngrams(words: Sequence[str], counts: Array, most: int) -> Array:
    """The sorted hashes worth a vector: first those of many words, and of short or common ones."""
    found, owner = ngrams(words)
    distinct, index = np.unique(found, return_inverse=True)
    worth = np.bincount(index, np.sqrt(counts)[owner] / np.sqrt(np.bincount(owner))[owner])
    return np.sort(distinct[np.argsort(-worth, kind="stable")[:most]])


def bags(words: Sequence[str], known: Array) -> Bags:
    found, owner = ngrams(words)
    rows = find(known, found)
    bounds = np.searchsorted(owner[rows >= 0], np.arange(len(words) + 1))
    return Bags(rows[rows >= 0], bounds, (np.bincount(owner, minlength=len(words)) ** -0.5).astype(np.float32))


def word_vectors(words: Bags, table: Array, step: float) -> Array:
    """Sum the rows of an int8 table whose unit is `step`. Integer sums are exact in any order."""
    sizes = np.diff(words.bounds)
    order = np.argsort(-sizes)
    starts, sums = words.bounds[order], np.zeros((len(sizes), table.shape[1]), np.int16)
    for slot, count in enumerate(np.searchsorted(-sizes[order], -np.arange(sizes.max(initial=0))).tolist()):
        sums[:count] += table.take(words.rows[starts[:count] + slot], axis=0)
    vectors = np.empty(sums.shape, np.float32)
    vectors[order] = sums
    vectors *= (words.scale * np.float32(step))[:, None]
    return vectors
