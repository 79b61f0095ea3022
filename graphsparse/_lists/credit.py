"""How much of a ranker's score is owed to each kind of evidence.

The shares are Shapley values (Štrumbelj and Kononenko, "Explaining prediction models and individual
predictions with feature contributions", 2014), computed exactly over the few kinds. Where a kind is
left out, its features are those of an ordinary pair.
"""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._evaluation.order import Array
from .._features.pairs import distinct_pairs, places_in
from .._features.scoring import Features, as_table
from .._features.snapshot import Snapshot
from .._models.ranker import RankerModel
from .._models.typed_model import TypedModel
from ..io._links import distinct

SHARED, PATHS, PEERS = "shared neighbours", "longer paths", "links of similar nodes"
POPULARITY, REVERSE, RECENCY = "popularity", "the reverse link", "recent activity"
FEATURES, RULES = "node features", "rules"
ANSWERS, EARLIER = "likeness to known answers", "earlier links"
#: A feature belongs to the first kind that matches the start of its name, and else to POPULARITY.
_KINDS = {
    FEATURES: r"cosine|fits_|kin_|apart|x\d",
    RECENCY: r"recent_|events|links\d|idle|old",
    REVERSE: r"reverse",
    PEERS: r"like_|rare_",
    SHARED: r"shared|jaccard|adamic|same_|on$|any_jaccard|(on|back|any)_flow|.*(flow|even)2",
    PATHS: r"nearness|walks3|flow|.*(l|flow|even)3",
}
_TYPED_KINDS = {
    RULES: r"rule",
    PEERS: r"peer|knn|similar_|near_vote|near_sources",
    ANSWERS: r"like|around",
    PATHS: r"near",
    EARLIER: r"pair_|link_|strength",
    RECENCY: r".*_recent",
}
#: An ordinary pair has the median features of this many.
_ORDINARY = 256
#: This many pairs are held at a time, each once for every set of kinds.
_PAIRS = 512


class Credit(NamedTuple):
    kinds: list[str]
    amounts: Array  # [kinds, B], in log-odds
    features: Features


def credit(model: RankerModel | TypedModel, snapshot: Snapshot, pairs: Array) -> Credit:
    if isinstance(model, TypedModel):
        return _of_typed(model, snapshot, pairs)
    names, (m, n), rng = model.ranker.names, snapshot.outline.shape, np.random.default_rng(0)
    others = np.stack([rng.integers(m, size=_ORDINARY), rng.integers(n, size=_ORDINARY)])
    others = others[:, snapshot.allows(others)]
    usual = np.quantile(snapshot.features(others, names)[0], 0.5, axis=1, method="lower")
    table, is_cold = snapshot.features(pairs, names)[0], model.is_cold(snapshot, pairs)
    return _shapley(
        lambda x, at: model.log_odds(x, is_cold[at]), names, _KINDS, table, usual[:, None]
    )


def _of_typed(model: TypedModel, snapshot: Any, pairs: Array) -> Credit:
    """An ordinary pair is the median one among the question's candidates."""
    asked, names = distinct_pairs(pairs), model.ranker.names
    questions = distinct(asked[0])
    found, is_first, features = snapshot.evidence(questions, 0, asked)
    table = as_table(features, names)
    by_question = np.split(np.flatnonzero(is_first), found[0, is_first].searchsorted(questions[1:]))
    medians = [np.quantile(table[:, own], 0.5, axis=1, method="lower") for own in by_question]
    usual = np.stack(medians, 1)[:, questions.searchsorted(pairs[0])]
    table = table[:, places_in(pairs, found)]
    step = pairs[0] // snapshot.size
    return _shapley(
        lambda x, at: model.ranker.scores(x, step[at]), names, _TYPED_KINDS, table, usual
    )


def _shapley(
    score: Callable[[Array, Array], Array],
    names: list[str],
    patterns: dict[str, str],
    table: Array,
    usual: Array,
) -> Credit:
    """`score` takes features, and the pair that each column stands for."""
    own = [
        next((k for k, x in patterns.items() if re.match(x, name)), POPULARITY) for name in names
    ]
    kinds, which = np.unique(own, return_inverse=True)
    count, usual = len(kinds), np.broadcast_to(usual, table.shape)
    is_in = np.arange(1 << count) >> np.arange(count)[:, None] & 1 == 1
    others = is_in.sum(0) - is_in
    weights = np.where(is_in, 1, -1) / (count * np.vectorize(math.comb)(count - 1, others))
    amounts = np.empty((count, table.shape[1]))
    for at in np.array_split(np.arange(table.shape[1]), 1 + table.shape[1] // _PAIRS):
        mixed = np.where(is_in[which][:, :, None], table[:, None, at], usual[:, None, at])
        found = score(mixed.reshape(len(names), -1), np.tile(at, 1 << count))
        amounts[:, at] = weights @ found.reshape(1 << count, -1)
    return Credit(kinds.tolist(), amounts, dict(zip(names, table, strict=True)))
