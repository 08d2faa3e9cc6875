"""Stable hashes of words, which is all that a model keeps of them. Changing one would break every stored model."""

import zlib
from collections.abc import Sequence

import numpy as np

from icdseq.corpora.arrays import Array

MIXER = np.uint64(0x9E3779B97F4A7C15)


def hashes(words: Sequence[str]) -> Array:
    return np.array([zlib.crc32(word.encode()) for word in words], np.uint32)


def scramble(values: Array) -> Array:
    """Spread hashes over 64 bits, so that sums of them do not collide."""
    values = (values.astype(np.uint64) + MIXER) * MIXER
    scrambled: Array = (values ^ (values >> np.uint64(29))) * MIXER
    return scrambled
