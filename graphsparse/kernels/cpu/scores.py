"""Counts and weighted sums over common neighbours, which never leave a thread's working space."""

import numpy as np
import torch
from torch import Tensor

from ..interface import Pattern
from .blocks import SLACK
from .graph import Graph, graph_of, prefetch_rows, row_of
from .jit import Array, kernel, primitive
from .memory import allocate
from .overlap import pair_chunks
from .sets import SHARED, count_shared_bits, select, should_swap
from .words import between, prefetch

#: Sets wait until they hold this many entries in all, so that the cache misses on their weights
#: overlap.
_GROUP = 256


def common_sums(pattern: Pattern, source: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    graph, chunks = pattern.cached(graph_of), pair_chunks(pattern, pattern, len(source))
    sums = allocate((1 + len(weights), len(source)), np.float64)
    scratch = chunks.scratch(_GROUP + graph.longest + SLACK, graph.col.dtype)
    chunks.run(_sum, graph, source.numpy(), target.numpy(), weights.numpy(), scratch, sums)
    return torch.from_numpy(sums)


@kernel
def _sum(
    thread: int,
    start: int,
    stop: int,
    graph: Graph,
    source: Array,
    target: Array,
    weights: Array,
    scratch: Array,
    sums: Array,
) -> None:
    common, used, waiting = scratch[thread], 0, start
    for i in range(start, stop):
        prefetch_rows(graph, source, i)
        prefetch_rows(graph, target, i)
        a, a_bits = row_of(graph, source[i])
        b, b_bits = row_of(graph, target[i])
        if should_swap(a, a_bits, b):
            a, a_bits, b, b_bits = b, b_bits, a, a_bits
        if len(a_bits) and len(b_bits) and len(weights) == 0:
            sums[0, i] = count_shared_bits(a_bits, b_bits)
            continue
        room = between(common, used, len(common))
        sums[0, i] = size = select(a, a_bits, b, b_bits, np.int64(SHARED), room)
        used += size
        if used > _GROUP or i + 1 == stop:
            for kind in range(len(weights)):
                sizes, totals = sums[0, waiting : i + 1], sums[1 + kind, waiting : i + 1]
                _add_up(weights[kind], common[:used], sizes, totals)
            used, waiting = 0, i + 1


@primitive
def _add_up(weights: Array, sets: Array, sizes: Array, totals: Array) -> None:
    """The weight of each of the sets that lie end to end."""
    for v in sets[:_GROUP]:
        prefetch(weights, v)
    at = 0
    for i in range(len(sizes)):
        total, end = 0.0, at + int(sizes[i])
        for j in range(at, end):
            total += weights[np.uint64(sets[np.uint64(j)])]
        totals[i], at = total, end
