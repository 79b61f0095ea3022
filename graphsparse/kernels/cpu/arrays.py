"""Small steps on plain arrays that several kernels share."""

from typing import Any

import numpy as np

from .blocks import LANES, load, store
from .jit import Array, kernel, primitive
from .words import choose

NO_IDS = np.empty(0, np.int64)


def allocate(shape: int | tuple[int, ...], dtype: Any) -> Array:
    """Memory for a result. NumPy asks for huge pages, which fault in far faster than torch's."""
    return np.empty(shape, dtype)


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
def copy(source: Array, out: Array, at: int) -> int:
    """Copies `source` to `out[at:]` and returns where it ends. May spoil the rest of `out`.

    Whole blocks spare short rows the mispredicted branches of a loop's remainder.
    """
    for i in range(0, len(source), LANES):
        store(out, at + i, load(source, i, 0))
    return at + len(source)
