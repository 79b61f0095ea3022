"""Each node's likeliest new links, with the neighbours that speak for them."""

from collections.abc import Iterator
from functools import cached_property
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
    shared: list[int]  # the nodes on a path of two steps from the source to the target


class Recommender:
    """Takes each source's `top_k` by `method`, or has `reranker` choose them among `candidates`.

    The work comes in `num_blocks` blocks of sources, which can be done in any order and by any
    process. A re-ranked link's score is the model's probability. Nodes have one numbering, in which
    a bipartite graph's columns follow its rows. Its `sources` are by default the rows.
    """

    def __init__(
        self,
        graph: gs.Graph,
        top_k: int,
        *,
        method: str = "resource_allocation",
        reranker: Reranker | None = None,
        candidates: int = CANDIDATES,
        sources: Tensor | None = None,
        max_neighbors: int | None = None,
    ) -> None:
        self.graph, self.method, self.max_neighbors = graph, method, max_neighbors
        self.sources = (torch.arange(graph.shape[0]) if sources is None else sources).to(
            graph.device
        )
        self._reranker, self._top_k = reranker, min(top_k, max(graph.shape))
        wanted = top_k if reranker is None else max(top_k, candidates)
        self._candidates = min(wanted, max(graph.shape))
        size = min(_BLOCK, max(_ENTRIES // max(self._candidates, 1), 1))
        is_row = self.sources < graph.shape[0]
        sides = [side for side in (self.sources[is_row], self.sources[~is_row]) if len(side)]
        self._blocks = [block for side in sides for block in side.split(size)]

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
        found = self._ranked(self._blocks[block])
        if self._reranker is None:
            return found
        logits = self._reranker.logits(found.pairs, block)
        best = _best_of_each_source(found.pairs[0], logits, self._top_k)
        return gs.Candidates(found.pairs[:, best], logits[best].double().sigmoid())

    def pieces(self, block: int) -> Iterator[list[Link]]:
        """The links of one block, in lists of bounded size."""
        pairs, scores = self.best(block)
        if self.graph.kind == "bipartite":
            yield [
                Link(u, v, score, [])
                for u, v, score in zip(*pairs.tolist(), scores.tolist(), strict=True)
            ]
            return
        out, into = self.graph.adj, self._reversed.adj
        most_shared = _degrees(out, pairs[0]).minimum(_degrees(into, pairs[1])).cumsum(0)
        sizes = (most_shared // _ENTRIES).unique_consecutive(return_counts=True)[1].tolist()
        for some, their_scores in zip(pairs.split(sizes, 1), scores.split(sizes), strict=True):
            common = gs.common_neighbors(out, some, other=None if into is out else into)
            nodes, ends = common.col_indices().tolist(), common.crow_indices().tolist()
            shared = (nodes[start:stop] for start, stop in pairwise(ends))
            yield list(map(Link, some[0].tolist(), some[1].tolist(), their_scores.tolist(), shared))

    def _ranked(self, sources: Tensor) -> gs.Candidates:
        height = self.graph.shape[0]
        from_columns = bool(sources[0] >= height)
        pairs, scores = gs.top_k_links(
            self._reversed if from_columns else self.graph,
            self._candidates,
            method=self.method,
            sources=sources - height * from_columns,
            max_neighbors=self.max_neighbors,
            generator=torch.Generator().manual_seed(0),
        )
        if self.graph.kind == "bipartite":
            pairs[0 if from_columns else 1] += height
        return gs.Candidates(pairs, scores)

    @cached_property
    def _reversed(self) -> gs.Graph:
        if self.graph.kind == "undirected":
            return self.graph
        edges, weight = gs.to_edge_index(self.graph.adj)
        height, width = self.graph.shape
        return self.graph.around(
            gs.from_edge_index(edges.flip(0), (width, height), edge_weight=weight)
        )


def _degrees(adj: Tensor, nodes: Tensor) -> Tensor:
    return adj.crow_indices()[nodes + 1] - adj.crow_indices()[nodes]


def _best_of_each_source(sources: Tensor, scores: Tensor, k: int) -> Tensor:
    """Positions of the `k` best scores in each run of equal sources. Ties keep their order."""
    run = sources.unique_consecutive(return_inverse=True)[1]
    order = scores.argsort(descending=True, stable=True)
    order = order[run[order].argsort(stable=True)]
    place = torch.arange(len(run), device=run.device) - torch.searchsorted(run, run)
    return order[place < k]
