"""Uniform random indices, from a torch generator that one call owns."""

from typing import NamedTuple

import torch
from torch import Tensor

from .spans import owners, pointers


class Picks(NamedTuple):
    """Some entries of each row of a batch, in order."""

    rowptr: Tensor
    row: Tensor
    offset: Tensor  # within the row


def generator_for(seed: int, device: torch.device) -> torch.Generator:
    return torch.Generator(device).manual_seed(seed)


def below(bound: Tensor, generator: torch.Generator) -> Tensor:
    """A uniform integer in [0, bound) for each positive bound."""
    unit = torch.rand(bound.shape, generator=generator, dtype=torch.float64, device=bound.device)
    return unit.mul_(bound).long().clamp_(max=bound - 1)


def leading(sizes: Tensor) -> Picks:
    """The first `sizes[i]` entries of each row i."""
    rowptr = pointers(sizes)
    row = owners(sizes, int(rowptr[-1]))
    offset = torch.arange(len(row), device=row.device) - rowptr.index_select(0, row)
    return Picks(rowptr, row, offset)


def uniform_picks(length: Tensor, k: int, generator: torch.Generator) -> Picks:
    """k entries of each row, every subset equally likely; shorter rows stay whole."""
    picks, is_long = leading(length.clamp(max=k)), length > k
    if k and len(n := length[is_long]):
        picks.offset.masked_scatter_(is_long.index_select(0, picks.row), _floyd(n, k, generator))
    return picks


def _floyd(n: Tensor, k: int, generator: torch.Generator) -> Tensor:
    """[len(n), k]: ascending, distinct draws from each [0, n), at a cost that ignores n.

    Step i of Floyd's algorithm draws from [0, n - k + i], and takes the top of that range if the
    draw is already taken. Here all steps run at once. A draw is taken if an earlier step drew it
    too, or if it is the top of an earlier step whose own draw was taken.
    """
    step, spare = torch.arange(k, device=n.device), n[:, None] - k
    top = spare + step
    drawn = below(top + 1, generator)
    ordered, order = drawn.sort(dim=1, stable=True)
    taken = torch.zeros_like(drawn, dtype=torch.bool)
    taken.scatter_(1, order[:, 1:], ordered[:, 1:] == ordered[:, :-1])
    earlier = torch.where(drawn >= spare, drawn - spare, step)
    for _ in range((k - 1).bit_length()):  # each round doubles how far back a chain is followed
        taken |= taken.gather(1, earlier)
        earlier = earlier.gather(1, earlier)
    return torch.where(taken, top, drawn).sort(dim=1).values
