"""Negative targets that depend on the row: on its relation, its time, or weighted nodes."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from .._graph import patterns
from .._graph.arguments import as_integers, check_device, check_range
from .._graph.autograd import row_ids
from .._graph.link_rows import link_rows, steps_of
from .._graph.links import Links, pointers
from .._graph.view import View
from .._kernels import backend_for
from .._kernels.interface.relations import LinkRows

#: Rows are handled in groups of about this many candidates, which bounds working memory.
_GROUP = 1 << 20

#: Says which (row of the batch, target) are negatives.
Judge = Callable[[Tensor, Tensor], Tensor]


class Pools(NamedTuple):
    """Row i draws among the first `size[i]` nodes of the pool `which[i]`."""

    ptr: Tensor  # from the pools into `nodes`
    nodes: Tensor | None  # None stands for 0, 1, ...
    which: Tensor
    size: Tensor

    @staticmethod
    def whole(ptr: Tensor, nodes: Tensor | None, which: Tensor) -> "Pools":
        return Pools(ptr, nodes, which, ptr.diff()[which])


def unlinked(rows: LinkRows, sources: Tensor, steps: Any, before: Tensor | None) -> Judge:
    """A target is a negative unless it is the source, or the row's step leads to it by then."""
    find = backend_for(sources.device).find
    own = rows.rows_of(sources, steps, find)

    def judge(row: Tensor, target: Tensor) -> Tensor:
        at = find(rows.pattern, own[row], target)
        linked = at >= 0
        if before is not None and len(times := cast(Tensor, rows.times)):
            linked &= times[at] < before[row]
        return ~linked & (target != sources[row])

    return judge


def pools_for(
    graph: View,
    count: int,
    relation: Tensor | None,
    among: Tensor | None,
    before: Tensor | None,
    size: int,
    offset: int,
) -> list[Pools]:
    """What the rows draw from, and then fill up from. Targets are `size` nodes from `offset`."""
    first, links = graph.pattern.no_positions.new_zeros(count), cast(Links, graph.links)
    if among is not None:
        among = as_integers(among, "among", graph.device)
        if among.dim() != 1:
            raise ValueError(f"among must have shape [K], got {list(among.shape)}")
        check_range(among, size, "among[{}]", f"{graph.name} has {size} columns")
        nodes = graph.backend.distinct(among) + offset
        return [Pools.whole(first.new_tensor([0, len(nodes)]), nodes, first)]
    everything = Pools.whole(first.new_tensor([0, offset, offset + size]), None, first + 1)
    if relation is None:
        return [everything]
    if links.node_ptr is None or links.end_types is None:
        return [_by_range(graph, steps_of(graph, relation), before), everything]
    backwards = relation >> 63
    return [Pools.whole(links.node_ptr, None, links.end_types[relation ^ backwards, 1 + backwards])]


def _by_range(graph: View, steps: Tensor, before: Tensor | None) -> Pools:
    """The nodes that each row's step has led to by the row's time."""
    derived, key = cast(Links, graph.links).derived, (_ranges, graph.kind)
    if key not in derived:
        derived[key] = _ranges(link_rows(graph, loops=True))
    ptr, nodes, times, keys = derived[key]
    if before is None:
        return Pools.whole(ptr, nodes, steps)
    wanted = steps * (len(times) + 1) + torch.searchsorted(times, before)
    return Pools(ptr, nodes, steps, torch.searchsorted(keys, wanted) - ptr[steps])


def _ranges(rows: LinkRows) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each step's targets, oldest first; the distinct times; and keys of step and time."""
    reached = rows.steps.long() * rows.size + rows.pattern.col
    reached, slot = reached.unique(return_inverse=True)
    first = torch.zeros_like(reached)
    if rows.times is not None:
        first.scatter_reduce_(0, slot, rows.times, "amin", include_self=False)
    times, rank = first.unique(return_inverse=True)
    keys, order = (reached // rows.size * (len(times) + 1) + rank).sort(stable=True)
    ptr, nodes = patterns.split_keys(reached, (rows.num_steps, rows.size))
    return ptr, nodes[order], times, keys


def as_node_weights(graph: View, weights: Any, count: int) -> Tensor:
    if not isinstance(weights, Tensor) or weights.layout != torch.strided or weights.is_complex():
        raise TypeError(f"weights must be a dense real tensor, got {type(weights).__name__}")
    check_device(weights, "weights", graph.device)
    if weights.shape != (count,):
        raise ValueError(f"weights must have shape [{count}], got {list(weights.shape)}")
    weights = weights.detach().double()
    if len(bad := (~(weights.isfinite() & (weights >= 0))).nonzero()):
        at = int(bad[0])
        raise ValueError(f"weights[{at}] is {weights[at]:g}, but must be finite and not negative")
    return weights


def draw_targets(
    chosen: Tensor,
    pools: Pools,
    weights: Tensor | None,
    judge: Judge,
    generator: torch.Generator | None,
) -> None:
    """Fills the places of `chosen` that hold -1, as far as each row's pool has negatives.

    A row keeps the first distinct negatives of a sequence of draws, which is sampling without
    replacement. The sequence doubles until it is as long as the pool; a shuffle then ends it.
    """
    pending, k = (chosen < 0).any(1).nonzero().flatten(), chosen.size(1)
    if len(pending) == 0:
        return
    sampler, width = _PoolSampler.of(pools, weights), k + 1 + k // 4
    while len(pending := pending[pools.size[pending] > 0]):
        is_small = pools.size[pending] <= width
        small, large = pending[is_small], pending[~is_small]
        for rows, draw in (small, sampler.shuffled), (large, sampler.drawn):
            for group in rows.split(max(1, _GROUP // width)) if len(rows) else ():
                fractions = torch.rand(
                    len(group), width, dtype=torch.float64, generator=generator, device=group.device
                )
                nodes, usable = draw(group, fractions)
                usable &= judge(group.repeat_interleave(width), nodes.flatten()).view_as(nodes)
                both = torch.cat([chosen[group], nodes.masked_fill_(~usable, -1)], dim=1)
                chosen[group] = first_distinct(both, k)
        pending, width = large[chosen[large, -1] < 0], 2 * width


def is_first(ids: Tensor, bound: int) -> Tensor:
    """Which ids of a matrix have no equal earlier in their row."""
    keys = (ids + bound * torch.arange(len(ids), device=ids.device)[:, None]).flatten()
    first = backend_for(ids.device).relabel(keys[:0], keys, bound * len(ids))[1]
    return torch.zeros_like(keys, dtype=torch.bool).index_fill_(0, first, True).view_as(ids)


def first_distinct(ids: Tensor, k: int) -> Tensor:
    """The first k distinct ids of each row. -1 is no id, and pads a row that has fewer."""
    usable = is_first(ids + 1, int(ids.max()) + 2) & (ids >= 0)
    place = usable.cumsum(1).clamp_(max=k + 1) * usable  # 0 and k + 1 take what is not kept
    return ids.new_full((len(ids), k + 2), -1).scatter_(1, place, ids)[:, 1:-1]


class _PoolSampler(NamedTuple):
    """Both ways to draw give nodes for `[rows, width]` fractions, and which of them count."""

    pools: Pools
    weights: Tensor | None  # for each place in the pools
    totals: Tensor | None  # of the weights before each place

    @staticmethod
    def of(pools: Pools, weights: Tensor | None) -> "_PoolSampler":
        if weights is None:
            return _PoolSampler(pools, None, None)
        weights = weights[: int(pools.ptr[-1])] if pools.nodes is None else weights[pools.nodes]
        pool = row_ids(pools.ptr, len(weights))
        largest = weights.new_zeros(len(pools.ptr)).scatter_reduce_(0, pool, weights, "amax")
        # Each pool on its own scale, lest a heavy one round the next one's weights away.
        return _PoolSampler(pools, weights, pointers((weights / largest[pool]).nan_to_num_(0.0)))

    def drawn(self, rows: Tensor, fractions: Tensor) -> tuple[Tensor, Tensor]:
        start, size = self._span(rows)
        if self.totals is None:
            return self._nodes(start, size, (fractions * size).long())
        low, high = self.totals[start], self.totals[start + size]
        at = torch.searchsorted(self.totals, low + fractions * (high - low), right=True) - 1
        return self._nodes(start, size, at - start)

    def shuffled(self, rows: Tensor, fractions: Tensor) -> tuple[Tensor, Tensor]:
        """The whole pool, by the keys Exp(1) / weight."""
        (start, size), keys = self._span(rows), (-fractions.log()).log()
        if self.weights is not None:
            places = torch.arange(fractions.size(1), device=rows.device)
            keys -= self.weights[start + places.minimum(size - 1)].log()
        return self._nodes(start, size, keys.argsort(dim=1))

    def _span(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        return self.pools.ptr[self.pools.which[rows], None], self.pools.size[rows, None]

    def _nodes(self, start: Tensor, size: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        at, usable = start + places.minimum(size - 1), places < size
        if self.weights is not None:
            usable &= self.weights[at] > 0
        return at if self.pools.nodes is None else self.pools.nodes[at], usable
