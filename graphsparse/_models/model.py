"""What every model provides. A new model is a file with a subclass of `Model`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar, NamedTuple

import numpy as np

from .._evaluation.order import Array, best_of_each
from .._features.pairs import NO_PAIRS
from .._features.snapshot import Snapshot


class Scored(NamedTuple):
    pairs: Array  # int64 [2, K], each side numbered from 0
    scores: Array  # float64 [K]

    @staticmethod
    def joined(parts: Iterable["Scored"]) -> "Scored":
        return Scored(*map(np.hstack, zip((NO_PAIRS, np.zeros(0)), *parts, strict=True)))

    def take(self, which: Array) -> "Scored":
        return Scored(self.pairs[:, which], self.scores[which])

    def best(self, k: int) -> "Scored":
        """By ascending source, and then best first."""
        return self.take(best_of_each(self.pairs[0], self.scores, k))


class Model(ABC):
    #: Whether `candidates` gives exactly each source's best `k`, best first.
    is_exact: ClassVar[bool] = False

    @property
    def gives_chances(self) -> bool:
        return False

    @abstractmethod
    def scores(self, snapshot: Snapshot, pairs: Array) -> Array:
        """float64 `[B]`, for any pairs."""

    def candidates(self, snapshot: Snapshot, sources: Array, k: int, excluded: Array) -> Scored:
        """The pairs that lists of length `k` are chosen from; see `Snapshot.candidates`."""
        pairs = snapshot.candidates(sources, k, excluded)
        return Scored(pairs, self.scores(snapshot, pairs))
