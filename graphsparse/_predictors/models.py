"""The two things that can win: a ranker over candidates, or one scorer."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..scorers._scorer import Scorer
from .evidence import scoring
from .evidence.snapshot import Snapshot
from .logistic import Logistic, log_odds
from .observed import Array, best_of_each
from .ranker import Ranker, chance

#: Features are held for this many pairs at a time.
_PAIRS = 1 << 18


@dataclass(frozen=True, eq=False)
class ByRanker:
    ranker: Ranker
    is_future: bool

    def scores(self, snapshot: Snapshot, pairs: Array) -> Array:
        keys, which = np.unique(snapshot.links.key(pairs), return_inverse=True)
        odds = [self.ranker.log_odds(features) for features in self._features(snapshot, keys)]
        return chance(np.concatenate(odds), self.is_future)[which]

    def lists(self, snapshot: Snapshot, sources: Array, k: int) -> tuple[Array, Array]:
        """Pairs and scores, for distinct ascending sources.

        The trees cost more than the features, so they see only the logistic model's favourites.
        """
        pairs = snapshot.candidates(sources, k)
        keys, which = np.unique(snapshot.links.key(pairs), return_inverse=True)
        features = np.hstack([*self._features(snapshot, keys)])
        favourites = np.sort(
            best_of_each(pairs[0], self.ranker.logistic(features)[which], 3 * k + 10)
        )
        pairs, (needed, which) = (
            pairs[:, favourites],
            np.unique(which[favourites], return_inverse=True),
        )
        scores = chance(self.ranker.log_odds(features[:, needed]), self.is_future)[which]
        best = best_of_each(pairs[0], scores, k)
        return pairs[:, best], scores[best]

    def _features(self, snapshot: Snapshot, keys: Array) -> Iterator[Array]:
        for some in np.split(keys, range(_PAIRS, len(keys), _PAIRS)):
            yield snapshot.features(snapshot.links.pair(some), self.ranker.names)[0]


@dataclass(frozen=True, eq=False)
class ByScorer:
    scorer: Scorer
    calibration: Logistic | None = None
    is_future: bool = False

    def scores(self, snapshot: Snapshot, pairs: Array) -> Array:
        return self._calibrated(scoring.scores(snapshot.graph, pairs, own=self.scorer)["own"])

    def lists(
        self, snapshot: Snapshot, sources: Array, k: int, cap: int = 0
    ) -> tuple[Array, Array]:
        pairs, scores = scoring.lists(snapshot.graph, sources, k, self.scorer, cap)
        return pairs, self._calibrated(scores)

    def _calibrated(self, scores: Array) -> Array:
        if self.calibration is None:
            return scores.astype(np.float64)
        z = self.calibration(scores[None].astype(np.float64))
        return chance(log_odds(z, self.calibration.ceiling), self.is_future)


Model = ByRanker | ByScorer
