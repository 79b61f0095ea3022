"""The names of a graph with relations: its types of node, their nodes, and its relations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import torch

from ._edge_list import EdgeList
from ._edges import read_edges
from ._links import Array, Links, distinct
from ._node_names import ENDS, NodeNames
from ._spelling import as_index, spell

#: The only type of a graph that declares none.
NODE = "node"


class Part(NamedTuple):
    """A table whose rows all have a relation. `types` are those of its ends, if it says them."""

    table: EdgeList
    types: tuple[str, str] | None = None

    @property
    def ends(self) -> tuple[str, str]:
        return self.types or (ENDS if self.table.kind == "bipartite" else (NODE, NODE))


@dataclass(frozen=True, eq=False)
class Schema:
    """Nodes are numbered type after type, so equal names of different types stay apart."""

    types: dict[str, NodeNames]
    edge_types: tuple[tuple[str, Any, str], ...]  # source type, name and target type

    @staticmethod
    def of(parts: Sequence[Part]) -> "Schema":
        """In an order that depends on nothing but the names."""
        found = Schema({}, ()).extended(parts)
        types = {name: found.types[name].sorted() for name in sorted(found.types)}
        order = sorted(found.edge_types, key=lambda key: (spell(key[1]), key[0], key[2]))
        return Schema(types, tuple(order))

    @cached_property
    def starts(self) -> Array:
        """Each type's first id, and then the number of nodes."""
        return np.cumsum([0, *(names.shape[0] for names in self.types.values())])

    @cached_property
    def ends(self) -> Array:
        """`[R, 2]`: the numbers of each relation's two types."""
        order = list(self.types)
        return np.array([[order.index(a), order.index(b)] for a, _, b in self.edge_types])

    @cached_property
    def relations(self) -> NodeNames:
        """A relation goes by its name or, if others share that, by its whole edge type."""
        shared = pd.Index([spell(key[1]) for key in self.edge_types]).duplicated(keep=False)
        names = [key if own else key[1] for key, own in zip(self.edge_types, shared, strict=True)]
        return NodeNames((as_index(names),))

    @cached_property
    def texts(self) -> Array:
        return np.concatenate([names.texts for names in self.types.values()])

    def names(self, ids: Array) -> pd.Index:
        return self._all_names[ids]

    def find(self, names: Any) -> Array:
        """`[types, len(names)]`: the id of each name as a node of each type, or -1."""
        found = np.array([own.find(names) for own in self.types.values()])
        return np.where(found < 0, -1, found + self.starts[:-1, None])

    def relation_ids(self, names: Any, argument: str = "relation") -> Array:
        """Of one name or edge type, or of a list of those."""
        is_one = isinstance(names, str | tuple) or not np.iterable(names)
        by_key = dict(zip(self.edge_types, self.relations.sides[0], strict=True))
        wanted = [by_key.get(name, name) for name in ([names] if is_one else names)]
        if (ids := self.relations.find(wanted)).min(initial=0) < 0:
            known = ", ".join(self.relations.texts[:20]) + ", ..." * (len(by_key) > 20)
            unknown = wanted[ids.argmin()]
            raise ValueError(f"{argument} holds {unknown!r}, but the relations are {known}")
        return ids

    def extended(self, parts: Sequence[Part]) -> Self:
        """With the parts' new nodes and relations after the known ones."""
        types, keys = dict(self.types), {_spelled(key): key for key in self.edge_types}
        for table, ends in self._by_types(parts):
            for end, own in enumerate(ends):
                names = table.nodes.sides[-end]
                types[own] = types[own].extended(names) if own in types else _side(table, end)
            for key in _edge_types(table, ends):
                keys.setdefault(_spelled(key), key)
        return replace(self, types=types, edge_types=tuple(keys.values()))

    def rows(self, parts: Sequence[Part], which: str = "links") -> Links:
        """The parts' `links` or `non_links` by id, with -1 for an unknown name or relation."""
        numbers = {_spelled(key): number for number, key in enumerate(self.edge_types)}
        shape, found = (int(self.starts[-1]),) * 2, []
        for table, ends in self._by_types(parts):
            rows: Links = getattr(table, which)
            ids = [self._ids(table.nodes.sides[-end], own) for end, own in enumerate(ends)]
            relations = [numbers.get(_spelled(key), -1) for key in _edge_types(table, ends)]
            pairs = np.stack([ids[0][rows.pairs[0]], ids[1][rows.pairs[1]]])
            relation = np.array(relations, np.int64)[rows.relation]
            found.append(replace(rows, pairs=pairs, shape=shape, relation=relation))
        return reduce(Links.followed_by, _with_same_columns(found))

    def ids_of(self, other: "Schema") -> Array:
        """For each node of `other`, its id here or -1."""
        return np.concatenate([self._ids(x.sides[0], own) for own, x in other.types.items()])

    def _ids(self, names: pd.Index, own: str) -> Array:
        if own not in self.types:
            return np.full(len(names), -1)
        ids = self.types[own].find(names)
        return np.where(ids < 0, -1, ids + self.starts[list(self.types).index(own)])

    def _by_types(self, parts: Sequence[Part]) -> Iterator[tuple[EdgeList, tuple[str, str]]]:
        """Where a table does not say its types, each row has those of its known relation."""
        for part in parts:
            table = part.table
            if part.types is not None or not self.types or self.is_one_table:
                yield table, part.ends
                continue
            for own, number in enumerate(self.relation_ids(list(table.relations), "the table")):
                source, name, target = self.edge_types[number]
                yield _of_relation(table, own, name), (source, target)
            if not table.relations:
                yield table, self.edge_types[0][::2]

    @property
    def is_one_table(self) -> bool:
        """Whether its types are just those that any table has."""
        return list(self.types) in ([NODE], list(ENDS))

    @cached_property
    def _all_names(self) -> pd.Index:
        first, *others = (names.sides[0] for names in self.types.values())
        is_alike = all(side.dtype == first.dtype for side in others)
        return first.append(others) if is_alike else first.astype(object).append(others)


def is_by_type(edges: Any) -> bool:
    return isinstance(edges, Mapping) or hasattr(edges, "edge_types")


def read_parts(edges: Any, **options: Any) -> list[Part]:
    """A table for each of PyG's edge types, from a dict of those or from a `HeteroData`."""
    tables = edges if isinstance(edges, Mapping) else _tables_of(edges, options)
    parts, columns = [], {role: options.pop(role, None) for role in ("weight", "time")}
    for key, table in tables.items():
        if not (isinstance(key, tuple) and len(key) == 3 and str is type(key[0]) is type(key[2])):
            raise TypeError(
                f"the keys of edges must be edge types such as ('user', 'buys', 'item'), got {key!r}"
            )
        own = {role: _if_present(table, column) for role, column in columns.items()}
        sides = {"bipartite": key[0] != key[2], "directed": key[0] == key[2], "relation": False}
        found = read_edges(table, **options | own | sides)
        parts.append(Part(_with_relation(found, key[1]), (key[0], key[2])))
    if not parts:
        raise ValueError("edges holds no edge type")
    for role, column in columns.items():
        if column and all(getattr(part.table.links, role) is None for part in parts):
            raise ValueError(f"no edge type has the {role} column {column!r}")
    return parts


def _if_present(table: Any, column: Any) -> Any:
    """Some relations have weights or times, and others none."""
    if isinstance(table, EdgeList):
        return column if column is False else None
    names = getattr(table, "column_names", getattr(table, "columns", None))
    is_absent = isinstance(column, str) and names is not None
    return False if is_absent and column.casefold() not in map(_folded, names) else column


def _folded(name: Any) -> str:
    return str(name).casefold()


def _tables_of(data: Any, options: dict[str, Any]) -> dict[Any, EdgeList]:
    """A node's name is its number within its type."""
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
        tables[key] = EdgeList.from_edge_index(index, sizes, kind, weight=weight, time=time)
    return tables


def _with_relation(table: EdgeList, name: Any) -> EdgeList:
    links, non_links = (
        replace(rows, relation=np.zeros(len(rows), np.int64))
        for rows in (table.links, table.non_links)
    )
    return replace(table, links=links, non_links=non_links, relations=(name,))


def _of_relation(table: EdgeList, relation: int, name: Any) -> EdgeList:
    """Its rows, with just their names on each side."""
    both = [rows[rows.relation == relation] for rows in (table.links, table.non_links)]
    used = [distinct(np.hstack([rows.pairs[end] for rows in both])) for end in (0, 1)]
    links, non_links = (
        replace(rows, pairs=np.stack([used[end].searchsorted(rows.pairs[end]) for end in (0, 1)]))
        for rows in both
    )
    nodes = NodeNames(tuple(table.nodes.sides[-end][used[end]] for end in (0, 1)))
    return _with_relation(EdgeList(nodes, links, non_links), name)


def _with_same_columns(parts: list[Links]) -> list[Links]:
    """Rows without a weight count 1, and those without a time have always been there."""
    timed = [rows for rows in parts if rows.time is not None and len(rows)]
    if any(rows.weight is not None for rows in parts):
        parts = [x if x.weight is not None else replace(x, weight=np.ones(len(x))) for x in parts]
    if timed:
        oldest = np.min(reduce(Links.followed_by, timed).time)  # type: ignore[arg-type]
        dated = timed[0].dated
        parts = [
            x if x.time is not None else replace(x, time=np.full(len(x), oldest), dated=dated)
            for x in parts
        ]
    return parts


def _side(table: EdgeList, end: int) -> NodeNames:
    return NodeNames((table.nodes.sides[-end],), (table.nodes.positions[-end],))


def _edge_types(table: EdgeList, ends: tuple[str, str]) -> list[tuple[str, Any, str]]:
    return [(ends[0], name, ends[1]) for name in table.relations]


def _spelled(key: tuple[str, Any, str]) -> tuple[str, str, str]:
    return key[0], spell(key[1]), key[2]
