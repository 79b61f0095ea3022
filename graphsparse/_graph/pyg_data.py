"""Reads the edges of PyG's data objects by their attributes, without importing PyG."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .arguments import as_shape, as_times
from .edge_columns import EdgeColumns
from .links import pointers

_TIMES = "edge_time", "time", "t"


class PygEdges(NamedTuple):
    edges: EdgeColumns
    num_nodes: int
    node_ptr: Tensor | None = None  # as in `Links`
    end_types: Tensor | None = None


def read_pyg(data: Any, time_attr: str | None, weight_attr: str | None) -> PygEdges:
    if not hasattr(data, "edge_stores"):
        raise TypeError(
            f"data must be a Data, HeteroData or TemporalData, got {type(data).__name__}"
        )
    for name in filter(None, (time_attr, weight_attr)):
        if not any(name in store for store in data.stores):
            raise ValueError(f"data has no attribute {name!r}")
    names = _TIMES if time_attr is None else (time_attr,)
    if hasattr(data, "node_types"):
        return _read_types(data, names, weight_attr)

    (store,), size = data.edge_stores, as_shape(data.num_nodes or 0, "data.num_nodes")
    columns = store.get("edge_type"), None, store.get(weight_attr)
    edges = EdgeColumns.checked(_edge_index(data, "data"), size, *columns)
    return PygEdges(_timed(edges, store, store, store, names), size[0])


def _read_types(data: Any, names: tuple[str, ...], weight_attr: str | None) -> PygEdges:
    if not data.edge_types:
        raise ValueError("data has no edge type")
    sizes = {name: store.num_nodes for name, store in data.node_items()}
    if unknown := {key[i] for key in data.edge_types for i in (0, 2) if sizes.get(key[i]) is None}:
        raise ValueError(f"set data[{min(unknown)!r}].num_nodes, or its x")
    types, node_ptr = list(sizes), pointers(torch.tensor([size or 0 for size in sizes.values()]))
    end_types = torch.tensor([(types.index(a), types.index(b)) for a, _, b in data.edge_types])

    parts = []
    for relation, (key, store) in enumerate(data.edge_items()):
        index, shape = _edge_index(store, f"data[{key}]"), (sizes[key[0]], sizes[key[2]])
        edges = EdgeColumns.checked(index, shape, None, None, store.get(weight_attr))
        source, target, _, time, weight = _timed(edges, store, data[key[0]], data[key[2]], names)
        first, second = node_ptr[end_types[relation]].tolist()
        parts.append(
            (source + first, target + second, torch.full_like(source, relation), time, weight)
        )
    sources, targets, relations, times, weights = zip(*parts, strict=True)
    ids = torch.cat(sources), torch.cat(targets), torch.cat(relations)
    edges = EdgeColumns(*ids, _joined(times, sources, True), _joined(weights, sources, False))
    return PygEdges(
        edges, int(node_ptr[-1]), node_ptr.to(ids[0].device), end_types.to(ids[0].device)
    )


def _edge_index(store: Any, name: str) -> Tensor:
    if (edge_index := getattr(store, "edge_index", None)) is None:
        raise ValueError(f"{name} has no edge_index")
    return edge_index


def _timed(
    edges: EdgeColumns, store: Any, sources: Any, targets: Any, names: tuple[str, ...]
) -> EdgeColumns:
    """With the edges' own times, or else those of their newer ends."""
    for name in names:
        on_nodes = name == "time" and name in store and store.is_node_attr(name)
        if name in store and len(store[name]) == len(edges.source) and not on_nodes:
            return edges._replace(time=as_times(store[name], name))
        ends = [
            as_times(nodes[name], name)[ids]
            for nodes, ids in ((sources, edges.source), (targets, edges.target))
            if name in nodes and len(nodes[name]) == nodes.num_nodes
        ]
        if ends:
            return edges._replace(time=torch.maximum(ends[0], ends[-1]))
        if name in store:
            raise ValueError(f"{name} must have an entry for each edge or for each node")
    return edges


def _joined(columns: tuple, sources: tuple[Tensor, ...], is_time: bool) -> Tensor | None:
    """An edge type that lacks the column has weights of 1, or has always been there."""
    if not (given := [column for column in columns if column is not None]):
        return None
    dtype = torch.float64 if any(column.is_floating_point() for column in given) else torch.int64
    fill = (-torch.inf if dtype.is_floating_point else -(2**63)) if is_time else 1
    return torch.cat(
        [
            torch.full_like(source, fill, dtype=dtype) if column is None else column.to(dtype)
            for column, source in zip(columns, sources, strict=True)
        ]
    )
