"""The predictors against their formulas, written out with dense matrices."""

import pytest
import torch

import graphsparse as gs
from tests.backends import running_on
from tests.containers import from_dense

N, H = 12, 8
KINDS = [gs.nn.ProductPredictor, gs.nn.NCNPredictor, gs.nn.NCNCPredictor]


@pytest.fixture
def dense():
    upper = (torch.rand(N, N) < 0.4).triu(1)
    return (upper | upper.t()).double()


@pytest.fixture
def h():
    return torch.randn(N, H, dtype=torch.float64, requires_grad=True)


def head(model, pooled, h, u, v):
    return model.out(model.beta * model.common(pooled) + model.pair(h[u] * h[v])).flatten()


def ncn(model, h, a, u, v):
    return head(model, (a[u] * a[v]) @ (h + model.node(h)), h, u, v)


def ncnc(model, h, a, u, v):
    g = h + model.node(h)
    with torch.no_grad():
        logit = ncn(model, g, a, *torch.cartesian_prod(*[torch.arange(N)] * 2).t()).view(N, N)
    p = torch.sigmoid(model.scale * (logit - model.offset))
    w = model.alpha * model.pt * p / (model.pt * p + 1 - p)
    weights = a[u] * a[v] + a[u] * (1 - a[v]) * w[v] + a[v] * (1 - a[u]) * w[u]
    return head(model, weights @ g, h, u, v)


def assert_same_with_gradients(found, expected, inputs):
    torch.testing.assert_close(found, expected)
    mix = torch.randn_like(found)
    torch.testing.assert_close(*(torch.autograd.grad(y @ mix, inputs) for y in (found, expected)))


@pytest.mark.parametrize("count", [2, 60], ids=["few common neighbours", "many"])
def test_ncn_is_its_formula(layout, dense, h, count):
    model = gs.nn.NCNPredictor(H, deep_head=True, linear_tail=True).double()
    model.beta.data.fill_(0.7)
    pairs = torch.randint(N, (2, count))
    found = model(h, from_dense(layout, 3 * dense), pairs)
    assert_same_with_gradients(found, ncn(model.eval(), h, dense, *pairs), [h, *model.parameters()])


@pytest.mark.parametrize("target", ["numba", "portable_on_cpu"])
@pytest.mark.parametrize("tails", [False, True])
@pytest.mark.parametrize("count", [5, 60])
@pytest.mark.parametrize("given", [False, True])
def test_training_computes_what_evaluation_does(dense, h, target, tails, count, given, monkeypatch):
    monkeypatch.setattr("graphsparse.nn._layers._SPARSE", 0)  # skip zeros, though none is dropped
    model = gs.nn.NCNPredictor(H, deep_head=tails, linear_tail=tails).double()
    for parameter in model.parameters():
        parameter.data.normal_()
    adj, pairs = dense.to_sparse_csr(), torch.randint(N, (2, count))
    sets = torch.rand(count, N).double().round().to_sparse_csr() if given else None
    extra = torch.randn(count, H, dtype=torch.float64, requires_grad=True)
    with running_on(target):
        found, expected = (model.train(on)._ncn(h, adj, pairs, sets, extra) for on in (True, False))
        assert_same_with_gradients(found, expected, [h, extra, *model.parameters()])
    assert not torch.allclose(found, model._ncn(h, adj, pairs, sets))


def test_every_layer_drops_out_in_a_large_batch(dense, h):
    model = gs.nn.NCNPredictor(H, deep_head=True, linear_tail=True).double()
    arguments = h, dense.to_sparse_csr(), torch.randint(N, (2, 60))
    steady = model(*arguments)
    dropouts = [module for module in model.modules() if hasattr(module, "p")]
    assert len(dropouts) == 7
    for dropout in dropouts:
        dropout.p = 0.5
        assert not torch.allclose(model(*arguments), steady)
        torch.testing.assert_close(model.eval()(*arguments), steady)
        dropout.p = 0
        model.train()


@pytest.mark.parametrize("chunk_size", [7, 4096])
def test_ncnc_is_its_formula(layout, dense, h, chunk_size):
    options = {"scale": 2.0, "offset": -0.3, "pt": 0.75, "alpha": 0.4, "chunk_size": chunk_size}
    model = gs.nn.NCNCPredictor(H, **options).double()
    pairs = torch.randint(N, (2, 30))
    found = model(h, from_dense(layout, dense), pairs)
    assert_same_with_gradients(
        found, ncnc(model.eval(), h, dense, *pairs), [h, *model.parameters()]
    )


def test_ncnc_scores_missing_edges_a_chunk_at_a_time(dense, h):
    model, rows = gs.nn.NCNCPredictor(H, chunk_size=5).double().eval(), []
    model.out.register_forward_hook(lambda _, inputs, out: rows.append(len(out)))
    u, v = pairs = torch.randint(N, (2, 30))
    model(h, dense.to_sparse_csr(), pairs)
    assert max(rows[:-1]) == 5
    assert sum(rows[:-1]) == (dense[u] != dense[v]).sum()


def test_capped_residual_sets_leave_the_sum_unbiased(dense, h):
    model, sums = gs.nn.NCNCPredictor(H, offset=0.0).double().eval(), []
    model.common.register_forward_hook(lambda _, inputs, out: sums.append(inputs[0].detach()))
    pair, adj = torch.tensor([[0], [1]]), dense.to_sparse_csr()
    model(h, adj, pair)
    model.max_residual = 1
    model(h, adj, pair.repeat(1, 4000))
    exact, draws = sums[2][0], sums[-1]
    assert draws.std(0).min() > 0
    assert ((draws.mean(0) - exact).abs() < 4 * draws.std(0) / 4000**0.5).all()


def test_ncnc_starts_from_a_trained_ncn(dense, h):
    trained, tuned = gs.nn.NCNPredictor(H).double(), gs.nn.NCNCPredictor(H, alpha=0.0).double()
    tuned.load_state_dict(trained.state_dict())
    arguments = h, dense.to_sparse_csr(), torch.randint(N, (2, 9))
    torch.testing.assert_close(tuned(*arguments), trained(*arguments))


def test_product_is_its_formula(h):
    model = gs.nn.ProductPredictor(H).double()
    u, v = pairs = torch.randint(N, (2, 9))
    torch.testing.assert_close(model(h, None, pairs), model.out(model.pair(h[u] * h[v]))[:, 0])


def test_edge_dropout_hides_each_entry_in_training_only():
    model, sums = gs.nn.NCNPredictor(1, edge_dropout=0.4), []
    model.node[-1][1].weight.data.zero_()  # so g = h = 1, and the sum counts common neighbours
    model.common.register_forward_hook(lambda _, inputs, out: sums.append(inputs[0].item()))
    adj = torch.zeros(2000, 2000).index_fill_(0, torch.tensor([0, 1]), 1).to_sparse_csr()
    for training in (True, False):
        model.train(training)(torch.ones(2000, 1), adj, torch.tensor([[0], [1]]))
    assert sums == [pytest.approx(2000 * 0.6**2, abs=80), 2000]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [0, 3])
def test_without_pairs_or_edges_every_parameter_has_a_gradient(layout, kind, count):
    """DistributedDataParallel waits for all of them."""
    model = kind(H, dropout=0.5)
    out = model(
        torch.randn(N, H), from_dense(layout, torch.zeros(N, N)), torch.randint(N, (2, count))
    )
    out.sum().backward()
    assert out.shape == (count,)
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


@pytest.mark.parametrize("kind", KINDS)
def test_inference_mode_and_autocast(kind, dense):
    model = kind(H, dropout=0.1)
    arguments = torch.randn(N, H), dense.float().to_sparse_csr(), torch.randint(N, (2, 9))
    with torch.autocast("cpu"):
        model(*arguments).sum().backward()
    with torch.inference_mode():
        found = model.eval()(*arguments)
    torch.testing.assert_close(found, model(*arguments))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("count", [9, 60])
@pytest.mark.parametrize("source", ["embedding", "dense", "sparse", "degrees"])
def test_bfloat16_autocast_stays_near_single_precision(kind, training, count, source, dense):
    encoder = {
        "embedding": gs.nn.NCNEncoder(None, H, num_nodes=N, propagation="sum"),
        "degrees": gs.nn.DegreeEncoder(H, dropout=0.5),
    }.get(source, gs.nn.NCNEncoder(3, H))
    x = {"dense": torch.randn(N, 3), "sparse": torch.randn(N, 3).to_sparse_csr()}.get(source)
    options = {} if kind is gs.nn.ProductPredictor else {"linear_tail": True}
    model = torch.nn.ModuleList([encoder, kind(H, dropout=0.5, **options)]).train(training)
    adj, pairs, logits = dense.float().to_sparse_csr(), torch.randint(N, (2, count)), []
    for enabled in (False, True):
        torch.manual_seed(1)
        with torch.autocast("cpu", torch.bfloat16, enabled):
            logits.append(model[1](encoder(x, adj), adj, pairs))
    assert logits[1].dtype == torch.bfloat16
    assert (logits[1] - logits[0]).abs().median() < 0.05
    logits[1].sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_a_compiled_model_trains_alike(dense, h):
    model = gs.nn.NCNPredictor(H, deep_head=True, linear_tail=True).double()
    u, v = pairs = torch.randint(N, (2, 60))
    torch.compiler.reset()
    found = torch.compile(model, backend="aot_eager")(h, dense.to_sparse_csr(), pairs)
    expected = ncn(model.eval(), h, dense, u, v)
    assert_same_with_gradients(found, expected, [h, *model.parameters()])


def test_evaluation_can_be_mapped_over_an_ensemble():
    model, pairs = gs.nn.ProductPredictor(H).eval(), torch.randint(N, (2, 60))
    stack = torch.randn(2, N, H)
    found = torch.vmap(lambda h: model(h, None, pairs))(stack)
    torch.testing.assert_close(found[1], model(stack[1], None, pairs))


@pytest.mark.parametrize("kind", KINDS)
def test_bad_calls(kind):
    model, h, adj = kind(H), torch.randn(N, H), torch.eye(N).to_sparse_csr()
    with pytest.raises(IndexError, match=r"pairs\[1, 0\] is -1"):
        model(h, adj, torch.tensor([[0], [-1]]))
    with pytest.raises(ValueError, match=r"pass pairs\.t\(\)"):
        model(h, adj, torch.zeros(5, 2, dtype=torch.long))
    with pytest.raises(ValueError, match=r"h must have shape \[N, 8\], got \[12, 3\]"):
        model(h[:, :3], adj, torch.tensor([[0], [1]]))
    with pytest.raises(ValueError, match="dropout must be at least 0 and less than 1, got 1"):
        kind(H, dropout=1)


def test_the_graph_must_match_the_vectors():
    with pytest.raises(ValueError, match="adj must be 3 x 3 to match h"):
        gs.nn.NCNPredictor(H)(torch.randn(3, H), torch.eye(4).to_sparse(), torch.tensor([[0], [1]]))


@pytest.mark.parametrize(
    "option", [{"pt": 0.0}, {"scale": float("nan")}, {"chunk_size": 0}, {"max_residual": -1}]
)
def test_bad_completion_options(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        gs.nn.NCNCPredictor(H, **option)


def test_a_pyg_model_serves_as_the_encoder(dense):
    from torch_geometric.nn import GraphSAGE

    encoder, adj = GraphSAGE(3, H, 2), dense.float().to_sparse_csr()
    h = encoder(torch.randn(N, 3), adj)
    gs.nn.NCNPredictor(H)(h, adj, torch.randint(N, (2, 9))).sum().backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in encoder.parameters())


@pytest.mark.parametrize("model", [gs.nn.NCNPredictor, gs.nn.NCNCPredictor])
def test_given_common_neighbours_take_the_place_of_the_graphs(model):
    predictor, h, pairs = model(8).eval(), torch.randn(4, 8), torch.tensor([[0], [1]])
    square = gs.from_edge_index(torch.tensor([[0, 1, 0, 1], [2, 2, 3, 3]]), 4, undirected=True)
    empty, common = torch.zeros(4, 4).to_sparse_csr(), gs.common_neighbors(square, pairs)
    torch.testing.assert_close(predictor(h, empty, pairs, common), predictor(h, square, pairs))
    assert not torch.allclose(predictor(h, empty, pairs), predictor(h, square, pairs))
    with pytest.raises(ValueError, match="common must be 1 x 4"):
        predictor(h, square, pairs, empty)
