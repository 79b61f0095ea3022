import operator

import numpy as np
import pytest
import torch

import graphsparse as gs
from graphsparse import coo
from tests.containers import build, entries, layout_of, require_torch_sparse, row_lists, to_dense
from tests.coo.cases import DTYPES, cases, compare, numbers

each_operator = pytest.mark.parametrize(
    ("ours", "apply"),
    [
        (coo.broadcast_add, operator.add),
        (coo.broadcast_sub, operator.sub),
        (coo.broadcast_mul, operator.mul),
        (coo.broadcast_div, operator.truediv),
    ],
    ids=["add", "sub", "mul", "div"],
)
each_entry_shape = pytest.mark.parametrize("entry", [(), (2,)], ids=["scalars", "vectors"])


def at_stored(apply, stored):
    """The dense operator, with its result zeroed wherever nothing is stored."""

    def dense(x, other):
        trailing = (..., *[None] * (x.ndim - stored.ndim))
        result = apply(x, other[trailing] if getattr(other, "ndim", 0) else other)
        return torch.where(stored[trailing], result, result.new_zeros(()))

    return dense


@each_operator
def test_operators_equal_dense_at_stored_entries(ours, apply):
    dtypes = [dtype for dtype in DTYPES if dtype != torch.bool or apply is not operator.sub]
    for case in cases(dtypes=dtypes):
        choose = case.rng.choice
        sizes = [1] * choose([0, 0, 1]) + list(case.shape[: case.sparse_dim])
        shape = [choose([0, *[1, 2, 3] * 3] if n == 1 else [1, n, n]) for n in sizes]
        shape = shape[choose([0, case.rng.randint(0, len(shape))]) :]
        other = numbers(shape, choose([case.values.dtype, choose(dtypes)]))
        other[other == 0] = 1
        # Torch has few kernels for complex halves.
        if torch.result_type(case.dense(case.values), other) != torch.complex32:
            compare(case, ours, at_stored(apply, case.stored()), other)


@each_operator
def test_operators_take_a_python_number(ours, apply):
    for case in cases(60, dtypes=DTYPES[1:]):
        number, dense = case.rng.choice([2, 0.5]), at_stored(apply, case.stored())
        compare(case, lambda x, n=number: ours(x, n), lambda x, n=number, f=dense: f(x, n))


@pytest.mark.parametrize("number", [np.float32(0.5), np.int64(2), np.uint8(2), np.complex64(1j)])
def test_a_numpy_scalar_is_a_number(number):
    dense = torch.tensor([[1, 0], [0, 3]], dtype=torch.int32)
    result = coo.broadcast_mul(dense.to_sparse(), number)
    torch.testing.assert_close(result.to_dense(), dense * number.item())


@each_operator
@each_entry_shape
@pytest.mark.parametrize("tidy", [True, False], ids=["sorted", "duplicates"])
def test_containers_work_alike(layout, ours, apply, entry, tidy):
    pairs = [((3, 4), other) for other in [(), (4,), (1, 4), (3, 1), (3, 4)]]
    for shape, other_shape in [*pairs, ((1, 4), (3, 1)), ((3, 1), (4,)), ((1, 4), (0, 1))]:
        row, col = (torch.rand(shape) < 0.6).nonzero().t()
        if not tidy:
            row, col = (torch.cat([ids, ids[:2]]).flip(0) for ids in (row, col))
        values = torch.rand(len(row), *entry, requires_grad=True)
        other = (torch.rand(other_shape) + 1).requires_grad_()
        stored = torch.zeros(shape, dtype=torch.bool).index_put((row, col), torch.tensor(True))
        dense = torch.zeros(*shape, *entry).index_put((row, col), values, accumulate=True)
        expected = at_stored(apply, stored)(dense, other)

        order = row.argsort(stable=True)
        x = coo.with_values(build(layout, row[order], col[order], shape), values[order])
        result = ours(x, other)
        assert layout_of(result) == layout
        assert all(columns == sorted(set(columns)) for columns in row_lists(result))
        torch.testing.assert_close(to_dense(result), expected)
        weights = torch.rand_like(expected)
        torch.testing.assert_close(
            torch.autograd.grad(to_dense(result), (values, other), weights),
            torch.autograd.grad(expected, (values, other), weights),
        )


def test_the_sparse_side_broadcasts_too():
    result = coo.broadcast_mul(torch.tensor([[1.0, 2.0]]).to_sparse(), torch.ones(3, 2))
    assert result.to_dense().tolist() == [[1, 2]] * 3


def test_a_graph_without_entries(layout):
    result = coo.broadcast_add(build(layout, [], [], (2, 3)), torch.ones(3))
    assert to_dense(result).tolist() == [[0, 0, 0]] * 2


def test_entries_without_values_count_as_one_and_stay_so(layout):
    x = build(layout, [0, 1], [1, 0], (2, 2))
    assert to_dense(coo.broadcast_div(x, torch.tensor([2, 4]))).tolist() == [[0, 0.25], [0.5, 0]]
    assert to_dense(x).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("rows", [1, 3])
def test_csr_with_int32_indices(rows):
    rowptr, col = torch.tensor([[0, 2], [0, 2]], dtype=torch.int32)
    x = torch.sparse_csr_tensor(rowptr, col, torch.ones(2), (1, 3))
    result = coo.broadcast_mul(x, torch.full((rows, 1), 2.0))
    assert result.to_dense().tolist() == [[2, 0, 2]] * rows


def test_with_values_equals_building_anew():
    for case in cases():
        values = numbers(case.values.shape, case.rng.choice(DTYPES))
        pattern = case.sparse(values)
        result = coo.with_values(pattern, case.values)
        assert result.is_coalesced() == (case.coalesced or len(values) < 2)
        torch.testing.assert_close(result.to_dense(), case.dense(case.values))


@each_entry_shape
def test_with_values_follows_the_stored_order(layout, entry):
    x = build(layout, [0, 0, 0, 2], [3, 1, 3, 0], (4, 5), torch.ones(4, 7))
    values = numbers((4, *entry), torch.float64)
    result = coo.with_values(x, values)
    assert layout_of(result) == layout
    assert row_lists(result) == [[3, 1, 3], [], [0], []]
    torch.testing.assert_close(entries(result)[2], values)
    assert entries(x)[2].shape == (4, 7)


@each_entry_shape
@pytest.mark.parametrize("through", ["to_sparse_tensor", "to_csr", "to_coo"])
def test_a_round_trip_keeps_values_and_gradients(layout, through, entry):
    if through == "to_sparse_tensor":
        require_torch_sparse()
    back = {"SparseTensor": gs.to_sparse_tensor, "csr": gs.to_csr, "coo": gs.to_coo}[layout]
    row, col = torch.tensor([[0, 0, 2], [1, 3, 1]])
    values, scale = torch.rand(3, *entry, requires_grad=True), torch.rand(4, requires_grad=True)
    x = coo.with_values(build(layout, row, col, (4, 4)), values)
    result = back(coo.broadcast_mul(getattr(gs, through)(x), scale))
    expected = values * scale[col].view(3, *[1] * len(entry))
    assert (layout_of(result), row_lists(result)) == (layout, [[1, 3], [], [1], []])
    found, weights = entries(result)[2], torch.rand_like(values)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        torch.autograd.grad(found, (values, scale), weights),
        torch.autograd.grad(expected, (values, scale), weights),
    )


def test_inference_mode(layout):
    outside = build(layout, [0, 1], [1, 0], (2, 2), torch.ones(2, requires_grad=True))
    with torch.inference_mode():
        for x in (outside, build(layout, [0, 1], [1, 0], (2, 2))):
            result = coo.broadcast_mul(x, torch.tensor([2.0, 3.0]))
            assert to_dense(result).tolist() == [[0, 3], [2, 0]]
            assert to_dense(coo.with_values(x, torch.tensor([4, 5]))).tolist() == [[0, 4], [5, 0]]


def test_with_values_takes_a_lazy_conjugate():
    result = coo.with_values(torch.eye(2).to_sparse(), torch.tensor([1j, 2j]).conj())
    assert result.to_dense().tolist() == [[-1j, 0], [0, -2j]]
