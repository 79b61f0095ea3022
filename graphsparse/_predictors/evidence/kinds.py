"""What directions and weights add."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._graph.network import network
from ..._graph.view import view
from ...scorers import Walk
from ..observed import Array, Observed, places
from .scoring import Features, lists, scores


class Directions:
    """Reciprocity, and the four ways in which two edges can join a pair."""

    def __init__(self, links: Observed, cap: int) -> None:
        self._links, self._cap = links, cap
        self._forward, self._either = links.graph(), links.graph(kind="undirected")
        self._back = replace(links, pairs=links.pairs[::-1].copy()).graph()
        self._out, self._in = (
            g.adj.crow_indices().diff().numpy() for g in (self._forward, self._back)
        )
        mutual = links.pair(links.keys)
        mutual = np.bincount(mutual[0, links.holds(mutual[::-1])], minlength=links.shape[0])
        self._answers, self._answered = (mutual / np.maximum(d, 1) for d in (self._in, self._out))

    def candidates(self, sources: Array, k: int) -> Iterator[Array]:
        for graph in self._forward, self._either:
            yield lists(graph, sources, k, "resource_allocation", self._cap)[0]
        owners = sources.repeat(self._in[sources])
        at = self._back.adj.crow_indices().numpy()[owners] + places(owners)
        yield np.stack([owners, self._back.adj.col_indices().numpy()[at]])

    def features(self, pairs: Array) -> Features:
        (u, v), flow = pairs, "resource_allocation"
        return {
            "reverse": self._links.holds(pairs[::-1]),
            "in_degree_u": self._in[u],
            "out_degree_v": self._out[v],
            "answers_u": self._answers[u],
            "answered_v": self._answered[v],
            **scores(self._forward, pairs, on="common_neighbors", on_flow=flow, on_l3="l3"),
            **scores(self._back, pairs, back_flow=flow),
            **scores(self._either, pairs, any_flow=flow, any_jaccard="jaccard", any_l3="l3"),
            # Bare matrices compare rows: the targets that the two share, and the sources.
            **scores(self._forward.adj, pairs, same_targets="cosine"),
            **scores(self._back.adj, pairs, same_sources="cosine"),
        }


class Weights:
    """The short walks once more, on a weighted graph."""

    def __init__(self, name: str, links: Observed, weight: Array, cap: int) -> None:
        self._name, self._undirected, self._cap = name, links.undirected, cap
        self._graph = links.graph(weight, "undirected" if links.undirected else "bipartite")

    def candidates(self, sources: Array, k: int) -> Iterator[Array]:
        yield lists(self._graph, sources, k, Walk(0, 1, 1, 0), self._cap)[0]

    def features(self, pairs: Array) -> Features:
        net = network(view(self._graph))
        methods: dict = {"l3": "l3", "flow3": Walk(0, 1, 1, 0), "even3": Walk(0.5, 1, 1, 0.5)}
        if self._undirected:
            methods |= {"flow2": "resource_allocation", "even2": Walk(0.5, 1, 0.5)}
        found, degree = scores(self._graph, pairs, **methods), net.out.degree.numpy()
        found |= {"degree_u": degree[pairs[0]], "degree_v": degree[pairs[1] + net.split]}
        return {f"{self._name}_{name}": values for name, values in found.items()}
