"""Builds and reads the three kinds of adjacency without going through graphsparse."""

import os

import pytest
import torch

LAYOUTS = ("SparseTensor", "csr", "coo")


def require_torch_sparse():
    """The real torch_sparse. Without it the test skips, or fails where it is required."""
    try:
        import torch_sparse
    except (ImportError, OSError):
        if os.environ.get("GRAPHSPARSE_REQUIRE_TORCH_SPARSE"):
            raise
        pytest.skip("needs torch_sparse: run `make setup` with micromamba on PATH")
    return torch_sparse


def build(layout, row, col, shape, values=None):
    """An adjacency that stores exactly these entries, repeats and column order included."""
    row, col = (torch.as_tensor(ids, dtype=torch.long) for ids in (row, col))
    if values is None and layout != "SparseTensor":
        values = torch.ones(len(row), device=row.device)
    size = shape if values is None else (*shape, *values.shape[1:])
    if layout == "coo":
        return torch.sparse_coo_tensor(torch.stack([row, col]), values, size)
    row, order = row.sort(stable=True)
    col, values = col[order], None if values is None else values[order]
    if layout == "csr":
        rowptr = torch.searchsorted(row, torch.arange(shape[0] + 1, device=row.device))
        return torch.sparse_csr_tensor(rowptr, col, values, size)
    return require_torch_sparse().SparseTensor(
        row=row, col=col, value=values, sparse_sizes=shape, is_sorted=True
    )


def from_dense(layout, matrix):
    row, col = matrix.nonzero().t()
    return build(layout, row, col, tuple(matrix.shape), matrix[row, col])


def layout_of(adj):
    if not isinstance(adj, torch.Tensor):
        return type(adj).__name__
    return {torch.sparse_csr: "csr", torch.sparse_coo: "coo"}[adj.layout]


def shape_of(adj):
    return adj.size(0), adj.size(1)


def entries(adj):
    """(row, col, values) as stored."""
    if layout_of(adj) == "SparseTensor":
        row, col, values = adj.coo()
        return row, col, torch.ones(len(col), device=col.device) if values is None else values
    if layout_of(adj) == "coo":
        return *adj._indices(), adj.values() if adj.is_coalesced() else adj._values()
    return torch.repeat_interleave(adj.crow_indices().diff()), adj.col_indices(), adj.values()


def to_dense(adj):
    row, col, values = entries(adj)
    zeros = values.new_zeros(*shape_of(adj), *values.shape[1:])
    return zeros.index_put((row, col), values, accumulate=True)


def row_lists(adj):
    """Each row's columns, in stored order."""
    rows = [[] for _ in range(adj.size(0))]
    row, col, _ = entries(adj)
    for u, v in zip(row.tolist(), col.tolist(), strict=True):
        rows[u].append(v)
    return rows
