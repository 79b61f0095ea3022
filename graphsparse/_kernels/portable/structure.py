"""Copies of a pattern: checked, thinned, or of some rows only."""

import torch
from torch import Tensor

from ..interface import Pattern, Rows, column_dtype
from .spans import all_but, count_from, index_dtype, owners, pointers, skips_of, spans_of, step_over


def adopt(rowptr: Tensor, col: Tensor, shape: tuple[int, int]) -> Pattern | None:
    # Nothing follows an unchecked index: on a GPU that would end the process's use of the device.
    in_order = torch.ones(len(col) + 1, dtype=torch.bool, device=col.device)
    in_order[1:-1] = col[1:] > col[:-1]
    in_order.index_fill_(0, rowptr.clamp(0, len(col)), True)
    rules = [rowptr[0] == 0, rowptr[-1] == len(col), (rowptr[1:] >= rowptr[:-1]).all()]
    if len(col):
        lowest, highest = col.aminmax()
        rules += [in_order.all(), lowest >= 0, highest < shape[1]]
    if not torch.stack(rules).all():
        return None
    return Pattern(rowptr.clone(), col.to(column_dtype(shape[1]), copy=True), shape)


def delete(pattern: Pattern, hidden: Tensor, values: Tensor | None) -> tuple[Pattern, Rows]:
    stored = len(pattern.col)
    kept = all_but(skips_of(hidden), stored - len(hidden), index_dtype(stored))
    rowptr = pattern.rowptr - torch.searchsorted(hidden, pattern.rowptr)
    col = pattern.col.index_select(0, kept)
    values = None if values is None else values.index_select(0, kept)
    rows = Rows(rowptr.clone(), col.to(torch.int64, copy=True), values)
    return Pattern(rowptr, col, pattern.shape), rows


def transpose(pattern: Pattern, order: bool) -> tuple[Pattern, Tensor | None]:
    m, n = pattern.shape
    row, origin = pattern.col.sort(stable=True)
    rowptr = torch.searchsorted(row, torch.arange(n + 1, dtype=row.dtype, device=row.device))
    col = owners(pattern.rowptr.diff(), len(row))[origin].to(column_dtype(m))
    return Pattern(rowptr, col, (n, m)), origin if order else None


def take_rows(pattern: Pattern, rows: Tensor, hidden: Tensor) -> Pattern:
    start, length = visible_spans(pattern, rows, hidden)
    rowptr = pointers(length)
    index = count_from(start, rowptr, owners(length, int(rowptr[-1])))
    col = pattern.col.index_select(0, step_over(skips_of(hidden), index))
    return Pattern(rowptr, col, (len(rows), pattern.shape[1]))


def visible_spans(pattern: Pattern, rows: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
    """The start and length that each row would have if the hidden positions were deleted."""
    _, start, length = spans_of(pattern, rows)
    if len(hidden) == 0:
        return start, length
    before = torch.searchsorted(hidden, start)
    return start - before, length - (torch.searchsorted(hidden, start + length) - before)
