"""Walks from many sources at once, one in each vector lane, for when they reach most nodes.

A step then reads each edge once for all lanes. No lane affects another, so a source's result does
not depend on the other sources.
"""

from typing import Any, NamedTuple

import numpy as np

from ...interface.walks import Network
from ..runtime.jit import Array, primitive, slicer
from ..runtime.memory import allocate
from ..vector.blocks import LANES, add_scaled, load, store
from ..vector.words import between, either
from .folds import Folded
from .frontier import Frontier, Terms, scale_at, walk_from
from .hops import Hops, row, row_weights


class Lanes(NamedTuple):
    state: Array  # two tables of LANES numbers for each node, which take turns
    sums: Array  # a table for the parts of a folded matrix
    split: int
    sparse_steps: int


def allocate_lanes(
    net: Network, into: Folded, count: int, dtype: Any, sparse_steps: int
) -> list[Lanes]:
    # The two sides of a bipartite graph take turns within one table.
    states = allocate((count, (1 if net.split else 2) * net.size * LANES), dtype)
    sums = allocate((count, (len(into.parts.bounds) - 1) * LANES), dtype)
    return [Lanes(*tables, net.split, sparse_steps) for tables in zip(states, sums, strict=True)]


@slicer
def table_at(lanes: Lanes, place: int) -> Array:
    size = len(lanes.state) >> (lanes.split == 0)
    start = (lanes.split == 0) * (place & 1) * size
    return between(lanes.state, start, start + size)


@primitive
def nodes_at(lanes: Lanes, source: int, place: int) -> tuple[int, int]:
    """The range of the nodes that can be `place` steps from a source."""
    size = len(table_at(lanes, place)) // LANES
    if lanes.split and (source < lanes.split) != (place & 1):
        return 0, lanes.split
    return lanes.split, size


@primitive
def _block(table: Array, v: int) -> Any:
    return load(between(table, np.int64(v) * LANES, np.int64(v) * LANES + LANES), 0, 0)


@primitive
def pull(into: Hops, table: Array, v: int, factor: float) -> Any:
    """`factor` times the weighted sum of the lanes of the nodes that step to v."""
    cols, one = row(into, v), table.dtype.type(1)
    a = b = nothing = load(between(table, 0, 0), 0, -0.0)
    if len(into.weights):
        weights = row_weights(into, v)
        for j in range(len(cols)):
            a = add_scaled(a, weights[j], _block(table, cols[j]))
    else:
        for quarter in range(len(cols) >> 2):
            four = between(cols, 4 * quarter, 4 * quarter + 4)
            a = add_scaled(a, one, add_scaled(_block(table, four[0]), one, _block(table, four[1])))
            b = add_scaled(b, one, add_scaled(_block(table, four[2]), one, _block(table, four[3])))
        for j in range(len(cols) & ~3, len(cols)):
            a = add_scaled(a, one, _block(table, cols[np.uint64(j)]))
    return add_scaled(nothing, factor, add_scaled(a, one, b))


@slicer
def to_pull(into: Folded, lanes: Lanes, table: Array) -> Array:
    """What the rows of `into` read, for a step from `table`."""
    _sum_parts(into.parts, table, lanes.sums)
    return either(len(lanes.sums) > 0, lanes.sums, table)


@primitive
def _sum_parts(parts: Hops, table: Array, sums: Array) -> None:
    for part in range(len(sums) // LANES):
        store(between(sums, part * LANES, part * LANES + LANES), 0, pull(parts, table, part, 1.0))


@primitive
def walk_in_lanes(
    out: Hops,
    into: Folded,
    front: Frontier,
    lanes: Lanes,
    sources: Array,
    factors: Array,
    terms: Terms,
) -> None:
    """Fills the table of the last place but one, for up to LANES sources of one side."""
    last = len(terms.coefficients) - 1
    seeded = lanes.sparse_steps
    table, (low, high) = table_at(lanes, seeded), nodes_at(lanes, sources[0], seeded)
    used = between(table, low * LANES, high * LANES)
    for i in range(len(used)):
        used[i] = -0.0
    for lane in range(len(sources)):
        size = walk_from(out, front, sources[lane], factors[lane], terms, seeded, np.int64(0))
        for i in range(size):
            table[np.uint64(np.int64(front.ids[i]) * LANES + lane)] += front.values[i]
    for place in range(seeded + 1, last + 1):
        before = to_pull(into, lanes, table_at(lanes, place - 1))
        table, scale = table_at(lanes, place), scale_at(terms, place)
        for v in range(*nodes_at(lanes, sources[0], place)):
            total = pull(into.rows, before, v, scale[v] if len(scale) else 1.0)
            store(between(table, v * LANES, v * LANES + LANES), 0, total)
        for lane in range(len(sources) if terms.coefficients[last - place] else 0):
            table[sources[lane] * LANES + lane] += factors[lane] * terms.coefficients[last - place]
