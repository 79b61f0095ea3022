"""The contract of a scorer, which every one must keep on every kind of graph."""

import pickle

import networkx as nx
import numpy as np
import pytest
import torch

import graphsparse as gs
from graphsparse.scorers import Distance, Katz, Local, PageRank, Walk
from graphsparse.scorers._named import NAMED
from tests.oracles import KINDS, SCORERS, as_tensor, random_case

CASES = [
    (name, kind) for name in SCORERS for kind in KINDS if kind != "bipartite" or SCORERS[name][2]
]
each_scorer = pytest.mark.parametrize(("name", "kind"), CASES)


def cases(kind):
    """Between them they take every path of the kernels: sparse steps, lanes and searches."""
    for seed, (weighted, density) in enumerate(
        [(False, 0.06), (False, 0.5), (True, 0.08), (True, 0.4)]
    ):
        yield random_case(kind, weighted, density, seed=seed)


def close(ours, expected):
    np.testing.assert_allclose(ours.cpu().numpy(), expected, rtol=2e-5, atol=1e-8)


def test_every_name_is_under_contract():
    assert set(NAMED) <= set(SCORERS)


@each_scorer
def test_scores_equal_the_definition_with_and_without_hidden_edges(name, kind):
    method, oracle, _ = SCORERS[name]
    for case in cases(kind):
        pairs = case.pairs(200)
        for hidden in [], case.pairs(20, seed=1):
            table = oracle(case.without(hidden))[0][:, case.offset :]
            options = {"exclude": as_tensor(hidden)} if hidden else {}
            for batch in pairs, pairs[::40]:
                scores = gs.link_scores(case.graph, as_tensor(batch), method, **options)
                close(scores, [table[pair] for pair in batch])


@each_scorer
def test_leave_one_out_equals_removing_each_edge(name, kind):
    method, oracle, _ = SCORERS[name]
    for case, hide in zip(cases(kind), (False, True, True, False), strict=True):
        pairs = case.pairs(12)[:15]
        hidden = [pairs[0], *case.pairs(4, seed=1)] * hide
        scores = gs.link_scores(
            case.graph, as_tensor(pairs), method, exclude=as_tensor(hidden), leave_one_out=True
        )
        close(
            scores,
            [oracle(case.without([*hidden, (u, v)]))[0][u, v + case.offset] for u, v in pairs],
        )


@each_scorer
def test_lists_hold_the_best_non_neighbours_that_are_reached(name, kind):
    method, oracle, _ = SCORERS[name]
    for case in cases(kind):
        table, reached = oracle(case.matrix)
        allowed = (reached & (case.matrix == 0) & ~np.eye(len(table), dtype=bool))[:, case.offset :]
        table, sources = table[:, case.offset :], [3, *range(case.graph.shape[0])]
        for k in 3, 10**9:
            pairs, scores = gs.top_k_links(
                case.graph, k, method=method, sources=torch.tensor(sources)
            )
            best = [sorted(table[u][allowed[u]], reverse=True)[:k] for u in sources]
            assert pairs[0].tolist() == [
                u for u, row in zip(sources, best, strict=True) for _ in row
            ]
            close(scores, [score for row in best for score in row])
            listed = list(map(tuple, pairs.t().tolist()))
            close(scores, [table[pair] for pair in listed])
            assert all(allowed[pair] for pair in listed)
            order = [(u, -s, v) for (u, v), s in zip(listed, scores.tolist(), strict=True)][
                len(best[0]) :
            ]
            assert order == sorted(set(order))
        hard = gs.hard_negatives(case.graph, torch.tensor(sources), 40, method=method, fill=False)
        assert hard[hard >= 0].tolist() == pairs[1].tolist()


@pytest.mark.parametrize("name", SCORERS)
def test_a_bare_symmetric_adjacency_is_an_undirected_graph(name, layout):
    case, method = random_case("undirected", layout=layout), SCORERS[name][0]
    pairs = as_tensor(case.pairs(30))
    bare, declared = (
        (
            gs.link_scores(adj, pairs, [method], leave_one_out=True),
            gs.top_k_links(adj, 3, method=method),
        )
        for adj in (case.graph.adj, case.graph)
    )
    torch.testing.assert_close(bare, declared)
    assert gs.link_scores(case.graph, pairs[:, :0], method, leave_one_out=True).shape == (0,)
    assert gs.top_k_links(case.graph, 3, method=method, sources=pairs[0, :0]).pairs.shape == (2, 0)


@pytest.mark.parametrize("kind", ["undirected", "directed"])
@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("name", ["jaccard", "rp3beta", "five_steps", "pagerank", "distance"])
def test_on_a_bare_adjacency_the_flag_says_which_directions_go(name, undirected, kind):
    case, method = random_case(kind, density=0.2), SCORERS[name][0]
    adj, pairs = case.graph.adj, as_tensor(case.pairs(12))
    scores = gs.link_scores(adj, pairs, method, undirected=undirected, leave_one_out=True)
    for score, pair in zip(scores, pairs.split(1, dim=1), strict=True):
        rest = gs.remove_edges(adj, pair, undirected=undirected)
        hiding = gs.link_scores(adj, pair, method, exclude=pair, undirected=undirected)
        close(torch.cat([score[None], hiding]), [float(gs.link_scores(rest, pair, method))] * 2)


@pytest.mark.parametrize("name", ["l3", "katz_6", "distance", "resource_allocation"])
def test_long_rows_are_searched_not_read(name):
    case, (method, oracle, _) = random_case("undirected", True, 0.004, size=200), SCORERS[name]
    pairs = case.pairs(20)[:21]
    scores = gs.link_scores(case.graph, as_tensor(pairs), method, leave_one_out=True)
    close(scores, [oracle(case.without([pair]))[0][pair] for pair in pairs])


@pytest.mark.parametrize("kind", ["undirected", "directed"])
def test_pagerank_is_networkxs_within_its_tolerance(kind):
    case = random_case(kind, weighted=True)
    graph, n = nx.from_numpy_array(case.matrix, create_using=nx.DiGraph), len(case.matrix)
    for u in 0, 5, n - 1:
        exact = np.array(list(nx.pagerank(graph, 0.85, {u: 1}, max_iter=999, tol=1e-13).values()))
        pairs = as_tensor([(u, v) for v in range(n)])
        close(gs.link_scores(case.graph, pairs, PageRank(tol=1e-11)), exact)
        if kind == "undirected":
            short = exact - gs.link_scores(case.graph, pairs, PageRank(tol=1e-3)).cpu().numpy()
            assert (short > -1e-7).all()
            assert (short <= 1e-3 * case.matrix.sum(1) + 1e-7).all()


@pytest.mark.parametrize("name", ["resource_allocation", "l3", "five_steps", "katz_6"])
def test_a_cap_on_neighbours_is_unbiased(name, target):
    case, (method, oracle, _) = random_case("directed", True, 0.4, size=14), SCORERS[name]
    table, pairs, rounds = oracle(case.matrix)[0], case.pairs(6), 300 if target == "numba" else 2
    scores, lists = [], np.zeros((rounds, 14, 14))
    for listed in lists:
        scores.append(
            gs.link_scores(case.graph, as_tensor(pairs), method, max_neighbors=2).tolist()
        )
        found, values = gs.top_k_links(case.graph, 14, method=method, max_neighbors=2)
        listed[tuple(found.tolist())] = values.tolist()
    new = (case.matrix == 0) & ~np.eye(14, dtype=bool)
    for drawn, exact in (np.array(scores), [table[pair] for pair in pairs]), (lists, table * new):
        assert (
            abs(drawn.mean(0) - exact) <= 5 * drawn.std(0) / rounds**0.5 + 1e-5 * np.abs(exact)
        ).all()
        assert target != "numba" or drawn.std(0).max() > 1e-3


def test_a_directed_path_suggests_its_shortcut():
    chain = gs.Graph(gs.from_edge_index(torch.tensor([[0, 1], [1, 2]]), 3), "directed")
    for name in set(NAMED) - {"l3", "rp3beta"}:
        assert gs.top_k_links(chain, 5, method=name).pairs.tolist() == [[0], [2]]


def test_a_list_of_methods_merges_their_ranks():
    case, methods = random_case("undirected"), ["jaccard", "l3", Distance(4)]
    for u in torch.arange(26).split(1):
        lists = [
            gs.top_k_links(case.graph, 6, method=m, sources=u).pairs[1].tolist() for m in methods
        ]
        in_turn = sorted((rank, i, v) for i, row in enumerate(lists) for rank, v in enumerate(row))
        expected = list(dict.fromkeys(v for *_, v in in_turn))[:6]
        hard = gs.hard_negatives(case.graph, u.repeat(2), 6, method=methods, fill=False)[1]
        assert hard.tolist() == expected + [-1] * (6 - len(expected))


def test_hard_negatives_of_a_bipartite_graph_stay_on_the_other_side():
    case = random_case("bipartite", density=0.06)
    sources, known = torch.arange(1, 26), as_tensor([(u, 2) for u in range(26)])
    ranked, filled = (
        gs.hard_negatives(case.graph, sources, 12, method="l3", known=known, fill=fill)
        for fill in (False, True)
    )
    assert (ranked < 0).any()
    assert torch.equal(filled[ranked >= 0], ranked[ranked >= 0])
    for u, row in zip(sources.tolist(), filled.tolist(), strict=True):
        assert len(set(row) - {2}) == 12
        assert not case.matrix[u, 26:][row].any()


@pytest.mark.parametrize("name", [name for name in SCORERS if not SCORERS[name][2]])
def test_an_even_number_of_steps_is_refused_on_a_bipartite_graph(name):
    square = gs.Graph(torch.ones(3, 3).to_sparse(), "bipartite")
    with pytest.raises(ValueError, match="three steps, such as 'l3'"):
        gs.link_scores(square, as_tensor([(0, 1)]), SCORERS[name][0])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Walk(1, 1), "3 to 6 exponents"),
        (lambda: Walk(1, float("nan"), 1), r"exponents\[1\] must be finite"),
        (lambda: Katz(0), "beta must be over 0"),
        (lambda: Katz(float("inf")), "beta must be finite, got inf"),
        (lambda: Katz(steps=33), "steps must be at most 32"),
        (lambda: PageRank(1), "alpha must be over 0.001 and under 1"),
        (lambda: PageRank(tol="small"), "tol must be a number"),
        (lambda: Distance(0), "limit must be at least 1"),
        (lambda: Local("jaccard"), "formula must be a function"),
        (lambda: Local(lambda t, a, b: t.sum()), "formula must return a tensor of its arguments'"),
        (lambda: "l3", r"pass Graph\(adj, 'bipartite'\)"),
    ],
)
def test_a_bad_scorer_is_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gs.link_scores(torch.ones(2, 3).to_sparse(), as_tensor([(0, 1)]), make())


def test_scorers_pickle_and_print_alike_in_every_process():
    scorers = [Walk(0, 0.5, 1), Katz(), PageRank(), Distance(), Local(torch.addcmul, torch.log)]
    assert pickle.loads(pickle.dumps(scorers)) == scorers
    assert "0x" not in repr([*scorers, SCORERS["sorensen"][0]])
