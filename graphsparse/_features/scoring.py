"""The scorers on NumPy arrays, with results that do not depend on the batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import torch

from .._evaluation.order import Array
from .._graph import patches
from .._graph.graph import Graph
from .._graph.view import View, view
from .._kernels import Pattern, column_dtype
from .._kernels.interface.walks import Network
from ..scorers._named import Method, as_scorers
from ..scorers._operations import best_targets, pair_scores
from ..scorers._scorer import Query
from ..scorers._walks import Katz, SumOfWalks, damped_terms
from .pairs import NO_PAIRS

Features: TypeAlias = dict[str, Array]

#: Sample hubs if any degree exceeds this.
HUB = 5000
#: A walk then leaves a node by about this many edges at most.
CAP = 500


class Asked(NamedTuple):
    """Pairs whose features are wanted."""

    pairs: Array  # undirected ones with the end of smaller degree first, so scores are symmetric
    given: Array  # as they came, which for lists is source after source
    is_turned: Array | None = None  # where the two differ


@dataclass(frozen=True)
class Damped(SumOfWalks):
    """PageRank, cut off after `steps` and symmetric.

    A fixed number of steps lets many sources share one pass over the graph.
    """

    damping: float
    steps: int

    def __post_init__(self) -> None:
        Katz(self.damping, self.steps)  # checks them, since they may come from a file

    def _terms(self, bipartite: bool) -> tuple[tuple[float, ...], tuple[float, ...]]:
        coefficients = damped_terms(self.damping, self.steps, bipartite)
        return coefficients, (0.0, *[1.0] * (len(coefficients) - 1), 0.0)


class Walkable(NamedTuple):
    graph: Graph
    patched: Network | None = None  # see `Query`


def as_table(features: Features, names: Sequence[str]) -> Array:
    """float32 `[F, B]`, with a row for each name."""
    return np.array([features[name] for name in names], np.float32)


def scores(edges: Walkable, pairs: Array, cap: int = 0, **methods: Method) -> Features:
    u, v = torch.from_numpy(np.ascontiguousarray(pairs)).to(edges.graph.device)
    query = Query(view(edges.graph), cap=cap, precise=True, patched=edges.patched)
    found = pair_scores(query, as_scorers([*methods.values()]), u, v)
    return {name: score.numpy(force=True) for name, score in zip(methods, found, strict=True)}


def lists(
    edges: Walkable,
    sources: Array,
    k: int,
    method: Method,
    cap: int = 0,
    excluded: Array = NO_PAIRS,
) -> tuple[Array, Array]:
    """New pairs of the ascending sources and their scores, each source's best first."""
    (graph, patched), blocked = edges, [excluded] if excluded.size else []
    if patched is not None:
        owner, targets, _ = patches.rows_of(patched.out, sources)
        blocked.append(np.stack([sources[owner], targets - patched.split]))
    query = Query(view(graph), cap=cap, patched=patched)
    rows = torch.from_numpy(sources).to(graph.device)
    patterns = (_pattern(x, graph) for x in blocked)
    found = best_targets(query, as_scorers(method), rows, k, *patterns)
    counts, targets, values = (x.numpy(force=True) for x in found)
    return np.stack([sources.repeat(counts), targets]), values.astype(np.float32)


def _pattern(pairs: Array, graph: Graph) -> Pattern:
    """Of sorted, distinct pairs."""
    counts = np.diff(np.r_[-1, pairs[0], graph.shape[0]])
    rowptr, col = np.arange(len(counts)).repeat(counts), torch.from_numpy(pairs[1].copy())
    own = torch.from_numpy(rowptr), col.to(column_dtype(graph.shape[1]))
    return Pattern(*own, graph.shape).to(graph.device)


def cap_for(graph: View) -> int:
    """Candidates need no exact order, so hubs may be sampled."""
    pattern = graph.pattern
    degrees = torch.cat([pattern.rowptr.diff(), torch.bincount(pattern.col, minlength=1)])
    return CAP * (int(degrees.max()) > HUB)
