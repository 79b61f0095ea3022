import networkx as nx
import pytest
import torch

import graphsparse as gs
from graphsparse._predictors import lists
from graphsparse._predictors.lists import Recommender
from graphsparse._predictors.reranking import RerankedLister, Reranker
from graphsparse._training.model import LinkModel


@pytest.fixture
def graph():
    edges = torch.tensor(list(nx.karate_club_graph().edges)).t()
    return gs.Graph(gs.from_edge_index(edges, 34, undirected=True))


@pytest.fixture
def model():
    return LinkModel({"degrees": gs.nn.DegreeEncoder(4)}, gs.nn.NCNCPredictor(4, max_residual=2))


def test_long_lists_come_in_bounded_pieces(graph, monkeypatch):
    whole = list(Recommender(graph, 10**9).links())
    monkeypatch.setattr(lists, "_ENTRIES", 70)
    chunked = Recommender(graph, 10**9)
    pieces = [piece for block in range(chunked.num_blocks) for piece in chunked.pieces(block)]
    assert [link for piece in pieces for link in piece] == whole
    assert len(pieces) > chunked.num_blocks == 17
    assert max(sum(len(link.shared) for link in piece[1:]) for piece in pieces) < 70


def test_reranking_changes_neither_the_model_nor_the_generator(graph, model):
    state = torch.get_rng_state()
    first = list(RerankedLister(graph, 2, Reranker(model, graph.adj)).links())
    assert torch.equal(torch.get_rng_state(), state)
    assert (model.training, model.predictor.beta.dtype) == (True, torch.float32)
    torch.manual_seed(5)
    assert list(RerankedLister(graph, 2, Reranker(model, graph.adj)).links()) == first


def test_reranked_sources_keep_their_order(graph, model):
    found = RerankedLister(graph, 2, Reranker(model, graph.adj), sources=torch.tensor([9, 3, 20]))
    assert [link.source for link in found.links()] == [9, 9, 3, 3, 20, 20]


def test_a_graph_without_candidates_gives_no_links(model):
    graph = gs.Graph(gs.from_edge_index(torch.tensor([[0], [1]]), 2, undirected=True))
    assert list(RerankedLister(graph, 3, Reranker(model, graph.adj)).links()) == []
