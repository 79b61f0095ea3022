"""Any function of pairs as a model. This is how a neural model gets its lists."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .._evaluation.order import Array
from .._features.snapshot import Snapshot
from ..scorers._scorer import Scorer
from .model import Model, Scored
from .scorer import ScorerModel


@dataclass(frozen=True, eq=False)
class FunctionModel(Model):
    """Scores pairs by a function, and finds its candidates without it.

    Attributes:
        score: from pairs `[2, B]` on the CPU to `[B]`. It knows one graph, the snapshot's.
        fewest: the least number of candidates for each source.
        proposer: the scorer whose best are the candidates; by default they are the ranker's.
    """

    score: Callable[[Tensor], Tensor]
    fewest: int = 0
    proposer: Scorer | None = None

    def scores(self, snapshot: Snapshot, pairs: Array) -> Array:
        if pairs.size == 0:
            return np.zeros(0)
        found = torch.as_tensor(self.score(torch.from_numpy(np.ascontiguousarray(pairs))))
        if found.shape != pairs.shape[1:] or found.isnan().any():
            got = "NaN" if found.isnan().any() else f"the shape {list(found.shape)}"
            raise ValueError(
                f"a model must give a number for each of {len(pairs.T)} pairs, got {got}"
            )
        return found.numpy(force=True).astype(np.float64)

    def candidates(self, snapshot: Snapshot, sources: Array, k: int, excluded: Array) -> Scored:
        k = min(max(k, self.fewest), snapshot.outline.shape[1])
        if self.proposer is None:
            return super().candidates(snapshot, sources, k, excluded)
        pairs = ScorerModel(self.proposer).candidates(snapshot, sources, k, excluded).pairs
        return Scored(pairs, self.scores(snapshot, pairs))
