"""Small steps on plain arrays that several kernels share."""

import numpy as np

from ..runtime.jit import Array, kernel, primitive
from ..vector.blocks import LANES, lanes_below, load, store
from ..vector.words import between, choose, count_ones

NO_IDS = np.empty(0, np.int64)
#: This many searches or walks advance in lock step, so that their cache misses overlap.
GROUP = 64


@kernel
def accumulate(sizes: Array) -> int:
    """Turns `sizes[1:]` into row pointers, in place, and returns the total."""
    total = sizes[0] = 0
    for i in range(1, len(sizes)):
        total += sizes[i]
        sizes[i] = total
    return total


@kernel
def drop_repeats(ordered: Array) -> int:
    """Moves the distinct values of a sorted array to its front, and returns their number."""
    size = min(len(ordered), 1)
    for i in range(1, len(ordered)):
        is_new = ordered[i] != ordered[i - 1]
        ordered[size] = ordered[i]
        size += is_new
    return size


@primitive
def lower_bound(values: Array, start: int, stop: int, wanted: int) -> int:
    """The first index in [start, stop) whose value is at least `wanted`, else `stop`."""
    size = stop - start
    while size > 1:
        half = size >> 1
        start = choose(values[start + half - 1] < wanted, start + half, start)
        size -= half
    return start + (size > 0 and values[start] < wanted)


@primitive
def position_of(rowptr: Array, col: Array, u: int, v: int) -> int:
    """The position of the entry (u, v), or -1."""
    end = rowptr[u + 1]
    at = lower_bound(col, rowptr[u], end, v)
    return at if at < end and col[at] == v else -1


@primitive
def lower_bounds(values: Array, at: Array, stops: Array, wanted: Array) -> None:
    """`at[i] = lower_bound(values, at[i], stops[i], wanted[i])` for up to GROUP searches."""
    longest, step = 0, LANES // 2
    for i in range(len(at)):
        longest = max(longest, stops[i] - at[i])
    while 2 * step < longest:
        step *= 2
    while step >= LANES:
        for i in range(len(at)):
            probe = min(at[i] + step, stops[i])
            below = values[np.uint64(max(probe - 1, 0))] < wanted[i]
            at[i] = choose(below, probe, at[i])
        step >>= 1
    for i in range(len(at)):
        last_block = load(between(values, at[i], stops[i]), 0, wanted[i])
        at[i] += count_ones(lanes_below(last_block, wanted[i]))


@primitive
def copy(source: Array, out: Array, at: int) -> int:
    """Copies `source` to `out[at:]` and returns where it ends. May spoil the rest of `out`.

    Whole blocks spare short rows the mispredicted branches of a loop's remainder.
    """
    for i in range(0, len(source), LANES):
        store(out, at + i, load(source, i, 0))
    return at + len(source)


@primitive
def copy_exactly(source: Array, out: Array) -> None:
    """Copies `source` to the start of `out`, and leaves the rest of `out` as it is."""
    for j in range(len(source)):
        out[j] = source[j]
