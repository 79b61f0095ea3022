"""The nodes at which walks from the two ends of a pair meet, with the weight of those walks."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...interface import UNLIMITED, Rows
from ...interface.walks import Network
from ..primitives.draws import Picks, allocate_picks, draw_distinct, put_in_order, random_word
from ..primitives.rows import RowSets
from ..primitives.sets import count_shared_bits
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from ..runtime.memory import allocate, blank
from ..vector.words import between, is_minus_zero
from .costs import SPREAD, Costs, costs_of
from .frontier import Frontier, advance, frontiers, gather, include, lay_out, put_away, spread
from .groups import Groups, grouped
from .hops import (
    Hops,
    bits_of,
    cut_of,
    fetch_ahead,
    fetch_bounds,
    fetch_row,
    hops_of,
    length,
    row,
    row_bits,
)
from .lists import Lists, Pad
from .tallies import Tally, allocate_tallies, tallied, tally_second_step

#: In place of a number of steps from the anchor: two, counted by `tally_second_step`.
_TALLIED = -1


class _Job(NamedTuple):
    """Walks of `far` steps lead from a pair's other end to the middle, and `near` to its anchor."""

    out: Hops
    into: Hops
    sets: RowSets  # of `out`
    into_sets: RowSets
    groups: Groups
    laid: Array  # for each pair, the steps that are taken from its anchor, or _TALLIED
    far: int
    near: int
    cut: bool
    cap: int
    seed: int


def walk_overlap(
    net: Network,
    source: Tensor,
    target: Tensor,
    steps: tuple[int, int],
    cut: bool,
    cap: int,
    seed: int,
) -> Rows:
    other, anchor = source.numpy(), target.numpy()
    if steps[0] > steps[1]:
        net, other, anchor, steps = net.reversed(), anchor, other, steps[::-1]
    groups, count = grouped(anchor, other, apart=cut), len(other)
    graph: list = [way.cached(form) for form in (hops_of, bits_of) for way in (net.out, net.into)]
    job = _Job._make([*graph, groups, allocate(count, np.int64), *steps, cut, cap, seed])
    work = allocate(count, np.float64)
    Chunks(len(groups.starts) - 1, 30 * count).run(_plan, job, costs_of(net), work)

    lists, chunks = Lists(count, np.float32), Chunks.by_work(work)
    most = max(1, job.sets.longest if steps[0] == 1 else net.size)
    picks = allocate_picks(chunks, net.size, most, job.out.col.dtype)
    with (
        frontiers(net, 2 * chunks.threads, np.float64) as fronts,
        blank(chunks.threads, job.sets.words, np.int64) as marks,
    ):
        tallies = allocate_tallies(chunks.threads, job.into_sets, _TALLIED in job.laid)
        spaces = list(
            zip(fronts[::2], fronts[1::2], marks, tallies, range(len(marks)), strict=True)
        )
        lists.write(chunks, spaces, most, groups.pair, _overlap, job, picks)
    sizes, col, values = lists.joined()
    return Rows(torch.nn.functional.pad(sizes.cumsum(0), (1, 0)), col, values)


@kernel
def _plan(thread: int, start: int, stop: int, job: _Job, costs: Costs, work: Array) -> None:
    """Fills `job.laid`, and each pair's work.

    With two steps on the anchor's side and one on the other, the second is spread or tallied from
    the anchor, or else read from the row of each middle node.
    """
    groups = job.groups
    counted = len(job.out.weights) == 0 and len(job.sets.bits) > 0
    per_row = min(costs.growth, 0.7 * job.sets.words) if counted else costs.growth
    for g in range(start, stop):
        first, last, rows = groups.starts[g], groups.starts[g + 1], 0
        for i in range(first, last):
            rows += length(job.out, groups.other[i])
        degree, tallying = length(job.into, groups.anchor[first]), np.inf
        spreading = SPREAD * degree * costs.growth ** (job.near - 1)
        reading = rows * (20 + per_row) if job.far < job.near else np.inf
        if job.far < job.near and len(job.out.weights) == 0:
            tallying = 25 * job.sets.words + degree * (20 + per_row / 2)
        least = min(spreading, reading, tallying)
        cost = least + SPREAD * rows * costs.growth ** (job.far - 1)
        for i in range(first, last):
            job.laid[i] = _TALLIED if tallying == least else job.near - (reading < spreading)
            work[i] = 100 + cost / (last - first)


@kernel
def _overlap(
    space: tuple[Frontier, Frontier, Array, Tally, int],
    start: int,
    stop: int,
    pad: Pad,
    owners: Array,
    job: _Job,
    picks: Picks,
) -> tuple[int, int]:
    (near, far, marks, tally, thread), groups, at, size = space, job.groups, 0, np.int64(0)
    none, as_bits, i = between(near.values, 0, 0), False, start
    while i < stop and at + pad.most <= len(pad.targets):
        if i + 2 < len(owners):
            fetch_bounds(job.out, groups.other[i + 2])
            fetch_row(job.out, groups.other[i + 1])
            fetch_row(job.into, groups.anchor[i + 1])
        u, v = groups.other[i], groups.anchor[i]
        if i == start or job.cut or v != groups.anchor[i - 1]:
            _clear(near, size, marks, as_bits)
            size = include(near, np.int64(0), v, 1.0)
            for _ in range(job.laid[i]):
                back = cut_of(job.cut, v, u, False)
                size = advance(job.into, near, size, none, back, UNLIMITED, 0)
            if job.laid[i] == _TALLIED:
                tally_second_step(job.into, job.into_sets, v, u if job.cut else -1, tally)
            as_bits = job.laid[i] < job.near and len(job.out.weights) == 0
            for w in between(near.ids, 0, size if as_bits else 0):
                marks[np.uint64(w >> 6)] |= 1 << (w & 63)
            lay_out(near, 0 if as_bits else size)

        cut, targets, scores = cut_of(job.cut, u, v, False), pad.targets[at:], pad.scores[at:]
        count = advance(job.out, far, include(far, np.int64(0), u, 1.0), none, cut, UNLIMITED, 0)
        if job.far == 2:
            count = spread(job.out, far, count, cut, UNLIMITED, 0)
            count = _second_step(job, near, far, count, picks, thread)
        ids, found, laid = between(far.ids, 0, count), 0, job.laid[i]
        for j in range(count):
            if laid == _TALLIED:
                value = float(tallied(tally, ids[j]))
            elif laid == job.near:
                value = near.sums[np.uint64(ids[j])]
            else:
                fetch_ahead(job.out, ids, j)
                if as_bits:
                    value = _count_marked(job, ids[j], marks, between(near.ids, 0, size))
                else:
                    value = gather(job.out, ids[j], near, size, UNLIMITED, 0)
            targets[np.uint64(found)], scores[np.uint64(found)] = ids[j], value * far.values[j]
            found += value != 0

        if found > job.cap:
            draw_distinct(random_word(job.seed, owners[i]), found, job.cap, picks, thread)
            for j, pick in enumerate(picks.ordered[thread][: job.cap]):
                targets[j], scores[j] = targets[pick], scores[pick] * (found / job.cap)
        pad.counts[owners[i]] = min(found, job.cap)
        at, i = at + min(found, job.cap), i + 1
    _clear(near, size, marks, as_bits)
    return i, at


@primitive
def _clear(near: Frontier, size: int, marks: Array, as_bits: bool) -> None:
    for w in between(near.ids, 0, size if as_bits else 0):
        marks[np.uint64(w >> 6)] = 0
    put_away(near, 0 if as_bits else size)


@primitive
def _count_marked(job: _Job, w: int, marks: Array, marked: Array) -> float:
    """How many of w's neighbours are marked, by whichever of the two is quicker to go through."""
    cols, count = row(job.out, w), 0
    bits = row_bits(job.sets, w, len(cols))
    if len(bits) and len(bits) < 2 * len(marked):
        return float(count_shared_bits(bits, marks))
    nodes, bits = (marked, bits) if len(bits) else (cols, marks)
    for j in range(len(nodes)):
        count += bits[np.uint64(nodes[j] >> 6)] >> (nodes[j] & 63) & 1
    return float(count)


@primitive
def _second_step(
    job: _Job, near: Frontier, far: Frontier, count: int, picks: Picks, thread: int
) -> int:
    """Makes the frontier those of the `count` nodes just spread to that `near` has, ascending."""
    size, taken = 0, picks.taken[thread]
    for w in between(far.reached, 0, count):
        if is_minus_zero(near.sums[np.uint64(w)]):
            far.sums[np.uint64(w)] = -0.0
        else:
            picks.drawn[thread, size], size = w, size + 1
            taken[w >> 6] |= 1 << (w & 63)
    put_in_order(len(job.sets.rowptr) - 1, size, picks, thread)
    for j, w in enumerate(picks.ordered[thread][:size]):
        far.ids[j], far.values[j], far.sums[w] = w, far.sums[w], -0.0
    return size
