"""What the links alone say of a pair: degrees, shared neighbours, and walks of each length."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph.graph import Graph
from .._graph.network import network
from .._graph.view import view
from .._kernels.interface.surroundings import Wanted
from ..io._links import Array, Links
from ..scorers import Distance, Walk
from ..scorers._named import Method
from .scoring import Asked, Damped, Features, cap_for, lists, scores
from .surroundings import Surroundings, thinned

#: A pair is near if any of these is positive.
_COUNTS = {"shared", "walks3", "flow4", "flow5", "flow"}


class FeatureBudget(NamedTuple):
    """Which of the costly features a graph can afford."""

    five_steps: bool
    twelve_steps: bool
    knn: bool
    distance: bool = True

    @staticmethod
    def of(links: Links) -> "FeatureBudget":
        u, v = links.pair(links.keys)
        degree = np.bincount(np.r_[u, v + links.shape[0] * (not links.undirected)]).astype(float)
        entries, sources = max(degree.sum(), 1), links.shape[0]
        growth = np.square(degree).sum() / entries
        five = bool(min(entries * growth**2, sources * entries / 8) < 5e7)
        # A timed graph changes with every event, and its nearest nodes would have to be found anew.
        return FeatureBudget(five, bool(sources * entries < 3e8), links.time is None, five)


class Structure:
    """Of an undirected or a bipartite graph."""

    def __init__(self, graph: Graph, budget: FeatureBudget, cap: int = 0) -> None:
        self.graph, self._undirected, self._budget = graph, graph.kind == "undirected", budget
        net, self.hub_cap = network(view(self.graph)), cap_for(view(self.graph))
        self.net, self.cap = net, cap or self.hub_cap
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
        if self._undirected:
            edges = np.stack([np.arange(net.size).repeat(np.diff(rowptr)), col])
            edges = edges.compress(edges[0] < edges[1], axis=1)
            shared = scores(self.graph, edges, shared="common_neighbors")["shared"]
            closed = np.bincount(edges.ravel(), np.tile(shared, 2), net.size)
            self._of_nodes["clustering"] = closed / np.maximum(some * (some - 1), 1)
        self._search = Surroundings(net, thinned(net.out, self.cap))
        if budget.knn:
            nearest = self._search.nearest_by_links()
            self._search = replace(self._search, nearest=nearest, tables=("like", "rare"))
        self._walks = self._search
        if self.cap != self.hub_cap:
            self._walks = replace(self._search, middle=thinned(net.out, self.hub_cap))

    def candidates(self, sources: Array, k: int) -> Iterator[Array]:
        yield self._search.candidates(sources, Wanted(k, k, k * self._undirected, k))
        if self._budget.twelve_steps:
            yield lists(self.graph, sources, k, Damped(0.7, 5), self.cap)[0]

    def features(self, asked: Asked) -> Features:
        pairs = asked.pairs
        ends = {"u": pairs[0], "v": pairs[1] + self.offset}
        found = {
            f"{name}_{side}": values[nodes]
            for name, values in self._of_nodes.items()
            for side, nodes in ends.items()
        }
        walks = self._walks.features(asked)
        if not self._undirected:
            del walks["shared"], walks["adamic_adar"], walks["flow2"]
        walks |= scores(self.graph, pairs, 0, **methods) if (methods := self._methods()) else {}
        d_u, d_v = (np.maximum(found[f"degree_{side}"], 1) for side in ends)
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
            found["jaccard"] = walks["shared"] / (d_u + d_v - walks["shared"])
        for name in {"flow4", "flow5", "flow"} & set(walks):
            found[f"{name}_even"] = walks[name] / np.sqrt(d_u * d_v)

        if self._budget.distance:
            far = ~np.any([walks[name] > 0 for name in _COUNTS & set(walks)], axis=0)
            found["nearness"] = np.full(len(far), 0.5)
            found["nearness"][far] = scores(self.graph, pairs[:, far], far=Distance(32))["far"]
        return found

    def _methods(self) -> dict[str, Method]:
        methods: dict[str, Method] = {}
        if self._budget.five_steps:
            methods["flow5"] = Walk(0, 1, 1, 1, 1, 0)
            methods |= {"flow4": Walk(0, 1, 1, 1, 0)} if self._undirected else {}
        if self._budget.twelve_steps:
            methods["flow"] = Damped(0.85, 12)
        return methods
