import copy
import pickle
from pathlib import Path

import pytest
import torch

import graphsparse as gs
from tests.containers import build, from_dense, to_dense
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
    assert torch.load(path, weights_only=True)["version"] == 1
    for original in graph, gs.Graph.load(str(path), mmap):
        for twin in original, pickle.loads(pickle.dumps(original)), copy.deepcopy(original):
            assert described(twin) == described(graph)
            assert twin is original or twin.adj is not original.adj


@pytest.mark.parametrize("mmap", [False, True])
def test_a_version_1_file_opens(mmap):
    graph = gs.Graph.load(Path(__file__).parents[1] / "saved/graph_v1.pt", mmap)
    assert described(graph) == ("bipartite", True, [[0, 2, 0], [0.5, 0, 3]])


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
        ({"version": 2}, "upgrade it"),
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
