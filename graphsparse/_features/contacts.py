"""What had passed between a source and an earlier partner at any moment of the history.

A moment is a number of events, and no feature reads past it.
"""

import numpy as np

from ..io._links import Array, Links, distinct
from .scoring import Features

_NEVER = -(2**30)


class _Log:
    """Events grouped by an owner, in time order within each."""

    def __init__(self, owners: Array, moments: Array) -> None:
        self._keys = np.sort(owners << 32 | moments)
        self.moments = np.append(self._keys & (2**32 - 1), _NEVER)

    def before(self, owners: Array, moments: Array | int) -> Array:
        """Where each owner's events from that moment on begin."""
        return self._keys.searchsorted((owners << 32) + np.maximum(moments, 0))

    def back(self, start: Array, stop: Array, steps: Array | int) -> Array:
        """The moment of the event that is `steps` before `stop`, or long ago."""
        return self.moments[np.where(stop - steps >= start, stop - steps, -1)]


class Contacts:
    def __init__(self, links: Links) -> None:
        self._links, (u, v), moments = links, links.pairs, np.arange(len(links))
        self._by_pair = _Log(links.which, moments)
        if links.undirected:
            self._by_source = self._by_target = _Log(np.r_[u, v], np.tile(moments, 2))
        else:
            self._by_source, self._by_target = _Log(u, moments), _Log(v, moments)

    def partners(self, sources: Array, moments: Array) -> tuple[Array, Array]:
        """For each query, the partners of its last events and of ever sparser earlier ones."""
        log = self._by_source
        start, stop = log.before(sources, 0)[:, None], log.before(sources, moments)[:, None]
        events = log.back(start, stop, np.r_[1:16, np.geomspace(16, 1000, 15).astype(int)])
        query, events = np.nonzero(events >= 0)[0], events[events >= 0]
        keys = distinct(query << 32 | self._links.pairs[:, events].sum(0) - sources[query])
        return keys >> 32, keys & (2**32 - 1)

    def features(self, pairs: Array, now: Array) -> Features:
        """For pairs that had an event before `now`."""
        (u, v), links, by_pair, by_source = pairs, self._links, self._by_pair, self._by_source
        pair, time = links.keys.searchsorted(links.key(pairs)), np.asarray(links.time)
        first, stop = by_pair.before(pair, 0), by_pair.before(pair, now)
        own_first, own_stop = by_source.before(u, 0), by_source.before(u, now)
        last, own_last = by_pair.moments[stop - 1], by_source.moments[own_stop - 1]
        got = self._by_target.before(v, now)
        found = {
            "events_since": own_stop - by_source.before(u, last + 1),
            "age": now - last,
            "age_before": now - by_pair.back(first, stop, 2),
            "age_of_first": now - by_pair.moments[first],
            "seconds": time[now - 1] - time[last],
            "seconds_to_last": time[own_last] - time[last],
            "count": stop - first,
            "share": (stop - first) / (own_stop - own_first),
            "source_count": own_stop - own_first,
            "source_age": now - own_last,
            "target_since": got - self._by_target.before(v, last + 1),
            "target_age": now - self._by_target.moments[got - 1],
        }
        found["is_last"] = found["events_since"] == 0
        for events in 3, 10, 50:
            since = by_source.back(own_first, own_stop, events)
            found[f"of_last_{events}"] = stop - by_pair.before(pair, since)
        for share in 0.002, 0.02, 0.1:
            since = (now * (1 - share)).astype(np.int64)
            found[f"target_{share}"] = got - self._by_target.before(v, since)
            found[f"source_{share}"] = own_stop - by_source.before(u, since)
        if links.kind == "directed":
            reverse = links.keys.searchsorted(links.key(pairs[::-1]))
            bounds = by_pair.before(reverse, 0), by_pair.before(reverse, now)
            answer = np.where(links.holds(pairs[::-1]), by_pair.back(*bounds, 1), _NEVER)
            found |= {"answer_age": now - answer, "is_answered": answer > last}
        return found
