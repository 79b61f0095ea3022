"""Samples of rows. Uniform draws read only what they keep; weighted ones read the rows."""

from collections.abc import Callable

import torch
from torch import Tensor

from ...interface import Draw, Pattern, Rows
from ..draws import Picks, below, generator_for, leading, uniform_picks
from ..ranking import best_first
from ..spans import chunk_size, pointers, skips_of, step_over
from ..structure import visible_spans


def sample(pattern: Pattern, rows: Tensor, draw: Draw, seed: int) -> tuple[Rows, Tensor | None]:
    hidden = rows[:0] if draw.hidden is None else draw.hidden
    start, length = visible_spans(pattern, rows, hidden)
    generator, factors = generator_for(seed, rows.device), None
    if draw.replace and draw.count:
        picks, factors = _with_replacement(start, length, draw, generator)
    elif draw.weights is not None and draw.count:
        picks, chances = _weighted(start, length, draw.weights, draw.count, generator)
        factors = 1 / chances if draw.reweight else None
    else:
        picks = uniform_picks(length, draw.count, generator)
        if draw.reweight:
            factors = (length.double() / draw.count).clamp_(min=1).index_select(0, picks.row)

    positions = step_over(skips_of(hidden), start.index_select(0, picks.row) + picks.offset)
    col, values = pattern.col.index_select(0, positions).long(), None
    if draw.factor_dtype is not None:
        values = (torch.ones_like(col) if factors is None else factors).to(draw.factor_dtype)
    return Rows(picks.rowptr, col, values), positions if draw.positions else None


def _weighted(
    start: Tensor, length: Tensor, weights: Tensor, k: int, generator: torch.Generator
) -> tuple[Picks, Tensor]:
    """The k smallest keys Exp(1) / weight of each row, and each one's chance of being kept.

    A score is -log(key), which cannot overflow.
    """
    (rowptr, row, offset), is_long = leading(length), length > k
    logs = weights.index_select(0, start.index_select(0, row) + offset).log_()
    scores = logs - torch.empty_like(logs).exponential_(generator=generator).log_()
    order = best_first(row, scores)
    kept = torch.empty_like(row, dtype=torch.bool).scatter_(0, order, offset < k).nonzero()[:, 0]

    row = row[kept]
    first_dropped = order[torch.where(is_long, rowptr[:-1] + k, 0)[row]]
    chances = -torch.expm1(-torch.exp(logs[kept] - scores[first_dropped]))
    picks = Picks(pointers(length.clamp(max=k)), row, offset[kept])
    return picks, torch.where(is_long[row], chances, 1)


def _with_replacement(
    start: Tensor, length: Tensor, draw: Draw, generator: torch.Generator
) -> tuple[Picks, Tensor]:
    """Lays the rows end to end, gives each entry tickets, and tallies whose tickets are drawn."""
    k, rowptr = draw.count, pointers(length)
    ticketptr = None if draw.weights is None else _tickets(start, length, draw.weights)
    bounds = rowptr if ticketptr is None else ticketptr[rowptr]
    first_ticket, num_tickets = bounds[:-1], bounds.diff()

    def entries(rows: Tensor, count: int) -> Tensor:
        tickets = below(num_tickets[rows, None].expand(-1, count), generator)
        tickets = tickets.add_(first_ticket[rows, None]).flatten()
        return tickets if ticketptr is None else _holder(ticketptr, tickets)

    is_drawn = length > (k if draw.keep_short else 0)
    entry, tally = _tally(is_drawn.nonzero()[:, 0], k, entries)
    row, factors = _holder(rowptr, entry), tally.double()
    if draw.reweight:
        held = 1 if ticketptr is None else ticketptr[entry + 1] - ticketptr[entry]
        factors *= num_tickets[row].double() / held / k

    picks = leading(torch.where(is_drawn, torch.searchsorted(entry, rowptr).diff(), length))
    slots = is_drawn.index_select(0, picks.row)
    picks.offset.masked_scatter_(slots, entry - rowptr[row])
    return picks, factors.new_ones(len(slots)).masked_scatter_(slots, factors)


def _tickets(start: Tensor, length: Tensor, weights: Tensor) -> Tensor:
    """Pointers to each entry's tickets, whose number is in proportion to its weight in its row.

    In a running sum of floats, one heavy row would swallow the weights of all later ones.
    """
    _, row, offset = leading(length)
    row = row.long()
    weights = weights[start[row] + offset]
    largest = weights.new_zeros(len(length)).scatter_reduce_(0, row, weights, "amax")
    shares = weights / largest[row] * (2.0**62 / max(len(row), 1))
    return pointers(shares.ceil_().long())


def _holder(rowptr: Tensor, index: Tensor) -> Tensor:
    return torch.searchsorted(rowptr, index, right=True) - 1


def _tally(rows: Tensor, k: int, entries: Callable[[Tensor, int], Tensor]) -> tuple[Tensor, Tensor]:
    """The distinct results of k draws from each row, ascending, and how often each came up."""
    size, found, tallies = chunk_size(rows.device), [], []
    for group in rows.split(max(1, size // k)):
        entry, tally = entries(group, min(k, size)).unique(return_counts=True)
        for done in range(size, k if len(group) else 0, size):  # one row's draws exceed a chunk
            more = entries(group, min(k - done, size))
            entry, slot = torch.cat([entry, more]).unique(return_inverse=True)
            counts = torch.cat([tally, torch.ones_like(more)])
            tally = torch.zeros_like(entry).index_add_(0, slot, counts)
        found.append(entry)
        tallies.append(tally)
    return torch.cat(found), torch.cat(tallies)
