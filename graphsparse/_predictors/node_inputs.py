"""The further names and the node features that a user gives."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from torch import Tensor

from ..io import read_features
from .caller import readers_messages
from .evidence.traits import Traits
from .names import Names, as_index, is_integer, joined, spelled_like
from .observed import Array

_SIDES = "source", "target"
#: A column of text with more values than this keeps its most frequent ones.
_MOST_VALUES = 1000


def with_nodes(names: Names, nodes: Any) -> Names:
    """A bipartite graph takes a name for both its sides, unless it is known or its side is said."""
    if nodes is None:
        return names
    sides = names.sides[0], names.sides[-1]
    if isinstance(nodes, dict) and (len(names.sides) == 2 or set(nodes) & set(_SIDES)):
        given = zip(_by_side(nodes, "nodes"), sides, strict=True)
        return names.extended(
            *(spelled_like(listed([] if x is None else x, side), side) for x, side in given)
        )
    new = listed(nodes, sides[0])
    ours, theirs = (spelled_like(new, side) for side in sides)
    is_new = (sides[0].get_indexer(ours) < 0) & (sides[1].get_indexer(theirs) < 0)
    return names.extended(ours[is_new], theirs[is_new])


def listed(nodes: Any, known: pd.Index) -> pd.Index:
    """Names, or one name. A tuple is one name only if it is a known one."""
    if getattr(nodes, "ndim", 1) > 1:
        raise ValueError(f"nodes must be a list of names, got the shape {list(nodes.shape)}")
    if getattr(nodes, "ndim", 1) == 0:
        nodes = nodes.reshape(1)
    elif (
        isinstance(nodes, str | bytes)
        or not hasattr(nodes, "__iter__")
        or (isinstance(nodes, tuple | frozenset) and known.dtype == object and nodes in known)
    ):
        nodes = [nodes]
    elif isinstance(nodes, set | frozenset):  # whose order differs from one process to the next
        nodes = sorted(nodes, key=str)
    if (names := as_index(nodes)).hasnans:
        raise ValueError("nodes holds a missing value, which names no node")
    return names


def with_features(names: Names, features: Any) -> tuple[Names, Traits | None]:
    """A row for an unknown name adds that node, if its side is clear."""
    if features is None:
        return names, None
    if len(names.sides) == 1:
        tables = [_table(features, names.sides[0])]
    elif isinstance(features, Mapping):
        sides = zip(_by_side(features, "features"), names.sides, strict=True)
        tables = [pd.DataFrame() if x is None else _table(x, side) for x, side in sides]
    else:
        tables = _both_sides(features, names)
    known = [table.index.isin(side).any() for table, side in zip(tables, names.sides, strict=True)]
    if not any(known):
        raise ValueError(
            f"features must be indexed by names such as {names.sides[0].tolist()[0]!r}, "
            f"but its index holds {[name for table in tables for name in table.index[:3].tolist()]}"
        )
    names = names.extended(tables[0].index, tables[-1].index)
    rows = [table.reindex(side) for table, side in zip(tables, names.sides, strict=True)]
    x = _numbers(pd.concat(rows, ignore_index=True))
    return names, Traits.of(x, names.shape[0] * (len(rows) - 1))


def _by_side(given: Mapping[str, Any], argument: str) -> list[Any]:
    if set(given) - set(_SIDES):
        raise ValueError(f"the keys of {argument} must be among {_SIDES}, got {list(given)}")
    return [given.get(side) for side in _SIDES]


def _table(features: Any, side: pd.Index) -> pd.DataFrame:
    """Indexed by name."""
    if isinstance(features, str | os.PathLike):
        with readers_messages("read_features"):
            return pd.DataFrame(read_features(features, list(map(str, side))).numpy(), side)
    if isinstance(features, pd.DataFrame | pd.Series):
        table = pd.DataFrame(features).set_axis(as_index(features.index.to_flat_index()))
        table = table[table.index.notna() | table.notna().any(axis=1).to_numpy()]
        if table.index.hasnans:
            raise ValueError("features has a row without a name")
        if table.index.has_duplicates:
            twice = table.index[table.index.duplicated()].tolist()[0]
            raise ValueError(f"features has more than one row for {twice!r}")
        return table
    x = _matrix(features)
    by_name = is_integer(side) and side.min() >= 0
    if len(x) <= side.max() if by_name else len(x) != len(side):
        wanted = int(side.max()) + 1 if by_name else len(side)
        raise ValueError(f"features must have a row for each of {wanted} ids, got {len(x)}")
    return pd.DataFrame(x, None if by_name else side)


def _both_sides(features: Any, names: Names) -> list[pd.DataFrame]:
    sources, targets = names.sides
    is_named = isinstance(features, pd.DataFrame | pd.Series | str | os.PathLike)
    shared = sources[sources.isin(targets)].tolist()
    if not shared and (is_named or (is_integer(sources) and is_integer(targets))):
        table = _table(features, joined(sources, targets))
        return [table[table.index.isin(side)] for side in names.sides]
    if is_named:
        raise ValueError(
            f"{shared[0]!r} names both a source and a target; to say whose the features are, pass "
            "features={'source': ..., 'target': ...}"
        )
    x, m = _matrix(features), int(sources.max()) + 1 if is_integer(sources) else len(sources)
    return [_table(x[:m], sources), _table(x[m:], targets)]


def _matrix(features: Any) -> Array:
    if isinstance(features, Tensor):
        features = features.detach().cpu().to_dense().double().numpy()
    x = np.asarray(features.toarray() if sp.issparse(features) else features)
    if x.ndim not in (1, 2) or x.dtype.kind not in "biuf":
        raise TypeError(
            "features must be a DataFrame indexed by name, a path, or a matrix of numbers, got "
            f"{type(features).__name__} of shape {list(x.shape)} and type {x.dtype}"
        )
    return x.reshape(len(x), -1)


def _numbers(table: pd.DataFrame) -> Array:
    """A column of text becomes one flag for each value that two nodes share."""
    table = table.infer_objects()
    is_number = np.array([dtype.kind in "biuf" for dtype in table.dtypes], bool)
    columns = [table.loc[:, is_number].to_numpy(np.float64, na_value=np.nan)]
    if np.isinf(columns[0]).any():
        label = table.columns[is_number][np.isinf(columns[0]).any(0)][0]
        raise ValueError(f"the column {label!r} of features holds an infinite value")
    for label, values in table.loc[:, ~is_number].items():
        if not all(map(pd.api.types.is_hashable, values)):
            raise TypeError(
                f"the column {label!r} of features holds lists; give each number a column"
            )
        if values.dtype.kind in "mM":
            columns.append((values - values.min()).dt.total_seconds().to_numpy()[:, None])
            continue
        codes = pd.factorize(values)[0]
        counts = np.bincount(codes[codes >= 0])
        common = np.argsort(-counts, kind="stable")[: min((counts > 1).sum(), _MOST_VALUES)]
        columns.append(np.where(codes[:, None] < 0, np.nan, codes[:, None] == common))
    if (x := np.hstack(columns)).shape[1] == 0:
        raise ValueError("features has no column of numbers, and no value that two nodes share")
    return x
