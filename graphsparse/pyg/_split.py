"""The transform that splits a graph's links into training, validation and test data."""

import copy
from typing import Any

import torch
from torch import Tensor

from .._evaluation.time_cuts import last_visible_time, sizes_between_times
from .._graph.arguments import generator_on
from ._attributes import storage
from ._collated import num_graphs
from ._counts import as_ratio, as_share, count_of, round_down
from ._links import EdgeStore
from ._negatives import cycled
from ._pairs import MESSAGE, TEST, TRAIN, VALID, SplitPairs
from ._random import for_this_worker
from ._stores import Stores
from ._times import stored_times
from ._transform import Transform


class SplitLinks(Transform):
    """`(train, val, test)`, as from `RandomLinkSplit`, but no pair straddles two parts.

    Training and validation pass messages along the training edges, and the test along the
    validation edges too. Edges keep their stored direction, copies and attributes, sorted by
    target. Self-loops pass messages and are never targets. Negatives are exact in number and
    distinct across the parts. Held-out ones avoid every edge; training ones avoid only training
    edges, since avoiding the others would reveal them. A call costs a few sorts of the edges.

    In a `Data` with `edge_type`, each relation between two nodes counts as a pair of its own.
    `{key}_type` then holds the targets' relations, and each negative takes a positive's, joining
    nodes that have it. Two relations that hold exactly each other's reverses are cut alike.

    Args:
        num_val, num_test: a float is a fraction of the distinct pairs; an int is their number.
        is_undirected: (u, v) and (v, u) are one pair. Unlike in PyG, this is the default.
        key: the targets go into `{key}_index` `[2, B]` and `key` `[B]`: positives as 1.0, then
            negatives as 0.0. If `key` is an edge attribute, a pair is a target once for each of
            its classes, which are raised by 1 in a part that has negatives.
        split_labels: write `pos_{key}`, `neg_{key}` and their `_index` instead.
        add_negative_train_samples: whether the training data gets negatives too.
        neg_sampling_ratio: negatives for each positive; the count is rounded down.
        disjoint_train_ratio: the fraction or number of the training pairs that are its only targets
            and pass no messages in training. With 0, they all serve as both.
        edge_types: of a `HeteroData`, the type to split, or a list. The others pass messages.
        rev_edge_types: for each of those, the type that holds its edges backwards and is cut alike.
            By default, those named so with `rev_`, and those with exactly the same links.
        time_attr: an edge attribute to split by: the oldest pairs train and the newest test, at one
            cut for all `edge_types`, which moves to a change of time as in `split_links`. A part's
            edges are older than its first held-out target, unless no pair is.
            `{key}_time` holds each pair's earliest time; negatives reuse those.
        generator: draws the parts and the negatives.

    >>> from torch_geometric.data import Data
    >>> path = Data(edge_index=torch.stack([torch.arange(10), torch.arange(1, 11)]), num_nodes=11)
    >>> [(part.edge_index.size(1), len(part.edge_label)) for part in SplitLinks()(path)]
    [(7, 14), (7, 2), (8, 4)]
    """

    def __init__(
        self,
        num_val: float = 0.1,
        num_test: float = 0.2,
        is_undirected: bool = True,
        key: str = "edge_label",
        split_labels: bool = False,
        add_negative_train_samples: bool = True,
        neg_sampling_ratio: float = 1.0,
        disjoint_train_ratio: float = 0.0,
        edge_types: Any = None,
        rev_edge_types: Any = None,
        *,
        time_attr: str | None = None,
        generator: torch.Generator | None = None,
    ) -> None:
        if key == "edge":
            raise ValueError("key must not be 'edge', since edge_index names the graph itself")
        self.num_val = as_share(num_val, "num_val")
        self.num_test = as_share(num_test, "num_test")
        self.is_undirected = is_undirected
        self.key = key
        self.split_labels = split_labels
        self.add_negative_train_samples = add_negative_train_samples
        self.neg_sampling_ratio = as_ratio(neg_sampling_ratio, "neg_sampling_ratio")
        self.disjoint_train_ratio = as_share(disjoint_train_ratio, "disjoint_train_ratio")
        self.time_attr = time_attr
        self.generator = generator
        self._set_types(edge_types, rev_edge_types)

    def forward(self, data: Any) -> tuple[Any, Any, Any]:
        """Draws one split. Calling the transform runs it.

        Args:
            data: a `Data` or a `HeteroData`.

        Returns:
            The training, validation and test data.
        """
        stores = Stores(data, type(self).__name__, self.time_attr)
        if stores.is_typed and self.edge_types is None:
            raise ValueError(f"edge_types must say which of {stores.edge_types} to split")
        if self.neg_sampling_ratio and num_graphs(data) > 1:
            raise ValueError(
                f"data is a Batch of {num_graphs(data)} graphs, which negatives would join; "
                "split each graph before batching"
            )
        chosen = stores.chosen(self.edge_types, self.rev_edge_types)
        reverses = {key: stores.reverses(key, given) for key, given in chosen.items()}
        if clash := [other for keys in reverses.values() for other in keys if other in chosen]:
            raise ValueError(
                f"edge_types holds {clash[0]} and its reverse; move one of them to rev_edge_types"
            )
        split = [self._read(stores.links(key)) for key in chosen]
        generator = generator_on(for_this_worker(self.generator), split[0].links.device)
        for together in [split] if self.time_attr else [[pairs] for pairs in split]:
            self._assign_parts(together, generator)

        # The part of each stored edge. The types that are left out only pass messages.
        parts = {pairs.links.key: pairs.part[pairs.of_edge] for pairs in split}
        for pairs in split:
            for key in reverses[pairs.links.key]:
                if self.time_attr:
                    self._check_attribute(stores.links(key), "time_attr", self.time_attr)
                mirrored = pairs.parts_of(stores.links(key).edges.edge_index().flip(0))
                parts[key] = torch.maximum(parts.get(key, mirrored), mirrored)
        outs = copy.copy(data), copy.copy(data), copy.copy(data)
        limits = TRAIN if self.disjoint_train_ratio else VALID, VALID, TEST
        firsts = {part: _first_time(split, part) for part in (TRAIN, VALID, TEST)}
        oldest = _oldest_time(split)
        cuts = {
            part: None if first is None or oldest is None else last_visible_time(first, oldest)
            for part, first in firsts.items()
        }
        for out, limit in zip(outs, limits, strict=True):
            self._cut(stores, out, parts, limit, cuts[limit])
        # Validation is not trained on, so its targets may share their last time with the test.
        ends = {TRAIN: cuts[VALID], VALID: firsts[TEST], TEST: None}
        for pairs in split:
            targets = [pairs.targets(part, until, generator) for part, until in ends.items()]
            like = [cycled(ids, round_down(self.neg_sampling_ratio * len(ids))) for ids in targets]
            if not self.add_negative_train_samples:
                like[0] = like[0][:0]
            negatives = pairs.negatives(like, self.key != "edge_type", generator)
            for out, *labelled in zip(outs, targets, like, negatives, strict=True):
                self._label(pairs, out, *labelled)
        return outs

    def _read(self, links: EdgeStore) -> SplitPairs:
        for taken in (f"{prefix}{self.key}_index" for prefix in ("", "pos_", "neg_")):
            if taken in links.values:
                raise ValueError(
                    f"{links.name} has {taken} already; delete it, or pass another key"
                )
        if self.key in links.values:
            self._check_attribute(links, "key", self.key)
        if links.relations is not None:
            links.check_copies_match("a split by relation")
        times = None
        if self.time_attr is not None:
            self._check_attribute(links, "time_attr", self.time_attr)
            times = stored_times(links, self.time_attr)
        return SplitPairs(links, bool(self.is_undirected), times, links.values.get(self.key))

    @staticmethod
    def _check_attribute(links: EdgeStore, name: str, key: str) -> None:
        known = links.attributes().edge
        if key not in known:
            raise ValueError(
                f"{name} must name a tensor with one entry for each edge, got {key!r}; "
                f"{links.name}'s edge attributes are {known}"
            )
        if not isinstance(found := links.values[key], Tensor):
            raise ValueError(
                f"{name} must name a tensor of numbers, got {key!r}, "
                f"which is of type {type(found).__name__}"
            )

    def _assign_parts(self, together: list[SplitPairs], generator: torch.Generator | None) -> None:
        """Sets the `part` of some types' pairs, which it takes as one list."""
        part = torch.cat([pairs.part for pairs in together])
        order = (part == TRAIN).nonzero()[:, 0]
        order = order[torch.randperm(total := len(order), generator=generator, device=part.device)]
        counts = count_of(self.num_val, total), count_of(self.num_test, total)
        if sum(counts) >= total:
            raise ValueError(
                f"num_val={self.num_val} and num_test={self.num_test} leave none of the "
                f"{total} pairs for training"
            )
        times = None
        if firsts := [pairs.times[pairs.first] for pairs in together if pairs.times is not None]:
            times, by_time = torch.cat(firsts)[order].sort(stable=True)
            order, counts = order[by_time], sizes_between_times(times, *counts)
        train, valid, test = order.split([total - sum(counts), *counts])
        part[valid], part[test] = VALID, TEST
        if self.disjoint_train_ratio:
            count = count_of(self.disjoint_train_ratio, len(train))
            if not 0 < count < len(train):
                raise ValueError(
                    f"disjoint_train_ratio={self.disjoint_train_ratio} takes {count} of the "
                    f"{len(train)} training pairs, but targets and messages each need one"
                )
            if times is not None:
                count = sizes_between_times(times[: len(train)], 0, count)[1]
            part[train[:-count]] = MESSAGE
        for pairs, own in zip(together, part.split([len(p.part) for p in together]), strict=True):
            pairs.part = own

    def _cut(
        self, stores: Stores, out: Any, parts: dict[Any, Tensor], limit: int, until: Tensor | None
    ) -> None:
        """Leaves `out` the edges of the parts below `limit`, and none later than `until`."""
        for key in stores.edge_types:
            is_timed = self.time_attr in storage(stores.data, key)
            if key not in parts and not is_timed:
                continue
            links = stores.links(key)
            positions = links.edges.by_link()[0]
            if key in parts:
                positions = positions[parts[key][positions] < limit]
            if is_timed and self.time_attr and until is not None:
                self._check_attribute(links, "time_attr", self.time_attr)
                in_time = stored_times(links, self.time_attr)[positions] <= until
                if not in_time.all():
                    links.check_copies_match("a cut in time")
                positions = positions[in_time]
            links.keep(out, positions, None, sort=True)

    def _label(
        self, pairs: SplitPairs, out: Any, ids: Tensor, like: Tensor, negative: Tensor
    ) -> None:
        """Each negative takes the time and the relation of its target in `like`."""
        links, key, positive = pairs.links, self.key, pairs.ends[:, ids]
        label = torch.ones(len(ids), device=ids.device)
        if key in links.values:
            label = links.take(key, pairs.target_first[ids])
            label = _raised(label, f"{links.name}.{key}") if negative.numel() else label
        columns = {
            "": (label, label.new_zeros(negative.size(1), *label.shape[1:])),
            "_index": (positive, negative),
        }
        relations = None if key == "edge_type" else links.relations
        for suffix, values in ("_time", pairs.times), ("_type", relations):
            if values is not None and key + suffix not in links.values:
                columns[suffix] = values[pairs.target_first[ids]], values[pairs.target_first[like]]
        store = links.of(out)
        store.pop(key, None)
        for suffix, (ours, others) in columns.items():
            if not self.split_labels:
                store[key + suffix] = torch.cat([ours, others], dim=int(suffix == "_index"))
                continue
            store[f"pos_{key}{suffix}"] = ours
            if negative.numel():
                store[f"neg_{key}{suffix}"] = others


def _first_time(split: list[SplitPairs], part: int) -> Tensor | None:
    """Of the pairs in this part or a later one, if there are any and they have times."""
    times = [p.times[p.first[p.part >= part]] for p in split if p.times is not None]
    return torch.cat(times).min() if any(map(len, times)) else None


def _oldest_time(split: list[SplitPairs]) -> Tensor | None:
    """Of the pairs that are no self-loops, if they have times."""
    times = [p.times[p.first[~p.is_loop]] for p in split if p.times is not None]
    return torch.cat(times).min() if times else None


def _raised(classes: Tensor, name: str) -> Tensor:
    """`classes + 1`, which leaves 0 to the negatives."""
    rule = f"{name} must hold int64 classes from 0 up, so that 0 can then mark the negatives"
    hint = "pass neg_sampling_ratio=0 to keep it as it is"
    if classes.dtype != torch.int64:
        raise TypeError(f"{rule}, got {classes.dtype}; {hint}")
    if (classes < 0).any():
        raise ValueError(f"{rule}, got {int(classes.min())}; {hint}")
    return classes + 1
