"""Negatives for a loader's batch: off a transposed graph, by node weights, or by node times."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from .._kernels import Pattern, backend_for
from .._kernels.interface.sampling import Linked
from .negatives import Rules

#: A round of redraws holds at most this many candidates, unless more negatives are missing.
_ROUND = 1 << 20
#: Each round draws twice as many for a missing negative; after `_PATIENT`, younger nodes too.
_PATIENT, _ROUNDS = 8, 48


@dataclass(frozen=True)
class TransposedRules(Rules):
    """`pattern` has a row for each target. `others` are further links, which it does not store.

    Those are sorted keys, `source * targets + target`, so that they need no pointer for each node.
    """

    others: Tensor | None = None

    @staticmethod
    def unstored(pattern: Pattern, pairs: Tensor) -> Tensor | None:
        """`others` for these `[2, P]` pairs."""
        (source, target), backend = pairs.contiguous(), backend_for(pairs.device)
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


class Urn(NamedTuple):
    """The nodes of one side, oldest first, to be drawn by weight."""

    size: int
    totals: Tensor | None = None  # float64 running sums of the weights; None if those are equal
    nodes: Tensor | None = None  # None if they have no times
    times: Tensor | None = None  # int64

    @staticmethod
    def of(size: int, weights: Tensor | None, times: Tensor | None) -> "Urn":
        nodes = None
        if times is not None:
            times, nodes = times.sort(stable=True)
        if weights is None:
            return Urn(size, None, nodes, times)
        weights = weights / weights.max()  # lest their sum overflow
        return Urn(size, (weights if nodes is None else weights[nodes]).cumsum(0), nodes, times)

    def draw(
        self, fractions: Tensor, deadlines: Tensor | None, at_least: int
    ) -> tuple[Tensor, Tensor]:
        """A node for each of `[K, W]` fractions, and which rows had any node to choose from.

        A row draws among the nodes older than its deadline, or the `at_least` oldest.
        """
        if self.times is None or deadlines is None:
            count = fractions.new_full((len(fractions), 1), self.size, dtype=torch.long)
        else:
            count = torch.searchsorted(self.times, deadlines)[:, None]
            count.clamp_(min=min(at_least, self.size))
        last = (count - 1).clamp_(min=0)
        if self.totals is None:
            total, picks = count, (fractions * count).long()
        else:
            total = self.totals[last] * (count > 0)
            picks = torch.searchsorted(self.totals, fractions * total, right=True)
        picks = torch.minimum(picks, last)
        return picks if self.nodes is None else self.nodes[picks], total > 0


def independent_negatives(
    rules: Rules,
    sources: Urn | Tensor,
    targets: Urn,
    count: int,
    deadlines: Tensor | None,
    generator: torch.Generator | None,
) -> Tensor:
    """`[2, count]`: each pair is drawn from the urns, or for its given source, until it is allowed.

    A pair whose deadline leaves nothing to be found is drawn among the oldest nodes.
    """
    device = rules.pattern.device
    pairs = torch.empty(2, count, dtype=torch.long, device=device)
    missing = torch.arange(count, device=device)
    is_timed = targets.times is not None or (isinstance(sources, Urn) and sources.times is not None)
    for attempt in range(_ROUNDS if is_timed else 3 * _PATIENT):
        if len(missing) == 0 or 0 in rules.shape():
            break
        width = max(1, min(2 << attempt, _ROUND // len(missing), 1 << 12 if is_timed else _ROUND))
        limits = None if deadlines is None else deadlines[missing]
        at_least = 0 if attempt < _PATIENT else 2 << (attempt - _PATIENT)
        fractions = torch.rand(
            2, len(missing), width, dtype=torch.float64, generator=generator, device=device
        )
        target, usable = targets.draw(fractions[1], limits, at_least)
        if isinstance(sources, Urn):
            source, has_source = sources.draw(fractions[0], limits, at_least)
            usable = usable & has_source
        else:
            source = sources[missing, None].repeat(1, width)
        allowed = rules.allow(source.view(-1), target.view(-1)).view_as(target) & usable
        found, first = allowed.max(dim=1, keepdim=True)
        pairs[0, missing], pairs[1, missing] = (x.gather(1, first)[:, 0] for x in (source, target))
        missing = missing[~found[:, 0]]
    if len(missing):
        whose = "" if isinstance(sources, Urn) else f" for node {int(sources[missing[0]])}"
        raise ValueError(
            f"found no negative{whose}: nearly every pair that neg_sampling can draw is an edge"
        )
    return pairs
