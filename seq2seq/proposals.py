"""Run a model over lines: where it sees terms, and how it would code each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from icdseq.corpora.records import Line, certificates
from icdseq.preprocessing.levels import Level, as_document
from icdseq.preprocessing.tokens import EDGE, Array, Tokens, tokenise
from icdseq.seq2seq.calibration import sigmoid
from icdseq.seq2seq.marks import contexts, mark_count, multi_hot, word_marks
from icdseq.seq2seq.memory import RELIABILITY, Hits
from icdseq.seq2seq.model import Model
from icdseq.seq2seq.search import CHOICES, Choices, best_choices, search, stack
from icdseq.seq2seq.spelling import bags, word_vectors

_LEAST_PRESENCE = 0.05
_LEAST_END = 0.08
_WORDS_A_CALL = 512  # few enough to stay in the processor's cache


class Proposals(NamedTuple):
    """Possible terms, in text order."""

    first: Array
    last: Array
    presence: Array
    """The probability that those words are a term."""
    choices: Choices


def propose(model: Model, lines: Sequence[Line], tokens: Tokens, keys: Array, hits: Hits, beam: int) -> Proposals:
    """`tokens` are the lines' words, with their running keys and their hits in the model's memory."""
    # A whole line that is in memory has a say of its own, in case the network has forgotten it.
    recalled, trust = (each[tokens.window] for each in model.memory.recall(np.diff(keys[tokens.bounds])))
    share, closes = RELIABILITY[trust] ** 2, tokens.gap == EDGE
    opens = np.roll(closes, 1)
    if model.inventory.level == Level.DOCUMENT:
        lines = [as_document(certificate) for certificate in certificates(lines)]
        tokens = tokenise([line.text for line in lines])  # the same words, in longer windows
        hits = model.memory.hits(tokens, keys)
    states, edges = _encode(model, lines, tokens, hits)
    stops = np.where(closes | (tokens.gap == EDGE), 1.0, edges[:, 1] * (1 - share))
    first, last, presence = _spans(edges[:, 0] + share * (opens - edges[:, 0]), stops)

    def step(term: Array, prefix: Array) -> tuple[Array, Array, Array]:
        shape = len(term), min(CHOICES, len(model.inventory.codes))
        codes, probability, more = np.empty(shape, np.int64), np.empty(shape), np.empty(len(term))
        previous = model.code_vectors.vectors(np.column_stack([np.full(len(term), -1), prefix]))
        for rows, words in _by_length(tokens, tokens.window[first[term]]):
            inside = (words >= first[term[rows], None]) & (words <= last[term[rows], None])
            hint = model.code_vectors.vectors(hits.hints(words, inside))
            answer = model.runtime.next_code(states[words], inside.astype(np.float32), previous[rows], hint)
            codes[rows], probability[rows], more[rows] = answer
        if not prefix.shape[1]:
            _mix_in(codes, probability, recalled[first], share[first] * (opens[first] & closes[last]))
        return codes, probability, sigmoid(more)

    return Proposals(first, last, presence, search(step, len(first), beam))


def _encode(model: Model, lines: Sequence[Line], tokens: Tokens, hits: Hits) -> tuple[Array, Array]:
    """Each word's state, and the chances that a term starts at it and that one which reaches it ends there."""
    inventory = model.inventory
    marks = word_marks(tokens, hits, contexts(lines, inventory.languages, inventory.context)[tokens.text])
    spelt = word_vectors(bags(tokens.words, inventory.features), *model.spelling)
    states = np.empty((len(marks), spelt.shape[1]), np.float32)
    edges = np.empty((len(marks), 2))
    for _, words in _by_length(tokens, np.arange(len(tokens.bounds) - 1)):
        hot = multi_hot(marks[words], mark_count(inventory.languages))
        states[words], edges[words] = model.runtime.encode(spelt[tokens.word[words]], hot)
    return states, sigmoid(edges)


def _spans(starts: Array, stops: Array) -> tuple[Array, Array, Array]:
    """From each word's chance of starting a term and of ending one, the first and last words and presence of terms.

    A start keeps its median end and every other likely one, which share its probability.
    """
    first = last = np.flatnonzero(starts > _LEAST_PRESENCE)
    reaching = np.ones(len(first))
    found = [(first[:0], last[:0], reaching[:0])]
    while len(first):
        ending = reaching * stops[last]
        is_kept = (starts[first] * ending > _LEAST_END) | ((reaching > 0.5) & (reaching - ending <= 0.5))
        found.append((first[is_kept], last[is_kept], ending[is_kept]))
        reaching = reaching - ending
        goes_on = (reaching > 0.5) | (starts[first] * reaching > _LEAST_END)
        first, last, reaching = first[goes_on], last[goes_on] + 1, reaching[goes_on]
    first, last, ending = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(first, kind="stable")
    return first[order], last[order], (starts[first] * ending / np.bincount(first, ending)[first])[order]


def _mix_in(codes: Array, probability: Array, recalled: Array, share: Array) -> None:
    """Give each recalled code its share of the probability, in place of the least likely code if need be."""
    absent = (share > 0) & (codes != recalled[:, None]).all(1)
    codes[absent, -1], probability[absent, -1] = recalled[absent], 0
    probability += share[:, None] * ((codes == recalled[:, None]) - probability)


def _by_length(tokens: Tokens, windows: Array) -> Iterator[tuple[Array, Array]]:
    """Batches of equally long windows: their places in `windows` [B], and their words [B, N].

    Nothing is padded, so a window's arithmetic is the same in any company.
    """
    starts = tokens.bounds[windows]
    lengths = tokens.bounds[windows + 1] - starts
    for length in np.flatnonzero(np.bincount(lengths)).tolist():
        alike = np.flatnonzero(lengths == length)
        size = _WORDS_A_CALL // length
        for start in range(0, len(alike), size):
            rows = alike[start : start + size]
            yield rows, starts[rows, None] + np.arange(length)


def average(members: Sequence[Proposals]) -> Proposals:
    """The mean of several models' proposals, whose codes are numbered alike."""
    if len(members) == 1:
        return members[0]
    presence = np.concatenate([member.presence for member in members]) / len(members)
    spans, term = np.unique(np.concatenate([(each.first << 32) + each.last for each in members]), return_inverse=True)
    first, last = np.divmod(spans, 1 << 32)
    total = np.bincount(term, presence, len(first))

    sequences = stack([member.choices.codes.reshape(-1, member.choices.codes.shape[2]) for member in members])
    votes = np.concatenate([member.choices.probability for member in members]) * (presence / total[term])[:, None]
    distinct, index = np.unique(np.column_stack([np.repeat(term, CHOICES), sequences]), axis=0, return_inverse=True)
    score = np.bincount(index.ravel(), votes.ravel(), len(distinct))
    return Proposals(first, last, total, best_choices(len(first), distinct[:, 0], distinct[:, 1:], score))
