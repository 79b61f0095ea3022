"""Negatives that a score takes for links."""

import torch
from torch import Tensor

from .._graph import patterns
from .._graph.arguments import as_count, as_rows
from .._graph.containers import Adjacency
from .._graph.eager import eager
from .._graph.view import view
from ..scorers._named import Method, as_scorers
from ..scorers._operations import best_targets
from ..scorers._scorer import Query
from .negatives import Rules, uniform_targets
from .target_pools import first_distinct

__all__ = ["hard_negatives"]


@eager
def hard_negatives(
    adj: Adjacency,
    sources: Tensor,
    k: int,
    *,
    method: Method = "resource_allocation",
    known: Tensor | None = None,
    undirected: bool = True,
    generator: torch.Generator | None = None,
    fill: bool = True,
) -> Tensor:
    """Each source's best-scoring non-neighbours. The ranking and its cost are `top_k_links`'.

    Args:
        adj: a `Graph`, or a square adjacency.
        sources: `[B]`.
        k: how many for each source.
        method: as in `link_scores`. A list merges the methods' ranks, as HeaRT does (Li et al.
            2023, arXiv 2306.10453). A bipartite Graph needs one that crosses its sides, such as
            "l3".
        known: `[2, K]` true links outside `adj`, such as the held-out ones. They are never
            returned, and play no part in the scores.
        undirected: the reverse of an edge or of a known link is no negative either.
        generator: draws the filler.
        fill: where the method reaches fewer than `k` nodes, fill up with uniform non-neighbours.
            Otherwise those places hold -1, which shows how much of a result is filler.

    Returns:
        `[B, k]` targets, best first.

    >>> import graphsparse as gs
    >>> path = gs.from_edge_index(torch.tensor([[0, 1, 2], [1, 2, 3]]), 4, undirected=True)
    >>> hard_negatives(path, torch.tensor([0]), 2)
    tensor([[2, 3]])
    >>> hard_negatives(path, torch.tensor([0]), 2, fill=False)
    tensor([[ 2, -1]])
    """
    graph, k = view(adj), as_count(k, "k")
    if graph.kind is None and graph.shape[0] != graph.shape[1]:
        raise ValueError(
            f"adj must be square, got {list(graph.shape)}; if rows and columns are different "
            "nodes, pass Graph(adj, 'bipartite') and a method such as 'l3'"
        )
    scorers, undirected = as_scorers(method, graph), graph.undirected(undirected)
    sources = as_rows(sources, "sources", graph.shape[0], graph.device)
    blocked, links = [], None
    if undirected and not graph.pattern.cached(patterns.is_symmetric):
        blocked.append(graph.pattern.cached(patterns.transposed))
    if known is not None:
        row, col = graph.pairs(known, "known")
        if undirected:
            row, col = torch.cat([row, col]), torch.cat([col, row])
        links = patterns.from_pairs(row, col, graph.shape)
        blocked.append(links)

    counts, best, _ = best_targets(Query(graph), scorers, sources, k, *blocked)
    ranked = torch.arange(k, device=graph.device) < counts[:, None]
    targets = torch.full(ranked.shape, -1, device=graph.device).masked_scatter_(ranked, best)
    if fill and (short := counts < k).any():
        rules = Rules(graph.pattern, undirected, graph.kind == "bipartite", links)
        # k uniform targets leave enough once the ones already ranked are struck out.
        spare = uniform_targets(rules, sources[short], k, generator)
        targets[short] = first_distinct(torch.cat([targets[short], spare], dim=1), k)
    return targets
