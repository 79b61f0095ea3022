import pytest
import torch

import graphsparse as gs
from tests.containers import from_dense

N = 9


@pytest.fixture
def dense():
    """Directed and weighted, with an isolated last node."""
    matrix = torch.rand(N, N) * (torch.rand(N, N) < 0.4)
    matrix[-1] = matrix[:, -1] = 0
    return matrix


@pytest.mark.parametrize("sparse", [False, True])
def test_features_take_one_normalised_step(layout, dense, sparse):
    encoder, x = gs.nn.NCNEncoder(5, 4, feature_dropout=0.5).eval(), torch.randn(N, 5).relu()
    encoder.factor.data.fill_(-0.3)
    looped = dense + torch.eye(N)
    root = looped.sum(1).rsqrt().diag()
    expected = encoder.factor * root @ looped @ root @ (x @ encoder.weight + encoder.bias)
    found = encoder(from_dense(layout, x) if sparse else x, from_dense(layout, dense))
    torch.testing.assert_close(found, expected)
    inputs = list(encoder.parameters())
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), inputs) for y in (found, expected)))


def test_an_embedding_takes_a_plain_sum(layout, dense):
    encoder = gs.nn.NCNEncoder(None, 4, num_nodes=N, propagation="sum")
    weight, adj, ids = encoder.weight, from_dense(layout, dense), torch.randperm(N)
    torch.testing.assert_close(weight.t() @ weight, torch.eye(4))
    torch.testing.assert_close(encoder(None, adj), dense @ weight + weight)
    torch.testing.assert_close(encoder(ids, adj), dense @ weight[ids] + weight[ids])


@pytest.mark.parametrize("sparse", [False, True])
def test_feature_dropout_drops_single_values_and_rescales(sparse):
    encoder = gs.nn.NCNEncoder(100, 100, propagation="sum", feature_dropout=0.75)
    encoder.load_state_dict({"weight": torch.eye(100), "bias": torch.zeros(100)})
    x = torch.ones(100, 100)
    h = encoder(x.to_sparse_csr() if sparse else x, torch.zeros(100, 100).to_sparse())
    assert h.unique().tolist() == [0, 4]
    assert h.mean().item() == pytest.approx(1, abs=0.07)


def test_degree_vectors_follow_the_structure_and_not_the_ids(layout, dense):
    encoder, order = gs.nn.DegreeEncoder(4), torch.randperm(N)
    h = encoder(None, from_dense(layout, dense))
    torch.testing.assert_close(encoder(None, from_dense(layout, dense[order][:, order])), h[order])
    assert len(h.unique(dim=0)) > N // 2


def test_bad_arguments():
    adj = torch.eye(3).to_sparse_csr()
    with pytest.raises(ValueError, match="either in_channels, for features, or num_nodes"):
        gs.nn.NCNEncoder(None, 4)
    with pytest.raises(ValueError, match="propagation must be gcn or sum, got 'mean'"):
        gs.nn.NCNEncoder(2, 4, propagation="mean")
    encoder = gs.nn.NCNEncoder(2, 4)
    with pytest.raises(TypeError, match="x must hold 2 features"):
        encoder(None, adj)
    with pytest.raises(ValueError, match=r"x must have shape \[N, 2\], got \[3, 3\]"):
        encoder(adj, adj)
    with pytest.raises(ValueError, match="adj_t has 3 nodes, but x stands for 5"):
        encoder(torch.ones(5, 2), adj)
    with pytest.raises(ValueError, match="adj_t must be square"):
        encoder(torch.ones(3, 2), torch.ones(3, 2).to_sparse())
    with pytest.raises(TypeError, match="from_edge_index"):
        encoder(torch.ones(3, 2), torch.tensor([[0], [1]]))
    with pytest.raises(IndexError, match=r"x\[2\] is 7, but the embedding has 3 rows"):
        gs.nn.NCNEncoder(None, 4, num_nodes=3)(torch.tensor([0, 1, 7]), adj)
