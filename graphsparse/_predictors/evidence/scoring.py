"""The scorers on NumPy arrays, with results that do not depend on the batch."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch

from ..._graph.graph import Graph
from ..._graph.view import View, view
from ...scorers._named import Method, as_scorers
from ...scorers._operations import best_targets, pair_scores
from ...scorers._scorer import Query
from ...scorers._walks import SumOfWalks, damped_terms
from ..observed import Array

Features: TypeAlias = dict[str, Array]

#: In a graph with a degree over the first number, lists follow the second many edges of a node.
_HUB, _CAP = 5000, 500


@dataclass(frozen=True)
class Damped(SumOfWalks):
    """PageRank, cut off after `steps` and symmetric. Unlike pushes, it can run in lanes."""

    damping: float
    steps: int

    def _terms(self, bipartite: bool) -> tuple[tuple[float, ...], tuple[float, ...]]:
        coefficients = damped_terms(self.damping, self.steps, bipartite)
        return coefficients, (0.0, *[1.0] * (len(coefficients) - 1), 0.0)


def scores(graph: Graph | torch.Tensor, pairs: Array, **methods: Method) -> Features:
    u, v = torch.from_numpy(np.ascontiguousarray(pairs))
    found = pair_scores(Query(view(graph), precise=True), as_scorers([*methods.values()]), u, v)
    return {name: score.numpy() for name, score in zip(methods, found, strict=True)}


def lists(
    graph: Graph, sources: Array, k: int, method: Method, cap: int = 0
) -> tuple[Array, Array]:
    """Pairs and their scores."""
    query = Query(view(graph), cap=cap)
    counts, targets, found = best_targets(query, as_scorers(method), torch.from_numpy(sources), k)
    return np.stack([sources.repeat(counts.numpy()), targets.numpy()]), found.float().numpy()


def cap_for(graph: View) -> int:
    """Candidates need no exact order, so hubs may be sampled."""
    pattern = graph.pattern
    degrees = torch.cat([pattern.rowptr.diff(), torch.bincount(pattern.col, minlength=1)])
    return _CAP * (int(degrees.max()) > _HUB)
