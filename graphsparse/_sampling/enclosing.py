"""The subgraph around each pair, as SEAL reads it."""

from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor

from .._graph import patterns
from .._graph.arguments import as_cap, as_count, draw_seed
from .._graph.containers import Adjacency
from .._graph.eager import eager
from .._graph.view import view
from .._kernels import Pattern, Rows, backend_for
from .plans import check_one_node_set

__all__ = ["Enclosing", "enclosing_subgraphs"]


@dataclass(frozen=True, eq=False)
class Enclosing:
    """The subgraphs of B pairs, as one graph of n nodes. `pyg.to_batch` converts them.

    Attributes:
        adj: `[n, n]`, block-diagonal, with the whole graph's values.
        n_id: `[n]`, each node's id in the whole graph. A pair's own two come first in its block,
            and the others follow in order of id.
        ptr: `[B + 1]`; pair b has the nodes from `ptr[b]` up to `ptr[b + 1]`.
        labels: `[n]` double-radius labels: 1 for the pair, 2 for its common neighbours, more for
            further nodes, and 0 for one that reaches an end only through the other, or not at all.
    """

    adj: Adjacency
    n_id: Tensor
    ptr: Tensor
    labels: Tensor


@eager
def enclosing_subgraphs(
    adj: Adjacency,
    pairs: Tensor,
    hops: int,
    *,
    max_per_hop: int | None = None,
    generator: torch.Generator | None = None,
) -> Enclosing:
    """For each pair, the nodes within `hops` of either end and all their edges but its own.

    This is the input of SEAL (Zhang and Chen 2018, arXiv 1802.09691). Distances ignore the
    direction of edges. A pair's edge is removed both ways, except in a directed `Graph`. Values
    and their gradients are kept. It costs two readings of the subgraphs' rows, and runs on the
    CPU for every device.

    Args:
        adj: `[N, N]`.
        pairs: `[2, B]`, each of two different nodes.
        hops: how far each subgraph reaches.
        max_per_hop: keep a uniform sample of at most this many of each hop's new nodes.
        generator: draws those samples.

    Returns:
        All the subgraphs as one block-diagonal graph, with their nodes' labels.

    >>> import graphsparse as gs
    >>> edges = torch.tensor([[0, 0, 1, 1, 3], [1, 2, 2, 3, 4]])
    >>> sub = enclosing_subgraphs(gs.from_edge_index(edges, 5, undirected=True), edges[:, :1], 1)
    >>> sub.n_id.tolist(), sub.labels.tolist()
    ([0, 1, 2, 3], [1, 1, 2, 0])
    """
    graph, hops = view(adj), as_count(hops, "hops")
    check_one_node_set(graph, "to enclose a pair")
    n, pattern = graph.shape[0], graph.pattern
    cap = min(n, as_cap(max_per_hop, "max_per_hop"))
    source, target = graph.pairs(pairs, "pairs")
    if len(loops := (source == target).nonzero()):
        at = int(loops[0])
        raise ValueError(
            f"pairs must join two different nodes, but pairs[:, {at}] has {int(source[at])} twice"
        )

    origin = None
    if not pattern.cached(patterns.is_symmetric):
        pattern, origin = pattern.cached(_both_ways)
    pairs, one_way = torch.stack([source, target]), graph.kind == "directed"
    rows, n_id, ptr, labels = graph.backend.enclose(
        pattern, pairs, hops, cap, one_way, draw_seed(generator)
    )
    rowptr, col, positions = rows.rowptr, rows.col, cast(Tensor, rows.values)
    if origin is not None:
        positions = origin[positions]
        stored = (positions >= 0).nonzero()[:, 0]
        rowptr, col, positions = torch.searchsorted(stored, rowptr), col[stored], positions[stored]
    blocks = graph.wrap(Rows(rowptr, col, graph.values(positions)), len(n_id))
    return Enclosing(blocks, n_id, ptr, labels)


def _both_ways(pattern: Pattern) -> tuple[Pattern, Tensor]:
    """The pattern with every reverse added, and each entry's position in the original, or -1."""
    row, col = patterns.entries(pattern)
    both = patterns.from_pairs(torch.cat([row, col]), torch.cat([col, row]), pattern.shape)
    return both, backend_for(pattern.device).find(pattern, *patterns.entries(both))
