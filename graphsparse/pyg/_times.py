"""Reads times, and ranks them, so that kernels compare integers whatever the times' type."""

from typing import Any

import torch
from torch import Tensor

from ._attributes import Store
from ._stores import Stores

#: The largest float64 that converts to an int64.
_LATEST = 2.0**63 - 1024


class Clock:
    """The times of `time_attr`, which either the nodes or the edges have.

    Attributes:
        distinct: all the times, sorted. A time's *rank* is its index there.
        ranks: for each type that has times, the rank of each of its nodes or edges.
    """

    def __init__(self, stores: Stores, time_attr: str) -> None:
        nodes = [stores.nodes(key) for key in stores.node_types]
        edges = [stores.links(key) for key in stores.edge_types]
        of_nodes = [store for store in nodes if time_attr in store.attributes().node]
        of_edges = [store for store in edges if time_attr in store.attributes().edge]
        for store in nodes + edges:
            if time_attr in store.values and store not in of_nodes + of_edges:
                raise ValueError(
                    f"time_attr must name one time for each node or each edge, but "
                    f"{store.name}.{time_attr} has another length"
                )
        if bool(of_nodes) == bool(of_edges):
            raise ValueError(
                "time_attr must name an attribute of either the nodes or the edges, "
                f"but {time_attr!r} is one of {'both' if of_nodes else 'neither'}"
            )
        device, self.name, self.is_of_nodes = edges[0].device, time_attr, bool(of_nodes)
        times = {
            store.key: stored_times(store, time_attr).to(device) for store in of_nodes + of_edges
        }
        is_float = any(values.is_floating_point() for values in times.values())
        joined = torch.cat([x.double() if is_float else x.long() for x in times.values()])
        self.distinct, ranks = joined.unique(return_inverse=True)
        pieces = ranks.split([len(values) for values in times.values()])
        self.ranks: dict[Any, Tensor] = dict(zip(times, pieces, strict=True))

    def count(self, times: Tensor, inclusive: bool) -> Tensor:
        """For each of `times`, how many of the graph's are earlier, or also equal."""
        if times.is_floating_point() and not self.distinct.is_floating_point():
            times = (times.floor() if inclusive else times.ceil()).double().clamp(-_LATEST, _LATEST)
        times = times.to(self.distinct.dtype).contiguous()
        return torch.searchsorted(self.distinct, times, right=inclusive)


def stored_times(store: Store, key: str) -> Tensor:
    return as_times(store.values[key], f"{store.name}.{key}")


def as_times(times: Any, name: str, count: int | None = None) -> Tensor:
    if not isinstance(times, Tensor) or times.layout != torch.strided:
        raise TypeError(f"{name} must be a dense tensor of times, got {type(times).__name__}")
    if times.dim() != 1 or times.is_complex() or count not in (None, len(times)):
        raise ValueError(
            f"{name} must hold {'a list of' if count is None else count} real numbers, "
            f"got {times.dtype} of shape {list(times.shape)}"
        )
    if times.is_floating_point() and len(missing := times.isnan().nonzero()):
        raise ValueError(f"{name}[{int(missing[0])}] is NaN")
    return times.detach()
