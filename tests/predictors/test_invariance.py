"""What a predictor's answers must not depend on."""

import copy
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import graphsparse as gs
from graphsparse._lists import lister
from graphsparse._models.ranker import Ranker
from tests.predictors.tables import groups, karate, new_pairs, pairs_of, plain

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("all_are_candidates", [True, False])
def test_a_longer_list_continues_a_shorter_one(trained, monkeypatch, all_are_candidates):
    if not all_are_candidates:
        monkeypatch.setattr(lister, "_FEW_PAIRS", 0)
        monkeypatch.setattr("graphsparse._features.snapshot._DEPTH", 3)
    longest = trained.predictor.predict(299, evidence=None)
    for k in 1, 5, 13:
        start = longest.groupby("source").head(k).reset_index(drop=True)
        pd.testing.assert_frame_equal(trained.predictor.predict(k, evidence=None), start)


def test_the_order_of_rows_with_text_names_plays_no_part(trained):
    predictor, edges, _, options = trained
    edges = edges.assign(a=edges.a.map("n{}".format), b=edges.b.map("n{}".format))
    options = {name: column for name, column in options.items() if name != "features"}
    first, second = (
        gs.LinkPredictor(kind=predictor.kind).fit(rows, **options).predict(3)
        for rows in (edges, edges.sample(frac=1, random_state=0))
    )
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize("method", ["auto", "common_neighbors", "katz"])
@pytest.mark.parametrize("unit", [2.0**63, 2.0**-83])
def test_the_unit_of_weights_plays_no_part(method, unit):
    edges = groups(nodes=72)
    edges["w"] = 2.0 ** (np.arange(len(edges)) % 3 - 1)
    usual, extreme = (
        gs.LinkPredictor(method).fit(edges.assign(w=edges.w * x), weight="w").predict(3)
        for x in (1, unit)
    )
    pd.testing.assert_frame_equal(extreme, usual)


@pytest.mark.parametrize("winner", ["rp3beta", "pagerank"])
def test_scores_are_symmetric_whichever_scorer_wins(simple, monkeypatch, winner):
    monkeypatch.setattr(Ranker, "log_odds", lambda _, features: np.zeros(features.shape[1]))
    monkeypatch.setattr("graphsparse._predictors.model_selection._winner", lambda _: winner)
    predictor, pairs = gs.LinkPredictor().fit(simple.edges), new_pairs(simple.edges, "undirected")
    scores = predictor.score_pairs(pairs)
    assert (predictor.method_, len(np.unique(scores)) > 100) == (winner, True)
    back = predictor.score_pairs(pairs.set_axis(["b", "a"], axis=1))
    np.testing.assert_allclose(back, scores, rtol=1e-5)


def test_updates_from_several_threads_all_count():
    predictor = plain().fit(karate())
    rows = [pd.DataFrame({"a": [i % 34], "b": [100 + i]}) for i in range(200)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(predictor.update, rows))
    assert predictor.edges_.num_edges == 78 + 200


@pytest.mark.filterwarnings("ignore:the times allow no cut")
def test_pairs_that_come_again_and_again_are_sure_to_come_again():
    rng = np.random.default_rng(0)
    pairs = pd.DataFrame(nx.gnm_random_graph(60, 250, 0).edges, columns=["a", "b"])
    events = pairs.iloc[rng.integers(250, size=20_000)].assign(t=np.arange(20_000))
    assert gs.LinkPredictor().fit(events, time="t").score_pairs(pairs).min() > 0.95


def test_known_non_links_and_excluded_pairs_are_never_listed_and_lists_stay_full(trained):
    predictor, edges, *_ = trained
    mirrored, best = predictor.kind == "undirected", predictor.predict(2, evidence=None)
    refused = best[["source", "target"]].set_axis(["a", "b"], axis=1)
    rest = predictor.predict(20, evidence=None)
    rest = rest[
        [
            pair not in pairs_of(best, mirrored)
            for pair in zip(rest.source, rest.target, strict=True)
        ]
    ]
    expected = rest.groupby("source").head(3).reset_index(drop=True)
    pd.testing.assert_frame_equal(predictor.predict(3, exclude=refused, evidence=None), expected)
    labelled = refused.assign(label=0, w=1, t=0)[["a", "b", "label", *edges.columns[2:]]]
    updated = copy.copy(predictor).update(labelled)
    pd.testing.assert_frame_equal(updated.predict(3, evidence=None), expected)
    assert not updated.score_pairs(refused).any()


def test_reversed_lists_hold_each_targets_best_sources(trained):
    predictor, edges, *_ = trained
    pairs = new_pairs(edges, predictor.kind).query("b == 7")
    found = predictor.predict(4, nodes=[7], reverse=True)
    assert set(found.target) == {7}
    np.testing.assert_allclose(found.score, np.sort(predictor.score_pairs(pairs))[::-1][:4], 1e-5)
    np.testing.assert_allclose(found.score, predictor.score_pairs(found), 1e-5)


def test_wide_sparse_features_are_never_made_dense(monkeypatch):
    edges, rng = groups(), np.random.default_rng(0)
    words = np.arange(96).repeat(10) // 12 * 5000 + rng.integers(20, size=960)
    x = sp.csr_array((np.ones(960), (np.arange(96).repeat(10), words)), (96, 50_000))
    monkeypatch.setattr(sp.csr_array, "toarray", lambda _: pytest.fail("made dense"))
    found = gs.LinkPredictor().fit(edges[edges.max(axis=1) < 95], features=x).predict(5, nodes=95)
    assert (found.target >= 84).all()  # the group of a node without links, by its words alone


@pytest.mark.parametrize("reverse", [False, True])
def test_among_gives_the_full_lists_of_the_allowed_names(trained, reverse):
    predictor, allowed = trained.predictor, list(range(0, 96, 9))
    asked, listed = ("target", "source") if reverse else ("source", "target")
    everything = predictor.predict(299, reverse=reverse, evidence=None)
    expected = everything[everything[listed].isin(allowed)].groupby(asked).head(3)
    found = predictor.predict(3, reverse=reverse, among=[*allowed, "nobody"], evidence=None)
    pd.testing.assert_frame_equal(found, expected.reset_index(drop=True))


def test_given_links_count_as_in_an_update_and_change_nothing(trained):
    predictor, edges, *_ = trained
    clicks, before = edges.drop_duplicates("b").tail(3).assign(a=1000), predictor.predict(2)
    found = predictor.predict(4, nodes=[1000], given=clicks)
    assert len(found) == 4
    assert not set(found.target) & set(clicks.b)
    pd.testing.assert_frame_equal(found, copy.copy(predictor).update(clicks).predict(4, [1000]))
    pd.testing.assert_frame_equal(predictor.predict(2), before)


def test_valid_links_decide_between_methods_and_stay_out_of_the_graph():
    edges, methods = karate(), ["common_neighbors", "preferential_attachment"]
    for method in methods:
        best = gs.LinkPredictor(method).fit(edges).predict(10, evidence=None)
        valid = best[["source", "target"]].set_axis(edges.columns[:2], axis=1)
        predictor = gs.LinkPredictor(methods).fit(edges, valid=valid)
        assert predictor.method_ == method
        assert len(predictor.edges_) == len(edges)
    with pytest.raises(ValueError, match="valid has no new link"):
        gs.LinkPredictor(methods).fit(edges, valid=edges)
