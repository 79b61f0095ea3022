"""Draws from the rows of one relation, for the nodes that the last hop reached."""

import math
from typing import NamedTuple

import numpy as np

from ...interface import UNLIMITED
from ...interface.sampling import MAX_EDGES
from ..primitives.arrays import GROUP, lower_bound, lower_bounds
from ..primitives.draws import Picks, draw_distinct, random_fraction, random_word
from ..runtime.jit import ZERO, Array, primitive
from ..vector.blocks import LANES
from ..vector.words import between
from .choices import (
    add_up,
    chance_per_weight,
    draw_repeated,
    draw_weighted,
    keep_whole,
    step_over,
)
from .numbering import NODE, TREE, slot_of

#: A kernel returns `BAD_WEIGHT - position` in place of a size.
BAD_WEIGHT = -1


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

    active: Array  # which nodes of the frontier draw; a *row* is an index into this
    begins: Array  # the positions that each row can see
    stops: Array
    bounds: Array  # where each row's entries start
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
    limits: Array
    narrow_weights: Array  # at most one of these two is not empty
    wide_weights: Array
    weights: Array  # from here on, space for one row
    sums: Array
    tally: Array


@primitive
def open_rows(
    step: Step, frontier: Array, active: Array, drawn: Drawn, extras: Extras | None
) -> None:
    """Fills `drawn.begins` and `stops`, in loops so plain that their cache misses overlap."""
    for a in range(len(active)):
        u = np.uint64(frontier[np.uint64(active[a])] & NODE)
        drawn.begins[a], drawn.stops[a] = step.rowptr[u], step.rowptr[u + np.uint64(1)]
    if extras is not None:
        for first in range(0, len(active) if step.timed else 0, GROUP):
            size = min(GROUP, len(active) - first)
            at, deadlines = drawn.bounds[:size], drawn.keys
            for j in range(size):
                at[j] = drawn.begins[first + j]
                deadlines[j] = extras.limits[frontier[active[first + j]] >> TREE, 0]
            lower_bounds(extras.times, at, drawn.stops[first:], deadlines)
            for j in range(size):
                drawn.stops[first + j] = at[j]


@primitive
def draw_rows(
    step: Step,
    frontier: Array,
    active: Array,
    drawn: Drawn,
    room: int,
    picks: Picks,
    extras: Extras | None,
) -> int:
    """Fills `drawn.bounds`, `positions` and `factors`, and returns the number of entries.

    Once they exceed `room` it only counts them, so that too large a sample takes no memory.
    """
    size, last, gaps, is_uniform = ZERO, ZERO, step.gaps, True
    if extras is not None:
        is_weighted = len(extras.narrow_weights) + len(extras.wide_weights) > 0
        is_uniform = not (is_weighted or extras.replace or extras.labor or step.closing)
    drawn.bounds[0] = 0
    for a in range(len(active)):
        i, begin, end, first = active[a], drawn.begins[a], drawn.stops[a], last
        tree = frontier[np.uint64(i)] >> TREE
        if extras is not None:  # noqa: SIM102 (Numba prunes only a test that stands alone)
            if len(extras.limits):
                gaps = between(step.gaps, extras.limits[tree, 1], extras.limits[tree, 2])
                first = last = ZERO
        # When rows ascend, one row's gaps mostly start where the last one's ended.
        if (first < len(gaps) and gaps[first] < begin) or (first and gaps[first - 1] >= begin):
            first = last = lower_bound(gaps, ZERO, len(gaps), begin)
        while last < len(gaps) and gaps[last] < end:
            last += 1
        n, own_gaps = end - begin - (last - first), between(gaps, first, last)
        k, at, stream = _quota(step, n), min(size, room), random_word(step.row_streams, i)
        if extras is not None:  # noqa: SIM102
            if extras.latest and step.timed and n > k:
                begin, n = begin + n - k, k
        positions, kept = between(drawn.positions, at, at + n + LANES), min(n, k)
        if is_uniform and size <= room:
            _uniform(stream, begin, k, positions, own_gaps, picks)
        if extras is not None:  # noqa: SIM102
            if not is_uniform:
                row = begin, between(positions, 0, n), between(drawn.factors, at, at + n), own_gaps
                kept = _choose(step, stream, tree << TREE, k, row, picks, extras)
                if kept < 0:
                    return kept
        size += kept
        drawn.bounds[a + 1] = size
        if size > MAX_EDGES:
            break
    return size


@primitive
def _quota(step: Step, n: int) -> int:
    return math.ceil(step.share * n * (1 - 1e-12)) if step.share else step.k  # 0.28 * 25 > 7


@primitive
def _uniform(stream: int, begin: int, k: int, positions: Array, gaps: Array, picks: Picks) -> None:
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


@primitive
def _choose(
    step: Step,
    stream: int,
    tree: int,
    k: int,
    row: tuple[int, Array, Array, Array],
    picks: Picks,
    extras: Extras,
) -> int:
    """Every way to draw but `_uniform`."""
    begin, positions, factors, gaps = row
    n, thread = len(positions), ZERO
    weighted = len(extras.narrow_weights) + len(extras.wide_weights) > 0
    replace = extras.replace and k < UNLIMITED
    listed = weighted or extras.labor or step.closing or not replace
    if listed:
        keep_whole(begin, positions, factors)
        step_over(gaps, positions)
    if step.closing:
        return _keep_known(step, tree, positions, extras.disjoint)
    if weighted:
        n = _keep_positive(positions, extras)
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
