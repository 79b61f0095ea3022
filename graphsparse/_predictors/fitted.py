"""All that a fitted predictor knows, and its answers by id."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..scorers._named import NAMED
from .evidence.snapshot import Snapshot
from .inputs import Columns
from .models import ByScorer, Model
from .names import Names
from .observed import Array, best_of_each
from .repeats import Repeats

#: Sources are listed this many at a time, or fewer where that would make more pairs than this.
_SOURCES, _PAIRS = 2048, 1 << 21


@dataclass(frozen=True, eq=False)
class Fitted:
    names: Names
    columns: Columns  # those that the user named
    snapshot: Snapshot
    chosen: list[str]  # the report's rows that are in use; the first is for new links
    model: Model
    repeats: Repeats | None = None
    report: dict[str, list[float]] | None = None
    labels: Columns = field(default_factory=Columns)  # those that were used, named or not

    @property
    def later_columns(self) -> Columns:
        """What later input is read by. Weights and times without a label take their role's name."""
        links = self.snapshot.links
        usual = Columns(
            weight=None if links.weight is None else "weight",
            time=None if links.time is None else "time",
        )
        choices = zip(self.labels, self.columns, usual, strict=True)
        return Columns._make(next((x for x in some if x is not None), None) for some in choices)

    def __getstate__(self) -> dict[str, Any]:
        """Without what the snapshot has built, which is large, and which torch cannot copy.

        A scorer that has a name goes by it, since its formula may be a lambda.
        """
        state = vars(self) | {"snapshot": self.snapshot.of(self.snapshot.links)}
        if isinstance(self.model, ByScorer) and self.model.scorer is NAMED.get(self.chosen[0]):
            state["model"] = self.model.calibration, self.model.is_future
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(fields := state["model"], tuple):
            vars(self)["model"] = ByScorer(NAMED[self.chosen[0]], *fields)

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
                known = links.leaving(block, links.keys)
                pairs, scores = np.hstack([pairs, known]), np.r_[scores, self.scores(known)]
                best = best_of_each(pairs[0], scores, k)
                pairs, scores = pairs[:, best], scores[best]
            yield pairs, scores
