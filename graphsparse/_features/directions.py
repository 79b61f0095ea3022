"""The features of a directed graph."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from .._graph import patches
from .._graph.graph import Graph
from .._graph.network import network
from .._graph.view import view
from .._kernels.interface.walks import Network
from ..io._links import Array, Links
from .changes import Changes
from .scoring import Asked, Features, Walkable, lists, scores
from .surroundings import Surroundings

_FLOW = "resource_allocation"


class Forward:
    """The reverse link, and walks along the edges. It builds no graph of its own."""

    def __init__(self, graph: Graph, cap: int) -> None:
        self._forward, self._net, self._cap = Walkable(graph), network(view(graph)), cap

    def after(self, changes: Changes) -> Self:
        other = copy.copy(self)
        other._net = changes.network(self._net, "forward")
        other._forward = self._forward._replace(patched=other._net)
        return other

    def candidates(self, sources: Array, k: int) -> Iterator[Array]:
        yield lists(self._forward, sources, k, _FLOW, self._cap)[0]
        owner, senders, _ = patches.rows_of(self._net.into, sources)
        yield np.stack([sources[owner], senders])

    def features(self, asked: Asked) -> Features:
        u, v = pairs = asked.pairs
        return {
            "reverse": patches.has(self._net.out, v, u),
            "in_degree_u": self._net.into.degree.numpy()[u],
            "out_degree_v": self._net.out.degree.numpy()[v],
            **scores(self._forward, pairs, on="common_neighbors", on_flow=_FLOW, on_l3="l3"),
        }


class Directions(Forward):
    """Also how often links are answered, and the other ways in which two edges can join a pair."""

    def __init__(self, links: Links, sided: Network, cap: int) -> None:
        super().__init__(links.graph(), cap)
        self._back = Walkable(replace(links, pairs=links.pairs[::-1].copy()).graph())
        self._either = Walkable(links.graph(kind="undirected"))
        self._sided = Surroundings.of_two_steps(sided)
        mutual = links.pair(links.keys)
        mutual = np.bincount(mutual[0, links.holds(mutual[::-1])], minlength=links.shape[0])
        degrees = (steps.degree.numpy() for steps in (self._net.into, self._net.out))
        self._answers, self._answered = (mutual / np.maximum(d, 1) for d in degrees)

    def after(self, changes: Changes) -> Self:
        other, either = super().after(changes), network(view(self._either.graph))
        other._back = self._back._replace(patched=other._net.reversed())
        other._either = self._either._replace(patched=changes.network(either, "either"))
        other._sided = replace(self._sided, net=changes.network(self._sided.net))
        return other

    def candidates(self, sources: Array, k: int) -> Iterator[Array]:
        yield from super().candidates(sources, k)
        yield lists(self._either, sources, k, _FLOW, self._cap)[0]

    def features(self, asked: Asked) -> Features:
        pairs = asked.pairs
        (u, v), out, into = pairs, self._net.out.degree.numpy(), self._net.into.degree.numpy()
        found = super().features(asked) | {
            "answers_u": self._answers[u],
            "answered_v": self._answered[v],
            **scores(self._back, pairs, back_flow=_FLOW),
            **scores(self._either, pairs, any_flow=_FLOW, any_jaccard="jaccard", any_l3="l3"),
        }
        for name, degree, first in ("targets", out, 0), ("sources", into, self._sided.net.split):
            shared = self._sided.sums(u + first, v + first)[0]
            found[f"same_{name}"] = shared / np.sqrt(degree[u] * degree[v]).clip(1)
        return found
