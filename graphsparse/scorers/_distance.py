"""Closeness by the shortest path."""

from dataclasses import dataclass

from torch import Tensor

from .._graph.arguments import as_count
from .._kernels.interface.walks import Ranked, Ranking
from ._scorer import Query, Scorer, finite


@dataclass(frozen=True)
class Distance(Scorer):
    """1 over the number of edges on a shortest path from u to v; 0 for (u, u).

    Weights say how strong an edge is, not how long, so they play no part.

    Args:
        limit: a pair that is further apart scores 0.

    >>> import torch, graphsparse as gs
    >>> path = gs.from_edge_index(torch.tensor([[0, 1, 2], [1, 2, 3]]), 4, undirected=True)
    >>> gs.link_scores(path, torch.tensor([[0, 0], [2, 3]]), Distance(limit=2))
    tensor([0.5000, 0.0000])
    """

    limit: int = 6

    def __post_init__(self) -> None:
        object.__setattr__(self, "limit", as_count(self.limit, "limit", 1))

    def _score(self, query: Query, source: Tensor, target: Tensor) -> Tensor:
        def score(u: Tensor, v: Tensor, lost: Tensor | None) -> Tensor:
            steps = query.graph.backend.distances(query.network, u, v, self.limit, lost is not None)
            return finite(1 / steps.double())

        return query.each_pair(source, target, score)

    def _rank(self, query: Query, sources: Tensor, ranking: Ranking) -> Ranked:
        return query.graph.backend.distance_ranks(query.network, sources, self.limit, ranking)
