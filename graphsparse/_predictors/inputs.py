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
from .caller import readers_messages, warn
from .names import Names, as_index, is_integer, joined, spelled_like
from .observed import Array, Observed

_ENDS = "source", "target"


class Columns(NamedTuple):
    source: Any = None
    target: Any = None
    weight: Any = None
    time: Any = None

    def suited_to(self, frame: pd.DataFrame) -> "Columns":
        """For a later table, whose ends have the labels that `fit` saw, ours, or others."""
        for source, target in self[:2], _ENDS:
            if source in frame and target in frame:
                return self._replace(source=source, target=target)
        source, target = (label if label in frame else None for label in self[:2])
        return self._replace(source=source, target=target)


class Given(NamedTuple):
    ends: tuple[pd.Index, pd.Index]
    weight: Array | None
    time: Array | None
    listed: tuple[pd.Index, ...] = ()  # all nodes in the order of their ids, if the input has ids
    features: Any = None
    labels: Columns = Columns()  # of the columns that were used

    def spelled_like(self, names: Names) -> "Given":
        ends, listed = (
            tuple(spelled_like(part, names.sides[-i]) for i, part in enumerate(parts))
            for parts in (self.ends, self.listed)
        )
        return self._replace(ends=(ends[0], ends[1]), listed=listed)

    def numbered(self, names: Names | None, kind: Kind) -> Names:
        """`names` and this input's."""
        if names is None:
            sides = self.listed or tuple(end[:0] for end in self.ends)
            names = Names(sides[: 1 + (kind == "bipartite")])
        elif self.listed:
            names = names.extended(self.listed[0], self.listed[-1])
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
        return _checked(_from_frame(edges, columns), kind)
    if isinstance(edges, str | os.PathLike | nx.Graph):
        return _read(edges, columns, kind)
    is_data = hasattr(edges, "edge_index") and hasattr(edges, "stores")
    if not is_data and not isinstance(edges, Graph | EdgeList):
        raise TypeError(
            "edges must be a DataFrame, a path, a NetworkX graph, a PyG Data, an EdgeList or a "
            f"graphsparse.Graph, got {type(edges).__name__}"
        )
    if isinstance(edges, Graph) and edges.kind != kind:
        raise ValueError(
            f"edges is a Graph of the kind {edges.kind!r}, but the predictor's is {kind!r}"
        )
    for role, column in columns._asdict().items():
        if column is not None and not (is_data and role in ("weight", "time")):
            raise ValueError(f"{role}= names a column, but a {type(edges).__name__} has none")
    if isinstance(edges, EdgeList):
        return _from_list(edges, edges.names, kind)
    return _from_data(edges, columns, kind) if is_data else _from_graph(edges)


def further(edges: Any, columns: Columns, kind: Kind) -> Given:
    """`given`, with those of `fit`'s columns that this form of input can have."""
    if isinstance(edges, pd.DataFrame):
        columns = columns.suited_to(edges)
    elif isinstance(edges, Graph | EdgeList):
        columns = Columns()
    elif not isinstance(edges, str | os.PathLike):
        columns = columns._replace(source=None, target=None)
    return given(edges, columns, kind)


def column(frame: pd.DataFrame, label: Any, role: str) -> pd.Series:
    """By its label or, failing that, by the same text in any letter case."""
    spelled = [str(own).casefold() == str(label).casefold() for own in frame.columns]
    found = np.flatnonzero([own == label for own in frame.columns] if label in frame else spelled)
    if len(found) != 1:
        raise ValueError(
            f"{role}={label!r} names {len(found) or 'none'} of the columns {list(frame.columns)}"
        )
    return frame.iloc[:, found[0]]


def ends_of(frame: pd.DataFrame, columns: Columns, argument: str) -> list[pd.Series]:
    """An end that is not named is the first column that has no other role."""
    named = {
        role: column(frame, label, role)
        for role, label in columns._asdict().items()
        if label is not None
    }
    taken = [series.name for series in named.values()]
    if len(set(taken)) < len(taken):
        raise ValueError(f"{', '.join(named)} must be different columns, got {taken}")
    free = [frame.iloc[:, i] for i, label in enumerate(frame.columns) if label not in taken][:2]
    if not set(_ENDS) & set(named) and [str(x.name).casefold() for x in free[::-1]] == [*_ENDS]:
        free.reverse()
    ends, unused = [], iter(free)
    for role in _ENDS:
        if (end := named[role] if role in named else next(unused, None)) is None:
            raise ValueError(f"{argument} has no column for the {role}: {list(frame.columns)}")
        if end.isna().any():
            raise ValueError(f"{argument} has no {role} in its row {end.index[end.isna()][0]}")
        ends.append(end)
    return ends


def _from_frame(frame: pd.DataFrame, columns: Columns) -> Given:
    is_filled = frame.notna().any(axis=1).to_numpy()
    frame = frame[is_filled]
    weight, time = (
        None if label is None else convert(column(frame, label, role))
        for role, label, convert in (
            ("weight", columns.weight, _weights),
            ("time", columns.time, _times),
        )
    )
    source, target = ends_of(frame, columns, "edges")
    u, v = as_index(source), as_index(target)
    if not is_filled.all() or is_integer(u) != is_integer(v):
        u, v = _whole(u), _whole(v)
    labels = Columns(source.name, target.name) if frame.columns.is_unique else Columns()
    return Given((u, v), weight, time, labels=labels)


def _whole(names: pd.Index) -> pd.Index:
    """A column of integers that pandas made floats because it had a gap."""
    is_whole = names.dtype.kind == "f" and all((names == names.round()) & (abs(names) < 2**53))
    return names.astype(np.int64) if is_whole else names


def _checked(rows: Given, kind: Kind) -> Given:
    for numbers, texts in (rows.ends, rows.ends[::-1]) * (kind != "bipartite"):
        if is_integer(numbers) and texts.inferred_type == "string":
            twice = numbers[numbers.astype(str).isin(texts)].tolist()
            if twice:
                warn(
                    f"one end's column holds numbers and the other text, so {twice[0]} and "
                    f"'{twice[0]}' are two nodes; to make them one, give the columns one type"
                )
    return rows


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
    with readers_messages("read_edges"):
        edges = read_edges(
            source, directed=kind == "directed", bipartite=kind == "bipartite", **options
        )
    if not isinstance(source, nx.Graph):
        return _from_list(edges, edges.names, kind)
    if source.is_directed() and kind == "undirected":
        warn("edges has directions, which are ignored; to use them, pass kind='directed'")
    nodes = {str(node): node for node in source}
    rows, order = _from_list(edges, [nodes[name] for name in edges.names], kind), as_index(source)
    listed = tuple(side[np.argsort(order.get_indexer(side))] for side in rows.listed)
    return rows._replace(listed=listed, labels=Columns())


def _from_list(edges: EdgeList, all_names: list[Any], kind: Kind) -> Given:
    (u, v), split, names = edges.edge_index.numpy(), edges.num_sources, as_index(all_names)
    if split is not None and kind != "bipartite":
        raise ValueError("these edges were read as bipartite; pass kind='bipartite'")
    weight = None if edges.weight is None else _weights(pd.Series(edges.weight.numpy()))
    time = None if edges.time is None else edges.time.numpy()
    listed = (names,) * (kind != "bipartite") if split is None else (names[:split], names[split:])
    return Given(
        (names[u], names[v]),
        weight,
        time,
        listed,
        labels=Columns(*map(edges.columns.get, Columns._fields)),
    )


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
    table = dict(zip(_ENDS, data.edge_index.as_subclass(torch.Tensor), strict=True))
    for role, key in ("weight", columns.weight), ("time", columns.time):
        if key is not None:
            if key not in data or data[key].numel() != data.num_edges:
                raise ValueError(
                    f"{role}={key!r} must name an attribute with a value for each edge"
                )
            values = data[key].flatten()
            table[role] = values.double() if values.is_floating_point() else values
    frame = pd.DataFrame({role: values.numpy(force=True) for role, values in table.items()})
    rows = _from_frame(
        frame, Columns(*(role if role in table else None for role in Columns._fields))
    )
    listed = (pd.Index(np.arange(data.num_nodes)),) * (kind != "bipartite")
    return rows._replace(listed=listed, features=data.x, labels=Columns())


def _lists_both_ways(rows: Observed) -> bool:
    """As PyG stores an undirected graph. Weights and events must not then count twice."""
    (u, v), others = rows.pairs, [x for x in (rows.weight, rows.time) if x is not None]
    if not rows.undirected or not others or (u < v).sum() != (u > v).sum():
        return False
    ways = [[x[way] for x in (rows.key(rows.pairs), *others)] for way in (u < v, u > v)]
    ours, theirs = ([x[np.lexsort(way)] for x in way] for way in ways)
    return all(map(np.array_equal, ours, theirs))
