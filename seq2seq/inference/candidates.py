"""From terms to the codes that a line may get, and the choice among them."""

from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array, find
from icdseq.preprocessing.tokens import Tokens, covered
from icdseq.seq2seq.inference.search import ranks
from icdseq.seq2seq.inference.spans import Spans
from icdseq.seq2seq.inference.terms import Terms

_LEAST_CONFIDENCE = 0.38  # F1 gains from a code that is right about half as often as F1 itself


class Candidates(NamedTuple):
    """The codes that are some term's best, once for each line, in text order."""

    line: Array
    code: Array
    term: Array
    """The term that gives the code its highest probability."""
    support: Array
    """The network's probability that any term of the line has the code."""
    presence: Array
    """The probability that a term starts where that one does."""
    leads: Array
    """Whether it is the best reading of the terms that start there."""
    total: Array
    """The sum of the terms' probabilities, which is its own if they are rival readings of the same words."""


def find_candidates(terms: Terms, tokens: Tokens, code_count: int) -> Candidates:
    spans, choices, _ = terms
    term, choice, position = np.nonzero(choices.codes >= 0)
    key = tokens.text[spans.first[term]] * code_count + choices.codes[term, choice, position]
    probability = spans.presence[term] * choices.probability[term, choice]
    is_best = np.flatnonzero(choice == 0)
    keys, earliest, own = np.unique(key[is_best], return_index=True, return_inverse=True)
    strongest = np.zeros(len(keys), np.int64)
    weakest_first = np.argsort(probability[is_best], kind="stable")
    strongest[own[weakest_first]] = term[is_best[weakest_first]]
    candidate = find(keys, key)
    # Terms with the same start exclude each other; the rest are taken to be independent.
    counted = np.flatnonzero(candidate >= 0)
    pairs, pair = np.unique((candidate[counted] << 32) + spans.first[term[counted]], return_inverse=True)
    support = probability_of_any(pairs >> 32, np.bincount(pair, probability[counted]), len(keys))
    total = np.bincount(candidate[counted], probability[counted], len(keys))
    leads = ranks(spans.first, spans.presence * choices.probability[:, 0]) == 0
    order = np.argsort(earliest)
    term = strongest[order]
    line, code = np.divmod(keys[order], code_count)
    return Candidates(line, code, term, support[order], spans.start_probability[term], leads[term], total[order])


def choose(candidates: Candidates, spans: Spans, confidence: Array, abstains: bool) -> Array:
    """Which candidates are emitted. A model that does not abstain gives a code to every likely term."""
    if abstains:
        return confidence >= _LEAST_CONFIDENCE
    is_likely = confidence >= 0.5
    first, last = spans.first[candidates.term], spans.last[candidates.term]
    is_coded = covered(first[is_likely], last[is_likely], int(last.max(initial=0)) + 1)
    chosen: Array = is_likely | (candidates.leads & (candidates.presence >= 0.5) & ~is_coded[first])
    return chosen


def probability_of_any(group: Array, probability: Array, count: int) -> Array:
    """The probability that at least one of each group's independent events happens."""
    anything: Array = -np.expm1(np.bincount(group, np.log1p(-np.minimum(probability, 1 - 1e-9)), count))
    return anything
