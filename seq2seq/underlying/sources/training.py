"""Train each source's network five times over, and the expert and its confidence on what they say of unseen cases."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from icdseq.corpora.arrays import Array, find, spread
from icdseq.seq2seq.model import calibration
from icdseq.seq2seq.training.schedule import Schedule
from icdseq.seq2seq.underlying.sources.columns import Kind
from icdseq.seq2seq.underlying.sources.features import CaseSource, Encoded
from icdseq.seq2seq.underlying.sources.model import Expert, Network, SourceModel, network_presence, verdict

FOLDS = 5
EPOCHS = 16
_RECTIFIED, _LINEAR = 96, 32  # units
_MOST_FEATURES = 12_000
_STEPS = 40  # in an epoch
_RATE, _DECAY = 0.004, 0.3
_FEATURE_DROPOUT, _UNIT_DROPOUT, _SOURCE_DROPOUT = 0.25, 0.6, 0.1
_COPIES = 8  # of each case for the expert, all but the first with sources hidden at random
_MOST_OPINIONS = 2 * 10**7  # numbers that the expert's training holds in memory
_EXPERT_STEPS = 200


class Trained(NamedTuple):
    model: SourceModel
    folds: Sequence[tuple[SourceModel, Array]]
    """Each fold's model, with the cases that its networks and its expert did not learn from."""


def train(
    sources: Sequence[CaseSource],
    encoded: Encoded,
    official: Sequence[str],
    lang: str | None,
    minutes: float | None = None,
    epochs: float | None = None,
    seed: int = 0,
    watch: Callable[[Schedule], None] = lambda _: None,
) -> Trained:
    started, rng = time.monotonic(), np.random.default_rng(seed)
    torch.manual_seed(seed)
    causes, targets = np.unique(official, return_inverse=True)
    prior = np.log(np.bincount(targets) / len(targets)).astype(np.float32)
    fold_of = rng.permutation(len(targets)) % FOLDS
    has_text = np.array([any(column.kind == Kind.TEXT for column in each.columns) for each in sources])
    readings = [*np.eye(len(sources), dtype=bool), np.ones(len(sources), bool)]
    whole = Schedule(len(readings) * FOLDS, math.inf)
    networks: list[list[Network]] = [[] for _ in range(FOLDS)]
    watch(whole)
    for read in readings:
        keys, scales = _vocabulary(own := encoded.only(read), has_text)
        for fold in range(FOLDS):
            # A fifth of the time is left for the expert.
            left = 0.8 * 60 * (minutes or math.inf) - (time.monotonic() - started)
            seconds = max(left, 1e-3) / (whole.most_rounds - whole.rounds)
            cases = np.flatnonzero((fold_of != fold) & own.present.any(1))
            schedule = Schedule(math.ceil((epochs or EPOCHS) * _STEPS), seconds)
            networks[fold].append(_fit_network(own.of(cases), targets[cases], keys, scales, prior, schedule, rng))
            whole.advance(0)
            watch(whole)

    untrained = SourceModel(sources, causes.tolist(), lang, (), _first_expert(prior, len(readings)))
    folds = [replace(untrained, networks=each) for each in networks]
    case, opinions, present, is_whole = _unseen_opinions(folds, encoded, fold_of, rng)
    predictors, right = np.array(verdict(untrained.expert, opinions, present).predictors()), np.zeros(len(case), bool)
    for fold in range(FOLDS):
        is_out = fold_of[case] == fold
        expert = _fit_expert(untrained.expert, opinions[~is_out], present[~is_out], targets[case[~is_out]])
        folds[fold] = replace(folds[fold], expert=expert)
        found = verdict(expert, opinions[is_out], present[is_out])
        predictors[:, is_out], right[is_out] = (
            found.predictors(),
            found.probabilities.argmax(1) == targets[case[is_out]],
        )
    weights = calibration.fit(list(predictors), right)
    facts = {"cases": len(targets), "held_out_accuracy": round(float(right[is_whole].mean()), 4)}
    model = replace(
        untrained,
        networks=list(map(_averaged, zip(*networks, strict=True))),
        expert=Expert._make(np.mean(each, 0) for each in zip(*(fold.expert for fold in folds), strict=True)),
        confidence_weights=weights,
        highest_confidence=1 - 3 / (len(targets) + 3),  # the rule of three
        training=facts | {"seconds": round(time.monotonic() - started)},
    )
    held_out = [np.flatnonzero(fold_of == fold) for fold in range(FOLDS)]
    return Trained(
        model, list(zip((replace(each, confidence_weights=weights) for each in folds), held_out, strict=True))
    )


def _vocabulary(encoded: Encoded, has_text: Array) -> tuple[Array, Array]:
    """The features of at least two cases, each with a scale that makes a common word count for less."""
    entries = encoded.entries
    pairs, firsts = np.unique(entries.key.astype(np.int64) << 31 | entries.case, return_index=True)
    keys, places, counts = np.unique(pairs >> 31, return_index=True, return_counts=True)
    kept = np.sort(np.argsort(-counts, kind="stable")[: min(_MOST_FEATURES, (counts > 1).sum())])
    rarity = (1 + np.log(len(encoded.present) / counts)) / 4
    scales = np.where(has_text[entries.source[firsts[places]]], rarity, 1)
    return keys[kept].astype(np.uint32), scales[kept].astype(np.float32)


def _fit_network(
    encoded: Encoded,
    targets: Array,
    keys: Array,
    scales: Array,
    prior: Array,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Network:
    rows = find(keys, encoded.entries.key)
    entries, rows = encoded.entries.where(rows >= 0), rows[rows >= 0]
    values, bounds = entries.value * scales[rows], np.searchsorted(entries.case, np.arange(len(targets) + 1))
    floor = torch.tensor([0.0] * _RECTIFIED + [-math.inf] * _LINEAR)
    vectors, bias = torch.randn(len(keys), len(floor)) * 0.01, torch.zeros(len(floor))
    output, output_bias = torch.randn(len(floor), len(prior)) * 0.1, torch.tensor(prior)
    groups: list[dict[str, Any]] = [{"params": [vectors, output]}, {"params": [bias, output_bias], "weight_decay": 0.0}]
    for each in vectors, bias, output, output_bias:
        each.requires_grad_()
    optimiser = torch.optim.AdamW(groups, _RATE, weight_decay=_DECAY, fused=True)
    hidden_share = _SOURCE_DROPOUT * (encoded.present.any(0).sum() > 1)
    batches = (batch for _ in count() for batch in np.array_split(rng.permutation(len(targets)), _STEPS) if len(batch))
    while len(targets) and len(keys) and schedule.progress < 1:
        clock, batch = time.monotonic(), next(batches)
        case, at = spread(bounds[batch], np.diff(bounds)[batch])
        is_shown = rng.random((len(batch), encoded.present.shape[1])) >= hidden_share
        is_kept = is_shown[case, entries.source[at]] & (rng.random(len(at)) >= _FEATURE_DROPOUT)
        case, at = case[is_kept], at[is_kept]
        offsets, weights = np.searchsorted(case, np.arange(len(batch))), values[at] / (1 - _FEATURE_DROPOUT)
        sums = functional.embedding_bag(
            torch.tensor(rows[at]), vectors, torch.tensor(offsets), mode="sum", per_sample_weights=torch.tensor(weights)
        )
        logits = functional.dropout(torch.maximum(sums + bias, floor), _UNIT_DROPOUT) @ output + output_bias
        for group in optimiser.param_groups:
            group["lr"] = _RATE * schedule.rate(0)
        _step(optimiser, functional.cross_entropy(logits, torch.tensor(targets[batch])))
        schedule.advance(time.monotonic() - clock)
    learnt, *others = (each.detach().numpy() for each in (vectors, bias, floor, output, output_bias))
    return Network(keys, learnt * scales[:, None], *others)


def _step(optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()


def _averaged(networks: Sequence[Network]) -> Network:
    """One wide network whose logits are the mean of theirs."""
    keys, vectors, bias, floor, output, output_bias = zip(*networks, strict=True)
    joined = np.hstack(vectors), np.hstack(bias), np.hstack(floor)
    return Network(keys[0], *joined, np.vstack(output) / len(networks), np.mean(output_bias, 0))


def _unseen_opinions(
    folds: Sequence[SourceModel], encoded: Encoded, fold_of: Array, rng: np.random.Generator
) -> tuple[Array, ...]:
    """Copies of cases: which each is, the opinions of networks that never saw it, its networks, and if it is whole."""
    most = max(_MOST_OPINIONS // (_COPIES * FOLDS * len(folds[0].networks) * len(folds[0].causes)), 1)
    parts = []
    for fold, model in enumerate(folds):
        cases = rng.permutation(np.flatnonzero(fold_of == fold))[:most]
        own = encoded.of(cases)
        for copy in range(_COPIES):
            shown = own.only(rng.random(own.present.shape) >= rng.random((len(cases), 1)) * 0.8 * bool(copy))
            opinions = model.judge(shown).opinions.astype(np.float32)
            parts.append((cases, opinions, network_presence(shown.present), np.full(len(cases), not copy)))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _first_expert(prior: Array, networks: int) -> Expert:
    causes = len(prior)
    shapes = causes, networks, (networks, causes), (networks, networks), networks
    bias, weight, *others = (np.zeros(shape, np.float32) for shape in shapes)
    return Expert(prior, bias, weight + 0.5, *others)


def _fit_expert(first: Expert, opinions: Array, present: Array, targets: Array) -> Expert:
    expert = Expert(torch.tensor(first.prior), *(torch.tensor(each, requires_grad=True) for each in first[1:]))
    optimiser = torch.optim.Adam(expert[1:], fused=True)
    inputs = torch.tensor(opinions), torch.tensor(present), torch.tensor(targets)
    pull = _COPIES / len(targets)  # towards equal weights, which few cases cannot overcome
    for step in range(_EXPERT_STEPS):
        optimiser.param_groups[0]["lr"] = 0.03 * (1 - step / _EXPERT_STEPS)
        batch = torch.randint(len(targets), (min(len(targets), 1024),))
        own_opinions, own_present, own_targets = (each[batch] for each in inputs)
        strays = 50 * expert.by_cause.square().sum() + 10 * expert.bias.square().sum()
        strays += (
            5 * expert.by_presence.square().sum() + (expert.weight - 0.5).square().sum() + expert.trust.square().sum()
        )
        _step(
            optimiser, functional.cross_entropy(expert.logits(own_opinions, own_present), own_targets) + pull * strays
        )
    return Expert._make(each.detach().numpy() for each in expert)
