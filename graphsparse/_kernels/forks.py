"""Keeps a forked process away from OpenMP, whose threads it did not inherit.

GNU's OpenMP, which PyPI's torch uses, would wait for them for ever.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

#: Linux's flag for a process that was forked and has not started a new program since.
_FORKED_WITHOUT_EXEC = 0x40


def _forked_before_import() -> bool:
    stat = Path("/proc/self/stat")
    flags = stat.read_bytes().rpartition(b")")[2].split()[6] if stat.exists() else 0
    return bool(int(flags) & _FORKED_WITHOUT_EXEC)


def _after_fork() -> None:
    global is_forked
    is_forked = True


is_forked = _forked_before_import()
_held = threading.local()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def thread_count() -> int:
    """How many threads the user has asked torch for."""
    return getattr(_held, "threads", 0) or torch.get_num_threads()


@contextmanager
def torch_on_one_thread() -> Iterator[None]:
    """Our kernels keep their number of threads, which then come from a pool of our own."""
    _held.threads = threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        _held.threads = 0
