import pytest
import torch
from torch_geometric.data import Data, HeteroData, TemporalData

import graphsparse as gs
from graphsparse.scorers import Path

EDGES = torch.tensor([[0, 1, 1], [1, 0, 2]])


def test_undirected_weights_add_up_unless_every_edge_is_listed_both_ways():
    def weight(edges, weights):
        graph = gs.Graph.from_edges(edges, 3, weight=torch.tensor(weights))
        return graph.adj.to_dense()[1, 0].item()

    assert weight(EDGES, [2, 3, 1]) == 5
    assert weight(EDGES[:, :2], [2, 2]) == 2


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"edge_type": [0, -1, 0]}, IndexError, r"edge_type\[1\] is -1"),
        ({"edge_type": [0, 2, 0], "num_relations": 2}, IndexError, "num_relations is 2"),
        ({"edge_type": [0, 2**40, 0]}, ValueError, r"at most 2\*\*29 relations"),
        ({"edge_type": [0.0, 1, 0]}, TypeError, "integer tensor"),
        ({"time": [1, 2]}, ValueError, "one entry for each of the 3 edges"),
        ({"time": [1, 2, torch.nan]}, ValueError, r"time\[2\] is NaN"),
        ({"weight": [1, 0, 1]}, ValueError, r"weight\[1\] is 0"),
        ({"size": (3, 4)}, ValueError, "kind='bipartite'"),
        ({"size": 2**31}, ValueError, r"under 2\*\*31 rows"),
        ({"kind": "typed"}, ValueError, "kind must be one of"),
    ],
)
def test_bad_arguments(options, error, message):
    options = {k: torch.tensor(v) if isinstance(v, list) else v for k, v in options.items()}
    with pytest.raises(error, match=message):
        gs.Graph.from_edges(EDGES, **{"size": 3} | options)


def test_relations_outlive_the_caches_but_not_an_edit_of_the_matrix():
    graph = gs.Graph.from_edges(EDGES, 3, "directed", edge_type=torch.tensor([0, 1, 1]))
    link = torch.tensor([[1], [1], [2]])
    gs.clear_caches()
    assert gs.has_edges(graph, link)
    graph.adj.col_indices()[0] = 2
    with pytest.raises(ValueError, match="edited in place"):
        gs.has_edges(graph, link)


def first_seen(graph, pairs, relation=None):
    """The earliest whole `before` at which each pair is linked."""
    method = gs.scorers.Distance(1) if relation is None else Path(relation)
    seen = [gs.link_scores(graph, pairs, method, before=time) for time in range(10)]
    return torch.stack(seen).argmax(0).tolist()


def test_data_has_relations_and_times_on_its_edges_or_nodes():
    data = Data(edge_index=EDGES, edge_type=torch.tensor([0, 1, 1]), num_nodes=4)
    data.time = torch.tensor([3, 1, 5, 0])
    graph = gs.Graph.from_pyg(data)
    assert (graph.kind, graph.shape, graph.num_relations) == ("directed", (4, 4), 2)
    assert first_seen(graph, EDGES) == [4, 4, 6]
    data.time = torch.tensor([7, 2, 4])
    assert first_seen(gs.Graph.from_pyg(data), EDGES) == [8, 3, 5]
    assert first_seen(gs.Graph.from_pyg(data, "undirected"), EDGES) == [3, 3, 5]


def test_data_that_lists_every_edge_both_ways_is_undirected():
    data = Data(edge_index=EDGES[:, :2], edge_weight=torch.tensor([2.0, 2]), num_nodes=2)
    graph = gs.Graph.from_pyg(data, weight_attr="edge_weight")
    assert (graph.kind, graph.adj.values().tolist()) == ("undirected", [2, 2])


def test_temporal_data_keeps_its_events():
    graph = gs.Graph.from_pyg(TemporalData(src=EDGES[0], dst=EDGES[1], t=torch.tensor([7, 2, 4])))
    assert (graph.shape, first_seen(graph, EDGES)) == ((3, 3), [8, 3, 5])


def test_hetero_data_is_numbered_as_pyg_does_and_keeps_its_node_types(tmp_path):
    data = HeteroData()
    data["user"].num_nodes, data["artist"].num_nodes = 3, 4
    data["user", "friend", "user"].edge_index = EDGES
    data["user", "listens", "artist"].edge_index = EDGES
    flat = data.to_homogeneous()
    data["user", "listens", "artist"].time = torch.tensor([7, 2, 4])
    gs.Graph.from_pyg(data).save(tmp_path / "graph.pt")
    graph = gs.Graph.load(tmp_path / "graph.pt")
    links = torch.stack([flat.edge_index[0], flat.edge_type, flat.edge_index[1]])
    assert gs.has_edges(graph, links).all()
    assert first_seen(graph, flat.edge_index) == [0, 0, 0, 8, 3, 5]
    graph = gs.remove_edges(graph, links[:, :1])
    for source, relation, free in (0, 1, [3, 5, 6]), (3, ~1, [0, 2]):
        source = torch.tensor([source])
        assert sorted(gs.corrupt_targets(graph, source, len(free), relation=relation)[0]) == free
        with pytest.raises(ValueError, match=f"only {len(free)} non-edges"):
            gs.corrupt_targets(graph, source, len(free) + 1, relation=relation)


def test_what_is_no_data_object_is_refused():
    with pytest.raises(TypeError, match="Data, HeteroData or TemporalData"):
        gs.Graph.from_pyg(EDGES)
    with pytest.raises(ValueError, match="has no edge_index"):
        gs.Graph.from_pyg(Data(num_nodes=2))
