"""Runs a kernel over chunks of a range, on as many threads as torch uses."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from .jit import Array

#: Work is counted in entries touched, very roughly a nanosecond each. Waking a thread costs about
#: as much as this, so a call with fewer than two such chunks runs inline.
_CHUNK_WORK = 60_000
#: Threads take the next chunk as they finish one, which evens out what the estimate misses.
_CHUNKS_PER_THREAD = 8


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(max_workers=1024, thread_name_prefix="graphsparse")


_pool: ThreadPoolExecutor
_start_pool()  # threads start only when they are needed
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_pool)  # a child inherits no threads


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
        queue = iter(list(pairwise(self._bounds)))  # the GIL makes each `next` atomic

        def drain(thread: int) -> None:
            for start, stop in queue:
                kernel(thread, start, stop, *args)

        helpers = []
        with suppress(RuntimeError):  # no thread to be had, as at exit: the caller does it all
            for thread in range(1, self.threads):
                helpers.append(_pool.submit(drain, thread))
        drain(0)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
