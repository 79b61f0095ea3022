import numpy as np
import pytest
import torch
from numpy.linalg import matrix_power

import graphsparse as gs
from tests.containers import layout_of, row_lists, to_dense
from tests.distributions import follows, uniform
from tests.oracles import KINDS, as_tensor, distances, random_case

#: Weighted, density and size: the large sparse one is listed, and the others become bit sets.
GRAPHS = [(False, 0.4, 26), (True, 0.1, 26), (False, 0.03, 90)]


def each_pair(case, leave_one_out):
    """The pairs, the hidden edges, and the matrix that each pair sees."""
    pairs, hidden = case.pairs(12)[:24], case.pairs(4, seed=1)[:4]
    seen = [case.without(hidden + [pair] * leave_one_out) for pair in pairs]
    options = {"exclude": as_tensor(hidden), "leave_one_out": leave_one_out}
    return (
        as_tensor(pairs),
        options,
        [(u, v + case.offset, a) for (u, v), a in zip(pairs, seen, strict=True)],
    )


def padded(case):
    """The same graph among so many isolated nodes that no bit set pays."""
    size = 20_000, 20_000
    return gs.Graph(gs.from_edge_index(gs.to_edge_index(case.graph)[0], size), case.graph.kind)


@pytest.mark.parametrize("leave_one_out", [False, True])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("graph", GRAPHS, ids=str)
def test_distance_counts_equal_networkxs(graph, kind, leave_one_out):
    case = random_case(kind, *graph)
    pairs, options, seen = each_pair(case, leave_one_out)
    apart = [
        (np.delete(d[u], [u, v]), np.delete(d[:, v], [u, v]))
        for u, v, a in seen
        for d in [distances(a)]
    ]
    for hops in 1, 2, 4:
        expected = np.zeros((len(seen), hops + 1, hops + 1), int)
        for counts, ends in zip(expected, apart, strict=True):
            np.add.at(counts, tuple(np.minimum(d, hops + 1).astype(int) - 1 for d in ends), 1)
        expected[:, -1, -1] = 0
        for adj in case.graph, padded(case):
            assert gs.distance_counts(adj, pairs, hops, **options).tolist() == expected.tolist()


@pytest.mark.parametrize("leave_one_out", [False, True])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("graph", GRAPHS, ids=str)
def test_walk_overlap_equals_the_dense_powers(graph, kind, leave_one_out):
    case = random_case(kind, *graph)
    pairs, options, seen = each_pair(case, leave_one_out)
    for a, b in [(1, 2), (2, 1)] + [(1, 1), (2, 2)] * (kind != "bipartite"):
        expected = np.array([matrix_power(m, a)[u] * matrix_power(m, b)[:, v] for u, v, m in seen])
        if kind == "bipartite":
            expected = expected[:, case.offset :] if a == 1 else expected[:, : case.offset]
        result = gs.walk_overlap(case.graph, pairs, (a, b), **options)
        assert row_lists(result) == [np.flatnonzero(row).tolist() for row in expected]
        np.testing.assert_allclose(to_dense(result).cpu(), expected, rtol=1e-6)
        if not case.graph.weighted:
            wide = gs.walk_overlap(padded(case), pairs, (a, b), **options)
            assert torch.equal(wide.values(), result.values())


def test_results_have_the_inputs_container_and_may_be_empty(layout):
    adj, none = random_case("undirected", layout=layout).graph.adj, as_tensor([])
    assert layout_of(gs.walk_overlap(adj, none)) == layout
    assert gs.distance_counts(adj, none).shape == (0, 3, 3)


def test_a_capped_overlap_is_uniform_and_unbiased():
    adj = (1 - torch.eye(5)).to_sparse()
    rows = to_dense(gs.walk_overlap(adj, as_tensor([(0, 1)] * 1500), max_common=2))
    assert follows(
        (tuple(row.nonzero()[:, 0].tolist()) for row in rows),
        uniform((a, b) for b in range(5) for a in range(1, b)),
    )
    assert rows.amax(0).tolist() == [0, 8, 6, 6, 6]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda adj, pairs: gs.walk_overlap(gs.Graph(adj, "bipartite"), pairs, (2, 2)),
            "other side",
        ),
        (lambda adj, pairs: gs.walk_overlap(adj, pairs, (1, 3)), "each 1 or 2"),
        (lambda adj, pairs: gs.distance_counts(adj, pairs, 15), "at most 14"),
        (gs.distance_counts, "must be square"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(torch.ones(2, 3).to_sparse(), as_tensor([(0, 1)]))


def dense_graph(kind):
    """Rows of over 255 entries beside short ones, past one block of 512 nodes; like rows abound."""
    rng, size = np.random.default_rng(0), 530
    groups = rng.integers(4, size=size)
    chance = np.array([0.97, 0.97, 0.02, 0.01])[(groups[:, None] + groups) % 4]
    matrix = rng.random((size, size)) < np.where(np.arange(size) < 20, 0.01, chance)
    matrix[:20] &= rng.random((20, size)) < 0.02
    matrix[-1] = True
    np.fill_diagonal(matrix, False)
    matrix = (np.triu(matrix) | np.triu(matrix).T if kind == "undirected" else matrix).astype(float)
    return matrix, torch.tensor(rng.integers(size, size=(2, 1200)))


@pytest.mark.parametrize("kind", ["undirected", "directed"])
def test_a_dense_graphs_overlap_and_walks(kind):
    matrix, pairs = dense_graph(kind)
    pairs[1, 0] = len(matrix) - 1
    graph, (u, v) = gs.Graph(torch.tensor(matrix).to_sparse_csr(), kind), pairs.cpu().numpy()
    square = matrix @ matrix
    assert np.array_equal(to_dense(gs.walk_overlap(graph, pairs)).cpu(), matrix[u] * square.T[v])
    for steps in 3, 4:
        walks, method = matrix_power(matrix, steps), gs.scorers.Walk(*[0] * (steps + 1))
        np.testing.assert_allclose(gs.link_scores(graph, pairs, method).cpu(), walks[u, v], 1e-5)
        best = gs.top_k_links(graph, 1, method=method).scores.cpu()
        walks[(matrix > 0) | np.eye(len(matrix), dtype=bool)] = 0
        np.testing.assert_allclose(best, walks.max(1)[walks.any(1)], 1e-5)
