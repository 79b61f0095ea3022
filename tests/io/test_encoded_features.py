import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
import torch

from graphsparse.io import encode_features, read_edges

NAN = np.nan
PEOPLE = read_edges([("ann", "bo"), ("bo", "cy")]).nodes
SHOP = read_edges([("ann", "tea"), ("bo", "tea"), ("bo", "jam")], bipartite=True).nodes


def assert_values(found, expected):
    values = found.values.toarray() if sp.issparse(found.values) else found.values
    np.testing.assert_array_equal(values, expected)


def test_every_form_gives_the_same_numbers_where_names_are_whole_numbers(write):
    nodes, x = read_edges(write("2,0\n0,1\n")).nodes, np.arange(8).reshape(4, 2) / 4
    frame = pd.DataFrame(x, columns=["p", "q"])
    named = frame.rename_axis("node").reset_index()
    forms = x, torch.tensor(x, requires_grad=True), sp.coo_array(x), torch.tensor(x).to_sparse()
    for form in *forms, frame[::-1], pl.from_pandas(named), write(named.to_csv(index=False)):
        found = encode_features(form, nodes)
        assert found.nodes.sides[0].tolist() == ["2", "0", "1", "3"]
        assert_values(found, x[[2, 0, 1, 3]])


def test_a_matrix_follows_the_positions_of_text_names_once_they_are_sorted():
    nodes = read_edges([("z", "m"), ("a", "m")]).nodes.sorted()
    assert_values(encode_features([10, 20, 30], nodes), [[30], [20], [10]])


def test_a_sparse_matrix_stays_sparse():
    x = sp.csr_array(([5.0], ([1], [10**6 - 1])), (3, 10**6))
    assert (encode_features(x, PEOPLE).values != x).nnz == 0


def test_many_categories_give_the_same_features_from_a_file_and_a_frame(write):
    frame = pd.DataFrame({"city": [f"c{n % 150}" for n in range(301)], "age": np.arange(301) / 2})
    frame.loc[300, "city"] = "alone"
    nodes = read_edges([(n, n + 1) for n in range(300)]).nodes
    ours, theirs = (encode_features(x, nodes) for x in (frame, write(frame.to_csv())))
    assert ours.names == theirs.names == [*sorted(f"city=c{n}" for n in range(150)), "age"]
    assert_values(ours, theirs.values)
    assert ours.values[:, ours.names.index("city=c7")].nonzero()[0].tolist() == [7, 157]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([Decimal("1.5"), None, Decimal(2)], [1.5, NAN, 2]),
        ([1, pd.NA, 3], [1, NAN, 3]),
        ([1, "2.5", None], [1, 2.5, NAN]),
        ([dt.date(1970, 1, 2), None, dt.date(1970, 1, 3)], [86400, NAN, 172800]),
        (["1970-01-02", "", "1970-01-03"], [86400, NAN, 172800]),
        ([dt.timedelta(1), None, dt.timedelta(2)], [86400, NAN, 172800]),
    ],
)
def test_numbers_and_dates_of_any_type_are_numbers(cells, expected):
    found = encode_features(pd.Series(cells, ["ann", "bo", "cy"], object), PEOPLE)
    assert_values(found, np.array(expected)[:, None])


def test_stored_numbers_ignore_the_decimal_mark_of_text():
    frame = pd.DataFrame({"x": [1.234] * 3, "y": ["1,5", 1.234, "2"]}, ["ann", "bo", "cy"])
    assert_values(
        encode_features(frame, PEOPLE, decimal=","), [[1.234, 1.5], [1.234, 1.234], [1.234, 2]]
    )


def test_free_text_is_used_as_words_which_a_later_table_gives_again():
    bios = [f"I study {['Graphs', 'frogs'][n % 2]} at desk{n}" for n in range(30)]
    nodes = read_edges([(n, n + 1) for n in range(29)]).nodes
    found = encode_features(pd.DataFrame({"bio": bios}), nodes)
    assert (found.names, found.values[:2].tolist()) == (
        ["bio~frogs", "bio~graphs"],
        [[0, 1], [1, 0]],
    )
    later = pd.DataFrame({"bio": ["graphs of frogs", "toads"]}, ["ann", "cy"])
    assert_values(encode_features(later, PEOPLE, wanted=found.names), [[1, 1], [NAN, NAN], [0, 0]])


def test_a_bipartite_graphs_features_by_side_by_name_or_by_position():
    x = pd.Series({"ann": 1.0, "bo": 2.0, "tea": 3.0, "jam": 4.0})
    for features in {"target": x[2:], "source": x[:2]}, x[::-1], x.to_frame()[::-1], x.to_numpy():
        assert_values(encode_features(features, SHOP), [[1], [2], [3], [4]])
    assert_values(encode_features({"target": x[2:]}, SHOP), [[NAN], [NAN], [3], [4]])
    assert_values(
        encode_features({"target": sp.eye_array(2)}, SHOP), [[0, 0], [0, 0], [1, 0], [0, 1]]
    )
    with pytest.raises(ValueError, match="names both a source and a target"):
        encode_features(x, read_edges([("ann", "ann")], bipartite=True).nodes)


@pytest.mark.parametrize(
    ("features", "error", "message"),
    [
        (np.ones((4, 2)), ValueError, "a row for each of 3 ids, got 4"),
        (np.full(3, np.inf), ValueError, "infinite"),
        (pd.DataFrame(np.ones((3, 2))), ValueError, "no column holds the nodes' names"),
        (pd.Series([1, 2], ["bo", "bo"]), ValueError, "'bo' already has features"),
        (pd.Series([1, 2], ["bo", None]), ValueError, "row 2: column 1 is empty"),
        (pd.DataFrame({"age": [np.inf]}, ["bo"]), ValueError, "'age' is not a finite"),
        (pd.DataFrame({"x": [[1, 2]]}, ["bo"]), ValueError, "'x' must hold text, numbers or dates"),
        ([["a"]] * 3, TypeError, "matrix of numbers"),
    ],
)
def test_bad_features_are_named(features, error, message):
    with pytest.raises(error, match=message):
        encode_features(features, PEOPLE)
