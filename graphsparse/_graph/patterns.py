"""Builds patterns from checked ids, and derives one pattern from another.

A *key* is `row * columns + col`; keys sort as the entries of a CSR matrix do.
"""

import torch
from torch import Tensor

from .._kernels import Pattern, RemotePattern, backend_for, backend_of, column_dtype
from .arguments import as_shape
from .autograd import row_ids


def split_keys(keys: Tensor, shape: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """(rowptr, col) of sorted keys."""
    starts = torch.arange(shape[0] + 1, device=keys.device) * shape[1]
    return torch.searchsorted(keys, starts), keys % max(shape[1], 1)


def from_keys(keys: Tensor, shape: tuple[int, int]) -> Pattern:
    """The pattern of sorted, distinct keys."""
    rowptr, col = split_keys(keys, shape)
    return Pattern(rowptr, col.to(column_dtype(shape[1])), shape)


def from_pairs(row: Tensor, col: Tensor, shape: tuple[int, int]) -> Pattern:
    return from_keys(backend_for(row.device).distinct(row * shape[1] + col), shape)


def entries(pattern: Pattern) -> tuple[Tensor, Tensor]:
    """(row, col) as int64, sharing no memory with the pattern."""
    return row_ids(pattern.rowptr, len(pattern.col)), pattern.col.to(torch.int64, copy=True)


def rows_at(pattern: Pattern, positions: Tensor) -> Tensor:
    return torch.searchsorted(pattern.rowptr, positions, right=True) - 1


def pairs_at(pattern: Pattern, positions: Tensor) -> tuple[Tensor, Tensor]:
    """Their rows and columns."""
    if isinstance(pattern, RemotePattern):
        return tuple(pattern.backend.pairs_at(positions))
    return rows_at(pattern, positions), pattern.col[positions].long()


def degrees(pattern: Pattern, rows: Tensor) -> Tensor:
    return pattern.rowptr[1:].index_select(0, rows) - pattern.rowptr.index_select(0, rows)


def transposed(pattern: Pattern) -> Pattern:
    as_shape(pattern.shape[::-1], "the graph's transpose")
    return backend_for(pattern.device).transpose(pattern, False)[0]


def equal(a: Pattern, b: Pattern) -> bool:
    return torch.equal(a.rowptr, b.rowptr) and torch.equal(a.col, b.col)


def is_symmetric(pattern: Pattern) -> bool:
    if pattern.shape[0] != pattern.shape[1]:
        return False
    other = transposed(pattern)
    if equal(pattern, other):
        return True
    pattern.assume(transposed, other)
    return False


def loops(pattern: Pattern) -> Tensor:
    """The positions of a square pattern's self-loops."""
    nodes = torch.arange(pattern.shape[0], device=pattern.device)
    return locate(pattern, nodes, nodes, undirected=False)


def loop_free(pattern: Pattern) -> Pattern:
    """The pattern less its self-loops, which only a square one can have."""
    if pattern.shape[0] != pattern.shape[1] or len(pattern.cached(loops)) == 0:
        return pattern
    return pattern.cached(_without_loops)


def _without_loops(pattern: Pattern) -> Pattern:
    nodes = torch.arange(pattern.shape[0], device=pattern.device)
    return backend_for(pattern.device).take_rows(pattern, nodes, pattern.cached(loops))


def inherit(pattern: Pattern, parent: Pattern, mirrored: bool) -> None:
    """Passes on what stays true when entries are deleted, both ways if `mirrored`."""
    if mirrored and parent.known(is_symmetric):
        pattern.assume(is_symmetric, True)
    if (found := parent.known(loops)) is not None and len(found) == 0:
        pattern.assume(loops, found)


def locate(pattern: Pattern, row: Tensor, col: Tensor, undirected: bool) -> Tensor:
    """The sorted, distinct positions of those pairs that are stored."""
    if undirected:
        row, col = torch.cat([row, col]), torch.cat([col, row])
    backend = backend_of(pattern)
    positions = backend.distinct(backend.find(pattern, row, col))
    return positions[1:] if len(positions) and positions[0] < 0 else positions


def visible_rows(pattern: Pattern, rows: Tensor, hidden: Tensor) -> tuple[Pattern, Tensor]:
    """A pattern of just these rows, less the hidden positions, and each row's index in it."""
    if len(hidden) == 0 and not isinstance(pattern, RemotePattern):
        return pattern, rows
    backend = backend_of(pattern)
    needed = backend.distinct(rows)
    index, _ = backend.relabel(needed, rows, pattern.shape[0])
    return backend.take_rows(pattern, needed, hidden), index
