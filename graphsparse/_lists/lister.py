"""Each source's likeliest new links, by any model on any graph."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .._evaluation.order import Array, places
from .._features.pairs import NO_PAIRS, ordered_keys
from .._features.snapshot import Snapshot
from .._models.model import Model, Scored
from ..io._links import Links, among, distinct

#: A block has at most this many sources, for any number of ranks, so each block has one result.
_SOURCES = 2048
#: It has fewer where its lists would hold more pairs than this.
_PAIRS = 1 << 19
#: In a graph with at most this many pairs, every pair is a candidate.
_FEW_PAIRS = 1 << 17
#: The first candidates of a source are at least this many.
_FEWEST = 10


@dataclass(frozen=True, eq=False)
class Lister:
    """Makes a model's lists on a snapshot.

    Attributes:
        excluded: pairs that are never listed, in any order. Lists stay full without them.
    """

    snapshot: Snapshot
    model: Model
    excluded: Array = field(default_factory=lambda: NO_PAIRS)

    @property
    def depth(self) -> int:
        """How many places of a list the first candidates fill."""
        m, n = self.snapshot.outline.shape
        return n if m * n <= _FEW_PAIRS else self.snapshot.depth

    def scores(self, pairs: Array) -> Array:
        return self.model.scores(self.snapshot, pairs)

    def blocks(self, sources: Array, k: int, most: int = _SOURCES) -> list[Array]:
        size = min(most, max(_PAIRS // max(min(k, self.snapshot.outline.shape[1]), 1), 1))
        return np.split(sources, range(size, len(sources), size)) if len(sources) else []

    def all_lists(self, sources: Array, k: int) -> Scored:
        return Scored.joined(self.lists(block, k) for block in self.blocks(sources, k))

    def first_candidates(self, sources: Array) -> Scored:
        """What the first `depth` places are chosen from, each source's best first."""
        found = self._first_candidates(sources)
        return found if self.model.is_exact else found.best(len(found.scores))

    def lists(self, sources: Array, k: int) -> Scored:
        """The best `k` of each of the ascending sources. A longer list continues a shorter one.

        So the first candidates do not depend on `k`, and deeper ones only fill later places.
        """
        k = min(k, self.snapshot.outline.shape[1])
        if self.model.is_exact:
            return self.model.candidates(self.snapshot, sources, k, self._excluded(sources))
        found = Scored.joined(self._rounds(sources, k))
        found = found.take(np.argsort(found.pairs[0], kind="stable"))
        return found.take(places(found.pairs[0]) < k)

    def _first_candidates(self, sources: Array) -> Scored:
        is_whole = self.model.is_exact or self.depth == self.snapshot.outline.shape[1]
        fewest = self.depth if is_whole else _FEWEST
        return self.model.candidates(self.snapshot, sources, fewest, self._excluded(sources))

    def _rounds(self, sources: Array, k: int) -> Iterator[Scored]:
        """Four times as deep in each, for the sources whose lists are still short."""
        depth, listed = self.depth, NO_PAIRS
        found = self._first_candidates(sources)
        while True:
            yield (found := found.best(min(depth, k)))
            listed = np.hstack([listed, found.pairs])
            counts = np.bincount(sources.searchsorted(listed[0]), minlength=len(sources))
            if depth >= self.snapshot.outline.shape[1] or not len(short := sources[counts < k]):
                return
            depth *= 4
            keys = np.r_[ordered_keys(listed), ordered_keys(self._excluded(short))]
            found = self.model.candidates(self.snapshot, short, depth, Links.pair(np.sort(keys)))

    def _excluded(self, sources: Array) -> Array:
        """Those that start at the ascending sources, sorted."""
        if len(sources) == 0 or self.excluded.size == 0:
            return NO_PAIRS
        start, stop = self._keys.searchsorted([sources[0] << 32, sources[-1] + 1 << 32])
        pairs = Links.pair(self._keys[start:stop])
        return pairs[:, among(pairs[0], sources)]

    @cached_property
    def _keys(self) -> Array:
        pairs = self.excluded
        if self.snapshot.outline.undirected:
            pairs = np.hstack([pairs, pairs[::-1]])
        return distinct(ordered_keys(pairs))

    def reversed(self) -> "Lister":
        """Lists each target's sources. Its pairs are (target, source)."""
        model = _Reversed(self.model, self.snapshot)
        return Lister(self.snapshot.turned, model, self.excluded[::-1])


@dataclass(frozen=True, eq=False)
class _Reversed(Model):
    """The turned graph gives the candidates, and the graph as it is gives their scores."""

    model: Model
    original: Snapshot

    def scores(self, snapshot: Snapshot, pairs: Array) -> Array:
        return self.model.scores(self.original, pairs[::-1])

    def candidates(self, snapshot: Snapshot, sources: Array, k: int, excluded: Array) -> Scored:
        if not self.model.is_exact:
            return super().candidates(snapshot, sources, k, excluded)
        pairs = self.model.candidates(snapshot, sources, max(k, snapshot.depth), excluded).pairs
        return Scored(pairs, self.scores(snapshot, pairs))
