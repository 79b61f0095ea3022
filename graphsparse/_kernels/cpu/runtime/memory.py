"""Memory for results. A loop's next batch reuses the blocks that its last batch gave back.

Fresh pages cost the system more to hand over than most kernels take to fill them, and the C
library returns large blocks at once. New blocks come from NumPy, which asks for huge pages.
"""

import math
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .jit import Array

_SMALLEST = 1 << 17
_MOST_IDLE_BYTES, _MOST_IDLE_BLOCKS = 256 << 20, 32

# Oldest first. Blocks come back on any thread, even in the middle of `allocate`, so there is no
# lock: whoever pops a block owns it.
_idle: dict[int, Array] = {}
_blank: dict[Any, Array] = {}


def allocate(shape: int | tuple[int, ...], dtype: Any) -> Array:
    """`np.empty`."""
    count = math.prod(shape) if isinstance(shape, tuple) else shape
    size = count * np.dtype(dtype).itemsize
    if not _SMALLEST <= size <= _MOST_IDLE_BYTES:
        return np.empty(shape, dtype)
    for key, block in reversed(_idle.copy().items()):
        if size <= len(block) <= size + size // 4 and _idle.pop(key, None) is block:
            break
    else:
        block = np.empty(size + size // 8, np.uint8)  # room for a slightly larger batch
        block = block[-block.ctypes.data % 64 :]  # from the start of a cache line
    # Through a memoryview, so that every later view keeps `lease` alive, and not just the block.
    lease = np.frombuffer(block.data, dtype, count)
    weakref.finalize(lease, _give_back, block)
    return lease.reshape(shape)


@contextmanager
def blank(count: int, length: int, dtype: Any) -> Iterator[Array]:
    """`count` rows of at least `length` zeros, -0.0 for floats, which the caller must restore.

    The next caller gets the same rows, so a small batch on a large graph clears no memory.
    """
    width = (length + 127) // 64 * 64  # no two rows share a cache line
    block = _blank.pop(dtype, None)
    if block is None or len(block) < count * width:
        block = np.full(count * width, -0.0, dtype)
    yield block[: count * width].reshape(count, width)
    if block.nbytes <= _MOST_IDLE_BYTES // 4:
        _blank[dtype] = block


def release() -> None:
    """Returns the idle blocks to the system."""
    _blank.clear()
    _idle.clear()


def _give_back(block: Array) -> None:
    _idle[id(block)] = block
    total = 0
    for newer, (key, idle) in enumerate(reversed(_idle.copy().items())):
        total += len(idle)
        if total > _MOST_IDLE_BYTES or newer >= _MOST_IDLE_BLOCKS:
            _idle.pop(key, None)
