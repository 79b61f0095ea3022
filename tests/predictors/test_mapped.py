"""A predictor on a graph's file: read into memory if it is small, and else left where it lies."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import graphsparse as gs
from graphsparse._features import mapped, scoring
from tests.predictors.tables import KINDS, groups

pytestmark = pytest.mark.slow


@cache
def tables(kind):
    rows = groups(kind, 900, 30, 0.45).set_axis(["source", "target"], axis=1)
    rows = rows.sample(frac=1, random_state=0) * 3 + 7
    return rows[500:], rows[:500]


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(mapped, "LARGE", 100)


def built(table, kind, folder):
    gs.io.build_graph(table, folder / "graph.pt", kind=kind)
    return folder / "graph.pt"


@pytest.mark.parametrize("columns", [{}, {"weight": "w"}, {"time": "t"}, {"relation": "r"}])
def test_a_small_file_gives_the_lists_of_its_table(columns, tmp_path):
    table = groups().set_axis(["from", "to"], axis=1).astype(str)
    table = table.assign(w=table.index % 3 + 1, t=table.index // 2, r=table.index % 2)
    gs.io.build_graph(table, tmp_path / "g", **{"weight": False} | columns)
    ours, theirs = gs.LinkPredictor().fit(tmp_path / "g"), gs.LinkPredictor().fit(table, **columns)
    pd.testing.assert_frame_equal(ours.predict(3), theirs.predict(3))
    later = table[:1].assign(to="new", t=999)
    pd.testing.assert_frame_equal(ours.update(later).predict(3), theirs.update(later).predict(3))


@pytest.mark.parametrize("names", [int, str, "n{}".format])
@pytest.mark.parametrize("kind", KINDS)
def test_a_scorer_on_a_large_file_is_exact(kind, names, large, tmp_path):
    table, held = (x.map(names) for x in tables(kind))
    ours = gs.LinkPredictor("l3").fit(built(table, kind, tmp_path))
    theirs = gs.LinkPredictor("l3", kind=kind).fit(table)
    assert isinstance(ours._fitted.graph.snapshot, mapped.Mapped)
    some = {"nodes": held.source[:40], "evidence": "shared"}
    for options in (
        some,
        some | {"exclude": held},
        some | {"among": held.target},
        some | {"reverse": True},
    ):
        found, expected = (x.predict(5, **options) for x in (ours, theirs))
        pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    np.testing.assert_allclose(ours.score_pairs(held), theirs.score_pairs(held))
    with pytest.raises(ValueError, match="nodes holds 'nobody', which is no known"):
        ours.predict(1, ["nobody"])


@pytest.mark.parametrize("has_hubs", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_large_file_is_learned_from_a_sample(kind, has_hubs, large, tmp_path, monkeypatch):
    if has_hubs:
        monkeypatch.setattr(scoring, "HUB", 12)
        monkeypatch.setattr(scoring, "CAP", 12)
    table, held = tables(kind)
    ours = gs.LinkPredictor().fit(built(table, kind, tmp_path))
    lists = ours.predict(10)
    expected = gs.LinkPredictor("l3", kind=kind).fit(table).predict(10)
    assert gs.metrics.recall_at_k(lists, held, 10) > 0.85 * gs.metrics.recall_at_k(
        expected, held, 10
    )
    assert lists.merge(table).empty
    assert ours.report_.loc["ranker", "recall@10"] > 0.3
    assert lists.score.between(0, 1).all()
    shuffled = lists.sample(200, random_state=0)
    pairs = shuffled[["source", "target"]]
    np.testing.assert_allclose(ours.score_pairs(pairs), shuffled.score, rtol=1e-5)
    assert len(ours.explain(pairs[:2])) >= 2
    assert len(ours.top(5)) == 5


def test_what_a_large_file_cannot_do_is_refused(large, tmp_path):
    table, held = tables("undirected")
    path = built(table.assign(weight=2), "undirected", tmp_path)
    with pytest.raises(ValueError, match="set weight to 'none'"):
        gs.LinkPredictor("l3").fit(path)
    with pytest.raises(ValueError, match="so nodes does not apply"):
        gs.LinkPredictor("l3").fit(path, weight=False, nodes=[1])
    predictor = gs.LinkPredictor(["l3", "jaccard"]).fit(path, weight=False, valid=held)
    for call in predictor.update, predictor.remove, predictor.evaluate, predictor.with_graph:
        with pytest.raises(ValueError, match="needs the graph in memory"):
            call(held)
    with pytest.raises(ValueError, match="needs the graph in memory"):
        predictor.save(tmp_path / "saved")
    assert len(gs.LinkPredictor("l3").fit(gs.Graph.load(path)).edges_) == len(table)
