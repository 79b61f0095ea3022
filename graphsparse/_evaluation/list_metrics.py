"""Metrics of predicted lists against held-out links."""

from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from .._graph.arguments import as_count


def recall_at_k(predicted: Any, held_out: Any, k: int, *, undirected: bool = False) -> float:
    """The share of a source's held-out links that are among its first `k`.

    Args:
        predicted: what `top_k_links` or `LinkPredictor.predict` returned, or `[2, K]` pairs with
            each source's best first. Ties keep their order, and a repeated pair counts once.
        held_out: `[2, H]` pairs, or a DataFrame of names if `predicted` is one.
        k: how much of each list counts.
        undirected: a held-out link counts for both its ends.

    Returns:
        The mean over the sources that have held-out links, from 0 to 1.

    >>> recall_at_k([[0, 0, 1], [2, 3, 2]], [[0, 1], [3, 4]], k=2)
    0.5
    """
    return float(Judged.of(predicted, held_out, undirected).recalls(as_count(k, "k", 1)).mean())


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
    return float(Judged.of(predicted, held_out, undirected).ndcgs(as_count(k, "k", 1)).mean())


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
    return float(Judged.of(predicted, held_out, undirected).distinct[:n].sum() / n)


class Judged(NamedTuple):
    """Which predicted pairs are right. Sources are numbered among those with a held-out link."""

    source: np.ndarray  # of each hit
    rank: np.ndarray  # of each hit in its source's list, from 0
    wanted: np.ndarray  # each source's number of held-out links
    distinct: np.ndarray  # whether each distinct pair is a hit, best first

    @staticmethod
    def of(predicted: Any, held_out: Any, undirected: bool) -> "Judged":
        pairs, scores, held = _as_ids(predicted, held_out)
        size = int(max(pairs.max(initial=0), held.max())) + 1
        if undirected:
            held = np.hstack([held, held[::-1]])
        if scores is not None:
            pairs = pairs[:, np.argsort(-scores, kind="stable")]
        pairs = pairs[:, firsts(pairs[0] * size + pairs[1])]
        right = np.unique(held[0] * size + held[1])
        is_hit = np.isin(pairs[0] * size + pairs[1], right)

        order = np.argsort(pairs[0], kind="stable")
        owner, hits = pairs[0, order], is_hit[order]
        rank = np.arange(len(owner)) - owner.searchsorted(owner)
        sources, wanted = np.unique(right // size, return_counts=True)
        if undirected:
            is_hit = is_hit[firsts(pairs.min(0) * size + pairs.max(0))]
        return Judged(sources.searchsorted(owner[hits]), rank[hits], wanted, is_hit)

    def recalls(self, k: int) -> np.ndarray:
        return np.bincount(self.source[self.rank < k], minlength=len(self.wanted)) / self.wanted

    def ndcgs(self, k: int) -> np.ndarray:
        gains = (self.rank < k) / np.log2(self.rank + 2)
        most = np.minimum(self.wanted, k)
        ideal = np.cumsum(1 / np.log2(np.arange(most.max(initial=0)) + 2))
        return np.bincount(self.source, gains, len(self.wanted)) / ideal[most - 1]


def firsts(keys: np.ndarray) -> np.ndarray:
    """Where each distinct key first stands, ascending."""
    return np.sort(np.unique(keys, return_index=True)[1])


def _as_ids(predicted: Any, held_out: Any) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    scores = None
    if hasattr(predicted, "iloc") != hasattr(held_out, "iloc"):
        raise TypeError("predicted and held_out must both be DataFrames of names, or both hold ids")
    if hasattr(predicted, "iloc"):
        predicted, held_out = predicted.dropna(how="all"), held_out.dropna(how="all")
        scores, ids = predicted.get("score"), dict[Any, int]()
        ends = _ends(predicted, "predicted"), _ends(held_out, "held_out")
        _check_spelling(*ends)
        predicted, held_out = (
            [[ids.setdefault(name, len(ids)) for name in end] for end in both] for both in ends
        )
    elif hasattr(predicted, "scores"):
        predicted, scores = predicted
    pairs, held = _pairs(predicted, "predicted"), _pairs(held_out, "held_out")
    if held.shape[1] == 0:
        raise ValueError("held_out must hold at least one link, got none")
    if scores is not None and np.isnan(scores := _array(scores).astype(np.float64)).any():
        raise ValueError("a score of predicted is NaN, which has no rank")
    return pairs, scores, held


def _ends(frame: Any, name: str) -> list[list[Any]]:
    if frame.shape[1] < 2:
        raise ValueError(f"{name} must have a column for each end, got {list(frame.columns)}")
    labelled = {"source", "target"} <= set(frame.columns)
    ends = frame[["source", "target"]] if labelled else frame.iloc[:, :2]
    if (is_gap := ends.isna().any(axis=1)).any():
        raise ValueError(f"{name} lacks a name in its row {ends.index[is_gap][0]}")
    return [ends.iloc[:, i].tolist() for i in (0, 1)]


def _check_spelling(predicted: list[list[Any]], held_out: list[list[Any]]) -> None:
    """A file's names are text and a table's may be numbers. Nothing would then be a hit."""
    for ours, theirs in zip(map(set, predicted), held_out, strict=True):
        spelled = {str(name): name for name in ours} if ours.isdisjoint(theirs) else {}
        for name in theirs if spelled else ():
            if str(name) in spelled:
                raise TypeError(
                    f"predicted has the name {spelled[str(name)]!r} where held_out has {name!r}; "
                    "give both one type, as with astype(str)"
                )


def _array(values: Any) -> np.ndarray:
    return values.numpy(force=True) if isinstance(values, Tensor) else np.asarray(values)


def _pairs(values: Any, name: str) -> np.ndarray:
    pairs = _array(values)
    if pairs.ndim != 2 or len(pairs) != 2:
        raise ValueError(f"{name} must have shape [2, K], got {list(pairs.shape)}")
    if pairs.size and pairs.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integer ids, got {pairs.dtype}")
    if pairs.size and not 0 <= pairs.min() <= pairs.max() < 2**31:
        worst = pairs.min() if pairs.min() < 0 else pairs.max()
        raise IndexError(f"{name} must hold ids from 0 to 2^31 - 1, got {worst}")
    return pairs.astype(np.int64)
