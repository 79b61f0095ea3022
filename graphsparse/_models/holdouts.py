"""Hides a tenth of the links: the newest, one fold after another, or those of some nodes."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .._sampling.hashing import hash_uniform
from ..io._links import Array, Links, among

FOLDS = 10
#: Each cut in time keeps this share of the events before the last one, so windows overlap.
_RETREAT = 0.95


class Holdout(NamedTuple):
    seen: Links
    hidden: Array  # the keys of pairs that `seen` lacks, ascending
    fold: int | None  # None for a cut in time, and for hidden nodes
    later: Links | None = None  # the events after that cut, repeats included
    #: If whole nodes are hidden: whether each of the pairs `[2, B]` tells about them.
    concerns: Callable[[Array], Array] | None = None
    sources: Array | None = None  # ascending, if only their links are hidden


def fold_of(keys: Array, seed: int) -> Array:
    """Every pair belongs to one fold, whether it is a link or not."""
    return (hash_uniform(keys, seed) * FOLDS).astype(np.int64)


def holdouts(links: Links, seed: int) -> Iterator[Holdout]:
    """Cuts in time if new links follow any, and else folds. None hides nothing or all."""
    is_cut = False
    for holdout in cuts_in_time(links):
        if len(holdout.hidden):
            is_cut = True
            yield holdout
    folds = fold_of(links.key(links.pairs), seed)
    for fold in () if is_cut else range(FOLDS):
        if 0 < np.count_nonzero(folds == fold) < len(links):
            yield Holdout(links[folds != fold], links[folds == fold].keys, fold)


def node_holdouts(links: Links, has_features: Array, seed: int) -> Iterator[Holdout]:
    """Each hides all links of a tenth of the nodes that have features, numbered side after side.

    A node that never had a link may be a new one, so nothing is known of its pairs.
    """
    first = np.array([[0], [links.shape[0] * (links.kind == "bipartite")]])
    is_linked = np.bincount((links.pairs + first).ravel(), minlength=len(has_features)) > 0
    folds = np.where(has_features & is_linked, fold_of(np.arange(len(is_linked)), seed), -1)
    for fold in range(FOLDS):

        def concerns(pairs: Array, fold: int = fold) -> Array:
            return (folds[pairs + first] == fold).any(0) & is_linked[pairs + first].all(0)

        if 0 < np.count_nonzero(is_hidden := concerns(links.pairs)) < len(links):
            yield Holdout(links[~is_hidden], links[is_hidden].keys, None, None, concerns)


def cuts_in_time(links: Links) -> Iterator[Holdout]:
    """From the latest back. Events at one time stay together."""
    if (time := links.time) is None or len(time) == 0:
        return
    wanted = len(time) * (1 - 1 / FOLDS) * _RETREAT ** np.arange(FOLDS)
    for cut in np.unique(time.searchsorted(time[wanted.astype(int)]))[::-1]:
        end = time.searchsorted(time[min(cut * FOLDS // (FOLDS - 1), len(time) - 1)], "right")
        seen, later = links[:cut], links[cut:end]
        if cut:
            yield Holdout(seen, later.keys[~among(later.keys, seen.keys)], None, later)
