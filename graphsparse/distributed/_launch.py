"""Chooses this process's device, and joins the others that torchrun has started."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed

from ._ranks import Ranks


@contextmanager
def join_ranks(device: str = "auto") -> Iterator[Ranks]:
    """Joins the process group that torchrun's environment describes, if there is one.

    Args:
        device: as for `choose_device`.

    Returns:
        A context that gives the `Ranks`, and leaves the group at its end.
    """
    size, local_rank = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("LOCAL_RANK", 0))
    own = choose_device(device, local_rank)
    if own.type == "cuda":
        torch.cuda.set_device(own)
    if size == 1:
        yield Ranks(own)
        return
    shared, rank, size = next(distributed.rendezvous("env://"))
    store = distributed.PrefixStore(_name_of_attempt(shared, rank, size), shared)
    if own.type == "cuda":
        claim_gpu(store, rank, size, str(torch.cuda.get_device_properties(own).uuid))
    distributed.init_process_group(
        "nccl" if own.type == "cuda" else "gloo", store=store, rank=rank, world_size=size
    )
    # In torch 2.7 a group holds the GIL while it stops its back end's threads, which need the GIL
    # to free the last collective's tensors. A back end that outlives its group releases the GIL.
    backend = distributed.distributed_c10d._get_default_group()._get_backend(own)
    try:
        yield Ranks(own, rank, size, local_rank)
    finally:
        distributed.destroy_process_group()
        del backend


def _name_of_attempt(store: "distributed.Store", rank: int, size: int) -> str:
    """A name that the living ranks agree on, and that no earlier ones have used.

    torchrun keeps its store across restarts, with the addresses of the dead ranks in it. Its
    count of restarts cannot serve, since each machine keeps its own.
    """
    token = uuid.uuid4().hex
    if rank > 0:
        store.set(f"calling/{rank}", token)
        name = store.get(f"answer/{token}").decode()
        store.add(f"{name}/heard/{rank}", 1)
        return name
    for other in range(1, size):
        while not store.add(f"{token}/heard/{other}", 0):  # the caller may be a dead one
            store.set(f"answer/{store.get(f'calling/{other}').decode()}", token)
            time.sleep(0.005)
    return token


def claim_gpu(store: "distributed.Store", rank: int, size: int, gpu: str) -> None:
    """Refuses, as NCCL would, two ranks on one GPU. Its index cannot tell: ranks may see others."""
    store.set(f"gpu/{rank}", gpu)
    sharing = [other for other in range(size) if store.get(f"gpu/{other}").decode() == gpu]
    if len(sharing) > 1:
        raise ValueError(
            f"ranks {sharing[0]} and {sharing[1]} would share one GPU; pass --device cuda, which "
            "gives each its own"
        )


def choose_device(name: str, local_rank: int = 0) -> torch.device:
    """Finds a device by its name.

    Args:
        name: "cpu", "cuda" or "cuda:N"; or "auto", for a GPU if there is one.
        local_rank: the GPU to take if `name` gives no number.

    Returns:
        The device, which is known to exist.
    """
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
