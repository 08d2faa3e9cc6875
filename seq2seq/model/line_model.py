"""A trained model as coding needs it: plain arrays, settings, and a network to run."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array, numbered
from icdseq.corpora.icd import category
from icdseq.preprocessing.levels import Level
from icdseq.seq2seq.model.calibration import Calibration
from icdseq.seq2seq.model.runtime import Forward
from icdseq.seq2seq.retrieval.memory import Memory
from icdseq.seq2seq.retrieval.near import TermIndex
from icdseq.seq2seq.retrieval.spelling import Speller

CHOICES = 5
"""How many next codes the decoder gives, and so how many codings of a term are kept."""


class Table(NamedTuple):
    """Vectors as int8 multiples of `step`."""

    rows: Array
    step: float

    @classmethod
    def of(cls, vectors: Array) -> Table:
        step = float(np.float32(max(vectors.max(initial=0), -vectors.min(initial=0), 1e-6) / 127))
        return cls(np.rint(vectors / step).astype(np.int8), step)

    def vectors(self, index: Array) -> Array:
        """Those rows, with zeros for an index of -1."""
        vectors: Array = self.rows[index] * np.where(index < 0, 0, self.step).astype(np.float32)[..., None]
        return vectors


@dataclass(frozen=True)
class Vocabulary:
    """What a model can read and emit."""

    level: Level
    languages: tuple[str, ...]
    context: tuple[str, ...]
    """Which of a line's sex, age, number and language it has learnt to use."""
    codes: tuple[str, ...]
    counts: Array
    """How many training lines had each code."""
    ngrams: Array
    """The sorted hashes of the character n-grams that have a vector."""
    own_languages: tuple[str, ...] = ()
    """The languages that it was last trained for, without those that it only inherited."""
    implied: frozenset[str] = frozenset()
    """The codes that inference/implied.py may add to its lines or take from them."""

    @cached_property
    def code_numbers(self) -> dict[str, int]:
        return {code: place for place, code in enumerate(self.codes)}

    @cached_property
    def categories(self) -> Array:
        """A number for each code's category."""
        return numbered([category(code) for code in self.codes])[1]


class Fillers(NamedTuple):
    """Sorted hashes of the words that need no code."""

    plain: Array
    negating: Array


@dataclass(frozen=True)
class Model:
    vocabulary: Vocabulary
    spelling: Table
    code_vectors: Table
    memory: Memory
    known_words: Array
    """Sorted keys of the words met in training."""
    encoder: Forward
    decoder: Forward
    """network.py's `Encoder` and `NextCode`."""
    calibration: Calibration
    fillers: Fillers | None = None
    term_index: TermIndex | None = None
    speller: Speller | None = None
    """These three are None in a model of text version 1."""
