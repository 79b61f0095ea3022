"""Node features as short vectors, and the nodes whose vectors are close. No link plays a part."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from threadpoolctl import threadpool_limits

from ..observed import Array
from .likeness import number_of_likes

#: A vector has at most this many numbers, and fewer where all would exceed the total.
_WIDEST, _NARROWEST, _TOTAL = 256, 16, 20_000_000
#: Neighbours are sought within groups of at most this many nodes, this many at a time.
_GROUP, _ROWS = 32_768, 512


@dataclass(frozen=True, eq=False)
class Traits:
    vectors: Array  # float32, with a bipartite graph's rows first; zero if nothing is known
    split: int = 0  # the number of those rows

    @staticmethod
    def of(x: Array, split: int) -> "Traits":
        """Counts and flags are weighted as words are, by rarity; other columns are standardised.
        NaN means unknown."""
        known = ~np.isnan(x)
        x, rows = np.where(known, x, 0), np.maximum(known.sum(0), 1)
        width = min(_WIDEST, max(_TOTAL // max(len(x), 1), _NARROWEST))
        used = np.count_nonzero(x, axis=0)
        if x.shape[1] > _NARROWEST and x.min() >= 0 and used.sum() < 0.5 * rows.sum():
            words = sp.csr_array(x).multiply(np.log((1 + rows) / (1 + used)) + 1).tocsr()
            lengths = np.sqrt(words.power(2).sum(1)).clip(1e-30)
            vectors = unit(_reduced(sp.diags_array(1 / lengths) @ words, width))
        else:
            x = (x - x.sum(0, dtype=np.float64) / rows) * known
            vectors = _reduced(x / np.sqrt(np.square(x).sum(0) / rows).clip(1e-30), width)
        return Traits(np.ascontiguousarray(vectors, np.float32), split)

    @cached_property
    def alike(self) -> sp.csr_array:
        """Each node's nearest on its own side, weighted by 1 over their rank."""
        size, lengths = len(self.vectors), np.linalg.norm(self.vectors, axis=1)
        # Whole numbers this small add up exactly in float32, in whatever order threads take them.
        whole = torch.from_numpy(self.vectors * (2000 / lengths.max(initial=1e-30))).round()
        sides = np.split(np.flatnonzero(lengths), [np.count_nonzero(lengths[: self.split])])
        entries = [(np.zeros(0), np.zeros(0, int), np.zeros(0, int))]
        for group in (group for side in sides for group in self._groups(side, 0)):
            x, k = whole[group], min(number_of_likes(size), len(group) - 1)
            squares = x.square().sum(1)
            for start in range(0, len(group) if k > 0 else 0, _ROWS):
                closeness = torch.addmm(-squares, x[start : start + _ROWS], x.T, alpha=2)
                closeness.diagonal(start).fill_(-torch.inf)
                nodes = group[start : start + _ROWS]
                weights = np.tile(1 / np.arange(1, k + 1), len(nodes))
                entries.append((weights, nodes.repeat(k), group[closeness.topk(k)[1].ravel()]))
        weights, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        return sp.csr_array((weights, (rows, columns)), (size, size))

    def are_alike(self, pairs: Array) -> Array:
        """`[2, B]`: the weight of each end among the other's nearest, or 0."""
        u, v = pairs.copy()
        return np.array([self.alike[u, v], self.alike[v, u]]) if len(u) else np.zeros((2, 0))

    def grown(self, old: tuple[int, int], new: tuple[int, int]) -> "Traits":
        """For a graph that has gained nodes, of which nothing is known."""
        if old == new:
            return self
        ends = [old[0]] * (new[0] - old[0]) + [sum(old)] * (new[1] - old[1]) * bool(self.split)
        return Traits(np.insert(self.vectors, ends, 0, axis=0), new[0] * bool(self.split))

    def _groups(self, nodes: Array, depth: int) -> Iterator[Array]:
        """Halves the nodes along one coordinate after another."""
        if len(nodes) <= _GROUP:
            yield nodes
            return
        along = self.vectors[nodes, depth % self.vectors.shape[1]]
        for half in np.array_split(nodes[np.argsort(along, kind="stable")], 2):
            yield from self._groups(half, depth + 1)


def unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)


def _reduced(x: Array | sp.csr_array, width: int) -> Array:
    """Along the leading singular vectors, by Halko, Martinsson and Tropp's iteration (2011)."""
    if x.shape[1] <= width:
        return x.toarray() if isinstance(x, sp.csr_array) else x
    with threadpool_limits(1, "blas"):  # the last bits of a product depend on its threads
        basis = np.random.default_rng(0).standard_normal((x.shape[1], width))
        for _ in range(3):
            basis = np.linalg.qr(x.T @ (x @ basis))[0]
        vectors = x @ basis
        return vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1]
