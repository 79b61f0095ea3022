"""Judges a model's lists by held-out links, against every non-edge."""

from typing import NamedTuple

import numpy as np
import torch

from .._evaluation.list_metrics import Hits
from .._evaluation.order import Array, best_of_each, places
from .._features.pairs import ordered_keys
from .._models.model import Scored
from ..distributed._sharing import shared
from ..io._links import Links, among, distinct
from .lister import Lister
from .overall import BestLinks

#: The usual length of a source's list.
K = 10
#: The usual number of the whole graph's best pairs that are judged.
N = 100
#: Where a sample of the sources is enough, it has this many.
MOST_SOURCES = 5000
#: Ranks share the sources in blocks of this size.
_BLOCK = 768


class ListResult(NamedTuple):
    k: int
    hits: Hits
    overall: Array  # whether each of the best pairs of all sources is a held-out link
    held_out: Array  # [2, H], sorted
    reciprocals: Array  # of each one's filtered rank; 0 if it is no candidate
    is_unseen: Array  # whether it has an end without any other link
    listed: Array  # the score of each listed pair
    is_hit: Array  # and whether it is a held-out link

    @property
    def mrr(self) -> float:
        return float(self.reciprocals.mean())

    @property
    def metrics(self) -> dict[str, float]:
        return {
            f"recall@{self.k}": float(self.hits.recalls(self.k).mean()),
            f"ndcg@{self.k}": float(self.hits.ndcgs(self.k).mean()),
            f"precision@{N}": float(self.overall[:N].sum() / N),
        }

    @property
    def reach(self) -> dict[str, float]:
        shares = (self.reciprocals > 0).mean(), self.is_unseen.mean()
        return {"in_candidates": float(shares[0]), "unseen_end": float(shares[1])}


def sample_sources(held_out: Array, count: int, most: int, seed: int) -> Array:
    """All `count`, or a uniform sample of `most` with at least one held-out link. Ascending."""
    sample = torch.randperm(count, generator=torch.Generator().manual_seed(seed))[:most].numpy()
    if most < count and not np.isin(held_out[0], sample).any():
        sample[0] = held_out[0, 0]
    return np.sort(sample)


def judge_lists(
    lister: Lister, held_out: Array, sources: Array, k: int = K, n: int = N
) -> ListResult:
    """Lists for the sources, and finds the held-out links in those lists.

    Args:
        held_out: only those that start at a source count; in an undirected graph, at either end.
            An id past the graph's shape is a node that the model does not know.
        sources: ascending, perhaps with such ids.
        n: how many of the best pairs are judged. Places that the lists cannot fill are misses.
    """
    snapshot, links = lister.snapshot, lister.snapshot.outline
    if links.undirected:
        held_out = np.hstack([held_out, held_out[::-1]])
    keys = distinct(ordered_keys(held_out[:, among(held_out[0], sources)]))
    held_out, reciprocals = Links.pair(keys), np.zeros(len(keys))
    best, lists, overall = BestLinks(lister, n), [], np.zeros(n, bool)
    blocks = lister.blocks(sources[sources < links.shape[0]], max(k, lister.depth), _BLOCK)
    if not lister.model.is_exact:
        snapshot.prepare()
    for block, found in zip(blocks, shared(lister.first_candidates, blocks), strict=True):
        is_hit = among(own := ordered_keys(found.pairs), keys)
        reciprocals[keys.searchsorted(own[is_hit])] = 1 / _filtered_ranks(found, is_hit)
        place = places(found.pairs[0])
        if n:
            best.add(found.take(place < lister.depth), lister.depth)
        lists.append(found.take(place < k) if k <= K else lister.lists(block, k))

    listed, best_keys = Scored.joined(lists), links.key(best.finished().pairs)
    overall[: len(best_keys)] = np.isin(best_keys, links.key(held_out))
    return ListResult(
        k,
        Hits.of(listed.pairs, held_out),
        overall,
        held_out,
        reciprocals,
        snapshot.is_unseen(held_out),
        listed.scores,
        is_hit=among(ordered_keys(listed.pairs), keys),
    )


def judge_choices(options: Scored, chosen: Array) -> ListResult:
    """Each event is one list: `options` are (event, partner), and `chosen` has its true partner."""
    events, listed = options.pairs[0], options.best(K)
    is_hit = options.pairs[1] == chosen[events]
    ranked = best_of_each(events, options.scores, len(events))
    held_out, reciprocals = np.stack([np.arange(len(chosen)), chosen]), np.zeros(len(chosen))
    ranks = _filtered_ranks(options.take(ranked), is_hit[ranked])
    reciprocals[events[ranked][is_hit[ranked]]] = 1 / ranks
    return ListResult(
        K,
        Hits.of(listed.pairs, held_out),
        is_hit[np.argsort(-options.scores, kind="stable")[:N]],
        held_out,
        reciprocals,
        ~np.isin(held_out[0], events),
        listed.scores,
        is_hit=listed.pairs[1] == chosen[listed.pairs[0]],
    )


def _filtered_ranks(found: Scored, is_hit: Array) -> Array:
    """Of each hit among its source's wrong candidates, which come best first. Ties count half."""
    sources, at = found.pairs[0], np.arange(len(is_hit))
    tie = np.cumsum((np.diff(sources, prepend=-1) != 0) | (np.diff(found.scores, prepend=0) != 0))
    wrong_before = np.cumsum(~is_hit) - ~is_hit
    above = wrong_before[at - places(tie)] - wrong_before[at - places(sources)]
    return (1 + above + np.bincount(tie, ~is_hit)[tie] / 2)[is_hit]
