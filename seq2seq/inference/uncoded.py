"""The words of a line that got no code, and which of them need none."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array, find, range_sums
from icdseq.preprocessing.hashing import hashes
from icdseq.preprocessing.tokens import Tokens
from icdseq.seq2seq.model.line_model import Fillers
from icdseq.seq2seq.retrieval.matches import Matches

_SHORTEST_TERM = 3  # letters of an unknown word that may be a diagnosis


class Uncoded(NamedTuple):
    """A row for each word."""

    all: Array
    negated: Array
    """In a clause that has a negating word outside its terms."""
    unexplained: Array
    """Neither negated nor filler."""
    knows_fillers: bool

    def missed(self, memory: Matches, unknown_letters: Array) -> Array:
        """The words at which a term may have been lost."""
        starts = self.all[memory.first]
        if not self.knows_fillers:
            lost: Array = memory.first[starts]
            return lost
        known = memory.first[starts & (range_sums(self.unexplained, memory.first, memory.last) > 0)]
        return np.concatenate([known, np.flatnonzero(self.unexplained & (unknown_letters >= _SHORTEST_TERM))])


def explain(is_uncoded: Array, is_mention: Array, tokens: Tokens, fillers: Sequence[Fillers | None]) -> Uncoded:
    """`fillers` are each model's. If one has none, nothing is said of any word."""
    known = [each for each in fillers if each]
    if len(known) < len(fillers):
        return Uncoded(is_uncoded, np.zeros_like(is_uncoded), np.zeros_like(is_uncoded), False)
    is_uncoded = is_uncoded & ~is_mention
    keys = hashes(tokens.words)
    is_filler = np.array([word.isdigit() for word in tokens.words], bool)
    negates = np.zeros_like(is_filler)
    for each in known:
        is_filler |= find(each.plain, keys) >= 0
        negates |= find(each.negating, keys) >= 0
    negated = is_uncoded & (np.bincount(tokens.clause, is_uncoded & negates[tokens.word]) > 0)[tokens.clause]
    return Uncoded(is_uncoded, negated, is_uncoded & ~negated & ~is_filler[tokens.word], True)
