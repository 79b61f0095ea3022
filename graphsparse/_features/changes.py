"""The few links that came or went since a graph was built, and its networks with them."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np

from .._graph import patches
from .._graph.graph import Graph
from .._graph.network import network
from .._graph.view import view
from .._kernels.interface.walks import Network, Steps
from ..io._links import Array, Links
from .scoring import Walkable

#: How a link (u, v) stands in a network's rows. With "either", so may its reverse.
Way: TypeAlias = Literal["forward", "backward", "both", "either"]


@dataclass(frozen=True, eq=False)
class Changes:
    """Rows that were added or removed.

    Attributes:
        rows: in the order in which they came, and with the graph's present shape.
        sided: the graph before them; see `Snapshot.sided`.
        applied: the latest version of each of that graph's steps, with its number of changes.
    """

    rows: Links
    is_removal: Array
    sided: Network
    applied: dict[tuple[Steps, Way], tuple[Steps, int]] = field(default_factory=dict)

    @staticmethod
    def none(outline: Links, sided: Network) -> "Changes":
        return Changes(outline, np.zeros(0, bool), sided)

    def followed_by(self, rows: Links, is_removal: bool) -> "Changes":
        marks = np.append(self.is_removal, np.full(len(rows), is_removal))
        return Changes(self.rows.followed_by(rows), marks, self.sided, self.applied.copy())

    def runs(self, start: int = 0) -> list[slice]:
        """Of additions alone, or of removals alone."""
        cuts = start + 1 + np.flatnonzero(np.diff(self.is_removal[start:]))
        return [slice(a, b) for a, b in pairwise([start, *cuts, len(self.rows)]) if a < b]

    def holds(self, pairs: Array) -> Array:
        sided = self.sided
        return patches.has(
            self.steps(sided.out, "both", sided.split), pairs[0], pairs[1] + sided.split
        )

    def network(self, net: Network, way: Way = "both", weight: Array | None = None) -> Network:
        """`weight` is that of each of the rows."""
        out = self.steps(net.out, way, net.split, weight)
        into = self.steps(net.into, "backward", 0, weight) if way == "forward" else out
        return replace(net, out=out, into=into)

    def walkable(self, graph: Graph, weight: Array | None = None) -> Walkable:
        """`graph` with these changes, for scorers."""
        way: Way = "forward" if graph.kind == "directed" else "both"
        return Walkable(graph, self.network(network(view(graph)), way, weight))

    def steps(self, whole: Steps, way: Way, split: int, weight: Array | None = None) -> Steps:
        steps, done = self.applied.get((whole, way), (whole, 0))
        for run in self.runs(done):
            pairs, own = self.rows.pairs[:, run], None if weight is None else weight[run]
            if self.is_removal[run.start] and way == "either":
                pairs = pairs[:, ~self.holds(pairs[::-1])]
            u, v = (pairs[1], pairs[0]) if way == "backward" else (pairs[0], pairs[1] + split)
            if way in ("both", "either"):
                u, v = np.append(u, v), np.append(v, u)
                own = None if own is None else np.tile(own, 2)
            if self.is_removal[run.start]:
                steps = patches.without_edges(steps, u, v)
            else:
                steps = patches.with_edges(steps, u, v, own)
        self.applied[whole, way] = steps, len(self.rows)
        return patches.readable(steps)
