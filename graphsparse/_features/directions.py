"""What directions add."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._evaluation.order import places
from ..io._links import Array, Links
from .scoring import Asked, Features, lists, scores


class Directions:
    """Reciprocity, and the four ways in which two edges can join a pair."""

    def __init__(self, links: Links, cap: int) -> None:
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

    def features(self, asked: Asked) -> Features:
        pairs = asked.pairs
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
