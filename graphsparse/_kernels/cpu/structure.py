"""Copies of a pattern: checked, thinned, or of some rows only."""

import numpy as np
import torch
from torch import Tensor

from ..interface import Pattern, Rows, borrowed, column_dtype
from .primitives.arrays import accumulate, copy, lower_bound
from .runtime.chunks import Chunks
from .runtime.jit import Array, kernel, primitive
from .runtime.memory import allocate
from .vector.words import between, prefetch

#: How many rows ahead they are prefetched; their pointers come twice as far ahead.
_AHEAD = 8
_NUMPY = {torch.int32: np.int32, torch.int64: np.int64}
#: Values are moved as integers of their size, so `_delete` needs no versions for them.
_SAME_SIZE = {4: torch.int32, 8: torch.int64}


def adopt(rowptr: Tensor, col: Tensor, shape: tuple[int, int]) -> Pattern | None:
    pointers = rowptr.numpy().copy()
    if pointers[0] != 0 or pointers[-1] != len(col) or (pointers[1:] < pointers[:-1]).any():
        return None
    narrow = allocate(len(col), _NUMPY[column_dtype(shape[1])])
    chunks = Chunks(shape[0], len(col), pointers)
    faults = chunks.scratch(1, np.int64, zeroed=True)
    chunks.run(_adopt, pointers, col.numpy(), shape[1], narrow, faults)
    if faults.any():
        return None
    return Pattern(torch.from_numpy(pointers), torch.from_numpy(narrow), shape)


def delete(pattern: Pattern, hidden: Tensor, values: Tensor | None) -> tuple[Pattern, Rows]:
    gaps, col = hidden.numpy(), pattern.col.numpy()
    pointers = pattern.rowptr.numpy()
    rowptr, twin = (allocate(len(pointers), np.int64) for _ in range(2))
    chunks = Chunks(len(pointers), 3 * (len(pointers) + len(gaps)))
    chunks.run(_shift_pointers, pointers, gaps, rowptr, twin)
    narrow, wide = _without(col, gaps, col.dtype), _without(col, gaps, np.dtype(np.int64))
    if values is not None:
        if values.dim() == 1 and values.itemsize in _SAME_SIZE and not values.requires_grad:
            plain = values.resolve_conj().resolve_neg().contiguous()
            raw = borrowed(plain.view(_SAME_SIZE[values.itemsize])).numpy()
            values = _without(raw, gaps, raw.dtype).view(values.dtype)
        else:
            values = values[
                hidden.new_ones(len(col), dtype=torch.bool).index_fill_(0, hidden, False)
            ]
    private = Pattern(torch.from_numpy(twin), narrow, pattern.shape)
    return private, Rows(torch.from_numpy(rowptr), wide, values)


def take_rows(pattern: Pattern, rows: Tensor, hidden: Tensor) -> Pattern:
    pointers, col, ids, gaps = (x.numpy() for x in (pattern.rowptr, pattern.col, rows, hidden))
    rowptr, first_gap = allocate(len(ids) + 1, np.int64), allocate(len(ids), np.int64)
    Chunks(len(ids), 60 * len(ids)).run(_count_visible, pointers, ids, gaps, rowptr, first_gap)
    out = allocate(accumulate(rowptr), col.dtype)
    chunks = Chunks(len(ids), len(out) + 30 * len(ids), rowptr)
    chunks.run(_take_rows, pointers, col, ids, gaps, first_gap, rowptr, out)
    return Pattern(torch.from_numpy(rowptr), torch.from_numpy(out), (len(ids), pattern.shape[1]))


def transpose(pattern: Pattern, order: bool) -> tuple[Pattern, Tensor | None]:
    (m, n), col = pattern.shape, pattern.col.numpy()
    rowptr, out = np.zeros(n + 2, np.int64), np.empty(len(col), _NUMPY[column_dtype(m)])
    origin = np.empty(len(col) if order else 0, np.int64)
    _transpose(pattern.rowptr.numpy(), col, rowptr, out, origin)
    result = Pattern(torch.from_numpy(rowptr[:-1]), torch.from_numpy(out), (n, m))
    return result, torch.from_numpy(origin) if order else None


def _without(array: Array, gaps: Array, dtype: np.dtype) -> Tensor:
    out = allocate(len(array) - len(gaps), dtype)
    Chunks(len(array), len(array) // 2 + 5 * len(gaps)).run(_delete, array, gaps, out)
    return torch.from_numpy(out)


@primitive
def gaps_between(gaps: Array, start: int, stop: int) -> tuple[int, int]:
    """The range of the sorted `gaps` that lie in [start, stop)."""
    first = lower_bound(gaps, np.int64(0), len(gaps), start)
    return first, lower_bound(gaps, first, min(len(gaps), first + stop - start), stop)


@primitive
def _copy_around(array: Array, start: int, stop: int, gaps: Array, out: Array, at: int) -> None:
    """Copies `array[start:stop]` to `out[at:]`, less the gaps, none of which is before it."""
    for gap in gaps:
        if gap >= stop:
            break
        at = copy(array[start:gap], out, at)
        start = gap + 1
    copy(array[start:stop], out, at)


@kernel
def _adopt(
    thread: int, start: int, stop: int, rowptr: Array, col: Array, n: int, out: Array, faults: Array
) -> None:
    # One flat loop vectorises where a loop for each row would not. It counts every entry that does
    # not exceed the one before, and those that start a row are then taken off again.
    first, last = rowptr[start], rowptr[stop]
    given, kept = between(col, first, last), between(out, first, last)
    count = 0
    for i in range(len(given)):
        kept[i] = given[i]
        count += (given[i] < 0) | (given[i] >= n)
    later = kept[1:]
    for i in range(len(later)):
        count += later[i] <= kept[i]
    for u in range(start + 1, stop):
        if first < rowptr[u] < rowptr[u + 1]:
            count -= out[rowptr[u]] <= out[rowptr[u] - 1]
    faults[thread, 0] += count


@kernel
def _shift_pointers(
    thread: int, start: int, stop: int, rowptr: Array, gaps: Array, out: Array, twin: Array
) -> None:
    u, passed = start, lower_bound(gaps, np.int64(0), len(gaps), rowptr[start])
    while u < stop:  # a merge without branches: each step passes a gap or a row
        is_before = passed < len(gaps) and gaps[passed] < rowptr[u]
        out[u] = twin[u] = rowptr[u] - passed
        u, passed = u + 1 - is_before, passed + is_before


@kernel
def _delete(thread: int, start: int, stop: int, array: Array, gaps: Array, out: Array) -> None:
    first, last = gaps_between(gaps, start, stop)
    _copy_around(array, start, stop, gaps[first:], out[: stop - last], start - first)


@kernel
def _count_visible(
    thread: int,
    start: int,
    stop: int,
    rowptr: Array,
    rows: Array,
    gaps: Array,
    sizes: Array,
    first_gap: Array,
) -> None:
    last = 0
    for i in range(start, stop):
        prefetch(rowptr, rows[min(i + 2 * _AHEAD, stop - 1)])
        begin, end, first = rowptr[rows[i]], rowptr[rows[i] + 1], last
        # When rows ascend, one row's gaps mostly start where the last one's ended.
        if (first < len(gaps) and gaps[first] < begin) or (first and gaps[first - 1] >= begin):
            first = last = lower_bound(gaps, np.int64(0), len(gaps), begin)
        while last < len(gaps) and gaps[last] < end:
            last += 1
        sizes[i + 1], first_gap[i] = end - begin - (last - first), first


@kernel
def _take_rows(
    thread: int,
    start: int,
    stop: int,
    rowptr: Array,
    col: Array,
    rows: Array,
    gaps: Array,
    first_gap: Array,
    out_rowptr: Array,
    out: Array,
) -> None:
    own = out[: out_rowptr[stop]]
    for i in range(start, stop):
        prefetch(rowptr, rows[min(i + 2 * _AHEAD, stop - 1)])
        ahead = rowptr[rows[min(i + _AHEAD, stop - 1)]]
        prefetch(col, ahead)
        prefetch(col, ahead + 16)
        u = rows[i]
        _copy_around(col, rowptr[u], rowptr[u + 1], gaps[first_gap[i] :], own, out_rowptr[i])


@kernel
def _transpose(rowptr: Array, col: Array, pointers: Array, out: Array, origin: Array) -> None:
    """A counting sort. `pointers[v + 1]` moves from the start of row v to its end."""
    for v in col:
        pointers[v + 2] += 1
    for v in range(2, len(pointers)):
        pointers[v] += pointers[v - 1]
    for u in range(len(rowptr) - 1):
        for position in range(rowptr[u], rowptr[u + 1]):
            at = pointers[col[position] + 1]
            out[at], pointers[col[position] + 1] = u, at + 1
            if len(origin):
                origin[at] = position
