"""A `Graph`, or its file, as an edge table."""

import os
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from torch import Tensor

from .._graph import patterns
from .._graph.graph import Graph
from .._graph.names import Side
from .._graph.view import view
from .._storage.versioned import is_archive
from ._edge_list import EdgeList
from ._errors import Complaint
from ._links import Array, Links
from ._node_names import ENDS, NodeNames
from ._spelling import as_index, spellings


def open_graph(edges: Any) -> Graph | None:
    """Tells the file of a saved `Graph` from any other input.

    Args:
        edges: anything that `read_edges` takes.

    Returns:
        The mapped Graph if it is the path of one, and otherwise None.
    """
    path = os.path.expanduser(edges) if isinstance(edges, str | os.PathLike) else None
    return Graph.load(path, mmap=True) if path and is_archive(path) else None


def from_graph(graph: Graph, directed: bool | None) -> EdgeList:
    if graph.kind != "bipartite" and directed not in (None, graph.kind == "directed"):
        raise Complaint(f"these edges are {graph.kind}", "change {directed}, or read them anew")
    whole = view(graph)
    pairs = torch.stack(patterns.entries(whole.pattern))
    columns: dict[str, Any] = {"weight": whole.values() if graph.weighted else None}
    if graph.weighted and columns["weight"] is None:
        columns["weight"] = torch.ones(pairs.size(1))
    if graph._links is not None:
        entry, columns = graph._links.rows()
        pairs = pairs[:, entry]
        columns |= {} if graph.weighted else {"weight": None}
    edges = EdgeList.from_edge_index(pairs, graph.shape, graph.kind, **columns)
    edges = edges[np.less_equal(*edges.links.pairs)] if graph.kind == "undirected" else edges
    if (origin := graph._origin) is None:
        return edges
    u, relation, v = origin.non_links.numpy().T.copy()
    denied = Links(np.stack([u, v]), graph.shape, graph.kind)
    denied = replace(denied, relation=relation if origin.relations else None)
    return EdgeList(
        NodeNames(tuple(pd.Index(side.take(np.arange(len(side)))) for side in origin.sides)),
        replace(edges.links, dated=origin.dated),
        denied[u <= v] if graph.kind == "undirected" else denied,
        origin.relations,
        dict(origin.columns),
    )


class SortedNames(NodeNames):
    """A large Graph's names. They are searched in its file, and never hashed or spelled out."""

    _stored: list[Side]

    @staticmethod
    def of(graph: Graph) -> NodeNames:
        if graph._origin is None:
            sizes = graph.shape if graph.kind == "bipartite" else graph.shape[:1]
            stored = [Side(torch.arange(size), None, None, False) for size in sizes]
        else:
            stored = list(graph._origin.sides)
        positions = (np.arange(len(side)) if side.numbers is None else None for side in stored)
        names = SortedNames(tuple(map(_as_index, stored)), tuple(positions))
        vars(names)["_stored"] = stored
        return names

    def find(self, names: Any, end: int = 0) -> Array:
        side, names = self._stored[-end], as_index(names)
        if side.numbers is None or names.dtype.kind != "i":
            return side.find(spellings(names).to_pylist())
        numbers, wanted = side.numbers.numpy(), names.to_numpy()
        at = numbers.searchsorted(wanted).clip(max=len(numbers) - 1)
        return np.where(numbers[at] == wanted, at, -1)

    def _unknown(self, name: Any, end: int) -> str:
        return f"{name!r}, which is no known {'node' if len(self.sides) == 1 else ENDS[end]}"


def _as_index(side: Side) -> pd.Index:
    if side.numbers is None:
        buffers = (pa.py_buffer(cast(Tensor, x).numpy()) for x in (side.offsets, side.text))
        text = pa.LargeStringArray.from_buffers(len(side), *buffers)
    elif side.is_text:
        text = pa.array(side.numbers.numpy()).cast(pa.large_string())
    else:
        return pd.Index(side.numbers.numpy(), copy=False)
    return pd.Index(pd.arrays.ArrowStringArray(text), copy=False)
