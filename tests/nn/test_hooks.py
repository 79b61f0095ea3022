"""Training takes no shortcut past a module that the user has changed."""

import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, prune, spectral_norm

import graphsparse as gs

N, H = 20, 4
PREDICTORS = {
    "product": lambda: gs.nn.ProductPredictor(H),
    "ncn": lambda: gs.nn.NCNPredictor(H),
    "tails": lambda: gs.nn.NCNPredictor(H, deep_head=True, linear_tail=True),
    "ncnc": lambda: gs.nn.NCNCPredictor(H),
    "two hops": lambda: gs.nn.TwoHopPredictor(H),
}


@pytest.fixture(params=PREDICTORS)
def model(request):
    return PREDICTORS[request.param]().double()


@pytest.fixture(params=[12, 60])
def arguments(request):
    """Fewer pairs than nodes, and more: each has its own shortcut."""
    adj = gs.from_edge_index(torch.randint(N, (2, 80)), N, undirected=True)
    h = torch.randn(N, H, dtype=torch.float64, requires_grad=True)
    return h, gs.Graph(adj), torch.randint(N, (2, request.param))


def linears(model):
    return [module for module in model.modules() if isinstance(module, nn.Linear)]


@pytest.mark.parametrize(
    "change",
    [
        spectral_norm,
        parametrizations.spectral_norm,
        parametrizations.weight_norm,
        lambda module: prune.l1_unstructured(module, "weight", 0.25),
    ],
)
def test_reparametrized_weights_train(model, arguments, change):
    for module in linears(model):
        change(module)
    for _ in range(2):
        model.zero_grad()
        model(*arguments).square().sum().backward()
    for module in linears(model):
        assert all(p.grad is not None and p.grad.any() for p in module.parameters())


@pytest.mark.parametrize("kind", ["forward", "forward_pre", "full_backward", "full_backward_pre"])
def test_a_hook_on_any_one_module_fires(model, arguments, kind):
    for name, module in model.named_modules():
        fired = []
        with getattr(module, f"register_{kind}_hook")(lambda *_, fired=fired: fired.append(1)):
            model(*arguments).sum().backward()
        assert fired, name


def test_a_global_hook_meets_every_module(model, arguments):
    met = set()
    with nn.modules.module.register_module_forward_hook(lambda module, *_: met.add(module)):
        model(*arguments)
    assert met == set(model.modules())


@pytest.mark.parametrize("training", [True, False])
def test_what_a_hook_keeps_is_not_overwritten(arguments, training):
    model, kept = gs.nn.ProductPredictor(H).double().train(training), []
    model.pair[1].register_forward_hook(lambda _, __, out: kept.append(out))
    model(*arguments)
    assert kept[0].min() < 0


class Doubled(nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


@pytest.mark.parametrize(
    "change",
    [
        lambda ncn: ncn.common[0].__setitem__(0, Doubled(H, H)),
        lambda ncn: ncn.out.__setitem__(-1, Doubled(H, 1)),
        lambda ncn: ncn.pair[0].__setitem__(0, nn.Linear(H, H, bias=False)),
        lambda ncn: ncn.pair[0].__setitem__(1, nn.LayerNorm(H, elementwise_affine=False)),
        lambda ncn: ncn.pair[0].__setitem__(1, nn.Tanh()),
        lambda ncn: ncn.node[0].__setitem__(2, nn.GELU()),
        lambda ncn: ncn.common.append(nn.Linear(H, H)),
        lambda ncn: ncn.out.append(nn.Sigmoid()),
        lambda ncn: setattr(ncn.pair[0][0], "forward", torch.sin),
    ],
)
def test_training_runs_the_users_own_parts(arguments, change):
    model = gs.nn.NCNPredictor(H)
    change(model)
    h, adj, (u, v) = arguments
    dense = adj.adj.to_dense().double()

    def run(parts, x):
        for part in parts:
            x = run(part, x) if isinstance(part, nn.Sequential) else part(x)
        return x

    found = model.double()(*arguments)
    pooled = (dense[u] * dense[v]) @ (h + run(model.node, h))
    mixed = run(model.pair, h[u] * h[v]) + model.beta * run(model.common, pooled)
    torch.testing.assert_close(found, run(model.out, mixed)[:, 0])
