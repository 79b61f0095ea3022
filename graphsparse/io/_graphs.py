"""A `Graph`, or its file, as an edge table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from .._graph import patterns
from .._graph.graph import Graph
from .._graph.names import Origin
from .._graph.view import view
from .._storage.versioned import is_archive
from ._edge_list import EdgeList
from ._errors import Complaint
from ._links import Links
from ._node_names import NodeNames


def opened_graph(edges: Any) -> Any:
    """The mapped Graph if `edges` is the path of a saved one, and otherwise `edges`."""
    return Graph.load(edges, mmap=True) if is_archive(edges) else edges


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
        names_of(origin),
        replace(edges.links, dated=origin.dated),
        denied[u <= v] if graph.kind == "undirected" else denied,
        origin.relations,
        dict(origin.columns),
    )


def names_of(origin: Origin) -> NodeNames:
    return NodeNames(tuple(pd.Index(side.take(np.arange(len(side)))) for side in origin.sides))
