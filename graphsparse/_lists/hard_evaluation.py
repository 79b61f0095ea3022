"""Ranks each held-out link against the hard negatives of its source."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import torch

from .._evaluation.order import Array
from .._features.pairs import distinct_pairs, spanned_by
from .._features.snapshot import Snapshot
from .._sampling.hard_negatives import hard_negatives
from ..io._links import Links
from .lister import Lister
from .pair_evaluation import measure, scores_in_chunks, usual_scorer

#: How many negatives are held at a time.
_NEGATIVES = 1 << 20


class HardResult(NamedTuple):
    metrics: dict[str, dict[str, float]]  # by method; each is empty if `negatives` is 0
    negatives: int  # for each link: those asked for, or what the median source has
    left_out: int  # rankings whose source has fewer non-edges


def judge_against_hard(
    snapshot: Snapshot,
    listers: Mapping[str, Lister],
    held_out: Array,
    known: Array,
    count: int,
    seed: int,
    progress: Callable[[float], None],
) -> HardResult:
    """MRR and Hits@K. An undirected link is ranked from both of its ends.

    No held-out or `known` link is a negative. Memory is that of the graph and of a block of
    negatives, however many there are in all.
    """
    links, graph = snapshot.links, snapshot.graph
    known = np.hstack([known[:, links.can_link(known) & ~links.holds(known)], held_out])
    held_out, known = (_by_source(pairs, links) for pairs in (held_out, known))
    linked = graph.adj.crow_indices().diff().numpy(force=True)
    free = links.shape[1] - (links.kind != "bipartite") - linked
    free -= np.bincount(known[0], minlength=len(free))
    count = min(count, int(np.quantile(free[np.unique(held_out[0])], 0.5, method="lower")))
    ranked = held_out[:, free[held_out[0]] >= count] if count else held_out[:, :0]

    metrics = ["mrr", *(f"hits@{k}" for k in (1, 3, 10, 20) if k <= count)] if count else []
    means = {name: dict.fromkeys(metrics, 0.0) for name in listers}
    generator, size = torch.Generator().manual_seed(seed), max(_NEGATIVES // max(count, 1), 1)
    sources = np.unique(ranked[0])
    for start in range(0, len(sources), size):
        block = sources[start : start + size]
        rows = torch.from_numpy(block).to(graph.device)
        others = torch.from_numpy(spanned_by(known, block)).to(graph.device)
        targets = hard_negatives(
            graph, rows, count, method=usual_scorer(links.kind), known=others, generator=generator
        )
        negatives = np.stack(np.broadcast_arrays(block[:, None], targets.numpy(force=True)))
        own = spanned_by(ranked, block)
        for name, lister in listers.items():
            neg = scores_in_chunks(lister, negatives)  # once for each source
            for chunk in np.split(own, range(size, len(own.T), size), axis=1):
                scores = lister.scores(chunk), neg[block.searchsorted(chunk[0])]
                for metric in metrics:
                    means[name][metric] += measure(metric, *scores) * len(chunk.T) / len(ranked.T)
        progress(min(1, (start + size) / len(sources)))
    return HardResult(means, count, len(held_out.T) - len(ranked.T))


def _by_source(pairs: Array, links: Links) -> Array:
    """Distinct and sorted; both ways if the links are undirected."""
    pairs = np.hstack([pairs, pairs[::-1]]) if links.undirected else pairs
    return distinct_pairs(pairs)
