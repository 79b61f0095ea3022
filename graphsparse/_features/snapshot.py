"""One state of a graph, with the candidates and the features of its pairs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, Protocol, Self

import numpy as np
import torch
from torch import Tensor

from .._evaluation.order import places
from .._graph import patches
from .._graph.convert import to_edge_index
from .._graph.graph import Graph
from .._graph.network import network
from .._graph.view import view
from .._kernels.interface.walks import Network
from ..distributed._sharing import num_sharing, shared
from ..io._links import Array, Links, among, distinct
from .changes import Changes
from .contacts import Contacts
from .directions import Directions
from .feature_similarity import FeatureSimilarity
from .node_vectors import NodeVectors
from .pairs import NO_PAIRS, counts_from, ordered_keys
from .recency import Recency, ages, fading
from .scoring import Asked, Features, Walkable
from .structure import FeatureBudget, Structure
from .weights import Weights

#: How many candidates each scorer proposes for a source.
_DEPTH = 40
#: With more sources than this, the scorers propose half as many.
_MANY_SOURCES = 100_000
#: This many of the most popular targets are candidates of every source.
_HUBS = 10
#: The age, as in `Recency`, at which an event's weight in the recent graph has fallen to 1 / e.
_RECENT = 0.1
#: Candidates are found for this many sources at a time, which bounds the temporaries.
_BLOCK = 4096
#: A weight counts as at most this many units, or this fraction of one, so products stay finite.
_WIDEST_RATIO = 1e9
#: A graph with this many rows takes changes without being built anew. It has room for this share
#: of further nodes, and for this many besides.
LIVE_ROWS, _ROOM, _SPARE = 5000, 0.01, 64


class FeatureGroup(Protocol):
    """A new group is a file with such a class, and an entry in `InMemory._groups`."""

    def candidates(self, sources: Array, k: int) -> Iterator[Array]:
        """Pairs `[2, K]` that its features favour, about `k` for each source."""

    def features(self, asked: Asked) -> Features:
        """By name, a value for each pair."""

    def after(self, changes: Changes) -> Self:
        """A copy for the changed graph, made at the cost of the changes."""


class Snapshot(ABC):
    """What a model asks of a graph, wherever that is held. Each part is built at its first use.

    Attributes:
        max_neighbors: walks leave a node by a sample of at most this many edges; 0 for all.
        device: where scorers run. Features are always computed on the CPU.
        weight_unit: the weight that counts as 1, so that results do not depend on the weights'
            scale. Without it, they count as they are.
    """

    links: Links
    budget: FeatureBudget
    node_vectors: NodeVectors | None = None
    max_neighbors: int = 0
    device: torch.device | str = "cpu"
    weight_unit: float | None = None

    @property
    @abstractmethod
    def merged(self) -> "InMemory":
        """The same graph in memory, with no change pending."""

    @property
    @abstractmethod
    def outline(self) -> Links:
        """No rows, but the links' shape, kind and columns."""

    @property
    @abstractmethod
    def size_in_rows(self) -> int:
        """The number of links or, with times, of events."""

    @property
    @abstractmethod
    def walkable(self) -> Walkable:
        """`graph`, for scorers."""

    @property
    @abstractmethod
    def sided(self) -> Network:
        """Unweighted, with each node of a directed graph once as a source and once as a target."""

    @property
    @abstractmethod
    def plain(self) -> Network:
        """Undirected and unweighted."""

    @property
    @abstractmethod
    def turned(self) -> "Snapshot":
        """With sources and targets swapped."""

    @property
    @abstractmethod
    def structure(self) -> Structure:
        """The first group of features, which every graph has."""

    @property
    @abstractmethod
    def _groups(self) -> list[FeatureGroup]:
        """All groups of features that the graph has."""

    @property
    @abstractmethod
    def _popular(self) -> Array:
        """The targets, by falling degree."""

    @staticmethod
    def of_graph(graph: Graph, x: Tensor | None = None) -> "Snapshot":
        """Only a float matrix `x` counts as features; a bipartite graph's rows come first."""
        links = Links(to_edge_index(graph.adj)[0].numpy(force=True), graph.shape, graph.kind)
        links, features = links.tidied(), None
        if x is not None and x.dim() == 2 and x.is_floating_point():
            split = graph.shape[0] * (graph.kind == "bipartite")
            features = NodeVectors.of(x.to_dense().float().numpy(force=True), split)
        snapshot = InMemory(links, FeatureBudget.of(links), features, device=graph.device)
        vars(snapshot)["graph"] = graph
        return snapshot

    def of(self, links: Links) -> "Snapshot":
        """Other links among the same nodes."""
        return replace(self.merged, links=links)

    def capped(self, cap: int) -> "Snapshot":
        """With that as its `max_neighbors`."""
        return replace(self.merged, max_neighbors=cap)

    @property
    def is_timed(self) -> bool:
        return self.outline.time is not None

    @property
    def roomy_vectors(self) -> NodeVectors | None:
        """The node vectors, numbered as in `plain`; see `InMemory.roomy`."""
        return None

    def key(self, pairs: Array) -> Array:
        """One number for each link, however it is asked about."""
        return self.outline.key(pairs)

    def allows(self, pairs: Array) -> Array:
        return self.outline.can_link(pairs)

    def holds(self, pairs: Array) -> Array:
        """As `Links.holds`, and quicker, for nodes of the graph."""
        return patches.has(self.sided.out, pairs[0], pairs[1] + self.sided.split)

    def leaving(self, sources: Array) -> Array:
        """The linked pairs of the ascending sources."""
        owner, targets, _ = patches.rows_of(self.sided.out, sources)
        return np.stack([sources[owner], targets - self.sided.split])

    def is_cold(self, nodes: Array, end: int) -> Array:
        """Whether each of the sources or targets came with features alone, and has no link yet."""
        nodes, vectors = nodes + end * self.plain.split, self.roomy_vectors
        if vectors is None or vectors.is_new is None:
            return np.zeros(len(nodes), bool)
        return vectors.is_new[nodes] & (self.plain.out.degree.numpy()[nodes] == 0)

    def is_unseen(self, pairs: Array) -> Array:
        """Whether an end has no link. Its id may lie past the shape."""
        seen = self.links.pairs if self.links.kind == "bipartite" else [self.links.pairs] * 2
        return ~np.isin(pairs[0], seen[0]) | ~np.isin(pairs[1], seen[1])

    @cached_property
    def graph(self) -> Graph:
        """As the user means it."""
        return self.links.graph(in_units(self.links, self.weight_unit)).to(self.device)

    @cached_property
    def contacts(self) -> Contacts:
        return Contacts(self.links)

    @property
    def depth(self) -> int:
        """How many candidates each scorer proposes for a source, at least."""
        return _DEPTH // 2 if self.outline.shape[0] > _MANY_SOURCES else _DEPTH

    def prepare(self) -> None:
        """Ranks that share work must build its tables together, before they part."""
        if num_sharing() > 1:
            _ = self._groups

    def candidates(self, sources: Array, k: int = 0, excluded: Array = NO_PAIRS) -> Array:
        """New pairs, sorted: at least `k` for each of the ascending sources that has so many.

        Args:
            excluded: pairs that are no candidates, sorted.
        """
        blocks = np.split(sources, range(_BLOCK, len(sources), _BLOCK))
        self.prepare()
        return np.hstack(list(shared(lambda own: self._candidates(own, k, excluded), blocks)))

    def _candidates(self, sources: Array, k: int, excluded: Array) -> Array:
        # Walks propose nothing to a source that has no link, so its list chooses among more hubs.
        # With k = 0 no list is made: the candidates are then examples to learn from.
        is_alone = (self.sided.out.degree.numpy()[sources] == 0) & (k > 0)
        found = [self._with_hubs(sources, np.where(is_alone, self.depth, _HUBS))]
        if k < self.outline.shape[1]:  # or else the hubs below are all targets
            depth = max(k, self.depth)
            found += [pairs for group in self._groups for pairs in group.candidates(sources, depth)]
        pairs = self._new(found, excluded)
        if len(short := sources[counts_from(pairs, sources) < k]) == 0:
            return pairs
        return self._new([pairs, self.popular_pairs(short, k, excluded)], excluded)

    def popular_pairs(self, sources: Array, k: int, excluded: Array) -> Array:
        """As `candidates`, with the most popular targets alone."""
        degree = self.sided.out.degree.numpy()[sources].astype(np.int64)
        counts = k + 1 + degree + counts_from(excluded, sources)
        return self._new([self._with_hubs(sources, counts)], excluded)

    def popularity(self, pairs: Array) -> Array:
        """The share of all sources that link to each target."""
        return self.sided.out.degree.numpy()[pairs[1] + self.sided.split] / self.outline.shape[0]

    def _with_hubs(self, sources: Array, counts: Array) -> Array:
        owners = sources.repeat(counts.clip(max=len(self._popular)))
        return np.stack([owners, self._popular[places(owners)]])

    def _new(self, found: list[Array], excluded: Array) -> Array:
        keys = distinct(np.concatenate([ordered_keys(pairs) for pairs in found]))
        pairs = Links.pair(keys[~among(keys, ordered_keys(excluded))])
        return pairs.compress(self.allows(pairs) & ~self.holds(pairs), axis=1)

    def features(self, pairs: Array, names: Sequence[str] = ()) -> tuple[Array, list[str]]:
        """float32 `[F, B]` and the rows' names: those asked for, or all."""
        asked = Asked(pairs, pairs)
        if self.outline.undirected:
            order = self.structure.degree[pairs] * 2**31 + pairs
            is_turned = order[0] > order[1]
            asked = Asked(np.where(is_turned, pairs[::-1], pairs), pairs, is_turned)
        found = {name: x for group in self._groups for name, x in group.features(asked).items()}
        names = list(names or sorted(found))
        table = np.empty((len(names), pairs.shape[1]), np.float32)
        for row, name in zip(table, names, strict=True):
            row[:] = found[name]
        return table.clip(-1e30, 1e30, out=table), names


@dataclass(frozen=True, eq=False)
class InMemory(Snapshot):
    """A snapshot that is built from its rows."""

    links: Links
    budget: FeatureBudget
    node_vectors: NodeVectors | None = None
    max_neighbors: int = 0
    device: torch.device | str = "cpu"
    weight_unit: float | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what has been built, which is large, and which torch cannot copy."""
        return InMemory, tuple(getattr(self, field.name) for field in fields(self))

    @property
    def merged(self) -> "InMemory":
        return self

    @cached_property
    def outline(self) -> Links:
        return self.links[:0]

    @property
    def size_in_rows(self) -> int:
        return len(self.links)

    @cached_property
    def can_change(self) -> bool:
        """Whether a few changes can be patched in, as `Live` does."""
        is_large = len(self.links) >= LIVE_ROWS
        return is_large and not self.links.is_mirrored and str(self.device) == "cpu"

    @cached_property
    def roomy(self) -> Links:
        """With spare nodes, which later ones take without moving any other."""
        if len(self.links) < LIVE_ROWS:
            return self.links
        m, n = (int(size * (1 + _ROOM)) + _SPARE for size in self.links.shape)
        vars(links := replace(self.links, shape=(m, n)))["keys"] = self.links.keys
        return links

    @property
    def roomy_vectors(self) -> NodeVectors | None:
        return self.node_vectors and self.node_vectors.padded(self.roomy.shape)

    @cached_property
    def roomy_graph(self) -> Graph:
        return self.roomy.graph(in_units(self.links, self.weight_unit))

    @property
    def walkable(self) -> Walkable:
        return Walkable(self.graph)

    @cached_property
    def _sided_graph(self) -> Graph:
        return self.roomy.graph(kind="undirected" if self.links.undirected else "bipartite")

    @cached_property
    def sided(self) -> Network:
        return network(view(self._sided_graph))

    @cached_property
    def plain(self) -> Network:
        is_directed = self.links.kind == "directed"
        return network(view(self.roomy.graph(kind="undirected"))) if is_directed else self.sided

    @cached_property
    def turned(self) -> "InMemory":
        links, features = self.links, self.node_vectors
        if links.undirected:
            return self
        if features is not None and features.split:
            vectors = np.roll(features.vectors, -features.split, axis=0)
            features = NodeVectors(vectors, links.shape[1])
        links = replace(links, pairs=links.pairs[::-1].copy(), shape=links.shape[::-1])
        return replace(self, links=links, node_vectors=features)

    @cached_property
    def structure(self) -> Structure:
        return Structure(self._sided_graph, self.budget, self.max_neighbors)

    @cached_property
    def _groups(self) -> list[FeatureGroup]:
        links, net, cap = self.roomy, self.structure.net, self.structure.hub_cap
        found: list[FeatureGroup] = [self.structure]
        if links.kind == "directed":
            found.append(Directions(links, net, self.structure.cap))
        if links.weight is not None:
            found.append(Weights("weighted", links, partial(in_units, unit=self.weight_unit), cap))
        if links.time is not None:
            age = ages(links.time)

            def freshness(rows: Links) -> Array:
                return fading(age if rows is links else np.zeros(len(rows)), _RECENT)

            found += [Recency(links, age), Weights("recent", links, freshness, cap)]
        if (vectors := self.roomy_vectors) is not None:
            found.append(FeatureSimilarity(links, net, vectors))
        return found

    @cached_property
    def _popular(self) -> Array:
        degree = self.sided.out.degree.numpy()[self.sided.split :][: self.links.shape[1]]
        return np.argsort(-degree, kind="stable")


def in_units(links: Links, unit: float | None) -> Any:
    """Their weights, if they have any."""
    if links.weight is None or unit is None:
        return links.weight
    return (links.weight / unit).clip(1 / _WIDEST_RATIO, _WIDEST_RATIO)
