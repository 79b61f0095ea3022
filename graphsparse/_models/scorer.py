"""One scorer as a model, with its own scores or with chances that were fitted to them."""

from dataclasses import dataclass

import numpy as np

from .._evaluation.order import Array
from .._features import scoring
from .._features.snapshot import Snapshot
from ..scorers import Path
from ..scorers._scorer import Scorer
from .logistic import Logistic, chance, log_odds
from .model import Model, Scored


@dataclass(frozen=True, eq=False)
class ScorerModel(Model):
    scorer: Scorer
    calibration: Logistic | None = None
    is_future: bool = False  # see `chance`

    is_exact = True

    @property
    def gives_chances(self) -> bool:
        return self.calibration is not None

    def scores(self, snapshot: Snapshot, pairs: Array) -> Array:
        found = scoring.scores(
            self._edges(snapshot), pairs, snapshot.max_neighbors, own=self.scorer
        )
        return self._calibrated(found["own"])

    def candidates(self, snapshot: Snapshot, sources: Array, k: int, excluded: Array) -> Scored:
        edges, cap = self._edges(snapshot), snapshot.max_neighbors
        pairs, scores = scoring.lists(edges, sources, k, self.scorer, cap, excluded)
        return Scored(pairs, self._calibrated(scores))

    def _edges(self, snapshot: Snapshot) -> scoring.Walkable:
        return (snapshot.merged if isinstance(self.scorer, Path) else snapshot).walkable

    def _calibrated(self, scores: Array) -> Array:
        if self.calibration is None:
            return scores.astype(np.float64)
        z = self.calibration(scores[None].astype(np.float64))
        return chance(log_odds(z, self.calibration.ceiling), self.is_future)
