"""A word's input features beside its spelling: punctuation, matches in memory, sex, age, line and language."""

from collections.abc import Sequence

import numpy as np

from icdseq.corpora.arrays import Array, numbered
from icdseq.corpora.records import PART_II, Line, language
from icdseq.preprocessing.tokens import GAP_KINDS, Tokens
from icdseq.seq2seq.retrieval.matches import POSITION_KINDS, WordMatches
from icdseq.seq2seq.retrieval.memory import TRUST_KINDS

_AGE_BANDS = (1, 15, 45, 65, 80)
# Gaps before and after, the three facts of a match, then sex, age, line and language, each of which is 0 if unknown.
_KINDS = (GAP_KINDS, GAP_KINDS, TRUST_KINDS, POSITION_KINDS, TRUST_KINDS, 3, len(_AGE_BANDS) + 2, PART_II + 1)
_OFFSETS = np.cumsum([0, *_KINDS])
CONTEXT = ("sex", "age", "number", "lang")


def feature_count(languages: Sequence[str]) -> int:
    """Languages come last, so that a model can take on more."""
    return int(_OFFSETS[-1]) + 1 + len(languages)


def contexts(lines: Sequence[Line], languages: Sequence[str], used: Sequence[str] = CONTEXT) -> Array:
    """[line, field]: the used fields of CONTEXT in coarse bands, so that equal lines stay equal."""
    context = np.zeros((len(lines), len(CONTEXT)), np.int64)
    if "sex" in used:
        context[:, 0] = [line.sex or 0 for line in lines]
    if "age" in used:
        context[:, 1] = np.digitize([-1 if line.age is None else line.age for line in lines], (0, *_AGE_BANDS))
    if "number" in used:
        context[:, 2] = np.clip([line.number or 0 for line in lines], 0, PART_II)
    if "lang" in used:
        context[:, 3] = np.maximum(language_numbers(lines, languages), 0)
    return context


def language_numbers(lines: Sequence[Line], languages: Sequence[str]) -> Array:
    """From 1 for the model's languages; 0 where the line or the model names none; -1 for any other."""
    tags, index = numbered([line.lang for line in lines])
    numbers = {tag: place for place, tag in enumerate([None, *languages])}
    return np.array([numbers.get(language(tag), -1 if languages else 0) for tag in tags], np.int64)[index]


def word_features(tokens: Tokens, matches: WordMatches, context: Array) -> Array:
    """[word, field]: the indices of each word's categorical features. `context` has a row for each word."""
    before = np.roll(tokens.gap, 1)
    columns = before, tokens.gap, matches.trust, matches.position, matches.starting_trust, context
    features: Array = np.column_stack(columns) + _OFFSETS
    return features


def multi_hot(features: Array, count: int) -> Array:
    """Indices [..., field] to [..., count], with ones at those indices."""
    rows = features.reshape(-1, features.shape[-1])
    hot = np.zeros(len(rows) * count, np.float32)
    hot[rows + count * np.arange(len(rows))[:, None]] = 1
    return hot.reshape(*features.shape[:-1], count)
