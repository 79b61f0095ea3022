"""The fused steps of training against torch's own, gradients included."""

import pytest
import torch
from torch.nn.functional import layer_norm

import graphsparse as gs
from graphsparse._structure import pooling
from graphsparse.nn._fused import pair_product
from graphsparse.nn._layers import activate, hand_on, layer

DTYPES = [torch.float32, torch.float64]


@pytest.fixture(autouse=True)
def _on_the_kernels(monkeypatch):
    monkeypatch.delenv("GRAPHSPARSE_BACKEND", raising=False)


def random_layer(width, p, norm, dtype):
    made = layer(width, width, p, norm).to(dtype)
    for parameter in made.parameters():
        parameter.data.normal_()
    return made


def leaves(dtype, *shapes):
    return [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in shapes]


def seeded(function, *args, **options):
    torch.manual_seed(5)
    return function(*args, **options)


def factors(rows, width, p, dtype=torch.float64):
    """The mask that `seeded` gives, read from a layer whose ReLU lets everything through."""
    passing = layer(width, width, p, norm=False).to(dtype)
    passing[0].bias.data.zero_()
    return seeded(activate, passing, torch.ones(rows, width, dtype=dtype)).detach()


def plain(made, x, mask):
    x = x + made[0].bias
    if isinstance(made[1], torch.nn.LayerNorm):
        x = layer_norm(x, x.shape[1:], made[1].weight, made[1].bias)
    return (x * mask).relu()


def assert_agree(found, expected, inputs):
    mix = torch.randn_like(found)
    sides = ([y, *torch.autograd.grad(y, inputs, mix)] for y in (found, expected))
    tolerance = 1e-4 if found.dtype == torch.float32 else 1e-10
    for a, b in zip(*sides, strict=True):
        scale = float(b.detach().abs().max()) if b.numel() else 0
        torch.testing.assert_close(a, b, rtol=0, atol=tolerance * (1 + scale))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("norm", [True, False])
@pytest.mark.parametrize(
    ("rows", "width", "outputs"), [(0, 4, 4), (3, 1, 40), (1100, 70, 33), (130, 64, 1)]
)
def test_a_layer_and_the_product_after_it(dtype, norm, rows, width, outputs):
    made, mask = random_layer(width, 0.5, norm, dtype), factors(rows, width, 0.5, dtype)
    x, weight, onto = leaves(dtype, (rows, width), (outputs, width), (rows, outputs))
    inputs = [x, *list(made.parameters())[1:]]
    assert_agree(seeded(activate, made, x), plain(made, x, mask), inputs)
    found = seeded(hand_on, made, x, weight, onto=onto)
    assert_agree(found, onto + plain(made, x, mask) @ weight.t(), [*inputs, weight, onto])
    expected = plain(made, x @ made[0].weight.t(), mask)
    assert_agree(seeded(made, x), expected, [x, *made.parameters()])


@pytest.mark.parametrize("norm", [True, False])
def test_first_and_second_derivatives(norm):
    made, pairs = (
        random_layer(5, 0.4, norm, torch.float64),
        torch.tensor([[0, 1, 2, 2], [1, 1, 0, 3]]),
    )

    def steps(h, weight, offset, *_):  # the parameters are changed in place
        x = pair_product(h, pairs)
        return seeded(hand_on, made, x, weight, offset, x[:, :3]), seeded(made, x)

    inputs = *leaves(torch.float64, (4, 5), (3, 5), 5), *made.parameters()
    assert torch.autograd.gradcheck(steps, inputs)
    assert torch.autograd.gradgradcheck(steps, inputs, fast_mode=True)
    recorded, unrecorded = (
        torch.autograd.grad(sum(y.sum() for y in steps(*inputs)), inputs, create_graph=flag)
        for flag in (True, False)
    )
    torch.testing.assert_close(recorded, unrecorded)


@pytest.mark.parametrize("p", [0.05, 0.6])
def test_elements_are_dropped_independently_at_the_rate(p):
    mask = factors(4096, 67, p)
    dropped, tolerance = (mask == 0).double(), 4 * 0.5 / 2**9
    assert mask.unique().tolist() == [0, pytest.approx(1 / (1 - p), rel=1e-4)]
    assert dropped.mean() == pytest.approx(p, abs=tolerance)
    assert (dropped.mean(0) - p).abs().max() < 4.5 * 0.5 / 64
    for shift in (0, 1), (0, 4), (1, 0), (1, 4), (128, 0):
        both = dropped * dropped.roll(shift, (0, 1))
        assert both.mean() == pytest.approx(p * p, abs=tolerance)
    passing = layer(67, 67, p, norm=False)
    first, second = (activate(passing, torch.full((4096, 67), 9.0)) == 0 for _ in range(2))
    assert (first & second).double().mean() == pytest.approx(p * p, abs=tolerance)


def test_a_weights_gradient_has_its_strides():
    """DistributedDataParallel warns otherwise."""
    weight = torch.ones(1, 4, requires_grad=True)
    hand_on(layer(4, 4, 0.5), torch.randn(9, 4), weight).sum().backward()
    assert weight.grad.stride() == weight.stride()


def test_what_is_added_to_a_product_must_fit_it():
    with pytest.raises(RuntimeError, match="size"):
        hand_on(layer(4, 4, 0.5), torch.randn(9, 4), torch.ones(3, 4), onto=torch.ones(5, 3))


def test_nan_is_passed_on():
    """Else training that has diverged would look sound."""
    made, x = layer(40, 40, 0.4), torch.randn(2, 40)
    x[0, 3] = torch.nan
    for out in activate(made, x), hand_on(made, x, torch.ones(1, 40)):
        assert out.isnan().any(1).tolist() == [True, False]


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_product_of_a_pairs_vectors(dtype):
    (wide,) = leaves(dtype, (30, 50))
    h, (u, v) = wide[:, ::2], torch.randint(30, (2, 6000))
    assert_agree(pair_product(h, torch.stack([u, v])), h[u] * h[v], [wide])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("shape", "count", "width"), [((70, 70), 3200, 35), ((20, 1700), 130, 3)])
def test_pooling_on_a_dense_graph_lists_no_set(monkeypatch, dtype, shape, count, width):
    monkeypatch.delattr(pooling, "common_neighbors")
    dense = (torch.rand(shape) < torch.linspace(0, 1, shape[0])[:, None]).to(dtype)
    u, v = pairs = torch.randint(shape[0], (2, count))
    (x,) = leaves(dtype, (shape[1], width))
    found = pooling.pool_common((3 * dense).to_sparse_csr(), pairs, x)
    assert_agree(found, (dense[u] * dense[v]) @ x, [x])


def test_pooling_on_a_directed_graph_follows_the_edges():
    dense, x = (torch.rand(9, 9) < 0.5).float(), torch.randn(9, 2)
    u, v = pairs = torch.randint(9, (2, 40))
    found = pooling.pool_common(gs.Graph(dense.to_sparse_csr(), "directed"), pairs, x)
    torch.testing.assert_close(found, (dense[u] * dense.t()[v]) @ x)


def test_no_result_depends_on_the_number_of_threads():
    made, adj = layer(48, 48, 0.5), (torch.rand(200, 200) < 0.5).float().to_sparse_csr()
    pairs, inputs = torch.randint(200, (2, 5000)), leaves(torch.float32, (200, 48), (48, 48))
    h, weight = inputs

    def run(threads):
        torch.set_num_threads(threads)
        x = pooling.pool_common(adj, pairs, h) + activate(made, pair_product(h, pairs))
        out = hand_on(made, x, weight)
        return out, *torch.autograd.grad(out, [*inputs, *made[1].parameters()], out.detach())

    before = torch.get_num_threads()
    try:
        assert all(map(torch.equal, seeded(run, 1), seeded(run, 3)))
    finally:
        torch.set_num_threads(before)
