"""Intersection and difference of two sorted rows, by whichever method suits their lengths."""

import numpy as np

from .arrays import copy, lower_bound
from .blocks import STEP, append_bits, append_lanes, lanes_in, load_step
from .jit import Array, primitive
from .words import choose, count_ones

#: `select` keeps the entries of a that are in b, or those that are not. XORed onto masks.
SHARED, UNSHARED = 0, -1
#: Searching b for each entry of a beats reading it once b is this many times as long.
_SKEW = 32
#: Reading off a word of two bit sets costs as much as looking up this many entries in one.
_WORD_COST = 5


@primitive
def select(a: Array, a_bits: Array, b: Array, b_bits: Array, keep: int, out: Array) -> int:
    """Writes a & b or a - b to `out`, which has room for len(a) + SLACK, and returns its size."""
    if len(b) == 0:
        return copy(a, out, np.int64(0)) & keep
    if len(a_bits) and len(b_bits) and len(a) > _WORD_COST * len(a_bits):
        return _by_words(a_bits, b_bits, keep, out)
    if len(b_bits):
        return _by_lookup(a, b_bits, keep, out)
    if len(b) > _SKEW * (len(a) + 1):
        return _by_search(a, b, keep, out)
    return _merge_shared(a, b, out) if keep == SHARED else _merge_unshared(a, b, out)


@primitive
def should_swap(a: Array, a_bits: Array, b: Array) -> bool:
    """Whether `select` finds b & a sooner than a & b. The block merge is indifferent."""
    return len(a) > (len(b) if len(a_bits) else _SKEW * (len(b) + 1))


@primitive
def count_shared_bits(a_bits: Array, b_bits: Array) -> int:
    size = 0
    for i in range(len(a_bits)):
        size += count_ones(a_bits[i] & b_bits[i])
    return size


@primitive
def _by_words(a_bits: Array, b_bits: Array, keep: int, out: Array) -> int:
    size = 0
    for i in range(len(a_bits)):
        size = append_bits(out, size, 64 * i, a_bits[i] & (b_bits[i] ^ keep))
    return size


@primitive
def _by_lookup(a: Array, b_bits: Array, keep: int, out: Array) -> int:
    size = 0
    for i in range(len(a)):
        out[np.uint64(size)] = v = a[i]
        size += ((b_bits[np.uint64(v >> 6)] >> (v & 63)) ^ keep) & 1
    return size


@primitive
def _by_search(a: Array, b: Array, keep: int, out: Array) -> int:
    size = 0
    for v in a:  # independent searches overlap in the processor; narrowing the range would not
        out[size] = v
        size += ((b[lower_bound(b, np.int64(0), len(b) - 1, v)] == v) ^ keep) & 1
    return size


@primitive
def _merge_shared(a: Array, b: Array, out: Array) -> int:
    """A merge that compares all of a block of a with all of a block of b, and never branches."""
    size = i = j = 0
    while (i < len(a)) & (j < len(b)):
        block = load_step(a, i, -1)
        size = append_lanes(out, size, block, lanes_in(block, load_step(b, j, -2)))
        done = _last(a, i) <= _last(b, j)
        i, j = choose(done, i + STEP, i), choose(done, j, j + STEP)
    return size


@primitive
def _merge_unshared(a: Array, b: Array, out: Array) -> int:
    """The same merge, but a block of a waits until no later block of b can hold any of it."""
    size = i = j = found = 0
    while i < len(a):
        block = load_step(a, i, -1)
        found |= lanes_in(block, load_step(b, j, -2))
        done = (j + STEP >= len(b)) | (_last(a, i) <= _last(b, j))
        missing = ~found & ((1 << min(len(a) - i, STEP)) - 1)
        size = append_lanes(out, size, block, choose(done, missing, 0))
        i, j, found = choose(done, i + STEP, i), choose(done, j, j + STEP), choose(done, 0, found)
    return size


@primitive
def _last(row: Array, at: int) -> int:
    """The largest entry of the block that starts at `at`."""
    return row[np.uint64(min(at + STEP, len(row)) - 1)]
