"""The loss, and the step that lowers it."""

from collections.abc import Mapping

import torch
from torch import Tensor, distributed
from torch.nn import functional

from icdseq.seq2seq.model.network import MASKED, Network, linear, sum_parts
from icdseq.seq2seq.training.batches import Batch

_RATE = 0.0015
_TABLE_RATES = {"spelling": 0.4, "parts": 0.03}
_EPSILON = {"spelling": 1e-4, "parts": 1e-3}
_MOMENT_DECAY = 0.99
_EDGE_WEIGHT = 2.0
_DROPOUT = 0.1


class Learner:
    """AdamW for the network, and sparse row-wise RMSprop for its two large embedding tables."""

    def __init__(self, network: Network, rate_scale: float = 1.0) -> None:
        self.network, self.rate_scale = network, rate_scale
        self.device = network.spelling.device
        self.parameters = list(network.parameters())
        self.optimiser = torch.optim.AdamW(self.parameters, betas=(0.9, 0.98), fused=True)
        self.second_moments = {
            name: torch.zeros(len(network.get_buffer(name)), device=self.device) for name in _TABLE_RATES
        }
        self.half_precision = (
            torch.cuda.is_bf16_supported() if self.device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
        )

    def step(self, batch: Batch, rate: float) -> None:
        """`rate` is the share of the full learning rate to use."""
        tensors = {name: torch.from_numpy(array).to(self.device) for name, array in batch._asdict().items()}
        part_rows, tensors["parts_of"] = torch.unique(self.network.parts_of[tensors["sampled"]], return_inverse=True)
        rows = {"spelling": tensors["rows"], "parts": part_rows}
        vectors = {name: self.network.get_buffer(name).index_select(0, rows[name]).requires_grad_() for name in rows}
        self.optimiser.zero_grad()
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.half_precision):
            loss = self._loss(tensors | vectors)
        torch.autograd.backward(loss)
        if distributed.is_initialized():
            self._share_gradients()
        torch.nn.utils.clip_grad_norm_(self.parameters, 2.0, foreach=True)
        self.optimiser.param_groups[0]["lr"] = _RATE * rate * self.rate_scale
        self.optimiser.step()
        for name, table_rate in _TABLE_RATES.items():
            self._move_rows(name, rows[name], _gradient(vectors[name]), table_rate * rate * self.rate_scale)

    def _loss(self, batch: Mapping[str, Tensor]) -> Tensor:
        network, codes, window = self.network, batch["codes"], batch["window"]
        code_vectors = sum_parts(batch["parts_of"], batch["parts"])
        inputs = functional.pad(code_vectors, (0, 0, 1, 0))  # with zeros for "no code"
        spelt = functional.embedding_bag(
            batch["bag_rows"],
            batch["spelling"],
            batch["bag_starts"],
            mode="sum",
            per_sample_weights=batch["bag_weights"],
        )
        padding = ~batch["present"] * MASKED
        states, edges = network.encoder(_dropout(_rows(spelt, batch["word"])), batch["features"], padding)
        loss = _EDGE_WEIGHT * _binary_loss(edges, batch["edges"])
        if len(codes):
            previous = _rows(inputs, functional.pad(codes[:, :-1] + 1, (1, 0)))
            hint = _rows(inputs.detach(), batch["hint"] + 1)
            output, more = network.decoder(_rows(states, window), batch["inside"], previous, hint, padding[window])
            output = _rows(output.flatten(0, 1), (codes >= 0).flatten().nonzero()[:, 0])
            loss = loss + _binary_loss(more, functional.pad(codes[:, 1:] >= 0, (0, 1)).float() - (codes < 0).float())
            spare = -len(code_vectors) % 256
            bias = functional.pad(batch["sampled_bias"], (0, spare), value=MASKED)
            logits = linear(_dropout(output), functional.pad(code_vectors, (0, 0, 0, spare)), bias)
            loss = loss + functional.cross_entropy(logits, codes[codes >= 0], reduction="sum")
        return loss / 256

    def _move_rows(self, name: str, rows: Tensor, gradient: Tensor, rate: float) -> None:
        table = self.network.get_buffer(name)
        if distributed.is_initialized():
            sparse = torch.sparse_coo_tensor(rows[None], gradient, table.shape, check_invariants=False).cpu()
            distributed.all_reduce(sparse)
            sparse = sparse.coalesce().to(self.device)
            rows, gradient = sparse.indices()[0], sparse.values()
        moment = self.second_moments[name][rows] * _MOMENT_DECAY + gradient.norm(dim=1) ** 2 / gradient.shape[1]
        self.second_moments[name][rows] = moment
        table.index_add_(0, rows, gradient.mul_(-rate / (moment.sqrt()[:, None] + _EPSILON[name])))

    def _share_gradients(self) -> None:
        """Sum the gradients of all processes."""
        flat = torch.cat([_gradient(parameter).flatten() for parameter in self.parameters])
        distributed.all_reduce(flat)
        for parameter, summed in zip(
            self.parameters, torch.split(flat, [each.numel() for each in self.parameters]), strict=True
        ):
            parameter.grad = summed.view_as(parameter)

    def state(self) -> dict[str, Tensor]:
        state = {f"network/{name}": tensor for name, tensor in self.network.state_dict().items()}
        for number, moments in self.optimiser.state_dict()["state"].items():
            state |= {f"optimiser/{number}/{name}": tensor for name, tensor in moments.items()}
        return state | {f"moment/{name}": moment for name, moment in self.second_moments.items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.network.load_state_dict({name: state[f"network/{name}"] for name in self.network.state_dict()})
        moments: dict[int, dict[str, Tensor]] = {}
        for name, tensor in state.items():
            if name.startswith("optimiser/"):
                _, number, kind = name.split("/")
                moments.setdefault(int(number), {})[kind] = tensor.clone()
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        for name, moment in self.second_moments.items():
            moment.copy_(state[f"moment/{name}"])


def _gradient(tensor: Tensor) -> Tensor:
    return torch.zeros_like(tensor) if tensor.grad is None else tensor.grad


def _rows(table: Tensor, index: Tensor) -> Tensor:
    """`table[index]`, with a much faster backward pass."""
    return table.index_select(0, index.flatten()).reshape(*index.shape, *table.shape[1:])


def _binary_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """A truth of -1 teaches nothing."""
    return functional.binary_cross_entropy_with_logits(logits.float(), truth, truth >= 0, reduction="sum")


def _dropout(values: Tensor) -> Tensor:
    return values * ((torch.rand_like(values) > _DROPOUT) / (1 - _DROPOUT))
