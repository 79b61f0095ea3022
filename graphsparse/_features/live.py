"""A snapshot with a few changes, which cost time in proportion to their number.

Short walks, degrees, recent activity and what is linked follow each change at once. Until the
changes are merged, what a node's neighbours look like lags unless it has changed much, as do
smoothed node features and the order of the most popular targets.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .._kernels.interface.walks import Network
from ..io._links import Array, Links
from .changes import Changes
from .contacts import Contacts
from .node_vectors import NodeVectors
from .scoring import Walkable
from .snapshot import FeatureGroup, InMemory, Snapshot, in_units
from .structure import Structure

#: Changes are merged once they are this share of the rows, or this many times their square root.
_SHARE, _ROOTS = 0.01, 8


def changed(snapshot: Snapshot, rows: Links, is_removal: bool = False) -> Snapshot:
    """With further rows, whose shape may be larger, or without their pairs."""
    live = snapshot if isinstance(snapshot, Live) else None
    base, changes = (live.base, live.changes) if live else (snapshot.merged, None)
    if base.can_change:
        last = base.links[-1:] if changes is None or not len(changes.rows) else changes.rows[-1:]
        if (own := as_changes(last, rows, is_removal)) is not None:
            changes = (changes or Changes.none(own[:0], base.sided)).followed_by(own, is_removal)
            is_few = are_few(len(changes.rows), len(base.links))
            if is_few and np.less_equal(rows.shape, base.roomy.shape).all():
                return Live(base, changes)
    whole = snapshot.merged
    links = applied(whole.links, rows, is_removal)
    return replace(whole, links=links, node_vectors=_resized(whole.node_vectors, links))


class Live(Snapshot):
    """`links`, and whatever else needs the whole graph, come from `merged`."""

    def __init__(self, base: InMemory, changes: Changes) -> None:
        self.base, self.changes = base, changes
        self.budget, self.max_neighbors = base.budget, base.max_neighbors
        self.device, self.weight_unit = base.device, base.weight_unit

    @cached_property
    def merged(self) -> InMemory:
        changes = self.changes
        links = replace(self.base.links, shape=changes.rows.shape)
        for run in changes.runs():
            links = applied(links, changes.rows[run], changes.is_removal[run.start])
        return replace(self.base, links=links, node_vectors=_resized(self.base.node_vectors, links))

    @property
    def links(self) -> Links:  # type: ignore[override]
        return self.merged.links

    @property
    def node_vectors(self) -> NodeVectors | None:  # type: ignore[override]
        return self.merged.node_vectors

    def __reduce__(self) -> tuple[Any, ...]:
        return self.merged.__reduce__()

    @cached_property
    def outline(self) -> Links:
        return self.changes.rows[:0]

    @property
    def size_in_rows(self) -> int:
        return len(self.base.links) + len(self.changes.rows)

    @property
    def roomy_vectors(self) -> NodeVectors | None:
        return self.base.roomy_vectors

    @cached_property
    def sided(self) -> Network:
        return self.changes.network(self.base.sided)

    @cached_property
    def walkable(self) -> Walkable:
        weight = in_units(self.changes.rows, self.weight_unit)
        return self.changes.walkable(self.base.roomy_graph, weight)

    @cached_property
    def plain(self) -> Network:
        is_directed = self.outline.kind == "directed"
        return self.changes.network(self.base.plain, "either" if is_directed else "both")

    @cached_property
    def turned(self) -> Snapshot:
        if self.outline.undirected:
            return self
        base, rows = self.base.turned, self.changes.rows
        rows = replace(rows, pairs=rows.pairs[::-1], shape=rows.shape[::-1])
        return Live(base, replace(self.changes, rows=rows, sided=base.sided))

    @cached_property
    def contacts(self) -> Contacts:
        return self.base.contacts.after(self.changes.rows)

    @cached_property
    def structure(self) -> Structure:
        return self.base.structure.after(self.changes)

    @cached_property
    def _groups(self) -> list[FeatureGroup]:
        return [self.structure, *(group.after(self.changes) for group in self.base._groups[1:])]

    @cached_property
    def _popular(self) -> Array:
        known, size = self.base._popular, self.outline.shape[1]
        return known if len(known) == size else np.append(known, np.arange(len(known), size))


def are_few(changes: int, rows: int) -> bool:
    return changes <= min(_SHARE * rows, _ROOTS * rows**0.5)


def as_changes(last: Links, rows: Links, is_removal: bool) -> Links | None:
    """With the columns and the unit of time of the last row so far. None if they cannot wait."""
    last, rows = replace(last, ways=None), rows.without_loops()
    if is_removal:
        weight = None if last.weight is None else np.ones(len(rows))
        return replace(rows, weight=weight) if last.time is None else None
    rows.tidied()  # refuses what a merge would refuse
    both = last.followed_by(rows)
    if (both.weight is None, both.time is None) != (last.weight is None, last.time is None):
        return None
    if both.time is None:
        return both[1:]
    order = np.argsort(both.time, kind="stable")
    return both[order[1:]] if order[0] == 0 else None


def applied(links: Links, rows: Links, is_removal: bool) -> Links:
    if is_removal:
        return links.without(rows)
    return links.followed_by(rows).tidied() if len(rows) else replace(links, shape=rows.shape)


def _resized(vectors: NodeVectors | None, links: Links) -> NodeVectors | None:
    return vectors and vectors.padded(links.shape)
