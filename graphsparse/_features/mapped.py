"""A snapshot of a graph that stays in its file. It keeps a few numbers for each node.

Its pairs have the features of their degrees and short walks. It hides links by patching the rows
of a bounded sample of sources, so what is learned from it costs the same at any size.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from .._evaluation.order import places
from .._graph import patches, patterns
from .._graph.containers import Kind
from .._graph.graph import Graph, around_pattern
from .._graph.network import network
from .._graph.view import view
from .._kernels.interface.walks import Network
from ..io._links import Array, Links
from .changes import Changes
from .directions import Forward
from .pairs import NO_PAIRS
from .scoring import HUB, Walkable
from .snapshot import FeatureGroup, InMemory, Snapshot
from .structure import FeatureBudget, Structure
from .surroundings import Surroundings

#: A mapped graph with more entries than this is not read into memory.
LARGE = 20_000_000
#: Lists are filled up from at most this many of the most popular targets.
_POPULAR = 1 << 20


class Mapped(Snapshot):
    budget = FeatureBudget(False, False, False, False)

    def __init__(self, graph: Graph, cap: int = 0) -> None:
        self.graph, self.max_neighbors = graph, cap

    @property
    def links(self) -> NoReturn:  # type: ignore[override]
        raise ValueError(
            f"this needs the graph in memory, but one with over {LARGE:,} entries stays in its "
            "file, where it gives lists, scores and report_; to read it, fit on Graph.load(path)"
        )

    @property
    def merged(self) -> InMemory:
        return self.links

    def __reduce__(self) -> tuple[Any, ...]:
        return Mapped, (self.graph, self.max_neighbors)

    def __repr__(self) -> str:
        return f"Mapped({self.graph})"

    def without(self, pairs: Array) -> "Mapped":
        """With those links taken for absent."""
        hidden = Changes.none(self.outline, self.sided)
        return _Hiding(self, hidden, self.max_neighbors).without(pairs)

    def capped(self, cap: int) -> "Mapped":
        return Mapped(self.graph, cap)

    def sampled_sources(self, most: int, links: int, rng: np.random.Generator) -> Array:
        """Ascending: `most` of them at random, or fewer if they have about so many `links`."""
        count, degree = self.outline.shape[0], self.sided.out.degree.numpy()
        sources = rng.choice(count, min(most, count), replace=False)
        return np.sort(sources[degree[sources].clip(max=HUB).cumsum() <= max(links, HUB)])

    @cached_property
    def outline(self) -> Links:
        return Links(NO_PAIRS, self.graph.shape, self.graph.kind)

    @property
    def size_in_rows(self) -> int:
        return view(self.graph).pattern.num_entries // (1 + self.outline.undirected)

    def is_unseen(self, pairs: Array) -> Array:
        degree = self.sided.out.degree.numpy()
        return (degree[pairs[0]] == 0) | (degree[pairs[1] + self.sided.split] == 0)

    @property
    def walkable(self) -> Walkable:
        return Walkable(self.graph)

    @cached_property
    def _sided_graph(self) -> Graph:
        kind: Kind = "undirected" if self.outline.undirected else "bipartite"
        return around_pattern(view(self.graph).pattern, kind)

    @cached_property
    def sided(self) -> Network:
        return network(view(self._sided_graph))

    @property
    def plain(self) -> Network:
        """A directed graph has no room to be made undirected too."""
        return self.sided

    @cached_property
    def turned(self) -> Snapshot:
        if self.outline.undirected:
            return self
        pattern = view(self.graph).pattern.cached(patterns.transposed)
        return Mapped(around_pattern(pattern, self.graph.kind), self.max_neighbors)

    @cached_property
    def structure(self) -> Structure:
        return Structure(self._sided_graph, self.budget, self.max_neighbors, self._cut_short)

    def _cut_short(self, net: Network, cap: int) -> Surroundings:
        """Walks leave a hub by evenly spaced edges. Reweighting them would copy the whole graph."""
        rowptr, col = net.out.pattern.rowptr.numpy(), net.out.pattern.col.numpy()
        hubs = np.flatnonzero(net.out.degree.numpy() > cap) if cap else NO_PAIRS[0]
        if len(hubs) == 0:
            return Surroundings(net, net.out)
        owner = np.arange(len(hubs)).repeat(cap)
        at = rowptr[hubs][owner] + places(owner) * (rowptr[hubs + 1] - rowptr[hubs])[owner] // cap
        middle = patches.with_rows(net.out, hubs, owner << 32 | col[at], None)
        return Surroundings(net, patches.readable(middle), is_symmetric=False)

    @cached_property
    def _groups(self) -> list[FeatureGroup]:
        is_directed = self.outline.kind == "directed"
        return [self.structure, *([Forward(self.graph, self.structure.cap)] if is_directed else [])]

    @cached_property
    def _popular(self) -> Array:
        degree = self.sided.out.degree.numpy()[self.sided.split :]
        least = np.partition(degree, at := max(len(degree) - _POPULAR, 0))[at]
        nodes = np.flatnonzero(degree >= least)
        return nodes[np.argsort(-degree[nodes], kind="stable")][:_POPULAR]


class _Hiding(Mapped):
    """The `whole` graph, with its `hidden` links patched out."""

    def __init__(self, whole: Mapped, hidden: Changes, cap: int) -> None:
        super().__init__(whole.graph, cap)
        self._whole, self._hidden = whole, hidden

    def without(self, pairs: Array) -> Mapped:
        hidden = self._hidden.followed_by(replace(self.outline, pairs=pairs), is_removal=True)
        return _Hiding(self._whole, hidden, self.max_neighbors)

    def capped(self, cap: int) -> Mapped:
        return _Hiding(self._whole, self._hidden, cap)

    @property
    def walkable(self) -> Walkable:
        return self._hidden.walkable(self.graph)

    @cached_property
    def sided(self) -> Network:
        return self._hidden.network(self._whole.sided)

    @cached_property
    def structure(self) -> Structure:
        return self._whole.structure.after(self._hidden)

    @cached_property
    def _groups(self) -> list[FeatureGroup]:
        return [self.structure, *(x.after(self._hidden) for x in self._whole._groups[1:])]

    @cached_property
    def _popular(self) -> Array:
        return self._whole._popular
