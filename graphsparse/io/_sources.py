"""Bring a file of any format, or a DataFrame, into one table."""

import os
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import networkx as nx
import pandas as pd

from graphsparse.io import _frames, _graphs, _grids, _matrices
from graphsparse.io._delimited import HeaderRules, tabulate
from graphsparse.io._errors import Complaint
from graphsparse.io._formats import decode, load
from graphsparse.io._rows import split_rows
from graphsparse.io._table import Table

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

TABLE_FORMATS = ("table", "parquet", "excel")
GRAPH_FORMATS = ("adjlist", "sif", "graphml", "gexf", "gml", "pajek", "matrix", "mtx", "npz", "mat")


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """The options that say how a file is written."""

    format: str | None = None
    part: str | None = None
    separator: str | None = None
    header: bool | None = None
    encoding: str = "utf-8"
    comment: str | None = None
    skip: int = 0
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, *TABLE_FORMATS, *GRAPH_FORMATS):
            known = ", ".join(TABLE_FORMATS + GRAPH_FORMATS)
            raise ValueError(f"format must be one of {known}, got {self.format!r}")
        if not isinstance(self.skip, int) or self.skip < 0:
            raise ValueError(f"skip must be a number of lines, 0 or more, got {self.skip!r}")
        if not isinstance(self.header, bool | None):
            raise TypeError(f"header must be True, False or None, got {self.header!r}")


def name_of(source: object, *kinds: type) -> str:
    """What messages call a path, or an object of one of those kinds."""
    if isinstance(source, str | os.PathLike):
        return str(source)
    if not isinstance(source, kinds):
        allowed = " or ".join(
            f"a {kind.__module__.split('.')[0]} {kind.__name__}" for kind in kinds
        )
        raise TypeError(f"path must be a path or {allowed}, got {type(source).__name__}")
    return type(source).__name__


def edge_table(
    source: Source | nx.Graph,
    dialect: Dialect,
    rules: HeaderRules,
    *,
    directed: bool,
    bipartite: bool,
    has_ends: bool,
) -> Table:
    """`has_ends` says that options name the ends."""
    from_graphs = partial(_graphs.from_graphs, directed=directed, bipartite=bipartite)
    mirror = directed or bipartite  # A symmetric matrix then gives both of its halves.
    if isinstance(source, nx.Graph):
        return from_graphs([source])
    if dialect.format == "matrix":
        grid = node_table(source, replace(dialect, format=None), _grids.MatrixHeader())
        return _grids.from_grid(grid, dialect.decimal, mirror=mirror)
    if isinstance(source, pd.DataFrame):
        return _frames.from_frame(source)
    content, form, part = load(Path(os.path.expanduser(source)), dialect.format, dialect.part)
    match form:
        case "parquet" | "excel":
            return _stored_table(content, form, part, dialect, rules)
        case "graphml" | "gexf":
            return from_graphs(_graphs.parse_xml(content, form))
        case "npz":
            return _matrices.from_npz(content, part, mirror=mirror)
        case "mat":
            return _matrices.from_mat(content, part, mirror=mirror)
    text = decode(content, dialect.encoding)
    del content
    if form == "mtx" or (not dialect.format and re.match(r"(?i)\s*%%?matrixmarket", text)):
        return _matrices.from_matrix_market(text, mirror=mirror)
    if form in ("gml", "pajek"):
        return from_graphs((_graphs.parse_gml if form == "gml" else _graphs.parse_pajek)(text))
    if form in ("adjlist", "sif") and (dialect.format or not has_ends):
        # SIF's own rule: spaces separate only in a file without tabs.
        usual = ("tab" if "\t" in text else "space") if form == "sif" else None
        skip = dialect.skip + bool(dialect.header)
        rows = split_rows(text, dialect.separator or usual, dialect.comment, skip)
        return _graphs.from_lists(rows, form)
    table = _text_table(_graphs.unpack_attributes(text), dialect, rules)
    # KONECT numbers both sides from 1, and only its first line tells them apart.
    return replace(table, bipartite=text.startswith("% bip "))


def node_table(source: Source, dialect: Dialect, rules: HeaderRules) -> Table:
    """A table with a row for each node."""
    if isinstance(source, pd.DataFrame):
        return _frames.from_frame(source, row_numbers=True)
    content, form, part = load(Path(os.path.expanduser(source)), dialect.format, dialect.part)
    if form not in TABLE_FORMATS:
        cause = f"expected a table with a row for each node, found the {form} format"
        raise Complaint(cause, "if it is one, set {format} to 'table'")
    return _stored_table(content, form, part, dialect, rules)


def _stored_table(
    content: bytes, form: str, part: str | None, dialect: Dialect, rules: HeaderRules
) -> Table:
    if form == "parquet":
        return _frames.from_parquet(content)
    if form == "excel":
        text = _frames.sheet_as_text(content, part).replace("\ufeff", "")
        return _text_table(text, replace(dialect, separator="tab"), rules)
    return _text_table(decode(content, dialect.encoding), dialect, rules)


def _text_table(text: str, dialect: Dialect, rules: HeaderRules) -> Table:
    rows = split_rows(text, dialect.separator, dialect.comment, dialect.skip)
    return tabulate(rows, rules, dialect.header, dialect.comment)
