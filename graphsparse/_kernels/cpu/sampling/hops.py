"""All the hops of a sample in one kernel: draw, read the columns, number them, sort each row."""

from typing import NamedTuple

import numpy as np

from ...interface import UNLIMITED
from ..primitives.arrays import copy_exactly
from ..primitives.draws import Picks, random_word
from ..runtime.jit import ZERO, Array, kernel, primitive
from ..vector.blocks import LANES, append_bits, lanes_below, load
from ..vector.words import between, count_ones, prefetch
from .frontier import Drawn, Extras, Step, draw_rows, open_rows
from .numbering import NODE, TREE, number_by_hash, number_directly, rank, rehash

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
    incident_ptr: Array  # these two are empty if there is one relation
    incident: Array


class Sample(NamedTuple):
    """The result. Edges lie step after step, a step being one relation in one hop."""

    nodes: Array  # [T, capacity + 1] keys
    rowptr: Array  # [capacity + 1], if there is one relation
    ends: Array  # [2, capacity]: columns, then rows
    positions: Array
    factors: Array


class Space(NamedTuple):
    """All the memory of a call, which the next call uses again."""

    sample: Sample
    drawn: Drawn
    picks: Picks
    table: Array  # a slot for each node of the graph, all zero between calls
    hashes: Array  # [T, 6 * capacity + 1], for disjoint trees
    hash_sizes: Array
    waiting: Array  # for each relation, a bit for each node of the frontier that has entries in it
    ranks: Array
    spare: Array


@kernel
def run_hops(task: Task, space: Space, reached: Array, spans: Array, extras: Extras | None) -> int:
    """Grows a sample from the seeds in `space.sample.nodes`, and returns the room that it needs.

    It stops at a step that needs more than the space has, or that meets a bad weight.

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

    size, hop, capacity = ZERO, ZERO, len(space.sample.positions)
    for hop in range(len(task.counts) + task.induced):
        closing = hop == len(task.counts)
        for t in range(len(nodes)):
            reached[hop + 2, t] = reached[hop + 1, t]
            frontier = nodes[t][ZERO if closing else reached[hop, t] : reached[hop + 1, t]]
            _mark_waiting(task, task.node_ptr[t], frontier, space.waiting)
        if closing:
            size = ZERO
        for r in range(len(task.relations)):
            if 0 <= size <= capacity:
                spans[hop, r, 0] = size
                size = spans[hop, r, 1] = _step(task, space, reached, hop, r, size, extras)
        if not 0 <= size <= capacity:
            break

    for t in range(0 if hashed else len(nodes)):
        for i in range(max(reached[1, t], reached[hop + 2, t])):
            space.table[np.uint64(task.node_ptr[t] + nodes[t, i])] = 0
    return size


@kernel
def copy_edges(
    sample: Sample, spans: Array, sides: int, names: Array, ends: Array, ids: Array, factors: Array
) -> None:
    """Joins each relation's steps. `ends` gets a block of `[sides, its edges]` for each."""
    size = block = 0
    for r in range(spans.shape[1]):
        for side in range(sides):
            for hop in range(len(spans)):
                start, stop = spans[hop, r, 0], spans[hop, r, 1]
                copy_exactly(sample.ends[side][start:stop], ends[block:])
                block += stop - start
        for hop in range(len(spans)):
            start, stop = spans[hop, r, 0], spans[hop, r, 1]
            copy_exactly(sample.positions[start:stop], ids[size:])
            if len(factors):
                copy_exactly(sample.factors[start:stop], factors[size:])
            size += stop - start
    for j in range(size if len(names) else 0):
        prefetch(names, ids[np.uint64(min(j + _AHEAD, size - 1))])
        ids[j] = names[np.uint64(ids[j])]


@primitive
def _mark_waiting(task: Task, first_node: int, frontier: Array, waiting: Array) -> None:
    """So that a hop's time does not grow with the relations that its nodes lack."""
    for i in range(len(frontier) if len(task.incident_ptr) else 0):
        u = first_node + (frontier[i] & NODE)
        for r in between(task.incident, task.incident_ptr[u], task.incident_ptr[u + 1]):
            waiting[np.uint64(r), i >> 6] |= 1 << (i & 63)


@primitive
def _list_active(task: Task, count: int, waiting: Array, active: Array) -> int:
    if not len(task.incident_ptr):
        for i in range(count):
            active[i] = i
        return count
    size = ZERO
    for word in range((count + 63) >> 6):
        if waiting[word]:
            size = append_bits(active, size, np.int32(64 * word), waiting[word])
            waiting[word] = 0
    return size


@primitive
def _step(
    task: Task, space: Space, reached: Array, hop: int, r: int, at: int, extras: Extras | None
) -> int:
    """Appends one step's edges at `at`, and returns where they end."""
    sample, drawn, closing = space.sample, space.drawn, hop == len(task.counts)
    own, other = task.relations[r, 1], task.relations[r, 2]
    first = ZERO if closing else reached[hop, own]
    frontier = sample.nodes[own][first : reached[hop + 1, own]]
    active = drawn.active[: _list_active(task, len(frontier), space.waiting[r], drawn.active)]
    nodes, count, hashed = sample.nodes[other], reached[hop + 2, other], False
    table = space.table[task.node_ptr[other] :]
    if extras is not None:
        hashed = extras.disjoint
        if hashed:
            table = space.hashes[other][: _make_room(space, other, count, ZERO)]

    k, share, stream = ZERO + UNLIMITED, 0.0, ZERO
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
    open_rows(step, frontier, active, drawn, extras)
    room, bounds = len(sample.positions) - max(at, count), drawn.bounds
    size = draw_rows(step, frontier, active, drawn, room, space.picks, extras)
    if not 0 <= size <= room:
        return size if size < 0 else size + max(at, count)

    # One flat loop, so that its cache misses overlap.
    keys, numbers, owners = drawn.keys[:size], drawn.numbers, sample.ends[1][at : at + size]
    for j in range(size):
        keys[j] = task.col[np.uint64(drawn.positions[j])]
    _find_owners(bounds[: len(active) + 1], owners)
    if extras is not None:  # noqa: SIM102 (Numba prunes only a test that stands alone)
        if hashed:
            for j in range(size):
                keys[j] += frontier[np.uint64(active[np.uint64(owners[j])])] >> TREE << TREE
            table = space.hashes[other][: _make_room(space, other, count, size)]
            count = number_by_hash(keys, table, nodes, count, numbers)
    if not hashed:
        count = number_directly(keys, table, nodes, count, numbers)
    reached[hop + 2, other] = count

    for i in range(0 if len(task.incident_ptr) else len(active)):
        sample.rowptr[first + i] = at + bounds[i]
    for j in range(size):
        a, place = np.uint64(owners[j]), j
        if not step.timed:
            begin, end = bounds[a], bounds[a + np.uint64(1)]
            if end - begin <= LANES:
                smaller = lanes_below(load(numbers, begin, numbers[j]), numbers[j])
                place = begin + count_ones(smaller & ((1 << (end - begin)) - 1))
            else:
                if j == begin:
                    rank(between(numbers, begin, end), count, space.ranks, space.spare)
                place = begin + space.ranks[np.uint64(j - begin)]
        to = np.uint64(at + place)
        sample.ends[0, to], sample.positions[to] = numbers[j], drawn.positions[j]
        owners[j] = first + active[a]
        if extras is not None:  # noqa: SIM102
            if extras.replace or extras.labor:
                sample.factors[to] = drawn.factors[j]
    return at + size


@primitive
def _find_owners(bounds: Array, owners: Array) -> None:
    """Each entry's row. A loop over each short row would mispredict its end."""
    for j in range(len(owners)):
        owners[j] = 0
    for a in range(1, len(bounds)):
        if bounds[a] < len(owners):
            owners[np.uint64(bounds[a])] = a
    latest = 0
    for j in range(len(owners)):
        owners[j] = latest = max(latest, owners[j])


@primitive
def _make_room(space: Space, t: int, count: int, more: int) -> int:
    size = rehash(space.hashes[t], space.hash_sizes[t], space.sample.nodes[t][:count], more)
    space.hash_sizes[t] = size
    return size
