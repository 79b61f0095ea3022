"""Walks from one node at a time: the nodes reached so far, each with the weight of its walks.

Sums start as -0.0, which no addition of ours gives back. So a node whose terms cancel or underflow
still counts as reached, and is listed once.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ...interface import UNLIMITED
from ...interface.walks import Network, Series
from ..primitives.arrays import lower_bound
from ..primitives.draws import random_word
from ..runtime.jit import Array, primitive, slicer
from ..runtime.memory import allocate, blank
from ..vector.words import between, high_product, is_minus_zero
from .hops import Cut, Hops, cut_from, fetch_ahead, length, row, row_weights

#: Searching a row for each node of a frontier beats reading it once it is this many times as long.
_SKEW = 32
#: A frontier has this many places beyond the nodes, since the shorter terms of a series add some.
_ROOM = 32


class Frontier(NamedTuple):
    ids: Array
    values: Array
    sums: Array  # by node
    reached: Array  # the nodes whose sum is set


class Terms(NamedTuple):
    """A `Series` as arrays."""

    coefficients: Array
    scales: Array  # end to end
    rows: Array
    nodes: int
    cap: int
    seed: int


def terms_of(series: Series) -> Terms:
    scales, rows = series.scales.numpy(), np.array(series.rows, np.int64)
    arrays = np.array(series.coefficients), scales.ravel(), rows
    return Terms(*arrays, scales.shape[1], series.cap or UNLIMITED, series.seed)


@contextmanager
def frontiers(net: Network, count: int, dtype: Any) -> Iterator[list[Frontier]]:
    room, id_type = net.size + _ROOM, net.out.pattern.col.numpy().dtype
    ids, values = allocate((count, 2, room), id_type), allocate((count, room), dtype)
    with blank(count, net.size, dtype) as sums:
        yield [Frontier(ids[i, 0], values[i], sums[i], ids[i, 1]) for i in range(count)]


@slicer
def scale_at(terms: Terms, place: int) -> Array:
    """The scale of the nodes that are `place` steps from the source; empty if there is none."""
    which = terms.rows[place - 1]
    return between(terms.scales, max(which, 0) * terms.nodes, (which + 1) * terms.nodes)


@primitive
def _thinned(size: int, cap: int, stream: int, u: int) -> tuple[int, int]:
    """Every stride-th entry from a random start: each is taken with the chance 1 / stride."""
    if size <= cap:
        return 0, 1
    stride = (size + cap - 1) // cap
    return high_product(random_word(stream, np.int64(u)), stride), stride


@primitive
def spread(hops: Hops, front: Frontier, size: int, cut: Cut, cap: int, stream: int) -> int:
    """Adds the frontier's next step to the sums, and returns how many nodes that reached.

    Where the walks outnumber the nodes, one look at each node costs less than keeping a list.
    """
    ids, sums, reached, count = between(front.ids, 0, size), front.sums, front.reached, 0
    nodes, walks = len(reached) - _ROOM, 0
    for i in range(0, size, 4):
        walks += 4 * min(length(hops, ids[i]), cap)
    is_dense = walks > 2 * nodes
    for i in range(size):
        fetch_ahead(hops, ids, i)
        u, value = ids[i], front.values[i] + sums.dtype.type(0)
        cols, barred, before = row(hops, u), cut_from(cut, u), sums.dtype.type(0)
        if barred >= 0:  # undoing the step costs less than a test of each entry
            before, sums[barred] = sums[barred], 1
        is_whole = len(cols) <= cap and len(hops.weights) == 0
        if is_whole and is_dense:
            for j in range(len(cols)):
                sums[np.uint64(cols[j])] += value
        elif is_whole:
            for j in range(len(cols)):
                v = cols[j]
                old, reached[np.uint64(count)] = sums[np.uint64(v)], v
                count += is_minus_zero(old)
                sums[np.uint64(v)] = old + value
        else:
            weights = row_weights(hops, u)
            first, stride = _thinned(len(cols), cap, stream, u)
            for j in range(first, len(cols), stride):
                v, weight = cols[np.uint64(j)], weights[np.uint64(j)] if len(weights) else 1.0
                old, reached[np.uint64(count)] = sums[np.uint64(v)], v
                count += is_minus_zero(old)
                sums[np.uint64(v)] = old + (value * stride * weight + 0.0)
        if barred >= 0:
            sums[barred] = before
    if is_dense:
        count = 0
        for node in range(nodes):
            reached[np.uint64(count)] = node
            count += not is_minus_zero(sums[node])
    return count


@primitive
def advance(
    hops: Hops, front: Frontier, size: int, scale: Array, cut: Cut, cap: int, stream: int
) -> int:
    """Moves the frontier one step, scales all of it but the ends of the cut, and gives its size."""
    ids, values = front.ids, front.values
    if size == 1 and len(row(hops, ids[0])) <= cap:  # nothing to add up
        cols, weights = row(hops, ids[0]), row_weights(hops, ids[0])
        value, barred, size = values[0], cut_from(cut, ids[0]), 0
        for j in range(len(cols)):
            ids[np.uint64(size)] = cols[j]
            values[np.uint64(size)] = value * weights[j] if len(weights) else value
            size += cols[j] != barred
    else:
        size = spread(hops, front, size, cut, cap, stream)
        for i in range(size):
            ids[i] = v = front.reached[i]
            values[i], front.sums[np.uint64(v)] = front.sums[np.uint64(v)], -0.0
    for i in range(size if len(scale) else 0):
        if (ids[i] != cut.tail) & (ids[i] != cut.head):
            values[i] *= scale[np.uint64(ids[i])]
    return size


@primitive
def rescale_ends(front: Frontier, size: int, cut: Cut, tail: float, head: float) -> None:
    for i in range(size):
        front.values[i] *= tail if front.ids[i] == cut.tail else 1.0
        front.values[i] *= head if front.ids[i] == cut.head else 1.0


@primitive
def include(front: Frontier, size: int, u: int, value: float) -> int:
    """Starts further walks at u, which may then be listed twice.

    This is Horner's rule: the walks that start later are the shorter terms of a series.
    """
    front.ids[size], front.values[size] = u, value
    return size + (value != 0)


@primitive
def walk_from(
    hops: Hops, front: Frontier, u: int, factor: float, terms: Terms, steps: int, stream: int
) -> int:
    """The frontier after the first `steps` steps of a series, with no edge cut."""
    size = include(front, np.int64(0), u, 1.0)
    front.values[0] = factor * terms.coefficients[-1]
    for place in range(1, steps + 1):
        scale, whole = scale_at(terms, place), Cut(-1, -1, False)
        size = advance(hops, front, size, scale, whole, terms.cap, random_word(stream, place))
        size = include(front, size, u, factor * terms.coefficients[-1 - place])
    return size


@primitive
def lay_out(front: Frontier, size: int) -> None:
    """Makes the frontier readable by node, in its sums."""
    for i in range(size):
        front.sums[np.uint64(front.ids[i])] += front.values[i] + 0.0


@primitive
def put_away(front: Frontier, size: int) -> None:
    for i in range(size):
        front.sums[np.uint64(front.ids[i])] = -0.0


@primitive
def gather(hops: Hops, u: int, other: Frontier, size: int, cap: int, stream: int) -> float:
    """The weighted sum over u's row of a frontier that is laid out."""
    cols, sums = row(hops, u), other.sums
    a = b = c = d = 0.0
    if len(cols) > _SKEW * (size + 1):
        weights = row_weights(hops, u)
        for i in range(size):
            j = lower_bound(cols, np.int64(0), len(cols) - 1, other.ids[i])
            if cols[j] == other.ids[i] and sums[cols[j]] != 0:
                a += other.values[i] * (weights[j] if len(weights) else 1.0)
    elif len(cols) > cap or len(hops.weights):
        weights = row_weights(hops, u)
        first, stride = _thinned(len(cols), cap, stream, u)
        for j in range(first, len(cols), stride):
            weight = weights[np.uint64(j)] if len(weights) else 1.0
            a += sums[np.uint64(cols[np.uint64(j)])] * weight * stride
    else:
        for quarter in range(len(cols) >> 2):
            four = between(cols, 4 * quarter, 4 * quarter + 4)
            a, b = a + sums[np.uint64(four[0])], b + sums[np.uint64(four[1])]
            c, d = c + sums[np.uint64(four[2])], d + sums[np.uint64(four[3])]
        for j in range(len(cols) & ~3, len(cols)):
            a += sums[np.uint64(cols[np.uint64(j)])]
    return (a + b) + (c + d)
