"""Counts the walks of two steps to every node at once, for when they reach most of the graph.

Rows that have a bit set are added 512 nodes at a time: 15 rows into counters of four bits, 17 such
sums into bytes, and those into the wide counters. That shuffles the nodes within each 512.
"""

from typing import Any, NamedTuple

import numpy as np

from ..primitives.rows import RowSets
from ..runtime.jit import Array, primitive
from ..runtime.memory import allocate
from ..vector.blocks import LANES, add_fields, load, store
from ..vector.words import between
from .hops import Hops, fetch_ahead, row

_ROWS, _SUMS = 15, 17


class Tally(NamedTuple):
    listed: Array  # int32 by node, from the rows that are lists
    packed: Array  # int32, from the bit sets
    narrow: Array  # bytes, four to an int32
    narrow_bytes: Array  # the same memory
    bits: Array  # the graph's bit sets as int32
    waiting: Array  # where the bit sets start that are yet to be added


def allocate_tallies(count: int, sets: RowSets, needed: bool) -> list[Tally]:
    nodes = -(-sets.words // 8) * 512 * needed
    wide, narrow = allocate((count, 2, nodes), np.int32), np.zeros((count, nodes), np.uint8)
    bits = sets.bits.view(np.int32)
    return [
        Tally(ours[0], ours[1], own.view(np.int32), own, bits, np.empty(32, np.int64))
        for ours, own in zip(wide, narrow, strict=True)
    ]


@primitive
def tally_second_step(hops: Hops, sets: RowSets, u: int, barred: int, tally: Tally) -> None:
    for j in range(len(tally.listed)):
        tally.listed[j] = tally.packed[j] = 0
    middles, rows, sums = row(hops, u), 0, 0
    for i in range(len(middles)):
        cols = row(hops, middles[i])
        if middles[i] != barred and len(cols) >= sets.dense_from:
            tally.waiting[rows], rows = 2 * sets.bits_at[np.uint64(middles[i])], rows + 1
        elif middles[i] != barred:
            fetch_ahead(hops, middles, i)
            for j in range(len(cols)):
                tally.listed[np.uint64(cols[j])] += 1
        is_last = i + 1 == len(middles)
        if rows == _ROWS or (rows > 0 and is_last):
            _add_waiting(tally, rows)
            rows, sums = 0, sums + 1
        if sums == _SUMS or (sums > 0 and is_last):
            _widen(tally)
            sums = 0


@primitive
def tallied(tally: Tally, w: int) -> int:
    at = w & ~511 | (w & 7) << 6 | w >> 3 & 63
    return tally.listed[np.uint64(w)] + tally.packed[np.uint64(at)]


@primitive
def _add_waiting(tally: Tally, rows: int) -> None:
    """A row's last block runs into the next row, which counts for nodes that do not exist."""
    for block in range(len(tally.narrow) // (8 * LANES)):
        a = b = c = d = load(between(tally.bits, 0, 0), 0, 0)
        for i in range(rows):
            bits = load(tally.bits, tally.waiting[i] + block * LANES, 0)
            a, b = add_fields(a, bits, 0, 0x11111111), add_fields(b, bits, 1, 0x11111111)
            c, d = add_fields(c, bits, 2, 0x11111111), add_fields(d, bits, 3, 0x11111111)
        narrow = between(tally.narrow, 8 * LANES * block, 8 * LANES * block + 8 * LANES)
        _add_halves(narrow, 0, a)
        _add_halves(narrow, 1, b)
        _add_halves(narrow, 2, c)
        _add_halves(narrow, 3, d)


@primitive
def _add_halves(narrow: Array, bit: int, sums: Any) -> None:
    for shift in range(0, 8, 4):
        own = between(narrow, (bit + shift) * LANES, (bit + shift) * LANES + LANES)
        store(own, 0, add_fields(load(own, 0, 0), sums, shift, 0x0F0F0F0F))


@primitive
def _widen(tally: Tally) -> None:
    for j in range(len(tally.packed)):
        tally.packed[j] += tally.narrow_bytes[j]
    for j in range(len(tally.narrow)):
        tally.narrow[j] = 0
