"""A pattern as the set kernels read it: sorted rows, and bit sets for the dense ones."""

from typing import NamedTuple

import numpy as np

from ...interface import Pattern
from ..runtime.chunks import Chunks
from ..runtime.jit import Array, kernel, primitive
from ..vector.blocks import STEP
from ..vector.words import between, prefetch, smaller

#: A row this dense gets a bit set, which is then no larger than the row itself.
_DENSE = 1 / 32
#: How many pairs ahead the rows are prefetched; their pointers come twice as far ahead.
_AHEAD = 8


class RowSets(NamedTuple):
    rowptr: Array
    col: Array
    longest: int  # the length of the longest row
    dense_from: int  # rows at least this long have a bit set
    bits: Array  # int64 words: one bit set after another
    bits_at: Array  # where each dense row's bit set starts
    words: int  # in one bit set


def longest_row(pattern: Pattern) -> int:
    return int(np.diff(pattern.rowptr.numpy()).max(initial=0))


def row_sets(pattern: Pattern) -> RowSets:
    rowptr, col = pattern.rowptr.numpy(), pattern.col.numpy()
    longest, words = pattern.cached(longest_row), -(-pattern.shape[1] // 64)
    dense_from = max(int(64 * words * _DENSE), 1)
    if longest < dense_from:
        return RowSets(rowptr, col, longest, dense_from, rowptr[:0], rowptr[:0], words)
    dense = np.diff(rowptr) >= dense_from
    bits_at = (dense.cumsum() - dense) * words
    bits = np.zeros(dense.sum() * words, np.int64)
    graph = RowSets(rowptr, col, longest, dense_from, bits, bits_at, words)
    Chunks(len(dense), 2 * len(col), rowptr).run(_set_bits, graph)
    return graph


@primitive
def row_of(graph: RowSets, u: int) -> tuple[Array, Array]:
    """The row's sorted columns, and its bit set, which is empty if it has none."""
    row = between(graph.col, graph.rowptr[np.uint64(u)], graph.rowptr[np.uint64(u + 1)])
    if len(row) < graph.dense_from:
        return row, between(graph.bits, 0, 0)
    at = graph.bits_at[np.uint64(u)]
    return row, between(graph.bits, at, at + graph.words)


@primitive
def prefetch_rows(graph: RowSets, rows: Array, i: int) -> None:
    """Starts loading the rows that a loop at `rows[i]` will soon read."""
    if i + 2 * _AHEAD < len(rows):
        prefetch(graph.rowptr, rows[np.uint64(i + 2 * _AHEAD)])
        u = rows[np.uint64(i + _AHEAD)]
        start, stop = graph.rowptr[np.uint64(u)], graph.rowptr[np.uint64(u + 1)]
        # A block waits for its cache line even where the lanes in it are masked off.
        last = start + ((stop - start - 1) | (STEP - 1))
        prefetch(graph.col, start)
        prefetch(graph.col, smaller(start + 16, last))
        prefetch(graph.col, smaller(start + 32, last))
        prefetch(graph.col, last)
        if 48 < stop - start < graph.dense_from:
            for at in range(start + 48, smaller(last, start + 512), 16):
                prefetch(graph.col, at)


@kernel
def _set_bits(thread: int, start: int, stop: int, graph: RowSets) -> None:
    for u in range(start, stop):
        row, bits = row_of(graph, u)
        if len(bits):
            word = index = 0  # rows are sorted, so each word is built up in a register
            for v in row:
                word = (word if v >> 6 == index else 0) | 1 << (v & 63)
                index = v >> 6
                bits[index] = word
