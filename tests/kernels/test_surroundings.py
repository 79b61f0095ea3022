"""The kernels under the ranker, against dense products."""

import numpy as np
import pytest
import torch

import graphsparse as gs
from graphsparse._features.surroundings import thinned
from graphsparse._graph.network import network
from graphsparse._graph.view import view
from graphsparse._kernels import backend_for
from graphsparse._kernels.interface.surroundings import Around, Nearest, Wanted

SIZE = 330
NODES = torch.arange(SIZE)


@pytest.fixture(params=["numba", "portable"])
def backend(request, monkeypatch):
    monkeypatch.setenv("GRAPHSPARSE_BACKEND", request.param)
    return backend_for(torch.device("cpu"))


def steps_of(weighted=False):
    """Node 0 is a hub, the last have no edge, and 320 and 321 only each other."""
    pairs = torch.cat([torch.randint(1, 320, (2, 500)), torch.tensor([[320], [321]])], dim=1)
    pairs = torch.cat([pairs, torch.stack([NODES[:290] * 0, NODES[1:291]])], dim=1)
    weight = torch.rand(pairs.size(1)).double() + 0.1 if weighted else None
    return network(view(gs.Graph.from_edges(pairs, SIZE, weight=weight))).out


def dense(steps):
    matrix, pattern = np.zeros((SIZE, SIZE)), steps.pattern
    rows = NODES.repeat_interleave(pattern.rowptr.diff())
    matrix[rows, pattern.col] = 1 if steps.weights is None else steps.weights
    return matrix


def table_of(nearest, t):
    matrix = np.zeros((SIZE, SIZE))
    np.add.at(matrix, (NODES[:, None], nearest.nodes[:, t]), nearest.weights[:, t].numpy())
    return matrix


@pytest.mark.parametrize(("weighted", "cap"), [(False, 0), (True, 0), (False, 40)])
def test_short_walks_are_the_products(backend, weighted, cap):
    edges = steps_of(weighted)
    nearest = Nearest(torch.randint(SIZE, (SIZE, 2, 3)).int(), torch.rand(SIZE, 2, 3))
    around = Around(edges, thinned(edges, cap), nearest)
    found = backend.short_walks(around, NODES.repeat_interleave(SIZE), NODES.repeat(SIZE))
    a, middle, d = dense(edges), dense(around.middle), edges.degree.numpy().clip(1e-9)
    by_log = np.divide(1, np.log(d), where=d > 1, out=np.zeros(SIZE))
    expected = [a * scale @ a for scale in (1, by_log, 1 / d)]
    expected += [a * d**-e @ middle * d**-e @ a for e in (0, 0.5, 1)]
    votes = [table_of(nearest, t) @ a for t in (0, 1)]
    expected += [*votes, *(x.T for x in votes)]
    np.testing.assert_allclose(found.view(-1, SIZE, SIZE), expected, rtol=1e-9, atol=1e-12)


def test_a_thinned_hub_stays_symmetric_and_keeps_its_weight():
    edges = steps_of()
    middle, whole = dense(thinned(edges, 100)), dense(edges)
    assert (middle == middle.T).all()
    assert (middle[1:, 1:] == whole[1:, 1:]).all()
    assert 70 < np.count_nonzero(middle[0]) < 130
    assert middle[0].sum() == pytest.approx(290, rel=0.3)


def test_nearest_nodes_have_the_highest_cosines(backend):
    edges = steps_of()
    found = backend.nearest_nodes(Around(edges, edges, Nearest.none()), NODES, 5)
    a, d = dense(edges), edges.degree.numpy().clip(1)
    for t, scale in enumerate((1, 1 / d)):
        cosines, own = (
            a * scale @ a / np.sqrt(np.outer(d, d)) * (1 - np.eye(SIZE)),
            table_of(found, t),
        )
        np.testing.assert_allclose(own, cosines * (own > 0), rtol=1e-6)
        np.testing.assert_allclose(np.sort(own)[:, -5:], np.sort(cosines)[:, -5:], rtol=1e-6)


@pytest.mark.parametrize("measure", Wanted._fields)
def test_near_targets_are_the_best_new_ones(backend, measure):
    edges = steps_of(weighted=True)
    nearest = Nearest(torch.randint(SIZE, (SIZE, 1, 9)).int(), torch.rand(SIZE, 1, 9))
    found = backend.near_targets(Around(edges, edges, nearest), NODES, Wanted(**{measure: 40}))
    a, d = dense(edges), edges.degree.numpy().clip(1e-9)
    scores = {
        "l3": a * d**-0.5 @ a * d**-0.5 @ a,
        "flow3": a / d @ a / d @ a / (a > 0).sum(0).clip(1) ** 0.25,
        "flow2": a / d @ a,
        "nearest": table_of(nearest, 0) @ a,
    }[measure] * (a + np.eye(SIZE) == 0)
    own = np.take_along_axis(scores, found.numpy(), 1) * (found >= 0).numpy()
    np.testing.assert_allclose(np.sort(own), np.sort(scores)[:, -40:], rtol=1e-6)
    assert ((found >= 0).numpy() == (own > 0)).all()


def test_the_back_ends_cut_the_third_step_alike(monkeypatch):
    edges, found = steps_of(weighted=True), []
    for name in "numba", "portable":
        monkeypatch.setenv("GRAPHSPARSE_BACKEND", name)
        around = Around(edges, edges, Nearest.none())
        found.append(
            backend_for(NODES.device).near_targets(around, NODES, Wanted(2, 2, 1)).sort()[0]
        )
    assert torch.equal(*found)


def test_witnesses_are_the_rarest(backend):
    edges, (u, v) = steps_of(), torch.randint(SIZE, (2, 3000))
    u[:300], v[300:600] = 0, 0
    a = dense(edges)
    degree, sets = a.sum(0), [set(np.flatnonzero(row)) for row in a]

    def rarest(x, y):
        return sorted(sets[x] & sets[y], key=lambda w: (degree[w], w))

    found = (x.tolist() for x in backend.witnesses(edges, u, v))
    for s, t, count, shared, paths in zip(u, v, *found, strict=True):
        assert (count, shared) == (len(rarest(s, t)), [*rarest(s, t), -1, -1, -1][:3])
        ranked = sorted((-len(rarest(w, t)) / degree[w] ** 0.5, w) for w in sets[s])
        best = [[w, rarest(w, t)[0]] for score, w in ranked if score < 0 and count == 0]
        assert paths == [*best, [-1, -1], [-1, -1]][:2]
