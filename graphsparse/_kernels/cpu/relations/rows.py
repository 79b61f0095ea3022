"""`LinkRows` as the kernels read them, and what one pair can see of a row."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...interface import Rows
from ...interface.relations import Batch, LinkRows
from ..primitives.arrays import NO_IDS, accumulate, lower_bound
from ..runtime.chunks import Chunks
from ..runtime.jit import ONE, ZERO, Array, kernel, primitive
from ..runtime.memory import allocate, blank
from ..vector.blocks import LANES, lanes_below, load
from ..vector.words import between, count_ones
from ..walks.groups import Groups, grouped

_NO_WEIGHTS, _NO_CUTS = np.empty(0), np.empty((3, 0), np.int64)
_FOREVER = 2**63 - 1


class LinkArrays(NamedTuple):
    """An array that the graph lacks, or the call has no use for, is empty."""

    rowptr: Array
    col: Array
    groupptr: Array
    group_steps: Array
    num_steps: int
    flip: int
    steps: Array
    hidden: Array  # a byte for each position
    times: Array
    weights: Array  # of the events if there is `eventptr`, else of the positions
    eventptr: Array
    event_times: Array
    before: Array  # for each pair
    cuts: Array


class Sight(NamedTuple):
    """One pair's time, and the link that it does without."""

    before: int
    tail: int
    relation: int
    head: int


@contextmanager
def arrays_of(
    graph: LinkRows, before: Tensor | None = None, cut: Tensor | None = None
) -> Iterator[LinkArrays]:
    steps, gaps = graph.steps.numpy(), graph.hidden.numpy()
    groupptr, group_steps = NO_IDS, steps[:0]
    if graph.groups is not None:
        groupptr, group_steps = graph.groups.rowptr.numpy(), graph.groups.col.numpy()
    weights = _NO_WEIGHTS if graph.weights is None else graph.weights.numpy()
    times = eventptr = event_times = deadlines = NO_IDS
    if before is not None and graph.times is not None:
        times, deadlines = graph.times.numpy(), before.numpy()
        if graph.events is not None:
            eventptr, event_times, weights = (x.numpy() for x in graph.events)
    with blank(1, len(steps), np.uint8) as (hidden,):
        _mark(gaps, hidden, 1)
        rows = graph.pattern.rowptr.numpy(), graph.pattern.col.numpy(), groupptr, group_steps
        links = graph.num_steps, graph.flip, steps, hidden, times, weights, eventptr, event_times
        yield LinkArrays._make([*rows, *links, deadlines, _NO_CUTS if cut is None else cut.numpy()])
        _mark(gaps, hidden, 0)


def groups_of(batch: Batch, anchor: Array, other: Array) -> Groups:
    """Pairs share the work from their anchor, unless each sees a graph of its own."""
    return grouped(anchor, other, apart=batch.before is not None or batch.cut is not None)


def follow(graph: LinkRows, rows: Tensor, before: Tensor | None) -> Rows:
    ids, rowptr = rows.numpy(), allocate(len(rows) + 1, np.int64)
    with arrays_of(graph, before) as arrays:
        chunks = _row_chunks(arrays, ids)
        chunks.run(_count_visible, arrays, ids, rowptr)
        col = allocate(accumulate(rowptr), np.int64)
        weights = allocate(0 if graph.weights is None else len(col), np.float64)
        chunks.run(_copy_visible, arrays, ids, rowptr, col, weights)
    values = None if graph.weights is None else torch.from_numpy(weights)
    return Rows(torch.from_numpy(rowptr), torch.from_numpy(col), values)


def row_sums(graph: LinkRows, rows: Tensor, before: Tensor | None) -> Tensor:
    sums = allocate(len(rows), np.float64)
    with arrays_of(graph, before) as arrays:
        _row_chunks(arrays, rows.numpy()).run(_row_sums, arrays, rows.numpy(), sums)
    return torch.from_numpy(sums)


def _row_chunks(graph: LinkArrays, rows: Array) -> Chunks:
    return Chunks.by_work(20 + graph.rowptr[rows + 1] - graph.rowptr[rows])


@primitive
def sight_of(graph: LinkArrays, pair: int) -> Sight:
    before = graph.before[pair] if len(graph.before) else _FOREVER
    if graph.cuts.shape[1] == 0:
        return Sight(before, -ONE, -ONE, -ONE)
    return Sight(before, graph.cuts[0, pair], graph.cuts[1, pair], graph.cuts[2, pair])


@primitive
def span(graph: LinkArrays, node: int, step: int) -> tuple[int, int]:
    """The positions of a node's links by one step."""
    row = node * graph.num_steps + step
    if len(graph.groupptr):
        first, last = graph.groupptr[np.uint64(node)], graph.groupptr[np.uint64(node + 1)]
        if last - first > LANES:
            row = lower_bound(graph.group_steps, first, last, step)
        else:
            steps = load(between(graph.group_steps, first, last), 0, step)
            row = first + count_ones(lanes_below(steps, step))
        if row == last or graph.group_steps[np.uint64(row)] != step:
            return 0, 0
    return graph.rowptr[np.uint64(row)], graph.rowptr[np.uint64(row + 1)]


@primitive
def whole_span(graph: LinkArrays, node: int) -> tuple[int, int]:
    """The positions of a node's links by all steps."""
    first, last = node * graph.num_steps, (node + 1) * graph.num_steps
    if len(graph.groupptr):
        first, last = graph.groupptr[np.uint64(node)], graph.groupptr[np.uint64(node + 1)]
    return graph.rowptr[np.uint64(first)], graph.rowptr[np.uint64(last)]


@primitive
def is_plain(graph: LinkArrays, sight: Sight, node: int) -> bool:
    """Whether each of the node's links weighs 1 unless it is hidden."""
    is_end = (node == sight.tail) | (node == sight.head)
    return (len(graph.times) == 0) & (len(graph.weights) == 0) & (not is_end)


@primitive
def weight_at(graph: LinkArrays, sight: Sight, node: int, position: int) -> float:
    """The weight of one of the node's links, which is 0 if the pair cannot see it."""
    at = np.uint64(position)
    visible = graph.hidden[at] == 0
    if len(graph.times):
        visible &= graph.times[at] < sight.before
    if (node == sight.tail) | (node == sight.head):
        visible &= not _is_cut(graph, sight, node, graph.steps[at], graph.col[at])
    if len(graph.weights) == 0:
        return np.float64(visible)
    if len(graph.eventptr) == 0:
        return graph.weights[at] * visible
    total = 0.0
    if visible:
        for event in range(graph.eventptr[position], graph.eventptr[position + 1]):
            total += graph.weights[event] * (graph.event_times[event] < sight.before)
    return total


@primitive
def degree(graph: LinkArrays, sight: Sight, node: int, start: int, stop: int) -> float:
    if len(graph.weights) == 0 and node != sight.tail and node != sight.head:
        return np.float64(_num_visible(graph, sight.before, start, stop))
    total = 0.0
    for position in range(start, stop):
        total += weight_at(graph, sight, node, position)
    return total


@primitive
def _is_cut(graph: LinkArrays, sight: Sight, node: int, step: int, other: int) -> bool:
    along = node == sight.tail and other == sight.head
    against = node == sight.head and other == sight.tail
    joins = (against if step & 1 else along) if graph.flip else along or against
    return joins and (sight.relation < 0 or sight.relation == step >> graph.flip)


@primitive
def _num_visible(graph: LinkArrays, before: int, start: int, stop: int) -> int:
    hidden, count = between(graph.hidden, start, stop), 0
    if len(graph.times):
        times = between(graph.times, start, stop)
        for j in range(len(hidden)):
            count += (hidden[j] == 0) & (times[j] < before)
    else:
        for j in range(len(hidden)):
            count += hidden[j] == 0
    return count


@kernel
def _mark(positions: Array, hidden: Array, value: int) -> None:
    for position in positions:
        hidden[np.uint64(position)] = value


@kernel
def _row_sums(
    thread: int, start: int, stop: int, graph: LinkArrays, rows: Array, sums: Array
) -> None:
    for i in range(start, stop):
        first, last = graph.rowptr[rows[i]], graph.rowptr[rows[i] + 1]
        sums[i] = degree(graph, sight_of(graph, i), ZERO, first, last)


@kernel
def _count_visible(
    thread: int, start: int, stop: int, graph: LinkArrays, rows: Array, sizes: Array
) -> None:
    for i in range(start, stop):
        first, last = graph.rowptr[rows[i]], graph.rowptr[rows[i] + 1]
        sizes[i + 1] = _num_visible(graph, sight_of(graph, i).before, first, last)


@kernel
def _copy_visible(
    thread: int,
    start: int,
    stop: int,
    graph: LinkArrays,
    rows: Array,
    rowptr: Array,
    col: Array,
    weights: Array,
) -> None:
    for i in range(start, stop):
        sight, position, at = sight_of(graph, i), graph.rowptr[rows[i]], rowptr[i]
        while at < rowptr[i + 1]:  # an entry that cannot be seen is overwritten by the next
            col[np.uint64(at)] = graph.col[np.uint64(position)]
            if len(weights):
                weights[at] = weight_at(graph, sight, ZERO, position)
            at += _num_visible(graph, sight.before, position, position + 1)
            position += 1
