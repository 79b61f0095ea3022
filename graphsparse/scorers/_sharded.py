"""What a `Local` scorer reads of a graph whose rows lie with several ranks."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._graph import patterns
from .._graph.autograd import row_ids
from .._graph.links import segment_sums
from .._structure.overlap import common_neighbors
from ._scorer import Query


def from_shards(
    by_weight: dict[Any, Any], query: Query, source: Tensor, target: Tensor
) -> tuple[dict[Any, Tensor], Callable[[], tuple[Tensor, ...]]]:
    """The total for each weight, and a way to get the two degrees."""
    graph, hidden = query.graph, query.graph.hidden(query.exclude, query.undirected)
    out: Any = graph.pattern
    into = out.cached(patterns.transposed) if graph.kind == "directed" else out

    def weights_at(positions: Tensor) -> Tensor:
        values = graph.values(positions) if graph.weighted else None
        return torch.ones_like(positions).double() if values is None else values.double()

    def weights(u: Tensor, v: Tensor) -> Tensor:
        at = graph.backend.find(out, u, v)
        is_visible = (at >= 0) & (u != v) & ~torch.isin(at, hidden)
        return weights_at(at.clamp(min=0)) * is_visible

    ends = patterns.pairs_at(out, hidden) if query.exclude is not None else (hidden, hidden)
    lost = weights_at(hidden) * (ends[0] != ends[1])

    def degrees_of(nodes: Tensor, end: int) -> Tensor:
        distinct, numbers = graph.backend.number(torch.cat([nodes, ends[end]]))
        own, losing = numbers[: len(nodes)], numbers[len(nodes) :]
        degrees = (into if end else out).backend.degrees(distinct)
        return degrees.index_add_(0, losing, lost, alpha=-1).clamp_(min=0)[own]

    totals = {}
    if by_weight:
        pairs = torch.stack([source, target])
        common = common_neighbors(graph.declared, pairs, exclude=query.exclude)
        rowptr, w = common.crow_indices(), common.col_indices()
        u, v = pairs[:, row_ids(rowptr, len(w))]
        terms = weights(u, w) * weights(w, v) if graph.weighted else ((w != u) & (w != v)).double()
        d_w = degrees_of(w, 0) if any(by_weight) else terms
        for weight, scorer in by_weight.items():
            own = terms if weight is None else terms * scorer._weigh(d_w)
            totals[weight] = segment_sums(own, rowptr)

    def degrees() -> tuple[Tensor, ...]:
        own = weights(source, target) if query.leave_one_out else 0
        return tuple(
            (degrees_of(x, end) - own).clamp_(min=0) for end, x in enumerate((source, target))
        )

    return totals, degrees
