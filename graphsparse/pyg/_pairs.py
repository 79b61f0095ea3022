"""The distinct pairs of one edge type, and the part of a split that each falls in."""

from typing import Any

import torch
from torch import Tensor

from .._graph.convert import from_edge_index
from .._sampling.batch_negatives import KnownLinks, Urn, redraw
from .._sampling.negatives import sample_negatives
from ._keys import LinkKeys
from ._links import EdgeStore

#: Each part's messages are the edges of all lower parts.
MESSAGE, TRAIN, VALID, TEST = range(4)


class SplitPairs:
    """With `edge_type`, each relation between two nodes is a pair of its own.

    A pair gives one *target*; or, if edges have relations or `labels`, one for each distinct edge.
    Only where all of those are stored both ways do the two directions stay one target.

    Attributes:
        of_edge: each stored edge's pair.
        part, is_loop: each pair's. A self-loop only passes messages.
        first: each pair's first edge: the earliest if there are `times`, or else as stored.
        target_first: each target's.
        ends: `[2, T]` targets in a stored direction; as in PyG, smaller id first if there are two.
    """

    def __init__(
        self, links: EdgeStore, undirected: bool, times: Tensor | None, labels: Tensor | None
    ) -> None:
        self.links, self.times, relations = links, times, links.relations
        self.keys = LinkKeys(links, undirected, links.num_relations)
        source, target = links.edges.edge_index()
        self.known = KnownLinks.of(keys := self.keys.of(source, target, relations))
        self.of_edge = target_of = self.known.find(keys)[0]

        self._is_mirrored = self.keys.undirected
        if columns := [x for x in (relations, labels) if x is not None and len(x)]:
            for column in columns:
                target_of = _refined(target_of, column.to(links.device))
            directed = _refined(target_of, source > target)
            ways = _least(target_of, directed) != -_least(target_of, -directed)
            self._is_mirrored &= bool((ways[target_of] | (source == target)).all())
            target_of = target_of if self._is_mirrored else directed

        n = max(links.shape[1], 1)
        cells = _least(target_of, source * n + target)
        self.ends = torch.stack([cells // n, cells % n])
        order = torch.arange(len(keys), device=keys.device)
        order = order if times is None else times.argsort(stable=True)
        self.first, self.target_first = (
            order[_least(group, order.argsort())] for group in (self.of_edge, target_of)
        )
        self.is_loop = (source == target)[self.first] & (not links.is_bipartite)
        self.part = torch.where(self.is_loop, MESSAGE, TRAIN)

    def parts_of(self, edges: Tensor) -> Tensor:
        """The part of each of `[2, E]` edges. One that is none of these pairs passes messages."""
        at, is_known = self.known.find(self.keys.of(*edges))
        return torch.nn.functional.pad(self.part, (0, 1))[at].where(is_known, MESSAGE)

    def targets(self, part: int, until: Tensor | None, generator: torch.Generator | None) -> Tensor:
        """Those of a part that are not later than `until`: by time, or else in random order."""
        ids = (self.part[self.of_edge[self.target_first]] == part).nonzero()[:, 0]
        ids = ids[torch.randperm(len(ids), generator=generator, device=ids.device)]
        if self.times is None:
            return ids
        times, order = self.times[self.target_first[ids]].sort(stable=True)
        return ids[order if until is None else order[times <= until]]

    def negatives(
        self, like: list[Tensor], typed: bool, generator: torch.Generator | None
    ) -> list[Tensor]:
        """A negative for each of each part's targets in `like`; if `typed`, of its relation."""
        links, counts = self.links.edges.edge_index(), [len(ids) for ids in like]
        wanted = self.target_first[torch.cat(like)]
        if typed and self.links.relations is not None:
            links = torch.cat([links, self.links.relations[None]])
        # Training draws first, so that nothing about the held-out parts can shape its negatives.
        known = links[:, self.part[self.of_edge] < VALID]
        train = self._draw(links[2:, wanted[: counts[0]]], known, None, generator)
        held_out = self._draw(links[2:, wanted[counts[0] :]], links, train, generator)
        drawn = torch.cat([train, held_out], dim=1)[:2]
        if self._is_mirrored:  # each points as its positive does, or that would give it away
            source, target = self.ends[:, torch.cat(like)]
            drawn = torch.where((drawn[0] > drawn[1]) == (source > target), drawn, drawn.flip(0))
        return [pairs.clone() for pairs in drawn.split(counts, dim=1)]

    def _draw(
        self, wanted: Tensor, links: Tensor, taken: Tensor | None, generator: torch.Generator | None
    ) -> Tensor:
        """`links` may have a third row of relations, and `wanted` has that row alone, or none."""
        known = links if taken is None else torch.cat([links, taken], dim=1)
        shape, count = self.links.shape, wanted.size(1)
        if len(wanted) == 0:
            sides = {"undirected": self.keys.undirected, "bipartite": self.links.is_bipartite}
            return sample_negatives(
                from_edge_index(known, shape), count, generator=generator, **sides
            )
        relations, avoided = wanted.t(), KnownLinks.of(self.keys.of(*known))

        def identify(source: Tensor, target: Tensor, at: Any) -> Tensor:
            return self.keys.of(source, target, relations[at])

        def allow(source: Tensor, target: Tensor, at: Any) -> Tensor:
            return (source != target) & ~avoided.holds(identify(source, target, at))

        sources, targets = (
            Urn(shape[0], links.device, seen=(links[2], x, None)) for x in links[:2]
        )
        pairs = redraw((sources, targets), count, allow, identify, relations, None, generator)
        return torch.cat([pairs, wanted])


def _refined(groups: Tensor, values: Tensor) -> Tensor:
    """Numbers the distinct combinations of a group and a value, or a row of values."""
    values = values.detach().nan_to_num() if values.is_floating_point() else values.long()
    classes = values.unique(return_inverse=True, dim=0 if values.dim() > 1 else None)[1]
    return (groups * len(groups) + classes).unique(return_inverse=True)[1]


def _least(groups: Tensor, values: Tensor) -> Tensor:
    """The least value of each group."""
    least = values.new_empty(int(groups.max()) + 1 if len(groups) else 0)
    return least.scatter_reduce_(0, groups, values, "amin", include_self=False)
