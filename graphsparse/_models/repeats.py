"""Which of its earlier partners a source turns to next, and how likely each is to come again."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._features.contacts import Contacts
from .._features.scoring import Features, as_table
from .._features.snapshot import Snapshot
from ..io._links import Array, Links, among
from .examples import Examples
from .holdouts import Holdout
from .logistic import Logistic, chance, rising
from .model import Scored
from .ranker import Ranker

#: At most this many events teach a ranker.
_EVENTS = 60_000
#: It needs this many repeats among them.
_FEWEST = 200
#: At most this many held-out events judge it.
_JUDGED = 4000
#: What a source's chances depend on, besides the order among its partners.
_ACTIVITY = "source_age", "source_0.002", "source_0.02", "source_0.1"


@dataclass(frozen=True, eq=False)
class Repeats:
    ranker: Ranker | None  # without one, the most recent partner comes first
    calibration: Logistic

    @staticmethod
    def unfitted() -> "Repeats":
        return Repeats(None, rising(np.ones((1 + len(_ACTIVITY), 0)), np.zeros(0), False))

    def scores(self, snapshot: Snapshot, pairs: Array) -> Array:
        """For known pairs, the chance of an event among the coming tenth."""
        now = np.full(pairs.shape[1], snapshot.size_in_rows)
        ways = [pairs, pairs[::-1]] if snapshot.outline.undirected else [pairs]
        tables = (_table(self.ranker, snapshot.contacts.features(way, now)) for way in ways)
        return chance(np.mean([self.calibration(table) for table in tables], axis=0), True)


class _Choices(NamedTuple):
    """Some events, each with the earlier partners of its source."""

    options: Array  # [2, K]: an event's number among these, and a partner
    features: Features
    chosen: Array  # for each event, its true partner


class RepeatsTrial:
    """Learns from the events before a cut in time, to be judged by those after it."""

    def __init__(self, links: Links, cut: Holdout, seed: int) -> None:
        self._links, self._cut, self._seed = links, cut, seed
        self._contacts, self._rng = Contacts(links), np.random.default_rng(seed)
        self._ranker = self._fit(self._some(0, len(cut.seen), _EVENTS // 10))

    def choices(self) -> dict[str, tuple[Scored, Array]]:
        """For each method, the later events' scored options and their true partners."""
        later = self._choices(self._some(len(self._cut.seen), len(self._links), _JUDGED))
        rankers = ({"ranker": self._ranker} if self._ranker else {}) | {"recency": None}
        odds = {name: _odds(ranker, later.features) for name, ranker in rankers.items()}
        return {name: (Scored(later.options, x), later.chosen) for name, x in odds.items()}

    def fitted(self, with_ranker: bool) -> Repeats:
        """Calibrated at the cut, and then trained on all events."""
        seen, later, links = self._cut.seen, self._cut.later, self._links
        known = seen.keys[self._some(0, len(seen.keys), 3 * _EVENTS)]
        features = self._contacts.features(links.pair(known), np.full(len(known), len(seen)))
        table = _table(self._ranker if with_ranker else None, features)
        calibration = rising(table, among(known, later.keys), False)  # type: ignore[union-attr]
        ranker = self._fit(self._some(0, len(links), _EVENTS)) if with_ranker else None
        return Repeats(ranker, calibration)

    def _some(self, start: int, stop: int, most: int) -> Array:
        return start + np.sort(self._rng.choice(stop - start, min(most, stop - start), False))

    def _choices(self, events: Array) -> _Choices:
        links = self._links
        time, side = np.asarray(links.time), events % 2 * links.undirected
        now = time.searchsorted(time[events])
        sources, chosen = links.pairs[side, events], links.pairs[1 - side, events]
        query, partner = self._contacts.partners(sources, now)
        features = self._contacts.features(np.stack([sources[query], partner]), now[query])
        return _Choices(np.stack([query, partner]), features, chosen)

    def _fit(self, events: Array) -> Ranker | None:
        (query, partner), features, chosen = self._choices(events)
        if (is_chosen := partner == chosen[query]).sum() < _FEWEST:
            return None
        names = sorted(features)
        examples = Examples(as_table(features, names), names, is_chosen, np.zeros(len(query)), True)
        return Ranker.fit(examples, self._seed, lambda done: None)


def _odds(ranker: Ranker | None, features: Features) -> Array:
    if ranker is None:
        return 1 / (1 + features["events_since"]) ** 2
    return np.exp(ranker.log_odds(as_table(features, ranker.names)))


def _table(ranker: Ranker | None, features: Features) -> Array:
    return np.array([_odds(ranker, features), *(features[name] for name in _ACTIVITY)])
