import pytest
import torch

from graphsparse import coo
from tests.coo.cases import INEXACT, cases, compare


def random_dim(case):
    return case.rng.choice([None, case.any_dim(), case.any_dim(), case.some_dims()])


def test_mean():
    for case in cases(600, dtypes=INEXACT):
        options = {"dim": random_dim(case), "keepdim": case.rng.random() < 0.5}
        result = compare(case, coo.mean, torch.mean, returns="scalar or sparse", **options)
        assert not result.is_sparse or result.is_coalesced()


def test_dense_sum():
    for case in cases(400):
        compare(case, coo.dense_sum, torch.sum, dim=random_dim(case), returns="dense")


def test_zeros_count_in_a_mean():
    result = coo.mean(torch.eye(10).to_sparse(), 1)
    torch.testing.assert_close(result.to_dense(), torch.full((10,), 0.1))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_long_rows_neither_drift_nor_overflow(dtype):
    x = torch.full((2, 200_000), 0.75 if dtype.itemsize == 2 else 0.7, dtype=dtype)
    torch.testing.assert_close(coo.mean(x.to_sparse(), 1).to_dense(), x[:, 0])
    torch.testing.assert_close(coo.dense_sum(x.to_sparse(), 1), x.double().sum(1).to(dtype))


def test_the_mean_of_a_vast_tensor():
    x = torch.sparse_coo_tensor([[1, 0], [2**59, 2**59]], [2.0**60, 2.0**61], (4, 2**60))
    assert coo.mean(x).item() == 0.75
    assert coo.mean(x, 0).indices().tolist() == [[2**59]]
    assert coo.mean(x, 1).to_dense().tolist() == [2, 1, 0, 0]


def test_duplicates_combine_in_their_own_type():
    x = torch.sparse_coo_tensor([[0, 0]], [True, True], (1,))
    assert coo.dense_sum(x).item() == 1
