"""The processes of one job, which are several under torchrun, and this one's device."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

_T = TypeVar("_T")


@dataclass(frozen=True)
class Ranks:
    """With `size == 1`, no method communicates. Otherwise every rank must make the same calls."""

    device: torch.device
    rank: int = 0
    size: int = 1
    local_rank: int = 0

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    def sum(self, tensor: Tensor) -> Tensor:
        if self.size > 1:
            distributed.all_reduce(tensor)
        return tensor

    def gather(self, item: _T) -> list[_T]:
        """Every rank's item on the leader, and nothing on the others."""
        if self.size == 1:
            return [item]
        items: list[Any] = [None] * self.size if self.is_leader else []
        distributed.gather_object(item, items or None)
        return items

    def from_leader(self, action: Callable[[], _T]) -> _T:
        """Runs `action` on the leader, and gives every rank its result or its complaint."""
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

    @contextmanager
    def one_first(self) -> Iterator[None]:
        """One process of each machine goes ahead, so that only it downloads and unpacks."""
        if self.size > 1 and self.local_rank > 0:
            distributed.barrier()
        yield
        if self.size > 1 and self.local_rank == 0:
            distributed.barrier()


@contextmanager
def join_ranks(device_name: str) -> Iterator[Ranks]:
    """Joins the process group that torchrun's environment describes, if there is one."""
    size, local_rank = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("LOCAL_RANK", 0))
    device = choose_device(device_name, local_rank)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if size == 1:
        yield Ranks(device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    # In torch 2.7 a group holds the GIL while it stops its back end's threads, which need the GIL
    # to free the last collective's tensors. A back end that outlives its group releases the GIL.
    backend = distributed.distributed_c10d._get_default_group()._get_backend(device)
    try:
        yield Ranks(device, distributed.get_rank(), size, local_rank)
    finally:
        distributed.destroy_process_group()
        del backend


def choose_device(name: str, local_rank: int = 0) -> torch.device:
    """The device called "cpu", "cuda" or "cuda:N". "auto" is a GPU if there is one."""
    kind, colon, number = name.lower().partition(":")
    if kind not in ("auto", "cpu", "cuda") or (
        colon and not (kind == "cuda" and number.isdecimal())
    ):
        raise ValueError(f"--device must be auto, cpu, cuda or cuda:N, got {name!r}")
    available = torch.cuda.device_count() if kind != "cpu" and torch.cuda.is_available() else 0
    if kind != "cuda" and available == 0:
        return torch.device("cpu")
    index = int(number) if number else local_rank
    if index >= available:
        raise ValueError(f"--device {name} needs GPU {index}, but torch finds {available} GPUs")
    return torch.device("cuda", index)
