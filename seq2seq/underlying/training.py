"""Train a selector: learn from most of the certificates, export it, and fit its confidence on the rest."""

import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from icdseq.mortality.conditions import Conditions
from icdseq.mortality.practice import Practice, in_2019
from icdseq.mortality.selection import select
from icdseq.seq2seq.model.calibration import fit
from icdseq.seq2seq.model.export import Recorder
from icdseq.seq2seq.model.network import MASKED, Shape
from icdseq.seq2seq.training.schedule import Schedule
from icdseq.seq2seq.underlying.dataset import Batch, Dataset, Source
from icdseq.seq2seq.underlying.model import SelectorModel
from icdseq.seq2seq.underlying.network import SHAPE, SelectorNetwork
from icdseq.seq2seq.underlying.ranking import Ranking, rank

_EPOCHS, _FINE_TUNING_EPOCHS = 12, 4
_BATCH = 256
_RATE, _PARTS_RATE, _FINE_TUNING_SHARE = 0.002, 0.01, 0.1
_WEIGHT_DECAY = 0.3
_MOST_HELD_OUT, _RELIABLE_HELD_OUT = 4000, 200  # for each practice
_SURE = 0.9
_BASE_VOTES = 20  # The base's calibration counts for as many sure and right certificates.
_QUANTISATION_SAMPLES = 2000


def train(
    sources: Sequence[Source],
    base: SelectorModel | None = None,
    *,
    minutes: float | None = None,
    epochs: float | None = None,
    seed: int = 0,
    watch: Callable[[Schedule], None] = lambda _: None,
) -> SelectorModel:
    """Start from `base`, or from scratch. `watch` is called after each step."""
    learnt, held_out = zip(*(_hold_out(source, seed) for source in sources), strict=True)
    dataset = Dataset(learnt, base, seed)
    parts, created = dataset.vocabulary()
    torch.manual_seed(seed)
    shape = Shape(**base.shape) if base else SHAPE
    network = SelectorNetwork(shape, len(parts), len(created))
    for name, weights in base.weights.items() if base else ():
        network.state_dict()[name][: len(weights)] = torch.tensor(weights)  # New parts and codes come last.
    positions = "batch", "positions"
    recorder = Recorder(network, {"codes": positions, "features": positions, "relation": (*positions, "positions")})
    uncalibrated = {source.practice: () for source in sources}
    model = SelectorModel(parts, created, dataset.spellings(), recorder, {}, asdict(shape), uncalibrated, 1.0, {})

    size = int(np.clip(dataset.epoch_size / 50, 16, _BATCH))
    examples = (epochs or (_FINE_TUNING_EPOCHS if base else _EPOCHS)) * dataset.epoch_size
    schedule = Schedule(math.ceil(examples / size), minutes * 60 if minutes else math.inf)
    batches = dataset.batches(model, size, np.random.default_rng(seed))
    _learn(network, batches.__next__, schedule, _FINE_TUNING_SHARE if base else 1.0, watch)

    model = replace(model, weights={name: each.half().numpy() for name, each in network.state_dict().items()})
    for source in learnt:
        _rank(model, source.certificates[:_QUANTISATION_SAMPLES], source.practice)
    facts = {
        "from_scratch": base is None,
        "seed": seed,
        "certificates": sum(len(source.certificates) for source in sources),
        "epochs_run": round(schedule.rounds * size / dataset.epoch_size, 1),
        "seconds": round(schedule.seconds),
    }
    return _calibrated(replace(model, network=recorder.export(), training=facts), held_out, base)


def _hold_out(source: Source, seed: int) -> tuple[Source, Source]:
    pairs = list(zip(source.certificates, source.causes, strict=True))
    random.Random(seed).shuffle(pairs)
    count = 0 if source.is_dated else min(len(pairs) // 10, _MOST_HELD_OUT)
    learnt, held_out = (
        source._replace(certificates=[each for each, _ in some], causes=[cause for _, cause in some])
        for some in (pairs[count:], pairs[:count])
    )
    return learnt, held_out


def _learn(
    network: SelectorNetwork,
    next_batch: Callable[[], Batch],
    schedule: Schedule,
    rate_share: float,
    watch: Callable[[Schedule], None],
) -> None:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device)
    others = [each for each in network.parameters() if each is not network.parts.weight]
    groups = [
        {"params": [network.parts.weight], "peak": _PARTS_RATE},
        {"params": [each for each in others if each.dim() > 1], "peak": _RATE},
        {"params": [each for each in others if each.dim() == 1], "peak": _RATE, "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=_WEIGHT_DECAY, fused=True)
    watch(schedule)
    while schedule.progress < 1:
        started = time.monotonic()
        parts, features, relation, right = (torch.from_numpy(array).to(device) for array in next_batch())
        optimiser.zero_grad()
        torch.autograd.backward(_loss(network(network.parts(parts).sum(2), features, relation), right))
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * rate_share * schedule.rate(0.0)
        optimiser.step()
        schedule.advance(time.monotonic() - started)
        watch(schedule)
    network.cpu().eval()


def _loss(logits: Tensor, right: Tensor) -> Tensor:
    """The negative log of the probability of all outputs that give the cause. A cause out of reach teaches nothing."""
    scores = logits.log_softmax(1).masked_fill(~right, MASKED).logsumexp(1)
    return -(scores * right.any(1)).sum() / _BATCH


def _rank(model: SelectorModel, certificates: Sequence[Conditions], practice: Practice) -> Ranking:
    return rank(model, certificates, [select(each, practice) for each in certificates], practice)


def _calibrated(model: SelectorModel, held_out: Sequence[Source], base: SelectorModel | None) -> SelectorModel:
    calibrations: dict[Practice, Sequence[float]] = dict(model.calibrations)
    right: list[bool] = []
    sure: list[bool] = []
    for source in held_out:
        if source.certificates:
            ranking = _rank(model, source.certificates, source.practice)
            hits = [
                in_2019(one) == in_2019(other) for one, other in zip(ranking.causes[:, 0], source.causes, strict=True)
            ]
            calibrations[source.practice] = fit(ranking.predictors, np.array(hits))
            right += hits
            sure += compress(hits, ranking.confidences[:, 0] >= _SURE)
    # By the rule of succession, n certificates cannot vouch for more than (n + 1) / (n + 2).
    highest = base.highest_confidence if base else (len(right) + 1) / (len(right) + 2)
    if base and len(right) < _RELIABLE_HELD_OUT:  # Too few to fit by, but enough to show that the office differs.
        calibrations = {practice: base.calibrations[practice] for practice in calibrations}
        highest = min(highest, (sum(sure) + _BASE_VOTES) / (len(sure) + _BASE_VOTES))
    facts = {"held_out": len(right), "held_out_accuracy": round(sum(right) / len(right), 4) if right else None}
    return replace(model, calibrations=calibrations, highest_confidence=highest, training={**model.training, **facts})
