"""Cuts rows into strips and launches the programs on them, as steps of the portable drivers."""

from typing import Any, NamedTuple

import torch
import triton
from torch import Tensor

from .. import portable
from ..interface import Pattern, Rows
from ..portable.overlap import Steps
from ..portable.sets import Matches
from ..portable.spans import Spans, pointers
from . import programs

#: A tile is HEIGHT strips of WIDTH entries. Narrow strips waste few lanes on short rows.
HEIGHT, WIDTH = 32, 16

#: Triton decides this at import, from TRITON_INTERPRET. Its interpreter takes CPU tensors.
INTERPRETED = not isinstance(programs.find_common, triton.JITFunction)


class _Strips(NamedTuple):
    rows: Spans
    owner: Tensor
    stripptr: Tensor

    @staticmethod
    def of(rows: Spans) -> "_Strips":
        stripptr = pointers((rows.length + (WIDTH - 1)) // WIDTH)
        strips = torch.arange(int(stripptr[-1]), device=stripptr.device)
        return _Strips(rows, torch.searchsorted(stripptr[1:], strips, right=True), stripptr)

    def launch(self, program: Any, *args: Any, **constants: Any) -> None:
        count = len(self.owner)
        if count:
            with torch.cuda.device_of(self.owner):  # Triton launches on the current device
                program[(triton.cdiv(count, HEIGHT),)](
                    *(self.owner, self.stripptr, count, *self.rows, *args),
                    **constants,
                    HEIGHT=HEIGHT,
                    WIDTH=WIDTH,
                )


def overlap(
    left: Pattern,
    source: Tensor,
    right: Pattern,
    target: Tensor,
    caps: tuple[int | None, int | None, int | None],
    seed: int,
) -> list[Rows]:
    steps = Steps(_match, _without) if _within_reach(source) else Steps()
    return portable.overlap(left, source, right, target, caps, seed, steps)


def common_sums(pattern: Pattern, source: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    if not _within_reach(source):
        return portable.common_sums(pattern, source, target, weights)
    return portable.common_sums(pattern, source, target, weights.contiguous(), _add_sums)


def _within_reach(tensor: Tensor) -> bool:
    """A program that uses a GPU has CPU graphs too, and compiled kernels cannot read those."""
    return tensor.is_cuda or INTERPRETED


def _match(short: Spans, long: Spans, locate: bool) -> Matches:
    strips = _Strips.of(short)
    ranks, tallies = short.col.new_empty(len(strips.owner), WIDTH), torch.empty_like(strips.owner)
    strips.launch(programs.find_common, *long, ranks, tallies)
    hitptr = pointers(tallies)
    total = int(hitptr[-1])
    col, here, there = (hitptr.new_empty(size) for size in (total, total * locate, total * locate))
    strips.launch(programs.write_common, long.start, ranks, hitptr, col, here, there, LOCATE=locate)
    return Matches(hitptr[strips.stripptr], col, (here, there) if locate else ())


def _without(rows: Spans, gapptr: Tensor, gaps: Tensor) -> Tensor:
    rowptr = pointers(rows.length) - gapptr
    col = rowptr.new_empty(int(rowptr[-1]))
    _Strips.of(rows).launch(programs.write_residual, gapptr, gaps, rowptr, col)
    return col


def _add_sums(short: Spans, long: Spans, weights: Tensor, sums: Tensor) -> None:
    strips = _Strips.of(short)
    parts = sums.new_empty(len(sums), len(strips.owner))
    strips.launch(programs.sum_common, *long, weights, weights.size(1), parts, KINDS=len(weights))
    sums.index_add_(1, strips.owner, parts)
