"""Samples around nodes of one type."""

from typing import Any

import torch
from torch import Tensor

from .._graph.arguments import as_integers, check_range
from ._growth import Growth
from ._samples import Sample
from ._times import as_times


class NodeTask:
    def __init__(self, growth: Growth, node_type: Any) -> None:
        if node_type not in (known := growth.stores.node_types):
            raise ValueError(
                f"input_nodes must name one of the node types {known}, got {node_type!r}"
                if growth.stores.is_typed
                else f"input_nodes names a node type, {node_type!r}, but data is no HeteroData"
            )
        self.growth, self.type = growth, known.index(node_type)
        self.store = growth.index.nodes[self.type]

    def nodes(self, ids: Any, name: str) -> Tensor:
        ids, size = as_integers(ids, name, self.growth.index.device), self.store.num_nodes
        if ids.dim() != 1:
            raise ValueError(f"{name} must have shape [B], got {list(ids.shape)}")
        check_range(ids, size, name + "[{}]", f"{self.store.name} has {size} nodes")
        return ids

    def times(self, times: Any, count: int) -> Tensor | None:
        clock = self.growth.index.clock
        if times is not None and clock is None:
            raise ValueError("input_time needs time_attr, which names the graph's own times")
        if times is not None:
            return as_times(times, "input_time", count).to(self.growth.index.device)
        if clock is not None and not (clock.is_of_nodes and self.store.key in clock.ranks):
            raise ValueError(
                f"time_attr needs input_time, as the nodes of {self.store.name} have no times"
            )
        return None

    def sample(
        self, nodes: Tensor, times: Tensor | None, generator: torch.Generator | None
    ) -> Sample:
        growth, deadlines = self.growth, None
        if (clock := growth.index.clock) is not None and times is not None:
            deadlines = clock.count(times, inclusive=True)
        elif clock is not None:
            deadlines = clock.ranks[self.store.key][nodes] + 1
        seeds = [growth.nothing] * len(growth.index.nodes)
        seeds[self.type] = nodes
        limits = None if deadlines is None else torch.nn.functional.pad(deadlines[:, None], (0, 2))
        return growth.grow(seeds, generator, limits=limits)
