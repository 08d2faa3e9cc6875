"""What every source of known wordings gives: the stretches of words that it knows, with their codes."""

from typing import NamedTuple, Protocol

import numpy as np

from icdseq.corpora.arrays import Array, find
from icdseq.preprocessing.tokens import Tokens

# A word's position in a match, as in BIOES tagging; 0 is outside.
SINGLE, BEGIN, INSIDE, END = 1, 2, 3, 4
POSITION_KINDS = 5


class WordMatches(NamedTuple):
    """Matches as the network takes them, a row for each word; 0, or -1 for a code, where there is none."""

    trust: Array
    position: Array
    """The trust of the longest match that the word is in, and the word's position in it."""
    starting_trust: Array
    length: Array
    code: Array
    """The trust, length and first code of the longest match that starts at the word."""

    def hints(self, words: Array, inside: Array) -> Array:
        """The code of the longest match that starts within each term. Both arguments are [term, word]."""
        start = words[np.arange(len(words)), (self.length[words] * inside + inside).argmax(1)]
        codes: Array = self.code[start]
        return codes


class Matches(NamedTuple):
    """A row for each match, from word `first` to word `last` of a batch. Matches may overlap."""

    first: Array
    last: Array
    codes: Array
    """[match, position] in the source's own numbering, padded with -1."""
    trust: Array
    """One of memory.py's grades of reliability. A source of near matches gives lower ones."""

    def where(self, kept: Array) -> Matches:
        return Matches(*(column[kept] for column in self))

    def of_spans(self, first: Array, last: Array) -> tuple[Array, Array]:
        """The first code and the trust of the match that is exactly each span; -1 and 0 where there is none."""
        keys = (self.first << 32) + self.last
        order = np.argsort(keys)
        row = np.append(order, -1)[find(keys[order], (first << 32) + last)]
        return np.append(self.codes[:, 0], -1)[row], np.append(self.trust, 0)[row]

    def outermost(self, count: int) -> Matches:
        """Those that are no part of a longer one, in a batch of `count` words."""
        reach = np.full(count + 1, -1)
        np.maximum.at(reach, self.first + 1, self.last)
        return self.where((reach[self.first + 1] == self.last) & (np.maximum.accumulate(reach)[self.first] < self.last))

    def by_word(self, count: int) -> WordMatches:
        found = WordMatches(*(np.full(count, nothing) for nothing in (0, 0, 0, 0, -1)))
        order = np.argsort(self.last - self.first, kind="stable")  # The longest are written last, and so stay.
        first, trust = self.first[order], self.trust[order]
        length = self.last[order] - first + 1
        found.starting_trust[first], found.length[first], found.code[first] = trust, length, self.codes[order, 0]
        row = np.repeat(np.arange(len(first)), length)
        offset = np.arange(len(row)) - (np.cumsum(length) - length)[row]
        begins, ends = offset == 0, offset == length[row] - 1
        found.trust[first[row] + offset] = trust[row]
        found.position[first[row] + offset] = np.array([INSIDE, BEGIN, END, SINGLE])[begins + 2 * ends]
        return found


class Retriever(Protocol):
    """A source of known wordings: a model's memory, or a user's dictionary."""

    def retrieve(self, tokens: Tokens) -> Matches: ...
