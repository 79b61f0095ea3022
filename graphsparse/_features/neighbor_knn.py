"""Links of the nodes that resemble one end to the other end: nearest-neighbour filtering."""

import numpy as np
import scipy.sparse as sp
import torch

from .._evaluation.order import Array
from .._graph.convert import to_csr
from .._graph.graph import Graph
from .._graph.network import network
from .._graph.view import view
from .._kernels import Pattern
from .._kernels.interface.walks import Ranking, Series
from .scoring import Features

#: Each node keeps at most this many nearest nodes, and fewer where all would exceed the total.
_MOST, _FEWEST, _TOTAL = 50, 10, 4_000_000


def number_of_nearest(nodes: int) -> int:
    return min(_MOST, max(_TOTAL // max(nodes, 1), _FEWEST))


def nearest_by_links(graph: Graph, rare: bool, cap: int) -> sp.csr_array:
    """Each node's nearest by the cosine of their rows. With `rare`, a shared neighbour counts
    1 over its degree."""
    net, backend = network(view(graph)), view(graph).backend
    inverse = 1 / net.out.degree.clamp(min=1)
    series = Series((0.0, 1.0), inverse[None], (0 if rare else -1,), cap=cap)
    ranking, scale = Ranking(number_of_nearest(net.size), []), inverse.sqrt()
    sides = [
        backend.walk_ranks(net, nodes, series, (scale[nodes], scale), ranking)
        for nodes in torch.arange(net.size).tensor_split([net.split])
    ]
    counts, nodes, cosines = (torch.cat(parts).numpy() for parts in zip(*sides, strict=True))
    return sp.csr_array((cosines, nodes, np.append(0, counts.cumsum())), (net.size,) * 2)


class NeighborKnn:
    """The product `alike @ links`, as walks through three copies of the nodes.

    Both are square. The targets are the nodes from `offset` on.
    """

    def __init__(self, name: str, alike: sp.csr_array, links: sp.csr_array, offset: int) -> None:
        self._name, self._size, self._offset = name, links.shape[0], offset
        self._total, n = alike.sum(1), self._size
        rowptr = alike.indptr[:-1], alike.nnz + links.indptr, np.full(n, alike.nnz + links.nnz)
        col = alike.indices.astype(np.int64) + n, links.indices.astype(np.int64) + 2 * n
        arrays = np.r_[alike.data, np.ones(links.nnz)], np.concatenate(col), np.concatenate(rowptr)
        layers = view(Graph(to_csr(sp.csr_array(arrays, (3 * n,) * 2)), "directed", weighted=True))
        self._net, self._backend = network(layers), layers.backend
        self._series = Series((0.0, 1.0), torch.empty(0, 3 * n, dtype=torch.float64), (-1,))

    def features(self, pairs: Array) -> Features:
        ends, found = (pairs[0], pairs[1] + self._offset), {}
        for side, near, far in ("u", *ends), ("v", *ends[::-1]):
            ids = torch.from_numpy(near.copy()), torch.from_numpy(far + 2 * self._size)
            sums = self._backend.walk_sums(self._net, *ids, self._series, None).numpy()
            found[f"{self._name}_{side}"] = sums
            found[f"{self._name}_{side}_share"] = sums / np.maximum(self._total[near], 1e-30)
            found[f"{self._name}_{side}_total"] = self._total[near]
        return found

    def candidates(self, sources: Array, k: int, known: Pattern) -> Array:
        ranking = Ranking(k, [known], 2 * self._size + self._offset)
        ends = torch.ones(len(sources), dtype=torch.float64), None
        ids = torch.from_numpy(sources)
        counts, targets, _ = self._backend.walk_ranks(self._net, ids, self._series, ends, ranking)
        return np.stack([sources.repeat(counts.numpy()), targets.numpy()])
