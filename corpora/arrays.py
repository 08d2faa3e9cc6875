"""Python values as numpy arrays."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def numbered[Item: Hashable](items: Sequence[Item]) -> tuple[list[Item], Array]:
    """The distinct items in order of appearance, and each item's index among them."""
    distinct = list(dict.fromkeys(items))
    index = dict(zip(distinct, range(len(distinct)), strict=True))
    return distinct, np.fromiter(map(index.__getitem__, items), np.int64, len(items))


def find(known: Array, wanted: Array) -> Array:
    """Where each wanted value stands among the sorted known ones, or -1."""
    if not len(known):
        return np.full(wanted.shape, -1)
    order, places = np.argsort(wanted), np.empty(len(wanted), np.int64)  # Searching in order is much faster.
    places[order] = np.minimum(np.searchsorted(known, wanted[order]), len(known) - 1)
    return np.where(known[places] == wanted, places, -1)


def range_sums(values: Array, first: Array, last: Array) -> Array:
    """The sum of the values from each `first` to its `last`, both included."""
    running = np.concatenate([[0], np.cumsum(values)])
    sums: Array = running[last + 1] - running[first]
    return sums


def spread(starts: Array, sizes: Array) -> tuple[Array, Array]:
    """Ranges laid end to end: for each place in them, which range it is in, and the place itself."""
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(sizes) + sizes)[owner]


def log_softmax(logits: Array) -> Array:
    """Along the last axis."""
    shifted = logits - logits.max(-1, keepdims=True)
    logarithms: Array = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    return logarithms
