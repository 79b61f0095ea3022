"""What the links alone say of a pair: degrees, shared neighbours, and walks of each length."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from .._graph import patches
from .._graph.graph import Graph
from .._graph.network import network
from .._graph.view import view
from .._kernels.interface.surroundings import Wanted
from .._kernels.interface.walks import Network
from ..io._links import Array, Links, among, distinct
from ..scorers import Distance, Walk
from ..scorers._named import Method
from .changes import Changes
from .scoring import Asked, Damped, Features, Walkable, cap_for, lists, scores
from .surroundings import NO_TABLES, Surroundings, Tables

#: After changes, a node is described anew if its degree has moved by more than this share.
_MUCH = 0.15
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
    """The features of an undirected or a bipartite graph.

    A graph that stays in its file passes `sampling`, its own way to sample hubs. The features that
    need a pass over the whole graph are then left out.
    """

    def __init__(
        self,
        graph: Graph,
        budget: FeatureBudget,
        cap: int = 0,
        sampling: Callable[[Network, int], Surroundings] | None = None,
    ) -> None:
        self._edges, self._undirected = Walkable(graph), graph.kind == "undirected"
        net, self.hub_cap, self._budget = network(view(graph)), cap_for(view(graph)), budget
        self.net, self.cap = net, cap or self.hub_cap
        #: Of the sources, and then of the targets from `net.split` on.
        self.degree = self._first_degree = net.out.degree.numpy()
        self._search = self._walks = (sampling or Surroundings.of)(net, self.cap)
        if self.cap != self.hub_cap:
            self._walks = (sampling or Surroundings.of)(net, self.hub_cap)
        self._of_nodes, self._tables = (
            ({}, NO_TABLES) if sampling else self._described(np.arange(net.size))
        )

    def after(self, changes: Changes) -> Self:
        other = copy.copy(self)
        other._search, other._walks = self._search.after(changes), self._walks.after(changes)
        other.net = other._search.net
        other._edges = self._edges._replace(patched=other.net)
        other.degree = other.net.out.degree.numpy()
        return other

    def _described(self, nodes: Array) -> tuple[Features, Tables]:
        """What the neighbours of the ascending nodes are like, and their nearest nodes."""
        owner, other, _ = patches.rows_of(self.net.out, nodes)
        some, theirs = np.maximum(self.degree[nodes], 1), self.degree[other]
        found = {
            "neighbor_degree": np.bincount(owner, np.log(theirs), len(nodes)) / some,
            "inflow": np.bincount(owner, 1 / theirs, len(nodes)),
        }
        if self._undirected:
            edges = np.stack([nodes[owner], other])
            shared = scores(self._edges, edges, shared="common_neighbors")["shared"]
            closed = np.bincount(owner, shared, len(nodes))
            found["clustering"] = closed / np.maximum(some * (some - 1), 1)
        return found, self._search.nearest_by_links(nodes) if self._budget.knn else NO_TABLES

    def _renewed(self, *ends: Array) -> tuple[Array, Features, Tables]:
        """Those of the nodes that have changed much, what they are like now, and all tables."""
        nodes = np.concatenate(ends) if self._edges.patched and self._of_nodes else ends[0][:0]
        first = self._first_degree[nodes]
        if len(nodes := distinct(nodes[abs(self.degree[nodes] - first) > _MUCH * first])) == 0:
            return nodes, {}, self._tables
        found, tables = self._described(nodes)
        return nodes, found, self._tables.with_rows(nodes, tables) if tables.names else tables

    def candidates(self, sources: Array, k: int) -> Iterator[Array]:
        search = replace(self._search, tables=self._renewed(sources)[2])
        yield search.candidates(sources, Wanted(k, k, k * self._undirected, k))
        if self._budget.twelve_steps:
            yield lists(self._edges, sources, k, Damped(0.7, 5), self.cap)[0]

    def features(self, asked: Asked) -> Features:
        pairs, found = asked.pairs, dict[str, Array]()
        ends = {"u": pairs[0], "v": pairs[1] + self.net.split}
        renewed, now, tables = self._renewed(*ends.values())
        for side, nodes in ends.items():
            found[f"degree_{side}"] = self.degree[nodes]
            found |= {f"{name}_{side}": values[nodes] for name, values in self._of_nodes.items()}
            which = np.flatnonzero(among(nodes, renewed))
            for name, values in now.items():
                found[f"{name}_{side}"][which] = values[renewed.searchsorted(nodes[which])]
        walks = replace(self._walks, tables=tables).features(asked)
        if not self._undirected:
            del walks["shared"], walks["adamic_adar"], walks["flow2"]
        if methods := self._methods():
            walks |= scores(self._edges, pairs, 0, **methods)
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
            found["nearness"][far] = scores(self._edges, pairs[:, far], far=Distance(32))["far"]
        return found

    def _methods(self) -> dict[str, Method]:
        methods: dict[str, Method] = {}
        if self._budget.five_steps:
            methods["flow5"] = Walk(0, 1, 1, 1, 1, 0)
            methods |= {"flow4": Walk(0, 1, 1, 1, 0)} if self._undirected else {}
        if self._budget.twelve_steps:
            methods["flow"] = Damped(0.85, 12)
        return methods
