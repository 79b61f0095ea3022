"""Reads a `Data` or `HeteroData` as types of node and of edge. A `Data` has one of each, None."""

from typing import Any

import torch
from torch_geometric.data import Data, HeteroData

from .._graph.arguments import as_shape
from .._graph.containers import Declared
from .._graph.view import view
from .._kernels.interface.arrays import RemoteRows
from ._attributes import Store, storage, store_name
from ._links import EdgeStore


class Stores:
    """Each edge type is checked and sorted when it is first asked for."""

    def __init__(
        self, data: Any, reader: str, *edge_keys: str | None, may_be_empty: bool = False
    ) -> None:
        if not isinstance(data, Data | HeteroData):
            raise TypeError(
                f"data must be a torch_geometric Data, got {type(data).__name__}; "
                "a HeteroData serves too"
            )
        self.data, self.is_typed = data, isinstance(data, HeteroData)
        self.node_types: list[Any] = data.node_types if self.is_typed else [None]
        self.edge_types: list[Any] = data.edge_types if self.is_typed else [None]
        self._edge_keys = edge_keys
        self._links: dict[Any, EdgeStore] = {}
        self._nodes: dict[Any, Store] = {}
        stores = [storage(data, key) for key in self.edge_types]
        for key, store in zip(self.edge_types, stores, strict=True):
            if "adj" in store:
                raise ValueError(
                    f"{store_name(key)}.adj is not supported by {reader}; store the graph as "
                    "edge_index or adj_t alone"
                )
        if not any(may_be_empty or "edge_index" in store or "adj_t" in store for store in stores):
            raise ValueError(f"data must have edge_index or adj_t, got {sorted(data.keys())}")

    def links(self, edge_type: Any) -> EdgeStore:
        if edge_type not in self._links:
            source, target = ends(edge_type)
            size = self._size(source)
            shape = size, size if source == target else self._size(target)
            self._links[edge_type] = EdgeStore(self.data, edge_type, shape, self._edge_keys)
        return self._links[edge_type]

    def nodes(self, node_type: Any) -> Store:
        if node_type is None:
            return self.links(None)
        if node_type not in self._nodes:
            self._nodes[node_type] = Store(self.data, node_type, self._size(node_type))
        return self._nodes[node_type]

    def edge_type(self, given: Any, name: str) -> Any:
        """The whole triple of an edge type, which as in PyG may be given by its middle or ends."""
        if not self.is_typed:
            raise ValueError(f"{name} names an edge type, {given!r}, but data is no HeteroData")
        wanted = tuple(given) if isinstance(given, list) else given
        if isinstance(wanted, str) or (isinstance(wanted, tuple) and _all_text(wanted)):
            found = [key for key in self.edge_types if wanted in (key, key[1], key[::2])]
            if len(found) == 1:
                return found[0]
        raise ValueError(f"{name} must name one of the edge types {self.edge_types}, got {given!r}")

    def chosen(self, edge_types: Any, rev_edge_types: Any) -> dict[Any, Any]:
        """The edge types that a transform was given, each with its `rev_edge_types`, if any."""
        if edge_types is None:
            if rev_edge_types is not None:
                raise ValueError("rev_edge_types needs the edge_types that they reverse")
            return dict.fromkeys(self.edge_types)
        types = [self.edge_type(key, "edge_types") for key in as_list(edge_types)]
        reverses = [None] * len(types) if rev_edge_types is None else as_list(rev_edge_types)
        if len(reverses) != len(types) or len(set(types)) < len(types):
            raise ValueError(
                "edge_types must differ from each other, and rev_edge_types have an entry for "
                f"each, got {edge_types!r} and {rev_edge_types!r}"
            )
        return dict(zip(types, reverses, strict=True))

    def reverses(self, edge_type: Any, given: Any) -> list[Any]:
        """The other types that hold this one's edges backwards.

        Unless given, they are those named so with `rev_`, and those with exactly its links.
        """
        if given is not None:
            found = [self.edge_type(key, "rev_edge_types") for key in as_list(given)]
            if wrong := [key for key in found if ends(key) != ends(edge_type)[::-1]]:
                raise ValueError(f"rev_edge_types must run opposite to {edge_type}, got {wrong[0]}")
        elif edge_type is None:
            found = []
        else:
            found = [
                key
                for key in self.opposites(edge_type)
                if key != edge_type and self._mirrors(key, edge_type)
            ]
        return [key for key in found if key != edge_type]

    def declared_weights(self) -> str | None:
        """The `weight_attr` that a weighted `Graph` implies."""
        graphs = (storage(self.data, key).get("adj_t") for key in self.edge_types)
        return "adj_t" if any(isinstance(x, Declared) and x.weighted for x in graphs) else None

    def opposites(self, edge_type: Any) -> list[Any]:
        return [key for key in self.edge_types if ends(key) == ends(edge_type)[::-1]]

    def _mirrors(self, a: Any, b: Any) -> bool:
        if f"rev_{a[1]}" == b[1] or f"rev_{b[1]}" == a[1]:
            return True
        first, second = self.links(a).edges, self.links(b).edges
        if not 0 < first.num_links == second.num_links:
            return False
        target, source = first.links()
        return bool(torch.all(second.find(source, target) >= 0))

    def _size(self, node_type: Any) -> int:
        name = store_name(node_type)
        if node_type not in self.node_types:
            raise ValueError(f"{name} has edges, but no nodes; set its x or num_nodes")
        store = storage(self.data, node_type)
        is_counted = "num_nodes" in store or not isinstance(store.get("x"), RemoteRows | None)
        if isinstance(store.get("adj_t"), Declared) and not is_counted:
            return view(store.adj_t).shape[0]  # PyG cannot read it off a Graph
        size = (self.data if node_type is None else store).num_nodes
        return as_shape(size, f"{name}.num_nodes")[0]


def ends(edge_type: Any) -> tuple[Any, Any]:
    """The node types of the sources and of the targets."""
    return (None, None) if edge_type is None else edge_type[::2]


def as_list(edge_types: Any) -> list[Any]:
    """One edge type or several."""
    is_several = isinstance(edge_types, list) or (
        isinstance(edge_types, tuple) and not _all_text(edge_types)
    )
    return list(edge_types) if is_several else [edge_types]


def _all_text(items: tuple) -> bool:
    return all(isinstance(item, str) for item in items)
