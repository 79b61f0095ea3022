"""What had passed between a source and an earlier partner at any moment of the history.

A moment is a number of events, and no feature reads past it.
"""

import copy
from typing import Self

import numpy as np

from ..io._links import Array, Links, distinct
from .scoring import Features

_NEVER = -(2**30)


class _Log:
    """Some events grouped by an owner, in time order within each."""

    def __init__(self, owners: Array, moments: Array) -> None:
        known, which = np.unique(owners, return_inverse=True)
        self.owners, self.keys = np.append(known, 2**63 - 1), np.sort(which << 32 | moments)
        self.moments = np.append(self.keys & (2**32 - 1), _NEVER)
        self.starts = self.keys.searchsorted(np.arange(len(known) + 2) << 32)


class _History:
    """The events of some owners, from logs that follow each other in time."""

    def __init__(self, logs: list[_Log], owners: Array) -> None:
        self._parts = []
        for log in logs:
            at = log.owners.searchsorted(owners)
            at[log.owners[at] != owners] = len(log.owners) - 1
            self._parts.append((log, at << 32, log.starts[at], log.starts[at + 1]))

    def count(self, moments: Array) -> Array:
        """How many came before each moment."""
        moments = np.maximum(moments, 0)
        return np.sum([x.keys.searchsorted(own + moments) - at for x, own, at, _ in self._parts], 0)

    def moment(self, number: Array) -> Array:
        """Of each one's event of that number, from 0; long ago if there is none."""
        found = np.full(number.shape, _NEVER)
        for log, _, start, stop in self._parts:
            at = np.where((number >= 0) & (start + number < stop), start + number, -1)
            found, number = np.maximum(found, log.moments[at]), number - (stop - start)
        return found


class Contacts:
    def __init__(self, links: Links) -> None:
        self._links, self._later = links, np.zeros(0)
        self._by_pair, self._by_source, self._by_target = ([x] for x in _logs(links, 0))

    def after(self, rows: Links) -> Self:
        other = copy.copy(self)
        logs = zip(
            (self._by_pair, self._by_source, self._by_target),
            _logs(rows, len(self._links)),
            strict=True,
        )
        other._by_pair, other._by_source, other._by_target = ([*old, new] for old, new in logs)
        other._later = np.asarray(rows.time)
        return other

    def partners(self, sources: Array, moments: Array) -> tuple[Array, Array]:
        """For each query, the partners of its last events and of ever sparser earlier ones."""
        own = _History(self._by_source, sources[:, None])
        back = np.r_[1:16, np.geomspace(16, 1000, 15).astype(int)]
        events = own.moment(own.count(moments[:, None]) - back)
        query, events = np.nonzero(events >= 0)[0], events[events >= 0]
        keys = distinct(query << 32 | self._links.pairs[:, events].sum(0) - sources[query])
        return keys >> 32, keys & (2**32 - 1)

    def features(self, pairs: Array, now: Array) -> Features:
        """For pairs that had an event before `now`."""
        pair = _History(self._by_pair, self._links.key(pairs))
        source, target = _History(self._by_source, pairs[0]), _History(self._by_target, pairs[1])
        count, sent, got = pair.count(now), source.count(now), target.count(now)
        last, own_last = pair.moment(count - 1), source.moment(sent - 1)
        before, their_last = pair.moment(count - 2), target.moment(got - 1)
        times = self._times(np.stack([now - 1, own_last, last, before, their_last]))
        found = {
            "events_since": sent - source.count(last + 1),
            "age": now - last,
            "age_before": now - before,
            "age_of_first": now - pair.moment(count * 0),
            "seconds": times[0] - times[2],
            "seconds_to_last": times[1] - times[2],
            "count": count,
            "share": count / sent,
            "source_count": sent,
            "source_age": now - own_last,
            "target_since": got - target.count(last + 1),
            "target_age": now - their_last,
            "events_between": source.count(last) - source.count(before + 1),
            "seconds_between": times[2] - times[3],
            "source_seconds": times[0] - times[1],
            "target_seconds": times[0] - times[4],
            "target_share": count / got,
            "target_count": got,
        }
        found["is_last"] = found["events_since"] == 0
        for events in 3, 10, 50:
            found[f"of_last_{events}"] = count - pair.count(source.moment(sent - events))
        for share in 0.002, 0.02, 0.1:
            since = (now * (1 - share)).astype(np.int64)
            found[f"target_{share}"] = got - target.count(since)
            found[f"source_{share}"] = sent - source.count(since)
        if self._links.kind == "directed":
            reverse = _History(self._by_pair, self._links.key(pairs[::-1]))
            answer = reverse.moment(reverse.count(now) - 1)
            found |= {"answer_age": now - answer, "is_answered": answer > last}
        return found

    def _times(self, moments: Array) -> Array:
        found = np.asarray(self._links.time).take(moments, mode="clip")
        if len(self._later) == 0:
            return found
        later = moments - len(self._links)
        return np.where(later < 0, found, self._later.take(later, mode="clip"))


def _logs(links: Links, first: int) -> list[_Log]:
    """By pair, by source and by target."""
    (u, v), moments = links.pairs, first + np.arange(len(links))
    if links.undirected:
        by_node = [_Log(np.r_[u, v], np.tile(moments, 2))] * 2
    else:
        by_node = [_Log(u, moments), _Log(v, moments)]
    return [_Log(links.key(links.pairs), moments), *by_node]
