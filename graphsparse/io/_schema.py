"""The names of a graph with relations: its types of node, their nodes, and its relations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
import pandas as pd

from ._edge_list import EdgeList
from ._links import Array, Links, distinct
from ._node_names import ENDS, NodeNames
from ._parts import NODE, Part, with_relation
from ._spelling import as_index, spell


@dataclass(frozen=True, eq=False)
class Schema:
    """Nodes are numbered type after type, so equal names of different types stay apart."""

    types: dict[str, NodeNames]
    edge_types: tuple[tuple[str, Any, str], ...]  # source type, name and target type

    @staticmethod
    def of(parts: Sequence[Part]) -> "Schema":
        """The parts' schema, in an order that depends on nothing but the names."""
        found = Schema({}, ()).extended(parts)
        types = {name: found.types[name].sorted() for name in sorted(found.types)}
        order = sorted(found.edge_types, key=lambda key: (spell(key[1]), key[0], key[2]))
        return Schema(types, tuple(order))

    def renewed(self, parts: Sequence[Part]) -> Self:
        """The same types and relations, with just the parts' nodes."""
        none = {name: NodeNames((names.sides[0][:0],)) for name, names in self.types.items()}
        found = replace(self, types=none).extended(parts)
        return replace(found, types={name: names.sorted() for name, names in found.types.items()})

    def with_type(self, name: str, names: NodeNames) -> Self:
        return replace(self, types=self.types | {name: names})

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

    @property
    def all_nodes(self) -> NodeNames:
        """With several types, each name is a tuple of the type and the name."""
        if len(self.types) == 1:
            return next(iter(self.types.values()))
        names = [(own, name) for own, x in self.types.items() for name in x.sides[0].tolist()]
        return NodeNames((as_index(names),))

    def type_of(self, ids: Array) -> Array:
        return self.starts.searchsorted(ids, "right") - 1

    def names_in(self, nodes: Any) -> pd.Index:
        return next(iter(self.types.values())).listed(nodes)

    def listed(self, nodes: Any, types: Array, argument: str = "nodes") -> Array:
        """The ids of a user's nodes, each in all of the `types` that have its name."""
        ids = self.find(names := self.names_in(nodes))[types := np.unique(types)]
        if (is_unknown := (ids < 0).all(axis=0)).any():
            self._refuse(names[is_unknown], list(self.types)[types[0]], argument)
        return pd.unique(ids.T[ids.T >= 0])

    def check(self, parts: Sequence[Part], argument: str) -> None:
        """Raises at the first unknown relation or name."""
        for table, ends in self._by_types(parts):
            self.relation_ids(list(table.relations) if self.is_one_table else [], argument)
            known = set(map(_spelled, self.edge_types))
            if unknown := [x for x in _edge_types(table, ends) if _spelled(x) not in known]:
                self.relation_ids(unknown, argument)
            for end, own in enumerate(ends):
                names = table.nodes.sides[-end][distinct(table.links.pairs[end])]
                if (is_unknown := self._ids(names, own) < 0).any():
                    self._refuse(names[is_unknown], own, argument)

    def _refuse(self, names: pd.Index, own: str, argument: str) -> None:
        if len(self.types) > 1 and (self.find(names[:1]) >= 0).any():
            raise ValueError(f"{argument} holds {names.tolist()[0]!r}, which is no {own}")
        self.types[own].ids(names, 0, argument)

    def find(self, names: Any) -> Array:
        """`[types, len(names)]`: the id of each name as a node of each type, or -1."""
        found = np.array([own.find(names) for own in self.types.values()])
        return np.where(found < 0, -1, found + self.starts[:-1, None])

    def relation_ids(self, names: Any, argument: str = "relation") -> Array:
        """The ids of relations, given as one name or edge type, or as a list of those."""
        is_one = isinstance(names, str | tuple) or not np.iterable(names)
        by_key = dict(zip(self.edge_types, self.relations.sides[0], strict=True))
        wanted = [by_key.get(name, name) for name in ([names] if is_one else names)]
        if (ids := self.relations.find(wanted)).min(initial=0) < 0:
            known = ", ".join(self.relations.texts[:20]) + ", ..." * (len(by_key) > 20)
            unknown = wanted[ids.argmin()]
            raise ValueError(f"{argument} holds {unknown!r}, but the relations are {known}")
        return ids

    def extended(self, parts: Sequence[Part]) -> Self:
        """Adds the parts' new nodes and relations after the known ones."""
        types, keys = dict(self.types), {_spelled(key): key for key in self.edge_types}
        for table, ends in self._by_types(parts):
            for end, own in enumerate(ends):
                names = table.nodes.sides[-end]
                is_first = own not in types or types[own].shape[0] == 0
                types[own] = _side(table, end) if is_first else types[own].extended(names)
            for key in _edge_types(table, ends):
                keys.setdefault(_spelled(key), key)
        is_same = all(names is self.types.get(own) for own, names in types.items())
        if is_same and len(keys) == len(self.edge_types):
            return self  # with all that it has cached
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
        joined = reduce(Links.followed_by, _with_same_columns(found))
        if self._says_types(parts[0]) or not len(joined):
            return joined
        # The table was taken apart by relation, and its rows go back to their places.
        return joined[np.argsort(np.argsort(getattr(parts[0].table, which).relation, stable=True))]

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
            if self._says_types(part):
                yield table, part.ends
                continue
            for own, number in enumerate(self.relation_ids(list(table.relations), "the table")):
                source, name, target = self.edge_types[number]
                yield _of_relation(table, own, name), (source, target)
            if not table.relations:
                yield table, self.edge_types[0][::2]

    def _says_types(self, part: Part) -> bool:
        return part.types is not None or not self.types or self.is_one_table

    @property
    def is_one_table(self) -> bool:
        """Whether its types are just those that any table has."""
        return list(self.types) in ([NODE], list(ENDS))

    @cached_property
    def _all_names(self) -> pd.Index:
        first, *others = (names.sides[0] for names in self.types.values())
        is_alike = all(side.dtype == first.dtype for side in others)
        return first.append(others) if is_alike else first.astype(object).append(others)


def _of_relation(table: EdgeList, relation: int, name: Any) -> EdgeList:
    """The rows of one relation, with only the names that they use on each side."""
    both = [rows[rows.relation == relation] for rows in (table.links, table.non_links)]
    used = [distinct(np.hstack([rows.pairs[end] for rows in both])) for end in (0, 1)]
    links, non_links = (
        replace(rows, pairs=np.stack([used[end].searchsorted(rows.pairs[end]) for end in (0, 1)]))
        for rows in both
    )
    nodes = NodeNames(tuple(table.nodes.sides[-end][used[end]] for end in (0, 1)))
    return with_relation(EdgeList(nodes, links, non_links), name)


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
