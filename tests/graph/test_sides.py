import networkx as nx
import pytest
import torch

from graphsparse._graph.sides import has_two_sides


def test_it_agrees_with_networkx():
    outcomes = set()
    for seed in range(60):
        graph = nx.gnm_random_graph(50, 20 + seed // 2, seed, directed=True)
        graph.add_edges_from([(0, 0), *nx.path_graph(range(50, 71)).edges])
        expected = nx.is_bipartite(nx.restricted_view(graph, [], [(0, 0)]))
        assert has_two_sides(torch.tensor(list(graph.edges)).t(), 71) == expected
        outcomes.add(expected)
    assert outcomes == {False, True}


@pytest.mark.parametrize(
    ("graph", "expected"), [(nx.path_graph(9), False), (nx.cycle_graph(4), True)]
)
def test_a_small_graph_needs_a_cycle(graph, expected):
    both_ways = torch.tensor(list(graph.to_directed().edges)).t()
    assert has_two_sides(both_ways, 12) == expected
