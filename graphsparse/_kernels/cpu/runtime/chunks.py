"""Runs a kernel over chunks of a range, on as many threads as torch uses."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from .jit import Array
from .threads import run_together

#: Work is counted in entries touched, very roughly a nanosecond each. Waking a thread costs about
#: as much as this, so a call with fewer than two such chunks runs inline.
_CHUNK_WORK = 60_000
#: Threads take the next chunk as they finish one, which evens out what the estimate misses.
_CHUNKS_PER_THREAD = 8


class Chunks:
    """`range(size)` in pieces of like work: by `rowptr` if given, else of like length."""

    def __init__(
        self, size: int, work: float, rowptr: Array | None = None, threads: int = 0
    ) -> None:
        threads = threads or torch.get_num_threads()
        count = max(1, min(int(work) // _CHUNK_WORK, threads * _CHUNKS_PER_THREAD, size))
        self.threads = min(threads, count)
        self._bounds = [size * i // count for i in range(count + 1)]
        if rowptr is not None and count > 1:
            entries = int(rowptr[size])
            cuts = [entries * i // count for i in range(1, count)]
            self._bounds[1:-1] = rowptr.searchsorted(cuts).tolist()

    def scratch(self, length: int, dtype: Any, zeroed: bool = False) -> Array:
        """A row for each thread, padded so that no two share a cache line."""
        return (np.zeros if zeroed else np.empty)((self.threads, length + 64), dtype)

    def run(self, kernel: Callable[..., Any], *args: Any) -> None:
        """Calls `kernel(thread, start, stop, *args)` for every chunk."""
        if self.threads == 1:
            kernel(0, 0, self._bounds[-1], *args)
            return
        queue = iter(list(pairwise(self._bounds)))  # the GIL makes each `next` atomic

        def drain(thread: int) -> None:
            for start, stop in queue:
                kernel(thread, start, stop, *args)

        run_together(drain, self.threads)
