"""Intersection and difference of two sorted rows, by whichever method suits their lengths.

Each writes its set to `out`, which has room for len(a) + SLACK, and returns the size. A row's bit
set may be empty.
"""

import numpy as np

from ..runtime.jit import Array, primitive
from ..vector.blocks import STEP, append_bits, append_lanes, lanes_in, load_step
from ..vector.words import choose, count_ones, smaller
from .arrays import copy, lower_bound

#: `_look_up` keeps the entries of a that are in b, or those that are not. XORed onto masks.
_SHARED, _UNSHARED = np.int64(0), np.int64(-1)
#: Searching b for each entry of a beats reading it once b is this many times as long.
_SKEW = 32
#: Reading off a word of two bit sets costs as much as looking up this many entries in one.
_WORD_COST = 5


@primitive
def intersect(a: Array, a_bits: Array, b: Array, b_bits: Array, out: Array) -> int:
    """a & b. The merge compares a block of a with a block of b at once, and never branches."""
    m, n = len(a), len(b)
    if len(a_bits) | len(b_bits) | (m > _SKEW * (n + 1)) | (n > _SKEW * (m + 1)):
        if m > n:
            a, a_bits, b, b_bits = b, b_bits, a, a_bits
        return _look_up(a, a_bits, b, b_bits, _SHARED, out)
    size, i, j = 0, np.int64(0), np.int64(0)
    while (i < m) & (j < n):
        block = load_step(a, i, -1)
        size = append_lanes(out, size, block, lanes_in(block, load_step(b, j, -2)))
        done = _ends_first(a, i, b, j)
        i, j = choose(done, i + STEP, i), choose(done, j, j + STEP)
    return size


@primitive
def subtract(a: Array, a_bits: Array, b: Array, b_bits: Array, out: Array) -> int:
    """a - b. In the merge, a block of a waits until no later block of b can hold any of it."""
    if len(b) == 0:
        return copy(a, out, np.int64(0))
    if len(b_bits) or len(b) > _SKEW * (len(a) + 1):
        return _look_up(a, a_bits, b, b_bits, _UNSHARED, out)
    size, found, i, j = 0, 0, np.int64(0), np.int64(0)
    while i < len(a):
        block = load_step(a, i, -1)
        found |= lanes_in(block, load_step(b, j, -2))
        done = (j + STEP >= len(b)) | _ends_first(a, i, b, j)
        missing = ~found & ((1 << smaller(len(a) - i, STEP)) - 1)
        size = append_lanes(out, size, block, choose(done, missing, 0))
        i, j, found = choose(done, i + STEP, i), choose(done, j, j + STEP), choose(done, 0, found)
    return size


@primitive
def count_shared_bits(a_bits: Array, b_bits: Array) -> int:
    size = 0
    for i in range(len(a_bits)):
        size += count_ones(a_bits[i] & b_bits[i])
    return size


@primitive
def _look_up(a: Array, a_bits: Array, b: Array, b_bits: Array, keep: int, out: Array) -> int:
    """Never reads all of b: takes a's words or entries to b's bit set, or searches for them."""
    size = 0
    if len(b_bits) == 0:
        for v in a:  # independent searches overlap in the processor; narrowing the range would not
            out[np.uint64(size)] = v
            size += ((b[lower_bound(b, np.int64(0), len(b) - 1, v)] == v) ^ keep) & 1
    elif len(a_bits) and len(a) > _WORD_COST * len(a_bits):
        for i in range(len(a_bits)):
            size = append_bits(out, size, 64 * i, a_bits[i] & (b_bits[i] ^ keep))
    else:
        for i in range(len(a)):
            out[np.uint64(size)] = v = a[i]
            size += ((b_bits[np.uint64(v >> 6)] >> (v & 63)) ^ keep) & 1
    return size


@primitive
def _ends_first(a: Array, i: int, b: Array, j: int) -> bool:
    """Whether a's block at i ends no later than b's block at j."""
    a_last, b_last = smaller(i + STEP, len(a)) - 1, smaller(j + STEP, len(b)) - 1
    return a[np.uint64(a_last)] <= b[np.uint64(b_last)]
