"""Launches the programs. A GPU ends most of them before the host has issued the next, so the time
of a call is mainly its number of torch calls, launches and waits.
"""

from typing import Any

import torch
from torch import Tensor

from ..interface import Caps, Pattern, Rows
from ..portable.overlap import overlap as portable_overlap
from ..portable.scores import common_sums as portable_common_sums
from ..portable.sets import Matches
from ..portable.spans import owners
from . import programs

#: A tile is HEIGHT strips of WIDTH entries. Narrow strips waste few lanes on short rows.
HEIGHT, WIDTH = 32, 16
#: Pairs for each program, in those that give a pair one lane.
_PAIRS = 256


def find(pattern: Pattern, row: Tensor, col: Tensor) -> Tensor:
    positions, count = torch.empty_like(row), row.numel()
    _launch(programs.find, count, _PAIRS, pattern.rowptr, pattern.col, row, col, count, positions)
    return positions


def overlap(
    left: Pattern,
    source: Tensor,
    right: Pattern,
    target: Tensor,
    caps: Caps,
    seed: int,
) -> list[Rows]:
    if any(cap is not None and cap < left.shape[1] for cap in caps):
        return portable_overlap(left, source, right, target, caps, seed, _common)
    a, b = (left, source), (right, target)
    sets = (*a, *b, True), (*a, *b, False), (*b, *a, False)
    return [_select(*args) for args, cap in zip(sets, caps, strict=True) if cap is not None]


def common_sums(pattern: Pattern, source: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    if torch.are_deterministic_algorithms_enabled():  # strips are added up as they finish
        return portable_common_sums(pattern, source, target, weights)
    kinds, columns = weights.shape
    sums = weights.new_zeros(1 + kinds, source.numel())
    strips = _Strips(pattern, source, pattern, target, shared=True)
    strips.launch(programs.add_up, weights.contiguous(), columns, sums, KINDS=kinds)
    return sums


class _Strips:
    """A batch of pairs, with the rows that are read cut into strips."""

    def __init__(
        self, left: Pattern, source: Tensor, right: Pattern, target: Tensor, shared: bool
    ) -> None:
        pairs = source.numel()
        self.ptr = source.new_empty(pairs + 1)
        self._args = left.rowptr, left.col, source, right.rowptr, right.col, target, pairs, self.ptr
        self._constants = {"SHARED": shared, "WIDTH": WIDTH}
        _launch(programs.count_strips, pairs, _PAIRS, *self._args, **self._constants)
        self.count = int(self.ptr.cumsum_(0)[-1])

    def launch(self, program: Any, *args: Any, **constants: Any) -> None:
        args = *self._args, self.count, *args
        _launch(program, self.count, HEIGHT, *args, **constants, **self._constants)


def _launch(program: Any, count: int, size: int, *args: Any, **constants: Any) -> None:
    """One program for each `size` of `count` items, and one even for none."""
    with torch.cuda.device_of(args[0]):  # Triton launches on the current device
        program[(max(-(-count // size), 1),)](*args, **constants, SIZE=size)


def _select(left: Pattern, source: Tensor, right: Pattern, target: Tensor, shared: bool) -> Rows:
    """a & b if `shared`, else a - b."""
    strips = _Strips(left, source, right, target, shared)
    notes, keptptr = source.new_empty(strips.count), source.new_empty(strips.count + 1)
    strips.launch(programs.mark, notes, keptptr)
    rowptr = keptptr.cumsum_(0).index_select(0, strips.ptr)
    total = int(keptptr[-1])
    col, values = source.new_empty(total), source.new_empty(total, dtype=torch.float32)
    strips.launch(programs.write, notes, keptptr, col, values)
    return Rows(rowptr, col, values)


def _common(left: Pattern, source: Tensor, right: Pattern, target: Tensor, locate: bool) -> Matches:
    rowptr, col, _ = _select(left, source, right, target, shared=True)
    if not locate:
        return Matches(rowptr, col, ())
    pair = owners(rowptr.diff(), len(col))
    return Matches(rowptr, col, (find(left, source[pair], col), find(right, target[pair], col)))
