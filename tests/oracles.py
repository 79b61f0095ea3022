"""Every scorer's definition on dense float64 matrices, and small graphs of every kind."""

from dataclasses import dataclass

import networkx as nx
import numpy as np
import torch

import graphsparse as gs
from graphsparse.scorers import Distance, Katz, Local, PageRank, Walk
from tests.containers import from_dense

KINDS = ("undirected", "directed", "bipartite")


@dataclass
class Case:
    """`matrix` is square and loop-free; bipartite columns come after the `offset` rows."""

    graph: gs.Graph
    matrix: np.ndarray
    offset: int

    def without(self, pairs):
        matrix = self.matrix.copy()
        for u, v in pairs:
            matrix[u, v + self.offset] = 0
            if self.graph.kind != "directed":
                matrix[v + self.offset, u] = 0
        return matrix

    def pairs(self, count, seed=0):
        """Half edges, half anything; one source many times, and a pair of equal ids."""
        rng, (m, n) = np.random.default_rng(seed), self.graph.shape
        edges = np.argwhere(self.matrix[:m, self.offset :])
        pairs = [*rng.choice(edges, count // 2), *rng.integers(0, (m, n), (count // 2, 2)), (1, 1)]
        pairs += [(2, v) for v in range(0, n, 5)] + [(u, 3) for u in range(0, m, 5)]
        return [(int(u), int(v)) for u, v in pairs]


def random_case(kind, weighted=False, density=0.12, size=26, seed=0, layout="csr"):
    """With a hub, isolated nodes and self-loops. Unweighted graphs store values too."""
    rng, shape = np.random.default_rng(seed), (size, size - 7 * (kind == "bipartite"))
    values = rng.uniform(0.25, 3, shape).astype(np.float32)
    stored = values * (rng.random(shape) < density)
    stored[0], stored[1, 1], stored[4, 4] = values[0], 2, 0.5
    stored[-1] = stored[:, -1] = 0
    if kind == "undirected":
        stored = np.triu(stored) + np.triu(stored, 1).T
    adj = from_dense(layout, torch.tensor(stored))
    matrix = stored.astype(float) if weighted else (stored > 0).astype(float)
    if kind == "bipartite":
        matrix = np.block([[np.zeros((size, size)), matrix], [matrix.T, np.zeros(shape[1:] * 2)]])
    np.fill_diagonal(matrix, 0)
    return Case(gs.Graph(adj, kind, weighted=weighted), matrix, size * (kind == "bipartite"))


def as_tensor(pairs):
    return torch.tensor(pairs, dtype=torch.long).view(-1, 2).t()


def _safe(function, *args):
    with np.errstate(all="ignore"):
        return np.nan_to_num(function(*args), nan=0, posinf=0, neginf=0)


def local(formula, weight=np.ones_like):
    def scores(a):
        total = a * _safe(weight, a.sum(1)) @ a
        return _safe(formula, total, a.sum(1)[:, None], a.sum(0)[None]) + 0 * a, a @ a > 0

    return scores


def walk(*exponents):
    def scores(a):
        result = np.diag(_safe(np.power, a.sum(1), -exponents[0]))
        for exponent in exponents[1:-1]:
            result = result @ a * _safe(np.power, a.sum(1), -exponent)
        result = result @ a * _safe(np.power, a.sum(0), -exponents[-1])
        return result, result > 0

    return scores


def katz(beta, steps):
    def scores(a):
        result = sum(beta**n * np.linalg.matrix_power(a, n) for n in range(1, steps + 1))
        return result, result > 0

    return scores


def distances(a):
    """Infinite where there is no path."""
    graph = nx.from_numpy_array(a > 0, create_using=nx.DiGraph)
    return nx.floyd_warshall_numpy(graph, weight=None)


def distance(limit):
    def scores(a):
        steps = distances(a)
        result = _safe(np.reciprocal, steps) * (steps <= limit)
        return result, result > 0

    return scores


def pagerank(alpha):
    def scores(a):
        leaky = np.linalg.inv(np.eye(len(a)) - (1 - alpha) * _safe(np.divide, a, a.sum(1)[:, None]))
        return leaky / leaky.sum(1)[:, None], np.isfinite(distances(a))

    return scores


#: Name: (method, oracle, whether it crosses a bipartite graph). An oracle gives the scores of all
#: pairs, and which of them the method reaches.
SCORERS = {
    "common_neighbors": ("common_neighbors", local(lambda t, a, b: t), False),
    "jaccard": (
        "jaccard",
        local(lambda t, a, b: np.minimum(t / np.maximum(a + b - t, 1e-300), 1)),
        False,
    ),
    "cosine": ("cosine", local(lambda t, a, b: t / np.sqrt(a * b)), False),
    "adamic_adar": ("adamic_adar", local(lambda t, a, b: t, lambda d: (d > 1) / np.log(d)), False),
    "resource_allocation": ("resource_allocation", local(lambda t, a, b: t, np.reciprocal), False),
    "preferential_attachment": ("preferential_attachment", local(lambda t, a, b: a * b), False),
    "sorensen": (
        Local(lambda t, a, b: 2 * t / (a + b)),
        local(lambda t, a, b: 2 * t / (a + b)),
        False,
    ),
    "lopsided": (
        Local(lambda t, a, b: t.sub_(a).div_(b), lambda d: d.sub_(3)),
        local(lambda t, a, b: (t - a) / b, lambda d: d - 3),
        False,
    ),
    "l3": ("l3", walk(0, 0.5, 0.5, 0), True),
    "rp3beta": ("rp3beta", walk(1, 1, 1, 0.3), True),
    "two_steps": (Walk(0.5, 1, -1), walk(0.5, 1, -1), False),
    "three_steps": (Walk(0, 0, 1, 0), walk(0, 0, 1, 0), True),
    "four_steps": (Walk(1, 0.2, 0, 1, 0.5), walk(1, 0.2, 0, 1, 0.5), False),
    "five_steps": (Walk(0.5, 1, 0.5, 0.3, 1, 1), walk(0.5, 1, 0.5, 0.3, 1, 1), True),
    "katz": ("katz", katz(0.005, 3), True),
    "katz_1": (Katz(0.5, 1), katz(0.5, 1), True),
    "katz_6": (Katz(0.3, 6), katz(0.3, 6), True),
    "pagerank": (PageRank(0.3, 1e-10), pagerank(0.3), True),
    "distance": ("distance", distance(6), True),
    "distance_3": (Distance(3), distance(3), True),
}
