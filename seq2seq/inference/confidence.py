"""The predictors of the two logistic regressions that give a code's confidence and a line's.

A model folder stores their weights in this order, so a new predictor goes last, where older models ignore it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array, find, range_sums
from icdseq.corpora.records import Line
from icdseq.preprocessing.tokens import Tokens
from icdseq.seq2seq.inference.candidates import Candidates, probability_of_any
from icdseq.seq2seq.inference.terms import Terms
from icdseq.seq2seq.inference.uncoded import Uncoded
from icdseq.seq2seq.model.calibration import logit
from icdseq.seq2seq.model.features import language_numbers
from icdseq.seq2seq.model.line_model import Model
from icdseq.seq2seq.retrieval.matches import Matches
from icdseq.seq2seq.retrieval.memory import RELIABILITY, word_keys
from icdseq.seq2seq.retrieval.spelling import corrections


class Letters(NamedTuple):
    """How many letters each word has, and the same for only the words that no model knows or that were corrected."""

    all: Array
    unknown: Array
    corrected: Array

    def unknown_share(self, tokens: Tokens, count: int) -> Array:
        """For each of `count` lines; 1 for a line with no letters."""
        total, unknown = (np.bincount(tokens.text, letters, count) for letters in (self.all, self.unknown))
        return np.where(total, unknown / np.maximum(total, 1), 1)


def spell_check(models: Sequence[Model], lines: Sequence[Line], tokens: Tokens) -> tuple[Tokens, Letters]:
    """The words, with each that no model knows in any language read as its neighbour, if it has one."""
    letters = _count_letters(models, lines, tokens)
    spellers = [model.speller for model in models if model.speller]
    if len(spellers) < len(models) or not letters.unknown.any():
        return tokens, letters
    places = np.flatnonzero(letters.unknown)
    keys = word_keys(tokens, np.zeros_like(tokens.word))[places]
    is_new = np.all([find(model.known_words, keys) < 0 for model in models], axis=0)
    found = corrections(spellers, [tokens.words[word] for word in np.unique(tokens.word[places[is_new]]).tolist()])
    if not found:
        return tokens, letters
    corrected = letters.all * np.array([word in found for word in tokens.words])[tokens.word]
    return tokens.respelt(found), Letters(letters.all, letters.unknown - corrected, corrected)


def _count_letters(models: Sequence[Model], lines: Sequence[Line], tokens: Tokens) -> Letters:
    letters = np.array([0 if word.isdigit() else len(word) for word in tokens.words], np.int64)[tokens.word]
    unknown = letters
    for model in models:
        language = language_numbers(lines, model.vocabulary.languages)[tokens.text]
        unknown = unknown * (find(model.known_words, word_keys(tokens, language, model.memory.text_version)) < 0)
    return Letters(letters, unknown, np.zeros_like(letters))


def code_predictors(found: Candidates, terms: Terms, memory: Matches, letters: Letters, counts: Array) -> list[Array]:
    """`memory` is one model's matches, and `counts` how many training lines had each code."""
    first, last = terms.spans.first[found.term], terms.spans.last[found.term]
    best, second = terms.choices.probability[found.term, :2].T
    remembered, trust = memory.of_spans(first, last)
    agrees = remembered == found.code
    nesting = terms.spans.nesting(len(letters.all))[first]
    is_outermost = memory.outermost(len(letters.all)).of_spans(first, last)[1] > 0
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
        logit(np.minimum(found.total, 0.995)) / 2,
        range_sums(letters.corrected, first, last) / np.maximum(range_sums(letters.all, first, last), 1),
        nesting,
        nesting * ~is_outermost,
        (agrees & is_outermost) * (1 - found.presence),
    ]


def overlooked_terms(memory: Matches, given: Candidates, tokens: Tokens, words_left: Uncoded, count: int) -> Array:
    """For each line, the reliability of the known terms that were read as part of another term and lost their code."""
    known = memory.outermost(len(tokens.word))
    line = tokens.text[known.first]
    is_lost = find(np.sort((given.line << 32) + given.code), (line << 32) + known.codes[:, 0]) < 0
    return np.bincount(line, RELIABILITY[known.trust] * (is_lost & ~words_left.all[known.first]), count)


def line_predictors(
    found: Candidates,
    confidence: Array,
    emitted: Array,
    tokens: Tokens,
    words_left: Uncoded,
    unknown: Array,
    overlooked: Array,
) -> list[Array]:
    """`confidence` and `emitted` have a row for each candidate, and `unknown` and `overlooked` for each line."""
    count = len(unknown)
    all_right = 1 - probability_of_any(found.line, np.where(emitted, 1 - confidence, confidence), count)
    words = np.bincount(tokens.text, minlength=count)
    uncoded = np.bincount(tokens.text, words_left.all, count)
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
        np.log1p(np.bincount(tokens.text, words_left.unexplained, count)),
        np.log1p(overlooked),
    ]
