"""Samples around pairs: adds their negatives, makes seeds of their ends, and hides them."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from .._graph.arguments import check_per_edge
from ._attributes import gather
from ._growth import Growth
from ._hiding import Copies, Hiding
from ._listing import spans
from ._negatives import BatchNegatives, Inputs, NegativeSampler, cycled
from ._samples import Sample
from ._times import as_times


class Targets(NamedTuple):
    """What a batch is to predict in one edge type. Pair i belongs to input i % P."""

    task: "PairTask"
    inputs: Inputs
    pairs: Tensor  # [2, B]: the inputs, then their negatives
    labels: Tensor | None  # [B]
    extra: Sequence[tuple[int, Tensor, Tensor]] = ()  # more seeds: node type, ids, their pairs

    def per_pair(self, values: Tensor | None) -> Tensor | None:
        """The inputs' values, for all the pairs."""
        return None if values is None else cycled(values, self.pairs.size(1))


class PairTask:
    """The pairs of one edge type. With `num_relations`, each is a link of just one relation."""

    def __init__(
        self,
        growth: Growth,
        hiding: Hiding,
        edge_type: Any,
        sampler: NegativeSampler | None,
        num_relations: int = 0,
    ) -> None:
        self.growth, self.links, self.sampler = growth, growth.stores.links(edge_type), sampler
        self.source, self.target = growth.index.ends[growth.stores.edge_types.index(edge_type)]
        self.hides = hiding.is_on
        self.undirected = hiding.undirected and not self.links.is_bipartite
        self.copies, self.negatives = Copies(growth, hiding, edge_type, num_relations), None
        if sampler is not None:
            self.negatives = BatchNegatives(self.links, self.copies, self.undirected, sampler)
        self.is_triplet = self.negatives is not None and self.negatives.is_triplet

    def read(
        self,
        pairs: Any,
        count: int,
        labels: Any,
        relations: Any,
        times: Any,
        stored_at: Tensor | None = None,
    ) -> Inputs:
        """Checks what comes with `count` checked pairs, or with None for the graph's own edges.

        A pair's own event is that at its time, or at the rank `stored_at` if it is a stored edge.
        """
        clock, device = self.growth.index.clock, self.links.device
        if labels is not None and self.is_triplet:
            raise ValueError(
                "edge_label must be None with triplet negatives, which carry no labels"
            )
        if labels is not None:
            check_per_edge(labels, "edge_label", self.growth.nothing.new_empty(1).expand(count))
        if (times is None) != (clock is None):
            raise ValueError(
                "edge_label_time and time_attr must be given together, but "
                f"{'edge_label_time' if times is None else 'time_attr'!r} is not set: the one "
                "holds the pairs' times, and the other names the graph's"
            )
        since = until = deadlines = before = own = None
        if clock is not None:
            times = as_times(times, "edge_label_time", count).to(device)
            since, until = clock.count(times, inclusive=False), clock.count(times, inclusive=True)
            before = deadlines = until
        if stored_at is not None:
            since, until = stored_at, stored_at + 1
        if clock is not None or (self.hides and relations is not None):
            own = self.copies.spans(
                self.copies.keys.of(pairs[0], pairs[1], relations), since, until
            )
        if self.copies.has_times and not (own is None or since is None or before is None):
            before = since.minimum(before).where(own[:, 0] < own[:, 1], before)
        inputs = Inputs(pairs, labels, relations, times, deadlines, before, own)
        if self.negatives is not None and pairs is not None:
            self.negatives.avoid(inputs)
        return inputs

    def targets(self, inputs: Inputs, generator: torch.Generator | None) -> Targets:
        pairs, labels = inputs[:2]
        if self.negatives is None:
            return Targets(self, inputs, pairs, labels)
        both = self.negatives.with_negatives(inputs, generator)
        size, count = pairs.size(1), both.size(1) - pairs.size(1)
        if labels is not None:
            labels = torch.cat([labels, labels.new_zeros(count, *labels.shape[1:])])
        elif not self.is_triplet:
            labels = _ones_then_zeros(size, count, torch.get_default_dtype(), both.device).clone()
        return Targets(self, inputs, both, labels)


def sample_around(
    batch: list[Targets], generator: torch.Generator | None
) -> tuple[Sample, list[tuple[Any, ...]], list[list[Tensor]]]:
    """The sample; PyG's description of each type's targets in it; and their `extra` seeds in it.

    A description is `edge_label_index`, `edge_label` and `edge_label_time`; or `src_index`,
    `dst_pos_index`, `dst_neg_index` and `seed_time`.
    """
    task, inputs, pairs, labels, extra = batch[0]
    growth = task.growth
    if growth.is_plain and not extra and inputs.relations is None and not task.is_triplet:
        hide = inputs.pairs.size(1) if task.hides else 0, task.undirected
        sample, local = growth.around_pairs(pairs, hide, generator)
        return sample, [(local, labels, None)], [[]]

    # Each part is a node type, ids, and in a disjoint batch the input that each belongs to.
    parts: list[tuple[int, Tensor, Any]] = []
    firsts = accumulate((targets.inputs.pairs.size(1) for targets in batch), initial=0)
    for (task, inputs, pairs, _, extra), first in zip(batch, firsts, strict=False):
        size, (sources, targets) = inputs.pairs.size(1), pairs.unbind()
        sources = sources[:size] if task.is_triplet else sources
        owners = targets
        if growth.plan.disjoint:
            owners = cycled(torch.arange(first, first + size, device=pairs.device), len(targets))
        parts += [(task.source, sources, owners[: len(sources)]), (task.target, targets, owners)]
        parts += [(t, ids, owners[pair]) for t, ids, pair in extra]
    seeds, groups, numbers = _seeds(growth, parts)
    sample = growth.grow(seeds, generator, groups, *_hidden(batch))

    described: list[tuple[Any, ...]] = []
    extras, found = [], iter(numbers)
    for one in batch:
        sources, targets, size = next(found), next(found), one.inputs.pairs.size(1)
        extras.append([next(found) for _ in one.extra])
        if one.task.is_triplet:
            others = targets[size:].view(cast(Any, one.task.sampler).amount, size).t().contiguous()
            described.append((sources, targets[:size], others.squeeze(1), one.inputs.times))
        else:
            times = one.per_pair(one.inputs.times)
            described.append((torch.stack([sources, targets]), one.labels, times))
    return sample, described, extras


def _seeds(
    growth: Growth, parts: list[tuple[int, Tensor, Any]]
) -> tuple[list[Tensor], Tensor | None, list[Tensor]]:
    """Each node type's seeds; if disjoint, their inputs; and each part in the seeds' numbering."""
    seeds, owners, local = [growth.nothing] * len(growth.index.nodes), [], dict[int, Tensor]()
    for t in sorted({part[0] for part in parts}):
        own = {i: part for i, part in enumerate(parts) if part[0] == t}
        ids = torch.cat([part[1] for part in own.values()])
        if growth.plan.disjoint:
            seeds[t], numbers = ids, torch.arange(len(ids), device=ids.device)
            owners += [part[2] for part in own.values()]
        else:
            seeds[t], numbers = growth.index.backend.number(ids)
        sizes = [part[1].size(0) for part in own.values()]
        local |= zip(own, numbers.split_with_sizes(sizes), strict=True)
    return seeds, torch.cat(owners) if owners else None, [local[i] for i in range(len(parts))]


def _hidden(batch: list[Targets]) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
    """`hidden`, `limits` and `dropped` for `Growth.grow`."""
    task, inputs = batch[0][:2]
    if inputs.deadlines is None and not task.hides:
        return None, None, None
    if inputs.deadlines is None and inputs.own is not None:  # a `Data` with relations
        ids = task.copies.events.ids[spans(*inputs.own.t())[0]].unique()
        return task.links.edges.emptied_by(ids), None, ids
    if inputs.deadlines is None:
        found = [one.task.copies.positions(one.inputs.pairs) for one in batch]
        return found[0] if len(found) == 1 else torch.cat(found).unique(), None, None

    # In time, a pair's own event is hidden from its own trees alone.
    deadlines = torch.cat([cast(Tensor, one.inputs.deadlines) for one in batch])
    if not task.hides:
        return None, torch.nn.functional.pad(deadlines[:, None], (0, 2)), None
    own = [cast(Tensor, one.inputs.own) for one in batch]
    if len(batch) == 1:
        return task.copies.events.ids, torch.cat([deadlines[:, None], own[0]], dim=1), None
    pieces = zip(batch, own, strict=True)
    hidden = torch.cat([gather(one.task.copies.events.ids, spans(*x.t())[0]) for one, x in pieces])
    counts = torch.cat(own).diff()[:, 0]
    return hidden, torch.stack([deadlines, counts.cumsum(0) - counts, counts.cumsum(0)], 1), None


@lru_cache(maxsize=4)
def _ones_then_zeros(ones: int, zeros: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    return (torch.arange(ones + zeros, device=device) < ones).to(dtype)
