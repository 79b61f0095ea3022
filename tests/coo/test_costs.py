"""What the operations must not do: sort, allocate a dense tensor, or start on a hopeless result."""

import contextlib

import pytest
import torch

from graphsparse import coo
from tests.containers import build, entries

NODES = 110_000


@contextlib.contextmanager
def watching():
    """Yields a list that ends up holding torch's operator calls and allocations."""
    events = []
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        yield events
    events += profile.kineto_results.events()


def sorts(events):
    names = {event.name().removeprefix("aten::") for event in events}
    return names & {"sort", "argsort", "_coalesce", "_unique", "_unique2", "unique_dim", "isin"}


def largest_allocation(events):
    return max((event.nbytes() for event in events), default=0)


def random_matrix(count):
    keys = torch.randint(NODES**2, (count,)).unique()
    return torch.stack([keys // NODES, keys % NODES])


@pytest.fixture(scope="module")
def large_indices():
    torch.manual_seed(0)
    return random_matrix(860_000)


IDS = torch.arange(0, NODES, 3)
SHUFFLED = (IDS * 7919) % NODES
VECTOR = torch.linspace(1, 2, NODES)
ORDER_PRESERVING = {
    "reshape": lambda x: coo.reshape(x, (NODES // 4, 8, -1)),
    "flatten": coo.flatten,
    "squeeze": lambda x: coo.squeeze(coo.getitem(x, None)),
    "permute": lambda x: coo.permute(coo.getitem(x, None), (1, 0, 2)),
    "repeat": lambda x: coo.repeat(x, (1, 2)),
    "broadcast_to": lambda x: coo.broadcast_to(x, (2, -1, -1)),
    "slices": lambda x: coo.getitem(x, (slice(10, -10), slice(1, None, 2))),
    "rows": lambda x: coo.getitem(x, SHUFFLED),
    "columns": lambda x: coo.getitem(x, (..., IDS)),
    "mask": lambda x: coo.getitem(x, (..., VECTOR > 1.5)),
    "submatrix": lambda x: coo.getitem(x, (IDS[:, None], IDS)),
    "keep": lambda x: coo.keep(x, {0: SHUFFLED, 1: SHUFFLED}),
    "gather": lambda x: coo.gather(x, 1, SHUFFLED[:, None]),
    "mean": lambda x: coo.mean(x, 1),
    "amax": lambda x: coo.amax(x, 1),
    "softmax": lambda x: coo.softmax(x, 1),
    "dense_sum": lambda x: coo.dense_sum(x, 0),
    "with_values": lambda x: coo.with_values(x, x.values() * 2),
    "broadcast_add": lambda x: coo.broadcast_add(x, VECTOR),
    "broadcast_sub": lambda x: coo.broadcast_sub(x, VECTOR[:, None]),
    "broadcast_mul": lambda x: coo.broadcast_mul(x, torch.ones(2, 1, 1)),
    "broadcast_div": lambda x: coo.broadcast_div(x, VECTOR[None]),
    "row_product": lambda x: coo.row_product(x, torch.ones(NODES, 2)),
}
REORDERING = {
    "transpose": lambda x: coo.permute(x, (1, 0)),
    "shuffled columns": lambda x: coo.getitem(x, (..., SHUFFLED)),
    "column mean": lambda x: coo.mean(x, 0),
}


def test_the_watcher_sees_a_sort_and_an_allocation():
    x = torch.sparse_coo_tensor([[1, 0]], [1, 2], (1000,))
    with watching() as events:
        x.coalesce().to_dense()
    assert sorts(events)
    assert largest_allocation(events) == 8000


@pytest.mark.parametrize("name", ORDER_PRESERVING)
def test_order_preserving_operations_do_not_sort(name):
    x = build("coo", *random_matrix(10_000), (NODES, NODES)).coalesce()
    with watching() as events:
        result = ORDER_PRESERVING[name](x)
    assert not sorts(events)
    assert not result.is_sparse or result.is_coalesced()


@pytest.mark.parametrize("name", ["reshape", "permute", "repeat", "slices", "columns", "keep"])
def test_uncoalesced_input_is_not_sorted_either(name):
    x = build("coo", *random_matrix(10_000).flip(1), (NODES, NODES))
    with watching() as events:
        ORDER_PRESERVING[name](x)
    assert not sorts(events)


@pytest.mark.parametrize("name", ORDER_PRESERVING | REORDERING)
def test_gradients_stay_sparse(name, large_indices):
    values = torch.ones(large_indices.shape[1], requires_grad=True)
    x = torch.sparse_coo_tensor(large_indices, values, (NODES, NODES), is_coalesced=True)
    with watching() as events:
        result = (ORDER_PRESERVING | REORDERING)[name](x)
        (result.coalesce().values() if result.is_sparse else result).sum().backward()
    assert values.grad.shape == values.shape
    assert largest_allocation(events) < 100 * len(values)


def test_gradients_stay_sparse_in_every_container(layout, large_indices):
    row, col = large_indices
    values, scale = torch.ones(len(row), requires_grad=True), VECTOR.clone().requires_grad_()
    x = build(layout, row, col, (NODES, NODES))
    with watching() as events:
        result = coo.broadcast_mul(coo.with_values(x, values), scale)
        entries(result)[2].sum().backward()
    torch.testing.assert_close(values.grad, VECTOR[col])
    torch.testing.assert_close(scale.grad, col.bincount(minlength=NODES).float())
    assert largest_allocation(events) < 100 * len(values)


def test_many_rows_are_looked_up_in_linear_memory():
    row, col = random_matrix(10**6)
    x = build("coo", row, col, (NODES, NODES), col).coalesce()
    rows = torch.randint(NODES, (10**5,))
    row_sums = torch.zeros(NODES, dtype=torch.long).index_add(0, row, col)
    with watching() as events:
        result = coo.getitem(x, rows)
    assert largest_allocation(events) < 20 * 10**6
    found = torch.zeros_like(rows).index_add(0, result.indices()[0], result.values())
    assert torch.equal(found, row_sums[rows])


def test_forty_dimensions():
    indices = torch.randint(2, (40, 3))
    x = torch.sparse_coo_tensor(indices, [1, 2, 3], (2,) * 40)
    with watching() as events:
        total = (coo.permute(x, range(39, -1, -1)) + x).coalesce()
    assert largest_allocation(events) < 10_000
    terms = list(zip(indices.t().tolist(), [1, 2, 3], strict=True))
    expected = sorted(terms + [(term[::-1], value) for term, value in terms])
    assert list(zip(total.indices().t().tolist(), total.values().tolist(), strict=True)) == expected


ONE = torch.ones(1, 1).to_sparse()
VAST = torch.sparse_coo_tensor([[0], [0]], [1.0], (2**31, 2**31))
NO_COLUMNS = torch.sparse_coo_tensor(torch.zeros(2, 0), [], (2**40, 0))
ROW, HYBRID = torch.ones(1, 2**16).to_sparse(), torch.ones(1, 2**16).to_sparse(1)
ZEROS = torch.zeros(2**16, dtype=torch.long)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (coo.reshape, (VAST, (2**62, 5, 2**62))),
        (coo.reshape, (NO_COLUMNS, (0, 2**40, 2**40))),
        (coo.repeat, (VAST, (2, 1))),
        (coo.repeat, (ONE, (2**70, 1))),
        (coo.broadcast_to, (VAST, (4, -1, -1))),
        (coo.getitem, (torch.sparse_coo_tensor([[0], [0]], [1.0], (1, 2**62)), [0, 0])),
        (coo.with_values, (VAST, torch.ones(1, 2))),
        (coo.broadcast_mul, (VAST, torch.ones(2, 1, 1))),
        (coo.row_product, (VAST, torch.ones(1, 2))),
        (coo.expand_rows, (torch.ones(1, 1), [[0, 0]], (2**32,))),
    ],
)
def test_a_shape_that_overflows_is_refused(function, arguments):
    with watching() as events, pytest.raises(ValueError, match="overflows"):
        function(*arguments)
    assert largest_allocation(events) < 1000


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (coo.repeat, (ONE, (2**16, 2**15))),
        (coo.repeat, (HYBRID, (1, 2**16))),
        (coo.broadcast_to, (ROW, (2**16, -1))),
        (coo.getitem, (ROW, ZEROS)),
        (coo.getitem, (HYBRID, ZEROS)),
        (coo.getitem, (ROW, (ZEROS[:, None], ZEROS))),
        (coo.gather, (ROW, 0, ZEROS.expand(2**16, -1))),
        (coo.mean, (NO_COLUMNS, 1)),
        (coo.dense_sum, (NO_COLUMNS, 1)),
        (coo.broadcast_add, (ROW, torch.ones(2**16, 1))),
        (coo.row_product, (ROW, torch.ones(1, 2**16))),
        (coo.expand_rows, (torch.ones(1, 2**10), [[0, 0]], (2**22,))),
    ],
)
def test_too_many_entries_are_refused(function, arguments):
    with watching() as events, pytest.raises(ValueError, match="the limit is 2,147,483,647"):
        function(*arguments)
    assert largest_allocation(events) < 2**21
