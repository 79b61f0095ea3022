"""Each pair's walks, counted by their sequence of steps.

The end with more links is the *anchor*. Its walks of one step, and of two for paths of four, are
chained by the node where they end, once for all its pairs. The other end's walks then meet them.
"""

from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from ...interface import Pattern, Rows
from ...interface.relations import Batch, LinkRows, TooManyPaths
from ..lookup import distinct, relabel
from ..primitives.draws import random_word
from ..runtime.chunks import Chunks
from ..runtime.jit import ONE, ZERO, Array, kernel, primitive
from ..runtime.memory import allocate, blank
from ..structure import transpose
from ..vector.words import do_not_unroll
from ..walks.groups import Groups
from ..walks.lists import Lists, Pad
from .rows import (
    LinkArrays,
    Sight,
    arrays_of,
    groups_of,
    is_plain,
    sight_of,
    weight_at,
    whole_span,
)


class _Chains(NamedTuple):
    """The anchor's walks. Entry 0 is unused, so that it ends a chain."""

    heads: Array  # at `2 * node + steps - 1`, the last entry that ends at the node
    entries: Array  # [some, 4]: its place in `heads`, the entry before, code, weight's bits
    weights: Array  # the same memory, as floats


class _Tally(NamedTuple):
    """A table of the codes that one thread has met, with the present pair's weight of each."""

    codes: Array
    weights: Array
    used: Array  # how many slots are taken, and then which
    present: Array  # the slots of the present pair
    is_hashed: bool  # else a code is its own slot


def path_counts(graph: LinkRows, batch: Batch, max_length: int, most: int) -> tuple[Rows, Tensor]:
    count, num_codes = len(batch.source), (graph.num_steps + 1) ** max_length
    most, lists = min(most, num_codes), Lists(count)
    slots = min(num_codes, 1 << (2 * most).bit_length())
    with arrays_of(graph, batch.before, batch.cut) as arrays:
        anchor, other, work = (np.empty(count, np.int64) for _ in range(3))
        ends = batch.source.numpy(), batch.target.numpy()
        room = _choose_anchors(arrays, *ends, max_length, anchor, other, work)
        groups = groups_of(batch, anchor, other)
        chunks = Chunks.by_work(work[groups.pair])
        entries = allocate((chunks.threads, room + 2, 4), np.int64)
        listed = allocate((chunks.threads, 2, most + 2), np.int64)
        listed[:, 0, 0] = 0
        with blank(chunks.threads, 2 * (slots + graph.size), np.int64) as zeros:
            spaces = [
                (
                    _Chains(row[2 * slots :], own, own.view(np.float64)),
                    _Tally(
                        row[:slots], row[slots:].view(np.float64), used, present, slots < num_codes
                    ),
                )
                for row, own, (used, present) in zip(zeros, entries, listed, strict=True)
            ]
            lists.write(chunks, spaces, most + 1, groups.pair, _count, arrays, groups, max_length)
            codes = distinct(torch.from_numpy(np.concatenate([_emptied(t) for _, t in spaces])))
    if len(codes) > most:
        raise TooManyPaths

    sizes, found, weights = lists.joined()
    rowptr = torch.from_numpy(np.append(0, sizes.numpy().cumsum()))
    rows = Pattern(rowptr, relabel(codes, found, num_codes)[0], (count, len(codes)))
    for _ in range(2):  # two counting sorts put each row in order
        rows, order = transpose(rows, True)
        weights = weights.index_select(0, cast(Tensor, order))
    return Rows(rowptr, rows.col.long(), weights), codes


def _emptied(tally: _Tally) -> Array:
    slots = tally.used[1 : 1 + tally.used[0]]
    codes, tally.codes[slots] = tally.codes[slots], 0
    return codes


@kernel
def _choose_anchors(
    graph: LinkArrays,
    source: Array,
    target: Array,
    max_length: int,
    anchor: Array,
    other: Array,
    work: Array,
) -> int:
    """An anchor is twice its node, plus 1 if it is the source. Returns the room for chains."""
    room = 0
    for i in range(len(source)):
        u, v = source[i], target[i]
        is_source = _num_walks(graph, u, False) > _num_walks(graph, v, False)
        near, other[i] = (u, v) if is_source else (v, u)
        anchor[i], chained = 2 * near + is_source, _num_walks(graph, near, max_length == 4)
        work[i] = 100 + chained // 2 + 3 * _num_walks(graph, other[i], max_length > 2)
        work[i] *= 50 if max_length == 4 else 1
        room = max(room, chained)
    return room


@primitive
def _num_walks(graph: LinkArrays, node: int, two_steps: bool) -> int:
    start, stop = whole_span(graph, node)
    total = stop - start
    for position in range(start, stop if two_steps else start):
        first, last = whole_span(graph, np.int64(graph.col[position]))
        total += last - first
    return total


@primitive
def _digit(graph: LinkArrays, position: int, from_source: bool) -> int:
    return (graph.steps[np.uint64(position)] ^ (0 if from_source else graph.flip)) + 1


@primitive
def _two_digits(graph: LinkArrays, first: int, second: int, from_source: bool) -> int:
    base = graph.num_steps + 1
    return first * base + second if from_source else second * base + first


@primitive
def _link(chains: _Chains, size: int, head: int, code: int, weight: float) -> int:
    at, entries = np.uint64(size), chains.entries
    entries[at, 0], entries[at, 1], entries[at, 2] = head, chains.heads[np.uint64(head)], code
    chains.weights[at, 3], chains.heads[np.uint64(head)] = weight, size
    return size + 1


@primitive
def _chain(graph: LinkArrays, sight: Sight, chains: _Chains, anchor: int, two_steps: bool) -> int:
    """Returns the number of entries. Walks with the same steps and the same end share one."""
    node, is_source, size = anchor >> 1, anchor & 1 == 1, ONE
    start, stop = whole_span(graph, node)
    plain = is_plain(graph, sight, node)
    for position in range(start, stop):
        weight = (
            1.0 - graph.hidden[np.uint64(position)]
            if plain
            else weight_at(graph, sight, node, position)
        )
        if weight:
            digit = _digit(graph, position, is_source)
            size = _link(chains, size, 2 * np.int64(graph.col[np.uint64(position)]), digit, weight)

    fresh = size  # the entries from here on have the present first step
    for entry in range(1, size if two_steps else 0):
        middle, digit = chains.entries[entry, 0] >> 1, chains.entries[entry, 2]
        if entry > 1 and digit != chains.entries[entry - 1, 2]:
            fresh = size
        start, stop = whole_span(graph, middle)
        for position in range(start, stop):
            weight = chains.weights[entry, 3] * weight_at(graph, sight, middle, position)
            if weight:
                code = _two_digits(graph, digit, _digit(graph, position, is_source), is_source)
                head = 2 * np.int64(graph.col[position]) + 1
                same = chains.heads[head]
                while same >= fresh and chains.entries[same, 2] != code:
                    same = chains.entries[same, 1]
                if same >= fresh:
                    chains.weights[same, 3] += weight
                else:
                    size = _link(chains, size, head, code, weight)
    return size


@primitive
def _meet(
    chains: _Chains, head: int, factor: int, code: int, weight: float, tally: _Tally, size: int
) -> int:
    """Joins a walk to those of a chain: their codes times `factor`, plus its own."""
    entry = chains.heads[np.uint64(head)]
    while entry:
        at = np.uint64(entry)
        slot = whole = chains.entries[at, 2] * factor + code
        if tally.is_hashed:
            slot = random_word(whole, ONE) & (len(tally.codes) - 1)
            while tally.codes[slot] != 0 and tally.codes[slot] != whole:
                slot = (slot + 1) & (len(tally.codes) - 1)
        if tally.codes[np.uint64(slot)] == 0:
            if tally.used[0] == len(tally.used) - 2:
                raise TooManyPaths
            tally.used[0] += 1
            tally.codes[slot], tally.used[tally.used[0]] = whole, slot
        before, added = tally.weights[np.uint64(slot)], weight * chains.weights[at, 3]
        tally.weights[np.uint64(slot)], tally.present[np.uint64(size)] = before + added, slot
        size, entry = size + ((before == 0) & (added != 0)), chains.entries[at, 1]
    return size


@primitive
def _tally_pair(
    graph: LinkArrays,
    sight: Sight,
    chains: _Chains,
    tally: _Tally,
    node: int,
    from_source: bool,
    max_length: int,
) -> int:
    """Walks from the other end, and returns the number of codes. The source's digits lead."""
    base = graph.num_steps + 1
    size = _meet(chains, 2 * node, ONE, ZERO, 1.0, tally, ZERO)
    start, stop = whole_span(graph, node)
    for position in range(start, stop if max_length > 1 else start):
        middle = np.int64(graph.col[np.uint64(position)])
        if max_length == 2 and chains.heads[np.uint64(2 * middle)] == 0:
            continue
        weight = weight_at(graph, sight, node, position)
        if weight == 0:
            continue
        digit = _digit(graph, position, from_source)
        factor, code = (ONE, digit * base) if from_source else (base, digit)
        size = _meet(chains, 2 * middle, factor, code, weight, tally, size)

        first, last = whole_span(graph, middle) if max_length > 2 else (ZERO, ZERO)
        for second in range(first, last):
            head = 2 * np.int64(graph.col[np.uint64(second)])
            if chains.heads[np.uint64(head)] | chains.heads[np.uint64(head + 1)] == 0:
                continue
            code = _two_digits(graph, digit, _digit(graph, second, from_source), from_source)
            both = weight * weight_at(graph, sight, middle, second)
            for steps in range(2 if both else 0):
                code *= base if from_source else 1
                factor = ONE if from_source else base * base
                size = _meet(chains, head + steps, factor, code, both, tally, size)
    return size


@kernel
def _count(
    space: tuple[_Chains, _Tally],
    start: int,
    stop: int,
    pad: Pad,
    owners: Array,
    graph: LinkArrays,
    groups: Groups,
    max_length: int,
) -> tuple[int, int]:
    chains, tally = space
    i, at, apart = start, 0, len(groups.starts) > len(owners)
    while i < stop and at + pad.most <= len(pad.targets):
        anchor, sight = groups.anchor[i], sight_of(graph, owners[i])
        chained = _chain(graph, sight, chains, anchor, max_length == 4)
        while i < stop and at + pad.most <= len(pad.targets) and groups.anchor[i] == anchor:
            other = groups.other[i]
            size = _tally_pair(graph, sight, chains, tally, other, anchor & 1 == 0, max_length)
            for j in range(size):
                do_not_unroll()
                slot, to = np.uint64(tally.present[j]), np.uint64(at + j)
                pad.targets[to], pad.scores[to] = tally.codes[slot], tally.weights[slot]
                tally.weights[slot] = 0.0
            pad.counts[owners[i]], at, i = size, at + size, i + 1
            if apart:
                break
        for entry in range(1, chained):
            do_not_unroll()
            chains.heads[np.uint64(chains.entries[np.uint64(entry), 0])] = 0
    return i, at
