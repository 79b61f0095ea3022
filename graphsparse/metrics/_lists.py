"""Metrics of predicted lists against held-out links."""

from typing import Any

import numpy as np
from torch import Tensor

from .._evaluation.list_metrics import Hits
from .._evaluation.order import Array, firsts
from .._graph.arguments import as_count


def recall_at_k(predicted: Any, held_out: Any, k: int, *, undirected: bool = False) -> float:
    """The share of a source's held-out links that are among its first `k`.

    Args:
        predicted: what `top_k_links` or `LinkPredictor.predict` returned, or `[2, K]` pairs with
            each source's best first. Ties keep their order, and a repeated pair counts once.
        held_out: `[2, H]` pairs, or a table of names, as `io.read_edges` takes it, if `predicted`
            is a DataFrame.
        k: how much of each list counts.
        undirected: a held-out link counts for both its ends.

    Returns:
        The mean over the sources that have held-out links, from 0 to 1.

    >>> recall_at_k([[0, 0, 1], [2, 3, 2]], [[0, 1], [3, 4]], k=2)
    0.5
    """
    return float(_hits(predicted, held_out, undirected).recalls(as_count(k, "k", 1)).mean())


def ndcg_at_k(predicted: Any, held_out: Any, k: int, *, undirected: bool = False) -> float:
    """As `recall_at_k`, but a hit at rank r gains `1 / log2(r + 1)`, out of the most possible.

    Järvelin and Kekäläinen, "Cumulated gain-based evaluation of IR techniques", 2002.

    Args:
        predicted, held_out, k, undirected: as in `recall_at_k`.

    Returns:
        The mean over the sources that have held-out links, from 0 to 1.

    >>> ndcg_at_k([[0, 0, 0], [1, 2, 3]], [[0], [3]], k=3)
    0.5
    """
    return float(_hits(predicted, held_out, undirected).ndcgs(as_count(k, "k", 1)).mean())


def precision_at_n(predicted: Any, held_out: Any, n: int, *, undirected: bool = False) -> float:
    """The share of the `n` best-scoring pairs of all lists that are held-out links.

    Args:
        predicted, held_out: as in `recall_at_k`; pairs without scores must come best first.
        n: how many pairs count. Places that the lists cannot fill are misses.
        undirected: (u, v) and (v, u) are one pair.

    Returns:
        A number from 0 to 1.

    >>> precision_at_n([[0, 1, 2], [1, 0, 3]], [[1], [0]], n=2, undirected=True)
    0.5
    """
    n = as_count(n, "n", 1)
    ranked, held = (_keys(pairs, undirected) for pairs in _as_ids(predicted, held_out))
    return float(np.isin(ranked[firsts(ranked)[:n]], held).sum() / n)


def _hits(predicted: Any, held_out: Any, undirected: bool) -> Hits:
    pairs, held = _as_ids(predicted, held_out)
    pairs = pairs[:, firsts(_keys(pairs, False))]
    pairs = pairs[:, np.argsort(pairs[0], kind="stable")]
    return Hits.of(pairs, np.hstack([held, held[::-1]]) if undirected else held)


def _keys(pairs: Array, undirected: bool) -> Array:
    u, v = np.sort(pairs, axis=0) if undirected else pairs
    return u << 32 | v


def _as_ids(predicted: Any, held_out: Any) -> tuple[Array, Array]:
    """The predicted pairs, best first, and the held-out ones."""
    scores, are_ids = None, isinstance(held_out, Tensor | np.ndarray | list)
    if hasattr(predicted, "iloc") == are_ids:
        raise TypeError("predicted and held_out must both be DataFrames of names, or both hold ids")
    if not are_ids:
        predicted = predicted.dropna(how="all")
        scores, (predicted, held_out) = predicted.get("score"), _numbered(predicted, held_out)
    elif hasattr(predicted, "scores"):
        predicted, scores = predicted
    pairs, held = _pairs(predicted, "predicted"), _pairs(held_out, "held_out")
    if held.shape[1] == 0:
        raise ValueError("held_out must hold at least one link, got none")
    if scores is None:
        return pairs, held
    if np.isnan(scores := _array(scores).astype(np.float64)).any():
        raise ValueError("a score of predicted is NaN, which has no rank")
    return pairs[:, np.argsort(-scores, kind="stable")], held


def _numbered(predicted: Any, held_out: Any) -> tuple[Array, Array]:
    from ..io import read_edges  # late, since metrics by id need no pandas

    options: dict[str, Any] = {"weight": False, "time": False, "bipartite": False}
    if getattr(held_out, "kind", None) == "bipartite":  # an EdgeList, whose sides must stay
        options["bipartite"] = True
    held = read_edges(held_out, **options)
    if len(predicted) == 0:
        return held.links.pairs[:, :0], held.links.pairs
    listed = read_edges(predicted, keep="all", **options).numbered_by(held.nodes)
    return listed.links.pairs, held.links.pairs


def _array(values: Any) -> Array:
    return values.numpy(force=True) if isinstance(values, Tensor) else np.asarray(values)


def _pairs(values: Any, name: str) -> Array:
    pairs = _array(values)
    if pairs.ndim != 2 or len(pairs) != 2:
        raise ValueError(f"{name} must have shape [2, K], got {list(pairs.shape)}")
    if pairs.size and pairs.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integer ids, got {pairs.dtype}")
    if pairs.size and not 0 <= pairs.min() <= pairs.max() < 2**31:
        worst = pairs.min() if pairs.min() < 0 else pairs.max()
        raise IndexError(f"{name} must hold ids from 0 to 2^31 - 1, got {worst}")
    return pairs.astype(np.int64)
