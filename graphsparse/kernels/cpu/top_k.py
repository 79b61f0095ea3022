"""Each source's best-scoring rows, from one row of A @ W @ A.T at a time.

This is outside the back-end interface: graphs on other devices are ranked on the CPU.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..interface import Pattern
from .arrays import allocate
from .heap import offer, sort_best_first
from .jit import Array, kernel, primitive
from .pool import Chunks
from .words import prefetch

#: How a sum over common neighbours and the two degrees make a score.
SUM, JACCARD, COSINE, DEGREE_PRODUCT = range(4)
#: Sources are ranked in groups whose padded results hold about this many entries.
_GROUP = 1 << 20


class _Csr(NamedTuple):
    rowptr: Array
    col: Array


def top_k(
    pattern: Pattern,
    transpose: Pattern,
    weights: Tensor,
    formula: int,
    sources: Tensor,
    k: int,
    blocked: list[Pattern],
) -> tuple[Tensor, Tensor, Tensor]:
    """How many targets each source has, then all targets and float32 scores, best first.

    `weights` is float64, one for each column, and positive where the column has two entries.
    A source's targets never include itself or its row in one of the `blocked` patterns.
    """
    num_rows = pattern.shape[0]
    k = max(1, min(k, num_rows))
    graph, back, *barred = (
        _Csr(p.rowptr.numpy(), p.col.numpy()) for p in (pattern, transpose, *blocked)
    )
    # Always three, so that one compiled version serves every caller.
    barred += [_Csr(np.zeros(num_rows + 1, np.int64), graph.col[:0])] * (3 - len(barred))
    paths = 50 + (len(graph.col) / max(num_rows, 1)) ** 2
    everything = Chunks(len(sources), len(sources) * paths)
    space = (
        everything.scratch(num_rows, np.float64, zeroed=True),
        everything.scratch(num_rows + 1, back.col.dtype),
    )
    results = []
    for group in sources.split(max(_GROUP // k, 8 * everything.threads)):
        size = len(group)
        out = (
            allocate(size, np.int64),
            allocate((size, k), np.int64),
            allocate((size, k), np.float32),
        )
        chunks = Chunks(size, size * paths, threads=everything.threads)
        chunks.run(
            _rank, graph, back, weights.numpy(), formula, group.numpy(), tuple(barred), *space, *out
        )
        filled = np.arange(k) < out[0][:, None]
        results.append((out[0], out[1][filled], out[2][filled]))
    counts, targets, scores = (
        torch.from_numpy(np.concatenate(x)) for x in zip(*results, strict=True)
    )
    return counts, targets, scores


@primitive
def _spread(graph: _Csr, back: _Csr, weights: Array, u: int, sums: Array, reached: Array) -> int:
    """Adds each neighbour's weight to the rows that hold it, and lists those rows."""
    neighbours, paths = graph.col[graph.rowptr[u] : graph.rowptr[u + 1]], 0
    for w in neighbours:
        paths += back.rowptr[w + 1] - back.rowptr[w]
        prefetch(back.col, back.rowptr[w])
    size, num_rows = 0, len(graph.rowptr) - 1
    for w in neighbours:
        weight, holders = weights[w], back.col[back.rowptr[w] : back.rowptr[w + 1]]
        if paths > num_rows:  # listing the rows afterwards is then the cheaper way
            for v in holders:
                sums[np.uint64(v)] += weight
        elif len(holders) > 1:
            for v in holders:
                reached[size] = v
                size += sums[np.uint64(v)] == 0
                sums[np.uint64(v)] += weight
    for v in range(num_rows if paths > num_rows else 0):
        reached[size] = v
        size += sums[v] != 0
    return size


@kernel
def _rank(
    thread: int,
    start: int,
    stop: int,
    graph: _Csr,
    back: _Csr,
    weights: Array,
    formula: int,
    sources: Array,
    barred: tuple[_Csr, ...],
    all_sums: Array,
    all_reached: Array,
    counts: Array,
    targets: Array,
    scores: Array,
) -> None:
    sums, reached, k = all_sums[thread], all_reached[thread], targets.shape[1]
    for i in range(start, stop):
        u = sources[i]
        found = _spread(graph, back, weights, u, sums, reached)
        sums[u] = 0
        for bar in barred:
            for v in bar.col[bar.rowptr[u] : bar.rowptr[u + 1]]:
                sums[v] = 0
        size, floor, degree = 0, np.float32(0), float(graph.rowptr[u + 1] - graph.rowptr[u])
        for v in reached[:found]:
            score, sums[v] = sums[v], 0
            if formula != SUM and score > 0:
                other = graph.rowptr[v + 1] - graph.rowptr[v]
                if formula == JACCARD:
                    score /= degree + other - score
                elif formula == COSINE:
                    score /= math.sqrt(degree * other)
                else:
                    score = degree * other
            # Ranking the rounded scores makes the ties those that the caller sees.
            if np.float32(score) >= floor and score > 0:
                size = offer(scores[i], targets[i], size, k, np.float32(score), np.int64(v))
                floor = scores[i, 0] if size == k else floor
        sort_best_first(scores[i], targets[i], size)
        counts[i] = size
