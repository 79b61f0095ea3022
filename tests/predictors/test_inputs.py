"""Every form of edges gives the same graph, and names keep their type."""

import datetime as dt
import importlib

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

import graphsparse as gs
from tests.predictors.tables import KINDS, events, groups, karate, plain, scores_of

NAMES = {
    "int": lambda i: 50 - 3 * i,
    "beyond int64": lambda i: 2**63 + i,
    "float": lambda i: i / 2,
    "str": lambda i: f" 0{i}",
    "tuple": lambda i: (i % 3, f"x{i}"),
    "mixed": lambda i: [i, f"n{i}", (i,)][i % 3],
    "date": lambda i: dt.date(2020, 1, 1) + dt.timedelta(i),
    "datetime": lambda i: pd.Timestamp("2020-03-20", tz="UTC") + pd.Timedelta(days=i),
}


def allocation(name=lambda i: i):
    found = nx.resource_allocation_index(nx.karate_club_graph())
    return {
        pair: pytest.approx(score, abs=2e-5)
        for u, v, score in found
        for pair in [(name(u), name(v)), (name(v), name(u))]
        if score
    }


@pytest.mark.parametrize("form", ["frame", "networkx"])
@pytest.mark.parametrize("name", NAMES.values(), ids=NAMES)
def test_names_keep_their_type(name, form):
    edges = karate().map(name)
    predictor = plain().fit(edges if form == "frame" else nx.Graph(edges.to_numpy().tolist()))
    assert scores_of(predictor) == allocation(name)
    (source,) = predictor.predict(1, nodes=name(4)).source.tolist()
    assert (source, type(source)) == (name(4), type(name(4)))


@pytest.mark.parametrize(
    "dtypes", ["category", "Int64", "int8", "uint8", object, {"a": "uint64"}, {"b": float}]
)
def test_integer_names_of_any_dtype_are_their_own_ids(dtypes):
    predictor = plain().fit((karate() + 5).astype(dtypes))
    assert scores_of(predictor) == allocation(lambda i: i + 5)
    assert predictor.predict(1).source.dtype.kind in "iu"
    assert predictor.score_pairs(torch.tensor([[5], [38]])) == pytest.approx([0.9])


def test_other_names_have_ids_in_order_of_appearance():
    predictor = plain().fit(pd.DataFrame([("z", "m"), ("a", "m")]))
    assert predictor.score_pairs(np.array([[0, 0], [2, 1]])).tolist() == [0.5, 0]
    with pytest.raises(IndexError, match="id 3, but there are 3 nodes"):
        predictor.score_pairs(torch.tensor([[0], [3]]))


def test_a_networkx_graphs_ids_follow_its_nodes():
    graph = nx.empty_graph(["z", "alone", "a", "m"])
    graph.add_edges_from([("z", "m"), ("a", "m")])
    assert plain().fit(graph).score_pairs(torch.tensor([[0, 0], [2, 1]])).tolist() == [0.5, 0]


def test_a_blank_row_changes_nothing(tmp_path):
    (tmp_path / "edges.csv").write_text(karate().to_csv(index=False) + ",\n")
    found = plain().fit(pd.read_csv(tmp_path / "edges.csv")).predict()
    pd.testing.assert_frame_equal(found, plain().fit(karate()).predict())


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (["w", "a", "b"], {"weight": "w"}),
        (["b", "w", "a"], {"source": "A", "target": "b"}),
        (["b", "a", "w"], {"source": "a"}),
        (["target", "source"], {}),
    ],
)
def test_columns_in_another_order(labels, options):
    edges = karate().assign(w=1, source=karate().a, target=karate().b)[labels]
    predictor, expected = plain("directed").fit(edges, **options), plain("directed").fit(karate())
    assert scores_of(predictor) == scores_of(expected)


def test_later_tables_are_read_by_the_labels_of_the_first(tmp_path):
    plain("directed").fit(pd.DataFrame({"from": [0], "to": [1]})).save(tmp_path / "saved")
    predictor = gs.LinkPredictor.load(tmp_path / "saved")
    predictor.update(pd.DataFrame({"to": [2], "from": [1]}))
    assert scores_of(predictor) == {(0, 2): 1}
    for pairs in {"to": [2], "from": [0]}, {"target": [2], "source": [0]}, {"x": [0], "y": [2]}:
        assert predictor.score_pairs(pd.DataFrame(pairs)).tolist() == [1]


def test_columns_may_share_a_label():
    edges = karate().set_axis(["node", "node"], axis=1)
    assert scores_of(plain().fit(edges[:9]).update(edges)) == allocation()


def as_form(form, edges, kind, folder):
    """The edges, the options that name their weights, and what becomes of a name."""
    index, weight = torch.tensor(edges[["a", "b"]].to_numpy().T), torch.tensor(edges.w.to_numpy())
    mirrored = kind == "undirected"
    if form == "graph":
        adj = gs.from_edge_index(index, 24, edge_weight=weight, undirected=mirrored)
        return gs.Graph(adj, kind, weighted=True), {}, int
    if form == "data":
        index = torch.cat([index, index.flip(0)], 1) if mirrored else index
        weight = weight.repeat(1 + mirrored).bfloat16()
        return Data(edge_index=index, w=weight, num_nodes=24), WEIGHTED, int
    if form == "path":
        edges.to_csv(folder / "edges.csv", index=False)
        return folder / "edges.csv", WEIGHTED, str
    if form == "edge list":
        return gs.io.read_edges(edges, weight="w", bipartite=kind == "bipartite"), {}, int
    return nx.from_pandas_edgelist(edges, "a", "b", "w", form[not mirrored]), WEIGHTED, int


WEIGHTED = {"weight": "w"}
FORMS = (
    "graph",
    "data",
    "path",
    "edge list",
    (nx.Graph, nx.DiGraph),
    (nx.MultiGraph, nx.MultiDiGraph),
)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_fits_and_updates_as_a_frame_does(form, kind, tmp_path):
    edges = groups(kind, 24)
    edges["w"] = 1.0 + np.arange(len(edges)) % 4
    first, options, name = as_form(form, edges[:-9], kind, tmp_path)
    predictor = plain(kind).fit(first, **options)
    for stop in -9, None:
        expected = scores_of(plain(kind).fit(edges[:stop], weight="w"))
        assert scores_of(predictor) == pytest.approx(
            {(name(u), name(v)): score for (u, v), score in expected.items()}, abs=1e-4
        )
        predictor.update(as_form(form, edges[-9:], kind, tmp_path)[0])


def test_a_networkx_graph_brings_its_sides():
    graph = nx.davis_southern_women_graph()
    found = plain("bipartite").fit(graph).predict()
    assert set(found.source) == set(graph.graph["top"])
    assert set(found.target) <= set(graph.graph["bottom"])


def test_a_graphs_kind_holds():
    adj = gs.from_edge_index(torch.tensor([[0, 1], [1, 2]]), 3)
    predictor = plain().fit(gs.Graph(adj, "directed"))
    assert (predictor.kind, scores_of(predictor)) == ("directed", {(0, 2): 1})
    with pytest.raises(ValueError, match="these edges are bipartite"):
        predictor.update(gs.Graph(adj, "bipartite"))


def test_repeated_rows_add_their_weights_and_loops_count_for_nothing():
    rows = pd.DataFrame([(0, 1, 1), (1, 0, 2), (1, 2, 5), (1, 1, 9)])
    assert scores_of(plain().fit(rows, weight=2))[0, 2] == 3 * 5 / 8


@pytest.mark.parametrize(
    "spell", [lambda t: t, lambda t: t.astype(str), lambda t: t.dt.date, lambda t: t - t.min()]
)
def test_times_of_any_type_cut_the_events_alike(spell):
    edges = events(count=150)
    dates = spell(pd.Timestamp("2020-01-01") + pd.to_timedelta(edges.t, "D"))
    found = plain().fit(edges.assign(t=dates), time="t").report_
    pd.testing.assert_frame_equal(found, plain().fit(edges, time="t").report_)


@pytest.mark.parametrize(
    ("edges", "options", "error", "message"),
    [
        (7, {}, TypeError, "got int"),
        (karate()[:0], {}, ValueError, "no data rows"),
        (pd.DataFrame([(1, 1)]), {}, ValueError, "only self-loops"),
        (karate()[["a"]], {}, ValueError, "no two columns of nodes"),
        (pd.DataFrame([("a", "b"), ("c", None)]), {}, ValueError, "row 2: column 2 is empty"),
        (karate(), {"weight": "x"}, ValueError, r"one of the names \['a', 'b'\]"),
        (karate(), {"source": "a", "target": "a"}, ValueError, "different columns"),
        (karate().assign(w=np.arange(78)), WEIGHTED, ValueError, "0 or less in 1 of 78 rows"),
        (karate().assign(w="high"), WEIGHTED, ValueError, "'high' in column 'w' is not a number"),
        (
            karate().assign(t="1/2/2020"),
            {"time": "t"},
            ValueError,
            "may have the day or the month first",
        ),
        (gs.io.read_edges(karate()), WEIGHTED, ValueError, "columns have not been chosen yet"),
        (gs.io.read_edges(karate(), bipartite=True), {}, ValueError, "edges are bipartite"),
        (Data(edge_index=torch.tensor([[0], [1]])), WEIGHTED, ValueError, "for each edge"),
    ],
)
def test_bad_edges_are_named(edges, options, error, message):
    with pytest.raises(error, match=message):
        plain().fit(edges, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "timed"}, "kind must be one of"),
        ({"method": "best"}, "one of auto, common_neighbors, .* got 'best'"),
        ({"method": []}, "at least one method"),
        ({"seed": -1}, "seed must be at least 0"),
        ({"method": "jaccard", "kind": "bipartite"}, "three steps"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gs.LinkPredictor(**options).fit(karate())


def test_advice_on_a_file_names_an_option_that_fit_takes(tmp_path):
    (path := tmp_path / "edges.csv").write_text("a,b\nann,bo\nbo,cy\n")
    with pytest.raises(ValueError, match="set the header option"):
        plain().fit(path)
    assert set(scores_of(plain().fit(path, header=True))) == {
        ("ann", "cy"),
        ("cy", "ann"),
    }


def test_warnings_point_at_the_callers_line(tmp_path):
    importlib.import_module("torch._dynamo")  # which puts a frame of its own around each call
    (path := tmp_path / "edges.csv").write_text("from,to\nann,NA\nbo,NA\ncy,NA\nann,bo\n")
    for predictor, edges, message in [
        (gs.LinkPredictor(), karate()[:20], "too few links .*: 20, where it takes 200; using"),
        (plain(), nx.cycle_graph(6), "the graph is bipartite"),
        (plain(), path, "NA"),
    ]:
        with pytest.warns(UserWarning, match=message) as caught:
            predictor.fit(edges)
        assert {warning.filename for warning in caught} == {__file__}
