"""A batch of rows, read where they lie, and the index arithmetic of laying them end to end."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from ..interface import Pattern

#: Entries worked on at once. A CPU wants them in its cache, an accelerator wants few launches.
CPU_CHUNK, DEVICE_CHUNK = 1 << 17, 1 << 24
#: Indices below this are int32, which halves the memory traffic. A search overshoots its row.
NARROW_BELOW = 2**29


class Spans(NamedTuple):
    """Row i is `col[start[i] : start[i] + length[i]]`."""

    col: Tensor
    start: Tensor
    length: Tensor

    def part(self, rows: slice) -> "Spans":
        return Spans(self.col, self.start[rows], self.length[rows])


def spans_of(pattern: Pattern, rows: Tensor) -> Spans:
    start = pattern.rowptr.index_select(0, rows)
    return Spans(pattern.col, start, pattern.rowptr[1:].index_select(0, rows) - start)


def shorter_first(a: Spans, b: Spans) -> tuple[Spans, Spans]:
    """The shorter and the longer row of each pair, for two batches over the same `col`."""
    swap = a.length > b.length
    return (
        Spans(a.col, torch.where(swap, b.start, a.start), torch.minimum(a.length, b.length)),
        Spans(a.col, torch.where(swap, a.start, b.start), torch.maximum(a.length, b.length)),
    )


def chunk_size(device: torch.device) -> int:
    return CPU_CHUNK if device.type == "cpu" else DEVICE_CHUNK


def chunks(work: Tensor) -> list[slice]:
    """Runs of rows whose work is at most the chunk size plus that of one row. Never none."""
    done, size = work.cumsum(0), chunk_size(work.device)
    total = int(done[-1]) if len(work) else 0
    if total <= size:
        return [slice(None)]
    cuts = torch.searchsorted(done, torch.arange(size, total, size, device=work.device), right=True)
    return [slice(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(work)}))]


def index_dtype(bound: int) -> torch.dtype:
    return torch.int32 if bound < NARROW_BELOW else torch.int64


def pointers(sizes: Tensor) -> Tensor:
    """The row pointers of rows of these sizes."""
    rowptr = sizes.new_zeros(len(sizes) + 1, dtype=torch.int64)
    torch.cumsum(sizes, 0, dtype=torch.int64, out=rowptr[1:])
    return rowptr


def owners(sizes: Tensor, total: int) -> Tensor:
    """The row of each entry of rows of these sizes, which add up to `total`."""
    return torch.repeat_interleave(sizes.to(index_dtype(total + len(sizes))), output_size=total)


def count_from(
    start: Tensor, rowptr: Tensor, row: Tensor, dtype: torch.dtype = torch.int64
) -> Tensor:
    """`start[i], start[i] + 1, ...` along each row i; `row` holds each entry's row."""
    shift = (start - rowptr[:-1]).to(dtype).index_select(0, row)
    return shift.add_(torch.arange(len(row), dtype=dtype, device=row.device))


def skips_of(gaps: Tensor) -> Tensor:
    """For sorted gaps in a sequence, how many of its other entries come before each."""
    return gaps - torch.arange(len(gaps), device=gaps.device)


def step_over(skips: Tensor, index: Tensor) -> Tensor:
    """Turns indices that do not count the gaps into indices that do."""
    return index + torch.searchsorted(skips, index, right=True) if len(skips) else index


def all_but(skips: Tensor, total: int, dtype: torch.dtype) -> Tensor:
    """`step_over(skips, arange(total))` in linear time."""
    strides = torch.ones(total + 1, dtype=dtype, device=skips.device)
    strides[:1] = 0
    return strides.index_add_(0, skips, strides.new_ones(len(skips)))[:total].cumsum_(0)
