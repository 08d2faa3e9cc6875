"""Start a network from a trained model, whose words, codes and languages need not be the same."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch

from icdseq.corpora.arrays import Array
from icdseq.seq2seq.model.line_model import Model, Vocabulary
from icdseq.seq2seq.model.network import code_parts, part_names
from icdseq.seq2seq.model.storage import Trained
from icdseq.seq2seq.training.learner import Learner

_FEATURE_WEIGHTS = "encoder.marks.weight"  # their name in a model folder


def weights_to_keep(learner: Learner) -> dict[str, Array]:
    """What a model folder needs, beside its int8 spelling table, to be trained further."""
    weights = {name: tensor.half() for name, tensor in learner.network.state_dict().items() if name != "spelling"}
    weights[_FEATURE_WEIGHTS] = weights.pop("encoder.features.weight")
    weights |= {f"{name}_energy": moments for name, moments in learner.second_moments.items()}
    return {name: tensor.cpu().numpy() for name, tensor in weights.items()}


@torch.no_grad()
def inherit(learner: Learner, vocabulary: Vocabulary, base: Trained, renames: Mapping[str, str]) -> None:
    network, old = learner.network, base.model.vocabulary
    weights = {name: torch.tensor(array).float().to(learner.device) for name, array in base.weights.items()}
    rows = np.searchsorted(vocabulary.ngrams, old.ngrams)
    network.spelling[rows] = torch.from_numpy(base.model.spelling.vectors(np.arange(len(rows)))).to(learner.device)
    learner.second_moments["spelling"][rows] = weights.pop("spelling_energy")

    old_parts = dict(zip(part_names(old.codes), weights.pop("parts"), strict=True))
    parts = dict(zip(part_names(vocabulary.codes), network.parts, strict=True))
    old_moments = dict(zip(old_parts, weights.pop("parts_energy"), strict=True))
    for row, name in enumerate(parts):
        if name in old_parts:
            network.parts[row], learner.second_moments["parts"][row] = old_parts[name], old_moments[name]
    # A renamed code takes over the vector of the last, and so the unspecified, of the codes that it replaces.
    for new, former in {new: former for former, new in sorted(renames.items()) if new not in old.code_numbers}.items():
        own = next(name for name in reversed(code_parts(new)) if name.endswith(f" {new}"))
        parts[own] += sum(old_parts[name] for name in code_parts(former)) - sum(parts[name] for name in code_parts(new))

    features = weights.pop(_FEATURE_WEIGHTS)
    network.encoder.features.weight[:, : features.shape[1]] = features
    network.load_state_dict(weights, strict=False)


def recalled(vocabulary: Vocabulary, base: Trained, renames: Mapping[str, str]) -> Model:
    """The base model, with its memory in the new numbering of codes."""
    numbers = np.array([vocabulary.code_numbers[renames.get(code, code)] for code in base.model.vocabulary.codes])
    return replace(base.model, memory=replace(base.model.memory, code=numbers[base.model.memory.code]))
