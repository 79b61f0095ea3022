"""Looking ids up: in a range, in a pattern, or among those seen before."""

import torch
from torch import Tensor

from ..interface import Pattern
from .spans import chunk_size, index_dtype, owners, spans_of


def in_range(ids: Tensor, bound: int) -> bool:
    if len(ids) == 0:
        return True
    lowest, highest = torch.stack(ids.aminmax()).tolist()
    return lowest >= 0 and highest < bound


def equal(a: Tensor, b: Tensor) -> bool:
    return bool((a == b).all())


def search(
    col: Tensor, first: Tensor, last: Tensor, wanted: Tensor, longest: int
) -> tuple[Tensor, Tensor]:
    """Whether each wanted id is in its sorted `col[first : last + 1]`, and if so where.

    No range is empty or longer than `longest`. All the binary searches advance together, which
    `torch.searchsorted` cannot do on ranges of unlike length. Overwrites `first`.
    """
    at, probe, seen = first, torch.empty_like(first), torch.empty_like(wanted)
    for bit in reversed(range((longest - 1).bit_length())):
        # A range reads as if its last entry went on for ever, so `at` may pass its end.
        torch.add(at, 1 << bit, out=probe).clamp_(max=last)
        at.add_(torch.index_select(col, 0, probe, out=seen).le_(wanted), alpha=1 << bit)
    return col.index_select(0, at.clamp_(max=last)) == wanted, at


def find(pattern: Pattern, row: Tensor, col: Tensor) -> Tensor:
    positions, stored = torch.full_like(row, -1), len(pattern.col)
    if stored == 0:
        return positions
    size, dtype, longest = chunk_size(row.device), index_dtype(stored), pattern.cached(_longest_row)
    for begin in range(0, len(row), size):
        part = slice(begin, begin + size)
        _, start, length = spans_of(pattern, row[part])
        last = (start + length - 1).clamp_(min=0).to(dtype)  # an empty row borrows an entry
        wanted = col[part].to(pattern.col.dtype)
        found, at = search(pattern.col, start.to(dtype), last, wanted, longest)
        positions[part] = at.masked_fill_(~found | (length == 0), -1)
    return positions


def distinct(keys: Tensor) -> Tensor:
    return keys.unique()


def relabel(known: Tensor, ids: Tensor, bound: int) -> tuple[Tensor, Tensor]:
    keys, slot = torch.cat([known, ids]).unique(return_inverse=True)
    index = torch.arange(len(slot), device=ids.device)
    first = torch.full_like(keys, len(slot)).scatter_reduce_(0, slot, index, "amin")[slot]
    numbered = (first == index) | (index < len(known))  # a repeat in `known` uses up a number
    labels = numbered.cumsum(0)[first[len(known) :]] - 1
    return labels, numbered[len(known) :].nonzero().flatten()


def sort_rows(rowptr: Tensor, col: Tensor) -> tuple[Tensor, Tensor]:
    width = col.max() + 1 if len(col) else 0
    order = (owners(rowptr.diff(), len(col)).long() * width + col).argsort()
    return col[order], order


def _longest_row(pattern: Pattern) -> int:
    return int(pattern.rowptr.diff().max())
