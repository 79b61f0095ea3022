import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.data import Data

import graphsparse as gs
from graphsparse.io import EdgeList, ReadError, read_edges
from graphsparse.io._parts import read_parts
from tests.io.test_edges import pairs

RING = pd.DataFrame({"from": range(30), "to": (np.arange(30) + 1) % 30, "time": range(30)})


def test_a_table_with_times_is_split_by_them_and_later_repeats_do_not_train():
    late = pd.DataFrame({"from": [1, 4], "to": [0, 4], "time": [99, 0]})
    edges = read_edges(pd.concat([RING, late]))
    split = edges.split(0)
    assert split.valid.T.tolist() == [[21, 22], [22, 23], [23, 24]]
    assert np.flatnonzero(edges.training_rows(split)).tolist() == list(range(21))
    assert split.valid_neg.size(1) == split.test_neg.size(1) == 6


def test_a_repeat_at_the_first_held_out_time_does_not_train():
    edges = read_edges(pd.concat([RING, pd.DataFrame({"from": [0], "to": [1], "time": [21]})]))
    assert np.flatnonzero(edges.training_rows(edges.split(0))).tolist() == list(range(21))


def test_a_single_row_is_no_table():
    with pytest.raises(TypeError, match="takes a slice, a mask or a list of rows, got 0"):
        read_edges(RING)[0]


def test_a_random_split_has_the_parts_of_split_links():
    edges, generator = read_edges(RING), torch.Generator().manual_seed(5)
    split, expected = (
        edges.split(5, by_time=False),
        gs.split_links(edges.edge_index, 30, generator=generator),
    )
    assert all(
        torch.equal(getattr(split, x), getattr(expected, x)) for x in ("train", "test", "test_neg")
    )
    seen = edges[edges.training_rows(split, by_time=False)].graph()
    assert (
        seen.adj.to_dense() == gs.from_edge_index(split.train, 30, undirected=True).to_dense()
    ).all()


def test_what_cannot_be_split_is_named():
    with pytest.raises(ValueError, match="no times to split by"):
        read_edges(RING, time=False).split(0, by_time=True)
    with pytest.raises(ValueError, match="has 5 edges, too few to hold out 10% for validation"):
        read_edges(RING[:5]).split(0)


def test_a_table_in_the_ids_of_another_index():
    known = read_edges([(7, 8)]).nodes
    edges = read_edges([("9", "7", 1), ("8", "x", -1)]).numbered_by(known)
    assert edges.nodes.sides[0].tolist() == [7, 8, 9, "x"]
    assert (edges.links.pairs.tolist(), edges.non_links.pairs.tolist()) == ([[2], [0]], [[1], [3]])
    with pytest.raises(ValueError, match="these edges are bipartite"):
        read_edges([(7, 8)], bipartite=True).numbered_by(known)


def test_graphs_data_and_matrices_keep_their_ids():
    index, x = torch.tensor([[3, 1], [1, 0]]), torch.eye(5)
    matrix = sp.coo_array(([1, 1], index.numpy()), (5, 5))
    graph, bare = gs.Graph(gs.to_csr(matrix), "directed"), EdgeList.from_edge_index(index, 5)
    for data in Data(x, index), matrix, gs.to_csr(matrix), graph, bare:
        edges = read_edges(data)
        assert (edges.names, sorted(edges.edge_index.T.tolist())) == ([*"01234"], [[1, 0], [3, 1]])
    assert read_edges(Data(x, index)).features is x


def test_the_attributes_of_a_data_are_its_columns():
    index = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    data = Data(edge_index=index, num_nodes=3, w=torch.tensor([2, 2, 3, 3]).bfloat16())
    data.time = torch.tensor([2**62, 2**62, 2**62 + 1, 2**62 + 1])
    edges = read_edges(data, weight="w")
    assert (pairs(edges), edges.weight.tolist()) == (["0>1", "1>2"], [2, 3])
    assert edges.time.tolist() == [2**62, 2**62 + 1]
    data.time = data.time + torch.tensor([0, 1, 0, 0])
    assert len(read_edges(data)) == 4
    with pytest.raises(ReadError, match="'cost' must name an attribute with a value for each edge"):
        read_edges(data, weight="cost")


def test_the_kind_is_what_the_input_says_unless_options_say_otherwise():
    assert read_edges(nx.DiGraph([(0, 1)])).kind == "directed"
    assert read_edges(nx.DiGraph([(0, 1)]), directed=False).kind == "undirected"
    assert read_edges(nx.davis_southern_women_graph()).num_sources == 18
    assert read_edges(sp.eye_array(2, 3)).kind == "bipartite"
    with pytest.raises(ReadError, match="these edges are undirected; change the bipartite option"):
        read_edges(read_edges(RING), bipartite=True)


def test_a_later_table_has_the_columns_of_the_first_and_no_others(write):
    like = read_edges(
        pd.DataFrame({"q": [1], "p": [2], "kg": [3]}), source="p", weight="kg"
    ).columns
    for later in write("time,KG,q,p\n9,4,6,5\n"), [(5, 6, 4)], nx.Graph([(5, 6, {"kg": 4})]):
        edges = read_edges(later, like=like)
        assert (pairs(edges), edges.weight.tolist(), edges.time) == (["5>6"], [4], None)
    with pytest.raises(ReadError, match="had a weight for each row, but these have none"):
        read_edges([(5, 6)], like=like)


def test_integers_name_a_frames_columns_by_label():
    edges = read_edges(pd.DataFrame([(0.5, "a", "b")]), source=2, target=1, weight=0)
    assert (pairs(edges), edges.weight.tolist()) == (["b>a"], [0.5])


def test_a_folder_of_parquet_with_a_column_in_its_names(tmp_path):
    RING.assign(year=[2023, 2024] * 15).drop(columns="time").to_parquet(
        tmp_path / "all", partition_cols=["year"]
    )
    assert sorted(pairs(read_edges(tmp_path / "all", keep="year>2023"))) == sorted(
        pairs(read_edges(RING[1::2]))
    )
    (tmp_path / "none").mkdir()
    with pytest.raises(ReadError, match="no Parquet file"):
        read_edges(tmp_path / "none")


@pytest.mark.parametrize(
    ("rows", "bipartite", "message"),
    [
        (RING[:5], None, None),
        ([(u, -v - 1) for u in range(3) for v in range(3)], None, "no name in common"),
        ([(u, -v - 1) for u in range(3) for v in range(3)], True, None),
        (RING, None, "its columns mix the sides"),
        (RING, True, "a name in both is read as two nodes"),
        ([(0, 1), (1, 2), (2, 0)], True, None),
    ],
)
def test_doubts_about_sides(rows, bipartite, message):
    doubt = read_edges(rows, bipartite=bipartite).doubt_about_sides()
    assert doubt is None if message is None else message in str(doubt)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"weight": torch.ones(3)}, r"weight must have shape \[2\], got \[3\]"),
        ({"time": torch.ones(2, 1)}, r"time must have shape \[2\], got \[2, 1\]"),
        ({"kind": "both"}, "kind must be one of"),
    ],
)
def test_a_table_of_ids_checks_its_columns_and_its_kind(wrong, message):
    with pytest.raises(ValueError, match=message):
        EdgeList.from_edge_index(torch.tensor([[0, 1], [1, 2]]), 3, **wrong)


def test_none_reads_no_column_of_any_edge_type():
    tables = {("user", "buys", "item"): RING.assign(weight=2)}
    (part,) = read_parts(tables, weight="none", time="none", relation="none")
    assert (len(part.table), part.table.weight, part.table.time) == (30, None, None)


def test_keep_is_refused_for_a_table_that_was_read_before():
    with pytest.raises(ReadError, match="the keep option is for a table"):
        read_edges(read_edges(RING), keep="none")
