"""Read a table of node features."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from graphsparse.io._delimited import read_delimited
from graphsparse.io._errors import ContentError, option
from graphsparse.io._formats import load, reading
from graphsparse.io._table import Table
from graphsparse.io._values import is_number, read_numbers


def read_features(
    path: str | os.PathLike[str],
    names: Sequence[str],
    *,
    separator: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    comment: str | None = None,
    skip: int = 0,
    decimal: str | None = None,
) -> Tensor:
    """Read node features as float32 ``[len(names), F]``, row ``i`` belonging to ``names[i]``.

    The file, delimited text or Parquet, has a node's name in its first column and numbers in the
    other F. Each of ``names`` needs exactly one row; rows of other nodes are ignored. The options,
    the cost and the size limit are those of :func:`read_edges`.

    Example:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "people.csv")
        ...     _ = path.write_text("name,age,height\\nbo,41,1.5\\nann,29,1.75\\n")
        ...     read_features(path, ["ann", "bo"]).tolist()
        [[29.0, 1.75], [41.0, 1.5]]
    """
    wanted = _checked_names(names)
    with reading(path) as file:
        table = load(file, encoding)
        if isinstance(table, str):
            rules = _FeatureHeader(frozenset(names))
            table = read_delimited(
                table, rules, separator=separator, header=header, comment=comment, skip=skip
            )
        # A separator at the end of every line leaves a column with neither name nor values.
        columns = [
            column
            for column in range(1, table.width)
            if (table.header and table.header[column]) or not table.is_blank(column)
        ]
        if not columns:
            raise ContentError("expected columns of numbers after the column of names, found none")
        _refuse_row_numbers(wanted, table)
        values = read_numbers(table.take(_rows_of(wanted, table)), columns, decimal)
    return torch.from_numpy(np.ascontiguousarray(values.T))


@dataclass(frozen=True)
class _FeatureHeader:
    """The header rules of a feature table. Columns may be called 0, 1, ..., so names decide."""

    names: frozenset[str]

    def recognises(self, cells: list[str]) -> bool:
        return False

    def is_header(self, table: Table) -> bool:
        name, *cells = table.row(0)
        if name in self.names:  # A node called "id" has a row of its own as well.
            again = pc.any(pc.equal(table.text(0)[1:], name)).as_py()
            return bool(again) and not any(map(is_number, cells))
        return not table.header


def _checked_names(names: Sequence[str]) -> pa.Array:
    if isinstance(names, str) or not all(isinstance(name, str) for name in names):
        raise TypeError("names must be a list of strings, such as read_edges(...).names")
    if not len(names):
        raise ValueError("names must hold at least one name, got none")
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise ValueError(
            f"names must be distinct to tell whose features a row holds, got {name!r} {count} times"
        )
    return pa.array(names, pa.large_string())


def _refuse_row_numbers(names: pa.Array, table: Table) -> None:
    """pandas and R put row numbers first, under no name, and they can pass for nodes."""
    if table.header and not table.header[0]:
        second = table.text(1)
        if len(pc.unique(second)) == len(table) and pc.all(pc.is_in(names, second)).as_py():
            raise ContentError(
                f"the nodes must come first, but {table.label(1)} holds them; save the table "
                "without row numbers or, if the nodes do come first, give that column a name"
            )


def _rows_of(names: pa.Array, table: Table) -> np.ndarray:
    """The one row that each name has in the table."""
    owners = pc.index_in(table.text(0), names).fill_null(-1).to_numpy()
    rows = np.flatnonzero(owners >= 0)
    counts = np.bincount(owners[rows], minlength=len(names))
    if counts.max() > 1:
        node = int(counts.argmax())
        earlier, later = np.flatnonzero(owners == node)[:2]
        advice = (
            () if earlier or table.header else ("; if that is a header, set ", option("header"))
        )
        raise table.error(
            later,
            f"node {names[node].as_py()!r} already has features, on {table.unit} "
            f"{table.places[earlier]}",
            *advice,
        )
    if len(missing := np.flatnonzero(counts == 0)):
        examples = ", ".join(map(repr, names.take(missing[:3]).to_pylist()))
        raise ContentError(
            f"the first column lacks {len(missing)} of the {len(names)} nodes, such as {examples}"
        )
    return rows[np.argsort(owners[rows])]
