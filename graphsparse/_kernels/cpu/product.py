"""Sparse times dense, one tile of features at a time so that a tile of x stays in the cache."""

import numpy as np
import torch
from torch import Tensor

from ..interface import Pattern, borrowed
from .runtime.chunks import Chunks
from .runtime.jit import Array, kernel
from .runtime.memory import allocate
from .vector.blocks import LANES, add_scaled, load, store
from .vector.words import between, prefetch

_TILE = 2 * LANES


def spmm(pattern: Pattern, values: Tensor | None, x: Tensor, transpose: bool) -> Tensor:
    rowptr, col = pattern.rowptr.numpy(), pattern.col.numpy()
    dense = borrowed(x.contiguous()).numpy()
    factors = np.empty(0, dense.dtype) if values is None else borrowed(values.contiguous()).numpy()
    width = dense.shape[1]
    out = allocate((pattern.shape[transpose], width), dense.dtype)
    tiles = -(-width // _TILE)
    work = 2 * tiles * (len(col) + len(out))
    if transpose:  # rows would collide in the result, so threads share out the tiles instead
        chunks = Chunks(tiles, work)
        sums = allocate((chunks.threads, len(out), _TILE), dense.dtype)
        chunks.run(_scatter, rowptr, col, factors, dense, sums, out)
    else:
        Chunks(len(out), work, rowptr).run(_collect, rowptr, col, factors, dense, out)
    return torch.from_numpy(out)


@kernel
def _collect(
    thread: int,
    start: int,
    stop: int,
    rowptr: Array,
    col: Array,
    values: Array,
    x: Array,
    out: Array,
) -> None:
    for at in range(0, x.shape[1], _TILE):
        for u in range(start, stop):
            low = high = load(values[:0], 0, 0)
            for e in range(rowptr[u], rowptr[u + 1]):
                ahead = col[np.uint64(min(e + 8, len(col) - 1))] * x.shape[1] + at
                prefetch(x, ahead)
                prefetch(x, ahead + LANES)
                value = values[np.uint64(e)] if len(values) else x.dtype.type(1)
                row = x[np.uint64(col[np.uint64(e)])]
                low = add_scaled(low, value, load(row, at, 0))
                high = add_scaled(high, value, load(row, at + LANES, 0))
            store(out[u], at, low)
            store(out[u], at + LANES, high)


@kernel
def _scatter(
    thread: int,
    start: int,
    stop: int,
    rowptr: Array,
    col: Array,
    values: Array,
    x: Array,
    all_sums: Array,
    out: Array,
) -> None:
    """Sums a tile apart from `out`, where neighbouring tiles would fight over cache lines."""
    sums, zeros = all_sums[thread], load(values[:0], 0, 0)
    for at in range(start * _TILE, stop * _TILE, _TILE):
        for v in range(len(out)):
            store(sums[v], 0, zeros)
            store(sums[v], LANES, zeros)
        for u in range(len(x)):
            low, high = load(x[u], at, 0), load(x[u], at + LANES, 0)
            for e in range(rowptr[u], rowptr[u + 1]):
                value = values[np.uint64(e)] if len(values) else x.dtype.type(1)
                row = between(sums[np.uint64(col[np.uint64(e)])], 0, _TILE)
                store(row, 0, add_scaled(load(row, 0, 0), value, low))
                store(row, LANES, add_scaled(load(row, LANES, 0), value, high))
        for v in range(len(out)):
            store(out[v], at, load(sums[v], 0, 0))
            store(out[v], at + LANES, load(sums[v], LANES, 0))
