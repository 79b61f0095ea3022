"""Sums of node vectors over common neighbours."""

from typing import Any

import torch
from torch import Tensor

from .._graph.containers import Adjacency
from .._graph.eager import eager
from .._graph.product import spmm
from .._graph.view import view
from .._kernels import Pattern, backend_for
from .overlap import common_neighbors

#: From this share of a matrix's cells, ANDing two rows' bits costs little beside the sum.
_DENSE = 1 / 32


@eager
def pool_common(adj: Adjacency, pairs: Tensor, x: Tensor) -> Tensor:
    """`spmm(common_neighbors(adj, pairs), x)`, but on a dense graph the sets are never stored."""
    graph = view(adj)
    rows, columns = graph.shape
    # Making the bit sets reads the whole graph, which only many pairs repay.
    pays = len(graph.pattern.col) > _DENSE * rows * columns and pairs.size(-1) >= rows
    fits = x.dim() == 2 and len(x) == columns and x.device == graph.device
    if not (pays and fits and graph.backend.fuses_layers and graph.kind in (None, "undirected")):
        return spmm(common_neighbors(adj, pairs), x)
    matrix = x.to(torch.promote_types(x.dtype, torch.float32))
    # A copy, since the backward pass must not follow ids that were changed after the check.
    source, target = graph.pairs(pairs.clone(), "pairs")
    return _Pooling.apply(matrix, graph.pattern, source, target, False).to(x.dtype)


class _Pooling(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, pattern: Pattern, source: Tensor, target: Tensor, transpose: bool
    ) -> Tensor:
        ctx.sets, ctx.transpose = (pattern, source, target), transpose
        return backend_for(x.device).pool_common(pattern, source, target, x, transpose)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return _Pooling.apply(grad, *ctx.sets, not ctx.transpose), None, None, None, None
