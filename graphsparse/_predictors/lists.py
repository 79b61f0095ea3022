"""Each node's likeliest new links, with the neighbours that speak for them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

import graphsparse as gs

from .._graph.containers import Kind

#: Sources go in blocks of this size for any number of ranks, so each block has one result.
_BLOCK = 512
#: A block has at most about this many candidates, and a piece this many shared neighbours.
_ENTRIES = 1 << 20


class Link(NamedTuple):
    source: int
    target: int
    score: float
    shared: list[int]  # the nodes on a path of two steps from the source to the target
    why: str = ""  # in their place, from a lister that `gives_reasons`


class Lister(ABC):
    """Gives each source's `top_k`, in `num_blocks` blocks that any process can do in any order.

    Nodes have one numbering, in which a bipartite graph's columns follow its rows by `offset`.
    The `sources` are by default the rows. A `key` seeds whatever a model samples.
    """

    gives_reasons = False

    def __init__(
        self,
        shape: tuple[int, int],
        kind: Kind,
        top_k: int,
        sources: Tensor | None,
        candidates: int = 0,
    ) -> None:
        self.shape, self.kind, self.offset = shape, kind, shape[0] * (kind == "bipartite")
        self.sources = torch.arange(shape[0]) if sources is None else sources.cpu()
        self._top_k, self._candidates = top_k, candidates
        self._blocks = self.blocks(self.sources, top_k)

    @abstractmethod
    def lists(self, sources: Tensor, k: int, key: int) -> gs.Candidates:
        """The best `k` of each source in one of the `blocks`."""

    @abstractmethod
    def scores(self, pairs: Tensor, key: int) -> Tensor:
        """Of any pairs that start at a row."""

    @abstractmethod
    def described(self, pairs: Tensor, scores: Tensor) -> Iterator[list[Link]]:
        """With what speaks for each, in lists of bounded size."""

    def blocks(self, sources: Tensor, k: int) -> list[Tensor]:
        size = min(_BLOCK, max(_ENTRIES // max(self._depth(k), 1), 1))
        is_row = sources < self.shape[0]
        sides = [side for side in (sources[is_row], sources[~is_row]) if len(side)]
        return [block for side in sides for block in side.split(size)]

    @property
    def num_blocks(self) -> int:
        return len(self._blocks)

    def links(self) -> Iterator[Link]:
        """Source by source, best first."""
        for block in range(self.num_blocks):
            for piece in self.pieces(block):
                yield from piece

    def pieces(self, block: int) -> Iterator[list[Link]]:
        return self.described(*self.lists(self._blocks[block], self._top_k, block))

    def _depth(self, k: int) -> int:
        """How many candidates a list of `k` is chosen from."""
        return min(max(k, self._candidates), max(self.shape))


class Recommender(Lister):
    """Lists by `method`."""

    def __init__(
        self,
        graph: gs.Graph,
        top_k: int,
        *,
        method: str = "resource_allocation",
        sources: Tensor | None = None,
        max_neighbors: int | None = None,
        candidates: int = 0,
    ) -> None:
        super().__init__(graph.shape, graph.kind, top_k, sources, candidates)
        self.graph, self.method, self.max_neighbors = graph, method, max_neighbors

    def lists(self, sources: Tensor, k: int, key: int) -> gs.Candidates:
        height = self.graph.shape[0]
        from_columns = bool(sources[0] >= height)
        pairs, scores = gs.top_k_links(
            self._reversed if from_columns else self.graph,
            self._depth(k),
            method=self.method,
            sources=sources.to(self.graph.device) - height * from_columns,
            max_neighbors=self.max_neighbors,
            generator=torch.Generator().manual_seed(0),
        )
        pairs[0 if from_columns else 1] += self.offset
        return gs.Candidates(pairs, scores)

    def scores(self, pairs: Tensor, key: int) -> Tensor:
        return gs.link_scores(
            self.graph,
            torch.stack([pairs[0], pairs[1] - self.offset]).to(self.graph.device),
            self.method,
            max_neighbors=self.max_neighbors,
            generator=torch.Generator().manual_seed(0),
        )

    def described(self, pairs: Tensor, scores: Tensor) -> Iterator[list[Link]]:
        pairs = pairs.to(self.graph.device)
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

    @cached_property
    def _reversed(self) -> gs.Graph:
        if self.graph.kind == "undirected":
            return self.graph
        edges, weight = gs.to_edge_index(self.graph.adj)
        height, width = self.graph.shape
        return self.graph._around(
            gs.from_edge_index(edges.flip(0), (width, height), edge_weight=weight)
        )


def _degrees(adj: Tensor, nodes: Tensor) -> Tensor:
    return adj.crow_indices()[nodes + 1] - adj.crow_indices()[nodes]
