"""Finding entries by their coordinates: through a table where one is small, else by bisection."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from .._graph.eager import eager
from ._arguments import as_dim, as_index, check_coo, check_result, describe, in_range
from ._coordinates import find, spans
from ._entries import Entries, pack, take, unpack, with_true_flag

# A binary search costs about as much as filling this many slots of a table.
_SLOTS_PER_SEARCH = 128
# A mask over a dimension may take this many bytes for each entry or id.
_MASK_BYTES = 16


@eager
def keep(x: Tensor, indices: Mapping[int, Any]) -> Tensor:
    """`x` with only the entries whose coordinate along each `dim` is in `indices[dim]`.

    Along a dense dimension, the other elements become zero. Costs O((nnz + k) log k) at most for k
    ids.

    Args:
        x: a sparse COO tensor.
        indices: for some dimensions, an integer, a list or tensor of them, or a mask as long as the
            dimension.

    Returns:
        A COO tensor of the same shape, with the entries in the same order.

    >>> keep(torch.ones(3, 3).to_sparse(), {0: [0, 2], 1: 1}).indices().tolist()
    [[0, 2], [1, 1]]
    """
    check_coo(x)
    if not isinstance(indices, Mapping):
        raise TypeError(f"indices must be a dict from dimension to index, got {describe(indices)}")
    wanted = [_wanted_ids(x, dim, index) for dim, index in indices.items()]
    entries = unpack(x)
    for dim, ids in wanted:
        if dim < entries.sparse_dim:
            found = _is_in(entries.indices[dim], ids, x.shape[dim])
            entries = take(entries, found.nonzero()[:, 0])
        else:
            mask = _as_mask(ids, x.shape[dim]).view(x.shape[dim], *[1] * (x.ndim - dim - 1))
            entries = entries._replace(values=entries.values.masked_fill(~mask, 0))
    return pack(entries)


@eager
def gather(x: Tensor, dim: int, index: Tensor) -> Tensor:
    """`torch.gather(x, dim, index)`: the elements at given places.

    For a matrix and `dim=1`, `result[i, j] == x[i, index[i, j]]`.
    Costs O(nnz + k log nnz) for k ids, after a sort if `x` is uncoalesced.

    Args:
        x: a sparse COO tensor.
        dim: the dimension that `index` points into.
        index: dense ids, with as many dimensions as `x`.

    Returns:
        A dense tensor of the shape of `index`.

    >>> gather(torch.tensor([[0, 5], [6, 0]]).to_sparse(), 1, torch.tensor([[1], [1]])).tolist()
    [[5], [0]]
    """
    check_coo(x)
    dim, index = as_dim("dim", dim, x.ndim), as_index("index", index, x.device)
    # As in torch, a 0-d tensor counts as 1-d here.
    shape, extent = tuple(x.shape) or (1,), tuple(index.shape) or (1,)
    if len(extent) != len(shape) or any(
        extent[d] > size for d, size in enumerate(shape) if d != dim
    ):
        raise ValueError(
            f"index must have as many dimensions as x and be no larger outside dimension {dim}, "
            f"got shape {list(index.shape)} for x of shape {list(x.shape)}"
        )
    check_result(index.shape, index.numel())
    in_range("index", index, shape[dim], wrap=False)

    entries = unpack(with_true_flag(x), coalesce=True)
    values = entries.values.flatten()
    if values.numel() == 0 or index.numel() == 0:
        # The mask is all false. The scatter only lets a backward pass reach `x`.
        return values.new_zeros(index.shape).masked_scatter(index < 0, values)
    wanted = index.new_zeros(())
    for d, size in enumerate(shape):
        own = torch.arange(extent[d], device=x.device).view(-1, *[1] * (len(shape) - d - 1))
        wanted = torch.add(index if d == dim else own, wanted, alpha=size)
    block = math.prod(entries.dense_shape)
    wanted = wanted.flatten()
    positions, found = find(entries.keys(range(entries.sparse_dim)), wanted // block)
    picked = values.index_select(0, positions.mul_(block).add_(wanted % block))
    return picked.masked_fill(~found, 0).view(index.shape)


def select_along(entries: Entries, dim: int, index: Tensor) -> Entries:
    """`index_select` along a sparse dimension, for a 1-d `index` that is known to be in range."""
    old = entries.sparse_shape
    shape = (*old[:dim], len(index), *old[dim + 1 :])

    def match(keys: Tensor, probes: Tensor) -> tuple[Tensor, Tensor]:
        starts, lengths = _equal_ranges(keys, probes, old[dim])
        block = entries.dense_shape
        check_result(shape + block, int(lengths.sum()) * math.prod(block))
        return spans(starts, lengths)

    coordinates, coalesced = entries.indices[dim], entries.coalesced
    if entries.sorted_along(dim):
        places, positions = match(coordinates, index)
    else:
        # Only the index is sorted, and each entry looks for itself there.
        smallest_step = int(index.diff().min()) if len(index) > 1 else 1
        index, order = index.sort() if smallest_step < 0 else (index, None)
        # The copies of an entry lie side by side: in order only if no later dimension varies.
        coalesced &= smallest_step >= (0 if math.prod(old[dim + 1 :]) == 1 else 1)
        if 2 * len(index) < old[dim] <= _MASK_BYTES * entries.nnz:
            # Most entries have no match, and a mask sheds those more cheaply.
            hits = _is_in(coordinates, index, old[dim]).nonzero()[:, 0]
            positions, places = match(index, coordinates.index_select(0, hits))
            positions = hits.index_select(0, positions)
        else:
            positions, places = match(index, coordinates)
        places = places if order is None else order.index_select(0, places)
    selected = take(entries, positions, skip=dim)
    selected.indices[dim] = places
    return selected._replace(sparse_shape=shape, coalesced=coalesced)


def _equal_ranges(keys: Tensor, probes: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Where each probe starts in the sorted `keys`, and how often it occurs. All are < `size`."""
    if size <= len(keys) + len(probes) and size + len(keys) <= _SLOTS_PER_SEARCH * len(probes):
        counts = torch.bincount(keys, minlength=size)
        starts = counts.cumsum(0).sub_(counts)
        return starts.index_select(0, probes), counts.index_select(0, probes)
    keys, probes = keys.contiguous(), probes.contiguous()
    starts = torch.searchsorted(keys, probes)
    return starts, torch.searchsorted(keys, probes, right=True).sub_(starts)


def _is_in(coordinates: Tensor, ids: Tensor, size: int) -> Tensor:
    if len(ids) == 0:
        return torch.zeros_like(coordinates, dtype=torch.bool)
    if size <= _MASK_BYTES * (len(coordinates) + len(ids)):
        return _as_mask(ids, size).index_select(0, coordinates)
    return find(ids.sort().values, coordinates)[1]


def _as_mask(ids: Tensor, size: int) -> Tensor:
    return ids.new_zeros(size, dtype=torch.bool).index_fill_(0, ids, True)


def _wanted_ids(x: Tensor, dim: int, index: Any) -> tuple[int, Tensor]:
    """One item of the dict that `keep` takes, as a dimension and the ids to keep along it."""
    name = f"indices[{dim!r}]"
    if x.ndim == 0:
        raise IndexError(f"{name} names a dimension, but x has none")
    dim = as_dim("a key of indices", dim, x.ndim)
    index = as_index(name, index, x.device, masks=True)
    if index.dtype != torch.bool:
        return dim, in_range(name, index.flatten(), x.shape[dim], wrap=True)
    if index.layout != torch.strided or index.shape != (x.shape[dim],):
        raise IndexError(
            f"{name} must be a dense mask of shape [{x.shape[dim]}], "
            f"got {describe(index)} of shape {list(index.shape)}"
        )
    return dim, index.nonzero()[:, 0]
