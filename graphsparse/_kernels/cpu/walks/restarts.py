"""Personalised PageRank by pushing what is left at a node to its neighbours.

Andersen, Chung and Lang, "Local graph partitioning using PageRank vectors", 2006.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...interface.walks import Network, Ranked, Ranking
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from ..runtime.memory import allocate, blank
from ..vector.words import is_minus_zero
from .groups import Groups, grouped
from .hops import Cut, Hops, cut_from, cut_of, fetch_bounds, fetch_row, hops_of, row, row_weights
from .lists import Blocked, Lists, Pad, blocked_of, consider, finish, longest_list, mark_blocked


class _Job(NamedTuple):
    out: Hops
    degree: Array
    alpha: float
    tol: float


class _Space(NamedTuple):
    mass: Array  # for each node side by side: its residual, and the most that this may be
    kept: Array  # each node's estimate so far
    reached: Array
    queue: Array  # a ring whose length is a power of two
    closed: Array  # 1 for each node that may not be a target


def pagerank(
    net: Network, source: Tensor, target: Tensor, alpha: float, tol: float, cut: Tensor | None
) -> Tensor:
    groups = grouped(source.numpy(), target.numpy(), apart=cut is not None)
    scores = np.empty(len(source))
    ends = np.empty((2, 0)) if cut is None else cut.numpy()
    with _prepared(net, len(groups.starts) - 1, alpha, tol) as (chunks, spaces, job):
        chunks.run_in(spaces, _score, job, net.mutual, groups, ends, scores)
    return torch.from_numpy(scores)


def pagerank_ranks(
    net: Network, sources: Tensor, alpha: float, tol: float, ranking: Ranking
) -> Ranked:
    lists, k, owners = Lists(len(sources)), longest_list(net, ranking), np.arange(len(sources))
    with _prepared(net, len(sources), alpha, tol) as (chunks, spaces, job):
        blocked = blocked_of(net.out.pattern, ranking)
        lists.write(chunks, spaces, k, owners, _rank, job, sources.numpy(), blocked)
    return lists.joined()


@contextmanager
def _prepared(
    net: Network, count: int, alpha: float, tol: float
) -> Iterator[tuple[Chunks, list[_Space], _Job]]:
    job, n = _Job(net.out.cached(hops_of), net.out.degree.numpy(), alpha, tol), net.size
    pushed = min(1 / tol, len(job.out.col) * max(1, -np.log(tol))) / alpha
    chunks = Chunks(count, count * (100 + pushed))
    reached = allocate((chunks.threads, n + 1), np.int64)
    queues = allocate((chunks.threads, 1 << (n + 1).bit_length()), np.int64)
    with (
        blank(chunks.threads, 3 * n, np.float64) as sums,
        blank(chunks.threads, n, np.uint8) as closed,
    ):
        arrays = zip(sums, reached, queues, closed, strict=True)
        spaces = [_Space(own[: 2 * n], own[2 * n : 3 * n], *rest) for own, *rest in arrays]
        yield chunks, spaces, job


@primitive
def _push(
    job: _Job, space: _Space, u: int, cut: Cut, degrees: tuple[float, float]
) -> tuple[int, float]:
    """Returns how many nodes were reached, and the factor that `_settled` needs.

    A restart at a dead end repeats the whole process, which only scales its result.
    """
    mass, queue, ring = space.mass, space.queue, len(space.queue) - 1
    count, head, tail, lost = 1, 0, 1, 0.0
    queue[0] = space.reached[0] = u
    mass[2 * u], mass[2 * u + 1] = 1.0, job.tol * (degrees[0] if cut.tail >= 0 else job.degree[u])
    while head < tail:
        if head + 8 < tail:
            fetch_bounds(job.out, queue[(head + 8) & ring])
            fetch_row(job.out, queue[(head + 4) & ring])
        w, head = queue[head & ring], head + 1
        left, mass[2 * w] = mass[2 * w], 0.0
        space.kept[w] += job.alpha * left
        degree = degrees[0] if w == cut.tail else degrees[1] if w == cut.head else job.degree[w]
        if degree == 0:
            lost += (1 - job.alpha) * left
            continue
        share, barred = (1 - job.alpha) * left / degree, cut_from(cut, w)
        cols, weights = row(job.out, w), row_weights(job.out, w)
        for j in range(len(cols)):
            v = np.int64(cols[j])
            if v == barred:
                continue
            old = mass[np.uint64(2 * v)]
            if is_minus_zero(old):
                space.reached[count], count = v, count + 1
                mass[2 * v + 1] = job.tol * (degrees[1] if v == cut.head else job.degree[v])
            new = old + (share * weights[j] if len(weights) else share)
            most = mass[np.uint64(2 * v + 1)]
            mass[np.uint64(2 * v)], queue[np.uint64(tail & ring)] = new, v
            tail += (old <= most) & (new > most)
    return count, 1 / (1 - lost)


@primitive
def _settled(job: _Job, space: _Space, v: int, factor: float) -> float:
    """What is left at a node would keep at least the share alpha there."""
    return (space.kept[v] + job.alpha * space.mass[2 * v]) * factor + 0.0


@primitive
def _clear(space: _Space, count: int) -> None:
    for v in space.reached[:count]:
        space.mass[2 * v] = space.mass[2 * v + 1] = space.kept[v] = -0.0


@kernel
def _score(
    space: _Space,
    start: int,
    stop: int,
    job: _Job,
    mutual: bool,
    groups: Groups,
    ends: Array,
    scores: Array,
) -> None:
    for g in range(start, stop):
        first, cutting = groups.starts[g], ends.shape[1] > 0
        u, at = groups.anchor[first], groups.pair[first]
        degrees = (ends[0, at], ends[1, at]) if cutting else (0.0, 0.0)
        cut = cut_of(cutting, u, groups.other[first], mutual)
        count, factor = _push(job, space, u, cut, degrees)
        for i in range(first, groups.starts[g + 1]):
            scores[groups.pair[i]] = _settled(job, space, groups.other[i], factor)
        _clear(space, count)


@kernel
def _rank(
    space: _Space,
    start: int,
    stop: int,
    pad: Pad,
    owners: Array,
    job: _Job,
    sources: Array,
    blocked: Blocked,
) -> tuple[int, int]:
    at, k = 0, pad.most
    for i in range(start, stop):
        if at + k > len(pad.targets):
            return i, at
        u, size = sources[i], 0
        count, factor = _push(job, space, u, Cut(-1, -1, False), (0.0, 0.0))
        mark_blocked(blocked, u, space.closed, 1, 1)
        for v in space.reached[:count]:
            if v >= blocked.offset and not space.closed[v]:
                score = _settled(job, space, v, factor)
                size = consider(pad, at, size, k, score, v - blocked.offset)
        mark_blocked(blocked, u, space.closed, 1, 0)
        _clear(space, count)
        at = finish(pad, at, size, i)
    return stop, at
