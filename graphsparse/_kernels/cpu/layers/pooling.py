"""Sums over common neighbours on a dense graph. Each set is two bit sets ANDed, and never stored.

The transpose turns squares of 64 pairs by 64 nodes around, so that it too only gathers rows.
"""

import numpy as np
import torch
from torch import Tensor

from ...interface import Pattern
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from ..vector.blocks import append_bits
from .matrices import as_array, clear, new_matrix
from .tiles import SparseRows, add_product, new_sparse_rows, new_tiles, pack

#: The dense factor is packed in slabs of this many rows, so that a tile stays in the cache.
_SLAB = 1536
#: How many sparse rows are listed at a time.
_BLOCK = 128
#: The transpose packs this many pairs' rows at a time, for all threads to read.
_PAIRS = 2 * _SLAB


def pool_common(
    pattern: Pattern, source: Tensor, target: Tensor, x: Tensor, transpose: bool
) -> Tensor:
    bits, rows = pattern.cached(_bit_matrix), as_array(x)
    pairs = as_array(source), as_array(target)
    work = rows.shape[1] * (1 + len(pattern.col) // max(len(bits), 1) // 32)  # for one pair
    out = new_matrix((pattern.shape[1] if transpose else len(source), rows.shape[1]), rows.dtype)
    if not transpose:
        chunks = Chunks(len(out), work * len(out))
        lists = new_sparse_rows(chunks, _BLOCK, _SLAB, rows.dtype)
        chunks.run_in(lists, _collect, bits, *pairs, _slabs(rows), out)
        return torch.from_numpy(out)
    out.fill(0)
    chunks = Chunks(bits.shape[1], work * min(len(rows), _PAIRS))
    lists = new_sparse_rows(chunks, _BLOCK, _SLAB, rows.dtype)
    spaces = list(zip(lists, chunks.scratch(64, np.int64), strict=True))
    for first in range(0, len(rows), _PAIRS):
        left, right, some = (array[first : first + _PAIRS] for array in (*pairs, rows))
        chunks.run_in(spaces, _spread, bits, left, right, _slabs(some), out)
    return torch.from_numpy(out)


def _slabs(x: Array) -> Array:
    slabs = new_tiles(-(-len(x) // _SLAB), _SLAB, x)
    Chunks(len(slabs), x.size).run(_pack_slabs, x, slabs)
    return slabs


@kernel
def _pack_slabs(thread: int, start: int, stop: int, x: Array, slabs: Array) -> None:
    for s in range(start, stop):
        pack(x[s * _SLAB : (s + 1) * _SLAB], slabs[s])


def _bit_matrix(pattern: Pattern) -> Array:
    rowptr, col = pattern.rowptr.numpy(), pattern.col.numpy()
    bits = np.zeros((pattern.shape[0], -(-pattern.shape[1] // 64)), np.int64)
    Chunks(len(bits), 2 * len(col), rowptr).run(_set_bits, rowptr, col, bits)
    return bits


@kernel
def _set_bits(thread: int, start: int, stop: int, rowptr: Array, col: Array, bits: Array) -> None:
    for u in range(start, stop):
        for v in col[rowptr[u] : rowptr[u + 1]]:
            bits[u, np.uint64(v >> 6)] |= 1 << (v & 63)


@kernel
def _collect(
    lists: SparseRows,
    start: int,
    stop: int,
    bits: Array,
    source: Array,
    target: Array,
    slabs: Array,
    out: Array,
) -> None:
    for first in range(start, stop, _BLOCK):
        block = out[first : min(first + _BLOCK, stop)]
        for r in range(len(block)):
            clear(block[r])
        for s in range(len(slabs)):
            base = s * (_SLAB // 64)
            for r in range(len(block)):
                a, b, size = bits[source[first + r]], bits[target[first + r]], 0
                for word in range(base, min(base + _SLAB // 64, len(a))):
                    size = append_bits(lists.ids[r], size, 64 * (word - base), a[word] & b[word])
                lists.sizes[r] = size
            add_product(block, lists, None, slabs[s])


@kernel
def _spread(
    space: tuple[SparseRows, Array],
    start: int,
    stop: int,
    bits: Array,
    source: Array,
    target: Array,
    slabs: Array,
    out: Array,
) -> None:
    """Adds to the rows of the nodes in words `start` to `stop` of the bit sets."""
    lists, square = space
    for first in range(start, stop, _BLOCK // 64):
        last = min(first + _BLOCK // 64, stop)
        for s in range(len(slabs)):
            clear(lists.sizes)
            for word in range(first, last):
                for base in range(0, _SLAB, 64):
                    for j in range(64):
                        i = s * _SLAB + base + j
                        is_pair = i < len(source)
                        square[j] = bits[source[i], word] & bits[target[i], word] if is_pair else 0
                    _transpose_bits(square)
                    for j in range(64):
                        r = 64 * (word - first) + j
                        lists.sizes[r] = append_bits(lists.ids[r], lists.sizes[r], base, square[j])
            add_product(out[64 * first : 64 * last], lists, None, slabs[s])


@primitive
def _transpose_bits(square: Array) -> None:
    """Transposes 64 by 64 bits: swaps two quarters, then two quarters of each, and so on."""
    step, low = 32, 0xFFFFFFFF
    while step:
        for pair in range(32):
            i = np.uint64(pair + (pair & -step))
            j = i + np.uint64(step)
            moved = (square[i] >> step ^ square[j]) & low
            square[i] ^= moved << step
            square[j] ^= moved
        step >>= 1
        low ^= low << step
