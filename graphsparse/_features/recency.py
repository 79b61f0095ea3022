"""How active the two ends have been of late.

The clock counts events, as a share of all that the graph was built with. It has no unit, and a
quiet spell ages nothing. Later events move it on, and leave its pace as it is.
"""

import copy
from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np

from .._evaluation.order import firsts
from ..io._links import Array, Links, distinct
from .changes import Changes
from .scoring import Asked, Features

#: The ages at which an event's weight has fallen to 1 / e.
_SPANS = 0.0005, 0.005, 0.03, 0.15
#: The sums that each node has: of its events, and of those that began a link, by span.
_SUMS = {f"events{i}": span for i, span in enumerate(_SPANS)}
_SUMS |= {f"links{i}": span for i, span in enumerate(_SPANS) if i} | {"events": np.inf}
#: After those come the ages of its last and its first event, or these if it has none.
_NAMES, _NO_AGES = (*_SUMS, "idle", "old"), (2.0, 0.0)
#: The targets with the most of these are candidates.
_BUSY = _NAMES.index("events1"), _NAMES.index("links2")


def ages(time: Array) -> Array:
    """The share of the events that are later than each."""
    ends = np.append(np.flatnonzero(np.diff(time)) + 1, len(time))
    return 1 - ends.repeat(np.diff(ends, prepend=0)) / max(len(time), 1)


def fading(age: Array, span: float) -> Array:
    return np.exp(-np.minimum(age / span, 30))


class Recency:
    def __init__(self, links: Links, age: Array) -> None:
        self._links, self._shift = links, 0.0
        first = np.full(len(links.keys), len(links))
        np.minimum.at(first, links.which, np.arange(len(links)))
        self._tables = _tables(links, age, np.bincount(first, minlength=len(links)))
        self._later: list[tuple[Array, Array]] = []

    def after(self, changes: Changes) -> Self:
        rows, other = changes.rows, copy.copy(self)
        other._busiest = self._busiest  # sorted once, for all copies
        other._shift = len(rows) / len(self._links)
        is_new = np.zeros(len(rows))
        is_new[firsts(rows.key(rows.pairs))] = 1
        ends = [rows.pairs] * 2 if rows.undirected else rows.pairs
        nodes = [np.append(distinct(own.ravel()), 2**62) for own in ends]  # the last has no event
        ids = np.stack([nodes[end].searchsorted(rows.pairs[end]) for end in (0, 1)])
        few = Links(ids, (len(nodes[0]), len(nodes[1])), rows.kind)
        age = ages(np.asarray(rows.time)) * other._shift
        tables = _tables(few, age, is_new * ~self._links.holds(rows.pairs))
        other._later = list(zip(nodes, tables, strict=True))
        return other

    def candidates(self, sources: Array, k: int) -> Iterator[Array]:
        for row, order in zip(_BUSY, self._busiest, strict=True):
            busy = np.union1d(order[:k], self._later[1][0][:-1] if self._later else order[:0])
            amounts = self._of(1, busy, [row])[0]
            best = np.argsort(-amounts, kind="stable")[:k]
            busy = busy[best[amounts[best] > 0]]
            yield np.stack([sources.repeat(len(busy)), np.tile(busy, len(sources))])

    def features(self, asked: Asked) -> Features:
        (u, v), every = asked.pairs, list(range(len(_NAMES)))
        roles = [("sent_u", 0, u), ("got_v", 1, v)]
        roles += [("got_u", 1, u), ("sent_v", 0, v)] * (self._links.kind == "directed")
        return {
            f"{name}_{role}": values
            for role, end, nodes in roles
            for name, values in zip(_NAMES, self._of(end, nodes, every), strict=True)
        }

    @cached_property
    def _busiest(self) -> list[Array]:
        return [np.argsort(-self._tables[1][row], kind="stable") for row in _BUSY]

    def _of(self, end: int, nodes: Array, rows: list[int]) -> list[Array]:
        """Those rows of the table, for the nodes as sources or as targets."""
        table = self._tables[end]
        if not self._later:
            return [table[row][nodes] for row in rows]
        (known, later), found = self._later[end], []
        at = known.searchsorted(nodes)
        at[known[at] != nodes] = -1
        shift = self._shift * (table[len(_SUMS) - 1][nodes] > 0)
        for row in rows:
            old, new, name = table[row][nodes], later[row][at], _NAMES[row]
            if name in _SUMS:
                found.append(old * np.exp(-self._shift / _SUMS[name]) + new)
            else:
                found.append((np.minimum if name == "idle" else np.maximum)(old + shift, new))
        return found


def _tables(links: Links, age: Array, is_new: Array) -> list[Array]:
    """A row for each of _NAMES, for the sources and for the targets."""
    by_span = {span: fading(age, span) for span in set(_SUMS.values())}
    weights = [
        by_span[x] * (is_new if name.startswith("links") else 1) for name, x in _SUMS.items()
    ]

    def table(ends: Array, size: int) -> Array:
        found = np.zeros((len(_NAMES), size))
        found[-2], found[-1] = _NO_AGES
        for nodes in ends:
            found[:-2] += [np.bincount(nodes, weight, size) for weight in weights]
            np.minimum.at(found[-2], nodes, age)
            np.maximum.at(found[-1], nodes, age)
        return found

    if links.undirected:
        return [table(links.pairs, links.shape[0])] * 2
    return [table(ends[None], size) for ends, size in zip(links.pairs, links.shape, strict=True)]
