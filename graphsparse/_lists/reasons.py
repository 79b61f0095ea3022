"""Why a link is listed, in a line of text."""

from collections.abc import Iterator

import numpy as np
import torch

from .._evaluation.order import Array, best_of_each, places
from .._features.scoring import scores
from .._features.snapshot import Snapshot
from .._graph.graph import Graph
from .._graph.view import view
from .._structure.overlap import common_neighbors
from .._structure.two_hops import walk_overlap
from ..scorers import Distance

#: How many shared neighbours and how many paths are named.
_SHARED, _PATHS = 3, 2
#: The sets of the pairs that are explained together have at most about this many entries.
_ENTRIES = 1 << 22


class Reasons:
    """The first that applies, of: an earlier or a reverse link, shared neighbours, paths of three
    steps, similar features, the distance. Nodes of small degree are the strongest evidence."""

    def __init__(self, snapshot: Snapshot, texts: Array) -> None:
        self._snapshot, self._links, self._texts = snapshot, snapshot.links, texts
        self._offset = self._links.shape[0] * (self._links.kind == "bipartite")
        self._graph: Graph = snapshot.plain
        self._degree = view(self._graph).pattern.rowptr.diff().numpy()

    def of(self, pairs: Array) -> Array:
        why = np.full(pairs.shape[1], "", object)
        work = np.cumsum(self._degree[pairs[0]] + self._degree[pairs[1] + self._offset]) // _ENTRIES
        for left in np.split(np.arange(len(why)), np.flatnonzero(np.diff(work)) + 1):
            for kind in self._earlier, self._shared, self._paths, self._alike, self._far:
                for which, lines in kind(pairs[:, left]) if len(left) else ():
                    why[left[which]] += lines
                left = left[why[left] == ""]
        return why

    def _earlier(self, pairs: Array) -> Iterator[tuple[Array, Array | str]]:
        yield ~self._links.can_link(pairs), "the same node"
        yield (known := self._links.holds(pairs)), "linked before"
        if self._links.kind == "directed":
            yield ~known & self._links.holds(pairs[::-1]), "the reverse link exists"

    def _shared(self, pairs: Array) -> Iterator[tuple[Array, Array | str]]:
        if self._offset:
            return
        owner, nodes, _ = _entries(common_neighbors(self._graph, self._tensor(pairs)))
        best = best_of_each(owner, -self._degree[nodes], _SHARED)
        yield from _joined("shares ", ", ", owner[best], self._texts[nodes[best]])
        more = np.bincount(owner, minlength=pairs.shape[1]) - _SHARED
        yield more > 0, np.array([f" and {count} more" for count in more[more > 0]], object)

    def _paths(self, pairs: Array) -> Iterator[tuple[Array, Array | str]]:
        ends = self._tensor(pairs)
        owner, first, walks = _entries(walk_overlap(self._graph, ends))
        best = best_of_each(owner, walks / np.sqrt(self._degree[first]), _PATHS)
        owner, first = owner[best], first[best]
        rest = torch.stack([torch.from_numpy(first), ends[1, owner]])
        path, second, _ = _entries(common_neighbors(self._graph, rest))
        second = second[best_of_each(path, -self._degree[second], 1)]
        yield from _joined("via ", "; ", owner, self._texts[first] + " - " + self._texts[second])

    def _alike(self, pairs: Array) -> Iterator[tuple[Array, Array | str]]:
        if (vectors := self._snapshot.node_vectors) is not None and not self._offset:
            yield vectors.are_alike(pairs).sum(0) > 0, "similar features"

    def _far(self, pairs: Array) -> Iterator[tuple[Array, Array | str]]:
        nearness = scores(self._graph, self._tensor(pairs).numpy(), own=Distance(32))["own"]
        degrees = self._degree[pairs[1] + self._offset]
        lines = [
            f"{1 / near:.0f} steps apart" if near else f"no short path; the target's degree is {d}"
            for near, d in zip(nearness, degrees, strict=True)
        ]
        yield np.arange(len(lines)), np.array(lines, object)

    def _tensor(self, pairs: Array) -> torch.Tensor:
        return torch.from_numpy(np.stack([pairs[0], pairs[1] + self._offset]))


def _entries(rows: torch.Tensor) -> tuple[Array, Array, Array]:
    owner = torch.repeat_interleave(rows.crow_indices().diff())
    return owner.numpy(), rows.col_indices().numpy(), rows.values().numpy()


def _joined(start: str, comma: str, owner: Array, items: Array) -> Iterator[tuple[Array, Array]]:
    place = places(owner)
    for i in range(place.max(initial=-1) + 1):
        yield owner[place == i], (comma if i else start) + items[place == i]
