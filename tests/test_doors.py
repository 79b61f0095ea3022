"""The same rows give the same graph, whatever holds them."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.data import Data

import graphsparse as gs
from graphsparse.io import ReadError, read_edges


def saved(name, write):
    def door(frame, folder):
        write(frame, folder / name)
        return folder / name

    return door


def write_parts(frame, folder):
    folder.mkdir()
    frame[:2].to_parquet(folder / "part-0.parquet", index=False)
    frame[2:].to_parquet(folder / "part-1.parquet", index=False)
    (folder / "_SUCCESS").touch()


def arrow(frame, text=None):
    table = pa.Table.from_pandas(frame, preserve_index=False)
    is_text = [pa.types.is_large_string(c.type) or pa.types.is_string(c.type) for c in table]
    columns = [text(c) if text and own else c for c, own in zip(table, is_text, strict=True)]
    return pa.table(columns, table.column_names)


#: Each turns a DataFrame into another form of the same table.
DOORS = {
    "pandas": lambda frame, folder: frame,
    "objects": lambda frame, folder: frame.astype(object),
    "categories": lambda frame, folder: frame.astype("category"),
    "nullable": lambda frame, folder: frame.convert_dtypes(),
    "pandas on Arrow": lambda frame, folder: arrow(
        frame, pa.ChunkedArray.dictionary_encode
    ).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda frame, folder: pl.from_pandas(frame),
    "Arrow": lambda frame, folder: arrow(frame),
    "CSV": saved("t.csv", lambda frame, path: frame.to_csv(path, index=False)),
    "CSV with row numbers": saved("t.csv", pd.DataFrame.to_csv),
    "TSV": saved("t.tsv.gz", lambda frame, path: frame.to_csv(path, index=False, sep="\t")),
    "Excel": saved("t.xlsx", lambda frame, path: frame.to_excel(path, index=False)),
    "Parquet": saved("t.parquet", pd.DataFrame.to_parquet),
    "folder": saved("parts", write_parts),
}


def table(header, rows):
    cells = [
        [int(c) if c.lstrip("-").isdecimal() else c for c in r.split(",")] for r in rows.split()
    ]
    return pd.DataFrame(cells, columns=header.split(","))


RATINGS = "1,1,4 1,2,5 2,2,3 2,3,4 3,1,5 3,4,2 4,3,1"
RATED = "1>1 1>2 2>2 2>3 3>1 3>4 4>3"
#: The table, and its kind, links and non-links.
TABLES = {
    "plain": (table("a,b", "5,6 6,7 7,5"), "undirected", "5>6 6>7 7>5", ""),
    "id first": (table("id,source,target", "1,a,b 2,b,c 3,c,d"), "undirected", "a>b b>c c>d", ""),
    "reversed": (table("to,from", "a,b b,c c,d"), "undirected", "b>a c>b d>c", ""),
    "reversed words": (table("toUser,fromUser", "a,b b,c c,d"), "undirected", "b>a c>b d>c", ""),
    "unnamed": (table("Unnamed: 0,p,q", "0,5,6 1,6,7 2,7,5"), "undirected", "5>6 6>7 7>5", ""),
    "triples": (table("head,relation,tail", "a,r,b b,s,c c,r,d"), "undirected", "a>b b>c c>d", ""),
    "statements": (
        table("subject,predicate,object", "a,r,x b,r,y c,s,x"),
        "undirected",
        "a>x b>y c>x",
        "",
    ),
    "MovieLens": (table("userId,movieId,rating", RATINGS), "bipartite", RATED, ""),
    "RecBole": (table("user_id:token,item_id:token,rating:float", RATINGS), "bipartite", RATED, ""),
    "items first": (table("item,user", "1,1 2,1 2,3"), "bipartite", "1>1 1>2 3>2", ""),
    "friends": (table("user_id,friend_id", "1,2 2,3 3,3"), "undirected", "1>2 2>3 3>3", ""),
    "labels": (table("source,target,label", "a,b,1 a,c,0 b,c,1"), "undirected", "a>b b>c", "a>c"),
    "signs": (table("source,target,rating", "a,b,3 a,c,-2 b,c,0"), "undirected", "a>b b>c", "a>c"),
}
#: Tables that can mean two things, and the option that is asked for.
UNCLEAR = {
    "verb": (table("node1,how,node2", "a,likes,b b,knows,c c,likes,a"), "source and target"),
    "amount first": (table("kg,p1,p2", "0.5,a,b 1.5,b,c 2.5,c,a"), "source and target"),
    "date first": (table("when,p1,p2", "2024-01-01,a,b 2024-01-02,b,c 2024-01-02,c,a"), "source"),
    "ends last": (table("fee,gas,from_key,to_key", "1,3,a,b 2,3,b,c 1,4,c,a"), "source and target"),
    "pivot": (table("who,m1,m2,m3", "7,5,0,3 8,0,2,0 9,0,1,1 6,5,0,0 4,0,2,0"), "format"),
    "two ids": (table("patient_id,ward_id", "1,2 2,2 3,1"), "bipartite"),
    "flag": (table("source,target,ok", "a,b,1 a,c,0 b,c,1"), "keep"),
}


def spelled(edges, links):
    sources, targets = edges.nodes.sides[0], edges.nodes.sides[-1]
    return " ".join(f"{sources[u]}>{targets[v]}" for u, v in links.pairs.T)


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize("name", TABLES)
def test_every_door_gives_the_same_links(name, door, tmp_path):
    frame, *expected = TABLES[name]
    edges = read_edges(DOORS[door](frame, tmp_path))
    assert [edges.kind, spelled(edges, edges.links), spelled(edges, edges.non_links)] == expected


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize("name", UNCLEAR)
def test_every_door_asks_where_a_table_is_unclear(name, door, tmp_path):
    frame, option = UNCLEAR[name]
    with pytest.raises(ReadError, match=f"set the {option}"):
        read_edges(DOORS[door](frame, tmp_path))


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize("as_text", [False, True])
def test_every_door_gives_the_same_weights_times_and_relations(door, as_text, tmp_path):
    days = pd.to_datetime(["2024-03-01", "2024-03-02", "2024-03-03", "2024-03-04"])
    frame = table("from,to,relation", "a,b,r b,c,s c,d,r d,a,s").assign(
        weight=[0.1, 2, 3, 4], date=days.astype(str) if as_text else days
    )
    edges = read_edges(DOORS[door](frame, tmp_path), keep="from!=d")
    assert edges.links.weight.tolist() == [0.1, 2, 3]
    assert edges.time.tolist() == [day.timestamp() for day in days[:3]]
    assert [edges.relations[r] for r in edges.links.relation] == ["r", "s", "r"]


def graph_forms(rows, size, kind):
    u, v, weight = map(np.array, zip(*rows, strict=True))
    matrix = sp.coo_array((weight, (u, v)), size)
    matrix = (matrix + matrix.T).tocoo() if kind == "undirected" else matrix
    pairs, values = torch.tensor(np.stack([matrix.row, matrix.col])), torch.tensor(matrix.data)
    yield rows
    yield pd.DataFrame(rows)
    yield pd.DataFrame({"source": matrix.row, "target": matrix.col, "weight": matrix.data})
    yield matrix
    yield Data(edge_index=pairs, edge_weight=values, num_nodes=max(size))
    yield gs.Graph(gs.to_csr(matrix), kind, weighted=True)
    graph = nx.Graph() if kind == "undirected" else nx.DiGraph()
    graph.add_weighted_edges_from(rows)
    yield graph


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_graphs_and_matrices_give_the_graph_of_their_rows(kind):
    rows = [(3, 0, 2.0), (0, 1, 0.5), (1, 2, 3.0), (2, 0, 1.5)]
    size = (4, 3) if kind == "bipartite" else (4, 4)
    expected = np.zeros(size)
    for u, v, weight in rows:
        expected[u, v] = weight
    expected = expected + expected.T if kind == "undirected" else expected
    for form in graph_forms(rows, size, kind):
        edges = read_edges(form, directed=kind == "directed", bipartite=kind == "bipartite")
        edges = read_edges(edges.numbered_by(edges.nodes.sorted()))
        assert [side.tolist() for side in edges.nodes.sides] == [[*range(n)] for n in size][
            : 1 + (kind == "bipartite")
        ]
        assert edges.graph().adj.to_dense().tolist() == expected.tolist(), type(form)
