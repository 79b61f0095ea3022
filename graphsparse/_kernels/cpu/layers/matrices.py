"""How dense matrices reach the kernels and come back."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...interface import borrowed
from ..runtime.jit import Array, primitive
from ..runtime.memory import allocate

#: The C library reuses smaller blocks by itself. In the pool they would push out the large ones.
_POOLED_BYTES = 8 << 20


def as_array(tensor: Tensor) -> Array:
    return borrowed(tensor.detach().contiguous()).numpy()


def new_matrix(shape: tuple[int, ...], dtype: Any) -> Array:
    """`np.empty`, from the start of a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size >= _POOLED_BYTES:
        return allocate(shape, dtype)
    block = np.empty(size + 64, np.uint8)
    return np.ndarray(shape, dtype, block, -block.ctypes.data % 64)


def empty_matrix(rows: int, width: int, like: Tensor) -> Tensor:
    return torch.from_numpy(new_matrix((rows, width), f"f{like.element_size()}"))


@primitive
def clear(row: Array) -> None:
    for j in range(len(row)):
        row[j] = 0
