"""Gives the kernel of a multi-hop sample its memory, and copies the result out of it."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from ...interface import Pattern
from ...interface.sampling import (
    MAX_EDGES,
    AroundPairs,
    BadWeight,
    Edges,
    Plan,
    Reached,
    Relations,
    Seeds,
    check_sample_size,
)
from ..primitives.arrays import NO_IDS
from ..primitives.draws import allocate_picks
from ..primitives.rows import longest_row
from ..runtime.chunks import Chunks
from ..runtime.jit import Array
from ..runtime.memory import allocate
from ..vector.blocks import LANES
from .batches import located, numbered
from .frontier import BAD_WEIGHT, Drawn, Extras
from .hops import Sample, Space, Task, copy_edges, run_hops
from .numbering import NODE, TREE

#: A space for more edges than this is not kept for later calls.
_KEPT = 2**23
_NARROW, _NO_LIMITS = np.empty(0, np.int32), np.empty((0, 3), np.int64)
_NO_WEIGHTS: tuple[Array, Array] = np.empty(0, np.float32), np.empty(0, np.float64)


def expand(graph: Relations, plan: Plan, seeds: Seeds) -> Reached:
    task = _task(graph, plan, seeds.streams, seeds.hidden.numpy(), seeds.hidden_early)
    starts = [nodes.numpy() for nodes in seeds.nodes]
    space, reached, spans = _run(graph, task, starts, _extras(graph, plan, seeds))
    result = _copy_out(space.sample, graph, plan, reached[:-1].T.tolist(), spans)
    _give_back(graph, space)
    return result


def expand_pairs(
    graph: Relations, plan: Plan, pairs: Tensor, hide: tuple[int, bool], streams: Tensor
) -> AroundPairs:
    rowptr, col, given = graph.pattern.rowptr.numpy(), graph.pattern.col.numpy(), pairs.numpy()
    seeds, numbers = numbered(given)
    task = _task(
        graph, plan, streams, located(rowptr, col, given[:, : hide[0]], True, hide[1]), True
    )
    space, reached, spans = _run(graph, task, [seeds], None)

    totals, steps = reached[:-1, 0].tolist(), spans[:-1]
    counts = [stop - start for start, stop in steps[:, 0].tolist()]
    nodes = space.sample.nodes[0, : totals[-1]].copy()
    ends, positions = allocate((2, sum(counts)), np.int64), allocate(sum(counts), np.int64)
    copy_edges(space.sample, steps, 2, _names(graph), ends.reshape(-1), positions, _NO_WEIGHTS[1])
    _give_back(graph, space)
    return AroundPairs(
        torch.from_numpy(nodes),
        [b - a for a, b in pairwise(totals)],
        torch.from_numpy(ends),
        torch.from_numpy(positions),
        counts,
        torch.from_numpy(numbers),
    )


def _task(graph: Relations, plan: Plan, streams: Tensor, gaps: Array, gaps_early: bool) -> Task:
    pattern, incident = graph.pattern, graph.incident
    return Task(
        pattern.rowptr.numpy(),
        pattern.col.numpy(),
        graph.table,
        graph.node_ptr,
        plan.counts,
        plan.shares,
        streams.numpy(),
        gaps,
        gaps_early,
        plan.induced,
        NO_IDS if incident is None else incident.rowptr.numpy(),
        _NARROW if incident is None else incident.col.numpy(),
    )


def _run(
    graph: Relations, task: Task, starts: list[Array], extras: Extras | None
) -> tuple[Space, Array, Array]:
    """The space that holds the sample, with `reached` and `spans` as `run_hops` fills them."""
    reached = np.zeros((len(task.counts) + 3, len(starts)), np.int64)
    spans = np.zeros((len(task.counts) + 1, len(graph.table), 2), np.int64)
    num_seeds = sum(map(len, starts))
    check_sample_size(num_seeds)
    try:
        space = _idle(graph).pop()  # whoever pops a space owns it, so threads need no lock
    except IndexError:
        space = _new_space(graph, 32 * num_seeds)
    if len(space.sample.positions) < num_seeds:
        space = _new_space(graph, 4 * num_seeds)

    while True:
        tree = 0
        for t, nodes in enumerate(starts):
            reached[1, t] = len(nodes)
            if extras is not None and extras.disjoint:
                nodes = nodes + (np.arange(tree, tree := tree + len(nodes)) << TREE)
            space.sample.nodes[t, : len(nodes)] = nodes
        size, capacity = run_hops(task, space, reached, spans, extras), len(space.sample.positions)
        if size < 0:
            raise BadWeight(BAD_WEIGHT - size)
        if size <= capacity:
            return space, reached, spans
        check_sample_size(size)
        # The streams are the same, so the next try draws what this one would have drawn.
        space = _new_space(graph, max(4 * capacity, size))


def _names(graph: Relations) -> Array:
    return NO_IDS if graph.names is None else graph.names.numpy()


def _give_back(graph: Relations, space: Space) -> None:
    if len(space.sample.positions) <= _KEPT:
        _idle(graph).append(space)


def _idle(graph: Relations) -> list[Space]:
    layout = graph.node_ptr.tobytes(), len(graph.table)
    return graph.pattern.cached(_idle_spaces).setdefault(layout, [])


def _idle_spaces(_: Pattern) -> dict[tuple[bytes, int], list[Space]]:
    """By the types that the pattern is read as."""
    return {}


def _new_space(graph: Relations, wanted: int) -> Space:
    """Pages that are never written cost nothing, so every array is as long as it could need."""
    capacity = min(1 << max(wanted - 1, 1023).bit_length(), MAX_EDGES)
    longest = graph.pattern.cached(longest_row)
    num_types, room = len(graph.node_ptr) - 1, capacity + longest + LANES
    sample = Sample(
        np.empty((num_types, capacity + 1), np.int64),
        np.empty(capacity + 1, np.int64),
        np.empty((2, capacity), np.int32),
        np.empty(capacity, np.int64),
        np.empty(capacity),
    )
    kinds = np.int32, *[np.int64] * 4, np.float64, np.int64, np.int32
    return Space(
        sample,
        Drawn(*(np.empty(room, kind) for kind in kinds)),
        allocate_picks(Chunks(1, 0), longest, longest, np.int32),
        np.zeros(graph.node_ptr[-1], np.int32),
        np.empty((num_types, 6 * capacity + 1), np.int32),
        np.empty(num_types, np.int64),
        np.zeros((len(graph.table), capacity // 64), np.int64),
        np.empty(longest, np.int64),
        np.empty((3, max(longest, 257)), np.int64),
    )


def _extras(graph: Relations, plan: Plan, seeds: Seeds) -> Extras | None:
    if not (plan.replace or plan.labor or plan.disjoint or plan.induced) and graph.weights is None:
        return None
    weights, longest = list(_NO_WEIGHTS), graph.pattern.cached(longest_row)
    if graph.weights is not None:
        weights[graph.weights.dtype == torch.float64] = graph.weights.numpy()
    return Extras(
        plan.replace,
        plan.labor,
        plan.latest,
        plan.disjoint,
        _NARROW if graph.times is None else graph.times.numpy(),
        _NO_LIMITS if seeds.limits is None else seeds.limits.numpy(),
        weights[0],
        weights[1],
        np.empty(longest),
        np.empty(longest),
        np.zeros(longest, np.int64),
    )


def _copy_out(
    sample: Sample, graph: Relations, plan: Plan, reached: list[list[int]], spans: Array
) -> Reached:
    nodes, trees = [], []
    for t, totals in enumerate(reached):
        keys = sample.nodes[t, : totals[-1]]
        nodes.append(torch.from_numpy(np.bitwise_and(keys, NODE, allocate(len(keys), np.int64))))
        if plan.disjoint:
            trees.append(
                torch.from_numpy(np.right_shift(keys, TREE, allocate(len(keys), np.int64)))
            )
    steps = spans[-1:] if plan.induced else spans[:-1]
    has_factors = (plan.replace or plan.labor) and not plan.induced
    counts = (steps[:, :, 1] - steps[:, :, 0]).T
    bounds, sides = [0, *counts.sum(1).cumsum().tolist()], 2 - plan.compressed
    ends, positions = allocate(sides * bounds[-1], np.int64), allocate(bounds[-1], np.int64)
    factors = allocate(bounds[-1], np.float64) if has_factors else _NO_WEIGHTS[1]
    copy_edges(sample, steps, sides, _names(graph), ends, positions, factors)
    rowptr, tensor = None, torch.from_numpy
    if plan.compressed:
        drew, pointers = totals[-1 if plan.induced else -2], allocate(totals[-1] + 1, np.int64)
        pointers[:drew], pointers[drew:] = sample.rowptr[:drew], bounds[-1]
        rowptr = tensor(pointers)
    edges = [
        Edges(
            tensor(ends if plan.compressed else ends[2 * a : 2 * b].reshape(2, b - a)),
            rowptr,
            tensor(positions[a:b]),
            tensor(factors[a:b]) if has_factors else None,
            hops,
        )
        for (a, b), hops in zip(pairwise(bounds), counts.tolist(), strict=True)
    ]
    new = [[b - a for a, b in pairwise(totals)] for totals in reached]
    return Reached(nodes, trees if plan.disjoint else None, new, edges)
