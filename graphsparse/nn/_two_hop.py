"""NCN with the exact structure of two hops around a pair."""

from typing import NamedTuple, get_args

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from .._graph.arguments import as_count
from .._graph.containers import Adjacency, Declared, Kind
from .._graph.product import spmm
from .._structure.overlap import common_neighbors
from .._structure.two_hops import walk_overlap
from ._layers import layer
from ._pair_features import num_features, pair_features
from ._predictors import NCNPredictor, _without_empty_columns


class Surroundings(NamedTuple):
    """All that the predictor reads from the graph, which can so be larger than `h`."""

    features: Tensor
    sets: list[Adjacency]  # `[B, N]`: the common neighbours, then those of the second order


class TwoHopPredictor(NCNPredictor):
    """DOC"""

    def __init__(
        self,
        hidden_channels: int,
        *,
        kind: Kind = "undirected",
        steps: int = 3,
        overlap: bool = True,
        smoothing: int = 0,
        dropout: float = 0.0,
        edge_dropout: float = 0.0,
        deep_head: bool = False,
        linear_tail: bool = False,
    ) -> None:
        super().__init__(
            hidden_channels,
            dropout=dropout,
            edge_dropout=edge_dropout,
            deep_head=deep_head,
            linear_tail=linear_tail,
        )
        if kind not in get_args(Kind):
            raise ValueError(f"kind must be one of {', '.join(get_args(Kind))}, got {kind!r}")
        if as_count(steps, "steps", 2) > 5:
            raise ValueError(f"steps must be at most 5, got {steps}")
        self.kind, self.steps = kind, int(steps)
        self.smoothing = as_count(smoothing, "smoothing")
        #: After this many steps of averaging, the two ends are compared: 0, 1, 2, 4, ...
        self._compared = [0] + [1 << i for i in range(self.smoothing.bit_length())]
        width = self.hidden_channels
        inputs = num_features(kind, self.steps) + len(self._compared)
        self.structure = nn.Sequential(layer(inputs, width, 0.0), nn.Linear(width, width))
        self.second = layer(width, width, dropout) if overlap else None

    def _score(self, h: Tensor, adj: Adjacency, pairs: Tensor, given: Adjacency | None) -> Tensor:
        adj = adj.adj if isinstance(adj, Declared) else adj
        around = self._surroundings(adj, pairs)
        if given is not None:
            around.sets[0] = given
        return self._score_within(h, adj, pairs, around)

    def _surroundings(
        self, adj: Adjacency, pairs: Tensor, exclude: Tensor | None = None, cap: int | None = None
    ) -> Surroundings:
        """Each set is a reweighted sample of at most `cap` nodes."""
        options = {"exclude": exclude, "undirected": self.kind != "directed", "max_common": cap}
        sets = [common_neighbors(adj, pairs, **options)]
        if self.second is not None:
            sets += [walk_overlap(adj, pairs, steps, **options) for steps in ((1, 2), (2, 1))]
        return Surroundings(pair_features(adj, pairs, self.kind, self.steps, exclude), sets)

    def _score_within(
        self, h: Tensor, adj: Adjacency, pairs: Tensor, around: Surroundings
    ) -> Tensor:
        features = torch.cat([around.features.to(h.dtype), self._cosines(h, adj, pairs)], dim=1)
        extra = self.structure(features)
        common, *further = (self._pooled(sets, h) for sets in around.sets)
        if self.second is not None:
            totals = (spmm(sets, h.new_ones(len(h), 1)) for sets in around.sets[1:])
            means = (sums / total.clamp(min=1) for sums, total in zip(further, totals, strict=True))
            extra = extra + self.second(sum(means))
        return self._logits(common, h, pairs, extra)

    def _pooled(self, sets: Adjacency, h: Tensor) -> Tensor:
        sets, vectors = _without_empty_columns(sets, h)
        return spmm(sets, vectors + self.node(vectors))

    def _cosines(self, h: Tensor, adj: Adjacency, pairs: Tensor) -> Tensor:
        found = []
        for step in range(self._compared[-1] + 1):
            if step == 1:
                norm = (spmm(adj, h.new_ones(len(h), 1)) + 1).rsqrt()
            if step:
                h = (spmm(adj, h := h * norm) + h) * norm
            if step in self._compared:
                u, v = (normalize(h.index_select(0, end)) for end in pairs)
                found.append((u * v).sum(1))
        return 4 * torch.stack(found, dim=1) - 1
