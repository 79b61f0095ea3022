"""The reductions and indexing on CSR tensors and SparseTensor."""

import pytest
import torch

import graphsparse as gs
from graphsparse import coo
from tests.containers import build, layout_of, to_dense

ROWS = torch.tensor([3, 0, 3, -1])
KEYS = [
    2,
    (1, 2),
    slice(1, None, 2),
    slice(0, 0),
    ROWS,
    (None, ROWS),
    (True, 1),
    (slice(None), [2, 0, 2]),
    (..., 1),
    (ROWS, ROWS),
    (ROWS[:, None], ROWS),
    torch.tensor([True, False, False, True, True]),
]


def masked(x, mask, fill):
    return x.masked_fill(~mask, fill)


CALLS = [
    *((lambda x, k=k: coo.getitem(x, k), lambda x, _, k=k: x[k]) for k in KEYS),
    (coo.mean, lambda x, _: x.mean()),
    (lambda x: coo.mean(x, 0), lambda x, _: x.mean(0)),
    (lambda x: coo.mean(x, 1, True), lambda x, _: x.mean(1, True)),
    (lambda x: coo.dense_sum(x, 0), lambda x, _: x.sum(0)),
    (lambda x: coo.amax(x, 0, True), lambda x, mask: masked(x, mask, -1e30).amax(0, True)),
    (lambda x: coo.softmax(x, 1), lambda x, mask: masked(x, mask, -1e30).softmax(1) * mask),
]


@pytest.mark.parametrize("layout", ["csr", "SparseTensor"])
@pytest.mark.parametrize("heads", [(), (2,)])
@pytest.mark.parametrize("col", [[0, 2, 1, 2, 0, 3, 3], [2, 0, 1, 1, 3, 2, 3]])
def test_values_and_gradients_equal_the_dense_ones(layout, heads, col):
    """The second matrix has unsorted rows and a repeat. Both have an empty row."""
    row, col = torch.tensor([0, 0, 1, 1, 3, 3, 4]), torch.tensor(col)
    values = torch.randn(7, *heads, generator=torch.Generator().manual_seed(0)).requires_grad_()
    x = coo.with_values(build(layout, row, col, (5, 4)), values)
    dense = torch.zeros(5, 4, *heads).index_put((row, col), values, accumulate=True)
    for ours, theirs in CALLS:
        result, expected = ours(x), theirs(dense, dense != 0)
        is_coo = isinstance(result, torch.Tensor) and result.is_sparse
        if is_coo:
            assert result.sparse_dim() != 2
        elif not isinstance(result, torch.Tensor) or result.layout != torch.strided:
            assert layout_of(result) == layout
            result = to_dense(result)
        torch.testing.assert_close(result.to_dense(), expected)
        found, wanted = (
            torch.autograd.grad(y.to_dense().square().sum(), values, retain_graph=True)
            for y in (result, expected)
        )
        torch.testing.assert_close(found, wanted)


def test_gradients_of_a_vast_graph_stay_sparse():
    size = 300_000
    adj = gs.from_edge_index(torch.tensor([[0, 0, size - 1], [1, size - 1, 0]]), size)
    scores = torch.zeros(3, requires_grad=True)
    attention = coo.softmax(coo.with_values(adj, scores), 1)
    picked = coo.dense_sum(coo.getitem(attention, ([0], slice(2))))
    (picked + coo.mean(coo.amax(attention, 1, True))).backward()
    torch.testing.assert_close(scores.grad, torch.tensor([0.25, -0.25, 0]))


@pytest.mark.parametrize("rowptr", [[0, 3, 2], [0, -1, 2]])
def test_rows_behind_bad_pointers_are_refused(rowptr):
    x = torch.sparse_csr_tensor(rowptr, [0, 1], [1.0, 2.0], (2, 2), check_invariants=False)
    with pytest.raises(ValueError, match="row pointers"):
        coo.getitem(x, 0)
