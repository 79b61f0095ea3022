"""Arithmetic on the `[dimensions, nnz]` indices of a COO tensor."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from ._arguments import Shape


def ravel(indices: Tensor, shape: Sequence[int], dims: Iterable[int]) -> Tensor:
    """Row-major positions among the dimensions `dims`. May be a view of `indices`."""
    dims = list(dims)
    if len(dims) < 2:
        return indices[dims[0]] if dims else indices.new_zeros(indices.shape[1])
    return _merge(indices, shape, dims, out=indices.new_empty(indices.shape[1]))


def unravel(keys: Tensor, shape: Shape) -> Tensor:
    """The coordinates `[len(shape), len(keys)]` of row-major positions."""
    indices = keys.new_empty(len(shape), len(keys))
    if shape:
        indices[-1] = keys
        _split(indices.unbind(), shape)
    return indices


def reshape_indices(indices: Tensor, old: Shape, new: Shape) -> Tensor:
    """The same row-major positions in another shape with as many elements."""
    result = indices.new_empty(len(new), indices.shape[1])
    for dim, size in enumerate(new):
        if size == 1:
            result[dim] = 0
    for old_dims, new_dims in _matching_runs(old, new):
        _merge(indices, old, old_dims, out=result[new_dims[-1]])
        _split([result[dim] for dim in new_dims], [new[dim] for dim in new_dims])
    return result


def find(keys: Tensor, probes: Tensor) -> tuple[Tensor, Tensor]:
    """A position in the sorted, non-empty `keys` for each probe, and whether the probe is there."""
    positions = torch.searchsorted(keys.contiguous(), probes.contiguous()).clamp_(max=len(keys) - 1)
    return positions, keys.index_select(0, positions) == probes


def spans(starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Join the ranges `[start, start + length)`: for each member, its range and itself.

    Overwrites `starts`.
    """
    ends = lengths.cumsum(0)
    total = int(ends[-1]) if len(ends) else 0
    shifts = starts.add_(lengths).sub_(ends)
    del ends
    origin = torch.repeat_interleave(lengths, output_size=total)
    return origin, shifts.index_select(0, origin).add_(torch.arange(total, device=starts.device))


def _matching_runs(old: Shape, new: Shape) -> list[tuple[list[int], list[int]]]:
    """Pair up the shortest runs of dimensions with equal element counts, ignoring sizes of 1.

    Each pair reshapes on its own, so a dimension that does not change costs no division.
    """
    old_dims = (dim for dim, size in enumerate(old) if size > 1)
    new_dims = (dim for dim, size in enumerate(new) if size > 1)
    runs = []
    for first in old_dims:
        old_run, new_run, old_count, new_count = [first], [], old[first], 1
        while old_count != new_count:
            if new_count < old_count:
                new_run.append(next(new_dims))
                new_count *= new[new_run[-1]]
            else:
                old_run.append(next(old_dims))
                old_count *= old[old_run[-1]]
        runs.append((old_run, new_run))
    return runs


def _merge(indices: Tensor, shape: Sequence[int], dims: list[int], out: Tensor) -> Tensor:
    key = indices[dims[0]]
    for dim in dims[1:]:
        key = torch.add(indices[dim], key, alpha=shape[dim], out=out)
    return out if key is out else out.copy_(key)


def _split(rows: Sequence[Tensor], sizes: Sequence[int]) -> None:
    """Spread the row-major positions held in the last row over all of the rows, in place."""
    for dim in range(len(rows) - 1, 0, -1):
        torch.div(rows[dim], sizes[dim], rounding_mode="trunc", out=rows[dim - 1])
        rows[dim].sub_(rows[dim - 1], alpha=sizes[dim])
