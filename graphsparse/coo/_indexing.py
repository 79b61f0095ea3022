"""`x[key]`."""

import math
from typing import Any

import torch
from torch import Tensor

from .._graph.eager import eager
from . import _formats as formats
from ._arguments import Shape, check_result
from ._entries import Entries, make_sparse, no_entries, pack, regroup, take
from ._keys import Key, parse_key
from ._lookup import select_along
from ._shaping import reorder

# Slices that take under one element in this many are expected to keep few entries.
_RARE = 64


@eager
def getitem(x: Any, key: Any) -> Any:
    """`x[key]`, as for a dense tensor.

    Costs O((nnz + k) log(nnz + k) + entries of the result) at most, for k ids. An integer or slice
    on the first dimension of a coalesced `x` reads only the rows it takes, once a first call has
    checked its order. The entries are never sorted, so the result is uncoalesced if an index tensor
    reorders a later dimension.

    Args:
        x: a COO tensor, a CSR tensor or a SparseTensor. Of the last two, only the rows that are
            taken are read.
        key: integers, slices, `None`, `...`, masks and index tensors or lists. Index tensors keep
            their order and may repeat an id; a mask may itself be sparse.

    Returns:
        A sparse tensor, or a dense scalar if no dimension is left. A CSR tensor or SparseTensor
        gives its own kind if two sparse dimensions are left.

    >>> x = torch.tensor([[1, 0, 2], [0, 3, 0]]).to_sparse()
    >>> getitem(x, ([1, 0, 1], slice(1, None))).to_dense().tolist()
    [[3, 0], [0, 2], [3, 0]]
    >>> getitem(x, (0, -1))
    tensor(2)
    """
    formats.check_sparse(x)
    device = formats.stored_ids(x).device
    parsed = parse_key(key, formats.full_shape(x), device)
    entries = (
        formats.entries_of(x)
        if formats.is_coo(x)
        else formats.read_rows(x, _rows_taken(parsed, device))
    )
    entries = _apply_view(entries, parsed.view)
    if parsed.tensors:
        entries = _apply_tensors(entries, parsed)
    if not entries.shape:
        return entries.values.sum(dtype=entries.values.dtype)
    return formats.like(x, pack(entries))


def _rows_taken(key: Key, device: torch.device) -> Tensor:
    """The coordinates that `key` takes from the first dimension, sorted and distinct."""
    place, item = next((place, item) for place, item in enumerate(key.view) if item is not None)
    if isinstance(item, int):
        return torch.tensor([item], device=device)
    if place in key.tensors:
        return key.tensors[place].unique()
    return torch.arange(item.start, item.stop, item.step, device=device)


def _apply_view(entries: Entries, view: list[int | slice | None]) -> Entries:
    """Index with integers, slices and `None`."""
    while entries.coalesced and entries.sparse_dim > 1 and isinstance(view[0], int):
        run = _run_of(entries.indices[0], view[0], view[0] + 1)
        indices, values = entries.indices[1:, run], entries.values[run]
        entries, view = Entries(indices, values, entries.sparse_shape[1:], True), view[1:]
    used = [place for place, item in enumerate(view) if item is not None]
    split = used[entries.sparse_dim] if entries.dense_shape else len(view)
    sparse_items, dense_items = view[:split], view[split:]
    bounds = [
        slice(item, item + 1, 1) if isinstance(item, int) else item
        for item in sparse_items
        if item is not None
    ]
    if dense_items:
        entries = entries._replace(values=entries.values[(slice(None), *dense_items)])
    entries = _slice(entries, bounds)
    shape = tuple(
        1 if item is None else _length(item) for item in sparse_items if not isinstance(item, int)
    )
    return regroup(entries, shape)


def _length(bounds: slice) -> int:
    return len(range(bounds.start, bounds.stop, bounds.step))


def _run_of(row: Tensor, start: int, stop: int) -> slice:
    """Where the sorted `row` holds coordinates in `[start, stop)`."""
    return slice(*torch.searchsorted(row.contiguous(), row.new_tensor([start, stop])).tolist())


def _slice(entries: Entries, bounds: list[slice]) -> Entries:
    """Apply a slice to each sparse dimension."""
    shape = tuple(map(_length, bounds))
    if shape == entries.sparse_shape:
        return entries
    inside, bisect = None, entries.coalesced
    for dim, (item, size) in enumerate(zip(bounds, entries.sparse_shape, strict=True)):
        if bisect and item.stop - item.start < size:
            run = _run_of(entries.indices[dim], item.start, item.stop)
            entries = entries._replace(indices=entries.indices[:, run], values=entries.values[run])
        for test in _tests(entries.indices[dim], item, size, in_bounds=bisect):
            inside = test if inside is None else inside.logical_and_(test)
        # The next row is sorted only while this one is constant.
        bisect = bisect and shape[dim] == 1

    if inside is not None:
        rare = _RARE * math.prod(shape) < math.prod(entries.sparse_shape)
        entries = take(entries, _rare_positions(inside) if rare else inside.nonzero()[:, 0])
    starts = entries.indices.new_tensor([item.start for item in bounds])[:, None]
    # `take` made a copy; without it, these are still the caller's indices.
    indices = entries.indices - starts if inside is None else entries.indices.sub_(starts)
    for row, item in zip(indices, bounds, strict=True):
        if item.step > 1:
            row.div_(item.step, rounding_mode="trunc")
    return entries._replace(indices=indices, sparse_shape=shape)


def _tests(row: Tensor, bounds: slice, size: int, *, in_bounds: bool) -> list[Tensor]:
    """The masks whose conjunction says which coordinates a slice takes."""
    tests = []
    if bounds.step > 1:
        tests.append(row.fmod(bounds.step) == bounds.start % bounds.step)
    if in_bounds or bounds.stop - bounds.start == size:
        return tests
    if bounds.stop - bounds.start == 1:
        return [row == bounds.start]
    if bounds.start > 0:
        tests.append(row >= bounds.start)
    if bounds.stop < size:
        tests.append(row < bounds.stop)
    return tests


def _rare_positions(mask: Tensor) -> Tensor:
    """Where `mask` is true. It passes over eight false elements at a time, as one int64."""
    words = mask.new_zeros(len(mask) // 8 + 1, 8)
    words.view(-1)[: len(mask)] = mask
    busy = words.view(torch.int64).nonzero()[:, 0]
    word, byte = words.index_select(0, busy).nonzero(as_tuple=True)
    return torch.add(byte, busy.index_select(0, word), alpha=8)


def _apply_tensors(entries: Entries, key: Key) -> Entries:
    """Index with tensors. Their shape replaces adjacent dimensions, and otherwise comes first."""
    dims = list(key.tensors)
    place = dims[0] if dims[-1] - dims[0] == len(dims) - 1 else 0
    others = [dim for dim in range(len(entries.shape)) if dim not in dims]
    rest = tuple(entries.shape[dim] for dim in others)
    shape = rest[:place] + key.tensor_shape + rest[place:]
    check_result(shape)
    if 0 in shape:
        return no_entries(entries, shape)
    if place >= entries.sparse_dim > 0:
        check_result(shape, entries.nnz * math.prod(shape[entries.sparse_dim :]))
        leading = [slice(None)] * (place - entries.sparse_dim + 1)
        return entries._replace(values=entries.values[(*leading, *key.tensors.values())])

    entries = make_sparse(entries, dims[-1] + 1 - entries.sparse_dim)
    groups = _independent_groups(key.tensors)
    grouped = [dim for group_dims, _ in groups for dim in group_dims]
    after = [dim for dim in others[place:] if dim < entries.sparse_dim]
    sizes = entries.sparse_shape
    head, tail = rest[:place], tuple(sizes[dim] for dim in after)

    # Each group of dimensions is flattened into one, which a flat index then selects from.
    entries = reorder(entries, others[:place] + grouped + after)
    flat = tuple(math.prod(sizes[dim] for dim in group_dims) for group_dims, _ in groups)
    entries = regroup(entries, head + flat + tail)
    indices = [_flat_index(key.tensors, group_dims, sizes) for group_dims, _ in groups]
    # The most selective group goes first, to keep the steps between small.
    for group in sorted(range(len(groups)), key=lambda group: len(indices[group]) / flat[group]):
        entries = select_along(entries, place + group, indices[group])

    axes = [axis for _, group_axes in groups for axis in group_axes]
    entries = regroup(entries, head + tuple(key.tensor_shape[axis] for axis in axes) + tail)
    order = list(range(entries.sparse_dim))
    order[place : place + len(axes)] = [place + axes.index(axis) for axis in sorted(axes)]
    return regroup(reorder(entries, order), head + key.tensor_shape + tail)


def _independent_groups(tensors: dict[int, Tensor]) -> list[tuple[list[int], list[int]]]:
    """Group index tensors that vary along a common axis: each group's dimensions and axes.

    Groups are looked up one after another, so `x[rows[:, None], columns]` never lists every pair.
    """
    groups: list[tuple[set[int], set[int]]] = []
    for dim, tensor in tensors.items():
        dims, axes = {dim}, {axis for axis, size in enumerate(tensor.shape) if size > 1}
        for linked in [group for group in groups if group[1] & axes]:
            groups.remove(linked)
            dims, axes = dims | linked[0], axes | linked[1]
        groups.append((dims, axes))
    return sorted((sorted(dims), sorted(axes)) for dims, axes in groups)


def _flat_index(tensors: dict[int, Tensor], dims: list[int], sizes: Shape) -> Tensor:
    """The row-major positions, among `dims`, that their index tensors name together."""
    flat, *others = torch.broadcast_tensors(*(tensors[dim] for dim in dims))
    check_result(flat.shape, flat.numel())
    for dim, tensor in zip(dims[1:], others, strict=True):
        flat = torch.add(tensor, flat, alpha=sizes[dim])
    return flat.flatten()
