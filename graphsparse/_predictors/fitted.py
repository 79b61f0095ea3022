"""All that a fitted predictor knows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._features.pairs import NO_PAIRS, is_among
from .._features.snapshot import Snapshot
from .._lists.lister import Lister
from .._models.function import FunctionModel
from .._models.model import Model, Scored
from .._models.repeats import Repeats
from .._models.scorer import ScorerModel
from ..io._links import Array
from ..scorers._named import NAMED
from .graphs import NamedGraph
from .typed_graph import TypedGraph


@dataclass(frozen=True, eq=False)
class Fitted:
    graph: NamedGraph | TypedGraph
    model: Model
    chosen: list[str]  # the report's rows that are in use; the first is for new links
    repeats: Repeats | None = None
    report: dict[str, list[float]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A scorer that has a name goes by it, since its formula may be a lambda."""
        if isinstance(self.model, ScorerModel) and self.model.scorer is NAMED.get(self.chosen[0]):
            return vars(self) | {"model": (self.model.calibration, self.model.is_future)}
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(fields := state["model"], tuple):
            vars(self)["model"] = ScorerModel(NAMED[self.chosen[0]], *fields)

    def portable(self) -> "Fitted":
        """Itself, unless its model is tied to its graph."""
        if isinstance(self.model, FunctionModel):
            raise ValueError(
                f"{self.chosen[0]} is a function of one graph, so it cannot be saved, fitted again "
                "or given other edges; evaluate measures it"
            )
        return self

    def lister(self, excluded: Array = NO_PAIRS, repeats: bool = False) -> Lister:
        if repeats and not self.graph.snapshot.is_timed:
            raise ValueError("repeats=True needs times, but the predictor was fitted without")
        excluded = np.hstack([self.graph.non_links, excluded])
        return Lister(self.graph.snapshot, _OfAnyPair(self, repeats), excluded)


@dataclass(frozen=True, eq=False)
class _OfAnyPair(Model):
    """The fitted model is one of new links. This one also scores, and may list, known pairs."""

    state: Fitted
    lists_known: bool

    @property
    def is_exact(self) -> bool:  # type: ignore[override]
        return self.state.model.is_exact and not self.lists_known

    def scores(self, snapshot: Snapshot, pairs: Array) -> Array:
        links, model, repeats = snapshot.outline, self.state.model, self.state.repeats
        if not model.gives_chances:
            return model.scores(snapshot, pairs)  # so 0 and 1 mean nothing
        known = snapshot.holds(pairs)
        is_ruled_out = np.isin(links.key(pairs), links.key(self.state.graph.non_links))
        scores, new = known.astype(np.float64), ~known & ~is_ruled_out & links.can_link(pairs)
        if isinstance(self.state.graph, TypedGraph) and snapshot.is_timed:
            new |= known  # its model has learned from repeats too
        if new.any():
            scores[new] = model.scores(snapshot, pairs[:, new])
        if repeats is not None and known.any():
            scores[known] = repeats.scores(snapshot, pairs[:, known])
        return scores

    def candidates(self, snapshot: Snapshot, sources: Array, k: int, excluded: Array) -> Scored:
        if not self.lists_known:
            return self.state.model.candidates(snapshot, sources, k, excluded)
        depth = max(k, snapshot.depth) if self.state.model.is_exact else k
        new = self.state.model.candidates(snapshot, sources, depth, excluded)
        known = snapshot.leaving(sources)
        known = known[:, ~is_among(known, excluded)]
        return Scored.joined([new, Scored(known, self.scores(snapshot, known))])
