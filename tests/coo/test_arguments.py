import inspect

import pytest
import torch

from graphsparse import coo
from tests.containers import build, require_torch_sparse

X = torch.tensor([[1.0, 0.0, 2.0], [0.0, 3.0, 0.0]]).to_sparse()
WEIGHT = torch.ones(3, 2)
TAKE_ANY_CONTAINER = {"with_values", *(f"broadcast_{op}" for op in ("add", "sub", "mul", "div"))}
TAKE_ANY_CONTAINER |= {"amax", "dense_sum", "getitem", "mean", "softmax"}
TAKE_X = sorted(set(coo.__all__) - {"expand_rows"})


def call_on(name, x):
    function = getattr(coo, name)
    return function(x, *[0] * (len(inspect.signature(function).parameters) - 1))


@pytest.mark.parametrize("name", TAKE_X)
def test_a_dense_x_is_refused(name):
    with pytest.raises(
        TypeError, match=r"x must be a sparse COO .* got a dense tensor; pass x.to_"
    ):
        call_on(name, X.to_dense())
    with pytest.raises(TypeError, match=r"x must be a sparse COO .* got list"):
        call_on(name, [[1.0]])


@pytest.mark.parametrize("name", TAKE_X)
def test_another_layout_is_refused(name):
    x = X.to_sparse_csc() if name in TAKE_ANY_CONTAINER else X.to_sparse_csr()
    with pytest.raises(TypeError, match=f"got a tensor of layout {x.layout}"):
        call_on(name, x)


def test_a_sparse_tensor_is_told_how_to_convert():
    require_torch_sparse()
    with pytest.raises(TypeError, match=r"got SparseTensor; pass graphsparse\.to_coo\(x\)"):
        coo.flatten(build("SparseTensor", [0], [1], (2, 2)))


@pytest.mark.parametrize(
    ("function", "arguments", "error", "message"),
    [
        (coo.reshape, [(-1, -1)], ValueError, "one -1 at most"),
        (coo.reshape, [(-2, -3)], ValueError, "no other negatives"),
        (coo.reshape, [(4, -1)], ValueError, "the 6 elements of x"),
        (coo.reshape, [(0, -1)], ValueError, "both -1 and 0"),
        (coo.reshape, [(2.0, 3)], TypeError, "shape takes integers, got 2.0"),
        (coo.flatten, [1, 0], ValueError, "start_dim must not come after end_dim"),
        (coo.flatten, [0, 2], IndexError, r"end_dim must be in \[-2, 1\] for a 2-d x, got 2"),
        (coo.squeeze, [-3], IndexError, "dim must be in"),
        (coo.permute, [(0,)], ValueError, "each of the 2 dimensions"),
        (coo.permute, [(0, -2)], ValueError, "twice"),
        (coo.repeat, [(2,)], ValueError, "a count for each of the 2 dimensions"),
        (coo.repeat, [(1, -1)], ValueError, "repeats must not be negative"),
        (coo.broadcast_to, [(3,)], ValueError, "does not broadcast"),
        (coo.broadcast_to, [(4, 3)], ValueError, "does not broadcast"),
        (coo.broadcast_to, [(-1, 2, 3)], ValueError, "does not broadcast"),
        (coo.getitem, [2], IndexError, "key holds 2, but dimension 0 of x has size 2"),
        (coo.getitem, [(0, [1, -4])], IndexError, "dimension 1 holds -4"),
        (coo.getitem, [(0, 0, 0)], IndexError, "key indexes 3 dimensions"),
        (coo.getitem, [(..., ...)], IndexError, "one ellipsis"),
        (coo.getitem, [([0, 1], [0, 1, 2])], IndexError, "must broadcast together"),
        (coo.getitem, [[True, False, True]], IndexError, r"must have shape \[2\], got \[3\]"),
        (coo.getitem, [slice(None, None, -1)], ValueError, "positive step"),
        (coo.getitem, [slice(0.5)], TypeError, "takes integers"),
        (coo.getitem, [1.0], TypeError, "key must hold integers or booleans, got torch.float32"),
        (coo.getitem, ["row"], TypeError, "key must hold integers or booleans, got str"),
        (coo.getitem, [[[0, 1], [1, 0]]], TypeError, "list of lists or tensors"),
        (coo.getitem, [[torch.tensor([0]), torch.tensor([1])]], TypeError, "list of lists or"),
        (coo.getitem, [torch.tensor([0, 1]).byte()], TypeError, "key of dtype uint8 is ambiguous"),
        (coo.keep, [{0: torch.tensor([0, 1]).byte()}], TypeError, "uint8 is ambiguous"),
        (coo.keep, [[0]], TypeError, "must be a dict"),
        (coo.keep, [{2: [0]}], IndexError, "a key of indices must be in"),
        (coo.keep, [{1: [3]}], IndexError, r"indices\[1\] holds 3"),
        (coo.keep, [{1: [True]}], IndexError, r"mask of shape \[3\]"),
        (coo.gather, [1, torch.tensor([0])], ValueError, "as many dimensions"),
        (coo.gather, [1, torch.zeros(3, 1).long()], ValueError, "no larger outside dimension 1"),
        (coo.gather, [1, torch.tensor([[-1]])], IndexError, "index holds -1"),
        (coo.gather, [1, torch.tensor([[True]])], TypeError, "must hold integers"),
        (coo.mean, [(0, 0)], ValueError, "twice"),
        (coo.mean, [True], TypeError, "dim takes integers, got True"),
        (coo.dense_sum, [2], IndexError, "dim must be in"),
        (coo.with_values, [torch.ones(2)], ValueError, r"values must have shape \[3, ...\]"),
        (coo.with_values, [torch.ones(3, device="meta")], ValueError, "on the device of x"),
        (coo.broadcast_mul, [torch.ones(2)], ValueError, r"of x, \[2, 3\], got shape \[2\]"),
        (coo.broadcast_mul, [X], TypeError, "dense must be a dense tensor"),
        (coo.broadcast_sub, [True], TypeError, "dense must hold numbers"),
        (coo.row_product, [torch.ones(2, 2)], ValueError, "a row for each of the 3 elements"),
        (coo.row_product, [torch.ones(3)], ValueError, r"weight must have shape \[f, d\]"),
    ],
)
def test_a_bad_argument_is_named(function, arguments, error, message):
    with pytest.raises(error, match=message):
        function(X, *arguments)


@pytest.mark.parametrize(
    ("weight", "index", "error", "message"),
    [
        (X, [[0, 0]], TypeError, "weight must be a dense tensor"),
        (WEIGHT, [[0, 0, 0]], ValueError, r"index must have shape \[n, 2\]"),
        (WEIGHT, [[0, 3]], IndexError, r"index\[:, 1\] holds 3"),
        (WEIGHT, [[-1, 0]], IndexError, r"index\[:, 0\] holds -1"),
    ],
)
def test_a_bad_argument_of_expand_rows_is_named(weight, index, error, message):
    with pytest.raises(error, match=message):
        coo.expand_rows(weight, torch.tensor(index), (2,))


def test_the_mean_of_integers_is_refused():
    with pytest.raises(TypeError, match=r"floating point or complex, got torch\.int64"):
        coo.mean(X.long())


def test_only_coo_gains_dimensions(layout):
    x, dense = build(layout, [0], [1], (2, 2)), torch.ones(3, 1, 1)
    if layout == "coo":
        assert coo.broadcast_mul(x, dense).shape == (3, 2, 2)
    else:
        with pytest.raises(ValueError, match="at most 2 dimensions"):
            coo.broadcast_mul(x, dense)


def test_batched_csr_is_refused():
    with pytest.raises(ValueError, match="no batch dimensions"):
        coo.broadcast_mul(torch.ones(2, 2, 2).to_sparse_csr(), 2)


@pytest.mark.parametrize("rowptr", [[0, 1000, 2], [0, 2], [0, 0, 0, 2]])
def test_malformed_row_pointers_are_refused(rowptr):
    x = torch.sparse_csr_tensor(rowptr, [0, 1], [1.0, 2.0], (2, 2))
    with pytest.raises(ValueError, match="3 row pointers of x must rise from 0 to its 2 entries"):
        coo.broadcast_mul(x, 2)
