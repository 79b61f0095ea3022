"""Counts and weighted sums over common neighbours, which never leave a thread's working space."""

import numpy as np
import torch
from torch import Tensor

from ..interface import Pattern
from .blocks import SLACK
from .graph import Graph, graph_of, prefetch_rows, row_of
from .jit import Array, kernel
from .memory import allocate
from .overlap import pair_chunks
from .sets import SHARED, count_shared_bits, select, should_swap


def common_sums(pattern: Pattern, source: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    graph, chunks = pattern.cached(graph_of), pair_chunks(pattern, pattern, len(source))
    sums = allocate((1 + len(weights), len(source)), np.float64)
    scratch = chunks.scratch(graph.longest + SLACK, graph.col.dtype)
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
    common = scratch[thread]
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
        sums[0, i] = size = select(a, a_bits, b, b_bits, np.int64(SHARED), common)
        for kind in range(len(weights)):
            total = 0.0
            for j in range(size):
                total += weights[kind, np.uint64(common[j])]
            sums[1 + kind, i] = total
