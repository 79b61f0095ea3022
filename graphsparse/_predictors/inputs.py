"""Whatever holds a user's edges, as rows of names."""

import os
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
import torch

from .._graph.containers import Kind
from .._graph.convert import to_edge_index
from .._graph.graph import Graph
from ..io import EdgeList, read_edges
from .names import Names, as_index, joined
from .observed import Array, Observed


class Columns(NamedTuple):
    source: Any = None
    target: Any = None
    weight: Any = None
    time: Any = None


class Given(NamedTuple):
    ends: tuple[pd.Index, pd.Index]
    weight: Array | None
    time: Array | None
    listed: tuple[pd.Index, ...] = ()  # all nodes in the order of their ids, if the input has ids
    features: Any = None

    def numbered(self, names: Names | None, kind: Kind) -> Names:
        """`names` and this input's."""
        if names is None:
            sides = self.listed or tuple(end[:0] for end in self.ends)
            names = Names(sides[: 1 + (kind == "bipartite")])
        if len(names.sides) == 2:
            return names.extended(*self.ends)
        row_by_row = joined(*self.ends)[np.arange(2 * len(self.ends[0])).reshape(2, -1).T.ravel()]
        return names.extended(row_by_row, row_by_row[:0])

    def observed(self, names: Names, kind: Kind) -> Observed:
        pairs = np.stack([names.ids(end, i, "edges") for i, end in enumerate(self.ends)])
        rows = Observed(pairs, names.shape, kind, self.weight, self.time)
        return (rows[pairs[0] < pairs[1]] if _lists_both_ways(rows) else rows).tidied()


def given(edges: Any, columns: Columns, kind: Kind) -> Given:
    if isinstance(edges, pd.DataFrame):
        return _from_frame(edges, columns)
    if isinstance(edges, str | os.PathLike | nx.Graph):
        return _read(edges, columns, kind)
    is_data = hasattr(edges, "edge_index") and hasattr(edges, "stores")
    if not is_data and not isinstance(edges, Graph | EdgeList):
        raise TypeError(
            "edges must be a DataFrame, a path, a NetworkX graph, a PyG Data, an EdgeList or a "
            f"graphsparse.Graph, got {type(edges).__name__}"
        )
    for role, column in columns._asdict().items():
        if column is not None and not (is_data and role in ("weight", "time")):
            raise ValueError(f"{role}= names a column, but a {type(edges).__name__} has none")
    if isinstance(edges, EdgeList):
        return _from_list(edges, edges.names, kind)
    return _from_data(edges, columns, kind) if is_data else _from_graph(edges)


def column(frame: pd.DataFrame, label: Any, role: str) -> pd.Series:
    """By its label or, failing that, by the same text in any letter case."""
    spelled = [str(own).casefold() == str(label).casefold() for own in frame.columns]
    found = np.flatnonzero([own == label for own in frame.columns] if label in frame else spelled)
    if len(found) != 1:
        raise ValueError(
            f"{role}={label!r} names {len(found) or 'none'} of the columns {list(frame.columns)}"
        )
    return frame.iloc[:, found[0]]


def ends_of(frame: pd.DataFrame, columns: Columns, argument: str) -> tuple[pd.Index, pd.Index]:
    """An end that is not named is the first column that has no other role."""
    named = {
        role: column(frame, label, role)
        for role, label in columns._asdict().items()
        if label is not None
    }
    taken = [series.name for series in named.values()]
    if len(set(taken)) < len(taken):
        raise ValueError(f"{', '.join(named)} must be different columns, got {taken}")
    free = (frame.iloc[:, i] for i, label in enumerate(frame.columns) if label not in taken)
    ends = []
    for role in "source", "target":
        if (end := named[role] if role in named else next(free, None)) is None:
            raise ValueError(f"{argument} has no column for the {role}: {list(frame.columns)}")
        if end.isna().any():
            raise ValueError(f"{argument} has no {role} in its row {end.index[end.isna()][0]}")
        ends.append(as_index(end))
    return ends[0], ends[1]


def _from_frame(frame: pd.DataFrame, columns: Columns) -> Given:
    frame = frame[frame.notna().any(axis=1)]
    weight, time = (
        None if label is None else convert(column(frame, label, role))
        for role, label, convert in (
            ("weight", columns.weight, _weights),
            ("time", columns.time, _times),
        )
    )
    return Given(ends_of(frame, columns, "edges"), weight, time)


def _weights(values: pd.Series) -> Array:
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    _refuse(values, ~(np.isfinite(numbers) & (numbers > 0)), "weights must be finite and positive")
    return numbers.copy()


def _times(values: pd.Series) -> Array:
    """Numbers as they are, and dates as seconds since 1970."""
    numbers = values
    if values.dtype.kind == "m":
        numbers = values.dt.total_seconds()
    elif (
        values.dtype.kind == "M" or (numbers := pd.to_numeric(values, errors="coerce")).isna().all()
    ):
        dates = pd.to_datetime(values, errors="coerce", utc=True, format="ISO8601")
        numbers = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    rule = "times must be numbers, dates, or text such as 2024-12-31"
    _refuse(values, ~np.isfinite(numbers.to_numpy(np.float64, na_value=np.nan)), rule)
    return numbers.to_numpy(np.int64 if numbers.dtype.kind in "iu" else np.float64)


def _refuse(values: pd.Series, is_bad: Array, rule: str) -> None:
    if is_bad.any():
        bad = values[is_bad]
        raise ValueError(f"{rule}, but row {bad.index[0]} of edges has {bad.tolist()[0]!r}")


def _read(source: Any, columns: Columns, kind: Kind) -> Given:
    """A file's weights and times count only if they are asked for, as a DataFrame's do."""
    weight, time = ("none" if label is None else label for label in columns[2:])
    options = columns._replace(weight=weight, time=time)._asdict()
    edges = read_edges(
        source, directed=kind == "directed", bipartite=kind == "bipartite", **options
    )
    nodes = {str(node): node for node in source} if isinstance(source, nx.Graph) else {}
    return _from_list(edges, [nodes.get(name, name) for name in edges.names], kind)


def _from_list(edges: EdgeList, all_names: list[Any], kind: Kind) -> Given:
    (u, v), split, names = edges.edge_index.numpy(), edges.num_sources, as_index(all_names)
    if split is not None and kind != "bipartite":
        raise ValueError("these edges were read as bipartite; pass kind='bipartite'")
    weight = None if edges.weight is None else _weights(pd.Series(edges.weight.numpy()))
    time = None if edges.time is None else edges.time.numpy()
    listed = (names,) * (kind != "bipartite") if split is None else (names[:split], names[split:])
    return Given((names[u], names[v]), weight, time, listed)


def _from_graph(graph: Graph) -> Given:
    pairs, values = to_edge_index(graph.adj)
    u, v = pairs.numpy(force=True)
    kept = u < v if graph.kind == "undirected" else slice(None)
    weight = values.double().numpy(force=True)[kept] if graph.weighted else None
    listed = tuple(pd.Index(np.arange(size)) for size in graph.shape)
    return Given((pd.Index(u[kept]), pd.Index(v[kept])), weight, None, listed)


def _from_data(data: Any, columns: Columns, kind: Kind) -> Given:
    if data.edge_index is None:
        raise ValueError("edges is a Data without an edge_index")
    table = dict(zip(("source", "target"), data.edge_index.as_subclass(torch.Tensor), strict=True))
    for role, key in ("weight", columns.weight), ("time", columns.time):
        if key is not None:
            if key not in data or data[key].numel() != data.num_edges:
                raise ValueError(
                    f"{role}={key!r} must name an attribute with a value for each edge"
                )
            table[role] = data[key].flatten()
    frame = pd.DataFrame({role: values.numpy(force=True) for role, values in table.items()})
    rows = _from_frame(
        frame, Columns(*(role if role in table else None for role in Columns._fields))
    )
    listed = (pd.Index(np.arange(data.num_nodes)),) * (kind != "bipartite")
    return rows._replace(listed=listed, features=data.x)


def _lists_both_ways(rows: Observed) -> bool:
    """As PyG stores an undirected graph. Weights and events must not then count twice."""
    (u, v), others = rows.pairs, [x for x in (rows.weight, rows.time) if x is not None]
    if not rows.undirected or not others or (u < v).sum() != (u > v).sum():
        return False
    ways = [[x[way] for x in (rows.key(rows.pairs), *others)] for way in (u < v, u > v)]
    ours, theirs = ([x[np.lexsort(way)] for x in way] for way in ways)
    return all(map(np.array_equal, ours, theirs))
