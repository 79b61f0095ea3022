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

#: Results of fewer bytes than this do not come from the pool.
_SMALLEST = 1 << 17
#: The pool follows blocks that are in use as well, since a loop holds one batch while it makes the
#: next. Idle ones are counted whenever it needs a new block.
_MOST_BYTES, _MOST_BLOCKS, _MOST_IDLE_BYTES = 512 << 20, 64, 256 << 20

# Oldest first, each with its last lease. A block is idle once that has died: a finalizer would run
# Python code, in which Ctrl-C is dropped. There is no lock: whoever pops a block owns it.
_blocks: dict[object, tuple[Array, weakref.ref[Array]]] = {}
_blank: dict[Any, Array] = {}


def allocate(shape: int | tuple[int, ...], dtype: Any) -> Array:
    """`np.empty`."""
    count = math.prod(shape) if isinstance(shape, tuple) else shape
    size = count * np.dtype(dtype).itemsize
    if not _SMALLEST <= size <= _MOST_IDLE_BYTES:
        return np.empty(shape, dtype)
    for key, (block, last) in reversed(_blocks.copy().items()):
        if size <= len(block) <= size + size // 4 and last() is None and _blocks.pop(key, None):
            is_new = False
            break
    else:
        is_new = True
        block = np.empty(size + size // 8, np.uint8)  # room for a slightly larger batch
        block = block[-block.ctypes.data % 64 :]  # from the start of a cache line
    # Through a memoryview, so that every later view keeps `lease` alive, and not just the block.
    lease = np.frombuffer(block.data, dtype, count)
    _blocks[object()] = block, weakref.ref(lease)
    if is_new:
        _trim()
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
    if block.nbytes + sum(kept.nbytes for kept in _blank.copy().values()) <= _MOST_IDLE_BYTES:
        _blank[dtype] = block


def release() -> None:
    """Returns the idle blocks to the system."""
    _blank.clear()
    _blocks.clear()


def _trim() -> None:
    """Lets go of the oldest blocks. One that is in use is then freed with its last view."""
    total = idle = 0
    for newer, (key, (block, lease)) in enumerate(reversed(_blocks.copy().items())):
        total, idle = total + len(block), idle + len(block) * (lease() is None)
        if total > _MOST_BYTES or idle > _MOST_IDLE_BYTES or newer >= _MOST_BLOCKS:
            _blocks.pop(key, None)
