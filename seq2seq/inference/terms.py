"""Run one model over a batch of lines: the encoder finds their terms, and the decoder codes each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array
from icdseq.corpora.records import Line, certificates
from icdseq.preprocessing.levels import Level, as_document
from icdseq.preprocessing.tokens import EDGE, Tokens, tokenise_lines
from icdseq.seq2seq.inference.search import Choices, best_choices, ranks, search, stack
from icdseq.seq2seq.inference.spans import Spans, find_spans
from icdseq.seq2seq.model.calibration import sigmoid
from icdseq.seq2seq.model.features import contexts, feature_count, multi_hot, word_features
from icdseq.seq2seq.model.line_model import CHOICES, Model
from icdseq.seq2seq.model.ngrams import bags, word_vectors
from icdseq.seq2seq.retrieval.matches import Matches
from icdseq.seq2seq.retrieval.memory import RELIABILITY
from icdseq.seq2seq.retrieval.near import Neighbours

_WORDS_A_CALL = 512  # few enough to stay in the processor's cache
_SURE = 0.6  # A term whose best code is less likely is looked up among near matches.
_LEAST_SIMILARITY, _NEAR_GAIN = 0.5, 6.0


class Terms(NamedTuple):
    """Possible terms, in text order, each with its likeliest codings."""

    spans: Spans
    choices: Choices
    in_dictionary: Array
    """The share of the models for which the term is an entry of the user's dictionary."""


class EncodedLines:
    """One model's reading of a batch, ready to be decoded."""

    def __init__(self, model: Model, lines: Sequence[Line], tokens: Tokens, matches: Matches) -> None:
        """`matches` are those of the model's memory."""
        # A window that is in memory as a whole is mixed into the network's answer, which may have forgotten it.
        code, trust = matches.of_spans(tokens.bounds[:-1], tokens.bounds[1:] - 1)
        self._remembered, self._weight = code[tokens.window], RELIABILITY[trust[tokens.window]] ** 2
        self._closes = tokens.gap == EDGE
        self._opens = np.roll(self._closes, 1)
        if model.vocabulary.level == Level.DOCUMENT:
            lines = [as_document(certificate) for certificate in certificates(lines)]
            # The same words, in longer windows.
            tokens = replace(tokenise_lines(lines, tokens.version), words=tokens.words, word=tokens.word)
            matches = model.memory.retrieve(tokens)
        self._model, self._tokens, self._matches = model, tokens, matches.by_word(len(tokens.word))
        self._states, edges = self._encode(lines)
        starts = edges[:, 0] + self._weight * (self._opens - edges[:, 0])
        stops = np.where(self._closes | (tokens.gap == EDGE), 1.0, edges[:, 1] * (1 - self._weight))
        self.spans = find_spans(starts, stops)

    def _encode(self, lines: Sequence[Line]) -> tuple[Array, Array]:
        """Each word's state [word, D], and the probabilities [word, 2] that a term starts and ends at it."""
        model, tokens, vocabulary = self._model, self._tokens, self._model.vocabulary
        context = contexts(lines, vocabulary.languages, vocabulary.context)
        features = word_features(tokens, self._matches, context[tokens.text])
        vectors = word_vectors(bags(tokens.words, vocabulary.ngrams), *model.spelling)
        states = np.empty((len(features), vectors.shape[1]), np.float32)
        edges = np.empty((len(features), 2))
        for _, words in _by_length(tokens, np.arange(len(tokens.bounds) - 1)):
            hot = multi_hot(features[words], feature_count(vocabulary.languages))
            states[words], edges[words] = model.encoder(vectors[tokens.word[words]], hot)
        return states, sigmoid(edges)

    def decode(self, spans: Spans, beam: int) -> Choices:
        model, tokens, (first, last, _) = self._model, self._tokens, spans

        def step(term: Array, prefix: Array) -> tuple[Array, Array, Array]:
            shape = len(term), min(CHOICES, len(model.vocabulary.codes))
            codes, probability, more = np.empty(shape, np.int64), np.empty(shape), np.empty(len(term))
            previous = model.code_vectors.vectors(np.column_stack([np.full(len(term), -1), prefix]))
            for rows, words in _by_length(tokens, tokens.window[first[term]]):
                inside = (words >= first[term[rows], None]) & (words <= last[term[rows], None])
                hint = model.code_vectors.vectors(self._matches.hints(words, inside))
                answer = model.decoder(self._states[words], inside.astype(np.float32), previous[rows], hint)
                codes[rows], probability[rows], more[rows] = answer
            if not prefix.shape[1]:
                unsure = np.flatnonzero(probability[:, 0] < _SURE)
                if model.term_index and len(unsure):
                    near = model.term_index.search(tokens, first[unsure], last[unsure])
                    codes[unsure], probability[unsure] = _with_neighbours(codes[unsure], probability[unsure], near)
                weight = self._weight[first] * (self._opens[first] & self._closes[last])
                _mix_in(codes, probability, self._remembered[first], weight)
            return codes, probability, sigmoid(more)

        return search(step, len(first), beam)


def _with_neighbours(codes: Array, probability: Array, near: Neighbours) -> tuple[Array, Array]:
    """Each term's likeliest codes, once those of its near matches have gained by their similarity."""
    count, choices = codes.shape
    near = Neighbours(*(column[near.similarity > _LEAST_SIMILARITY] for column in near))
    own = (np.arange(count)[:, None] << 32) + codes
    keys, place = np.unique(np.concatenate([own.ravel(), (near.stretch << 32) + near.code]), return_inverse=True)
    term, score = keys >> 32, np.zeros(len(keys))
    score[place[own.size :]] = probability[near.stretch, -1]  # what the decoder did not list is at most that likely
    score[place[: own.size]] = probability.ravel()
    score[place[own.size :]] *= np.exp(_NEAR_GAIN * (near.similarity**2 - _LEAST_SIMILARITY**2))
    score /= (np.bincount(term, score) + np.maximum(1 - probability.sum(1), 0))[term]
    rank = ranks(term, score)
    kept = np.flatnonzero(rank < choices)
    codes[term[kept], rank[kept]], probability[term[kept], rank[kept]] = keys[kept] & 0xFFFFFFFF, score[kept]
    return codes, probability


def _mix_in(codes: Array, probability: Array, remembered: Array, weight: Array) -> None:
    """Give each remembered code its share of the probability, in place of the least likely code if need be."""
    absent = (weight > 0) & (codes != remembered[:, None]).all(1)
    codes[absent, -1], probability[absent, -1] = remembered[absent], 0
    probability += weight[:, None] * ((codes == remembered[:, None]) - probability)


def _by_length(tokens: Tokens, windows: Array) -> Iterator[tuple[Array, Array]]:
    """Batches of equally long windows: their places in `windows` [B], and their words [B, N].

    Nothing is padded, so a window's arithmetic is the same in any batch.
    """
    starts = tokens.bounds[windows]
    lengths = tokens.bounds[windows + 1] - starts
    for length in np.flatnonzero(np.bincount(lengths)).tolist():
        alike = np.flatnonzero(lengths == length)
        size = _WORDS_A_CALL // length
        for start in range(0, len(alike), size):
            rows = alike[start : start + size]
            yield rows, starts[rows, None] + np.arange(length)


def dictionary_terms(entries: Matches) -> Terms:
    """Each match as a certain term with one coding."""
    count, longest = entries.codes.shape
    choices = Choices(np.full((count, CHOICES, longest), -1), np.zeros((count, CHOICES)))
    choices.codes[:, 0], choices.probability[:, 0] = entries.codes, 1
    return Terms(Spans(entries.first, entries.last, np.ones(count)), choices, np.ones(count))


def average(parts: Sequence[Terms], models: int) -> Terms:
    """The mean of what that many models found. Their codes are numbered alike."""
    if len(parts) == 1:
        return parts[0]
    first, last, presence = map(np.concatenate, zip(*(part.spans for part in parts), strict=True))
    keys, term = np.unique((first << 32) + last, return_inverse=True)
    total = np.bincount(term, presence, len(keys))

    sequences = stack([part.choices.codes.reshape(-1, part.choices.codes.shape[2]) for part in parts])
    votes = np.concatenate([part.choices.probability for part in parts]) * (presence / total[term])[:, None]
    distinct, index = np.unique(np.column_stack([np.repeat(term, CHOICES), sequences]), axis=0, return_inverse=True)
    score = np.bincount(index.ravel(), votes.ravel(), len(distinct))
    return Terms(
        Spans(keys >> 32, keys & 0xFFFFFFFF, total / models),
        best_choices(len(keys), distinct[:, 0], distinct[:, 1:], score),
        np.bincount(term, np.concatenate([part.in_dictionary for part in parts]), len(keys)) / models,
    )
