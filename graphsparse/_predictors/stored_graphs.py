"""A predictor's graph as the entries of its file, and back.

A checksum does not show that a file is ours, and the kernels trust what they are given. So all
that is read is checked.
"""

from dataclasses import replace
from typing import Any, get_args

import numpy as np

from .._features.node_vectors import NodeVectors
from .._features.snapshot import InMemory
from .._features.steps import num_steps
from .._features.structure import FeatureBudget
from .._features.typed_snapshot import TypedSnapshot
from .._graph.containers import Kind
from ..io import NodeNames
from ..io._links import Array, Links
from ..io._schema import Schema
from ..io._spelling import as_index
from .graphs import NamedGraph
from .typed_graph import TypedGraph


def entries_of(graph: NamedGraph | TypedGraph) -> dict[str, Any]:
    if isinstance(graph, NamedGraph):
        sides, positions = list(graph.nodes.sides), list(graph.nodes.positions)
        own = {
            "links": graph.links,
            "non_links": graph.non_links,
            "node_vectors": graph.snapshot.node_vectors,
            "budget": list(graph.snapshot.budget),
            "max_neighbors": graph.snapshot.max_neighbors,
        }
    else:
        types = graph.schema.types
        sides = [names.sides[0] for names in types.values()]
        positions = [names.positions[0] for names in types.values()]
        own = {
            "types": list(types),
            "edge_types": graph.schema.edge_types,
            "kind": graph.kind,
            "links": graph.snapshot.triples,
            "non_links": graph.denied,
            "node_vectors": graph.snapshot.vectors,
            "rules": graph.snapshot.rules,
        }
    return own | {
        "names": sides,
        "positions": positions,
        "columns": list(graph.columns.items()),
        "feature_names": graph.feature_names,
        "weight_unit": graph.snapshot.weight_unit,
    }


def graph_of(saved: dict[str, Any]) -> NamedGraph | TypedGraph:
    sides, positions = tuple(map(as_index, saved["names"])), tuple(saved["positions"])
    require(
        all(side.is_unique for side in sides),
        all(x is None or _are_ids(x, len(side)) for x, side in zip(positions, sides, strict=True)),
        saved["weight_unit"] is None or saved["weight_unit"] > 0,
    )
    if "edge_types" in saved:
        return _typed(saved, NodeNames(tuple(sides), tuple(positions))._apart)
    return _plain(saved, NodeNames(sides, positions))


def on_a_path(graph: NamedGraph | TypedGraph) -> tuple[NamedGraph | TypedGraph, Array]:
    """A like graph that is quickly scored, and pairs. They show that a model gets all it needs."""
    if isinstance(graph, TypedGraph):
        snapshot = graph.snapshot.of(graph.snapshot.triples[:1], graph.snapshot.rules)
        snapshot = replace(snapshot, vectors=(None,) * len(snapshot.vectors))
        return replace(graph, snapshot=snapshot), snapshot.links.pairs[:, :1] * [[1], [0]]
    links, ones, vectors = graph.links, np.ones(3), graph.snapshot.node_vectors
    weight, time = (None if x is None else ones for x in (links.weight, links.time))
    path = Links(np.array([[0, 1, 2], [1, 2, 3]]), (4, 4), links.kind, weight, time)
    vectors = vectors and vectors.of_nodes([np.full(4, -1)] * len(graph.nodes.sides))
    small = replace(graph.snapshot.merged, links=path, node_vectors=vectors)
    return replace(graph, snapshot=small), np.array([[0, 0, 0], [1, 2, 3]])


def require(*conditions: Any) -> None:
    if not all(conditions):
        raise ValueError("the parts do not fit together")


def are_numbers(values: Array, count: int) -> bool:
    return values.shape == (count,) and bool(np.isfinite(values).all())


def _plain(saved: dict[str, Any], nodes: NodeNames) -> NamedGraph:
    links, vectors, cap = saved["links"], saved["node_vectors"], saved["max_neighbors"]
    split = nodes.shape[0] if links.kind == "bipartite" else 0
    _check_links(links, nodes.shape)
    require(
        len(nodes.sides) == (2 if split else 1),
        links.can_link(links.pairs).all(),
        _are_pairs(saved["non_links"], nodes.shape),
        _are_vectors(vectors, len(nodes.texts), split),
        type(cap) is int and cap >= 0,
        all(isinstance(name, str) for name in saved["feature_names"]),
    )
    budget, unit = FeatureBudget(*saved["budget"]), saved["weight_unit"]
    snapshot = InMemory(links, budget, vectors, cap, weight_unit=unit)
    columns = dict(saved["columns"])
    return NamedGraph(nodes, snapshot, saved["non_links"], columns, saved["feature_names"])


def _typed(saved: dict[str, Any], names: list[NodeNames]) -> TypedGraph:
    schema = Schema(dict(zip(saved["types"], names, strict=True)), saved["edge_types"])
    sizes, vectors, rules = np.diff(schema.starts).tolist(), saved["node_vectors"], saved["rules"]
    for links in saved["links"], saved["non_links"]:
        _check_links(links, (sum(sizes),) * 2)
        require(_are_ids(links.relation, len(schema.ends)), len(links.relation) == len(links))
    require(
        saved["kind"] in get_args(Kind),
        all(_are_vectors(x, size, 0) for x, size in zip(vectors, sizes, strict=True)),
        max(rules.step.max(initial=0), rules.body.max(initial=0)) < num_steps(len(schema.ends)),
        len(saved["feature_names"]) == len(sizes),
    )
    own = {"vectors": vectors, "weight_unit": saved["weight_unit"], "learned": rules}
    snapshot = TypedSnapshot.of_triples(saved["links"], schema.ends, sizes=tuple(sizes), **own)
    columns, feature_names = dict(saved["columns"]), saved["feature_names"]
    return TypedGraph(schema, snapshot, saved["non_links"], columns, feature_names, saved["kind"])


def _check_links(links: Links, shape: tuple[int, int]) -> None:
    require(
        links.kind in get_args(Kind),
        links.shape == shape and all(type(size) is int for size in links.shape),
        _are_pairs(links.pairs, shape),
        all(x is None or are_numbers(x, len(links)) for x in (links.weight, links.time)),
        links.weight is None or (links.weight > 0).all(),
        links.time is None or (np.diff(links.time) >= 0).all(),
        links.ways is None or links.ways.shape == (len(links), 2),
    )


def _are_vectors(x: NodeVectors | None, count: int, split: int) -> bool:
    return x is None or (
        (x.split, len(x.vectors)) == (split, count) and bool(np.isfinite(x.vectors).all())
    )


def _are_ids(ids: Array, count: int) -> bool:
    return ids.dtype == np.int64 and ids.ndim == 1 and bool(((ids >= 0) & (ids < count)).all())


def _are_pairs(pairs: Array, shape: tuple[int, int]) -> bool:
    return all(_are_ids(ids, count) for ids, count in zip(pairs, shape, strict=True))
