"""The non-edges that a step learns from."""

from collections.abc import Callable
from typing import TypeAlias

import torch
from torch import Tensor

import graphsparse as gs

from .task import Task

#: From the training graph and a batch of its links to pairs `[2, M]`, perhaps with weights `[M]`.
NegativeSampler: TypeAlias = Callable[[gs.Graph, Tensor], Tensor | tuple[Tensor, Tensor]]
#: How many hard negatives go with a link, by default.
HARD = 3
#: Hard negatives come from the candidates of at most this many sources.
_SOURCES = 20_000
#: A uniform negative counts as at most this many hard ones, or a few would rule a step.
_HEAVIEST = 30.0


class Negatives:
    """For each link, `uniform` non-edges and `hard` ones from among `LinkPredictor`'s candidates.

    Drawn more often, candidates would come out as less likely than other pairs of the same merit.
    The weights undo that.
    """

    def __init__(self, task: Task, uniform: int, hard: int, seed: int) -> None:
        self._uniform, self._hard = uniform, hard
        (m, n), adj = task.graph.shape, task.graph.adj
        self._free = m * (n - (task.graph.kind != "bipartite")) - len(adj.values())
        if hard:
            sources = torch.randperm(m, generator=torch.Generator().manual_seed(seed))[:_SOURCES]
            self._pool = task.proposals.of(sources).to(adj.device)
            self._is_hard = gs.from_edge_index(self._pool, (m, n))
            self._hard_share = self._pool.size(1) / max(self._free * len(sources) / m, 1)

    def __call__(self, graph: gs.Graph, links: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        count = min(self._uniform * links.size(1), self._free)
        # An undirected graph is stored both ways, so no reverse needs looking up.
        pairs = gs.sample_negatives(
            graph.adj, count, undirected=False, bipartite=graph.kind == "bipartite"
        )
        if not self._hard or not self._hard_share:
            return pairs
        drawn = torch.randint(self._pool.size(1), (self._hard * links.size(1),))
        pairs = torch.cat([pairs, self._pool[:, drawn.to(pairs.device)]], dim=1)
        is_hard = gs.has_edges(self._is_hard, pairs)
        if graph.kind == "undirected":  # such a pair may be a candidate of either end, or of both
            is_hard = (is_hard.float() + gs.has_edges(self._is_hard, pairs.flip(0))) / 2
        rate = self._uniform * self._hard_share / self._hard
        return pairs, ((1 + rate) / (is_hard + rate)).clamp(max=_HEAVIEST)
