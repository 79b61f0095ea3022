"""The best links of a whole graph, from lists that grow only where they might hold more."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

import graphsparse as gs

from .._evaluation.list_metrics import firsts
from .._training.ranks import ALONE, Ranks
from .lists import Lister
from .observed import Array, among, places

#: The length of the first lists.
_FIRST_LOOK = 20
_Scored = tuple[Array, Array]


def best_overall(
    lister: Lister,
    n: int,
    ranks: Ranks = ALONE,
    *,
    excluded: Tensor | None = None,
    callback: Callable[[int, int], object] = lambda done, total: None,
) -> gs.Candidates:
    """The best `n` distinct pairs that start at `lister.sources`, on every rank.

    A source is listed again, at four times the length, while the end of its list is among them.
    """
    best = _Best(lister, n, excluded)
    sources, k = lister.sources, min(n, _FIRST_LOOK)
    while len(sources):
        blocks, ends = lister.blocks(sources, k), []
        turns = ranks.in_turns(len(blocks), partial(_listed, lister, blocks, k))
        for done, ((pairs, scores),) in enumerate(turns, 1):
            is_end = places(pairs[0]) == k - 1
            ends.append((pairs[0, is_end], scores[is_end]))
            best.add(pairs, scores)
            callback(done, len(blocks))
        sources = torch.from_numpy(ranks.from_leader(partial(best.unfinished, ends)))
        k = min(4 * k, n) if k < n else 4 * k  # past n only if some were excluded
    return gs.Candidates(*map(torch.from_numpy, ranks.from_leader(best.settled)))


def pair_keys(pairs: Array, lister: Lister) -> Array:
    """One number for each pair, which only in a directed graph is not that of its reverse."""
    u, v = pairs if lister.kind == "directed" else np.sort(pairs, axis=0)
    return u << 32 | v


def _listed(lister: Lister, blocks: list[Tensor], k: int, block: int) -> Iterator[_Scored]:
    pairs, scores = lister.lists(blocks[block], k, block)
    yield pairs.numpy(force=True), scores.double().numpy(force=True)


class _Best:
    """Holds about `2 n` pairs and one block, and sorts them no more often than that takes."""

    def __init__(self, lister: Lister, n: int, excluded: Tensor | None) -> None:
        none = np.zeros((2, 0), np.int64)
        self._lister, self._n, self._bar = lister, n, -np.inf
        self._excluded = np.sort(pair_keys(none if excluded is None else excluded.numpy(), lister))
        self._parts, self._count = [(none, np.zeros(0))], 0

    def add(self, pairs: Array, scores: Array) -> None:
        kept = (scores >= self._bar) & ~among(pair_keys(pairs, self._lister), self._excluded)
        self._parts.append((pairs[:, kept], scores[kept]))
        self._count += int(kept.sum())
        if self._count > 2 * self._n:
            self.settled()

    def settled(self) -> _Scored:
        """Best first, and ties by smaller ids."""
        pairs, scores = map(np.hstack, zip(*self._parts, strict=True))
        order = np.lexsort((pairs[1], pairs[0], -scores))
        order = order[firsts(pair_keys(pairs[:, order], self._lister))[: self._n]]
        self._parts, self._count = [(pairs[:, order], scores[order])], len(order)
        if len(order) == self._n:
            self._bar = scores[order[-1]]
        return self._parts[0]

    def unfinished(self, ends: list[_Scored]) -> Array:
        """Of the sources with a full list, those whose last score is still among the best."""
        self.settled()
        sources, last = map(np.concatenate, zip(*ends, strict=True))
        return sources[last > self._bar]
