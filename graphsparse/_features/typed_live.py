"""A graph with relations after a few changes, which are spliced into its steps.

That copies the steps, but sorts nothing. Paths, degrees, roles and counts follow each change at
once. Until the changes are merged, the strengths of older events do not fade, and the count of an
answer's lone links takes each changed link for a lone one.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..io._links import Array, Links
from .link_counts import LinkCounts
from .live import applied, are_few, as_changes
from .node_vectors import NodeVectors
from .roles import Roles
from .snapshot import in_units
from .step_index import StepIndex
from .steps import step_of
from .typed_snapshot import TypedSnapshot


def changed(
    snapshot: TypedSnapshot, rows: Links, sizes: tuple[int, ...], is_removal: bool = False
) -> TypedSnapshot:
    """With further rows of known relations, or without them. Each type has grown to its size."""
    live = snapshot if isinstance(snapshot, TypedLive) else None
    base, last = (live.base, live.last) if live else (snapshot, snapshot.triples[-1:])
    if base.can_change and (own := as_changes(last, rows, is_removal)) is not None:  # noqa: SIM102
        if are_few(len(own) + (len(live.rows) if live else 0), len(base.triples)):
            return TypedLive(snapshot, own, sizes, is_removal)
    return _grown(snapshot.merged, sizes, [(rows, is_removal)])


class TypedLive(TypedSnapshot):
    """`triples`, and whatever else needs the whole graph, come from `merged`.

    Attributes:
        rows: the changes in their order. Their weights are the amounts that came, or went.
        counts: for each of those, 1 if it added a link or an event, -1 if it removed one, or 0.
    """

    base: TypedSnapshot
    rows: Links
    counts: Array
    is_removal: Array
    last: Links
    index: StepIndex
    roles: Roles

    def __init__(
        self, before: TypedSnapshot, rows: Links, sizes: tuple[int, ...], is_removal: bool
    ) -> None:
        self.check_size(sum(sizes), len(before.ends))
        same = {
            name: getattr(before, name) for name in ("ends", "weight_unit", "learned", "budget")
        }
        base, index = getattr(before, "base", before), before.index
        vars(self).update(same, base=base, sizes=sizes, rules=base.rules)
        ids = None if sizes == before.sizes else moved(before.sizes, sizes)
        index = index if ids is None else index.renumbered(ids, sum(sizes))
        index, counts, amounts = _spliced(index, rows, self.amounts(rows, 0), is_removal)
        if is_removal and rows.weight is not None:
            rows = replace(rows, weight=amounts * (self.weight_unit or 1))
        last, marks = rows[-1:] if len(rows) else base.triples[-1:], np.full(len(rows), is_removal)
        roles = before.roles.after(index.graph, self._declared, rows.pairs.ravel(), ids)
        if isinstance(before, TypedLive):
            earlier = before.rows if ids is None else before.rows.renumbered([ids], rows.shape)
            last, rows = last if len(rows) else before.last, earlier.followed_by(rows)
            counts, marks = np.r_[before.counts, counts], np.r_[before.is_removal, marks]
        own = {"rows": rows, "counts": counts, "is_removal": marks, "last": last}
        vars(self).update(own, index=index, roles=roles, _rule_table=base._rule_table)

    @cached_property
    def merged(self) -> TypedSnapshot:
        runs = np.split(np.arange(len(self.rows)), np.flatnonzero(np.diff(self.is_removal)) + 1)
        changes = [(self.rows[run], bool(self.is_removal[run].any())) for run in runs]
        return _grown(self.base, self.sizes, changes)

    @property
    def triples(self) -> Links:  # type: ignore[override]
        return self.merged.triples

    @property
    def links(self) -> Links:  # type: ignore[override]
        return self.merged.links

    @property
    def vectors(self) -> tuple[NodeVectors | None, ...]:  # type: ignore[override]
        return self.merged.vectors

    def __reduce__(self) -> tuple[Any, ...]:
        return self.merged.__reduce__()

    @cached_property
    def columns(self) -> Links:
        return replace(self.base.columns, shape=(self.size, self.size))

    @property
    def size_in_rows(self) -> int:
        return len(self.base.triples) + int(self.counts.sum())

    @cached_property
    def new_nodes(self) -> Array:
        nodes = self.base.new_nodes
        return moved(self.base.sizes, self.sizes)[nodes] if len(nodes) else nodes

    @cached_property
    def _counts(self) -> LinkCounts:
        weight = in_units(self.rows, self.weight_unit or 1)
        if weight is not None:
            weight = weight * np.where(self.is_removal, self.counts, 1)
        ids = None if self.sizes == self.base.sizes else moved(self.base.sizes, self.sizes)
        return self.base._counts.after(self.rows, self.counts, weight, ids)


def moved(sizes: tuple[int, ...], grown: tuple[int, ...]) -> Array:
    """Each node's id, once its type and those before it have grown."""
    added = np.subtract(grown, sizes)
    return np.arange(sum(sizes)) + (added.cumsum() - added).repeat(sizes)


def _spliced(
    index: StepIndex, rows: Links, amounts: Array, is_removal: bool
) -> tuple[StepIndex, Array, Array]:
    """Also gives each row's count, and the amount that its link had before."""
    u, v = np.sort(rows.pairs, axis=0) if rows.undirected else rows.pairs
    keys, first, link = np.unique(
        index.key(u, step_of(np.asarray(rows.relation)), v), return_index=True, return_inverse=True
    )
    old, counts = index.amounts(keys), np.zeros(len(rows))
    if is_removal:
        new, counts[first] = np.zeros(len(keys)), -1.0 * (old > 0)
    elif rows.time is None:
        new = np.ones(len(keys)) if rows.weight is None else old + np.bincount(link, amounts)
        counts[first] = old == 0
    else:
        new, counts[:] = old + np.bincount(link, amounts), 1
    return index.with_amounts(keys, new) if len(keys) else index, counts, old[link]


def _grown(
    whole: TypedSnapshot, sizes: tuple[int, ...], changes: list[tuple[Links, bool]]
) -> TypedSnapshot:
    triples = whole.triples.renumbered([moved(whole.sizes, sizes)], (sum(sizes),) * 2)
    for rows, is_removal in changes:
        triples = applied(triples, rows, is_removal)
    vectors = tuple(x and x.padded((n, n)) for x, n in zip(whole.vectors, sizes, strict=True))
    same = {name: getattr(whole, name) for name in ("weight_unit", "learned")}
    return whole.of_triples(triples, whole.ends, sizes=sizes, vectors=vectors, **same)
