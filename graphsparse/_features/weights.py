"""The features of a graph with weights."""

import copy
from collections.abc import Callable, Iterator
from typing import Self

import numpy as np

from .._graph.network import network
from .._graph.view import view
from .._kernels.interface.surroundings import Wanted
from ..io._links import Array, Links
from .changes import Changes
from .scoring import Asked, Features
from .surroundings import Surroundings


class Weights:
    """The short walks once more, on a weighted graph."""

    def __init__(self, name: str, links: Links, weigh: Callable[[Links], Array], cap: int) -> None:
        self._weigh, weight = weigh, weigh(links)
        self._name, self._steps = name, "23" if links.undirected else "3"
        net = network(view(links.graph(weight, "undirected" if links.undirected else "bipartite")))
        self._walks = Surroundings.of(net, cap)

    def after(self, changes: Changes) -> Self:
        other = copy.copy(self)
        other._walks = self._walks.after(changes, self._weigh(changes.rows))
        return other

    def candidates(self, sources: Array, k: int) -> Iterator[Array]:
        yield self._walks.candidates(sources, Wanted(flow3=k))

    def features(self, asked: Asked) -> Features:
        net, walks = self._walks.net, self._walks.features(asked)
        d_u, d_v = net.out.degree.numpy()[asked.pairs + np.array([[0], [net.split]])]
        found = {"l3": walks["l3"], "degree_u": d_u, "degree_v": d_v}
        for steps in self._steps:
            found[f"flow{steps}"] = flow = walks[f"flow{steps}"]
            found[f"even{steps}"] = flow / np.sqrt(d_u * d_v).clip(1e-300)
        return {f"{self._name}_{name}": values for name, values in found.items()}
