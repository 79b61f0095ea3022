"""The distinct pairs of one edge type, and the part of a split that each falls in."""

import torch
from torch import Tensor

from .._graph.convert import from_edge_index
from .._sampling.negatives import sample_negatives
from ._links import Links

#: Each part's messages are the edges of all lower parts.
MESSAGE, TRAIN, VALID, TEST = range(4)


class Pairs:
    """Numbered in order of their ends.

    Attributes:
        of_edge: each stored edge's pair.
        first: each pair's first edge: the earliest if there are `times`, or else as stored.
        ends: `[2, P]`, in a stored direction; as in PyG, smaller id first if stored both ways.
        part: each pair's. A self-loop only passes messages.
        targets: the pairs that are targets in training, in validation and in the test.
    """

    def __init__(self, links: Links, undirected: bool, times: Tensor | None) -> None:
        self.links, self.times = links, times
        self.undirected = undirected and not links.is_bipartite
        edge_index, n = links.edges.edge_index(), max(links.shape[1], 1)
        keys, order = self._keys_of(edge_index).sort()
        self._keys, pair = keys.unique_consecutive(return_inverse=True)
        self.of_edge = torch.empty_like(pair).scatter_(0, order, pair)

        keys = self._least(edge_index[0] * n + edge_index[1])
        self.ends = torch.stack([keys // n, keys % n])
        places = torch.arange(len(pair), device=pair.device)
        if times is None:
            self.first = self._least(places)
        else:
            order = times.argsort(stable=True)
            self.first = order[self._least(torch.empty_like(order).scatter_(0, order, places))]
        is_loop = (self.ends[0] == self.ends[1]) & (not links.is_bipartite)
        self.part = torch.where(is_loop, MESSAGE, TRAIN)
        self.targets: list[Tensor] = []

    def parts_of(self, edges: Tensor) -> Tensor:
        """The part of each of `[2, E]` edges. One that is none of these pairs passes messages."""
        keys = self._keys_of(edges)
        if len(self._keys) == 0:
            return torch.full_like(keys, MESSAGE)
        at = torch.searchsorted(self._keys, keys).clamp_(max=len(self._keys) - 1)
        return self.part[at].where(self._keys[at] == keys, MESSAGE)

    def negatives(self, counts: list[int], generator: torch.Generator | None) -> list[Tensor]:
        """So many for each of the three parts."""
        # Training draws first, so that nothing about the held-out parts can shape its negatives.
        train = self._draw(counts[0], self.ends[:, self.part < VALID], generator)
        held_out = self._draw(counts[1] + counts[2], torch.cat([self.ends, train], 1), generator)
        return [train, *(pairs.clone() for pairs in held_out.split(counts[1:], dim=1))]

    def _draw(self, count: int, known: Tensor, generator: torch.Generator | None) -> Tensor:
        pairs = sample_negatives(
            from_edge_index(known, self.links.shape),
            count,
            undirected=self.undirected,
            bipartite=self.links.is_bipartite,
            generator=generator,
        )
        models = next((self.ends[:, ids] for ids in self.targets if len(ids)), None)
        if not self.undirected or models is None:
            return pairs
        # Each points the way that some positive does, or its direction would give it away.
        like = torch.randint(models.size(1), (count,), generator=generator, device=pairs.device)
        downwards = (models[0] > models[1])[like]
        return torch.where((pairs[0] > pairs[1]) == downwards, pairs, pairs.flip(0))

    def _keys_of(self, edges: Tensor) -> Tensor:
        low, high = edges.aminmax(dim=0) if self.undirected else edges
        return low * self.links.shape[1] + high

    def _least(self, values: Tensor) -> Tensor:
        least = torch.empty_like(self._keys)
        return least.scatter_reduce_(0, self.of_edge, values, "amin", include_self=False)
