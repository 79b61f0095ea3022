"""`corrupt_targets` by relation, time, weight and set of nodes."""

from itertools import permutations

import pytest
import torch

import graphsparse as gs
from tests.distributions import follows, uniform
from tests.linked import KINDS, Linked


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("relation", [1, ~2])
@pytest.mark.parametrize("before", [None, 6])
def test_targets_are_uniform_over_the_unlinked_nodes_of_the_range(kind, relation, before):
    case = Linked.random(kind, size=30, count=110)
    matrix = (case if before is None else case.before(before)).matrix(relation, loops=True)
    source = int(matrix.sum(1).argmax())
    free = set(((matrix.sum(0) > 0) & (matrix[source] == 0)).nonzero().flatten().tolist())
    free -= set() if kind == "bipartite" else {source}
    sources = torch.full((2000,), source)
    drawn = gs.corrupt_targets(case.graph(), sources, 2, relation=relation, before=before)
    assert (drawn[:, 0] != drawn[:, 1]).all()
    assert follows(drawn[:, 1].tolist(), uniform(free))


def test_other_nodes_fill_up_a_small_range_and_other_relations_do_not_count():
    edges, edge_type = torch.tensor([[0, 1, 0], [2, 3, 4]]), torch.tensor([0, 0, 1])
    graph = gs.Graph.from_edges(edges, 5, "directed", edge_type=edge_type)
    sources, relation = torch.tensor([0, 0]), torch.tensor([0, 1])
    drawn = gs.corrupt_targets(graph, sources, 3, relation=relation)
    assert (drawn[0, 0], drawn.sort().values.tolist()) == (3, [[1, 3, 4], [1, 2, 3]])
    with pytest.raises(ValueError, match=r"sources\[0\], node 0, has only 3 non-edges"):
        gs.corrupt_targets(graph, sources, 4, relation=relation)


@pytest.mark.parametrize("kind", KINDS)
def test_a_later_link_is_drawn_like_any_other_node(kind):
    graph = gs.Graph.from_edges(torch.tensor([[0, 0], [1, 2]]), 5, kind, time=torch.tensor([1, 9]))
    before = torch.tensor([9, 10]).repeat(300)
    drawn = gs.corrupt_targets(graph, 0 * before, 1, before=before).view(-1, 2)
    itself = [0] * (kind == "bipartite")
    assert follows(drawn[:, 0].tolist(), uniform([2, 3, 4, *itself]))
    assert follows(drawn[:, 1].tolist(), uniform([3, 4, *itself]))


@pytest.mark.parametrize("size", [6, 500])
@pytest.mark.parametrize("among", [None, [5, 1, 2, 3, 3, 0]])
def test_weights_draw_without_replacement(size, among):
    adj = gs.from_edge_index(torch.tensor([[0], [1]]), size)
    weights = torch.nn.functional.pad(torch.tensor([9.0, 9, 1, 2, 0, 17]), (0, size - 6))
    sources, among = torch.zeros(6000, dtype=torch.long), among and torch.tensor(among)
    drawn = gs.corrupt_targets(adj, sources, 2, weights=weights, among=among)
    w = {2: 1, 3: 2, 5: 17}
    chances = {(a, b): w[a] / 20 * w[b] / (20 - w[a]) for a, b in permutations(w, 2)}
    assert follows(map(tuple, drawn.tolist()), chances)
    assert not follows(map(tuple, drawn.tolist()), uniform(chances))
    with pytest.raises(ValueError, match="only 3 non-edges"):
        gs.corrupt_targets(adj, sources[:1], 4, weights=weights, among=among)


def test_among_and_weights_name_the_columns_of_a_bipartite_graph():
    edges, edge_type = torch.tensor([[0, 1], [1, 2]]), torch.tensor([0, 0])
    graph = gs.Graph.from_edges(edges, (2, 5), "bipartite", edge_type=edge_type)
    options = {"among": torch.tensor([0, 1, 3, 4]), "weights": torch.tensor([1, 1, 1, 0, 1])}
    for relation in None, 0:
        drawn = gs.corrupt_targets(graph, edges[0, :1], 2, relation=relation, **options)
        assert sorted(drawn[0].tolist()) == [0, 4]


def test_a_rectangular_adjacency_needs_no_flag():
    adj = torch.tensor([[0, 1, 1], [1, 1, 1]]).to_sparse()
    assert gs.sample_negatives(adj, 1).tolist() == [[0], [0]]
    assert gs.corrupt_targets(adj, torch.tensor([0]), 1).tolist() == [[0]]
