"""Sums and means, in which the elements that are not stored count as zeros."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._graph.eager import eager
from . import _formats as formats
from ._arguments import Shape, as_dims, check_result
from ._coordinates import unravel
from ._entries import Entries, pack, regroup, unpack


@eager
def mean(x: Any, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Any:
    """`x.mean(dim, keepdim)`. Zeros count, and the mean over an empty dimension is NaN.

    Costs O(nnz) over trailing dimensions of a coalesced `x` or when the result has at most nnz
    positions, and O(nnz log nnz) otherwise.

    Args:
        x: a COO tensor, a CSR tensor or a SparseTensor.
        dim: one dimension or several; by default all.
        keepdim: keep those dimensions, with size 1.

    Returns:
        A coalesced sparse tensor, or a dense scalar if no dimension is left. A CSR tensor or
        SparseTensor gives its own kind if two sparse dimensions are left, and otherwise COO.

    >>> mean(torch.eye(4).to_sparse(), 1).to_dense().tolist()
    [0.25, 0.25, 0.25, 0.25]
    """
    formats.check_sparse(x)
    entries = formats.entries_of(x)
    dtype = entries.values.dtype
    if not _is_inexact(entries.values):
        raise TypeError(f"x must be floating point or complex, got {dtype}; pass x.float()")
    dims = reduced_dims(entries.shape, dim)
    shape = reduced_shape(entries.shape, dims, keepdim)
    kept = [d for d in range(entries.sparse_dim) if d not in dims]
    count, size = (math.prod(entries.shape[d] for d in some) for some in (dims, kept))

    if count == 0 or size == 1:
        # Every position is stored: there is only one, or each holds 0 / 0.
        check_result(shape, math.prod(shape))
        slots = entries.keys(kept)
        keys = torch.arange(size if math.prod(shape) else 0, device=slots.device)
    else:
        keys, slots = group(entries, kept)
    values = (sum_into(entries, dims, slots, len(keys)) / float(count)).to(dtype)
    if not shape:
        return values[0]
    return formats.like(x, pack_reduced(entries, dims, keepdim, keys, values))


@eager
def dense_sum(x: Any, dim: int | Sequence[int] | None = None) -> Tensor:
    """`x.sum(dim)` as a dense tensor.

    Costs O(nnz + elements of the result), after a sort for uncoalesced integers and booleans.

    Args:
        x: a COO tensor, a CSR tensor or a SparseTensor.
        dim: one dimension or several; by default all.

    Returns:
        The sums. As in torch, integers and booleans sum to int64.

    >>> dense_sum(torch.tensor([[1, 0, 2], [0, 0, 3]]).to_sparse(), 0).tolist()
    [1, 0, 5]
    """
    formats.check_sparse(x)
    dims = reduced_dims(formats.full_shape(x), dim)
    shape = reduced_shape(formats.full_shape(x), dims, False)
    check_result(shape, math.prod(shape))
    # Duplicates combine in their own type, where True + True is True, before they are widened.
    entries = unpack(x) if formats.is_coo(x) and _is_inexact(x) else formats.read(x)[0]
    kept = [d for d in range(entries.sparse_dim) if d not in dims]
    sums = sum_into(entries, dims, entries.keys(kept), math.prod(shape[: len(kept)]))
    return sums.to(entries.values.dtype if _is_inexact(sums) else torch.int64).view(shape)


def _is_inexact(x: Tensor) -> bool:
    return x.is_floating_point() or x.is_complex()


def reduced_dims(shape: Shape, dim: int | Sequence[int] | None) -> Shape:
    """As in torch, naming no dimension reduces all of them."""
    dims = () if dim is None else as_dims("dim", dim, len(shape))
    return dims if dims and shape else tuple(range(len(shape)))


def reduced_shape(shape: Shape, dims: Shape, keepdim: bool) -> Shape:
    return tuple(1 if d in dims else n for d, n in enumerate(shape) if keepdim or d not in dims)


def group(entries: Entries, kept: list[int]) -> tuple[Tensor, Tensor]:
    """The distinct positions among the dimensions `kept`, sorted, and each entry's slot in them."""
    slots, size = entries.keys(kept), math.prod(entries.shape[d] for d in kept)
    if entries.coalesced and kept == list(range(len(kept))):
        return torch.unique_consecutive(slots, return_inverse=True)
    if size <= entries.nnz:
        used = slots.new_zeros(size, dtype=torch.bool).index_fill_(0, slots, True)
        return used.nonzero()[:, 0], used.cumsum(0).sub_(1).index_select(0, slots)
    return torch.unique(slots, return_inverse=True)


def pack_reduced(
    entries: Entries, dims: Shape, keepdim: bool, keys: Tensor, values: Tensor
) -> Tensor:
    """What is left of `entries` over `dims`: `values`, at the positions `keys`."""
    kept_shape = reduced_shape(entries.sparse_shape, dims, False)
    result = Entries(unravel(keys, kept_shape), values, kept_shape, True)
    shape = reduced_shape(entries.shape, dims, keepdim)
    if keepdim:
        result = regroup(result, shape[: entries.sparse_dim])
    return pack(result._replace(values=values.reshape(result.nnz, *shape[result.sparse_dim :])))


def sum_into(entries: Entries, dims: Shape, slots: Tensor, count: int) -> Tensor:
    """Sum over the dense dimensions in `dims`, then add each entry to its one of `count` slots."""
    values = entries.values
    dtype = _accumulator(values)
    dense_dims = [d - entries.sparse_dim + 1 for d in dims if d >= entries.sparse_dim]
    values = values.sum(dense_dims, dtype=dtype) if dense_dims else values.to(dtype)
    if count == 1 or values.numel() == 0:
        return values.sum(0, keepdim=True).repeat(count, *[1] * (values.ndim - 1))
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, slots, values)


def _accumulator(values: Tensor) -> torch.dtype:
    """A wider type, since `index_add_` adds one by one and drifts where a dense sum does not."""
    if not _is_inexact(values):
        return torch.int64
    # Apple's GPUs have no float64.
    single = values.element_size() <= 2 or values.device.type == "mps"
    return torch.promote_types(values.dtype, torch.float32 if single else torch.float64)
