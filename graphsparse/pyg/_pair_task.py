"""Samples around pairs of one edge type: adds their negatives, and hides them."""

from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.sampler import NegativeSampling

from .._graph.arguments import check_per_edge, generator_on
from .._sampling.batch_negatives import TransposedRules, Urn, independent_negatives
from .._sampling.negatives import uniform_pairs, uniform_targets
from ._counts import round_up
from ._growth import Growth, Hiding
from ._samples import Sample
from ._stores import ends
from ._times import as_times


class Targets(NamedTuple):
    """What a batch is to predict, in the whole graph's ids."""

    given: Tensor  # [2, P]
    pairs: Tensor  # [2, B]: those, then any binary negatives
    labels: Tensor | None  # [B]
    times: Tensor | None  # [P]; pair i has the time of pair i % P
    corrupted: Tensor | None = None  # [k, P]: the targets of triplets


class PairTask:
    def __init__(
        self, growth: Growth, hiding: Hiding, edge_type: Any, negatives: NegativeSampling | None
    ) -> None:
        stores, self.growth, self.negatives = growth.stores, growth, negatives
        self.links, r = stores.links(edge_type), stores.edge_types.index(edge_type)
        self.source, self.target = growth.index.ends[r]
        self.undirected = hiding.undirected and not self.links.is_bipartite
        self.is_triplet = negatives is not None and negatives.is_triplet()
        self._urns = None if negatives is None else self._make_urns(negatives)

        reverses = stores.reverses(edge_type, hiding.rev_edge_types)
        if growth.is_mirrored:  # or the reverse of a drawn edge could be a target
            opposites = stores.opposites(edge_type)
            reverses += opposites if len(opposites) == 1 else stores.reverses(edge_type, None)
        both_ways = (hiding.undirected or growth.is_mirrored) and not self.links.is_bipartite
        # Each edge type that can show a pair, and whether forwards and backwards.
        shown = {stores.edge_types.index(key): (both_ways, True) for key in reverses}
        self._shown = sorted((shown | {r: (True, both_ways)}).items()) if hiding.is_on else []

    def times(self, times: Any, count: int) -> Tensor | None:
        if (times is None) != (self.growth.index.clock is None):
            raise ValueError(
                "edge_label_time and time_attr must be given together: the one holds the pairs' "
                "times, and the other names the graph's"
            )
        if times is None:
            return None
        return as_times(times, "edge_label_time", count).to(self.links.device)

    def labels(self, labels: Any, count: int) -> Tensor | None:
        if labels is not None and self.is_triplet:
            raise ValueError(
                "edge_label must be None with triplet negatives, which carry no labels"
            )
        if labels is not None:
            like = self.growth.nothing.new_empty(1).expand(count)
            check_per_edge(labels, "edge_label", like)
        return labels

    def unstored(self, pairs: Tensor) -> Tensor | None:
        """Those pairs that negatives would not avoid anyway, for `targets`."""
        if self.negatives is None:
            return None
        return TransposedRules.unstored(self.links.edges.pattern, pairs)

    def targets(
        self,
        pairs: Tensor,
        labels: Tensor | None,
        times: Tensor | None,
        unstored: Tensor | None,
        generator: torch.Generator | None,
    ) -> Targets:
        if self.negatives is None:
            return Targets(pairs, pairs, labels, times)
        links, size, urns = self.links, pairs.size(1), self._urns
        rules = TransposedRules(
            links.edges.pattern, self.undirected, links.is_bipartite, None, unstored
        )
        amount, clock = self.negatives.amount, self.growth.index.clock
        count = round_up(amount * size)
        if urns is not None:
            deadlines = None
            if clock is not None and times is not None:
                deadlines = _cycled(clock.count(times, inclusive=True), count)
            drawn = independent_negatives(
                rules,
                pairs[0].repeat(amount) if self.is_triplet else urns[0],
                urns[1],
                count,
                deadlines,
                generator_on(generator, links.device),
            )
            if self.is_triplet:
                return Targets(pairs, pairs, None, times, drawn[1].view(amount, size))
            both = torch.cat([pairs, drawn], dim=1)
        elif self.is_triplet:
            drawn = uniform_targets(rules, pairs[0], amount, generator)
            return Targets(pairs, pairs, None, times, drawn.t())
        else:
            both = uniform_pairs(rules, count, generator, pairs)
        if labels is None:
            padded = _ones_then_zeros(size, count, torch.get_default_dtype(), links.device).clone()
        else:
            padded = torch.cat([labels, labels.new_zeros(count, *labels.shape[1:])])
        return Targets(pairs, both, padded, times)

    def sample(
        self, targets: Targets, generator: torch.Generator | None, extra: Tensor | None = None
    ) -> tuple[Sample, tuple[Any, ...]]:
        """The sample, and PyG's description of the targets in it.

        That is `edge_label_index`, `edge_label` and `edge_label_time`; or `src_index`,
        `dst_pos_index`, `dst_neg_index` and `seed_time`. `extra` is `[2, K]`: the index of a pair,
        and one more seed for it. The number of each such seed then ends the description.
        """
        growth, size, pairs = self.growth, targets.given.size(1), targets.pairs
        if growth.is_plain and extra is None and not self.is_triplet:
            hide = size if self._shown else 0, self.undirected
            sample, numbers = growth.around_pairs(pairs, hide, generator)
            return sample, (numbers, targets.labels, None)
        parts = [(self.source, pairs)]
        if self.source != self.target:
            parts = [(self.source, pairs[0]), (self.target, pairs[1])]
        if targets.corrupted is not None:
            parts.append((self.target, targets.corrupted))
        if extra is not None:
            parts.append((self.target, extra[1]))
        seeds, local = self._seeds(parts)

        groups = deadlines = since = None
        if growth.plan.disjoint:
            places = torch.arange(pairs.size(1), device=pairs.device)
            owners = [
                places.expand_as(x).flatten() for _, x in parts[: None if extra is None else -1]
            ]
            if extra is not None:
                owners.append(extra[0])
            by_type = sorted(range(len(parts)), key=lambda i: parts[i][0])
            groups = torch.cat([owners[i] for i in by_type]) % max(size, 1)
        if (clock := growth.index.clock) is not None and targets.times is not None:
            deadlines = clock.count(targets.times, inclusive=True)[groups]
            since = clock.count(targets.times, inclusive=False)
        sample = growth.grow(
            seeds, generator, self._hidden(targets.given, since), groups, deadlines
        )

        if self.source != self.target:
            local[:2] = [torch.stack(local[:2])]
        if targets.corrupted is not None:
            return sample, (*local[0], local[1].t().contiguous().squeeze(1), targets.times)
        times = None if targets.times is None else _cycled(targets.times, pairs.size(1))
        return sample, (local[0], targets.labels, times, *local[1:])

    def _seeds(self, parts: list[tuple[int, Tensor]]) -> tuple[list[Tensor], list[Tensor]]:
        """Each node type's seeds, and the number among those of each node of each part."""
        growth = self.growth
        seeds, local = [growth.nothing] * len(growth.index.nodes), [x for _, x in parts]
        for t in {self.source, self.target}:
            own = [i for i, (of_type, _) in enumerate(parts) if of_type == t]
            ids = local[own[0]] if len(own) == 1 else torch.cat([local[i].flatten() for i in own])
            if growth.plan.disjoint:
                seeds[t] = ids.flatten()
                numbers = torch.arange(ids.numel(), device=ids.device).view_as(ids)
            else:
                seeds[t], numbers = growth.index.backend.number(ids)
            if len(own) == 1:
                local[own[0]] = numbers
                continue
            for i, piece in zip(own, numbers.split([local[i].numel() for i in own]), strict=True):
                local[i] = piece.view(local[i].shape)
        return seeds, local

    def _hidden(self, pairs: Tensor, since: Tensor | None) -> Tensor | None:
        index = self.growth.index
        found = [index.locate(r, pairs, ways[0], ways[1], since) for r, ways in self._shown]
        return torch.cat(found) if len(found) > 1 else found[0] if found else None

    def _make_urns(self, negatives: NegativeSampling) -> tuple[Urn, Urn] | None:
        """None if every node is as likely as another."""
        clock, sides = self.growth.index.clock, []
        ranks = clock.ranks if clock is not None and clock.is_of_nodes else {}
        for name, size, node_type in zip(
            ("src_weight", "dst_weight"), self.links.shape, ends(self.links.key), strict=True
        ):
            weights = getattr(negatives, name)
            if weights is not None:
                weights = _node_weights(weights, name, size).to(self.links.device)
            sides.append(Urn.of(size, weights, ranks.get(node_type)))
        used = sides[self.is_triplet :]
        is_plain = all(urn.totals is None and urn.times is None for urn in used)
        return None if is_plain else (sides[0], sides[1])


@lru_cache(maxsize=4)
def _ones_then_zeros(ones: int, zeros: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    return (torch.arange(ones + zeros, device=device) < ones).to(dtype)


def _cycled(values: Tensor, count: int) -> Tensor:
    return values.repeat(-(-count // max(len(values), 1)))[:count]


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
