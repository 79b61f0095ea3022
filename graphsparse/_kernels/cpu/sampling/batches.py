"""The steps around a batch's sample. Most are so short that each Python call in them counts."""

import numpy as np
import torch
from torch import Tensor

from ...interface import Pattern, borrowed
from ...interface.sampling import Linked
from ...portable.sampling import batches as portable
from ..primitives.arrays import NO_IDS, lower_bound
from ..primitives.draws import random_word
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from ..runtime.memory import allocate
from ..vector.words import prefetch
from .choices import ZERO

_AHEAD = 16
#: From a table of fewer bytes, rows come out of the cache, and NumPy takes them as fast.
_CACHED = 1 << 20
_IN_WORDS = {torch.float32, torch.float64, torch.int32, torch.int64}


def gather(values: Tensor, index: Tensor, dim: int) -> Tensor:
    if values.dtype not in _IN_WORDS or values.requires_grad or values.is_neg():
        return portable.gather(values, index, dim)
    table, ids = borrowed(values).numpy(), index.numpy()
    if not table.flags.c_contiguous:  # which NumPy would first copy whole
        return portable.gather(values, index, dim)
    if table.nbytes >= _CACHED and dim == 0 and len(ids):
        out, strays = allocate(ids.shape + table.shape[1:], table.dtype), np.zeros(1, np.int64)
        rows, copies = (x.reshape(len(x), -1).view(np.int32) for x in (table, out))
        chunks = Chunks(len(out), 10 * len(out) + copies.size)
        chunks.run(_gather, rows, np.ascontiguousarray(ids), copies, strays)
        if not strays[0]:
            return torch.from_numpy(out)
    return torch.from_numpy(table.take(ids, dim))


def number(ids: Tensor) -> tuple[Tensor, Tensor]:
    given = ids.numpy()
    ordered, numbers = given.flatten(), np.empty(given.shape, np.int64)
    ordered.sort()
    count = _number(given.ravel(), ordered, numbers.ravel())
    return torch.from_numpy(ordered[:count]), torch.from_numpy(numbers)


def locate(pattern: Pattern, pairs: Tensor, forwards: bool, backwards: bool) -> Tensor:
    ends = np.ascontiguousarray(pairs.numpy())
    found = np.empty(ends.size, np.int64)
    arrays = pattern.rowptr.numpy(), pattern.col.numpy()
    found = found[: _locate(*arrays, ends, forwards, backwards, found)]
    found.sort()
    return torch.from_numpy(found[: _number(NO_IDS, found, NO_IDS)])


def unlinked(linked: Linked, words: Tensor, count: int) -> Tensor:
    pattern, *flags, others = linked
    pairs, table = np.empty((2, count), np.int64), np.zeros(2 << count.bit_length(), np.int64)
    found = _unlinked(
        pattern.rowptr.numpy(),
        pattern.col.numpy(),
        pattern.shape[1],
        *flags,
        NO_IDS if others is None else others.numpy(),
        words.numpy(),
        table,
        pairs,
    )
    return torch.from_numpy(pairs if found == count else pairs[:, :found].copy())


@kernel
def _gather(
    thread: int, start: int, stop: int, rows: Array, index: Array, out: Array, strays: Array
) -> None:
    width = rows.shape[1]
    for i in range(start, stop):
        ahead = index[np.uint64(min(i + _AHEAD, stop - 1))] * width
        prefetch(rows, ahead)
        prefetch(rows, ahead + width - 1)
        at = np.uint64(index[np.uint64(i)])
        if at >= np.uint64(len(rows)):
            strays[0] = 1
            return
        row, copy = rows[at], out[np.uint64(i)]
        for j in range(width):
            copy[j] = row[j]


@kernel
def _number(ids: Array, ordered: Array, numbers: Array) -> int:
    """Drops the repeats from `ordered`, and finds each id in what is left."""
    size = min(len(ordered), ZERO + 1)
    for i in range(1, len(ordered)):
        is_new = ordered[i] != ordered[i - 1]
        ordered[size] = ordered[i]
        size += is_new
    for i in range(len(ids)):
        numbers[i] = lower_bound(ordered, ZERO, size, ids[i])
    return size


@primitive
def _place(values: Array, start: int, stop: int, wanted: int) -> int:
    at = lower_bound(values, start, stop, wanted)
    return at if at < stop and values[at] == wanted else -1


@kernel
def _locate(
    rowptr: Array, col: Array, ends: Array, forwards: bool, backwards: bool, found: Array
) -> int:
    size = 0
    for side in range(0 if forwards else 1, 2 if backwards else 1):
        columns, rows = ends[side], ends[1 - side]
        for i in range(len(rows)):
            prefetch(col, rowptr[rows[min(i + _AHEAD, len(rows) - 1)]])
            found[size] = _place(col, rowptr[rows[i]], rowptr[rows[i] + 1], columns[i])
            size += found[size] >= 0
    return size


@kernel
def _unlinked(
    rowptr: Array,
    col: Array,
    width: int,
    transposed: bool,
    undirected: bool,
    bipartite: bool,
    others: Array,
    words: Array,
    table: Array,
    pairs: Array,
) -> int:
    """`table` is zero, and holds the keys of the pairs found, plus one."""
    height, size = len(rowptr) - 1, 0
    n = height if transposed else width
    for word in words:
        if size == pairs.shape[1]:
            break
        key = np.int64(np.uint64(word) % np.uint64(height * width))
        u = np.int64(np.uint64(key) // np.uint64(n))
        v = key - u * n
        is_free = bipartite or u != v
        for side in range(1 + undirected):
            row, column = (v, u) if side != transposed else (u, v)
            is_free &= _place(col, rowptr[row], rowptr[row + 1], column) < 0
            is_free &= _place(others, ZERO, len(others), v * n + u if side else key) < 0
        if is_free:
            mark = 1 + (min(key, v * n + u) if undirected else key)
            slot = random_word(mark, ZERO + 1) & (len(table) - 1)
            while table[slot] and table[slot] != mark:
                slot = (slot + 1) & (len(table) - 1)
            pairs[0, size], pairs[1, size] = u, v
            size += table[slot] == 0
            table[slot] = mark
    return size
