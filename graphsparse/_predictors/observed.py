"""The links that a predictor has been given, by id."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import torch

from .._graph.containers import Kind
from .._graph.convert import from_edge_index
from .._graph.graph import Graph

Array: TypeAlias = np.ndarray[Any, Any]


@dataclass(frozen=True, eq=False)
class Observed:
    """Distinct pairs or, with times, events from the oldest on. No self-loops.

    An undirected pair has its smaller id first. A bipartite pair is (row, column).
    """

    pairs: Array  # int64 [2, R]
    shape: tuple[int, int]
    kind: Kind
    weight: Array | None = None
    time: Array | None = None

    def __len__(self) -> int:
        return self.pairs.shape[1]

    @property
    def undirected(self) -> bool:
        return self.kind == "undirected"

    def tidied(self) -> Self:
        """From rows as users list them. Without times, the weights of repeats are summed."""
        rows = replace(self, pairs=np.sort(self.pairs, axis=0)) if self.undirected else self
        rows = rows[self.can_link(self.pairs)]
        if rows.time is not None:
            return rows[np.argsort(rows.time, kind="stable")]
        keys, which = np.unique(self.key(rows.pairs), return_inverse=True)
        weight = None if rows.weight is None else np.bincount(which, rows.weight, len(keys))
        return replace(self, pairs=self.pair(keys), weight=weight)

    def __getitem__(self, rows: Any) -> Self:
        weight, time = (None if x is None else x[rows] for x in (self.weight, self.time))
        return replace(self, pairs=self.pairs[:, rows], weight=weight, time=time)

    def followed_by(self, later: Self) -> Self:
        weight, time = (
            None if ours is None or theirs is None else np.concatenate([ours, theirs])
            for ours, theirs in ((self.weight, later.weight), (self.time, later.time))
        )
        return replace(later, pairs=np.hstack([self.pairs, later.pairs]), weight=weight, time=time)

    def can_link(self, pairs: Array) -> Array:
        return (pairs[0] != pairs[1]) | (self.kind == "bipartite")

    def key(self, pairs: Array) -> Array:
        """One number for each pair, the same for both ways of an undirected one."""
        u, v = (np.minimum(*pairs), np.maximum(*pairs)) if self.undirected else pairs
        return u << 32 | v

    @staticmethod
    def pair(keys: Array) -> Array:
        return np.stack([keys >> 32, keys & (2**32 - 1)])

    @cached_property
    def keys(self) -> Array:
        """Of the distinct pairs, ascending."""
        return distinct(self.key(self.pairs))

    @cached_property
    def which(self) -> Array:
        """Each row's place among `keys`."""
        return np.unique(self.key(self.pairs), return_inverse=True)[1]

    def leaving(self, sources: Array, keys: Array) -> Array:
        """Those of the pairs that start at one of the ascending sources; undirected, either way."""
        pairs = self.pair(keys)
        pairs = np.hstack([pairs, pairs[::-1]]) if self.undirected else pairs
        return pairs[:, among(pairs[0], sources)]

    def holds(self, pairs: Array) -> Array:
        return among(self.key(pairs), self.keys)

    def graph(self, weight: Array | None = None, kind: Kind | None = None) -> Graph:
        """With a weight for each row, summed over repeats; as another kind if asked."""
        kind, pairs = kind or self.kind, self.pair(self.keys)
        values = None if weight is None else torch.from_numpy(np.bincount(self.which, weight))
        both_ways = kind == "undirected"
        ends = torch.from_numpy(np.sort(pairs, axis=0) if both_ways else pairs)
        adj = from_edge_index(ends, self.shape, edge_weight=values, undirected=both_ways)
        return Graph(adj, kind, weighted=weight is not None)


def distinct(keys: Array) -> Array:
    """`np.unique`, which hashes and is then several times slower than a sort."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) != 0]


def among(keys: Array, ascending: Array) -> Array:
    if len(ascending) == 0:
        return np.zeros(len(keys), bool)
    return ascending[ascending.searchsorted(keys).clip(max=len(ascending) - 1)] == keys


def places(owners: Array) -> Array:
    """0, 1, ... along each run of equal owners."""
    at = np.arange(len(owners))
    return at - np.maximum.accumulate(at * (np.diff(owners, prepend=owners[:1]) != 0))


def best_of_each(owners: Array, scores: Array, k: int) -> Array:
    """The positions of each owner's best `k`, by ascending owner. Ties keep their order."""
    order = np.lexsort((-scores, owners))
    return order[places(owners[order]) < k]
