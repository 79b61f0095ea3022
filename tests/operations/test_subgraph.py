from itertools import combinations

import pytest
import torch

import graphsparse as gs
from tests.containers import build, entries, layout_of, row_lists, shape_of, to_dense
from tests.distributions import follows, unbiased, uniform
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


def by_ids(sub, values=False):
    """The entries as (row, column) in the whole graph's ids."""
    row, col, stored = entries(sub.adj)
    pairs = list(zip(sub.n_id[row].tolist(), sub.n_id[col].tolist(), strict=True))
    return dict(zip(pairs, stored.tolist(), strict=True)) if values else pairs


def within(rows, seeds, hops):
    nodes = set(seeds)
    for _ in range(hops):
        nodes |= {v for u in nodes for v in rows[u]}
    return nodes


@pytest.mark.parametrize("options", [{}, {"disjoint": True}, {"method": "labor"}])
def test_an_induced_sample_has_every_visible_edge_among_its_nodes(layout, options):
    rows, exclude = random_rows(1, 200, 200, [0, 2, 9, 150]), random_pairs(3000, 200)
    adj, visible = adjacency(layout, rows, messy=True), without(rows, exclude)
    seeds = torch.tensor([5, 9, 100, 150])
    sub = gs.sample_subgraph(adj, seeds, [12, 8], exclude=exclude, induced=True, **options)
    trees = [0] * len(sub.n_id) if sub.batch is None else sub.batch.tolist()
    nodes = list(zip(trees, sub.n_id.tolist(), strict=True))
    assert row_lists(sub.adj) == [
        [j for j, (other, v) in enumerate(nodes) if other == tree and v in visible[u]]
        for tree, u in nodes
    ]
    row, col, values = entries(sub.adj)
    assert torch.equal(values, to_dense(adj)[sub.n_id[row], sub.n_id[col]])


def test_each_disjoint_seed_gets_the_subgraph_that_it_would_alone():
    rows, seeds = random_rows(2, 300, 300, [0, 3, 9, 120]), [7, 7, 8, 250, 31, 40, 41, 42]
    sub = gs.sample_subgraph(adjacency("csr", rows), torch.tensor(seeds), [-1, -1], disjoint=True)
    row, col, _ = entries(sub.adj)
    assert sub.n_id[:8].tolist() == seeds
    assert torch.equal(sub.batch[row], sub.batch[col])
    edges = list(zip(sub.batch[row].tolist(), by_ids(sub), strict=True))
    for tree, seed in enumerate(seeds):
        assert sorted(sub.n_id[sub.batch == tree].tolist()) == sorted(within(rows, [seed], 2))
        expected = [(u, v) for u in within(rows, [seed], 1) for v in rows[u]]
        assert sorted(edge for owner, edge in edges if owner == tree) == sorted(expected)


def test_a_fraction_of_each_row_is_rounded_up():
    rows = [set(range(n)) for n in (0, 1, 4, 25, 26)] + [set()] * 21
    for share, expected in [(0.28, [0, 1, 2, 7, 8]), (1.0, [0, 1, 4, 25, 26]), (0.0, [0] * 5)]:
        sub = gs.sample_subgraph(adjacency("csr", rows), torch.arange(5), [share])
        assert [len(row) for row in row_lists(sub.adj)[:5]] == expected


def weighted_star(weights, dtype=torch.float32):
    n = len(weights) + 1
    return build("csr", [0] * (n - 1), range(1, n), (n, n), torch.tensor(weights, dtype=dtype))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int64])
def test_weighted_draws_follow_the_visible_weights(dtype):
    star, seeds = weighted_star([7, 50, 0, 2, 1], dtype), torch.zeros(4000, dtype=torch.long)
    options = {"weighted": True, "exclude": torch.tensor([[0], [2]])}
    p = {1: 0.7, 4: 0.2, 5: 0.1}
    sub = gs.sample_subgraph(star, seeds, [2], **options)
    drawn = sub.n_id[sub.adj.col_indices()].view(-1, 2).sort().values.tolist()
    twos = {(a, b): p[a] * p[b] * (1 / (1 - p[a]) + 1 / (1 - p[b])) for a, b in combinations(p, 2)}
    assert follows(map(tuple, drawn), twos)
    assert not follows(map(tuple, drawn), uniform(twos))
    sub = gs.sample_subgraph(star, seeds, [1], replace=True, **options)
    assert follows(sub.n_id[sub.adj.col_indices()].tolist(), p)
    assert gs.sample_subgraph(star, seeds[:1], [4], **options).n_id.tolist() == [0, 1, 4, 5]


@pytest.mark.parametrize("weight", [-1, torch.nan, torch.inf])
def test_a_bad_weight_is_named_and_spoils_no_later_call(weight):
    star, seeds = weighted_star([1, weight, 1]), torch.tensor([3, 0])
    with pytest.raises(ValueError, match=rf"adj\[0, 2\] is {weight}"):
        gs.sample_subgraph(star, seeds, [1], weighted=True)
    assert gs.sample_subgraph(star, seeds[1:], [-1]).n_id.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("weighted", "chances"), [(False, [0.4] * 5), (True, [1, 0.4, 0.3, 0.2, 0.1])]
)
def test_labor_is_unbiased_and_draws_the_fan_out_on_average(weighted, chances):
    weights, seeds = [90.0, 4.0, 3.0, 2.0, 1.0], torch.zeros(4000, dtype=torch.long)
    options = {"method": "labor", "weighted": weighted, "disjoint": True}
    sub = gs.sample_subgraph(weighted_star(weights), seeds, [2], **options)
    row, col, values = entries(sub.adj)
    samples = torch.zeros(4000, 5).index_put_((row, sub.n_id[col] - 1), values)
    assert unbiased(samples, weights)
    assert unbiased(samples > 0, chances)


def test_labor_rows_agree_on_their_nodes_and_so_reach_fewer():
    adj, seeds = adjacency("csr", [set(range(50, 450))] * 50 + [set()] * 400), torch.arange(50)
    sub = gs.sample_subgraph(adj, seeds, [20], method="labor")
    assert len({tuple(row) for row in row_lists(sub.adj)[:50]}) == 1
    assert set(by_ids(sub, values=True).values()) == {20}
    assert sub.num_sampled_nodes[1] < gs.sample_subgraph(adj, seeds, [20]).num_sampled_nodes[1] / 5
    assert not torch.equal(sub.n_id, gs.sample_subgraph(adj, seeds, [20], method="labor").n_id)


def test_a_graph_supplies_its_kind():
    adj, seeds = adjacency("csr", [{1}, {0}]), torch.tensor([0, 1])
    for kind, expected in [("undirected", []), ("directed", [(1, 0)])]:
        sub = gs.sample_subgraph(gs.Graph(adj, kind), seeds, [-1], exclude=seeds[:, None])
        assert by_ids(sub) == expected
    with pytest.raises(ValueError, match="got a bipartite Graph"):
        gs.sample_subgraph(gs.Graph(adj, "bipartite"), seeds, [1])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"num_neighbors": [1.5]}, TypeError, "or a fraction between 0 and 1, got 1.5"),
        ({"method": "ladies"}, ValueError, "method must be 'neighbor' or 'labor'"),
        ({"method": "labor", "replace": True}, ValueError, "at most once"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        gs.sample_subgraph(
            adjacency("csr", [{0}]), torch.tensor([0]), **{"num_neighbors": [1], **options}
        )


def test_too_many_edges_are_refused_before_any_is_stored():
    leaves, hubs = torch.arange(1, 2**16), torch.zeros(2**15, dtype=torch.long)
    star = gs.from_edge_index(torch.stack([0 * leaves, leaves]), 2**16)
    for options in {}, {"disjoint": True}:
        with pytest.raises(ValueError, match=r"at most 2\*\*30 edges"):
            gs.sample_subgraph(star, hubs, [-1], **options)
