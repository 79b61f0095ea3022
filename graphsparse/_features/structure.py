"""What the links alone say of a pair: degrees, shared neighbours, and walks of each length."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph.network import network
from .._graph.view import view
from ..io._links import Array, Links
from ..scorers import Distance, Walk
from .neighbor_knn import NeighborKnn, nearest_by_links
from .scoring import Damped, Features, cap_for, lists, scores


class FeatureBudget(NamedTuple):
    """Which of the costly features a graph can afford."""

    five_steps: bool
    twelve_steps: bool
    knn: bool

    @staticmethod
    def of(links: Links) -> "FeatureBudget":
        u, v = links.pair(links.keys)
        degree = np.bincount(np.r_[u, v + links.shape[0] * (not links.undirected)]).astype(float)
        entries, sources = max(degree.sum(), 1), links.shape[0]
        growth = np.square(degree).sum() / entries
        five = min(entries * growth**2, sources * entries / 8)
        # A timed graph changes with every event, and its nearest nodes would have to be found anew.
        return FeatureBudget(bool(five < 2e10), bool(sources * entries < 3e8), links.time is None)


class Structure:
    """A directed graph is read as bipartite here: each node once as a source, once as a target."""

    def __init__(self, links: Links, budget: FeatureBudget, cap: int = 0) -> None:
        self._undirected, self._budget = links.undirected, budget
        self.graph = links.graph(kind="undirected" if links.undirected else "bipartite")
        net, self.cap = network(view(self.graph)), cap or cap_for(view(self.graph))
        rowptr, col = net.out.pattern.rowptr.numpy(), net.out.pattern.col.numpy()
        #: Symmetric, with the targets from `offset` on.
        self.matrix = sp.csr_array((np.ones(len(col)), col, rowptr), (net.size,) * 2)
        self.offset, self.degree = net.split, net.out.degree.numpy()

        some = np.maximum(self.degree, 1)
        self._of_nodes = {
            "degree": self.degree,
            "neighbor_degree": self.matrix @ np.log(some) / some,
            "inflow": self.matrix @ (1 / some),
        }
        if links.undirected:
            edges = links.pair(links.keys)
            shared = scores(self.graph, edges, shared="common_neighbors")["shared"]
            closed = np.bincount(edges.ravel(), np.tile(shared, 2), net.size)
            self._of_nodes["clustering"] = closed / np.maximum(some * (some - 1), 1)
        self._knns = [
            NeighborKnn(
                name, nearest_by_links(self.graph, rare, self.cap).power(power), *self.joined
            )
            for name, rare, power in [("like", False, 2), ("rare", True, 1)]
            if budget.knn
        ]

    @property
    def joined(self) -> tuple[sp.csr_array, int]:
        return self.matrix, self.offset

    def candidates(self, sources: Array, k: int) -> Iterator[Array]:
        methods: list = ["l3", "rp3beta"]
        if self._undirected:
            methods.append("resource_allocation")
        if self._budget.twelve_steps:
            methods.append(Damped(0.7, 5))
        for method in methods:
            yield lists(self.graph, sources, k, method, self.cap)[0]
        for knn in self._knns[:1]:
            yield knn.candidates(sources, k, view(self.graph).pattern)

    def features(self, pairs: Array) -> Features:
        ends = {"u": pairs[0], "v": pairs[1] + self.offset}
        found = {
            f"{name}_{side}": values[nodes]
            for name, values in self._of_nodes.items()
            for side, nodes in ends.items()
        }
        d_u, d_v = (np.maximum(found[f"degree_{side}"], 1) for side in ends)
        walks = scores(self.graph, pairs, **self._methods())
        # Trees cannot multiply, so the usual normalisations are spelled out.
        found |= walks | {
            "degrees": d_u * d_v,
            "walks3_density": walks["walks3"] / (d_u * d_v),
            "l3_even": walks["l3"] / np.sqrt(d_u * d_v),
            "flow3_u": walks["flow3"] / d_u,
            "flow3_v": walks["flow3"] / d_v,
        }
        if self._undirected:
            found |= {f"{name}_u": walks[name] / d_u for name in ("shared", "flow2")}
        for name in {"flow4", "flow5", "flow"} & set(walks):
            found[f"{name}_even"] = walks[name] / np.sqrt(d_u * d_v)

        far = ~np.any([walk > 0 for walk in walks.values()], axis=0)
        found["nearness"] = np.full(len(far), 0.5)
        found["nearness"][far] = scores(self.graph, pairs[:, far], far=Distance(32))["far"]
        for knn in self._knns:
            found |= knn.features(pairs)
        return found

    def _methods(self) -> dict:
        methods = {
            "walks3": Walk(0, 0, 0, 0),
            "l3": "l3",
            "flow3": Walk(0, 1, 1, 0),
        }
        if self._undirected:
            methods |= {"shared": "common_neighbors", "jaccard": "jaccard"}
            methods |= {"adamic_adar": "adamic_adar", "flow2": "resource_allocation"}
        if self._budget.five_steps:
            methods["flow5"] = Walk(0, 1, 1, 1, 1, 0)
            methods |= {"flow4": Walk(0, 1, 1, 1, 0)} if self._undirected else {}
        if self._budget.twelve_steps:
            methods["flow"] = Damped(0.85, 12)
        return methods
