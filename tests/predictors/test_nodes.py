"""Further names, unknown names and features."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.data import Data

import graphsparse as gs
from tests.predictors.tables import karate, plain

FRIENDS = pd.DataFrame([("Arya", "Jon"), ("Jon", "Sansa"), ("Sansa", "Bran")])
X = np.random.default_rng(0).normal(size=(34, 3))


def vectors(edges, features, kind="undirected"):
    """Side after side, in the order of the names."""
    return plain(kind).fit(edges, features=features).edges_.features


def known(predictor):
    return [side.tolist() for side in predictor.edges_.nodes.sides]


@pytest.mark.parametrize("wrap", [list, tuple, iter, np.array, pd.Series, torch.tensor])
def test_sources_come_once_each_in_the_order_asked(wrap):
    found = plain().fit(karate()).predict(2, nodes=wrap([9, 3, 9, 20]))
    assert found.source.tolist() == [9, 9, 3, 3, 20, 20]


@pytest.mark.parametrize("one", [3, np.int64(3), np.array(3), torch.tensor(3)])
def test_one_name_needs_no_list(one):
    assert plain().fit(karate()).predict(1, nodes=one).source.tolist() == [3]


def test_an_unknown_name_is_an_error_with_near_matches():
    predictor = plain().fit(FRIENDS)
    with pytest.raises(ValueError, match=r"nodes holds 'arya', .* did you mean 'Arya'\?"):
        predictor.predict(nodes=["Jon", "arya"])
    with pytest.raises(ValueError, match=r"pairs holds 'Sansaa', .* did you mean 'Sansa'\?"):
        predictor.score_pairs(pd.DataFrame([("Jon", "Sansaa")]))
    with pytest.raises(ValueError, match=r"'Tyrell', which is no known node$"):
        predictor.top(1, "Tyrell")
    assert plain().fit(karate()).predict(1, nodes="3").source.tolist() == [3]
    with pytest.raises(ValueError, match="'Bran', which is no source, but is on the other side"):
        plain("bipartite").fit(FRIENDS).predict(nodes="Bran")


@pytest.mark.parametrize(
    ("nodes", "reverse", "ending"),
    [
        (["Bran"], False, "other side; to list its sources, pass reverse=True"),
        (["Arya"], True, "other side; to list its targets, leave out reverse=True"),
        (["Bran", "Arya"], False, "other side"),
        (["Tyrell"], False, "no known source"),
    ],
)
def test_an_error_suggests_reverse_only_where_that_helps(nodes, reverse, ending):
    with pytest.raises(ValueError, match=f"{ending}$"):
        plain("bipartite").fit(FRIENDS).predict(nodes=iter(nodes), reverse=reverse)


def test_unknown_names_may_come_from_an_iterator():
    found = plain().fit(karate()).predict(1, iter([3, 99]), unknown="popular")
    assert found.source.tolist() == [3, 99]


@pytest.mark.parametrize(("nodes", "message"), [(["Jon", None], "missing"), (FRIENDS, "shape")])
def test_bad_nodes(nodes, message):
    with pytest.raises(ValueError, match=message):
        plain().fit(FRIENDS, nodes=nodes)


@pytest.mark.parametrize(
    ("kind", "nodes", "added"),
    [
        ("undirected", {"c", "Jon", "a", "b"}, [["a", "b", "c"]]),
        ("undirected", {"source": ["a"]}, [["a"]]),
        ("bipartite", {"target": ["Arya"]}, [[], ["Arya"]]),
        ("bipartite", nx.empty_graph(["Arya", "a"]).nodes, [["a"], ["a"]]),
    ],
)
def test_further_names_join_their_side(kind, nodes, added):
    before, after = (known(plain(kind).fit(FRIENDS, nodes=x)) for x in (None, nodes))
    assert after == [sorted(old + new) for old, new in zip(before, added, strict=True)]


def test_a_files_names_and_a_tables_numbers_are_the_same_nodes(tmp_path):
    (path := tmp_path / "edges.csv").write_text("a,b\n1,2\n2,3\n")
    numbers = pd.DataFrame({"a": [3], "b": [4]})
    assert known(plain().fit(path, nodes=[1, 5]).update(numbers)) == [["1", "2", "3", "5", "4"]]
    assert known(plain().fit(numbers, nodes=["3", "03"])) == [[3, 4, "03"]]
    assert known(plain().fit(numbers).update(path)) == [[3, 4, 1, 2]]


def test_every_form_of_features_gives_the_same_vectors(tmp_path):
    frame, expected = pd.DataFrame(X, columns=["x", "y", "z"]), (X - X.mean(0)) / X.std(0)
    frame.to_csv(tmp_path / "x.csv", index_label="node")
    blank = pd.concat([frame, pd.DataFrame(np.nan, [np.nan], frame.columns)])
    tensor = torch.tensor(X, requires_grad=True)
    for x in X, tensor, sp.csr_array(X), frame[::-1], blank, tmp_path / "x.csv":
        np.testing.assert_allclose(vectors(karate(), x), expected, atol=1e-5)
    data = Data(tensor, torch.tensor(karate().to_numpy().T))
    np.testing.assert_allclose(vectors(data, None), expected, atol=1e-5)


def test_text_becomes_flags_and_a_missing_row_says_nothing():
    found = vectors(FRIENDS, pd.Series({"Bran": "north", "Sansa": "vale", "Jon": "north"}))
    north = np.array([0, 1, 1, -2]) / 2**0.5
    np.testing.assert_allclose(found.T, [north, -north], atol=1e-6)


def test_sparse_counts_are_compared_as_words_are():
    from sklearn.feature_extraction.text import TfidfTransformer

    counts = np.random.default_rng(0).poisson(0.2, (34, 40))
    expected = TfidfTransformer().fit_transform(counts).toarray()
    np.testing.assert_allclose(vectors(karate(), sp.coo_array(counts)), expected, atol=1e-6)


def test_a_bipartite_graphs_features_by_side_by_name_or_by_id():
    edges = pd.DataFrame([("ann", "tea"), ("bo", "tea"), ("bo", "jam")])
    x = pd.Series({"ann": 1.0, "bo": -1.0, "tea": -1.0, "jam": 1.0})
    for features in {"target": x[2:], "source": x[:2]}, x[::-1], x.to_numpy():
        assert vectors(edges, features, "bipartite").ravel().tolist() == [1, -1, 1, -1]
    assert vectors(edges, {"target": x[2:]}, "bipartite").ravel().tolist() == [0, 0, 1, -1]
    with pytest.raises(ValueError, match="names both a source and a target"):
        vectors(karate(), pd.DataFrame(X), "bipartite")


@pytest.mark.parametrize(
    ("features", "error", "message"),
    [
        (X, ValueError, "a row for each of 4 ids, got 34"),
        (pd.DataFrame(X), ValueError, "no column holds the nodes' names, such as 'Arya'"),
        (pd.Series([1, 2], ["Jon", "Jon"]), ValueError, "'Jon' already has features"),
        (pd.Series([1, 2], ["Jon", None]), ValueError, "must name a node"),
        (pd.DataFrame({"age": [np.inf]}, ["Jon"]), ValueError, "'age' is not a finite number"),
        (
            pd.DataFrame({"x": [[1, 2]]}, ["Jon"]),
            ValueError,
            "'x' must hold text, numbers or dates",
        ),
        ([["a"]] * 4, TypeError, "matrix of numbers"),
    ],
)
def test_bad_features_are_named(features, error, message):
    with pytest.raises(error, match=message):
        plain().fit(FRIENDS, features=features)


def test_features_place_a_node_that_has_no_link():
    rng, team = np.random.default_rng(0), np.arange(201) % 10
    u = rng.integers(200, size=300)
    edges = pd.DataFrame({"a": u, "b": (u + 10 * rng.integers(1, 20, 300)) % 200})
    features = pd.DataFrame({"team": [f"team {i}" for i in team]})
    found = gs.LinkPredictor().fit(edges, features=features).predict(5, nodes=200)
    assert team[found.target].tolist() == [team[200]] * 5
    assert set(found.why) == {"similar features"}


@pytest.mark.parametrize("side", ["source", "target"])
def test_a_new_node_of_a_bipartite_graph_is_explained_by_a_linked_one_like_it(side):
    ends = slice(None, None, 1 if side == "target" else -1)
    edges = [("ann", "black tea"), ("ann", "green tea"), ("bo", "jam"), ("bo", "honey")]
    sweetness = {"black tea": 1, "green tea": 2, "white tea": 3, "jam": 20, "honey": 21}
    predictor = plain("bipartite").fit(
        [pair[ends] for pair in edges], features={side: pd.Series(sweetness)}, nodes={side: "salt"}
    )
    pairs = [("ann", "white tea"), ("bo", "white tea"), ("ann", "salt"), ("ann", "jam")]
    (found,) = predictor.stream_pairs(pd.DataFrame([pair[ends] for pair in pairs]))
    assert found.why[0] == "white tea has features like those of green tea"
    assert found.why[1:].str.startswith("no short path").all()
