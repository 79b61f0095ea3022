"""Node features as short vectors, and the nodes whose vectors are close. No link plays a part."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch

from .._evaluation.order import Array
from .projection import Projection
from .surroundings import number_of_nearest

#: Neighbours are sought within groups of at most this many nodes, this many at a time.
_GROUP, _ROWS = 32_768, 512


@dataclass(frozen=True, eq=False)
class NodeVectors:
    vectors: Array  # float32, with a bipartite graph's rows first; zero if nothing is known
    split: int = 0  # the number of those rows
    projection: Projection | None = None
    #: Whether each node came with features alone, and so may lack all of its links.
    is_new: Array | None = None

    def __post_init__(self) -> None:
        if self.vectors.ndim != 2 or self.vectors.dtype != np.float32:
            raise ValueError("node vectors must be a float32 matrix")
        if self.is_new is not None and self.is_new.shape != self.vectors.shape[:1]:
            raise ValueError("each node needs one mark")

    @staticmethod
    def of(x: Array | sp.csr_array, split: int) -> "NodeVectors":
        projection = Projection.fit(x)
        return NodeVectors(projection(x), split, projection)

    def with_rows(self, x: Array | sp.csr_array) -> "NodeVectors":
        """`x` has a row of encoded features for every node. One with a blank row keeps its own."""
        if self.projection is None:
            raise ValueError(
                "this predictor's file does not say how its features were scaled; fit it anew, or "
                "pass the features of all nodes to with_graph"
            )
        rows = np.flatnonzero(
            np.diff(x.indptr) if isinstance(x, sp.csr_array) else ~np.isnan(x).all(1)
        )
        vectors = self.vectors.copy()
        vectors[rows] = self.projection(x[rows]) if len(rows) else 0
        return replace(self, vectors=vectors)

    @cached_property
    def alike(self) -> sp.csr_array:
        """Each node's nearest on its own side, weighted by 1 over their rank."""
        size, lengths = len(self.vectors), np.linalg.norm(self.vectors, axis=1)
        # Whole numbers this small add up exactly in float32, in whatever order threads take them.
        whole = torch.from_numpy(self.vectors * (2000 / lengths.max(initial=1e-30))).round()
        sides = np.split(np.flatnonzero(lengths), [np.count_nonzero(lengths[: self.split])])
        entries = [(np.zeros(0), np.zeros(0, int), np.zeros(0, int))]
        for group in (group for side in sides for group in self._groups(side, 0)):
            x, k = whole[group], min(number_of_nearest(size), len(group) - 1)
            squares = x.square().sum(1)
            for start in range(0, len(group) if k > 0 else 0, _ROWS):
                closeness = torch.addmm(-squares, x[start : start + _ROWS], x.T, alpha=2)
                closeness.diagonal(start).fill_(-torch.inf)
                nodes = group[start : start + _ROWS]
                weights = np.tile(1 / np.arange(1, k + 1), len(nodes))
                entries.append((weights, nodes.repeat(k), group[closeness.topk(k)[1].ravel()]))
        weights, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        return sp.csr_array((weights, (rows, columns)), (size, size))

    @cached_property
    def is_known(self) -> Array:
        return np.count_nonzero(self.vectors, axis=1) > 0

    def are_alike(self, pairs: Array) -> Array:
        """`[2, B]`: the weight of each end among the other's nearest, or 0."""
        u, v = pairs.copy()
        return np.array([self.alike[u, v], self.alike[v, u]]) if len(u) else np.zeros((2, 0))

    def most_like(self, nodes: Array) -> tuple[Array, Array]:
        """The place of each node, with each of its nearest that is closer to it than the average
        node of its side is. The nearest come first. On a small side, all are among `alike`."""
        rows, x = self.alike[nodes].tocoo(), self.vectors
        order = np.lexsort((-rows.data, rows.row))
        owner, other = rows.row[order].astype(np.int64), rows.col[order].astype(np.int64)
        gaps = np.square(x[nodes[owner]] - x[other]).sum(1)
        is_close = gaps < self._mean_gaps[nodes[owner]]
        return owner[is_close], other[is_close]

    @cached_property
    def _mean_gaps(self) -> Array:
        """Each node's mean squared distance from the nodes with features on its side."""
        found, known = np.zeros(len(self.vectors)), np.flatnonzero(self.is_known)
        for side in filter(len, np.split(known, [known.searchsorted(self.split)])):
            x = self.vectors[side]
            gaps = np.square(x - x.mean(0)).sum(1)
            found[side] = gaps + gaps.mean()
        return found

    def of_nodes(self, ids: list[Array]) -> "NodeVectors":
        """For another graph, given each side's ids here. Nothing is known of a node with id -1."""
        sides = np.split(self.vectors, [self.split]) if self.split else [self.vectors]
        if all(np.array_equal(i, np.arange(len(x))) for x, i in zip(sides, ids, strict=True)):
            return self
        parts = [np.where(i[:, None] < 0, 0, x[i]) for x, i in zip(sides, ids, strict=True)]
        every = np.concatenate(
            [np.where(i < 0, -1, i + end * self.split) for end, i in enumerate(ids)]
        )
        is_new = None if self.is_new is None else self.is_new[every] & (every >= 0)
        return NodeVectors(
            np.vstack(parts), len(ids[0]) if self.split else 0, self.projection, is_new
        )

    def new_after(self, shape: tuple[int, int]) -> "NodeVectors":
        """With the nodes past that shape marked as new, if they have features."""
        nodes = np.arange(len(self.vectors))
        is_later = np.where(nodes < self.split, nodes >= shape[0], nodes - self.split >= shape[1])
        return replace(
            self, is_new=is_later & self.is_known | (self.is_new is not None and self.is_new)
        )

    def padded(self, shape: tuple[int, int]) -> "NodeVectors":
        """For a graph with further nodes after these. The last result is kept, with its `alike`."""
        sizes = np.diff([0, self.split, len(self.vectors)]) if self.split else [len(self.vectors)]
        if (last := vars(self).get("_padded")) is None or last[0] != shape:
            ids = [
                np.r_[:old, np.full(new - old, -1)] for old, new in zip(sizes, shape, strict=False)
            ]
            if (found := self.of_nodes(ids)) is self:
                return self
            last = vars(self)["_padded"] = shape, found
        return last[1]

    def _groups(self, nodes: Array, depth: int) -> Iterator[Array]:
        """Halves the nodes along one coordinate after another."""
        if len(nodes) <= _GROUP:
            yield nodes
            return
        along = self.vectors[nodes, depth % self.vectors.shape[1]]
        for half in np.array_split(nodes[np.argsort(along, kind="stable")], 2):
            yield from self._groups(half, depth + 1)
