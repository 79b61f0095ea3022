import math

import networkx as nx
import pytest
import torch
import torch_geometric.transforms as T
from torch_geometric.data import Data
from torch_geometric.utils import remove_self_loops, to_undirected

from graphsparse.pyg import AddLinkScores, SplitLinks
from tests.pyg.graphs import awkward_edges, listed, make, read

METHODS = [
    "common_neighbors",
    "jaccard",
    "adamic_adar",
    "resource_allocation",
    "preferential_attachment",
    "cosine",
]


def scores_without_own_edge(graph, u, v):
    graph = nx.restricted_view(graph, [], [(u, v), *nx.selfloop_edges(graph)]).to_directed()
    a, b = set(graph.predecessors(u)), set(graph.predecessors(v))
    degrees = [graph.out_degree(w) for w in a & b]
    return [
        len(a & b),
        len(a & b) / max(len(a | b), 1),
        sum(1 / math.log(degree) for degree in degrees if degree > 1),
        sum(1 / degree for degree in degrees),
        len(a) * len(b),
        len(a & b) / max(math.sqrt(len(a) * len(b)), 1),
    ]


@pytest.mark.parametrize("undirected", [True, False])
def test_each_pair_is_scored_without_its_own_edge(form, undirected):
    edges = awkward_edges()
    data = make(form, edges)
    odd = torch.tensor([[3, 29, 29], [3, 29, 0]])
    data.edge_label_index = torch.cat([edges[:, :25], edges[:, :25].flip(0), odd], dim=1)
    graph = nx.empty_graph(30, nx.Graph if undirected else nx.DiGraph)
    graph.add_edges_from(listed(edges))
    expected = [scores_without_own_edge(graph, *pair) for pair in listed(data.edge_label_index)]
    scores = AddLinkScores(METHODS, is_undirected=undirected)(data).edge_label_score
    torch.testing.assert_close(scores, torch.tensor(expected))
    one = AddLinkScores("jaccard", is_undirected=undirected)(data).edge_label_score
    assert torch.equal(one, scores[:, 1])


def test_the_graphs_own_edges(form):
    data = make(form, awkward_edges())
    data.edge_label_index = read(data)[0]
    expected = AddLinkScores(METHODS)(data).edge_label_score
    assert torch.equal(AddLinkScores(METHODS, key="edge")(data).edge_score, expected)


def test_split_labels_in_compose():
    transform = T.Compose([SplitLinks(split_labels=True), AddLinkScores("resource_allocation")])
    _, valid, _ = transform(make("edge_index", awkward_edges()))
    graph = nx.Graph(listed(remove_self_loops(valid.edge_index)[0]))
    for sign in "pos", "neg":
        pairs = listed(valid[f"{sign}_edge_label_index"])
        graph.add_nodes_from(range(30))
        expected = [score for *_, score in nx.resource_allocation_index(graph, pairs)]
        assert valid[f"{sign}_edge_label_score"].tolist() == pytest.approx(expected)


def test_to_sparse_tensor_after_a_split_does_not_shuffle_the_scores():
    edges = to_undirected(remove_self_loops(awkward_edges())[0])
    train = AddLinkScores("jaccard")(SplitLinks()(Data(edge_index=edges, num_nodes=30))[0])
    assert len(train.edge_label_score) == train.edge_index.size(1)  # PyG sees an edge attribute
    assert torch.equal(T.ToSparseTensor()(train).edge_label_score, train.edge_label_score)


def test_bad_arguments():
    data = make("edge_index", awkward_edges())
    with pytest.raises(ValueError, match="must have edge_label_index"):
        AddLinkScores("jaccard")(data)
    with pytest.raises(ValueError, match=r"method must be one of .* got 'kats'"):
        AddLinkScores("kats", key="edge")(data)
    with pytest.raises(ValueError, match="at least one method"):
        AddLinkScores([], key="edge")(data)
    data.edge_label_index = torch.tensor([[0], [30]])
    with pytest.raises(IndexError, match=r"data.edge_label_index\[1, 0\] is 30"):
        AddLinkScores("jaccard")(data)
