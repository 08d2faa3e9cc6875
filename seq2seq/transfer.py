"""Start a network from a trained model, whose words, codes and languages need not be the same."""

from collections.abc import Mapping

import numpy as np
import torch

from icdseq.preprocessing.tokens import Array
from icdseq.seq2seq.folder import Trained
from icdseq.seq2seq.learner import Learner
from icdseq.seq2seq.memory import Memory
from icdseq.seq2seq.model import Inventory
from icdseq.seq2seq.network import code_parts, part_names


def weights_to_keep(learner: Learner) -> dict[str, Array]:
    """What a model folder needs, beside its int8 spelling table, to be trained further."""
    weights = {name: tensor.half() for name, tensor in learner.network.state_dict().items() if name != "spelling"}
    weights |= {f"{name}_energy": energy for name, energy in learner.energy.items()}
    return {name: tensor.cpu().numpy() for name, tensor in weights.items()}


@torch.no_grad()
def inherit(learner: Learner, inventory: Inventory, base: Trained, renames: Mapping[str, str]) -> None:
    network, old = learner.network, base.model.inventory
    weights = {name: torch.tensor(array).float().to(learner.device) for name, array in base.weights.items()}
    rows = np.searchsorted(inventory.features, old.features)
    network.spelling[rows] = torch.from_numpy(base.model.spelling.vectors(np.arange(len(rows)))).to(learner.device)
    learner.energy["spelling"][rows] = weights.pop("spelling_energy")

    old_parts = dict(zip(part_names(old.codes), weights.pop("parts"), strict=True))
    parts = dict(zip(part_names(inventory.codes), network.parts, strict=True))
    old_energy = dict(zip(old_parts, weights.pop("parts_energy"), strict=True))
    for row, name in enumerate(parts):
        if name in old_parts:
            network.parts[row], learner.energy["parts"][row] = old_parts[name], old_energy[name]
    # A renamed code takes over the vector of the last, and so the unspecified, of the codes that it replaces.
    for new, former in {new: former for former, new in sorted(renames.items()) if new not in old.code_numbers}.items():
        own = next(name for name in reversed(code_parts(new)) if name.endswith(f" {new}"))
        parts[own] += sum(old_parts[name] for name in code_parts(former)) - sum(parts[name] for name in code_parts(new))

    marks = weights.pop("encoder.marks.weight")
    network.encoder.marks.weight[:, : marks.shape[1]] = marks
    network.load_state_dict(weights, strict=False)


def recalled(inventory: Inventory, base: Trained, renames: Mapping[str, str]) -> tuple[Memory, Array]:
    """The base model's memory in the new numbering of codes, and its known words."""
    numbers = np.array([inventory.code_numbers[renames.get(code, code)] for code in base.model.inventory.codes])
    memory = base.model.memory
    return Memory(memory.keys, numbers[memory.code], memory.trust), base.model.known_words
