"""A split on a device, with the graph of its training links."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from .._evaluation.split import LinkSplit
from .._features.snapshot import Snapshot
from .._graph.arguments import as_pairs
from .._graph.containers import Adjacency, Kind
from .._graph.convert import from_edge_index, to_edge_index
from .._graph.graph import Graph
from .._graph.view import view


class Task:
    """Splits, samplers and scorers number each side of a bipartite graph from 0, as in `graph`.
    A model sees one square `adj`, in which the columns follow the rows."""

    def __init__(
        self, split: LinkSplit, x: Tensor | None, device: torch.device, non_links: Any = None
    ) -> None:
        self.split, self.x, self.links = split, x, split.train.to(device)
        own = from_edge_index(self.links, split.size, undirected=split.undirected)
        if split.undirected:  # a model must not tell links from negatives by the order of the ends
            self.links = torch.where(self.links.sum(0) % 2 == 1, self.links.flip(0), self.links)
        self.graph = Graph(own, kind_of(split))
        self.adj = square(self.graph)
        pairs = split.train[:, :0] if non_links is None else non_links
        self.non_links = torch.stack(as_pairs(pairs, "non_links", self.graph.shape)).cpu().numpy()
        #: Whether a link is hidden from `adj` in both directions.
        self.mutual = self.graph.kind != "directed"

    def graph_like(self, adj: Adjacency) -> Graph:
        """The edges of a user's `adj`, as a graph of this kind on this device."""
        kind, (m, n) = self.graph.kind, view(adj).shape
        if isinstance(adj, Graph) and adj.kind != kind:
            raise ValueError(f"the model is for {kind} graphs, but adj is {adj.kind}")
        if m != n and kind != "bipartite":
            raise ValueError(f"the model is for {kind} graphs, but adj has shape {[m, n]}")
        edges = to_edge_index(adj)[0].to(self.graph.device)
        size = (m, n) if kind == "bipartite" else n
        return Graph(from_edge_index(edges, size, undirected=kind == "undirected"), kind)

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot.of_graph(self.graph, self.x)

    def candidates(self, sources: Tensor, k: int = 0) -> Tensor:
        """Those of `LinkPredictor`, on the CPU: at least `k` for each source that has as many."""
        return torch.from_numpy(self.snapshot.candidates(sources.unique().numpy(force=True), k))


def square(graph: Graph) -> Tensor:
    """What a model sees of a graph in CSR layout."""
    if graph.kind != "bipartite":
        return graph.adj
    edges = joined(graph, to_edge_index(graph.adj)[0])
    return from_edge_index(edges, sum(graph.shape), undirected=True)


def joined(graph: Graph, pairs: Tensor) -> Tensor:
    """`pairs` as `square(graph)` numbers them."""
    if graph.kind != "bipartite":
        return pairs
    return torch.stack([pairs[0], pairs[1] + graph.shape[0]])


def kind_of(split: LinkSplit) -> Kind:
    if isinstance(split.size, tuple):
        return "bipartite"
    return "undirected" if split.undirected else "directed"
