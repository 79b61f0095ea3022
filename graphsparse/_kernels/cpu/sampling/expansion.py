"""Gives the kernel of a multi-hop sample its memory, and copies the result out of it."""

from itertools import pairwise

import numpy as np
import torch

from ...interface import Pattern
from ...interface.sampling import BadWeight, Edges, Plan, Reached, Relations, Seeds
from ..primitives.arrays import NO_IDS
from ..primitives.draws import allocate_picks
from ..primitives.rows import longest_row
from ..runtime.chunks import Chunks
from ..runtime.jit import Array
from ..runtime.memory import allocate
from ..vector.blocks import LANES
from .frontier import BAD_WEIGHT, FULL, Drawn, Extras
from .hops import Sample, Space, Task, copy_edges, run_hops
from .numbering import NODE, TREE

#: Nodes are numbered in 32 bits. A space for more edges than `_KEPT` is not kept for later calls.
_LARGEST, _KEPT = 2**30, 2**23
_NO_WEIGHTS: tuple[Array, Array] = np.empty(0, np.float32), np.empty(0, np.float64)


def expand(graph: Relations, plan: Plan, seeds: Seeds) -> Reached:
    pattern, num_hops = graph.pattern, len(plan.counts)
    task = Task(
        pattern.rowptr.numpy(),
        pattern.col.numpy(),
        graph.table,
        graph.node_ptr,
        plan.counts,
        plan.shares,
        seeds.streams.numpy(),
        seeds.hidden.numpy(),
        seeds.hidden_early,
        plan.induced,
    )
    starts = [nodes.numpy() for nodes in seeds.nodes]
    reached = np.zeros((num_hops + 3, len(starts)), np.int64)
    reached[1] = sizes = [len(nodes) for nodes in starts]
    spans = np.zeros((num_hops + 1, len(graph.table), 2), np.int64)
    extras, layout = _extras(graph, plan, seeds), (graph.node_ptr.tobytes(), len(graph.table))
    idle = pattern.cached(_idle_spaces).setdefault(layout, [])
    try:
        space = idle.pop()  # whoever pops a space owns it, so threads need no lock
    except IndexError:
        space = _new_space(graph, 32 * sum(sizes))
    if len(space.sample.positions) < sum(sizes):
        space = _new_space(graph, 4 * sum(sizes))

    while True:
        tree = 0
        for t, nodes in enumerate(starts):
            trees = np.arange(tree, tree := tree + len(nodes)) << TREE if plan.disjoint else None
            space.sample.nodes[t, : len(nodes)] = nodes if trees is None else nodes + trees
        status = run_hops(task, space, reached, spans, extras)
        if status != FULL:
            break
        # The streams are the same, so the next try draws what this one would have drawn.
        space = _new_space(graph, 4 * len(space.sample.positions))
    if status <= BAD_WEIGHT:
        raise BadWeight(BAD_WEIGHT - status)

    result = _copy_out(space.sample, graph, plan, reached[: num_hops + 2].T.tolist(), spans)
    if len(space.sample.positions) <= _KEPT:
        idle.append(space)
    return result


def _idle_spaces(_: Pattern) -> dict[tuple[bytes, int], list[Space]]:
    """By the types that the pattern is read as."""
    return {}


def _new_space(graph: Relations, wanted: int) -> Space:
    """Pages that are never written cost nothing, so every array is as long as it could need."""
    capacity, longest = 1 << max(wanted - 1, 1023).bit_length(), graph.pattern.cached(longest_row)
    if capacity > _LARGEST:
        raise ValueError(
            "the sample is too large to number in 32 bits; take fewer seeds or neighbours"
        )
    num_types, room = len(graph.node_ptr) - 1, capacity + longest + LANES
    sample = Sample(
        np.empty((num_types, capacity + 1), np.int64),
        np.empty((len(graph.table), capacity + 1), np.int64),
        np.empty((2, capacity), np.int32),
        np.empty(capacity, np.int64),
        np.empty(capacity),
    )
    kinds = np.int64, np.int64, np.float64, np.int64, np.int32
    return Space(
        sample,
        Drawn(*(np.empty(room, kind) for kind in kinds)),
        allocate_picks(Chunks(1, 0), longest, longest, np.int32),
        np.zeros(graph.node_ptr[-1], np.int32),
        np.empty((num_types, 4 * capacity), np.int32),
        np.empty(num_types, np.int64),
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
        NO_IDS if graph.times is None else graph.times.numpy(),
        NO_IDS if seeds.deadlines is None else seeds.deadlines.numpy(),
        weights[0],
        weights[1],
        np.empty(longest),
        np.empty(longest),
        np.zeros(longest, np.int64),
    )


def _copy_out(
    sample: Sample, graph: Relations, plan: Plan, reached: list[list[int]], spans: Array
) -> Reached:
    nodes, trees, edges = [], [], []
    for t, totals in enumerate(reached):
        keys = sample.nodes[t, : totals[-1]]
        nodes.append(torch.from_numpy(np.bitwise_and(keys, NODE, allocate(len(keys), np.int64))))
        if plan.disjoint:
            trees.append(torch.from_numpy(keys >> TREE))
    steps = spans[-1:] if plan.induced else spans[:-1]
    has_factors = (plan.replace or plan.labor) and not plan.induced
    for r in range(len(graph.table)):
        counts = [stop - start for start, stop in steps[:, r].tolist()]
        size, rowptr = sum(counts), None
        ends = allocate((2 - plan.compressed, size), np.int64)
        positions = allocate(size, np.int64)
        factors = allocate(size, np.float64) if has_factors else _NO_WEIGHTS[1]
        names = graph.names[r] if graph.names else None
        copy_edges(
            sample, steps, r, NO_IDS if names is None else names.numpy(), ends, positions, factors
        )
        if plan.compressed:
            totals = reached[graph.table[r, 1]]
            drew, pointers = totals[-1 if plan.induced else -2], allocate(totals[-1] + 1, np.int64)
            pointers[:drew], pointers[drew:] = sample.rowptr[r, :drew], size
            rowptr, ends = torch.from_numpy(pointers), ends[0]
        scale = torch.from_numpy(factors) if has_factors else None
        edges.append(
            Edges(torch.from_numpy(ends), rowptr, torch.from_numpy(positions), scale, counts)
        )
    new = [[b - a for a, b in pairwise(totals)] for totals in reached]
    return Reached(nodes, trees if plan.disjoint else None, new, edges)
