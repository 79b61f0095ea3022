import math

import pytest
import torch

from graphsparse import coo
from tests.coo.cases import cases, compare


def random_shape(count, rng):
    """A shape with `count` elements, with sizes of 1 and a -1 here and there."""
    shape = [] if count else [0, rng.randint(1, 3)]
    while count > 1:
        shape.append(rng.choice([n for n in range(2, count + 1) if count % n == 0]))
        count //= shape[-1]
    shape += [1] * rng.randint(0, 2)
    rng.shuffle(shape)
    if shape and rng.random() < 0.4:
        shape[shape.index(0) if 0 in shape else rng.randrange(len(shape))] = -1
    return shape


def test_reshape():
    for case in cases(500):
        shape = random_shape(math.prod(case.shape), case.rng)
        compare(case, coo.reshape, torch.reshape, shape=shape)


def test_flatten():
    for case in cases():
        start, end = sorted([case.any_dim(), case.any_dim()], key=lambda d: d % (case.ndim or 1))
        compare(case, coo.flatten, torch.flatten, start_dim=start, end_dim=end)


def test_squeeze():
    for case in cases():
        choice = case.rng.choice([{}, {"dim": case.any_dim()}, {"dim": case.some_dims()}])
        compare(case, coo.squeeze, torch.squeeze, **choice)


def test_permute():
    for case in cases(500):
        order = case.rng.sample(range(case.ndim), case.ndim)
        varying = [dim for dim in order if case.shape[dim] > 1]
        dims = [dim - case.ndim * case.rng.randint(0, 1) for dim in order]
        compare(case, coo.permute, torch.permute, dims=dims, keeps_order=varying == sorted(varying))


def test_reshape_to_fewer_elements_is_refused():
    x = torch.ones(2, 2).to_sparse()
    with pytest.raises(ValueError, match=r"the 4 elements of x, of shape \[2, 2\], got \[2\]"):
        coo.reshape(x, (2,))
    assert coo.reshape(x, (-1,)).shape == (4,)


def test_reshape_is_exact_near_the_limit():
    rows, columns = 2**31 - 1, 2**32 - 1
    x = torch.sparse_coo_tensor([[rows - 1], [columns - 2]], [1.0], (rows, columns))
    assert coo.flatten(x).indices().tolist() == [[rows * columns - 2]]
    assert coo.reshape(x, (columns, rows)).indices().tolist() == [[columns - 1], [rows - 2]]


@pytest.mark.parametrize(
    ("function", "argument", "dense_dim"),
    [
        (coo.reshape, (6, 4, 5), 2),
        (coo.reshape, (6, 20), 1),
        (coo.reshape, (3, 2, 2, 2, 5), 3),
        (coo.reshape, (24, 5), 1),
        (coo.reshape, (15, 8), 0),
        (coo.permute, (1, 0, 3, 2), 2),
        (coo.permute, (3, 0, 1, 2), 1),
        (coo.permute, (0, 2, 3, 1), 0),
    ],
)
def test_dense_dimensions_stay_dense_where_they_can(function, argument, dense_dim):
    assert function(torch.ones(2, 3, 4, 5).to_sparse(2), argument).dense_dim() == dense_dim


@pytest.mark.parametrize("dims", [(2, 0, 1), (1, 0, 2), (0, 2, 1)])
def test_permute_passes_gradcheck(dims):
    def permuted(values):
        x = torch.sparse_coo_tensor([[1, 0, 1], [2, 1, 2]], values, (2, 3, 2))
        return coo.permute(x, dims).to_dense()

    assert torch.autograd.gradcheck(permuted, torch.rand(3, 2).double().requires_grad_())
