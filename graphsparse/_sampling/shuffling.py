"""A random order of more positions than memory should hold."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from .._graph.arguments import UNLIMITED
from .._kernels.editions import Array

#: From this many positions on, an order is computed piece by piece.
MANY = 1 << 25
_ROUNDS, _PIECE = 6, 1 << 16


class Shuffled:
    """A Feistel network permutes the numbers under a power of four. Those too large are skipped."""

    def __init__(self, size: int, generator: torch.Generator | None) -> None:
        self._size, self._half = size, (max(size - 1, 1).bit_length() + 1) // 2
        device = "cpu" if generator is None else generator.device
        keys = torch.randint(UNLIMITED, (_ROUNDS,), generator=generator, device=device)
        self._keys = keys.numpy(force=True).astype(np.uint64)

    def batches(self, size: int) -> Iterator[Tensor]:
        """All are of that size but the last."""
        left, step = np.zeros(0, np.int64), max(_PIECE, size)
        for start in range(0, total := 4**self._half, step):
            more = self._permuted(np.arange(start, min(start + step, total), dtype=np.uint64))
            left = np.append(left, more[more < self._size])
            full = len(left) // size * size
            yield from torch.from_numpy(left[:full]).view(-1, size)
            left = left[full:]
        if len(left):
            yield torch.from_numpy(left)

    def _permuted(self, numbers: Array) -> Array:
        high, low = numbers >> self._half, numbers & (1 << self._half) - 1
        for key in self._keys:
            mixed = (low + key) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ mixed >> 32) * np.uint64(0xD6E8FEB86659FD93)
            high, low = low, high ^ mixed >> 64 - self._half
        return (high << self._half | low).astype(np.int64)
