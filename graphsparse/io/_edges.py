"""`read_edges`, which turns any input that holds edges into an `EdgeList`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._graph.containers import Kind
from .._graph.graph import Graph
from ._columns import Asked, given_columns, is_none
from ._edge_list import EdgeList
from ._errors import Complaint, reading
from ._graphs import from_graph, open_graph
from ._keep import keep_mask, no_row_has, tested_column
from ._layout import Layout, options_for, read_values
from ._links import Links
from ._non_links import find_non_links, only_non_links
from ._numbering import number_nodes
from ._objects import edge_table
from ._odd_names import check_names
from ._options import Options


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
            sparse matrix, a NetworkX graph, a PyG `Data`, a `Graph` or its file, or an `EdgeList`.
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
    options = options_for(
        asked,
        like,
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
        if isinstance(path := open_graph(path) or path, Graph | EdgeList):
            edges = path if isinstance(path, EdgeList) else from_graph(path, directed)
            return _checked(edges, asked, like, keep, options)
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
    table = edge_table(data, options, [*given_columns(asked).values()], [*(like or {}).values()])
    if not len(table) and like is None:
        raise Complaint("the graph has no edges" if table.is_graph else "there are no data rows")
    layout, num_rows, tested = Layout.of(table, asked, like, options), len(table), None
    if keep is not None and keep != "all":
        if not (is_kept := keep_mask(table, keep, options.decimal, dayfirst)).any():
            raise no_row_has(table, keep)
        table, tested = table.take(np.flatnonzero(is_kept)), tested_column(table, keep)
    nodes, pairs = number_nodes(table, layout.ends, layout.kind == "bipartite")
    notes += check_names(nodes, pairs, find_lists=layout.is_guessed and not options.separator)
    rows = Links(pairs, nodes.shape, layout.kind, dated=False)
    rows, relations = read_values(table, layout, rows, options.decimal, dayfirst)

    links, non_links = rows, rows[:0]
    if keep != "all" and (is_non_link := find_non_links(table, layout.roles, tested, rows)).any():
        links, non_links = rows[~is_non_link], rows[is_non_link]
        if not len(links) and like is None:
            raise only_non_links()
    columns, num_omitted = layout.columns(table), num_rows - len(table)
    return EdgeList(nodes, links, non_links, relations, columns, table.features, num_omitted)


def _checked(
    edges: EdgeList, asked: Asked, like: Asked | None, keep: str | None, options: Options
) -> EdgeList:
    """Applies the options to a table that was read before, whose columns and sides are settled."""
    if options.bipartite is not None and options.bipartite != (edges.kind == "bipartite"):
        raise Complaint(f"these edges are {edges.kind}", "change {bipartite}, or read them anew")
    if options.directed is not None and edges.kind != "bipartite":
        kind: Kind = "directed" if options.directed else "undirected"
        links, non_links = (replace(rows, kind=kind) for rows in (edges.links, edges.non_links))
        edges = edges if kind == edges.kind else replace(edges, links=links, non_links=non_links)
    unwanted = [role for role, column in asked.items() if is_none(role, column)]
    for role, column in {**asked, "keep": None if keep == "all" else keep}.items():
        if role not in unwanted and column not in (None, edges.columns.get(role)):
            raise Complaint([(role,), " is for a table whose columns have not been chosen yet"])
    if like is not None:
        for role in "weight", "time", "relation":
            if like.get(role) is None:
                unwanted.append(role)
            elif getattr(edges.links, role) is None:
                raise Complaint(f"the first edges had a {role} for each row, but these have none")
    return edges.without(*unwanted) if unwanted else edges
