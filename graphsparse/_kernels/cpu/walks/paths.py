"""Shortest paths by breadth-first search: from both ends of a pair, or until a list is full."""

import numpy as np
import torch
from torch import Tensor

from ...interface.walks import Network, Ranked, Ranking
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from ..runtime.memory import allocate, blank
from ..vector.words import between
from .hops import Hops, fetch_ahead, growth, hops_of, length, row
from .lists import Blocked, Lists, Pad, blocked_of, consider, finish, longest_list, mark_blocked

#: In place of a number of edges: the searches from the two ends have met.
_MET = -1


def distances(net: Network, source: Tensor, target: Tensor, limit: int, cut: bool) -> Tensor:
    hops = net.out.cached(hops_of), net.into.cached(hops_of)
    steps = np.empty(len(source), np.int64)
    chunks = Chunks(len(source), len(source) * _search_cost(net, (limit + 1) // 2))
    queues = allocate((chunks.threads, 2, net.size + 1), np.int64)
    with blank(chunks.threads, net.size, np.uint8) as marks:
        spaces, pairs = list(zip(marks, queues, strict=True)), (source.numpy(), target.numpy())
        chunks.run_in(spaces, _measure, hops, *pairs, limit, cut, steps)
    return torch.from_numpy(steps)


def distance_ranks(net: Network, sources: Tensor, limit: int, ranking: Ranking) -> Ranked:
    lists, k, owners = Lists(len(sources)), longest_list(net, ranking), np.arange(len(sources))
    chunks = Chunks(len(sources), len(sources) * (20 * k + _search_cost(net, min(limit, 3))))
    queues = allocate((chunks.threads, net.size + 1), np.int64)
    with blank(2 * chunks.threads, net.size, np.uint8) as marks:
        spaces = list(zip(marks[::2], marks[1::2], queues, strict=True))
        job = net.out.cached(hops_of), sources.numpy(), limit, blocked_of(net.out.pattern, ranking)
        lists.write(chunks, spaces, k, owners, _rank, *job)
    return lists.joined()


def _search_cost(net: Network, depth: int) -> float:
    pattern = net.out.pattern
    walks = len(pattern.col) / max(net.size, 1) * pattern.cached(growth) ** min(depth - 1, 4)
    return 100 + 2 * min(walks, len(pattern.col))


@kernel
def _measure(
    space: tuple[Array, Array],
    start: int,
    stop: int,
    hops: tuple[Hops, Hops],
    source: Array,
    target: Array,
    limit: int,
    cut: bool,
    steps: Array,
) -> None:
    marks, queues = space
    for i in range(start, stop):
        u, v, steps[i] = source[i], target[i], 0
        if u == v:
            continue
        queues[0, 0], queues[1, 0], marks[u], marks[v] = u, v, 1, 2
        # For each side: where its last level starts and ends, and the edges that leave that level.
        ours, theirs, side = (0, 1, length(hops[0], u)), (0, 1, length(hops[1], v)), 0
        for depth in range(1, limit + 1):
            if theirs[2] < ours[2]:
                ours, theirs, side = theirs, ours, 1 - side
            barred = queues[1 - side, 0] if cut and ours[0] == 0 else -1
            end, edges = _widen(hops[side], queues[side], ours[0], ours[1], marks, 1 + side, barred)
            ours = ours[1], end, edges
            if edges == _MET or ours[0] == end:
                steps[i] = depth if edges == _MET else 0
                break
        for w in queues[side, : ours[1]]:
            marks[w] = 0
        for w in queues[1 - side, : theirs[1]]:
            marks[w] = 0


@primitive
def _widen(
    hops: Hops, queue: Array, start: int, stop: int, marks: Array, mark: int, barred: int
) -> tuple[int, int]:
    """Appends the next level. Returns the queue's end, and the edges that leave it or _MET."""
    level, end, edges = between(queue, start, stop), stop, 0
    for i in range(len(level)):
        fetch_ahead(hops, level, i)
        for v in row(hops, level[i]):
            seen = marks[np.uint64(v)]
            if v == barred:
                continue
            if seen == 3 - mark:
                return end, _MET
            queue[np.uint64(end)], marks[np.uint64(v)] = v, mark
            end += seen == 0
    for v in between(queue, stop, end):
        edges += length(hops, v)
    return end, edges


@kernel
def _rank(
    space: tuple[Array, Array, Array],
    start: int,
    stop: int,
    pad: Pad,
    owners: Array,
    out: Hops,
    sources: Array,
    limit: int,
    blocked: Blocked,
) -> tuple[int, int]:
    (seen, closed, queue), at, k = space, 0, pad.most
    for i in range(start, stop):
        if at + k > len(pad.targets):
            return i, at
        u, size, begin, end = sources[i], 0, 0, 1
        queue[0], seen[u] = u, 1
        mark_blocked(blocked, u, closed, 1, 1)
        for depth in range(1, limit + 1):
            level, begin = queue[begin:end], end
            for w in level:
                found = 0
                for v in row(out, w):
                    if not seen[v]:
                        queue[end], seen[v], end = v, 1, end + 1
                        if v >= blocked.offset and not closed[v]:
                            size = consider(pad, at, size, k, 1 / depth, v - blocked.offset)
                            found += 1
                            if found == k:  # rows ascend, so the rest of a hub's would lose
                                break
            if size == k or begin == end:
                break
        mark_blocked(blocked, u, closed, 1, 0)
        for v in queue[:end]:
            seen[v] = 0
        at = finish(pad, at, size, i)
    return stop, at
