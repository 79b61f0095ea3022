"""The few nodes that best show why a pair is close."""

import numpy as np
import torch
from torch import Tensor

from ...interface.surroundings import PATHS, SHARED, Witnesses
from ...interface.walks import Steps
from ..primitives.arrays import lower_bound
from ..primitives.heap import offer, sort_best_first
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from ..runtime.memory import allocate, blank
from ..vector.words import between
from .hops import Hops, fetch_ahead, hops_of, length, row

#: Searching a row for each entry of another beats reading it once it is this many times as long.
_SKEW = 16


def witnesses(edges: Steps, source: Tensor, target: Tensor) -> Witnesses:
    size, count = len(edges.degree), len(source)
    out = np.zeros(count, np.int64), np.full((count, SHARED), -1), np.full((count, PATHS, 2), -1)
    chunks = Chunks(count, 2000 * count)
    heaps = (chunks.scratch(SHARED + PATHS, dtype) for dtype in (np.float64, np.int64))
    with blank(chunks.threads, size, np.uint8) as marks:
        common = allocate((chunks.threads, size + 1), np.int64)
        spaces = list(zip(marks, common, *heaps, strict=True))
        chunks.run_in(
            spaces, _witnesses, edges.cached(hops_of), source.numpy(), target.numpy(), *out
        )
    return Witnesses(*map(torch.from_numpy, out))


@kernel
def _witnesses(
    space: tuple[Array, Array, Array, Array],
    start: int,
    stop: int,
    edges: Hops,
    source: Array,
    target: Array,
    counts: Array,
    shared: Array,
    paths: Array,
) -> None:
    marks, common, scores, items = space
    for i in range(start, stop):
        ours, theirs = row(edges, source[i]), row(edges, target[i])
        marked = between(theirs, 0, len(theirs) * (len(theirs) < _SKEW**2 * len(ours)))
        for x in marked:
            marks[np.uint64(x)] = 1
        known = between(marks, 0, len(marks) * (len(marked) > 0))
        counts[i] = _common(edges, source[i], theirs, known, common)
        for j in range(_rarest(edges, common, counts[i], np.int64(SHARED), scores, items)):
            shared[i, j] = items[j]

        if counts[i] == 0:
            _paths(edges, ours, theirs, (known, common, scores, items), paths[i])
        for x in marked:
            marks[np.uint64(x)] = 0


@primitive
def _paths(edges: Hops, ours: Array, theirs: Array, space: tuple[Array, ...], out: Array) -> None:
    (marks, common, scores, items), found = space, np.int64(0)
    for j in range(len(ours)):
        fetch_ahead(edges, ours, j)
        near = np.int64(ours[j])
        walks = _common(edges, near, theirs, marks, common)
        if walks > 0:
            score = walks / np.sqrt(length(edges, near))
            found = offer(scores, items, found, np.int64(PATHS), score, near)
    sort_best_first(scores, items, found)
    for j in range(found):
        out[j, 0] = items[j]
    for j in range(found):
        walks = _common(edges, out[j, 0], theirs, marks, common)
        _rarest(edges, common, walks, np.int64(1), scores, items)
        out[j, 1] = items[0]


@kernel
def _common(edges: Hops, u: int, theirs: Array, marks: Array, out: Array) -> int:
    """Lists the neighbours of u that are among `theirs`, of which `marks` is the set or empty."""
    ours, count = row(edges, u), np.int64(0)
    if len(marks) and len(ours) <= _SKEW * len(theirs):
        for x in ours:
            out[np.uint64(count)] = x
            count += marks[np.uint64(x)]
        return int(count)
    short, long = (ours, theirs) if len(ours) < len(theirs) else (theirs, ours)
    for x in short:
        out[np.uint64(count)] = x
        count += long[lower_bound(long, np.int64(0), len(long) - 1, np.int64(x))] == x
    return int(count)


@primitive
def _rarest(edges: Hops, nodes: Array, count: int, k: int, scores: Array, items: Array) -> int:
    size = np.int64(0)
    for j in range(count):
        size = offer(scores, items, size, k, -np.float64(length(edges, nodes[j])), nodes[j])
    sort_best_first(scores, items, size)
    return int(size)
