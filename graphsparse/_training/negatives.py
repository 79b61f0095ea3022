"""The non-edges that a step learns from."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, TypeAlias

import torch
from torch import Tensor

from .._graph.arguments import as_count
from .._graph.convert import from_edge_index
from .._graph.edges import has_edges
from .._graph.graph import Graph
from .._sampling.negatives import corrupt_targets, sample_negatives
from .task import Task

#: From the training graph and a batch of its links to pairs `[2, M]`, perhaps with weights `[M]`.
NegativeSampler: TypeAlias = Callable[[Graph, Tensor], Tensor | tuple[Tensor, Tensor]]
#: How many uniform and how many hard negatives go with a link.
_COUNTS = {"mixed": (1, 3), "uniform": (1, 0)}
#: Hard negatives come from the candidates of at most this many sources.
_SOURCES = 20_000
#: A uniform negative counts as at most this many hard ones, or a few would dominate a step.
_HEAVIEST = 30.0


def as_sampler(negatives: Any, task: Task, seed: int) -> NegativeSampler:
    if callable(negatives):
        return negatives
    match _COUNTS.get(negatives) if isinstance(negatives, str) else negatives:
        case uniform, hard:
            uniform, hard = as_count(uniform, "negatives[0]", 1), as_count(hard, "negatives[1]")
            if task.is_typed:
                return partial(_corrupted, uniform, hard)
            return Negatives(task, uniform, hard, seed)
    raise ValueError(
        f"negatives must be 'mixed', 'uniform', two counts or a function, got {negatives!r}"
    )


def _corrupted(uniform: int, hard: int, graph: Graph, links: Tensor) -> Tensor:
    """Each link, several times with another source or target. A uniform one is any node of the
    right type, and a hard one has that place in some link of the relation."""
    links = links.repeat_interleave(uniform + hard, dim=1)
    is_uniform = torch.arange(links.size(1), device=links.device) % (uniform + hard) < uniform
    is_source = torch.rand(links.size(1), device=links.device) < 0.5
    has_types = graph._links is not None and graph._links.node_ptr is not None
    for end, is_any in product((0, 2), (False, True)):
        at = (is_source == (end == 0)) & (is_uniform == is_any)
        every = torch.arange(graph.shape[end // 2], device=links.device)
        options = {"relation": links[1, at] if end else ~links[1, at]}
        options |= {"among": every} if is_any and not has_types else {}
        links[end, at] = corrupt_targets(graph, links[2 - end, at], 1, **options)[:, 0]  # type: ignore[arg-type]
    return links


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
            self._pool = task.candidates(sources).to(adj.device)
            self._is_hard = from_edge_index(self._pool, (m, n))
            self._hard_share = self._pool.size(1) / max(self._free * len(sources) / m, 1)

    def __call__(self, graph: Graph, links: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        count = min(self._uniform * links.size(1), self._free)
        # An undirected graph is stored both ways, so no reverse needs looking up.
        pairs = sample_negatives(
            graph.adj, count, undirected=False, bipartite=graph.kind == "bipartite"
        )
        if not self._hard or not self._hard_share:
            return pairs
        drawn = torch.randint(self._pool.size(1), (self._hard * links.size(1),))
        pairs = torch.cat([pairs, self._pool[:, drawn.to(pairs.device)]], dim=1)
        is_hard = has_edges(self._is_hard, pairs)
        if graph.kind == "undirected":  # such a pair may be a candidate of either end, or of both
            is_hard = (is_hard.float() + has_edges(self._is_hard, pairs.flip(0))) / 2
        rate = self._uniform * self._hard_share / self._hard
        return pairs, ((1 + rate) / (is_hard + rate)).clamp(max=_HEAVIEST)
