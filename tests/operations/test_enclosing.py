from itertools import combinations

import networkx as nx
import pytest
import torch

import graphsparse as gs
from tests.containers import build, entries, from_dense, layout_of, row_lists, to_dense
from tests.distributions import follows, uniform
from tests.graphs import adjacency, random_pairs


def seal(graph, u, v, hops):
    """Each enclosed node's label, by the definition in the paper."""
    nodes = set(nx.ego_graph(graph, u, hops)) | set(nx.ego_graph(graph, v, hops))
    to_u, to_v = (
        nx.shortest_path_length(graph.subgraph(nodes - {other}), end)
        for end, other in ((u, v), (v, u))
    )
    labels = dict.fromkeys(nodes, 0) | {u: 1, v: 1}
    for w in to_u.keys() & to_v.keys():
        half, odd = divmod(to_u[w] + to_v[w], 2)
        labels[w] = 1 + min(to_u[w], to_v[w]) + half * (half + odd - 1)
    return labels


def with_a_hub(n=300):
    """Weighted and directed, with self-loops. Node 5 has a row that is searched, not scanned."""
    dense = torch.rand(n, n) * (torch.rand(n, n) < 1.3 / n)
    dense[5, 100:], dense[1, 1], dense[0, 1], dense[1, 0] = 2, 3, 4, 5
    return dense


@pytest.mark.parametrize(
    ("kind", "hops"), [("undirected", 0), ("undirected", 1), (None, 2), ("directed", 3)]
)
def test_subgraphs_and_labels_are_seals(layout, kind, hops):
    dense = with_a_hub()
    dense = dense + dense.t() if kind == "undirected" else dense
    pairs = torch.cat([dense.nonzero().t()[:, ::90], random_pairs(6, 300)], dim=1)
    pairs = torch.cat([pairs[:, pairs[0] != pairs[1]], torch.tensor([[1, 150], [0, 151]])], dim=1)
    adj, graph = from_dense(layout, dense), nx.from_numpy_array(dense.cpu().numpy())
    sub = gs.enclosing_subgraphs(adj if kind is None else gs.Graph(adj, kind), pairs, hops)

    blocks = []
    for b, (u, v) in enumerate(pairs.t().tolist()):
        nodes, labels = (x[sub.ptr[b] : sub.ptr[b + 1]].tolist() for x in (sub.n_id, sub.labels))
        assert nodes == [u, v, *sorted(set(nodes) - {u, v})]
        assert dict(zip(nodes, labels, strict=True)) == seal(graph, u, v, hops)
        blocks.append(dense[nodes][:, nodes])
        blocks[-1][0, 1] = 0
        blocks[-1][1, 0] *= kind == "directed"
    assert layout_of(sub.adj) == layout
    assert torch.equal(to_dense(sub.adj), torch.block_diag(*blocks))
    assert entries(sub.adj)[2].all()
    assert all(row == sorted(set(row)) for row in row_lists(sub.adj))


def test_a_cap_keeps_a_uniform_sample_and_a_dropped_node_never_returns():
    clique = adjacency("csr", [set(range(7)) - {u} for u in range(7)])
    sub = gs.enclosing_subgraphs(clique, torch.tensor([[0], [1]]).expand(2, 3000), 2, max_per_hop=2)
    kept = sub.n_id.view(3000, 4)[:, 2:]
    assert follows(map(tuple, kept.tolist()), uniform(combinations(range(2, 7), 2)))
    assert sub.adj.crow_indices().diff().tolist() == [2, 2, 3, 3] * 3000


def test_gradients_reach_the_values():
    values = torch.ones(4, requires_grad=True)
    adj = build("coo", [0, 1, 1, 2], [1, 0, 2, 1], (3, 3), values)
    entries(gs.enclosing_subgraphs(adj, torch.tensor([[0], [1]]), 1).adj)[2].sum().backward()
    assert values.grad.tolist() == [0, 0, 1, 1]


def test_nothing_to_enclose_and_bad_arguments():
    adj, pairs = adjacency("csr", [set(), set()]), torch.tensor([[0, 1], [1, 1]])
    assert gs.enclosing_subgraphs(adj, pairs[:, :0], 2).ptr.tolist() == [0]
    assert gs.enclosing_subgraphs(adj, pairs[:, :1], 10**18).labels.tolist() == [1, 1]
    with pytest.raises(ValueError, match=r"pairs\[:, 1\] has 1 twice"):
        gs.enclosing_subgraphs(adj, pairs, 1)
    with pytest.raises(ValueError, match="got a bipartite Graph"):
        gs.enclosing_subgraphs(gs.Graph(adj, "bipartite"), pairs, 1)
    with pytest.raises(ValueError, match="max_per_hop must be at least 0"):
        gs.enclosing_subgraphs(adj, pairs, 1, max_per_hop=-1)


def test_too_many_edges_are_refused_before_any_is_stored(target):
    if target != "numba":
        pytest.skip("every back end runs this one kernel, and counting so many takes a second")
    complete, pairs = (1 - torch.eye(1025)).to_sparse_csr(), torch.tensor([[0], [1]])
    with pytest.raises(ValueError, match=r"at most 2\*\*30 edges"):
        gs.enclosing_subgraphs(complete, pairs.repeat(1, 5000), 1)
