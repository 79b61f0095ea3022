import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

from graphsparse.io import read_edges
from tests.io.test_edges import pairs

WRITERS = {
    "g.graphml": nx.write_graphml,
    "g.xml": nx.write_graphml,
    "g.gexf": nx.write_gexf,
    "g.gml": nx.write_gml,
    "g.net": nx.write_pajek,
    "g.gml.gz": nx.write_gml,
}


def weights(edges):
    return dict(zip(pairs(edges), edges.weight.tolist(), strict=True))


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("name", WRITERS)
def test_what_networkx_writes(tmp_path, name, kind):
    graph = kind([("Zoë", "b o", {"weight": 2.5}), ("b o", "007", {"source": "web"})])
    graph.add_node("alone")
    WRITERS[name](graph, tmp_path / name)
    edges = read_edges(tmp_path / name)
    assert (edges.names, edges.num_repeats) == (["Zoë", "b o", "007", "alone"], 0)
    assert weights(edges) == {"Zoë>b o": 2.5, "b o>007": 1}
    assert read_edges(tmp_path / name, directed=True).num_edges == (4 if kind is nx.Graph else 2)


VERTICES = '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n'


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        (VERTICES + "*Edges 2\n1 2\n2 3", "g.net", "a>b b>c"),
        (
            "% made by hand\n*Network n\n" + VERTICES + "\n*arcs\n1 2\n% c d\n*Edges 1\n2 3\n",
            "g",
            "a>b b>c",
        ),
        ("*Vertices 3\r\n*Arcs\r\n*Edges\r\n1 2\r\n2 3\r\n", "g.net", "1>2 2>3"),
        (
            "graph [ node [ id 1 ] node [ id 2 ] " + "edge [ source 1 target 2 ] " * 2 + "]",
            "g.gml",
            "1>2 1>2",
        ),
        ("a pp b c\nb pd c\nd\n", "g.sif", "a>b a>c b>c"),
        ("# made by hand\nC# b c\nb c\nd\n", "g.adjlist", "C#>b C#>c b>c"),
        ("a,b,c\nb,c,\nc,,\n", "g.adjlist", "a>b a>c b>c"),
    ],
)
def test_files_written_by_hand(write, text, name, expected):
    assert pairs(read_edges(write(text, name))) == expected.split()


def test_sif_with_tabs_keeps_spaces_and_its_kinds_of_link(write):
    path = write("a b\tpp\tc\nc\tpd\td\te\nf\n", "g.sif")
    edges = read_edges(path, keep="interaction=pd")
    assert (pairs(edges), edges.names) == (["c>d", "c>e"], ["c", "d", "e", "a b", "f"])
    assert pairs(read_edges(write("a pp b\n", "g.sif"), source=1, target=3)) == ["a>b"]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (VERTICES + "*Edgeslist\n1 2 3\n", "g.net", r"found '\*Edgeslist'"),
        (VERTICES + "*Edges\n1 4\n", "g.net", "declares 3 vertices, but an edge names another"),
        (VERTICES.replace('"c"', '"a"') + "*Edges\n1 2\n", "g.net", "two share a label"),
        (VERTICES + "*Edges\n1 2\n3\n", "g.net", "expected two vertices"),
        (VERTICES + "*Edges\n1 2 1,5\n", "g.net", "expected two vertices and perhaps a number"),
        (VERTICES, "g.net", "has no edges"),
        ("a pp b\nb c\n", "g.sif", "line 2: expected a node, the kind of link and another"),
    ],
)
def test_what_would_be_misread_is_refused(write, text, name, message):
    with pytest.raises(ValueError, match=message):
        read_edges(write(text, name))


@pytest.mark.parametrize("separator", " ,\t")
def test_networkx_edge_lists(tmp_path, separator):
    graph = nx.path_graph("abcd")
    nx.write_edgelist(graph, path := tmp_path / "g.edgelist", delimiter=separator)
    assert (pairs(read_edges(path)), read_edges(path).weight) == (["a>b", "b>c", "c>d"], None)
    graph.add_edges_from(
        [("b", "c", {"weight": 2}), ("c", "d", {"k": "x, y", "weight": np.float64(3)})]
    )
    nx.write_edgelist(graph, path, delimiter=separator)
    assert weights(read_edges(path)) == {"a>b": 1, "b>c": 2, "c>d": 3}


MATRIX = np.array([[0, 2, 3, 0], [2, 0, 0, 0], [3, 0, 0, 0], [0, 0, 0, 0]])


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array, sp.coo_array])
def test_matlab_counts_from_one(tmp_path, store):
    scipy.io.savemat(path := tmp_path / "g.mat", {"net": store(MATRIX), "group": np.ones((4, 3))})
    edges = read_edges(path)
    assert (weights(edges), edges.num_nodes) == ({"1>2": 2, "1>3": 3}, 4)
    assert read_edges(path, directed=True).num_edges == 4
    assert read_edges(path, part="group").num_sources == 4
    scipy.io.savemat(path, {"Problem": {"A": store(MATRIX), "name": "toy"}})
    assert pairs(read_edges(path)) == ["1>2", "1>3"]


def test_numpy_archives_count_from_zero(tmp_path):
    sp.save_npz(path := tmp_path / "g.npz", matrix := sp.csr_array(MATRIX))
    assert weights(read_edges(path)) == {"0>1": 2, "0>2": 3}
    np.savez(
        path, **{f"adj_{k}": getattr(matrix, k) for k in ("data", "indices", "indptr", "shape")}
    )
    assert weights(read_edges(path)) == {"0>1": 2, "0>2": 3}
    np.savez(path, train=[[0, 1, 2], [1, 2, 3]], test=[[5, 6], [6, 7], [7, 8]])
    with pytest.raises(ValueError, match="set the part option"):
        read_edges(path)
    assert pairs(read_edges(path, part="train")) == ["0>1", "1>2", "2>3"]
    assert pairs(read_edges(path, part="test")) == ["5>6", "6>7", "7>8"]


@pytest.mark.parametrize(
    ("indices", "shape", "message"), [([10**9], (1, 1), "damaged"), ([0], (1, 10**12), "limit")]
)
def test_a_matrix_that_would_crash_scipy_is_refused(tmp_path, indices, shape, message):
    np.savez(
        path := tmp_path / "g.npz",
        format="csr",
        data=[1],
        indices=indices,
        indptr=[0, 1],
        shape=shape,
    )
    with pytest.raises(ValueError, match=message):
        read_edges(path)


@pytest.mark.parametrize(
    ("name", "nodes", "edges"), [("USAir.mat", 332, 2126), ("amazon_photo.npz", 7650, 119081)]
)
def test_published_matrices(data_dir, name, nodes, edges):
    read = read_edges(data_dir / "graphs" / name)
    assert (read.num_nodes, read.num_edges) == (nodes, edges)


@pytest.mark.parametrize(
    "labels", [["ann", "bo", "cy", "dee"], ["0", "1", "2", "3"], ["7", "5", "6", "9"]]
)
@pytest.mark.parametrize("values", [MATRIX, MATRIX.clip(0, 1), MATRIX / 4])
@pytest.mark.parametrize("form", ["both", "corner", "left", "blanks", "frame"])
def test_a_matrix_written_out_is_refused_until_named(write, labels, values, form):
    frame = pd.DataFrame(values, labels, labels)
    texts = {
        "both": frame.to_csv(),
        "corner": frame.to_csv(index_label="name", sep="\t"),
        "left": frame.to_csv(header=False),
        "blanks": frame.where(frame > 0).to_csv(),
    }
    source = write(texts[form]) if form in texts else frame
    with pytest.raises(ValueError, match="adjacency matrix; set the format option to 'matrix'"):
        read_edges(source)
    edges = read_edges(source, format="matrix")
    assert edges.names == labels
    assert weights(edges) == {f"{labels[0]}>{labels[v]}": values[0, v] for v in (1, 2)}


@pytest.mark.parametrize(
    ("text", "expected", "num_sources"),
    [
        (",ann,bo,cy\nann,0,1,1\nbo,1,0,0\ncy,1,0,0", "ann>bo ann>cy", None),
        ("ann,bo,cy\n0,1,1\n1,0,0\n1,0,0\n", "ann>bo ann>cy", None),
        ("0 1 1\n1 0 0\n1 0 0\n", "0>1 0>2", None),
        ("0,1,2\n0,1,1\n1,0,0\n1,0,0\n", "0>1 0>2", None),
        ("0 1 2\n1 0 0\n2 0 0\n", "0>1 0>2", None),
        ("0 5 0\n0 0 7\n2 0 0\n", "0>1 1>2 2>0", None),
        (",tea,jam\nann,1,0\nbo,0,1\ncy,1,1\n", "ann>tea bo>jam cy>tea cy>jam", 3),
    ],
)
def test_matrices_with_fewer_labels(write, text, expected, num_sources):
    with pytest.raises(ValueError, match="set the format option to 'matrix'"):
        read_edges(write(text))
    edges = read_edges(write(text), format="matrix")
    assert (pairs(edges), edges.num_sources) == (expected.split(), num_sources)


def test_a_networkx_graph_keeps_its_weights_and_lone_nodes():
    graph = nx.Graph([(1, (2, 3), {"weight": 2.5}), (1, "a")])
    graph.add_node("lone")
    edges = read_edges(graph)
    assert edges.names == ["1", "(2, 3)", "a", "lone"]
    assert pairs(edges) == ["1>(2, 3)", "1>a"]
    assert edges.weight.tolist() == [2.5, 1]
    assert read_edges(graph, directed=True).num_edges == 4
    with pytest.raises(ValueError, match="Graph: two different nodes are both spelled '1'"):
        read_edges(nx.Graph([(1, "1")]))


@pytest.mark.parametrize("marked", [False, True])
def test_a_bipartite_networkx_graph_has_each_node_on_one_side(marked):
    graph = nx.Graph([("ann", "tea"), ("tea", "bo"), ("bo", "jam"), ("cy", "pie")])
    people = ["ann", "bo", "cy"]
    if marked:  # The attribute overrules the order.
        nx.set_node_attributes(graph, {node: int(node in people) for node in graph}, "bipartite")
    edges = read_edges(graph, bipartite=True)
    expected = "tea>ann tea>bo jam>bo pie>cy" if marked else "ann>tea bo>tea bo>jam cy>pie"
    assert set(pairs(edges)) == set(expected.split())
    assert (edges.num_nodes, edges.num_sources, edges.num_edges) == (6, 3, 4)
    graph.add_edge("ann", "bo")
    with pytest.raises(ValueError, match="not bipartite"):
        read_edges(graph, bipartite=True)
