"""NCN with the exact structure of two hops around a pair."""

from typing import NamedTuple, get_args

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from .._graph.arguments import as_count
from .._graph.containers import Adjacency, Declared, Kind
from .._graph.network import hidden_once
from .._graph.product import spmm
from .._structure.two_hops import walk_overlap
from ._layers import layer
from ._pair_features import num_features, pair_features
from ._predictors import NCNPredictor, _product


class Surroundings(NamedTuple):
    """What the predictor reads from a graph, besides NCN's common neighbours."""

    features: Tensor
    overlaps: list[Adjacency]  # `[B, N]` each


class TwoHopPredictor(NCNPredictor):
    """NCN, told the exact structure around each pair.

    Its head also reads the pair's `distance_counts`, its walk scores, the cosine and a learned
    weighted product of its two vectors, and the mean vector over each `walk_overlap`. BUDDY
    (Chamberlain et al., 2023) estimates such counts, and OCN (Wang et al., 2025) pools over such
    sets. It is called as `NCNPredictor` is. Time follows the walks from the pairs.

    Args:
        hidden_channels: the width of `h` and of every layer.
        kind: as for `Graph`. A "directed" model tells (u, v) from (v, u), and sees the reverse
            edge. A "bipartite" one takes a symmetric `adj` in which the columns follow the rows.
        steps: the longest walk that is scored, from 2 to 5. Beyond 3, one reaches much of a graph.
        overlap: pool over the second-order sets, which on a dense graph takes most of the time.
        smoothing: also take the cosine after 1, 2, 4, ... steps of averaging over neighbours, up
            to this many. Each step is a pass over the whole graph.
        dropout, edge_dropout, deep_head, linear_tail: as in `NCNPredictor`.

    >>> adj = (1 - torch.eye(3)).to_sparse_csr()
    >>> TwoHopPredictor(8)(torch.rand(3, 8), adj, torch.tensor([[0, 1], [1, 2]])).shape
    torch.Size([2])
    """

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
        self.kind, self._steps, width = kind, int(steps), self.hidden_channels
        self._compared = [
            0,
            *(1 << i for i in range(as_count(smoothing, "smoothing").bit_length())),
        ]
        inputs = num_features(kind, self._steps) + 2 * len(self._compared) + 1
        # LayerNorm hides from NCN how large a product is, so this one goes straight to the logit.
        self.product_weight = nn.Parameter(torch.zeros(width))
        self.structure = nn.Sequential(layer(inputs, width, 0.0), nn.Linear(width, width))
        self.overlap = layer(width, width, dropout) if overlap else None

    def _score(self, h: Tensor, adj: Adjacency, pairs: Tensor, given: Adjacency | None) -> Tensor:
        adj = adj.adj if isinstance(adj, Declared) else adj
        return self._score_with(h, adj, pairs, given, self._read(adj, pairs))

    def _read(
        self, adj: Adjacency, pairs: Tensor, exclude: Tensor | None = None, cap: int | None = None
    ) -> Surroundings:
        """With `cap`, each set is a reweighted sample."""
        mutual, exclude = self.kind != "directed", None if exclude is None else hidden_once(exclude)
        overlaps = [
            walk_overlap(adj, pairs, steps, exclude=exclude, undirected=mutual, max_common=cap)
            for steps in [(1, 2), (2, 1)] * (self.overlap is not None)
        ]
        return Surroundings(pair_features(adj, pairs, self.kind, self._steps, exclude), overlaps)

    def _score_with(
        self, h: Tensor, adj: Adjacency, pairs: Tensor, common: Adjacency | None, read: Surroundings
    ) -> Tensor:
        """`read` and `common` may come from a larger graph than `adj`."""
        direct = 4 * _product(h, pairs, self.training) @ self.product_weight
        columns = [read.features.to(h.dtype), self._cosines(h, adj, pairs), direct[:, None] / 4]
        extra = self.structure(torch.cat(columns, dim=1))
        if self.overlap is not None:
            ones = h.new_ones(len(h), 1)
            first, second = (spmm(s, h) / spmm(s, ones).clamp(min=1) for s in read.overlaps)
            extra = extra + self.overlap(first + second)
        return self._ncn(h, adj, pairs, common, extra) + direct

    def _cosines(self, h: Tensor, adj: Adjacency, pairs: Tensor) -> Tensor:
        found = [_cosine(h, pairs)]
        if last := self._compared[-1]:
            norm = (spmm(adj, h.new_ones(len(h), 1)) + 1).rsqrt()
        for step in range(1, last + 1):
            h = h * norm
            h = (spmm(adj, h) + h) * norm
            if step in self._compared:
                found.append(_cosine(h, pairs))
        cosines = torch.stack(found, dim=1)
        # Smoothing crowds the cosines of near nodes together below 1, so the gap counts too.
        gaps = (1 - cosines).clamp(min=0)  # in bfloat16, a cosine may be well over 1
        return torch.cat([4 * cosines - 1, (gaps + 0.01).log() + 1], dim=1)


def _cosine(h: Tensor, pairs: Tensor) -> Tensor:
    if len(h) > 2 * pairs.size(1):
        return cosine_similarity(h.index_select(0, pairs[0]), h.index_select(0, pairs[1]))
    return _product(nn.functional.normalize(h), pairs, h.requires_grad).sum(1)
