import numpy as np
import pytest
import scipy.sparse
import torch
from torch_geometric import EdgeIndex

import graphsparse as gs
from tests.containers import build, entries, from_dense, layout_of, row_lists, to_dense

CONVERTERS = {"SparseTensor": gs.to_sparse_tensor, "csr": gs.to_csr, "coo": gs.to_coo}
# Directed, with a trailing empty row and column.
DENSE = torch.tensor([[0.0, 2, 3, 0], [4, 0, 0, 0], [0, 0, 0, 0]])


@pytest.mark.parametrize(
    "make",
    [
        torch.Tensor.to_sparse,
        torch.Tensor.to_sparse_csr,
        torch.Tensor.to_sparse_csc,
        scipy.sparse.csr_matrix,
        scipy.sparse.csc_array,
        scipy.sparse.coo_array,
        scipy.sparse.lil_matrix,
    ],
)
def test_orientation_size_and_values_survive(layout, make):
    x = make(DENSE if make.__name__.startswith("to_") else DENSE.numpy())
    result = CONVERTERS[layout](x)
    assert layout_of(result) == layout
    assert torch.equal(to_dense(result), DENSE)
    for source in (x, result):
        assert np.array_equal(gs.to_scipy(source).toarray(), DENSE.numpy())
        edge_index, weight = gs.to_edge_index(source)
        assert (edge_index.tolist(), weight.tolist()) == ([[0, 0, 1], [1, 2, 0]], [2, 3, 4])


def test_pyg_edge_index():
    edge_index = EdgeIndex([[1, 0], [0, 2]], sparse_size=(3, 4))
    adj = gs.to_csr(edge_index)
    assert (adj.shape, row_lists(adj)) == ((3, 4), [[2], [0], []])
    assert gs.has_edges(adj, edge_index).all()


@pytest.mark.parametrize("source", ["csr", "coo"])
@pytest.mark.parametrize("trailing", [(), (2,)])
def test_vector_entries_and_gradients_survive_at_200_000_nodes(layout, source, trailing):
    values = torch.randn(3, *trailing, requires_grad=True)
    edges = torch.tensor([[0, 0, 199_999], [5, 7, 1]])
    adj = CONVERTERS[source](gs.from_edge_index(edges, 200_000, edge_weight=values))
    edge_index, result = gs.to_edge_index(CONVERTERS[layout](adj))
    assert torch.equal(edge_index, edges)
    assert torch.equal(result, values)
    result.square().sum().backward()
    assert torch.equal(values.grad, 2 * values)


def test_csc_keeps_vector_entries_and_gradients():
    dense = torch.stack([DENSE, -DENSE], dim=2)
    csc = dense.to_sparse_csc(dense_dim=1).requires_grad_()
    result = gs.to_csr(csc)
    assert torch.equal(to_dense(result), dense)
    (grad,) = torch.autograd.grad(result.values().square().sum(), csc)
    assert torch.equal(grad.values(), 2 * csc.values())


def test_repeats_are_summed_and_rows_sorted(layout):
    adj = gs.to_csr(build(layout, [0, 0, 0], [2, 1, 2], (1, 3)))
    assert (adj.col_indices().tolist(), adj.values().tolist()) == ([1, 2], [1, 2])


def test_no_copy_where_the_layout_allows(layout):
    adj = from_dense(layout, DENSE)
    (_, col, values), result = entries(adj), gs.to_csr(adj)
    assert result.col_indices().data_ptr() == col.data_ptr()
    assert result.values().data_ptr() == values.data_ptr()
    assert gs.to_scipy(adj).data.ctypes.data == values.data_ptr()


def test_unusual_scipy_arrays():
    matrix = scipy.sparse.csr_array(DENSE.numpy())
    matrix.data = matrix.data[::-1]
    matrix.indices.flags.writeable = False
    assert gs.to_csr(matrix).values().tolist() == [4, 3, 2]
    matrix = scipy.sparse.csc_array(DENSE.numpy())
    matrix.indices[0] = 10**9
    with pytest.raises(IndexError, match="1000000000"):
        gs.to_csr(matrix)


@pytest.mark.parametrize(
    ("reduce", "merged", "grad"),
    [
        ("sum", 4, [1, 1, 1]),
        ("mean", 2, [0.5, 1, 0.5]),
        ("min", 0, [1, 1, 0]),
        ("max", 4, [0, 1, 1]),
    ],
)
def test_from_edge_index_reduces_repeats(reduce, merged, grad):
    weight = torch.tensor([0.0, -7, 4], requires_grad=True)
    adj = gs.from_edge_index(
        torch.tensor([[0, 1, 0], [1, 0, 1]]), 3, edge_weight=weight, reduce=reduce
    )
    assert adj.values().tolist() == [merged, -7]
    adj.values().sum().backward()
    assert weight.grad.tolist() == grad


def test_undirected_adds_only_the_missing_reverses():
    edges = torch.tensor([[0, 1, 0, 2, 0], [1, 0, 2, 2, 2]])
    adj = gs.from_edge_index(edges, 3, edge_weight=torch.tensor([1, 2, 3, 4, 5]), undirected=True)
    assert adj.to_dense().tolist() == [[0, 1, 8], [2, 0, 0], [8, 0, 4]]
    assert gs.from_edge_index(edges, 3, undirected=True).values().tolist() == [1] * 5


@pytest.mark.parametrize("size", [0, 2, (2, 0)])
@pytest.mark.parametrize("weight", [None, torch.ones(0, 3)])
def test_no_edges(size, weight):
    none = torch.zeros(2, 0, dtype=torch.long)
    adj = gs.from_edge_index(none, size, edge_weight=weight, undirected=isinstance(size, int))
    assert adj.shape[:2] == (size if isinstance(size, tuple) else (size, size))


def test_bad_arguments():
    edges = torch.tensor([[0], [2]])
    with pytest.raises(IndexError, match=r"edge_index\[1, 0\] is 2, but size is 2"):
        gs.from_edge_index(edges, 2)
    with pytest.raises(ValueError, match="pass undirected=False"):
        gs.from_edge_index(edges, (2, 3), undirected=True)
    with pytest.raises(ValueError, match="reduce must be one of"):
        gs.from_edge_index(edges, 3, reduce="add")
    with pytest.raises(ValueError, match=r"under 2\*\*31 rows"):
        gs.from_edge_index(edges, 10**12)
    with pytest.raises(ValueError, match="one number in each entry"):
        gs.to_scipy(gs.from_edge_index(edges, 3, edge_weight=torch.ones(1, 2)))
