"""Sums of walks between pairs. The walks from the two ends meet wherever that is cheapest."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ...interface.walks import Network, Series
from ..primitives.draws import random_word
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from ..vector.blocks import LANES
from ..vector.words import between
from .costs import Costs, costs_of, lane_type
from .folds import Folded, folds_of
from .frontier import (
    Frontier,
    Terms,
    advance,
    frontiers,
    gather,
    include,
    lay_out,
    put_away,
    rescale_ends,
    scale_at,
    terms_of,
)
from .groups import IN_LANES, Groups, from_target, grouped, plan
from .hops import (
    Cut,
    Hops,
    cut_from,
    cut_of,
    fetch_ahead,
    fetch_bounds,
    fetch_row,
    hops_of,
    row,
    row_weights,
)
from .lanes import Lanes, allocate_lanes, table_at, walk_in_lanes


def walk_sums(
    net: Network, source: Tensor, target: Tensor, series: Series, cut: Tensor | None
) -> Tensor:
    u, v, sums = source.numpy(), target.numpy(), np.zeros(len(source))
    costs = costs_of(net, series if cut is None else None)
    ends = np.empty((2, 0, 0)) if cut is None else cut.numpy()
    hops = net.out.cached(hops_of), net.into.cached(hops_of)
    turned = from_target(*hops, u, v, len(series.coefficients), costs, net.size)
    anchor, other = np.where(turned, v, u), np.where(turned, u, v)
    if cut is not None:
        ends = np.where(turned[:, None], ends[::-1], ends)

    backwards = series._replace(rows=series.rows[::-1])
    if net.out is net.into and series.rows == backwards.rows:
        _add_up(net, grouped(anchor, other, apart=cut is not None), series, costs, ends, sums)
    else:
        for way, terms, chosen in (net, series, ~turned), (net.reversed(), backwards, turned):
            index = np.flatnonzero(chosen)
            groups = grouped(anchor[index], other[index], index, cut is not None)
            _add_up(way, groups, terms, costs, ends, sums)
    return torch.from_numpy(sums)


def _add_up(
    net: Network, groups: Groups, series: Series, costs: Costs, ends: Array, sums: Array
) -> None:
    hops, terms = (net.out.cached(hops_of), net.into.cached(hops_of)), terms_of(series)
    forward, work = plan(*hops, groups, len(series.coefficients), costs)

    if len(chosen := np.flatnonzero(forward != IN_LANES)):
        chunks = Chunks.by_work(work[chosen])
        with frontiers(net, 2 * chunks.threads, np.float64) as fronts:
            pairs = list(zip(fronts[::2], fronts[1::2], strict=True))
            chunks.run_in(
                pairs, _meet, *hops, net.mutual, groups, chosen, forward, terms, ends, sums
            )

    for chosen in _by_side(net, groups, np.flatnonzero(forward == IN_LANES)):
        chunks, dtype = Chunks(-(-len(chosen) // LANES), work[chosen].sum()), lane_type(net, series)
        with frontiers(net, chunks.threads, dtype) as fronts:
            folds = folds_of(net)
            lanes = allocate_lanes(net, folds, chunks.threads, dtype, costs.sparse_steps)
            anchors = groups.anchor[groups.starts[chosen]], np.ones(LANES)
            spaces = list(zip(fronts, lanes, strict=True))
            job = folds, groups, chosen, *anchors, terms, sums
            chunks.run_in(spaces, _meet_in_lanes, *hops, *job)


def _by_side(net: Network, groups: Groups, chosen: Array) -> Iterator[Array]:
    is_row = groups.anchor[groups.starts[chosen]] < net.split
    return filter(len, (chosen[is_row], chosen[~is_row]))


@kernel
def _meet(
    fronts: tuple[Frontier, Frontier],
    start: int,
    stop: int,
    out: Hops,
    into: Hops,
    mutual: bool,
    groups: Groups,
    chosen: Array,
    forward: Array,
    terms: Terms,
    ends: Array,
    sums: Array,
) -> None:
    (near, far), steps, cutting = fronts, len(terms.coefficients), ends.shape[1] > 0
    for g in between(chosen, start, stop):
        first, last, ahead = groups.starts[g], groups.starts[g + 1], forward[g]
        u, at = groups.anchor[first], groups.pair[first]
        cut = cut_of(cutting, u, groups.other[first], mutual)
        stream = random_word(terms.seed, at)

        size = include(near, np.int64(0), u, terms.coefficients[-1])
        for place in range(1, ahead + 1):
            size = _step(out, near, size, terms, place, cut, ends, at, 0, stream)
            size = include(near, size, u, terms.coefficients[-1 - place])
        lay_out(near, size)

        for i in range(first, last):
            _fetch_pairs(out, into, groups, i)
            v, total = groups.other[i], 0.0
            back, stream = cut_of(cutting, v, u, mutual), random_word(~terms.seed, groups.pair[i])
            count = include(far, np.int64(0), v, 1.0)
            for place in range(steps - 1, ahead, -1):
                count = _step(into, far, count, terms, place, back, ends, at, 1, stream)
                coefficient = terms.coefficients[steps - 1 - place]
                if coefficient != 0:
                    total += coefficient * _arrived(far, count, u, terms, ends, at)
            ids = between(far.ids, 0, count)
            for j in range(count):
                fetch_ahead(into, ids, j)
                barred, before = cut_from(back, ids[j]), 0.0
                if barred >= 0:
                    before, near.sums[barred] = near.sums[barred], 0.0
                total += far.values[j] * gather(into, ids[j], near, size, terms.cap, stream)
                if barred >= 0:
                    near.sums[barred] = before
            sums[groups.pair[i]] = total
        put_away(near, size)


@primitive
def _fetch_pairs(out: Hops, into: Hops, groups: Groups, i: int) -> None:
    if i + 4 < len(groups.other):
        fetch_bounds(into, groups.other[i + 4])
        fetch_row(into, groups.other[i + 2])
        fetch_row(out, groups.anchor[i + 2])


@primitive
def _step(
    hops: Hops,
    front: Frontier,
    size: int,
    terms: Terms,
    place: int,
    cut: Cut,
    ends: Array,
    pair: int,
    side: int,
    stream: int,
) -> int:
    """One step from the anchor (side 0) or the other end, to the nodes at `place` of the walk."""
    scale, which = scale_at(terms, place), terms.rows[place - 1]
    size = advance(hops, front, size, scale, cut, terms.cap, random_word(~stream, place))
    if cut.tail >= 0 and which >= 0:
        rescale_ends(front, size, cut, ends[side, pair, which], ends[1 - side, pair, which])
    return size


@primitive
def _arrived(front: Frontier, size: int, u: int, terms: Terms, ends: Array, pair: int) -> float:
    """The weight of the walks that have come all the way to u, where no scale applies."""
    total, which = 0.0, terms.rows[0]
    for i in range(size):
        total += front.values[i] if front.ids[i] == u else 0.0
    if total == 0 or which < 0:
        return total
    return total / (
        ends[0, pair, which] if ends.shape[1] else terms.scales[which * terms.nodes + u]
    )


@kernel
def _meet_in_lanes(
    space: tuple[Frontier, Lanes],
    start: int,
    stop: int,
    out: Hops,
    into: Hops,
    folds: Folded,
    groups: Groups,
    chosen: Array,
    anchors: Array,
    ones: Array,
    terms: Terms,
    sums: Array,
) -> None:
    for at in range(start * LANES, stop * LANES, LANES):
        sources = anchors[at : at + LANES]
        walk_in_lanes(out, folds, space[0], space[1], sources, ones, terms)
        table = table_at(space[1], len(terms.rows))
        for lane in range(len(sources)):
            g, own = chosen[at + lane], between(table, lane, len(table))
            others = groups.other[groups.starts[g] : groups.starts[g + 1]]
            for i in range(len(others)):
                fetch_ahead(into, others, i)
                sums[groups.pair[groups.starts[g] + i]] = _gather_lane(into, others[i], own)


@primitive
def _gather_lane(into: Hops, v: int, lane: Array) -> float:
    cols, weights, even, odd = row(into, v), row_weights(into, v), 0.0, 0.0
    for j in range(len(cols)):
        value = lane[np.uint64(np.int64(cols[j]) * LANES)]
        even, odd = odd, even + (value * weights[j] if len(weights) else value)
    return even + odd
