"""Batches of positions, for one process or several."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

import torch
from torch import Tensor

from .._graph.arguments import as_count
from .shuffling import MANY, Shuffled

__all__ = ["PermIterator"]


class PermIterator:
    """Batches of the positions ``0..size-1``: shuffled for training, in order for evaluation.

    Each batch is an int64 tensor ``[<= bs]``. Every ``iter()`` starts an independent pass, which
    costs O(size) and, in training, draws a new permutation; from 2**25 items on, that is never
    held whole. ``len()`` is the number of batches that a pass yields on this rank.

    On several ranks ``bs`` is the global batch. The ranks' slices of batch ``i`` differ in length
    by at most one and, joined in rank order, are batch ``i`` of an equally seeded iterator with
    ``world_size=1``. When a short batch has fewer items than there are ranks, the last ranks have
    none. In training they get an empty tensor, so that all ranks take equally many steps: sum the
    loss over the slice and divide by the global batch's length, since the mean of nothing is NaN.
    In evaluation they skip that batch, so no batch is ever empty.

    Args:
        device: Where the batches are placed.
        size: The number of items.
        bs: The number of items in a global batch.
        training: Whether to shuffle.
        drop_last: Whether to drop a short last batch; by default, in training only. A batch that
            is the only one is always kept.
        generator: The source of the permutations, on any device. Training on several ranks
            requires one, seeded equally on all of them.
        rank: Which slice of each batch to yield.
        world_size: The number of ranks.

    Example:
        >>> [batch.tolist() for batch in PermIterator("cpu", 5, 2, training=False)]
        [[0, 1], [2, 3], [4]]
        >>> second = PermIterator("cpu", 7, 4, training=False, rank=1, world_size=2)
        >>> [batch.tolist() for batch in second]
        [[2, 3], [6]]
    """

    def __init__(
        self,
        device: torch.device | str | int | None,
        size: int,
        bs: int,
        training: bool = True,
        *,
        drop_last: bool | None = None,
        generator: torch.Generator | None = None,
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        self._size = as_count(size, "size")
        self._bs = as_count(bs, "bs", 1)
        self._rank = as_count(rank, "rank")
        self._world_size = as_count(world_size, "world_size", 1)
        if rank >= world_size:
            raise ValueError(f"rank must be less than world_size ({world_size}), got {rank}")
        if generator is not None and not isinstance(generator, torch.Generator):
            raise TypeError(f"generator must be a torch.Generator, got {type(generator).__name__}")
        if training and world_size > 1 and generator is None:
            raise ValueError(
                f"training with world_size={world_size} needs a generator, seeded equally on "
                "every rank, so that the ranks share one permutation"
            )
        if training and bs < world_size:
            raise ValueError(
                f"bs is the global batch and must be at least world_size ({world_size}), got {bs}"
            )
        self._device = device
        self._training = training
        self._drop_last = training if drop_last is None else drop_last
        self._generator = generator

    def __len__(self) -> int:
        full, rest = divmod(self._size, self._bs)
        if full and self._drop_last:
            rest = 0
        # A batch of n items reaches ranks 0..n-1; in training, the others take the step too.
        needed = 1 if self._training else self._rank + 1
        return full * (self._bs >= needed) + (rest >= needed)

    def __iter__(self) -> Iterator[Tensor]:
        # Not a generator function: the permutation is drawn now, not at the first `next`.
        batches: Iterable[Tensor]
        if self._training and self._size >= MANY:
            batches = Shuffled(self._size, self._generator).batches(self._bs)
        elif self._training:
            source = self._device if self._generator is None else self._generator.device
            order = torch.randperm(self._size, generator=self._generator, device=source)
            batches = order.to(device=self._device).split(self._bs)
        else:
            bounds = pairwise(chain(range(0, self._size, self._bs), [self._size]))
            batches = (torch.arange(*own, device=self._device) for own in bounds)
        slices = (x.tensor_split(self._world_size)[self._rank] for x in islice(batches, len(self)))
        return (own.to(device=self._device) for own in slices)
