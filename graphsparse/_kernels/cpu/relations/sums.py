"""Sums over the walks along one metapath.

A pair's two ends walk towards each other, and the end whose next step is cheaper takes it. Pairs
with a common end, their *anchor*, share its steps.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...interface.relations import Batch, LinkRows, Metapath
from ...interface.walks import Ranked, Ranking
from ..runtime.chunks import Chunks
from ..runtime.jit import ONE, ZERO, Array, kernel, primitive
from ..runtime.memory import allocate, blank
from ..vector.words import between, do_not_unroll
from ..walks.groups import Groups
from ..walks.lists import Blocked, Lists, Pad, blocked_of, consider, finish, mark_blocked
from .rows import (
    LinkArrays,
    Sight,
    arrays_of,
    degree,
    groups_of,
    is_plain,
    sight_of,
    span,
    weight_at,
)

#: Finding a node's row costs about as much as reading this many entries.
_LOOKUP = 4
#: The cost of walking from either side is estimated on this many pairs, and links of each.
_SAMPLE, _LINKS = 48, 4


class _Route(NamedTuple):
    """For each of the k + 1 places on a walk, counted from the anchor."""

    ahead: Array  # the step to the next place
    behind: Array  # the step to the place before
    degree_steps: Array
    exponents: Array
    growth: Array  # the entries that the other end reads on its way here, for each in its own row
    scales: Array  # [k + 1, nodes]: the powers of degrees found so far, or 0


class _End(NamedTuple):
    """The nodes that one end has reached, and the rows that its next step would read."""

    sums: Array  # for each node of the graph
    reached: Array
    nodes: Array  # those with a row, whose arrays follow
    values: Array
    starts: Array
    stops: Array


def path_sums(graph: LinkRows, path: Metapath, batch: Batch) -> Tensor:
    ends, sums = (batch.source.numpy(), batch.target.numpy()), np.empty(len(batch.source))
    if len(sums) == 0:
        return torch.from_numpy(sums)
    with arrays_of(graph, batch.before, batch.cut) as arrays:
        shared = batch.before is None and batch.cut is None
        routes = _routes(graph, path, remember=batch.before is None)
        with blank(1, graph.size, np.int32) as (zeros,):
            costs = [_cost(arrays, routes[i], ends[i], ends[1 - i], shared, zeros) for i in (0, 1)]
        side = int(costs[1] < costs[0])
        _find_growth(arrays, routes[side], ends[1 - side])
        groups = groups_of(batch, ends[side], ends[1 - side])
        chunks = Chunks(len(groups.starts) - 1, costs[side])
        with _ends(graph, 2 * chunks.threads) as space:
            spaces = list(zip(space[::2], space[1::2], strict=True))
            chunks.run_in(spaces, _sum, arrays, routes[side], groups, sums)
    return torch.from_numpy(sums)


def path_ranks(graph: LinkRows, path: Metapath, sources: Tensor, ranking: Ranking) -> Ranked:
    k, lists = max(1, min(graph.size, ranking.k or graph.size)), Lists(len(sources))
    chunks = Chunks(len(sources), len(sources) * (100 + len(graph.steps) / 10))
    job = _routes(graph, path, remember=True)[0], blocked_of(graph.pattern, ranking)
    with arrays_of(graph) as arrays, _ends(graph, chunks.threads) as spaces:
        owners = np.arange(len(sources))
        lists.write(chunks, spaces, k, owners, _rank, arrays, sources.numpy(), *job)
    return lists.joined()


def _routes(graph: LinkRows, path: Metapath, remember: bool) -> tuple[_Route, _Route]:
    """From the source, and from the target."""
    back = [step ^ graph.flip for step in path.steps]
    steps = np.array([[*path.steps, 0], [0, *back], path.degree_steps(graph.flip)], np.int64)
    exponents, turned = np.array(path.exponents, np.float64), steps[:, ::-1].copy()
    scales = np.zeros((len(exponents), graph.size if remember and any(path.exponents) else 0))
    growth = np.ones((2, len(exponents)))
    return (
        _Route(steps[0], steps[1], steps[2], exponents, growth[0], scales),
        _Route(turned[1], turned[0], turned[2], exponents[::-1].copy(), growth[1], scales),
    )


@contextmanager
def _ends(graph: LinkRows, count: int) -> Iterator[list[_End]]:
    lists = allocate((count, 5, graph.size + 1), np.int64)
    with blank(count, graph.size, np.int64) as zeros:
        yield [
            _End(sums.view(np.float64), reached, nodes, values.view(np.float64), starts, stops)
            for sums, (reached, nodes, values, starts, stops) in zip(zeros, lists, strict=True)
        ]


@kernel
def _cost(
    graph: LinkArrays, route: _Route, anchors: Array, others: Array, shared: bool, mentions: Array
) -> float:
    """Roughly how many entries the batch reads if all steps but the last start at `anchors`."""
    total, stride, last = 0.0, 1 + len(anchors) // _SAMPLE, len(route.ahead) - 1
    for i in range(len(anchors) if shared else 0):
        mentions[np.uint64(anchors[i])] += 1
    for i in range(0, len(anchors), stride):
        anchor, work = anchors[i], 0.0
        for link in range(_LINKS):  # the product of the degrees on a walk estimates their number
            node, walks = anchor, 1.0
            for place in range(last - 1):
                start, stop = span(graph, node, route.ahead[place])
                if start == stop:
                    break
                walks = min(walks * (stop - start), len(graph.col))
                work += walks / _LINKS
                node = graph.col[start + (stop - start) * (2 * link + 1) // (2 * _LINKS)]
        start, stop = span(graph, others[i], route.behind[last])
        total += 100 + 2 * work / max(mentions[anchor], 1) + stop - start
    for anchor in anchors:
        mentions[np.uint64(anchor)] = 0
    return total * stride


@kernel
def _find_growth(graph: LinkArrays, route: _Route, others: Array) -> None:
    last, stride = len(route.ahead) - 1, 1 + len(others) // _SAMPLE
    route.growth[:] = 0
    for i in range(0, len(others), stride):
        node, walks = others[i], 1.0
        for place in range(last, 0, -1):
            start, stop = span(graph, node, route.behind[place])
            if start == stop:
                break
            walks = min(walks * (stop - start + _LOOKUP), len(graph.col))
            route.growth[place - 1] += walks
            node = graph.col[start + i % (stop - start)]
    first = max(route.growth[last - 1], 1.0)
    for place in range(last):
        route.growth[place] = max(route.growth[place] / first, 1.0)


@primitive
def _scale(graph: LinkArrays, sight: Sight, route: _Route, place: int, node: int) -> float:
    if route.exponents[place] == 0:
        return 1.0
    # Threads share the table, but would write the same number.
    remember = route.scales.shape[1] > 0 and node != sight.tail and node != sight.head
    if remember and route.scales[place, node]:
        return route.scales[place, node]
    start, stop = span(graph, node, route.degree_steps[place])
    total = degree(graph, sight, node, start, stop)
    scale = total ** -route.exponents[place] if total else 0.0
    if remember:
        route.scales[place, node] = scale
    return scale


@primitive
def _start(end: _End, node: int) -> int:
    end.sums[node], end.reached[0] = 1.0, node
    return ONE


@primitive
def _clear(end: _End, reached: int) -> None:
    for j in range(reached):
        do_not_unroll()
        end.sums[np.uint64(end.reached[j])] = 0.0


@primitive
def _look_ahead(
    graph: LinkArrays, sight: Sight, route: _Route, place: int, step: int, end: _End, reached: int
) -> tuple[int, int]:
    """Lists the rows of the next step. Returns their number, and that of their entries."""
    count = work = ZERO
    for j in range(reached):
        node = end.reached[j]
        start, stop = span(graph, node, step)
        if start < stop:
            value = end.sums[np.uint64(node)] * _scale(graph, sight, route, place, node)
            at = np.uint64(count)
            end.nodes[at], end.values[at], end.starts[at], end.stops[at] = node, value, start, stop
            count, work = count + 1, work + stop - start
    return count, work


@primitive
def _spread(graph: LinkArrays, sight: Sight, end: _End, count: int) -> None:
    """Takes the step that `_look_ahead` listed, into cleared sums."""
    for j in range(count):
        node, value, start, stop = end.nodes[j], end.values[j], end.starts[j], end.stops[j]
        cols, hidden = between(graph.col, start, stop), between(graph.hidden, start, stop)
        if is_plain(graph, sight, node):
            for i in range(len(cols)):
                do_not_unroll()
                end.sums[np.uint64(cols[i])] += value * np.float64(hidden[i] ^ 1)
        else:
            for i in range(len(cols)):
                end.sums[np.uint64(cols[i])] += value * weight_at(graph, sight, node, start + i)


@primitive
def _list_reached(graph: LinkArrays, end: _End, count: int) -> int:
    """Lists the nodes that `_spread` reached, which takes longer than it did.

    A negative sum marks a listed node. One behind hidden links alone is neither listed nor
    cleared later, so its sum must stay 0.0: -0.0 is no blank to those who read it as an integer.
    """
    reached = ZERO
    for j in range(count):
        for node in between(graph.col, end.starts[j], end.stops[j]):
            do_not_unroll()
            value = end.sums[np.uint64(node)]
            marked = -abs(value) if abs(value) > 0 else 0.0
            end.sums[np.uint64(node)], end.reached[np.uint64(reached)] = marked, node
            reached += value > 0
    for j in range(reached):
        do_not_unroll()
        end.sums[np.uint64(end.reached[j])] *= -1
    return reached


@primitive
def _unspread(graph: LinkArrays, end: _End, count: int) -> None:
    for j in range(count):
        for node in between(graph.col, end.starts[j], end.stops[j]):
            do_not_unroll()
            end.sums[np.uint64(node)] = 0.0


@primitive
def _gather(
    graph: LinkArrays,
    sight: Sight,
    route: _Route,
    place: int,
    node: int,
    start: int,
    stop: int,
    sums: Array,
) -> float:
    """Follows one row to the place where the other end has its sums."""
    cols, hidden, total = between(graph.col, start, stop), between(graph.hidden, start, stop), 0.0
    if is_plain(graph, sight, node) and route.exponents[place] == 0:
        for i in range(len(cols)):
            do_not_unroll()
            total += sums[np.uint64(cols[i])] * np.float64(hidden[i] ^ 1)
        return total
    for i in range(len(cols)):
        there = sums[np.uint64(cols[i])]
        if there:
            scale = _scale(graph, sight, route, place, np.int64(cols[i]))
            total += there * scale * weight_at(graph, sight, node, start + i)
    return total


@primitive
def _from_far(
    graph: LinkArrays,
    sight: Sight,
    route: _Route,
    near_place: int,
    sums: Array,
    far: _End,
    node: int,
) -> float:
    """The walks from a pair's other end to the place where the anchor has its sums."""
    last = len(route.ahead) - 1
    if near_place == last:
        return sums[node] * _scale(graph, sight, route, last, node)
    if near_place == last - 1:
        start, stop = span(graph, node, route.behind[last])
        total = _gather(graph, sight, route, near_place, node, start, stop, sums)
        return total * _scale(graph, sight, route, last, node)
    reached, count, total = _start(far, node), ZERO, 0.0
    for place in range(last, near_place, -1):
        count, _ = _look_ahead(graph, sight, route, place, route.behind[place], far, reached)
        _clear(far, reached)
        if place > near_place + 1:
            _spread(graph, sight, far, count)
            reached = _list_reached(graph, far, count)
    for j in range(count):
        row = far.nodes[j], far.starts[j], far.stops[j]
        total += far.values[j] * _gather(graph, sight, route, near_place, *row, sums)
    return total


@kernel
def _sum(
    space: tuple[_End, _End],
    start: int,
    stop: int,
    graph: LinkArrays,
    route: _Route,
    groups: Groups,
    sums: Array,
) -> None:
    near, far = space
    for group in range(start, stop):
        first, after = groups.starts[group], groups.starts[group + 1]
        sight, last = sight_of(graph, groups.pair[first]), len(route.ahead) - 1
        # What the other ends' first step reads, going by the first of them.
        begin, end = span(graph, groups.other[first], route.behind[last])
        theirs = (after - first) * (end - begin + _LOOKUP)
        place, reached, count = ZERO, _start(near, groups.anchor[first]), ZERO
        while reached and place < last:
            count, work = _look_ahead(graph, sight, route, place, route.ahead[place], near, reached)
            if work > theirs * route.growth[place]:
                count = ZERO
                break
            _clear(near, reached)
            _spread(graph, sight, near, count)
            place, reached = place + 1, ZERO
            if place < last and _LOOKUP * work <= theirs * route.growth[place]:
                reached, count = _list_reached(graph, near, count), ZERO
        for i in range(first, after):
            total = 0.0
            if reached or count:
                total = _from_far(graph, sight, route, place, near.sums, far, groups.other[i])
            sums[groups.pair[i]] = total
        _clear(near, reached)
        _unspread(graph, near, count)


@kernel
def _rank(
    end: _End,
    start: int,
    stop: int,
    pad: Pad,
    owners: Array,
    graph: LinkArrays,
    sources: Array,
    route: _Route,
    blocked: Blocked,
) -> tuple[int, int]:
    at, last = 0, len(route.ahead) - 1
    for i in range(start, stop):
        if at + pad.most > len(pad.targets):
            return i, at
        sight, reached, size = sight_of(graph, i), _start(end, sources[i]), 0
        for place in range(last):
            count, _ = _look_ahead(graph, sight, route, place, route.ahead[place], end, reached)
            _clear(end, reached)
            _spread(graph, sight, end, count)
            reached = _list_reached(graph, end, count)
        mark_blocked(blocked, sources[i], end.sums, 1, 0.0)
        for node in end.reached[:reached]:
            if end.sums[node]:
                score = end.sums[node] * _scale(graph, sight, route, last, node)
                size = consider(pad, at, size, pad.most, score, node - blocked.offset)
        _clear(end, reached)
        at = finish(pad, at, size, i)
    return stop, at
