"""The networks and the expert, in numpy, and their files in a model folder."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from icdseq.corpora.arrays import Array, find, log_softmax
from icdseq.seq2seq.model import calibration
from icdseq.seq2seq.model.folder import SOURCES, read_file
from icdseq.seq2seq.underlying.sources.columns import Column, Kind
from icdseq.seq2seq.underlying.sources.features import CaseSource, Encoded

(WEIGHTS,) = SOURCES.others


class Network(NamedTuple):
    """One hidden layer over the sum of a case's features."""

    keys: Array
    """The features' hashes, sorted."""
    vectors: Array
    """[feature, unit]"""
    bias: Array
    floor: Array
    """[unit]: 0 for a rectified unit, and minus infinity for a linear one."""
    output: Array
    """[unit, cause]"""
    output_bias: Array

    def hidden(self, encoded: Encoded) -> Array:
        """[case, unit]"""
        rows = find(self.keys, encoded.entries.key)
        entries, rows = encoded.entries.where(rows >= 0), rows[rows >= 0]
        sums = np.tile(self.bias, (len(encoded.present), 1))
        bounds = np.searchsorted(entries.case, np.arange(len(sums) + 1)).tolist()
        for case, (start, end) in enumerate(pairwise(bounds)):
            sums[case] += entries.value[start:end] @ self.vectors[rows[start:end]]
        return np.maximum(sums, self.floor, dtype=np.float64)

    def log_probabilities(self, hidden: Array) -> Array:
        return log_softmax(hidden @ self.output + self.output_bias)


class Expert(NamedTuple):
    """Weighs the networks by cause and by which sources there are. In training, its fields are torch's tensors."""

    prior: Any
    """[cause]: the logarithm of its share."""
    bias: Any
    weight: Any
    """[network]"""
    by_cause: Any
    """[network, cause]"""
    by_presence: Any
    """[network, network]"""
    trust: Any
    """[network]: what a network's being sure adds."""

    def weights(self, present: Any) -> Any:
        """[case, network, cause], from [case, network]"""
        return ((present @ self.by_presence + self.weight)[..., None] + self.by_cause) * present[..., None]

    def logits(self, opinions: Any, present: Any) -> Any:
        """[case, cause], from each network's log-probabilities, [case, network, cause]"""
        sureness = (self.trust * present)[..., None] * np.e**opinions
        return (self.weights(present) * (opinions - self.prior) + sureness).sum(1) + self.prior + self.bias


class Verdict(NamedTuple):
    hidden: Sequence[Array]
    opinions: Array
    """[case, network, cause]: log-probabilities."""
    present: Array
    """[case, network]"""
    probabilities: Array
    """[case, cause]"""

    def predictors(self) -> list[Array]:
        """What the confidence is judged from: the lead of the best cause, who agrees, and which sources there are."""
        second, first = np.sort(self.probabilities, 1)[:, -2:].T
        agrees = (self.opinions.argmax(2) == self.probabilities.argmax(1)[:, None]) * self.present
        logit, agreement = calibration.logit(first), agrees.sum(1) / np.maximum(self.present.sum(1), 1)
        sources = self.present[:, :-1].T
        counts = sources.sum(0)
        # Each source, and whether it stands nearly alone, has a correction of its own.
        groups = np.vstack([np.ones(len(first)), sources, sources * (counts <= 2), sources * (counts == 1)])
        return [*(logit * groups), *groups, first - second, agreement]


@dataclass(frozen=True)
class SourceModel:
    sources: Sequence[CaseSource]
    causes: Sequence[str]
    lang: str | None
    networks: Sequence[Network]
    """One for each source, then one that reads them all."""
    expert: Expert
    confidence_weights: tuple[float, ...] = ()
    highest_confidence: float = 1.0
    """What the number of training cases can vouch for."""
    training: Mapping[str, Any] = field(default_factory=dict)
    """Facts about its training, for people to read."""

    def judge(self, encoded: Encoded) -> Verdict:
        hidden = [network.hidden(encoded) for network in self.networks]
        opinions = np.stack([each.log_probabilities(own) for each, own in zip(self.networks, hidden, strict=True)], 1)
        return verdict(self.expert, opinions, network_presence(encoded.present))._replace(hidden=hidden)

    def confidence(self, found: Verdict) -> Array:
        return np.minimum(calibration.predict(found.predictors(), self.confidence_weights), self.highest_confidence)


def network_presence(present: Array) -> Array:
    return np.column_stack([present, present.any(1)]).astype(np.float32)


def verdict(expert: Expert, opinions: Array, present: Array) -> Verdict:
    return Verdict((), opinions, present, np.exp(log_softmax(expert.logits(opinions, present))))


def pack(model: SourceModel) -> dict[str, bytes]:
    settings = {
        "sources": {name: list(map(asdict, columns)) for name, columns in model.sources},
        "causes": model.causes,
        "lang": model.lang,
        "confidence_weights": model.confidence_weights,
        "highest_confidence": model.highest_confidence,
        "training": model.training,
        "features": {"version": 1, "hash": "crc32"},
    }
    arrays = {f"expert.{name}": values for name, values in model.expert._asdict().items()}
    for at, network in enumerate(model.networks):
        stored = network._replace(vectors=network.vectors.astype(np.float16))
        arrays |= {f"{at}.{name}": np.ascontiguousarray(values) for name, values in stored._asdict().items()}
    return SOURCES.pack(settings, {WEIGHTS: safetensors.numpy.save(arrays)})


def load(folder: Path) -> SourceModel:
    manifest = SOURCES.read_manifest(folder)
    arrays = safetensors.numpy.load(read_file(folder, WEIGHTS, manifest))
    sources = [
        CaseSource(name, [Column(**each | {"kind": Kind(each["kind"])}) for each in columns])
        for name, columns in manifest["sources"].items()
    ]
    networks = [Network._make(arrays[f"{at}.{name}"] for name in Network._fields) for at in range(len(sources) + 1)]
    return SourceModel(
        sources,
        manifest["causes"],
        manifest["lang"],
        [each._replace(vectors=each.vectors.astype(np.float32)) for each in networks],
        Expert._make(arrays[f"expert.{name}"] for name in Expert._fields),
        tuple(manifest["confidence_weights"]),
        manifest["highest_confidence"],
        manifest["training"],
    )
