from itertools import permutations, product

import pytest
import torch

import graphsparse as gs
from tests.distributions import follows, uniform
from tests.graphs import adjacency, pair_set, random_pairs, random_rows


def non_edges(rows, undirected):
    return {
        (u, v)
        for u, v in permutations(range(len(rows)), 2)
        if v not in rows[u] and not (undirected and u in rows[v])
    }


@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("lengths", [[0, 2], [5, 20], [27, 30]])
def test_exactly_as_many_distinct_non_edges_as_asked(layout, lengths, undirected):
    rows = random_rows(0, 30, 30, lengths)
    adj, allowed = adjacency(layout, rows, messy=True), non_edges(rows, undirected)
    available = len(allowed) // (1 + undirected)
    for count in {0, min(1, available), available // 10, available}:
        pairs = gs.sample_negatives(adj, count, undirected=undirected)
        assert (pairs.shape, pairs.dtype) == ((2, count), torch.int64)
        assert pair_set(pairs) <= allowed
        assert len(pair_set(pairs, undirected)) == count
    with pytest.raises(ValueError, match=f"has only {available} non-edges"):
        gs.sample_negatives(adj, available + 1, undirected=undirected)


def test_complete_graph_less_one_edge():
    rows = [set(range(40)) - {u} for u in range(40)]
    rows[3].remove(7)
    rows[7].remove(3)
    assert pair_set(gs.sample_negatives(adjacency("csr", rows), 1), undirected=True) == {(3, 7)}
    with pytest.raises(ValueError, match="asked for 2 negatives, but the graph has only 1 non"):
        gs.sample_negatives(adjacency("csr", rows), 2)


def test_an_impossible_request_on_a_large_graph_fails_at_once():
    adj = gs.from_edge_index(torch.tensor([[0], [1]]), 10**6)
    with pytest.raises(ValueError, match="only 499999499999 non-edges"):
        gs.sample_negatives(adj, 10**12)


def test_an_edge_stored_one_way_is_an_edge_both_ways():
    adj = adjacency("csr", [set(), {0}, set()])
    assert pair_set(gs.sample_negatives(adj, 2), undirected=True) == {(0, 2), (1, 2)}
    assert gs.corrupt_targets(adj, torch.zeros(20, dtype=torch.long), 1).unique().tolist() == [2]
    assert gs.hard_negatives(adj, torch.zeros(20, dtype=torch.long), 1).unique().tolist() == [2]


@pytest.mark.parametrize(
    ("shape", "options"),
    [((5, 3), {"undirected": False}), ((5, 3), {"bipartite": True}), ((3, 3), {"bipartite": True})],
)
def test_bipartite_respects_the_shape_and_allows_equal_ids(shape, options):
    m, n = shape
    adj = adjacency("csr", [{1}] + [set()] * (m - 1), n)
    expected = set(product(range(m), range(n))) - {(0, 1)}
    assert pair_set(gs.sample_negatives(adj, m * n - 1, **options)) == expected
    assert sorted(gs.corrupt_targets(adj, torch.tensor([1]), 3, **options)[0].tolist()) == [0, 1, 2]


def test_negatives_are_uniform():
    rows = [{1, 2}, {2}, set(), {0}, set(), set()]
    adj = adjacency("csr", rows)
    drawn = [tuple(gs.sample_negatives(adj, 2)[:, 1].tolist()) for _ in range(400)]
    assert follows(drawn, uniform(non_edges(rows, True)))


def test_negatives_are_uniform_where_32_bit_words_would_not_be():
    n = 53_510  # n * n is two thirds of 2**32
    sources = gs.sample_negatives(gs.from_edge_index(torch.tensor([[0], [1]]), n), 5000)[0]
    assert follows((sources * 10 // n).tolist(), uniform(range(10)))


@pytest.mark.parametrize("n", [7, 16])
def test_corrupted_targets_are_uniform_in_order_too(n):
    adj = adjacency("csr", [{1}, set(), {0}] + [set()] * (n - 3))
    drawn = gs.corrupt_targets(adj, torch.zeros(6000, dtype=torch.long), 2)
    assert follows(map(tuple, drawn.tolist()), uniform(permutations(range(3, n), 2)))


@pytest.mark.parametrize("undirected", [False, True])
def test_corrupted_targets_of_hubs_and_leaves(layout, undirected):
    rows = [set(range(8, 300))] + [{0}] * 3 + [set()] * 296
    sources, allowed = [0, 1, 299, 0], non_edges(rows, undirected)
    adj = adjacency(layout, rows)
    targets = gs.corrupt_targets(adj, torch.tensor(sources), 4, undirected=undirected)
    for u, row in zip(sources, targets.tolist(), strict=True):
        assert len({(u, v) for v in row} & allowed) == 4
    with pytest.raises(ValueError, match=f"node 0 has only {4 if undirected else 7} non-edges"):
        gs.corrupt_targets(adj, torch.tensor(sources), 8, undirected=undirected)


@pytest.mark.parametrize("k", [0, 3, 25])
@pytest.mark.parametrize("undirected", [False, True])
def test_hard_negatives_are_the_best_allowed_then_uniform(undirected, k):
    rows, known = random_rows(1, 60, 60, [0, 2, 5]), random_pairs(150, 60)
    adj = adjacency("csr", rows)
    allowed = non_edges(rows, undirected) - pair_set(known)
    allowed -= pair_set(known.flip(0)) if undirected else set()
    ranking = gs.top_k_links(adj, 60, method="jaccard").pairs.t().tolist()
    result = gs.hard_negatives(
        adj, torch.arange(60), k, method="jaccard", known=known, undirected=undirected
    )
    assert result.shape == (60, k)
    for u, targets in enumerate(result.tolist()):
        best = [v for source, v in ranking if source == u and (u, v) in allowed][:k]
        assert targets[: len(best)] == best
        assert len({(u, v) for v in targets} & allowed) == k


def test_the_fill_of_hard_negatives_is_uniform():
    adj = adjacency("csr", [{1}, {0, 2}, {1}] + [set()] * 4)
    drawn = gs.hard_negatives(adj, torch.zeros(2000, dtype=torch.long), 3).tolist()
    assert follows(map(tuple, drawn), uniform((2, *rest) for rest in permutations(range(3, 7), 2)))


def test_the_same_seed_gives_the_same_negatives():
    adj = adjacency("csr", random_rows(2, 50, 50, [3]))
    results = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        results.append(
            (
                gs.sample_negatives(adj, 20).tolist(),
                gs.corrupt_targets(adj, torch.arange(5), 4).tolist(),
            )
        )
    assert results[0] == results[1] != results[2]
