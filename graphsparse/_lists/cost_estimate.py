"""How much work a scorer's lists will take, known before any of it is done."""

import torch

from .._evaluation.order import Array
from .._features.mapped import Mapped
from .._features.snapshot import Snapshot
from .._graph import patterns
from .._graph.network import network
from .._graph.view import view
from ..scorers import Local
from ..scorers._scorer import Scorer
from ..scorers._walks import SumOfWalks

#: From this many walks on, the user is told what is coming.
_MANY_WALKS = 1e9
_SUGGESTED_CAP = 1000


def warning_of_cost(snapshot: Snapshot, scorer: Scorer, sources: Array) -> str | None:
    """If the lists will take long: how long, and what would shorten that."""
    steps = 2  # a scorer without a fixed length is counted to its second step
    if isinstance(scorer, SumOfWalks):
        steps = len(scorer._terms(snapshot.outline.kind == "bipartite")[0])
    is_little = 2 * steps * len(sources) * snapshot.size_in_rows < _MANY_WALKS
    if is_little or isinstance(snapshot, Mapped):  # counting would take its size in memory
        return None
    if (walks := _count_walks(snapshot, steps, sources, snapshot.max_neighbors)) < _MANY_WALKS:
        return None
    advice = "nodes= predicts for chosen nodes only"
    fewer = _count_walks(snapshot, steps, sources, _SUGGESTED_CAP)
    if isinstance(scorer, Local | SumOfWalks) and 2 * fewer < walks:
        advice = (
            f"most pass through hubs; max_neighbors={_SUGGESTED_CAP} samples their edges, which "
            f"leaves {_rounded(fewer)} and makes the scores estimates"
        )
    return f"has about {_rounded(walks)} walks to follow; {advice}"


def _count_walks(snapshot: Snapshot, steps: int, sources: Array, cap: int) -> float:
    """Walks that meet go on as one, so no step of a source counts for more than the whole graph."""
    pattern = network(view(snapshot.graph)).out.pattern
    (row, col), degrees = patterns.entries(pattern), pattern.rowptr.diff().double()
    followed = degrees.clamp(max=cap) if cap else degrees
    walks, total = torch.ones_like(degrees), 0.0
    for _ in range(steps):
        onward = torch.zeros_like(walks).index_add_(0, row, walks[col])
        walks = onward * followed / degrees.clamp(min=1)
        total += float(walks[sources].clamp(max=followed.sum()).sum())
    return total


def _rounded(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"
