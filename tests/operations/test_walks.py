import pytest
import torch

import graphsparse as gs
from tests.containers import build, from_dense
from tests.distributions import follows
from tests.graphs import adjacency

WEIGHTS = [[0, 3, 1, 0, 0], [3, 0, 2, 1, 4], [1, 2, 0, 0, 0], [0, 1, 0, 0, 2], [0, 4, 0, 2, 1]]


def chances(weights, length, p, q):
    """The chance of each walk from node 0, by node2vec's definition."""
    walks = {(0,): 1.0}
    for _ in range(length):
        longer = {}
        for walk, chance in walks.items():
            masses = {v: w for v, w in enumerate(weights[walk[-1]]) if w}
            if len(walk) > 1:
                t = walk[-2]
                masses = {
                    v: w / (p if v == t else 1 if weights[t][v] else q) for v, w in masses.items()
                }
            longer |= {(*walk, v): chance * w / sum(masses.values()) for v, w in masses.items()}
        walks = longer
    return walks


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 2), (3, 0.5), (1, 0.03), (0.1, 9), (20, 9)])
def test_walks_follow_node2vecs_distribution(weighted, p, q):
    dense, starts = torch.tensor(WEIGHTS).float(), torch.zeros(40_000, dtype=torch.long)
    walks = gs.random_walks(from_dense("csr", dense), starts, 3, weighted=weighted, p=p, q=q)
    walks = list(map(tuple, walks.tolist()))
    weights = (dense if weighted else dense.sign()).tolist()
    assert follows(walks, chances(weights, 3, p, q))
    assert not follows(walks, chances(weights, 3, 2 * p, q))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("p", "q"), [(0.02, 1), (1, 40), (0.1, 20)])
def test_a_step_from_a_hub_follows_it_too(weighted, p, q):
    dense = torch.zeros(40, 40)
    dense[1, 2:], dense[0, 1:4] = torch.arange(38) % 3 + 1, torch.tensor([5.0, 1, 1])
    dense, starts = dense + dense.T, torch.zeros(40_000, dtype=torch.long)
    walks = gs.random_walks(from_dense("csr", dense), starts, 2, weighted=weighted, p=p, q=q)
    weights = (dense if weighted else dense.sign()).tolist()
    assert follows(list(map(tuple, walks.tolist())), chances(weights, 2, p, q))


@pytest.mark.parametrize("options", [{}, {"q": 1e-300}, {"weighted": True}])
def test_a_walk_stays_at_a_dead_end(layout, options):
    walks = gs.random_walks(adjacency(layout, [{1}, {2}, set()]), torch.arange(3), 3, **options)
    assert walks.tolist() == [[0, 1, 2, 2], [1, 2, 2, 2], [2, 2, 2, 2]]
    alone = gs.random_walks(adjacency(layout, [set()] * 2), torch.arange(2), 1, **options)
    assert alone.tolist() == [[0, 0], [1, 1]]


def test_a_zero_weight_is_never_followed():
    adj = build("csr", [0, 0, 0, 2], [0, 1, 2, 0], (3, 3), torch.tensor([0.0, 0, 1, 0]))
    walks = gs.random_walks(adj, torch.zeros(100, dtype=torch.long), 2, weighted=True)
    assert walks.tolist() == [[0, 2, 2]] * 100


def test_a_weighted_graph_is_walked_by_weight():
    graph = gs.Graph(from_dense("csr", torch.tensor(WEIGHTS).float()), weighted=True)
    steps = gs.random_walks(graph, torch.zeros(2000, dtype=torch.long), 1)[:, 1]
    assert follows(steps.tolist(), {1: 0.75, 2: 0.25})


def test_threads_change_no_result():
    adj = gs.from_edge_index(torch.randint(2000, (2, 20_000)), 2000, undirected=True)
    starts, before, results = torch.arange(2000), torch.get_num_threads(), []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        torch.manual_seed(1)
        sub = gs.enclosing_subgraphs(adj, starts.view(2, -1), 2, max_per_hop=9)
        walks = [gs.random_walks(adj, starts, 30, q=q) for q in (1, 2)]
        results.append([*walks, sub.n_id, sub.labels, sub.adj.col_indices()])
    torch.set_num_threads(before)
    assert all(map(torch.equal, *results))


def test_bad_arguments():
    adj, starts = build("csr", [0], [1], (2, 2), torch.tensor([-1.0])), torch.tensor([0])
    assert gs.random_walks(adj, starts[:0], 4).shape == (0, 5)
    for options, message in [
        ({"p": 0}, "p must be over 0, got 0"),
        ({"q": float("inf")}, "q must be finite, got inf"),
        ({"length": -1}, "length must be at least 0"),
        ({"length": 10**12}, "length must be at most"),
        ({"weighted": True}, r"adj\[0, 1\] is -1"),
        ({"adj": gs.Graph(adj, "bipartite")}, "got a bipartite Graph"),
    ]:
        with pytest.raises(ValueError, match=message):
            gs.random_walks(**{"adj": adj, "starts": starts, "length": 2, **options})
