"""Sums and means, in which the elements that are not stored count as zeros."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from .._graph.eager import eager
from ._arguments import Shape, as_dims, check_coo, check_result
from ._coordinates import unravel
from ._entries import Entries, pack, regroup, unpack, with_true_flag


@eager
def mean(x: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Tensor:
    """`x.mean(dim, keepdim)`. Zeros count, and the mean over an empty dimension is NaN.

    The result is sparse and coalesced, or a dense scalar if no dimension is left. Costs O(nnz)
    over trailing dimensions of a coalesced `x` or when the result has at most nnz positions, and
    O(nnz log nnz) otherwise.

    >>> mean(torch.eye(4).to_sparse(), 1).to_dense().tolist()
    [0.25, 0.25, 0.25, 0.25]
    """
    check_coo(x)
    if not _is_inexact(x):
        raise TypeError(f"x must be floating point or complex, got {x.dtype}; pass x.float()")
    dims = _reduced_dims(x, dim)
    entries = unpack(with_true_flag(x))
    kept = [d for d in range(entries.sparse_dim) if d not in dims]
    kept_shape = tuple(x.shape[d] for d in kept)
    count, size = math.prod(x.shape[d] for d in dims), math.prod(kept_shape)
    shape = tuple(1 if d in dims else n for d, n in enumerate(x.shape) if keepdim or d not in dims)

    slots = entries.keys(kept)
    if count == 0 or size == 1:
        # Every position is stored: there is only one, or each holds 0 / 0.
        check_result(shape, math.prod(shape))
        keys = torch.arange(size if math.prod(shape) else 0, device=x.device)
    elif entries.coalesced and kept[-1] == len(kept) - 1:
        keys, slots = torch.unique_consecutive(slots, return_inverse=True)
    elif size <= entries.nnz:
        used = slots.new_zeros(size, dtype=torch.bool).index_fill_(0, slots, True)
        keys, slots = used.nonzero()[:, 0], used.cumsum(0).sub_(1).index_select(0, slots)
    else:
        keys, slots = torch.unique(slots, return_inverse=True)
    values = (_sum_into(entries, dims, slots, len(keys)) / float(count)).to(x.dtype)

    if not shape:
        return values[0]
    result = Entries(unravel(keys, kept_shape), values, kept_shape, True)
    if keepdim:
        result = regroup(result, shape[: entries.sparse_dim])
    values = values.reshape(result.nnz, *shape[result.sparse_dim :])
    return pack(result._replace(values=values))


@eager
def dense_sum(x: Tensor, dim: int | Sequence[int] | None = None) -> Tensor:
    """`x.sum(dim)` as a dense tensor. As in torch, integers and booleans sum to int64.

    Costs O(nnz + elements of the result), after a sort for uncoalesced integers and booleans.

    >>> dense_sum(torch.tensor([[1, 0, 2], [0, 0, 3]]).to_sparse(), 0).tolist()
    [1, 0, 5]
    """
    check_coo(x)
    dims = _reduced_dims(x, dim)
    shape = tuple(size for d, size in enumerate(x.shape) if d not in dims)
    check_result(shape, math.prod(shape))
    # Duplicates combine in their own type, where True + True is True, before they are widened.
    entries = unpack(x, coalesce=not _is_inexact(x))
    kept = [d for d in range(entries.sparse_dim) if d not in dims]
    sums = _sum_into(entries, dims, entries.keys(kept), math.prod(shape[: len(kept)]))
    return sums.to(x.dtype if _is_inexact(x) else torch.int64).view(shape)


def _is_inexact(x: Tensor) -> bool:
    return x.is_floating_point() or x.is_complex()


def _reduced_dims(x: Tensor, dim: int | Sequence[int] | None) -> Shape:
    """As in torch, naming no dimension reduces all of them."""
    dims = () if dim is None else as_dims("dim", dim, x.ndim)
    return dims if dims and x.ndim else tuple(range(x.ndim))


def _sum_into(entries: Entries, dims: Shape, slots: Tensor, count: int) -> Tensor:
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
