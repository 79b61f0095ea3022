"""Checks on arguments, and the limits on the size of a result."""

import contextlib
import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import torch
from torch import Tensor

from .._graph.containers import is_sparse_tensor

Shape = tuple[int, ...]

MAX_ELEMENTS = 2**63 - 1
MAX_STORED = 2**31 - 1


def describe(thing: object) -> str:
    """The type or layout of an argument, for an error message."""
    if not isinstance(thing, Tensor):
        return type(thing).__name__
    if thing.layout == torch.strided:
        return "a dense tensor"
    return f"a tensor of layout {thing.layout}"


def check_coo(x: object) -> None:
    if isinstance(x, Tensor) and x.is_sparse:
        return
    hint = "; pass x.to_sparse_coo()" if isinstance(x, Tensor) else ""
    hint = "; pass graphsparse.to_coo(x)" if is_sparse_tensor(x) else hint
    raise TypeError(f"x must be a sparse COO tensor, got {describe(x)}{hint}")


def check_dense(name: str, tensor: object, device: torch.device | None = None) -> None:
    if not isinstance(tensor, Tensor) or tensor.layout != torch.strided:
        raise TypeError(f"{name} must be a dense tensor, got {describe(tensor)}")
    if device is not None and tensor.device != device:
        raise ValueError(f"{name} must be on the device of x, {device}, got {tensor.device}")


def as_int(name: str, value: Any) -> int:
    # In `mean(x, True)`, True is meant for `keepdim`.
    if not isinstance(value, bool):
        with contextlib.suppress(TypeError):
            return operator.index(value)
    raise TypeError(f"{name} takes integers, got {value!r}")


def as_ints(name: str, values: Any) -> Shape:
    """One integer, or a sequence of them, as a tuple."""
    several = isinstance(values, Iterable) and getattr(values, "ndim", 1) > 0
    return tuple(as_int(name, value) for value in (values if several else [values]))


def as_sizes(name: str, values: Any) -> Shape:
    sizes = as_ints(name, values)
    if any(size < 0 for size in sizes):
        raise ValueError(f"{name} must not be negative, got {list(sizes)}")
    return sizes


def as_dim(name: str, dim: Any, ndim: int) -> int:
    """A dimension counted from the front. As in torch, a 0-d tensor accepts 0 and -1."""
    dim, count = as_int(name, dim), max(ndim, 1)
    if not -count <= dim < count:
        raise IndexError(f"{name} must be in [{-count}, {count - 1}] for a {ndim}-d x, got {dim}")
    return dim % count


def as_dims(name: str, dims: Any, ndim: int) -> Shape:
    given = as_ints(name, dims)
    wrapped = tuple(as_dim(name, dim, ndim) for dim in given)
    if len(set(wrapped)) < len(wrapped):
        raise ValueError(f"{name} must not name a dimension twice, got {list(given)}")
    return wrapped


def as_index(name: str, index: Any, device: torch.device, *, masks: bool = False) -> Tensor:
    """A tensor, array or list as an int64 tensor or, where `masks` allows it, a bool one."""
    wanted = "integers or booleans" if masks else "integers"
    if isinstance(index, Integral) and not isinstance(index, bool):
        index = int(index)  # a NumPy scalar of any width
    try:
        tensor = torch.as_tensor(index, device=device)
    except (TypeError, ValueError, RuntimeError) as error:
        raise TypeError(f"{name} must hold {wanted}, got {describe(index)}: {error}") from None
    if masks and tensor.dtype == torch.bool:
        return tensor
    if masks and tensor.dtype == torch.uint8:
        # Torch reads them as a mask, and NumPy as ids.
        raise TypeError(f"{name} of dtype uint8 is ambiguous; pass a bool mask or int64 ids")
    check_dense(name, tensor)
    integral = not (tensor.is_floating_point() or tensor.is_complex() or tensor.dtype == torch.bool)
    # An empty list becomes a float tensor.
    if not integral and tensor.numel() > 0:
        raise TypeError(f"{name} must hold {wanted}, got {tensor.dtype}")
    return tensor.long()


def in_range(name: str, index: Tensor, size: int, *, wrap: bool) -> Tensor:
    """`index`, checked against a dimension. With `wrap`, negative ids count from its end."""
    if index.numel() == 0:
        return index
    lowest, highest = (int(bound) for bound in torch.aminmax(index))
    if highest >= size or lowest < (-size if wrap else 0):
        culprit = highest if highest >= size else lowest
        raise IndexError(f"{name} holds {culprit}, but its dimension has size {size}")
    return index.remainder(size) if lowest < 0 else index


def broadcast_shape(*shapes: Sequence[int]) -> Shape | None:
    """The shape that all of `shapes` broadcast to, if there is one."""
    # torch.broadcast_shapes imports sympy at its first call, which takes far longer than ours do.
    result = []
    for sizes in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
        distinct = set(sizes) - {1}
        if len(distinct) > 1:
            return None
        result.append(max(distinct, default=1))
    return tuple(reversed(result))


def check_result(shape: Sequence[int], stored: int = 0) -> None:
    """Refuse a result whose shape, or whose count of stored numbers, is past the limits."""
    # A zero size does not excuse the others: their strides would still overflow.
    if math.prod(size for size in shape if size) > MAX_ELEMENTS:
        raise ValueError(f"shape {list(shape)} overflows: the limit is 2**63 - 1 elements")
    if stored > MAX_STORED:
        raise ValueError(
            f"the result, of shape {list(shape)}, would store {stored:,} values; "
            f"the limit is {MAX_STORED:,}"
        )
