"""Counter-based random numbers, and samples of distinct indices.

Each output row has its own stream, and a number depends only on its stream and its index there,
so a result never depends on which thread computed what.
"""

from typing import Any, NamedTuple

import numpy as np

from .blocks import LANES, lanes_below, load
from .jit import Array, primitive
from .pool import Chunks
from .words import choose, count_ones, lowest_one, scale_to

#: Up to this many picks are sorted by counting the smaller ones; more are read off the bit set.
_FEW = 64


class Picks(NamedTuple):
    """Each thread's space for drawing from [0, n)."""

    taken: Array  # a bit set, all zero between rows
    drawn: Array
    ordered: Array


def allocate_picks(chunks: Chunks, n: int, k: int, dtype: Any) -> Picks:
    taken = chunks.scratch(n // 64 + 1, np.int64, zeroed=True)
    return Picks(taken, chunks.scratch(min(n, k), dtype), chunks.scratch(min(n, k), dtype))


@primitive
def random_word(stream: int, index: int) -> int:
    """SplitMix64's output number `index`. A word serves as the stream of further words."""
    word = np.uint64(stream + index * -0x61C8864680B583EB)
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(word ^ (word >> np.uint64(31)))  # type: ignore[return-value]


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
        pick = scale_to(random_word(stream, i), top + 1)
        drawn[i] = pick = choose(taken[pick >> 6] >> (pick & 63) & 1, top, pick)
        taken[pick >> 6] |= 1 << (pick & 63)
    put_in_order(k, picks, thread)


@primitive
def put_in_order(k: int, picks: Picks, thread: int) -> None:
    """Sorts k drawn indices, distinct and marked as taken, into `picks.ordered`; unmarks them."""
    taken, drawn, ordered = picks.taken[thread], picks.drawn[thread][:k], picks.ordered[thread]
    if k <= _FEW:
        for pick in drawn:
            rank = 0
            for i in range(0, k, LANES):
                rank += count_ones(lanes_below(load(drawn, i, pick), pick))
            ordered[rank] = pick
            taken[pick >> 6] = 0
    else:
        size = i = 0
        while size < k:
            word, taken[i] = taken[i], 0
            while word:
                ordered[size] = 64 * i + lowest_one(word)
                word &= word - 1
                size += 1
            i += 1
