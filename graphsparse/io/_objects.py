"""Whatever holds a user's rows, as one `Table`."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp
import torch

from .._graph.convert import to_scipy
from ._errors import Complaint
from ._formats import read_file
from ._formats.grid import MatrixHeader, from_grid
from ._frames import from_arrow, from_frame
from ._matrices import from_matrix
from ._networkx import from_graphs
from ._options import Options
from ._table import Table


def is_table(data: Any) -> bool:
    """Whether `table_of` takes it. Tables of polars, DuckDB and others speak Arrow's protocol."""
    kinds = str, os.PathLike, pd.DataFrame, pd.Series
    return isinstance(data, kinds) or hasattr(data, "__arrow_c_stream__")


def table_of(data: Any, options: Options, row_numbers: bool = False) -> Table:
    if isinstance(data, str | os.PathLike):
        return read_file(Path(os.path.expanduser(data)), options)
    if isinstance(data, pd.DataFrame):
        return from_frame(data, options.decimal, row_numbers)
    return from_arrow(pa.table(data))


def edge_table(data: Any, options: Options, asked: list[Any], known: list[Any]) -> Table:
    """`asked` are the columns that options name, and `known` those of an earlier table."""
    if options.format == "matrix" and is_table(data):
        grid = table_of(data, replace(options, format=None, rules=MatrixHeader()))
        return from_grid(grid, options)
    if is_table(data) and not isinstance(data, pd.Series):
        return table_of(data, options)
    if isinstance(data, nx.Graph):
        return replace(from_graphs([data], options), order="positions")
    if hasattr(data, "edge_index") and hasattr(data, "stores"):
        return _from_data(data, options, asked, known)
    if isinstance(data, torch.Tensor) and data.layout != torch.strided:
        data = to_scipy(data)
    if sp.issparse(data) or options.format == "matrix":
        names = tuple(pa.array(np.arange(size)) for size in np.shape(data))
        return replace(from_matrix(data, names, options), order="ids")
    if isinstance(data, np.ndarray | torch.Tensor):
        data = as_rows(data)
    elif isinstance(data, Iterable) and not isinstance(data, dict | bytes):
        data = sorted(data, key=str) if type(data) in (set, frozenset) else list(data)
        if not all(isinstance(row, tuple | list | np.ndarray) for row in data):
            raise TypeError("a list of edges must hold a tuple such as (source, target) for each")
    else:
        raise TypeError(
            "edges must be a path, a table of pandas, polars or Arrow, a list of tuples, a sparse "
            "matrix, a NetworkX graph, a PyG Data, a Graph or an EdgeList, "
            f"got {type(data).__name__}"
        )
    data = data if len(data) else np.zeros((0, 2), np.int64)
    frame = pd.DataFrame(data, dtype=getattr(data, "dtype", object))
    return replace(from_frame(frame, options.decimal), labels=())


def as_rows(array: np.ndarray | torch.Tensor) -> np.ndarray:
    """A tensor has a column for each pair, as in PyG. For an array, its shape decides."""
    is_tensor = isinstance(array, torch.Tensor)
    array = array.numpy(force=True) if isinstance(array, torch.Tensor) else array
    if array.ndim != 2 or (is_tensor and len(array) != 2):
        raise Complaint(f"expected the shape [2, B], got {list(array.shape)}")
    if array.dtype.kind in "US":
        return array.astype(object)
    if (
        array.shape == (2, 2)
        and not is_tensor
        and array.dtype != object
        and np.any(array != array.T)
    ):
        raise Complaint(
            "an array of 2 by 2 numbers may hold a pair in each row or in each column",
            "pass a list of tuples for rows, or a tensor for columns",
        )
    return array.T if len(array) == 2 and array.dtype != object else array


def _from_data(data: Any, options: Options, asked: list[Any], known: list[Any]) -> Table:
    """A PyG `Data`. Its columns are PyG's usual attributes, and those that were asked for."""
    if data.edge_index is None:
        raise Complaint("the Data has no edge_index")
    pairs = data.edge_index.as_subclass(torch.Tensor).numpy(force=True).astype(np.int64)
    cells = {"source": pairs[0], "target": pairs[1]}
    for key in ("edge_weight", "edge_time", "time", "edge_type", *asked, *known):
        values: Any = data[key] if isinstance(key, str) and key in data else None
        is_per_edge = isinstance(values, torch.Tensor) and values.numel() == pairs.shape[1]
        if is_per_edge and (key in asked + known or data.is_edge_attr(key)):
            values = values.double() if values.is_floating_point() else values
            cells[key] = values.flatten().numpy(force=True)
        elif isinstance(key, str) and key in asked and key not in cells:
            raise Complaint(f"{key!r} must name an attribute with a value for each edge")
    frame = pd.DataFrame(cells)
    if not options.both_ways and _lists_both_ways(frame):
        frame = frame[pairs[0] <= pairs[1]]
    nodes = () if options.bipartite else (pa.array(np.arange(data.num_nodes)),)
    table = from_frame(frame, None)
    return replace(table, unit="edge", is_graph=True, nodes=nodes, order="ids", features=data.x)


def _lists_both_ways(frame: pd.DataFrame) -> bool:
    """As PyG stores an undirected graph."""
    rows = [column.to_numpy() for _, column in frame.items()]
    mirrored = [rows[1], rows[0], *rows[2:]]
    ours, theirs = np.lexsort(rows), np.lexsort(mirrored)
    return all(np.array_equal(a[ours], b[theirs]) for a, b in zip(rows, mirrored, strict=True))
