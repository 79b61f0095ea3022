import math

import pytest
import torch

from graphsparse import coo
from tests.coo.cases import DTYPES, cases, compare
from tests.coo.test_reductions import random_dim


def stored(case):
    return case.stored()[(..., *[None] * (case.ndim - case.sparse_dim))].expand(case.shape)


def test_softmax():
    for case in cases(300, dtypes=(torch.float32, torch.float64, torch.bfloat16)):

        def dense(x, dim, mask=stored(case)):  # noqa: B008
            return x.masked_fill(~mask, -1e30).softmax(dim) * mask

        compare(case, coo.softmax, dense, dim=case.any_dim())


def test_amax():
    """The values are a few whole numbers, so ties and negative maxima are common."""
    for case in cases(500, dtypes=DTYPES[:-1]):
        options = {"dim": random_dim(case), "keepdim": case.rng.random() < 0.5}

        def dense(x, dim, keepdim, mask=stored(case)):  # noqa: B008
            dim = () if dim is None else dim
            largest = x.double().masked_fill(~mask, -math.inf).amax(dim, keepdim)
            return largest.masked_fill(largest.isinf(), 0).to(x.dtype)

        try:
            dense(case.dense(case.values), **options)
        except (IndexError, RuntimeError):
            with pytest.raises(IndexError, match="no dimension of size 0"):
                coo.amax(case.sparse(case.values), **options)
        else:
            compare(case, coo.amax, dense, returns="scalar or sparse", **options)


def test_extreme_scores():
    x = torch.tensor([[1e30, 0, 1e30], [-1e30, 0, 0], [-math.inf, 5, 0]]).to_sparse()
    assert coo.softmax(x, 1).to_dense().tolist() == [[0.5, 0, 0.5], [1, 0, 0], [0, 1, 0]]
    assert coo.amax(torch.tensor([1, math.nan, 2]).to_sparse()).isnan()


def test_a_false_flag_does_not_split_a_row():
    indices, values = [[0, 1, 0], [0, 0, 1]], [1.0, 2.0, 1.0]
    x = torch.sparse_coo_tensor(indices, values, (2, 2), is_coalesced=True, check_invariants=False)
    assert coo.softmax(x, 1).to_dense().tolist() == [[0.5, 0.5], [1, 0]]
    assert coo.amax(x, 1).to_dense().tolist() == [1, 2]


def test_types_without_a_softmax_or_an_order_are_refused():
    x = torch.eye(2).to_sparse()
    with pytest.raises(TypeError, match="floating point"):
        coo.softmax(x.long(), 1)
    with pytest.raises(TypeError, match="must be real"):
        coo.amax(x.to(torch.complex64))
