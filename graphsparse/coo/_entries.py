"""A COO tensor taken apart. Every operation unpacks one, edits the parts and packs them again."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from .._graph.edits import edit_count
from .._graph.remembered import Remembered
from ._arguments import Shape
from ._autograd import coo_tensor
from ._coordinates import ravel, reshape_indices, unravel

# The tensors whose coalesced flag was found to be true, each with its version at that time.
_verified = Remembered[object]()


class Entries(NamedTuple):
    indices: Tensor  # [sparse dimensions, nnz]
    values: Tensor  # [nnz, *dense dimensions]
    sparse_shape: Shape
    coalesced: bool  # a promise that the columns of `indices` strictly increase

    @property
    def nnz(self) -> int:
        return self.indices.shape[1]

    @property
    def sparse_dim(self) -> int:
        return len(self.sparse_shape)

    @property
    def dense_shape(self) -> Shape:
        return tuple(self.values.shape[1:])

    @property
    def shape(self) -> Shape:
        return self.sparse_shape + self.dense_shape

    def keys(self, dims: Iterable[int]) -> Tensor:
        """Each entry's row-major position among the sparse dimensions `dims`; read-only."""
        return ravel(self.indices, self.sparse_shape, dims)

    def in_order(self) -> bool:
        """Whether the entries are sorted and distinct, whatever the flag says."""
        keys = self.keys(range(self.sparse_dim))
        return bool((keys[1:] > keys[:-1]).all())

    def sorted_along(self, dim: int) -> bool:
        """Whether the coordinates in `dim` are known never to decrease."""
        return self.coalesced and math.prod(self.sparse_shape[:dim]) == 1


def unpack(x: Tensor, *, coalesce: bool = False) -> Entries:
    """The parts of `x`. Duplicates are summed on request, and when gradients are recorded."""
    # Only `values()` carries a gradient, and torch offers it for coalesced tensors alone.
    differentiable = x.requires_grad and torch.is_grad_enabled()
    if (coalesce or differentiable) and not x.is_coalesced():
        x = x.coalesce()
    values = x.values() if differentiable else x._values()
    return Entries(x._indices(), values, tuple(x.shape[: x.sparse_dim()]), x.is_coalesced())


def with_true_flag(x: Tensor) -> Tensor:
    """`x`, flagged as coalesced only if it is, for an operation that relies on the order.

    Torch flags unsorted entries after `x.permute(0, 2, 1)` and `(csr @ csr).to_sparse_coo()`.
    """
    version = edit_count(x)
    if not x.is_coalesced() or _verified.get(x) == version:
        return x
    entries = unpack(x)
    if not entries.in_order():
        return coo_tensor(entries.indices, entries.values, entries.shape, False)
    _verified[x] = version
    return x


def pack(entries: Entries) -> Tensor:
    if entries.sparse_dim == 0 and entries.dense_shape:
        # Little of torch works on a sparse tensor that has only dense dimensions.
        entries = make_sparse(entries, 1)
    return coo_tensor(entries.indices, entries.values, entries.shape, entries.coalesced)


def no_entries(entries: Entries, shape: Shape, dense_dim: int = 0) -> Entries:
    """An all-zero result that still depends on `entries`, so that a backward pass reaches them."""
    sparse_dim = len(shape) - dense_dim
    values = entries.values[:0].reshape(0, *shape[sparse_dim:])
    return Entries(entries.indices.new_empty(sparse_dim, 0), values, shape[:sparse_dim], True)


def take(entries: Entries, positions: Tensor, *, skip: int | None = None) -> Entries:
    """The entries at `positions`. The caller fills row `skip` and corrects `coalesced`."""
    indices = entries.indices.new_empty(entries.sparse_dim, len(positions))
    # Row by row, because torch's 1-d index_select is much faster than its 2-d one.
    for dim, row in enumerate(entries.indices):
        if dim != skip:
            torch.index_select(row, 0, positions, out=indices[dim])
    return entries._replace(indices=indices, values=entries.values.index_select(0, positions))


def make_sparse(entries: Entries, count: int) -> Entries:
    """Turn the first `count` dense dimensions into sparse ones, keeping the order."""
    if count <= 0:
        return entries
    moved, nnz, sparse_dim = entries.dense_shape[:count], entries.nnz, entries.sparse_dim
    block = math.prod(moved)
    indices = entries.indices.new_empty(sparse_dim + count, nnz, block)
    if indices.numel() > 0:
        indices[:sparse_dim] = entries.indices[:, :, None]
        indices[sparse_dim:] = unravel(torch.arange(block, device=indices.device), moved)[:, None]
    values = entries.values.flatten(0, count)
    return Entries(indices.flatten(1), values, entries.sparse_shape + moved, entries.coalesced)


def regroup(entries: Entries, sparse_shape: Shape) -> Entries:
    """Reshape the sparse dimensions alone. Row-major order, and so the flag, is kept."""
    if sparse_shape == entries.sparse_shape:
        return entries
    if entries.nnz == 0:
        return no_entries(entries, sparse_shape + entries.dense_shape, len(entries.dense_shape))
    indices = reshape_indices(entries.indices, entries.sparse_shape, sparse_shape)
    return entries._replace(indices=indices, sparse_shape=sparse_shape)
