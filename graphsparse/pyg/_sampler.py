"""The sampler behind both loaders, which PyG's own loaders also take."""

from collections.abc import Sequence
from typing import Any

import torch
from torch_geometric.data import Data, TemporalData
from torch_geometric.sampler import (
    BaseSampler,
    EdgeSamplerInput,
    HeteroSamplerOutput,
    NegativeSampling,
    NodeSamplerInput,
    SamplerOutput,
)

from .._graph.arguments import generator_on
from .._graph.containers import Declared
from .._graph.eager import eager
from ._growth import Growth
from ._hiding import Hiding
from ._node_task import NodeTask
from ._pair_task import PairTask, sample_around
from ._random import HoldsGenerator, for_this_worker
from ._samples import to_output
from ._stores import Stores


class Sampler(HoldsGenerator, BaseSampler):
    """In place of PyG's `NeighborSampler`: it follows incoming edges, and hides a batch's pairs.

    `NodeLoader` and `LinkLoader` make one from their options, or take one as `neighbor_sampler`.
    PyG's own loaders of those names take one too. The graph is sorted and checked here, once; a
    sample costs time in proportion to its size, except that weights, LABOR and "induced" read the
    whole rows of the nodes that they expand.

    Args:
        data: a `Data`, a `HeteroData` or an undirected `Graph` or `ShardedGraph`; `adj_t` may be
            one. The events of a `TemporalData` are timed edges, both ways if `is_undirected`.
        num_neighbors: how many incoming neighbours each node draws in each hop; -1 takes all, and a
            float takes that fraction, rounded up. A dict gives such a list for each edge type.
        subgraph_type: "directional" keeps the drawn edges, "bidirectional" adds their reverses, and
            "induced" keeps every edge among the sampled nodes.
        replace: draw with replacement; an edge is listed once for each draw.
        disjoint: give each seed a subgraph of its own; `batch` holds each node's seed or pair.
        temporal_strategy: "uniform", or "last" for the most recent edges.
        time_attr: the times of the edges, or of the nodes that send along them. A seed then sees
            nothing later than its own time, and the sample is disjoint.
        weight_attr: an edge attribute to draw by, or "adj_t" for its values, as on a weighted
            `Graph` by default. 0 is never drawn.
        method: "neighbor", or "labor" as in `graphsparse.sample_subgraph`. In a directional batch
            of graphsparse's loaders, LABOR divides each edge's weight by its chance.
        hide_targets: keep a batch's pairs out of its subgraph. With `time_attr`, each pair
            lacks only its own event: it sees its history and all other events up to its time.
        is_undirected: (u, v) and (v, u) are one pair, in hiding and among negatives. It has no
            effect between two types of node.
        rev_edge_types: the types that hold the pairs backwards, and so must hide them too. By
            default, those named so with `rev_`, and those with exactly the same links.
        generator: drives the sampling.

    >>> from torch_geometric.loader import NodeLoader
    >>> chain = Data(edge_index=torch.tensor([[0, 1, 2], [1, 2, 3]]), num_nodes=4)
    >>> NodeLoader(chain, Sampler(chain, [-1, -1]))([3]).n_id
    tensor([3, 2, 1])
    """

    @eager
    def __init__(
        self,
        data: Any,
        num_neighbors: Sequence[int | float] | dict[Any, Sequence[int | float]],
        subgraph_type: str = "directional",
        replace: bool = False,
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        time_attr: str | None = None,
        weight_attr: str | None = None,
        *,
        method: str = "neighbor",
        hide_targets: bool = True,
        is_undirected: bool = True,
        rev_edge_types: Any = None,
        generator: torch.Generator | None = None,
    ) -> None:
        self.data = data
        self.generator = generator_on(generator, torch.device("cpu"))
        graph, edge_keys = _as_data(data, is_undirected)
        time_attr = time_attr or ("t" if isinstance(data, TemporalData) else None)
        self._growth = Growth(
            Stores(graph, "the loaders", weight_attr, *edge_keys, may_be_empty=True),
            num_neighbors,
            getattr(subgraph_type, "value", subgraph_type),  # PyG takes an enum or its string
            temporal_strategy,
            time_attr,
            weight_attr,
            method=method,
            replace=replace,
            disjoint=disjoint,
        )
        self._hiding = Hiding(bool(hide_targets), bool(is_undirected), rev_edge_types)
        self._pair_task: PairTask | None = None

    @eager
    def sample_from_nodes(
        self, index: NodeSamplerInput, **kwargs: Any
    ) -> SamplerOutput | HeteroSamplerOutput:
        """The sample around some nodes, as `torch_geometric.loader.NodeLoader` asks for it.

        Args:
            index: the seeds in `index.node`, with their times if there are any.
            kwargs: ignored.

        Returns:
            The sampled nodes and edges, by type for a `HeteroData`.
        """
        task = NodeTask(self._growth, index.input_type)
        nodes = task.nodes(index.node.to(self._growth.index.device), "input_nodes")
        times = task.times(index.time, len(nodes))
        sample = task.sample(nodes, times, for_this_worker(self.generator))
        return to_output(sample, self._growth.index, (index.input_id, index.time))

    @eager
    def sample_from_edges(
        self, index: EdgeSamplerInput, neg_sampling: NegativeSampling | None = None
    ) -> SamplerOutput | HeteroSamplerOutput:
        """The sample around some pairs, as `torch_geometric.loader.LinkLoader` asks for it.

        Args:
            index: the pairs, with their labels and times if there are any.
            neg_sampling: which negatives to add. A negative is no edge of the data and none of
                these pairs.

        Returns:
            The sampled nodes and edges, with the pairs and labels in `metadata`.
        """
        task = self._pair_task
        if task is None or task.links.key != index.input_type or task.sampler is not neg_sampling:
            task = PairTask(self._growth, self._hiding, index.input_type, neg_sampling)
            self._pair_task = task
        pairs = torch.stack([index.row, index.col]).to(task.links.device)
        pairs = task.links.pairs(pairs, "edge_label_index")
        inputs = task.read(pairs, pairs.size(1), index.label, None, index.time)
        generator = for_this_worker(self.generator)
        sample, (described,), _ = sample_around([task.targets(inputs, generator)], generator)
        return to_output(sample, self._growth.index, (index.input_id, *described))

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def _as_data(data: Any, undirected: bool) -> tuple[Any, list[str]]:
    """A `Data` or `HeteroData`, and the attributes that are known to be its edges'."""
    if isinstance(data, TemporalData):
        return _events_as_data(data, undirected)
    if not isinstance(data, Declared):
        return data, []
    if data.kind != "undirected":
        raise ValueError(
            f"a Graph can stand for data only if it is undirected, got a {data.kind} one; make "
            "a Graph whose rows list the nodes that send to them, and store it as data.adj_t"
        )
    return Data(x=getattr(data, "x", None), adj_t=data), []


def _events_as_data(events: TemporalData, undirected: bool) -> tuple[Data, list[str]]:
    """The events come first, and then their reverses. `e_id` has each edge's event."""
    pairs = torch.stack([events.src, events.dst])
    ids = torch.arange(pairs.size(1), device=pairs.device)
    reversed_ids = ids[pairs[0] != pairs[1]] if undirected else ids[:0]
    values = {key: x for key, x in events.to_dict().items() if key not in ("src", "dst")}
    keys = [k for k, x in values.items() if k != "x" and getattr(x, "shape", ())[:1] == ids.shape]
    values |= {key: torch.cat([values[key], values[key][reversed_ids]]) for key in keys}
    values["edge_index"] = torch.cat([pairs, pairs[:, reversed_ids].flip(0)], dim=1)
    values.setdefault("e_id", torch.cat([ids, reversed_ids]))
    values.setdefault("num_nodes", len(values["x"]) if "x" in values else events.num_nodes)
    return Data(**values), keys
