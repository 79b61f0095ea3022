"""Lays out what lies within two steps of a source in a small table, and reads everything from it.

A node's *slot* is its row of the table. All other nodes have slot 0, whose row stays 0, so that
reading needs no branch.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...interface.surroundings import CLASSES, EDGES_PER_TARGET, WALKS, Around, Nearest, Wanted
from ..primitives.arrays import lower_bound
from ..primitives.heap import offer
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from ..runtime.memory import allocate, blank
from ..vector.blocks import EIGHT, add_scaled, load_eight, store_eight
from ..vector.words import between, choose, float_bits, prefetch, smaller
from .hops import Hops, fetch_ahead, growth, hops_of, length, row, row_weights

#: The table's columns. A target's features are their sums over its neighbours, in WALKS' order.
_OWN, _BY_LOG, _BY_DEGREE, _COUNT, _HALF, _FLOW, _NEAR = range(7)
#: In a search for targets, the sums of the third step take the place of columns it does not need.
_L3, _FLOW3, _BY_NEAREST = _BY_LOG, _BY_DEGREE, _NEAR
#: Searching a row for each node of the table beats reading it once it is this many times as long.
_SKEW = 16
#: The tally ignores this many of a float32's bits.
_DROPPED = 19
_BITS_OF_ONE = int(np.float32(1).view(np.int32))


class _Graph(NamedTuple):
    edges: Hops
    middle: Hops
    degree: Array
    near: Array
    near_weights: Array


class _Table(NamedTuple):
    slots: Array  # by node
    nodes: Array  # by slot
    bits: Array  # by slot, of a float32
    sums: Array  # EIGHT for each slot
    step: Array  # EIGHT: what is being added
    scores: Array  # a heap
    items: Array
    classes: Array
    tally: Array


def short_walks(around: Around, source: Tensor, target: Tensor) -> Tensor:
    u, v, graph = source.numpy(), target.numpy(), _graph_of(around)
    starts = np.flatnonzero(np.r_[True, u[1:] != u[:-1], True][: len(u) + (len(u) > 0)])
    work = _work(around, u[starts[:-1]]) + 300 * np.diff(starts)
    out, chunks = allocate((len(WALKS) + 4, len(u)), np.float64), Chunks.by_work(work)
    with _tables(graph, chunks, 0) as tables:
        chunks.run_in(tables, _short_walks, graph, starts, u, v, out)
    return torch.from_numpy(out)


def near_targets(around: Around, sources: Tensor, wanted: Wanted) -> Tensor:
    u, graph = sources.numpy(), _graph_of(around)
    counts = np.minimum(wanted, len(graph.degree))
    out = np.full((len(u), min(counts.sum(), len(graph.degree))), -1)
    chunks = Chunks.by_work(_work(around, u) + 5 * EDGES_PER_TARGET * max(counts))
    with _tables(graph, chunks, max(counts)) as tables:
        chunks.run_in(tables, _near_targets, graph, u, counts, out)
    return torch.from_numpy(out)


def nearest_nodes(around: Around, sources: Tensor, k: int) -> Nearest:
    u, graph = sources.numpy(), _graph_of(around)
    found = np.zeros((len(u), 2, k), np.int32), np.zeros((len(u), 2, k), np.float32)
    chunks = Chunks.by_work(_work(around, u) + 100 * k)
    with _tables(graph, chunks, k) as tables:
        chunks.run_in(tables, _nearest_nodes, graph, u, *found)
    return Nearest(*map(torch.from_numpy, found))


def _graph_of(around: Around) -> _Graph:
    arrays = (x.numpy() for x in (around.edges.degree, *around.nearest))
    return _Graph(around.edges.cached(hops_of), around.middle.cached(hops_of), *arrays)


def _work(around: Around, sources: Array) -> Array:
    rowptr = around.edges.pattern.rowptr.numpy()
    return (rowptr[sources + 1] - rowptr[sources]) * 8 * around.middle.pattern.cached(growth)


@contextmanager
def _tables(graph: _Graph, chunks: Chunks, k: int) -> Iterator[list[_Table]]:
    """The pages of slots that no source needs are never touched."""
    size, count = len(graph.degree) + 2, chunks.threads
    large = *allocate((2, count, size), np.int32), allocate((count, size * EIGHT), np.float64)
    small = (EIGHT, np.float64), (k, np.float64), (k, np.int64), (CLASSES, np.int64)
    tallies = chunks.scratch(1 << 31 - _DROPPED, np.int32, zeroed=True)
    with blank(count, size, np.int32) as slots:
        arrays = slots, *large, *(chunks.scratch(*own) for own in small), tallies
        yield [_Table(*own) for own in zip(*arrays, strict=True)]


@primitive
def _set_step(table: _Table, at: int, a: float, b: float, c: float) -> None:
    """Three columns from `at` on. What lies past the last column is not read."""
    for i in range(EIGHT):
        table.step[i] = 0
    table.step[at], table.step[at + 1], table.step[at + 2] = a, b, c


@kernel
def _add(table: _Table, size: int, cols: Array, weights: Array) -> int:
    """Adds the step to the rows of some nodes, and returns the last slot that is then taken."""
    step = load_eight(table.step, 0)
    for j in range(len(cols)):
        node = np.uint64(cols[j])
        old = np.int64(table.slots[node])
        size += old == 0
        slot = choose(old == 0, size, old)
        table.slots[node], table.nodes[np.uint64(slot)] = slot, node
        before = load_eight(table.sums, old * EIGHT)
        after = add_scaled(before, weights[j] if len(weights) else 1.0, step)
        store_eight(table.sums, slot * EIGHT, after)
    return size


@kernel
def _lay_out(graph: _Graph, table: _Table, u: int) -> int:
    """Fills the columns up to _FLOW, of which the last two lack the scale of their own node."""
    cols, weights = row(graph.edges, u), row_weights(graph.edges, u)
    for i in range(EIGHT):
        table.sums[i] = 0
    _set_step(table, np.int64(_OWN), 1.0, 0.0, 0.0)
    size = _add(table, np.int64(0), cols, weights)
    for i in range(len(cols)):
        fetch_ahead(graph.middle, cols, i)
        weight, degree = weights[i] if len(weights) else 1.0, graph.degree[cols[i]]
        _set_step(table, np.int64(_COUNT), weight, weight / np.sqrt(degree), weight / degree)
        size = _add(table, size, row(graph.middle, cols[i]), row_weights(graph.middle, cols[i]))
    return size


@primitive
def _clear(table: _Table, size: int) -> None:
    for slot in range(1, size + 1):
        table.slots[np.uint64(table.nodes[slot])] = 0


@kernel
def _short_walks(
    table: _Table,
    start: int,
    stop: int,
    graph: _Graph,
    starts: Array,
    source: Array,
    target: Array,
    out: Array,
) -> None:
    sums, (known, tables, width) = table.sums, graph.near.shape
    for group in range(start, stop):
        u = source[starts[group]]
        size = _lay_out(graph, table, u)
        for slot in range(1, size + 1):
            own = between(sums, slot * EIGHT, slot * EIGHT + EIGHT)
            degree = graph.degree[np.uint64(table.nodes[slot])]
            own[_HALF] /= np.sqrt(degree)
            own[_FLOW] /= degree
            if own[_OWN] != 0:
                own[_BY_LOG] = own[_OWN] / np.log(degree) if degree > 1 else 0.0
                own[_BY_DEGREE] = own[_OWN] / degree
        for t in range(tables if u < known else 0):
            for j in range(width):
                if graph.near_weights[u, t, j] > 0:
                    none = between(sums, 0, 0)
                    _set_step(table, _NEAR + t, np.float64(graph.near_weights[u, t, j]), 0.0, 0.0)
                    size = _add(table, size, between(graph.near[u, t], j, j + 1), none)

        targets = between(target, starts[group], starts[group + 1])
        for i in range(len(targets)):
            fetch_ahead(graph.edges, targets, i)
            ahead = targets[smaller(i + 2, len(targets) - 1)] * tables * width
            for line in range(0, tables * width, 16):
                prefetch(graph.near, ahead + line)
                prefetch(graph.near_weights, ahead + line)
            v, at = targets[i], starts[group] + i
            _sum_over_row(graph.edges, v, table, size)
            for column in range(EIGHT):
                out[column, at] = table.step[column]
            out[EIGHT, at] = out[EIGHT + 1, at] = 0
            for t in range(tables if v < known else 0):
                nodes, weights, total = graph.near[v, t], graph.near_weights[v, t], 0.0
                for j in range(width):
                    place = np.int64(table.slots[np.uint64(nodes[j])]) * EIGHT
                    total += weights[j] * sums[np.uint64(place + _OWN)]
                out[EIGHT + t, at] = total
        _clear(table, size)


@primitive
def _sum_over_row(edges: Hops, v: int, table: _Table, size: int) -> None:
    """Leaves the sums of the table's columns in `table.step`."""
    cols, weights, sums = row(edges, v), row_weights(edges, v), table.sums
    total = other = load_eight(sums, 0)
    if len(cols) > _SKEW * size:
        for slot in range(1, size + 1):
            j = lower_bound(cols, np.int64(0), len(cols) - 1, np.int64(table.nodes[slot]))
            if cols[j] == table.nodes[slot]:
                weight = weights[j] if len(weights) else 1.0
                total = add_scaled(total, weight, load_eight(sums, slot * EIGHT))
    else:
        for j in range(len(cols)):
            own = load_eight(sums, np.int64(table.slots[np.uint64(cols[j])]) * EIGHT)
            total, other = other, add_scaled(total, weights[j] if len(weights) else 1.0, own)
    store_eight(table.step, 0, add_scaled(total, 1.0, other))


@kernel
def _best(table: _Table, size: int, column: int, k: int) -> int:
    """Puts the nodes with the best k positive values into the heap, and returns how many.

    A tally of the values' leading bits finds a floor first, so that few are offered.
    """
    count, tally, top, above = np.int64(0), table.tally, np.int64(0), 0
    for slot in range(1, size + 1 if k else 0):
        bits = np.int64(float_bits(np.float32(table.sums[np.uint64(slot * EIGHT + column)])))
        tally[np.uint64(bits >> _DROPPED)] += 1
        table.bits[slot], top = bits, max(top, bits >> _DROPPED)
    while top > 0 and above + tally[top] < k:
        above, top = above + tally[top], top - 1
    floor = max(top << _DROPPED, 1)
    for slot in range(1, size + 1 if k else 0):
        bits = table.bits[slot]
        tally[np.uint64(bits >> _DROPPED)] = 0
        if bits >= floor:
            score = np.float64(np.float32(table.sums[np.uint64(slot * EIGHT + column)]))
            count = offer(table.scores, table.items, count, k, score, np.int64(table.nodes[slot]))
    return int(count)


@kernel
def _nearest_nodes(
    table: _Table,
    start: int,
    stop: int,
    graph: _Graph,
    sources: Array,
    nodes: Array,
    weights: Array,
) -> None:
    for i in range(start, stop):
        u = sources[i]
        size = _lay_out(graph, table, u)
        for slot in range(1, size + 1):
            node = table.nodes[slot]
            scale = (node != u) / np.sqrt(graph.degree[u] * graph.degree[np.uint64(node)])
            table.sums[slot * EIGHT + _COUNT] *= scale
            table.sums[slot * EIGHT + _FLOW] *= scale
        for t in range(2):
            count = _best(table, size, choose(t == 0, _COUNT, _FLOW), nodes.shape[2])
            for j in range(count):
                nodes[i, t, j], weights[i, t, j] = table.items[j], table.scores[j]
        _clear(table, size)


@kernel
def _near_targets(
    table: _Table, start: int, stop: int, graph: _Graph, sources: Array, wanted: Array, out: Array
) -> None:
    sums = table.sums
    for i in range(start, stop):
        u = sources[i]
        size = _lay_out(graph, table, u)
        size = _third_step(graph, table, size, u, EDGES_PER_TARGET * max(wanted[0], wanted[1]))
        for j in range(graph.near.shape[2] if wanted[3] and u < len(graph.near) else 0):
            if graph.near_weights[u, 0, j] > 0:
                node, weight = graph.near[u, 0, j], np.float64(graph.near_weights[u, 0, j])
                _set_step(table, np.int64(_BY_NEAREST), weight, 0.0, 0.0)
                size = _add(table, size, row(graph.edges, node), row_weights(graph.edges, node))
        for slot in range(1, size + 1):
            own, node = between(sums, slot * EIGHT, slot * EIGHT + EIGHT), table.nodes[slot]
            if own[_FLOW3] != 0:
                own[_FLOW3] /= np.sqrt(np.sqrt(np.float32(length(graph.edges, node))))
            if own[_OWN] != 0 or node == u:
                store_eight(own, 0, load_eight(sums, 0))

        found = 0
        for measure, column in enumerate((_L3, _FLOW3, _FLOW, _BY_NEAREST)):
            for j in range(_best(table, size, np.int64(column), wanted[measure])):
                mark = np.int64(table.slots[table.items[j]]) * EIGHT + _OWN
                if sums[mark] == 0:
                    out[i, found], sums[mark], found = table.items[j], 1, found + 1
        _clear(table, size)


@primitive
def _third_step(graph: _Graph, table: _Table, size: int, u: int, budget: int) -> int:
    """The column _COUNT takes each node's class."""
    sums, classes, reached, last = table.sums, table.classes, size, 0
    for c in range(CLASSES):
        classes[c] = 0
    for slot in range(1, reached + 1):
        node, own = table.nodes[slot], between(sums, slot * EIGHT, slot * EIGHT + EIGHT)
        flow = np.float32(own[_FLOW] / (graph.degree[u] * graph.degree[np.uint64(node)]))
        c = smaller(_BITS_OF_ONE - smaller(float_bits(flow), _BITS_OF_ONE) >> 21, CLASSES - 1)
        own[_COUNT] = c if flow > 0 and node != u else CLASSES
        classes[c] += length(graph.middle, node) * (own[_COUNT] < CLASSES)
    while last < CLASSES and budget > 0:
        budget, last = budget - classes[last], last + 1
    for slot in range(1, reached + 1):
        node, own = table.nodes[slot], between(sums, slot * EIGHT, slot * EIGHT + EIGHT)
        if own[_COUNT] < last:
            degree = graph.degree[node]
            _set_step(table, np.int64(_L3), own[_HALF] / np.sqrt(degree), own[_FLOW] / degree, 0.0)
            size = _add(table, size, row(graph.middle, node), row_weights(graph.middle, node))
    return size
