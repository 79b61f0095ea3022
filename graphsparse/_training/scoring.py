"""Metrics by name, and the heuristics' scores on held-out links."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

import graphsparse as gs

from .._graph.containers import Adjacency, Kind

#: What a model is compared with.
HEURISTICS = (
    "common_neighbors",
    "jaccard",
    "cosine",
    "adamic_adar",
    "resource_allocation",
    "preferential_attachment",
)
_CROSSING = "l3", "rp3beta", "katz"
#: Those that can select an epoch. They take lists, and held-out links by source.
LIST_METRICS = {
    "recall@10": partial(gs.metrics.recall_at_k, k=10),
    "ndcg@10": partial(gs.metrics.ndcg_at_k, k=10),
}
METRIC_PATTERN = r"^(auc|ap|mrr|hits@[1-9][0-9]*|recall@10|ndcg@10)$"
METRIC_NAMES = "recall@10, ndcg@10, auc, ap, mrr or hits@K"
#: Each method's value of each metric.
Comparison = dict[str, dict[str, float]]
_USUAL_METRICS = ("auc", "ap", "mrr", "hits@20", "hits@50", "hits@100")
#: Pairs scored at a time, which bounds the temporaries.
_CHUNK = 1 << 18


@dataclass(frozen=True)
class Rival:
    """Something learned, which is measured beside the heuristics."""

    name: str
    scores: Callable[[Tensor], Tensor]

    def __str__(self) -> str:
        return self.name


#: Heuristics by name, and rivals.
Methods = Sequence[str | Rival]


def usual_method(graph: gs.Graph) -> str:
    """What ranks candidates, unless the user chooses. No two steps cross a bipartite graph."""
    return "l3" if graph.kind == "bipartite" else "resource_allocation"


def usual_scorers(kind: Kind) -> Sequence[str]:
    return _CROSSING if kind == "bipartite" else HEURISTICS


def rival_scorers(kind: Kind) -> Sequence[str]:
    """Those whose lists a model's are compared with."""
    return _CROSSING if kind == "bipartite" else (*HEURISTICS, *_CROSSING[:2])


def measure(metric: str, pos: Tensor, neg: Tensor) -> float:
    if k := _cutoff(metric):
        return gs.metrics.hits_at_k(pos, neg, k)
    by_name = {"auc": gs.metrics.roc_auc, "ap": gs.metrics.average_precision, "mrr": gs.metrics.mrr}
    return by_name[metric](pos, neg)


def reported_metrics(metric: str, split: gs.LinkSplit) -> list[str]:
    """`metric`, then the usual ones for which the split has enough negatives."""
    if _cutoff(metric) > (fewest := min(split.valid_neg.size(-1), split.test_neg.size(-1))):
        raise ValueError(f"{metric} is always 1 with only {fewest} negatives; set another metric")
    usual = [name for name in _USUAL_METRICS if _cutoff(name) <= split.test_neg.size(-1)]
    return list(dict.fromkeys([metric, *usual]))


def measure_heuristics(
    adj: Adjacency,
    pos: Tensor,
    neg: Tensor,
    metrics: Sequence[str],
    methods: Methods = HEURISTICS,
) -> Comparison:
    """For links `[2, B]` against negatives `[2, M]` or `[2, B, M]`."""
    pos, neg = (heuristic_scores(adj, pairs, methods) for pairs in (pos, neg))
    return compare(pos, neg, metrics, methods)


def heuristic_scores(adj: Adjacency, pairs: Tensor, methods: Methods) -> Tensor:
    """`[..., len(methods)]` on the CPU, for pairs `[2, ...]`."""
    rivals = {i: method for i, method in enumerate(methods) if isinstance(method, Rival)}
    named = {i: method for i, method in enumerate(methods) if isinstance(method, str)}
    dtype = torch.float64 if rivals else torch.float32  # which would tie probabilities near 1
    scores = torch.empty(pairs[0].numel(), len(methods), dtype=dtype, device="cpu")
    for chunk, out in zip(pairs.flatten(1).split(_CHUNK, 1), scores.split(_CHUNK), strict=True):
        out[:, [*named]] = gs.link_scores(adj, chunk.to(adj.device), [*named.values()]).to(out)
        for i, rival in rivals.items():
            out[:, i] = rival.scores(chunk).to(out)
    return scores.view(*pairs.shape[1:], len(methods))


def compare(pos: Tensor, neg: Tensor, metrics: Sequence[str], methods: Methods) -> Comparison:
    """From the `heuristic_scores` of links and of negatives."""
    return {
        str(method): {metric: measure(metric, pos[..., i], neg[..., i]) for metric in metrics}
        for i, method in enumerate(methods)
    }


def with_sources(sources: Tensor, targets: Tensor) -> Tensor:
    """Pairs `[2, B, M]` from sources `[B]` and targets `[B, M]`."""
    return torch.stack([sources[:, None].expand_as(targets), targets])


def _cutoff(metric: str) -> int:
    """The K of hits@K, and 0 for the other metrics."""
    if not isinstance(metric, str) or not re.fullmatch(METRIC_PATTERN, metric):
        raise ValueError(f"metric must be {METRIC_NAMES}, got {metric!r}")
    return 0 if metric in LIST_METRICS else int(metric.partition("@")[2] or 0)
