"""Unknown names, removals, new nodes with features, and evidence, for every kind of graph."""

import copy
import runpy
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphsparse as gs
from tests.predictors.tables import groups, karate, pairs_of, plain

pytestmark = pytest.mark.slow
TOPICS = [[f"{word}{topic}" for word in ("alpha", "beta", "gamma", "delta")] for topic in range(12)]


def texts(nodes):
    rng = np.random.default_rng(0)
    words = [
        [*rng.choice(TOPICS[u // 20 % 12], 3), *rng.choice(np.ravel(TOPICS), 1)] for u in nodes
    ]
    return pd.DataFrame({"text": [" ".join(own) for own in words]}, index=list(nodes))


@cache
def _with_texts(kind):
    """Every tenth node is left out, to come later. Only a bipartite graph's targets have texts."""
    edges, old = (
        groups("directed" if kind == "typed" else kind, 240, 20, 0.3),
        [u for u in range(240) if u % 10],
    )
    is_old = edges.b.isin(old) & (edges.a.isin(old) | (kind == "bipartite"))
    features = {"target": texts(old)} if kind == "bipartite" else texts(old)
    if kind == "typed":
        return gs.LinkPredictor().fit(
            edges[is_old].assign(r="to"), relation="r", features=features
        ), edges[~is_old]
    return gs.LinkPredictor(kind=kind).fit(edges[is_old], features=features), edges[~is_old]


@cache
def _shop():
    edges = groups("bipartite")
    edges = edges.assign(a="u" + edges.a.astype(str), b="i" + edges.b.astype(str))
    return gs.LinkPredictor().fit(
        {("user", "buys", "item"): edges, ("user", "sees", "item"): edges[::2]}
    ), edges


@pytest.fixture
def shop():
    return copy.copy(_shop()[0]), _shop()[1]


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite", "typed"])
def test_nodes_that_come_with_only_a_text_get_lists(kind, tmp_path):
    (predictor, later), new = _with_texts(kind), list(range(0, 240, 10))
    predictor.save(tmp_path / "p")
    predictor, is_item = gs.LinkPredictor.load(tmp_path / "p"), kind == "bipartite"
    predictor.update(features={"target": texts(new)} if is_item else texts(new))
    found = predictor.predict(5, new, reverse=is_item)
    assert (found.source // 20 == found.target // 20).mean() > 0.8
    if kind != "typed":
        hits = len(pairs_of(found) & pairs_of(later, kind == "undirected"))
        assert found.score.sum() == pytest.approx(hits, rel=0.35)
        assert predictor.report_.loc["new nodes by ranker", "recall@10"] > 0.3
        evidence = predictor.explain(found.iloc[:20, :2])
        assert evidence.groupby("kind").share.sum().idxmax() == "node features"
    if is_item:
        assert predictor.predict(3).target.isin(new).any()


def test_a_column_of_large_numbers_does_not_drown_the_words():
    table = texts(range(240)).assign(year=np.random.default_rng(0).integers(-500, 2020, 240))
    vectors = gs.LinkPredictor().fit(groups(nodes=240), features=table).edges_.features
    nearest = (vectors @ vectors.T - np.eye(240)).argmax(1)
    assert (nearest // 20 == np.arange(240) // 20).mean() > 0.9


def test_later_features_are_encoded_as_the_first_were():
    predictor = copy.copy(_with_texts("undirected")[0])
    before, twin = predictor.edges_.features, texts([u for u in range(240) if u % 10])[:1]
    after = predictor.update(features=twin.set_axis(["twin"])).edges_.features
    np.testing.assert_array_equal(after[:-1], before)
    np.testing.assert_allclose(after[-1], before[0], atol=1e-6)


def test_new_names_may_stand_in_a_column():
    predictor, rows = copy.copy(_with_texts("undirected")[0]), texts([500, 501])
    before = predictor.edges_
    after = predictor.update(features=rows.reset_index(names="id")).edges_
    assert after.nodes.sides[0].tolist() == [*before.nodes.sides[0], 500, 501]
    np.testing.assert_array_equal(after.features[:-2], before.features)
    titled = texts(range(3)).assign(title=["a", "b", "c"])  # here the index holds the names
    with pytest.warns(UserWarning, match="left out"):
        assert predictor.update(features=titled).edges_.num_nodes == after.num_nodes + 1


def test_features_that_do_not_fit_are_refused(simple):
    with pytest.raises(ValueError, match="without features"):
        copy.copy(simple.predictor).update(features=texts([500]))
    with pytest.raises(ValueError, match="whose the features are"):
        copy.copy(_with_texts("bipartite")[0]).update(features=texts([500]))
    with pytest.raises(TypeError, match="edges or features"):
        simple.predictor.update()


def test_unknown_names_get_the_popular_targets(trained):
    predictor, edges = trained.predictor, trained.edges[["a", "b"]].drop_duplicates()
    with pytest.raises(ValueError, match="no known"):
        predictor.predict(3, [900])
    found = predictor.predict(3, [900, 20, 901], unknown="popular")
    assert found.source.tolist() == [900] * 3 + [20] * 3 + [901] * 3
    assert found.target[3:6].tolist() == predictor.predict(3, [20]).target.tolist()
    counts = (
        pd.concat([edges.a, edges.b]) if predictor.kind == "undirected" else edges.b
    ).value_counts()
    assert counts[found.target[:3]].tolist() == counts.iloc[:3].tolist()
    assert (found.why == "popular").tolist() == [True] * 3 + [False] * 3 + [True] * 3
    filtered = predictor.predict(3, [900], unknown="popular", among=[1, 2], exclude=[(900, 1)])
    assert filtered.target.tolist() == [2]
    assert 900 not in predictor.edges_.nodes.sides[0]


def test_unknown_names_with_relations(shop):
    predictor, edges = shop
    found = predictor.predict(2, ["new", "u1"], relation="buys", unknown="popular")
    counts = edges.b.value_counts()
    assert counts[found.target[:2]].tolist() == counts.iloc[:2].tolist()
    assert found.source.tolist() == ["new", "new", "u1", "u1"]
    with pytest.raises(ValueError, match="pass relation="):
        predictor.predict(2, ["new"], unknown="popular")


def test_removing_links_gives_the_graph_without_them(trained):
    edges, gone = trained.edges, trained.edges[:30]
    rest = edges[[pair not in pairs_of(gone) for pair in zip(edges.a, edges.b, strict=True)]]
    found = copy.copy(trained.predictor).remove(gone).predict(3, [20, 30])
    pd.testing.assert_frame_equal(found, trained.predictor.with_graph(rest).predict(3, [20, 30]))


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite", "typed"])
def test_a_removed_node_leaves_no_trace(kind, tmp_path):
    edges = groups("directed").astype(str).replace({"a": {"20": "secret"}})
    edges, options = (
        edges.assign(label=[0, 1, 1, 1] * (len(edges) // 4) + [1] * (len(edges) % 4)),
        {},
    )
    if kind == "typed":
        edges, options = edges.assign(r="to"), {"relation": "r"}
    predictor = gs.LinkPredictor(
        "auto" if kind == "typed" else "l3", kind=None if kind == "typed" else kind
    )
    predictor.fit(edges, source="a", target="b", **options).remove(nodes="secret").save(
        tmp_path / "p"
    )
    assert not any(b"secret" in x.tobytes() for x in np.load(tmp_path / "p").values())
    expected = predictor.with_graph(edges[edges.a != "secret"]).predict(3)
    pd.testing.assert_frame_equal(gs.LinkPredictor.load(tmp_path / "p").predict(3), expected)
    with pytest.raises(ValueError, match="no known"):
        predictor.predict(3, ["secret"])


def test_a_removal_says_what_it_cannot_do():
    predictor = plain("bipartite").fit(karate())
    with pytest.raises(ValueError, match="names several nodes"):
        predictor.remove(nodes=[2])
    for wish in {"edges": karate()}, {"nodes": {"source": karate().a}}:
        with pytest.raises(ValueError, match="every link"):
            predictor.remove(**wish)
    assert 2 in predictor.remove(nodes={"source": [2]}).predict(30).target.tolist()


def test_removing_one_relation_of_a_pair_keeps_the_other(shop):
    predictor, edges = shop
    predictor.remove({("user", "buys", "item"): edges[:1]})
    scores = predictor.score_pairs({("user", name, "item"): edges[:1] for name in ("buys", "sees")})
    assert scores[0] < scores[1] == 1


def test_each_pairs_shares_add_up(trained):
    predictor = trained.predictor
    pairs = pd.concat(
        [predictor.predict(2, [20, 40]).iloc[:, :2], pd.DataFrame({"source": [20], "target": [70]})]
    )
    found = predictor.explain(pairs)
    by_pair = found.groupby(["source", "target"], sort=False)
    assert by_pair.share.sum().tolist() == pytest.approx([1] * 5)
    np.testing.assert_array_equal(by_pair.score.first(), predictor.score_pairs(pairs))
    assert predictor.explain(trained.edges[:1]).evidence.tolist() == ["linked before"]
    assert predictor.feature_importances_.sum() == pytest.approx(1)


def test_evidence_is_true_of_the_graph(simple):
    found, links = (
        simple.predictor.explain(simple.predictor.top(20).iloc[:, :2]),
        pairs_of(simple.edges, True),
    )
    shared = found[found.kind == "shared neighbours"]
    assert len(shared) > 5
    for u, v, line in shared[["source", "target", "evidence"]].to_numpy():
        named = line.split("both linked to ")[1].split(" and ")[0].split(", ")
        assert all({(u, int(w)), (int(w), v)} <= links for w in named)


def test_features_are_credited_only_where_they_do_the_work():
    edges, noise = (
        groups(nodes=240, size=20, chance=0.12),
        np.random.default_rng(0).normal(size=(240, 3)),
    )
    shares = [
        gs.LinkPredictor().fit(edges, features=x).feature_importances_["node features"]
        for x in (texts(range(240)), noise)
    ]
    assert shares[0] > max(0.5, 1.5 * shares[1])


def test_evidence_with_relations_and_of_a_scorer(shop):
    predictor, _ = shop
    best = predictor.predict(2, ["u1"], relation="buys")
    found = predictor.explain({("user", "buys", "item"): best[["source", "target"]]})
    assert found.groupby("target").share.sum().tolist() == pytest.approx([1, 1])
    assert predictor.feature_importances_.sum() == pytest.approx(1)
    row = plain().fit(karate()).explain([(0, 33)]).iloc[0]
    assert (row.kind, row.evidence[:7], row.share) == ("resource_allocation", "shares ", 1)


def test_a_notebook_shows_the_report(simple):
    assert "recall@10" in simple.predictor._repr_html_()
    assert gs.LinkPredictor()._repr_html_() is None


def test_the_example_service(simple, tmp_path):
    client = pytest.importorskip("fastapi.testclient").TestClient
    simple.predictor.save(path := tmp_path / "p")
    service = runpy.run_path(Path(__file__).parents[2] / "examples/serve.py")["service"]
    web = client(service(path), base_url="http://localhost")
    best = web.get("/lists/20", params={"top_k": 2}).json()[0]["target"]
    assert best == simple.predictor.predict(1, [20]).target[0]
    assert web.get("/evidence", params={"source": 20, "target": best}).json()[0]["share"] > 0
    assert web.post("/links", json=[{"a": 20, "b": best}]).status_code == 204
    assert best not in [row["target"] for row in web.get("/lists/20").json()]
    assert web.delete("/nodes/nobody").status_code == 422
    assert web.delete("/nodes/20").status_code == web.post("/save").status_code == 204
    assert web.get("/lists/20").json()[0]["why"] == "popular"
    assert 20 not in gs.LinkPredictor.load(path).edges_.nodes.sides[0]


def test_an_unknown_name_is_in_nobody_elses_list(simple):
    found = simple.predictor.predict(200, [900, 20, 901], unknown="popular")
    assert not found.target.isin([900, 901]).any()
    assert set(found.target[found.source == 20]) == set(simple.predictor.predict(200, [20]).target)
    typed = _with_texts("typed")[0].predict(300, [900, 21], relation="to", unknown="popular")
    assert 900 not in typed.target.tolist()
