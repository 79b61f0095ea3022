"""How alike the two ends' features are, and those of the nodes around them."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch

from ..._graph.convert import to_csr
from ..._graph.product import spmm
from ..._graph.view import view
from ..observed import Array, Observed
from .likeness import Likeness
from .scoring import Features
from .structure import Structure
from .traits import Traits, unit

#: After this many steps of averaging over neighbours, the vectors are compared.
_STEPS = 0, 1, 2, 4, 8
#: Up to this many columns are also given to the ranker one by one.
_FEW = 16


class Resemblance:
    def __init__(self, links: Observed, structure: Structure, traits: Traits) -> None:
        self._traits, self._known = traits, view(structure.graph).pattern
        self._bipartite, (matrix, offset) = links.kind == "bipartite", structure.joined
        alike = traits.alike
        if links.kind == "directed":
            alike = sp.block_diag([alike, alike], format="csr")
            matrix = (matrix[:offset, offset:] + matrix[offset:, :offset]).sign()
        self._likeness = Likeness("kin", alike, *structure.joined)

        scale = sp.diags_array((matrix.sum(1) + 1) ** -0.5)
        step = to_csr((scale @ (matrix + sp.eye_array(len(traits.vectors))) @ scale).astype("f4"))
        x, self._smoothed = torch.from_numpy(traits.vectors), {}
        for steps in range(_STEPS[-1] + 1):
            x = spmm(step, x) if steps else x
            if steps in _STEPS:
                self._smoothed[steps] = torch.from_numpy(unit(x.numpy()))

    def candidates(self, sources: Array, k: int) -> Iterator[Array]:
        yield self._likeness.candidates(sources, k, self._known)
        if not self._bipartite:
            rows = self._traits.alike[sources].tocoo()
            yield np.stack([sources[rows.row], rows.col])[:, rows.data * k >= 1]

    def features(self, pairs: Array) -> Features:
        (u, v), x = (pairs[0], pairs[1] + self._traits.split), self._traits.vectors
        compared = [(steps, steps) for steps in _STEPS] + [(0, 1), (1, 0), (0, 4), (4, 0)]
        found = {
            f"cosine{a}{b}": _dots(self._smoothed[a], u, self._smoothed[b], v) for a, b in compared
        }
        found |= {f"cosine{a}{a}_gap": 1 - found[f"cosine{a}{a}"].clip(max=1) for a in _STEPS}
        found["fits_u"], found["fits_v"] = self._fits[u], self._fits[v]
        if not self._bipartite:
            found["kin_rank_u"], found["kin_rank_v"] = self._traits.are_alike(pairs)
        if x.shape[1] <= _FEW:
            found["apart"] = np.linalg.norm(x[u] - x[v], axis=1)
            for i, column in enumerate(x.T):
                found[f"x{i}_u"], found[f"x{i}_v"] = column[u], column[v]
                found[f"x{i}_gap"] = abs(column[u] - column[v])
        return found | self._likeness.features(pairs)

    @cached_property
    def _fits(self) -> Array:
        """How like its surroundings each node is."""
        nodes = np.arange(len(self._traits.vectors))
        return _dots(self._smoothed[0], nodes, self._smoothed[4], nodes)


def _dots(x: torch.Tensor, u: Array, y: torch.Tensor, v: Array) -> Array:
    chunks = zip(torch.tensor(u).split(1024), torch.tensor(v).split(1024), strict=True)
    sums = [x.index_select(0, a).mul_(y.index_select(0, b)).sum(1) for a, b in chunks]
    return torch.cat(sums).numpy()
