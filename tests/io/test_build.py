"""`build_graph` gives the graph that the one reader gives, however the table is cut into pieces."""

import copy
import errno
import gzip
import pickle
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import graphsparse as gs
from graphsparse._storage import spools
from graphsparse.io import ReadError, build_graph, read_edges
from graphsparse.io._large import build, sorting

pytestmark = pytest.mark.filterwarnings("ignore::graphsparse.io.ReadWarning")


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(build, "_MOST_ROWS", 64)
    monkeypatch.setattr(sorting, "_SORTED_AT_ONCE", 2e-6)


def table(names="int", count=600, **columns):
    rng = np.random.default_rng(0)
    ends = rng.integers(40, size=(2, count)) * 1001 - 5000
    if names != "int":
        odd = {-5000: "zoë", -3999: "a, b", -2998: "007", -1997: "1e3", 5: str(10**30)}
        ends = [[odd.get(x, str(x)) if names == "text" else str(x) for x in end] for end in ends]
    values = {
        "weight": rng.integers(1, 9, count) / 2,
        "time": rng.integers(50, size=count),
        "relation": rng.choice(["is", "has", "Zz"], count),
    }
    return pd.DataFrame({"source": ends[0], "target": ends[1]} | {x: values[x] for x in columns})


def rows(edges):
    """By name, as `tidied` leaves them."""
    links, found = edges.links.tidied(), []
    names = edges.nodes.named(links.pairs).to_numpy().tolist()
    for i, ends in enumerate(names):
        values = [None if x is None else x[i] for x in (links.weight, links.time)]
        relation = None if links.relation is None else edges.relations[links.relation[i]]
        found.append((*(sorted(ends) if links.undirected else ends), relation, *values))
    return sorted(found)


def same_as_read(source, tmp_path, kind="undirected", **options):
    graph = build_graph(source, tmp_path / "graph.pt", kind=kind, **options)
    sides = {"directed": kind == "directed", "bipartite": kind == "bipartite"}
    expected, found = read_edges(source, **sides, **options), read_edges(tmp_path / "graph.pt")
    assert rows(found) == rows(expected)
    assert graph.names.tolist() == [x for side in expected.nodes.sorted().sides for x in side]
    assert (found.kind, found.columns) == (kind, expected.columns)
    assert found.links.dated == expected.links.dated
    return graph


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
@pytest.mark.parametrize(
    "columns", ["", "weight", "time", "relation", "relation weight", "relation time weight"]
)
def test_every_kind_of_table_gives_the_readers_graph(kind, columns, tmp_path):
    table(**dict.fromkeys(columns.split())).to_parquet(tmp_path / "edges.parquet")
    graph = same_as_read(tmp_path / "edges.parquet", tmp_path, kind)
    edges = read_edges(graph)
    links = edges.links
    own = {"edge_type": links.relation, "time": links.time, "weight": links.weight}
    own = {name: torch.from_numpy(x) for name, x in own.items() if x is not None}
    expected = gs.Graph.from_edges(torch.from_numpy(links.pairs), graph.shape, kind, **own)
    assert torch.equal(graph.adj.to_dense().double(), expected.adj.to_dense().double())
    assert graph.relation_names == (("Zz", "has", "is") if "relation" in columns else ())


@pytest.mark.parametrize("names", ["int", "digits", "text"])
@pytest.mark.parametrize("form", ["csv", "csv.gz", "parquet", "frame"])
def test_names_keep_their_type_and_are_found(names, form, tmp_path):
    source = frame = table(names)
    if form != "frame":
        source = tmp_path / f"edges.{form}"
        frame.to_parquet(source) if form == "parquet" else frame.to_csv(source, index=False)
    own = same_as_read(source, tmp_path).names
    assert type(own[0]) is (int if names == "int" and "csv" not in form else str)
    assert own.find([*own, "nobody", 7, 10**40]).tolist() == [*range(len(own)), -1, -1, -1]
    assert own.find([1006, "1006", 1006.0]).unique().tolist() == [own.find(1006).item()]
    assert own[torch.tensor([[1], [-1]])].tolist() == [[own[1]], [own[len(own) - 1]]]
    with pytest.raises(IndexError, match="there is no id 99"):
        own[99]


def test_text_in_a_late_piece_or_at_one_end_makes_all_names_text(tmp_path):
    frame = table("digits")
    frame.loc[590, "target"] = "ann"
    frame.to_csv(tmp_path / "edges.csv", index=False)
    assert same_as_read(tmp_path / "edges.csv", tmp_path).names[-1] == "ann"
    same_as_read(tmp_path / "edges.csv", tmp_path, "bipartite")


@pytest.mark.parametrize("columns", ["weight", "time", "weight time"])
def test_a_table_that_lists_each_link_both_ways_counts_it_once(columns, tmp_path):
    half = table(**dict.fromkeys(columns.split()))
    both = pd.concat([half, half.rename(columns={"source": "target", "target": "source"})])
    once = rows(read_edges(same_as_read(half, tmp_path)))
    assert rows(read_edges(same_as_read(both, tmp_path))) == once
    assert rows(read_edges(same_as_read(both[:-1], tmp_path))) != once


@pytest.mark.parametrize(
    ("column", "early", "late"),
    [
        ("weight", "1.234", "2,5"),
        ("date", "01/02/2024", "31/01/2024"),
        ("date", "01/02/2024", "01/31/2024"),
        ("time", "7", "7.5"),
        ("label", "0", "1"),
        ("vote", "0", "2"),
        ("score", "-1.5", "3"),
    ],
)
@pytest.mark.parametrize("at", [0, 599])
def test_one_cell_settles_how_its_whole_column_is_read(column, early, late, at, tmp_path):
    frame = table().assign(**{column: early})
    frame.loc[at, ["source", "target", column]] = 1, 2, late
    frame.to_csv(tmp_path / "edges.csv", index=False, sep=";")
    same_as_read(tmp_path / "edges.csv", tmp_path)


@pytest.mark.parametrize("keep", ["weight>3.5", "relation=is", "time<1"])
def test_keep_may_leave_whole_pieces_empty(keep, tmp_path):
    frame = table(weight=1, time=1, relation=1).sort_values(["time", "weight"])
    frame.to_csv(tmp_path / "edges.csv", index=False)
    same_as_read(tmp_path / "edges.csv", tmp_path, "directed", keep=keep)
    with pytest.raises(ReadError, match="no row has 'time>99'"):
        build_graph(tmp_path / "edges.csv", tmp_path / "graph.pt", keep="time>99")


def test_known_non_links_are_kept_apart_and_never_listed(tmp_path):
    frame = table(count=300).query("source < target").drop_duplicates()
    frame = frame.assign(label=np.arange(len(frame)) % 3 > 0)
    same_as_read(frame, tmp_path)
    lists = gs.LinkPredictor("l3").fit(tmp_path / "graph.pt").predict(40)
    assert len(lists) > 500
    assert lists.merge(frame).empty


def test_a_file_as_users_save_it(tmp_path):
    frame = table("text").assign(note='two\n"lines"')
    head, tail = (x.to_csv(index=False, sep=";") for x in (frame[:300], frame[300:]))
    text = "My links\n\n" + head + "\n" * 4000 + "# more\n" * 500 + tail
    (tmp_path / "edges.txt").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    same_as_read(tmp_path / "edges.txt", tmp_path, encoding="utf-16")


def test_several_files_and_folders(tmp_path):
    frame = table(weight=1, time=1)
    expected = rows(read_edges(frame))
    (folder := tmp_path / "text").mkdir()
    (folder / "_SUCCESS").touch()
    paths = [folder / f"{i}.csv.gz" for i in range(3)]
    for i, path in enumerate(paths):
        frame[i::3].to_csv(path, index=False)
    frame.to_parquet(tmp_path / "parts", partition_cols=["time"])
    frame.set_index("source").to_parquet(tmp_path / "indexed.parquet")
    for source in tmp_path / "parts", tmp_path / "indexed.parquet":
        assert rows(read_edges(build_graph(source, tmp_path / "g"))) == expected
    for source in folder, paths:
        found = read_edges(build_graph(source, tmp_path / "g"))
        assert rows(found) == rows(read_edges(frame.astype({"source": str, "target": str})))

    paths[2].write_bytes(gzip.compress(b"source,target,weight,time\n1,2,3,4\n1,3,heavy,4\n"))
    with pytest.raises(ReadError, match=r"line 3 of 2\.csv\.gz: 'heavy' in column 'weight'"):
        build_graph(folder, tmp_path / "g")
    frame[["target", "source"]].to_csv(paths[2], index=False)
    with pytest.raises(ReadError, match=r"2\.csv\.gz: its columns differ"):
        build_graph(folder, tmp_path / "g")


def test_other_inputs_keep_their_nodes_without_links(tmp_path):
    graph = nx.path_graph("abc")
    graph.add_node("alone")
    assert list(build_graph(graph, tmp_path / "g").names) == ["a", "alone", "b", "c"]


def test_the_kind_is_what_the_table_says(tmp_path):
    frames = table(), table(relation=1), table().set_axis(["user", "item"], axis=1)
    kinds = [build_graph(frame, tmp_path / "g").kind for frame in frames]
    assert kinds == ["undirected", "directed", "bipartite"]


@pytest.mark.parametrize(
    ("line", "options", "message"),
    [
        ("1,,2", {}, "line 602: column 'target' is empty"),
        ("1,2", {}, "line 602: expected 3 columns"),
        ('1,"2,3', {}, "line 602: a quote on this line is not closed"),
        ("1,2,0", {}, "line 602: weights must be positive"),
        ("1,2,3", {"memory": "lots"}, "memory must be a size"),
        ("1,2,3", {"memory": "1MB"}, "at least 200MB"),
        ("1,2,3", {"kind": "directed", "bipartite": True}, "contradicts"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_the_old_file(line, options, message, tmp_path):
    (tmp_path / "edges.csv").write_text(table(weight=1).to_csv(index=False) + line)
    (tmp_path / "g").write_text("old")
    with pytest.raises(ValueError, match=message):
        build_graph(tmp_path / "edges.csv", tmp_path / "g", **options)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["edges.csv", "g"]
    assert (tmp_path / "g").read_text() == "old"


def test_an_unknown_option_is_named_beside_the_known_ones(tmp_path):
    with pytest.raises(TypeError, match=r"no option 'sep'; .* format, part, separator"):
        build_graph(table(), tmp_path / "g", sep=";")


def test_a_folder_may_have_any_name(tmp_path):
    (folder := tmp_path / "it's [a=1] *").mkdir()
    same_as_read(table(), folder)


def test_the_input_is_never_replaced(tmp_path):
    table().to_csv(path := tmp_path / "edges.csv")
    with pytest.raises(ValueError, match="would replace the input"):
        build_graph(path, path)


def test_a_full_disk_leaves_nothing(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spools.shutil, "copyfileobj", fail)
    with pytest.raises(OSError, match=r"No space left on device: .*graph\.pt"):
        build_graph(table(), tmp_path / "graph.pt")
    assert not list(tmp_path.iterdir())


def test_what_a_killed_build_leaves_goes_with_the_next_but_a_living_one_is_left_alone(tmp_path):
    code = (
        "import os, sys, graphsparse as gs\n"
        "die = lambda done: done > 0.5 and os._exit(9)\n"
        "gs.io.build_graph([(1, 2), (2, 3)], sys.argv[1], progress=die)"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "a"], check=False).returncode == 9
    assert len(list(tmp_path.iterdir())) == 2

    def build_another(done):
        if 0.4 < done < 0.5:
            build_graph([(1, 2), (2, 3)], tmp_path / "c")

    build_graph([(1, 2), (2, 3)], tmp_path / "b", progress=build_another)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b", "c"]


def test_the_file_is_torchs_and_names_stay_with_the_graph(tmp_path):
    graph = build_graph(table("text", 5000), tmp_path / "g")
    assert torch.load(tmp_path / "g", weights_only=True)["values"] is None
    graph.save(tmp_path / "again")
    loaded = gs.Graph.load(tmp_path / "again")
    copies = [pickle.loads(pickle.dumps(x)) for x in (graph, loaded)]
    fewer = gs.remove_edges(graph, torch.tensor([[0], [1]]))
    for other in loaded, fewer, copy.deepcopy(graph), graph.to("cpu"), *copies:
        assert list(other.names) == list(graph.names)
    assert gs.Graph(graph.adj).names is None


def test_a_bad_option_is_not_taken_for_damage_to_a_compressed_file(tmp_path):
    table().to_csv(source := tmp_path / "edges.csv.gz", index=False)
    with pytest.raises(ValueError, match=r"^separator must be punctuation"):
        build_graph(source, tmp_path / "graph.pt", separator="abc")
    source.write_bytes(source.read_bytes()[:-20])
    with pytest.raises(ReadError, match="the gzip data is truncated or damaged"):
        build_graph(source, tmp_path / "graph.pt")


def test_a_graphs_file_is_found_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    graph = build_graph(table(), tmp_path / "graph.pt")
    assert rows(read_edges("~/graph.pt")) == rows(read_edges(graph))
