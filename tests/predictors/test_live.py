"""A graph with a few pending changes answers as the whole graph does."""

import copy
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
import pytest

import graphsparse as gs
from graphsparse._features.live import Live
from graphsparse._kernels.editions import Editions
from tests.predictors.tables import KINDS, groups, pairs_of

pytestmark = pytest.mark.slow
#: Features that may lag, or that read a clock whose pace a merge changes.
LAGGING = r"like_|rare_|neighbor_degree|inflow|clustering|answer|cosine|fits_|recent_"
CLOCKED = r"events\d|links\d|idle|old"


@cache
def table_of(kind):
    table = groups(kind, 900, 30, 0.45)[:6400]
    return table.assign(w=1 + table.a % 3 / 2, t=np.arange(len(table)) // 2)


def later_of(kind):
    """Some new links, a repeat, and links of new nodes."""
    table = table_of(kind)
    extra = pd.DataFrame({"a": [1000, 1000, 3, table.a[0]], "b": [4, 5, 1001, table.b[0]]})
    return pd.concat([table[6380:], extra.assign(w=2.0, t=9000)], ignore_index=True)


@cache
def _fitted(kind, method, options):
    return gs.LinkPredictor(method, kind=kind).fit(
        table_of(kind)[:6380], **{"time": False, **dict(options)}
    )


def fitted(kind, method="l3", **options):
    return copy.copy(_fitted(kind, method, tuple(options.items())))


def changed(predictor, kind, removes):
    """One row at a time, with a question now and then."""
    later = later_of(kind)
    for i in range(len(later)):
        predictor.update(later[i : i + 1])
        if removes and i % 6 == 0:
            predictor.remove(pd.concat([table_of(kind)[i : i + 2], later[i // 2 : i // 2 + 1]]))
        if i % 5 == 0:
            predictor.predict(1, [3])
    assert isinstance(predictor._fitted.graph.snapshot, Live)
    return predictor


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", ["jaccard", "resource_allocation", "l3", "pagerank", "distance"])
def test_a_scorer_is_exact_after_each_change(method, kind, weight):
    if kind == "bipartite" and method in ("jaccard", "resource_allocation"):
        method = {"jaccard": "katz", "resource_allocation": "rp3beta"}[method]
    live = changed(fitted(kind, method, weight=weight), kind, removes=True)
    whole = pickle.loads(pickle.dumps(live))
    assert not isinstance(whole._fitted.graph.snapshot, Live)
    nodes = [1000, 3, *table_of(kind).a[:8], *later_of(kind).a[:8]]
    for options in {"nodes": nodes}, {"nodes": [1001, 4, 5], "reverse": True}:
        found, expected = (
            x.predict(2000, **options).set_index(["source", "target"]).sort_index()
            for x in (live, whole)
        )
        pd.testing.assert_frame_equal(found, expected, rtol=1e-4, atol=1e-5)


def test_the_merged_graph_is_that_of_all_rows():
    live, later = fitted("undirected", weight="w"), later_of("undirected")
    live.update(later[:9]).remove(later[:1]).update(later[9:]).remove(
        table_of("undirected")[-21:-20]
    )
    rows = pd.concat([table_of("undirected")[:6379], later[1:]])
    whole = gs.LinkPredictor("l3").fit(rows, weight="w", time=False)
    pd.testing.assert_frame_equal(live.predict(3, [3, 1000]), whole.predict(3, [3, 1000]))
    assert len(live.edges_) == len(whole.edges_)


@pytest.mark.parametrize("backend", ["numba", "portable"])
@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_the_rankers_features_follow_each_change(kind, timed, backend, monkeypatch):
    predictor = fitted(kind, weight="w", time="t" if timed else False)
    monkeypatch.setenv("GRAPHSPARSE_BACKEND", backend)
    graph = changed(predictor, kind, removes=not timed)._fitted.graph
    live, (u, v) = graph.snapshot, graph.pairs(later_of(kind), "pairs")
    pairs = np.stack([u.repeat(len(v)), np.tile(v, len(u))])
    pairs = pairs[:, live.allows(pairs)]
    (found, names), expected = live.features(pairs), live.merged.features(pairs)[0]
    for name, ours, theirs in zip(names, found, expected, strict=True):
        if not re.match(LAGGING, name):
            close = {"rtol": 0.05, "atol": 1e-3} if re.match(CLOCKED, name) else {"rtol": 1e-5}
            np.testing.assert_allclose(ours, theirs, **close, err_msg=name)
    assert (live.holds(pairs) == live.merged.links.holds(pairs)).all()

    is_new = (pairs[0] == u[-4]) & (pairs[1] != v[-2])  # node 1000, which is described at once
    for name in {"inflow_u", "neighbor_degree_u", "like_u"} & set(names):
        at = names.index(name)
        np.testing.assert_allclose(found[at, is_new], expected[at, is_new], rtol=1e-5)
    if timed:
        known, now = np.stack([u, v]), np.full(len(u), live.size_in_rows)
        order = live.merged.links.pairs[:, -len(u) :]
        ours, theirs = (x.contacts.features(known, now) for x in (live, live.merged))
        assert sorted(live.key(order)) == sorted(live.key(known))
        for name in "count", "share", "source_count", "seconds":
            np.testing.assert_array_equal(ours[name], theirs[name])
        np.testing.assert_allclose(ours["age"], theirs["age"], atol=3)  # ties in time


def test_the_ranker_lists_no_new_link_and_serves_a_visitor():
    predictor = fitted("bipartite", "auto")
    before, visit = predictor.predict(5, [3]), pd.DataFrame({"a": "guest", "b": [30, 31, 32]})
    assert predictor.predict(5, ["guest"], given=visit).target.between(33, 59).all()
    pd.testing.assert_frame_equal(predictor.predict(5, [3]), before)
    predictor.update(before[:2].set_axis(["a", "b", "score", "why"], axis=1)[["a", "b"]])
    after = predictor.predict(5, [3])
    assert len(after) == 5
    assert not pairs_of(after) & pairs_of(before[:2])
    assert (predictor.score_pairs(before[:2].iloc[:, :2]) == 1).all()


def test_a_saved_predictor_answers_as_the_one_that_saved_it(tmp_path):
    predictor = changed(fitted("bipartite", "auto"), "bipartite", removes=True)
    predictor.save(tmp_path / "p")
    loaded = gs.LinkPredictor.load(tmp_path / "p")
    pd.testing.assert_frame_equal(loaded.predict(5, [3, 1000]), predictor.predict(5, [3, 1000]))


def test_an_event_from_the_past_takes_its_place_in_time():
    predictor = fitted("directed", time="t").update(later_of("directed")[:1].assign(t=5))
    assert (np.diff(predictor.edges_.links.time) >= 0).all()


def test_events_on_a_graph_with_few_targets():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "user": rng.integers(2000, size=6000),
            "item": rng.integers(50, size=6000),
            "time": range(6000),
        }
    )
    snapshot = gs.LinkPredictor("l3").fit(table[:-20]).update(table[-20:])._fitted.graph.snapshot
    assert isinstance(snapshot, Live)
    assert snapshot.candidates(np.array([5]), 10).shape[1] >= 10


def test_many_changes_are_merged():
    predictor, pending = fitted("directed"), []
    for i in range(100):
        snapshot = predictor.update([(2000 + i, 7)])._fitted.graph.snapshot
        pending.append(len(snapshot.changes.rows) if isinstance(snapshot, Live) else 0)
    assert (max(pending), pending.count(0)) == (63, 1)
    assert len(predictor.edges_) == 6480
    assert len(predictor.predict(2, [2000, 2099])) == 4


def test_a_failed_update_changes_nothing():
    predictor = changed(fitted("directed", weight="w"), "directed", removes=False)
    before = predictor.predict(3, [3])
    with pytest.raises(ValueError, match="'w'"):
        predictor.update(pd.DataFrame({"a": [3, 3], "b": [before.target[0], 777], "w": [1, None]}))
    with pytest.raises(ValueError, match="no known node"):
        predictor.remove(table_of("directed")[:500], nodes=["nobody"])
    pd.testing.assert_frame_equal(predictor.predict(3, [3]), before)


def test_readers_see_whole_states_while_it_changes():
    """Node 2000 gets two links in each update, each of which joins it to 2001 once more."""
    predictor = fitted("undirected", "common_neighbors").update(
        [(2001, x) for x in range(40)] + [(2000, 800)]
    )

    def read(_):
        given = [(2000, 801)]
        return [
            predictor.predict(1, [2000], among=[2001], given=x).score.sum() for x in (None, given)
        ]

    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(read, range(60))
        for x in range(0, 40, 2):
            predictor.update([(2000, x), (2000, x + 1)])
        assert all(score % 2 == 0 for both in answers for score in both)
    assert read(0) == [40, 40]


def test_an_edition_is_used_again_only_when_nothing_reads_it():
    editions = Editions(np.zeros(5))
    first = editions.with_rows(np.array([1]), [7])[:3]
    second = editions.with_rows(np.array([2]), [8])
    assert (first.tolist(), second.tolist()) == ([0, 7, 0], [0, 0, 8, 0, 0])
    address = first.ctypes.data
    del first
    third = editions.with_rows(np.array([4]), [9])
    assert (third.ctypes.data, third.tolist()) == (address, [0, 0, 0, 0, 9])


@pytest.mark.parametrize("kind", KINDS)
def test_every_question_can_be_put_to_a_changed_graph_with_features(kind):
    x = pd.DataFrame({"place": np.arange(900) // 30 + np.random.default_rng(0).random(900)})
    x = {"source": x, "target": x} if kind == "bipartite" else x
    predictor = gs.LinkPredictor(kind=kind).fit(table_of(kind)[:6380], time=False, features=x)
    changed(predictor, kind, removes=True)
    assert (predictor.predict(3, [1000]).target % 1000 < 30).all()
    assert (predictor.predict(3, [1001], reverse=True).iloc[:, :2] % 1000 < 30).all(axis=None)
    assert sorted(predictor.predict(3, [1000], among=[700, 1001]).target) == [700, 1001]
    assert len(predictor.predict(3, [1000], evidence="shared")) == len(predictor.top(3, [3])) == 3
    assert predictor.explain([(1000, 6)]).share.sum() == pytest.approx(1)
    best = predictor.predict(1, [1000]).iloc[:, :2]
    assert predictor.evaluate(best, methods=["l3"]).mrr["ranker"] >= 0.5  # either end asks
