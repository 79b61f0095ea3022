"""From the arguments of `fit` to a graph, with relations or without."""

from typing import Any

import torch

from .._graph.containers import Kind
from .._graph.graph import Graph
from ..io import EdgeList, open_graph, read_edges
from ..io._columns import given_columns
from ..io._errors import warn
from ..io._parts import Part, is_by_type, read_parts
from .graphs import NamedGraph, as_options
from .mapped_graph import of_mapped, stays_mapped
from .typed_graph import TypedGraph

_ROLES = "source", "relation", "target", "weight", "time"


def read_graph(
    edges: Any,
    kind: Kind | None,
    options: dict[str, Any],
    features: Any,
    nodes: Any,
    is_auto: bool,
    cap: int | None,
    device: torch.device | str,
) -> NamedGraph | TypedGraph:
    """A table's weights and relations count only if they are named, since most such columns mean
    other things. A graph's own count as they are; scorers see the union of its relations."""
    edges = open_graph(edges) or edges
    if isinstance(edges, Graph) and stays_mapped(edges):
        return of_mapped(edges, kind, options, {"features": features, "nodes": nodes}, cap, device)
    is_graph = isinstance(edges, Graph | EdgeList)
    named = given_columns({role: options.get(role) for role in _ROLES})
    is_named = "relation" in named or is_by_type(edges)
    if is_named and (not is_auto or cap is not None):
        raise ValueError("links with relations need the method 'auto', without max_neighbors")
    if options["weight"] is None and not is_graph:
        options |= {"weight": False}
    if is_by_type(edges):
        parts = read_parts(edges, **options)
        columns = {role: role for role in _ROLES[:3]} | named
        kind = "undirected" if kind == "undirected" else "directed"
        return TypedGraph.of(parts, kind, columns, features, nodes)

    is_typed = is_named or (is_auto and options["relation"] is None and _has_relations(edges))
    if kind is not None and not isinstance(edges, Graph):
        options = as_options(kind) | options
    elif is_typed and not is_graph:
        options = {"directed": True} | options
    table = read_edges(edges, **options)
    if is_typed and table.links.relation is not None:
        columns = {role: role for role in _ROLES[:3]} if not table.columns else table.columns
        return TypedGraph.of([Part(table)], table.kind, columns, features, nodes)
    graph = NamedGraph.of(table.without("relation"), features, nodes, cap, device)
    if (doubt := table.doubt_about_sides()) is not None:
        warn(doubt)
    return graph


def _has_relations(edges: Any) -> bool:
    is_data = isinstance(getattr(edges, "edge_type", None), torch.Tensor)
    return is_data or isinstance(edges, Graph | EdgeList)
