"""The two steps of an overlap that read whole rows."""

from typing import NamedTuple

import torch
from torch import Tensor

from .lookup import search
from .spans import Spans, all_but, count_from, index_dtype, owners, pointers, skips_of


class Matches(NamedTuple):
    """The columns that each pair of rows shares."""

    rowptr: Tensor
    col: Tensor
    positions: tuple[Tensor, ...]  # in the first row and in the second; () unless asked for


def match(short: Spans, long: Spans, locate: bool) -> Matches:
    """Searches for each entry of a short row in its long row, which is at least as long."""
    rowptr = pointers(short.length)
    total, longest = torch.stack([rowptr[-1], long.length.max()]).tolist()
    dtype, row = index_dtype(max(len(short.col), len(long.col), total)), owners(short.length, total)
    here = count_from(short.start, rowptr, row, dtype)
    wanted = short.col.index_select(0, here)
    first, last = (
        ends.to(dtype).index_select(0, row) for ends in (long.start, long.start + long.length - 1)
    )
    found, there = search(long.col, first, last, wanted, longest)
    hits = found.nonzero()[:, 0]
    positions = (here.index_select(0, hits), there.index_select(0, hits)) if locate else ()
    return Matches(torch.searchsorted(hits, rowptr), wanted.index_select(0, hits), positions)


def without(rows: Spans, gapptr: Tensor, gaps: Tensor) -> Tensor:
    """The rows' columns, less those at the positions `gaps[gapptr[i] : gapptr[i + 1]]` of row i."""
    shift, skips = end_to_end(rows, gapptr, gaps)
    sizes = rows.length - gapptr.diff()
    total = int(sizes.sum())
    dtype = index_dtype(max(len(rows.col), total + len(gaps)))
    shift = shift.to(dtype).index_select(0, owners(sizes, total))
    return rows.col.index_select(0, all_but(skips, total, dtype).add_(shift))


def end_to_end(rows: Spans, gapptr: Tensor, gaps: Tensor) -> tuple[Tensor, Tensor]:
    """For the rows laid end to end: what turns each one's indices into positions, and the skips."""
    shift = rows.start - pointers(rows.length)[:-1]
    return shift, skips_of(gaps - shift.index_select(0, owners(gapptr.diff(), len(gaps))))
