"""Beam search for the code sequences of many terms at once. A beam of 1 is greedy search."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array
from icdseq.preprocessing.align import MOST_CODES
from icdseq.seq2seq.model.line_model import CHOICES

type Step = Callable[[Array, Array], tuple[Array, Array, Array]]
"""Terms [A] and their codes so far [A, T] to next codes [A, K], their probabilities, and that of yet another [A]."""


class Choices(NamedTuple):
    """Each term's likeliest codings, best first."""

    codes: Array
    """[term, choice, position], padded with -1."""
    probability: Array
    """[term, choice]"""


def search(step: Step, count: int, beam: int = 1, longest: int = MOST_CODES) -> Choices:
    """A sequence has one to `longest` codes, all different."""
    term, prefix, score = np.arange(count), np.empty((count, 0), np.int64), np.ones(count)
    best = np.zeros(count)
    terms, sequences, scores = [term[:0]], [np.empty((0, 1), np.int64)], [score[:0]]
    while len(term):
        codes, probability, more = step(term, prefix)
        probability = probability * score[:, None] * (codes[:, :, None] != prefix[:, None]).all(2)
        more = more[:, None] * (prefix.shape[1] + 1 < longest)
        parent = np.repeat(np.arange(len(term)), codes.shape[1])
        term, prefix = term[parent], np.column_stack([prefix[parent], codes.ravel()])
        ended, score = (probability * (1 - more)).ravel(), (probability * more).ravel()
        terms.append(term)
        sequences.append(prefix)
        scores.append(ended)
        np.maximum.at(best, term, ended)
        # A score can only fall, so a prefix that is already behind a whole sequence cannot win.
        hopeful = np.flatnonzero(score > best[term])
        hopeful = hopeful[ranks(term[hopeful], score[hopeful]) < beam]
        term, prefix, score = term[hopeful], prefix[hopeful], score[hopeful]
    return best_choices(count, np.concatenate(terms), stack(sequences), np.concatenate(scores))


def stack(sequences: list[Array]) -> Array:
    """Join arrays of sequences, padding the shorter ones with -1."""
    stacked = np.full((sum(map(len, sequences)), max(each.shape[1] for each in sequences)), -1)
    row = 0
    for each in sequences:
        stacked[row : row + len(each), : each.shape[1]] = each
        row += len(each)
    return stacked


def best_choices(count: int, term: Array, sequences: Array, score: Array) -> Choices:
    rank = ranks(term, score)
    kept = np.flatnonzero((rank < CHOICES) & (score > 0))
    choices = Choices(np.full((count, CHOICES, sequences.shape[1]), -1), np.zeros((count, CHOICES)))
    choices.codes[term[kept], rank[kept]] = sequences[kept]
    choices.probability[term[kept], rank[kept]] = score[kept]
    return choices


def ranks(group: Array, score: Array) -> Array:
    """Each score's place within its group, from 0 for the highest. Scores are not negative."""
    # The bits of such a float sort as it does, which saves a second sort.
    order = np.argsort((group << 32) - score.astype(np.float32).view(np.int32), kind="stable")
    places = np.arange(len(group))
    opens = np.diff(group[order], prepend=-1) != 0
    rank = np.empty(len(group), np.int64)
    rank[order] = places - np.maximum.accumulate(places * opens)
    return rank
