"""The one door for edges: from whatever holds them to an `EdgeList`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from .._graph.containers import Kind
from .._graph.convert import to_edge_index
from .._graph.graph import Graph
from ._columns import Asked, choose_columns, header_rules, is_none
from ._edge_list import EdgeList
from ._errors import Complaint, reading
from ._headings import USER, matching
from ._keep import find_non_links, keep_rows
from ._links import Links
from ._node_names import ENDS
from ._numbering import names_in, number_nodes, typed_names
from ._numbers import read_numbers, read_times
from ._objects import edge_table
from ._odd_names import check_names
from ._options import Options
from ._plausible import check_ends, names_two_sides


def read_edges(
    path: Any,
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    time: str | int | None = None,
    relation: str | int | None = None,
    directed: bool | None = None,
    bipartite: bool | None = None,
    separator: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    comment: str | None = None,
    skip: int = 0,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    format: str | None = None,
    part: str | None = None,
    keep: str | None = None,
    like: Mapping[str, Any] | None = None,
) -> EdgeList:
    """Reads a graph. The same rows give the same graph, whatever holds them.

    An option left at None is worked out from the input. Where that can mean two things, a
    `ReadError` names the option that settles it. Time and memory are near-linear in the size of
    the data, which in a file may be at most 4 GiB.

    Args:
        path: a file, a folder of Parquet, a table of pandas, polars or Arrow, a list of tuples, a
            sparse matrix, a NetworkX graph, a PyG `Data`, a `Graph` or an `EdgeList`.
        source, target: the columns of the two ends: a name in any letter case, a DataFrame's
            label, or a position from 1.
        weight: the column or attribute of weights; "none" or False reads none.
        time: likewise for times, as numbers or dates.
        relation: likewise for the kind of each link.
        directed: whether (u, v) and (v, u) are different edges. By default, only if the input is
            a graph that has directions.
        bipartite: whether sources and targets are different nodes even when their names are equal.
            By default, if the input says so, or its headings name a user and an item.
        separator: punctuation such as ";" or "::", "tab", or "space" for runs of spaces and tabs.
        header: whether the file's first row names its columns.
        encoding: the text's encoding.
        comment: the characters that start a comment line; by default `#` and `%`.
        skip: the number of lines to ignore at the top.
        decimal: the decimal mark, "." or ",".
        dayfirst: whether 01/02/2024 is in February.
        format: "table" for delimited text, "parquet", "excel", "adjlist", "sif", "graphml",
            "gexf", "gml", "pajek", "mtx", "npz", "mat", or "matrix" for one written as a table.
        part: the sheet, matrix, graph or zipped file to read, where there are several.
        keep: the rows to read, as in "rating>3" or "date<2024-03-01". With "all", those that have
            a label of 0 or a rating below 0 are links like the others.
        like: the `columns` of an earlier table. This one then has the same roles, and no others.

    Returns:
        The edges, with their nodes' names.

    >>> edges = read_edges([("ann", "bo"), ("bo", "cy"), ("bo", "ann")])
    >>> edges.names, edges.edge_index.tolist(), edges.num_edges
    (['ann', 'bo', 'cy'], [[0, 1, 1], [1, 2, 0]], 2)
    """
    asked = {"source": source, "target": target, "weight": weight, "time": time}
    asked["relation"] = relation
    options = Options(
        header_rules({**(like or {}), **{role: x for role, x in asked.items() if x is not None}}),
        has_ends=source is not None or target is not None,
        format=format,
        part=part,
        separator=separator,
        header=header,
        encoding=encoding,
        comment=comment,
        skip=skip,
        decimal=decimal,
        directed=directed,
        bipartite=bipartite,
    )
    with reading(path) as notes:
        if isinstance(path, Graph | EdgeList):
            edges = path if isinstance(path, EdgeList) else _from_graph(path, directed)
            return _checked(edges, asked | {"keep": None if keep == "all" else keep}, like, options)
        return _read(path, asked, like, keep, dayfirst, options, notes)


def _read(
    data: Any,
    asked: Asked,
    like: Asked | None,
    keep: str | None,
    dayfirst: bool | None,
    options: Options,
    notes: list[Complaint],
) -> EdgeList:
    named = [column for role, column in asked.items() if not is_none(role, column)]
    table = edge_table(data, options, named, list((like or {}).values()))
    if not len(table) and like is None:
        raise Complaint("the graph has no edges" if table.is_graph else "there are no data rows")
    # Headings that decide the sides decide their order too, as did those of an earlier table.
    users_first = (
        bool(matching([str(like.get("source"))], USER)) if like else options.bipartite is None
    )
    choice = choose_columns(table, asked, like, users_first)
    roles, ends, num_rows = choice.roles, [choice.roles[end] for end in ENDS], len(table)
    if is_guessed := bool(choice.guessed) and not table.is_graph and len(table) > 0:
        check_ends(table, choice)
    if (bipartite := options.bipartite) is None:
        bipartite = table.bipartite or names_two_sides(table, ends)
    directed = table.directed if options.directed is None else options.directed
    kind: Kind = "bipartite" if bipartite else "directed" if directed else "undirected"

    tested = None
    if keep not in (None, "all"):
        table, tested = keep_rows(table, keep, options.decimal, dayfirst)  # type: ignore[arg-type]
    nodes, pairs = number_nodes(table, ends, bipartite)
    notes += check_names(nodes, pairs, find_lists=is_guessed and not options.separator)
    rows, relations = Links(pairs, nodes.shape, kind, dated=False), ()
    if "weight" in roles:
        (weight,) = read_numbers(table, [roles["weight"]], options.decimal, "weight")
        rows = replace(rows, weight=weight)
    if "time" in roles:
        time, dated = read_times(table, roles["time"], options.decimal, dayfirst, "time")
        rows = replace(rows, time=time, dated=dated)
    if "relation" in roles:
        cells = table.cells.column(roles["relation"])
        if asked["relation"] is not None or like is not None:
            cells = names_in(table, roles["relation"], "a relation")
        codes = cells.combine_chunks().dictionary_encode("encode")
        rows = replace(rows, relation=codes.indices.cast(pa.int64()).to_numpy().copy())
        relations = tuple(typed_names(table, codes.dictionary).tolist())

    links, non_links = rows, rows[:0]
    if keep != "all" and (is_denied := find_non_links(table, roles, tested, rows)).any():
        links, non_links = rows[~is_denied], rows[is_denied]
        if not len(links) and like is None:
            cause = "every row has a label of 0 or a value below 0, and so is no link"
            raise Complaint(cause, "to make them links, set {keep} to 'all'")
    in_order = sorted(roles.items(), key=lambda item: item[1])
    columns = {role: table.header[c] if table.header else c + 1 for role, c in in_order}
    return EdgeList(
        nodes, links, non_links, relations, columns, table.features, num_rows - len(table)
    )


def _from_graph(graph: Graph, directed: bool | None) -> EdgeList:
    if graph.kind != "bipartite" and directed not in (None, graph.kind == "directed"):
        raise Complaint(f"these edges are {graph.kind}", "change {directed}, or read them anew")
    pairs, values = to_edge_index(graph.adj)
    columns: dict[str, Any] = {"weight": values}
    if graph._links is not None:
        entry, columns = graph._links.rows()
        pairs = pairs[:, entry]
    columns |= {} if graph.weighted else {"weight": None}
    edges = EdgeList.from_edge_index(pairs, graph.shape, graph.kind, **columns)
    return edges[np.less_equal(*edges.links.pairs)] if graph.kind == "undirected" else edges


def _checked(edges: EdgeList, asked: Asked, like: Asked | None, options: Options) -> EdgeList:
    """A table that was read before, whose columns and sides are settled."""
    if options.bipartite is not None and options.bipartite != (edges.kind == "bipartite"):
        raise Complaint(f"these edges are {edges.kind}", "change {bipartite}, or read them anew")
    if options.directed is not None and edges.kind != "bipartite":
        kind: Kind = "directed" if options.directed else "undirected"
        links, non_links = (replace(rows, kind=kind) for rows in (edges.links, edges.non_links))
        edges = edges if kind == edges.kind else replace(edges, links=links, non_links=non_links)
    unwanted = [role for role, column in asked.items() if is_none(role, column)]
    for role, column in asked.items():
        if role not in unwanted and column not in (None, edges.columns.get(role)):
            raise Complaint([(role,), " is for a table whose columns have not been chosen yet"])
    for role in ("weight", "time", "relation") if like is not None else ():
        if like.get(role) is None:  # type: ignore[union-attr]
            unwanted.append(role)
        elif getattr(edges.links, role) is None:
            raise Complaint(f"the first edges had a {role} for each row, but these have none")
    return edges.without(*unwanted) if unwanted else edges
