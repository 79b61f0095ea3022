import pytest
import torch

import graphsparse as gs
from tests.containers import build, to_dense
from tests.graphs import SHAPES, adjacency, random_pairs, random_rows


@pytest.mark.parametrize("features", [(), (0,), (1,), (17,), (32,), (70,), (3, 5)])
@pytest.mark.parametrize("messy", [False, True])
def test_equals_the_dense_product(layout, messy, features):
    adj = adjacency(layout, random_rows(0, *SHAPES["dense"]), 200, messy)
    x = torch.randn(200, *features, dtype=torch.float64, requires_grad=True)
    ours, dense = gs.spmm(adj, x), torch.tensordot(to_dense(adj).double(), x, 1)
    torch.testing.assert_close(ours, dense)
    grad = torch.randn_like(dense)
    torch.testing.assert_close(*(torch.autograd.grad(out, x, grad) for out in (ours, dense)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_keeps_the_type_of_x(dtype):
    adj = adjacency("csr", random_rows(0, *SHAPES["dense"]), 200)
    x = torch.randint(-1, 2, (40, 200)).to(dtype).t()
    assert torch.equal(gs.spmm(adj, x), (to_dense(adj) @ x.float()).to(dtype))


def test_first_and_second_derivatives():
    def product(values, x):
        return gs.spmm(gs.from_edge_index(edges, (3, 4), edge_weight=values), x)

    edges = torch.tensor([[0, 0, 2, 2, 0], [3, 1, 0, 3, 1]])
    inputs = [torch.randn(s, dtype=torch.float64, requires_grad=True) for s in ((5,), (4, 2))]
    assert torch.autograd.gradcheck(product, inputs)
    assert torch.autograd.gradgradcheck(lambda x: product(inputs[0].detach(), x), inputs[1:])


def test_gradients_stay_sparse_at_200_000_nodes():
    n, edges = 200_000, random_pairs(1000, 200_000)
    weight, x = torch.ones(1000, requires_grad=True), torch.randn(n, 2)
    for convert in (gs.to_csr, gs.to_coo):
        adj = convert(gs.from_edge_index(edges, n, edge_weight=weight))
        adj = gs.sample_neighbors(gs.remove_edges(adj, edges[:, :0]), 50, reweight=True)
        (grad,) = torch.autograd.grad(gs.spmm(adj, x).sum(), weight)
        torch.testing.assert_close(grad, x[edges[1]].sum(1))


def test_bad_operands():
    adj = build("csr", [0], [1], (2, 3))
    with pytest.raises(ValueError, match=r"each of adj's 3 columns, got \[2, 4\]"):
        gs.spmm(adj, torch.ones(2, 4))
    with pytest.raises(TypeError, match="dense floating-point"):
        gs.spmm(adj, torch.ones(3, 4, dtype=torch.long))
    with pytest.raises(ValueError, match="one real number in each entry"):
        gs.spmm(build("csr", [0], [1], (2, 3), torch.ones(1, 2)), torch.ones(3, 4))
