"""Pairs to learn from: hidden links, and a sample of the other pairs whose rate is known.

Each example carries `-log(rate)` as an offset, so what is learned holds among all pairs, candidates
or not (Fithian and Hastie, "Local case-control sampling", 2014). A pair that is no link serves in
its own fold only. Otherwise the likeliest missing links would be negatives ten times over.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._features.snapshot import Snapshot
from .._sampling.hashing import hash_uniform
from ..io._links import Array, among, distinct
from .holdouts import FOLDS, Holdout, fold_of, holdouts

#: For each hidden link, at most this many candidates, and this many uniform pairs.
_HARD, _UNIFORM = 15, 5
#: A holdout lists the candidates of at most this many sources.
_SOURCES = 20_000


class Examples(NamedTuple):
    features: Array  # float32 [F, B]
    names: list[str]
    is_link: Array
    offset: Array
    is_future: bool  # whether the links were hidden by time, and not at random


def collect(whole: Snapshot, wanted: int, seed: int, advance: Callable[[float], None]) -> Examples:
    """From as many holdouts as it takes to hide about `wanted` links."""
    parts, found, is_future = [], 0, False
    for number, holdout in enumerate(holdouts(whole.links, seed)):
        snapshot, is_future = whole.of(holdout.seen), holdout.fold is None
        share = min(1, wanted / len(holdout.hidden), _SOURCES / whole.links.shape[0])
        rng = np.random.default_rng([seed, number])
        keys, is_link, offset = _sample(snapshot, holdout, share, seed, rng)
        features, names = snapshot.features(whole.links.pair(keys))
        parts.append((features, is_link, offset))
        found += int(is_link.sum())
        advance(min(1, max(found / wanted, (number + 1) / FOLDS)))
        if found >= 0.9 * wanted or (share < 1 and found >= wanted / 3):
            break
    features, is_link, offset = map(np.hstack, zip(*parts, strict=True))
    return Examples(features, names, is_link, offset, is_future)


def _sample(
    snapshot: Snapshot, holdout: Holdout, share: float, seed: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Keys, labels and offsets, among the pairs that have a sampled source."""
    links, (m, n) = snapshot.links, snapshot.links.shape
    is_source = rng.random(m) < share
    is_source[holdout.hidden[0] >> 32] = True  # at least one hidden link is among the examples
    sources, (u, v) = np.flatnonzero(is_source), links.pair(holdout.hidden)
    positives = holdout.hidden[is_source[u] | is_source[v] if links.undirected else is_source[u]]

    near = distinct(links.key(snapshot.candidates(sources)))
    hard, hard_rate = near[~among(near, holdout.hidden)], 1.0
    if holdout.fold is not None:
        hard, hard_rate = hard[fold_of(hard, seed) == holdout.fold], 1 / FOLDS
    kept = min(1, _HARD * len(positives) / max(len(hard), 1))
    hard = hard[hash_uniform(hard, int(rng.integers(2**62))) < kept]

    draws = (1 + links.undirected) * _UNIFORM * len(positives)
    u, v = pairs = np.stack([rng.choice(sources, draws), rng.integers(n, size=draws)])
    once = ~is_source[v] | (u < v) if links.undirected else True
    far = links.key(pairs[:, once & links.can_link(pairs) & ~links.holds(pairs)])
    far = far[~among(far, near) & ~among(far, holdout.hidden)]

    keys = np.concatenate([positives, hard, far])
    rate = np.where(among(keys, near), hard_rate * kept, draws / (len(sources) * n))
    return keys, np.arange(len(keys)) < len(positives), -np.log(rate)
