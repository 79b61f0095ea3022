"""A multi-hop sample of a sharded graph. The owners of the rows draw, and this rank numbers.

The sample equals that of `Backend.expand` on the whole graph, as `tests/distributed` checks, for
as long as this file follows the CPU kernel (`_kernels/cpu/sampling`) in three rules:

1. A row's draws depend only on the hop's stream and the row's place in the frontier. `Shard.draw`
   runs the kernel itself, with each row at that place.
2. New nodes are numbered as they are met, row by row and then by ascending column.
3. A hop's edges are sorted by row, and then by the new numbers of their columns.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._graph.arguments import UNLIMITED
from .._graph.links import pointers
from .._kernels import backend_for
from .._kernels.interface.sampling import Edges, Plan, Reached, Seeds, check_sample_size


class Hop(NamedTuple):
    """How the rows of one hop draw. Its fields are integers, so that it travels as one tensor."""

    count: int  # type: ignore[assignment]
    share_bits: int = 0  # the hop's float64 in `Plan.shares`
    stream: int = 0
    replace: int = False
    labor: int = False
    weighted: int = False


def expand(
    draw: Callable[[Tensor, Hop], list[Tensor]], size: int, plan: Plan, seeds: Seeds, weighted: bool
) -> Reached:
    """`draw` gives what `Shard.draw` does for some rows of the whole graph, in any order.

    A node's *key* is its id, plus its tree times `size` where trees are kept apart.
    """
    if plan.labor and plan.disjoint:
        raise ValueError("on a ShardedGraph, method='labor' cannot be disjoint")
    keys, bound = seeds.nodes[0].clone(), size
    if plan.disjoint:
        keys += torch.arange(len(keys)) * size
        bound *= max(len(keys), 1)
    relabel = backend_for(keys.device).relabel

    def step(first: int, hop: Hop) -> tuple[Tensor, list[Tensor]]:
        """From the nodes `keys[first:]`: the new keys, and the columns, rows, positions and
        factors of the edges."""
        place, col, *rest = draw(keys[first:] % size, hop)
        order = _order(place := place.long() + first, col, size)  # rule 2
        place, ends = place.index_select(0, order), col.index_select(0, order).long()
        if plan.disjoint:
            ends += keys[place] // size * size
        labels, fresh = relabel(keys, ends, bound)
        by_label = _order(place, labels, len(keys) + len(fresh))  # rule 3
        order, labels = (x.index_select(0, by_label) for x in (order, labels))
        rest = [x.index_select(0, order) if len(x) else x for x in rest]
        return ends.index_select(0, fresh), [labels, place, *rest]

    first, counts, hops = 0, [len(keys)], list[list[Tensor]]()
    quotas = plan.counts[:, 0].tolist(), plan.shares[:, 0].view(np.int64).tolist()
    for count, share, stream in zip(*quotas, seeds.streams.tolist(), strict=False):
        reached, edges = step(first, Hop(count, share, stream, plan.replace, plan.labor, weighted))
        first, keys = len(keys), torch.cat([keys, reached])
        counts.append(len(reached))
        hops.append(edges)
        check_sample_size(sum(len(edges[0]) for edges in hops))
    if plan.induced:
        *edges, no_factors = step(0, Hop(UNLIMITED))[1]
        hops = [[*(x[edges[0] < len(keys)] for x in edges), no_factors]]

    nothing = [keys[:0], keys[:0], keys[:0], keys[:0].double()]
    col, row, positions, factors = (torch.cat(x) for x in zip(nothing, *hops, strict=True))
    has_factors = (plan.replace or plan.labor) and not plan.induced
    rowptr = pointers(torch.bincount(row, minlength=len(keys))) if plan.compressed else None
    own = col if plan.compressed else torch.stack([col, row]), rowptr, positions
    found = Edges(*own, factors if has_factors else None, [len(edges[0]) for edges in hops])
    return Reached([keys % size], [keys // size] if plan.disjoint else None, [counts], [found])


def _order(major: Tensor, minor: Tensor, bound: int) -> Tensor:
    """Sorts distinct pairs. Where an index fits beside them, a plain sort is the quickest way."""
    keys, bits = (major * bound + minor).numpy(), len(major).bit_length()
    if len(keys) == 0 or int(keys.max()).bit_length() + bits > 63:
        return torch.from_numpy(keys.argsort())
    return torch.from_numpy(np.sort(keys << bits | np.arange(len(keys))) & (1 << bits) - 1)
