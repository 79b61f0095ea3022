"""Runs a kernel over chunks of a range, on as many threads as torch uses."""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...forks import thread_count
from .jit import Array
from .threads import run_together

#: Work is counted in entries touched, very roughly a nanosecond each. Waking a thread costs about
#: as much as this, so a call with fewer than two such chunks runs inline.
_CHUNK_WORK = 60_000
#: Threads take the next chunk as they finish one, which evens out what the estimate misses.
_CHUNKS_PER_THREAD = 8
#: Python sees Ctrl-C only between chunks, so none has much more work than this.
_LONGEST = 30_000_000


class Chunks:
    """`range(size)` in pieces of like work: by `rowptr` if given, else of like length."""

    def __init__(
        self, size: int, work: float, rowptr: Array | None = None, threads: int = 0
    ) -> None:
        threads = threads or thread_count()
        wanted = max(threads * _CHUNKS_PER_THREAD if threads > 1 else 1, int(work) // _LONGEST)
        count = max(1, min(int(work) // _CHUNK_WORK, wanted, size))
        self.threads = min(threads, count)
        self._bounds = [size * i // count for i in range(count + 1)]
        if rowptr is not None and count > 1:
            entries = int(rowptr[size])
            cuts = [entries * i // count for i in range(1, count)]
            self._bounds[1:-1] = rowptr.searchsorted(cuts).tolist()

    @classmethod
    def by_work(cls, work: Array) -> "Chunks":
        """For items whose work is known one by one."""
        done = np.append(0, work.cumsum())
        return cls(len(work), done[-1], done)

    def scratch(self, length: int, dtype: Any, zeroed: bool = False) -> Array:
        """A row for each thread, padded so that no two share a cache line."""
        return (np.zeros if zeroed else np.empty)((self.threads, length + 64), dtype)

    def run(self, kernel: Callable[..., Any], *args: Any) -> None:
        """Calls `kernel(thread, start, stop, *args)` for every chunk."""
        if len(self._bounds) == 2:
            kernel(0, 0, self._bounds[-1], *args)
            return
        queue = iter(list(pairwise(self._bounds)))  # the GIL makes each `next` atomic

        def drain(thread: int) -> None:
            try:
                for start, stop in queue:
                    kernel(thread, start, stop, *args)
            finally:
                deque(queue, maxlen=0)  # after an interrupt, the other threads stop too

        if self.threads == 1:
            drain(0)
        else:
            run_together(drain, self.threads)

    def run_in(self, spaces: Sequence[Any], kernel: Callable[..., Any], *args: Any) -> None:
        """Calls `kernel(spaces[thread], start, stop, *args)` for every chunk."""
        self.run(lambda thread, start, stop: kernel(spaces[thread], start, stop, *args))
