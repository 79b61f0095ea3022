"""Operations on the stored values, for COO and CSR tensors and for SparseTensor."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._graph.eager import eager
from . import _formats as formats
from ._arguments import Shape, broadcast_shape, check_dense, check_result
from ._entries import Entries
from ._formats import Sparse
from ._tiling import stretch

Operand = Tensor | complex


@eager
def with_values(x: Sparse, values: Tensor) -> Sparse:
    """The pattern of `x`, holding other values. Costs O(1).

    Args:
        x: a COO tensor, a CSR tensor or a SparseTensor.
        values: `[nnz, ...]`, one for each entry in stored order. The dtype and the trailing
            dimensions may differ from those of `x`.

    Returns:
        The new values in the container of `x`.

    >>> with_values(torch.eye(2).to_sparse_csr(), torch.tensor([5, 6])).to_dense().tolist()
    [[5, 0], [0, 6]]
    """
    formats.check_sparse(x)
    ids = formats.stored_ids(x)
    check_dense("values", values, ids.device)
    if values.shape[:1] != ids.shape[-1:]:
        raise ValueError(
            f"values must have shape [{ids.shape[-1]}, ...], a row for each stored entry of x "
            f"with any duplicates, got {list(values.shape)}"
        )
    check_result((*formats.sparse_shape(x), *values.shape[1:]))
    return formats.replace_values(x, values)


@eager
def broadcast_add(x: Sparse, dense: Operand) -> Sparse:
    """`x + dense` at the stored entries of `x`; the other elements stay zero.

    Args:
        x, dense: as in `broadcast_mul`, which has the same cost.

    Returns:
        A coalesced tensor of the broadcast shape, in the container of `x`.

    >>> broadcast_add(torch.eye(2).to_sparse(), torch.tensor([10.0, 20.0])).to_dense().tolist()
    [[11.0, 0.0], [0.0, 21.0]]
    """
    return _broadcast(torch.add, x, dense)


@eager
def broadcast_sub(x: Sparse, dense: Operand) -> Sparse:
    """`x - dense` at the stored entries of `x`; the other elements stay zero.

    Args:
        x, dense: as in `broadcast_mul`, which has the same cost.

    Returns:
        A coalesced tensor of the broadcast shape, in the container of `x`.

    >>> broadcast_sub(torch.eye(2).to_sparse(), 3).to_dense().tolist()
    [[-2.0, 0.0], [0.0, -2.0]]
    """
    return _broadcast(_subtract, x, dense)


@eager
def broadcast_mul(x: Sparse, dense: Operand) -> Sparse:
    """`x * dense` at the stored entries of `x`.

    Costs O(entries of the result), after a sort if `x` has duplicate or unsorted entries.

    Args:
        x: a COO tensor, a CSR tensor or a SparseTensor.
        dense: a number, or a tensor that broadcasts with the sparse dimensions of `x`: for a matrix
            `[M, N]`, `[N]` or `[1, N]` scales the columns and `[M, 1]` the rows. An entry that
            holds a vector gets the same factor throughout.

    Returns:
        A coalesced tensor of the broadcast shape, in the container of `x`.

    >>> x = torch.tensor([[1, 2]]).to_sparse()
    >>> broadcast_mul(x, torch.tensor([[1], [10]])).to_dense().tolist()
    [[1, 2], [10, 20]]
    """
    return _broadcast(torch.mul, x, dense)


@eager
def broadcast_div(x: Sparse, dense: Operand) -> Sparse:
    """`x / dense` at the stored entries of `x`; the other elements stay zero, never 0 / 0.

    Args:
        x, dense: as in `broadcast_mul`, which has the same cost.

    Returns:
        A coalesced tensor of the broadcast shape, in the container of `x`.

    >>> x = torch.tensor([[1, 3], [0, 0]]).to_sparse()
    >>> broadcast_div(x, torch.tensor([[4], [0]])).to_dense().tolist()
    [[0.25, 0.75], [0.0, 0.0]]
    """
    return _broadcast(torch.div, x, dense)


def combine(operator: Callable[..., Tensor], entries: Entries, dense: Operand) -> Entries:
    """Broadcast coalesced entries against `dense`, and apply `operator` to each of them."""
    # The values always have a dimension and x may have none, which changes how types promote.
    like_x = entries.values if entries.shape else entries.values.new_empty(())
    dtype = torch.result_type(like_x, dense)
    if isinstance(dense, Tensor) and dense.ndim > 0:
        shape = _common_shape(entries.sparse_shape, dense)
        entries = stretch(entries, shape + entries.dense_shape)
        dense = values_at(dense, entries.indices).view(-1, *[1] * len(entries.dense_shape))
    values = entries.values if like_x.ndim else entries.values.to(dtype)
    return entries._replace(values=operator(values, dense))


def values_at(dense: Tensor, indices: Tensor) -> Tensor:
    """The element of `dense` that broadcasts to each coordinate: `[nnz]`, or `[1]` if just one."""
    rows = indices[len(indices) - dense.ndim :]
    varying = [row for row, size in zip(rows, dense.shape, strict=True) if size != 1]
    dense = dense.squeeze()
    if len(varying) == 1:
        return dense.index_select(0, varying[0])
    return dense[tuple(varying)].view(-1)


def _broadcast(operator: Callable[..., Tensor], x: Any, dense: Operand) -> Any:
    formats.check_sparse(x)
    if isinstance(dense, np.number | np.bool_):
        dense = dense.item()
    if not isinstance(dense, int | float | complex):
        # As in torch, a 0-d tensor on the CPU goes with any device.
        anywhere = isinstance(dense, Tensor) and dense.ndim == 0 and dense.is_cpu
        check_dense("dense", dense, None if anywhere else formats.stored_ids(x).device)
        if dense.ndim > 2 and not formats.is_coo(x):
            raise ValueError(
                "dense must have at most 2 dimensions when x is a CSR tensor or a SparseTensor, "
                f"got shape {list(dense.shape)}"
            )
    entries, as_stored = formats.read(x)
    result = combine(operator, entries, dense)
    return formats.write_values(x, result, as_stored and result.indices is entries.indices)


def _common_shape(sparse_shape: Shape, dense: Tensor) -> Shape:
    shape = broadcast_shape(sparse_shape, dense.shape)
    if shape is None:
        raise ValueError(
            f"dense must broadcast with the sparse dimensions of x, {list(sparse_shape)}, "
            f"got shape {list(dense.shape)}"
        )
    return shape


def _subtract(values: Tensor, dense: Operand) -> Tensor:
    for name, operand in (("x", values), ("dense", dense)):
        if isinstance(operand, bool) or getattr(operand, "dtype", None) == torch.bool:
            raise TypeError(f"{name} must hold numbers for a subtraction, got booleans")
    return values - dense
