import pytest
import torch

import graphsparse as gs
from graphsparse._graph.autograd import csr_tensor
from tests.containers import build, entries, from_dense, layout_of, row_lists, to_dense
from tests.distributions import unbiased
from tests.graphs import SHAPES, adjacency, random_pairs, random_rows, sorted_rows, without


@pytest.mark.parametrize("shape", SHAPES)
def test_has_edges(layout, shape):
    m, n, _ = SHAPES[shape]
    rows = random_rows(0, *SHAPES[shape])
    adj = adjacency(layout, rows, n, messy=True)
    pairs = torch.cat([torch.stack(entries(adj)[:2]), random_pairs(500, m, n)], dim=1)
    assert gs.has_edges(adj, pairs).tolist() == [v in rows[u] for u, v in pairs.t().tolist()]


@pytest.mark.parametrize("count", [0, 1, 30, 5000])
@pytest.mark.parametrize("undirected", [False, True])
def test_remove_edges_keeps_the_rest(layout, undirected, count):
    rows, pairs = random_rows(1, 50, 50, [0, 1, 17, 50]), random_pairs(count, 50)
    adj = adjacency(layout, rows, messy=True)
    before = to_dense(adj)
    result, expected = (
        gs.remove_edges(adj, pairs, undirected=undirected),
        without(rows, pairs, undirected),
    )
    assert layout_of(result) == layout
    assert row_lists(result) == sorted_rows(expected)
    assert torch.equal(to_dense(result), before * to_dense(adjacency("csr", expected)))
    assert torch.equal(to_dense(adj), before)
    # The result inherits its checked indices, so read those too.
    assert row_lists(gs.intersection(result, result)) == sorted_rows(expected)


@pytest.mark.parametrize("dtype", [torch.bool, torch.half, torch.int32, torch.double, torch.cfloat])
@pytest.mark.parametrize("trailing", [(), (2,)])
def test_remove_edges_keeps_any_values(layout, dtype, trailing):
    values = torch.randint(3, (4, *trailing)).to(dtype)
    adj = build(layout, [0, 0, 1, 1], [0, 1, 0, 1], (2, 2), values)
    assert torch.equal(entries(gs.remove_edges(adj, torch.tensor([[0], [1]])))[2], values[[0, 3]])


def test_gradients_reach_repeated_and_unsorted_entries(layout):
    values = torch.ones(4, requires_grad=True)
    adj = build(layout, [0, 0, 0, 1], [2, 1, 2, 0], (3, 3), values)
    if layout == "csr":  # the backward pass of torch's own constructor fails on repeats
        adj = csr_tensor(adj.crow_indices(), adj.col_indices(), values, (3, 3))
    kept = entries(gs.remove_edges(adj, torch.tensor([[0], [1]]), undirected=False))[2]
    (kept * torch.tensor([3.0, 5.0])).sum().backward()
    assert values.grad.tolist() == [3, 0, 3, 5]


def test_mirroring_a_rectangle_is_refused(layout):
    adj, pair = adjacency(layout, [{1}, {0}], 3), torch.tensor([[0], [1]])
    with pytest.raises(ValueError, match="pass undirected=False"):
        gs.remove_edges(adj, pair)
    with pytest.raises(ValueError, match="pass undirected=False"):
        gs.dropout_edges(adj, 0.5, undirected=True)
    assert row_lists(gs.remove_edges(adj, pair, undirected=False)) == [[], [0]]


@pytest.mark.parametrize("undirected", [False, True])
def test_dropout_is_unbiased(undirected):
    # 3,000 copies of one small graph, which has a self-loop and a one-way edge.
    block = torch.tensor([[1.0, 2, 0], [3, 0, 4], [5, 6, 0]])
    row, col = block.nonzero().t()
    offset = 3 * torch.arange(3000)[:, None]
    adj = build(
        "csr",
        (row + offset).flatten(),
        (col + offset).flatten(),
        (9000, 9000),
        block[row, col].repeat(3000),
    )
    u, v, values = entries(gs.dropout_edges(adj, 0.3, undirected=undirected))
    samples = torch.zeros(3000, 3, 3).index_put((u // 3, u % 3, v % 3), values)
    assert unbiased(samples.flatten(1), block.flatten())
    assert torch.equal(samples[:, 0, 1] > 0, samples[:, 1, 0] > 0) == undirected


def test_dropout_extremes(layout):
    dense = torch.rand(6, 6) + 1
    adj = from_dense(layout, dense)
    assert torch.equal(to_dense(gs.dropout_edges(adj, 0)), dense)
    assert row_lists(gs.dropout_edges(adj, 1)) == [[]] * 6
    row, col, values = entries(gs.dropout_edges(adj, 0.5, rescale=False))
    assert torch.equal(values, dense[row, col])
    for p in (-0.1, 1.5, float("nan")):
        with pytest.raises(ValueError, match="p must be between 0 and 1"):
            gs.dropout_edges(adj, p)
