"""The ranker of a graph with relations, as a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._features.pairs import (
    NO_PAIRS,
    counts_from,
    distinct_pairs,
    is_among,
    ordered_keys,
    places_in,
    spanned_by,
)
from .._features.scoring import as_table
from .._features.typed_snapshot import TypedSnapshot
from ..io._links import Array, distinct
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
        ways = [pairs, snapshot.turned_pairs(pairs)] if snapshot.columns.undirected else [pairs]
        return self._one_way(snapshot, np.hstack(ways)).reshape(len(ways), -1).mean(axis=0)

    def candidates(self, snapshot: Any, sources: Array, k: int, excluded: Array) -> Scored:
        is_deep = k > snapshot.depth or k >= snapshot.size
        found = _new(snapshot, self._scored(snapshot, sources, is_deep * k, NO_PAIRS), excluded)
        if len(short := sources[counts_from(found.pairs, sources) < k]):
            more = snapshot.popular_pairs(short, k, excluded)
            more = more[:, ~np.isin(ordered_keys(more), ordered_keys(found.pairs))]
            found = Scored.joined([found, Scored(more, self._one_way(snapshot, more))])
        found = found.take(np.argsort(ordered_keys(found.pairs)))
        if not snapshot.columns.undirected:
            return found
        pairs, scores = found.best(max(k, snapshot.depth))
        return Scored(pairs, (scores + self._one_way(snapshot, snapshot.turned_pairs(pairs))) / 2)

    def _one_way(self, snapshot: TypedSnapshot, pairs: Array) -> Array:
        asked = distinct_pairs(pairs)
        found = self._scored(snapshot, distinct(asked[0]), 0, asked)
        return found.scores[places_in(pairs, found.pairs)]

    def _scored(self, snapshot: TypedSnapshot, questions: Array, k: int, asked: Array) -> Scored:
        k, parts = min(k, snapshot.size), []
        expected = _CANDIDATES // BLOCK + 2 * k + counts_from(asked, questions)
        work = expected.cumsum() // _CANDIDATES
        for block in np.split(questions, np.flatnonzero(np.diff(work)) + 1) if len(work) else ():
            own = spanned_by(asked, block)
            pairs, is_first, features = snapshot.evidence(block, int(_PROPOSED * k), own)
            table = as_table(features, self.ranker.names)
            step, sizes = pairs[0] // snapshot.size, counts_from(pairs, block)
            share, missing = self.ranker.log_counts(table, step, sizes, is_first)
            # A new node lacks all its answers, and not the few that were hidden to learn from.
            lacking = snapshot.answers_of_new(block).repeat(sizes) * np.exp(share)
            scores = np.where(np.isnan(lacking), self._chance(share + missing), -np.expm1(-lacking))
            parts.append(Scored(pairs, scores * features["is_allowed"]))
        return Scored.joined(parts)

    def _chance(self, log_counts: Array) -> Array:
        """From the log of an expected number of hidden links, which is their odds while small."""
        log_odds = log_counts + np.log1p(np.exp(log_counts))
        if not self.is_future:
            log_odds = log_odds + np.log(FOLDS / holdouts.FOLDS)
        return chance(log_odds, self.is_future)


def _new(snapshot: TypedSnapshot, found: Scored, excluded: Array) -> Scored:
    is_old = is_among(found.pairs, excluded)
    return found.take(~is_old & ~snapshot.holds(found.pairs) & snapshot.allows(found.pairs))
