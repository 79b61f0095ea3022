"""Entries out of and back into each of the three containers: COO, CSR and SparseTensor."""

from typing import Any, TypeVar

import torch
from torch import Tensor

from .._graph.autograd import csr_tensor, row_ids
from .._graph.containers import Stored, is_sparse_tensor, stored_values, unwrap, wrap
from ._arguments import Shape, describe
from ._autograd import coo_tensor, plain
from ._coordinates import spans
from ._entries import Entries, pack, unpack, with_true_flag

Sparse = TypeVar("Sparse")


def check_sparse(x: Any) -> None:
    if is_sparse_tensor(x):
        return
    if not isinstance(x, Tensor) or x.layout not in (torch.sparse_coo, torch.sparse_csr):
        hint = "; pass x.to_sparse_coo()" if isinstance(x, Tensor) else ""
        raise TypeError(
            f"x must be a sparse COO or CSR tensor or a SparseTensor, got {describe(x)}{hint}"
        )
    if not x.is_sparse and x.crow_indices().ndim > 1:
        raise ValueError(
            f"a CSR x must have no batch dimensions, got shape {list(x.shape)}; "
            "pass x.to_sparse_coo()"
        )


def is_coo(x: Any) -> bool:
    return isinstance(x, Tensor) and x.is_sparse


def sparse_shape(x: Any) -> Shape:
    return tuple(x.shape[: x.sparse_dim()]) if is_coo(x) else (x.size(0), x.size(1))


def stored_ids(x: Any) -> Tensor:
    """A tensor on the device of `x` whose last dimension has one element per stored entry."""
    return x._indices() if is_coo(x) else unwrap(x, "x").col


def full_shape(x: Any) -> Shape:
    return tuple(x.sizes() if is_sparse_tensor(x) else x.shape)


def entries_of(x: Any) -> Entries:
    """The entries, with a `coalesced` flag that can be trusted. A COO tensor is not sorted."""
    return unpack(with_true_flag(x)) if is_coo(x) else read(x)[0]


def read(x: Any, *, ordered: bool = False) -> tuple[Entries, bool]:
    """The entries, sorted and with duplicates summed, and whether `x` stores them just so.

    A COO tensor's flag is believed, unless the caller needs the entries truly `ordered`.
    """
    if is_coo(x):
        checked = with_true_flag(x) if ordered else x
        return unpack(checked, coalesce=True), checked.is_coalesced()
    stored = unwrap(x, "x")
    row, col = stored.rows, stored.col
    if stored.compressed:
        count = stored.shape[0] + 1
        if len(row) != count or row[0] != 0 or row[-1] != len(col) or (row.diff() < 0).any():
            raise _bad_pointers(stored)
        row = row_ids(row, len(col))
    return _in_order(row, col, stored_values(x), stored.shape)


def read_rows(x: Any, rows: Tensor) -> Entries:
    """At least the entries in `rows`, which are sorted and distinct. `x` is not COO."""
    stored = unwrap(x, "x")
    if not stored.compressed or len(stored.rows) != stored.shape[0] + 1:
        return read(x)[0]
    starts, stops = stored.rows[rows].long(), stored.rows[rows + 1].long()
    if ((starts < 0) | (stops < starts) | (stops > len(stored.col))).any():
        raise _bad_pointers(stored)
    owners, places = spans(starts, stops - starts)
    values = stored_values(x)
    values = None if values is None else values.index_select(0, places)
    return _in_order(rows[owners], stored.col[places], values, stored.shape)[0]


def _bad_pointers(stored: Stored) -> ValueError:
    return ValueError(
        f"the {stored.shape[0] + 1} row pointers of x must rise from 0 to its "
        f"{len(stored.col)} entries"
    )


def _in_order(
    row: Tensor, col: Tensor, values: Tensor | None, shape: Shape
) -> tuple[Entries, bool]:
    if values is None:
        values = torch.ones(len(col), device=col.device)
    entries = Entries(torch.stack([row, col]), values, shape, False)
    # Neither container records whether its rows are sorted and free of duplicates.
    if entries.in_order():
        return entries._replace(coalesced=True), True
    return unpack(pack(entries), coalesce=True), False


def write(x: Any, entries: Entries) -> Any:
    """Coalesced entries in a container of the same kind as `x`."""
    if is_coo(x):
        return pack(entries)
    (row, col), (height, width) = entries.indices, entries.sparse_shape
    rowptr = torch.searchsorted(row.contiguous(), torch.arange(height + 1, device=row.device))
    layout = unwrap(x, "x").layout
    return wrap(layout, rowptr, col.contiguous(), plain(entries.values), (height, width))


def write_values(x: Any, entries: Entries, as_stored: bool) -> Any:
    """As `write`, but shares the pattern of `x` if the entries are still laid out `as_stored`."""
    return replace_values(x, entries.values) if as_stored else write(x, entries)


def like(x: Any, result: Tensor) -> Any:
    """A COO result in the container of `x`, or as it is unless it has two sparse dimensions."""
    if is_coo(x) or result.sparse_dim() != 2:
        return result
    return write(x, unpack(result, coalesce=True))


def replace_values(x: Any, values: Tensor) -> Any:
    """The stored pattern of `x`, shared with it, holding `values`."""
    if is_sparse_tensor(x):
        return x.set_value(values, layout="coo")
    shape = (*sparse_shape(x), *values.shape[1:])
    if x.is_sparse:
        return coo_tensor(x._indices(), values, shape, x.is_coalesced())
    return csr_tensor(x.crow_indices(), x.col_indices(), plain(values), shape)
