"""Each source's best targets by a sum of walks, from one row of the product at a time or in lanes.

The choice depends on the graph and the source alone, so a list is the same in any batch.
"""

import numpy as np
from torch import Tensor

from ...interface import UNLIMITED
from ...interface.walks import Network, Ranked, Ranking, Series
from ..primitives.draws import random_word
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel
from ..runtime.memory import allocate, blank
from ..vector.blocks import LANES, lanes_over, load, store
from ..vector.words import between, float_bits, is_minus_zero, lowest_bit
from .costs import SPREAD, Costs, costs_of, lane_type, lanes_cost, walk_cost
from .folds import Folded, folds_of
from .frontier import Frontier, Terms, frontiers, spread, terms_of, walk_from
from .hops import Cut, Hops, hops_of, length, row
from .lanes import Lanes, allocate_lanes, nodes_at, pull, table_at, to_pull, walk_in_lanes
from .lists import Blocked, Lists, Pad, blocked_of, consider, finish, longest_list, mark_blocked

#: As SPREAD, for a step that reaches so much that it keeps no list.
_DENSE_SPREAD = 1.3


def walk_ranks(
    net: Network,
    sources: Tensor,
    series: Series,
    ends: tuple[Tensor, Tensor | None],
    ranking: Ranking,
) -> Ranked:
    ids, first, last = sources.numpy(), ends[0].numpy(), ends[1]
    out, k = net.out.cached(hops_of), longest_list(net, ranking)
    is_alone = ranking.k is None or ranking.over_union
    costs, dtype = costs_of(net, None if is_alone else series), lane_type(net, series)
    work, in_lanes = allocate(len(ids), np.float64), allocate(len(ids), np.bool_)
    Chunks(len(ids), 100 * len(ids)).run(
        _choose, out, ids, len(series.coefficients), costs, series.cap or UNLIMITED, work, in_lanes
    )
    by_target = np.empty(0) if last is None else last.numpy()
    job = terms_of(series), by_target, blocked_of(net.out.pattern, ranking)
    lists = Lists(len(ids))

    if len(chosen := np.flatnonzero(~in_lanes)):
        chunks, flags = Chunks.by_work(work[chosen]), (ranking.k is None, ranking.over_union)
        with frontiers(net, chunks.threads, dtype) as fronts:
            lists.write(chunks, fronts, k, chosen, _rank, out, ids, first, *flags, *job)

    if len(chosen := np.flatnonzero(in_lanes)):
        chunks = Chunks(-(-len(chosen) // LANES), work[chosen].sum())
        into = folds_of(net)
        lanes = allocate_lanes(net, into, chunks.threads, dtype, costs.sparse_steps)
        small = (chunks.scratch(LANES, kind) for kind in (dtype, np.int32, np.int64))
        with (
            frontiers(net, chunks.threads, dtype) as fronts,
            blank(chunks.threads, net.size * LANES, np.uint8) as closed,
        ):
            spaces = list(zip(fronts, lanes, closed, *small, strict=True))
            args = out, into, ids[chosen], first[chosen], *job
            lists.write(chunks, spaces, LANES * k, chosen, _rank_in_lanes, *args, batch=LANES)
    return lists.joined()


@kernel
def _choose(
    thread: int,
    start: int,
    stop: int,
    out: Hops,
    sources: Array,
    steps: int,
    costs: Costs,
    cap: int,
    work: Array,
    in_lanes: Array,
) -> None:
    for i in range(start, stop):
        cols, second = row(out, sources[i]), 0
        for v in cols[:: 1 + len(cols) // 16]:  # a sample tells hubs' neighbours from others
            second += min(length(out, v), cap) * (1 + len(cols) // 16)
        last = _DENSE_SPREAD if second > costs.entries / 32 else SPREAD
        alone = SPREAD * len(cols) + walk_cost(costs, second, steps - 1, last)
        together = lanes_cost(costs, len(cols), steps)
        work[i], in_lanes[i] = 100 + min(alone, together), together < alone


@kernel
def _rank(
    front: Frontier,
    start: int,
    stop: int,
    pad: Pad,
    owners: Array,
    out: Hops,
    sources: Array,
    first: Array,
    every: bool,
    over_union: bool,
    terms: Terms,
    last: Array,
    blocked: Blocked,
) -> tuple[int, int]:
    sums, at, k, steps = front.sums, 0, pad.most, len(terms.coefficients)
    for i in range(start, stop):
        if at + k > len(pad.targets):
            return i, at
        u, stream = sources[owners[i]], random_word(terms.seed, sources[owners[i]])
        own = first[owners[i]]
        size = walk_from(out, front, u, 1.0 if over_union else own, terms, steps - 1, stream)
        count = spread(out, front, size, Cut(-1, -1, False), terms.cap, random_word(stream, steps))
        mark_blocked(blocked, u, sums, 1, -0.0)  # as if never reached
        size, floor = 0, np.float32(-np.inf)
        for j in range(count):
            v = front.reached[j]
            score, sums[np.uint64(v)] = sums[np.uint64(v)], -0.0
            is_open = not is_minus_zero(score)
            if over_union:
                score /= sums.dtype.type(max(own + last[np.uint64(v)] - score, score))
            elif len(last):
                score *= sums.dtype.type(last[np.uint64(v)])
            if every:
                pad.targets[at + size], pad.scores[at + size] = v - blocked.offset, score
                size += is_open
            elif np.float32(score) >= floor and is_open:
                size = consider(pad, at, size, k, score, v - blocked.offset)
                floor = np.float32(pad.scores[at]) if size == k else floor
        if every:
            pad.counts[owners[i]], at = size, at + size
        else:
            at = finish(pad, at, size, owners[i])
    return stop, at


@kernel
def _rank_in_lanes(
    space: tuple[Frontier, Lanes, Array, Array, Array, Array],
    start: int,
    stop: int,
    pad: Pad,
    owners: Array,
    out: Hops,
    into: Folded,
    all_sources: Array,
    first: Array,
    terms: Terms,
    last: Array,
    blocked: Blocked,
) -> tuple[int, int]:
    front, lanes, closed, scores, floors, sizes = space
    at, k = 0, pad.most // LANES
    for i in range(start, stop, LANES):
        if at + pad.most > len(pad.targets):
            return i, at
        sources = all_sources[i : i + LANES]
        walk_in_lanes(out, into, front, lanes, sources, first[i:], terms)
        table = to_pull(into, lanes, table_at(lanes, len(terms.rows)))
        for lane in range(LANES):
            floors[lane], sizes[lane] = -1 if lane < len(sources) else 2**31 - 1, 0
        for lane in range(len(sources)):
            mark_blocked(blocked, sources[lane], closed[lane:], LANES, 1)

        for v in range(*nodes_at(lanes, sources[0], len(terms.coefficients))):
            block = pull(into.rows, table, v, last[v] if len(last) else 1.0)
            # Ids ascend, so a tie with a full list's worst loses.
            better = lanes_over(block, load(between(floors, 0, LANES), 0, 0))
            if better:
                store(scores, 0, block)
            while better:
                lane, better = lowest_bit(better), better & (better - 1)
                if not closed[v * LANES + lane]:
                    heap = at + lane * k
                    sizes[lane] = consider(
                        pad, heap, sizes[lane], k, scores[lane], v - blocked.offset
                    )
                    if sizes[lane] == k:
                        floors[lane] = float_bits(np.float32(pad.scores[heap]))

        heaps = at
        for lane in range(len(sources)):
            mark_blocked(blocked, sources[lane], closed[lane:], LANES, 0)
            for j in range(sizes[lane]):
                pad.targets[at + j] = pad.targets[heaps + lane * k + j]
                pad.scores[at + j] = pad.scores[heaps + lane * k + j]
            at = finish(pad, at, sizes[lane], owners[i + lane])
    return stop, at
