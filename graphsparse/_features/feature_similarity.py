"""How alike the two ends' features are, and those of the nodes around them."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np
import scipy.sparse as sp
import torch

from .._evaluation.order import best_of_each, places
from .._graph import patches
from .._graph.convert import to_csr
from .._graph.product import spmm
from .._kernels.interface.surroundings import WALKS, Nearest, Wanted
from .._kernels.interface.walks import Network
from ..io._links import Array, Links
from .changes import Changes
from .node_vectors import NodeVectors
from .projection import unit
from .scoring import Asked, Features
from .surroundings import Surroundings, Tables

#: After this many steps of averaging over neighbours, the vectors are compared.
_STEPS = 0, 1, 2, 4, 8
#: Up to this many columns are also given to the ranker one by one.
FEW_COLUMNS = 16


class FeatureSimilarity:
    def __init__(self, links: Links, net: Network, nodes: NodeVectors) -> None:
        self._nodes, self._bipartite = nodes, links.kind == "bipartite"
        alike, offset, pattern = nodes.alike, net.split, net.out.pattern
        matrix = sp.csr_array(
            (np.ones(len(pattern.col)), pattern.col, pattern.rowptr), pattern.shape
        )
        if links.kind == "directed":
            alike = sp.block_diag([alike, alike], format="csr")
            matrix = (matrix[:offset, offset:] + matrix[offset:, :offset]).sign()
        #: The targets without a link, and a column for each with the targets that are like it.
        self._cold = np.flatnonzero(net.out.degree.numpy()[offset:] == 0)
        self._like_cold = sp.csr_array(alike[self._cold + offset].T)
        self._knn = Surroundings.of_two_steps(net, Tables.of(("kin",), _as_table(alike)))

        scale = sp.diags_array((matrix.sum(1) + 1) ** -0.5)
        step = to_csr((scale @ (matrix + sp.eye_array(len(nodes.vectors))) @ scale).astype("f4"))
        x, self._smoothed = torch.from_numpy(nodes.vectors), {}
        for steps in range(_STEPS[-1] + 1):
            x = spmm(step, x) if steps else x
            if steps in _STEPS:
                self._smoothed[steps] = torch.from_numpy(unit(x.numpy()))
        every = np.arange(len(nodes.vectors))
        #: How like its surroundings each node is.
        self._fits = _dots(self._smoothed[0], every, self._smoothed[4], every)

    def after(self, changes: Changes) -> Self:
        other = copy.copy(self)
        other._knn = replace(self._knn, net=changes.network(self._knn.net))
        return other

    def candidates(self, sources: Array, k: int) -> Iterator[Array]:
        yield self._knn.candidates(sources, Wanted(nearest=k))
        if self._like_cold.nnz:
            owner, linked, _ = patches.rows_of(self._knn.net.out, sources)
            shape = len(sources), self._knn.net.size
            links = sp.csr_array((np.ones(len(owner)), (owner, linked)), shape)
            votes = (links @ self._like_cold).sorted_indices().tocoo()
            best = best_of_each(votes.row.astype(np.int64), votes.data, k // 2)
            yield np.stack([sources[votes.row[best]], self._cold[votes.col[best]]])
        if not self._bipartite:
            rows = self._nodes.alike[sources].tocoo()
            yield np.stack([sources[rows.row], rows.col])[:, rows.data * k >= 1]

    def features(self, asked: Asked) -> Features:
        pairs = asked.pairs
        (u, v), x = (pairs[0], pairs[1] + self._nodes.split), self._nodes.vectors
        compared = [(steps, steps) for steps in _STEPS] + [(0, 1), (1, 0), (0, 4), (4, 0)]
        found = {
            f"cosine{a}{b}": _dots(self._smoothed[a], u, self._smoothed[b], v) for a, b in compared
        }
        found |= {f"cosine{a}{a}_gap": 1 - found[f"cosine{a}{a}"].clip(max=1) for a in _STEPS}
        found["fits_u"], found["fits_v"] = self._fits[u], self._fits[v]
        if not self._bipartite:
            found["kin_rank_u"], found["kin_rank_v"] = self._nodes.are_alike(pairs)
        if x.shape[1] <= FEW_COLUMNS:
            found["apart"] = np.linalg.norm(x[u] - x[v], axis=1)
            for i, column in enumerate(x.T):
                found[f"x{i}_u"], found[f"x{i}_v"] = column[u], column[v]
                found[f"x{i}_gap"] = abs(column[u] - column[v])
        return found | {k: x for k, x in self._knn.features(asked).items() if k not in WALKS}


def _as_table(alike: sp.csr_array) -> Nearest:
    rows, shape = alike.tocoo().row, (alike.shape[0], 1, np.diff(alike.indptr).max(initial=0))
    nodes, weights = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    nodes[rows, 0, places(rows)], weights[rows, 0, places(rows)] = alike.indices, alike.data
    return Nearest(torch.from_numpy(nodes), torch.from_numpy(weights))


def _dots(x: torch.Tensor, u: Array, y: torch.Tensor, v: Array) -> Array:
    chunks = zip(torch.tensor(u).split(1024), torch.tensor(v).split(1024), strict=True)
    sums = [x.index_select(0, a).mul_(y.index_select(0, b)).sum(1) for a, b in chunks]
    return torch.cat(sums).numpy()
