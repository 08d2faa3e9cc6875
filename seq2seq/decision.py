"""From proposed terms to each line's codes, with the signs that say how far to trust them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icdseq.corpora.records import Line
from icdseq.preprocessing.tokens import Array, Tokens, covered, tokenise
from icdseq.seq2seq.calibration import logit, predict
from icdseq.seq2seq.marks import language_numbers
from icdseq.seq2seq.memory import RELIABILITY, running_keys, word_keys
from icdseq.seq2seq.model import Model
from icdseq.seq2seq.proposals import Proposals, average, propose
from icdseq.seq2seq.search import ranks
from icdseq.seq2seq.spelling import find

_LEAST_CONFIDENCE = 0.38  # F1 gains from a code that is right about half as often as F1 itself


class Candidates(NamedTuple):
    """The codes that are some term's best, once for each line, in text order."""

    line: Array
    code: Array
    term: Array
    """The proposal that speaks most strongly for the code."""
    support: Array
    """The network's probability that any term of the line has the code."""
    presence: Array
    """The probability that a term starts where that proposal does."""
    leads: Array
    """Whether it is the best reading of the terms that start there."""


class Decision(NamedTuple):
    tokens: Tokens
    proposals: Proposals
    candidates: Candidates
    code_confidence: Array
    kept: Array
    line_confidence: Array
    overlooks: Array
    """Whether each line has a known term that should have got a code and did not."""
    unknown_words: Array
    unknown: Array
    """The words that no model knows, and the share of each line's letters that are in them."""
    code_signs: list[Array]
    line_signs: list[Array]
    """What the last model's confidences were computed from."""

    @property
    def has_codes(self) -> Array:
        return np.bincount(self.candidates.line[self.kept], minlength=len(self.unknown)) > 0

    @property
    def is_foreign(self) -> Array:
        """Gibberish or another language, where no tuning line can vouch for the confidence."""
        return self.unknown > 0.5


class Panel:
    """One model, or several that code together."""

    def __init__(self, models: Sequence[Model], beam: int = 1) -> None:
        self.models, self.beam = models, beam
        self.codes = tuple(dict.fromkeys(code for model in models for code in model.inventory.codes))
        index = {code: number for number, code in enumerate(self.codes)}
        # Each ends in -1, so that padding stays padding.
        self._numbers = [np.array([*map(index.__getitem__, model.inventory.codes), -1]) for model in models]
        self.counts = np.zeros(len(self.codes), np.int64)
        for model, numbers in zip(models, self._numbers, strict=True):
            self.counts[numbers[:-1]] = np.maximum(self.counts[numbers[:-1]], model.inventory.counts)

    def decide(self, lines: Sequence[Line]) -> Decision:
        tokens = tokenise([line.text for line in lines])
        keys = running_keys(tokens)
        members, must_be_coded = [], np.zeros(len(tokens.word), bool)
        for model, numbers in zip(self.models, self._numbers, strict=True):
            hits = model.memory.hits(tokens, keys)
            own = propose(model, lines, tokens, keys, hits, self.beam)
            # Without real lines to show what may go uncoded, a known term that gets no code needs a person.
            must_be_coded |= (hits.opening > 0) & (model.calibration.curve is None)
            members.append(own._replace(choices=own.choices._replace(codes=numbers[own.choices.codes])))
        proposals = average(members)
        candidates = _candidates(proposals, tokens, len(self.codes))
        letters = np.array([0 if word.isdigit() else len(word) for word in tokens.words], np.int64)[tokens.word]
        strange = letters * np.all([_is_unknown(model, lines, tokens, keys) for model in self.models], axis=0)

        code_confidence = np.zeros(len(candidates.code))
        for model, numbers in zip(self.models, self._numbers, strict=True):
            code_signs = self._code_signs(model, numbers, keys, proposals, candidates, letters, strange)
            code_confidence += predict(code_signs, model.calibration.code_weights) / len(self.models)
        if all(model.calibration.abstains for model in self.models):
            kept = code_confidence >= _LEAST_CONFIDENCE
        else:
            kept = candidates.leads & (np.maximum(code_confidence, candidates.presence) >= 0.5)

        line_letters = np.bincount(tokens.text, letters, len(lines))
        unknown = np.where(line_letters, np.bincount(tokens.text, strange, len(lines)) / np.maximum(line_letters, 1), 1)
        terms = candidates.term[kept]
        is_uncovered = ~covered(proposals.first[terms], proposals.last[terms], len(tokens.word))
        overlooks = np.bincount(tokens.text, is_uncovered & must_be_coded, len(lines)) > 0
        line_signs = _line_signs(tokens, is_uncovered, candidates, code_confidence, kept, unknown)
        confidence = np.zeros(len(lines))
        for model in self.models:
            confidence += predict(line_signs, model.calibration.line_weights) / len(self.models)
        np.minimum.at(confidence, candidates.line[kept], code_confidence[kept])
        return Decision(
            tokens,
            proposals,
            candidates,
            code_confidence,
            kept,
            confidence,
            overlooks,
            strange > 0,
            unknown,
            code_signs,
            line_signs,
        )

    def _code_signs(
        self,
        model: Model,
        numbers: Array,
        keys: Array,
        proposals: Proposals,
        found: Candidates,
        letters: Array,
        strange: Array,
    ) -> list[Array]:
        first, stop = proposals.first[found.term], proposals.last[found.term] + 1
        best, second = proposals.choices.probability[found.term, :2].T
        recalled, trust = model.memory.recall(keys[stop] - keys[first])
        agrees = numbers[recalled] == found.code
        counts = self.counts[found.code]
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
            _total(strange, first, stop) / np.maximum(_total(letters, first, stop), 1),
            np.log(stop - first),
            np.log1p(counts) / 2,
        ]


def _candidates(proposals: Proposals, tokens: Tokens, code_count: int) -> Candidates:
    term, choice, position = np.nonzero(proposals.choices.codes >= 0)
    key = tokens.text[proposals.first[term]] * code_count + proposals.choices.codes[term, choice, position]
    probability = proposals.presence[term] * proposals.choices.probability[term, choice]
    is_best = np.flatnonzero(choice == 0)
    keys, earliest, own = np.unique(key[is_best], return_index=True, return_inverse=True)
    strongest = np.zeros(len(keys), np.int64)
    weakest_first = np.argsort(probability[is_best], kind="stable")
    strongest[own[weakest_first]] = term[is_best[weakest_first]]
    candidate = find(keys, key)
    # Terms with the same start exclude each other; the rest are taken to be independent.
    voiced = np.flatnonzero(candidate >= 0)
    pairs, pair = np.unique((candidate[voiced] << 32) + proposals.first[term[voiced]], return_inverse=True)
    support = _any(pairs >> 32, np.bincount(pair, probability[voiced]), len(keys))
    presence = np.bincount(proposals.first, proposals.presence)[proposals.first]
    leads = ranks(proposals.first, proposals.presence * proposals.choices.probability[:, 0]) == 0
    order = np.argsort(earliest)
    term = strongest[order]
    line, code = np.divmod(keys[order], code_count)
    return Candidates(line, code, term, support[order], presence[term], leads[term])


def _line_signs(
    tokens: Tokens, is_uncovered: Array, found: Candidates, confidence: Array, kept: Array, unknown: Array
) -> list[Array]:
    count = len(unknown)
    all_right = 1 - _any(found.line, np.where(kept, 1 - confidence, confidence), count)
    words = np.bincount(tokens.text, minlength=count)
    uncovered = np.bincount(tokens.text, is_uncovered, count)
    codes = np.bincount(found.line[kept], minlength=count)
    return [
        logit(all_right),
        np.ones(count),
        _any(found.line[~kept], (found.presence * found.leads)[~kept], count),
        unknown,
        uncovered / np.maximum(words, 1),
        np.log1p(uncovered),
        np.log1p(codes),
        (codes == 0) * 1.0,
    ]


def _is_unknown(model: Model, lines: Sequence[Line], tokens: Tokens, keys: Array) -> Array:
    language = language_numbers(lines, model.inventory.languages)[tokens.text]
    unknown: Array = find(model.known_words, word_keys(keys, language)) < 0
    return unknown


def _any(group: Array, probability: Array, count: int) -> Array:
    """The probability that at least one of each group's independent events happens."""
    anything: Array = -np.expm1(np.bincount(group, np.log1p(-np.minimum(probability, 1 - 1e-9)), count))
    return anything


def _total(values: Array, start: Array, stop: Array) -> Array:
    running = np.concatenate([[0], np.cumsum(values)])
    totals: Array = running[stop] - running[start]
    return totals
