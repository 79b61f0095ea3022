import pytest
import torch

from graphsparse import coo
from tests.coo.cases import cases, compare


def dense_repeat(x, repeats):
    return x.repeat(repeats)


def dense_broadcast_to(x, shape):
    return x.broadcast_to(shape)


def test_repeat():
    for case in cases(400):
        count = case.ndim + case.rng.choice([0, 0, 1])
        repeats = [case.rng.choice([0, *[1, 1, 2, 3] * 5]) for _ in range(count)]
        compare(case, coo.repeat, dense_repeat, repeats=repeats)


def test_broadcast_to():
    for case in cases(400):
        choose = case.rng.choice
        shape = [choose([0, 1, 2, 2, 3]) for _ in range(choose([0, 0, 1, 2]))]
        shape += [choose([-1, 0, 1, 2, 3, 3] if n == 1 else [-1, n]) for n in case.shape]
        compare(case, coo.broadcast_to, dense_broadcast_to, shape=shape)


@pytest.mark.parametrize("repeats", [(2, 1, 1), (0, 1)])
def test_repeat_with_an_extra_or_a_zero_count(repeats):
    dense = torch.tensor([[1.0, 0.0, 2.0], [0.0, 3.0, 0.0]])
    assert torch.equal(coo.repeat(dense.to_sparse(), repeats).to_dense(), dense.repeat(repeats))


def test_an_empty_tensor_repeats_any_number_of_times():
    result = coo.repeat(torch.zeros(2, 2).to_sparse(), (2**30, 2**30))
    assert (result.shape, result._nnz()) == ((2**31, 2**31), 0)
