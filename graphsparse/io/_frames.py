"""Tables whose columns a library has parsed: DataFrames, Parquet files and workbooks."""

import io
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from graphsparse.io._errors import Complaint, parsing
from graphsparse.io._formats import check_size, choose_part
from graphsparse.io._table import Table


def from_frame(frame: pd.DataFrame, *, row_numbers: bool = False) -> Table:
    """The index comes first. One of unnamed integers is left out, unless `row_numbers`."""
    index = frame.index
    is_numbering = index.names == [None] and pd.api.types.is_integer_dtype(index)
    levels = range(index.nlevels if row_numbers or not is_numbering else 0)
    columns = [(index.names[level], index.get_level_values(level)) for level in levels]
    columns += frame.items()
    names = ["" if name is None else str(name) for name, _ in columns]
    return Table.numbered(pa.table([_to_arrow(cells) for _, cells in columns], names), "row")


def _to_arrow(cells: pd.Series | pd.Index) -> pa.Array:
    try:
        return _plain(pa.array(cells, from_pandas=True))
    except (pa.ArrowException, OverflowError):  # Mixed types, or objects that Arrow lacks.
        spelled = [int(c) if isinstance(c, float) and c.is_integer() else c for c in cells]
        return pa.array(list(map(str, spelled)), pa.large_string(), mask=np.asarray(cells.isna()))


def _plain(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Categories as their values, and half floats, which Arrow only stores, as floats."""
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    return cells.cast(pa.float32() if pa.types.is_float16(kind) else kind)


def from_parquet(content: bytes) -> Table:
    with parsing("Parquet"), pq.ParquetFile(pa.BufferReader(content)) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups))
        check_size(4 * file.metadata.num_rows * file.metadata.num_columns)  # Runs take no bytes.
        cells = file.read()
        # pandas stores its index last; here it comes first, as in the same frame saved as CSV.
        index = (cells.schema.pandas_metadata or {}).get("index_columns", [])
        for span in index:  # An index of evenly spaced numbers is stored only as its bounds.
            if isinstance(span, dict) and span["name"] is not None:
                numbers = range(span["start"], span["stop"], span["step"])
                if len(numbers) != cells.num_rows:
                    raise Complaint(f"the index {span['name']!r} does not match the rows")
                cells = cells.add_column(0, str(span["name"]), pa.array(np.asarray(numbers)))
    cells = cells.select(
        sorted(range(cells.num_columns), key=lambda i: cells.field(i).name not in index)
    )
    return Table.numbered(pa.table(list(map(_plain, cells.columns)), cells.column_names), "row")


def sheet_as_text(content: bytes, part: str | None) -> str:
    """A sheet has titles, blank rows and margins as a text file has, so it is read as one."""
    with parsing("Excel"), warnings.catch_warnings(action="ignore"):  # They are about styles.
        sheets = pd.read_excel(
            io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    tables = [name for name, sheet in sheets.items() if sheet.shape[1] > 1]  # Others hold notes.
    name = choose_part(tables or list(sheets), part, "sheet")
    return sheets[name].to_csv(sep="\t", header=False, index=False, lineterminator="\n")
