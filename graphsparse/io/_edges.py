"""Read an edge file into node ids and names."""

import os
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from graphsparse.io._columns import EdgeHeader, choose_columns
from graphsparse.io._delimited import read_delimited
from graphsparse.io._formats import (
    is_konect_bipartite,
    is_matrix_market,
    load,
    matrix_market,
    reading,
)
from graphsparse.io._values import read_numbers, read_times


@dataclass(frozen=True, eq=False)
class EdgeList:
    """What :func:`read_edges` found in a file of R data rows.

    The tensors keep every row, repeats and self-loops included, so that
    ``R == num_edges + num_repeats + num_self_loops``.

    Attributes:
        edge_index: int64 ``[2, R]``, in the file's order. Ids follow first appearance.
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

    @property
    def num_nodes(self) -> int:
        return len(self.names)


def read_edges(
    path: str | os.PathLike[str],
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
) -> EdgeList:
    """Read an edge list: delimited text or Matrix Market, either one gzipped, or Parquet.

    Names are text, so ``007`` and ``7`` differ. An option left at None is worked out from the
    file; where the file is ambiguous, a ValueError names the option that settles it. Time and
    memory are near-linear in the size of the data, which may be at most 4 GiB.

    Args:
        path: The file.
        source: The column of first endpoints: a name in any letter case, or a position from 1.
        target: The column of second endpoints.
        weight: The column of weights, or "none" to read none.
        time: The column of times, as numbers or dates, or "none" to read none.
        directed: Whether (u, v) and (v, u) count as different edges.
        bipartite: Whether sources and targets are different nodes even when their names are equal.
            By default, only for a rectangular Matrix Market file or a KONECT file that says so.
        separator: One character, "tab", or "space" for any run of spaces and tabs.
        header: Whether the table's first row names its columns.
        encoding: The text's encoding.
        comment: The characters that start a comment line; by default ``#`` and ``%``.
        skip: The number of lines to ignore at the top.
        decimal: The decimal mark, "." or ",".
        dayfirst: Whether 01/02/2024 is in February.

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
    with reading(path) as file:
        table = load(file, encoding)
        if isinstance(table, str) and is_matrix_market(file, table):
            table, rectangular = matrix_market(table, mirror=directed or bool(bipartite))
            bipartite = rectangular if bipartite is None else bipartite
        elif isinstance(table, str):
            bipartite = is_konect_bipartite(table) if bipartite is None else bipartite
            rules = EdgeHeader(asked)
            table = read_delimited(
                table, rules, separator=separator, header=header, comment=comment, skip=skip
            )
        columns = choose_columns(table, asked)
        ends = table.names(columns["source"]), table.names(columns["target"])
        weights = times = None
        if "weight" in columns:
            weights = read_numbers(table, [columns["weight"]], decimal, "weight")[0]
        if "time" in columns:
            times = read_times(table, columns["time"], decimal, dayfirst, "time")

    ids, names, disjoint = _number_sides(*ends) if bipartite else _number_nodes(*ends)
    num_edges, num_self_loops = _count(ids, len(names), directed)
    return EdgeList(
        edge_index=torch.from_numpy(ids),
        names=names,
        weight=None if weights is None else torch.from_numpy(weights),
        time=None if times is None else torch.from_numpy(times),
        columns={role: table.header[c] if table.header else c + 1 for role, c in columns.items()},
        directed=directed,
        num_sources=int(ids[0].max()) + 1 if bipartite else None,
        disjoint=disjoint,
        num_edges=num_edges,
        num_repeats=len(table) - num_edges - num_self_loops,
        num_self_loops=num_self_loops,
    )


def _number_nodes(
    source: pa.ChunkedArray, target: pa.ChunkedArray
) -> tuple[np.ndarray, list[str], bool]:
    """Ids ``[2, R]``, their names, and whether no name is both a source and a target."""
    row_by_row = np.arange(2 * len(source)).reshape(2, -1).T.ravel()
    codes, names = _encode(pa.chunked_array(source.chunks + target.chunks).take(row_by_row))
    ids = np.ascontiguousarray(codes.reshape(-1, 2).T, dtype=np.int64)
    return ids, names, not np.isin(ids[0], ids[1], kind="table").any()


def _number_sides(
    source: pa.ChunkedArray, target: pa.ChunkedArray
) -> tuple[np.ndarray, list[str], bool]:
    """As `_number_nodes`, but with the targets numbered apart, after the sources."""
    (left, left_names), (right, right_names) = _encode(source), _encode(target)
    ids = np.stack([left, right + len(left_names)], dtype=np.int64)
    return ids, left_names + right_names, set(left_names).isdisjoint(right_names)


def _encode(names: pa.ChunkedArray) -> tuple[np.ndarray, list[str]]:
    encoded = names.combine_chunks().dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()


def _count(ids: np.ndarray, num_nodes: int, directed: bool) -> tuple[int, int]:
    """The number of distinct pairs of different nodes, and of rows that are self-loops."""
    u, v = ids if directed else (np.minimum(*ids), np.maximum(*ids))
    keys = np.sort((u * num_nodes + v)[u != v])
    return int(np.count_nonzero(np.diff(keys, prepend=-1))), len(u) - len(keys)
