"""How active the two ends have been of late.

The clock counts events, as a share of all so far. It has no unit, and a quiet spell ages nothing.
"""

from collections.abc import Iterator

import numpy as np

from ..io._links import Array, Links
from .scoring import Asked, Features

#: The ages at which an event's weight has fallen to 1 / e.
_SPANS = 0.0005, 0.005, 0.03, 0.15


def ages(time: Array) -> Array:
    """The share of the events that are later than each."""
    ends = np.append(np.flatnonzero(np.diff(time)) + 1, len(time))
    return 1 - ends.repeat(np.diff(ends, prepend=0)) / max(len(time), 1)


def fading(age: Array, span: float) -> Array:
    return np.exp(-np.minimum(age / span, 30))


class Recency:
    def __init__(self, links: Links, age: Array) -> None:
        (u, v), (m, n) = links.pairs, links.shape
        first = np.full(len(links.keys), len(links))
        np.minimum.at(first, links.which, np.arange(len(links)))
        is_new = np.bincount(first, minlength=len(links))
        weights = {f"events{i}": fading(age, span) for i, span in enumerate(_SPANS)}
        weights |= {f"links{i}": weights[f"events{i}"] * is_new for i in range(1, len(_SPANS))}
        weights["events"] = np.ones(len(links))

        def table(nodes: Array, size: int) -> Features:
            found: Features = {name: np.bincount(nodes, w, size) for name, w in weights.items()}
            found["idle"], found["old"] = np.full(size, 2.0), np.zeros(size)
            np.minimum.at(found["idle"], nodes, age)
            np.maximum.at(found["old"], nodes, age)
            return found

        self._sent, self._got, self._directed = table(u, m), table(v, n), links.kind == "directed"
        if links.undirected:
            joins = {"idle": np.minimum, "old": np.maximum}
            self._sent = self._got = {
                name: joins.get(name, np.add)(values, self._got[name])
                for name, values in self._sent.items()
            }

    def candidates(self, sources: Array, k: int) -> Iterator[Array]:
        for name in "events1", "links2":
            busy = np.argsort(-self._got[name], kind="stable")[:k]
            busy = busy[self._got[name][busy] > 0]
            yield np.stack([sources.repeat(len(busy)), np.tile(busy, len(sources))])

    def features(self, asked: Asked) -> Features:
        u, v = asked.pairs
        roles = [("sent_u", self._sent, u), ("got_v", self._got, v)]
        roles += [("got_u", self._got, u), ("sent_v", self._sent, v)] * self._directed
        return {
            f"{name}_{role}": values[nodes]
            for role, table, nodes in roles
            for name, values in table.items()
        }
