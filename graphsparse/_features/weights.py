"""What weights add."""

from collections.abc import Iterator

from .._graph.network import network
from .._graph.view import view
from ..io._links import Array, Links
from ..scorers import Walk
from .scoring import Features, lists, scores


class Weights:
    """The short walks once more, on a weighted graph."""

    def __init__(self, name: str, links: Links, weight: Array, cap: int) -> None:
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
