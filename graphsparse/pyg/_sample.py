"""The transform that caps each node's incoming neighbours."""

import copy
from typing import Any

import torch
from torch import Tensor

from .._sampling.neighbors import as_draws, sample_neighbors
from ._links import EdgeStore
from ._random import for_this_worker
from ._stores import Stores
from ._transform import Transform


class SampleNeighbors(Transform):
    """Keeps the edges from a random `num_neighbors` of each node's incoming neighbours.

    It reads and writes `edge_index`, `adj_t` or both, with their edge attributes. *Weights* are
    `edge_weight`, or the values of `adj_t`, or ones. The result is in general directed. A call
    costs one sort of the edges.

    Args:
        num_neighbors: without replacement, nodes with fewer keep them all, and -1 takes all.
        replace: draw with replacement. A drawn edge is listed once, with its weight times the
            number of its draws.
        weighted: draw neighbours by weight, summed over the copies of an edge.
        reweight: scale the weights so that each one's expected value is the original.
        generator: drives the sampling.
        edge_types: of a `HeteroData`, those to sample, each by itself; by default all.
        rev_edge_types: for each of those, a type that is to keep the same links backwards, or None.

    >>> from torch_geometric.data import Data
    >>> star = Data(edge_index=torch.tensor([[1, 2, 3, 4], [0, 0, 0, 0]]), num_nodes=5)
    >>> SampleNeighbors(2, reweight=True)(star).edge_weight
    tensor([2., 2.])
    """

    def __init__(
        self,
        num_neighbors: int,
        *,
        replace: bool = False,
        weighted: bool = False,
        reweight: bool = False,
        generator: torch.Generator | None = None,
        edge_types: Any = None,
        rev_edge_types: Any = None,
    ) -> None:
        as_draws(num_neighbors, "num_neighbors", replace)
        self.num_neighbors = num_neighbors
        self.replace = replace
        self.weighted = weighted
        self.reweight = reweight
        self.generator = generator
        self._set_types(edge_types, rev_edge_types)

    def forward(self, data: Any) -> Any:
        """Draws one sample. Calling the transform runs it.

        Args:
            data: a `Data` or a `HeteroData`.

        Returns:
            A copy of `data` with only the sampled edges.
        """
        stores, out = Stores(data, type(self).__name__), copy.copy(data)
        for edge_type, reverse in stores.chosen(self.edge_types, self.rev_edge_types).items():
            links = stores.links(edge_type)
            (target, source), scale = self._draw(links)
            _keep(links, out, links.edges.find(source, target), scale)
            for key in stores.reverses(edge_type, reverse or []):
                mirrored, order = stores.links(key).edges.find(target, source).sort()
                found = mirrored >= 0
                factors = None if scale is None else scale[order[found]]
                _keep(stores.links(key), out, mirrored[found], factors)
        return out

    def _draw(self, links: EdgeStore) -> tuple[Tensor, Tensor | None]:
        """The drawn entries of `adj_t`, and the factors of their weights."""
        stored, weights = links.values.get("edge_weight"), None
        uses_weights = self.replace or self.weighted or self.reweight
        if uses_weights and not isinstance(stored, Tensor | None):
            raise TypeError(
                f"{links.name}.edge_weight must be a tensor for replace, weighted or reweight, "
                f"got {type(stored).__name__}"
            )
        if self.weighted and (stored is not None or links.in_adj_t is not None):
            weights = links.link_weights("adj_t" if stored is None else "edge_weight")
        if weights is None:
            weights = torch.ones(links.edges.num_links, device=links.device)
        sample = sample_neighbors(
            links.adj_t(weights.double()),
            self.num_neighbors,
            replace=self.replace,
            weighted=self.weighted,
            reweight=self.reweight,
            generator=for_this_worker(self.generator),
        )
        target, source = entries = sample.indices()
        if not (self.replace or self.reweight):
            return entries, None
        return entries, sample.values() / weights[links.edges.find(source, target)]


def _keep(links: EdgeStore, out: Any, chosen: Tensor, scale: Tensor | None) -> None:
    positions, owner = links.edges.copies(chosen)
    links.keep(out, positions, scale if scale is None or owner is None else scale[owner], False)
