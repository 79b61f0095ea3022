import random

import pytest
import torch

from graphsparse import coo
from tests.coo.cases import DTYPES, INEXACT, cases, check_invariants, compare, numbers


def test_row_product():
    for case in cases(min_ndim=1):
        weight = numbers((case.shape[-1], case.rng.choice([0, 1, 2, 3, 3])), case.values.dtype)
        result = compare(case, coo.row_product, lambda x, w: x.unsqueeze(-1) * w, weight)
        assert result.is_coalesced()
        assert result.dense_dim() == 0


def dense_expand_rows(weight, index, batch):
    result = weight.new_zeros(*batch, *batch, *weight.shape)
    for *at, k in index.tolist():
        result[(*at, ..., k, slice(None))] = weight[k]
    return result + weight[:0].sum(dtype=weight.dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_expand_rows(dtype):
    rng = random.Random(0)
    for _ in range(30):
        *batch, rows, width = (rng.choice([0, *[1, 2, 3] * 4]) for _ in range(rng.randint(2, 5)))
        count = rng.randint(0, 6) if all([*batch, rows]) else 0
        index = torch.stack([torch.randint(n or 1, (count,)) for n in (*batch, rows)], dim=1)
        weight = numbers((rows, width), dtype).requires_grad_(dtype in INEXACT)
        result = coo.expand_rows(weight, index, batch)
        check_invariants(result)
        assert result.is_coalesced()
        assert result.dense_dim() == 0
        expected = dense_expand_rows(weight, index, batch)
        torch.testing.assert_close(result.to_dense(), expected)
        if weight.requires_grad:
            weights = numbers(expected.shape, dtype)
            torch.testing.assert_close(
                torch.autograd.grad(result.values(), weight, weights[tuple(result.indices())]),
                torch.autograd.grad(expected, weight, weights),
            )


def test_a_repeated_row_counts_once():
    weight = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
    result = coo.expand_rows(weight, torch.tensor([[0, 1, 1], [0, 1, 1]]), (1, 2))
    assert result.values().tolist() == [3, 4, 3, 4]
