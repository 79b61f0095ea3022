"""Edges as the walk kernels read them. Only the rows that have a hidden edge are copied."""

from typing import NamedTuple

import numpy as np

from ...editions import Editions
from ...interface import Pattern
from ...interface.walks import Steps
from ..primitives.rows import RowSets, row_sets
from ..runtime.jit import Array, kernel, primitive, slicer
from ..runtime.memory import allocate
from ..vector.words import between, choose, either, prefetch, smaller

#: How many nodes ahead rows are prefetched; their bounds come twice as far ahead.
_AHEAD = 6


class Hops(NamedTuple):
    """Row u is at `bounds[u << shift]` and the next; past the end of `col` means in the patch."""

    bounds: Array
    shift: int
    col: Array
    weights: Array  # empty if all are 1
    patch_col: Array
    patch_weights: Array


class Cut(NamedTuple):
    """The edge that one pair must do without."""

    tail: int
    head: int
    mutual: bool


def hops_of(steps: Steps) -> Hops:
    rowptr, col = steps.pattern.rowptr.numpy(), steps.pattern.col.numpy()
    weights = np.empty(0) if steps.weights is None else steps.weights.numpy()
    if steps.patch is not None:
        rows, places, _, patch_col, patch_weights, _ = steps.patch
        bounds = steps.whole.cached(_bounds).with_rows(rows, places + len(col) + 1)
        return Hops(bounds.reshape(-1), 1, col, weights, patch_col, patch_weights)
    if len(steps.hidden) == 0:
        return Hops(rowptr, 0, col, weights, col[:0], weights[:0])
    bounds, hidden = allocate(2 * (len(rowptr) - 1), np.int64), steps.hidden.numpy()
    rows = allocate(len(hidden), np.int64)
    count, size = _place_rows(rowptr, hidden, bounds, rows)
    patch = allocate(size, col.dtype), allocate(size if len(weights) else 0, np.float64)
    hops = Hops(bounds, 1, col, weights, *patch)
    _fill_patch(rowptr, hidden, rows[:count], hops)
    return hops


def _bounds(steps: Steps) -> Editions:
    rowptr = steps.pattern.rowptr.numpy()
    return Editions(np.stack([rowptr[:-1], rowptr[1:]], axis=1))


def bits_of(steps: Steps) -> RowSets:
    """The bit sets of the dense rows, less the hidden edges."""
    sets = steps.pattern.cached(row_sets)
    if len(steps.hidden) and len(sets.bits):
        sets = sets._replace(bits=sets.bits.copy())
        _clear_bits(sets, steps.hidden.numpy())
    return sets


def growth(pattern: Pattern) -> float:
    """By how much a step multiplies the number of walks: the mean degree at the end of an edge."""
    degrees = np.diff(pattern.rowptr.numpy()).astype(np.float64)
    return max(float(np.square(degrees).sum()) / max(len(pattern.col), 1), 1.0)


@primitive
def length(hops: Hops, u: int) -> int:
    at = np.uint64(np.int64(u) << hops.shift)
    return hops.bounds[at + np.uint64(1)] - hops.bounds[at]


@slicer
def row(hops: Hops, u: int) -> Array:
    return _parts(hops, u)[0]


@slicer
def row_weights(hops: Hops, u: int) -> Array:
    """Empty if all are 1."""
    return _parts(hops, u)[1]


@primitive
def _parts(hops: Hops, u: int) -> tuple[Array, Array]:
    at = np.uint64(np.int64(u) << hops.shift)
    start, stop = hops.bounds[at], hops.bounds[at + np.uint64(1)]
    patched, weighted = start > len(hops.col), len(hops.weights) > 0
    skipped = choose(patched, len(hops.col) + 1, 0)
    start, stop = start - skipped, stop - skipped
    cols = between(either(patched, hops.patch_col, hops.col), start, stop)
    weights = either(patched, hops.patch_weights, hops.weights)
    return cols, between(weights, start * weighted, stop * weighted)


@slicer
def row_bits(sets: RowSets, u: int, size: int) -> Array:
    """The bit set of a row with `size` visible entries, or nothing."""
    start, stop = _bits_range(sets, u, size)
    return between(sets.bits, start, stop)


@primitive
def _bits_range(sets: RowSets, u: int, size: int) -> tuple[int, int]:
    if size < sets.dense_from:
        return 0, 0
    return sets.bits_at[np.uint64(u)], sets.bits_at[np.uint64(u)] + sets.words


@primitive
def fetch_bounds(hops: Hops, u: int) -> None:
    prefetch(hops.bounds, np.int64(u) << hops.shift)


@primitive
def fetch_row(hops: Hops, u: int) -> None:
    cols = row(hops, u)
    prefetch(cols, 0)
    prefetch(cols, smaller(16, len(cols)))
    prefetch(cols, smaller(32, len(cols)))
    prefetch(cols, smaller(48, len(cols)))


@primitive
def fetch_ahead(hops: Hops, ids: Array, i: int) -> None:
    """Starts loading the rows that a loop at `ids[i]` will soon read."""
    if i == 0:
        for j in range(smaller(2 * _AHEAD, len(ids))):
            fetch_bounds(hops, ids[j])
        for j in range(smaller(_AHEAD, len(ids))):
            fetch_row(hops, ids[j])
    if i + _AHEAD < len(ids):
        fetch_bounds(hops, ids[np.uint64(smaller(i + 2 * _AHEAD, len(ids) - 1))])
        fetch_row(hops, ids[np.uint64(i + _AHEAD)])


@primitive
def cut_of(wanted: bool, tail: int, head: int, mutual: bool) -> Cut:
    return Cut(choose(wanted, tail, -1), choose(wanted, head, -1), mutual)


@primitive
def cut_from(cut: Cut, u: int) -> int:
    """The node that u may not step to, or -1."""
    if u == cut.tail:
        return cut.head
    return cut.tail if cut.mutual and u == cut.head else -1


@kernel
def _place_rows(rowptr: Array, hidden: Array, bounds: Array, rows: Array) -> tuple[int, int]:
    """Also lists the rows that have a hidden edge. Returns their number, and their entries'."""
    passed = size = count = 0
    for u in range(len(rowptr) - 1):
        start, stop, before = rowptr[u], rowptr[u + 1], passed
        while passed < len(hidden) and hidden[passed] < stop:
            passed += 1
        if passed > before:
            kept = stop - start - (passed - before)
            start, rows[count] = rowptr[-1] + 1 + size, u
            stop, size, count = start + kept, size + kept, count + 1
        bounds[2 * u], bounds[2 * u + 1] = start, stop
    return count, size


@kernel
def _fill_patch(rowptr: Array, hidden: Array, rows: Array, hops: Hops) -> None:
    passed = size = 0
    for u in rows:
        start = rowptr[u]
        while passed < len(hidden) and hidden[passed] < rowptr[u + 1]:
            size = _keep(hops, start, hidden[passed], size)
            start, passed = hidden[passed] + 1, passed + 1
        size = _keep(hops, start, rowptr[u + 1], size)


@primitive
def _keep(hops: Hops, start: int, stop: int, size: int) -> int:
    kept, out = between(hops.col, start, stop), between(hops.patch_col, size, size + stop - start)
    for j in range(len(kept)):
        out[j] = kept[j]
    for j in range(len(kept) if len(hops.weights) else 0):
        hops.patch_weights[size + j] = hops.weights[start + j]
    return size + len(kept)


@kernel
def _clear_bits(sets: RowSets, hidden: Array) -> None:
    u = 0
    for position in hidden:
        while sets.rowptr[u + 1] <= position:
            u += 1
        bits, v = row_bits(sets, u, sets.rowptr[u + 1] - sets.rowptr[u]), sets.col[position]
        if len(bits):
            bits[v >> 6] &= ~(1 << (v & 63))
