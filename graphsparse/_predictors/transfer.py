"""A fitted predictor, carried over to the graph of a file. Nodes match by their names as text."""

import copy
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..io import EdgeList
from .evidence.snapshot import Snapshot
from .evidence.structure import Reach
from .fitted import Fitted
from .inputs import Columns, given
from .names import Names
from .observed import Array
from .predictor import LinkPredictor
from .progress import Progress


class Transfer:
    """The file's edges and nodes take the place of the predictor's, which keep their features.

    `edges` has weights and times if the predictor has. Pairs are by the file's ids, on each side.
    """

    def __init__(self, predictor: LinkPredictor, edges: EdgeList) -> None:
        self._predictor, self._old = predictor, predictor._fitted
        rows = given(edges, Columns(), predictor.kind)
        self._names = rows.numbered(None, predictor.kind)
        self._links = rows.observed(self._names, predictor.kind)
        self._old_ids = _ids_in(self._old.names, self._names)

    @property
    def num_new_nodes(self) -> int:
        return sum(int((ids < 0).sum()) for ids in self._old_ids)

    @property
    def num_lost_links(self) -> int:
        """How many of the predictor's links the file lacks."""
        kept = self.num_known(self._links.pair(self._links.keys))
        return len(self._old.snapshot.links.keys) - kept

    def num_known(self, pairs: Array) -> int:
        """How many of these are links of the predictor's own graph."""
        pairs = np.stack([self._old_ids[0][pairs[0]], self._old_ids[-1][pairs[1]]])
        return int(self._old.snapshot.links.holds(pairs[:, (pairs >= 0).all(0)]).sum())

    def moved(self) -> LinkPredictor:
        """With all that it has learned."""
        snapshot = self._snapshot(self._old.snapshot.reach)
        return _with_state(
            self._predictor, replace(self._old, names=self._names, snapshot=snapshot)
        )

    def refitted(self, progress: Callable[[float], None]) -> LinkPredictor:
        """With its method and seed, but nothing that it has learned."""
        snapshot = self._snapshot(Reach.of(self._links))
        state = self._predictor._choose(
            self._names, self._old.columns, snapshot, Progress(progress)
        )
        return _with_state(self._predictor, state)

    def _snapshot(self, reach: Reach) -> Snapshot:
        if (traits := self._old.snapshot.traits) is not None:
            starts = zip(self._old_ids, (0, traits.split), strict=False)
            rows = np.concatenate([np.where(ids < 0, -1, ids + start) for ids, start in starts])
            vectors = np.where(rows[:, None] < 0, 0, traits.vectors[rows])
            split = self._names.shape[0] * bool(traits.split)
            traits = replace(traits, vectors=vectors, split=split)
        return Snapshot(self._links, traits, reach)


def with_columns(predictor: LinkPredictor, columns: Columns) -> LinkPredictor:
    """Remembers what the columns were called, as a fit on a DataFrame does."""
    return _with_state(predictor, replace(predictor._fitted, columns=columns))


def _with_state(predictor: LinkPredictor, state: Fitted) -> LinkPredictor:
    other = copy.copy(predictor)
    other._state = state
    return other


def _ids_in(old: Names, new: Names) -> list[Array]:
    """For each side of `new`, with -1 for a name that `old` lacks."""
    found = []
    for known, names in zip(old.sides, new.sides, strict=True):
        ids = {str(name): i for i, name in enumerate(known)}
        found.append(np.array([ids.get(name, -1) for name in names], np.int64))
    return found
