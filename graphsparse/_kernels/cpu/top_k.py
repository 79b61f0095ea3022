"""Each source's best-scoring rows, from one row of A @ W @ A.T at a time.

This is outside the back-end interface: graphs on other devices are ranked on the CPU.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..interface import Pattern
from .primitives.heap import offer, sort_best_first
from .runtime.chunks import Chunks
from .runtime.jit import Array, kernel, primitive
from .runtime.memory import allocate
from .vector.words import between, prefetch

#: How a sum over common neighbours and the two degrees make a score.
SUM, JACCARD, COSINE, DEGREE_PRODUCT = range(4)
_TINY = np.finfo(np.float32).tiny  # below every score, but above the 0 of a row not reached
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
        np.arange(num_rows, dtype=back.col.dtype),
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
def _spread(neighbours: Array, back: _Csr, weights: Array, sums: Array) -> int:
    """Adds each neighbour's weight to the rows that hold it, and counts those paths."""
    paths = 0
    for w in neighbours:
        prefetch(back.col, back.rowptr[w])
    for w in neighbours:
        weight, holders = weights[w], between(back.col, back.rowptr[w], back.rowptr[w + 1])
        paths += len(holders)
        for j in range(len(holders)):
            sums[np.uint64(holders[j])] += weight
    return paths


@primitive
def _score(formula: int, total: float, graph: _Csr, u: int, v: int) -> float:
    if formula == SUM or total == 0:
        return total
    a, b = float(graph.rowptr[u + 1] - graph.rowptr[u]), graph.rowptr[v + 1] - graph.rowptr[v]
    if formula == JACCARD:
        return total / (a + b - total)
    return total / math.sqrt(a * b) if formula == COSINE else a * b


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
    every_row: Array,
    counts: Array,
    targets: Array,
    scores: Array,
) -> None:
    sums, k = all_sums[thread], targets.shape[1]
    for i in range(start, stop):
        u = sources[i]
        neighbours = graph.col[graph.rowptr[u] : graph.rowptr[u + 1]]
        scan = _spread(neighbours, back, weights, sums) > len(every_row)
        sums[u] = 0
        for bar in barred:
            for v in bar.col[bar.rowptr[u] : bar.rowptr[u + 1]]:
                sums[v] = 0
        # Collect the sums by retracing the paths, or by visiting every row if those are fewer.
        size, floor = 0, _TINY
        for w in neighbours[:1] if scan else neighbours:
            reached = every_row if scan else back.col[back.rowptr[w] : back.rowptr[w + 1]]
            for j in range(len(reached)):
                v = np.int64(reached[j])
                # Ranking the rounded scores makes the ties those that the caller sees.
                score = np.float32(_score(formula, sums[np.uint64(v)], graph, u, v))
                sums[np.uint64(v)] = 0
                if score >= floor:
                    size = offer(scores[i], targets[i], size, k, score, v)
                    floor = scores[i, 0] if size == k else floor
        sort_best_first(scores[i], targets[i], size)
        counts[i] = size
