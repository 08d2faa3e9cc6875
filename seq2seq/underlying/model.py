"""A trained selector, and its files in a model folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from icdseq.corpora.arrays import Array
from icdseq.mortality.practice import Practice, in_2019, is_valid_underlying
from icdseq.seq2seq.model.folder import SELECTOR, read_file
from icdseq.seq2seq.model.runtime import Forward, Graph
from icdseq.seq2seq.underlying.features import code_parts

GRAPH, WEIGHTS = SELECTOR.others


@dataclass(frozen=True)
class SelectorModel:
    parts: tuple[str, ...]
    """The parts of codes that have a vector, from row 1."""
    created: tuple[str, ...]
    """The codes that it can emit, as its training data wrote them."""
    spellings: Mapping[str, str]
    """How its training data wrote a cause, where that differs from `completed`: X959 for X95, say."""
    network: Forward
    weights: Mapping[str, Array]
    """The vectors of the parts, and the rest of the network for further training."""
    shape: Mapping[str, int]
    calibrations: Mapping[Practice, Sequence[float]]
    """For each practice that it was trained in, the weights of the regression that gives its confidence."""
    highest_confidence: float
    """What the number of held-out certificates can vouch for."""
    training: Mapping[str, Any]
    """Facts about its training, for people to read."""

    def spelt(self, code: str) -> str:
        return self.spellings.get(code) or completed(code)

    def part_rows(self, codes: Sequence[str]) -> Array:
        """[code, part], with 0 for a part that has no vector."""
        return np.array([[self._rows.get(part, 0) for part in code_parts(code)] for code in codes], np.int64)

    def code_vectors(self, codes: Sequence[str]) -> Array:
        vectors: Array = self.weights["parts.weight"][self.part_rows(codes)].astype(np.float32).sum(1)
        return vectors

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {part: row for row, part in enumerate(self.parts, 1)}


def completed(code: str) -> str:
    """The code as WHO publishes it: C349 for a bare C34, and I489 for a national I4891. Places of occurrence stay."""
    whole = in_2019(code)
    if whole == f"{code}9":
        return code if is_valid_underlying(code, Practice.WHO) else whole
    return whole if code.startswith(whole) and not (len(code) == 4 and "W" < code < "Y35") else code


def pack(model: SelectorModel) -> dict[str, bytes]:
    assert isinstance(model.network, Graph)
    settings = {
        "shape": model.shape,
        "training": model.training,
        "calibrations": model.calibrations,
        "highest_confidence": model.highest_confidence,
        "spellings": model.spellings,
        "created": " ".join(model.created),
        "parts": " ".join(model.parts),
    }
    return SELECTOR.pack(settings, {GRAPH: model.network.content, WEIGHTS: safetensors.numpy.save(dict(model.weights))})


def load(folder: Path) -> SelectorModel:
    manifest = SELECTOR.read_manifest(folder)
    return SelectorModel(
        tuple(manifest["parts"].split()),
        tuple(manifest["created"].split()),
        manifest["spellings"],
        Graph(read_file(folder, GRAPH, manifest)),
        safetensors.numpy.load(read_file(folder, WEIGHTS, manifest)),
        manifest["shape"],
        {Practice(name): weights for name, weights in manifest["calibrations"].items()},
        manifest["highest_confidence"],
        manifest["training"],
    )
