"""A split on a device, with the graph of its training links."""

import hashlib
import math
from functools import cached_property
from itertools import combinations
from typing import Any

import torch
from torch import Tensor

from .._evaluation.audit import audit_split
from .._evaluation.split import LinkSplit
from .._features.snapshot import Snapshot
from .._graph.arguments import as_pairs, as_shape
from .._graph.containers import Adjacency, Kind
from .._graph.convert import from_edge_index, to_edge_index
from .._graph.graph import Graph
from .._graph.view import view
from ..distributed._ranks import Ranks

PARTS = "train", "valid", "test", "valid_neg", "test_neg"


class Task:
    """Splits, samplers and scorers number each side of a bipartite graph from 0, as in `graph`.
    A model sees one square `adj`, in which the columns follow the rows."""

    def __init__(self, split: LinkSplit, x: Tensor | None, device: torch.device) -> None:
        self.split, self.x, self.links = split, x, split.train.to(device)
        own = from_edge_index(self.links, split.size, undirected=split.undirected)
        if split.undirected:  # a model must not tell links from negatives by the order of the ends
            self.links = torch.where(self.links.sum(0) % 2 == 1, self.links.flip(0), self.links)
        self.graph = Graph(own, kind_of(split))
        self.adj = square(self.graph)
        self.offset = len(own) * (self.graph.kind == "bipartite")
        #: Whether a link is hidden from `adj` in both directions.
        self.mutual = self.graph.kind != "directed"

    def joined(self, pairs: Tensor) -> Tensor:
        return joined(self.graph, pairs)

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


def check_split(split: LinkSplit, repeats: bool) -> None:
    """Unless pairs may link again, which `repeats` says, a link in two parts is a leak."""
    for name in PARTS:
        pairs = getattr(split, name)
        if name.endswith("_neg") and pairs.dim() == 3:
            if pairs.size(1) != (count := getattr(split, name[:-4]).size(1)):
                raise ValueError(f"{name} is for {pairs.size(1):,} links, but there are {count:,}")
            pairs = pairs.flatten(1)
        as_pairs(pairs, name, as_shape(split.size), None, ("size is {}",) * 2)
        if pairs.size(1) == 0:
            raise ValueError(f"{name} holds no pairs")
    if repeats:
        return
    undirected = kind_of(split) == "undirected"
    counts = audit_split(split.train, split.valid, split.test, undirected=undirected).counts
    leaks = [
        f"{count:,} {'is' if count == 1 else 'are'} in both {a} and {b}"
        for a, b in combinations(PARTS[:3], 2)
        if (count := counts[f"{a}_{b}"])
    ]
    if leaks:
        raise ValueError(
            f"the split leaks: of its links, {', '.join(leaks)}; if those pairs do link again at a "
            "later time, set repeats"
        )


def check_features(x: Any, num_nodes: int) -> None:
    if x is not None and (not isinstance(x, Tensor) or x.shape[:1] != (num_nodes,)):
        found = list(x.shape) if isinstance(x, Tensor) else type(x).__name__
        raise ValueError(
            f"x must be a tensor with a row for each of {num_nodes} nodes, got {found}"
        )
    if x is not None and x.layout == torch.strided and len(bad := (~x.isfinite()).nonzero()):
        raise ValueError(f"x must be finite, but x{bad[0].tolist()} is {x[tuple(bad[0])]}")


def check_ranks_agree(task: Task, ranks: Ranks) -> None:
    """With a split of its own, one rank would train on the test links of another."""
    if ranks.size == 1:
        return
    links = fingerprint(*(getattr(task.split, name) for name in PARTS))
    # Unlike a hash, a sum lets two machines round their features differently.
    total = 0.0 if task.x is None else float(task.x.detach().abs().sum(dtype=torch.float64))
    first_links, first_total = ranks.from_leader(lambda: (links, total))
    differs = links != first_links or not math.isclose(total, first_total, rel_tol=1e-5)
    if ranks.sum(torch.tensor(int(differs), device=ranks.device)):
        raise ValueError("the ranks hold different splits or x; draw those with one seed on all")


def fingerprint(*tensors: Tensor | None) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        if tensor is not None:
            digest.update(tensor.cpu().contiguous().numpy().data)
    return digest.hexdigest()
