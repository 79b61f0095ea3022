"""Reads an indexing key by torch's rules."""

import operator
from collections.abc import Sized
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ._arguments import Shape, as_index, broadcast_shape, in_range
from ._entries import make_sparse, unpack, with_true_flag


class Key(NamedTuple):
    """A key in two steps, as torch applies it: a view first, then the index tensors."""

    view: list[int | slice | None]  # in range, with one integer or slice for every dimension
    tensors: dict[int, Tensor]  # by dimension of the view; in range, of one number of dimensions
    tensor_shape: Shape  # what the tensors broadcast to


def parse_key(key: Any, shape: Shape, device: torch.device) -> Key:
    if isinstance(key, list) and any(isinstance(item, Sized) for item in key):
        # Torch reads a short one as a tuple, and a long one, like NumPy, as an index tensor.
        raise TypeError(
            "key must not be a list of lists or tensors, which is ambiguous; pass a tuple with "
            "an index for each dimension, or one index tensor"
        )
    items = [_as_item(item, device) for item in (key if isinstance(key, tuple) else (key,))]
    view: list[int | slice | None] = []
    tensors: dict[int, Tensor] = {}
    dim = 0
    for item in _spell_out(items, len(shape)):
        place = sum(not isinstance(earlier, int) for earlier in view)
        sizes = shape[dim : dim + _dims_used(item)]
        if isinstance(item, Tensor):
            tensors.update(enumerate(_as_coordinates(item, sizes, dim), place))
            view += [slice(0, size, 1) for size in sizes] if sizes else [None]
        elif isinstance(item, slice):
            view.append(_as_bounds(item, sizes[0]))
        elif item is None:
            view.append(None)
        elif -sizes[0] <= item < sizes[0]:
            view.append(item % sizes[0])
        else:
            raise IndexError(f"key holds {item}, but dimension {dim} of x has size {sizes[0]}")
        dim += len(sizes)
    shapes = [list(tensor.shape) for tensor in tensors.values()]
    tensor_shape = broadcast_shape(*shapes)
    if tensor_shape is None:
        raise IndexError(f"the index tensors in key must broadcast together, got shapes {shapes}")
    ndim = len(tensor_shape)
    aligned = {place: ids[(None,) * (ndim - ids.ndim)] for place, ids in tensors.items()}
    return Key(view, aligned, tensor_shape)


def _as_item(item: Any, device: torch.device) -> Any:
    """None, Ellipsis, a slice, an int, a mask, or an int64 tensor with a dimension or more."""
    if item is None or item is Ellipsis or isinstance(item, slice) or type(item) is int:
        return item
    tensor = as_index("key", item, device, masks=True)
    return int(tensor) if tensor.ndim == 0 and tensor.dtype != torch.bool else tensor


def _dims_used(item: Any) -> int:
    if isinstance(item, Tensor) and item.dtype == torch.bool:
        return item.ndim
    return int(item is not None and item is not Ellipsis)


def _spell_out(items: list[Any], ndim: int) -> list[Any]:
    """Replace the ellipsis, or the one implied at the end, by full slices."""
    used = sum(map(_dims_used, items))
    if used > ndim:
        raise IndexError(f"key indexes {used} dimensions, but x has {ndim}")
    ellipses = [place for place, item in enumerate(items) if item is Ellipsis]
    if len(ellipses) > 1:
        raise IndexError(f"key may hold one ellipsis, got {len(ellipses)}")
    place = ellipses[0] if ellipses else len(items)
    return items[:place] + [slice(None)] * (ndim - used) + items[place + 1 :]


def _as_bounds(item: slice, size: int) -> slice:
    """The slice with explicit bounds, its stop just past the last element that it takes."""
    try:
        if item.step is not None and operator.index(item.step) < 1:
            raise ValueError(
                f"a slice in key must have a positive step, got {item.step}; "
                "reverse a dimension with an index tensor"
            )
        taken = range(size)[item]
    except TypeError:
        raise TypeError(f"a slice in key takes integers, got {item}") from None
    if not taken:
        return slice(0, 0, 1)
    return slice(taken[0], taken[-1] + 1, taken.step if len(taken) > 1 else 1)


def _as_coordinates(item: Tensor, sizes: Shape, dim: int) -> list[Tensor]:
    """An index tensor for each dimension that `item` covers."""
    if item.dtype != torch.bool:
        return [in_range(f"key for dimension {dim}", item, sizes[0], wrap=True)]
    if item.shape != sizes:
        raise IndexError(
            f"the mask in key at dimension {dim} must have shape {list(sizes)}, "
            f"got {list(item.shape)}"
        )
    if item.layout == torch.strided:
        # A lone True or False adds a dimension, and takes its one element or none.
        return list(item.nonzero(as_tuple=True))
    mask = unpack(with_true_flag(item.to_sparse_coo()), coalesce=True)
    mask = make_sparse(mask, len(mask.dense_shape))
    return list(mask.indices[:, mask.values])
