"""The predictors of the two logistic regressions that give a code's confidence and a line's.

A model folder stores their weights in this order, so a new predictor goes last.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array, find, range_sums
from icdseq.corpora.records import Line
from icdseq.preprocessing.tokens import Tokens
from icdseq.seq2seq.inference.candidates import Candidates, probability_of_any
from icdseq.seq2seq.inference.terms import Terms
from icdseq.seq2seq.model.calibration import logit
from icdseq.seq2seq.model.features import language_numbers
from icdseq.seq2seq.model.line_model import Model
from icdseq.seq2seq.retrieval.matches import Matches
from icdseq.seq2seq.retrieval.memory import RELIABILITY, word_keys


class Letters(NamedTuple):
    """How many letters each word has, and the same for only the words that no model knows."""

    all: Array
    unknown: Array

    def unknown_share(self, tokens: Tokens, count: int) -> Array:
        """For each of `count` lines; 1 for a line with no letters."""
        total, unknown = (np.bincount(tokens.text, letters, count) for letters in self)
        return np.where(total, unknown / np.maximum(total, 1), 1)


def count_letters(models: Sequence[Model], lines: Sequence[Line], tokens: Tokens) -> Letters:
    letters = np.array([0 if word.isdigit() else len(word) for word in tokens.words], np.int64)[tokens.word]
    unknown = letters
    for model in models:
        language = language_numbers(lines, model.vocabulary.languages)[tokens.text]
        unknown = unknown * (find(model.known_words, word_keys(tokens, language)) < 0)
    return Letters(letters, unknown)


def code_predictors(found: Candidates, terms: Terms, memory: Matches, letters: Letters, counts: Array) -> list[Array]:
    """`memory` is one model's matches, and `counts` how many training lines had each code."""
    first, last = terms.spans.first[found.term], terms.spans.last[found.term]
    best, second = terms.choices.probability[found.term, :2].T
    remembered, trust = memory.of_spans(first, last)
    agrees = remembered == found.code
    return [
        logit(found.support),
        np.ones(len(best)),
        logit(best),
        logit(found.presence) / 2,
        best - second,
        found.leads * 1.0,
        agrees * 1.0,
        agrees * logit(found.support) / 2,
        agrees * logit(RELIABILITY[trust]),
        ~agrees * RELIABILITY[trust],
        range_sums(letters.unknown, first, last) / np.maximum(range_sums(letters.all, first, last), 1),
        np.log(last - first + 1),
        np.log1p(counts[found.code]) / 2,
    ]


def line_predictors(
    found: Candidates, confidence: Array, emitted: Array, tokens: Tokens, is_uncoded: Array, unknown: Array
) -> list[Array]:
    """`confidence` and `emitted` have a row for each candidate, `is_uncoded` for each word, `unknown` for each line."""
    count = len(unknown)
    all_right = 1 - probability_of_any(found.line, np.where(emitted, 1 - confidence, confidence), count)
    words = np.bincount(tokens.text, minlength=count)
    uncoded = np.bincount(tokens.text, is_uncoded, count)
    codes = np.bincount(found.line[emitted], minlength=count)
    return [
        logit(all_right),
        np.ones(count),
        probability_of_any(found.line[~emitted], (found.presence * found.leads)[~emitted], count),
        unknown,
        uncoded / np.maximum(words, 1),
        np.log1p(uncoded),
        np.log1p(codes),
        (codes == 0) * 1.0,
    ]
