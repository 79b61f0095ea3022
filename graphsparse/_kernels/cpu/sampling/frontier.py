"""Draws from the rows of one relation, for the nodes that the last hop reached."""

import math
from typing import NamedTuple

import numpy as np

from ..primitives.arrays import lower_bound
from ..primitives.draws import Picks, draw_distinct, random_fraction, random_word
from ..runtime.jit import Array, primitive
from ..vector.blocks import LANES
from ..vector.words import between, prefetch
from .choices import (
    ZERO,
    add_up,
    chance_per_weight,
    draw_repeated,
    draw_weighted,
    keep_whole,
    step_over,
)
from .numbering import NODE, TREE, slot_of

#: What a kernel returns in place of a size: no room, or `BAD_WEIGHT - position`.
FULL, BAD_WEIGHT = -1, -2
_AHEAD = 16


class Step(NamedTuple):
    rowptr: Array  # of this relation alone
    col: Array
    gaps: Array  # hidden positions
    k: int
    share: float
    row_streams: int
    node_stream: int  # LABOR's, which every row shares
    timed: bool
    closing: bool  # keep just the entries whose nodes are in `table`, and all of those
    table: Array
    nodes: Array


class Drawn(NamedTuple):
    """One step's entries. Beyond the space's capacity, each array has room for a row and LANES."""

    ends: Array  # where each row's entries end
    positions: Array
    factors: Array
    keys: Array
    numbers: Array


class Extras(NamedTuple):
    """What only the rarer modes read. Passing None in its place leaves them uncompiled."""

    replace: bool
    labor: bool
    latest: bool
    disjoint: bool
    times: Array
    deadlines: Array
    narrow_weights: Array  # at most one of these two is not empty
    wide_weights: Array
    weights: Array  # from here on, space for one row
    sums: Array
    tally: Array


@primitive
def draw_rows(
    step: Step, rows: Array, drawn: Drawn, room: int, picks: Picks, extras: Extras | None
) -> int:
    """Fills `drawn.ends`, `positions` and `factors`, and returns the number of entries."""
    size, last, gaps = ZERO, ZERO, step.gaps
    for i in range(len(rows)):
        prefetch(step.rowptr, rows[np.uint64(min(i + _AHEAD, len(rows) - 1))] & NODE)
        u = rows[i] & NODE
        begin, end, first = step.rowptr[np.uint64(u)], step.rowptr[np.uint64(u + 1)], last
        if extras is not None:  # noqa: SIM102 (Numba prunes only a test that stands alone)
            if step.timed:
                end = lower_bound(extras.times, begin, end, extras.deadlines[rows[i] >> TREE])
        # When rows ascend, one row's gaps mostly start where the last one's ended.
        if (first < len(gaps) and gaps[first] < begin) or (first and gaps[first - 1] >= begin):
            first = last = lower_bound(gaps, ZERO, len(gaps), begin)
        while last < len(gaps) and gaps[last] < end:
            last += 1
        n, own_gaps = end - begin - (last - first), between(gaps, first, last)
        positions = between(drawn.positions, size, size + n + LANES)
        stream = random_word(step.row_streams, i)
        if extras is None:
            kept = _uniform(stream, begin, _quota(step, n), positions, own_gaps, picks)
        else:
            factors, tree = between(drawn.factors, size, size + n), rows[i] - u
            kept = _choose(step, stream, tree, begin, positions, factors, own_gaps, picks, extras)
            if kept < 0:
                return kept
        size += kept
        drawn.ends[i] = size
        if size > room:
            return FULL
    return size


@primitive
def _quota(step: Step, n: int) -> int:
    return math.ceil(step.share * n * (1 - 1e-12)) if step.share else step.k  # 0.28 * 25 > 7


@primitive
def _uniform(stream: int, begin: int, k: int, positions: Array, gaps: Array, picks: Picks) -> int:
    """`positions` has room for the row and LANES more, so that a short one takes no branch."""
    n = len(positions) - LANES
    if n <= k:
        for j in range(LANES):
            positions[j] = begin + j
        for j in range(LANES, n):
            positions[j] = begin + j
    else:
        draw_distinct(stream, n, k, picks, ZERO)
        n = k
        for j in range(k):
            positions[j] = begin + picks.ordered[0, j]
    step_over(gaps, between(positions, 0, n))
    return n


@primitive
def _choose(
    step: Step,
    stream: int,
    tree: int,
    begin: int,
    positions: Array,
    factors: Array,
    gaps: Array,
    picks: Picks,
    extras: Extras,
) -> int:
    n, thread = len(positions) - LANES, ZERO
    k = _quota(step, n)
    if extras.latest and step.timed and n > k:
        begin, n = begin + n - k, k
    weighted = len(extras.narrow_weights) + len(extras.wide_weights) > 0
    replace = extras.replace and k < 2**62
    listed = weighted or extras.labor or step.closing
    if not (listed or replace):
        kept = _uniform(stream, begin, k, positions[: n + LANES], gaps, picks)
        for j in range(kept):
            factors[j] = 1
        return kept
    if listed:
        keep_whole(begin, positions[:n], factors[:n])
        step_over(gaps, positions[:n])
    if step.closing:
        return _keep_known(step, tree, positions[:n], extras.disjoint)
    if weighted:
        n = _keep_positive(positions[:n], extras)
        k = _quota(step, n)
    if n <= 0 or k == 0:
        return min(n, 0)
    if n <= k and not replace:
        return n

    weights = extras.weights[: n if weighted else 0]
    if extras.labor:
        return _labor(step, tree, k, positions[:n], factors, weights)
    if replace:
        add_up(weights, extras.sums)
        k = draw_repeated(stream, n, k, extras.sums[: len(weights)], picks, thread, extras.tally)
    else:
        draw_weighted(stream, weights, k, picks, thread, extras.sums)
    for j in range(k):
        pick = picks.ordered[0, j]
        positions[j] = positions[pick] if listed else begin + pick
        factors[j], extras.tally[pick] = max(extras.tally[pick], 1), 0
    if not listed:
        step_over(gaps, positions[:k])
    return k


@primitive
def _keep_known(step: Step, tree: int, positions: Array, hashed: bool) -> int:
    kept = 0
    for at in positions:
        key = tree + step.col[at]
        positions[kept] = at
        kept += step.table[slot_of(key, step.table, step.nodes) if hashed else key] != 0
    return kept


@primitive
def _keep_positive(positions: Array, extras: Extras) -> int:
    kept = 0
    for at in positions:
        weight = extras.wide_weights[at] if len(extras.wide_weights) else extras.narrow_weights[at]
        if not 0 <= weight < math.inf:
            return BAD_WEIGHT - at
        positions[kept], extras.weights[kept] = at, weight
        kept += weight > 0
    return kept


@primitive
def _labor(step: Step, tree: int, k: int, positions: Array, factors: Array, weights: Array) -> int:
    """Each node rolls once in a hop, for all the rows that list it, so their samples overlap."""
    kept, chance, largest = 0, k / len(positions), 0.0
    for weight in weights:
        largest = max(largest, weight)
    scale = chance_per_weight(weights, k, largest)
    for j, at in enumerate(positions):
        if len(weights):
            chance = min(1.0, scale * (weights[j] / largest))
        if random_fraction(step.node_stream, tree + step.col[np.uint64(at)]) < chance:
            positions[kept], factors[kept] = at, 1 / chance
            kept += 1
    return kept
