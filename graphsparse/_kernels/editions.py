"""Copies of a large array that differ from it in a few rows, at the cost of those rows."""

import weakref
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]


class Editions:
    """A copy that nothing refers to any more is mended and used again."""

    def __init__(self, original: Array) -> None:
        self._original = original
        # Each with its edited rows and its last lease. There is no lock: whoever pops one owns it.
        self._copies: dict[object, tuple[Array, Array, weakref.ref[Array]]] = {}

    def with_rows(self, rows: Array, values: Array) -> Array:
        for key, (copy, edited, last) in self._copies.copy().items():
            if last() is None and self._copies.pop(key, None) is not None:
                copy[edited] = self._original[edited]
                break
        else:
            copy = self._original.copy()
        copy[rows] = values
        # Through a memoryview, so that every later view keeps `lease` alive, and not just the copy.
        lease = np.frombuffer(copy.data, copy.dtype)
        self._copies[object()] = copy, rows, weakref.ref(lease)
        return lease.reshape(copy.shape)
