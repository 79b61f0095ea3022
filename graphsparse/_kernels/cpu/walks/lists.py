"""Collects lists whose lengths only the kernel that writes them finds out."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from ...interface import Pattern
from ...interface.walks import Network, Ranked, Ranking
from ..primitives.arrays import copy_exactly
from ..primitives.heap import offer, sort_best_first
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from ..runtime.memory import allocate
from ..vector.words import between

#: A thread's pad holds this many entries besides the longest list.
_PAD = 1 << 17


class Pad(NamedTuple):
    """Where one thread writes lists, end to end."""

    targets: Array
    scores: Array
    counts: Array  # for each list of the call, shared by the threads
    most: int  # a kernel stops when fewer entries are free


class Blocked(NamedTuple):
    rowptrs: tuple[Array, ...]  # always three, so that one compiled version serves every caller
    cols: tuple[Array, ...]
    offset: int


class Lists:
    """`count` lists, written by one kernel or several, in any order."""

    def __init__(self, count: int, dtype: Any = np.float64) -> None:
        self._counts, self._dtype = np.zeros(count, np.int64), dtype
        self._pieces: list[tuple[Array, Array, Array]] = []

    def write(
        self,
        chunks: Chunks,
        spaces: Sequence[Any],
        most: int,
        owners: Array,
        writer: Callable[..., tuple[int, int]],
        *args: Any,
        batch: int = 1,
    ) -> None:
        """`writer(space, start, stop, pad, owners, *args)` writes the lists `owners[start:stop]`
        until its pad is full, and returns where it stopped and how many entries it wrote.

        The chunks count batches of `batch` lists, which have at most `most` entries together.
        """
        shape = chunks.threads, most + min(_PAD, most * len(owners))
        arrays = zip(allocate(shape, np.int64), allocate(shape, self._dtype), strict=True)
        pads = [Pad(targets, scores, self._counts, most) for targets, scores in arrays]

        def drain(thread: int, start: int, stop: int) -> None:
            pad, start, stop = pads[thread], start * batch, min(stop * batch, len(owners))
            while start < stop:
                done, used = writer(spaces[thread], start, stop, pad, owners, *args)
                written = allocate(used, np.int64), allocate(used, self._dtype)
                written[0][:], written[1][:] = pad.targets[:used], pad.scores[:used]
                self._pieces.append((owners[start:done], *written))
                start = done

        chunks.run(drain)

    def joined(self) -> Ranked:
        rowptr, pieces = np.append(0, self._counts.cumsum()), self._pieces
        out = allocate(int(rowptr[-1]), np.int64), allocate(int(rowptr[-1]), self._dtype)

        def place(thread: int, start: int, stop: int) -> None:
            for piece in pieces[start:stop]:
                _place(*piece, rowptr, *out)

        Chunks(len(pieces), 2 * rowptr[-1]).run(place)
        return Ranked(*map(torch.from_numpy, (self._counts, *out)))


def longest_list(net: Network, ranking: Ranking) -> int:
    return max(1, min(net.size, net.size if ranking.k is None else ranking.k))


def blocked_of(graph: Pattern, ranking: Ranking) -> Blocked:
    dtype, absent = graph.col.numpy().dtype, 3 - len(ranking.blocked)
    rowptrs = [p.rowptr.numpy() for p in ranking.blocked] + [np.empty(0, np.int64)] * absent
    cols = [p.col.numpy().astype(dtype, copy=False) for p in ranking.blocked]
    return Blocked(tuple(rowptrs), (*cols, *[np.empty(0, dtype)] * absent), ranking.offset)


def best_of(found: Ranked, k: int) -> Ranked:
    counts, targets, scores = (x.numpy() for x in found)
    rowptr, kept = np.append(0, counts.cumsum()), np.minimum(counts, k)
    starts = np.append(0, kept.cumsum())
    out = allocate(int(starts[-1]), np.int64), allocate(int(starts[-1]), np.float64)
    Chunks(len(counts), 3 * len(targets), rowptr).run(_best, rowptr, targets, scores, starts, *out)
    return Ranked(*map(torch.from_numpy, (kept, *out)))


@primitive
def mark_blocked(blocked: Blocked, u: int, marks: Array, stride: int, value: Any) -> None:
    """Sets `marks[v * stride]` for u and for each node that may not be its target."""
    marks[u * stride] = value
    for i in range(3):
        rowptr = blocked.rowptrs[i]
        if len(rowptr):
            for v in between(blocked.cols[i], rowptr[u], rowptr[u + 1]):
                marks[(v + blocked.offset) * stride] = value


@primitive
def consider(pad: Pad, at: int, size: int, k: int, score: float, target: int) -> int:
    """Offers a target to the list of `size` that starts at `at`, and returns its new size.

    Ranking the rounded scores makes the ties those that the caller sees.
    """
    scores, targets = between(pad.scores, at, at + k), between(pad.targets, at, at + k)
    return offer(scores, targets, size, k, np.float64(np.float32(score)), np.int64(target))


@primitive
def finish(pad: Pad, at: int, size: int, owner: int) -> int:
    """Sorts a list, and returns where the next one starts."""
    sort_best_first(between(pad.scores, at, at + size), between(pad.targets, at, at + size), size)
    pad.counts[owner] = size
    return at + size


@kernel
def _place(
    owners: Array,
    targets: Array,
    scores: Array,
    rowptr: Array,
    all_targets: Array,
    all_scores: Array,
) -> None:
    at = 0
    for owner in owners:
        start, stop = rowptr[owner], rowptr[owner + 1]
        copy_exactly(between(targets, at, at + stop - start), between(all_targets, start, stop))
        copy_exactly(between(scores, at, at + stop - start), between(all_scores, start, stop))
        at += stop - start


@kernel
def _best(
    thread: int,
    start: int,
    stop: int,
    rowptr: Array,
    targets: Array,
    scores: Array,
    starts: Array,
    best_targets: Array,
    best_scores: Array,
) -> None:
    for i in range(start, stop):
        k, size, floor = starts[i + 1] - starts[i], 0, -np.inf
        heap = best_scores[starts[i] : starts[i + 1]], best_targets[starts[i] : starts[i + 1]]
        for j in range(rowptr[i], rowptr[i + 1] if k else 0):
            score = np.float64(np.float32(scores[np.uint64(j)]))
            if score >= floor:
                size = offer(heap[0], heap[1], size, k, score, targets[j])
                floor = heap[0][0] if size == k else floor
        sort_best_first(heap[0], heap[1], size)
