"""The transformer. The encoder reads a line and marks out its terms; the decoder emits each term's codes in order.

Shapes: B windows of N words, M terms of T codes so far, width D.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from icdseq.corpora import icd
from icdseq.preprocessing.tokens import LONGEST_WINDOW

_FAR = 8  # words further apart than this are all equally far
_ROWS = 16
MASKED = -1e4


@dataclass(frozen=True)
class Shape:
    width: int = 128
    encoder_layers: int = 2
    heads: int = 4
    feed_forward: int = 256


def code_parts(code: str) -> tuple[str, ...]:
    """A code's vector is the sum of its parts', so that a rare code learns from its relatives."""
    national = code if len(code) > 4 else ""
    return icd.block(code), f"category {code[:3]}", f"subcategory {code[:4]}", f"digit {code[3:4]}", f"whole {national}"


def part_names(codes: Sequence[str]) -> list[str]:
    return sorted({part for code in codes for part in code_parts(code)})


def sum_parts(parts_of: Tensor, parts: Tensor) -> Tensor:
    """Code vectors, less their mean: it tells no code from another, and would outweigh the remembered one."""
    vectors = functional.embedding_bag(parts_of, parts, mode="sum")
    return vectors - vectors.mean(0)


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """In bf16 the CPU library compiles and keeps a kernel for each shape, so rows are padded to a few round numbers."""
    if not torch.is_autocast_enabled("cpu"):
        return functional.linear(inputs, weight, bias)
    rows = inputs.flatten(0, -2)
    padded = functional.pad(rows.bfloat16(), (0, 0, 0, -len(rows) % (128 if len(rows) > 256 else 64)))
    return functional.linear(padded, weight, bias)[: len(rows)].reshape(*inputs.shape[:-1], -1)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class SelfAttention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.width)
        self.project, self.out = Linear(shape.width, 3 * shape.width), Linear(shape.width, shape.width)

    def forward(self, states: Tensor, bias: Tensor) -> Tensor:
        query, key, value = self.project(self.norm(states)).split(self.out.in_features, -1)
        mixed: Tensor = self.out(attend(query, key, value, bias, self.heads))
        return mixed


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, heads: int) -> Tensor:
    """[B, Q, D] attends to [B, N, D], with `bias` [B, heads, Q, N] added to the scores."""
    if torch.is_grad_enabled() and key.shape[1] == 1:  # Most terms have one code, so this saves training time.
        return value.expand_as(query)
    width = int(query.shape[2])
    split = (query.shape[0], -1, heads, width // heads)
    with torch.autocast(query.device.type, enabled=False):  # Products this small are slower in bf16.
        query, key, value = (each.float().reshape(split).transpose(1, 2) for each in (query, key, value))
        weights = (query @ key.transpose(2, 3) * (width // heads) ** -0.5 + bias).softmax(-1)
        return torch.matmul(weights, value).transpose(1, 2).reshape(split[0], -1, width)


def feed_forward(shape: Shape) -> nn.Module:
    wide = shape.feed_forward
    return nn.Sequential(nn.LayerNorm(shape.width), Linear(shape.width, wide), nn.ReLU(), Linear(wide, shape.width))


class Encoder(nn.Module):
    distance: Tensor

    def __init__(self, shape: Shape, feature_count: int) -> None:
        super().__init__()
        self.features = Linear(feature_count, shape.width, bias=False)
        nn.init.zeros_(self.features.weight)  # A feature never met in training then means nothing.
        self.attention = nn.ModuleList(SelfAttention(shape) for _ in range(shape.encoder_layers))
        self.feed_forward = nn.ModuleList(feed_forward(shape) for _ in range(shape.encoder_layers))
        self.norm = nn.LayerNorm(shape.width)
        self.edges = Linear(shape.width, 2)
        positions = torch.arange(LONGEST_WINDOW)
        self.register_buffer("distance", (positions - positions[:, None]).clamp(-_FAR, _FAR) + _FAR, persistent=False)
        # A relative position bias. The heads start on the word before, the word after, those nearby, and all.
        offsets = torch.arange(-_FAR, _FAR + 1.0)
        looks = torch.stack([-2 * (offsets + 1).abs(), -2 * (offsets - 1).abs(), -0.5 * offsets.abs(), 0 * offsets])
        self.nearness = nn.Parameter(looks[torch.arange(shape.heads) % 4].repeat(shape.encoder_layers, 1, 1))

    def forward(self, words: Tensor, features: Tensor, padding: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Word vectors [B, N, D] and features to states [B, N, D] and logits [B, N, 2] of a term's start and end."""
        states = words + self.features(features)
        length = words.shape[1]
        for attention, feed, nearness in zip(self.attention, self.feed_forward, self.nearness, strict=True):
            bias = nearness[:, self.distance[:length, :length]]
            states = states + attention(states, bias if padding is None else bias + padding[:, None, None])
            states = states + feed(states)
        return states, self.edges(self.norm(states))


class Decoder(nn.Module):
    centre: Tensor
    future: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.attention = SelfAttention(shape)
        self.cross_norm = nn.LayerNorm(shape.width)
        self.cross_query, self.cross_out = Linear(shape.width, shape.width), Linear(shape.width, shape.width)
        self.focus = nn.Parameter(torch.linspace(6, 0, shape.heads).reshape(-1, 1, 1))
        self.feed_forward = feed_forward(shape)
        self.norm = nn.LayerNorm(shape.width)
        self.gates = Linear(shape.width, 2)
        self.register_buffer("centre", torch.zeros(shape.width))
        self.register_buffer("future", torch.full((16, 16), MASKED).triu(1), persistent=False)

    def forward(
        self, states: Tensor, inside: Tensor, previous: Tensor, hint: Tensor, padding: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """States [M, N, D] of each term's window, 1 or 0 for its own words [M, N], the vectors [M, T, D] of the
        codes so far, after a row of zeros, and that of the code in memory [M, D], to the vectors [M, T, D] that
        codes are scored by and the logits [M, T] that another code follows."""
        inside = inside[:, None]
        with torch.autocast(states.device.type, enabled=False):
            steps = previous + (inside / inside.sum(-1, keepdim=True)) @ states
        steps = steps + self.attention(steps, self.future[: steps.shape[1], : steps.shape[1]])
        bias = self.focus * inside[:, None]
        bias = bias if padding is None else bias + padding[:, None, None]
        steps = steps + self.cross_out(
            attend(self.cross_query(self.cross_norm(steps)), states, states, bias, self.heads)
        )
        steps = self.norm(steps + self.feed_forward(steps))
        more, reliance = self.gates(steps).float().split(1, -1)
        # A part common to all outputs would push every rare code the same way at each step, so it is taken off.
        if torch.is_grad_enabled():
            self.centre.lerp_(steps.detach()[:, 0].mean(0), 0.1)
        steps = steps - self.centre
        # Scaled so that the reliance is what the remembered code's logit gains.
        hint = hint / ((hint * hint).sum(-1, keepdim=True) + 1e-2)
        # A softplus, worked out row by row: onnxruntime's own rounds differently at the end of a batch.
        reliance = -torch.cat([0 * reliance, reliance + 2], -1).log_softmax(-1)[..., :1]
        return steps + reliance * hint[:, None], more[..., 0]


class Network(nn.Module):
    parts_of: Tensor
    parts: Tensor
    spelling: Tensor

    def __init__(self, shape: Shape, ngram_count: int, feature_count: int, codes: Sequence[str]) -> None:
        super().__init__()
        self.encoder, self.decoder = Encoder(shape, feature_count), Decoder(shape)
        for name, weight in self.named_parameters():
            if "out." in name or ".3." in name:  # Each layer starts by adding nothing.
                nn.init.zeros_(weight)
        self.register_buffer("spelling", torch.zeros(ngram_count, shape.width))
        index = {part: row for row, part in enumerate(part_names(codes))}
        self.register_buffer("parts_of", torch.tensor([[index[p] for p in code_parts(c)] for c in codes]), False)
        self.register_buffer("parts", torch.randn(len(index), shape.width) * 0.02)

    def code_vectors(self) -> Tensor:
        """[codes, D]. The same vectors score the output, and stand for earlier and remembered codes in the input."""
        return sum_parts(self.parts_of, self.parts)


class NextCode(nn.Module):
    """The decoder as search asks it: the likeliest next codes [M, count], and whether another will follow [M]."""

    def __init__(self, network: Network, count: int) -> None:
        super().__init__()
        vectors = network.code_vectors().detach()
        self.decoder, self.count = network.decoder, min(count, len(vectors))
        self.last_code = len(vectors) - 1
        self.columns = max(-(-len(vectors) // _ROWS), self.count)
        spare = _ROWS * self.columns - len(vectors)
        self.output = Linear(vectors.shape[1], len(vectors) + spare)
        self.output.weight = nn.Parameter(functional.pad(vectors, (0, 0, 0, spare)))
        self.output.bias = nn.Parameter(functional.pad(torch.zeros_like(vectors[:, 0]), (0, spare), value=MASKED))

    def forward(self, states: Tensor, inside: Tensor, previous: Tensor, hint: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        steps, more = self.decoder(states, inside, previous, hint)
        logits = self.output(steps[:, -1:]).flatten(1)
        # The best codes lie in the columns with the highest peaks, and finding those first is several times as fast.
        peaks = logits.reshape(-1, _ROWS, self.columns).amax(1)
        columns = peaks.topk(self.count).indices
        shortlist = (columns[:, :, None] + self.columns * torch.arange(_ROWS, device=columns.device)).flatten(1)
        # Related codes lie in different columns, so nearly all the probability of any other column is its peak's.
        others = peaks.scatter(1, columns, MASKED * torch.ones_like(peaks[:, : self.count]))
        probabilities = torch.cat([logits.gather(1, shortlist), others], 1).softmax(-1)
        best, places = probabilities[:, : _ROWS * self.count].topk(self.count)
        return shortlist.gather(1, places).clamp(max=self.last_code), best, more[:, -1]
