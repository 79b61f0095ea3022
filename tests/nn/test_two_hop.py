import networkx as nx
import pytest
import torch

import graphsparse as gs
from graphsparse.nn._pair_features import num_features, pair_features
from tests.containers import from_dense

N, H = 14, 8
PAIRS = torch.combinations(torch.arange(N)).t()


@pytest.fixture
def dense():
    upper = (torch.rand(N, N) < 0.25).triu(1)
    return (upper | upper.t()).double()


@pytest.fixture
def h():
    return torch.randn(N, H, dtype=torch.float64, requires_grad=True)


def predictor(**options):
    model = gs.nn.TwoHopPredictor(H, **options).double().eval()
    model.product_weight.data.normal_()
    return model


def test_the_formula(dense, h):
    model, (u, v), adj = predictor(smoothing=3), PAIRS, dense.to_sparse_csr()
    norm = (dense.sum(1, keepdim=True) + 1).rsqrt()
    step = norm * (dense + torch.eye(N)) * norm.t()
    cosines = [torch.cosine_similarity(x[u], x[v]) for x in (h, step @ h, step @ step @ h)]
    cosines = [4 * c - 1 for c in cosines] + [(1.01 - c).log() + 1 for c in cosines]
    direct = (h[u] * h[v]) @ model.product_weight
    features = pair_features(adj, PAIRS, "undirected", 3, None)
    mix = model.structure(torch.column_stack([features, *cosines, direct]))
    square = dense @ dense
    sets = dense[u] * square[v], square[u] * dense[v]
    mix = mix + model.overlap(sum(s @ h / s.sum(1, keepdim=True).clamp(min=1) for s in sets))
    mix = mix + model.beta * model.common((dense[u] * dense[v]) @ (h + model.node(h)))
    expected = model.out(mix + model.pair(h[u] * h[v])).flatten() + 4 * direct
    for mode in False, True:
        found = model.train(mode)(h, adj, PAIRS)
        torch.testing.assert_close(found, expected)
        grads = (torch.autograd.grad(y.sum(), h, retain_graph=True) for y in (found, expected))
        torch.testing.assert_close(*grads)


def test_the_features_hold_the_counts_and_the_walks(dense):
    found = pair_features(dense.to_sparse_csr(), PAIRS, "undirected", 5, None).double()
    counts, scores = (
        ((found[:, :10] + 1) * 2).expm1().round(),
        ((found[:, 10:] - 1) * 3).exp() - 1e-3,
    )
    distance = torch.from_numpy(nx.floyd_warshall_numpy(nx.Graph(dense.numpy())))
    (u, v), flow = PAIRS, dense / dense.sum(1).clamp(min=1)
    assert torch.equal(counts[:, 2], ((distance[u] == 1) & (distance[v] == 1)).sum(1).double())
    assert torch.equal(counts[:, 6], ((distance[u] == 2) & (distance[v] == 2)).sum(1).double())
    degrees = dense.sum(1)[PAIRS] - dense[u, v]
    assert torch.equal(counts[:, :2], degrees.t().sort().values)
    for column, steps in (0, 2), (4, 3), (5, 4), (6, 5):
        walks = flow.matrix_power(steps - 1) @ dense
        torch.testing.assert_close(scores[:, column], walks[u, v], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_only_a_directed_model_tells_a_pair_from_its_reverse(dense, h, kind):
    adj, model = (
        (dense.triu() if kind == "directed" else dense).to_sparse_csr(),
        predictor(kind=kind),
    )
    assert torch.allclose(model(h, adj, PAIRS), model(h, adj, PAIRS.flip(0))) != (
        kind == "directed"
    )


@pytest.mark.parametrize("steps", [2, 3, 4, 5])
@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_excluding_is_removing(dense, kind, steps):
    mutual = kind != "directed"
    adj = (dense if mutual else dense * (torch.rand(N, N) < 0.8)).to_sparse_csr()
    hidden = gs.to_edge_index(adj)[0][:, ::3]
    found = pair_features(adj, PAIRS, kind, steps, hidden)
    visible = gs.remove_edges(adj, hidden, undirected=mutual)
    torch.testing.assert_close(found, pair_features(visible, PAIRS, kind, steps, None))
    assert found.size(1) == num_features(kind, steps)


def test_every_container_and_an_empty_batch(dense, h, layout):
    model, adj = predictor(smoothing=1), from_dense(layout, dense)
    expected = model(h, dense.to_sparse_csr(), PAIRS)
    for given in adj, gs.Graph(adj):
        torch.testing.assert_close(model(h, given, PAIRS), expected)
    assert model(h, adj, PAIRS[:, :0]).shape == (0,)


@pytest.mark.parametrize(
    "options", [{"kind": "signed"}, {"steps": 1}, {"steps": 6}, {"smoothing": -1}]
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        gs.nn.TwoHopPredictor(H, **options)
