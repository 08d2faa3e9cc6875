"""The known word that a misspelt one is a single slip away from, by symmetric deletion. Only hashes are kept."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from icdseq.corpora.arrays import Array, find
from icdseq.preprocessing.hashing import hashes

_SHORTEST, _LONGEST = 5, 30  # letters; a shorter word has too many neighbours
_LEAST_USES = 3  # A rarer word may be a slip itself, or a name.
_MOST_WORDS = 30_000
_MOST_SHORT_RANK = 1500  # The shortest words are still so alike that only a slip for a very common one is likely.


@dataclass(frozen=True)
class Speller:
    """A row for each common word less one of its letters, and for the whole word."""

    keys: Array
    """Sorted hashes. Where words share one, the commonest has it."""
    places: Array
    letters: Array
    """Where the letter was, and its code point; both are 0 for a whole word."""
    ranks: Array
    """From 0 for the commonest word."""

    @classmethod
    def of(cls, uses: Counter[str]) -> Speller:
        words = [word for word, count in uses.most_common() if count >= _LEAST_USES and _can_be_corrected(word)]
        words = words[:_MOST_WORDS]
        rows = [(word, 0, 0, rank) for rank, word in enumerate(words)]
        rows += [
            (rest, place, ord(word[place]), rank) for rank, word in enumerate(words) for place, rest in _deletions(word)
        ]
        keys, kept = np.unique(hashes([row[0] for row in rows]), return_index=True)
        places, letters, ranks = np.array([row[1:] for row in rows], np.uint16).reshape(-1, 3)[kept].T
        return cls(keys, places.astype(np.uint8), letters.copy(), ranks.copy())

    def neighbours(self, words: Sequence[str]) -> Iterator[tuple[int, str, str]]:
        """Known words with a letter more, less, changed or swapped, each as its rank, itself and the word given."""
        asked = [(word, *each) for word in filter(_can_be_corrected, words) for each in [(-1, word), *_deletions(word)]]
        rows = find(self.keys, hashes([rest for _, _, rest in asked]))
        found = []
        for number in np.flatnonzero(rows >= 0).tolist():
            (word, deleted, rest), row = asked[number], rows[number]
            place, letter = int(self.places[row]), chr(self.letters[row]).strip("\0")
            is_swap = abs(place - deleted) == 1 and letter == word[deleted]
            is_likely = len(word) > _SHORTEST or self.ranks[row] < _MOST_SHORT_RANK
            if is_likely and (not letter or deleted in {-1, place} or is_swap):
                found.append((int(self.ranks[row]), rest[:place] + letter + rest[place:], word))
        # Two hashes may be equal by chance, and the word that then comes out is no known one.
        is_known = find(self.keys, hashes([known for _, known, _ in found])) >= 0
        return (each for each, is_so in zip(found, is_known.tolist(), strict=True) if is_so)


def corrections(spellers: Sequence[Speller], words: Sequence[str]) -> dict[str, str]:
    """The commonest neighbour of each of the words that has one."""
    found = sorted((each for speller in spellers for each in speller.neighbours(words)), reverse=True)
    return {word: known for _, known, word in found}


def _can_be_corrected(word: str) -> bool:
    return _SHORTEST <= len(word) <= _LONGEST and word.isalpha() and max(word) <= "\uffff"


def _deletions(word: str) -> Iterator[tuple[int, str]]:
    return ((place, word[:place] + word[place + 1 :]) for place in range(len(word)))
