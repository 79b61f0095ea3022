"""How many links a pair has had, and its target: in all, by weight, and of late."""

import numpy as np

from ..io._links import Array, Links
from .recency import ages, fading
from .scoring import Features
from .steps import both_ways

#: The ages, as in `Recency`, at which an event's weight has fallen to 1 / e.
_SPANS = 0.003, 0.02, 0.15


class LinkCounts:
    def __init__(self, links: Links, weight: Array | None) -> None:
        (u, step, v), self._size = both_ways(links), links.shape[0]
        keys, amounts = self._keys(u, step, v), dict[str, Array]()
        if weight is not None:
            amounts["weight"] = np.tile(weight, 2)
        if links.time is not None:
            age = np.tile(ages(links.time), 2)
            amounts |= {f"recent{i}": fading(age, span) for i, span in enumerate(_SPANS)}
        every = {"count": np.ones(len(u))} | amounts
        # Where a pair's links come and go together, those that stand alone say most of a new one.
        _, pair, counts = np.unique(keys["pair"], return_inverse=True, return_counts=True)
        wanted = {"pair": every, "answer": {"alone": counts[pair] == 1} | amounts}
        if amounts:
            wanted |= {"target": amounts, "question": amounts}
        if links.time is not None:
            wanted["link"] = every
        self._tables = {}
        for name, own in wanted.items():
            distinct, which = np.unique(keys[name], return_inverse=True)
            sums = {kind: np.append(np.bincount(which, x), 0) for kind, x in own.items()}
            self._tables[name] = np.append(distinct, 2**63 - 1), sums

    def _keys(self, u: Array, step: Array, v: Array) -> dict[str, Array]:
        question = step * self._size + u
        keys = {"pair": u << 32 | v, "answer": step << 32 | v, "link": question << 32 | v}
        return keys | {"target": v, "question": question}

    def features(self, u: Array, step: Array, v: Array) -> Features:
        found, keys = dict[str, Array](), self._keys(u, step, v)
        for name, (distinct, sums) in self._tables.items():
            at = distinct.searchsorted(keys[name])
            at[distinct[at] != keys[name]] = -1
            found |= {f"{name}_{kind}": values[at] for kind, values in sums.items()}
        return found
