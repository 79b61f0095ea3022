import networkx as nx
import numpy as np
import pandas as pd
import torch

import graphsparse as gs
from graphsparse._lists import lister, shared
from graphsparse._training.model import LinkModel
from graphsparse._training.reranker import Reranker
from tests.predictors.tables import karate, plain


def test_long_lists_come_in_bounded_pieces(monkeypatch):
    predictor = plain().fit(karate())
    whole = predictor.predict(10**9, evidence="shared")
    monkeypatch.setattr(lister, "_PAIRS", 70)
    monkeypatch.setattr(shared, "_ENTRIES", 70)
    pieces = list(predictor.stream(10**9, evidence="shared"))
    pd.testing.assert_frame_equal(pd.concat(pieces, ignore_index=True), whole)
    assert len(pieces) > 17
    assert max(piece.source.nunique() for piece in pieces) == 2
    assert max(piece.num_shared[1:].sum() for piece in pieces) < 70


def test_reranking_changes_neither_the_model_nor_the_generator():
    edges = torch.tensor(list(nx.karate_club_graph().edges)).t()
    adj, pairs = gs.from_edge_index(edges, 34, undirected=True), torch.randint(34, (2, 50))
    model = LinkModel({"degrees": gs.nn.DegreeEncoder(4)}, gs.nn.NCNCPredictor(4, max_residual=2))
    state = torch.get_rng_state()
    first = Reranker(model, gs.Graph(adj), None)(pairs)
    assert torch.equal(torch.get_rng_state(), state)
    assert (model.training, model.predictor.beta.dtype) == (True, torch.float32)
    torch.manual_seed(5)
    assert torch.equal(Reranker(model, gs.Graph(adj), None)(pairs), first)


def test_a_functions_sources_keep_their_order_and_may_have_no_candidates():
    def predictor(edges):
        return gs.LinkPredictor.from_function(lambda pairs: pairs[1], gs.io.read_edges(edges))

    assert predictor(karate()).predict(2, [9, 3, 20]).source.tolist() == [9, 9, 3, 3, 20, 20]
    assert predictor(np.array([[0, 1], [1, 2], [2, 0]])).predict().empty
