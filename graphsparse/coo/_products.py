"""Sparse tensors that hold rows of a weight matrix, such as the Jacobians of a linear layer."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .._graph.eager import eager
from ._arguments import (
    as_index,
    as_sizes,
    broadcast_shape,
    check_coo,
    check_dense,
    check_result,
    in_range,
)
from ._elementwise import combine, values_at
from ._entries import Entries, make_sparse, pack, regroup, unpack
from ._tiling import stretch


@eager
def row_product(x: Tensor, weight: Tensor) -> Tensor:
    """`x.unsqueeze(-1) * weight`. Costs O(nnz * d), after a sort if `x` is uncoalesced.

    Args:
        x: a sparse COO tensor `[..., f]`.
        weight: dense `[f, d]`.

    Returns:
        A coalesced COO tensor `[..., f, d]` with no dense dimension.

    >>> row_product(torch.tensor([0, 10]).to_sparse(), torch.tensor([[1, 2], [3, 4]])).values()
    tensor([30, 40])
    """
    check_coo(x)
    _check_weight(weight, x.device)
    if broadcast_shape((*x.shape, 1), weight.shape) is None:
        raise ValueError(
            f"weight must have a row for each of the {x.shape[-1]} elements in the last dimension "
            f"of x, got shape {list(weight.shape)}"
        )
    entries = make_sparse(unpack(x, coalesce=True), x.dense_dim())
    return pack(combine(torch.mul, regroup(entries, (*x.shape, 1)), weight))


@eager
def expand_rows(weight: Tensor, index: Tensor, batch_shape: int | Sequence[int]) -> Tensor:
    """Spreads chosen rows of `weight` over a sparse tensor.

    With `batch_shape == (b, s)`, `result[i, j, :, :, k, :] == weight[k]` for each distinct row
    `(i, j, k)` of `index`; the rest is zero. Costs O(n log n + entries of the result).

    Args:
        weight: dense `[f, d]`.
        index: `[n, len(batch_shape) + 1]`.
        batch_shape: any number of sizes.

    Returns:
        A coalesced COO tensor `[*batch_shape, *batch_shape, f, d]` with no dense dimension.

    >>> weight = torch.tensor([[1, 2], [3, 4]])
    >>> expand_rows(weight, torch.tensor([[0, 1]]), (2,)).to_dense()[0].tolist()
    [[[0, 0], [3, 4]], [[0, 0], [3, 4]]]
    """
    _check_weight(weight)
    batch, index = as_sizes("batch_shape", batch_shape), as_index("index", index, weight.device)
    sizes, shape = (*batch, len(weight)), (*batch, *batch, *weight.shape)
    if index.ndim != 2 or index.shape[1] != len(sizes):
        raise ValueError(
            f"index must have shape [n, {len(sizes)}] for batch_shape {list(batch)}, "
            f"got {list(index.shape)}"
        )
    for column, size in enumerate(sizes):
        in_range(f"index[:, {column}]", index[:, column], size, wrap=False)
    check_result(shape)

    listed = Entries(index.t(), index.new_ones(len(index), dtype=torch.bool), sizes, False)
    chosen = unpack(pack(listed), coalesce=True)
    entries = stretch(regroup(chosen, (*batch, *[1] * len(batch), len(weight), 1)), shape)
    values = values_at(weight, entries.indices).expand(entries.nnz)
    return pack(entries._replace(values=values))


def _check_weight(weight: Tensor, device: torch.device | None = None) -> None:
    check_dense("weight", weight, device)
    if weight.ndim != 2:
        raise ValueError(f"weight must have shape [f, d], got {list(weight.shape)}")
