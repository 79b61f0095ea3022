"""Testing for edges and taking them out of a graph."""

from numbers import Real

import torch
from torch import Tensor

from .arguments import check_mirrorable, generator_on
from .containers import Adjacency
from .eager import eager
from .patterns import entries
from .view import view

__all__ = ["dropout_edges", "has_edges", "remove_edges"]


@eager
def has_edges(adj: Adjacency, pairs: Tensor) -> Tensor:
    """Whether each pair is stored. One binary search each.

    Args:
        adj: `[M, N]`.
        pairs: `[2, B]` rows and columns or, if `adj` has relations, `[3, B]` links.

    Returns:
        bool `[B]`.

    >>> has_edges(torch.eye(2).to_sparse(), torch.tensor([[0, 0], [0, 1]]))
    tensor([ True, False])
    """
    graph = view(adj)
    if graph.links is not None and graph.are_links(pairs):
        return graph.links.find(*graph.triples(pairs, "pairs")) >= 0
    return graph.backend.find(graph.pattern, *graph.pairs(pairs, "pairs")) >= 0


@eager
def remove_edges(adj: Adjacency, pairs: Tensor, *, undirected: bool = True) -> Adjacency:
    """`adj` without some edges. It costs one copy of the graph, with no sort.

    Args:
        adj: `[M, N]`.
        pairs: `[2, K]` edges to remove, with all their relations and events, or `[3, K]` links.
            Absent ones are ignored.
        undirected: remove their reverses too.

    Returns:
        The other entries, with their values. A Graph gives a Graph of the same kind.

    >>> remove_edges(torch.ones(2, 2).to_sparse(), torch.tensor([[0], [1]])).to_dense()
    tensor([[1., 0.],
            [0., 1.]])
    """
    graph = view(adj)
    if pairs is None:
        raise TypeError("pairs must be an integer tensor, got None")
    if graph.are_links(pairs):
        graph.undirected(undirected)
        return graph.without_links(pairs, "pairs")
    hidden = graph.hidden(pairs, undirected, "pairs")
    return graph.without(hidden, graph.values(), graph.undirected(undirected))


@eager
def dropout_edges(
    adj: Adjacency,
    p: float,
    *,
    undirected: bool = False,
    rescale: bool = True,
    generator: torch.Generator | None = None,
) -> Adjacency:
    """Drops each entry at random. Linear in the graph.

    This is DropEdge (Rong et al. 2020, arXiv 1907.10903).

    Args:
        adj: `[M, N]`.
        p: the chance that an entry is dropped, with all its relations and events.
        undirected: (u, v) and (v, u) share one fate.
        rescale: divide the remaining values by 1 - p, so that the expected result is `adj`.
        generator: the source of randomness.

    Returns:
        What remains of `adj`. A Graph gives a Graph of the same kind.

    >>> dropout_edges(torch.ones(9, 9).to_sparse(), 0.5).values().unique()
    tensor([2.])
    """
    graph = view(adj)
    undirected = graph.undirected(undirected, default=False)
    check_mirrorable(graph.shape, undirected)
    if isinstance(p, bool) or not isinstance(p, Real):
        raise TypeError(f"p must be a number, got {p!r}")
    if not 0 <= p <= 1:
        raise ValueError(f"p must be between 0 and 1, got {p}")

    size, generator = len(graph.pattern.col), generator_on(generator, graph.device)
    dropped = torch.rand(size, generator=generator, device=graph.device, dtype=torch.float32) < p
    if undirected:
        row, col = entries(graph.pattern)
        reverse = graph.backend.find(graph.pattern, col, row)
        dropped = torch.where((row > col) & (reverse >= 0), dropped[reverse], dropped)
    values, scale = graph.values(), 1.0
    if rescale and 0 < p < 1:
        values = (torch.ones(size, device=graph.device) if values is None else values) / (1 - p)
        scale = 1 / (1 - p)
    return graph.without(dropped.nonzero().flatten(), values, undirected, scale)
