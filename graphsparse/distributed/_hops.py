"""A multi-hop sample of a sharded graph. The owners of the rows draw, and this rank numbers.

It draws and numbers as the CPU's kernel does, so the sample is that of the whole graph.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from .._graph.arguments import UNLIMITED
from .._graph.links import pointers
from .._kernels import backend_for
from .._kernels.interface.sampling import Edges, Plan, Reached, Seeds, check_sample_size

#: From rows and `how`, as `Shard.draw` has it, to the drawn entries in any order.
Draw = Callable[[Tensor, Tensor], list[Tensor]]


def expand(draw: Draw, size: int, plan: Plan, seeds: Seeds, weighted: bool) -> Reached:
    """A node's *key* is its id, plus its tree times `size` where trees are kept apart."""
    if plan.labor and plan.disjoint:
        raise ValueError("on a ShardedGraph, method='labor' cannot be disjoint")
    keys = seeds.nodes[0].clone()
    keys += torch.arange(len(keys)) * size * plan.disjoint
    bound, first, new = size * max(len(keys) * plan.disjoint, 1), 0, [len(keys)]
    relabel, hops = backend_for(keys.device).relabel, list[list[Tensor]]()

    def step(first: int, *how: int) -> tuple[Tensor, Tensor, list[Tensor]]:
        """The entries of the nodes from `first` on: the keys of their ends, and which are new."""
        place, col, *rest = draw(keys[first:] % size, torch.tensor(how))
        order = _order(place := place.long() + first, col, size)
        place, ends = place.index_select(0, order), col.index_select(0, order).long()
        if plan.disjoint:
            ends += keys[place] // size * size
        labels, fresh = relabel(keys, ends, bound)
        by_label = _order(place, labels, len(keys) + len(fresh))
        order, labels = (x.index_select(0, by_label) for x in (order, labels))
        rest = [x.index_select(0, order) if len(x) else x for x in rest]
        return ends, fresh, [labels, place, *rest]

    quotas = plan.counts[:, 0].tolist(), plan.shares[:, 0].view(np.int64).tolist()
    for quota in zip(*quotas, seeds.streams.tolist(), strict=False):
        ends, fresh, edges = step(first, *quota, plan.replace, plan.labor, weighted)
        first, keys = len(keys), torch.cat([keys, ends.index_select(0, fresh)])
        new.append(len(fresh))
        hops.append(edges)
        check_sample_size(sum(len(edges[0]) for edges in hops))
    if plan.induced:
        *edges, none = step(0, UNLIMITED, 0, 0, False, False, False)[2]
        hops = [[*(x[edges[0] < len(keys)] for x in edges), none]]

    nothing = [keys[:0], keys[:0], keys[:0], keys[:0].double()]
    col, row, positions, factors = (torch.cat(x) for x in zip(nothing, *hops, strict=True))
    has_factors = (plan.replace or plan.labor) and not plan.induced
    rowptr = pointers(torch.bincount(row, minlength=len(keys))) if plan.compressed else None
    own = col if plan.compressed else torch.stack([col, row]), rowptr, positions
    found = Edges(*own, factors if has_factors else None, [len(edges[0]) for edges in hops])
    return Reached([keys % size], [keys // size] if plan.disjoint else None, [new], [found])


def _order(major: Tensor, minor: Tensor, bound: int) -> Tensor:
    """Sorts distinct pairs. Where an index fits beside them, a plain sort is the quickest way."""
    keys, bits = (major * bound + minor).numpy(), len(major).bit_length()
    if len(keys) == 0 or int(keys.max()).bit_length() + bits > 63:
        return torch.from_numpy(keys.argsort())
    return torch.from_numpy(np.sort(keys << bits | np.arange(len(keys))) & (1 << bits) - 1)
