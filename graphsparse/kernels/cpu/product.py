"""Sparse times dense, one tile of features at a time so that a tile of x stays in the cache."""

import numpy as np
import torch
from torch import Tensor

from ..interface import Pattern, borrowed
from .blocks import LANES, add_scaled, load, store
from .jit import Array, kernel
from .memory import allocate
from .pool import Chunks
from .words import prefetch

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
        Chunks(tiles, work).run(_scatter, rowptr, col, factors, dense, out)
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
                ahead = col[min(e + 8, len(col) - 1)] * x.shape[1] + at
                prefetch(x, ahead)
                prefetch(x, ahead + LANES)
                value, row = values[e] if len(values) else x.dtype.type(1), x[col[e]]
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
    out: Array,
) -> None:
    zeros = load(values[:0], 0, 0)
    for at in range(start * _TILE, stop * _TILE, _TILE):
        for v in range(len(out)):
            store(out[v], at, zeros)
            store(out[v], at + LANES, zeros)
        for u in range(len(x)):
            low, high = load(x[u], at, 0), load(x[u], at + LANES, 0)
            for e in range(rowptr[u], rowptr[u + 1]):
                value, row = values[e] if len(values) else x.dtype.type(1), out[col[e]]
                store(row, at, add_scaled(load(row, at, 0), value, low))
                store(row, at + LANES, add_scaled(load(row, at + LANES, 0), value, high))
