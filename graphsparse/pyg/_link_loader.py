"""Mini-batches of links, each with a sampled subgraph that hides them."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.sampler import NegativeSampling

from .._graph.eager import eager
from ..scorers._named import Method
from ._counts import as_ratio
from ._link_batches import LinkBatches, PairArguments
from ._loader import Loader
from ._negatives import NegativeSampler
from ._structure import PairStructure


class LinkLoader(Loader):
    """In place of `LinkNeighborLoader`: batches of pairs whose subgraph hides those pairs.

    A batch has the sampled nodes' and edges' attributes, `edge_index` or `adj_t` as in `data`,
    and `edge_label_index`, `edge_label`, `n_id`, `e_id`, `input_id`, `num_sampled_nodes` and
    `num_sampled_edges`. Its costs are those of `Sampler`.

    Args:
        data, num_neighbors, replace, is_undirected: as for `Sampler`.
        edge_label_index: `[2, P]` pairs to go through; by default, the edges of `data`. With
            `data.edge_type`, also `[3, P]` links: source, relation, target. For a `HeteroData`, an
            edge type, alone or in a pair with its `[2, P]` pairs. A list of those, or a dict,
            mixes several edge types in each batch; labels, times, `neg_sampling`, `via` and
            `scores` can then be dicts too.
        edge_label: `[P, ...]`. With binary negatives, classes that start at 0 are raised by 1.
        edge_label_time: `[P]`, for `time_attr`: the latest time that each pair sees. As in PyG,
            that includes other events of this very time; to leave those out, pass earlier times.
            The edges of `data` have their own times by default.
        edge_label_type: `[P]` relations, for a `Data` with `edge_type`. Only that link of a pair is
            hidden, and its negatives are of the same relation.
        neg_sampling: a `NegativeSampling`, or its mode or arguments. "binary" appends pairs with
            label 0. "triplet" gives `src_index`, `dst_pos_index` and `dst_neg_index`. A negative is
            no self-loop, and as of its time no edge of `data` or pair of `edge_label_index`.
            For negatives of your own, override its `sample`; or pass a function from a batch's
            pairs or links, and their times if any, to `[2, K]` binary negatives.
        neg_sampling_ratio: binary negatives for each pair; the count is rounded up.
        max_common: makes seeds of up to this many of each pair's common neighbours in the whole
            graph; -1 takes all. The batch's `common_neighbors` is then a CSR matrix with a row
            for each pair and a column for each node, reweighted so that its sums are unbiased.
        via: two relations or edge types, as in `graphsparse.common_neighbors`, for `max_common`.
        scores: a method of `graphsparse.link_scores`, or a list of them, for the batch's
            `edge_label_score`. Each pair is scored on the whole graph, less its own edge, as of its
            time and by `weight_attr`. Triplets have a row for each pair, then for each one's first
            negative, and so on; so has `common_neighbors`.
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
        edge_label: Tensor | dict[Any, Tensor] | None = None,
        edge_label_time: Tensor | dict[Any, Tensor] | None = None,
        *,
        edge_label_type: Tensor | None = None,
        replace: bool = False,
        neg_sampling: NegativeSampler | str | dict[Any, Any] | None = None,
        neg_sampling_ratio: float | None = None,
        is_undirected: bool = True,
        max_common: int | None = None,
        via: Any = None,
        scores: Method | dict[Any, Method] | None = None,
        transform: Callable[[Any], Any] | None = None,
        generator: torch.Generator | None = None,
        **kwargs: Any,
    ) -> None:
        # Only what differs from the default is passed on, since a ready sampler takes no options.
        if replace:
            kwargs["replace"] = replace
        if not is_undirected:
            kwargs["is_undirected"] = is_undirected
        listed, is_several = _by_type(data, edge_label_index)
        graph = data if "neighbor_sampler" in kwargs else _with_types(data, listed)
        batches = LinkBatches(graph, num_neighbors, transform, generator, kwargs)
        stores, arguments = batches.growth.stores, {}

        def of_type(key: Any, given: Any, name: str) -> Any:
            if not isinstance(given, dict) or (name == "neg_sampling" and "mode" in given):
                return given
            return {stores.edge_type(other, name): x for other, x in given.items()}.get(key)

        for key, pairs in listed:
            key = stores.edge_type(key, "edge_label_index") if stores.is_typed else None
            if key in arguments:
                raise ValueError(f"edge_label_index names {key} twice")
            arguments[key] = PairArguments(
                pairs,
                of_type(key, edge_label, "edge_label"),
                edge_label_type,
                of_type(key, edge_label_time, "edge_label_time"),
                _as_sampler(of_type(key, neg_sampling, "neg_sampling"), neg_sampling_ratio),
            )
        with batches.index.turn():
            batches.set_inputs(data, arguments, is_several)
        for task in batches.tasks:
            key = task.links.key
            options = max_common, of_type(key, via, "via"), of_type(key, scores, "scores")
            if any(option is not None for option in options):
                batches.structures[key] = PairStructure(task, *options)
        batches.warm_up()
        super().__init__(data, batches, kwargs)


def _by_type(data: Any, given: Any) -> tuple[list[tuple[Any, Any]], bool]:
    """Each edge type as it was named, with its pairs or None; and whether several were listed."""

    def has_pairs(x: Any) -> bool:
        return isinstance(x, tuple | list) and len(x) == 2 and isinstance(x[1], Tensor | None)

    if not isinstance(data, HeteroData):
        return [(None, given)], False
    if isinstance(given, dict) and given:
        return list(given.items()), True
    is_several = isinstance(given, list) and bool(given) and not has_pairs(given)
    if is_several and all(isinstance(name, str) for name in given):  # perhaps one type's triple
        is_several = given[0] not in data.node_types
    return [
        tuple(x) if has_pairs(x) else (x, None) for x in (given if is_several else [given])
    ], is_several


def _with_types(data: Any, listed: list[tuple[Any, Any]]) -> Any:
    """Pairs may be of a new edge type, unless its name could be a slip for one that has edges."""
    for key, pairs in listed:
        if isinstance(key, tuple) and pairs is not None:
            ends = key[0], key[-1]
            if {*ends} <= {*data.node_types} and all(x[::2] != ends for x in data.edge_types):
                data = copy.copy(data)
                data[key].edge_index = torch.empty(2, 0, dtype=torch.long, device=pairs.device)
    return data


def _as_sampler(given: Any, ratio: float | None) -> NegativeSampler | None:
    if ratio is not None and as_ratio(ratio, "neg_sampling_ratio"):
        if given is not None:
            raise ValueError("pass neg_sampling or neg_sampling_ratio, not both")
        return NegativeSampling("binary", ratio)
    return given if callable(given) else NegativeSampling.cast(given)
