"""A model that gives the most popular targets to the sources that nothing is known of."""

from dataclasses import dataclass

import numpy as np

from .._evaluation.order import Array
from .._features.snapshot import Snapshot
from .._models.model import Model, Scored
from ..io._links import among


class Popularity(Model):
    """Whatever the source."""

    def scores(self, snapshot: Snapshot, pairs: Array) -> Array:
        return snapshot.popularity(pairs)

    def candidates(self, snapshot: Snapshot, sources: Array, k: int, excluded: Array) -> Scored:
        pairs = snapshot.popular_pairs(sources, max(k, snapshot.depth), excluded)
        return Scored(pairs, self.scores(snapshot, pairs))


@dataclass(frozen=True, eq=False)
class OrPopular(Model):
    model: Model
    unknown: Array  # ascending sources
    as_targets: Array  # the ascending ids that those have as targets, which are never listed

    def scores(self, snapshot: Snapshot, pairs: Array) -> Array:
        is_unknown, scores = among(pairs[0], self.unknown), np.empty(pairs.shape[1])
        for model, own in (self.model, ~is_unknown), (Popularity(), is_unknown):
            if own.any():
                scores[own] = model.scores(snapshot, pairs[:, own])
        return scores

    def candidates(self, snapshot: Snapshot, sources: Array, k: int, excluded: Array) -> Scored:
        is_unknown, parts = among(sources, self.unknown), []
        if len(own := sources[~is_unknown]):
            parts.append(self.model.candidates(snapshot, own, k, excluded))
        if len(own := sources[is_unknown]):
            found = Popularity().candidates(snapshot, own, k, excluded)
            parts.append(found.take(found.scores > 0))
        found = Scored.joined(parts)
        return found.take(~among(found.pairs[1], self.as_targets))
