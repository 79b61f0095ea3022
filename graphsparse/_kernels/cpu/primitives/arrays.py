"""Small steps on plain arrays that several kernels share."""

import numpy as np

from ..runtime.jit import Array, kernel, primitive
from ..vector.blocks import LANES, lanes_below, load, store
from ..vector.words import between, choose, count_ones

NO_IDS = np.empty(0, np.int64)
GROUP = 64


@kernel
def accumulate(sizes: Array) -> int:
    """Turns `sizes[1:]` into row pointers, in place, and returns the total."""
    total = sizes[0] = 0
    for i in range(1, len(sizes)):
        total += sizes[i]
        sizes[i] = total
    return total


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
def lower_bounds(values: Array, at: Array, stops: Array, wanted: Array) -> None:
    """`at[i] = lower_bound(values, at[i], stops[i], wanted[i])` for up to GROUP searches.

    They advance in lock step, so that their cache misses overlap.
    """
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
