import networkx as nx
import pytest
import torch
from torch_geometric.data import Data

from graphsparse.pyg import AddLinkScores
from graphsparse.scorers import Local


def test_a_formula_of_ones_own_scores_a_link_as_if_it_were_absent():
    graph = nx.karate_club_graph()
    links = torch.tensor(list(graph.edges)).t()
    data = Data(
        edge_index=torch.cat([links, links.flip(0)], 1), edge_label_index=links, num_nodes=34
    )
    sorensen = Local(lambda total, d_u, d_v: 2 * total / (d_u + d_v))
    ends = [(set(graph[u]) - {v}, set(graph[v]) - {u}) for u, v in graph.edges]
    expected = [2 * len(a & b) / (len(a) + len(b)) for a, b in ends]
    assert AddLinkScores(sorensen)(data).edge_label_score.tolist() == pytest.approx(expected)
