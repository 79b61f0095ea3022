"""Mini-batches of links, each with a sampled subgraph that hides them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader
from torch_geometric.data import Data
from torch_geometric.sampler import NegativeSampling

from .._graph.arguments import as_integers, check_per_edge, generator_on
from .._graph.convert import from_edge_index
from .._sampling.negatives import corrupt_targets, sample_negatives
from .._sampling.subgraph import sample_subgraph
from ._counts import as_ratio, round_up
from ._links import Links
from ._random import HoldsGenerator, for_this_worker

#: `LinkNeighborLoader`'s options that we offer only at their defaults.
_FIXED = {
    "edge_label_time": None,
    "time_attr": None,
    "temporal_strategy": "uniform",
    "weight_attr": None,
    "subgraph_type": "directional",
    "directed": True,
    "disjoint": False,
    "transform_sampler_output": None,
    "neighbor_sampler": None,
}
#: Its options that change no result.
_HINTS = ("is_sorted", "filter_per_worker")


class LinkLoader(DataLoader):
    """In place of `LinkNeighborLoader`: batches of pairs whose subgraph hides those pairs.

    A batch is a `Data` with the sampled nodes' and edges' attributes, `edge_index` or `adj_t` as
    in `data`, and `edge_label_index`, `edge_label`, `n_id`, `e_id`, `input_id`,
    `num_sampled_nodes` and `num_sampled_edges`. The graph is sorted and checked here, once; a
    batch costs time in proportion to its subgraph.

    Args:
        num_neighbors: how many incoming neighbours each node draws in each hop; -1 takes all.
        edge_label_index: `[2, P]` pairs to go through; by default, the edges of `data`.
        edge_label: `[P, ...]`. With binary negatives, labels that start at 0 are raised by 1.
        replace: draw with replacement; an edge is listed once for each draw.
        neg_sampling: a `NegativeSampling`, or its mode or arguments. "binary" appends distinct
            pairs with label 0. "triplet" gives `src_index`, `dst_pos_index` and `dst_neg_index`.
            A negative is never a self-loop, an edge of `data` or a pair of `edge_label_index`.
        neg_sampling_ratio: binary negatives for each pair; the count is rounded up.
        is_undirected: hide the reverse of each pair too, and never draw an edge's reverse as a
            negative. The other edges keep their direction either way.
        transform: applied to each batch.
        generator: drives the shuffling and the sampling.
        kwargs: for `torch.utils.data.DataLoader`: `batch_size`, `shuffle`, `num_workers`, ...

    >>> triangle = Data(edge_index=torch.tensor([[0, 1, 2], [1, 2, 0]]), num_nodes=3)
    >>> batch = next(iter(LinkLoader(triangle, [-1, -1])))
    >>> batch.n_id[batch.edge_label_index].tolist(), batch.n_id[batch.edge_index].tolist()
    ([[0], [1]], [[2, 1], [0, 2]])
    """

    def __init__(
        self,
        data: Data,
        num_neighbors: Sequence[int],
        edge_label_index: Tensor | None = None,
        edge_label: Tensor | None = None,
        *,
        replace: bool = False,
        neg_sampling: NegativeSampling | str | dict[str, Any] | None = None,
        neg_sampling_ratio: float | None = None,
        is_undirected: bool = True,
        transform: Callable[[Data], Any] | None = None,
        generator: torch.Generator | None = None,
        **kwargs: Any,
    ) -> None:
        graph = Links(data, type(self).__name__)
        if "x" in data and "x" not in graph.attributes().node:
            raise ValueError(
                "data.x must be a tensor, a NumPy array or a list with one row for each of the "
                f"{graph.num_nodes} nodes, got {type(data.x).__name__} of shape "
                f"{list(getattr(data.x, 'shape', []))}"
            )
        for name, default in _FIXED.items():
            value = kwargs.pop(name, default)
            if getattr(value, "value", value) != default:  # PyG takes an enum or its string
                raise ValueError(f"{name} is not supported by LinkLoader; leave it at {default!r}")
        for name in _HINTS:
            kwargs.pop(name, None)
        pairs = graph.edges.edge_index
        if edge_label_index is not None:
            pairs = graph.pairs(edge_label_index, "edge_label_index")
        negatives = _as_negative_sampling(neg_sampling, neg_sampling_ratio)
        labels = _as_labels(edge_label, pairs, negatives)
        generator_on(generator, torch.device("cpu"))  # a check of its type

        self.data = data
        batches = _Batches(
            graph,
            pairs,
            labels,
            num_neighbors,
            replace,
            negatives,
            is_undirected,
            transform,
            generator,
        )
        positions: Any = range(pairs.size(1))
        super().__init__(positions, collate_fn=batches, generator=generator, **kwargs)

    def __call__(self, index: Tensor | Sequence[int]) -> Any:
        """The batch of the pairs at these positions."""
        return self.collate_fn(index)  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


@dataclass(eq=False, repr=False)
class _Batches(HoldsGenerator):
    """Turns positions into a batch. It is all that a worker gets."""

    graph: Links
    pairs: Tensor
    labels: Tensor | None
    num_neighbors: Sequence[int]
    replace: bool
    negatives: NegativeSampling | None
    undirected: bool
    transform: Callable[[Data], Any] | None
    generator: torch.Generator | None

    def __post_init__(self) -> None:
        self.adj_t = self.graph.adj_t()
        if self.negatives is not None:
            known = torch.cat([self.graph.links(), self.pairs], dim=1)
            self.known = from_edge_index(known, self.graph.num_nodes)
        # An empty batch checks the arguments now, and the graphs before any worker is forked.
        self.sample(self.pairs[0, :0], torch.Generator())

    def __call__(self, index: Tensor | Sequence[int] | int) -> Any:
        given = torch.as_tensor(index, device=self.pairs.device).flatten()
        input_id = as_integers(given if len(given) else given.long(), "index")
        batch = self.sample(input_id, for_this_worker(self.generator))
        return batch if self.transform is None else self.transform(batch)

    def sample(self, input_id: Tensor, generator: torch.Generator | None) -> Data:
        pairs = self.pairs[:, input_id]
        targets = self._with_negatives(pairs, generator)
        ids = torch.cat([nodes.flatten() for nodes in targets.values()])
        seeds, local = ids.unique(return_inverse=True)

        batch = self._subgraph(seeds, pairs, generator)
        parts = local.split([nodes.numel() for nodes in targets.values()])
        for (key, nodes), part in zip(targets.items(), parts, strict=True):
            batch[key] = part.view_as(nodes)
        batch.input_id = input_id
        if self.labels is None:
            del batch.edge_label
        else:
            given, drawn = self.labels[input_id], batch.edge_label_index.size(1) - len(input_id)
            batch.edge_label = torch.cat([given, given.new_zeros(drawn, *given.shape[1:])])
        return batch

    def _with_negatives(
        self, pairs: Tensor, generator: torch.Generator | None
    ) -> dict[str, Tensor]:
        """The batch's targets by attribute name, in the whole graph's node ids."""
        if self.negatives is None:
            return {"edge_label_index": pairs}
        amount, undirected = self.negatives.amount, self.undirected
        if self.negatives.is_binary():
            count = round_up(amount * pairs.size(1))
            drawn = sample_negatives(self.known, count, undirected=undirected, generator=generator)
            return {"edge_label_index": torch.cat([pairs, drawn], dim=1)}
        source, target = pairs
        drawn = corrupt_targets(
            self.known, source, amount, undirected=undirected, generator=generator
        )
        return {"src_index": source, "dst_pos_index": target, "dst_neg_index": drawn.squeeze(1)}

    def _subgraph(self, seeds: Tensor, hidden: Tensor, generator: torch.Generator | None) -> Data:
        sample = sample_subgraph(
            self.adj_t,
            seeds,
            self.num_neighbors,
            exclude=hidden.flip(0),
            undirected=self.undirected,
            replace=self.replace,
            generator=generator,
        )
        links, ends = sample.e_id, sample.adj.indices().flip(0)
        if self.replace:
            draws = torch.repeat_interleave(sample.adj.values().long())
            links, ends = links[draws], ends[:, draws]
        batch, receivers = self.graph.subgraph(sample.n_id, links, ends)
        # Nodes are numbered hop by hop, and edges are sorted by the node that drew them.
        hop_starts = seeds.new_tensor([0, *sample.num_sampled_nodes[:-1]]).cumsum(0)
        batch.num_sampled_nodes = sample.num_sampled_nodes
        batch.num_sampled_edges = torch.searchsorted(receivers, hop_starts).diff().tolist()
        return batch


def _as_negative_sampling(given: Any, ratio: float | None) -> NegativeSampling | None:
    if ratio is not None and as_ratio(ratio, "neg_sampling_ratio"):
        if given is not None:
            raise ValueError("pass neg_sampling or neg_sampling_ratio, not both")
        return NegativeSampling("binary", ratio)
    negatives = NegativeSampling.cast(given)
    if negatives is not None and not (negatives.src_weight is negatives.dst_weight is None):
        raise ValueError(
            "neg_sampling's src_weight and dst_weight are not supported by LinkLoader, "
            "whose negatives are uniform"
        )
    return negatives


def _as_labels(
    labels: Tensor | None, pairs: Tensor, negatives: NegativeSampling | None
) -> Tensor | None:
    binary = negatives is not None and negatives.is_binary()
    if labels is None:
        return torch.ones(pairs.size(1), device=pairs.device) if binary else None
    check_per_edge(labels, "edge_label", pairs[0])
    if negatives is not None and not binary:
        raise ValueError("edge_label must be None with triplet negatives, which carry no labels")
    return labels + 1 if binary and labels.numel() and labels.min() == 0 else labels
