"""How much work a method's lists will take, known before any of it is done."""

import torch
from torch import Tensor

from .._graph import patterns
from .._graph.containers import Adjacency
from .._graph.network import network
from .._graph.view import view
from ..scorers import Local
from ..scorers._named import NAMED
from ..scorers._walks import SumOfWalks


def sums_walks(method: str) -> bool:
    """Whether `max_neighbors` applies."""
    return isinstance(NAMED[method], Local | SumOfWalks)


def count_walks(
    adj: Adjacency, method: str, sources: Tensor, max_neighbors: int | None = None
) -> float:
    """About how many walks from `sources` are followed. A bipartite Graph's columns come last.

    Walks that meet go on as one, so no step of one source counts for more than the whole graph.
    A method without a fixed length is counted to its second step.
    """
    graph, scorer = view(adj), NAMED[method]
    steps = 2
    if isinstance(scorer, SumOfWalks):
        steps = len(scorer._terms(graph.kind == "bipartite")[0])
    pattern = network(graph).out.pattern
    (row, col), degrees = patterns.entries(pattern), pattern.rowptr.diff().double()
    followed = degrees if max_neighbors is None else degrees.clamp(max=max_neighbors)
    walks, total = torch.ones_like(degrees), 0.0
    for _ in range(steps):
        onward = torch.zeros_like(walks).index_add_(0, row, walks[col])
        walks = onward * followed / degrees.clamp(min=1)
        total += float(walks[sources].clamp(max=followed.sum()).sum())
    return total
