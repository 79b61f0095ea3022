"""The transform that caps each node's incoming neighbours."""

import torch
from torch import Tensor
from torch_geometric.data import Data

from .._graph.containers import stored_values
from .._sampling.neighbors import as_draws, sample_neighbors
from ._links import Links
from ._random import for_this_worker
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
    ) -> None:
        as_draws(num_neighbors, "num_neighbors", replace)
        self.num_neighbors = num_neighbors
        self.replace = replace
        self.weighted = weighted
        self.reweight = reweight
        self.generator = generator

    def forward(self, data: Data) -> Data:
        graph = Links(data, type(self).__name__)
        if self.replace or self.weighted or self.reweight:
            _check_edge_weight(data.edge_weight)
        weights = _link_weights(graph) if self.weighted else None
        if weights is None:
            weights = torch.ones_like(graph.edges.keys, dtype=torch.float64)
        sample = sample_neighbors(
            graph.adj_t(weights),
            self.num_neighbors,
            replace=self.replace,
            weighted=self.weighted,
            reweight=self.reweight,
            generator=for_this_worker(self.generator),
        )
        links = graph.link_ids(sample.indices().flip(0))
        scale = sample.values() / weights[links] if self.replace or self.reweight else None
        return graph.keep(links, scale)


def _check_edge_weight(weights: object) -> None:
    if weights is not None and not isinstance(weights, Tensor):
        raise TypeError(
            "data.edge_weight must be a tensor for replace, weighted or reweight, "
            f"got {type(weights).__name__}"
        )


def _link_weights(graph: Links) -> Tensor | None:
    name, weights, listing = "data.edge_weight", graph.data.edge_weight, graph.edges
    if weights is None and graph.in_adj_t is not None:
        name, weights, listing = "data.adj_t", stored_values(graph.data.adj_t), graph.in_adj_t
    if weights is None:
        return None
    if weights.dim() != 1 or weights.is_complex():
        raise ValueError(
            f"weighted sampling needs one real number for each edge, but {name} holds "
            f"{weights.dtype} values of shape {list(weights.shape)}"
        )
    # Checked before the copies are summed, which could cancel a negative weight.
    weights = weights.detach().double()
    if len(bad := (~(weights.isfinite() & (weights >= 0))).nonzero()):
        source, target = listing.edge_index[:, int(bad[0])].tolist()
        raise ValueError(
            "weighted sampling needs finite weights that are not negative, but "
            f"{name} holds {float(weights[bad[0]]):g} for the edge {source} -> {target}"
        )
    return listing.totals(weights)
