"""Run one selector over certificates: each one's likeliest causes, with calibrated confidences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array, log_softmax, numbered
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.practice import Practice, in_2019
from icdseq.mortality.selection import Derivation
from icdseq.seq2seq.model.calibration import logit, predict
from icdseq.seq2seq.model.features import multi_hot
from icdseq.seq2seq.underlying.features import FEATURE_COUNT, encode
from icdseq.seq2seq.underlying.model import SelectorModel

CAUSES = 4
"""The answer and its alternatives."""
_POSITIONS_A_CALL = 512  # few enough to stay in the processor's cache


class Ranking(NamedTuple):
    causes: Array
    """[certificate, CAUSES] codes, best first."""
    confidences: Array
    predictors: list[Array]
    """What the first cause's confidence was computed from."""


def rank(
    model: SelectorModel, certificates: Sequence[Conditions], derivations: Sequence[Derivation], practice: Practice
) -> Ranking:
    """There is at least one certificate, and each has a code."""
    codes, groups = encode(certificates, derivations, practice)
    names = np.array([*map(model.spelt, codes), *model.created], object)
    # Spellings of one cause, such as I48 and I489, share a number. The first numbers are the created codes'.
    cause_of = numbered([in_2019(code) for code in (*model.created, *codes)])[1][len(model.created) :]
    vectors = model.code_vectors(codes)
    best, probability = np.empty((len(certificates), CAUSES), np.int64), np.empty((len(certificates), CAUSES))
    agrees, sizes = np.empty(len(certificates), bool), np.empty(len(certificates))
    for group in groups:
        step = max(_POSITIONS_A_CALL // group.code.shape[1], 1)
        for start in range(0, len(group.rows), step):
            rows, code, features, relation = (column[start : start + step] for column in group)
            (logits,) = model.network(vectors[code], multi_hot(features, FEATURE_COUNT), relation.astype(np.int64))
            merged = _by_cause(np.exp(log_softmax(logits)), cause_of[code])
            slots = np.column_stack([code, np.tile(np.arange(len(codes), len(names)), (len(rows), 1))])
            top = _top(merged)
            best[rows], probability[rows] = np.take_along_axis(slots, top, 1), np.take_along_axis(merged, top, 1)
            first = np.concatenate([cause_of, np.arange(len(model.created))])[best[rows, 0]]
            agrees[rows], sizes[rows] = first == cause_of[code[:, 0]], code.shape[1] - 1
    sureness = logit(probability[:, 0])
    predictors = [sureness, np.ones(len(best)), ~agrees * 1.0, ~agrees * sureness / 2, np.log(sizes)]
    confidence = np.minimum(predict(predictors, tuple(model.calibrations[practice])), model.highest_confidence)
    # The alternatives share what confidence the answer lacks.
    confidences = probability * ((1 - confidence) / np.maximum(1 - probability[:, 0], 1e-6))[:, None]
    confidences[:, 0] = confidence
    return Ranking(names[best], np.minimum.accumulate(confidences, axis=1), predictors)


def _by_cause(probability: Array, cause: Array) -> Array:
    """Gather each cause's probability [B, N + K] in one slot, given the cause of each position [B, N].

    That is its likeliest entry on the certificate, else the created code, else the rules' answer, so that a cause is
    spelt as the certificate or the training data spells it.
    """
    size = cause.shape[1]
    pointed, created = probability[:, :size], probability[:, size:]
    is_same = cause[:, :, None] == cause[:, None]
    total = (is_same * pointed[:, None]).sum(2)
    owner = np.where(is_same, np.where(np.arange(size) > 0, pointed, -1)[:, None], -2).argmax(2)
    rows, positions = np.nonzero(owner == np.arange(size))
    total, cause = total[rows, positions], cause[rows, positions]
    can_be_created = cause < created.shape[1]
    total[can_be_created] += created[rows[can_be_created], cause[can_be_created]]
    merged = np.column_stack([np.zeros_like(pointed), created])
    merged[rows[can_be_created], size + cause[can_be_created]] = 0
    merged[rows, np.where(can_be_created & (positions == 0), size + cause, positions)] = total
    return merged


def _top(values: Array) -> Array:
    """[B, CAUSES] the places of each row's highest values, highest first."""
    values, places = values.copy(), []
    for _ in range(CAUSES):
        places.append(values.argmax(1))
        values[np.arange(len(values)), places[-1]] = -1
    return np.column_stack(places)
