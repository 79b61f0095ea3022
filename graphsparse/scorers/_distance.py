"""Closeness by the shortest path."""

from dataclasses import dataclass, replace
from typing import cast

import torch
from torch import Tensor

from .._graph.arguments import as_count
from .._graph.link_rows import batch_of
from .._kernels.interface.walks import Ranked, Ranking
from ._scorer import Query, Scorer, finite

#: As of a time, a longer distance takes a copy of the graph.
_NEAR = 6


@dataclass(frozen=True)
class Distance(Scorer):
    """1 over the number of edges on a shortest path from u to v; 0 for (u, u).

    Weights say how strong an edge is, not how long, so they play no part.

    Args:
        limit: a pair that is further apart scores 0.

    >>> import graphsparse as gs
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

    def _score_before(self, query: Query, source: Tensor, target: Tensor) -> Tensor:
        """Tries walks of each length in turn, on the pairs that no shorter one joins."""
        sides = 2 if query.graph.kind == "bipartite" else 1
        before = cast(Tensor, query.before)
        scores = torch.zeros_like(source, dtype=torch.float64)
        pending = (source != target + query.graph.split).nonzero().flatten()
        for steps in range(1, min(self.limit, _NEAR) + 1, sides):
            batch = batch_of(
                query.graph, source[pending], target[pending], before[pending], query.leave_one_out
            )
            joined = query.sums_before(batch, (0.0,) * (steps + 1)) > 0
            scores[pending[joined]], pending = 1 / steps, pending[~joined]
        if self.limit > _NEAR:
            far = replace(query, before=before[pending]), source[pending], target[pending]
            scores[pending] = Scorer._score_before(self, *far)
        return scores

    def _rank(self, query: Query, sources: Tensor, ranking: Ranking) -> Ranked:
        return query.graph.backend.distance_ranks(query.network, sources, self.limit, ranking)
