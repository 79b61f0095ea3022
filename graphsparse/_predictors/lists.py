"""Each node's likeliest new links, with the neighbours that speak for them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

import graphsparse as gs

from .reranking import Reranker

#: How many links of each source a model re-ranks, by default.
CANDIDATES = 100
#: Sources go in blocks of this size for any number of ranks, so each block has one result.
_BLOCK = 512
#: A block has at most about this many candidates, and a piece this many shared neighbours.
_ENTRIES = 1 << 20


class Link(NamedTuple):
    source: int
    target: int
    score: float
    shared: list[int]


class Recommender:
    """Takes each source's `top_k` by `method`, or has `reranker` choose them among `candidates`.

    The work comes in `num_blocks` blocks of sources, which can be done in any order and by any
    process. A re-ranked link's score is the model's probability.
    """

    def __init__(
        self,
        adj: Tensor,
        top_k: int,
        *,
        method: str = "resource_allocation",
        reranker: Reranker | None = None,
        candidates: int = CANDIDATES,
        sources: Tensor | None = None,
    ) -> None:
        self._adj, self._method, self._reranker = adj, method, reranker
        self._top_k = min(top_k, len(adj))
        self._candidates = min(top_k if reranker is None else max(top_k, candidates), len(adj))
        self._degrees = adj.crow_indices().diff()
        sources = torch.arange(len(adj)) if sources is None else sources
        size = min(_BLOCK, max(_ENTRIES // max(self._candidates, 1), 1))
        self._blocks = sources.to(adj.device).split(size)

    @property
    def num_blocks(self) -> int:
        return len(self._blocks)

    def links(self) -> Iterator[Link]:
        """Source by source, best first."""
        for block in range(self.num_blocks):
            for piece in self.pieces(block):
                yield from piece

    def best(self, block: int) -> gs.Candidates:
        """The pairs and scores of one block."""
        found = gs.top_k_links(
            self._adj, self._candidates, method=self._method, sources=self._blocks[block]
        )
        if self._reranker is None:
            return found
        logits = self._reranker.logits(found.pairs, block)
        best = _best_of_each_source(found.pairs[0], logits, self._top_k)
        return gs.Candidates(found.pairs[:, best], logits[best].double().sigmoid())

    def pieces(self, block: int) -> Iterator[list[Link]]:
        """The links of one block, in lists of bounded size."""
        pairs, scores = self.best(block)
        most_shared = self._degrees[pairs].amin(dim=0).cumsum(0)
        sizes = (most_shared // _ENTRIES).unique_consecutive(return_counts=True)[1].tolist()
        for some, their_scores in zip(pairs.split(sizes, 1), scores.split(sizes), strict=True):
            common = gs.common_neighbors(self._adj, some)
            nodes, ends = common.col_indices().tolist(), common.crow_indices().tolist()
            shared = (nodes[start:stop] for start, stop in pairwise(ends))
            yield list(map(Link, some[0].tolist(), some[1].tolist(), their_scores.tolist(), shared))


def _best_of_each_source(sources: Tensor, scores: Tensor, k: int) -> Tensor:
    """Positions of the `k` best scores in each run of equal sources. Ties keep their order."""
    run = sources.unique_consecutive(return_inverse=True)[1]
    order = scores.argsort(descending=True, stable=True)
    order = order[run[order].argsort(stable=True)]
    place = torch.arange(len(run), device=run.device) - torch.searchsorted(run, run)
    return order[place < k]
