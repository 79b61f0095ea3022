"""Softmax and maximum, in which the elements that are not stored take no part."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._graph.eager import eager
from . import _formats as formats
from ._arguments import as_dim, check_result
from ._reductions import group, pack_reduced, reduced_dims, reduced_shape, sum_into


@eager
def softmax(x: formats.Sparse, dim: int) -> formats.Sparse:
    """The softmax of the stored entries along `dim`.

    The other elements count as -inf, and so stay zero. Entries that hold a vector, such as one
    score for each attention head, get a softmax for each component. The cost is that of `mean`.

    Args:
        x: a COO tensor, a CSR tensor or a SparseTensor.
        dim: the dimension along which the result sums to 1.

    Returns:
        The pattern of `x` in its container, coalesced.

    >>> x = torch.tensor([[2.0, 0.0, 2.0], [0.0, -5.0, 0.0]]).to_sparse_csr()
    >>> softmax(x, 1).to_dense().tolist()
    [[0.5, 0.0, 0.5], [0.0, 1.0, 0.0]]
    """
    formats.check_sparse(x)
    entries, as_stored = formats.read(x, ordered=True)
    values, dim = entries.values, as_dim("dim", dim, len(entries.shape))
    if not values.is_floating_point():
        raise TypeError(f"x must be floating point, got {values.dtype}; pass x.float()")
    if entries.sparse_dim <= dim < len(entries.shape):
        result = values.softmax(dim - entries.sparse_dim + 1)
    else:
        keys, slots = group(entries, [d for d in range(entries.sparse_dim) if d != dim])
        wide = values.to(torch.promote_types(values.dtype, torch.float32))
        # A softmax does not depend on the shift, so the shift needs no gradient.
        powers = (wide - _max_into(wide.detach(), slots, len(keys)).index_select(0, slots)).exp()
        sums = sum_into(entries._replace(values=powers), (), slots, len(keys)).to(wide.dtype)
        result = (powers / sums.index_select(0, slots)).to(values.dtype)
    return formats.write_values(x, entries._replace(values=result), as_stored)


@eager
def amax(x: Any, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Any:
    """The largest stored entry over `dim`. Where none is stored, the result is zero.

    Equal maxima share the gradient, as in torch. The cost is that of `mean`, after a sort if `x` is
    uncoalesced.

    Args:
        x: a COO tensor, a CSR tensor or a SparseTensor.
        dim: one dimension or several; by default all.
        keepdim: keep those dimensions, with size 1.

    Returns:
        The maxima, in the form that `mean` gives.

    >>> amax(torch.tensor([[-3, 0, -2], [0, 0, 0], [4, 1, 0]]).to_sparse(), 1).to_dense().tolist()
    [-2, 0, 4]
    """
    formats.check_sparse(x)
    entries, _ = formats.read(x, ordered=True)
    if entries.values.is_complex():
        raise TypeError(f"x must be real, got {entries.values.dtype}")
    dims = reduced_dims(entries.shape, dim)
    if any(entries.shape[d] == 0 for d in dims):
        raise IndexError(
            f"dim must name no dimension of size 0, but x has shape {list(entries.shape)}"
        )
    shape = reduced_shape(entries.shape, dims, keepdim)
    check_result(shape)
    keys, slots = group(entries, [d for d in range(entries.sparse_dim) if d not in dims])

    # The reduced dense dimensions join the entries, so that all ties are seen in one step.
    dense_dims = [d - entries.sparse_dim + 1 for d in dims if d >= entries.sparse_dim]
    values = entries.values.movedim(dense_dims, list(range(1, len(dense_dims) + 1)))
    slots = slots.repeat_interleave(math.prod(values.shape[1 : len(dense_dims) + 1]))
    maxima = _max_into(values.flatten(0, len(dense_dims)), slots, len(keys))
    if not shape:
        return maxima.sum(dtype=maxima.dtype)  # of one maximum, or of none
    return formats.like(x, pack_reduced(entries, dims, keepdim, keys, maxima))


def _max_into(values: Tensor, slots: Tensor, count: int) -> Tensor:
    """The largest of the values in each of `count` slots, none of which is empty."""
    # Torch's backward counts a starting value that equals the maximum as a tie. NaN equals nothing.
    start = values.new_full(
        (count, *values.shape[1:]), math.nan if values.is_floating_point() else 0
    )
    index = slots.view(-1, *[1] * (values.ndim - 1)).expand_as(values)
    return start.scatter_reduce(0, index, values, "amax", include_self=False)
