"""All the hops of a sample in one kernel: draw, read the columns, number them, sort each row."""

from typing import NamedTuple

import numpy as np

from ..primitives.draws import Picks, random_word
from ..runtime.jit import Array, kernel, primitive
from ..vector.blocks import LANES, lanes_below, load
from ..vector.words import between, count_ones, prefetch
from .choices import ZERO
from .frontier import FULL, Drawn, Extras, Step, draw_rows
from .numbering import TREE, number_by_hash, number_directly, rank, rehash

_AHEAD = 32


class Task(NamedTuple):
    rowptr: Array
    col: Array
    relations: Array
    node_ptr: Array
    counts: Array
    shares: Array
    streams: Array
    gaps: Array
    gaps_early: bool
    induced: bool


class Sample(NamedTuple):
    """The result. Edges lie step after step, a step being one relation in one hop."""

    nodes: Array  # [T, capacity + 1] keys
    rowptr: Array  # [R, capacity + 1]
    ends: Array  # [2, capacity]: columns, then rows
    positions: Array
    factors: Array


class Space(NamedTuple):
    """All the memory of a call, which the next call uses again."""

    sample: Sample
    drawn: Drawn
    picks: Picks
    table: Array  # a slot for each node of the graph, all zero between calls
    hashes: Array  # [T, 4 * capacity], for disjoint trees
    hash_sizes: Array
    ranks: Array
    spare: Array


@kernel
def run_hops(task: Task, space: Space, reached: Array, spans: Array, extras: Extras | None) -> int:
    """Grows a sample from the seeds in `space.sample.nodes`. Returns 0, or why it stopped.

    `reached[h, t]` is the number of nodes of type t after h - 1 hops: row 0 is zero, and row 1
    counts the seeds. `spans[h, r]` is where a step's edges start and end.
    """
    nodes, hashed = space.sample.nodes, False
    if extras is not None:
        hashed = extras.disjoint
    for t in range(len(nodes)):
        space.hash_sizes[t] = 0
        for i in range(0 if hashed else reached[1, t]):
            slot = task.node_ptr[t] + nodes[t, i]
            space.table[slot] = space.table[slot] or i + 1

    size = hop = ZERO
    for hop in range(len(task.counts) + task.induced):
        for t in range(len(nodes)):
            reached[hop + 2, t] = reached[hop + 1, t]
        if hop == len(task.counts):
            size = ZERO
        for r in range(len(task.relations)):
            if size >= 0:
                spans[hop, r, 0] = size
                size = spans[hop, r, 1] = _step(task, space, reached, hop, r, size, extras)
        if size < 0:
            break

    for t in range(0 if hashed else len(nodes)):
        for i in range(max(reached[1, t], reached[hop + 2, t])):
            space.table[np.uint64(task.node_ptr[t] + nodes[t, i])] = 0
    return min(size, 0)


@kernel
def copy_edges(
    sample: Sample, spans: Array, r: int, names: Array, ends: Array, ids: Array, factors: Array
) -> None:
    """Joins a relation's steps, for as many rows of `ends` as are wanted."""
    size = 0
    for hop in range(len(spans)):
        start, stop = spans[hop, r, 0], spans[hop, r, 1]
        for side in range(len(ends)):
            _copy(sample.ends[side][start:stop], ends[side][size:])
        _copy(sample.positions[start:stop], ids[size:])
        if len(factors):
            _copy(sample.factors[start:stop], factors[size:])
        size += stop - start
    for j in range(size if len(names) else 0):
        prefetch(names, ids[np.uint64(min(j + _AHEAD, size - 1))])
        ids[j] = names[np.uint64(ids[j])]


@primitive
def _copy(values: Array, out: Array) -> None:
    for j in range(len(values)):
        out[j] = values[j]


@primitive
def _step(
    task: Task, space: Space, reached: Array, hop: int, r: int, at: int, extras: Extras | None
) -> int:
    """Appends one step's edges at `at`, and returns where they end."""
    sample, drawn, closing = space.sample, space.drawn, hop == len(task.counts)
    own, other = task.relations[r, 1], task.relations[r, 2]
    first = ZERO if closing else reached[hop, own]
    rows = sample.nodes[own][first : reached[hop + 1, own]]
    nodes, count, hashed = sample.nodes[other], reached[hop + 2, other], False
    table = space.table[task.node_ptr[other] :]
    if extras is not None:
        hashed = extras.disjoint
        if hashed:
            table = space.hashes[other][: _make_room(space, other, count, ZERO)]

    k, share, stream = ZERO + 2**62, 0.0, ZERO
    if not closing:
        k, share, stream = task.counts[hop, r], task.shares[hop, r], task.streams[hop]
    step = Step(
        task.rowptr[task.relations[r, 0] :],
        task.col,
        task.gaps[: 0 if task.gaps_early and hop else len(task.gaps)],
        k,
        share,
        random_word(stream, -r) if r else stream,
        random_word(stream, other),
        task.relations[r, 3] != 0,
        closing,
        table,
        nodes,
    )
    size = draw_rows(step, rows, drawn, len(sample.positions) - max(at, count), space.picks, extras)
    if size < 0:
        return size
    if count + size > len(sample.positions):
        return FULL

    # One flat loop, so that its cache misses overlap.
    keys = drawn.keys[:size]
    for j in range(size):
        keys[j] = task.col[np.uint64(drawn.positions[j])]
    if extras is not None:  # noqa: SIM102 (Numba prunes only a test that stands alone)
        if hashed:
            for i in range(len(rows)):
                for j in range(drawn.ends[i - 1] if i else 0, drawn.ends[i]):
                    keys[j] += rows[i] >> TREE << TREE
            table = space.hashes[other][: _make_room(space, other, count, size)]
            count = number_by_hash(keys, table, nodes, count, drawn.numbers)
    if not hashed:
        count = number_directly(keys, table, nodes, count, drawn.numbers)
    reached[hop + 2, other] = count

    # Flat again: a loop over each short row would mispredict its end.
    rowptr, row_starts, numbers = sample.rowptr[r][first:], drawn.keys, drawn.numbers
    sample.rowptr[r, 0] = 0
    for j in range(size):
        row_starts[j] = 0
    for i in range(len(rows)):
        row_starts[np.uint64(drawn.ends[i])] += 1
        rowptr[i + 1] = rowptr[0] + drawn.ends[i]
    i, before, base, ends = ZERO, rowptr[0], step.rowptr[0], sample.ends
    for j in range(size):
        i += row_starts[j]
        begin, end = rowptr[np.uint64(i)] - before, rowptr[np.uint64(i + 1)] - before
        if step.timed:
            place = j - begin
        elif end - begin <= LANES:
            smaller = lanes_below(load(numbers, begin, numbers[j]), numbers[j])
            place = count_ones(smaller & ((1 << (end - begin)) - 1))
        else:
            if j == begin:
                rank(between(numbers, begin, end), count, space.ranks, space.spare)
            place = space.ranks[np.uint64(j - begin)]
        to = np.uint64(at + begin + place)
        ends[0, to], ends[1, to] = numbers[j], first + i
        sample.positions[to] = drawn.positions[j] - base
        if extras is not None:
            sample.factors[to] = drawn.factors[j]
    return at + size


@primitive
def _make_room(space: Space, t: int, count: int, more: int) -> int:
    size = rehash(space.hashes[t], space.hash_sizes[t], space.sample.nodes[t][:count], more)
    space.hash_sizes[t] = size
    return size
