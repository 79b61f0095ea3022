"""Metrics for link prediction.

`recall_at_k`, `ndcg_at_k` and `precision_at_n` judge predicted lists against held-out links, as
PyG's `LinkPred` metrics do. Every non-edge competes there, so they say what a user will find.
`filtered_ranks` ranks each link's target among all nodes, as is usual for knowledge graphs.

The others take the scores of the true links, `pos` `[B]`, and those of sampled negatives, `neg`:
`[M]` when all links share them, or `[B, M]` when each link has its own. Higher is better. Scores
are tensors, arrays or lists of any real type; NaN is an error. The tie rules are those of OGB's
evaluator and scikit-learn.
"""

from .._evaluation.pair_metrics import average_precision, hits_at_k, mrr, roc_auc
from .._evaluation.ranks import filtered_ranks
from ._lists import ndcg_at_k, precision_at_n, recall_at_k

__all__ = [
    "average_precision",
    "filtered_ranks",
    "hits_at_k",
    "mrr",
    "ndcg_at_k",
    "precision_at_n",
    "recall_at_k",
    "roc_auc",
]
