"""A model whose lists hold only certain targets, and are full all the same."""

from dataclasses import dataclass

import numpy as np

from .._evaluation.order import Array
from .._features.pairs import is_among
from .._features.snapshot import Snapshot
from .._models.model import Model, Scored
from ..io._links import among


@dataclass(frozen=True, eq=False)
class Among(Model):
    """Scores all the allowed targets or searches deeper for them, whichever is less work."""

    model: Model
    allowed: Array  # ascending
    lists_known: bool

    def scores(self, snapshot: Snapshot, pairs: Array) -> Array:
        return self.model.scores(snapshot, pairs)

    def candidates(self, snapshot: Snapshot, sources: Array, k: int, excluded: Array) -> Scored:
        count, size = len(self.allowed), snapshot.outline.shape[1]
        depth = max(k, snapshot.depth) * size // max(count, 1)
        if count > 4 * depth and depth < size:
            found = self.model.candidates(snapshot, sources, depth, excluded)
            return found.take(among(found.pairs[1], self.allowed))
        pairs = np.stack([sources.repeat(count), np.tile(self.allowed, len(sources))])
        is_listed = snapshot.allows(pairs) & (self.lists_known | ~snapshot.holds(pairs))
        pairs = pairs[:, is_listed & ~is_among(pairs, excluded)]
        return Scored(pairs, self.scores(snapshot, pairs))
