"""A graph with relations as tables: one in all, or one for each of PyG's edge types."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from ._columns import is_none
from ._edge_list import EdgeList
from ._edges import read_edges
from ._node_names import ENDS

#: The only type of a graph that declares none.
NODE = "node"


class Part(NamedTuple):
    """A table whose rows all have a relation. `types` are those of its ends, if it says them."""

    table: EdgeList
    types: tuple[str, str] | None = None

    @property
    def ends(self) -> tuple[str, str]:
        return self.types or (ENDS if self.table.kind == "bipartite" else (NODE, NODE))


def is_by_type(edges: Any) -> bool:
    return isinstance(edges, Mapping) or hasattr(edges, "edge_types")


def read_parts(edges: Any, like: Mapping[str, Any] | None = None, **options: Any) -> list[Part]:
    """A table for each of PyG's edge types, from a dict of those or from a `HeteroData`.

    With `like`, the tables have its weights and times, if any, and no others.
    """
    if (relation := options.pop("relation", None)) and not is_none("relation", relation):
        raise ValueError("relation names a column, but the edge types of edges say the relations")
    columns = {role: options.pop(role, None) for role in ("weight", "time")}
    if like is not None:
        columns = {role: like.get(role, False) for role in columns}
        columns |= {"time": None} if columns["time"] == "time" else {}
    columns |= {role: False for role, column in columns.items() if is_none(role, column)}
    parts = []
    for key, table in (edges if isinstance(edges, Mapping) else _tables_of(edges, columns)).items():
        if not (isinstance(key, tuple) and len(key) == 3 and str is type(key[0]) is type(key[2])):
            raise TypeError(
                f"edges must be keyed by edge types such as ('user', 'buys', 'item'), got {key!r}"
            )
        if isinstance(table, torch.Tensor):  # an edge_index, whose numbers are the names
            table = pd.DataFrame(table.numpy(force=True).T, columns=list(ENDS))
        own = {role: _if_present(table, column) for role, column in columns.items()}
        sides = {"bipartite": key[0] != key[2], "directed": key[0] == key[2], "relation": False}
        own |= sides
        found = read_edges(table, **options | own)
        parts.append(Part(with_relation(found, key[1]), (key[0], key[2])))
    if not parts:
        raise ValueError("edges holds no edge type")
    for role, column in columns.items() if like is None else ():
        if column and all(getattr(part.table.links, role) is None for part in parts):
            raise ValueError(f"no edge type has the {role} column {column!r}")
    return parts


def _if_present(table: Any, column: Any) -> Any:
    """The column, or False if the table lacks it: not every relation has weights or times."""
    if isinstance(table, EdgeList):
        return column if column is False else None
    names = getattr(table, "column_names", getattr(table, "columns", None))
    if not isinstance(column, str) or names is None:
        return column
    return column if column.casefold() in (str(name).casefold() for name in names) else False


def _tables_of(data: Any, options: dict[str, Any]) -> dict[Any, EdgeList]:
    """A table for each edge type of a `HeteroData`. A node's name is its id within its type."""
    linked = {name for key in data.edge_types for name in key[::2]}
    features = {name: s.x for name, s in data.node_items() if "x" in s and name in linked}
    tables = {}
    for key, store in data.edge_items():
        sizes = tuple(data[own].num_nodes for own in key[::2])
        if None in sizes or "edge_index" not in store:
            raise ValueError(f"data[{key}] needs an edge_index, and its ends their num_nodes or x")
        times = "edge_time", "time"
        names = [options.get("time")] if options.get("time") is not None else times
        time = next((store[name] for name in names if name in store), None)
        weight = store.get(options.get("weight") or "")
        kind: Any = "directed" if key[0] == key[2] else "bipartite"
        index = store.edge_index.as_subclass(torch.Tensor)
        own = {"weight": weight, "time": time, "features": features or None}
        tables[key] = EdgeList.from_edge_index(index, sizes, kind, **own)
    return tables


def with_relation(table: EdgeList, name: Any) -> EdgeList:
    links, non_links = (
        replace(rows, relation=np.zeros(len(rows), np.int64))
        for rows in (table.links, table.non_links)
    )
    return replace(table, links=links, non_links=non_links, relations=(name,))
