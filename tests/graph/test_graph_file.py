import copy
import pickle
from pathlib import Path

import pytest
import torch

import graphsparse as gs
from tests.containers import build, from_dense, to_dense
from tests.linked import KINDS, Linked
from tests.operation_calls import CALLS, plain, symmetric


@pytest.fixture
def path(tmp_path):
    return tmp_path / "graph.pt"


def described(graph):
    return graph.kind, graph.weighted, to_dense(graph.adj).tolist()


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_it_comes_back_from_a_file_a_pickle_or_a_copy(layout, kind, mmap, path):
    values = torch.tensor([1.0, 5, 2, 2], dtype=torch.float64)  # unsorted, and with a repeat
    adj = build(layout, [2, 0, 0, 2], [0, 0, 2, 0], (3, 3 + (kind == "bipartite")), values)
    adj = from_dense(layout, symmetric()) if kind == "undirected" else adj
    graph = gs.Graph(adj, kind, weighted=True)
    graph.save(path)
    assert torch.load(path, weights_only=True)["version"] == 3
    for original in graph, gs.Graph.load(str(path), mmap):
        for twin in original, pickle.loads(pickle.dumps(original)), copy.deepcopy(original):
            assert described(twin) == described(graph)
            assert twin is original or twin.adj is not original.adj


@pytest.mark.parametrize("mmap", [False, True])
def test_a_version_1_file_opens(mmap):
    graph = gs.Graph.load(Path(__file__).parents[1] / "saved/graph_v1.pt", mmap)
    assert described(graph) == ("bipartite", True, [[0, 2, 0], [0.5, 0, 3]])


@pytest.mark.parametrize("mmap", [False, True])
def test_a_version_2_file_opens(mmap):
    graph = gs.Graph.load(Path(__file__).parents[1] / "saved/graph_v2.pt", mmap)
    assert described(graph) == ("directed", True, [[0, 7], [8, 0]])
    pairs, before = torch.tensor([[0, 0, 0], [1, 1, 1]]), torch.tensor([10, 25, 99])
    paths = [gs.scorers.Path(relation) for relation in (0, 1, ~1)]
    scores = gs.link_scores(graph, pairs, paths, before=before)
    assert scores.tolist() == [[0, 0, 0], [1, 2, 0], [5, 2, 8]]


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_relations_and_times_come_back_too(kind, timed, mmap, path):
    case = Linked.random(kind, weighted=True)
    case.graph(timed=timed).save(path)
    pairs, loaded = case.links(30)[::2], gs.Graph.load(path, mmap)
    expected = (case.before(5) if timed else case).matrix(1)[pairs[0], pairs[1]].tolist()
    twins = [pickle.loads(pickle.dumps(loaded)), copy.deepcopy(loaded), loaded.to("cpu")]
    for twin in loaded, *twins, gs.Graph(loaded, kind, weighted=True):
        scores = gs.link_scores(twin, pairs, gs.scorers.Path(1), before=5 if timed else None)
        assert scores.tolist() == expected


@pytest.mark.parametrize("name", ["linkptr", "relation", "eventptr", "time", "weight"])
def test_links_that_do_not_fit_are_refused(name, path):
    Linked.random("directed", weighted=True).graph().save(path)
    saved = torch.load(path, weights_only=True)
    saved["links"][name] = saved["links"][name][1:]
    torch.save(saved, path)
    with pytest.raises(ValueError, match="damaged"):
        gs.Graph.load(path)


def test_a_pickled_path_is_refused_once_it_holds_another_graph(path):
    gs.Graph(torch.eye(2).to_sparse()).save(path)
    pickled = pickle.dumps(gs.Graph.load(path, mmap=True))
    gs.Graph(torch.eye(2).flip(0).to_sparse()).save(path)
    with pytest.raises(ValueError, match="was replaced after"):
        pickle.loads(pickled)


def test_a_mapped_graph_serves_every_operation(path):
    (graph := gs.Graph(symmetric().to_sparse_csr())).save(path)
    mapped = gs.Graph.load(path, mmap=True)
    assert [name for name in CALLS if plain(name, mapped) != plain(name, graph)] == []


@pytest.mark.parametrize("change", ["edit", "replace", "delete"])
def test_a_mapped_graph_is_pickled_as_its_path_while_the_file_still_holds_it(change, path):
    gs.Graph(torch.ones(40, 40).to_sparse()).save(path)
    mapped, content = gs.Graph.load(path, mmap=True), path.read_bytes()
    assert len(pickle.dumps(mapped)) < 1000
    if change == "edit":
        mapped.adj.values().mul_(2)
        assert path.read_bytes() == content
    elif change == "replace":
        gs.Graph(torch.eye(2).to_sparse()).save(path)
    else:
        path.unlink()
    expected = torch.full((40, 40), 1 + (change == "edit")).tolist()
    assert described(pickle.loads(pickle.dumps(mapped)))[2] == expected


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "upgrade it"),
        ({"format": "graphsparse.LinkSplit"}, "is not a saved Graph"),
        ({"kind": "other"}, "damaged"),
        ({"shape": (3, 3)}, "damaged"),
        ({"rowptr": torch.tensor([0, 3, 2])}, "damaged"),
        ({"col": torch.tensor([0, 2], dtype=torch.int32)}, "damaged"),
        ({"values": torch.ones(1)}, "damaged"),
        ({"weighted": ...}, "damaged"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(change, message, mmap, path):
    gs.Graph(torch.eye(2).to_sparse()).save(path)
    saved = torch.load(path, weights_only=True) | change
    torch.save({key: value for key, value in saved.items() if value is not ...}, path)
    with pytest.raises(ValueError, match=message):
        gs.Graph.load(path, mmap)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="is not a saved Graph"):
        gs.Graph.load(path, mmap)


@pytest.mark.parametrize("mmap", [False, True])
def test_a_file_of_version_3_loads_with_its_names(mmap):
    graph = gs.Graph.load(Path(__file__).parents[1] / "saved/graph_v3.pt", mmap)
    assert (graph.kind, graph.relation_names) == ("bipartite", ("buys", "views"))
    assert list(graph.names) == ["ann", "bo", "zoë", 7, 30]
    assert graph.adj.to_dense().tolist() == [[5.5, 0], [0, 0], [0, 2]]
    edges = gs.io.read_edges(graph)
    assert (edges.links.time - 1704067200).tolist() == [0, 172800, 86400]
    assert (edges.links.weight.tolist(), edges.links.relation.tolist()) == ([4, 1.5, 2], [1, 1, 0])
    assert edges.nodes.named(edges.non_links.pairs).to_numpy().tolist() == [["bo", 30]]
