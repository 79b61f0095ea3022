"""The transform that splits a graph's links into training, validation and test data."""

import torch
from torch import Tensor
from torch_geometric.data import Data

from .._evaluation.split import split_links
from .._graph.arguments import generator_on
from .._graph.convert import from_edge_index
from .._sampling.negatives import sample_negatives
from ._attributes import take
from ._counts import as_ratio, as_share, count_of, round_down
from ._links import Links
from ._random import for_this_worker
from ._transform import Transform

# The part that a link falls in. Each part's messages are the links of all lower parts.
_MESSAGE, _TRAIN, _VALID, _TEST = range(4)


class SplitLinks(Transform):
    """`(train, val, test)`, as from `RandomLinkSplit`, but no pair straddles two parts.

    Training and validation pass messages along the training edges, and the test along the
    validation edges too. Edges keep their stored direction, copies and attributes, sorted by
    target. Self-loops pass messages and are never targets. Negatives are exact in number and
    distinct across the parts. Held-out ones avoid every edge; training ones avoid only training
    edges, since avoiding the others would reveal them. A call costs a few sorts of the edges.

    Args:
        num_val, num_test: a float is a fraction of the distinct pairs; an int is their number.
        is_undirected: (u, v) and (v, u) are one pair. Unlike in PyG, this is the default.
        key: the targets go into `{key}_index` `[2, B]` and `key` `[B]`: positives as 1.0, then
            negatives as 0.0. If `key` is an edge attribute, each positive takes the class of its
            first copy, plus 1 in a part that has negatives.
        split_labels: write `pos_{key}`, `neg_{key}` and their `_index` instead.
        add_negative_train_samples: whether the training data gets negatives too.
        neg_sampling_ratio: negatives for each positive; the count is rounded down.
        disjoint_train_ratio: the fraction or number of the training pairs that are its only
            targets and pass no messages in training. With 0, they all serve as both.
        time_attr: an edge attribute to split by: the oldest pairs train and the newest test.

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

    def forward(self, data: Data) -> tuple[Data, Data, Data]:
        graph = Links(data, type(self).__name__)
        self._check_attributes(graph)
        edge_index, n = graph.edges.edge_index, graph.num_nodes
        generator = generator_on(for_this_worker(self.generator), edge_index.device)

        pair, first, targets = _distinct_pairs(edge_index, n, self.is_undirected)
        chosen, part = self._deal(graph, pair, targets, generator)
        positives = [targets[:, ids] for ids in chosen]
        negatives = self._negatives(targets, part, positives, n, generator)

        link_part = part[pair[graph.edges.firsts()]]
        limits = _TRAIN if self.disjoint_train_ratio else _VALID, _VALID, _TEST
        parts = [graph.keep((link_part < limit).nonzero()[:, 0], sort=True) for limit in limits]
        for out, ids, positive, negative in zip(parts, chosen, positives, negatives, strict=True):
            classes = take(data, self.key, first[ids]) if self.key in data else None
            self._label(out, positive, negative, classes)
        return parts[0], parts[1], parts[2]

    def _check_attributes(self, graph: Links) -> None:
        data, edge_attributes = graph.data, graph.attributes().edge
        for taken in (f"{prefix}{self.key}_index" for prefix in ("", "pos_", "neg_")):
            if taken in data:
                raise ValueError(f"data has {taken} already; delete it, or pass another key")
        named = {"key": self.key if self.key in data else None, "time_attr": self.time_attr}
        for name, key in named.items():
            if key is not None and not (key in edge_attributes and isinstance(data[key], Tensor)):
                raise ValueError(
                    f"{name} must name a tensor with one entry for each edge, got {key!r}; "
                    f"data's edge attributes are {edge_attributes}"
                )

    def _deal(
        self, graph: Links, pair: Tensor, targets: Tensor, generator: torch.Generator | None
    ) -> tuple[list[Tensor], Tensor]:
        """The pairs that are targets in training, validation and test; and each pair's part."""
        time = None if self.time_attr is None else graph.data[self.time_attr]
        if time is not None and len(missing := time.isnan().nonzero()):
            raise ValueError(f"data.{self.time_attr}[{int(missing[0, 0])}] is NaN")
        part = torch.where(targets[0] == targets[1], _MESSAGE, _TRAIN)

        def split_training_pairs(valid: int, test: int) -> list[Tensor]:
            # Pair ids stand in for the pairs, as edges (id, 0). Their negatives (id, 1), unlike
            # those of a dense graph, cannot run out, and ours are drawn apart.
            used = part[pair] == _TRAIN
            split = split_links(
                torch.stack([pair, torch.zeros_like(pair)])[:, used],
                (len(part), 2),
                valid=valid,
                test=test,
                undirected=False,
                time=None if time is None else time[used],
                generator=generator,
            )
            return [split.train[0], split.valid[0], split.test[0]]

        total = int((part == _TRAIN).sum())
        counts = count_of(self.num_val, total), count_of(self.num_test, total)
        if sum(counts) >= total:
            raise ValueError(
                f"num_val={self.num_val} and num_test={self.num_test} leave none of the "
                f"{total} pairs for training"
            )
        train, valid, test = split_training_pairs(*counts)
        part[valid], part[test] = _VALID, _TEST
        if self.disjoint_train_ratio:
            count = count_of(self.disjoint_train_ratio, len(train))
            if not 0 < count < len(train):
                raise ValueError(
                    f"disjoint_train_ratio={self.disjoint_train_ratio} takes {count} of the "
                    f"{len(train)} training pairs, but targets and messages each need one"
                )
            messages, _, train = split_training_pairs(0, count)
            part[messages] = _MESSAGE
        return [train, valid, test], part

    def _negatives(
        self,
        targets: Tensor,
        part: Tensor,
        positives: list[Tensor],
        num_nodes: int,
        generator: torch.Generator | None,
    ) -> list[Tensor]:
        def draw(count: int, *known: Tensor) -> Tensor:
            adj = from_edge_index(torch.cat(known, dim=1), num_nodes)
            pairs = sample_negatives(adj, count, undirected=self.is_undirected, generator=generator)
            if not self.is_undirected:
                return pairs
            # Each points the way that some positive does, or its direction would give it away.
            like = torch.randint(
                positives[0].size(1), (count,), generator=generator, device=pairs.device
            )
            downwards = (positives[0][0] > positives[0][1])[like]
            return torch.where((pairs[0] > pairs[1]) == downwards, pairs, pairs.flip(0))

        counts = [round_down(self.neg_sampling_ratio * pairs.size(1)) for pairs in positives]
        # Training draws first, so that nothing about the held-out parts can shape its negatives.
        train = draw(counts[0] * bool(self.add_negative_train_samples), targets[:, part < _VALID])
        held_out = draw(counts[1] + counts[2], targets, train)
        return [train, *(pairs.clone() for pairs in held_out.split(counts[1:], dim=1))]

    def _label(self, out: Data, positive: Tensor, negative: Tensor, label: Tensor | None) -> None:
        if label is None:
            label = torch.ones(positive.size(1), device=positive.device)
        elif negative.numel():
            label = _raised(label, f"data.{self.key}")
        zeros = label.new_zeros(negative.size(1), *label.shape[1:])
        del out[self.key]
        if not self.split_labels:
            out[self.key] = torch.cat([label, zeros])
            out[f"{self.key}_index"] = torch.cat([positive, negative], dim=1)
            return
        out[f"pos_{self.key}"], out[f"pos_{self.key}_index"] = label, positive
        if negative.numel():
            out[f"neg_{self.key}"], out[f"neg_{self.key}_index"] = zeros, negative


def _raised(classes: Tensor, name: str) -> Tensor:
    """`classes + 1`, which leaves 0 to the negatives."""
    rule = f"{name} must hold int64 classes from 0 up, so that 0 can then mark the negatives"
    hint = "pass neg_sampling_ratio=0 to keep it as it is"
    if classes.dtype != torch.int64:
        raise TypeError(f"{rule}, got {classes.dtype}; {hint}")
    if (classes < 0).any():
        raise ValueError(f"{rule}, got {int(classes.min())}; {hint}")
    return classes + 1


def _distinct_pairs(
    edge_index: Tensor, num_nodes: int, undirected: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """Each edge's pair; each pair's first edge; and the `[2, P]` pairs, in a stored direction.

    As in PyG, a pair that is stored both ways has its smaller id first.
    """
    source, target = edge_index
    low, high = edge_index.aminmax(dim=0) if undirected else edge_index
    keys, order = (low * num_nodes + high).sort()
    keys, pair = keys.unique_consecutive(return_inverse=True)
    pair = torch.empty_like(pair).scatter_(0, order, pair)

    def least(values: Tensor) -> Tensor:
        return torch.empty_like(keys).scatter_reduce_(0, pair, values, "amin", include_self=False)

    keys = least(source * num_nodes + target)
    first = least(torch.arange(len(pair), device=pair.device))
    return pair, first, torch.stack([keys // num_nodes, keys % num_nodes])
