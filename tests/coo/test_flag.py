"""Tensors that are flagged as coalesced though their entries are unsorted, as torch makes them."""

import pytest
import torch

from graphsparse import coo
from graphsparse.coo._entries import Entries
from tests.coo.cases import check_invariants

DENSE = torch.arange(1.0, 25.0).view(2, 3, 4) * (torch.arange(24).view(2, 3, 4) % 5 > 0)
IDS = torch.arange(4).expand(2, 3, 4)


def falsely_flagged(dense):
    x = dense.to_sparse()
    order = torch.randperm(x._nnz(), generator=torch.Generator().manual_seed(0))
    return torch.sparse_coo_tensor(
        x.indices()[:, order], x.values()[order], x.shape, is_coalesced=True, check_invariants=False
    )


@pytest.mark.parametrize(
    ("ours", "dense", "arguments"),
    [
        (coo.getitem, torch.Tensor.__getitem__, [(1, 2)]),
        (coo.getitem, torch.Tensor.__getitem__, [slice(1, None)]),
        (coo.getitem, torch.Tensor.__getitem__, [torch.tensor([1, 0, 1])]),
        (coo.gather, torch.gather, [2, IDS]),
        (coo.mean, torch.mean, [2]),
    ],
)
def test_operations_that_rely_on_the_order_check_it(ours, dense, arguments):
    pattern = falsely_flagged(DENSE)
    values, leaf = pattern.values().clone().requires_grad_(), DENSE.clone().requires_grad_()
    expected = dense(leaf, *arguments)
    for x in (pattern, pattern, coo.with_values(pattern, values)):
        result = ours(x, *arguments)
        if result.is_sparse:
            check_invariants(result)
        torch.testing.assert_close(result.to_dense(), expected)
    assert pattern.is_coalesced()
    weights = torch.rand_like(expected)
    result.to_dense().backward(weights)
    expected.backward(weights)
    torch.testing.assert_close(values.grad, leaf.grad[tuple(pattern.indices())])


def test_the_other_operations_work_in_any_order():
    x, scale = falsely_flagged(DENSE), torch.rand(4, 2)
    for result, expected in [
        (coo.repeat(x, (2, 2, 2)), DENSE.repeat(2, 2, 2)),
        (coo.row_product(x, scale), DENSE[..., None] * scale),
        (coo.getitem(coo.reshape(x, (6, 4)), 3), DENSE[1, 0]),
    ]:
        torch.testing.assert_close(result.to_dense(), expected)


def test_a_sparse_mask_selects_in_row_major_order():
    result = coo.getitem(DENSE.to_sparse(), falsely_flagged(DENSE > 9))
    assert torch.equal(result.to_dense(), DENSE[DENSE > 9])


def test_the_product_of_csr_matrices():
    dense = (torch.rand(40, 40) < 0.1).float()
    two_hops = (dense.to_sparse_csr() @ dense.to_sparse_csr()).to_sparse_coo()
    assert torch.equal(coo.gather(two_hops, 1, torch.arange(40).expand(40, 40)), dense @ dense)


def test_the_order_is_checked_once_until_the_tensor_is_edited(monkeypatch):
    checks, in_order = [], Entries.in_order
    monkeypatch.setattr(Entries, "in_order", lambda self: checks.append(1) or in_order(self))
    x = DENSE.to_sparse()
    assert [float(coo.getitem(x, (1, 2, column))) for column in (1, 2)] == [22, 23]
    assert len(checks) == 1
    x.copy_(falsely_flagged(DENSE))
    assert torch.equal(coo.gather(x, 2, IDS), DENSE)


def test_inference_mode():
    with torch.inference_mode():
        for x in (DENSE.to_sparse(), falsely_flagged(DENSE)):
            assert torch.equal(coo.gather(x, 2, IDS), DENSE)
