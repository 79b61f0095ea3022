"""The candidates of `LinkPredictor`, for another model to rank."""

import torch
from torch import Tensor

import graphsparse as gs

from .evidence.snapshot import Snapshot
from .evidence.structure import Reach
from .evidence.traits import Traits
from .observed import Observed


class Proposals:
    """Nothing is learned: they are the best of several scorers, and the nodes with like features.

    Args:
        x: a bipartite graph's rows come before its columns. Only a matrix counts as features.
        max_neighbors: the scorers follow this many edges of a node; by default hubs are sampled.
    """

    def __init__(self, graph: gs.Graph, x: Tensor | None, max_neighbors: int | None = None) -> None:
        pairs = gs.to_edge_index(graph.adj)[0].numpy(force=True)
        links, traits = Observed(pairs, graph.shape, graph.kind).tidied(), None
        if x is not None and x.dim() == 2 and x.is_floating_point():
            split = graph.shape[0] * (graph.kind == "bipartite")
            traits = Traits.of(x.to_dense().float().numpy(force=True), split)
        self._snapshot = Snapshot(links, traits, Reach.of(links))
        if max_neighbors is not None:
            self._snapshot.structure.cap = max_neighbors

    def of(self, sources: Tensor, k: int = 0) -> Tensor:
        """`[2, K]` non-edges on the CPU, sorted: at least `k` for each source that has as many."""
        blocks = sources.cpu().unique().split(4096)  # which bounds the temporaries
        found = [torch.from_numpy(self._snapshot.candidates(some.numpy(), k)) for some in blocks]
        return torch.cat(found, dim=1)
