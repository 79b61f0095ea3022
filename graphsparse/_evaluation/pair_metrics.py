"""Metrics of the scores of true links against those of negatives."""

import numbers
import warnings

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor


def hits_at_k(pos: Tensor | ArrayLike, neg: Tensor | ArrayLike, k: int) -> float:
    """The share of links that rank among the first ``k`` against their negatives.

    Ties count as in OGB's evaluator. With ``neg`` ``[M]``, a link must score strictly above the
    k-th best negative. With ``neg`` ``[B, M]``, its rank as defined in `mrr` must be at most
    ``k``. With fewer than ``k`` negatives the result is always 1, and a warning says so.
    Cost: as `mrr`.

    Args:
        pos: the scores of the true links, `[B]`.
        neg: those of the negatives: `[M]` if all links share them, or `[B, M]`.
        k: the last rank that is a hit.

    Returns:
        A number from 0 to 1.

    Example:
        >>> hits_at_k(torch.tensor([0.9, 0.5]), torch.tensor([0.7, 0.5, 0.1]), 2)
        0.5
    """
    if not isinstance(k, numbers.Integral):
        raise TypeError(f"k must be an integer, got {k!r}")
    if k < 1:
        raise ValueError(f"k must be at least 1, got {k}")
    pos, neg = _checked(pos, neg)
    if neg.shape[-1] < k:
        warnings.warn(
            f"hits_at_k is always 1 with fewer than k={k} negatives, and neg has {neg.shape[-1]}",
            stacklevel=2,
        )
    above, tied = _negatives_ahead(pos, neg)
    ahead = above + (tied if neg.ndim == 1 else tied / 2)
    return float(np.mean(ahead + 1 <= k))


def mrr(pos: Tensor | ArrayLike, neg: Tensor | ArrayLike) -> float:
    """The mean reciprocal rank of the links among their negatives.

    A link's rank is 1, plus the negatives that score higher, plus half of those that tie with it.
    Cost: O((B + M) log M) for ``neg`` ``[M]``, and O(B M) for ``neg`` ``[B, M]``.

    Args:
        pos: the scores of the true links, `[B]`.
        neg: those of the negatives: `[M]` if all links share them, or `[B, M]`.

    Returns:
        A number from 0 to 1.

    Example:
        >>> mrr(torch.tensor([0.9, 0.5]), torch.tensor([[0.7, 0.1], [0.5, 0.5]]))
        0.75
    """
    above, tied = _negatives_ahead(*_checked(pos, neg))
    return float(np.mean(1 / (1 + above + tied / 2)))


def roc_auc(pos: Tensor | ArrayLike, neg: Tensor | ArrayLike) -> float:
    """The area under the ROC curve: the chance that a link outscores a negative, a tie being half.

    Cost: O(n log n) for n scores in all.

    Args:
        pos: the scores of the true links, `[B]`.
        neg: those of the negatives: `[M]`, or `[B, M]`, whose rows are pooled.

    Returns:
        A number from 0 to 1; chance gives 0.5.

    Example:
        >>> roc_auc(torch.tensor([0.9, 0.5]), torch.tensor([0.5, 0.1]))
        0.875
    """
    pos, neg = _checked(pos, neg)
    above, tied = _negatives_ahead(pos, neg.ravel())
    return float(1 - np.mean(above + tied / 2) / neg.size)


def average_precision(pos: Tensor | ArrayLike, neg: Tensor | ArrayLike) -> float:
    """The mean, over the links, of the precision among all scores at least as high as the link's.

    Cost: O(n log n) for n scores in all.

    Args:
        pos: the scores of the true links, `[B]`.
        neg: those of the negatives: `[M]`, or `[B, M]`, whose rows are pooled.

    Returns:
        A number from 0 to 1.

    Example:
        >>> average_precision(torch.tensor([0.9, 0.5]), torch.tensor([0.7, 0.5, 0.1]))
        0.75
    """
    pos, neg = _checked(pos, neg)
    pos = np.sort(pos)
    true = len(pos) - np.searchsorted(pos, pos, side="left")
    above, tied = _negatives_ahead(pos, neg.ravel())
    return float(np.mean(true / (true + above + tied)))


def _negatives_ahead(pos: np.ndarray, neg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count, for each link, the negatives that score higher and those that score the same."""
    if neg.ndim == 2:
        return (neg > pos[:, None]).sum(axis=1), (neg == pos[:, None]).sum(axis=1)
    neg = np.sort(neg)
    not_above = np.searchsorted(neg, pos, side="right")
    return len(neg) - not_above, not_above - np.searchsorted(neg, pos, side="left")


def _checked(pos: Tensor | ArrayLike, neg: Tensor | ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    pos, neg = _scores("pos", pos), _scores("neg", neg)
    if pos.ndim != 1:
        raise ValueError(f"pos must have shape [B], got {list(pos.shape)}")
    if neg.ndim == 0 or neg.shape[:-1] not in ((), pos.shape):
        raise ValueError(f"neg must have shape [M] or [{len(pos)}, M], got {list(neg.shape)}")
    return pos, neg


def _scores(name: str, scores: Tensor | ArrayLike) -> np.ndarray:
    if isinstance(scores, Tensor):
        # NumPy has no bfloat16; float32 holds each of its values exactly.
        scores = (scores.float() if scores.dtype == torch.bfloat16 else scores).numpy(force=True)
    array = np.asarray(scores)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, got {array.dtype}")
    if array.size == 0:
        raise ValueError(f"{name} must hold at least one score, got shape {list(array.shape)}")
    if np.isnan(array).any():
        where = np.argwhere(np.isnan(array))[0].tolist()
        raise ValueError(f"{name}{where} is NaN, which has no rank")
    return array
