"""Judges a model's scores of held-out links against those of given negatives."""

import re
from collections.abc import Sequence

import numpy as np
from torch import Tensor

from .._evaluation.order import Array
from .._evaluation.pair_metrics import average_precision, hits_at_k, mrr, roc_auc
from .._graph.containers import Kind
from .lister import Lister

_USUAL_METRICS = "auc", "ap", "mrr", "hits@20", "hits@50", "hits@100"
_SHARING = (
    "common_neighbors",
    "jaccard",
    "cosine",
    "adamic_adar",
    "resource_allocation",
    "preferential_attachment",
)
_CROSSING = "l3", "rp3beta", "katz"
#: Pairs scored at a time, which bounds the temporaries.
_CHUNK = 1 << 18


def usual_scorer(kind: Kind) -> str:
    """What finds hard negatives. No two steps cross a bipartite graph."""
    return "l3" if kind == "bipartite" else "resource_allocation"


def baselines(kind: Kind) -> Sequence[str]:
    """The scorers that a model is compared with. None of them searches the whole graph."""
    return _CROSSING if kind == "bipartite" else _SHARING


def measure(metric: str, pos: Tensor | Array, neg: Tensor | Array) -> float:
    if k := cutoff(metric):
        return hits_at_k(pos, neg, k)
    return {"auc": roc_auc, "ap": average_precision, "mrr": mrr}[metric](pos, neg)


def cutoff(metric: str) -> int:
    """The K of hits@K, and 0 for any other metric."""
    return int(metric[5:]) if re.fullmatch(r"hits@\d+", metric) else 0


def usual_metrics(num_negatives: int) -> list[str]:
    """Those for which there are enough negatives."""
    return [name for name in _USUAL_METRICS if cutoff(name) <= num_negatives]


def judge_pairs(lister: Lister, pos: Array, neg: Array, metrics: Sequence[str]) -> dict[str, float]:
    """For links `[2, B]` against negatives `[2, M]` or `[2, B, M]`."""
    scores = scores_in_chunks(lister, pos), scores_in_chunks(lister, neg)
    return {metric: measure(metric, *scores) for metric in metrics}


def scores_in_chunks(lister: Lister, pairs: Array) -> Array:
    """`[...]` for pairs `[2, ...]`."""
    chunks = np.split(pairs.reshape(2, -1), range(_CHUNK, pairs[0].size, _CHUNK), axis=1)
    return np.hstack([lister.scores(chunk) for chunk in chunks]).reshape(pairs.shape[1:])
