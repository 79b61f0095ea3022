"""Negatives for a loader's batch: off a transposed graph, by node weights, relations or times."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._graph.arguments import UNLIMITED
from .._kernels import Pattern, backend_of
from .._kernels.interface.sampling import Linked
from .negatives import Rules

#: A round of redraws holds at most this many candidates, unless more negatives are missing.
_ROUND = 1 << 20
#: The most rounds. Each draws twice as many candidates for a missing negative as the last.
_ROUNDS = 48
#: After this many rounds, nodes that are too young or outside the relation are drawn too.
_STRICT_ROUNDS = 8
#: More than the rank of any time.
_NEVER = 2**31


@dataclass(frozen=True)
class TransposedRules(Rules):
    """`pattern` has a row for each target. `others` are further links, which it does not store.

    Those are sorted keys, `source * targets + target`, so that they need no pointer for each node.
    """

    others: Tensor | None = None

    @staticmethod
    def unstored(pattern: Pattern, pairs: Tensor) -> Tensor | None:
        """`others` for these `[2, P]` pairs."""
        (source, target), backend = pairs.contiguous(), backend_of(pattern)
        keys = (source * pattern.shape[0] + target)[backend.find(pattern, target, source) < 0]
        return backend.distinct(keys) if len(keys) else None

    def shape(self) -> tuple[int, int]:
        return self.pattern.shape[::-1]

    def num_entries(self) -> int:
        return super().num_entries() + (0 if self.others is None else len(self.others))

    def linked(self) -> Linked:
        return Linked(self.pattern, True, self.undirected, self.bipartite, self.others)

    def allow(self, row: Tensor, col: Tensor) -> Tensor:
        allowed = super().allow(col, row)
        if self.others is not None:
            for u, v in [(row, col), (col, row)][: 1 + self.undirected]:
                keys = u * self.pattern.shape[0] + v
                at = torch.searchsorted(self.others, keys).clamp_(max=len(self.others) - 1)
                allowed &= self.others[at] != keys
        return allowed

    def num_free(self) -> int:
        if self.others is None:
            return super().num_free()
        n = self.pattern.shape[0]
        row, col = self.others // n, self.others % n
        keys = torch.minimum(self.others, col * n + row) if self.undirected else self.others
        return super().num_free() - len(keys[super().allow(col, row)].unique())


class KnownLinks(NamedTuple):
    """Distinct keys, sorted and closed by one that no link has; and perhaps their first times."""

    keys: Tensor
    since: Tensor | None

    @staticmethod
    def of(keys: Tensor, times: Tensor | None = None) -> "KnownLinks":
        distinct, link = torch.cat([keys, keys.new_full((1,), UNLIMITED)]).unique(
            return_inverse=True
        )
        if times is not None:
            since = times.new_zeros(len(distinct))
            times = since.scatter_reduce_(0, link[:-1], times, "amin", include_self=False)
        return KnownLinks(distinct, times)

    def find(self, keys: Tensor) -> tuple[Tensor, Tensor]:
        """Where each key is or would be, and whether it is."""
        at = torch.searchsorted(self.keys, keys)
        return at, self.keys.take(at) == keys

    def holds(self, keys: Tensor, times: Tensor | None = None, compare: Any = None) -> Tensor:
        """Which keys are links. With times, only if `compare(their first time, times)`."""
        at, found = self.find(keys)
        return found if self.since is None else found & compare(self.since.take(at), times)


class Urn:
    """The nodes of one side, to be drawn by weight, among those that exist by a time.

    Pool 0 has all nodes. `seen` are some relations, a node for each, and perhaps times; pool r + 1
    then has the nodes seen with r, from then on. The pools lie one after another, oldest first.
    """

    def __init__(
        self,
        size: int,
        device: torch.device,
        weights: Tensor | None = None,
        times: Tensor | None = None,
        seen: tuple[Tensor, Tensor, Tensor | None] | None = None,
    ) -> None:
        self.size, self.device, self.is_even = size, device, weights is None and times is None
        self._has_times, self._keys, self._totals = times is not None, None, None
        if seen is None and self.is_even:
            return
        members = torch.arange(size, device=device)
        since = torch.zeros_like(members)
        if seen is not None:
            more, first = KnownLinks.of((seen[0] + 1) * size + seen[1], seen[2])
            members = torch.cat([members, more[:-1]])
            since = torch.cat([since, (torch.zeros_like(more) if first is None else first)[:-1]])
        self._has_timed_pools = seen is not None and seen[2] is not None
        nodes = members % max(size, 1)
        keys = members // max(size, 1) * _NEVER + (since if times is None else times[nodes])
        self._keys, order = keys.sort(stable=True)
        self._nodes = nodes[order]
        if weights is not None:  # scaled, lest their sum overflow
            self._totals = torch.nn.functional.pad(
                weights[self._nodes] / weights.max(), (1, 0)
            ).cumsum(0)

    def draw(
        self, fractions: Tensor, relations: Tensor | None, deadlines: Tensor | None, at_least: int
    ) -> tuple[Tensor, Tensor | None]:
        """A node for each of `[K, W]` fractions, and which rows had any node to choose from.

        A row draws among the nodes older than its deadline, or the `at_least` oldest.
        """
        if self._keys is None:
            return (fractions * self.size).long(), None
        pool = self._keys.new_zeros(1, 1) if relations is None else (relations + 1) * _NEVER
        is_timed = self._has_times or (self._has_timed_pools and relations is not None)
        ends = pool + (deadlines if is_timed and deadlines is not None else _NEVER)
        start, stop = torch.searchsorted(self._keys, pool), torch.searchsorted(self._keys, ends)
        stop.clamp_(min=min(at_least, self.size))
        low, high = (
            (start, stop) if self._totals is None else (self._totals[start], self._totals[stop])
        )
        points = fractions * (high - low) + low
        if self._totals is not None:
            points = torch.searchsorted(self._totals, points, right=True) - 1
        return self._nodes[torch.minimum(points.long(), stop - 1)], high > low


def redraw(
    sides: tuple[Urn | Tensor, Urn],
    count: int,
    allow: Callable[[Tensor, Tensor, Any], Tensor],
    identify: Callable[[Tensor, Tensor, Tensor], Tensor] | None,
    relations: Tensor | None,
    deadlines: Tensor | None,
    generator: torch.Generator | None,
) -> Tensor:
    """`[2, count]`: each pair is drawn from the urns, or for its given source, until it is allowed.

    `allow` and `identify` take `[K, W]` sources and targets, and which K results they are for. No
    two results have one identity. `relations` and `deadlines` are `[count, 1]`.
    """
    sources, targets = sides
    pairs = torch.empty(2, count, dtype=torch.long, device=targets.device)
    missing = torch.arange(count, device=targets.device)
    taken = KnownLinks.of(missing[:0]) if identify else None
    for attempt in range(_ROUNDS if count and targets.size else 0):
        at = missing if attempt else slice(None)
        width = max(1, min(2 << attempt, _ROUND // len(missing), 1 << 16))
        wanted = (
            None if relations is None or attempt >= _STRICT_ROUNDS else relations[at],
            None if deadlines is None else deadlines[at],
            0 if attempt < _STRICT_ROUNDS else 2 << (attempt - _STRICT_ROUNDS),
        )
        shape = 2, len(missing), width
        fractions = torch.rand(shape, dtype=torch.float64, generator=generator, device=pairs.device)
        target, has_target = targets.draw(fractions[1], *wanted)
        if isinstance(sources, Urn):
            source, has_source = sources.draw(fractions[0], *wanted)
        else:
            source, has_source = sources[at, None].expand_as(target), None
        allowed = allow(source, target, at)
        for usable in has_source, has_target:
            allowed = allowed if usable is None else allowed & usable
        if identify and taken:
            identities = identify(source, target, missing)
            allowed &= ~taken.holds(identities)
        found, first = allowed.max(dim=1, keepdim=True)
        pairs[:, at] = torch.cat([source.gather(1, first), target.gather(1, first)], dim=1).t()
        if identify and taken:
            chosen = identities.gather(1, first).where(found, -1)[:, 0]
            ordered, order = chosen.sort(stable=True)
            found[order[1:][ordered.diff() == 0]] = False
            taken = KnownLinks.of(torch.cat([taken.keys[:-1], chosen]))
        if found.all():
            return pairs
        missing = missing[~found[:, 0]]
    if count:
        whose = "" if isinstance(sources, Urn) else f" for node {int(sources[missing[0]])}"
        raise ValueError(
            f"found no negative{whose}: nearly every pair that can be drawn is an edge, or taken"
        )
    return pairs
