"""All that a fitted predictor knows, and its answers by id."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .evidence.snapshot import Snapshot
from .inputs import Columns
from .models import ByScorer, Model
from .names import Names
from .observed import Array, among, best_of_each, places
from .repeats import Repeats

#: Sources are listed this many at a time, or fewer where that would make more pairs than this.
_SOURCES, _PAIRS = 2048, 1 << 21
#: The length of the lists in which the best pairs of the whole graph are first sought.
_FIRST_LOOK = 20


@dataclass(frozen=True, eq=False)
class Fitted:
    names: Names
    columns: Columns
    snapshot: Snapshot
    chosen: list[str]  # the report's rows that are in use; the first is for new links
    model: Model
    repeats: Repeats | None = None
    report: dict[str, list[float]] | None = None

    def scores(self, pairs: Array) -> Array:
        links = self.snapshot.links
        if isinstance(self.model, ByScorer) and self.model.calibration is None:
            return self.model.scores(self.snapshot, pairs)
        known = links.holds(pairs)
        scores, new = known.astype(np.float64), ~known & links.can_link(pairs)
        if new.any():
            scores[new] = self.model.scores(self.snapshot, pairs[:, new])
        if self.repeats is not None and known.any():
            scores[known] = self.repeats.scores(self.snapshot, pairs[:, known])
        return scores

    def lists(self, sources: Array, k: int, repeats: bool = False) -> Iterator[tuple[Array, Array]]:
        """Pairs and scores for distinct ascending sources, a block at a time."""
        links, k = self.snapshot.links, min(k, self.snapshot.links.shape[1])
        size = min(_SOURCES, max(_PAIRS // max(4 * k, 1), 1))
        for block in np.split(sources, range(size, len(sources), size)):
            pairs, scores = self.model.lists(self.snapshot, block, k)
            if repeats:
                known = links.pair(links.keys)
                known = np.hstack([known, known[::-1]]) if links.undirected else known
                known = known[:, among(known[0], block)]
                pairs, scores = np.hstack([pairs, known]), np.r_[scores, self.scores(known)]
                best = best_of_each(pairs[0], scores, k)
                pairs, scores = pairs[:, best], scores[best]
            yield pairs, scores

    def top(self, sources: Array, n: int) -> Iterator[tuple[Array, Array]]:
        """The best `n` distinct pairs so far, after each block of sources.

        A source is listed again, at greater length, while the end of its list is among them.
        """
        links, k = self.snapshot.links, min(n, _FIRST_LOOK)
        best, best_scores = np.zeros((2, 0), np.int64), np.zeros(0)
        while True:
            ends = []
            for pairs, scores in self.lists(sources, k):
                is_end = places(pairs[0]) == k - 1
                ends.append((pairs[0, is_end], scores[is_end]))
                best, best_scores = np.hstack([best, pairs]), np.r_[best_scores, scores]
                order = np.lexsort((best[1], best[0], -best_scores))[: 4 * n]
                firsts = np.unique(links.key(best[:, order]), return_index=True)[1]
                order = order[np.sort(firsts)[:n]]
                best, best_scores = best[:, order], best_scores[order]
                yield best, best_scores
            sources, last = map(np.concatenate, zip(*ends, strict=True))
            sources = sources[last > best_scores[-1]] if 0 < n == len(best_scores) else sources
            if k >= n or len(sources) == 0:
                return
            k = min(n, 4 * k)
