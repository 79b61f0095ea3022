"""Entries out of and back into each of the three containers: COO, CSR and SparseTensor."""

from typing import Any

import torch
from torch import Tensor

from .._graph.autograd import csr_tensor, row_ids
from .._graph.containers import is_sparse_tensor, stored_values, unwrap, wrap
from ._arguments import Shape, describe
from ._autograd import coo_tensor, plain
from ._entries import Entries, pack, unpack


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


def read(x: Any) -> tuple[Entries, bool]:
    """The entries, sorted and with duplicates summed, and whether `x` stores them just so."""
    if is_coo(x):
        return unpack(x, coalesce=True), x.is_coalesced()
    stored, values = unwrap(x, "x"), stored_values(x)
    row, col = stored.rows, stored.col
    if stored.compressed:
        count = stored.shape[0] + 1
        if len(row) != count or row[0] != 0 or row[-1] != len(col) or (row.diff() < 0).any():
            raise ValueError(
                f"the {count} row pointers of x must rise from 0 to its {len(col)} entries"
            )
        row = row_ids(row, len(col))
    if values is None:
        values = torch.ones(len(col), device=col.device)
    entries = Entries(torch.stack([row, col]), values, stored.shape, False)
    # Neither container records whether its rows are sorted and free of duplicates.
    if entries.in_order():
        return entries._replace(coalesced=True), True
    return unpack(pack(entries), coalesce=True), False


def write(like: Any, entries: Entries) -> Any:
    """Coalesced entries in a container of the same kind as `like`."""
    if is_coo(like):
        return pack(entries)
    (row, col), (height, width) = entries.indices, entries.sparse_shape
    rowptr = torch.searchsorted(row.contiguous(), torch.arange(height + 1, device=row.device))
    layout = unwrap(like, "x").layout
    return wrap(layout, rowptr, col.contiguous(), plain(entries.values), (height, width))


def replace_values(x: Any, values: Tensor) -> Any:
    """The stored pattern of `x`, shared with it, holding `values`."""
    if is_sparse_tensor(x):
        return x.set_value(values, layout="coo")
    shape = (*sparse_shape(x), *values.shape[1:])
    if x.is_sparse:
        return coo_tensor(x._indices(), values, shape, x.is_coalesced())
    return csr_tensor(x.crow_indices(), x.col_indices(), plain(values), shape)
