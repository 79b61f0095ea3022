"""The heuristics on held-out links, each ranked against the hard negatives of its source."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

import graphsparse as gs

from .scoring import (
    HEURISTICS,
    Comparison,
    Methods,
    compare,
    heuristic_scores,
    usual_method,
    with_sources,
)

#: How many negatives are held at a time.
_NEGATIVES = 1 << 20


@dataclass(frozen=True)
class HardRanking:
    """`scores` is empty if `num_hard` is 0. `left_out` rankings had too few non-edges."""

    scores: Comparison
    num_hard: int
    left_out: int


def rank_against_hard_negatives(
    graph: gs.Graph,
    split: gs.LinkSplit,
    num_hard: int,
    *,
    methods: Methods = HEURISTICS,
    seed: int = 0,
    callback: Callable[[int, int], object] = lambda done, total: None,
) -> HardRanking:
    """MRR and Hits@K of `split.test`, given the `graph` of `split.train`.

    An undirected link is ranked from both of its ends. `num_hard` is cut to what the median source
    has. Memory is that of the graph and of a block of negatives, however many there are in all.
    """
    links = torch.cat([split.test, split.test.flip(0)], dim=1) if split.undirected else split.test
    links = links[:, links[0].argsort(stable=True)]
    held_out = gs.from_edge_index(
        torch.cat([split.valid, split.test], dim=1), split.size, undirected=split.undirected
    )
    linked = graph.adj.crow_indices().diff().cpu() + held_out.crow_indices().diff()
    free = graph.shape[1] - (graph.kind != "bipartite") - linked
    num_hard = min(num_hard, int(free[links[0].unique()].median()))
    if num_hard == 0:
        return HardRanking({}, 0, links.size(1))
    rankable = free[links[0]] >= num_hard
    links, known = links[:, rankable], gs.to_edge_index(held_out)[0]

    metrics = ["mrr", *(f"hits@{k}" for k in (1, 3, 10, 20) if k <= num_hard)]
    means = {str(method): dict.fromkeys(metrics, 0.0) for method in methods}
    done, total = 0, links.size(1)
    for pos, neg in _scored_chunks(graph, links, known, num_hard, methods, seed):
        for method, row in compare(pos, neg, metrics, methods).items():
            for metric, mean in row.items():
                means[method][metric] += mean * (len(pos) / total)
        done += len(pos)
        callback(done, total)
    return HardRanking(means, num_hard, len(rankable) - total)


def _scored_chunks(
    graph: gs.Graph, links: Tensor, known: Tensor, num_hard: int, methods: Methods, seed: int
) -> Iterator[tuple[Tensor, Tensor]]:
    """The scores of some links and of their negatives, which are scored once for each source."""
    generator, size = torch.Generator().manual_seed(seed), max(_NEGATIVES // num_hard, 1)
    for sources in links[0].unique().split(size):
        targets = gs.hard_negatives(
            graph,
            sources.to(graph.device),
            num_hard,
            method=usual_method(graph),
            known=_starting_within(known, sources).to(graph.device),
            generator=generator,
        )
        negatives = heuristic_scores(graph, with_sources(sources, targets.cpu()), methods)
        for chunk in _starting_within(links, sources).split(size, dim=1):
            own = torch.searchsorted(sources, chunk[0])
            yield heuristic_scores(graph, chunk, methods), negatives[own]


def _starting_within(pairs: Tensor, sources: Tensor) -> Tensor:
    """The pairs from the first of `sources` to the last. Both are sorted by source."""
    start, stop = torch.searchsorted(pairs[0], torch.stack([sources[0], sources[-1] + 1]))
    return pairs[:, start:stop]
