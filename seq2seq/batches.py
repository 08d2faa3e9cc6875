"""Examples as padded arrays for training."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from icdseq.preprocessing.align import Example
from icdseq.preprocessing.tokens import Array, covered, tokenise
from icdseq.seq2seq.marks import contexts, mark_count, multi_hot, word_marks
from icdseq.seq2seq.memory import Memory, place_terms, running_keys
from icdseq.seq2seq.model import Inventory
from icdseq.seq2seq.spelling import Bags, bags

_FEATURE_DROPOUT = 0.2
_WORD_DROPOUT = 0.03
_CONTEXT_DROPOUT = 0.2
_FORGETTING = 0.35  # how often a dictionary's term is shown as if the memory lacked it
_SCATTERED = 3  # words
_RIVALS = 1200
_HINT_DROPOUT = 0.15


class Batch(NamedTuple):
    """B windows of N words, with W distinct words, R distinct features and M terms of T codes."""

    rows: Array
    """[R] the features' rows in the table."""
    bag_rows: Array
    bag_starts: Array
    bag_weights: Array
    """Each distinct word as a weighted bag of those R rows."""
    rivals: Array
    """[C] the codes that are scored. `hint` and `codes` count within them."""
    rival_bias: Array
    """[C] what makes up for the codes left out."""
    word: Array
    """[B, N] index among the distinct words."""
    marks: Array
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
    inventory: Inventory,
    memory: Memory,
    rng: np.random.Generator,
) -> Iterator[Batch]:
    """Cut examples into `count` batches of alike lengths. Each example sees its own view of the memory."""
    tokens = tokenise([example.line.text for example in examples])
    first, last, term_codes = place_terms(examples, tokens)
    index = inventory.code_numbers
    codes = np.full((len(first), max(map(len, term_codes), default=1)), -1)
    for row, each in zip(codes, term_codes, strict=True):
        row[: len(each)] = [index[code] for code in each]

    view = views[tokens.text]
    hidden = np.zeros(len(view), np.int64)
    hidden[first] = (last - first + 1) * (rng.random(len(first)) < _FORGETTING)
    hits = memory.hits(tokens, running_keys(tokens), view, hidden)
    context = contexts([example.line for example in examples], inventory.languages, inventory.context)
    marks = word_marks(tokens, hits, (context * (rng.random(context.shape) > _CONTEXT_DROPOUT))[tokens.text])
    # Long stretches within a real line are mostly scattered words, which would teach terms never to end.
    is_scattered = (view[first] > 0) & (last - first + 1 < np.diff(tokens.bounds)[tokens.window[first]])
    edges = _edges(first, last, ~is_scattered | (rng.random(len(first)) * (last - first + 1) < _SCATTERED), len(view))
    spelling = bags(tokens.words, inventory.features)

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
        hint = np.where(rng.random(len(terms)) < _HINT_DROPOUT, -1, hits.hints(words[window], inside))
        rivals, bias = _rivals(codes[terms], hint, inventory, rng)
        renumbered = np.full(len(inventory.codes) + 1, -1)
        renumbered[rivals] = np.arange(len(rivals))
        yield Batch(
            *_thinned(spelling, distinct, rng),
            rivals,
            bias,
            word.reshape(words.shape),
            multi_hot(marks[words], mark_count(inventory.languages)),
            present,
            np.where(present[..., None], edges[words], np.float32(-1)),
            window,
            inside.astype(np.float32),
            renumbered[hint],
            renumbered[codes[terms, : (codes[terms] >= 0).sum(1).max(initial=1)]],
        )


def _edges(first: Array, last: Array, teaches_end: Array, count: int) -> Array:
    edges = np.zeros((count, 2), np.float32)
    edges[~covered(first[teaches_end], last[teaches_end], count), 1] = -1
    edges[first, 0] = edges[last[teaches_end], 1] = 1
    return edges


def _rivals(codes: Array, hints: Array, inventory: Inventory, rng: np.random.Generator) -> tuple[Array, Array]:
    """The batch's own codes and a sample of the rest, most of all their siblings: scoring all would cost the most."""
    own, weight = codes[codes >= 0], np.sqrt(inventory.counts + 1.0)
    siblings = np.isin(inventory.categories, inventory.categories[own])
    chance = _RIVALS * (weight / weight.sum() + siblings / max(int(siblings.sum()), 1))
    chance[own] = chance[hints[hints >= 0]] = 1
    rivals = np.flatnonzero(rng.random(len(chance)) < chance)
    return rivals, -np.log(np.minimum(chance[rivals], 1), dtype=np.float32)


def _thinned(spelling: Bags, words: Array, rng: np.random.Generator) -> tuple[Array, Array, Array, Array]:
    """Those words' bags, less some features and some whole words."""
    sizes = np.diff(spelling.bounds)[words]
    owner = np.repeat(np.arange(len(words)), sizes)
    places = np.arange(len(owner)) + (spelling.bounds[words] - np.cumsum(sizes) + sizes)[owner]
    kept = (rng.random(len(owner)) > _FEATURE_DROPOUT) & (rng.random(len(words)) > _WORD_DROPOUT)[owner]
    rows, bag_rows = np.unique(spelling.rows[places[kept]], return_inverse=True)
    weights = spelling.scale[words][owner[kept]] / np.float32(1 - _FEATURE_DROPOUT)
    return rows, bag_rows, np.searchsorted(owner[kept], np.arange(len(words))), weights
