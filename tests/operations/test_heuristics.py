import math
from collections import Counter

import pytest
import torch

import graphsparse as gs
from tests.graphs import SHAPES, adjacency, random_pairs, random_rows, without

METHODS = [
    "common_neighbors",
    "jaccard",
    "adamic_adar",
    "resource_allocation",
    "preferential_attachment",
    "cosine",
]


def expected_scores(rows, pairs, square=True):
    rows = [row - {u} if square else row for u, row in enumerate(rows)]
    degree, table = Counter(w for row in rows for w in row), []
    for a, b in ((rows[u], rows[v]) for u, v in pairs):
        common, product = sorted(a & b), len(a) * len(b)
        table.append(
            [
                len(common),
                len(common) / max(len(a | b), 1),
                sum(1 / math.log(degree[w]) for w in common if degree[w] > 1),
                sum(1 / degree[w] for w in common),
                product,
                len(common) / math.sqrt(max(product, 1)),
            ]
        )
    return torch.tensor(table, dtype=torch.float32).view(-1, 6)


@pytest.mark.parametrize("shape", SHAPES)
def test_scores_equal_the_definitions(layout, shape):
    m, n, _ = SHAPES[shape]
    rows, pairs = random_rows(0, *SHAPES[shape]), random_pairs(60, m)
    adj = adjacency(layout, rows, n, messy=True)
    expected = expected_scores(rows, pairs.t().tolist(), square=m == n)
    torch.testing.assert_close(gs.link_scores(adj, pairs, METHODS[::-1]), expected.flip(1))
    for method, column in zip(METHODS, expected.t(), strict=True):
        torch.testing.assert_close(gs.link_scores(adj, pairs, method), column)


@pytest.mark.parametrize("undirected", [False, True])
def test_exclude_changes_degrees_too(layout, undirected):
    rows = random_rows(1, 40, 40, [0, 2, 20, 40])
    pairs, exclude = random_pairs(10, 40), random_pairs(400, 40)
    adj = adjacency(layout, rows)
    scores = gs.link_scores(adj, pairs, METHODS, exclude=exclude, undirected=undirected)
    expected = expected_scores(without(rows, exclude, undirected), pairs.t().tolist())
    torch.testing.assert_close(scores, expected)
    torch.testing.assert_close(
        gs.link_scores(adj, pairs, METHODS), expected_scores(rows, pairs.t().tolist())
    )


def test_a_self_loop_is_no_common_neighbour(layout):
    adj = adjacency(layout, [{1}, {0, 1}])
    assert gs.link_scores(adj, torch.tensor([[0], [1]]), "adamic_adar").tolist() == [0]


def test_divisions_by_zero_give_zero(layout):
    adj = adjacency(layout, [{1}, {0}, set(), set()])
    assert gs.link_scores(adj, torch.tensor([[0], [0]]), "adamic_adar").tolist() == [0]
    assert gs.link_scores(adj, torch.tensor([[2], [3]]), METHODS).tolist() == [[0] * 6]


def test_empty_batch_and_unknown_method():
    adj, none = adjacency("csr", [set()]), torch.zeros(2, 0, dtype=torch.long)
    assert gs.link_scores(adj, none, METHODS).shape == (0, 6)
    assert gs.top_k_links(adj, 3, sources=none[0]).pairs.shape == (2, 0)
    with pytest.raises(ValueError, match=r"one of common_neighbors, .* got 'kats'"):
        gs.link_scores(adj, none, ["jaccard", "kats"])


@pytest.mark.parametrize("k", [0, 1, 4, 10**12])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(40, 40, [0, 1, 2, 20]), (12, 30, [0, 3, 9])])
def test_top_k_equals_ranking_every_pair(shape, method, k):
    (m, n, _), rows = shape, random_rows(2, *shape)
    sources = [3, 3, *range(m)]
    every = expected_scores(rows, [(u, v) for u in range(m) for v in range(m)], m == n).view(
        m, m, 6
    )
    shared, scores = every[..., 0].tolist(), every[..., METHODS.index(method)].tolist()
    expected = []
    for u in sources:
        new = [v for v in range(m) if shared[u][v] and v != u and not (m == n and v in rows[u])]
        expected += [(u, v, -s) for s, v in sorted((-scores[u][v], v) for v in new)[:k]]
    pairs, found = gs.top_k_links(
        adjacency("coo", rows, n), k, method=method, sources=torch.tensor(sources)
    )
    assert list(zip(*pairs.tolist(), found.tolist(), strict=True)) == expected
