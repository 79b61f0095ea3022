"""The models of a graph with relations: its ranker, and popularity to compare that with."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._features.snapshot import NO_PAIRS, ordered_keys
from .._features.typed_snapshot import TypedSnapshot
from ..io._links import Array, Links, among, distinct
from . import holdouts
from .logistic import chance
from .model import Model, Scored
from .typed_examples import BLOCK, FOLDS
from .typed_ranker import TypedRanker

#: Evidence is held for about this many candidates at a time, beside the first ones.
_CANDIDATES = 1 << 17
#: Each kind of evidence proposes this share of a long list.
_PROPOSED = 0.25


@dataclass(frozen=True, eq=False)
class TypedModel(Model):
    """A link's score is that from its question's end or, if it is undirected, the mean of both."""

    ranker: TypedRanker
    is_future: bool  # see `chance`

    gives_chances = True

    def scores(self, snapshot: Any, pairs: Array) -> Array:
        ways = [pairs, snapshot.turned_pairs(pairs)] if snapshot.triples.undirected else [pairs]
        return self._one_way(snapshot, np.hstack(ways)).reshape(len(ways), -1).mean(axis=0)

    def candidates(self, snapshot: Any, sources: Array, k: int, excluded: Array) -> Scored:
        is_deep = k > snapshot.depth or k >= snapshot.size
        found = _new(snapshot, self._scored(snapshot, sources, is_deep * k, NO_PAIRS), excluded)
        if len(short := sources[_counts(found.pairs, sources) < k]):
            more = _new(snapshot, _commonest(snapshot, short, k, excluded), found.pairs, excluded)
            found = Scored.joined([found, Scored(more.pairs, self._one_way(snapshot, more.pairs))])
        found = found.take(np.argsort(ordered_keys(found.pairs)))
        if not snapshot.triples.undirected:
            return found
        pairs, scores = found.best(max(k, snapshot.depth))
        return Scored(pairs, (scores + self._one_way(snapshot, snapshot.turned_pairs(pairs))) / 2)

    def _one_way(self, snapshot: TypedSnapshot, pairs: Array) -> Array:
        asked = Links.pair(distinct(ordered_keys(pairs)))
        found = self._scored(snapshot, distinct(asked[0]), 0, asked)
        order = np.argsort(keys := ordered_keys(found.pairs))
        return found.scores[order[keys[order].searchsorted(ordered_keys(pairs))]]

    def _scored(self, snapshot: TypedSnapshot, questions: Array, k: int, asked: Array) -> Scored:
        k, parts = min(k, snapshot.size), []
        work = np.cumsum(_CANDIDATES // BLOCK + 2 * k + _counts(asked, questions)) // _CANDIDATES
        for block in np.split(questions, np.flatnonzero(np.diff(work)) + 1) if len(work) else ():
            own = asked[:, slice(*asked[0].searchsorted([block[0], block[-1] + 1]))]
            pairs, is_first, features = snapshot.evidence(block, int(_PROPOSED * k), own)
            table = np.array([features[name] for name in self.ranker.names], np.float32)
            step, sizes = pairs[0] // snapshot.size, _counts(pairs, block)
            logs = self.ranker.log_counts(table, step, sizes, is_first)
            parts.append(Scored(pairs, self._chance(logs) * features["is_allowed"]))
        return Scored.joined(parts)

    def _chance(self, log_counts: Array) -> Array:
        """From the log of an expected number of hidden links, which is their odds while small."""
        if self.is_future:
            return chance(log_counts + np.log1p(np.exp(log_counts)), True)
        odds = log_counts + np.log1p(np.exp(log_counts))
        return chance(odds + np.log(FOLDS / holdouts.FOLDS), False)


class Popularity(Model):
    """A step's commonest answers, whatever the source."""

    def scores(self, snapshot: Any, pairs: Array) -> Array:
        return snapshot.num_answers(snapshot.turned_pairs(pairs)[0]).astype(np.float64)

    def candidates(self, snapshot: Any, sources: Array, k: int, excluded: Array) -> Scored:
        found = _commonest(snapshot, sources, max(k, snapshot.depth), excluded)
        pairs = _new(snapshot, found, excluded).pairs
        return Scored(pairs, self.scores(snapshot, pairs))


def _commonest(snapshot: TypedSnapshot, questions: Array, k: int, excluded: Array) -> Scored:
    """Enough to leave `k` that are new, without scores."""
    enough = k + 1 + snapshot.num_answers(questions) + _counts(excluded, questions)
    pairs = snapshot.commonest(questions, enough)
    return Scored(pairs, np.zeros(pairs.shape[1]))


def _new(snapshot: TypedSnapshot, found: Scored, *excluded: Array) -> Scored:
    is_old = among(ordered_keys(found.pairs), np.sort(ordered_keys(np.hstack(excluded))))
    return found.take(~is_old & ~snapshot.links.holds(found.pairs) & snapshot.allows(found.pairs))


def _counts(pairs: Array, questions: Array) -> Array:
    """How many of the pairs, which ascend by question, belong to each."""
    return pairs[0].searchsorted(questions, "right") - pairs[0].searchsorted(questions)
