"""Counts and weighted sums over common neighbours, which never leave a thread's working space."""

import numpy as np
import torch
from torch import Tensor

from ..interface import Pattern
from .overlap import pair_chunks
from .primitives.rows import RowSets, prefetch_rows, row_of, row_sets
from .primitives.sets import count_shared_bits, intersect
from .runtime.jit import Array, kernel, primitive
from .runtime.memory import allocate
from .vector.blocks import LANES, SLACK, add_scaled, load, sum_lanes
from .vector.words import between

#: Sets wait until they hold this many entries in all, so that the cache misses on their weights
#: overlap.
_GROUP = 256


def common_sums(pattern: Pattern, source: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    graph, chunks = pattern.cached(row_sets), pair_chunks(pattern, pattern, len(source))
    sums = allocate((1 + len(weights), len(source)), np.float64)
    room = _GROUP + graph.longest + SLACK
    scratch = chunks.scratch(room, graph.col.dtype), chunks.scratch(room, np.float64)
    chunks.run(_sum, graph, source.numpy(), target.numpy(), weights.numpy(), *scratch, sums)
    return torch.from_numpy(sums)


@kernel
def _sum(
    thread: int,
    start: int,
    stop: int,
    graph: RowSets,
    source: Array,
    target: Array,
    weights: Array,
    sets: Array,
    terms: Array,
    sums: Array,
) -> None:
    common, used, waiting = sets[thread], 0, start
    for i in range(start, stop):
        prefetch_rows(graph, source, i)
        prefetch_rows(graph, target, i)
        a, a_bits = row_of(graph, source[np.uint64(i)])
        b, b_bits = row_of(graph, target[np.uint64(i)])
        if len(a_bits) and len(b_bits) and len(weights) == 0:
            sums[0, i] = count_shared_bits(a_bits, b_bits)
            continue
        room = between(common, used, len(common))
        sums[0, np.uint64(i)] = size = intersect(a, a_bits, b, b_bits, room)
        used += size
        if used > _GROUP or i + 1 == stop:
            for kind in range(len(weights)):
                sizes, totals = sums[0, waiting : i + 1], sums[1 + kind, waiting : i + 1]
                _add_up(weights[kind], common[:used], terms[thread], sizes, totals)
            used, waiting = 0, i + 1


@primitive
def _add_up(weights: Array, sets: Array, terms: Array, sizes: Array, totals: Array) -> None:
    """The weight of each of the sets that lie end to end.

    No loop follows the length of a short set, which a branch predictor cannot learn.
    """
    for j in range(len(sets)):
        terms[j] = weights[np.uint64(sets[j])]
    at = 0
    for i in range(len(sizes)):
        own = between(terms, at, at + int(sizes[i]))
        total = load(own, 0, 0.0)
        for j in range(LANES, len(own), LANES):
            total = add_scaled(total, 1.0, load(own, j, 0.0))
        totals[i], at = sum_lanes(total), at + len(own)
