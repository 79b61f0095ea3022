"""The graph of a predictor with relations, and how it is made from a user's tables.

It has the methods of `NamedGraph`. Its pairs are `TypedSnapshot`'s: a question and an answer.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .._features.node_vectors import NodeVectors
from .._features.pairs import NO_PAIRS
from .._features.steps import both_ways, relation_of, step_of
from .._features.typed_live import changed, moved
from .._features.typed_snapshot import TypedSnapshot
from .._graph.containers import Kind
from .._lists.rule_texts import RuleTexts
from ..io import EdgeList, NodeNames, read_edges
from ..io._links import Array, Links
from ..io._node_names import ENDS
from ..io._parts import Part, is_by_type, read_parts
from ..io._schema import Schema
from .graphs import NO_FEATURES, as_options, chosen, encoded, with_rows

_ROLES = "source", "relation", "target"


@dataclass(frozen=True, eq=False)
class TypedGraph:
    schema: Schema
    snapshot: TypedSnapshot
    denied: Links  # the known non-links, as triples
    columns: dict[str, Any]  # what later tables are read by
    feature_names: list[list[str]]  # of each type
    kind: Kind  # as the user means it; links between several types are always kept directed

    @staticmethod
    def of(
        parts: Sequence[Part], kind: Kind, columns: dict[str, Any], features: Any, nodes: Any
    ) -> "TypedGraph":
        schema = Schema.of(parts)
        for name, more in _by_type(nodes, schema, "nodes").items():
            schema = schema.with_type(name, schema.types[name].with_nodes(more).sorted())
        schema, vectors, names = _with_features(schema, parts, features, {})
        triples = _tidied(_rows(schema, parts, kind))
        unit = None if triples.weight is None else float(np.median(triples.weight))
        snapshot = _snapshot(schema, triples, vectors=vectors, weight_unit=unit)
        own = {role: role for role in ("weight", "time") if getattr(triples, role) is not None}
        columns = columns | {role: x for role, x in own.items() if role not in columns}
        return TypedGraph(schema, snapshot, _denied(schema, parts, kind), columns, names, kind)

    @property
    def links(self) -> Links:
        return self.snapshot.links

    @property
    def non_links(self) -> Array:
        u, step, v = both_ways(self.denied)
        return np.stack([step * self.snapshot.size + u, v])

    @property
    def texts(self) -> Array:
        return self.schema.texts

    def edge_list(self) -> EdgeList:
        """With several types of node, a name is a tuple of the type and the name."""
        nodes, both = self.schema.all_nodes, [self.snapshot.triples, self.denied]
        if self.kind == "bipartite" and self.schema.is_one_table:
            nodes = NodeNames(tuple(names.sides[0] for names in self.schema.types.values()))
            offsets = self.schema.starts[:2, None]
            both = [
                replace(x, pairs=x.pairs - offsets, shape=nodes.shape, kind=self.kind) for x in both
            ]
        relations = tuple(self.schema.relations.sides[0].tolist())
        return EdgeList(nodes, both[0], both[1], relations, self.columns)

    def pairs(self, table: Any, argument: str) -> Array:
        """Every row of a table of known names, in its place."""
        parts = self._read(table, _ROLES, keep="all")
        self.schema.check(parts, argument)
        rows = self.schema.rows(parts)
        (u, v), step = rows.pairs, step_of(np.asarray(rows.relation))
        return np.stack([step * rows.shape[0] + u, v])

    def triples_of(self, table: Any) -> Links:
        """With -1 for an unknown name or relation."""
        return _rows(self.schema, self._read(table, _ROLES), self.kind)

    def links_of(self, table: Any, argument: str) -> Array:
        """Each link from both of its ends. An unknown name gets an id past the graph's shape."""
        parts = self._read(table, _ROLES)
        wider, (count, size) = self.schema.extended(parts), self.snapshot.outline.shape
        u, step, v = both_ways(_rows(wider, parts, self.kind))
        ids = self.schema.ids_of(wider)
        is_known = (ids[u] >= 0) & (step * size < count)
        others = count + np.unique(step << 32 | u, return_inverse=True)[1]
        questions = np.where(is_known, step * size + ids[u], others)
        return np.stack([questions, np.where(ids[v] < 0, size + v, ids[v])])

    def relations_between(self, table: Any) -> tuple[Array, Array]:
        """For a table of two columns: each row with each relation that joins nodes of its types."""
        schema, like = self.schema, {end: self.columns[end] for end in ENDS}
        like = {end: column for end, column in like.items() if isinstance(column, str)}
        edges = read_edges(table, like=like, bipartite=True, keep="all")
        ends = []
        for end, names in enumerate(edges.nodes.sides):
            schema.listed(names, schema.ends[:, end], "pairs")
            ends.append(schema.find(names)[schema.ends[:, end]].T[edges.links.pairs[end]])
        row, relation = np.nonzero((ends[0] >= 0) & (ends[1] >= 0))
        u, v = (ids[row, relation] for ids in ends)
        return row, np.stack([step_of(relation) * self.snapshot.size + u, v])

    def has_nodes(self, pairs: Array) -> Array:
        count, size = self.snapshot.outline.shape
        return (pairs[0] < count) & (pairs[1] < size)

    def sources(self, nodes: Any, relation: Any, reverse: bool) -> Array:
        """The questions to ask, node by node. What a user names in both is always asked."""
        schema, size = self.schema, self.snapshot.size
        relations = np.arange(len(schema.edge_types))
        if relation is not None:
            relations = pd.unique(schema.relation_ids(relation))
        steps = step_of(relations, reverse and not self.snapshot.columns.undirected)
        types = schema.ends[relations, int(reverse)]
        ids = np.arange(size) if nodes is None else schema.listed(nodes, types)
        if nodes is None or relation is None:
            node, step = self.snapshot.roles.suited(ids, steps)
        else:
            node, step = np.nonzero(schema.type_of(ids)[:, None] == types)
        return steps[step] * size + ids[node]

    def targets(self, names: Any, reverse: bool) -> Array:
        """The ids of those that are known, in every type."""
        ids = self.schema.find(self.schema.names_in(names)).ravel()
        return ids[ids >= 0]

    def named(self, pairs: Array) -> dict[str, Any]:
        step, u = np.divmod(pairs[0], self.snapshot.size)
        u, v = np.where(step % 2, (pairs[1], u), (u, pairs[1]))
        relation = self.schema.relations.sides[0][relation_of(step)]
        columns = self.schema.names(u), relation, self.schema.names(v)
        return dict(zip(_ROLES, columns, strict=True))

    def reasons(self) -> Callable[[Array], Array]:
        return self.rule_texts().why

    def rule_texts(self) -> RuleTexts:
        return RuleTexts(self.snapshot, self.schema.texts, self.schema.relations.texts)

    def extended(self, edges: Any) -> Self:
        parts = self._read(edges, self.columns)
        schema = self.schema.extended(parts)
        new, graph = _rows(schema, parts, self.kind), self
        if len(schema.edge_types) > len(self.schema.edge_types):
            graph = self._renamed(schema)
        graph = graph._changed(schema, _like(graph.snapshot, new))
        return replace(graph, denied=graph.denied.followed_by(_denied(schema, parts, self.kind)))

    def _changed(self, schema: Schema, rows: Links, is_removal: bool = False) -> Self:
        """`schema` may have further nodes, but no further relation."""
        sizes, denied = tuple(np.diff(schema.starts).tolist()), self.denied
        if sizes != self.snapshot.sizes:
            denied = denied.renumbered([moved(self.snapshot.sizes, sizes)], rows.shape)
        snapshot = changed(self.snapshot, rows, sizes, is_removal)
        return replace(self, schema=schema, snapshot=snapshot, denied=denied)

    def with_unknown(self, nodes: Any, relation: Any, reverse: bool) -> tuple[Self, Array]:
        """With those of the names that are new, and their ascending questions."""
        schema, names = self.schema, self.schema.names_in(nodes)
        relations = slice(None) if relation is None else schema.relation_ids(relation)
        types = np.unique(schema.ends[relations, int(reverse)])
        if len(new := names[(schema.find(names)[types] < 0).all(0)]) == 0:
            return self, NO_PAIRS[0]
        if relation is None:
            raise ValueError(
                f"nothing says what to ask about the unknown {new[0]!r}; pass relation="
            )
        for name in np.array(list(schema.types), object)[types]:
            schema = schema.with_type(name, schema.types[name].extended(new))
        shape = (int(schema.starts[-1]),) * 2
        graph = self._changed(schema, replace(self.snapshot.columns, shape=shape))
        return graph, np.sort(graph.sources(new, relation, reverse))

    def with_features(self, features: Any) -> Self:
        schema = self.schema
        vectors = dict(zip(schema.types, self.snapshot.vectors, strict=True))
        wanted = dict(zip(schema.types, self.feature_names, strict=True))
        for name, given in _by_type(features, schema, "features").items():
            if (old := vectors[name]) is None:
                raise ValueError(f"the predictor was fitted without features for the type {name!r}")
            names, vectors[name] = with_rows(old, given, schema.types[name], wanted[name])
            schema = schema.with_type(name, names)
        return self._renamed(schema, tuple(vectors.values()))

    def without_edges(self, edges: Any) -> Self:
        self.schema.check(parts := self._read(edges, _ROLES, keep="all"), "edges")
        return self._changed(self.schema, _rows(self.schema, parts, self.kind), is_removal=True)

    def without_nodes(self, nodes: Any) -> Self:
        schema = self.schema
        for (name, names), gone in zip(
            schema.types.items(), chosen(nodes, schema.types), strict=True
        ):
            schema = schema.with_type(name, names.without([gone]))
        return self._renamed(schema)

    def _renamed(self, schema: Schema, vectors: Any = None) -> Self:
        """With further nodes, or fewer."""
        ids, shape = [schema.ids_of(self.schema)], (int(schema.starts[-1]),) * 2
        triples, denied = (x.renumbered(ids, shape) for x in (self.snapshot.triples, self.denied))
        return self._with(schema, triples, denied, vectors or self._vectors_of(schema))

    def replaced(self, edges: Any, features: Any) -> Self:
        """Nodes keep their features by name, unless others are given."""
        parts, vectors = self._read(edges, self.columns), self.snapshot.vectors
        if features is not None and not any(vectors):
            raise ValueError(NO_FEATURES)
        schema, new = self.schema.renewed(parts), tuple[Any, ...]()
        if any(vectors):
            wanted = dict(zip(self.schema.types, self.feature_names, strict=True))
            schema, new, _ = _with_features(schema, parts, features, wanted)
        kept = self._vectors_of(schema)
        vectors = tuple(a or b for a, b in zip(new or kept, kept, strict=True))
        triples = _tidied(_like(self.snapshot, _rows(schema, parts, self.kind)))
        return self._with(schema, triples, _denied(schema, parts, self.kind), vectors)

    def _with(self, schema: Schema, triples: Links, denied: Links, vectors: Any) -> Self:
        kept = {name: getattr(self.snapshot, name) for name in ("weight_unit", "learned")}
        snapshot = _snapshot(schema, triples, vectors=vectors, **kept)
        names = self.feature_names + [[]] * (len(schema.types) - len(self.feature_names))
        return replace(self, schema=schema, snapshot=snapshot, denied=denied, feature_names=names)

    def _vectors_of(self, schema: Schema) -> tuple[NodeVectors | None, ...]:
        old = dict(zip(self.schema.types, self.snapshot.vectors, strict=True))
        return tuple(
            (own := old.get(name)) and own.of_nodes([self.schema.types[name].find(new.sides[0])])
            for name, new in schema.types.items()
        )

    def _read(self, table: Any, roles: Any, **options: Any) -> list[Part]:
        like = {role: column for role, column in self.columns.items() if role in roles}
        if is_by_type(table):
            return read_parts(table, like=like, **options)
        is_across = not self.schema.is_one_table
        sides = as_options("bipartite" if is_across else self.kind)
        if isinstance(table, EdgeList) and is_across:
            sides = {}
        return [Part(read_edges(table, like=like, **sides, **options))]


def _snapshot(schema: Schema, triples: Links, **others: Any) -> TypedSnapshot:
    sizes = tuple(np.diff(schema.starts).tolist())
    return TypedSnapshot.of_triples(triples, schema.ends, sizes=sizes, **others)


def _rows(schema: Schema, parts: Sequence[Part], kind: Kind, which: str = "links") -> Links:
    rows = schema.rows(parts, which)
    if kind != "undirected" or len(schema.types) == 1:
        return replace(rows, kind="undirected" if kind == "undirected" else "directed")
    rows, ends = replace(rows, kind="directed"), schema.ends[rows.relation]
    within = rows[ends[:, 0] == ends[:, 1]]
    return rows.followed_by(replace(within, pairs=within.pairs[::-1]))


def _denied(schema: Schema, parts: Sequence[Part], kind: Kind) -> Links:
    return replace(_rows(schema, parts, kind, "non_links"), weight=None, time=None)


def _like(graph: TypedSnapshot, rows: Links) -> Links:
    """Where only some relations have weights or times, a later table may have none."""
    if graph.columns.weight is not None and rows.weight is None:
        rows = replace(rows, weight=np.ones(len(rows)))
    if rows.time is None and graph.is_timed:
        oldest = graph.triples[np.zeros(len(rows), int)]
        rows = replace(rows, time=oldest.time, dated=oldest.dated)
    return rows


def _tidied(rows: Links) -> Links:
    if len(triples := rows.tidied()) == 0:
        raise ValueError("edges holds no link between two nodes")
    return triples


def _by_type(given: Any, schema: Schema, argument: str) -> dict[str, Any]:
    types = list(schema.types)
    if not isinstance(given, Mapping) and (given is None or len(types) == 1):
        return {} if given is None else {types[0]: given}
    if not isinstance(given, Mapping) or not given.keys() <= set(types):
        raise ValueError(f"{argument} must be a dict whose keys are among the node types {types}")
    return {name: value for name, value in given.items() if value is not None}


def _with_features(
    schema: Schema, parts: Sequence[Part], features: Any, wanted: dict[str, list[str]]
) -> tuple[Schema, tuple[NodeVectors | None, ...], list[list[str]]]:
    """By default they are those that came with the tables, such as a `HeteroData`'s `x`."""
    given = _by_type(parts[0].table.features if features is None else features, schema, "features")
    found = {name: encoded(x, schema.types[name], wanted.get(name)) for name, x in given.items()}
    for name, (names, _, _) in found.items():
        schema = schema.with_type(name, names)
    vectors = tuple(found[name][1] if name in found else None for name in schema.types)
    return schema, vectors, [found[name][2] if name in found else [] for name in schema.types]
