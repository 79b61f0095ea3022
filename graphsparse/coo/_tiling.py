"""Operations that copy entries. The copies are laid out in order, so nothing needs sorting."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from .._graph.eager import eager
from ._arguments import Shape, as_ints, as_sizes, check_coo, check_result
from ._coordinates import spans
from ._entries import Entries, no_entries, pack, regroup, take, unpack


@eager
def repeat(x: Tensor, repeats: int | Sequence[int]) -> Tensor:
    """`x.repeat(repeats)`: tile `x`. Costs O(entries of the result).

    Args:
        x: a sparse COO tensor.
        repeats: a count for each dimension. Extra counts at the front add sparse dimensions.

    Returns:
        A COO tensor, coalesced if `x` is.

    >>> repeat(torch.tensor([0, 7]).to_sparse(), (2, 2)).to_dense().tolist()
    [[0, 7, 0, 7], [0, 7, 0, 7]]
    """
    check_coo(x)
    repeats = as_sizes("repeats", repeats)
    if len(repeats) < x.ndim:
        raise ValueError(
            f"repeats needs a count for each of the {x.ndim} dimensions of x, got {list(repeats)}"
        )
    return pack(tile(unpack(x), repeats))


@eager
def broadcast_to(x: Tensor, shape: int | Sequence[int]) -> Tensor:
    """`x.broadcast_to(shape)`: stretch dimensions of size 1, and add new ones at the front.

    Unlike a dense view, the result stores every copy. Costs O(entries of the result).

    Args:
        x: a sparse COO tensor.
        shape: the new sizes; -1 keeps that of `x`.

    Returns:
        A COO tensor, coalesced if `x` is.

    >>> broadcast_to(torch.tensor([[0], [7]]).to_sparse(), (2, 3)).to_dense().tolist()
    [[0, 0, 0], [7, 7, 7]]
    """
    check_coo(x)
    shape = as_ints("shape", shape)
    added = len(shape) - x.ndim
    if added >= 0:
        ends = zip(x.shape, shape[added:], strict=True)
        target = (*shape[:added], *(old if new == -1 else new for old, new in ends))
        sizes = zip((1,) * added + tuple(x.shape), target, strict=True)
        if all(new >= 0 and old in (1, new) for old, new in sizes):
            return pack(stretch(unpack(x), target))
    raise ValueError(f"x, of shape {list(x.shape)}, does not broadcast to shape {list(shape)}")


def stretch(entries: Entries, shape: Shape) -> Entries:
    """Broadcast to a shape that is known to fit."""
    sizes = zip(_padded(entries.shape, len(shape)), shape, strict=True)
    return tile(entries, tuple(new if old == 1 else 1 for old, new in sizes))


def tile(entries: Entries, repeats: Shape) -> Entries:
    padded = _padded(entries.shape, len(repeats))
    shape = tuple(size * count for size, count in zip(padded, repeats, strict=True))
    stored = entries.values.numel() * math.prod(repeats)
    check_result(shape, stored)
    if stored == 0:
        return no_entries(entries, shape, len(entries.dense_shape))
    sparse_dim = len(shape) - len(entries.dense_shape)
    entries = regroup(entries, padded[:sparse_dim])
    for dim in reversed(range(sparse_dim)):
        if repeats[dim] > 1:
            entries = _tile_dim(entries, dim, repeats[dim])
    if math.prod(repeats[sparse_dim:]) > 1:
        entries = entries._replace(values=entries.values.repeat(1, *repeats[sparse_dim:]))
    return entries


def _padded(shape: Shape, ndim: int) -> Shape:
    return (1,) * (ndim - len(shape)) + shape


def _tile_dim(entries: Entries, dim: int, count: int) -> Entries:
    shape = entries.sparse_shape
    if not entries.coalesced or entries.sorted_along(dim):
        tiled = _copy_blocks(entries, dim, count, run=entries.nnz)
    elif math.prod(shape[dim:]) == 1:
        tiled = _copy_blocks(entries, dim, count, run=1)
    else:
        tiled = _copy_runs(entries, dim, count)
    return tiled._replace(sparse_shape=(*shape[:dim], shape[dim] * count, *shape[dim + 1 :]))


def _copy_blocks(entries: Entries, dim: int, count: int, run: int) -> Entries:
    """Write each stretch of `run` entries `count` times, every copy shifted along `dim`."""
    rows = entries.indices.reshape(entries.sparse_dim, -1, 1, run)
    indices = rows.new_empty(entries.sparse_dim, rows.shape[1], count, run)
    shifts = torch.arange(count, device=rows.device)[:, None] * entries.sparse_shape[dim]
    indices[:dim], indices[dim + 1 :] = rows[:dim], rows[dim + 1 :]
    torch.add(rows[dim], shifts, out=indices[dim])
    values = entries.values.unflatten(0, (-1, 1, run)).expand(-1, count, run, *entries.dense_shape)
    return entries._replace(indices=indices.flatten(1), values=values.flatten(0, 2))


def _copy_runs(entries: Entries, dim: int, count: int) -> Entries:
    """The same for runs of uneven length: the entries that agree in every dimension before."""
    lengths = torch.unique_consecutive(entries.keys(range(dim)), return_counts=True)[1]
    starts = lengths.cumsum(0).sub_(lengths)
    origin, positions = spans(starts.repeat_interleave(count), lengths.repeat_interleave(count))
    tiled = take(entries, positions)
    del positions
    tiled.indices[dim].add_(origin.remainder_(count), alpha=entries.sparse_shape[dim])
    return tiled
