from itertools import combinations

import pytest
import torch

import graphsparse as gs
from tests.containers import entries, layout_of, row_lists, shape_of, to_dense
from tests.distributions import follows, uniform
from tests.graphs import adjacency, random_pairs, random_rows, without


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("fanout", [[], [0], [2], [3, 2, 1], [-1, -1], [250]])
def test_hops_follow_the_visible_graph(layout, fanout, replace):
    rows, exclude = random_rows(0, 300, 300, [0, 1, 4, 9, 9, 290]), random_pairs(9000, 300)
    adj, visible = adjacency(layout, rows, messy=True), without(rows, exclude)
    seeds = [17, 2, 299, 40, 41, 42]
    sub = gs.sample_subgraph(adj, torch.tensor(seeds), fanout, exclude=exclude, replace=replace)
    n_id, local = sub.n_id.tolist(), row_lists(sub.adj)
    assert (layout_of(sub.adj), shape_of(sub.adj)) == (layout, (len(n_id),) * 2)
    assert n_id[:6] == seeds
    assert len(set(n_id)) == len(n_id) == sum(sub.num_sampled_nodes)
    assert len(sub.num_sampled_nodes) == len(fanout) + 1

    start = 0
    for hop, k in enumerate([*fanout, 0]):
        stop = start + sub.num_sampled_nodes[hop]
        for u, row in zip(n_id[start:stop], local[start:stop], strict=True):
            assert row == sorted(set(row))
            assert {n_id[v] for v in row} <= visible[u]
            most = len(visible[u]) if k < 0 else min(k, len(visible[u]))
            assert len(row) == most or (replace and k > 0 and 0 < len(row) < most)
        reached = {v for row in local[start:stop] for v in row if v >= stop}
        assert reached == set(range(stop, sum(sub.num_sampled_nodes[: hop + 2])))
        start = stop

    row, col, values = entries(sub.adj)
    stored_row, stored_col, _ = entries(adj)
    assert torch.equal(stored_row[sub.e_id], sub.n_id[row])
    assert torch.equal(stored_col[sub.e_id], sub.n_id[col])
    assert replace or torch.equal(values, to_dense(adj)[sub.n_id[row], sub.n_id[col]])


def test_draws_are_uniform_among_the_visible_entries():
    star = adjacency("csr", [set(range(1, 8))] + [{0}] * 7)
    hidden, seeds = torch.tensor([[1, 0, 7], [0, 4, 0]]), torch.zeros(3000, dtype=torch.long)
    sub = gs.sample_subgraph(star, seeds, [2], exclude=hidden)
    drawn = sub.n_id[sub.adj.col_indices()].view(3000, 2).sort().values
    assert follows(map(tuple, drawn.tolist()), uniform(combinations([2, 3, 5, 6], 2)))
    sub = gs.sample_subgraph(star, seeds, [1], exclude=hidden, replace=True)
    assert follows(sub.n_id[sub.adj.col_indices()].tolist(), uniform([2, 3, 5, 6]))


def test_replacement_stores_draw_counts(layout):
    sub = gs.sample_subgraph(adjacency(layout, [{1}, {0}]), torch.tensor([1]), [3, 2], replace=True)
    assert to_dense(sub.adj).tolist() == [[0, 3], [2, 0]]


def test_few_seeds_in_a_large_graph():
    n = 10**5
    adj = gs.from_edge_index(torch.tensor([[5, n - 1], [n - 1, 77]]), n, undirected=True)
    sub = gs.sample_subgraph(adj, torch.tensor([5, 5]), [-1, -1])
    assert sub.n_id.tolist() == [5, 5, n - 1, 77]
    assert row_lists(sub.adj) == [[2], [2], [0, 3], []]


def test_no_seeds_and_bad_arguments():
    adj, seeds = adjacency("csr", [{1}, {0}]), torch.tensor([0])
    assert gs.sample_subgraph(adj, seeds[:0], [2, 2]).num_sampled_nodes == [0, 0, 0]
    with pytest.raises(TypeError, match="a count for each hop, got 2"):
        gs.sample_subgraph(adj, seeds, 2)
    with pytest.raises(ValueError, match="must be square"):
        gs.sample_subgraph(adjacency("csr", [{1}], 2), seeds, [2])
