"""Operations that rearrange the dimensions and leave the stored numbers as they are."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from .._graph.eager import eager
from ._arguments import Shape, as_dim, as_dims, as_ints, check_coo, check_result
from ._entries import Entries, make_sparse, no_entries, pack, regroup, unpack


@eager
def reshape(x: Tensor, shape: int | Sequence[int]) -> Tensor:
    """`x.reshape(shape)`: the same elements in row-major order. Costs O(nnz).

    Dense dimensions stay dense as far as the new shape ends in whole blocks of them.

    Args:
        x: a sparse COO tensor.
        shape: the new sizes; one may be -1.

    Returns:
        A COO tensor with the entries in the same order.

    >>> reshape(torch.tensor([[0, 1, 0], [2, 0, 3]]).to_sparse(), (3, -1)).to_dense().tolist()
    [[0, 1], [0, 2], [0, 3]]
    """
    check_coo(x)
    shape = _resolve(as_ints("shape", shape), x.shape)
    entries = unpack(x)
    if x.numel() == 0:
        return pack(no_entries(entries, shape))
    moved, sparse_dim = _dense_boundary(entries.dense_shape, shape)
    entries = regroup(make_sparse(entries, moved), shape[:sparse_dim])
    return pack(entries._replace(values=entries.values.reshape(entries.nnz, *shape[sparse_dim:])))


@eager
def flatten(x: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """`x.flatten(start_dim, end_dim)`: merge a run of dimensions. Costs O(nnz).

    Args:
        x: a sparse COO tensor.
        start_dim, end_dim: the first and the last of the run.

    Returns:
        A COO tensor with the entries in the same order.

    >>> flatten(torch.eye(2).to_sparse()).indices().tolist()
    [[0, 3]]
    """
    check_coo(x)
    start, stop = as_dim("start_dim", start_dim, x.ndim), as_dim("end_dim", end_dim, x.ndim) + 1
    if start >= stop:
        raise ValueError(f"start_dim must not come after end_dim, got {start_dim} and {end_dim}")
    return reshape(x, (*x.shape[:start], math.prod(x.shape[start:stop]), *x.shape[stop:]))


@eager
def squeeze(x: Tensor, dim: int | Sequence[int] | None = None) -> Tensor:
    """`x.squeeze(dim)`: drop dimensions of size 1. Costs O(nnz).

    Args:
        x: a sparse COO tensor.
        dim: the one or several to drop if their size is 1; by default all.

    Returns:
        A COO tensor with the entries in the same order.

    >>> squeeze(torch.ones(1, 3, 1).to_sparse(), -1).shape
    torch.Size([1, 3])
    """
    check_coo(x)
    dims = range(x.ndim) if dim is None else as_dims("dim", dim, x.ndim)
    kept = [d for d, size in enumerate(x.shape) if size != 1 or d not in dims]
    entries = regroup(unpack(x), tuple(x.shape[d] for d in kept if d < x.sparse_dim()))
    dense_shape = [x.shape[d] for d in kept if d >= x.sparse_dim()]
    return pack(entries._replace(values=entries.values.reshape(entries.nnz, *dense_shape)))


@eager
def permute(x: Tensor, dims: Sequence[int]) -> Tensor:
    """`x.permute(dims)`: reorder the dimensions. Costs O(nnz), and never sorts.

    A dense dimension that moves in front of a sparse one becomes sparse.

    Args:
        x: a sparse COO tensor.
        dims: dimension `i` of the result is dimension `dims[i]` of `x`.

    Returns:
        A COO tensor, uncoalesced if the sparse dimensions change their order.

    >>> hybrid = torch.tensor([[1, 2], [0, 0], [3, 4]]).to_sparse(1)
    >>> permute(hybrid, (1, 0)).to_dense().tolist()
    [[1, 0, 3], [2, 0, 4]]
    """
    check_coo(x)
    order = as_dims("dims", dims, x.ndim)
    if len(order) != x.ndim:
        raise ValueError(f"dims must name each of the {x.ndim} dimensions of x, got {dims}")
    entries, before = unpack(x), x.sparse_dim()
    after = max((place + 1 for place, dim in enumerate(order) if dim < before), default=0)
    dense = [dim for dim in order if dim >= before]
    values = entries.values.permute(0, *(dim - before + 1 for dim in dense))
    entries = make_sparse(entries._replace(values=values), after - before)
    current = [*range(before), *dense]
    return pack(reorder(entries, [current.index(dim) for dim in order[:after]]))


def reorder(entries: Entries, dims: Sequence[int]) -> Entries:
    """Permute the sparse dimensions alone."""
    if list(dims) == sorted(dims):
        return entries
    varying = [dim for dim in dims if entries.sparse_shape[dim] > 1]
    return Entries(
        entries.indices.index_select(0, torch.tensor(dims, device=entries.indices.device)),
        entries.values,
        tuple(entries.sparse_shape[dim] for dim in dims),
        entries.coalesced and varying == sorted(varying),
    )


def _resolve(shape: Shape, current: Sequence[int]) -> Shape:
    """`shape` with its -1 filled in, checked to hold as many elements as `current`."""
    if shape.count(-1) > 1 or any(size < -1 for size in shape):
        raise ValueError(f"shape takes one -1 at most and no other negatives, got {list(shape)}")
    known = [size for size in shape if size != -1]
    check_result(known)
    count, known_count = math.prod(current), math.prod(known)
    if -1 in shape and known_count == 0:
        raise ValueError(f"shape must not hold both -1 and 0, got {list(shape)}")
    resolved = tuple(count // known_count if size == -1 else size for size in shape)
    if math.prod(resolved) != count:
        raise ValueError(
            f"shape must hold the {count} elements of x, of shape {list(current)}, "
            f"got {list(shape)}"
        )
    return resolved


def _dense_boundary(dense_shape: Shape, shape: Shape) -> tuple[int, int]:
    """How many dense dimensions must turn sparse, and how many of `shape` are then sparse."""
    for moved in range(len(dense_shape)):
        block = dense_shape[moved:]
        splits = [d for d in range(len(shape) + 1) if math.prod(shape[d:]) == math.prod(block)]
        if splits:
            # Sizes of 1 fit on either side; keep the number of dense dimensions if possible.
            return moved, min(splits, key=lambda d: abs(len(shape) - d - len(block)))
    return len(dense_shape), len(shape)
