"""The subgraphs that enclose pairs: one pass sizes them, another fills and labels them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...interface import Pattern, Rows
from ...interface.sampling import MAX_EDGES, check_sample_size
from ..primitives.arrays import NO_IDS, accumulate, position_of
from ..primitives.draws import random_word
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from ..runtime.memory import allocate
from ..vector.words import between, high_product, prefetch
from .numbering import rank

#: In a row this many times longer than the subgraph, the subgraph's nodes are searched for.
_HUB = 32
#: Up to this many entries of a row are prefetched, this many rows ahead.
_PREFETCHED, _AHEAD = 512, 3


class _Pairs(NamedTuple):
    rowptr: Array
    col: Array
    pairs: Array
    hops: int
    cap: int
    one_way: bool
    seed: int


class _Scratch(NamedTuple):
    """A row for each thread."""

    marks: Array  # each node's place in the subgraph plus one; all zero between pairs
    bits: Array  # the same set of nodes, small enough to stay in the cache
    nodes: Array
    dropped: Array  # met, but left out by the cap; later, a queue
    ranks: Array  # later, distances
    spare: Array
    counted: Array  # the edges so far


class _Blocks(NamedTuple):
    node_ptr: Array
    edge_ptr: Array
    nodes: Array
    labels: Array
    rowptr: Array
    col: Array
    positions: Array


def enclose(
    pattern: Pattern, pairs: Tensor, hops: int, cap: int, one_way: bool, seed: int
) -> tuple[Rows, Tensor, Tensor, Tensor]:
    n, count, col = pattern.shape[0], pairs.size(1), pattern.col.numpy()
    job = _Pairs(pattern.rowptr.numpy(), col, pairs.numpy(), hops, cap, one_way, seed)
    degree = 1 + len(col) / max(n, 1)
    size = min(n, 2 + hops * cap, 2 * (2 * degree) ** min(hops, 8))
    chunks = Chunks(count, count * size * (30 + 2 * degree))
    scratch = _Scratch(
        chunks.scratch(n, np.int32, zeroed=True),
        chunks.scratch(n // 64 + 1, np.int64, zeroed=True),
        chunks.scratch(n, np.int32),
        chunks.scratch(n, np.int32),
        chunks.scratch(n, np.int64),
        np.empty((chunks.threads, 3, max(n, 257)), np.int64),
        chunks.scratch(1, np.int64, zeroed=True),
    )
    node_ptr, edge_ptr = np.empty(count + 1, np.int64), np.empty(count + 1, np.int64)
    chunks.run(_enclose, job, scratch, _Blocks(node_ptr, edge_ptr, *[NO_IDS] * 5))
    check_sample_size(scratch.counted[:, 0].sum())

    num_nodes, num_edges = accumulate(node_ptr), accumulate(edge_ptr)
    sizes = num_nodes, num_nodes, num_nodes + 1, num_edges, num_edges
    out = _Blocks(node_ptr, edge_ptr, *(allocate(size, np.int64) for size in sizes))
    out.rowptr[-1] = num_edges
    chunks.run(_enclose, job, scratch, out)
    ptr, _, nodes, labels, *rows = map(torch.from_numpy, out)
    return Rows(*rows), nodes, ptr, labels


@kernel
def _enclose(
    thread: int, start: int, stop: int, job: _Pairs, scratch: _Scratch, out: _Blocks
) -> None:
    """Only counts, if `out` has no room for nodes."""
    marks, queue, ranks = scratch.marks[thread], scratch.dropped[thread], scratch.ranks[thread]
    bits = scratch.bits[thread]
    for b in range(start, stop):
        if not len(out.nodes) and _total(scratch.counted) > MAX_EDGES:
            return
        nodes = scratch.nodes[thread]
        nodes = nodes[: _reach(job, b, marks, nodes, queue)]
        # In order of id after the pair itself, so that rows come out sorted.
        rank(nodes[2:], len(marks), ranks, scratch.spare[thread])
        for i in range(2, len(nodes)):
            queue[ranks[i - 2]] = nodes[i]
        for i in range(2, len(nodes)):
            nodes[i] = queue[i - 2]
            marks[nodes[i]] = i + 1
            # The pair's own two columns come first in a row, so the scan must pass them by.
            bits[nodes[i] >> 6] |= 1 << (nodes[i] & 63)
        if len(out.nodes):
            _fill(job, b, nodes, marks, bits, out)
            _label(out, b, queue, ranks)
        else:
            out.node_ptr[b + 1], out.edge_ptr[b + 1] = len(nodes), _count(job, nodes, bits)
            scratch.counted[thread, 0] += out.edge_ptr[b + 1]
        for u in nodes:
            marks[u] = bits[u >> 6] = 0


@primitive
def _total(counted: Array) -> int:
    total = 0
    for thread in range(len(counted)):
        total += counted[thread, 0]
    return total


@primitive
def _reach(job: _Pairs, b: int, marks: Array, nodes: Array, dropped: Array) -> int:
    """Lists the pair and the nodes within reach. As in SEAL, one that a cap drops stays out."""
    nodes[0], nodes[1] = job.pairs[0, b], job.pairs[1, b]
    marks[nodes[0]] = marks[nodes[1]] = 1
    first, size, num_dropped, stream = 0, 2, 0, random_word(job.seed, b)
    for _ in range(job.hops):
        last = size
        for u in nodes[first:last]:
            for v in between(job.col, job.rowptr[u], job.rowptr[u + 1]):
                nodes[np.uint64(size)] = v
                size += marks[np.uint64(v)] == 0
                marks[np.uint64(v)] = 1
        if size - last > job.cap:
            for i in range(last, last + job.cap):
                j = i + high_product(random_word(stream, i), size - i)
                nodes[i], nodes[j] = nodes[j], nodes[i]
            for v in nodes[last + job.cap : size]:
                dropped[num_dropped] = v
                num_dropped += 1
            size = last + job.cap
        first = last
        if size == last:
            break
    for v in dropped[:num_dropped]:
        marks[v] = 0
    for v in nodes[:size]:
        prefetch(job.rowptr, v)
    return size


@primitive
def _to_end(job: _Pairs, nodes: Array, i: int, end: int) -> int:
    """The position of the edge from node i to one end of the pair; -1 if absent or its own."""
    is_own = i + end == 1 and (i == 0 or not job.one_way)
    return -1 if is_own else position_of(job.rowptr, job.col, nodes[i], nodes[end])


@primitive
def _prefetch_row(job: _Pairs, nodes: Array, i: int) -> None:
    u = nodes[min(i, len(nodes) - 1)]
    for at in range(job.rowptr[u], min(job.rowptr[u + 1], job.rowptr[u] + _PREFETCHED), 16):
        prefetch(job.col, at)


@primitive
def _has(bits: Array, v: int) -> int:
    return bits[np.uint64(v >> 6)] >> (v & 63) & 1


@primitive
def _count(job: _Pairs, nodes: Array, bits: Array) -> int:
    total = 0
    for i, u in enumerate(nodes):
        _prefetch_row(job, nodes, i + _AHEAD)
        row = between(job.col, job.rowptr[u], job.rowptr[u + 1])
        for end in range(2):
            total += _to_end(job, nodes, i, end) >= 0
        if len(row) > _HUB * len(nodes):
            for v in nodes[2:]:
                total += position_of(job.rowptr, job.col, u, v) >= 0
        else:
            for j in range(len(row)):
                total += _has(bits, row[j])
    return total


@primitive
def _fill(job: _Pairs, b: int, nodes: Array, marks: Array, bits: Array, out: _Blocks) -> None:
    base, size, limit = out.node_ptr[b], out.edge_ptr[b], out.edge_ptr[b + 1]
    for i, u in enumerate(nodes):
        _prefetch_row(job, nodes, i + _AHEAD)
        out.nodes[base + i], out.rowptr[base + i] = u, size
        begin, end = job.rowptr[u], job.rowptr[u + 1]
        is_hub = end - begin > _HUB * len(nodes)
        for j in range(len(nodes) if is_hub else 2):
            if j < 2:
                at = _to_end(job, nodes, i, j)
            else:
                at = position_of(job.rowptr, job.col, u, nodes[j])
            if at >= 0:
                out.col[size], out.positions[size] = base + j, at
                size += 1
        first = size
        for at in range(begin, begin if is_hub else end):
            if size == limit:  # the next slot is another pair's
                break
            out.positions[np.uint64(size)] = at
            size += _has(bits, job.col[np.uint64(at)])
        for j in range(first, size):
            v = job.col[np.uint64(out.positions[np.uint64(j)])]
            out.col[np.uint64(j)] = base + marks[np.uint64(v)] - 1


@primitive
def _label(out: _Blocks, b: int, queue: Array, distances: Array) -> None:
    """Double-radius labels, from each node's distance to either end without the other."""
    base, n = out.node_ptr[b], out.node_ptr[b + 1] - out.node_ptr[b]
    labels = out.labels[base : base + n]
    for end in range(2):
        found = distances[:n] if end else labels
        for i in range(n):
            found[i] = -1
        found[0] = found[1] = 0
        queue[0], head, size = end, 0, 1
        while head < size < n - 1:
            u = queue[head]
            stop = out.rowptr[base + u + 1] if u + 1 < n else out.edge_ptr[b + 1]
            for v in between(out.col, out.rowptr[base + u], stop):
                if found[np.uint64(v - base)] < 0:
                    found[v - base], queue[size] = found[u] + 1, v - base
                    size += 1
            head += 1
    for i in range(2, n):
        nearer, total = min(labels[i], distances[i]), labels[i] + distances[i]
        half = total >> 1
        labels[i] = 1 + nearer + half * (half + (total & 1) - 1) if nearer > 0 else 0
    labels[0] = labels[1] = 1
