"""Which of its earlier partners a source turns to next, and how likely each is to come again."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .contest import RANKER, K, N, Showing, rising, summary, winner
from .evidence.contacts import Contacts
from .evidence.scoring import Features
from .evidence.snapshot import Snapshot
from .examples import Examples
from .holdouts import holdouts
from .logistic import Logistic
from .observed import Array, Observed, among, best_of_each, places
from .ranker import Ranker, chance

#: At most this many events teach a ranker, which needs this many repeats, and this many judge it.
_EVENTS, _FEWEST, _JUDGED = 20_000, 200, 4000
#: What a source's chances depend on, besides the order among its partners.
_ACTIVITY = "source_age", "source_0.002", "source_0.02", "source_0.1"
_NAMES = f"repeats by {RANKER}", "repeats by recency"


class _Choices(NamedTuple):
    """Events, each with earlier partners of its source."""

    event: Array
    features: Features
    is_chosen: Array


@dataclass(frozen=True, eq=False)
class Repeats:
    ranker: Ranker | None  # without one, the most recent partner comes first
    calibration: Logistic

    def scores(self, snapshot: Snapshot, pairs: Array) -> Array:
        """For known pairs, the chance of an event among the coming tenth."""
        now = np.full(pairs.shape[1], len(snapshot.links))
        ways = [pairs, pairs[::-1]][: 1 + snapshot.links.undirected]
        tables = (_table(self.ranker, snapshot.contacts.features(way, now)) for way in ways)
        return chance(np.mean([self.calibration(table) for table in tables], axis=0), True)


def fit_repeats(links: Observed, seed: int) -> tuple[Repeats, str, dict[str, list[float]]]:
    """The model, its name, and the report's rows, in which each held-out event is one list."""
    holdout, rng = next(holdouts(links, seed), None), np.random.default_rng(seed)
    if holdout is None or holdout.later is None:
        return Repeats(None, rising(np.ones((1 + len(_ACTIVITY), 0)), np.zeros(0), False)), "", {}
    contacts, cut = Contacts(links), len(holdout.seen)
    trial = _fitted(_choices(links, contacts, _some(0, cut, _EVENTS // 4, rng)), seed)
    rankers: dict[str, Ranker | None] = {_NAMES[0]: trial} if trial else {}
    rankers[_NAMES[1]] = None
    choices = _choices(links, contacts, events := _some(cut, len(links), _JUDGED, rng))
    showings = {
        name: _showing(_odds(r, choices.features), choices, events) for name, r in rankers.items()
    }
    name = winner({name: showing.ndcgs for name, showing in showings.items()})

    known = holdout.seen.keys[_some(0, len(holdout.seen.keys), 10 * _EVENTS, rng)]
    features = contacts.features(links.pair(known), np.full(len(known), cut))
    calibration = rising(_table(rankers[name], features), among(known, holdout.later.keys), False)
    if rankers[name] is not None:
        rankers[name] = _fitted(_choices(links, contacts, _some(0, len(links), _EVENTS, rng)), seed)
    report = {name: summary([showing]) for name, showing in showings.items()}
    return Repeats(rankers[name], calibration), name, report


def _some(start: int, stop: int, most: int, rng: np.random.Generator) -> Array:
    return start + np.sort(rng.choice(stop - start, min(most, stop - start), replace=False))


def _choices(links: Observed, contacts: Contacts, events: Array) -> _Choices:
    time, side = np.asarray(links.time), events % 2 * links.undirected
    now = time.searchsorted(time[events])
    sources, chosen = links.pairs[side, events], links.pairs[1 - side, events]
    query, partner = contacts.partners(sources, now)
    features = contacts.features(np.stack([sources[query], partner]), now[query])
    return _Choices(query, features, partner == chosen[query])


def _fitted(choices: _Choices, seed: int) -> Ranker | None:
    if choices.is_chosen.sum() < _FEWEST:
        return None
    names, offset = sorted(choices.features), np.zeros(len(choices.event))
    examples = Examples(_rows(choices.features, names), names, choices.is_chosen, offset, True)
    return Ranker.fit(examples, seed, lambda done: None)


def _rows(features: Features, names: list[str]) -> Array:
    return np.array([features[name] for name in names], np.float32)


def _odds(ranker: Ranker | None, features: Features) -> Array:
    if ranker is None:
        return 1 / (1 + features["events_since"]) ** 2
    return np.exp(ranker.log_odds(_rows(features, ranker.names)))


def _table(ranker: Ranker | None, features: Features) -> Array:
    return np.array([_odds(ranker, features), *(features[name] for name in _ACTIVITY)])


def _showing(odds: Array, choices: _Choices, events: Array) -> Showing:
    listed, ranks = best_of_each(choices.event, odds, K), np.full(len(events), np.inf)
    is_hit = choices.is_chosen[listed]
    ranks[choices.event[listed][is_hit]] = places(choices.event[listed])[is_hit]
    precision = choices.is_chosen[np.argsort(-odds, kind="stable")[:N]].sum() / N
    shares = choices.is_chosen.sum() / len(events), 1 - len(set(choices.event)) / len(events)
    return Showing(ranks < K, 1 / np.log2(ranks + 2), precision, *shares, odds[listed], is_hit)
