"""Orders a batch so that pairs with a common end, their *anchor*, share the work done from it."""

from typing import NamedTuple

import numpy as np

from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel
from ..runtime.memory import allocate, blank
from .costs import SPREAD, Costs, lanes_cost, walk_cost
from .hops import Hops, length

#: In place of a number of steps from the anchor: all but the last one, in lanes.
IN_LANES = -1


class Groups(NamedTuple):
    """Group g holds the pairs `starts[g] : starts[g + 1]` of the other arrays."""

    starts: Array
    anchor: Array
    other: Array
    pair: Array  # its index in the batch


def grouped(anchor: Array, other: Array, index: Array | None = None, apart: bool = False) -> Groups:
    """Groups by ascending anchor; with `apart`, each pair is a group."""
    count = len(anchor)
    keys = np.sort(anchor << 31 | np.arange(count))  # several times as fast as an argsort
    order, anchor = keys & (2**31 - 1), keys >> 31
    firsts = np.arange(count) if apart else np.flatnonzero(np.diff(anchor, prepend=-1))
    index = order if index is None else index[order]
    return Groups(np.append(firsts, count), anchor, other[order], index)


def from_target(
    out: Hops, into: Hops, source: Array, target: Array, steps: int, costs: Costs, size: int
) -> Array:
    """Which pairs' walks cost less with the target as their anchor."""
    chosen = allocate(len(source), np.bool_)
    with blank(1, size, np.int32) as (mentions,):
        _tally(source, target, mentions, 1)
        chunks = Chunks(len(source), 40 * len(source))
        chunks.run(_choose_ends, out, into, source, target, mentions, steps, costs, chosen)
        _tally(source, target, mentions, -1)
    return chosen


def plan(out: Hops, into: Hops, groups: Groups, steps: int, costs: Costs) -> tuple[Array, Array]:
    """For each group, how many steps to take from its anchor, and what the group then costs."""
    count = len(groups.starts) - 1
    forward, work = allocate(count, np.int64), allocate(count, np.float64)
    Chunks(count, 40 * len(groups.pair)).run(_plan, out, into, groups, steps, costs, forward, work)
    return forward, work


@kernel
def _tally(source: Array, target: Array, mentions: Array, change: int) -> None:
    for i in range(len(source)):
        mentions[source[i]] += change
        mentions[target[i]] += change


@kernel
def _choose_ends(
    thread: int,
    start: int,
    stop: int,
    out: Hops,
    into: Hops,
    source: Array,
    target: Array,
    mentions: Array,
    steps: int,
    costs: Costs,
    chosen: Array,
) -> None:
    for i in range(start, stop):
        u, v = source[i], target[i]
        near, far, ours, theirs = length(out, u), length(into, v), np.inf, np.inf
        for forward in range(max(steps // 2, 1), steps):
            for turn in range(2):
                anchor, other, shared = (far, near, v) if turn else (near, far, u)
                own = walk_cost(costs, anchor, forward, SPREAD)
                own = min(own, lanes_cost(costs, anchor, forward)) if forward + 1 == steps else own
                cost = own / mentions[shared] + walk_cost(costs, other, steps - forward, 1.0)
                ours, theirs = (ours, min(theirs, cost)) if turn else (min(ours, cost), theirs)
        chosen[i] = theirs < ours


@kernel
def _plan(
    thread: int,
    start: int,
    stop: int,
    out: Hops,
    into: Hops,
    groups: Groups,
    steps: int,
    costs: Costs,
    forward: Array,
    work: Array,
) -> None:
    for g in range(start, stop):
        first, last = groups.starts[g], groups.starts[g + 1]
        near, far, count = length(out, groups.anchor[first]), 0, last - first
        for i in range(first, last):
            far += length(into, groups.other[i])
        forward[g], work[g] = IN_LANES, lanes_cost(costs, near, steps - 1) + far
        for ahead in range(steps):
            cost = walk_cost(costs, near, ahead, SPREAD)
            cost += count * walk_cost(costs, far / count, steps - ahead, 1.0 if ahead else SPREAD)
            if cost < work[g]:
                forward[g], work[g] = ahead, cost
        work[g] += 200 * count
