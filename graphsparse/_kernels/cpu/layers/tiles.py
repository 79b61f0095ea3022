"""Sparse times dense within the nearest cache, for matrices with one entry in twenty or more.

The dense factor is packed as tiles of 32 columns. A block of sparse rows is listed once and then
taken through one tile after another, so that each tile is fetched once for the whole block.
"""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.chunks import Chunks
from ..runtime.jit import Array, primitive
from ..vector.blocks import LANES, SLACK, add_scaled, load, store
from ..vector.words import between
from .matrices import new_matrix

_TILE = 2 * LANES
#: Rows are padded to a multiple of this many entries, which one turn of the loop adds.
_UNROLL = 4


class SparseRows(NamedTuple):
    """A block of sparse rows. Row r is `ids[r, : sizes[r]]`, with `values` beside it."""

    sizes: Array
    ids: Array
    values: Array


def new_sparse_rows(chunks: Chunks, rows: int, longest: int, dtype: Any) -> list[SparseRows]:
    """One for each thread."""
    # An odd number of cache lines, so that the rows' first entries do not compete for a few sets.
    shape = rows, ((longest + SLACK) // 16 + 1 | 1) * 16
    return [
        SparseRows(np.zeros(rows, np.int64), new_matrix(shape, np.int32), new_matrix(shape, dtype))
        for _ in range(chunks.threads)
    ]


def new_tiles(count: int, rows: int, like: Array) -> Array:
    """Room for `count` packed matrices, each of up to `rows` rows as wide as those of `like`."""
    return new_matrix((count, -(-like.shape[1] // _TILE), (rows + 1) * _TILE), like.dtype)


@primitive
def pack(x: Array, tiles: Array) -> None:
    """Row i of `x` gets the id i + 1. Id 0 is a row of zeros, which pads the lists."""
    for i in range(len(x) + 1):
        row = x[i - 1][: x.shape[1] if i else 0]
        for t in range(len(tiles)):
            store(tiles[t], i * _TILE, load(row, t * _TILE, 0))
            store(tiles[t], i * _TILE + LANES, load(row, t * _TILE + LANES, 0))


@primitive
def add_product(out: Array, lists: SparseRows, values: Array | None, tiles: Array) -> None:
    """Adds the listed rows times the packed matrix to `out`. Without `values`, each is 1."""
    for r in range(len(out)):
        for e in range(lists.sizes[r], lists.sizes[r] + _UNROLL - 1):
            lists.ids[r, e] = -1
            if values is not None:
                values[r, e] = 0
    for t in range(len(tiles)):
        tile, at = tiles[t], t * _TILE
        for r in range(len(out)):
            if lists.sizes[r] == 0:
                continue
            row, ids = out[r], lists.ids
            a, b = load(row, at, 0), load(row, at + LANES, 0)
            c = d = load(row[:0], 0, 0)  # a second sum, since each step waits for the last
            for e in range(0, lists.sizes[r], _UNROLL):
                a, b = _add_entry(a, b, tile, ids, values, r, e)
                c, d = _add_entry(c, d, tile, ids, values, r, e + 1)
                a, b = _add_entry(a, b, tile, ids, values, r, e + 2)
                c, d = _add_entry(c, d, tile, ids, values, r, e + 3)
            store(row, at, add_scaled(a, 1, c))
            store(row, at + LANES, add_scaled(b, 1, d))


@primitive
def _add_entry(
    low: Any, high: Any, tile: Array, ids: Array, values: Array | None, r: int, e: int
) -> tuple[Any, Any]:
    start = (ids[r, np.uint64(e)] + 1) * _TILE
    row = between(tile, start, start + _TILE)
    value = tile.dtype.type(1) if values is None else values[r, np.uint64(e)]
    return add_scaled(low, value, load(row, 0, 0)), add_scaled(high, value, load(row, LANES, 0))
