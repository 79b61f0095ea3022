"""Pairs to learn from: hidden links, and a sample of the other pairs whose rate is known.

Each example carries `-log(rate)` as an offset, so what is learned holds among all pairs, candidates
or not (Fithian and Hastie, "Local case-control sampling", 2014). A pair that is no link serves in
its own fold only. Otherwise the likeliest missing links would be negatives ten times over.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .._features.snapshot import Snapshot
from .._sampling.hashing import hash_uniform
from ..io._links import Array, among, distinct
from .holdouts import FOLDS, Holdout, fold_of, holdouts

#: For each hidden link, at most this many candidates, and this many uniform pairs.
_HARD, _UNIFORM = 15, 5
#: A holdout lists the candidates of at most this many sources. After so many, fewer links do.
_SOURCES = 20_000


class Examples(NamedTuple):
    features: Array  # float32 [F, B]
    names: list[str]
    is_link: Array
    offset: Array
    is_future: bool  # whether no link is missing among the negatives, as after a cut in time

    def take(self, which: Array) -> "Examples":
        features = self.features.compress(which, axis=1)
        return self._replace(
            features=features, is_link=self.is_link[which], offset=self.offset[which]
        )


def folds_of(whole: Snapshot, seed: int) -> Iterator[tuple[Holdout, Snapshot]]:
    return ((holdout, whole.of(holdout.seen)) for holdout in holdouts(whole.links, seed))


def collect(
    folds: Iterable[tuple[Holdout, Snapshot]],
    wanted: int,
    seed: int,
    advance: Callable[[float], None],
) -> tuple[Examples, Array, Array]:
    """From as many folds as it takes to hide about `wanted` links; also each example's key, and
    the place of its fold. The seed must be that of the folds."""
    parts, found, listed, is_future = [], 0, 0.0, False
    for number, (holdout, snapshot) in enumerate(folds):
        is_future = holdout.fold is None
        share = min(1, wanted / len(holdout.hidden), _SOURCES / snapshot.links.shape[0])
        rng = np.random.default_rng([seed, number])
        keys, is_link, offset = _sample(snapshot, holdout, share, seed, rng)
        features, names = snapshot.features(snapshot.links.pair(keys))
        parts.append((features, is_link, offset, keys, np.full(len(keys), number)))
        found, listed = found + int(is_link.sum()), listed + share * snapshot.links.shape[0]
        advance(min(1, max(found / wanted, (number + 1) / FOLDS)))
        is_costly = share < 1 or listed >= _SOURCES
        has_hubs = share == 1 and snapshot.structure.hub_cap  # each list then costs more
        if found >= wanted * (0.9 if not is_costly else 1 / 6 if has_hubs else 1 / 3):
            break
    features, is_link, offset, keys, places = map(np.hstack, zip(*parts, strict=True))
    return Examples(features, names, is_link, offset, is_future), keys, places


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
    if holdout.concerns is not None:
        hard = hard[holdout.concerns(links.pair(hard))]
    kept = min(1, _HARD * len(positives) / max(len(hard), 1))
    hard = hard[hash_uniform(hard, int(rng.integers(2**62))) < kept]

    draws = (1 + links.undirected) * _UNIFORM * len(positives) * (4 if holdout.concerns else 1)
    u, v = pairs = np.stack([rng.choice(sources, draws), rng.integers(n, size=draws)])
    once = ~is_source[v] | (u < v) if links.undirected else True
    far = links.key(pairs[:, once & links.can_link(pairs) & ~links.holds(pairs)])
    far = far[~among(far, near) & ~among(far, holdout.hidden)]
    if holdout.concerns is not None:
        far = far[holdout.concerns(links.pair(far))]

    keys = np.concatenate([positives, hard, far])
    rate = np.where(among(keys, near), hard_rate * kept, draws / (len(sources) * n))
    return keys, np.arange(len(keys)) < len(positives), -np.log(rate)
