"""Predictors: from node vectors, a graph and pairs of nodes, to one logit for each pair."""

import math

import torch
from torch import Tensor, nn

from .._graph.arguments import as_count, as_pairs
from .._graph.containers import Adjacency
from .._graph.convert import to_csr, to_edge_index
from .._graph.eager import eager
from .._graph.edges import dropout_edges
from .._graph.product import spmm
from .._graph.view import view
from .._structure.overlap import common_neighbors, neighbor_overlap
from .._structure.pooling import pool_common
from ..coo import with_values
from ._fused import can_fuse, linear, pair_product
from ._layers import as_probability, layer, matrix
from ._shortcuts import can_shorten, shortened_logits


class ProductPredictor(nn.Module):
    """The baseline: an MLP of `h[u] * h[v]`, which never looks at the graph.

    Args:
        hidden_channels: the width of `h` and of every layer.
        dropout: in every layer.
        deep_head: two layers before the logit, not one.

    >>> ProductPredictor(8)(torch.rand(3, 8), None, torch.tensor([[0, 1], [1, 2]])).shape
    torch.Size([2])
    """

    def __init__(
        self, hidden_channels: int, *, dropout: float = 0.0, deep_head: bool = False
    ) -> None:
        super().__init__()
        self.hidden_channels = width = as_count(hidden_channels, "hidden_channels", 1)
        dropout = as_probability(dropout, "dropout")
        self.pair = layer(width, width, dropout)
        self.out = _head(width, dropout, deep_head)

    def forward(self, h: Tensor, adj: Adjacency | None, pairs: Tensor) -> Tensor:
        """Scores pairs.

        Args:
            h: `[N, hidden_channels]` node vectors.
            adj: ignored.
            pairs: `[2, B]`.

        Returns:
            `[B]` logits.
        """
        pairs = _checked_pairs(h, self.hidden_channels, pairs)
        return self.out(self.pair(_product(h, pairs, self.training))).squeeze(1)


class DistMultPredictor(nn.Module):
    """For links with relations: the sum of `h[u] * w[r] * h[v]`, with a vector for each relation.

    Yang et al. (2015), arXiv 1412.6575. It is the decoder of R-GCN, and tells no direction.

    Args:
        hidden_channels: the width of `h`.
        num_relations: how many there are.

    >>> pairs = torch.tensor([[0, 1], [1, 2]])
    >>> DistMultPredictor(8, 2)(torch.rand(3, 8), None, pairs, torch.tensor([1, 0])).shape
    torch.Size([2])
    """

    def __init__(self, hidden_channels: int, num_relations: int) -> None:
        super().__init__()
        self.hidden_channels = width = as_count(hidden_channels, "hidden_channels", 1)
        self.num_relations = as_count(num_relations, "num_relations", 1)
        self.relations = nn.Embedding(self.num_relations, width)
        nn.init.xavier_uniform_(self.relations.weight)

    def forward(self, h: Tensor, adj: Adjacency | None, pairs: Tensor, edge_type: Tensor) -> Tensor:
        """Scores links.

        Args:
            h: `[N, hidden_channels]` node vectors.
            adj: ignored.
            pairs: `[2, B]`.
            edge_type: `[B]`, the relation of each.

        Returns:
            `[B]` logits.
        """
        pairs = _checked_pairs(h, self.hidden_channels, pairs)
        return (_product(h, pairs, self.training) * self.relations(edge_type)).sum(dim=1)


class NCNPredictor(nn.Module):
    """Neural Common Neighbor: scores a pair from its two vectors and its common neighbours'.

    With `g = h + MLP(h)` and `c` the sum of `g` over the common neighbours, the logit is
    `MLP(beta * MLP(c) + MLP(h[u] * h[v]))`. Wang, Yang and Zhang (2024), arXiv 2302.00890.

    Args:
        hidden_channels: the width of `h` and of every layer.
        dropout: in every layer.
        edge_dropout: in training, the chance that an entry of `adj` is hidden.
        deep_head: two layers before the logit, not one.
        linear_tail: the MLPs of `c` and of the product end in a linear map.

    >>> adj = (1 - torch.eye(3)).to_sparse_csr()
    >>> NCNPredictor(8)(torch.rand(3, 8), adj, torch.tensor([[0, 1], [1, 2]])).shape
    torch.Size([2])
    """

    def __init__(
        self,
        hidden_channels: int,
        *,
        dropout: float = 0.0,
        edge_dropout: float = 0.0,
        deep_head: bool = False,
        linear_tail: bool = False,
    ) -> None:
        super().__init__()
        self.hidden_channels = width = as_count(hidden_channels, "hidden_channels", 1)
        self.edge_dropout = as_probability(edge_dropout, "edge_dropout")
        dropout = as_probability(dropout, "dropout")
        self.node, self.common = (
            nn.Sequential(layer(width, width, dropout, norm=False), layer(width, width, dropout))
            for _ in range(2)
        )
        self.pair = nn.Sequential(layer(width, width, dropout))
        if linear_tail:
            self.common.append(nn.Linear(width, width))
            self.pair.append(nn.Linear(width, width))
        self.beta = nn.Parameter(torch.ones(()))
        self.out = _head(width, dropout, deep_head)

    def forward(
        self, h: Tensor, adj: Adjacency, pairs: Tensor, common: Adjacency | None = None
    ) -> Tensor:
        """Scores pairs. In training, pass positives and negatives in one call.

        Apart from edge dropout, NCN's time follows the pairs and their common neighbours.

        Args:
            h: `[N, hidden_channels]` node vectors.
            adj: `[N, N]`; in training, without the positive pairs.
            pairs: `[2, B]`.
            common: `[B, N]` sets to sum over in place of the common neighbours in `adj`, such as
                a `LinkLoader` batch's `common_neighbors`.

        Returns:
            `[B]` logits.
        """
        pairs = _checked_pairs(h, self.hidden_channels, pairs)
        if (shape := _shape(adj)) != (len(h), len(h)):
            raise ValueError(f"adj must be {len(h)} x {len(h)} to match h, got {list(shape)}")
        if common is not None and (shape := _shape(common)) != (pairs.size(1), len(h)):
            raise ValueError(f"common must be {pairs.size(1)} x {len(h)}, got {list(shape)}")
        return self._score(h, self._thinned(adj), pairs, common)

    def _thinned(self, adj: Adjacency) -> Adjacency:
        if self.training and self.edge_dropout:
            return dropout_edges(adj, self.edge_dropout, rescale=False)
        return adj

    def _score(self, h: Tensor, adj: Adjacency, pairs: Tensor, given: Adjacency | None) -> Tensor:
        return self._ncn(h, adj, pairs, given)

    def _ncn(
        self,
        h: Tensor,
        adj: Adjacency,
        pairs: Tensor,
        given: Adjacency | None = None,
        extra: Tensor | None = None,
    ) -> Tensor:
        """NCN's logits. A subclass's `extra`, `[B, H]`, joins the mix that the head reads."""
        if pairs.size(1) > len(h) and self._takes_shortcuts(pairs):
            # A linear map may come before a sum, and there are fewer nodes to map than sums.
            mapped = linear(h + self.node(h), matrix(self.common[0]))
            sums = pool_common(adj, pairs, mapped) if given is None else spmm(given, mapped)
            return shortened_logits(self, sums, _product(h, pairs, True), extra)
        sets = common_neighbors(adj, pairs) if given is None else given
        common, vectors = _without_empty_columns(sets, h)
        return self._logits(spmm(common, vectors + self.node(vectors)), h, pairs, extra)

    def _logits(
        self, pooled: Tensor, h: Tensor, pairs: Tensor, extra: Tensor | None = None
    ) -> Tensor:
        """`_ncn`, given the sums of `g`."""
        product = _product(h, pairs, self.training)
        if self._takes_shortcuts(pairs):
            return shortened_logits(self, linear(pooled, matrix(self.common[0])), product, extra)
        mixed = torch.addcmul(self.pair(product), self.common(pooled), self.beta)
        return self.out(mixed if extra is None else mixed + extra).squeeze(1)

    def _takes_shortcuts(self, pairs: Tensor) -> bool:
        """They multiply matrices with each other, which a few pairs would not repay."""
        return self.training and pairs.size(1) > 2 * self.hidden_channels and can_shorten(self)


class NCNCPredictor(NCNPredictor):
    """NCN with completion: a neighbour of one endpoint may be a common one with an edge missing.

    NCN scores that missing edge, without gradient, and the neighbour joins the sum with a weight
    that follows. The call and the `state_dict` are those of `NCNPredictor`, from the same paper.
    It costs one NCN score for each such neighbour, and one pass over `h`.

    Args:
        hidden_channels, dropout, edge_dropout, deep_head, linear_tail: as in `NCNPredictor`.
        scale, offset, pt, alpha: with `p = sigmoid(scale * (logit - offset))`, the weight is
            `alpha * pt * p / (pt * p + 1 - p)`.
        max_residual: score at most this many neighbours of each endpoint, sampled uniformly and
            weighted so that the sum stays unbiased. It applies in evaluation too.
        chunk_size: how many missing edges are scored at a time, which bounds memory.

    >>> adj = (1 - torch.eye(3)).to_sparse_csr()
    >>> NCNCPredictor(8, max_residual=16)(torch.rand(3, 8), adj, torch.tensor([[0], [1]])).shape
    torch.Size([1])
    """

    def __init__(
        self,
        hidden_channels: int,
        *,
        dropout: float = 0.0,
        edge_dropout: float = 0.0,
        deep_head: bool = False,
        linear_tail: bool = False,
        scale: float = 5.0,
        offset: float = 3.0,
        pt: float = 0.5,
        alpha: float = 1.0,
        max_residual: int | None = None,
        chunk_size: int = 4096,
    ) -> None:
        super().__init__(
            hidden_channels,
            dropout=dropout,
            edge_dropout=edge_dropout,
            deep_head=deep_head,
            linear_tail=linear_tail,
        )
        for name, value in {"scale": scale, "offset": offset, "pt": pt, "alpha": alpha}.items():
            if not math.isfinite(value):
                raise ValueError(f"{name} must be finite, got {value}")
        if pt <= 0:
            raise ValueError(f"pt must be positive, got {pt}")
        self.scale, self.offset, self.pt, self.alpha = scale, offset, pt, alpha
        self.max_residual = None if max_residual is None else as_count(max_residual, "max_residual")
        self.chunk_size = as_count(chunk_size, "chunk_size", 1)

    def _score(self, h: Tensor, adj: Adjacency, pairs: Tensor, given: Adjacency | None) -> Tensor:
        g = h + self.node(h)
        common, *residuals = neighbor_overlap(adj, pairs, max_residual=self.max_residual)
        pooled = spmm(common if given is None else given, g)
        inner = self._thinned(adj)  # the published runs drop edges a second time
        # A neighbour of the source lacks its edge to the target, and the other way round.
        for residual, far_end in zip(residuals, pairs.flip(0), strict=True):
            (pair, neighbor), sampling_weight = to_edge_index(residual)
            weight = self._completion(g, inner, torch.stack([far_end[pair], neighbor]))
            pooled = pooled + spmm(with_values(residual, weight * sampling_weight), g)
        return self._logits(pooled, h, pairs)

    @torch.no_grad()
    def _completion(self, g: Tensor, adj: Adjacency, missing: Tensor) -> Tensor:
        chunks = missing.split(self.chunk_size, dim=1)
        # Autocast would keep the weights that it casts here, without gradient, for the outer score.
        device = g.device.type
        with torch.autocast(device, enabled=torch.is_autocast_enabled(device), cache_enabled=False):
            logits = torch.cat([self._ncn(g, adj, chunk) for chunk in chunks])
        # pt * p / (pt * p + 1 - p) multiplies the odds by pt.
        return self.alpha * torch.sigmoid(self.scale * (logits - self.offset) + math.log(self.pt))


def _head(width: int, dropout: float, deep: bool) -> nn.Module:
    layers = [layer(width, width, dropout) for _ in range(2 if deep else 1)]
    return nn.Sequential(*layers, nn.Linear(width, 1))


@eager
def _checked_pairs(h: Tensor, width: int, pairs: Tensor) -> Tensor:
    if not isinstance(h, Tensor) or h.layout != torch.strided:
        raise TypeError(f"h must be a dense tensor, got {getattr(h, 'layout', type(h).__name__)}")
    if h.shape[1:] != (width,):
        raise ValueError(f"h must have shape [N, {width}], got {list(h.shape)}")
    limit = "h has {} rows"
    return torch.stack(as_pairs(pairs, "pairs", (len(h), len(h)), h.device, (limit, limit)))


@eager
def _shape(adj: Adjacency) -> tuple[int, int]:
    return view(adj).shape


def _product(h: Tensor, pairs: Tensor, training: bool = False) -> Tensor:
    if training and can_fuse(h):
        return pair_product(h, pairs)
    return h.index_select(0, pairs[0]) * h.index_select(0, pairs[1])


def _without_empty_columns(sets: Adjacency, h: Tensor) -> tuple[Adjacency, Tensor]:
    """Two factors with the product `sets @ h`, less the nodes in no set if those must be many."""
    csr = to_csr(sets)
    if len(csr.col_indices()) >= len(h):
        return sets, h
    nodes, col = csr.col_indices().unique(return_inverse=True)
    shape = len(csr), len(nodes)
    csr = torch.sparse_csr_tensor(
        csr.crow_indices(), col, csr.values(), shape, device=csr.device, check_invariants=False
    )
    return csr, h.index_select(0, nodes)
