"""The index of names, and the pairs that are looked up in it."""

import datetime as dt

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch

from graphsparse.io import NodeNames, read_edges, read_pairs

NAMES = {
    "int": lambda i: 50 - 3 * i,
    "beyond int64": lambda i: 2**63 + i,
    "beyond uint64": lambda i: 2**70 + i,
    "float": lambda i: i / 2,
    "str": lambda i: f" 0{i}",
    "tuple": lambda i: (i % 3, f"x{i}"),
    "tuple of integers": lambda i: (i % 3, i),
    "mixed": lambda i: [i, f"n{i}", (i,)][i % 3],
    "date": lambda i: dt.date(2020, 1, 1) + dt.timedelta(i),
    "datetime": lambda i: pd.Timestamp("2020-03-20", tz="UTC") + pd.Timedelta(days=i),
}


@pytest.mark.parametrize("form", [list, pd.DataFrame, nx.Graph])
@pytest.mark.parametrize("name", NAMES.values(), ids=NAMES)
def test_names_keep_their_type(name, form):
    nodes = read_edges(form([(name(i), name(i + 1)) for i in range(4)])).nodes
    expected = [name(i) for i in range(5)]
    assert [(x, type(x)) for x in nodes.sides[0].tolist()] == [(x, type(x)) for x in expected]
    assert nodes.ids(expected[::-1]).tolist() == [4, 3, 2, 1, 0]
    assert nodes.ids(nodes.listed(name(2))).tolist() == [2]


@pytest.mark.parametrize("known", [[7, 8], ["7", "8"], [7.0, 8.5], [7, "x"], ["7", (8,)]])
@pytest.mark.parametrize("asked", [7, 7.0, "7", np.int8(7), np.float32(7)])
def test_a_name_is_its_spelling(known, asked):
    nodes = NodeNames((pd.Index(known, tupleize_cols=False),))
    assert nodes.find([asked, "07", "7.0"]).tolist() == [0, -1, -1]
    assert nodes.extended([asked]) is nodes


def test_a_number_and_its_text_are_one_node_in_a_table():
    edges = read_edges(pd.DataFrame({"user": [1, 2, 3], "item": [71053, "71053", "85123A"]}))
    assert edges.nodes.sides[1].tolist() == [71053, "85123A"]
    assert read_edges([(1, "2"), (2, "x")]).names == ["1", "2", "x"]


@pytest.mark.parametrize("other", [1.0, "a"])
def test_floats_that_have_lost_digits_are_refused_among_objects(other):
    with pytest.raises(ValueError, match="too large to keep every digit"):
        read_edges([(other, "b"), (2.0**53 + 2, "b")])


def test_arrow_types_become_plain():
    names = pa.array(["a", "b"])
    frame = pa.table({"p": names.dictionary_encode(), "q": names[::-1]})
    side = read_edges(frame.to_pandas(types_mapper=pd.ArrowDtype)).nodes.sides[0]
    assert side.dtype == pd.Index(["a"]).dtype


def test_new_names_take_the_type_of_the_known_ones():
    assert NodeNames((pd.Index([3]),)).extended(["4", "04"]).sides[0].tolist() == [3, 4, "04"]
    assert NodeNames((pd.Index(["3"]),)).extended([4, 4.0]).sides[0].tolist() == ["3", "4"]


def test_sorted_names_depend_on_nothing_but_their_spelling():
    expected = ["-2", "9", "10", "010", "B", "a"]
    for names in expected[::-1], ["a", 10, "010", "B", -2, 9]:
        assert NodeNames((pd.Index(names),)).sorted().texts.tolist() == expected


def asked(pairs, nodes, **options):
    ids = read_pairs(pairs, nodes, **options)
    return [f"{nodes.sides[0][u]}>{nodes.sides[-1][v]}" for u, v in ids.T]


def test_integers_are_names_where_all_names_are_whole_numbers(write):
    nodes = read_edges(write("5,1\n1,0\n")).nodes
    for later in nodes, nodes.extended(["guest"]), nodes.extended(["guest"]).sorted():
        assert asked(torch.tensor([[0, 1], [5, 0]]), later) == ["0>5", "1>0"]


def test_integers_are_positions_among_other_names_even_once_those_are_sorted():
    nodes = read_edges([("z", "m"), ("1984", "m")]).nodes.sorted().extended(["b"])
    assert asked(np.array([[0, 1], [2, 3]]), nodes) == ["z>1984", "m>b"]
    with pytest.raises(IndexError, match="id 4, but there are 4 nodes"):
        read_pairs(torch.tensor([[0], [4]]), nodes)
    graph = nx.empty_graph(["z", "alone", "a", "m"])
    graph.add_edges_from([("z", "m"), ("a", "m")])
    assert asked(torch.tensor([[0], [1]]), read_edges(graph).nodes.sorted()) == ["z>alone"]


@pytest.mark.parametrize("num_rows", [0, 1, 2, 3])
def test_the_values_of_a_frame_are_its_rows_or_are_refused(num_rows):
    frame = pd.DataFrame([(1, 2), (3, 4), (1, 4)])
    nodes, rows = read_edges(frame).nodes, frame[:num_rows]
    expected = ["1>2", "3>4", "1>4"][:num_rows]
    assert asked(rows, nodes) == asked(rows.astype(str).to_numpy(), nodes) == expected
    assert asked(list(rows.itertuples(index=False)), nodes) == expected
    if num_rows == 2:
        with pytest.raises(ValueError, match="a pair in each row or in each column"):
            read_pairs(rows.to_numpy(), nodes)
    else:
        assert asked(rows.to_numpy(), nodes) == asked(rows.to_numpy().T, nodes) == expected


def test_pairs_are_read_like_the_first_table_with_every_row_in_its_place():
    edges = read_edges(pd.DataFrame({"p": [*"ab"], "q": [*"bc"]}))
    for pairs in (
        {"q": [*"cac"], "label": [0, 1, 0], "p": [*"aaa"]},
        {"target": [*"cac"], "source": [*"aaa"], "weight": "n/a"},
        {"x": [*"aaa"], "y": [*"cac"]},
    ):
        assert asked(pd.DataFrame(pairs), edges.nodes, like=edges.columns) == ["a>c", "a>a", "a>c"]


def test_an_unknown_name_is_an_error_with_near_matches():
    nodes = read_edges([("Arya", "Jon"), ("Jon", "Sansa")], bipartite=True).nodes
    with pytest.raises(ValueError, match=r"pairs holds 'arya', .* did you mean 'Arya'\?"):
        read_pairs([("Jon", "Jon"), ("arya", "Jon")], nodes)
    with pytest.raises(ValueError, match="'Sansa', which is no source, but is on the other side"):
        read_pairs([("Sansa", "Jon")], nodes)


@pytest.mark.parametrize(
    ("bipartite", "more", "added"),
    [
        (False, {"c", "Jon", "a"}, [["a", "c"]]),
        (False, {"source": ["a"]}, [["a"]]),
        (True, {"target": ["Arya"]}, [[], ["Arya"]]),
        (True, nx.empty_graph(["Arya", "a"]).nodes, [["a"], ["a"]]),
    ],
)
def test_further_names_join_their_side(bipartite, more, added):
    nodes = read_edges([("Arya", "Jon")], bipartite=bipartite).nodes
    pairs = zip(nodes.with_nodes(more).sides, nodes.sides, strict=True)
    assert [new[len(old) :].tolist() for new, old in pairs] == added
