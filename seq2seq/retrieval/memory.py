"""The terms that a model has met, as hashes: which code each had, and how often that proved right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array, find
from icdseq.preprocessing.align import Example
from icdseq.preprocessing.hashing import scramble
from icdseq.preprocessing.normalise import TEXT_VERSION
from icdseq.preprocessing.tokens import Tokens, language_keys, tokenise
from icdseq.seq2seq.retrieval.matches import Matches, Retriever

LONGEST_TERM = 16  # words, which in some scripts are single characters
# Trust is 0 for no entry, then these two for entries never met in a line, then a grid of precision by support.
LISTED, AMBIGUOUS = 1, 2
_PRECISIONS, _SUPPORTS = (0.15, 0.4, 0.65, 0.9), (2, 4, 12)
TRUST_KINDS = 3 + (len(_PRECISIONS) + 1) * (len(_SUPPORTS) + 1)
RELIABILITY = np.array(
    [0, 0.85, 0.5] + [(rate * seen + 0.5) / (seen + 1) for rate in (0.03, 0.3, 0.5, 0.8, 1) for seen in (1, 2, 6, 20)]
)
"""Roughly how often an entry of each trust is right."""


class PlacedTerms(NamedTuple):
    """The terms of some examples, by word."""

    first: Array
    last: Array
    codes: list[tuple[str, ...]]


def place_terms(examples: Sequence[Example], tokens: Tokens) -> PlacedTerms:
    terms = [(index, term) for index, example in enumerate(examples) for term in example.terms]
    text, start, end = np.array([(index, term.start, term.end) for index, term in terms], np.int64).reshape(-1, 3).T
    first, last = tokens.covering(text, start, end)
    kept = np.flatnonzero(first <= last)
    return PlacedTerms(first[kept], last[kept], [terms[index][1].codes for index in kept.tolist()])


def word_keys(tokens: Tokens, language: Array, version: int = TEXT_VERSION) -> Array:
    """A hash of each word's stem together with the number of a language, which is 0 for any."""
    return (scramble(tokens.stem_hashes(version) + language.astype(np.uint64)) >> np.uint64(32)).astype(np.uint32)


@dataclass
class Memory(Retriever):
    """`code` and `trust` have a row for each view. View 0 knows everything; in training, view k + 1 lacks fold k.

    Where a language reads a term otherwise than the rest, it has its own entry under the sum of the two keys.
    """

    keys: Array
    code: Array
    trust: Array
    text_version: int = TEXT_VERSION

    def retrieve(self, tokens: Tokens, view: Array | None = None) -> Matches:
        """Every stretch of a window whose stems are a known term's. In training, `view` is each word's view."""
        starts = np.arange(len(tokens.word))
        found = [(starts[:0],) * 3]
        for length in range(1, min(LONGEST_TERM, tokens.room.max(initial=0)) + 1):
            starts = starts[tokens.room[starts] >= length]
            entry = find(self.keys, tokens.keys(starts, starts + length, self.text_version))
            first = starts[entry >= 0]
            found.append((first, first + length - 1, entry[entry >= 0]))
        first, last, entry = map(np.concatenate, zip(*found, strict=True))
        if tokens.language is not None and self.text_version >= 2:
            own = find(self.keys, self.keys[entry] + tokens.language[tokens.text[first]])
            entry = np.where(own < 0, entry, own)
        row = 0 if view is None else view[first]
        code, trust = self.code[row, entry].astype(np.int64), self.trust[row, entry].astype(np.int64)
        return Matches(first, last, code[:, None], trust).where(trust > 0)

    def over(self, older: Memory, languages: Sequence[str] = ()) -> Memory:
        """This memory, with the older one's entries wherever it has none, be they of one of the languages."""
        stays = ~np.isin(older.keys, self.keys + language_keys(languages)[:, None])
        older = Memory(older.keys[stays], older.code[:, stays], older.trust[:, stays])
        keys = np.union1d(self.keys, older.keys)
        code, trust = np.zeros((len(self.code), len(keys)), np.int32), np.zeros((len(self.code), len(keys)), np.uint8)
        for memory in older, self:
            at = np.searchsorted(keys, memory.keys)
            code[:, at] = np.where(memory.trust > 0, memory.code, code[:, at])
            trust[:, at] = np.where(memory.trust > 0, memory.trust, trust[:, at])
        return Memory(keys, code, trust)


def memorise(examples: Sequence[Example], folds: Array, counts: Array, index: Mapping[str, int]) -> Memory:
    """Learn the terms of examples that each stand for `counts` lines. Fold -1 marks a dictionary's entries."""
    views = int(folds.max(initial=-1)) + 2
    memory = common = _memorise(examples, folds, counts, index, views)
    languages = language_keys([example.line.lang for example in examples])
    for key in np.setdiff1d(languages, np.uint64(0)) if len(np.unique(languages)) > 1 else ():
        rows = np.flatnonzero(languages == key)
        own = _memorise([examples[row] for row in rows.tolist()], folds[rows], counts[rows], index, views)
        at = find(common.keys, own.keys)
        differs = (own.code[0] != common.code[0, at]) | ((common.trust[0, at] == AMBIGUOUS) & (own.trust[0] == LISTED))
        memory = memory.over(Memory(own.keys[differs] + key, own.code[:, differs], own.trust[:, differs]))
    return memory


def _memorise(examples: Sequence[Example], folds: Array, counts: Array, index: Mapping[str, int], views: int) -> Memory:
    tokens = tokenise([example.line.text for example in examples])
    first, last, codes = place_terms(examples, tokens)
    term_code = np.array([index[each[0]] for each in codes], np.int64)
    short = last - first < LONGEST_TERM
    keys, entry = np.unique(tokens.keys(first, last + 1, TEXT_VERSION)[short], return_inverse=True)
    pairs, pair = np.unique(entry * len(index) + term_code[short], return_inverse=True)
    pair_entry, pair_code = np.divmod(pairs, len(index))
    source = tokens.text[first[short]]

    met_entry, met_text = _occurrences(keys, tokens, first, last, folds >= 0)
    coded = np.unique(
        [i * len(index) + index[code] for i, each in enumerate(examples) for code in each.line.codes or ()]
    )
    memory = Memory(keys, np.zeros((views, len(keys)), np.int32), np.zeros((views, len(keys)), np.uint8))
    for view in range(views):
        weight = np.where(folds < 0, counts * 0.9, counts * (folds != view - 1))  # A real line outvotes an entry.
        votes = np.bincount(pair, weight[source], len(pairs))
        ranked = np.argsort(votes, kind="stable")
        memory.code[view, pair_entry[ranked]] = pair_code[ranked]  # The last write, which has most votes, stays.
        top = np.zeros(len(keys))
        top[pair_entry[ranked]] = votes[ranked]
        is_right = find(coded, met_text * len(index) + memory.code[view, met_entry]) >= 0
        seen = np.bincount(met_entry, weight[met_text], len(keys))
        precision = np.bincount(met_entry, weight[met_text] * is_right, len(keys)) / np.maximum(seen, 1)
        measured = 3 + np.digitize(precision, _PRECISIONS) * (len(_SUPPORTS) + 1) + np.digitize(seen, _SUPPORTS)
        listed = np.where(top < 0.99 * np.bincount(pair_entry, votes, len(keys)), AMBIGUOUS, LISTED)
        memory.trust[view] = np.where(seen > 0, measured, listed) * (top > 0)
    return memory


def _occurrences(keys: Array, tokens: Tokens, first: Array, last: Array, is_real: Array) -> tuple[Array, Array]:
    """The entry and the text of each key in a real line, unless it is only a part of one of the line's terms."""
    ends = np.full(len(tokens.word) + 1, -1)
    np.maximum.at(ends, first + 1, last)
    from_before = np.maximum.accumulate(ends)  # the furthest that a term starting before each word reaches
    entries, texts = [first[:0]], [first[:0]]
    for length in range(1, LONGEST_TERM + 1):
        starts = np.flatnonzero((tokens.room >= length) & is_real[tokens.text])
        stop = starts + length - 1
        starts = starts[(ends[starts + 1] == stop) | ((from_before[starts] < stop) & (ends[starts + 1] < stop))]
        entry = find(keys, tokens.keys(starts, starts + length, TEXT_VERSION))
        entries.append(entry[entry >= 0])
        texts.append(tokens.text[starts[entry >= 0]])
    return np.concatenate(entries), np.concatenate(texts)
