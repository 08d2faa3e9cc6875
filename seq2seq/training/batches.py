"""Examples as padded arrays for training."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array, spread
from icdseq.preprocessing.align import Example
from icdseq.preprocessing.tokens import SPACE, Tokens, covered, tokenise_lines
from icdseq.seq2seq.model.features import contexts, feature_count, multi_hot, word_features
from icdseq.seq2seq.model.line_model import Vocabulary
from icdseq.seq2seq.model.ngrams import Bags, bags
from icdseq.seq2seq.retrieval.matches import Matches
from icdseq.seq2seq.retrieval.memory import AMBIGUOUS, Memory, PlacedTerms, place_terms

_NGRAM_DROPOUT = 0.2
_WORD_DROPOUT = 0.03
_CONTEXT_DROPOUT = 0.2
_MEMORY_DROPOUT = 0.35
# Many titles read "A with B". On a certificate that is mostly two terms, unless the memory has it as one.
_PAIR_DROPOUT = 0.05
_SCATTERED = 3  # words
_SAMPLED_CODES = 1200
_HINT_DROPOUT = 0.15
_RUN_TOGETHER = 0.25
_LONGEST_CONNECTIVE = 2  # words


class Batch(NamedTuple):
    """B windows of N words, with W distinct words, R distinct n-grams and M terms of T codes."""

    rows: Array
    """[R] the n-grams' rows in the table."""
    bag_rows: Array
    bag_starts: Array
    bag_weights: Array
    """Each distinct word as a weighted bag of those R rows."""
    sampled: Array
    """[C] the codes of a sampled softmax. `hint` and `codes` count within them."""
    sampled_bias: Array
    """[C] the log correction for the codes left out."""
    word: Array
    """[B, N] index among the distinct words."""
    features: Array
    present: Array
    """[B, N] false for padding."""
    edges: Array
    """[B, N, 2] whether a term starts, and whether one ends; -1 where there is nothing to learn."""
    window: Array
    """[M]"""
    inside: Array
    """[M, N]"""
    hint: Array
    """[M] the code in memory, or -1."""
    codes: Array
    """[M, T], padded with -1."""


def make_batches(
    examples: Sequence[Example],
    views: Array,
    count: int,
    vocabulary: Vocabulary,
    memory: Memory,
    rng: np.random.Generator,
) -> Iterator[Batch]:
    """Cut examples into `count` batches of alike lengths. Each example sees its own view of the memory."""
    tokens = tokenise_lines([example.line for example in examples])
    placed = place_terms(examples, tokens)
    first, last, _ = placed
    view = views[tokens.text]
    # Some terms are hidden from the memory, if it may know them from this very line.
    hidden_to = np.full(len(view), -1)
    found = memory.retrieve(tokens, view)
    dropout = np.where(_look_like_pairs(first, last, found, len(view)), _PAIR_DROPOUT, _MEMORY_DROPOUT)
    hidden_to[first] = np.where(rng.random(len(first)) < dropout, last, -1)
    is_hidden = (hidden_to[found.first] == found.last) & ((view[found.first] == 0) | (found.trust <= AMBIGUOUS))
    matches = found.where(~is_hidden).by_word(len(view))
    context = contexts([example.line for example in examples], vocabulary.languages, vocabulary.context)
    features = word_features(tokens, matches, (context * (rng.random(context.shape) > _CONTEXT_DROPOUT))[tokens.text])
    # Long stretches within a real line are mostly scattered words, which would teach terms never to end.
    is_scattered = (view[first] > 0) & (last - first + 1 < np.diff(tokens.bounds)[tokens.window[first]])
    edges = _edges(first, last, ~is_scattered | (rng.random(len(first)) * (last - first + 1) < _SCATTERED), len(view))
    spelling = bags(tokens.words, vocabulary.ngrams)

    first, last, term_codes = _run_together(placed, tokens, rng)
    codes: Array = np.full((len(first), max(map(len, term_codes), default=1)), -1, np.int64)
    for row, each in zip(codes, term_codes, strict=True):
        row[: len(each)] = [vocabulary.code_numbers[code] for code in each]

    lengths = np.diff(tokens.bounds)
    order = np.argsort(lengths, kind="stable")
    cost = np.cumsum(lengths[order] + 4)  # A window costs its words and the scoring of its codes.
    groups = np.split(order, np.searchsorted(cost, np.arange(1, count) * cost[-1] / count))
    for number in rng.permutation(count):
        windows = groups[number] if len(groups[number]) else order[-1:]
        offsets = np.arange(lengths[windows].max())
        present = offsets < lengths[windows, None]
        words = np.where(present, tokens.bounds[windows, None] + offsets, 0)
        place = np.full(len(lengths), -1)
        place[windows] = np.arange(len(windows))
        terms = np.flatnonzero(place[tokens.window[first]] >= 0)
        window = place[tokens.window[first[terms]]]
        inside = (words[window] >= first[terms, None]) & (words[window] <= last[terms, None]) & present[window]
        distinct, word = np.unique(tokens.word[words], return_inverse=True)
        hint: Array = np.where(rng.random(len(terms)) < _HINT_DROPOUT, -1, matches.hints(words[window], inside))
        sampled, bias = _sampled_codes(codes[terms], hint, vocabulary, rng)
        renumbered: Array = np.full(len(vocabulary.codes) + 1, -1)
        renumbered[sampled] = np.arange(len(sampled))
        yield Batch(
            *_with_dropout(spelling, distinct, rng),
            sampled,
            bias,
            word.reshape(words.shape),
            multi_hot(features[words], feature_count(vocabulary.languages)),
            present,
            np.where(present[..., None], edges[words], np.float32(-1)),
            window,
            inside.astype(np.float32),
            renumbered[hint],
            renumbered[codes[terms, : int((codes[terms] >= 0).sum(1).max(initial=1))]],
        )


def _look_like_pairs(first: Array, last: Array, found: Matches, count: int) -> Array:
    """The terms that begin with one known term and end with another, with words between them."""
    shortest_to, shortest_from = np.full(count, -1), np.full(count, count)
    np.maximum.at(shortest_to, found.last, found.first)
    np.minimum.at(shortest_from, found.first, found.last)
    is_pair: Array = shortest_from[first] + 1 < shortest_to[last]
    return is_pair


def _run_together(terms: PlacedTerms, tokens: Tokens, rng: np.random.Generator) -> PlacedTerms:
    """The terms, and some pairs such as "A with B" as one, so that B is not lost where the encoder misses A's end."""
    first, last, codes = terms
    between = first[1:] - last[:-1] - 1
    is_near = (between > 0) & (between <= _LONGEST_CONNECTIVE) & (tokens.gap[last[:-1]] == SPACE)
    is_near &= tokens.window[first[1:]] == tokens.window[first[:-1]]
    drawn = np.flatnonzero(is_near & (rng.random(len(between)) < _RUN_TOGETHER)).tolist()
    pairs = [term for term in drawn if len(codes[term]) == len(codes[term + 1]) == 1]
    joined = [tuple(dict.fromkeys(codes[term] + codes[term + 1])) for term in pairs]
    return PlacedTerms(np.append(first, first[pairs]), np.append(last, last[1:][pairs]), codes + joined)


def _edges(first: Array, last: Array, teaches_end: Array, count: int) -> Array:
    edges = np.zeros((count, 2), np.float32)
    edges[~covered(first[teaches_end], last[teaches_end], count), 1] = -1
    edges[first, 0] = edges[last[teaches_end], 1] = 1
    return edges


def _sampled_codes(codes: Array, hints: Array, vocabulary: Vocabulary, rng: np.random.Generator) -> tuple[Array, Array]:
    """The batch's own codes and a sample of the rest, most of all their siblings: scoring all would cost the most."""
    own, weight = codes[codes >= 0], np.sqrt(vocabulary.counts + 1.0)
    siblings = np.isin(vocabulary.categories, vocabulary.categories[own])
    chance = _SAMPLED_CODES * (weight / weight.sum() + siblings / max(int(siblings.sum()), 1))
    chance[own] = chance[hints[hints >= 0]] = 1
    sampled = np.flatnonzero(rng.random(len(chance)) < chance)
    return sampled, -np.log(np.minimum(chance[sampled], 1), dtype=np.float32)


def _with_dropout(spelling: Bags, words: Array, rng: np.random.Generator) -> tuple[Array, Array, Array, Array]:
    """Those words' bags, less some n-grams and some whole words."""
    owner, places = spread(spelling.bounds[words], np.diff(spelling.bounds)[words])
    kept = (rng.random(len(owner)) > _NGRAM_DROPOUT) & (rng.random(len(words)) > _WORD_DROPOUT)[owner]
    rows, bag_rows = np.unique(spelling.rows[places[kept]], return_inverse=True)
    weights = spelling.scale[words][owner[kept]] / np.float32(1 - _NGRAM_DROPOUT)
    return rows, bag_rows, np.searchsorted(owner[kept], np.arange(len(words))), weights
