"""Read an edge file into node ids and names."""

from dataclasses import dataclass, field

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from graphsparse.io._columns import choose_columns, header_rules
from graphsparse.io._errors import reading
from graphsparse.io._header import ENDS
from graphsparse.io._keep import check_values, keep_rows
from graphsparse.io._names import check_names
from graphsparse.io._plausible import check_ends
from graphsparse.io._sources import Dialect, Source, edge_table, name_of
from graphsparse.io._table import share_names
from graphsparse.io._values import read_numbers, read_times


@dataclass(frozen=True, eq=False)
class EdgeList:
    """What `read_edges` found in a file of R data rows.

    The tensors keep every row, repeats and self-loops included, so that
    ``R == num_edges + num_repeats + num_self_loops``.

    Attributes:
        edge_index: int64 ``[2, R]``, in the file's order. Ids follow first appearance; nodes
            that the file lists without an edge come last.
        names: Each id's name, as the file spelled it.
        weight: float32 ``[R]``, or None.
        time: ``[R]``, or None. int64 for whole numbers, otherwise float64; dates are seconds since
            1970 UTC.
        columns: The column that served as "source", "target", "weight" and "time", where one did:
            its name or, without a header, its position from 1.
        directed: Whether (u, v) and (v, u) were counted as different edges.
        num_sources: If read as bipartite, the number of source nodes, whose ids come before all
            target ids; otherwise None.
        disjoint: Whether the two columns have no name in common, as in a bipartite graph.
        num_edges: The distinct pairs of different nodes.
        num_repeats: The rows that repeat such a pair.
        num_self_loops: The rows that join a node to itself.
        num_omitted: The rows that `keep` left out, which are not among the R.
    """

    edge_index: Tensor
    names: list[str] = field(repr=False)
    weight: Tensor | None
    time: Tensor | None
    columns: dict[str, str | int]
    directed: bool
    num_sources: int | None
    disjoint: bool
    num_edges: int
    num_repeats: int
    num_self_loops: int
    num_omitted: int = 0

    @property
    def num_nodes(self) -> int:
        """The number of names, with those that have no edge."""
        return len(self.names)


def read_edges(
    path: Source | nx.Graph,
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    time: str | int | None = None,
    directed: bool = False,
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
) -> EdgeList:
    """Read a graph from a table of edges, a graph file or a matrix, compressed or not.

    Names are text, so ``007`` and ``7`` differ. An option left at None is worked out from the
    file; where the file is ambiguous, a ValueError names the option that settles it, and where
    the graph is doubtful as read, so does a warning. Time and memory are near-linear in the size
    of the data, which may be at most 4 GiB.

    Args:
        path: The file, a pandas DataFrame, or a NetworkX graph.
        source: The column of first endpoints: a name in any letter case, or a position from 1.
        target: The column of second endpoints.
        weight: The column of weights, or "none" to read none.
        time: The column of times, as numbers or dates, or "none" to read none.
        directed: Whether (u, v) and (v, u) count as different edges.
        bipartite: Whether sources and targets are different nodes even when their names are equal.
            By default, only for a rectangular matrix or a KONECT file that says so.
        separator: Punctuation such as ";" or "::", "tab", or "space" for runs of spaces and tabs.
        header: Whether the table's first row names its columns.
        encoding: The text's encoding.
        comment: The characters that start a comment line; by default ``#`` and ``%``.
        skip: The number of lines to ignore at the top.
        decimal: The decimal mark, "." or ",".
        dayfirst: Whether 01/02/2024 is in February.
        format: "table" for delimited text, "parquet", "excel", "adjlist", "sif", "graphml",
            "gexf", "gml", "pajek", "mtx", "npz", "mat", or "matrix" for one written as a table.
        part: The sheet, the matrix or the zipped file to read, where there are several.
        keep: The rows to read, as in "label=1" or "rating>0", or "all".

    Returns:
        The edges, with their nodes' names and what was counted.

    Example:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "friends.csv")
        ...     _ = path.write_text("from,to\\nann,bo\\nbo,cy\\nbo,ann\\n")
        ...     edges = read_edges(path)
        >>> edges.names, edges.edge_index.tolist(), edges.num_edges
        (['ann', 'bo', 'cy'], [[0, 1, 1], [1, 2, 0]], 2)
    """
    asked = {"source": source, "target": target, "weight": weight, "time": time}
    dialect = Dialect(
        format=format,
        part=part,
        separator=separator,
        header=header,
        encoding=encoding,
        comment=comment,
        skip=skip,
        decimal=decimal,
    )
    guessed = [end for end in ENDS if asked[end] is None]
    with reading(name_of(path, pd.DataFrame, nx.Graph), stacklevel=2) as notes:
        table = edge_table(
            path,
            dialect,
            header_rules(asked),
            directed=directed,
            bipartite=bool(bipartite),
            has_ends=len(guessed) < 2,
        )
        choice = choose_columns(table, asked)
        columns, num_rows = choice.roles, len(table)
        if guessed and not table.is_graph:
            notes += check_ends(table, choice, guessed)
        if keep is None:
            notes += check_values(table, columns)
        elif keep != "all":
            table = keep_rows(table, keep, decimal)
        ends = [table.names(columns[end]) for end in ENDS]
        weights = times = None
        if "weight" in columns:
            weights = read_numbers(table, [columns["weight"]], decimal, "weight")[0]
        if "time" in columns:
            times = read_times(table, columns["time"], decimal, dayfirst, "time")

        bipartite = table.bipartite if bipartite is None else bipartite
        listed = table.nodes or (pa.array([], pa.large_string()),) * 2
        listed = listed[::-1] if columns["source"] == 1 else listed
        ids, sides, disjoint = (_number_sides if bipartite else _number_nodes)(ends, listed)
        for side, cells in zip(
            sides, ([end] for end in ends) if bipartite else [ends], strict=True
        ):
            notes += check_names(side, cells, find_lists=separator is None and not table.is_graph)

    names = [name for side in sides for name in side.to_pylist()]
    num_edges, num_self_loops = _count(ids, len(names), directed)
    return EdgeList(
        edge_index=torch.from_numpy(ids),
        names=names,
        weight=None if weights is None else torch.from_numpy(weights),
        time=None if times is None else torch.from_numpy(times),
        columns={role: table.header[c] if table.header else c + 1 for role, c in columns.items()},
        directed=directed,
        num_sources=len(sides[0]) if bipartite else None,
        disjoint=disjoint,
        num_edges=num_edges,
        num_repeats=len(table) - num_edges - num_self_loops,
        num_self_loops=num_self_loops,
        num_omitted=num_rows - len(table),
    )


def _number_nodes(
    ends: list[pa.ChunkedArray], listed: tuple[pa.Array, pa.Array]
) -> tuple[np.ndarray, list[pa.Array], bool]:
    """Ids ``[2, R]``, their names, and whether no name is both a source and a target."""
    row_by_row = np.arange(2 * len(ends[0])).reshape(2, -1).T.ravel()
    codes, names = _encode(
        pa.chunked_array(ends[0].chunks + ends[1].chunks).take(row_by_row), *listed
    )
    ids = np.ascontiguousarray(codes.reshape(-1, 2).T, dtype=np.int64)
    return ids, [names], not np.isin(ids[0], ids[1], kind="table").any()


def _number_sides(
    ends: list[pa.ChunkedArray], listed: tuple[pa.Array, pa.Array]
) -> tuple[np.ndarray, list[pa.Array], bool]:
    """As `_number_nodes`, but with the targets numbered apart, after the sources."""
    # A graph file lists its nodes without their sides. Those that are targets are no sources.
    sources = (
        listed[0]
        if len(listed[1])
        else listed[0].filter(pc.invert(pc.is_in(listed[0], pc.unique(ends[1]))))
    )
    (left, left_names), (right, right_names) = (
        _encode(ends[0], sources),
        _encode(ends[1], listed[1]),
    )
    ids = np.stack([left, right + len(left_names)], dtype=np.int64)
    return ids, [left_names, right_names], not share_names(*ends)


def _encode(names: pa.ChunkedArray, *listed: pa.Array) -> tuple[np.ndarray, pa.Array]:
    encoded = pa.concat_arrays([*names.chunks, *listed]).dictionary_encode()
    return encoded.indices.to_numpy()[: len(names)], encoded.dictionary


def _count(ids: np.ndarray, num_nodes: int, directed: bool) -> tuple[int, int]:
    """The number of distinct pairs of different nodes, and of rows that are self-loops."""
    u, v = ids if directed else (np.minimum(*ids), np.maximum(*ids))
    keys = np.sort((u * num_nodes + v)[u != v])
    return int(np.count_nonzero(np.diff(keys, prepend=-1))), len(u) - len(keys)
