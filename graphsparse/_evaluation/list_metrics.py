"""Which pairs of some lists are held-out links, and the metrics that follow from that."""

from typing import NamedTuple

import numpy as np

from .order import Array, places


class Hits(NamedTuple):
    """Sources are numbered among those with a held-out link."""

    source: Array  # of each hit
    rank: Array  # of each hit in its source's list, from 0
    wanted: Array  # each source's number of held-out links

    @staticmethod
    def of(lists: Array, held_out: Array) -> "Hits":
        """`lists` are distinct pairs `[2, K]`, each source's together and best first."""
        right = np.unique(held_out[0] << 32 | held_out[1])
        is_hit = np.isin(lists[0] << 32 | lists[1], right)
        sources, wanted = np.unique(right >> 32, return_counts=True)
        return Hits(sources.searchsorted(lists[0, is_hit]), places(lists[0])[is_hit], wanted)

    def recalls(self, k: int) -> Array:
        return np.bincount(self.source[self.rank < k], minlength=len(self.wanted)) / self.wanted

    def ndcgs(self, k: int) -> Array:
        gains = (self.rank < k) / np.log2(self.rank + 2)
        most = np.minimum(self.wanted, min(k, 2**62))
        ideal = np.cumsum(1 / np.log2(np.arange(most.max(initial=0)) + 2))
        return np.bincount(self.source, gains, len(self.wanted)) / ideal[most - 1]
