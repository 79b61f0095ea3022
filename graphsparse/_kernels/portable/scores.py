"""Counts and weighted sums over common neighbours, of which one chunk exists at a time."""

from torch import Tensor

from ..interface import Pattern
from .sets import match
from .spans import chunks, owners, shorter_first, spans_of


def common_sums(pattern: Pattern, source: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    sums = weights.new_zeros(1 + len(weights), len(source))
    short, long = shorter_first(spans_of(pattern, source), spans_of(pattern, target))
    for chunk in chunks(short.length) if len(source) else ():
        rowptr, col, _ = match(short.part(chunk), long.part(chunk), locate=False)
        sums[0, chunk] = shared = rowptr.diff()
        if len(weights):
            row = owners(shared, len(col))
            for total, weight in zip(sums[1:, chunk], weights, strict=True):
                total.index_add_(0, row, weight.index_select(0, col))
    return sums
