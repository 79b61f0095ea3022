"""Mini-batches of links, each with a sampled subgraph that hides them."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.sampler import NegativeSampling

from .._graph.eager import eager
from ..scorers._named import Method
from ._attributes import gather, put
from ._counts import as_ratio
from ._loader import Batches, Loader
from ._pair_task import PairTask
from ._structure import PairStructure


class LinkLoader(Loader):
    """In place of `LinkNeighborLoader`: batches of pairs whose subgraph hides those pairs.

    A batch has the sampled nodes' and edges' attributes, `edge_index` or `adj_t` as in `data`,
    and `edge_label_index`, `edge_label`, `n_id`, `e_id`, `input_id`, `num_sampled_nodes` and
    `num_sampled_edges`. Its costs are those of `Sampler`.

    Args:
        data, num_neighbors, replace, is_undirected: as for `Sampler`.
        edge_label_index: `[2, P]` pairs to go through; by default, the edges of `data`. For a
            `HeteroData`, an edge type, alone or in a pair with its `[2, P]` pairs.
        edge_label: `[P, ...]`. With binary negatives, labels that start at 0 are raised by 1.
        edge_label_time: `[P]`, for `time_attr`: the latest time that each pair sees.
        neg_sampling: a `NegativeSampling`, or its mode or arguments. "binary" appends pairs with
            label 0. "triplet" gives `src_index`, `dst_pos_index` and `dst_neg_index`.
            A negative is never a self-loop, an edge of `data` or a pair of `edge_label_index`.
        neg_sampling_ratio: binary negatives for each pair; the count is rounded up.
        max_common: makes seeds of up to this many of each pair's common neighbours in the whole
            graph; -1 takes all. The batch's `common_neighbors` is then a CSR matrix with a row
            for each pair and a column for each node, reweighted so that its sums are unbiased.
        scores: a method of `graphsparse.link_scores`, or a list of them, for the batch's
            `edge_label_score`. Each pair is scored on the whole graph, less its own edge.
        transform: applied to each batch.
        generator: drives the shuffling and the sampling.
        kwargs: the options of `Sampler`, such as `time_attr` and `disjoint`, or a ready
            `neighbor_sampler`; `transform_sampler_output`; and those of a torch `DataLoader`,
            such as `batch_size`, `shuffle` and `num_workers`.

    >>> from torch_geometric.data import Data
    >>> triangle = Data(edge_index=torch.tensor([[0, 1, 2], [1, 2, 0]]), num_nodes=3)
    >>> batch = next(iter(LinkLoader(triangle, [-1, -1])))
    >>> batch.n_id[batch.edge_label_index].tolist(), batch.n_id[batch.edge_index].tolist()
    ([[0], [1]], [[2, 1], [0, 2]])
    """

    @eager
    def __init__(
        self,
        data: Any,
        num_neighbors: Sequence[int | float] | dict[Any, Sequence[int | float]],
        edge_label_index: Any = None,
        edge_label: Tensor | None = None,
        edge_label_time: Tensor | None = None,
        *,
        replace: bool = False,
        neg_sampling: NegativeSampling | str | dict[str, Any] | None = None,
        neg_sampling_ratio: float | None = None,
        is_undirected: bool = True,
        max_common: int | None = None,
        scores: Method | None = None,
        transform: Callable[[Any], Any] | None = None,
        generator: torch.Generator | None = None,
        **kwargs: Any,
    ) -> None:
        # Only what differs from the default is passed on, since a ready sampler takes no options.
        kwargs |= {"replace": replace} if replace else {}
        kwargs |= {} if is_undirected else {"is_undirected": is_undirected}
        batches = _LinkBatches(data, num_neighbors, transform, generator, kwargs)
        negatives = _as_negative_sampling(neg_sampling, neg_sampling_ratio)
        batches.go_through(edge_label_index, edge_label, edge_label_time, negatives)
        if max_common is not None or scores is not None:
            batches.structure = PairStructure(batches.task, max_common, scores)
        # An empty batch checks the arguments now, and compiles before any worker is forked.
        batches.make(batches.growth.nothing, torch.Generator())
        super().__init__(data, batches, kwargs)


class _LinkBatches(Batches):
    structure: PairStructure | None = None

    def go_through(
        self, pairs: Any, labels: Any, times: Any, negatives: NegativeSampling | None
    ) -> None:
        stores, edge_type = self.growth.stores, None
        if stores.is_typed:
            is_pair = isinstance(pairs, tuple | list) and len(pairs) == 2
            is_pair = is_pair and (pairs[1] is None or not isinstance(pairs[1], str))
            edge_type, pairs = pairs if is_pair else (pairs, None)
            edge_type = stores.edge_type(edge_type, "edge_label_index")
        self.task = task = PairTask(self.growth, self.hiding, edge_type, negatives)
        # None for the graph's own edges, which are then read where they lie.
        self.pairs = None if pairs is None else task.links.pairs(pairs, "edge_label_index")
        self.size = task.links.num_edges if self.pairs is None else self.pairs.size(1)
        self.unstored = None if self.pairs is None else task.unstored(self.pairs)
        self.times, labels = task.times(times, self.size), task.labels(labels, self.size)
        has_zero = negatives is not None and labels is not None and labels.numel()
        self.labels = labels + 1 if has_zero and labels.min() == 0 else labels

    def make(self, positions: Tensor, generator: torch.Generator | None) -> Any:
        task, structure = self.task, self.structure
        targets = task.targets(
            task.links.edges.edge_index(positions)
            if self.pairs is None
            else gather(self.pairs, positions, 1),
            None if self.labels is None else gather(self.labels, positions),
            None if self.times is None else gather(self.times, positions),
            self.unstored,
            generator,
        )
        common = None if structure is None else structure.common(targets.pairs, generator)
        sample, described = task.sample(
            targets, generator, None if common is None else common.seeds
        )
        if common is not None:
            described, numbers = described[:-1], described[-1]
        batch, metadata = self.assemble(sample, (positions, *described))
        input_id, described = metadata[0], metadata[1:]

        store = task.links.of(batch)
        store["input_id"] = input_id
        if task.is_triplet:
            source, target = (self.index.nodes[t].of(batch) for t in (task.source, task.target))
            put(source, src_index=described[0], seed_time=described[3])
            put(
                target,
                dst_pos_index=described[1],
                dst_neg_index=described[2],
                seed_time=described[3],
            )
            put(store, edge_label=None)
        else:
            put(store, edge_label_index=described[0], edge_label=described[1])
            if described[2] is not None:
                store["edge_label_time"] = described[2]
        if common is not None:
            store["common_neighbors"] = common.among(numbers, sample.nodes[task.target].size(0))
        if structure is not None and structure.method is not None:
            store["edge_label_score"] = structure.scores(targets.pairs)
        return batch


def _as_negative_sampling(given: Any, ratio: float | None) -> NegativeSampling | None:
    if ratio is not None and as_ratio(ratio, "neg_sampling_ratio"):
        if given is not None:
            raise ValueError("pass neg_sampling or neg_sampling_ratio, not both")
        return NegativeSampling("binary", ratio)
    return NegativeSampling.cast(given)
