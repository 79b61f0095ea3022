"""The steps around a batch's sample. Most are so short that each Python call in them counts."""

import numpy as np
import torch
from torch import Tensor

from ...interface import Pattern, borrowed
from ...interface.sampling import Linked
from ...portable.sampling import batches as portable
from ..primitives.arrays import GROUP, NO_IDS, drop_repeats, lower_bound, lower_bounds
from ..primitives.draws import random_word
from ..runtime.chunks import Chunks
from ..runtime.jit import ONE, ZERO, Array, kernel, primitive
from ..runtime.memory import allocate
from ..vector.words import prefetch

_AHEAD = 32
#: NumPy gathers fewer rows than this: it is quicker to start, but waits for each cache miss.
_MANY = 1 << 10
#: A gather of this many bytes or more uses the memory pool and several threads.
_POOLED = 1 << 19
_NO_PAIRS = np.empty((2, 0), np.int64)
#: `_gather` copies rows as 32-bit words, so one compiled version serves all these.
_IN_WORDS = {torch.float32, torch.float64, torch.int32, torch.int64}


def gather(values: Tensor, index: Tensor, dim: int) -> Tensor:
    if values.dtype not in _IN_WORDS or values.requires_grad or values.is_neg():
        return portable.gather(values, index, dim)
    table, ids = borrowed(values).numpy(), index.numpy()
    if not table.flags.c_contiguous:  # which NumPy would first copy whole
        return portable.gather(values, index, dim)
    if len(ids) >= _MANY and dim == 0 and table.size:
        is_small = len(ids) * table.strides[0] < _POOLED
        out = (np.empty if is_small else allocate)(ids.shape + table.shape[1:], table.dtype)
        strays = np.zeros(1, np.int64)
        rows, copies = table.reshape(len(table), -1), out.reshape(len(out), -1)
        job = rows.view(np.int32), np.ascontiguousarray(ids), copies.view(np.int32), strays
        if is_small:
            _gather(0, 0, len(ids), *job)
        else:
            Chunks(len(ids), 10 * len(ids) + out.nbytes // 4).run(_gather, *job)
        if not strays[0]:  # else an index was negative or too large, which is left to NumPy
            return torch.from_numpy(out)
    return torch.from_numpy(table.take(ids, dim))


def number(ids: Tensor) -> tuple[Tensor, Tensor]:
    distinct, numbers = numbered(ids.numpy())
    return torch.from_numpy(distinct), torch.from_numpy(numbers)


def numbered(ids: Array) -> tuple[Array, Array]:
    ordered, numbers = ids.flatten(), np.empty(ids.shape, np.int64)
    ordered.sort()
    return ordered[: _number(ids.ravel(), ordered, numbers.ravel())], numbers


def locate(pattern: Pattern, pairs: Tensor, forwards: bool, backwards: bool) -> Tensor:
    rowptr, col = pattern.rowptr.numpy(), pattern.col.numpy()
    return torch.from_numpy(located(rowptr, col, pairs.numpy(), forwards, backwards))


def located(rowptr: Array, col: Array, pairs: Array, forwards: bool, backwards: bool) -> Array:
    found = np.empty(pairs.size + GROUP, np.int64)
    found = found[: _locate(rowptr, col, np.ascontiguousarray(pairs), forwards, backwards, found)]
    found.sort()
    return found[: drop_repeats(found)]


def unlinked(linked: Linked, words: Tensor, count: int, front: Tensor | None) -> Tensor | None:
    pattern, *flags, others = linked
    given = _NO_PAIRS if front is None else front.numpy()
    pairs = np.empty((2, given.shape[1] + count), np.int64)
    pairs[:, :-count] = given
    is_full = _unlinked(
        pattern.rowptr.numpy(),
        pattern.col.numpy(),
        pattern.shape[1],
        *flags,
        NO_IDS if others is None else others.numpy(),
        words.numpy(),
        np.zeros(5 * GROUP + (2 << count.bit_length()), np.int64),
        pairs,
        given.shape[1],
    )
    return torch.from_numpy(pairs) if is_full else None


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
    size = drop_repeats(ordered)
    for i in range(len(ids)):
        numbers[i] = lower_bound(ordered, ZERO, size, ids[i])
    return size


@primitive
def _find(rowptr: Array, col: Array, rows: Array, wanted: Array, at: Array, stops: Array) -> None:
    """`at[i]` becomes the position of each of up to GROUP entries, or -1."""
    for i in range(len(at)):
        at[i], stops[i] = rowptr[rows[i]], rowptr[rows[i] + 1]
        prefetch(col, at[i])
    lower_bounds(col, at, stops, wanted)
    for i in range(len(at)):
        if at[i] == stops[i] or col[at[i]] != wanted[i]:
            at[i] = -1


@kernel
def _locate(
    rowptr: Array, col: Array, ends: Array, forwards: bool, backwards: bool, space: Array
) -> int:
    """`space` has room for the positions, and for a GROUP more."""
    size, stops = 0, space[len(space) - GROUP :]
    for side in range(0 if forwards else 1, 2 if backwards else 1):
        for first in range(0, ends.shape[1], GROUP):
            rows = ends[1 - side][first : first + GROUP]
            at = space[size : size + len(rows)]
            _find(rowptr, col, rows, ends[side][first:], at, stops)
            for position in at:
                space[size] = position
                size += position >= 0
    return size


@primitive
def _is_among(keys: Array, key: int) -> bool:
    at = lower_bound(keys, ZERO, len(keys), key)
    return at < len(keys) and keys[at] == key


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
    space: Array,
    pairs: Array,
    size: int,
) -> bool:
    """Whether it fills `pairs` from `size` on.

    `space` is zero: five GROUPs, then a hash table for the keys of the pairs found, plus one.
    """
    height, table = len(rowptr) - 1, space[5 * GROUP :]
    n = height if transposed else width
    sources, targets, stops = space[:GROUP], space[GROUP:], space[2 * GROUP :]
    for first in range(0, len(words), GROUP):
        count = min(GROUP, len(words) - first)
        for i in range(count):
            key = np.uint64(words[first + i]) % np.uint64(height * width)
            sources[i], targets[i] = key // np.uint64(n), key % np.uint64(n)
        for side in range(1 + undirected):
            rows, columns = (targets, sources) if side != transposed else (sources, targets)
            _find(rowptr, col, rows, columns, space[(3 + side) * GROUP :][:count], stops)
        for i in range(count):
            u, v = sources[i], targets[i]
            is_free = (bipartite or u != v) and space[3 * GROUP + i] < 0
            is_free &= not _is_among(others, u * n + v)
            if undirected:
                is_free &= space[4 * GROUP + i] < 0 and not _is_among(others, v * n + u)
            if is_free:
                mark = 1 + (min(u, v) * n + max(u, v) if undirected else u * n + v)
                slot = random_word(mark, ONE) & (len(table) - 1)
                while table[slot] and table[slot] != mark:
                    slot = (slot + 1) & (len(table) - 1)
                pairs[0, size], pairs[1, size] = u, v
                size += table[slot] == 0
                table[slot] = mark
                if size == pairs.shape[1]:
                    return True
    return False
