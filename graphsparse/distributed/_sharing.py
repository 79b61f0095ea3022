"""Lets work deep inside a job be divided among ranks, of which each gets all results."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from torch import distributed

from ._ranks import ALONE, Ranks

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")
_ranks = ContextVar("ranks", default=ALONE)


@contextmanager
def sharing(ranks: Ranks) -> Iterator[None]:
    """Within it, all ranks must reach each `shared` with the same tasks."""
    before = _ranks.set(ranks)
    try:
        yield
    finally:
        _ranks.reset(before)


def num_sharing() -> int:
    return _ranks.get().size


def shared(work: Callable[[_Task], _Result], tasks: Sequence[_Task]) -> Iterator[_Result]:
    """`map(work, tasks)`. No result may depend on the number of ranks."""
    ranks = _ranks.get()
    if ranks.size == 1 or len(tasks) == 1:
        yield from map(work, tasks)
        return
    for first in range(0, len(tasks), ranks.size):
        with sharing(ALONE):
            own = list(map(work, tasks[first + ranks.rank :][:1]))
        results: list[Any] = [None] * ranks.size
        distributed.all_gather_object(results, own)
        yield from (result for part in results for result in part)
