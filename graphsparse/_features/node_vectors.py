"""Node features as short vectors, and the nodes whose vectors are close. No link plays a part."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from threadpoolctl import threadpool_limits

from .._evaluation.order import Array
from .surroundings import number_of_nearest

#: A vector has at most this many numbers, and fewer where all would exceed the total.
_WIDEST, _NARROWEST, _TOTAL = 256, 16, 20_000_000
#: Neighbours are sought within groups of at most this many nodes, this many at a time.
_GROUP, _ROWS = 32_768, 512


@dataclass(frozen=True, eq=False)
class NodeVectors:
    vectors: Array  # float32, with a bipartite graph's rows first; zero if nothing is known
    split: int = 0  # the number of those rows

    def __post_init__(self) -> None:
        if self.vectors.ndim != 2 or self.vectors.dtype != np.float32:
            raise ValueError("node vectors must be a float32 matrix")

    @staticmethod
    def of(x: Array | sp.csr_array, split: int) -> "NodeVectors":
        """Counts and flags are weighted as words are, by rarity; other columns are standardised.
        NaN means unknown. A wide sparse matrix stays sparse."""
        from sklearn.feature_extraction.text import TfidfTransformer  # slow to import
        from sklearn.preprocessing import StandardScaler

        width = min(_WIDEST, max(_TOTAL // max(x.shape[0], 1), _NARROWEST))
        if sp.issparse(x) and x.shape[1] > width:
            x = sp.csr_array(x)
            x = x[:, np.union1d(x.indices, range(width))]  # without most of the unused columns
            values, is_mostly_zero = np.nan_to_num(x.data, copy=False), True
        else:
            x = values = x.toarray() if isinstance(x, sp.sparray | sp.spmatrix) else x
            is_mostly_zero = bool(np.count_nonzero(x == 0) > np.count_nonzero(~np.isnan(x)) / 2)
        if x.shape[1] > _NARROWEST and is_mostly_zero and not (values < 0).any():
            counts = sp.csr_array(x if sp.issparse(x) else np.nan_to_num(x), dtype=np.float64)
            vectors = unit(_reduced(TfidfTransformer().fit_transform(counts), width))
        else:
            with np.errstate(invalid="ignore"):  # a column without a value
                x = StandardScaler(with_mean=not sp.issparse(x)).fit_transform(x)
            vectors = _reduced(x if sp.issparse(x) else np.nan_to_num(x), width)
        return NodeVectors(np.ascontiguousarray(vectors, np.float32), split)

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

    def are_alike(self, pairs: Array) -> Array:
        """`[2, B]`: the weight of each end among the other's nearest, or 0."""
        u, v = pairs.copy()
        return np.array([self.alike[u, v], self.alike[v, u]]) if len(u) else np.zeros((2, 0))

    def of_nodes(self, ids: list[Array]) -> "NodeVectors":
        """For another graph, given each side's ids here. Nothing is known of a node with id -1."""
        sides = np.split(self.vectors, [self.split]) if self.split else [self.vectors]
        if all(np.array_equal(i, np.arange(len(x))) for x, i in zip(sides, ids, strict=True)):
            return self
        parts = [np.where(i[:, None] < 0, 0, x[i]) for x, i in zip(sides, ids, strict=True)]
        return NodeVectors(np.vstack(parts), len(ids[0]) if self.split else 0)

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
    """Along the leading singular vectors."""
    from sklearn.decomposition import TruncatedSVD

    if x.shape[1] <= width:
        return x if isinstance(x, np.ndarray) else x.toarray()
    # The last bits of a product depend on its threads.
    with threadpool_limits(1, "blas"), np.errstate(invalid="ignore"):
        return TruncatedSVD(width, n_iter=3, random_state=0).fit_transform(x)
