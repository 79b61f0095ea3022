"""A split on a device, in the two numberings that training needs."""

import warnings
from functools import cached_property
from itertools import combinations

import torch
from torch import Tensor

import graphsparse as gs

from .._graph.arguments import as_pairs, as_shape
from .._graph.containers import Kind
from .._predictors.proposals import Proposals


class Task:
    """Splits, samplers and scorers number each side of a bipartite graph from 0, as in `graph`.
    A model sees one square `adj`, in which the columns follow the rows."""

    def __init__(self, split: gs.LinkSplit, x: Tensor | None, device: torch.device) -> None:
        self.split, self.x, self.links = split, x, split.train.to(device)
        own = gs.from_edge_index(self.links, split.size, undirected=split.undirected)
        if split.undirected:  # a model must not tell links from negatives by the order of the ends
            self.links = torch.where(self.links.sum(0) % 2 == 1, self.links.flip(0), self.links)
        self.graph = gs.Graph(own, _kind_of(split))
        self.offset = len(own) * (self.graph.kind == "bipartite")
        #: Whether a link is hidden from `adj` in both directions.
        self.mutual = self.graph.kind != "directed"
        self.adj = own
        if self.offset:
            self.adj = gs.from_edge_index(self.joined(self.links), sum(own.shape), undirected=True)

    def joined(self, pairs: Tensor) -> Tensor:
        return torch.stack([pairs[0], pairs[1] + self.offset]) if self.offset else pairs

    @cached_property
    def proposals(self) -> Proposals:
        return Proposals(self.graph, self.x)


def check_split(split: gs.LinkSplit) -> None:
    """Of one that comes from outside. A leak is no error: in time, a pair may link again."""
    for name in "train", "valid", "test", "valid_neg", "test_neg":
        pairs = getattr(split, name)
        if name.endswith("_neg") and pairs.dim() == 3:
            if pairs.size(1) != (count := getattr(split, name[:-4]).size(1)):
                raise ValueError(f"{name} is for {pairs.size(1):,} links, but there are {count:,}")
            pairs = pairs.flatten(1)
        as_pairs(pairs, name, as_shape(split.size), None, ("size is {}",) * 2)
        if pairs.size(1) == 0:
            raise ValueError(f"{name} holds no pairs")
    counts = gs.audit_split(
        split.train, split.valid, split.test, undirected=_kind_of(split) == "undirected"
    ).counts
    leaks = [
        f"{count:,} {'is' if count == 1 else 'are'} in both {a} and {b}"
        for a, b in combinations(("train", "valid", "test"), 2)
        if (count := counts[f"{a}_{b}"])
    ]
    if leaks:
        warnings.warn(
            f"the split leaks, which distorts its scores; of its links, {', '.join(leaks)}",
            stacklevel=4,
        )


def _kind_of(split: gs.LinkSplit) -> Kind:
    if isinstance(split.size, tuple):
        return "bipartite"
    return "undirected" if split.undirected else "directed"
