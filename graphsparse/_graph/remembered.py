"""What is known of an object, for as long as that object lives."""

import weakref
from functools import partial
from typing import Generic, TypeVar

T = TypeVar("T")


class Remembered(Generic[T]):
    """A mapping by identity that keeps no key alive.

    Unlike the usual weak dictionaries, it runs no Python code when a key dies. Ctrl-C could arrive
    in such code, and Python would drop it.
    """

    def __init__(self) -> None:
        self._entries: dict[int, tuple[object, T]] = {}

    def get(self, key: object) -> T | None:
        entry = self._entries.get(id(key))
        return None if entry is None else entry[1]

    def __setitem__(self, key: object, value: T) -> None:
        self._entries[id(key)] = weakref.ref(key, partial(self._entries.pop, id(key))), value

    def clear(self) -> None:
        self._entries.clear()
