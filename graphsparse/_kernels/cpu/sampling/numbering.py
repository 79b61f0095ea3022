"""Numbers the nodes that a sample meets, and sorts by such numbers.

A node's *key* is its id, plus its tree times 2**32 where trees are kept apart. A table holds
numbers plus one: at the key itself or, for trees, at the first free slot from its hash.
"""

import numpy as np

from ..runtime.jit import Array, primitive
from ..vector.blocks import LANES, lanes_below, load
from ..vector.words import choose, count_ones, high_product, prefetch

TREE, NODE = 32, 2**32 - 1
_AHEAD = 16
#: 2**64 over the golden ratio, for Fibonacci hashing.
_GOLDEN = -0x61C8864680B583EB
#: Counting each entry's smaller ones is quadratic, yet up to here quicker than a radix sort.
_SHORT = 96


@primitive
def number_directly(keys: Array, table: Array, nodes: Array, count: int, numbers: Array) -> int:
    """Appends the new keys to `nodes[:count]`, and returns the new count."""
    for j in range(len(keys)):
        prefetch(table, keys[np.uint64(min(j + _AHEAD, len(keys) - 1))])
        count = _enter(keys[j], keys[j], table, nodes, count)
        numbers[j] = table[np.uint64(keys[j])] - 1
    return count


@primitive
def _enter(key: int, slot: int, table: Array, nodes: Array, count: int) -> int:
    held = np.int64(table[np.uint64(slot)])
    nodes[np.uint64(count)] = key
    count += held == 0
    table[np.uint64(slot)] = choose(held == 0, count, held)
    return count


@primitive
def _home(key: int, table: Array) -> int:
    return high_product(key * _GOLDEN, len(table))


@primitive
def slot_of(key: int, table: Array, nodes: Array) -> int:
    slot = _home(key, table)
    while True:
        held = int(table[np.uint64(slot)])
        # One test for a free slot and for the key's own, since which it is cannot be predicted.
        if choose(held == 0, key, nodes[np.uint64(max(held - 1, 0))]) == key:
            return slot
        slot = slot + 1 if slot + 1 < len(table) else 0


@primitive
def number_by_hash(keys: Array, table: Array, nodes: Array, count: int, numbers: Array) -> int:
    for j in range(len(keys)):
        prefetch(table, _home(keys[np.uint64(min(j + _AHEAD, len(keys) - 1))], table))
        slot = slot_of(keys[j], table, nodes)
        count = _enter(keys[j], slot, table, nodes, count)
        numbers[j] = table[np.uint64(slot)] - 1
    return count


@primitive
def rehash(space: Array, size: int, nodes: Array, more: int) -> int:
    """The size of a table in `space` that holds `nodes`, and has room for `more`."""
    if size > 3 * (len(nodes) + more):
        return size
    table = space[: 6 * (len(nodes) + more) + 1]
    for slot in range(len(table)):
        table[slot] = 0
    for i in range(len(nodes)):
        table[slot_of(nodes[i], table, nodes)] = i + 1
    return len(table)


@primitive
def rank(values: Array, bound: int, ranks: Array, spare: Array) -> None:
    """Each value's place among distinct int32 `values` that are under `bound`.

    `spare` is int64 `[3, max(len(values), 257)]`.
    """
    if len(values) <= _SHORT:
        for j in range(len(values)):
            value, smaller = values[j], 0
            for i in range(0, len(values), LANES):
                smaller += count_ones(lanes_below(load(values, i, value), value))
            ranks[j] = smaller
        return
    packed, moved, bins, shift = spare[0], spare[1], spare[2], 32
    for j in range(len(values)):
        packed[j] = np.int64(values[j]) << 32 | j
    while (bound - 1) >> (shift - 32):
        for digit in range(257):
            bins[digit] = 0
        for j in range(len(values)):
            bins[(packed[j] >> shift & 255) + 1] += 1
        for digit in range(256):
            bins[digit + 1] += bins[digit]
        for j in range(len(values)):
            digit = packed[j] >> shift & 255
            moved[np.uint64(bins[digit])] = packed[j]
            bins[digit] += 1
        packed, moved, shift = moved, packed, shift + 8
    for j in range(len(values)):
        ranks[packed[j] & NODE] = j
