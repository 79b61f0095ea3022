"""What a table's columns mean, and the values in them."""

from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa

from .._graph.containers import Kind
from ._columns import Asked, choose_columns, header_rules
from ._headings import USER, matching
from ._links import Links
from ._node_names import ENDS
from ._numbering import names_in, typed_names
from ._numbers import read_numbers, read_times
from ._options import Options
from ._plausible import check_ends, names_two_sides
from ._table import Table


def options_for(asked: Asked, like: Asked | None, **others: Any) -> Options:
    given = {role: column for role, column in asked.items() if column is not None}
    return Options.of(header_rules({**(like or {}), **given}), others, bool(given.keys() & ENDS))


class Layout(NamedTuple):
    roles: dict[str, int]  # the position of each role that the table has
    kind: Kind
    is_guessed: bool  # whether an end was not named
    needs_relation: bool  # whether a row without one is an error

    @staticmethod
    def of(table: Table, asked: Asked, like: Asked | None, options: Options) -> "Layout":
        # Headings that decide the sides decide their order too, as did those of an earlier table.
        users_first = (
            bool(matching([str(like.get("source"))], USER)) if like else options.bipartite is None
        )
        choice = choose_columns(table, asked, like, users_first)
        if is_guessed := bool(choice.guessed) and not table.is_graph and len(table) > 0:
            check_ends(table, choice)
        if (bipartite := options.bipartite) is None:
            bipartite = table.bipartite or names_two_sides(table, [choice.roles[x] for x in ENDS])
        directed = table.directed if options.directed is None else options.directed
        kind: Kind = "bipartite" if bipartite else "directed" if directed else "undirected"
        needs_relation = asked["relation"] is not None or like is not None
        return Layout(choice.roles, kind, is_guessed, needs_relation)

    @property
    def ends(self) -> list[int]:
        return [self.roles[end] for end in ENDS]

    def columns(self, table: Table) -> dict[str, str | int]:
        """The value of `EdgeList.columns`: each role's heading, or its position from 1."""
        in_order = sorted(self.roles.items(), key=lambda item: item[1])
        return {role: table.header[c] if table.header else c + 1 for role, c in in_order}


def read_values(
    table: Table, layout: Layout, rows: Links, decimal: str | None, dayfirst: bool | None
) -> tuple[Links, tuple[Any, ...]]:
    """The rows with their weights, times and relations, and the names of those."""
    roles, relations = layout.roles, ()
    if "weight" in roles:
        (weight,) = read_numbers(table, [roles["weight"]], decimal, "weight")
        rows = replace(rows, weight=weight)
    if "time" in roles:
        time, dated = read_times(table, roles["time"], decimal, dayfirst, "time")
        rows = replace(rows, time=time, dated=dated)
    if "relation" in roles:
        cells = table.cells.column(roles["relation"])
        if layout.needs_relation:
            cells = names_in(table, roles["relation"], "a relation")
        codes = cells.combine_chunks().dictionary_encode("encode")
        rows = replace(rows, relation=codes.indices.cast(pa.int64()).to_numpy().copy())
        relations = tuple(typed_names(table, codes.dictionary).tolist())
    return rows, relations
