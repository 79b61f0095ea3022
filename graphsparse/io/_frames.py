"""Tables whose columns have types already: those of pandas, polars and Arrow."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ._spelling import is_inexact, spell
from ._table import Cells, Table


def from_frame(frame: pd.DataFrame, decimal: str | None, row_numbers: bool = False) -> Table:
    """The index comes first. One of unnamed integers is left out, unless `row_numbers`."""
    index = frame.index.to_flat_index() if row_numbers else frame.index
    is_numbering = index.names == [None] and (index.dtype.kind in "iu" or not len(index))
    levels = range(index.nlevels if row_numbers or not is_numbering else 0)
    columns = [(index.names[level], index.get_level_values(level)) for level in levels]
    columns += frame.items()
    labels, originals = tuple(label for label, _ in columns), dict[str, Any]()
    cells = [to_arrow(cells, originals, decimal) for _, cells in columns]
    table = from_arrow(pa.table(cells, ["" if x is None else str(x) for x in labels]))
    header = () if labels == tuple(range(len(labels))) else table.header  # as pandas numbers them
    is_pivoted = frame.columns.name is not None
    return replace(table, header=header, labels=labels, originals=originals, is_pivoted=is_pivoted)


def from_arrow(cells: pa.Table) -> Table:
    """Blank rows are left out, as in a text file."""
    cells = pa.table(list(map(_plain, cells.columns)), cells.column_names)
    table = Table.numbered(cells, "row")
    if not cells.num_columns or not all(column.null_count for column in cells.columns):
        return table
    return table.take(np.flatnonzero(reduce(pc.or_, map(pc.is_valid, cells.columns))))


def to_arrow(
    cells: pd.Series | pd.Index, originals: dict[str, Any], decimal: str | None = None
) -> Cells:
    """Mixed types and objects such as tuples become text, and `originals` gains what it spells."""
    if isinstance(cells.dtype, pd.SparseDtype) or (
        isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.categories.dtype == object
    ):
        cells = pd.Series(np.asarray(cells))
    # Arrow would make lists of tuples, and one type of several, such as dates of datetimes.
    kind = pd.api.types.infer_dtype(cells) if cells.dtype == object else ""
    is_mixed = kind == "date" or kind.startswith("mixed")
    if not is_mixed or not all(map(pd.api.types.is_hashable, cells)):
        try:
            return _plain(pa.array(cells, from_pandas=True))
        except (pa.ArrowException, OverflowError):
            pass
    missing = np.asarray(cells.isna())
    texts = [None if gap else as_written(x, decimal) for x, gap in zip(cells, missing, strict=True)]
    originals.update(
        (text, x) for text, x in zip(texts, cells, strict=True) if text and not isinstance(x, str)
    )
    return pa.array(texts, pa.large_string())


def as_written(cell: Any, decimal: str | None) -> str:
    """A cell as it would stand in a text file that has this decimal mark."""
    if not isinstance(cell, float | np.floating):
        return spell(cell)
    return (str(cell) if is_inexact(cell) else spell(cell)).replace(".", decimal or ".")


def _plain(cells: Cells) -> Cells:
    """Casts to a type that Arrow can compute with: no categories, views or half floats."""
    if pa.types.is_dictionary(cells.type):
        chunks = cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]
        values = [_plain(chunk.dictionary).take(chunk.indices) for chunk in chunks]
        cells = pa.concat_arrays(values) if values else pa.array([])
    if pa.types.is_string_view(cells.type) or pa.types.is_string(cells.type):
        return cells.cast(pa.large_string())
    if pa.types.is_floating(cells.type):
        cells = cells.cast(pa.float32()) if pa.types.is_float16(cells.type) else cells
        return pc.if_else(pc.is_nan(cells), None, cells)
    return cells
