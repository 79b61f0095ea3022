"""Runs a task on several threads at once: torch's own where possible, else a pool of ours.

Torch's OpenMP threads spin for up to 0.2 s after each call. In a training loop they would take
the cores from any other threads, whereas they start on a task of ours at once.
"""

import ctypes
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import repeat

import torch

from ... import forks

_Body = ctypes.CFUNCTYPE(None, ctypes.py_object)
_NEXT = _Body(next)

# GNU's entry point, which LLVM's and Intel's runtimes have too, from the one that torch links.
_openmp = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
if _openmp is not None:
    _openmp.argtypes = _Body, ctypes.py_object, ctypes.c_uint, ctypes.c_uint
    _openmp.restype = None


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process id, since a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(1024, "graphsparse")  # threads start only when they are needed


def run_together(task: Callable[[int], None], count: int) -> None:
    """Calls `task(thread)` on at least one thread and at most `count`, numbered from 0."""
    numbers, errors = iter(range(count)), []

    def guarded() -> Iterator[None]:
        try:
            yield
            for number in numbers:
                return task(number)
        except GeneratorExit:
            return
        except BaseException as error:  # it cannot pass through OpenMP
            errors.append(error)

    # Python looks for Ctrl-C on entering a function, before any `try`, and ctypes drops what a
    # callback raises. So each thread resumes a generator that already waits inside its `try`.
    use_openmp = _openmp is not None and not forks.is_forked
    # Always torch's team size: GNU's runtime ends the threads that a smaller team leaves out.
    team = [guarded() for _ in range(torch.get_num_threads() if use_openmp else count)]
    for member in team:
        next(member)
    turns = map(next, team, repeat(None))
    if _openmp is not None and use_openmp:
        _openmp(_NEXT, turns, len(team), 0)
    else:
        helpers = []
        with suppress(RuntimeError):  # no thread to be had, as at exit: the caller does it all
            for _ in range(count - 1):
                helpers.append(_pool(os.getpid()).submit(next, turns))
        next(turns)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    if errors:
        raise errors[0]
