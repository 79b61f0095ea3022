"""Counter-based random numbers, and samples of distinct indices.

Each output row has its own stream, and a number depends only on its stream and its index there,
so a result never depends on which thread computed what.
"""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.chunks import Chunks
from ..runtime.jit import Array, primitive
from ..vector.blocks import LANES, SLACK, append_bits, lanes_below, load
from ..vector.words import choose, count_ones, high_product


class Picks(NamedTuple):
    """Each thread's space for drawing from [0, n)."""

    taken: Array  # a bit set, all zero between rows
    drawn: Array
    ordered: Array


def allocate_picks(chunks: Chunks, n: int, k: int, dtype: Any) -> Picks:
    taken = chunks.scratch(n // 64 + 1, np.int64, zeroed=True)
    return Picks(taken, chunks.scratch(min(n, k), dtype), chunks.scratch(min(n, k) + SLACK, dtype))


@primitive
def random_word(stream: int, index: int) -> int:
    """Output number `index` of the wyrand generator. A word can serve as another stream."""
    state = stream + index * 0x2D358DCCAA6C78A5
    other = state ^ -0x7447B46C69D15337
    return high_product(state, other) ^ (state * other)


@primitive
def random_fraction(stream: int, index: int) -> float:
    """Uniform in (0, 1), ends excluded."""
    return ((random_word(stream, index) & (2**52 - 1)) + 0.5) * 2.0**-52


@primitive
def draw_distinct(stream: int, n: int, k: int, picks: Picks, thread: int) -> None:
    """Puts k of [0, n) in `picks.ordered`, every subset equally likely (Floyd's algorithm)."""
    taken, drawn = picks.taken[thread], picks.drawn[thread]
    for i in range(k):
        top = n - k + i
        pick = high_product(random_word(stream, i), top + 1)
        # Both stores go to places known before the load, so the processor need not wait for it.
        word = taken[np.uint64(pick >> 6)]
        is_repeat = word >> (pick & 63) & 1
        taken[np.uint64(pick >> 6)] = word | 1 << (pick & 63)
        taken[np.uint64(top >> 6)] |= is_repeat << (top & 63)
        drawn[i] = choose(is_repeat, top, pick)
    put_in_order(n, k, picks, thread)


@primitive
def put_in_order(n: int, k: int, picks: Picks, thread: int) -> None:
    """Sorts k drawn indices, distinct and marked as taken, into `picks.ordered`; unmarks them."""
    taken, drawn, ordered = picks.taken[thread], picks.drawn[thread][:k], picks.ordered[thread]
    if 4 * k * k < n:  # a few picks from a long row: quicker to count the smaller ones
        for i in range(k):
            pick, rank = drawn[i], 0
            for j in range(0, k, LANES):
                rank += count_ones(lanes_below(load(drawn, j, pick), pick))
            ordered[rank] = pick
            taken[pick >> 6] = 0
    else:
        size = 0
        for i in range((n + 63) >> 6):
            size = append_bits(ordered, size, 64 * i, taken[i])
            taken[i] = 0
