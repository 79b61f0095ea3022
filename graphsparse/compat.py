"""A drop-in for the `utils.py` of the Neural Common Neighbor code and its descendants.

Replace `from utils import ...` with `from graphsparse.compat import ...`. Names, parameters, sets
and sampling distributions are the same: the three samplers draw with replacement and ignore
stored values. Results have the input's container, and are the caller's to change in place.

Wang, Yang and Zhang, "Neural Common Neighbor with Completion for Link Prediction", 2024
(arXiv 2302.00890).
"""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor

from ._graph.arguments import as_count, as_integers, as_shape, draw_seed
from ._graph.containers import Adjacency
from ._graph.convert import from_edge_index, to_coo, to_edge_index, to_sparse_tensor
from ._graph.eager import eager
from ._graph.view import view
from ._kernels import Draw
from ._sampling.batching import PermIterator
from ._sampling.neighbors import as_draws, factor_dtype
from ._structure.overlap import common_neighbors, difference, intersection, neighbor_overlap

__all__ = [
    "PermIterator",
    "adjoverlap",
    "elem2spm",
    "sparse_tensor_multiply",
    "sparsesample",
    "sparsesample2",
    "sparsesample_reweight",
    "spm2elem",
    "spmnotoverlap_",
    "spmoverlap_",
    "spmoverlap_notoverlap_",
]

#: With an entry in every so many cells, a dense product is the faster, and takes little more room.
_CELLS_PER_ENTRY = 32


def sparsesample(adj: Adjacency, deg: int) -> Adjacency:
    """`deg` draws from every non-empty row.

    Args:
        adj: `[M, N]`; its values are ignored.
        deg: the number of draws, with replacement.

    Returns:
        `[M, N]`, with 1 at each entry that was drawn.
    """
    return _with_ones(_draws(adj, deg))


def sparsesample2(adj: Adjacency, deg: int) -> Adjacency:
    """`deg` draws from each row that is longer than that; the other rows stay.

    Args:
        adj: `[M, N]`; its values are ignored.
        deg: the number of draws, with replacement.

    Returns:
        `[M, N]`. An entry holds its number of draws, or 1 in a row that stays.
    """
    return _draws(adj, deg, keep_short=True)


def sparsesample_reweight(adj: Adjacency, deg: int) -> Adjacency:
    """`sparsesample2`, with each sampled row scaled.

    Args:
        adj: `[M, N]`; its values are ignored.
        deg: the number of draws, with replacement.

    Returns:
        `[M, N]`, each row summing to its original length.
    """
    return _draws(adj, deg, keep_short=True, reweight=True)


@eager
def elem2spm(element: Tensor, sizes: Sequence[int]) -> Adjacency:
    """Unpacks what `spm2elem` gave. It needs torch_sparse.

    Args:
        element: `[E]` entries, each packed as `row << 32 | column`.
        sizes: the shape of the matrix.

    Returns:
        A SparseTensor with 1 at those entries.
    """
    element = as_integers(element, "element")
    edge_index = torch.stack([element >> 32, element & 0xFFFFFFFF])
    return to_sparse_tensor(from_edge_index(edge_index, as_shape(tuple(sizes), "sizes")))


def spm2elem(spm: Adjacency) -> Tensor:
    """Packs each distinct entry into one integer.

    Args:
        spm: an adjacency whose columns are under `2**32`.

    Returns:
        int64 `[E]` of `row << 32 | column`, ascending.
    """
    row, col = to_edge_index(spm)[0]
    if len(col) and col.max() >= 2**32:
        raise ValueError(
            f"spm holds column {int(col.max())}, but only ids under 2**32 can be packed"
        )
    return row << 32 | col


def spmoverlap_(adj1: Adjacency, adj2: Adjacency) -> Adjacency:
    """The `intersection` of two matrices. Despite the underscore, neither changes.

    Args:
        adj1, adj2: adjacencies of one shape.

    Returns:
        The entries in both.
    """
    return intersection(adj1, adj2)


def spmnotoverlap_(adj1: Adjacency, adj2: Adjacency) -> tuple[Adjacency, Adjacency]:
    """The `difference` of two matrices, both ways.

    Args:
        adj1, adj2: adjacencies of one shape.

    Returns:
        The entries only in `adj1`, and those only in `adj2`.
    """
    return difference(adj1, adj2), difference(adj2, adj1)


def spmoverlap_notoverlap_(
    adj1: Adjacency, adj2: Adjacency
) -> tuple[Adjacency, Adjacency, Adjacency]:
    """`spmoverlap_` and `spmnotoverlap_` in one call.

    Args:
        adj1, adj2: adjacencies of one shape.

    Returns:
        The entries in both, only in `adj1`, and only in `adj2`.
    """
    return intersection(adj1, adj2), *spmnotoverlap_(adj1, adj2)


def adjoverlap(
    adj1: Adjacency,
    adj2: Adjacency,
    tarei: Tensor,
    filled1: bool = False,
    calresadj: bool = False,
    cnsampledeg: int = -1,
    ressampledeg: int = -1,
) -> Adjacency | tuple[Adjacency, Adjacency, Adjacency]:
    """The common neighbours of `adj1[tarei[0]]` and `adj2[tarei[1]]`.

    Args:
        adj1, adj2: adjacencies with N columns.
        tarei: `[2, B]` pairs.
        filled1: has no effect, as in the original.
        calresadj: give the two residual sets too.
        cnsampledeg, ressampledeg: if positive, the `deg` with which the common or the residual sets
            pass through `sparsesample_reweight`.

    Returns:
        A `[B, N]` adjacency, or with `calresadj` three: common, only in `adj1`, only in `adj2`.
    """
    if isinstance(tarei, tuple | list):
        tarei = torch.stack(tuple(tarei))
    if not calresadj:
        return _capped(common_neighbors(adj1, tarei, other=adj2), cnsampledeg)
    common, first, second = neighbor_overlap(adj1, tarei, other=adj2)
    return _capped(common, cnsampledeg), _capped(first, ressampledeg), _capped(second, ressampledeg)


@eager
def sparse_tensor_multiply(spadj: Adjacency, block_size: int = 1024) -> Adjacency:
    """`spadj @ spadj`, which the scripts of OCN (Wang et al. 2025, arXiv 2505.19719) import.

    Time follows the walks of two steps, and the result may be nearly dense. `walk_overlap` gives
    the higher-order common neighbours of a batch without forming it, with counts in place of ones.

    Args:
        spadj: `[N, N]`, with one number in each entry, or no values for all ones.
        block_size: has no effect. The original adds all its blocks into the top left one, so it
            gives this product only if N is at most `block_size`.

    Returns:
        `[N, N]`, with the values' dtype and gradient, sorted rows and no stored zero.

    >>> path = from_edge_index(torch.tensor([[0, 1], [1, 2]]), 3, undirected=True)
    >>> sparse_tensor_multiply(path).to_dense().tolist()
    [[1.0, 0.0, 1.0], [0.0, 2.0, 0.0], [1.0, 0.0, 1.0]]
    """
    graph, matrix = view(spadj, "spadj"), to_coo(spadj)
    if matrix.dim() != 2 or matrix.size(0) != matrix.size(1):
        raise ValueError(f"spadj must have shape [N, N], got {list(matrix.shape)}")

    # Torch multiplies sparse matrices of float32 or wider only. Booleans count walks.
    dtype = torch.int64 if matrix.dtype == torch.bool else matrix.dtype
    whole = not (dtype.is_floating_point or dtype.is_complex)
    matrix = matrix.to(torch.promote_types(dtype, torch.float64 if whole else torch.float32))
    if matrix.numel() <= _CELLS_PER_ENTRY * matrix._nnz():
        matrix = matrix.to_dense()
        square = view((matrix @ matrix).to_sparse())
    else:
        square = view(torch.sparse.mm(matrix, matrix))
    values = cast(Tensor, square.values()).to(dtype)
    zeros = (values == 0).nonzero()[:, 0]
    return graph.wrap(graph.backend.delete(square.pattern, zeros, values)[1])


def _capped(adj: Adjacency, deg: int) -> Adjacency:
    return sparsesample_reweight(adj, deg) if deg > 0 else adj


@eager
def _draws(adj: Adjacency, deg: int, keep_short: bool = False, reweight: bool = False) -> Adjacency:
    """`sample_neighbors` on the pattern alone, which spares a copy of the graph with ones in it."""
    graph, count = view(adj), as_draws(as_count(deg, "deg"), "deg", replace=True)
    draw = Draw(count, True, keep_short, reweight, factor_dtype=factor_dtype(None), positions=False)
    rows = torch.arange(graph.shape[0], device=graph.device)
    return graph.wrap(graph.backend.sample(graph.pattern, rows, draw, draw_seed(None))[0])


@eager
def _with_ones(adj: Adjacency) -> Adjacency:
    graph = view(adj)
    ones = torch.ones(len(graph.pattern.col), device=graph.device)
    return graph.without(graph.hidden(None, undirected=False), ones)
