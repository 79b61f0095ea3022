"""Lists, best pairs, scores and reasons agree with each other and with the graph."""

import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import graphsparse as gs
from graphsparse._lists import lister, overall
from tests.predictors.tables import KINDS, groups, karate, new_pairs, pairs_of, plain


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", ["l3", "pagerank", gs.scorers.Katz(0.1)], ids=str)
def test_a_named_scorer_gives_the_lists_of_top_k_links(method, kind):
    edges = groups(kind, 36)
    edges["w"] = 1.0 + np.arange(len(edges)) % 3
    index, weight = torch.tensor(edges[["a", "b"]].to_numpy().T), torch.tensor(edges.w.to_numpy())
    adj = gs.from_edge_index(index, 36, edge_weight=weight, undirected=kind == "undirected")
    expected = gs.top_k_links(gs.Graph(adj, kind, weighted=True), 4, method=method)
    found = gs.LinkPredictor(method, kind=kind).fit(edges, weight="w").predict(4)
    assert [found.source.tolist(), found.target.tolist()] == expected.pairs.tolist()
    assert found.score.tolist() == expected.scores.tolist()


def test_lists_hold_new_links_best_first(trained):
    predictor, edges, *_ = trained
    found = predictor.predict(7)
    assert found.columns.tolist() == ["source", "target", "score", "why"]
    assert len(pairs_of(found)) == len(found)
    assert found.source.value_counts().max() == 7
    assert pairs_of(found) <= pairs_of(new_pairs(edges, predictor.kind))
    assert found.score.between(0, 1).all()
    assert found.groupby("source").score.is_monotonic_decreasing.all()
    some = predictor.predict(7, nodes=[30, 2])
    assert some.to_numpy().tolist() == [
        row for u in (30, 2) for row in found[found.source == u].to_numpy().tolist()
    ]


def test_a_pairs_score_is_that_of_the_lists_in_any_batch(trained):
    predictor, edges, _, options = trained
    found = predictor.predict(3)
    # A scorer's lists are summed in single precision.
    close = {"rtol": 0 if predictor.method_ == "ranker" else 1e-5}
    for rows in found, found[::-7], found[5:6], found.iloc[[3, 3, 0]]:
        np.testing.assert_allclose(predictor.score_pairs(rows), rows.score, **close)
    ids = torch.tensor(found[["source", "target"]].to_numpy().T)
    np.testing.assert_allclose(predictor.score_pairs(ids), found.score, **close)
    if predictor.kind == "undirected":
        np.testing.assert_allclose(predictor.score_pairs(ids.flip(0)), found.score, **close)
    if "time" not in options:
        assert (predictor.score_pairs(edges) == 1).all()
    if predictor.kind != "bipartite":
        assert predictor.score_pairs(torch.tensor([[4], [4]])).tolist() == [0]


def best_by_brute_force(predictor, edges):
    pairs = new_pairs(edges, predictor.kind)
    pairs = pairs[pairs.a < pairs.b] if predictor.kind == "undirected" else pairs
    return np.sort(predictor.score_pairs(pairs))[::-1]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [1, 7, 60, 10**9])
def test_the_best_pairs_are_found_even_where_one_source_has_many(kind, n, monkeypatch):
    monkeypatch.setattr(overall, "_FIRST_LOOK", 2)
    monkeypatch.setattr(lister, "_SOURCES", 5)
    predictor = plain(kind).fit(karate())
    found, expected = predictor.top(n), best_by_brute_force(predictor, karate())
    np.testing.assert_allclose(found.score, expected[expected > 0][:n], rtol=1e-5)
    np.testing.assert_allclose(predictor.score_pairs(found), found.score, rtol=1e-5)
    mirrored = kind == "undirected"
    assert len(pairs_of(found, mirrored)) == len(found) * (1 + mirrored)


def test_the_best_pairs_of_a_trained_predictor(trained):
    expected = best_by_brute_force(trained.predictor, trained.edges)[:30]
    np.testing.assert_allclose(trained.predictor.top(30).score, expected, rtol=1e-5)
    assert set(trained.predictor.top(9, nodes=[3, 50]).source) <= {3, 50}


def test_asking_for_nothing_or_for_everything(trained):
    predictor, edges, *_ = trained
    nothing = (
        predictor.predict(0),
        predictor.predict(nodes=[]),
        predictor.top(0),
        predictor.top(5, []),
    )
    for found in nothing:
        pd.testing.assert_frame_equal(found, predictor.predict(1, nodes=0)[:0])
    for pairs in edges[:0], torch.zeros(2, 0, dtype=torch.long):
        assert predictor.score_pairs(pairs).shape == (0,)
    if predictor.method_ == "ranker":
        expected = new_pairs(edges, predictor.kind).query("a == 7")
        assert pairs_of(predictor.predict(10**9, nodes=7)) == pairs_of(expected)


def test_bad_questions_are_named():
    with pytest.raises(ValueError, match=r"call fit\(edges\) first"):
        plain().predict()
    predictor = plain().fit(karate())
    with pytest.raises(ValueError, match="top_k must be at least 0"):
        predictor.predict(-1)
    with pytest.raises(TypeError, match=r"n must be an integer, got 2\.5"):
        predictor.top(2.5)
    with pytest.raises(ValueError, match="needs times"):
        predictor.predict(repeats=True)
    with pytest.raises(ValueError, match=r"pass pairs\.t\(\)"):
        predictor.score_pairs(torch.tensor(karate().to_numpy()))


@pytest.mark.parametrize("kind", KINDS)
def test_each_reason_is_true_of_the_graph(kind, monkeypatch):
    edges = pd.concat([karate(), pd.DataFrame([(16, 40), (40, 41), (50, 51)], columns=["a", "b"])])
    edges = edges.astype(str).assign(b=lambda x: x.b + "'" * (kind == "bipartite"))
    predictor, graph = plain(kind).fit(edges), nx.Graph(pairs_of(edges))
    pairs = pd.concat([new_pairs(edges, kind), edges[:3]])
    found, seen = pd.concat(predictor.stream_pairs(pairs)), set()
    for u, v, _, why in found.to_numpy():
        seen.add(word := why.split()[-1 if why[0].isdigit() else 0])
        distance = nx.shortest_path_length(graph, u, v) if nx.has_path(graph, u, v) else None
        if word == "shares":
            named, more = re.fullmatch(r"shares (.*?)(?: and (\d+) more)?", why).groups(0)
            named, shared = named.split(", "), set(graph[u]) & set(graph[v])
            assert len(set(named) & shared) + int(more) == len(shared)
            assert [graph.degree[w] for w in named] == sorted(map(graph.degree, shared))[:3]
        elif word == "via":
            assert distance == 3
            assert all(nx.is_path(graph, [u, *p.split(" - "), v]) for p in why[4:].split("; "))
        elif word == "apart":
            assert why == f"{distance} steps apart"
        elif word == "no":
            assert (distance, why.split()[-1]) == (None, str(graph.degree[v]))
        else:
            link = {"linked before": (u, v), "the reverse link exists": (v, u)}[why]
            assert link in pairs_of(edges)
    own = {"undirected": {"shares"}, "directed": {"shares", "the"}, "bipartite": set()}[kind]
    assert seen == {"linked", "via", "apart", "no"} | own


def test_progress_true_shows_a_bar_that_ends_full(simple, capsys):
    simple.predictor.predict(2, progress=False)
    assert not capsys.readouterr().err
    simple.predictor.predict(2, progress=True)
    assert "100%" in capsys.readouterr().err
