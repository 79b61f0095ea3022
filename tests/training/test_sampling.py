"""What a step draws: its negatives, and in mini-batches its part of the graph."""

import networkx as nx
import pytest
import torch

import graphsparse as gs
from graphsparse._training import neighborhoods
from graphsparse._training.model import LinkModel
from graphsparse._training.negatives import Negatives
from graphsparse._training.task import Task


def task_of(nodes, undirected=True):
    edges = torch.tensor(list(nx.powerlaw_cluster_graph(nodes, 3, 0.8, seed=0).edges)).t()
    edges = torch.cat([edges, edges[:, ::2].flip(0)], dim=1)
    return Task(gs.split_links(edges, nodes, undirected=undirected), None, torch.device("cpu"))


@pytest.mark.parametrize("undirected", [True, False])
def test_mixed_negatives_are_harder_but_weigh_as_uniform_ones(undirected):
    task = task_of(600, undirected)
    links, degree = task.links.repeat(1, 20), task.adj.crow_indices().diff().float()
    uniform = Negatives(task, 4, 0, 0)(task.graph, links)
    mixed, weights = Negatives(task, 1, 3, 0)(task.graph, links)
    assert not gs.has_edges(task.adj, mixed).any()
    usual, drawn = degree[uniform].sum(0).mean(), degree[mixed].sum(0)
    assert drawn.mean() > 1.3 * usual
    assert float((drawn * weights).sum() / weights.sum()) == pytest.approx(float(usual), rel=0.02)


@pytest.mark.parametrize("kind", ["undirected", "directed"])
@pytest.mark.parametrize("predictor", ["NCNPredictor", "TwoHopPredictor", "ProductPredictor"])
def test_an_unsampled_neighborhood_gives_the_whole_graphs_logits(monkeypatch, kind, predictor):
    monkeypatch.setattr(neighborhoods, "_MOST_SHARED", 1000)
    task = task_of(2000, kind == "undirected")
    encoders = {
        "features": gs.nn.NCNEncoder(5, 8),
        "embedding": gs.nn.NCNEncoder(None, 8, num_nodes=2000),
    }
    options = {"kind": kind} if predictor == "TwoHopPredictor" else {}
    model = LinkModel(encoders, getattr(gs.nn, predictor)(8, **options), 5).eval()
    x, hidden = (
        model.prepare(torch.rand(2000, 5) * (torch.rand(2000, 5) < 0.15)),
        task.links[:, :30],
    )
    pairs = torch.cat([hidden, task.split.test[:, :10]], dim=1)
    near = neighborhoods.neighborhood(task.adj, pairs, hidden, task.mutual, [-1], model.predictor)
    assert len(near.n_id) < 2000
    visible = gs.remove_edges(task.adj, hidden, undirected=task.mutual)
    torch.testing.assert_close(
        model(x, near, near.pairs), model(x, visible, pairs), atol=1e-4, rtol=1e-4
    )


def test_a_sampled_neighborhood_hides_the_batch_and_keeps_every_degree():
    task = task_of(2000)
    hidden = task.links[:, :30]
    near = neighborhoods.neighborhood(task.adj, hidden, hidden, True, [2, 2], gs.nn.NCNPredictor(4))
    visible = gs.remove_edges(task.adj, hidden)
    edges = near.n_id[gs.to_edge_index(near.adj)[0]]
    assert gs.has_edges(visible, edges[:, edges[0] != edges[1]]).all()
    assert near.adj.crow_indices().diff().max() == 2
    torch.testing.assert_close(near.adj.to_dense().sum(1), visible.to_dense().sum(1)[near.n_id])
