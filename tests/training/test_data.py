import networkx as nx
import pytest
import torch

from graphsparse._training.data import LinkData


@pytest.mark.parametrize(("num_edges", "expected"), [(100, 20), (140, 22)])
def test_validation_gets_as_many_negatives_as_the_test_if_they_exist(num_edges, expected):
    graph = nx.gnm_random_graph(20, num_edges, seed=0)
    split = LinkData(torch.tensor(list(graph.edges)).t(), 20).split(0)
    negatives = torch.cat([split.valid_neg, split.test_neg], dim=1).t().tolist()
    assert split.valid_neg.size(1) == expected
    assert len(set(map(frozenset, negatives))) == len(negatives)
    assert not any(graph.has_edge(u, v) or u == v for u, v in negatives)


def test_later_repeats_add_no_weight_to_a_graph_that_is_cut_in_time():
    edges = torch.tensor([[*range(10), 1, 0], [*range(1, 11), 0, 1]])
    time = torch.tensor([*range(10), 3, 99])
    data = LinkData(edges, 11, time=time, weight=torch.tensor([1.0] * 10 + [2, 4]))
    rows = data.training_rows(data.split(0, by_time=True), by_time=True)
    graph = data.graph(torch.device("cpu"), rows)
    assert graph.adj.to_dense().diagonal(1).tolist() == [3, 1, 1, 1, 1, 1, 1, 0, 0, 0]
