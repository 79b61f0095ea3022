"""Takes a `generator` into DataLoader workers, and keeps it from repeating itself there."""

import pickle
from typing import Any

import torch
from torch.utils.data import get_worker_info

from .._graph.arguments import draw_seed


class HoldsGenerator:
    """Lets an object whose attributes include a generator reach a spawned worker.

    Torch would send the generator's state in shared memory that is freed before the worker starts.
    """

    def __getstate__(self) -> tuple[dict[str, Any], bytes]:
        held = {k: v for k, v in vars(self).items() if isinstance(v, torch.Generator)}
        return vars(self) | dict.fromkeys(held), pickle.dumps(held)

    def __setstate__(self, state: tuple[dict[str, Any], bytes]) -> None:
        vars(self).update(state[0] | pickle.loads(state[1]))


def for_this_worker(generator: torch.Generator | None) -> torch.Generator | None:
    """Each worker starts each epoch with the same copy of `generator`, so mix in its own seed."""
    worker = get_worker_info()
    if generator is None or worker is None:
        return generator
    return torch.Generator().manual_seed(draw_seed(generator) ^ worker.seed)
