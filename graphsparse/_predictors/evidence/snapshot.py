"""One state of a graph, with all that can be said of its pairs. Parts are built at first use."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Protocol

import numpy as np

from ..._graph.graph import Graph
from ..._graph.view import view
from ..observed import Array, Observed, distinct, places
from .contacts import Contacts
from .kinds import Directions, Weights
from .recency import Recency, ages, fading
from .resemblance import Resemblance
from .scoring import Features, cap_for
from .structure import Reach, Structure
from .traits import Traits

#: How many candidates each scorer proposes for a source, at least, and how many hubs join them.
DEPTH, _HUBS = 40, 10
#: With more sources than this, the scorers propose half as many.
_MANY = 100_000
#: The age, as in `Recency`, at which an event's weight in the recent graph has fallen to 1 / e.
_RECENT = 0.1


class Witness(Protocol):
    def candidates(self, sources: Array, k: int) -> Iterator[Array]: ...
    def features(self, pairs: Array) -> Features: ...


class Snapshot:
    def __init__(self, links: Observed, traits: Traits | None, reach: Reach) -> None:
        self.links, self.traits, self.reach = links, traits, reach

    def of(self, links: Observed) -> "Snapshot":
        """Other links among the same nodes."""
        return Snapshot(links, self.traits, self.reach)

    @cached_property
    def graph(self) -> Graph:
        """As the user means it."""
        return self.links.graph(self.links.weight)

    @cached_property
    def plain(self) -> Graph:
        """Undirected and unweighted. A bipartite graph's rows come before its columns."""
        links, (m, n) = self.links, self.links.shape
        if links.kind == "bipartite":
            links = replace(links, pairs=links.pairs + np.array([[0], [m]]), shape=(m + n, m + n))
        return links.graph(kind="undirected")

    @property
    def cap(self) -> int:
        return cap_for(view(self.graph))

    @cached_property
    def contacts(self) -> Contacts:
        return Contacts(self.links)

    @cached_property
    def structure(self) -> Structure:
        return Structure(self.links, self.reach)

    @cached_property
    def _witnesses(self) -> list[Witness]:
        links, cap = self.links, self.structure.cap
        found: list[Witness] = [self.structure]
        if links.kind == "directed":
            found.append(Directions(links, cap))
        if links.weight is not None:
            found.append(Weights("weighted", links, links.weight, cap))
        if links.time is not None:
            age = ages(links.time)
            found += [Recency(links, age), Weights("recent", links, fading(age, _RECENT), cap)]
        if self.traits is not None:
            found.append(Resemblance(links, self.structure, self.traits))
        return found

    @cached_property
    def _popular(self) -> Array:
        return np.argsort(-self.structure.degree[self.structure.offset :], kind="stable")

    def candidates(self, sources: Array, k: int) -> Array:
        """At least `k` new pairs for each of the distinct sources, if it has that many; sorted."""
        depth = max(k, DEPTH // (1 + (self.links.shape[0] > _MANY)))
        found = [pairs for w in self._witnesses for pairs in w.candidates(sources, depth)]
        pairs = self._new([*found, self._with_hubs(sources, np.full(len(sources), _HUBS))])
        counts = pairs[0].searchsorted(sources, "right") - pairs[0].searchsorted(sources)
        if len(short := sources[counts < k]) == 0:
            return pairs
        enough = k + 1 + self.structure.degree[short].astype(np.int64)
        return self._new([pairs, self._with_hubs(short, enough)])

    def _with_hubs(self, sources: Array, counts: Array) -> Array:
        owners = sources.repeat(counts.clip(max=len(self._popular)))
        return np.stack([owners, self._popular[places(owners)]])

    def _new(self, found: list[Array]) -> Array:
        pairs = self.links.pair(distinct(np.concatenate([u << 32 | v for u, v in found])))
        return pairs[:, self.links.can_link(pairs) & ~self.links.holds(pairs)]

    def features(self, pairs: Array, names: Sequence[str] = ()) -> tuple[Array, list[str]]:
        """float32 `[F, B]` and the rows' names: those asked for, or all."""
        if self.links.undirected:  # the end of smaller degree goes first, so scores are symmetric
            order = self.structure.degree[pairs] * 2**31 + pairs
            pairs = np.where(order[0] > order[1], pairs[::-1], pairs)
        found = {name: x for w in self._witnesses for name, x in w.features(pairs).items()}
        names = list(names or sorted(found))
        return np.array([found[name] for name in names], np.float32).clip(-1e30, 1e30), names
