"""The negatives of one edge type's batches."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch_geometric.sampler import NegativeSampling

from .._graph.arguments import generator_on
from .._sampling.batch_negatives import KnownLinks, TransposedRules, Urn, redraw
from .._sampling.negatives import uniform_pairs, uniform_targets
from ._counts import round_up
from ._hiding import Copies
from ._links import EdgeStore
from ._stores import ends

NegativeSampler: TypeAlias = NegativeSampling | Callable[..., Tensor]


class Inputs(NamedTuple):
    """P pairs to predict, in the whole graph's ids.

    Attributes:
        deadlines: for each pair, the rank of the first of the graph's times that its sample lacks.
        before: the same for its scores and common neighbours. These cannot leave out one event,
            so where its own event is in the graph, they stop short of that event's time.
        own: `[P, 2]`, each pair's own edges, as `Copies.spans` gives them.
    """

    pairs: Tensor
    labels: Tensor | None = None
    relations: Tensor | None = None
    times: Tensor | None = None
    deadlines: Tensor | None = None
    before: Tensor | None = None
    own: Tensor | None = None


class BatchNegatives:
    """Negative i belongs to pair i % P, whose time and relation it takes."""

    def __init__(
        self, links: EdgeStore, copies: Copies, undirected: bool, sampler: NegativeSampler
    ) -> None:
        self.links, self.copies, self.undirected, self.sampler = links, copies, undirected, sampler
        self.is_triplet = isinstance(sampler, NegativeSampling) and sampler.is_triplet()
        # Unless the user has overridden `sample`, the draws are ours.
        self._is_stock = getattr(type(sampler), "sample", None) is NegativeSampling.sample
        self._others: Any = None
        if self._is_stock:
            self._urns = [self._urn(side, None) for side in (0, 1)]

    def avoid(self, inputs: Inputs) -> None:
        """From its own time on, none of these pairs is drawn, although the graph may lack it."""
        links, (pairs, _, relations, times, *_) = self.links, inputs
        if self._is_stock and relations is None and times is None:
            self._others = TransposedRules.unstored(links.edges.pattern, pairs)
        elif self._is_stock:
            self._others = KnownLinks.of(self.copies.keys.of(pairs[0], pairs[1], relations), times)
        if self._is_stock and relations is not None and links.relations is not None:
            ranks, index = None, self.copies.index
            if index.clock is not None and self.copies.has_times:
                ranks = index.clock.ranks[None]
            seen = [(links.relations, nodes, ranks) for nodes in links.edges.edge_index()]
            self._urns = [self._urn(side, seen[side]) for side in (0, 1)]

    def with_negatives(self, inputs: Inputs, generator: torch.Generator | None) -> Tensor:
        """`[2, B]`: the pairs, and then their negatives."""
        links, pairs, sampler = self.links, inputs.pairs, self.sampler
        if pairs.size(1) == 0:
            return pairs
        if not isinstance(sampler, NegativeSampling):
            given = pairs
            if inputs.relations is not None:
                given = torch.stack([pairs[0], inputs.relations, pairs[1]])
            drawn = sampler(given) if inputs.times is None else sampler(given, inputs.times)
            return torch.cat([pairs, links.pairs(drawn, "neg_sampling(...)")], dim=1)
        count = round_up(sampler.amount * pairs.size(1))
        sources = pairs[0].repeat(sampler.amount) if self.is_triplet else None
        if not self._is_stock:
            sources = sampler.sample(count, "src", links.shape[0]) if sources is None else sources
            targets = sampler.sample(count, "dst", links.shape[1])
            drawn = torch.stack([sources.to(links.device), targets.to(links.device)])
            return torch.cat([pairs, links.pairs(drawn, "neg_sampling.sample(...)")], dim=1)

        is_even = all(urn.is_even for urn in self._urns[self.is_triplet :])
        if not is_even or inputs.times is not None or inputs.relations is not None:
            return torch.cat([pairs, self._redraw(inputs, sources, count, is_even, generator)], 1)
        if sources is None:
            return uniform_pairs(self._rules(), count, generator, pairs)
        targets = uniform_targets(self._rules(), pairs[0], sampler.amount, generator)
        return torch.cat([pairs, torch.stack([sources, targets.t().flatten()])], dim=1)

    def _rules(self) -> TransposedRules:
        pattern, is_bipartite = self.links.edges.pattern, self.links.is_bipartite
        return TransposedRules(pattern, self.undirected, is_bipartite, others=self._others)

    def _redraw(
        self,
        inputs: Inputs,
        sources: Tensor | None,
        count: int,
        is_even: bool,
        generator: torch.Generator | None,
    ) -> Tensor:
        size, n = inputs.pairs.size(1), self.links.shape[1]
        relations, times, deadlines = (
            None if x is None else cycled(x, count)[:, None]
            for x in (inputs.relations, inputs.times, inputs.deadlines)
        )

        def allow(source: Tensor, target: Tensor, at: Any) -> Tensor:
            if relations is None and times is None:
                return self._rules().allow(source.flatten(), target.flatten()).view_as(target)
            keys = self.copies.keys.of(source, target, None if relations is None else relations[at])
            now, deadline = (None if x is None else x[at] for x in (times, deadlines))
            taken = self._others.holds(keys, now, torch.le)
            taken |= self.copies.events.known.holds(keys, deadline, torch.lt)
            return ~(taken if self.links.is_bipartite else taken | (source == target))

        def identify(_: Tensor, target: Tensor, at: Tensor) -> Tensor:
            return (at % size * n)[:, None] + target

        return redraw(
            (self._urns[0] if sources is None else sources, self._urns[1]),
            count,
            allow,
            identify if self.is_triplet and is_even else None,
            relations,
            deadlines,
            generator_on(generator, self.links.device),
        )

    def _urn(self, side: int, seen: Any) -> Urn:
        name, size = ("src_weight", "dst_weight")[side], self.links.shape[side]
        weights, clock = getattr(self.sampler, name), self.copies.index.clock
        if weights is not None:
            weights = _node_weights(weights, name, size).to(self.links.device)
        ranks = clock.ranks if clock is not None and clock.is_of_nodes else {}
        return Urn(size, self.links.device, weights, ranks.get(ends(self.links.key)[side]), seen)


def cycled(values: Tensor, count: int) -> Tensor:
    """The values, repeated or cut to `count`."""
    if count == len(values):
        return values
    return torch.cat([values] * -(-count // len(values)) or [values])[:count]


def _node_weights(weights: Any, name: str, size: int) -> Tensor:
    if not isinstance(weights, Tensor) or weights.shape != (size,) or weights.is_complex():
        raise ValueError(
            f"neg_sampling's {name} must be a tensor with a weight for each of the {size} nodes, "
            f"got {type(weights).__name__} of shape {list(getattr(weights, 'shape', []))}"
        )
    weights = weights.detach().double()
    if not ((weights.isfinite() & (weights >= 0)).all() and weights.any()):
        raise ValueError(f"neg_sampling's {name} must be finite, not negative, and not all zero")
    return weights
