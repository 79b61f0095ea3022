"""Metrics by name, and the heuristics' scores on held-out links."""

from torch import Tensor

import graphsparse as gs

HEURISTICS = (
    "common_neighbors",
    "jaccard",
    "cosine",
    "adamic_adar",
    "resource_allocation",
    "preferential_attachment",
)
_USUAL_METRICS = ("auc", "ap", "mrr", "hits@20", "hits@50", "hits@100")


def measure(metric: str, pos: Tensor, neg: Tensor) -> float:
    if metric.startswith("hits@"):
        return gs.metrics.hits_at_k(pos, neg, _cutoff(metric))
    by_name = {"auc": gs.metrics.roc_auc, "ap": gs.metrics.average_precision, "mrr": gs.metrics.mrr}
    return by_name[metric](pos, neg)


def reported_metrics(metric: str, split: gs.LinkSplit) -> list[str]:
    """`metric`, then the usual ones for which the split has enough negatives."""
    if _cutoff(metric) > (fewest := min(split.valid_neg.size(-1), split.test_neg.size(-1))):
        raise ValueError(f"{metric} is always 1 with only {fewest} negatives; set another metric")
    usual = [name for name in _USUAL_METRICS if _cutoff(name) <= split.test_neg.size(-1)]
    return list(dict.fromkeys([metric, *usual]))


def measure_heuristics(
    adj: Tensor, pos: Tensor, neg: Tensor, metrics: list[str]
) -> dict[str, dict[str, float]]:
    """Each heuristic's value of each metric, for links `[2, B]` and `[2, M]` or `[2, B, M]`."""
    pos, neg = (
        gs.link_scores(adj, pairs.flatten(1).to(adj.device), HEURISTICS).view(*pairs.shape[1:], -1)
        for pairs in (pos, neg)
    )
    return {
        method: {metric: measure(metric, pos[..., i], neg[..., i]) for metric in metrics}
        for i, method in enumerate(HEURISTICS)
    }


def _cutoff(metric: str) -> int:
    return int(metric.partition("@")[2] or 0)
