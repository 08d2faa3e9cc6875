"""One model, or several together: retrieve known wordings, decode terms, choose codes, and rate codes and lines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array, find, range_sums
from icdseq.corpora.records import Line
from icdseq.preprocessing.tokens import Tokens, covered, tokenise_lines
from icdseq.seq2seq.inference.candidates import Candidates, choose, find_candidates
from icdseq.seq2seq.inference.confidence import Letters, code_predictors, line_predictors, overlooked_terms, spell_check
from icdseq.seq2seq.inference.redundant import is_redundant
from icdseq.seq2seq.inference.spans import apply_dictionary
from icdseq.seq2seq.inference.terms import EncodedLines, Terms, average, dictionary_terms
from icdseq.seq2seq.inference.uncoded import Uncoded, explain
from icdseq.seq2seq.model.calibration import Calibration, predict
from icdseq.seq2seq.model.line_model import Model
from icdseq.seq2seq.retrieval.dictionary import Dictionary
from icdseq.seq2seq.retrieval.matches import Matches

_LEAST_MENTION = 0.2


class Retrieved(NamedTuple):
    """A batch's words, and what is known of them before any network runs."""

    tokens: Tokens
    memories: list[Matches]
    """For each model, in its own numbering of codes."""
    entries: Matches | None
    """Of the user's dictionary, in the ensemble's numbering."""
    letters: Letters


class CodeScores(NamedTuple):
    """A row for each candidate."""

    candidates: Candidates
    emitted: Array
    confidence: Array
    predictors: list[Array]
    redundant: Array
    """Left out for a more specific code, which then stands for its words too."""


class LineScores(NamedTuple):
    """A row for each line."""

    confidence: Array
    predictors: list[Array]
    has_codes: Array
    is_foreign: Array
    """Gibberish or another language, where no tuning line can vouch for the confidence."""
    misses_term: Array
    """A term that a memory knows, or a word that no model knows, got no code."""
    is_negated: Array
    """The line only says that known conditions are absent."""
    in_dictionary: Array
    """Every word is in an entry of the user's dictionary."""
    uncoded: Uncoded


class Prediction(NamedTuple):
    retrieved: Retrieved
    terms: Terms
    codes: CodeScores
    lines: LineScores


@dataclass(frozen=True)
class Ensemble:
    models: Sequence[Model]
    dictionary: Dictionary | None = None
    beam: int = 1
    tuned: Calibration | None = None
    """Replaces the models' own calibrations in every confidence. Theirs still choose the codes."""

    @cached_property
    def codes(self) -> tuple[str, ...]:
        """Every code that can be emitted, in the ensemble's numbering."""
        return tuple(dict.fromkeys(code for codes in self._code_lists for code in codes))

    @cached_property
    def counts(self) -> Array:
        """How many training lines had each code."""
        counts = np.zeros(len(self.codes), np.int64)
        for model, numbers in zip(self.models, self._numbers, strict=False):
            counts[numbers[:-1]] = np.maximum(counts[numbers[:-1]], model.vocabulary.counts)
        return counts

    @cached_property
    def implied(self) -> frozenset[str]:
        """The codes that follow from a line's other codes for every model."""
        return frozenset.intersection(*(model.vocabulary.implied for model in self.models))

    def threshold(self, accuracy: float) -> float:
        """The least confidence to accept; infinite unless every model reached the accuracy in tuning."""
        thresholds = (calibration.threshold(accuracy) for calibration in self._calibrations)
        return max(math.inf if threshold is None else threshold for threshold in thresholds)

    def predict(self, lines: Sequence[Line]) -> Prediction:
        retrieved = self._retrieve(lines)
        terms = self._decode(lines, retrieved)
        codes = self._score_codes(retrieved, terms)
        return Prediction(retrieved, terms, codes, self._score_lines(retrieved, terms, codes, len(lines)))

    def _retrieve(self, lines: Sequence[Line]) -> Retrieved:
        # The models share their words, so all read text as the oldest does.
        tokens, entries = tokenise_lines(lines, min(model.memory.text_version for model in self.models)), None
        if self.dictionary:
            entries = self.dictionary.retrieve(tokens)
            entries = entries._replace(codes=self._numbers[-1][entries.codes])
        tokens, letters = spell_check(self.models, lines, tokens)
        return Retrieved(tokens, [model.memory.retrieve(tokens) for model in self.models], entries, letters)

    def _decode(self, lines: Sequence[Line], retrieved: Retrieved) -> Terms:
        tokens, memories, entries, letters = retrieved
        parts = []
        for model, memory, numbers in zip(self.models, memories, self._numbers, strict=False):
            encoded = EncodedLines(model, lines, tokens, memory)
            spans = encoded.spans
            if entries is not None:
                spans, applied = apply_dictionary(spans, entries, tokens, letters.unknown + letters.corrected > 0)
                parts.append(dictionary_terms(applied))
            choices = encoded.decode(spans, self.beam)
            parts.append(Terms(spans, choices._replace(codes=numbers[choices.codes]), np.zeros(len(spans.first))))
        return average(parts, len(self.models))

    def _score_codes(self, retrieved: Retrieved, terms: Terms) -> CodeScores:
        found = find_candidates(terms, retrieved.tokens, len(self.codes))
        predictors = [
            code_predictors(found, terms, memory, retrieved.letters, self.counts)
            for memory in self._memories(retrieved)
        ]

        def confidence(calibrations: Sequence[Calibration]) -> Array:
            each = map(predict, predictors, (calibration.code_weights for calibration in calibrations), strict=True)
            return np.maximum(sum(each) / len(predictors), terms.in_dictionary[found.term])

        own = confidence([model.calibration for model in self.models])
        emitted = choose(found, terms.spans, own, all(model.calibration.abstains for model in self.models))
        redundant = np.zeros_like(emitted)
        if all(model.vocabulary.implied and not model.calibration.abstains for model in self.models):
            # Not for a model that was tuned on an office's lines, which show what to leave out.
            first, last = terms.spans.first[found.term], terms.spans.last[found.term]
            has_known_word = range_sums(retrieved.letters.unknown == 0, first, last) > 0
            emitted &= has_known_word | (own >= 0.5)  # The reason for review names such words instead.
            redundant[emitted] = is_redundant(found.code[emitted], retrieved.tokens.clause[first[emitted]], self.codes)
            redundant &= terms.in_dictionary[found.term] == 0
        scores = confidence(self._calibrations) if self.tuned else own
        return CodeScores(found, emitted & ~redundant, scores * ~redundant, predictors[-1], redundant)

    def _score_lines(self, retrieved: Retrieved, terms: Terms, codes: CodeScores, count: int) -> LineScores:
        tokens, (first, last, _), (found, emitted, *_) = retrieved.tokens, terms.spans, codes
        coded, listed = found.term[emitted | codes.redundant], terms.in_dictionary == 1
        is_listed = covered(first[listed], last[listed], len(tokens.word))
        is_uncoded = ~covered(first[coded], last[coded], len(tokens.word)) & ~is_listed
        unknown = retrieved.letters._replace(unknown=retrieved.letters.unknown * ~is_listed).unknown_share(
            tokens, count
        )
        uncoded = explain(is_uncoded, _mentions(terms, codes, tokens), tokens, [model.fillers for model in self.models])
        given = Candidates(*(column[emitted | codes.redundant] for column in found))
        overlooked = [overlooked_terms(memory, given, tokens, uncoded, count) for memory in self._memories(retrieved)]
        predictors = line_predictors(found, codes.confidence, emitted, tokens, uncoded, unknown, np.mean(overlooked, 0))
        confidence = np.mean([predict(predictors, each.line_weights) for each in self._calibrations], axis=0)
        np.minimum.at(confidence, found.line[emitted], codes.confidence[emitted])
        has_codes = np.bincount(found.line[emitted], minlength=count) > 0
        in_dictionary = has_codes & (np.bincount(tokens.text, ~is_listed, count) == 0)
        misses_term, is_negated = np.zeros(count, bool), np.zeros(count, bool)
        for memory, calibration in zip(retrieved.memories, self._calibrations, strict=True):
            is_negated[tokens.text[memory.first[uncoded.negated[memory.first]]]] = True
            if calibration.curve is None:  # Only the user's own tuning lines can show what may go uncoded.
                misses_term[tokens.text[uncoded.missed(memory, retrieved.letters.unknown)]] = True
        is_negated &= ~has_codes & (np.bincount(tokens.text, uncoded.unexplained, count) == 0)
        confidence[in_dictionary] = 1
        is_foreign = unknown > 0.5
        return LineScores(
            confidence, predictors, has_codes, is_foreign, misses_term, is_negated, in_dictionary, uncoded
        )

    def _memories(self, retrieved: Retrieved) -> list[Matches]:
        """Each model's matches, in the ensemble's numbering."""
        pairs = zip(retrieved.memories, self._numbers, strict=False)
        return [memory._replace(codes=numbers[memory.codes]) for memory, numbers in pairs]

    @property
    def _calibrations(self) -> list[Calibration]:
        return [self.tuned or model.calibration for model in self.models]

    @property
    def _code_lists(self) -> list[Sequence[str]]:
        return [*(model.vocabulary.codes for model in self.models), self.dictionary.codes if self.dictionary else ()]

    @cached_property
    def _numbers(self) -> list[Array]:
        """For each model and then the dictionary, its codes' numbers here. A last -1 keeps padding as padding."""
        index = {code: number for number, code in enumerate(self.codes)}
        return [np.array([*map(index.__getitem__, codes), -1]) for codes in self._code_lists]


def _mentions(terms: Terms, codes: CodeScores, tokens: Tokens) -> Array:
    """The words of every likely term whose code was emitted, such as a second drug of one class."""
    first, last, presence = terms.spans
    given = np.sort(((codes.candidates.line << 32) + codes.candidates.code)[codes.emitted])
    is_given = find(given, (tokens.text[first] << 32) + terms.choices.codes[:, 0, 0]) >= 0
    counts = is_given & (presence > _LEAST_MENTION)
    return covered(first[counts], last[counts], len(tokens.word))
