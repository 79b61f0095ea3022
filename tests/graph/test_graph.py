"""A Graph says what its matrix means, and every operation listens."""

import inspect

import pytest
import torch

import graphsparse as gs
from tests.containers import entries, from_dense, to_dense
from tests.operation_calls import CALLS, PAIRS, plain, symmetric

KINDS = "undirected", "directed", "bipartite"
ONE_WAY, WIDE = torch.tensor([[0.0, 1], [0, 0]]), torch.ones(2, 3)


@pytest.mark.parametrize("kind", KINDS)
def test_it_holds_the_matrix_itself(layout, kind):
    adj = from_dense(layout, 1 - torch.eye(3))
    graph = gs.Graph(gs.Graph(adj), kind, weighted=True).to("cpu")
    assert gs.Graph(adj, kind).adj is adj
    assert (graph.kind, graph.weighted, graph.shape) == (kind, True, (3, 3))
    assert graph.device.type == "cpu"
    assert repr(graph) == f"Graph({kind}, weighted, 3 x 3, 6 entries)"


@pytest.mark.parametrize(
    ("matrix", "kind", "message"),
    [
        (
            ONE_WAY,
            "Directed",
            "kind must be one of undirected, directed, bipartite, got 'Directed'",
        ),
        (ONE_WAY, True, "kind must be one of"),
        (ONE_WAY, "undirected", r"has \(0, 1\) and not \(1, 0\); pass kind='directed'"),
        (WIDE, "undirected", "pass kind='bipartite'"),
        (WIDE, "directed", "pass kind='bipartite'"),
        (ONE_WAY + 2 * ONE_WAY.t(), "undirected", r"adj\[0, 1\] is 1 and its reverse 2"),
        (-ONE_WAY, "directed", r"positive weights, but adj\[0, 1\] is -1"),
        (WIDE / 0, "bipartite", r"adj\[0, 0\] is inf"),
        (WIDE * torch.nan, "bipartite", r"adj\[0, 0\] is nan"),
    ],
)
def test_a_matrix_that_does_not_bear_its_meaning_is_refused(layout, matrix, kind, message):
    with pytest.raises(ValueError, match=message):
        gs.Graph(from_dense(layout, matrix), kind, weighted=True)


def test_values_count_only_if_it_is_weighted(layout):
    adj, pair = from_dense(layout, torch.diag(torch.tensor([2.0, 3]), 1)), torch.tensor([[0], [2]])
    for weighted, walks in (False, 1), (True, 6):
        graph = gs.Graph(adj, "directed", weighted=weighted)
        assert gs.link_scores(graph, pair, "common_neighbors").tolist() == [walks]
    entries(adj)[2].neg_()
    with pytest.raises(ValueError, match="positive weights"):
        gs.link_scores(graph, pair, "common_neighbors")


def test_every_function_of_an_adjacency_is_among_the_calls():
    functions = {name: getattr(gs, name) for name in set(gs.__all__) - {"LinkPredictor"}}
    takers = {
        name
        for name, function in functions.items()
        if inspect.isfunction(function)
        and {"adj", "a", "x"} & set(inspect.signature(function).parameters)
    }
    assert takers - set(CALLS) == {"to_sparse_tensor"}  # which not every installation has


@pytest.mark.parametrize("name", CALLS)
def test_an_undirected_graph_gives_what_its_matrix_gives(layout, name):
    adj = from_dense(layout, symmetric())
    expected = plain(name, adj, **{"undirected": True} if name == "dropout_edges" else {})
    assert plain(name, gs.Graph(adj)) == expected


@pytest.mark.parametrize("kind", ["directed", "bipartite"])
@pytest.mark.parametrize(
    "name", ["remove_edges", "dropout_edges", "sample_negatives", "corrupt_targets"]
)
def test_the_kind_supplies_the_flags(name, kind):
    adj, flags = symmetric().to_sparse(), {"undirected": False}
    if kind == "bipartite" and name in ("sample_negatives", "corrupt_targets"):
        flags["bipartite"] = True
    graph = gs.Graph(adj, kind)
    assert plain(name, graph) == plain(name, graph, **flags) == plain(name, adj, **flags)


def test_a_flag_that_contradicts_the_kind_is_refused():
    adj = symmetric().to_sparse()
    for name in CALLS:
        flags = inspect.signature(getattr(gs, name, gs.has_edges)).parameters
        if "undirected" in flags:
            given = not flags["undirected"].default
            with pytest.raises(ValueError, match=f"undirected={given} contradicts adj"):
                plain(name, gs.Graph(adj, "directed" if given else "undirected"), undirected=given)
        if "bipartite" in flags:
            with pytest.raises(ValueError, match="bipartite=True contradicts adj"):
                plain(name, gs.Graph(adj, "directed"), bipartite=True)


@pytest.mark.parametrize("kind", KINDS)
def test_an_edited_graph_keeps_its_meaning(kind):
    graph = gs.Graph((symmetric() * 2).to_sparse(), kind, weighted=True)
    for result in gs.remove_edges(graph, PAIRS), gs.dropout_edges(graph, 0.5, rescale=False):
        assert (type(result), result.kind, result.weighted) == (gs.Graph, kind, True)
        matrix = to_dense(result.adj)
        assert matrix.unique().tolist() == [0, 2]
        assert torch.equal(matrix, matrix.t()) == (kind == "undirected")


def test_a_square_bipartite_graph_answers_as_a_wide_one_does(layout):
    matrix = torch.tensor([[1.0, 1, 0, 0], [1, 1, 1, 0], [0, 1, 0, 0]])
    every, answers = torch.ones(3, 3).nonzero().t(), []
    for width in 3, 4:
        graph = gs.Graph(from_dense(layout, matrix[:, :width]), "bipartite")
        methods, hidden = ["l3", "rp3beta", "katz", "pagerank", "distance"], every[:, 1:2]
        negatives = gs.sample_negatives(graph, 3 * width - 6)
        found = [
            gs.link_scores(graph, every, methods),
            gs.link_scores(graph, every, methods, exclude=hidden, leave_one_out=True),
            *gs.top_k_links(graph, 5, method="l3"),
            to_dense(gs.remove_edges(graph, hidden).adj)[:, :3],
            to_dense(gs.walk_overlap(graph, every))[:, :3],
            gs.distance_counts(graph, every),
        ]
        with pytest.raises(ValueError, match="no common neighbours"):
            gs.common_neighbors(graph, every)
        answers.append([x.tolist() for x in found])
        assert sorted(negatives.t().tolist()) == (1 - matrix[:, :width]).nonzero().tolist()
    assert answers[0] == answers[1]
    assert answers[0][2] == [[0, 2, 2], [2, 0, 2]]


def test_clearing_the_caches_shows_an_edit_that_torch_does_not_count():
    adj, x = torch.eye(3).to_sparse_csr(), torch.arange(3.0)[:, None]
    assert gs.spmm(adj, x).flatten().tolist() == [0, 1, 2]
    adj.data.copy_(torch.eye(3).flip(0).to_sparse_csr())
    gs.clear_caches()
    assert gs.spmm(adj, x).flatten().tolist() == [2, 1, 0]
