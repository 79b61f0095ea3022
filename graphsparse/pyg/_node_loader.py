"""Mini-batches of nodes, each with a sampled subgraph."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._graph.eager import eager
from ._attributes import gather, put
from ._loader import Batches, Loader
from ._node_task import NodeTask


class NodeLoader(Loader):
    """In place of `NeighborLoader`: batches of seed nodes, which come first in their subgraph.

    A batch has the sampled nodes' and edges' attributes, `edge_index` or `adj_t` as in `data`,
    and `n_id`, `e_id`, `input_id`, `batch_size`, `num_sampled_nodes` and `num_sampled_edges`.
    Its costs are those of `Sampler`.

    Args:
        data, num_neighbors: as for `Sampler`.
        input_nodes: ids or a mask; by default all. For a `HeteroData`, a node type, alone or in
            a pair with its ids or mask.
        input_time: each seed's time, for `time_attr`. By default, the node's own.
        transform: applied to each batch.
        generator: drives the shuffling and the sampling.
        kwargs: the options of `Sampler`, such as `time_attr` and `disjoint`, or a ready
            `neighbor_sampler`; `transform_sampler_output`; and those of a torch `DataLoader`,
            such as `batch_size`, `shuffle` and `num_workers`.

    >>> from torch_geometric.data import Data
    >>> chain = Data(edge_index=torch.tensor([[0, 1, 2], [1, 2, 3]]), num_nodes=4)
    >>> [batch.n_id.tolist() for batch in NodeLoader(chain, [-1], batch_size=2)]
    [[0, 1], [2, 3, 1]]
    """

    @eager
    def __init__(
        self,
        data: Any,
        num_neighbors: Sequence[int | float] | dict[Any, Sequence[int | float]],
        input_nodes: Any = None,
        input_time: Tensor | None = None,
        *,
        transform: Callable[[Any], Any] | None = None,
        generator: torch.Generator | None = None,
        **kwargs: Any,
    ) -> None:
        batches = _NodeBatches(data, num_neighbors, transform, generator, kwargs)
        batches.set_inputs(input_nodes, input_time)
        super().__init__(data, batches, kwargs)


class _NodeBatches(Batches):
    def set_inputs(self, nodes: Any, times: Tensor | None) -> None:
        node_type, device = None, self.index.device
        if isinstance(nodes, str):
            node_type, nodes = nodes, None
        elif isinstance(nodes, tuple | list) and len(nodes) == 2 and isinstance(nodes[0], str):
            node_type, nodes = nodes
        self.task = task = NodeTask(self.growth, node_type)
        if nodes is None:
            nodes = torch.arange(task.store.num_nodes, device=device)
        elif not isinstance(nodes, Tensor):
            nodes = torch.as_tensor(nodes, dtype=None if len(nodes) else torch.long, device=device)
        self.is_mask = nodes.dtype == torch.bool
        if self.is_mask and nodes.shape != (task.store.num_nodes,):
            raise ValueError(
                f"input_nodes must have one entry for each of the {task.store.num_nodes} nodes, "
                f"as it is a mask, got shape {list(nodes.shape)}"
            )
        nodes = nodes.nonzero()[:, 0] if self.is_mask else nodes
        self.nodes = task.nodes(nodes, "input_nodes").clone()  # so that it stays as checked
        self.size = len(self.nodes)
        self.times = task.times(times, self.size)
        self.warm_up()

    def make(self, positions: Tensor, generator: torch.Generator | None) -> Any:
        nodes = gather(self.nodes, positions)
        times = None if self.times is None else gather(self.times, positions)
        sample = self.task.sample(nodes, times, generator)
        # As in PyG, the positions in a mask are the nodes' ids.
        batch, (input_id, times) = self.assemble(
            sample, (nodes if self.is_mask else positions, times)
        )
        store = self.task.store.of(batch)
        put(store, input_id=input_id, batch_size=input_id.size(0), seed_time=times)
        return batch
