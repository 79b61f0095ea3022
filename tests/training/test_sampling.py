"""What a step draws: its negatives, and in mini-batches its part of the graph."""

import networkx as nx
import pytest
import torch

import graphsparse as gs
from graphsparse._training import mini_batches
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


class Wedges(torch.nn.Module):
    """A user's predictor, which follows the edges out of both ends."""

    def __init__(self, width):
        super().__init__()

    def forward(self, h, adj, pairs):
        return gs.spmm(adj, h)[pairs].prod(0).sum(1)


@pytest.mark.parametrize("kind", ["undirected", "directed"])
@pytest.mark.parametrize(
    "predictor", [gs.nn.NCNPredictor, gs.nn.TwoHopPredictor, gs.nn.ProductPredictor, Wedges]
)
def test_an_unsampled_mini_batch_gives_the_whole_graphs_logits(monkeypatch, kind, predictor):
    monkeypatch.setattr(mini_batches, "_MOST_SHARED", 1000)
    task = task_of(2000, kind == "undirected")
    encoders = {
        "features": gs.nn.NCNEncoder(5, 8),
        "embedding": gs.nn.NCNEncoder(None, 8, num_nodes=2000),
    }
    options = {"kind": kind} if predictor is gs.nn.TwoHopPredictor else {}
    model = LinkModel(encoders, predictor(8, **options), 5, transposes=kind == "directed").eval()
    x = model.prepare(torch.rand(2000, 5) * (torch.rand(2000, 5) < 0.15))
    hidden, sizes = task.links[:, :30], []
    pairs = torch.cat([hidden, task.split.test[:, :10]], dim=1)
    expected = model(x, gs.remove_edges(task.adj, hidden, undirected=task.mutual), pairs)
    encoders["features"].register_forward_hook(lambda _, inputs, h: sizes.append(len(h)))
    hops = [-1, -1] if predictor is Wedges and kind == "undirected" else [-1]
    found = mini_batches.MiniBatchModel(model, task, hops)(x, hidden, pairs)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert sizes[0] < 2000


def test_a_sampled_mini_batch_hides_its_links_and_keeps_every_degree():
    task, encoder, calls = task_of(2000), gs.nn.NCNEncoder(None, 4, num_nodes=2000), []
    encoder.register_forward_pre_hook(lambda _, inputs: calls.append(inputs))
    model, hidden = LinkModel({"embedding": encoder}, gs.nn.NCNPredictor(4)), task.links[:, :30]
    mini_batches.MiniBatchModel(model, task, [2, 2])(None, hidden, hidden)
    ((n_id, adj),), visible = calls, gs.remove_edges(task.adj, hidden)
    edges = n_id[gs.to_edge_index(adj)[0]]
    assert gs.has_edges(visible, edges[:, edges[0] != edges[1]]).all()
    assert adj.crow_indices().diff().max() == 2
    torch.testing.assert_close(adj.to_dense().sum(1), visible.to_dense().sum(1)[n_id])


@pytest.mark.parametrize("base", [gs.nn.NCNPredictor, gs.nn.TwoHopPredictor])
def test_edge_dropout_thins_a_mini_batchs_common_neighbors(monkeypatch, base):
    """A common neighbour stays only if both of its edges do."""
    monkeypatch.setattr(mini_batches, "_MOST_SHARED", 1000)
    task, counts, ncn = task_of(2000), [], gs.nn.NCNPredictor._ncn

    def counting(self, h, adj, pairs, common, *more):
        counts.append(len(common.values()))
        return ncn(self, h, adj, pairs, common, *more)

    monkeypatch.setattr(gs.nn.NCNPredictor, "_ncn", counting)
    model = LinkModel({"degrees": gs.nn.DegreeEncoder(4)}, base(4, edge_dropout=0.3))
    step = mini_batches.MiniBatchModel(model, task, [2])
    for training in True, False:
        step.train(training)(None, task.links[:, :1], task.links)
    assert counts[0] / counts[1] == pytest.approx(0.7**2, abs=0.05)
