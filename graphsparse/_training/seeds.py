"""Random numbers of a job's own, for code that can only draw from torch's global generator."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


class RandomStream:
    """An unrelated stream for each list of keys, on the CPU and on `device`."""

    def __init__(self, device: torch.device, *keys: int) -> None:
        seed = derive_seed(*keys)
        self._generators = [torch.default_generator]
        if device.type == "cuda":
            torch.cuda.init()
            index = torch.cuda.current_device() if device.index is None else device.index
            self._generators.append(torch.cuda.default_generators[index])
        self._states = [
            torch.Generator(generator.device).manual_seed(seed).get_state()
            for generator in self._generators
        ]

    @contextmanager
    def active(self) -> Iterator[None]:
        """Within the block, torch draws from where this stream left off. After it, as before it."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def _swap(self) -> None:
        current = [generator.get_state() for generator in self._generators]
        for generator, state in zip(self._generators, self._states, strict=True):
            generator.set_state(state)
        self._states = current


def derive_seed(*keys: int) -> int:
    """An unrelated seed for each list of keys."""
    return int(np.random.SeedSequence([len(keys), *keys]).generate_state(1)[0])
