"""What "auto" chooses, and how good its lists are. No exact score is pinned."""

import random

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import graphsparse as gs
from graphsparse._models.ranker import Ranker
from tests.predictors.tables import KINDS, groups, karate, new_pairs, pairs_of


def test_it_finds_the_planted_links_and_knows_how_many(trained):
    predictor, edges, held_out, _ = trained
    found, mirrored = predictor.predict(10), predictor.kind == "undirected"
    new = pairs_of(held_out, mirrored) - pairs_of(edges, mirrored)
    recall = gs.metrics.recall_at_k(found, pd.DataFrame(sorted(new)), 10)
    assert recall > 0.6  # by chance, under 0.17
    hits = len(new & pairs_of(found))
    assert hits / 2.5 < found.score.sum() < hits * 2.5


def test_a_source_without_links_gets_what_newcomers_take_and_not_just_the_top_sellers():
    draw, starters = random.Random(0), [f"starter {i}" for i in range(5)]
    rows = [(f"regular {u}", f"hit {v}") for u in range(300) for v in draw.sample(range(20), 8)]
    rows += [(f"newcomer {u}", draw.choice(starters)) for u in range(400)]
    rows += [(f"regular {v % 300}", f"rare {v}") for v in range(200)]  # too many pairs to try all
    predictor = gs.LinkPredictor(kind="bipartite").fit(rows, nodes={"source": ["stranger"]})
    assert set(predictor.predict(5, ["stranger"]).target) == set(starters)


def test_the_report_shows_what_was_tried_and_what_is_used(trained):
    report, across = trained.predictor.report_, trained.predictor.kind == "bipartite"
    assert {"ranker", "l3", "pagerank"} <= set(report.index)
    assert ("jaccard" in report.index) != across
    assert report.index[report.used][0] == trained.predictor.method_
    numbers = report.drop(columns="used").to_numpy()
    assert ((numbers >= 0) & (numbers <= 1)).all()


def test_a_scorer_wins_over_a_ranker_that_has_learned_nothing(simple, monkeypatch):
    monkeypatch.setattr(Ranker, "log_odds", lambda _, features: np.zeros(features.shape[1]))
    predictor = gs.LinkPredictor().fit(simple.edges)
    assert predictor.method_ == predictor.report_["recall@10"].idxmax() != "ranker"
    found, hits = predictor.predict(), pairs_of(simple.held_out, both_ways=True)
    assert 0.5 < found.score.sum() / len(hits & pairs_of(found)) < 2


def test_the_best_of_a_list_is_used_with_its_own_scores():
    edges, walks = groups(nodes=48, size=24, chance=0.3), gs.scorers.Walk(0, 0, 0, 0)
    edges = pd.DataFrame({"a": edges.a * 2, "b": edges.b * 2 + 1})  # two steps find nothing
    with pytest.warns(UserWarning, match="no name in common"):
        predictor = gs.LinkPredictor(["jaccard", walks]).fit(edges)
    assert predictor.method_ == str(walks)
    assert predictor.report_["recall@10"].jaccard == 0
    found = predictor.predict()
    assert (found.score == found.score.round()).all()
    assert found.score.max() > 1


def test_a_small_graph_gets_the_best_plain_scorer_and_a_line_that_says_so():
    with pytest.warns(UserWarning, match="too few links") as caught:
        predictor = gs.LinkPredictor().fit(karate())
    assert f"using {predictor.method_}," in str(caught[0].message)
    assert predictor.method_ == predictor.report_["recall@10"].idxmax()
    assert predictor.predict().score.between(0, 1).all()


ODD = {
    "one edge": (nx.path_graph(2), KINDS),
    "two edges": (nx.path_graph(3), KINDS),
    "star": (nx.star_graph(210), ["bipartite"]),
    "complete": (nx.complete_graph(21), ["undirected"]),
    "matching": (nx.from_edgelist(np.arange(420).reshape(-1, 2)), ["undirected"]),
}


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")
@pytest.mark.parametrize(("name", "kind"), [(name, kind) for name in ODD for kind in ODD[name][1]])
def test_odd_graphs_give_only_new_links_and_chances(name, kind):
    edges = pd.DataFrame(list(ODD[name][0].edges), columns=["a", "b"])
    predictor = gs.LinkPredictor(kind=kind).fit(edges)
    for found in predictor.predict(2), predictor.top(3):
        assert pairs_of(found) <= pairs_of(new_pairs(edges, kind))
        assert found.score.between(0, 1).all()
    assert predictor.report_.used.sum() == 1


def test_a_second_fit_on_other_threads_and_devices_is_the_same_and_leaves_no_trace(trained, capfd):
    def random_states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    predictor, edges, _, options = trained
    threads, states, copy, done = torch.get_num_threads(), random_states(), edges.copy(), []
    torch.set_num_threads(other := 2 if threads == 1 else 1)
    try:
        with torch.device("meta"):  # stands for a GPU
            again = gs.LinkPredictor(kind=predictor.kind)
            found = again.fit(edges, **options, progress=done.append).predict()
        assert torch.get_num_threads() == other
    finally:
        torch.set_num_threads(threads)
    pd.testing.assert_frame_equal(found, predictor.predict(), check_exact=True)
    pd.testing.assert_frame_equal(again.report_, predictor.report_, check_exact=True)
    assert (random_states(), capfd.readouterr()) == (states, ("", ""))
    assert edges.equals(copy)
    assert (done, done[-1]) == (sorted(set(done)), 1)
