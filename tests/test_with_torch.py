"""Operations among torch's other features."""

import pytest
import scipy.sparse
import torch

import graphsparse as gs
from tests.containers import entries, to_dense
from tests.graphs import adjacency

EDGES = torch.tensor([[0, 1], [1, 0]])


def test_torch_compile_steps_over_operations(layout):
    adj, x = adjacency(layout, [{1, 2}, {0, 2}, {0, 1}]), torch.randn(3, 4, requires_grad=True)

    def model(x):
        common = gs.common_neighbors(gs.remove_edges(adj, EDGES), EDGES)
        return gs.spmm(common, x * 2).sum() + gs.link_scores(adj, EDGES, "jaccard").sum()

    torch.compiler.reset()
    out = torch.compile(model, backend="eager")(x)
    torch.testing.assert_close(out, 4 * x[2].sum() + 2 / 3)
    assert torch.autograd.grad(out, x)[0][:, 0].tolist() == [0, 0, 4]


@pytest.mark.parametrize("weight", [torch.ones(2, dtype=torch.bfloat16), torch.ones(2, 3)])
def test_a_csr_result_can_be_used_twice(weight):
    adj = gs.from_edge_index(EDGES, 2, edge_weight=weight.requires_grad_())
    (gs.to_edge_index(adj)[1] + 2 * gs.to_edge_index(adj)[1]).sum().backward()
    assert weight.grad.eq(3).all()


def test_second_derivatives_of_edge_weights():
    weight = torch.tensor([1.0, 2.0], requires_grad=True)
    loss = gs.spmm(gs.from_edge_index(EDGES, 2, edge_weight=weight), torch.ones(2, 1)).pow(3).sum()
    (grad,) = torch.autograd.grad(loss, weight, create_graph=True)
    assert torch.autograd.grad(grad.sum(), weight)[0].tolist() == [6, 12]


def test_a_graph_can_still_grow_in_place_after_a_call():
    adj = torch.eye(2).to_sparse_csr()
    gs.spmm(adj, torch.ones(2, 1))
    gs.remove_edges(adj, EDGES)
    assert not gs.has_edges(adj, EDGES).any()
    adj += torch.ones(2, 2).to_sparse_csr()
    assert gs.has_edges(adj, EDGES).all()


def test_values_that_we_make_have_the_default_dtype(layout):
    torch.set_default_dtype(torch.float64)
    try:
        adj = adjacency(layout, [{0, 1}, {1}])
        results = (
            gs.common_neighbors(adj, EDGES),
            gs.sample_neighbors(adj, 1, reweight=True),
            gs.compat.sparsesample(adj, 1),
            gs.compat.sparsesample2(adj, 1),
        )
        assert {entries(result)[2].dtype for result in results} == {torch.float64}
    finally:
        torch.set_default_dtype(torch.float32)


def test_unsigned_counts_from_scipy():
    counts = scipy.sparse.coo_array(torch.tensor([[0, 60_000]]).numpy().astype("uint16"))
    assert to_dense(gs.sample_neighbors(gs.to_csr(counts), 2, replace=True)).tolist() == [
        [0, 120_000]
    ]
