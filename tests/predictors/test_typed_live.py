"""A graph with relations and a few pending changes answers as the whole graph does."""

import copy
import pickle
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

import graphsparse as gs
from graphsparse._features.typed_live import TypedLive
from graphsparse._features.typed_snapshot import TypedSnapshot
from graphsparse._models.typed_model import TypedModel
from graphsparse._models.typed_ranker import TypedRanker
from graphsparse._predictors import typed_fit

pytestmark = pytest.mark.slow
KINDS = "directed", "undirected", "bipartite"
FIRST = 6000


@cache
def table():
    rng = np.random.default_rng(0)
    a = rng.integers(700, size=FIRST + 24)
    b = a // 35 * 35 + rng.integers(35, size=len(a))
    rows = pd.DataFrame({"source": a, "relation": rng.choice(list("pqr"), len(a)), "target": b})
    return rows.assign(w=1 + a % 3 / 2, t=np.arange(len(a)) // 2)


def later():
    """New links, links of new nodes, a repeat and a loop."""
    extra = {"source": [900, 900, 3, 8], "relation": list("pqrp"), "target": [4, 5, 901, 8]}
    rows = pd.concat([table()[FIRST:], pd.DataFrame(extra), table()[40:41]], ignore_index=True)
    return rows.assign(w=2.0, t=9000 + rows.index // 2)


@cache
def _fitted(kind, weight, time):
    """With the ranker's prior, since nothing here depends on what it learns."""

    def unlearned(whole, *_):
        names = sorted(whole.evidence(whole.links.pairs[0, :1]).features)
        return TypedModel(TypedRanker.fit([], names, 0, None), False)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(typed_fit, "_fit", unlearned)
        options = {"relation": "relation", "weight": weight, "time": time}
        return gs.LinkPredictor(kind=kind).fit(table()[:FIRST], **options)


def changed(kind, weight=False, time=False):
    predictor, rows = copy.copy(_fitted(kind, weight, time)), later()
    for i in range(len(rows)):
        predictor.update(rows[i : i + 1])
        if not time and i % 6 == 1:
            predictor.remove(pd.concat([table()[i : i + 2], rows[i // 2 : i // 2 + 1]]))
    assert isinstance(predictor._fitted.graph.snapshot, TypedLive)
    return predictor


@pytest.mark.parametrize(("weight", "time"), [(False, False), ("w", False), ("w", "t")])
@pytest.mark.parametrize("kind", KINDS)
def test_the_steps_and_the_evidence_follow_each_change(kind, weight, time):
    graph = changed(kind, weight, time)._fitted.graph
    live, whole = graph.snapshot, graph.snapshot.merged
    assert type(whole) is TypedSnapshot
    assert live.size_in_rows == len(whole.triples)
    for name in "rowptr", "node", "step", "start", "col", "back", "stepptr":
        np.testing.assert_array_equal(getattr(live.steps, name), getattr(whole.steps, name), name)
    np.testing.assert_allclose(
        live.steps.strength, whole.steps.strength, rtol=0.1 if time else 1e-5
    )
    sizes = np.diff(whole.steps.start)
    assert sorted(live.steps.by_step) == list(range(len(sizes)))
    np.testing.assert_array_equal(sizes[live.steps.by_step], sizes[whole.steps.by_step])

    asked = graph.pairs(pd.concat([later(), table()[:12]]), "pairs")
    asked = np.unique(np.hstack([asked, live.turned_pairs(asked)]), axis=1)
    found, expected = (
        pd.DataFrame(x.features, index=list(x.pairs)).loc[list(zip(*asked, strict=True))]
        for x in (own.evidence(np.unique(asked[0]), 0, asked) for own in (live, whole))
    )
    lagging = "alone|compared" + "|strength|peer|knn|similar" * bool(time)
    for name in expected:
        if not re.search(lagging, name):
            close = (
                {"rtol": 0.05, "atol": 0.05} if "recent" in name else {"rtol": 1e-4, "atol": 1e-5}
            )
            np.testing.assert_allclose(found[name], expected[name], **close, err_msg=name)


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_link_is_never_listed_and_a_removed_one_can_be(kind):
    predictor, (new, old) = copy.copy(_fitted(kind, False, False)), (table()[-1:], table()[:1])

    def listed(row):
        lists = predictor.predict(1000, row.source, relation=row.relation.item())
        return row.target.item() in lists.target.tolist()

    assert (listed(new), listed(old)) == (True, False)
    before = copy.copy(predictor)
    predictor.update(new).remove(old)
    assert (listed(new), listed(old)) == (False, True)
    predictor = before
    assert (listed(new), listed(old)) == (True, False)


@pytest.mark.parametrize("kind", KINDS)
def test_what_is_stored_is_the_graph_of_all_rows(kind, tmp_path):
    live, rows = copy.copy(_fitted(kind, "w", False)), later()
    live.update(rows[:9]).remove(rows[:1]).update(rows[9:]).save(tmp_path / "live")
    whole = _fitted(kind, "w", False).with_graph(pd.concat([table()[:FIRST], rows[1:]]))
    pairs = pd.concat([rows, rows.assign(target=6)])
    for stored in gs.LinkPredictor.load(tmp_path / "live"), pickle.loads(pickle.dumps(live)):
        assert len(stored.edges_) == len(whole.edges_)
        np.testing.assert_allclose(stored.score_pairs(pairs), whole.score_pairs(pairs), rtol=0.02)


def test_a_new_node_is_asked_about_the_relations_that_suit_its_first_link():
    predictor = copy.copy(_fitted("directed", False, False)).update(later()[24:25])
    assert set(predictor.predict(1, [900]).relation) == set("pqr")


def test_many_changes_and_a_new_relation_are_merged():
    for rows in table()[:100].assign(target=7), table()[:1].assign(relation="s"):
        predictor = copy.copy(_fitted("directed", False, False)).update(rows)
        assert (predictor.score_pairs(rows) == 1).all()
    assert type(copy.copy(predictor).update(table()[:99])._fitted.graph.snapshot) is TypedSnapshot


def test_the_scores_of_a_new_node_add_up_to_the_links_that_such_nodes_have():
    rng, group = np.random.default_rng(0), np.arange(200) // 10
    a = np.arange(200).repeat(4)
    b = 200 + 6 * group[a] + np.hstack([rng.permutation(6)[:4] for _ in range(200)])
    rows = pd.DataFrame({"source": a, "relation": "likes", "target": b})
    x = pd.DataFrame(np.eye(20)[group] + rng.normal(0, 0.01, (200, 20)))
    new = np.arange(0, 200, 10)
    known = rows[~rows.source.isin(new)]
    predictor = gs.LinkPredictor().fit(known, relation="relation", features=x.drop(new))
    lists = predictor.update(features=x.loc[new]).predict(6, new, relation="likes")
    hits = len(lists.merge(rows))
    assert hits > 60
    assert 0.5 < lists.score.sum() / hits < 1.5
