"""The selector's transformer: it points to one of a certificate's codes or to the rules' answer, or emits a new code.

Shapes: B certificates of N positions, width D, and K codes that can be emitted.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from icdseq.seq2seq.model.network import Linear, SelfAttention, Shape, feed_forward
from icdseq.seq2seq.underlying.features import FEATURE_COUNT, RELATION_KINDS

SHAPE = Shape(width=128, encoder_layers=2, heads=4, feed_forward=256)


class SelectorNetwork(nn.Module):
    relation_kinds: Tensor

    def __init__(self, shape: Shape, part_count: int, created_count: int) -> None:
        super().__init__()
        self.heads = shape.heads
        self.parts = nn.Embedding(part_count + 1, shape.width, padding_idx=0)  # Row 0 is a part that it has not met.
        nn.init.zeros_(self.parts.weight)
        self.features = Linear(FEATURE_COUNT, shape.width, bias=False)
        self.attention = nn.ModuleList(SelfAttention(shape) for _ in range(shape.encoder_layers))
        self.feed_forward = nn.ModuleList(feed_forward(shape) for _ in range(shape.encoder_layers))
        self.norm = nn.LayerNorm(shape.width)
        self.point, self.create = Linear(shape.width, 1), Linear(shape.width, created_count)
        nn.init.constant_(self.create.bias, -6)
        # A relation's attention bias, for each head of each layer, is the sum of those of its kinds.
        kinds = np.indices(RELATION_KINDS).reshape(len(RELATION_KINDS), -1).T + np.cumsum([0, *RELATION_KINDS[:-1]])
        self.register_buffer("relation_kinds", torch.from_numpy(kinds), persistent=False)
        self.relation_bias = nn.Parameter(torch.randn(sum(RELATION_KINDS), shape.encoder_layers * shape.heads))

    def forward(self, codes: Tensor, features: Tensor, relation: Tensor) -> Tensor:
        """Code vectors [B, N, D], multi-hot features [B, N, F] and relations [B, N, N] to logits [B, N + K]."""
        states = codes + self.features(features)
        table = functional.embedding(self.relation_kinds, self.relation_bias).sum(1)
        biases = torch.split(functional.embedding(relation, table).permute(0, 3, 1, 2), self.heads, 1)
        for attention, feed, bias in zip(self.attention, self.feed_forward, biases, strict=True):
            states = states + attention(states, bias)
            states = states + feed(states)
        states = self.norm(states)
        return torch.cat([self.point(states)[..., 0], self.create(states[:, :1])[:, 0]], 1)
