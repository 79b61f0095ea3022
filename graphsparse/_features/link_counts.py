"""How many links a pair has had, and its target: in all, by weight, and of late."""

import copy
from typing import Self

import numpy as np

from ..io._links import Array, Links
from .recency import ages, fading
from .scoring import Features
from .steps import both_ways

#: The ages, as in `Recency`, at which an event's weight has fallen to 1 / e.
_SPANS = {"recent0": 0.003, "recent1": 0.02, "recent2": 0.15}


class LinkCounts:
    """Each row counts `count` times. The rows span the time `length` on the clock of `Recency`."""

    def __init__(
        self, links: Links, weight: Array | None, count: Array | None = None, length: float = 1
    ) -> None:
        self._size = links.shape[0]
        keys, amounts = self._keys(*both_ways(links)), dict[str, Array]()
        if weight is not None:
            amounts["weight"] = np.tile(weight, 2)
        if links.time is not None:
            age = np.tile(ages(links.time), 2) * length
            amounts |= {name: fading(age, span) for name, span in _SPANS.items()}
        count = np.ones(2 * len(links)) if count is None else np.tile(count, 2)
        every = {"count": count} | amounts
        # Where a pair's links come and go together, those that stand alone say most of a new one.
        _, pair, sizes = np.unique(keys["pair"], return_inverse=True, return_counts=True)
        wanted = {"pair": every, "answer": {"alone": count * (sizes[pair] == 1)} | amounts}
        if amounts:
            wanted |= {"target": amounts, "question": amounts}
        if links.time is not None:
            wanted["link"] = every
        self._tables, self._num_rows, self._length = {}, len(links), length
        for name, own in wanted.items():
            distinct, which = np.unique(keys[name], return_inverse=True)
            sums = {kind: np.append(np.bincount(which, x), 0) for kind, x in own.items()}
            self._tables[name] = np.append(distinct, 2**63 - 1), sums
        self._later: LinkCounts | None = None
        self._ids: Array | None = None

    def after(self, rows: Links, count: Array, weight: Array | None, ids: Array | None) -> Self:
        """A copy with later rows, in whose graph the nodes have the ascending `ids`."""
        other = copy.copy(self)
        other._later, other._ids = LinkCounts(rows, weight, count, len(rows) / self._num_rows), ids
        return other

    def features(self, u: Array, step: Array, v: Array) -> Features:
        found, keys = dict[str, Array](), self._keys(self._first_id(u), step, self._first_id(v))
        later = self._later.features(u, step, v) if self._later else {}
        for name, (distinct, sums) in self._tables.items():
            at = distinct.searchsorted(keys[name])
            at[distinct[at] != keys[name]] = -1
            for kind, values in sums.items():
                found[own := f"{name}_{kind}"] = values[at]
                if self._later:
                    left = np.exp(-self._later._length / _SPANS.get(kind, np.inf))
                    found[own] = (found[own] * left + later[own]).clip(0)
        return found

    def _keys(self, u: Array, step: Array, v: Array) -> dict[str, Array]:
        question = np.where(u < 0, -1, step * self._size + u)
        keys = {"pair": u << 32 | v, "answer": step << 32 | v, "link": question << 32 | v}
        return keys | {"target": v, "question": question}

    def _first_id(self, nodes: Array) -> Array:
        """A later node gets -1, which makes its keys negative."""
        if self._ids is None:
            return nodes
        at = self._ids.searchsorted(nodes)
        return np.where(self._ids.take(at, mode="clip") == nodes, at, -1)
