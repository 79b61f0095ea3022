"""The one encoder of node features, from tables and matrices."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import scipy.sparse as sp
import torch
from torch import Tensor

from .._graph.convert import to_scipy
from ._errors import Complaint, reading
from ._feature_rows import FeatureHeader, choose_features, describe_missing, rows_of
from ._feature_values import columns_of_features, feature_values, features_from_columns
from ._links import Array
from ._node_names import ENDS, NodeNames, by_side
from ._numbering import names_in, typed_names
from ._objects import is_table, table_of
from ._options import Options
from ._spelling import as_index, joined, spellings


@dataclass(frozen=True, eq=False)
class NodeFeatures:
    """Numbers for each node, as `encode_features` gives them.

    Attributes:
        nodes: the names, with those that only the features have.
        values: `[N, F]`, with a row for each node, side after side. It is a float64 array with NaN
            for what is unknown or, if sparse, a `scipy.sparse.csr_array`.
        names: the name of each column, such as "age", "city=Oslo" or, for a word, "title~graph".
    """

    nodes: NodeNames
    values: Any
    names: list[str]

    def filled(self) -> Tensor:
        """Gives what is unknown its column's mean.

        Returns:
            Dense float32 `[N, F]`.
        """
        x = self.values.toarray() if sp.issparse(self.values) else self.values
        if (is_unknown := np.isnan(x)).any():
            means = np.nansum(x, axis=0) / np.maximum((~is_unknown).sum(axis=0), 1)
            x = np.where(is_unknown, means, x)
        filled = torch.tensor(x, dtype=torch.float32).contiguous()
        if len(large := filled.isinf().any(0).nonzero()):
            raise ValueError(f"the feature {self.names[large[0]]!r} is too large for float32")
        return filled


def read_features(
    path: Any,
    names: Sequence[Any],
    *,
    separator: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    comment: str | None = None,
    skip: int = 0,
    decimal: str | None = None,
    format: str | None = None,
    part: str | None = None,
    node: str | int | None = None,
) -> Tensor:
    """Reads node features for a neural model: `encode_features`, with the gaps filled.

    A blank cell, or a node without a row, gets the column's mean, and a warning says so. Rows of
    other nodes are ignored. The cost and the size limit are those of `read_edges`.

    Args:
        path: delimited text, Parquet or a workbook, or a table of pandas, polars or Arrow.
        names: the nodes, all different.
        separator, header, encoding, comment, skip, decimal, format, part: as in `read_edges`.
        node: the column of names: its name, or its position from 1. By default the first, which
            is a DataFrame's index, unless another holds more of `names`.

    Returns:
        float32 `[len(names), F]`, row `i` belonging to `names[i]`.

    >>> people = pd.DataFrame({"name": ["bo", "ann"], "age": [41, 29], "height": [1.5, 1.75]})
    >>> read_features(people, ["ann", "bo"]).tolist()
    [[29.0, 1.75], [41.0, 1.5]]
    """
    if isinstance(names, str):
        raise TypeError("names must be a list of names, such as read_edges(...).names")
    if not len(side := as_index(names)):
        raise ValueError("names must hold at least one name, got none")
    if (is_repeat := spellings(side).to_pandas().duplicated().to_numpy()).any():
        twice = side[is_repeat].tolist()[0]
        raise ValueError(f"names must be distinct to tell whose row is whose, got {twice!r} twice")
    return encode_features(
        path,
        NodeNames((side,)),
        extend=False,
        node=node,
        separator=separator,
        header=header,
        encoding=encoding,
        comment=comment,
        skip=skip,
        decimal=decimal,
        format=format,
        part=part,
    ).filled()


def encode_features(
    features: Any,
    nodes: NodeNames,
    *,
    wanted: Sequence[str] | None = None,
    extend: bool = True,
    sparse: bool = False,
    node: str | int | None = None,
    **options: Any,
) -> NodeFeatures:
    """Turns node features into numbers, in the same way whatever holds them.

    A column of numbers or dates is one feature. A column of text gives a 0/1 feature for each of
    its values or, if it is free text, for each of its common words.

    Args:
        features: a table with a row for each name, as for `read_features`, or a dense or sparse
            matrix whose row numbers mean what `NodeNames.positions` says. For a bipartite graph,
            also `{"source": ..., "target": ...}`. An earlier result is matched by name.
        nodes: the graph's names.
        wanted: the `names` of an earlier result, to get those columns again from a table.
        extend: a row for an unknown name adds that node, where its side is clear. Otherwise it is
            ignored, and a warning tells of the gaps.
        sparse: free text gives a sparse matrix, with up to 30,000 words for a column. A word that
            stands n times then counts 1 + log(n), and a blank 0.
        node, options: those of `read_features`.

    Returns:
        The features, and the names that they belong to.

    >>> people = pd.DataFrame({"city": ["Oslo", "Bern"]}, index=["ann", "cy"])
    >>> found = encode_features(people, NodeNames((pd.Index(["ann", "bo"]),)))
    >>> found.nodes.texts.tolist(), found.names, found.values.tolist()
    (['ann', 'bo', 'cy'], ['city=Bern', 'city=Oslo'], [[0.0, 1.0], [nan, nan], [1.0, 0.0]])
    """

    def encoded(given: Any, side: NodeNames, adds: bool = extend) -> NodeFeatures:
        given = given.to_frame() if isinstance(given, pd.Series) else given
        if given is None:
            return NodeFeatures(side, np.zeros((side.shape[0], 0)), [])
        if not is_table(given):
            return _from_matrix(_matrix(given), side, adds)
        with reading(given) as notes:
            dialect = Options.of(FeatureHeader(spellings(side.sides[0]), node), options)
            table = table_of(given, dialect, row_numbers=True)
            taken = columns_of_features(table, wanted) if wanted and adds else ()
            key, columns = choose_features(table, side, node, notes, taken)
            if adds:
                side = side.extended(typed_names(table, pc.unique(names_in(table, key))))
            rows, owners = rows_of(table, key, side)
            own = wanted
            if wanted and isinstance(features, Mapping):  # each side may have columns of its own
                own = features_from_columns(table, columns, wanted) or wanted
            found, names = feature_values(
                table.take(rows), columns, own, dialect.decimal, notes, sparse
            )
            if not extend:
                notes += _remarks(
                    np.zeros((0, 0)) if sp.issparse(found) else found, [] if wanted else names
                )
                if len(rows) < side.shape[0]:
                    missing = describe_missing(table, key, side, owners)
                    notes.append(Complaint(f"{missing}; they get the means"))
        if sp.issparse(found):
            return NodeFeatures(
                side, sp.eye_array(side.shape[0], format="csr")[:, owners] @ found, names
            )
        values = np.full((side.shape[0], len(names)), np.nan)
        values[owners] = found
        return NodeFeatures(side, values, names)

    if isinstance(features, NodeFeatures):
        return _reordered(features, nodes, wanted)
    if len(nodes.sides) == 1:
        return encoded(features, nodes)
    sides = nodes._apart
    if isinstance(features, Mapping):
        sources, targets = map(encoded, by_side(features, "features"), sides)
        return _stacked(sources, targets, wanted)
    shared = nodes.sides[1][nodes.find(nodes.sides[1]) >= 0].tolist()
    if not shared and (is_table(features) or all(ids is None for ids in nodes.positions)):
        return replace(encoded(features, NodeNames((joined(*nodes.sides),)), False), nodes=nodes)
    if is_table(features):
        raise ValueError(
            f"{shared[0]!r} names both a source and a target; to say whose the features are, pass "
            "features={'source': ..., 'target': ...}"
        )
    x, split = _matrix(features), _row_numbers(sides[0]).max() + 1
    return _stacked(encoded(x[:split], sides[0]), encoded(x[split:], sides[1]))


def _reordered(found: NodeFeatures, nodes: NodeNames, wanted: Sequence[str] | None) -> NodeFeatures:
    names = found.names if wanted is None else list(wanted)
    if missing := sorted(set(names) - set(found.names)):
        raise ValueError(f"features lacks the columns {missing[:5]}")
    ids = [found.nodes.ids(side, end, "the graph") for end, side in enumerate(nodes.sides)]
    rows = np.concatenate([own + end * found.nodes.shape[0] for end, own in enumerate(ids)])
    return NodeFeatures(
        nodes, found.values[rows][:, pd.Index(found.names).get_indexer(names)], names
    )


def _stacked(
    sources: NodeFeatures, targets: NodeFeatures, wanted: Sequence[str] | None = None
) -> NodeFeatures:
    """Joins the two sides. Equal names share a column, and a side is blank in those it lacks."""
    ours, theirs = sources.nodes, targets.nodes
    nodes = NodeNames(ours.sides + theirs.sides, ours.positions + theirs.positions)
    names = pd.Index(sources.names + targets.names).unique()
    if names.empty:
        raise ValueError(f"features must have a table or a matrix for one of {ENDS}")
    if wanted and names.isin(wanted).all():
        names = pd.Index(wanted)
    if not any(sp.issparse(side.values) for side in (sources, targets)):
        parts = [pd.DataFrame(side.values, columns=side.names) for side in (sources, targets)]
        values = np.vstack([part.reindex(columns=names).to_numpy(np.float64) for part in parts])
        return NodeFeatures(nodes, values, names.tolist())
    columns = sp.eye_array(len(names), format="csr")
    parts = [
        sp.csr_array(side.values if sp.issparse(side.values) else side.filled().numpy())
        @ columns[names.get_indexer(side.names)]
        for side in (sources, targets)
    ]
    return NodeFeatures(nodes, sp.vstack(parts, format="csr"), names.tolist())


def _matrix(features: Any) -> Any:
    if isinstance(features, Tensor) and features.layout == torch.strided:
        features = features.double().numpy(force=True)
    elif isinstance(features, Tensor) or hasattr(features, "csr"):
        features = to_scipy(features)
    x = sp.csr_array(features) if sp.issparse(features) else np.asarray(features)
    if x.ndim not in (1, 2) or x.dtype.kind not in "biuf":
        raise TypeError(
            "features must be a table with a row for each name, or a matrix of numbers, got "
            f"{type(features).__name__} of shape {list(x.shape)} and type {x.dtype}"
        )
    if np.isinf(x.data if sp.issparse(x) else x).any():
        raise ValueError("features holds an infinite value")
    x = x.astype(np.float64).reshape(x.shape[0], -1)
    if sp.issparse(x):
        x.data[np.isnan(x.data)] = 0
    return x


def _row_numbers(side: NodeNames) -> Array:
    """The row of a matrix that belongs to each node, or -1."""
    if side.positions[0] is not None:
        return np.argsort(side.positions[0])
    numbers = pd.to_numeric(side.sides[0], errors="coerce").to_numpy(np.float64)
    if (numbers < 0).any():
        raise ValueError("a matrix has no row for a negative name; pass a DataFrame of features")
    return np.nan_to_num(numbers.clip(max=2**62), nan=-1).astype(np.int64)


def _from_matrix(x: Any, side: NodeNames, extend: bool) -> NodeFeatures:
    needed, by_name = _row_numbers(side).max() + 1, side.positions[0] is None
    if x.shape[0] < needed or (x.shape[0] > needed and not by_name):
        raise ValueError(f"features must have a row for each of {needed} ids, got {x.shape[0]}")
    side = side.extended(np.arange(x.shape[0])) if by_name and extend else side
    rows = _row_numbers(side)
    if sp.issparse(x):
        values = sp.diags_array(1.0 * (rows >= 0)) @ x[rows]
    else:
        values = np.where(rows[:, None] < 0, np.nan, x[rows])
    return NodeFeatures(side, values, [f"#{place + 1}" for place in range(x.shape[1])])


def _remarks(values: Array, names: list[str]) -> Iterator[Complaint]:
    """Warnings that text became indicator features, and that blank cells were filled."""
    if flags := [name for name in names if "=" in name]:
        cause = f"each value of the text in column {flags[0].partition('=')[0]!r}"
        yield Complaint(f"{cause} becomes a feature of 0 and 1")
    if (gaps := np.isnan(values).sum(axis=0)).any():
        cells = "1 blank cell" if gaps.sum() == 1 else f"{gaps.sum():,} blank cells"
        place = f" in column {names[gaps.argmax()]!r}" if names and gaps.sum() == gaps.max() else ""
        yield Complaint(f"filled {cells}{place} with the column's mean")
