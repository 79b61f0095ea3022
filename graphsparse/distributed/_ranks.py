"""The processes of one job, which are several under torchrun, and this one's device."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

_T = TypeVar("_T")
_DOWNLOAD_TIMEOUT = timedelta(days=7)


@dataclass(frozen=True)
class Ranks:
    """With `size == 1`, no method communicates. Otherwise every rank must make the same calls.

    Attributes:
        device: where this process computes.
        rank: its number among all. Rank 0 is the leader.
        size: the number of processes.
        local_rank: its number on its machine.
    """

    device: torch.device
    rank: int = 0
    size: int = 1
    local_rank: int = 0

    @classmethod
    def current(cls, device: torch.device | str = "cpu") -> "Ranks":
        """The process group that has been initialised, or else this process alone.

        Args:
            device: where this process computes.

        Returns:
            Its place in the group.
        """
        if not (distributed.is_available() and distributed.is_initialized()):
            return cls(torch.device(device))
        place = distributed.get_rank(), distributed.get_world_size()
        return cls(torch.device(device), *place, int(os.environ.get("LOCAL_RANK", 0)))

    @property
    def is_leader(self) -> bool:
        """Whether this is rank 0."""
        return self.rank == 0

    def sum(self, tensor: Tensor) -> Tensor:
        """Adds up a tensor over all ranks, in place.

        Args:
            tensor: of one shape on all.

        Returns:
            That tensor.
        """
        if self.size > 1:
            distributed.all_reduce(tensor)
        return tensor

    def gather(self, item: _T) -> list[_T]:
        """Collects one item from each rank.

        Args:
            item: anything that can be pickled.

        Returns:
            All items on the leader, and nothing on the others.
        """
        if self.size == 1:
            return [item]
        items: list[Any] = [None] * self.size if self.is_leader else []
        distributed.gather_object(item, items or None)
        return items

    def from_leader(self, action: Callable[[], _T]) -> _T:
        """Does something once for all ranks. Its ValueError or OSError is raised on each.

        Args:
            action: called on the leader alone.

        Returns:
            Its result, on every rank.
        """
        if self.size == 1:
            return action()
        outcome: list[Any] = [None, None]
        if self.is_leader:
            try:
                outcome[0] = action()
            except (ValueError, OSError) as error:
                outcome[1] = error
        distributed.broadcast_object_list(outcome)
        if outcome[1] is not None:
            raise outcome[1]
        return outcome[0]

    def in_turns(self, count: int, work: Callable[[int], Iterable[_T]]) -> Iterator[Iterable[_T]]:
        """Shares out `work(0)` to `work(count - 1)`.

        Args:
            count: the number of tasks.
            work: gives a task's results.

        Returns:
            On the leader, each task's results in order. The others get none, but must iterate.
        """
        for first in range(0, count, self.size):
            items = work(first + self.rank) if first + self.rank < count else ()
            yield from self.gather(items if self.size == 1 else list(items))[: count - first]

    @contextmanager
    def one_first(self) -> Iterator[None]:
        """One process of each machine goes ahead, so that only it downloads and unpacks.

        Returns:
            A context, which the others enter once that process has left it.
        """
        if self.size == 1:
            yield
            return
        # A group of its own, because a download can outlast the time-out of the job's group.
        group = distributed.new_group(backend="gloo", timeout=_DOWNLOAD_TIMEOUT)
        if self.local_rank > 0:
            distributed.barrier(group)
        yield
        if self.local_rank == 0:
            distributed.barrier(group)
        distributed.barrier(group)


#: One process, on the CPU.
ALONE = Ranks(torch.device("cpu"))
