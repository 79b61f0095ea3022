"""Counts nodes by their distances from the two ends of a pair.

Small neighbourhoods are listed, with a byte for each node that holds both distances. Large ones are
bit sets, one for each radius, which are intersected word by word.
"""

import numpy as np
import torch
from torch import Tensor

from ...interface.walks import Network
from ..primitives.arrays import lower_bound
from ..primitives.rows import RowSets
from ..primitives.sets import count_shared_bits
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from ..runtime.memory import allocate, blank
from ..vector.words import between, lowest_bit
from .costs import SPREAD, Costs, costs_of, walk_cost
from .groups import Groups, grouped
from .hops import (
    Hops,
    bits_of,
    fetch_ahead,
    fetch_bounds,
    fetch_row,
    hops_of,
    length,
    row,
    row_bits,
)

#: A distance has four bits of a node's byte, of which 0 means far and 15 marks the end itself.
_ROOT = 15
#: The bit sets of the ends that many pairs share are kept, up to this many words in all.
_KEPT_WORDS = 1 << 22


def distance_counts(net: Network, source: Tensor, target: Tensor, hops: int, cut: bool) -> Tensor:
    u, v, ways = source.numpy(), target.numpy(), (net.out, net.into)
    turned = np.zeros(len(u), np.bool_)
    if net.out is net.into:  # the larger neighbourhood is the one to share
        turned = net.out.degree.numpy()[v] > net.out.degree.numpy()[u]
    groups = grouped(np.where(turned, v, u), np.where(turned, u, v), apart=cut)
    count, words = len(groups.starts) - 1, -(-net.size // 64)
    graph = tuple(way.cached(hops_of) for way in ways)
    work, in_bits = allocate(count, np.float64), allocate(count, np.bool_)
    Chunks(count, 30 * len(u)).run(
        _choose, graph, groups, hops, costs_of(net), words, work, in_bits
    )
    counts = allocate((len(u), hops + 1, hops + 1), np.int64)
    job = groups, turned, hops, cut, counts

    if len(chosen := np.flatnonzero(~in_bits)):
        chunks = Chunks.by_work(work[chosen])
        queues = allocate((chunks.threads, 2, net.size + 16), graph[0].col.dtype)
        tables = chunks.scratch(256 + 16, np.int64, zeroed=True)
        with blank(chunks.threads, net.size, np.uint8) as marks:
            spaces = list(zip(marks, queues, tables, strict=True))
            chunks.run_in(spaces, _count_listed, graph, chosen, *job)
    if len(chosen := np.flatnonzero(in_bits)):
        chunks, sets = Chunks.by_work(work[chosen]), tuple(way.cached(bits_of) for way in ways)
        balls = allocate((chunks.threads, 2, hops + 1, words), np.int64)
        queues = allocate((chunks.threads, net.size + 16), graph[0].col.dtype)
        spaces = list(zip(balls, queues, chunks.scratch(256 + 16, np.int64), strict=True))
        shared = _shared_ends(groups, in_bits, _KEPT_WORDS // ((hops + 1) * words) * (not cut))
        kept = allocate((len(shared), hops + 1, words), np.int64)
        keeping = Chunks(len(shared), work[chosen].sum() * len(shared) / len(u), None, len(queues))
        keeping.run_in(list(queues), _keep_shells, graph[1], sets[1], shared, kept)
        chunks.run_in(
            spaces, _count_bits, graph, sets, net.out is net.into, shared, kept, chosen, *job
        )
    return torch.from_numpy(counts)


def _shared_ends(groups: Groups, in_bits: Array, most: int) -> Array:
    """The far ends, ascending, that are used most often and more than once."""
    ends, uses = np.unique(groups.other[in_bits.repeat(np.diff(groups.starts))], return_counts=True)
    return np.sort(ends[np.argsort(-uses, kind="stable")[: min(most, (uses > 1).sum())]])


@kernel
def _keep_shells(
    queue: Array, start: int, stop: int, hops: Hops, sets: RowSets, nodes: Array, kept: Array
) -> None:
    for i in range(start, stop):
        _shells(hops, sets, nodes[i], np.int64(-1), kept[i], queue)


@primitive
def _recall(nodes: Array, kept: Array, u: int, shells: Array) -> bool:
    """Copies u's shells if they were kept."""
    at = lower_bound(nodes, np.int64(0), len(nodes) - 1, u) if len(nodes) else 0
    if len(nodes) == 0 or nodes[at] != u:
        return False
    for distance in range(1, len(shells)):
        own, shell = kept[at, distance], shells[distance]
        for j in range(len(shell)):
            shell[j] = own[j]
    return True


@kernel
def _choose(
    thread: int,
    start: int,
    stop: int,
    graph: tuple[Hops, Hops],
    groups: Groups,
    hops: int,
    costs: Costs,
    words: int,
    work: Array,
    in_bits: Array,
) -> None:
    for g in range(start, stop):
        first, last = groups.starts[g], groups.starts[g + 1]
        listed = walk_cost(costs, length(graph[0], groups.anchor[first]), hops, SPREAD)
        for i in range(first, last):
            listed += walk_cost(costs, length(graph[1], groups.other[i]), hops, SPREAD)
        as_bits = listed / SPREAD + (last - first + 0.5) * words * hops * (hops + 3) * 0.2
        work[g], in_bits[g] = min(listed, as_bits) + 100 * (last - first), as_bits < listed


@kernel
def _count_listed(
    space: tuple[Array, Array, Array],
    start: int,
    stop: int,
    graph: tuple[Hops, Hops],
    chosen: Array,
    groups: Groups,
    turned: Array,
    hops: int,
    cut: bool,
    counts: Array,
) -> None:
    marks, queues, table = space
    sizes = table[256:]
    for g in chosen[start:stop]:
        first, last = groups.starts[g], groups.starts[g + 1]
        u = groups.anchor[first]
        barred = groups.other[first] if cut else -1
        reached = _search(graph[0], u, barred, hops, marks, 0, queues[0], sizes)
        for i in range(first, last):
            if i + 2 < len(groups.other):
                fetch_bounds(graph[1], groups.other[i + 2])
                fetch_row(graph[1], groups.other[i + 1])
                fetch_row(graph[0], groups.anchor[i + 1])
            v = groups.other[i]
            found = _search(graph[1], v, u if cut else -1, hops, marks, 4, queues[1], sizes[:0])
            for w in between(queues[1], 0, found):
                table[marks[np.uint64(w)]] += 1
                marks[np.uint64(w)] &= 15
            _write(table, sizes, hops, turned[groups.pair[i]], counts[groups.pair[i]])
        for w in between(queues[0], 0, reached):
            marks[np.uint64(w)] = 0


@primitive
def _search(
    hops: Hops,
    root: int,
    barred: int,
    depth: int,
    marks: Array,
    shift: int,
    queue: Array,
    sizes: Array,
) -> int:
    """Lists and marks the nodes within `depth`, and gives their number and each level's."""
    queue[0], begin, end, mask = root, 0, 1, 15 << shift
    marks[root] |= _ROOT << shift
    for distance in range(1, depth + 1):
        level, begin, mark = between(queue, begin, end), end, distance << shift
        shielded = distance == 1 and barred >= 0 and barred != root
        if shielded:
            marks[barred] |= mask
        for i in range(len(level)):
            fetch_ahead(hops, level, i)
            cols = row(hops, level[i])
            for j in range(len(cols)):
                v = cols[j]
                old, queue[np.uint64(end)] = marks[np.uint64(v)], v
                is_new = old & mask == 0
                marks[np.uint64(v)], end = old | is_new * mark, end + is_new
        if shielded:
            marks[barred] &= ~mask
        if len(sizes):
            sizes[distance] = end - begin
    return end


@primitive
def _write(table: Array, sizes: Array, hops: int, turned: bool, out: Array) -> None:
    """From `table[far << 4 | near]` for the nodes within reach of the far end, which it empties,
    and the sizes of the near end's levels."""
    out[hops, hops] = 0
    for near in range(hops + 1):
        i = near - 1 if near else hops
        beyond = sizes[near] - table[_ROOT << 4 | near]
        for far in range(1, hops + 1):
            count = table[far << 4 | near]
            out[(far - 1, i) if turned else (i, far - 1)] = count
            table[far << 4 | near], beyond = 0, beyond - count
        if near:
            out[(hops, i) if turned else (i, hops)] = beyond
        table[_ROOT << 4 | near] = 0


@kernel
def _count_bits(
    space: tuple[Array, Array, Array],
    start: int,
    stop: int,
    graph: tuple[Hops, Hops],
    sets: tuple[RowSets, RowSets],
    symmetric: bool,
    ends: Array,
    kept: Array,
    chosen: Array,
    groups: Groups,
    turned: Array,
    hops: int,
    cut: bool,
    counts: Array,
) -> None:
    (balls, queue, table), sizes = space, space[2][256:]
    near, far = balls[0], balls[1]
    for g in chosen[start:stop]:
        first, last = groups.starts[g], groups.starts[g + 1]
        u = groups.anchor[first]
        if not (symmetric and _recall(ends, kept, u, near)):
            _shells(graph[0], sets[0], u, groups.other[first] if cut else -1, near, queue)
        for a in range(1, hops + 1):
            sizes[a] = count_shared_bits(near[a], near[a])
        for i in range(first, last):
            v, listed = groups.other[i], far.shape[1]
            if not _recall(ends, kept, v, far):
                listed = _shells(graph[1], sets[1], v, u if cut else -1, far, queue)
            for b in range(1, hops + 1):
                far[b, u >> 6] &= ~(1 << (u & 63))
                table[b << 4] = count_shared_bits(far[b], far[b])
                for a in range(1, hops + 1):
                    if b == 1 and hops > 1 and listed < far.shape[1]:
                        shared = _count_among(between(queue, 0, listed), near[a])
                    else:
                        shared = count_shared_bits(near[a], far[b])
                    table[b << 4 | a], table[b << 4] = shared, table[b << 4] - shared
            for a in range(1, hops + 1):
                table[_ROOT << 4 | a] = near[a, v >> 6] >> (v & 63) & 1
            _write(table, sizes, hops, turned[groups.pair[i]], counts[groups.pair[i]])


@primitive
def _count_among(nodes: Array, bits: Array) -> int:
    count = 0
    for v in nodes:
        count += bits[np.uint64(v >> 6)] >> (v & 63) & 1
    return count


@primitive
def _shells(hops: Hops, sets: RowSets, root: int, barred: int, shells: Array, queue: Array) -> int:
    """Fills `shells[d]` with the nodes at distance d >= 1, and lists distance 1 first in `queue`.

    `shells[0]` gathers all that are nearer. Returns the number at distance 1.
    """
    nearer, depth, begin, end = shells[0], len(shells) - 1, 0, 0
    for distance in range(depth + 1):
        shell = shells[distance]
        for j in range(len(shell)):
            shell[j] = 0
    nearer[root >> 6] = 1 << (root & 63)
    for v in row(hops, root):
        if v != barred:
            queue[end], end = v, end + 1
            shells[1, v >> 6] |= 1 << (v & 63)
    listed = end
    for distance in range(2, depth + 1):
        level, begin = between(queue, begin, end), end
        last, shell = shells[distance - 1], shells[distance]
        for i in range(len(level)):
            fetch_ahead(hops, level, i)
            cols = row(hops, level[i])
            bits = row_bits(sets, level[i], len(cols))
            for j in range(len(bits)):
                shell[j] |= bits[j]
            for j in range(0 if len(bits) else len(cols)):
                shell[np.uint64(cols[j] >> 6)] |= 1 << (cols[j] & 63)
        for j in range(len(shell)):
            nearer[j] |= last[j]
            shell[j] &= ~nearer[j]
        for j in range(len(shell) if distance < depth else 0):
            word = shell[j]
            while word:
                queue[end], end, word = 64 * j + lowest_bit(word), end + 1, word & (word - 1)
    return listed
