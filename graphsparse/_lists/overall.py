"""The best links of a whole graph, from lists that grow only where they might hold more."""

from collections.abc import Callable

import numpy as np

from .._evaluation.order import Array, firsts, places
from .._models.model import Scored
from ..distributed._ranks import ALONE, Ranks
from .lister import Lister

#: The length of the first lists.
_FIRST_LOOK = 20


def best_overall(
    lister: Lister, n: int, sources: Array, ranks: Ranks, progress: Callable[[float], None]
) -> Scored:
    """The best `n` distinct pairs that start at the ascending sources, on every rank."""
    best = BestLinks(lister, n)
    best.search(sources, min(n, _FIRST_LOOK), ranks, progress)
    return best.finished(ranks)


class BestLinks:
    """Holds about `2 n` pairs and one block, and sorts them no more often than that takes."""

    def __init__(self, lister: Lister, n: int) -> None:
        self._lister, self._n, self._bar, self._k = lister, n, -np.inf, 0
        self._parts: list[Scored] = []
        self._ends: list[Scored] = []

    def search(
        self,
        sources: Array,
        k: int,
        ranks: Ranks,
        progress: Callable[[float], None] = lambda done: None,
    ) -> None:
        blocks = self._lister.blocks(sources, k)
        turns = ranks.in_turns(len(blocks), lambda i: [self._lister.lists(blocks[i], k)])
        for done, (found,) in enumerate(turns, 1):
            self.add(found, k)
            progress(done / len(blocks))

    def add(self, found: Scored, k: int) -> None:
        """Some sources' lists of length `k`."""
        self._k = k
        self._ends.append(found.take(places(found.pairs[0]) == k - 1))
        self._parts.append(found.take(found.scores >= self._bar))
        if sum(len(part.scores) for part in self._parts) > 2 * self._n:
            self._settled()

    def finished(self, ranks: Ranks = ALONE) -> Scored:
        """A source is listed again, four times as long, while its list ends among the best."""
        while True:
            sources, k = ranks.from_leader(lambda: (self._unfinished(), self._k))
            if len(sources) == 0 or k >= self._n:
                return ranks.from_leader(self._settled)
            self.search(sources, min(4 * k, self._n), ranks)

    def _settled(self) -> Scored:
        """Best first, and ties by smaller ids."""
        found = Scored.joined(self._parts)
        found = found.take(np.lexsort((*found.pairs[::-1], -found.scores)))
        found = found.take(firsts(self._lister.snapshot.key(found.pairs))[: self._n])
        self._parts = [found]
        if len(found.scores) == self._n > 0:
            self._bar = found.scores[-1]
        return found

    def _unfinished(self) -> Array:
        self._settled()
        ends, self._ends = Scored.joined(self._ends), []
        return ends.pairs[0, ends.scores > self._bar]
