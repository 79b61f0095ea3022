"""Boosted trees that correct a logistic model.

The logistic part is smooth, needs few examples and extrapolates to the best pairs; the trees add
what it cannot express.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._evaluation.order import Array
from .._features.snapshot import Snapshot
from .examples import Examples
from .logistic import Labels, Logistic, chance, log_odds
from .model import Model
from .trees import Trees

#: The logistic model learns from about this many examples at most.
_FOR_LOGISTIC = 100_000
#: One tree is grown for this many links.
_LINKS_PER_TREE = 100
_FEWEST_TREES, _MOST_TREES = 20, 250
#: The trees see a negative with this many times its odds by the logistic model.
_THINNING = 4
#: They see at least this share of any kind of negative.
_RAREST = 0.05
#: Features are held for this many pairs at a time.
_PAIRS = 1 << 18


@dataclass(frozen=True, eq=False)
class Ranker:
    names: list[str]  # of its features
    logistic: Logistic
    trees: Trees  # over those features and, after them, the logistic model's output

    def __post_init__(self) -> None:
        if not len(self.names) == len(self.logistic.weights) >= self.trees.feature.max(initial=0):
            raise ValueError("the ranker's parts have different features")

    @staticmethod
    def fit(examples: Examples, seed: int, advance: Callable[[float], None]) -> "Ranker":
        labels, rng = Labels(examples.is_link, examples.offset), np.random.default_rng(seed)
        some = examples.take(
            rng.random(len(examples.offset)) * len(examples.offset) < _FOR_LOGISTIC
        )
        logistic = Logistic.fit(
            some.features, Labels(some.is_link, some.offset), not some.is_future
        )
        z = logistic(examples.features)
        rate = np.exp(log_odds(z, logistic.ceiling) + labels.offset + np.log(_THINNING))
        rate = rate.clip(_RAREST, 1)
        kept = labels.is_link | (rng.random(len(z)) < rate)
        labels = Labels(labels.is_link[kept], (labels.offset - np.log(rate))[kept])

        def objective(z: Array) -> tuple[Array, Array]:
            slope, curvature, through = labels.slopes(z, logistic.ceiling)
            return slope * through, curvature * through**2

        table = _with_row(examples.features.compress(kept, axis=1), z[kept])
        count = int(np.clip(labels.is_link.sum() // _LINKS_PER_TREE, _FEWEST_TREES, _MOST_TREES))
        trees = Trees.grow(table, z[kept], objective, count, seed, advance)
        return Ranker(examples.names, logistic, trees)

    def log_odds(self, features: Array) -> Array:
        z = self.logistic(features)
        return log_odds(z + self.trees(_with_row(features, z)), self.logistic.ceiling)


@dataclass(frozen=True, eq=False)
class RankerModel(Model):
    ranker: Ranker
    is_future: bool  # see `chance`
    #: For the pairs with an end that came with features alone. It learned from hidden nodes.
    cold: Ranker | None = None

    gives_chances = True

    def __post_init__(self) -> None:
        if self.cold is not None and self.cold.names != self.ranker.names:
            raise ValueError("the two rankers have different features")

    def scores(self, snapshot: Snapshot, pairs: Array) -> Array:
        found = []
        for chunk in np.split(pairs, range(_PAIRS, pairs.shape[1], _PAIRS), axis=1):
            is_cold = self.is_cold(snapshot, chunk)
            z = self.log_odds(snapshot.features(chunk, self.ranker.names)[0], is_cold)
            found.append(chance(z, self.is_future))
            found[-1][is_cold] = chance(z[is_cold], True)  # none of such a node's links is known
        return np.hstack(found)

    def is_cold(self, snapshot: Snapshot, pairs: Array) -> Array:
        if self.cold is None:
            return np.zeros(pairs.shape[1], bool)
        return snapshot.is_cold(pairs[0], 0) | snapshot.is_cold(pairs[1], 1)

    def log_odds(self, features: Array, is_cold: Array) -> Array:
        if self.cold is None or not is_cold.any():
            return self.ranker.log_odds(features)
        z = np.empty(len(is_cold))
        for ranker, own in (self.ranker, ~is_cold), (self.cold, is_cold):
            z[own] = ranker.log_odds(features.compress(own, axis=1))
        return z


def _with_row(features: Array, z: Array) -> Array:
    return np.vstack([features, z], dtype=np.float32)
