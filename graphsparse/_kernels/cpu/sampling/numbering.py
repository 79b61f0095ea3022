"""Numbers the nodes that a sample meets, and sorts by such numbers.

A node's *key* is its id, plus its tree times 2**32 where trees are kept apart. A table holds
numbers plus one: at the key itself or, for trees, at the first free slot from its hash.
"""

import numpy as np

from ..primitives.draws import random_word
from ..runtime.jit import Array, primitive
from ..vector.blocks import LANES, lanes_below, load
from ..vector.words import choose, count_ones, prefetch

TREE, NODE = 32, 2**32 - 1
_AHEAD = 16
#: Counting each entry's smaller ones is quadratic, yet up to here quicker than a radix sort.
_SHORT = 96


@primitive
def number_directly(keys: Array, table: Array, nodes: Array, count: int, numbers: Array) -> int:
    """Appends the new keys to `nodes[:count]`, and returns the new count."""
    for j in range(len(keys)):
        prefetch(table, keys[np.uint64(min(j + _AHEAD, len(keys) - 1))])
        key = keys[j]
        held = np.int64(table[np.uint64(key)])
        nodes[np.uint64(count)] = key
        count += held == 0
        held = choose(held == 0, count, held)
        table[np.uint64(key)], numbers[j] = held, held - 1
    return count


@primitive
def _home(key: int, table: Array) -> int:
    return random_word(key, np.int64(1)) & (len(table) - 1)


@primitive
def slot_of(key: int, table: Array, nodes: Array) -> int:
    slot = _home(key, table)
    while table[slot] and nodes[table[slot] - 1] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@primitive
def number_by_hash(keys: Array, table: Array, nodes: Array, count: int, numbers: Array) -> int:
    for j in range(len(keys)):
        prefetch(table, _home(keys[min(j + _AHEAD, len(keys) - 1)], table))
        slot = slot_of(keys[j], table, nodes)
        if table[slot] == 0:
            nodes[count] = keys[j]
            count += 1
            table[slot] = count
        numbers[j] = table[slot] - 1
    return count


@primitive
def rehash(space: Array, size: int, nodes: Array, more: int) -> int:
    """The size of a table in `space` that holds `nodes`, and has room for `more`."""
    if size > 2 * (len(nodes) + more):
        return size
    size = 1
    while size <= 2 * (len(nodes) + more):
        size *= 2
    table = space[:size]
    for slot in range(size):
        table[slot] = 0
    for i in range(len(nodes)):
        table[slot_of(nodes[i], table, nodes)] = i + 1
    return size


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
