import pytest
import torch

from graphsparse import coo

INDICES = torch.tensor([[1, 0, 1, 0], [2, 1, 2, 0], [0, 1, 0, 1]])
SHAPE = (2, 3, 2)
WEIGHTS = torch.arange(12.0).view(SHAPE)


def weighted(x, weights):
    x = x.coalesce()
    return (x.values() * weights[tuple(x.indices())]).sum()


@pytest.mark.parametrize(
    ("loss", "gradient"),
    [
        (lambda x: (x.to_dense() * WEIGHTS).sum(), WEIGHTS),
        (lambda x: weighted(x, WEIGHTS) + torch.sparse.sum(x), WEIGHTS + 1),
        (lambda x: weighted(x + (WEIGHTS + 1).to_sparse(), WEIGHTS), WEIGHTS),
        (lambda x: weighted(x.permute(0, 2, 1), WEIGHTS.permute(0, 2, 1)), WEIGHTS),
        (lambda x: weighted(coo.keep(x, {0: 1}), WEIGHTS), WEIGHTS * torch.arange(2).view(2, 1, 1)),
    ],
    ids=["dense", "used twice", "more entries", "torch's permute", "fewer entries"],
)
def test_each_duplicate_gets_the_gradient_of_its_position(loss, gradient):
    values = torch.ones(4, requires_grad=True)
    loss(
        coo.with_values(torch.sparse_coo_tensor(INDICES, torch.zeros(4), SHAPE), values)
    ).backward()
    assert torch.equal(values.grad, gradient[tuple(INDICES)])


@pytest.mark.parametrize("kept", [[], [0, 2], [3, 2, 1, 0]])
def test_a_sparse_gradient_may_have_any_pattern(kept):
    values = torch.ones(4, 2, requires_grad=True)
    result = coo.with_values(torch.sparse_coo_tensor(INDICES, torch.zeros(4), SHAPE), values)
    grad = torch.sparse_coo_tensor(INDICES[:, kept], torch.rand(len(kept), 2), result.shape)
    result.backward(grad)
    assert torch.equal(values.grad, grad.to_dense()[tuple(INDICES)])


def test_a_sparse_leaf_gets_a_sparse_gradient():
    x = torch.tensor([[1.0, 0.0], [2.0, 3.0]]).to_sparse().requires_grad_()
    coo.dense_sum(coo.repeat(x, (2, 3))).backward()
    assert x.grad.is_sparse
    assert x.grad.to_dense().tolist() == [[6, 0], [6, 6]]


def test_gradients_flow_through_forty_dimensions():
    pattern = torch.sparse_coo_tensor(torch.randint(2, (40, 3)), torch.zeros(3), (2,) * 40)
    values = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    result = coo.permute(coo.with_values(pattern, values), range(39, -1, -1))
    result.coalesce().values().square().sum().backward()
    assert values.grad.tolist() == [2, 4, 6]


def test_second_derivatives():
    def scaled(values, scale):
        x = coo.with_values(torch.sparse_coo_tensor(INDICES, torch.zeros(4), SHAPE), values)
        return coo.dense_sum(coo.broadcast_div(coo.reshape(x, (4, 3)), scale), 1)

    inputs = [(torch.rand(n).double() + 1).requires_grad_() for n in (4, 3)]
    assert torch.autograd.gradgradcheck(scaled, inputs)


ARGUMENTS = {
    "broadcast_to": [(2, *SHAPE)],
    "gather": [1, torch.ones(2, 1, 2, dtype=torch.long)],
    "getitem": [slice(1, None)],
    "keep": [{0: 1}],
    "permute": [(2, 0, 1)],
    "repeat": [(1, 2, 1)],
    "reshape": [(4, 3)],
    "row_product": [WEIGHTS[0].t()],
    "softmax": [1],
    **{f"broadcast_{op}": [WEIGHTS + 1] for op in ("add", "sub", "mul", "div")},
}


@pytest.mark.parametrize("name", coo.__all__)
def test_torch_compile_steps_over_each_function(name):
    pattern, function = torch.sparse_coo_tensor(INDICES, torch.zeros(4), SHAPE), getattr(coo, name)

    def loss(values):
        if name == "expand_rows":
            result = function(values.view(2, 2) * 2, INDICES[::2].t(), 2)
        elif name == "with_values":
            result = function(pattern, values * 2)
        else:
            result = function(coo.with_values(pattern, values * 2), *ARGUMENTS.get(name, []))
        return result.to_dense().square().sum()

    torch.compiler.reset()
    values = torch.arange(1.0, 5.0, requires_grad=True)
    compiled, expected = torch.compile(loss, backend="eager")(values), loss(values)
    torch.testing.assert_close(compiled, expected)
    torch.testing.assert_close(*(torch.autograd.grad(out, values) for out in (compiled, expected)))
