"""Read a table of node features."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from graphsparse.io._columns import position
from graphsparse.io._errors import Complaint, reading
from graphsparse.io._feature_values import feature_values
from graphsparse.io._header import NODE_WORD, matching
from graphsparse.io._names import plain_spelling
from graphsparse.io._sources import Dialect, Source, name_of, node_table
from graphsparse.io._table import Table, count, first
from graphsparse.io._values import is_number

_UNNAMED = r"(row)?index|indexlevel\d|unnamed\d|"


def read_features(
    path: Source,
    names: Sequence[str],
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
    """Read node features from a table with a row for each node.

    A column of numbers is one feature, and a column of text one 0/1 feature for each of its values.
    A blank cell, or a node without a row, gets the column's mean. A warning says when any of this
    was done. Rows of other nodes are ignored. The cost and the size limit are those of
    `read_edges`.

    Args:
        path: Delimited text, Parquet or a workbook, or a pandas DataFrame.
        names: The nodes, all different.
        separator, header, encoding, comment, skip, decimal, format, part: As in `read_edges`.
        node: The column of names: its name, or its position from 1. By default the first, unless
            another holds more of `names`.

    Returns:
        float32 ``[len(names), F]``, row ``i`` belonging to ``names[i]``.

    Example:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "people.csv")
        ...     _ = path.write_text("name,age,height\\nbo,41,1.5\\nann,29,1.75\\n")
        ...     read_features(path, ["ann", "bo"]).tolist()
        [[29.0, 1.75], [41.0, 1.5]]
    """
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
    return _read(path, names, None, node, dialect)[0]


def read_named_features(
    path: Source,
    names: Sequence[str],
    features: Sequence[str] | None = None,
    *,
    node: str | int | None = None,
    **options: Any,
) -> tuple[Tensor, list[str]]:
    """As `read_features`, with each feature's name, such as "age" or "city=Oslo".

    Given the `features` that an earlier call returned, it produces those, in that order.
    """
    return _read(path, names, features, node, Dialect(**options))


def _read(
    path: Source,
    names: Sequence[str],
    features: Sequence[str] | None,
    node: str | int | None,
    dialect: Dialect,
) -> tuple[Tensor, list[str]]:
    wanted = _checked_names(names)
    with reading(name_of(path, pd.DataFrame), stacklevel=3) as notes:
        table = node_table(path, dialect, _FeatureHeader(wanted, node))
        key = _find_names(table, wanted) if node is None else position(table, "node", node)
        # Row numbers are no features, nor are the blanks after a separator at each line's end.
        numbering = [c for c in matching(table.header, _UNNAMED) if c < key]
        columns = [
            column
            for column in range(table.width)
            if column not in (key, *numbering)
            and ((table.header and table.header[column]) or not table.is_blank(column))
        ]
        if node is None and columns and columns[0] < key:
            notes.append(Complaint(f"took the nodes' names from {table.label(key)}"))
        owners, rows = _rows_of(wanted, table, key)
        found, features = feature_values(
            table.take(rows), columns, features, dialect.decimal, notes
        )
        values = found
        if len(rows) < len(wanted):
            values = np.tile(found.mean(0, dtype=np.float64).astype(np.float32), (len(wanted), 1))
            values[owners] = found
            cause = _lack(table, key, wanted, owners)
            notes.append(Complaint(f"{cause}; they get the mean of each feature"))
    return torch.from_numpy(np.ascontiguousarray(values)), features


@dataclass
class _FeatureHeader:
    """The header rules of a feature table. Columns may be called 0, 1, ..., so names decide."""

    names: pa.Array
    node: str | int | None
    uneven: str = ""

    def recognises(self, cells: Sequence[str]) -> bool:
        return False

    def is_header(self, table: Table) -> bool:
        if table.header:
            return False
        if self.node is not None and not str(self.node).isdecimal():
            return True
        key = position(table, "node", self.node) if self.node else _fullest(table, self.names)[0]
        cells = list(table.row(0))
        name = cells.pop(key)
        if count(pc.equal(self.names, name)):  # A node called "id" has a row of its own as well.
            return count(pc.equal(table.text(key), name)) > 1 and not any(map(is_number, cells))
        return True


def _checked_names(names: Sequence[str]) -> pa.Array:
    if isinstance(names, str) or not all(isinstance(name, str) for name in names):
        raise TypeError("names must be a list of strings, such as read_edges(...).names")
    if not len(names):
        raise ValueError("names must hold at least one name, got none")
    if len(set(names)) < len(names):
        name, times = Counter(names).most_common(1)[0]
        raise ValueError(
            f"names must be distinct to tell whose features a row holds, got {name!r} {times} times"
        )
    return pa.array(names, pa.large_string())


def _coverage(table: Table, column: int, names: pa.Array) -> int:
    """How many of the names a column holds. Numbers that repeat hold them only by chance."""
    if not table.has_text(column):
        return 0
    found = table.text(column).filter(pc.is_in(table.text(column), names))
    distinct = len(pc.unique(found))
    return 0 if column and len(found) > distinct and is_number(found[0].as_py()) else distinct


def _fullest(table: Table, names: pa.Array) -> list[int]:
    """The columns that hold the most names."""
    if _coverage(table, 0, names) == len(names):
        return [0]
    covered = np.array([_coverage(table, column, names) for column in range(table.width)])
    return np.flatnonzero(covered == covered.max()).tolist()


def _find_names(table: Table, names: pa.Array) -> int:
    best = _fullest(table, names)
    titled = matching(table.header, NODE_WORD)
    if 0 in matching(table.header, _UNNAMED) and table.width > 1:
        # pandas and R put row numbers first, and they can pass for nodes.
        rivals = [c for c in titled if 2 * _coverage(table, c, names) > len(names)]
        if rivals and is_number(table.sample(0)[0]):
            best = rivals
        elif best == [0] and not table.header[0] and _coverage(table, 1, names) == len(names):
            best = [1] if table.text(0).equals(table.text(1)) else [0, 1]
    elif best[0] == 0:
        best = [0]
    covered = _coverage(table, best[0], names)
    if not covered:
        examples = ", ".join(map(repr, names[:3].to_pylist()))
        raise Complaint(f"no column holds the nodes' names, such as {examples}")
    if len(best := [column for column in best if column in titled] or best) > 1:
        labels = " or ".join(map(table.label, best[:3]))
        raise Complaint(f"the nodes' names could be in {labels}", "set {node}")
    is_expected = best[0] in titled or (best == [0] and 0 not in matching(table.header, _UNNAMED))
    if 2 * covered <= len(names) and not is_expected and is_number(table.sample(best[0])[0]):
        cause = f"{table.label(best[0])} holds only {covered} of the {len(names)} nodes"
        raise Complaint(cause, "if it is the column of names, set {node}")
    return best[0]


def _rows_of(names: pa.Array, table: Table, key: int) -> tuple[np.ndarray, np.ndarray]:
    """The names that have a row, in order, and that row."""
    owners = pc.index_in(table.text(key), names).fill_null(-1).to_numpy()
    rows = np.flatnonzero(owners >= 0)
    counts = np.bincount(owners[rows], minlength=len(names))
    if counts.max() > 1:
        node = int(counts.argmax())
        earlier, later = np.flatnonzero(owners == node)[:2]
        cause = f"node {names[node].as_py()!r} already has features, on {table.unit} "
        advice = "" if earlier or table.header else "if that is a header, set {header}"
        raise table.error(later, f"{cause}{table.places[earlier]}", advice)
    if not len(rows):
        raise Complaint(_lack(table, key, names, rows))
    return np.flatnonzero(counts), rows[np.argsort(owners[rows])]


def _lack(table: Table, key: int, names: pa.Array, owners: np.ndarray) -> str:
    missing = np.setdiff1d(np.arange(len(names)), owners)
    lacking, others = names.take(missing), pc.unique(table.text(key))
    others = others.filter(pc.invert(pc.is_in(others, names)))
    alike = pc.index_in(plain_spelling(lacking), plain_spelling(others))
    examples = ", ".join(map(repr, lacking[:3].to_pylist()))
    if (found := first(alike.is_valid())) is not None:
        name, other = lacking[found].as_py(), others[alike[found].as_py()].as_py()
        examples = f"{name!a}, which it spells {other!a}"
    return (
        f"{table.label(key)} lacks {len(missing):,} of the {len(names):,} nodes, such as {examples}"
    )
