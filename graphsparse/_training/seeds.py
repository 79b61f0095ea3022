"""Random numbers of a job's own, for code that can only draw from torch's global generator."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


class RandomStream:
    """An unrelated stream for each list of keys, on the CPU and on `device`."""

    def __init__(self, device: torch.device, *keys: int) -> None:
        seed, self._devices = derive_seed(*keys), [torch.device("cpu")]
        if device.type == "cuda":
            self._devices.append(device)
        self._states = [torch.Generator(own).manual_seed(seed).get_state() for own in self._devices]

    @contextmanager
    def active(self) -> Iterator[None]:
        """Within the block, torch draws from where this stream left off. After it, as before it."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def _swap(self) -> None:
        current = [torch.get_rng_state(), *map(torch.cuda.get_rng_state, self._devices[1:])]
        torch.set_rng_state(self._states[0])
        for state, device in zip(self._states[1:], self._devices[1:], strict=True):
            torch.cuda.set_rng_state(state, device)
        self._states = current


def derive_seed(*keys: int) -> int:
    """An unrelated seed for each list of keys."""
    return int(np.random.SeedSequence([len(keys), *keys]).generate_state(1)[0])
