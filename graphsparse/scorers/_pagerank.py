"""Personalised PageRank."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .._graph.arguments import as_number
from .._graph.network import degrees_less
from .._kernels.interface.walks import Network, Ranked, Ranking, Steps
from ._scorer import Query, Scorer, finite


@dataclass(frozen=True)
class PageRank(Scorer):
    """The share of its time that a random walk which keeps restarting at u spends at v.

    The walk takes edges in proportion to their weights, and restarts at a dead end. A source costs
    at most `1 / (alpha * tol)` steps along an edge, however large the graph. Andersen, Chung and
    Lang, "Local graph partitioning using PageRank vectors", 2006.

    Args:
        alpha: the chance of a restart at each step, over 0.001.
        tol: unless the graph is directed, a score falls short by at most `tol * d(v)`.

    >>> import graphsparse as gs
    >>> edge = gs.from_edge_index(torch.tensor([[0], [1]]), 2, undirected=True)
    >>> gs.link_scores(edge, torch.tensor([[0], [1]]), PageRank(0.5))
    tensor([0.3333])
    """

    alpha: float = 0.15
    tol: float = 1e-6

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", as_number(self.alpha, "alpha", 0.001, 1))
        object.__setattr__(self, "tol", as_number(self.tol, "tol", 1e-100))

    def _score(self, query: Query, source: Tensor, target: Tensor) -> Tensor:
        net = query.network

        def score(u: Tensor, v: Tensor, lost: Tensor | None) -> Tensor:
            cut = None if lost is None else degrees_less(net.out, torch.stack([u, v]), lost)
            return query.graph.backend.pagerank(net, u, v, self.alpha, self._tol(net), cut)

        return query.each_pair(source, target, score)

    def _rank(self, query: Query, sources: Tensor, ranking: Ranking) -> Ranked:
        net = query.network
        return query.graph.backend.pagerank_ranks(net, sources, self.alpha, self._tol(net), ranking)

    def _tol(self, net: Network) -> float:
        """Under large weights, `tol * d(v)` would allow every score to be 0."""
        return self.tol / net.out.whole.cached(_usual_weight)


def _usual_weight(steps: Steps) -> float:
    return 1.0 if steps.weights is None else max(1.0, float(finite(steps.weights.mean())))
