"""Pairs to learn from: hidden links, and a sample of the other pairs whose rate is known.

Each example carries `-log(rate)` as an offset, so what is learned holds among all pairs, candidates
or not (Fithian and Hastie, "Local case-control sampling", 2014). A pair that is no link serves in
its own fold only. Otherwise the likeliest missing links would be negatives ten times over.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, cast

import numpy as np

from .._features.mapped import Mapped
from .._features.snapshot import Snapshot
from .._sampling.hashing import hash_uniform
from ..distributed._sharing import shared
from ..io._links import Array, Links, among, distinct
from .holdouts import FOLDS, Holdout, fold_of, holdouts

#: For each hidden link, at most this many candidates, and this many uniform pairs.
_HARD, _UNIFORM = 15, 5
#: A holdout lists the candidates of at most this many sources. After so many, fewer links do.
_SOURCES = 20_000
#: A sample of a mapped graph's sources has about this many links.
_LINKS = 400_000
#: Features are computed in parts of about this many pairs, for any number of ranks.
_PART = 60_000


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
    if isinstance(whole, Mapped):
        return _sampled_folds(whole, seed)
    return ((holdout, whole.of(holdout.seen)) for holdout in holdouts(whole.links, seed))


def _sampled_folds(whole: Mapped, seed: int) -> Iterator[tuple[Holdout, Snapshot]]:
    """Each fold hides just the links of its own sample of the sources."""
    for fold in range(FOLDS):
        sources = whole.sampled_sources(_SOURCES, _LINKS, np.random.default_rng([seed, fold, 1]))
        keys = distinct(whole.key(whole.leaving(sources)))
        if len(hidden := keys[fold_of(keys, seed) == fold]):
            holdout = Holdout(whole.outline, hidden, fold, sources=sources)
            yield holdout, whole.without(Links.pair(hidden))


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
        count = snapshot.outline.shape[0] if holdout.sources is None else len(holdout.sources)
        share = min(1, wanted / len(holdout.hidden), _SOURCES / count)
        rng = np.random.default_rng([seed, number])
        keys, is_link, offset, is_source = _sample(snapshot, holdout, share, seed, rng)
        features, names = _features(snapshot, Links.pair(keys), is_source)
        parts.append((features, is_link, offset, keys, np.full(len(keys), number)))
        found, listed = found + int(is_link.sum()), listed + share * count
        advance(min(1, max(found / wanted, (number + 1) / FOLDS)))
        is_costly = share < 1 or listed >= _SOURCES
        has_hubs = share == 1 and snapshot.structure.hub_cap  # each list then costs more
        if found >= wanted * (0.9 if not is_costly else 1 / 6 if has_hubs else 1 / 3):
            break
    features, is_link, offset, keys, places = map(np.hstack, zip(*parts, strict=True))
    return Examples(features, names, is_link, offset, is_future), keys, places


def _features(snapshot: Snapshot, pairs: Array, is_source: Array) -> tuple[Array, list[str]]:
    """The pairs of one source stay in one part, since they share its walks."""
    if (count := pairs.shape[1] // _PART) < 2:
        return snapshot.features(pairs)
    is_turned = ~is_source[pairs[0]]
    part = np.where(is_turned, pairs[1], pairs[0]) % count
    places = [at for own in range(count) if len(at := np.flatnonzero(part == own))]
    table = None
    for at, (features, names) in zip(
        places, shared(lambda at: snapshot.features(pairs[:, at]), places), strict=True
    ):
        table = np.empty((len(names), len(part)), np.float32) if table is None else table
        table[:, at] = features
    return cast(Array, table), names


def _sample(
    snapshot: Snapshot, holdout: Holdout, share: float, seed: int, rng: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    """Keys, labels and offsets, among the pairs that have a sampled source; and a mask of those."""
    links, (m, n) = snapshot.outline, snapshot.outline.shape
    if holdout.sources is None:
        is_source = rng.random(m) < share
    else:
        is_source = np.zeros(m, bool)
        is_source[holdout.sources] = rng.random(len(holdout.sources)) < share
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
    far = links.key(pairs[:, once & links.can_link(pairs) & ~snapshot.holds(pairs)])
    far = far[~among(far, near) & ~among(far, holdout.hidden)]
    if holdout.concerns is not None:
        far = far[holdout.concerns(links.pair(far))]

    keys = np.concatenate([positives, hard, far])
    rate = np.where(among(keys, near), hard_rate * kept, draws / (len(sources) * n))
    return keys, np.arange(len(keys)) < len(positives), -np.log(rate), is_source
