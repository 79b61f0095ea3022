"""A graph with what is known of its nodes, and how its links are held out."""

import hashlib
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

import graphsparse as gs

from .._graph.containers import Kind
from ..io import EdgeList


@dataclass(frozen=True, eq=False)
class LinkData:
    """Edges without self-loops, perhaps repeated, and what else their source holds."""

    edge_index: Tensor
    num_nodes: int
    undirected: bool = True
    #: Empty for a data set, whose nodes have only ids.
    names: list[str] = field(default_factory=list)
    x: Tensor | None = None
    time: Tensor | None = None
    metric: str = "auc"
    #: Negatives are `[2, M]`, shared by all links, or `[2, B, M]`, for each link its own.
    official_split: gs.LinkSplit | None = None
    #: If read as bipartite, the size of the source side, whose names the other side may repeat.
    num_sources: int | None = None
    #: What messages call the graph.
    title: str = "the graph"
    #: A name for each column of `x`, if it came from a table.
    feature_names: list[str] = field(default_factory=list)
    #: Positive, one for each edge. They count in `graph`; a model sees none.
    weight: Tensor | None = None
    #: Whether only the pairs from the source side to the other can be links. `graph` and `split`
    #: then number each side from 0.
    across: bool = False
    #: What the reader gave, if the edges come from a file.
    file: EdgeList | None = None

    @property
    def kind(self) -> Kind:
        return "bipartite" if self.across else "undirected" if self.undirected else "directed"

    @property
    def shift(self) -> Tensor:
        """Added to pairs as `graph` and `split` number them, it gives those of `edge_index`."""
        return torch.tensor([[0], [(self.num_sources or 0) * self.across]])

    def edge_list(self, rows: Tensor | slice = slice(None), *, timed: bool) -> EdgeList:
        """These rows of a file, among all its nodes. The counts stay those of the whole file."""
        if self.file is None:
            raise ValueError(f"{self.title} has no names")
        edges = self.file[self.file.links.can_link(self.file.links.pairs)][rows]
        return edges.without(*["weight"] * (self.weight is None), *["time"] * (not timed))

    def adjacency(self, edges: Tensor) -> Tensor:
        return gs.from_edge_index(edges, self.num_nodes, undirected=self.undirected)

    def graph(self, device: torch.device, rows: Tensor | slice = slice(None)) -> gs.Graph:
        """What scorers see of these rows of `edge_index`. The weights of repeats add up."""
        edges, size = self._numbered()
        weight = None if self.weight is None else self.weight[rows].to(device)
        edges, is_mutual = edges[:, rows].to(device), self.undirected and not self.across
        if weight is not None and is_mutual and not self._lists_both_ways():
            edges = edges.sort(dim=0).values
        adj = gs.from_edge_index(edges, size, edge_weight=weight, undirected=is_mutual)
        return gs.Graph(adj, self.kind, weighted=weight is not None)

    def training_rows(self, split: gs.LinkSplit, by_time: bool) -> Tensor:
        """Which rows make `split.train`. By time, a pair's later repeats are not among them."""
        train = gs.from_edge_index(split.train, split.size, undirected=split.undirected)
        rows = gs.has_edges(train, self._numbered()[0])
        if by_time and self.time is not None:
            rows &= self.time <= self.time[~rows].min()
        return rows

    def _numbered(self) -> tuple[Tensor, int | tuple[int, int]]:
        if not self.across or self.num_sources is None:
            return self.edge_index, self.num_nodes
        return self.edge_index - self.shift, (self.num_sources, self.num_nodes - self.num_sources)

    def _lists_both_ways(self) -> bool:
        """Whether the rows spell out a symmetric matrix, where an edge's reverse is no repeat."""
        forward, backward = (
            gs.to_edge_index(gs.from_edge_index(edges, self.num_nodes, edge_weight=self.weight))
            for edges in (self.edge_index, self.edge_index.flip(0))
        )
        return all(map(torch.equal, forward, backward))

    def split(
        self, seed: int, *, valid: float = 0.1, test: float = 0.2, by_time: bool = False
    ) -> gs.LinkSplit:
        """The official split if there is one. Otherwise holds out random links, or the newest."""
        if self.official_split is not None:
            return self.official_split
        if by_time and self.time is None:
            raise ValueError(f"{self.title} has no times to split by")
        generator = torch.Generator().manual_seed(seed)
        try:
            split = gs.split_links(
                *self._numbered(),
                valid=valid,
                test=test,
                undirected=self.undirected and not self.across,
                time=self.time if by_time else None,
                generator=generator,
            )
        except ValueError as error:
            raise ValueError(f"cannot hold out edges of {self.title}: {error}") from None
        sizes = [part.size(1) for part in (split.train, split.valid, split.test)]
        if 0 in sizes:
            raise ValueError(
                f"{self.title} has {sum(sizes):,} edge{'s' * (sum(sizes) != 1)}, too few to hold "
                f"out {valid:.0%} for validation and {test:.0%} for testing"
            )
        return split if self.across else self._with_equal_negatives(split, generator)

    def _with_equal_negatives(
        self, split: gs.LinkSplit, generator: torch.Generator
    ) -> gs.LinkSplit:
        """Gives validation as many negatives as the test has, where the graph has them.

        Hits@K and MRR depend on that number. With fewer, validation is an easier task, which
        levels off early and so selects a model that is not yet trained.
        """
        taken = self.adjacency(torch.cat([self.edge_index, split.valid_neg, split.test_neg], dim=1))
        free = self.num_nodes * (self.num_nodes - 1) - len(taken.values())
        count = min(split.test_neg.size(1) - split.valid_neg.size(1), free // (1 + self.undirected))
        extra = gs.sample_negatives(
            taken, max(count, 0), undirected=self.undirected, generator=generator
        )
        return replace(split, valid_neg=torch.cat([split.valid_neg, extra], dim=1))

    def fingerprint(self, with_split: bool = False) -> str:
        """Tells whether an interrupted job still has the data that it began with."""
        digest = hashlib.sha256()
        more = vars(self.official_split).values() if with_split and self.official_split else ()
        for tensor in (self.edge_index, self.x, self.time, *more):
            if isinstance(tensor, Tensor):
                digest.update(tensor.contiguous().numpy().data)
        return digest.hexdigest()
