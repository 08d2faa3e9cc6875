"""One model, or several together: retrieve known wordings, decode terms, choose codes, and rate codes and lines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array
from icdseq.corpora.records import Line
from icdseq.preprocessing.tokens import Tokens, covered, tokenise
from icdseq.seq2seq.inference.candidates import Candidates, choose, find_candidates
from icdseq.seq2seq.inference.confidence import Letters, code_predictors, count_letters, line_predictors
from icdseq.seq2seq.inference.spans import apply_dictionary
from icdseq.seq2seq.inference.terms import EncodedLines, Terms, average, dictionary_terms
from icdseq.seq2seq.model.calibration import Calibration, predict
from icdseq.seq2seq.model.line_model import Model
from icdseq.seq2seq.retrieval.dictionary import Dictionary
from icdseq.seq2seq.retrieval.matches import Matches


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


class LineScores(NamedTuple):
    """A row for each line."""

    confidence: Array
    predictors: list[Array]
    has_codes: Array
    is_foreign: Array
    """Gibberish or another language, where no tuning line can vouch for the confidence."""
    misses_term: Array
    """A term that a memory knows got no code."""
    in_dictionary: Array
    """Every word is in an entry of the user's dictionary."""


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
        tokens, entries = tokenise([line.text for line in lines]), None
        if self.dictionary:
            entries = self.dictionary.retrieve(tokens)
            entries = entries._replace(codes=self._numbers[-1][entries.codes])
        memories = [model.memory.retrieve(tokens) for model in self.models]
        return Retrieved(tokens, memories, entries, count_letters(self.models, lines, tokens))

    def _decode(self, lines: Sequence[Line], retrieved: Retrieved) -> Terms:
        tokens, memories, entries, letters = retrieved
        parts = []
        for model, memory, numbers in zip(self.models, memories, self._numbers, strict=False):
            encoded = EncodedLines(model, lines, tokens, memory)
            spans = encoded.spans
            if entries is not None:
                spans, applied = apply_dictionary(spans, entries, tokens, letters.unknown > 0)
                parts.append(dictionary_terms(applied))
            choices = encoded.decode(spans, self.beam)
            parts.append(Terms(spans, choices._replace(codes=numbers[choices.codes]), np.zeros(len(spans.first))))
        return average(parts, len(self.models))

    def _score_codes(self, retrieved: Retrieved, terms: Terms) -> CodeScores:
        found = find_candidates(terms, retrieved.tokens, len(self.codes))
        predictors = [
            code_predictors(found, terms, memory._replace(codes=numbers[memory.codes]), retrieved.letters, self.counts)
            for memory, numbers in zip(retrieved.memories, self._numbers, strict=False)
        ]

        def confidence(calibrations: Sequence[Calibration]) -> Array:
            each = map(predict, predictors, (calibration.code_weights for calibration in calibrations), strict=True)
            return np.maximum(sum(each) / len(predictors), terms.in_dictionary[found.term])

        own = confidence([model.calibration for model in self.models])
        emitted = choose(found, own, all(model.calibration.abstains for model in self.models))
        return CodeScores(found, emitted, confidence(self._calibrations) if self.tuned else own, predictors[-1])

    def _score_lines(self, retrieved: Retrieved, terms: Terms, codes: CodeScores, count: int) -> LineScores:
        tokens, (first, last, _), (found, emitted, _, _) = retrieved.tokens, terms.spans, codes
        coded, listed = found.term[emitted], terms.in_dictionary == 1
        is_listed = covered(first[listed], last[listed], len(tokens.word))
        is_uncoded = ~covered(first[coded], last[coded], len(tokens.word)) & ~is_listed
        unknown = Letters(retrieved.letters.all, retrieved.letters.unknown * ~is_listed).unknown_share(tokens, count)
        predictors = line_predictors(found, codes.confidence, emitted, tokens, is_uncoded, unknown)
        confidence = np.mean([predict(predictors, each.line_weights) for each in self._calibrations], axis=0)
        np.minimum.at(confidence, found.line[emitted], codes.confidence[emitted])
        has_codes = np.bincount(found.line[emitted], minlength=count) > 0
        in_dictionary = has_codes & (np.bincount(tokens.text, ~is_listed, count) == 0)
        misses_term = np.zeros(count, bool)
        for memory, calibration in zip(retrieved.memories, self._calibrations, strict=True):
            if calibration.curve is None:  # Only real tuning lines can show what may go uncoded.
                misses_term[tokens.text[memory.first[is_uncoded[memory.first]]]] = True
        confidence[in_dictionary] = 1
        return LineScores(confidence, predictors, has_codes, unknown > 0.5, misses_term, in_dictionary)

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
