"""Counts and weighted sums over common neighbours, of which one chunk exists at a time."""

from collections.abc import Callable

from torch import Tensor

from ..interface import Pattern
from .sets import match
from .spans import Spans, chunks, owners, shorter_first, spans_of


def _add_sums(short: Spans, long: Spans, weights: Tensor, sums: Tensor) -> None:
    rowptr, col, _ = match(short, long, locate=False)
    sums[0] = shared = rowptr.diff()
    if len(weights):
        row = owners(shared, len(col))
        for total, weight in zip(sums[1:], weights, strict=True):
            total.index_add_(0, row, weight.index_select(0, col))


def common_sums(
    pattern: Pattern,
    source: Tensor,
    target: Tensor,
    weights: Tensor,
    add_sums: Callable[[Spans, Spans, Tensor, Tensor], None] = _add_sums,
) -> Tensor:
    sums = weights.new_zeros(1 + len(weights), len(source))
    short, long = shorter_first(spans_of(pattern, source), spans_of(pattern, target))
    for chunk in chunks(short.length) if len(source) else ():
        add_sums(short.part(chunk), long.part(chunk), weights, sums[:, chunk])
    return sums
