"""Converters between sparse containers. Entry (u, v) always stays entry (u, v).

Each takes a SparseTensor, a torch tensor in CSR, COO or CSC layout, a PyG `EdgeIndex` or a scipy
matrix, and gives sorted rows with repeats summed. Values, their trailing dimensions, their
gradient and the shape survive. An `EdgeIndex` has no values, so its entries hold 1.
The result shares memory with the input where the layout allows.
"""

import sys
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._kernels import Rows, backend_for
from . import patterns
from .arguments import Size, as_edges, as_shape, check_mirrorable, check_per_edge
from .autograd import csr_tensor, row_ids
from .containers import Adjacency, Declared, Layout, unwrap, wrap
from .eager import eager
from .edits import is_watched, mark_ours
from .view import view

__all__ = ["from_edge_index", "to_coo", "to_csr", "to_edge_index", "to_scipy", "to_sparse_tensor"]

_REDUCTIONS = {"sum": "sum", "mean": "mean", "min": "amin", "max": "amax"}


@eager
def to_sparse_tensor(x: Any) -> Adjacency:
    """`x` as a `torch_sparse.SparseTensor`. Raises ImportError without torch_sparse.

    Args:
        x: an adjacency, a torch CSC tensor, a PyG `EdgeIndex` or a scipy matrix.

    Returns:
        The same entries, in sorted rows with repeats summed.
    """
    return _convert(x, "SparseTensor")


@eager
def to_csr(x: Any) -> Tensor:
    """`x` as a torch CSR tensor.

    Args:
        x: an adjacency, a torch CSC tensor, a PyG `EdgeIndex` or a scipy matrix.

    Returns:
        The same entries, in sorted rows with repeats summed. Indices are int64.

    >>> to_csr(torch.eye(2).to_sparse_csc()).crow_indices()
    tensor([0, 1, 2])
    """
    return _convert(x, "csr")


@eager
def to_coo(x: Any) -> Tensor:
    """`x` as a torch COO tensor.

    Args:
        x: an adjacency, a torch CSC tensor, a PyG `EdgeIndex` or a scipy matrix.

    Returns:
        The same entries, coalesced.

    >>> to_coo(torch.eye(2).to_sparse_csr()).indices().tolist()
    [[0, 1], [0, 1]]
    """
    return _convert(x, "coo")


@eager
def to_scipy(x: Any) -> Any:
    """`x` as a `scipy.sparse.csr_array`, which holds no gradient and no vector entries.

    Args:
        x: an adjacency, a torch CSC tensor, a PyG `EdgeIndex` or a scipy matrix.

    Returns:
        The same entries on the CPU. Half-precision values, which scipy lacks, become float32.

    >>> to_scipy(torch.eye(2).to_sparse()).toarray().tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    import scipy.sparse

    (rowptr, col, values), shape = _rows_of(x)
    values = torch.ones(len(col)) if values is None else values
    if values.dim() != 1:
        raise ValueError(
            f"scipy holds one number in each entry, but x holds {list(values.shape[1:])}"
        )
    if values.is_floating_point() and values.itemsize < 4:
        values = values.float()
    return scipy.sparse.csr_array(
        tuple(array.numpy(force=True) for array in (values, col, rowptr)), shape=shape
    )


@eager
def to_edge_index(x: Any) -> tuple[Tensor, Tensor]:
    """`x` as a list of edges, with rows in `edge_index[0]`. For PyG's `adj_t`, flip the result.

    Args:
        x: an adjacency, a torch CSC tensor, a PyG `EdgeIndex` or a scipy matrix.

    Returns:
        `(edge_index, edge_weight)` of shapes `[2, E]` and `[E, ...]`. The weights are ones if `x`
        stores none.

    >>> to_edge_index(torch.tensor([[0.0, 3.0], [0.0, 0.0]]).to_sparse())
    (tensor([[0],
            [1]]), tensor([3.]))
    """
    (rowptr, col, values), _ = _rows_of(x)
    edge_index = torch.stack([row_ids(rowptr, len(col)), col])
    return edge_index, torch.ones(len(col), device=col.device) if values is None else values


@eager
def from_edge_index(
    edge_index: Tensor,
    size: Size,
    *,
    edge_weight: Tensor | None = None,
    undirected: bool = False,
    reduce: str = "sum",
) -> Tensor:
    """The adjacency of a list of edges. Costs one sort.

    Args:
        edge_index: `[2, E]`.
        size: `n` for a square matrix, or `(m, n)`.
        edge_weight: `[E, ...]`. Without it every entry holds 1, however often it is listed.
        undirected: add each reverse edge that is missing, with the weight of its mirror image.
        reduce: how the weights of repeats merge: "sum", "mean", "min" or "max".

    Returns:
        A torch CSR tensor whose row `u` lists each `v` of an edge `(u, v)`.

    >>> from_edge_index(torch.tensor([[0, 0], [1, 1]]), 2, undirected=True).to_dense()
    tensor([[0., 1.],
            [1., 0.]])
    """
    shape = as_shape(size)
    check_mirrorable(shape, undirected)
    row, col = as_edges(edge_index, shape)
    if reduce not in list(_REDUCTIONS):
        raise ValueError(f"reduce must be one of {', '.join(_REDUCTIONS)}, got {reduce!r}")

    keys, n = row * shape[1] + col, shape[1]
    if edge_weight is None:
        keys = torch.cat([keys, col * n + row]) if undirected else keys
        keys, values = backend_for(keys.device).distinct(keys), None
    else:
        check_per_edge(edge_weight, "edge_weight", row)
        keys, values = _merge(keys, edge_weight, reduce)
        if undirected:
            # A stable sort puts a given edge ahead of the mirror image that lands on it.
            both, order = torch.cat([keys, keys % n * n + keys // n]).sort(stable=True)
            keep = both.diff(prepend=both.new_full((1,), -1)) > 0
            keys, values = both[keep], values[order[keep] % max(len(keys), 1)]
    return wrap("csr", *patterns.split_keys(keys, shape), values, shape)


def _merge(keys: Tensor, values: Tensor, reduce: str) -> tuple[Tensor, Tensor]:
    keys, slot = keys.unique(return_inverse=True)
    if reduce == "mean" and not (values.is_floating_point() or values.is_complex()):
        values = values.to(torch.get_default_dtype())
    merged = values.new_zeros(len(keys), *values.shape[1:])
    if reduce == "sum":
        return keys, merged.index_add(0, slot, values)
    if reduce != "mean" and len(keys):
        # Torch shares the gradient of a minimum with a starting value that equals it.
        merged = merged.fill_(torch.nan) if merged.is_floating_point() else merged
    slot = slot.view(-1, *[1] * (values.dim() - 1)).expand_as(values)
    return keys, merged.scatter_reduce(0, slot, values, _REDUCTIONS[reduce], include_self=False)


def _convert(x: Any, layout: Layout) -> Adjacency:
    rows, shape = _rows_of(x)
    result, source = wrap(layout, *rows, shape), x.adj if isinstance(x, Declared) else x
    return mark_ours(result, is_watched(source))


def _rows_of(x: Any) -> tuple[Rows, tuple[int, int]]:
    graph = view(_as_adjacency(x.adj if isinstance(x, Declared) else x), "x")
    stored, pattern = unwrap(graph.adj, "x"), graph.pattern
    canonical = graph.order is None
    rowptr = stored.rows.long() if canonical and stored.compressed else pattern.rowptr.clone()
    col = stored.col.long() if canonical else pattern.col.to(torch.int64, copy=True)
    return Rows(rowptr.contiguous(), col.contiguous(), graph.values()), graph.shape


def _as_adjacency(x: Any) -> Adjacency:
    """Rewraps what only converters take. The view checks the result."""
    if (scipy_sparse := sys.modules.get("scipy.sparse")) and scipy_sparse.issparse(x):
        return _from_scipy(x)
    if isinstance(x, Tensor) and hasattr(x, "get_sparse_size"):  # PyG's EdgeIndex
        return from_edge_index(x, tuple(x.get_sparse_size()))
    if isinstance(x, Tensor) and x.layout == torch.sparse_csc and x.dim() - x.dense_dim() == 2:
        shape = x.size(1), x.size(0), *x.shape[2:]
        return _transpose(csr_tensor(x.ccol_indices(), x.row_indices(), x.values(), shape))
    return x


def _transpose(adj: Tensor) -> Tensor:
    edge_index, values = to_edge_index(adj)
    return from_edge_index(edge_index.flip(0), (adj.size(1), adj.size(0)), edge_weight=values)


def _from_scipy(x: Any) -> Tensor:
    if x.ndim != 2:
        raise ValueError(f"x must be a matrix, got shape {list(x.shape)}")
    if x.format == "csc":  # scipy's own conversions follow the indices unchecked
        return _transpose(_from_scipy(x.T))
    if x.format == "csr":
        return csr_tensor(_shared(x.indptr), _shared(x.indices), _shared(x.data), x.shape)
    x = x.tocoo()
    indices = torch.stack([_shared(x.row), _shared(x.col)])
    return from_edge_index(indices, x.shape, edge_weight=_shared(x.data))


def _shared(array: np.ndarray) -> Tensor:
    wide_unsigned = array.dtype.kind == "u" and array.itemsize > 1  # torch cannot add those
    dtype = np.int64 if wide_unsigned else None
    return torch.from_numpy(np.require(array, dtype, ["C_CONTIGUOUS", "WRITEABLE"]))
