"""Runs a task on several threads at once: torch's own where possible, else a pool of ours.

Torch's OpenMP threads spin for up to 0.2 s after each call. In a training loop they would take
the cores from any other threads, whereas they start on a task of ours at once.
"""

import ctypes
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import torch

_Body = ctypes.CFUNCTYPE(None, ctypes.py_object)

# GNU's entry point, which LLVM's and Intel's runtimes have too, from the one that torch links.
_openmp = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
if _openmp is not None:
    _openmp.argtypes, _openmp.restype = (
        (_Body, ctypes.py_object, ctypes.c_uint, ctypes.c_uint),
        None,
    )
_pool = ThreadPoolExecutor(1024, "graphsparse")  # threads start only when they are needed


def _after_fork() -> None:
    """A child inherits no threads, and GNU's OpenMP would wait for them for ever."""
    global _openmp, _pool
    _openmp, _pool = None, ThreadPoolExecutor(1024, "graphsparse")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@_Body
def _call(task: Callable[[], None]) -> None:
    task()


def run_together(task: Callable[[int], None], count: int) -> None:
    """Calls `task(thread)` on at least one thread and at most `count`, numbered from 0."""
    numbers, errors = iter(range(count)), []

    def guarded() -> None:
        try:
            for number in numbers:
                return task(number)
        except BaseException as error:  # it cannot pass through OpenMP
            errors.append(error)

    if _openmp is not None:
        # Always torch's team size: GNU's runtime ends the threads that a smaller team leaves out.
        _openmp(_call, guarded, torch.get_num_threads(), 0)
    else:
        helpers = []
        with suppress(RuntimeError):  # no thread to be had, as at exit: the caller does it all
            for _ in range(count - 1):
                helpers.append(_pool.submit(guarded))
        guarded()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    if errors:
        raise errors[0]
