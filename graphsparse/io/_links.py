"""Links by id: the rows of an edge table, without their names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import torch

from .._graph.containers import Kind
from .._graph.convert import from_edge_index
from .._graph.graph import Graph

Array: TypeAlias = np.ndarray[Any, Any]

#: Unix times from 1973 to 2100. In this range, a time's size tells its unit.
_UNIX_SECONDS = 1e8, 4.1e9


@dataclass(frozen=True, eq=False)
class Links:
    """Rows of source and target, each perhaps with a weight, a time and a relation.

    The fields are part of a saved predictor.
    """

    pairs: Array  # int64 [2, R]; a bipartite pair is (row, column)
    shape: tuple[int, int]
    kind: Kind
    weight: Array | None = None  # float64
    time: Array | None = None  # int64 or float64
    relation: Array | None = None  # int64
    #: Whether the times were dates, and so are seconds since 1970. None if that is not known.
    dated: bool | None = None
    #: `[R, 2]`, set by `tidied`: an undirected row's weight as it was listed forwards and
    #: backwards, or 0. It lets later rows join these as if all had come at once.
    ways: Array | None = None

    def __len__(self) -> int:
        return self.pairs.shape[1]

    def __getitem__(self, rows: Any) -> Self:
        columns = {name: values[rows] for name, values in self._columns().items()}
        return replace(self, pairs=self.pairs[:, rows], **columns)

    @property
    def undirected(self) -> bool:
        return self.kind == "undirected"

    def tidied(self) -> Self:
        """Distinct links or, with times, events from the oldest on, whatever the rows' order.

        Self-loops go, but for those of a directed relation, and an undirected pair has its smaller
        id first. Without times, the weights of repeats are summed. If every row also stands
        reversed, with the same weight and time, the rows spell out a symmetric matrix, and only one
        of the two counts.
        """
        rows = self._as_listed().without_loops()
        if rows.weight is not None and (count := np.count_nonzero(rows.weight <= 0)):
            raise ValueError(
                f"weights must be positive, but are 0 or less in {count:,} of {len(rows):,} rows; "
                "leave out those rows, or the weights"
            )
        if not self.undirected or (rows.weight is None and rows.time is None):
            return rows._merged()
        is_forward = rows.pairs[0] < rows.pairs[1]
        weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        ways = np.stack([weight * is_forward, weight * ~is_forward], axis=1)
        rows = replace(rows, ways=ways)
        if (half := rows._one_way(is_forward)) is not None:
            return half
        return rows._merged()

    def followed_by(self, later: Self) -> Self:
        """These rows and then `later`'s, with the columns that both have, in the later shape."""
        if not len(later):
            return replace(self, shape=later.shape)
        first, later = self._as_listed(), later._in_unit_of(self)._as_listed()
        ours, theirs = first._columns(), later._columns()
        columns: dict[str, Any] = {
            name: np.concatenate([ours[name], theirs[name]]) if name in ours else None
            for name in theirs
        }
        return replace(later, pairs=np.hstack([first.pairs, later.pairs]), **columns)

    def without(self, other: "Links") -> Self:
        """Drops the rows whose pair `other` has. If both have relations, those must match too."""
        keys, theirs = self.key(self.pairs), self.key(other.pairs)
        if self.relation is not None and other.relation is not None:
            known = distinct(theirs)
            keys = np.where(among(keys, known), known.searchsorted(keys) << 32 | self.relation, -1)
            theirs = known.searchsorted(theirs) << 32 | other.relation
        return self[~among(keys, np.sort(theirs))]

    def renumbered(self, ids: Sequence[Array], shape: tuple[int, int]) -> Self:
        """Maps each side through its new `ids`, and drops the rows of a node whose id is -1."""
        pairs = np.stack([ids[0][self.pairs[0]], ids[-1][self.pairs[1]]])
        return replace(self, pairs=pairs, shape=shape)[(pairs >= 0).all(0)]

    def without_loops(self) -> Self:
        """Drops self-loops, except in a directed graph with relations, where they are links."""
        return self[self.can_link(self.pairs)] if self.relation is None or self.undirected else self

    @property
    def is_mirrored(self) -> bool:
        """Whether all rows stood both ways. One more row then decides how all of them count."""
        return self.ways is not None and bool(self.ways.all())

    def can_link(self, pairs: Array) -> Array:
        return (pairs[0] != pairs[1]) | (self.kind == "bipartite")

    def key(self, pairs: Array) -> Array:
        """One number for each pair, the same for both ways of an undirected one."""
        u, v = (np.minimum(*pairs), np.maximum(*pairs)) if self.undirected else pairs
        return u << 32 | v

    @staticmethod
    def pair(keys: Array) -> Array:
        return np.stack([keys >> 32, keys & (2**32 - 1)])

    @cached_property
    def keys(self) -> Array:
        """The keys of the distinct pairs, ascending."""
        return distinct(self.key(self.pairs))

    @cached_property
    def which(self) -> Array:
        """Each row's place among `keys`."""
        return np.unique(self.key(self.pairs), return_inverse=True)[1]

    def holds(self, pairs: Array) -> Array:
        return among(self.key(pairs), self.keys)

    def graph(self, weight: Array | None = None, kind: Kind | None = None) -> Graph:
        """The Graph of the distinct pairs. `weight` is given by row, and summed over repeats."""
        kind, pairs = kind or self.kind, self.pair(self.keys)
        values = None if weight is None else torch.from_numpy(np.bincount(self.which, weight))
        both_ways = kind == "undirected"
        ends = torch.from_numpy(np.sort(pairs, axis=0) if both_ways else pairs)
        adj = from_edge_index(ends, self.shape, edge_weight=values, undirected=both_ways)
        return Graph(adj, kind, weighted=weight is not None)

    def _columns(self) -> dict[str, Any]:
        """The fields beside `pairs` that hold something for each row."""
        columns = {name: getattr(self, name) for name in ("weight", "time", "relation", "ways")}
        return {name: values for name, values in columns.items() if values is not None}

    def _as_listed(self) -> Self:
        """Undoes what `tidied` did to directions."""
        if self.ways is None:
            return self
        row, is_backward = self.ways.nonzero()
        rows = replace(self, ways=None)[row]
        weight = None if self.weight is None else self.ways[row, is_backward]
        pairs = np.where(is_backward, rows.pairs[::-1], rows.pairs)
        return replace(rows, pairs=pairs, weight=weight)

    def _merged(self) -> Self:
        """In a fixed order and, unless the rows are events, with one row for each link."""
        keys, columns = self.key(self.pairs), self._columns()
        if not columns:
            return replace(self, pairs=self.pair(distinct(keys)))
        if self.time is None:
            by = [x for x in (self.relation, keys) if x is not None]
        else:
            by = [x for x in (self.weight, self.relation, keys, self.time) if x is not None]
        rows = replace(self, pairs=self.pair(keys))[order := np.lexsort(by)]
        if self.time is not None:
            return rows
        is_first = np.any([np.diff(x[order], prepend=-1) != 0 for x in by], axis=0)
        merged, link = rows[is_first], is_first.cumsum() - 1
        if rows.ways is None:
            weight = None if rows.weight is None else np.bincount(link, rows.weight)
            return replace(merged, weight=weight)
        ways = np.stack([np.bincount(link, way) for way in rows.ways.T], axis=1)
        return replace(merged, weight=ways.sum(axis=1), ways=ways)

    def _one_way(self, is_forward: Array) -> Self | None:
        """The forward rows, merged, if the backward ones are their mirror images."""
        keys = self.key(self.pairs)
        if not np.array_equal(distinct(keys[is_forward]), distinct(keys[~is_forward])):
            return None
        forward, backward = self[is_forward]._merged(), self[~is_forward]._merged()
        ours, theirs = forward._columns(), backward._columns()
        same = [np.array_equal(ours[name], theirs[name]) for name in ours if name != "ways"]
        if not all(same) or not np.array_equal(forward.pairs, backward.pairs):
            return None
        return replace(forward, ways=ours["ways"] + theirs["ways"])

    def _in_unit_of(self, first: Self) -> Self:
        """Dates and Unix times in any unit can follow each other, but not other numbers."""
        if self.time is None or first.time is None or not len(first):
            return self
        ours, theirs = self._ticks(), first._ticks()
        if ours and theirs and ours != theirs:
            time = self.time * (theirs / ours)
            if first.time.dtype.kind == "i" and theirs > ours:
                time = time.round().astype(np.int64)
            return replace(self, time=time, dated=first.dated)
        may_be_dates = first.dated is None and first.time.dtype.kind == "f"
        if bool(self.dated) != bool(first.dated) and not (ours and theirs) and not may_be_dates:
            number = (first if self.dated else self).time[0]  # type: ignore[index]
            raise ValueError(
                f"some times are dates and others are numbers such as {number}, so their order is "
                "not known; give all of them in one form"
            )
        return replace(self, dated=first.dated)

    def _ticks(self) -> int | None:
        """How many units of time make a second, if the times are dates or Unix times."""
        if self.dated or self.time is None:
            return 1
        low, high = _UNIX_SECONDS
        newest = self.time.max()
        return next((n for n in (1, 10**3, 10**6, 10**9) if low <= newest / n <= high), None)


def distinct(keys: Array) -> Array:
    """`np.unique` for keys that are not negative. It sorts, which is several times faster."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) != 0]


def among(keys: Array, ascending: Array) -> Array:
    """`np.isin`, by binary search."""
    if len(ascending) == 0:
        return np.zeros(len(keys), bool)
    return ascending[ascending.searchsorted(keys).clip(max=len(ascending) - 1)] == keys
